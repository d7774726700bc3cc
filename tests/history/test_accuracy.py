"""Past verdicts against what happened later."""

import json
from datetime import timedelta

import pytest

from amdbot.config import Profile, Settings
from amdbot.history import History, history_file
from amdbot.model import Dispute, JobReport, JudgedFailure, Reason
from tests.history.seeding import SITE, failure, job
from tests.history.test_command import history_says
from tests.render.reports import full_report

CLEARED, BLAMED = "unlikely", "likely"
REPORT = full_report()


@pytest.fixture
def history():
    with History(history_file(Settings.load(), "o/r")) as opened:
        yield opened


def say(ci, run, related, fingerprint="fp", reason="base_failure"):
    judged = JudgedFailure(
        **dict(failure(fingerprint, "t")), related=related, reasons=[Reason(kind=reason, text="")]
    )
    jobs = [JobReport(id=each.id, name=each.name, url=each.url, failures=[judged]) for each in run.jobs]
    about = {"pr": run.pr, "sha": run.sha, "jobs": jobs, "generated_at": ci.now + timedelta(minutes=1)}
    ci.history.verdicts.add(REPORT.model_copy(update=about), Profile().platform)


def judged(ci, related, pr=7, fingerprint="fp"):
    run = ci.pull(pr, job(failing={"t": fingerprint}))
    say(ci, run, related, fingerprint)
    return run


def merge(ci, pr=7):
    ci.history.verdicts.save_merges({pr: ci.now + timedelta(minutes=2)})


def rerun(ci, run, **outcome):
    ci.pull(run.pr, job(attempt=2, **outcome), id=run.id, sha=run.sha, attempt=2)


def dispute(ci, related, **fields):
    said = {"key": "1", "platform": "unit", "by": "someone", "url": f"{SITE}/pull/7", "at": ci.now}
    ci.history.overrides.save([Dispute(**said, pr=7, fingerprint="fp", related=related, **fields)])


def convict(ci, fingerprint="fp", tests=("t",), state="culprit"):
    row = {"cause": "c", "green_sha": "a", "red_sha": "b", "at": ci.now.timestamp(), "state": state}
    row |= {"fingerprint": fingerprint, "tests": json.dumps(tests), "culprit_pr": 7, "bisection": b""}
    with ci.history.db.transaction(write=True) as db:
        db.put("bisections", [row])


def grade(ci, related):
    accuracy = ci.ask("accuracy")
    tally = accuracy.cleared if related == CLEARED else accuracy.blamed
    [found] = [name for name in ("right", "wrong", "disputed", "ungraded") if getattr(tally, name)]
    assert tally.total == 1
    return found


def merged_then(colours):
    return lambda ci, _: (merge(ci), ci.spell(colours))


LATER = {
    "nothing": (lambda *_: None, "ungraded", "ungraded"),
    "a bisection finds it": (lambda ci, _: convict(ci), "wrong", "right"),
    "it finds it with other words": (lambda ci, _: convict(ci, "other"), "wrong", "right"),
    "a bisection goes on": (lambda ci, _: convict(ci, state="searching"), "ungraded", "ungraded"),
    "a rerun passes": (lambda ci, run: rerun(ci, run), "right", "wrong"),
    "a rerun fails": (lambda ci, run: rerun(ci, run, failing={"t": "fp"}), "ungraded", "ungraded"),
    "a rerun skips the test": (lambda ci, run: rerun(ci, run, skipped=["t"]), "ungraded", "ungraded"),
    "a new run passes": (lambda ci, run: ci.pull(7, job(), sha=run.sha), "right", "wrong"),
    "the head passes unmerged": (
        lambda ci, run: ci.pull(7, job(), sha=run.sha, event="push"), "ungraded", "ungraded",
    ),
    "it passes, but is the culprit": (lambda ci, run: (rerun(ci, run), convict(ci)), "wrong", "right"),
    "a push passes": (lambda ci, _: ci.pull(7, job()), "ungraded", "right"),
    "a push passes, and another PR fails": (
        lambda ci, _: (ci.pull(7, job()), ci.pull(8, job(failing={"t": "fp"}))), "ungraded", "ungraded",
    ),
    "main passes, unmerged": (lambda ci, _: ci.spell(".."), "ungraded", "ungraded"),
    "main fails, perhaps merged": (lambda ci, _: ci.spell("xx"), "ungraded", "ungraded"),
    "main fails unmerged": (lambda ci, _: (ci.spell("x"), merge(ci), ci.spell("xx")), "right", "ungraded"),
    "main passes after the merge": (merged_then("."), "right", "wrong"),
    "main breaks at the merge": (merged_then("xx"), "wrong", "right"),
    "main breaks, and is mended": (merged_then("xx."), "wrong", "right"),
    "main fails once": (merged_then("x."), "ungraded", "ungraded"),
    "a title says merged": (lambda ci, _: ci.run(job(passed=["t"]), title="Mend (#7)"), "right", "wrong"),
    "a title tells of another": (
        lambda ci, _: ci.run(job(passed=["t"]), title='Revert "Mend (#7)" (#77)'), "ungraded", "ungraded",
    ),
    "another commit is merged": (
        lambda ci, _: (ci.pull(7, job(state="cancelled")), merge(ci), ci.spell(".")), "ungraded", "ungraded",
    ),
}  # fmt: skip


