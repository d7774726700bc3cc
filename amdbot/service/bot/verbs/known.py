"""`known JOB ISSUE [TEST]`: ties one test with its error to an open issue. Alone, it lists them."""

import re
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from amdbot.model import RED_STATES, Issue, JobReport, JudgedFailure, KnownIssue, TestId
from amdbot.pipeline.known_issues import with_issue_states
from amdbot.pipeline.record import open_history
from amdbot.pipeline.result import Triage
from amdbot.prose import code
from amdbot.service.bot import reports
from amdbot.service.bot.job_names import red_job
from amdbot.service.bot.session import Session
from amdbot.service.tasks import Answer, Ask, RepoRef, Task
from amdbot.triage import overrides
from amdbot.triage.case import Case
from amdbot.triage.controls import RECENT

MOST_OTHER_PRS = 10
_ISSUE = re.compile(
    r"(?:^|\s)(?:\[[^\]]*\]\()?<?"
    r"(?:https?://[^/\s]+/(?P<linked>[^\s#?]+)/(?:issues|pull)/|(?P<named>[\w.-]+/[\w.-]+)?#)"
    r"(?P<number>[1-9]\d{0,8})(?![\w-])\S*"
)
_COURTESY = re.compile(r"(?i)(?:[\s,.!]|\b(?:please|pls|thanks|thank you)\b)+$")


class Named(NamedTuple):
    """A command's words, split at the issue that they name."""

    before: str
    repo: str | None
    issue: int
    after: str


class _Refusal(Exception):
    """Its text is prose, for the reply."""


def split_at_issue(words: str) -> Named | None:
    """At the last: a job's name may have a `#2` in it."""
    if not (found := list(_ISSUE.finditer(words))):
        return None
    last = found[-1]
    after = _COURTESY.sub("", words[last.end() :]).strip(" \"'“”")
    return Named(words[: last.start()].strip(), last["linked"] or last["named"], int(last["number"]), after)


def answer(session: Session, task: Answer) -> list[Task]:
    ask = task.ask
    if not _COURTESY.sub("", ask.command.argument):
        _list(session, ask)
        return []
    with open_history(session.settings, session.forge.repo) as history:
        tied = [each for each in history.overrides.known_issues() if each.key.startswith(f"{ask.key}:")]
    try:
        tied = tied or _tie(session, ask)
    except _Refusal as refusal:
        session.reply(ask, "known_refused", why=str(refusal))
        return []
    if not tied:
        return []
    following = reports.update(session, task.place, ask.pr)
    with open_history(session.settings, session.forge.repo) as history:
        session.reply(ask, "known", tied=tied, report=history.posted_report(ask.pr))
    return following + refresh_others(session, task.place, tied, ask.pr)


def refresh_others(session: Session, ref: RepoRef, known: list[KnownIssue], own: int) -> list[Task]:
    """The PRs that were last seen to have these failures."""
    with open_history(session.settings, session.forge.repo) as history:
        since = datetime.now(UTC) - RECENT
        prs = [
            pr for each in known for pr in history.verdicts.prs_that_failed(each.failure.fingerprint, since)
        ]
    others = [pr for pr in dict.fromkeys(prs) if pr != own]
    return [reports.refresh_soon(session, ref, pr) for pr in others[:MOST_OTHER_PRS]]


def _list(session: Session, ask: Ask) -> None:
    now = datetime.now(UTC)
    with open_history(session.settings, session.forge.repo) as history:
        facts = with_issue_states(session.forge, history.overrides.known_issues(), now)
        history.overrides.save(facts.known_issues)
    known = [each for each in facts.known_issues if each.in_force(now)]
    session.reply(ask, "known_list", known=known, notes=facts.notes + facts.failed_reads)


