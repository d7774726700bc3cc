"""Signals from the change and the job that a failure is not the change's doing, each with its guards."""

import re

from amdbot.config import matches
from amdbot.model import Edit, Kind, Reason, Trait
from amdbot.prose import capital, code
from amdbot.triage.case import Case, stopped_step
from amdbot.triage.knowledge import ERRORS, NAMES


def change_cannot_affect(case: Case) -> Reason | None:
    kinds = [_harmless_kind(case, edit) for edit in case.edits.values()]
    if not (case.whole_change_known and case.whole_log_read and kinds) or None in kinds:
        return None
    named = sorted({kind for kind in kinds if kind})
    things = " and ".join(filter(None, [", ".join(named[:-1]), named[-1]]))
    text, url = f"{capital(case.changer)} changes only {things}", case.evidence.snapshot.change_url
    if why := _why_it_may_read_text(case):
        return Reason(kind=Kind.MAY_READ_TEXT, text=f"{text}, but {why}", url=url)
    return Reason(kind=Kind.CANNOT_AFFECT, text=text, points="away", url=url)


def nothing_changed(case: Case) -> Reason | None:
    """A scheduled run of the very commit that its last green run had."""
    snapshot = case.evidence.snapshot
    if snapshot.pr or not (
        snapshot.scope == "commit" and snapshot.change and snapshot.change.base_sha == snapshot.sha
    ):
        return None
    if not case.whole_change_known:
        return None
    text = "The workflow's last green run was of this same commit"
    return Reason(kind=Kind.CANNOT_AFFECT, text=text, points="away")


def _why_it_may_read_text(case: Case) -> str | None:
    """Prose. None for a failure in set-up or in a test that does not read the tree as text."""
    failure = case.failure
    if failure.class_ == "lint" or failure.phase in ("lint", "collection"):
        return "linters and test collectors read such files too"
    if case.facts.reads_tree:
        return "the failing test reads the repository's files"
    if failure.has(Trait.NEEDS_HARDWARE):
        return None
    if any(re.search(ERRORS["bad_text"], line.text) for line in [failure.headline, *failure.excerpt]):
        return "the error is about text that could not be decoded"
    if not (failure.phase == "setup" or failure.tests):
        return "the failure is in no test, so it may come from something that reads them"
    unread_tests = failure.tests if case.facts.reads_tree is None else []
    found = re.search(NAMES["reads_text"], names_of(case, *unread_tests))
    return f"a job or test with {code(found[0])} in its name may read them" if found else None


def names_of(case: Case, *more: str) -> str:
    return " ".join([case.run.workflow, case.job.name, case.failure.step or "", *more]).lower()


def _harmless_kind(case: Case, edit: Edit) -> str | None:
    if any(item.path == edit.path for item in case.job_facts.inputs):
        return None
    if edit.comment_only:
        return "comments"
    if edit.path in case.facts.test_files:
        return None
    route = next((route for route in case.facts.routes if route.path == edit.path), None)
    if edit.role != "test" and _is_other_backend(case, edit) and not (route and len(route.chain) <= 2):
        return "other backends' files"
    if route:
        return None
    if edit.role == "docs":
        return "docs"
    if edit.path in case.job_facts.apart:
        return "unused CI files"
    return "other suites' tests" if edit.role == "test" and _is_other_suite(case, edit) else None


def _is_other_backend(case: Case, edit: Edit) -> bool:
    own = case.profile.backend(case.run.workflow, case.job.name)
    paths = [edit.path, edit.previous_path or edit.path]
    owners = [b for b in case.profile.backends if all(matches(path, b.paths) for path in paths)]
    # Shared code may import a backend's module, and another backend's runner may hold its unit tests.
    tested_here = any(b.name in test.lower() for b in owners for test in case.failure.tests)
    return (
        bool(own and owners)
        and own not in owners
        and not (tested_here or edit.shared)
        and case.failure.class_ != "import_error"
    )


def _is_other_suite(case: Case, edit: Edit) -> bool:
    """A test of the same suite can leave state behind, or be the one that failed unnamed."""
    if case.failure.phase == "setup" and not case.failure.tests:
        return True
    if case.failure.tests and not case.facts.test_files:
        return False
    registry, own = case.profile.registry, case.profile.backend(case.run.workflow, case.job.name)
    if registry and not matches(edit.path, registry.files):
        return any(matches(path, registry.files) for path in case.facts.test_files)
    suites = case.job_facts.suites or [case.profile.suite(case.job.name)]
    # A job's name that a user typed is no proof of its suite.
    suite_is_known = bool(case.run.event or case.failure.tests)
    return bool(edit.registrations) and all(
        (own is not None and entry.hardware != own.name) or (suite_is_known and entry.suite not in suites)
        for entry in edit.registrations
    )


def gate_stopped_job(case: Case) -> Reason | None:
    if case.failure.class_ != "gate" or case.failure.tests:
        return None
    step = stopped_step(case.job)
    if case.job.steps and not (step and matches(step.name.lower(), case.profile.jobs.gate_steps)):
        return None
    details = case.failure.details
    why = {
        "label": f"the label {code(details['label'])} is missing"
        if "label" in details
        else "a label is missing",
        "draft": "the PR is a draft",
        "cooldown": "its author started CI too recently",
        "rebase": "the PR must be rebased",
        "maintenance": "CI is under maintenance",
        "approval": "a maintainer must allow the run",
    }.get(details.get("gate", ""))
    text = "A gate stopped this job before any test ran" + (f": {why}" if why else "")
    return Reason(kind=Kind.GATE, text=text, points="away", url=case.failure.url or case.job.url)


SIGNALS = [gate_stopped_job, change_cannot_affect, nothing_changed]