@pytest.mark.parametrize("story", LATER)
def test_what_happened_later_grades_a_verdict(ci, story):
    happen, *expected = LATER[story]
    ci.spell("..")
    run = judged(ci, CLEARED)
    say(ci, run, BLAMED)
    happen(ci, run)
    assert [grade(ci, CLEARED), grade(ci, BLAMED)] == expected


def test_the_evidence_for_a_verdict_does_not_grade_it(ci):
    ci.spell(".xxx")
    judged(ci, CLEARED)
    merge(ci)
    ci.spell("xx.")
    tally = ci.ask("accuracy").cleared
    assert (tally.ungraded, tally.graded, tally.error_rate, tally.at_most) == (1, 0, None, None)


def test_a_dispute_counts_against_its_own_verdict_until_it_is_ended(ci):
    run = judged(ci, CLEARED)
    say(ci, run, BLAMED)
    dispute(ci, CLEARED)
    say(ci, run, "possibly")
    assert (grade(ci, CLEARED), grade(ci, BLAMED), ci.ask("accuracy").undecided) == (
        "disputed",
        "ungraded",
        0,
    )
    dispute(ci, CLEARED, ended_at=ci.now + timedelta(minutes=1))
    assert grade(ci, CLEARED) == "ungraded"


def test_the_culprit_of_another_failure_is_listed_apart(ci):
    judged(ci, CLEARED)
    convict(ci, "other", ["u"])
    assert (grade(ci, CLEARED), ci.ask("accuracy").other_culprits) == ("ungraded", [7])
    assert "another failure: #7" in history_says("--accuracy")


def test_the_rate_is_of_the_graded_and_a_cause_counts_once_for_a_pr(ci):
    for _ in range(3):
        judged(ci, CLEARED)
    convict(ci)
    for pr in range(10, 19):
        rerun(ci, judged(ci, CLEARED, pr))
    for pr in range(20, 25):
        judged(ci, CLEARED, pr)
    judged(ci, "possibly", 30)
    answer = json.loads(history_says("--accuracy", "--json"))["accuracy"]
    counts = {"total": 15, "right": 9, "wrong": 1, "disputed": 0, "ungraded": 5, "graded": 10}
    assert answer["cleared"] == counts | {"error_rate": 0.1, "at_most": pytest.approx(0.4042, abs=1e-4)}
    assert (answer["undecided"], [(e["pr"], e["outcome"]) for e in answer["errors"]]) == (1, [(7, "culprit")])
    said = history_says("--accuracy")
    assert (
        "10.0% of the 10 graded; it may be up to 40.4%" in said and "unknown, as none can be graded" in said
    )


def test_an_empty_history_has_no_rate(ci):
    assert "No failure of an open PR was judged" in history_says("--accuracy")
    assert "None is recorded" in history_says("--known")


def test_verdicts_and_disputes_come_through_a_merge_of_histories_and_are_pruned(ci, tmp_path):
    rerun(ci, judged(ci, BLAMED, 8))
    judged(ci, CLEARED)
    dispute(ci, CLEARED)
    with History(tmp_path / "other.db") as other:
        other.merge(ci.history)
        dispute(ci, CLEARED, ended_at=ci.now + timedelta(minutes=1))
        ci.history.merge(other)
        assert grade(ci, CLEARED) == "ungraded", "An older copy must not bring the dispute back"
        ci.history = other
        assert (grade(ci, CLEARED), grade(ci, BLAMED)) == ("disputed", "wrong")
        other.prune(0)
        assert ci.ask("accuracy").since is None and not other.overrides.disputes()
