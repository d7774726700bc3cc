"""Signals from the base branch: is the failure inherited, or is it new?"""

from itertools import groupby

from amdbot.model import Kind, Reason, Trait
from amdbot.prose import code, listing
from amdbot.triage.case import Case, cite, name_of_base
from amdbot.triage.controls import Control
from amdbot.triage.experiments.results import is_current
from amdbot.triage.experiments.weighing import Weighing
from amdbot.triage.signals.at_pr import best_route
from amdbot.triage.signals.environment import pins_only_linters

IN_A_ROW = 2
"""A failure with no message is the base's only if so many of its runs in a row stop at the same place."""
NOISE_MARGIN = 0.05
"""A threshold missed by less than this share of it is within the noise of a shared machine."""
STEADY = 5
"""After so many passes in a row, even a hang or a kill is unlikely to be luck."""
MANY_TESTS = 3
"""Flakes seldom come in such numbers at once."""
CHANCE = 0.05


def fails_on_base(case: Case) -> Reason | None:
    controls = case.controls
    if not (same := controls.same(controls.on_base)):
        return None
    base, latest = name_of_base(same[0]), controls.up_to_base_commit[:1]
    if flaky := _flaky(case, same):
        return flaky
    if controls.same(latest):
        return _inherited(case, latest[0])
    later = controls.same(controls.after)
    if later and controls.spares_the_change(controls.paths_between(later[-1])) and case.failure.specific:
        # Another author's slip can read like this one.
        may_be_a_slip = case.failure.has(Trait.REPEATABLE | Trait.NEVER_FLAKY) and not case.facts.isolated
        if not may_be_a_slip or (case.failure.class_ != "lint" and all(c.failed for c in latest)):
            return cite(
                Kind.FLAKY_ON_BASE,
                f"It has since failed the same way on {base}, without this change",
                later[-1],
                "away",
            )
    elif case.facts.isolated and case.failure.specific and not later:
        text = f"It {_rate(case, same)}, and the test runs nothing that {case.changer} changes"
        return cite(Kind.FLAKY_ON_BASE, text, same[0], "away")
    if later:
        return cite(
            Kind.EARLIER_ON_BASE,
            f"It has since failed the same way on {base}, which may hold this change",
            later[-1],
            "neither",
        )
    text = (
        f"It {_rate(case, same)}, but not in the last one before this: it is a flake, or a bug that is back"
    )
    return cite(Kind.EARLIER_ON_BASE, text, same[0], "away")


def _inherited(case: Case, control: Control) -> Reason:
    """The base's last run before this one failed in the same way."""
    controls, base = case.controls, name_of_base(control)
    earlier = controls.up_to_base_commit
    if not case.failure.specific and len(controls.same(earlier[:IN_A_ROW])) < IN_A_ROW:
        text = f"It stopped at the same place on {base}, but one such run does not show the same cause"
        return cite(Kind.VAGUE_BASE_FAILURE, text, control, "neither")
    if not case.failure.specific and case.job_facts.inputs:
        text = f"It stopped at the same place on {base}, but with no message, and the job's inputs changed"
        return cite(Kind.VAGUE_BASE_FAILURE, text, control, "neither")
    if case.tightly_linked and (weighing := Weighing(case)).base_flakes and weighing.may_be_luck:
        text = f"It {_rate(case, controls.same(controls.on_base))}, so that run may have failed by luck"
        return cite(Kind.FLAKY_ON_BASE, text, control, "away")
    if mended := controls.passes_within_range:
        text = f"It failed the same way on {base} before {case.changer}, but passed within it"
        return cite(Kind.STALE_BASE_FAILURE, text, mended[0], "neither")
    paths = controls.paths_between(control)
    # To be guilty, a change would have to undo a fix that came in between.
    is_lasting = len(controls.same(earlier[:IN_A_ROW] + controls.after[-1:])) >= IN_A_ROW
    is_loose = case.facts.isolated or (is_lasting and not case.tightly_linked)
    if control not in controls.at_base_commit and not (is_loose and controls.spares_the_change(paths)):
        why = (
            "what came between is not known"
            if paths is None
            else f"{case.changer} may undo a fix that came since"
        )
        text = f"It failed the same way at an older commit of {base}, but {why}"
        return cite(Kind.STALE_BASE_FAILURE, text, control, "neither")
    if controls.after and not controls.after[0].failed:
        text = f"It failed the same way on {base}, and has passed there since"
        return cite(Kind.FIXED_ON_BASE, text, controls.after[0], "away")
    same = controls.same(controls.on_base)
    text = f"It {_rate(case, same)}" if len(same) > 1 else f"It fails the same way on {base}"
    return cite(Kind.BASE_FAILURE, text, control, "away")