def _tie(session: Session, ask: Ask) -> list[KnownIssue]:
    """Empty if the reply has asked which job or test is meant."""
    if not (days := session.profile.bot.known_days):
        raise _Refusal("This repository's profile allows no known issues: its `bot.known_days` is 0")
    named = split_at_issue(ask.command.argument) or _with_bare_number(session, ask)
    issue, triage = _open_issue(session, named), session.whole_triage(ask.pr)
    if not (job := red_job(session, ask, triage.report, named.before)):
        return []
    if not (chosen := _choose_tests(session, ask, job, named)):
        return []
    failure, tests = chosen
    case, now = _fit_case(triage, job, failure, ask), datetime.now(UTC)
    reading, platform = triage.evidence.readings[job.id], session.profile.platform(job.name)
    about = {"platform": platform, "by": ask.login, "url": ask.url, "at": now}
    about |= {"issue": issue.number, "issue_url": issue.url, "expires_at": now + timedelta(days=days)}
    tied = [
        KnownIssue.model_validate(
            about
            | {"key": f"{ask.key}:{n}", "test": test, "reading": overrides.alone(reading, case.failure, test)}
        )
        for n, test in enumerate(tests)
    ]
    if unlike := [
        result for each in tied if (result := overrides.compare_with(case, each)).outcome != "same"
    ]:
        raise _Refusal(f"Its error could not be told from another: {unlike[0].difference}")
    replaced = [
        each.model_copy(update={"ending": "renewed", "ended_at": now})
        for each in triage.evidence.history.known_issues
        if each.ending is None and each.platform == platform and each.test in tests
        if overrides.compare_with(case, each).outcome == "same"
    ]
    with open_history(session.settings, session.forge.repo) as history:
        history.overrides.save(replaced + tied)
    return tied


def _with_bare_number(session: Session, ask: Ask) -> Named:
    """It is an issue's only if it cannot be a shard's."""
    job, _, number = _COURTESY.sub("", ask.command.argument).rpartition(" ")
    if job and re.fullmatch(r"[1-9][0-9]{0,8}", number):
        red = (each for each in session.whole_triage(ask.pr).report.jobs if each.state in RED_STATES)
        if not any(number in re.findall(r"\d+", each.name) for each in red):
            return Named(job, None, int(number), "")
    raise _Refusal("It names no issue. Give the job, and then the issue as `#123` or its link")


def _open_issue(session: Session, named: Named) -> Issue:
    if named.repo and named.repo.lower() != session.forge.repo.lower():
        raise _Refusal(f"The issue must be one of {code(session.forge.repo)}")
    issue, name = session.forge.get_issue(named.issue), code(f"#{named.issue}")
    if issue is None or issue.is_pull:
        raise _Refusal(
            f"{name} is a pull request, and not an issue" if issue else f"There is no issue {name}"
        )
    if not issue.open:
        raise _Refusal(f"The issue {name} is closed")
    return issue


def _choose_tests(
    session: Session, ask: Ask, job: JobReport, named: Named
) -> tuple[JudgedFailure, list[TestId]] | None:
    """One test, with all of its parameters that fail of one error."""
    if job.folded_under:
        raise _Refusal(f"{code(job.name)} is red only because another job is. Name that one")
    failing = [(failure, test) for failure in job.failures for test in failure.tests]
    if not failing:
        raise _Refusal(f"{code(job.name)} has no failing test, and only a test's failure can be known")
    if not named.after:
        fitting = [pair for pair in failing if pair[0].related != "unlikely"] or failing
    else:
        exact = [(f, test) for f, test in failing if named.after in (test, test.case, *test.names[-1:])]
        fitting = exact or [(f, test) for f, test in failing if named.after.lower() in test.lower()]
    if len({(failure.fingerprint, test.without_parameters) for failure, test in fitting}) == 1:
        return fitting[0][0], [test for _, test in fitting]
    session.reply(
        ask, "which_test", job=job, issue=named.issue, failing=fitting or failing, unnamed=not fitting
    )
    return None


def _fit_case(triage: Triage, job: JobReport, judged: JudgedFailure, ask: Ask) -> Case:
    evidence = triage.evidence
    run, reading = next(r for r in evidence.snapshot.runs if r.id == job.run_id), evidence.readings[job.id]
    failure = next(
        f for f in reading.failures if (f.fingerprint, f.tests) == (judged.fingerprint, judged.tests)
    )
    case = Case(failure, evidence.snapshot.jobs[job.id], run, evidence, triage.profile)
    if case.job.completed_at and case.job.completed_at > ask.at:
        raise _Refusal("The job ended after the comment was written, so its error may be another. Ask again")
    if why := overrides.why_too_vague(failure, reading):
        raise _Refusal(f"This failure could not be told from others: {why}")
    if why := overrides.why_touched(case, judged.reasons):
        raise _Refusal(
            f"The error may be this PR's own: {why}. Ask on a PR that leaves the failing code alone"
        )
    return case
