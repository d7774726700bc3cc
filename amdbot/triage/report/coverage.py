"""Did CI test the change? What became of each changed test, and of those closest to each changed file."""

import re
from typing import NamedTuple

from amdbot.config import Profile, matches
from amdbot.model import (
    RED_STATES,
    Coverage,
    CoveringTest,
    Evidence,
    Job,
    Registration,
    Run,
    SourceFacts,
)
from amdbot.prose import code, count, listing
from amdbot.triage.case import where
from amdbot.triage.knowledge import PATHS
from amdbot.triage.report.close_cases import for_close_cases
from amdbot.triage.report.dropped import dropped_warnings
from amdbot.triage.report.nightly import only_nightly
from amdbot.triage.report.steps import step_coverage, step_warnings
from amdbot.triage.report.unnamed import Sign, sign_of

_TELLING_FIRST = ["failed", "passed", "skipped", "disabled", "not_reached", None]


class Overlooked(NamedTuple):
    """Prose and a link: the change's tests that failed in a green job, as under `|| true`."""

    text: str
    url: str | None


def find_coverage(evidence: Evidence, profile: Profile) -> list[Coverage]:
    source = evidence.source
    found = [entry for test in source.covering_tests for entry in _follow(test, evidence, profile)]
    found += step_coverage(evidence, profile)
    covered = {entry.path for entry in found}
    return found + [
        Coverage(path=edit.path, status="none_found")
        for edit in source.edits
        if source.has_tree
        and edit.role == "code"
        and edit.status != "removed"
        and not edit.comment_only
        and edit.path not in covered
        and matches(edit.path, PATHS["have_tests"])
    ]


def jobs_that_could_run(test: CoveringTest, evidence: Evidence, profile: Profile) -> list[Job]:
    """The jobs of its suites. For a test outside the registry, those named after a folder that holds it."""
    if test.registrations:
        enabled = [entry for entry in test.registrations if entry.disabled is None]
        return [job for entry in enabled for job in _jobs_of_suite(entry, evidence, profile)]
    project = re.split(r"(?:^|/)tests?/", test.test)[0].rpartition("/")[2].replace("_", "-")
    jobs = [job for run in evidence.snapshot.runs for job in run.jobs]
    return [job for job in jobs if project and project in job.name.lower().replace("_", "-")]


def _jobs_of_suite(entry: Registration, evidence: Evidence, profile: Profile) -> list[Job]:
    # A PR's job runs a nightly test only by running a whole nightly suite.
    runs = [
        run
        for run in evidence.snapshot.runs
        if not (entry.nightly and run.event.startswith("pull_request") and "nightly" not in entry.suite)
    ]
    known = evidence.source.jobs
    return [
        job
        for run in runs
        for job in run.jobs
        if entry.suite in (known[job.id].suites if job.id in known else [])
        or entry.suite == profile.suite(job.name)
        if _hardware(run, job, profile) in (entry.hardware, "")
    ]


def _hardware(run: Run, job: Job, profile: Profile) -> str:
    backend = profile.backend(run.workflow, job.name)
    return backend.name if backend else ""


def _follow(test: CoveringTest, evidence: Evidence, profile: Profile) -> list[Coverage]:
    """One entry for each kind of hardware that ran the test, or was meant to."""
    seen: dict[str, list[tuple[Sign, Job]]] = {}
    for run in evidence.snapshot.runs:
        for job in run.jobs:
            if sign := _sign(test, job, evidence):
                seen.setdefault(_hardware(run, job, profile), []).append((sign, job))
    fates: dict[str, dict[str, str | None]] = {}

    def unlikelihood(entry: Registration) -> tuple[bool, ...]:
        is_idle = all(job.state == "skipped" for job in _jobs_of_suite(entry, evidence, profile))
        return bool(entry.disabled), entry.nightly, is_idle, entry.optional

    for entry in sorted(test.registrations, key=unlikelihood):
        fates.setdefault(entry.hardware, _unseen_fate(entry, evidence, profile))
    for hardware, results in seen.items():
        sign, job = min(results, key=lambda pair: _TELLING_FIRST.index(pair[0].outcome))
        detail = f"in {code(job.name)}" + (f", {sign.why}" if sign.why else "")
        fates[hardware] = {"status": sign.outcome or "unknown", "detail": detail, "url": sign.url or job.url}
    if not fates:
        waiting = any(job.state == "pending" for run in evidence.snapshot.runs for job in run.jobs)
        who = "no step or log" if profile.steps.files and evidence.source.has_tree else "no log"
        fates[""] = {"status": "unknown", "detail": f"{who} names it" + (" yet" if waiting else "")}
    titles = {backend.name: backend.title for backend in profile.backends}
    common = {"path": test.covers, "test": test.test, "how": test.how, "via": test.via}
    return [
        Coverage.model_validate(common | fate | {"hardware": titles.get(hardware, hardware)})
        for hardware, fate in fates.items()
    ]