def _flaky(case: Case, same: list[Control]) -> Reason | None:
    """It comes and goes on the base branch."""
    controls, base = case.controls, name_of_base(same[0])
    passes = [c for c in controls.on_base if not c.failed]
    if not passes or not case.failure.specific or _is_too_persistent(case, len(same) / len(controls.on_base)):
        return None
    if any(p.result.sha == c.result.sha and not c.result.given_as_base for p in passes for c in same):
        newest = controls.at_base_commit[:IN_A_ROW]
        # Passes and then only failures, with no new commit, are a change in the environment.
        if not (
            newest
            and controls.same(newest[:1])
            and all(p.result.run_id != newest[0].result.run_id for p in passes)
        ):
            return cite(
                Kind.FLAKY_ON_BASE,
                f"It is flaky on {base}: one commit both passed and failed the same way",
                same[0],
                "away",
            )
    # One spell of failures may be a bug whose fix this PR undoes. Several, with passes between, are a flake.
    spells = sum(
        failed for failed, _ in groupby(c.failed for c in controls.on_base if c in same or not c.failed)
    )
    if spells < 2 or case.failure.has(Trait.NEVER_FLAKY) or controls.same(controls.at_base_commit[:1]):
        return None
    # A change that was landed and reverted twice makes two spells too, and its revert touched its files.
    may_be_a_reland = spells == 2 and case.failure.has(Trait.REPEATABLE) and not case.facts.isolated
    if may_be_a_reland and not controls.spares_the_change(controls.paths_between(same[0])):
        return None
    return cite(Kind.FLAKY_ON_BASE, f"It is flaky: it {_rate(case, same)}", same[0], "away")


def _is_too_persistent(case: Case, rate: float) -> bool:
    """With the change it has failed on every one of more attempts than that rate can explain."""
    attempts = case.controls.on_other_attempts
    return bool(attempts) and all(c.failed for c in attempts) and rate ** (len(attempts) + 1) < CHANCE


def _rate(case: Case, same: list[Control]) -> str:
    how = "failed the same way" if case.failure.specific else "stopped at the same place"
    return f"{how} in {len(same)} of the last {len(case.controls.on_base)} runs on {name_of_base(same[0])}"


def fails_otherwise_on_base(case: Case) -> Reason | None:
    controls = case.controls
    latest = (controls.at_base_commit or controls.before or controls.after)[:1]
    if not (latest and latest[0].failed) or controls.same(latest):
        return None
    outcome, difference, at_another_place = controls.compare(latest[0])
    if outcome == "different" and at_another_place and case.failure.tests:
        text = f"It fails on {name_of_base(latest[0])} too, at a place that may have hidden this one"
        return cite(Kind.MAY_BE_UNCOVERED, f"{text}: {difference}", latest[0], "neither")
    kind, how = (
        (Kind.OTHER_BASE_FAILURE, "differently")
        if outcome == "different"
        else (Kind.VAGUE_BASE_FAILURE, "not provably alike")
    )
    # A test is the same in any shard. A failure outside the tests may be that shard's alone.
    is_own = case.failure.tests or latest[0].result.job in ("", case.job.name)
    text = f"{'It' if is_own else 'Another shard'} fails on {name_of_base(latest[0])} too, but {how}"
    return cite(kind, f"{text}: {difference}", latest[0], "neither")


