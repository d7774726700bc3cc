"""Breaks each endpoint that a flow uses, in turn, and lists the harm. All runs in this process."""

import copy
import io
import json
import os
import re
import shutil
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout, suppress
from typing import NamedTuple
from unittest.mock import patch

import typer

from amdbot.cli.output import Level
from amdbot.cli.sync import sync_command
from amdbot.cli.triage import triage
from amdbot.config import Settings
from amdbot.errors import AmdbotError
from amdbot.logs import LogReader
from amdbot.pipeline import readings
from amdbot.pipeline.record import open_history
from amdbot.providers import transport
from amdbot.providers.github.actions import logs
from tests.fake_github import FakeGitHub
from tests.outage import scenes
from tests.service.bot import Bot
from tests.service.scenes import reports

FAULTS = (502, 404, "html", "cut", "stale", "primary")
FLOWS = {
    scenes.a_break_comes_back: ("gate", "post", "bot", "sync"),
    scenes.beside_a_broken_base: ("gate", "post", "bot", "sync"),
    scenes.red_in_the_merge_queue: ("gate", "bot"),
    scenes.red_outside_actions: ("gate",),
}
WARNING = "The last look at CI failed"
REPO = "example/project"
_READERS = {}


class Case(NamedTuple):
    endpoint: str
    """A pattern for `FakeGitHub.fail`."""
    fault: int | str