def _sign(test: CoveringTest, job: Job, evidence: Evidence) -> Sign | None:
    if (reading := evidence.readings.get(job.id)) is None:
        return None
    found = test.collection
    in_project = test.test.removeprefix(f"{found.root}/") if found else test.test
    results = [r for r in reading.tests if r.test.file == in_project or _is_same_file(r.test.file, test.test)]
    if results:
        whole = [result for result in results if not result.test.case]
        result = min(whole or results, key=lambda result: _TELLING_FIRST.index(result.outcome))
        sign = Sign(result.outcome, result.url, "on a retry" if result.retried else "")
    elif (unnamed := sign_of(test, reading, evidence.source.step_folders)) is None:
        return None
    else:
        sign = unnamed
    return for_close_cases(sign, test, results, reading)


def _is_same_file(printed: str, path: str) -> bool:
    """A runner prints a path from its own folder, or from the root. A bare name could be any file's."""
    return printed == path or (
        "/" in printed and (path.endswith(f"/{printed}") or printed.endswith(f"/{path}"))
    )


def _unseen_fate(entry: Registration, evidence: Evidence, profile: Profile) -> dict[str, str | None]:
    """Why no log shows a registered test."""
    suite, jobs = code(entry.suite), _jobs_of_suite(entry, evidence, profile)
    if entry.disabled is not None:
        return {"status": "disabled", "detail": code(entry.disabled)}
    if not jobs and entry.nightly:
        return {"status": "nightly_only", "detail": f"in {suite}"}
    if entry.optional and all(job.blocked for job in jobs):
        url = jobs[0].url if jobs else None
        return {"status": "not_run", "detail": f"{suite} is optional, and nobody started it", "url": url}
    if not jobs:
        coming = [run for run in evidence.snapshot.runs if run.status != "completed"]
        if run := next(
            (
                r
                for r in coming
                if (r.external and profile.steps.files)
                or any(_hardware(r, j, profile) == entry.hardware for j in r.jobs)
            ),
            None,
        ):
            return {"status": "queued", "detail": f"{suite} has not started", "url": run.url}
        return {"status": "not_run", "detail": f"no job of this commit runs {suite}"}
    unread = [job for job in jobs if job.id not in evidence.readings or evidence.readings[job.id].problem]
    for status, detail, candidates in (
        ("queued", "has not finished", [job for job in jobs if job.state == "pending"]),
        ("unknown", "has a log that was not read", [j for j in unread if j.state in ("passed", "failed")]),
        ("not_reached", "stopped before it", [job for job in jobs if job.state in RED_STATES]),
        ("not_run", "is blocked, and nobody started it", [job for job in jobs if job.blocked]),
        ("not_run", "was skipped", [job for job in jobs if job.state == "skipped"]),
    ):
        if candidates:
            return {"status": status, "detail": f"{suite} {detail}", "url": candidates[0].url}
    return {"status": "unknown", "detail": f"{suite} passed, but its logs do not name it", "url": jobs[0].url}


def describe_coverage(coverage: list[Coverage], source: SourceFacts, profile: Profile) -> str | None:
    text = _what_ran(coverage, source)
    return text and text + _nightly_only(coverage, profile)


def _nightly_only(coverage: list[Coverage], profile: Profile) -> str:
    """For each backend that is expected to test a file. For any, if no test of the file runs on a PR."""
    later = ("nightly_only", "disabled")
    on_a_pr = {(entry.path, entry.hardware) for entry in coverage if entry.status not in later}
    tested = {path for path, _ in on_a_pr}
    titles: dict[tuple[str, ...], list[str]] = {}
    for backend in profile.backends:
        paths = [
            entry.path
            for entry in coverage
            if (entry.status, entry.hardware) == ("nightly_only", backend.title)
            and (entry.path, entry.hardware) not in on_a_pr
            and (entry.path not in tested or matches(entry.path, backend.expected_for))
        ]
        titles.setdefault(tuple(dict.fromkeys(paths)), []).append(backend.title)
    is_alone = len({entry.path for entry in coverage}) == 1
    text = ""
    for late, names in [pair for pair in titles.items() if pair[0]][:2]:
        files = "this" if is_alone else listing([path.rpartition("/")[2] for path in late], 2)
        links = [entry.how for entry in coverage if entry.path in late and entry.hardware in names]
        text += f" {only_nightly(names, files, links)}"
    return text