def fails_under_another_name(case: Case) -> Reason | None:
    """The change may only have renamed or moved a test that the base branch fails."""
    if case.facts.test_unchanged or not any(map(case.changes_code, case.facts.test_files)):
        return None
    reading, history = case.evidence.readings[case.job.id], case.evidence.history
    ours, failing = (
        reading.signatures.get(case.failure.fingerprint),
        {t for f in reading.failures for t in f.tests},
    )
    results = history.past_results.get(case.job.id, [])
    at_base = [r for r in results if r.given_as_base or r.sha == case.controls.base_commit]
    for result, theirs in ((r, history.readings[r.job_id]) for r in at_base if r.job_id in history.readings):
        alike = {
            key for key, signature in theirs.signatures.items() if ours and signature.error == ours.error
        }
        if gone := [
            t for f in theirs.failures if f.fingerprint in alike for t in f.tests if t not in failing
        ]:
            text = f"{listing(gone)} has this error on the base branch, and may be the same test"
            return Reason(kind=Kind.VAGUE_BASE_FAILURE, text=text, url=result.url, at=result.at)
    return None


def passed_on_base(case: Case) -> Reason | None:
    controls = case.controls
    latest = controls.at_base_commit or controls.before[:1] or controls.after[-1:]
    if not latest or any(control.failed for control in latest):
        return None
    passed, is_exact = f"It passed on {name_of_base(latest[0])}", is_current(case, latest[0])
    if is_exact and (link := _link(case)):
        return cite(Kind.NEW_FAILURE, f"{passed}, and {link}", latest[0], "at_pr")
    involved = {
        *case.facts.test_files,
        *(hit.path for hit in case.facts.frames),
        *(call.path for call in case.facts.calls),
    }
    if not is_exact and (moved := involved.intersection(controls.paths_between(latest[0]) or [])):
        text = f"{passed}, but {listing(sorted(moved))} has changed there since, with no result yet"
        return cite(Kind.BASE_MOVED, text, latest[0], "away")
    if not is_exact:
        passed += ", but not at the commit that this run was merged with"
    elif case.facts.isolated:
        passed += f", but the test runs nothing that {case.changer} changes"
    return cite(Kind.PASSED_ON_BASE, passed, latest[0], "neither")


def _link(case: Case) -> str | None:
    """Prose: what makes it more than bad luck that the failure came with the change."""
    failure, controls = case.failure, case.controls
    if failure.has(Trait.MACHINE | Trait.NO_RESULT) or case.facts.isolated:
        return None
    set_up = next((item for item in case.job_facts.inputs if item.direct), None)
    in_reach = set_up or best_route(case) or any(case.changes_code(hit.path) for hit in case.facts.frames)
    if failure.threshold and failure.threshold.margin < NOISE_MARGIN:
        return None
    record = controls.up_to_base_commit
    is_steady = len(record) >= STEADY and not any(control.failed for control in controls.on_base)
    if not (
        failure.has(Trait.REPEATABLE | Trait.NEVER_FLAKY)
        or failure.class_ == "accuracy_regression"
        or is_steady
    ):
        return None
    if case.facts.calls:
        return f"the test uses {code(case.facts.calls[0].name)}, which {case.changer} changes"
    if set_up and not (set_up.path in case.edits and pins_only_linters(case, set_up.path)):
        return f"an input of this job is changed: {set_up.text}"
    # A linter's finding in another file seldom comes of an import.
    if (case.facts.frames if failure.class_ == "lint" else in_reach) and failure.has(Trait.NEVER_FLAKY):
        return "such an error does not come by chance"
    tests = _failed_tests(case)
    return f"{tests} tests fail here, in reach of the change" if in_reach and tests >= MANY_TESTS else None


def _failed_tests(case: Case) -> int:
    """Those that failed a check of their own. One dead server fails many."""
    failures = [f for f in case.evidence.readings[case.job.id].failures if f.class_ == "test_failure"]
    tests = {test.without_parameters for f in failures for test in f.tests}
    return len(tests) if len(failures) > 1 and case.failure in failures else 0


SIGNALS = [fails_on_base, passed_on_base, fails_otherwise_on_base, fails_under_another_name]