class Sweep:
    """One scene and flow. A warm history has been synced up to the moment that stale replies show.

    Each flow returns the kinds of harm done. It mends GitHub itself where it checks the recovery.
    """

    def __init__(self, fake, folder, scene, flow, warm):
        self.fake, self.folder, self.flow = fake, folder, getattr(self, flow)
        self.repo = fake.repo(REPO, contents={".github/amdbot.toml": "[bot]\ncheck_run = true"})
        self._start(None)

        def meanwhile():
            if warm:
                self._sync()
            fake.remember()

        self.pull, self.run = scene(self.repo, meanwhile)
        if flow in ("post", "bot"):
            Bot(fake).ask(self.pull, "@amd-bot ci-status")
            self.standing = self._blame()
            assert all(rows > (0, 0) for rows in self.standing), reports(self.pull)[0].body
        self._posted = [(c, c.body) for c in self.pull.comments], copy.deepcopy(self.repo.check_runs)
        if not warm:
            self._start(None)
            with open_history(Settings.load(), REPO):  # Empty, and made once for all the cases.
                pass
        self._warm, self._history = warm, shutil.copytree(folder / "home", folder / "history")
        self._start(self._history)
        self._whole = None
        assert self.flow() == [], "The flow must do no harm while GitHub is well"
        self._endpoints = sorted({_endpoint(request.line) for request in fake.requests})

    def cases(self):
        """The endpoints are those in the fake's log of the healthy flow."""
        cases = [Case(endpoint, fault) for endpoint in self._endpoints for fault in FAULTS]
        return [case for case in cases if case.fault != "stale" or case.endpoint.startswith("^GET /repos")]

    def harm(self, case):
        comments, check_runs = self._posted
        self.pull.comments[:] = [comment for comment, _ in comments]
        for comment, body in comments:
            comment.body = body
        self.repo.check_runs[:] = copy.deepcopy(check_runs)
        self._start(self._history)
        fault = self.fake.fail(case.endpoint, case.fault, times=None)
        harm = self.flow()
        assert fault.hits, f"{case} was never asked"
        return harm

    def gate(self):
        code, report = self._triage()
        cleared = report and (
            report["verdict"] in ("green", "unrelated")
            or any(job["name"] == "unit" and job["related"] == "unlikely" for job in report["jobs"])
        )
        return ["clearance"] * bool(cleared) + ["passing gate"] * (code == 0)

    def post(self):
        code, _ = self._triage(post=True)
        return self._greener() + ["passing gate"] * (code == 0)

    def bot(self):
        bot = Bot(self.fake)
        bot.run_ends(self.run)
        bot.time_passes()
        harm = self._greener()
        self._mend()
        for _ in range(2):
            bot.time_passes()
        (report,) = reports(self.pull)
        is_fresh = report.body != dict(self._posted[0])[report] and WARNING not in report.body
        return harm or self._greener() + ["not tried again"] * (not is_fresh)

    def sync(self):
        self._sync()
        self._mend()
        self._sync()
        with open_history(Settings.load(), REPO) as history:
            query = """SELECT external_id, result, from_log, (SELECT count(*) FROM results WHERE job_id = id)
                FROM jobs LEFT JOIN readings ON job_id = id"""
            rows = {tuple(row) for row in history.db.rows(query)}
        self._whole = self._whole or rows
        assert self._whole
        return ["lost row"] * bool(self._whole - rows)

    def _start(self, history):
        home = self.folder / "home"
        shutil.rmtree(home, ignore_errors=True)
        if history:
            shutil.copytree(history, home)
        os.environ["AMDBOT_HOME"] = str(home)
        self._mend()
        self.fake.requests.clear()

    def _mend(self):
        """A new token has no rate limit to sit out, and no remembered replies."""
        self.fake.faults.planned.clear()
        os.environ["GITHUB_TOKEN"] = self.fake.actions_token()

    def _triage(self, **options):
        printed, code = io.StringIO(), 0
        try:
            with redirect_stdout(printed), redirect_stderr(io.StringIO()):
                triage(f"{REPO}#{self.pull.number}", as_json=True, fail_on=Level.possibly, **options)
        except typer.Exit as stop:
            code = stop.exit_code
        except AmdbotError:
            code = 2
        return code, json.loads(printed.getvalue() or "null")

    def _sync(self):
        with suppress(AmdbotError), redirect_stdout(io.StringIO()):
            sync_command(REPO)

    def _blame(self):
        """The red rows, and the red and yellow ones: of the comment, the check run and the stored report."""
        texts = [reports(self.pull)[0].body, self.repo.check_runs[-1]["summary"]]
        rows = [(text.count("| 🔴"), text.count("| 🟡")) for text in texts]
        with open_history(Settings.load(), REPO) as history:
            if stored := history.last_report(self.pull.number):
                verdicts = [row.related for group in stored.groups for row in group.rows]
                rows.append((verdicts.count("likely"), verdicts.count("possibly")))
        return [(red, red + yellow) for red, yellow in rows]

    def _greener(self):
        # A cold history has no stored report to keep.
        places = ("comment", "check run", "stored report")[: 3 if self._warm else 2]
        return [
            f"greener {place}"
            for place, now, before in zip(places, self._blame(), self.standing, strict=False)
            if now[0] < before[0] or now[1] < before[1]
        ]


@contextmanager
def sweep(folder, scene, flow, warm):
    """No request is repeated or waited for, so a fault reaches the code above the transport at once."""
    with ExitStack() as stack:
        fake = stack.enter_context(FakeGitHub(validate=False))
        stack.enter_context(patch.dict(os.environ, fake.environment | {"AMDBOT_RATE_LIMIT_PATIENCE": "0"}))
        stack.enter_context(patch.object(transport, "ATTEMPTS", 1))
        stack.enter_context(patch.object(logs, "LAG_WAITS", ()))
        stack.enter_context(patch.object(readings, "LogReader", _log_reader))
        yield Sweep(fake, folder, scene, flow, warm)


def _log_reader(profile, why):
    """Compiling the rules would be a fifth of each case's time."""
    if (key := profile.model_dump_json()) not in _READERS:
        _READERS[key] = LogReader(profile, why=why)
    return _READERS[key]


def _endpoint(line):
    return "^" + re.sub(r"[0-9a-f]{40}|\d+", r"\\w+", line) + "$"