def _what_ran(coverage: list[Coverage], source: SourceFacts) -> str | None:
    files = {entry.path for entry in coverage}
    ran = [entry for entry in coverage if entry.status in ("passed", "failed")]
    if not files:
        changes_code = any(edit.role == "code" and not edit.comment_only for edit in source.edits)
        unseen = changes_code and not source.has_tree
        return "Not known: finding the tests of changed code needs the git tree." if unseen else None
    if not ran:
        unsure = any(entry.status in ("unknown", "queued") for entry in coverage)
        what = f"the {count(len(files), 'changed file')}"
        if unsure:
            return f"No test of {what} has been seen to run."
        if all(entry.how == "changed" for entry in coverage):
            return f"CI ran no test of {what}."
        if any(entry.how == "declared" for entry in coverage):
            return f"CI ran none of the tests or steps for {what}."
        # A test that starts a server runs code that it does not name.
        closest = (
            "CI ran none of the tests closest to" if any(e.test for e in coverage) else "No test is close to"
        )
        return f"{closest} {what}. Broader tests may still run that code."
    hardware = ", ".join(sorted({entry.hardware for entry in ran if entry.hardware}))
    text = f"Tests ran for {len({entry.path for entry in ran})} of {count(len(files), 'changed file')}"
    text += f", on {hardware}." if hardware else "."
    sure = {entry.path for entry in ran if entry.how not in ("selects", "named")}
    if by_name := {entry.path for entry in ran} - sure:
        text += f" {f'For {len(by_name)} of them the' if sure else 'The'} link is only by name."
    elif any(entry.how != "changed" for entry in ran):
        what = "test or step" if any(entry.how == "declared" for entry in ran) else "test"
        text += f" A {what} that is close to a file need not run the changed lines."
    return text


def coverage_warnings(
    evidence: Evidence, profile: Profile, overlooked: Overlooked | None = None
) -> list[str]:
    runs, source = evidence.snapshot.runs, evidence.source
    warnings = dropped_warnings(source, profile)
    if evidence.snapshot.scope == "logs":
        return warnings
    for backend in profile.backends:
        wanted = any(matches(e.path, backend.expected_for) and e.role != "docs" for e in source.edits)
        present = any(
            profile.backend(run.workflow, j.name) == backend for run in runs for j in run.jobs
        ) or any(profile.backend(run.workflow, "") == backend for run in runs)
        if wanted and not present and evidence.snapshot.pr and not evidence.snapshot.partial:
            warnings.append(f"No {backend.title} run exists for this commit.")
    warnings += step_warnings(evidence, profile)
    warnings += [
        f"{code(run.workflow)} is green, but tested nothing." for run in runs if _is_hollow(run, profile)
    ]
    idle = [
        job.name
        for run in runs
        for job in run.jobs
        if job.state == "passed" and job.id in evidence.readings and evidence.readings[job.id].tested_nothing
    ]
    if idle:
        warnings.append(f"{listing(idle)} passed without running a test.")
    if overlooked:
        warnings.append(overlooked.text)
    return warnings + flag_warnings(source)


def overlooked_failures(evidence: Evidence) -> Overlooked | None:
    green = [job for job in evidence.snapshot.jobs.values() if job.state == "passed"]
    failed = {
        test.test: (job.name, sign.url or job.url)
        for test in evidence.source.covering_tests
        for job in green
        if (sign := _sign(test, job, evidence)) and sign.outcome == "failed"
    }
    if not failed:
        return None
    jobs, urls = zip(*failed.values(), strict=True)
    text = f"{listing(list(failed), 2)} failed, yet {listing(list(dict.fromkeys(jobs)), 2)} passed."
    return Overlooked(text, urls[0])


def flag_warnings(source: SourceFacts) -> list[str]:
    return [
        f"No test or workflow sets {code(flag.name)} ({code(where(flag.path, flag.line))}), "
        "so only its default was tested."
        for flag in source.new_flags
    ]


def _is_hollow(run: Run, profile: Profile) -> bool:
    """Every job that is named for tests was skipped. Blocked ones are told of by name."""
    named = [job for job in run.jobs if "test" in job.name.rpartition(" / ")[2].lower() and not job.blocked]
    tests = [job for job in named if not matches(job.name.lower(), profile.jobs.rollups)]
    return run.conclusion == "success" and bool(tests) and all(job.state == "skipped" for job in tests)
