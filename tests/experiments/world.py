"""A small project on the fake GitHub, whose runners really run its tests at the commit that is asked for.

Whatever the cause, the failure looks the same, so that the logs alone cannot tell who is at fault.
"""

import difflib
import random
import traceback
from datetime import timedelta
from pathlib import Path
from types import SimpleNamespace

from tests.cli.project import Project
from tests.fake_github.repository import now

PROFILE = '[[experiments.dispatch]]\nworkflow = "amdbot-control.yml"\n'
WORKFLOW = """\
name: CI
on: [push, pull_request]
permissions: {contents: read}
jobs:
  unit:
    runs-on: gpu
    steps:
      - run: pytest -v
"""
FILES = {
    ".github/workflows/ci.yml": WORKFLOW,
    "app/__init__.py": "",
    "app/rate.txt": "10\n",
    "app/mail.py": "def greeting(name):\n    return 'Dear ' + name\n",
    "app/prices.py": (
        "import device\n\n\ndef price(item):\n    device.wait(2)\n"
        "    return item * int(open('app/rate.txt').read())\n"
    ),
    "app/orders.py": (
        "from app.prices import price\n\n\ndef total(items):\n    return sum(map(price, items))\n"
    ),
    "tests/test_mail.py": (
        "from app.mail import greeting\n\n\ndef test_greeting():\n    assert greeting('A') == 'Dear A'\n"
    ),
    "tests/test_orders.py": (
        "import device\nfrom app.orders import total\n\n\ndef test_total():\n"
        "    assert device.run(total([1, 2])) == 30\n"
    ),
}
TESTS = ["tests/test_mail.py::test_greeting", "tests/test_orders.py::test_total"]
EDITS = {
    "other file": ("app/mail.py", "'Dear ' + name", "f'Dear {name}'"),
    "data": ("app/rate.txt", "10", "010"),
    "called": ("app/prices.py", "item * int", "1 * item * int"),
    "wrong code": ("app/prices.py", "item * int", "item + int"),
    "wrong data": ("app/rate.txt", "10", "11"),
    "race": ("app/prices.py", "wait(2)", "wait(0)"),
}
"""The first three are harmless. The last makes a flake certain."""
SYMPTOMS = ["assertion", "error", "hang"]
RUNNERS = ["gpu-1", "gpu-2", "gpu-3", "gpu-4"]
PAUSE = timedelta(minutes=6)


class Hang(Exception):
    pass


class Commits:
    """The git repository, which all worlds share: a sound base, a broken one, and each edit on either."""

    def __init__(self, folder):
        self.project, self.files = Project(Path(folder)), {}
        self.project.git("rm", "-rq", ".")
        self.sound = self._commit(FILES)
        self.broken = self._commit(FILES | {"app/orders.py": FILES["app/orders.py"].replace("sum(", "max(")})
        self._heads = {}

    def head(self, base, edit):
        if (base, edit) not in self._heads:
            path, old, new = EDITS[edit]
            self.project.git("checkout", "-b", f"{len(self._heads)}", base)
            self._heads[base, edit] = self._commit(self.files[base] | {path: FILES[path].replace(old, new)})
        return self._heads[base, edit]

    def patches(self, old, new):
        pairs = ((path, self.files[old][path], text) for path, text in self.files[new].items())
        diffs = {
            path: list(difflib.unified_diff(a.splitlines(), b.splitlines(), lineterm=""))
            for path, a, b in pairs
        }
        return {path: "\n".join(lines[2:]) for path, lines in diffs.items() if lines}

    def _commit(self, files):
        self.files[sha := self.project.commit(files)] = files
        return sha


class World:
    """One repository. Change the attributes to change what its jobs meet from then on."""

    def __init__(
        self, fake, commits, *, seed=0, symptom="assertion", profile=PROFILE, name="example/project"
    ):
        self.commits, self.dice, self.symptom = commits, random.Random(seed), symptom
        self.flake_rate = 0
        self.luck = []
        """Whether each of the next jobs flakes. After these, the rate decides."""
        self.sick, self.runners = None, []
        """The runner that fails the test, and those that take the next jobs."""
        self.version, self.printed_version = 1, None
        """Of the package `device`, whose second release fails the test."""
        self.labels = ("gpu",)
        self.clock = now() - timedelta(hours=8)
        self.repo = fake.repo(name, git=commits.project.folder, contents={".github/amdbot.toml": profile})
        self.repo.workflow(".github/workflows/amdbot-control.yml")
        self.repo.commits.branches["main"] = self.repo.commits.add(
            "Start", {}, parent=None, author="a", at=self.clock
        ).sha
        fake.runners.execute, fake.runners.hold = self.execute, True

    def history(self, runs):
        """Sound commits of main, each with its run."""
        for number in range(runs):
            self.repo.commit(
                f"Note {number}", {f"app/note_{number}.py": "@@ -0,0 +1 @@\n+A = 1"}, at=self.clock
            )
            self._run(self.repo.run("CI", created_at=self.clock))
        return self

    def base(self, *, broken=False, tested=True):
        """The commit that the PR is on. Returns its run."""
        self.base_sha = sha = self.commits.broken if broken else self.commits.sound
        patches = self.commits.patches(self.commits.sound, sha) or {"app/note.py": "@@ -0,0 +1 @@\n+A = 1"}
        self.repo.commit("The base", patches, sha=sha, at=self.clock)
        return self._run(self.repo.run("CI", created_at=self.clock)) if tested else None

    def pull(self, edit):
        head = self.commits.head(self.base_sha, edit)
        patches = self.commits.patches(self.base_sha, head)
        pull = self.repo.pull(None, patches, head_sha=head, fork=True, created_at=self.clock)
        return pull, self._run(pull.run("CI", created_at=self.clock))

    def execute(self, job):
        run, steps = job.run, []
        job.runner = self.runners.pop(0) if self.runners else self.dice.choice(RUNNERS)
        job.labels, job.started_at, job.completed_at = self.labels, self.clock, self.clock + PAUSE / 2
        self.clock += PAUSE
        sha = run.inputs.get("sha", run.sha)
        title = f"Merge {sha} into {run.pull.base_sha}" if run.pull else "A commit"
        steps.append(("actions/checkout@v5", [f"HEAD is now at {sha[:7]} {title}"]))
        installed = f"Successfully installed device-{self.printed_version or self.version}.0 pytest-8.3.4"
        steps.append(("pip install -e .", [installed]))
        tests = run.inputs.get("tests", "").splitlines() or TESTS
        passed, output = self._pytest(self.commits.files.get(sha, FILES), tests, job)
        steps.append(("pytest -v", output + ["##[error]Process completed with exit code 1."] * (not passed)))
        lines = [
            line for name, said in steps for line in (f"##[group]Run {name}", name, "##[endgroup]", *said)
        ]
        return "success" if passed else "failure", "".join(
            f"2026-01-02T03:04:05.0000000Z {x}\n" for x in lines
        )

    def _run(self, run):
        job = run.job("unit", "queued")
        job.finish(*self.execute(job))
        return run

    def _pytest(self, files, tests, job):
        is_unlucky = self.luck.pop(0) if self.luck else self.dice.random() < self.flake_rate
        device = self._device(is_unlucky or job.runner == self.sick or self.version > 1)
        listed, reports, summary = [], [], []
        for test in tests:
            path, _, name = test.partition("::")
            try:
                getattr(_load(path, files, device), name)()
                listed.append(f"{test} PASSED")
            except Hang:
                return False, [
                    *listed,
                    f"{test} ",
                    "HW Exception by GPU node-2 (Agent handle: 0x55d1) reason :GPU Hang",
                ]
            except (AssertionError, RuntimeError) as error:
                said = f"{type(error).__name__}: {error}" if str(error) else "assert 0 == 30"
                frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename in files]
                reports.append(f"{'_' * 20} {name} {'_' * 20}")
                for frame in frames:
                    source = files[frame.filename].splitlines()[frame.lineno - 1]
                    reports += [f"{frame.filename}:{frame.lineno}: in {frame.name}", source]
                reports.append(f"E   {said}")
                listed.append(f"{test} FAILED")
                summary.append(f"FAILED {test} - {said}")
        counts = {"failed": len(summary), "passed": len(tests) - len(summary)}
        total = ", ".join(f"{number} {word}" for word, number in counts.items() if number)
        if summary:
            listed += [_bar("FAILURES"), *reports, _bar("short test summary info"), *summary]
        return not summary, [
            _bar("test session starts"),
            *listed,
            _bar(f"{total} in {self.dice.uniform(1, 9):.2f}s"),
        ]

    def _device(self, is_faulty):
        waits = []

        def run(value):
            if value == 30 and all(waits) and not is_faulty:
                return value
            if self.symptom == "assertion":
                return 0
            raise Hang if self.symptom == "hang" else RuntimeError("the device rejected the batch")

        return SimpleNamespace(run=run, wait=waits.append)


def _bar(title):
    return f"{'=' * 20} {title} {'=' * 20}"


def _load(path, files, device):
    """Runs a module of `files`, which are all that it can import or open."""

    def importing(name, *_):
        return device if name == "device" else _load(f"{name.replace('.', '/')}.py", files, device)

    def opening(path):
        return SimpleNamespace(read=lambda: files[path])

    names = {"__builtins__": __builtins__ | {"__import__": importing, "open": opening}}
    exec(compile(files[path], path, "exec"), names)
    return SimpleNamespace(**names)
