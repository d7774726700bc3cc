"""A history in which every name and message attacks the page that shows it."""

from amdbot.history.queries.values import Ranking, Suspect
from amdbot.model import (
    Commit,
    Dispute,
    JobReport,
    JudgedFailure,
    KnownIssue,
    LogReading,
    Measurement,
    Reason,
)
from amdbot.prose import code
from tests.history.seeding import CI, SITE, failure, job, lasting
from tests.render.reports import full_report

ATTACK = """"'></title></svg></code><script>window.hacked=1</script><img src=x onerror=window.hacked=1>"""
MARKDOWN = " `` | @user #12 [x](https://evil.example) \n# {{ 7*7 }} \x1b[2J\u202e [red]"


def hostile(name):
    return f"{name}{ATTACK}{MARKDOWN}{'W' * 60}"


def record_hostile(history):
    ci, name, test = CI(history), hostile("the-job"), hostile("the-test")
    where = {"workflow": hostile("the-workflow"), "title": hostile("the-title")}
    broken = failure("fp", test, summary=code(hostile("the-summary")), url="javascript:window.hacked=1")
    broken = broken.model_copy(
        update={"headline": broken.headline.model_copy(update={"text": hostile("the-error")})}
    )

    def unit(image, **fields):
        figure = Measurement(test=test, name=hostile("the-figure"), value=1, limit=1)
        return job(name, reading={"image": hostile(image), "measurements": [figure]}, **fields)

    ci.run(unit("old-image", passed=[test], url=f"{SITE}/{ATTACK}"), **where)
    for _ in range(3):
        ci.run(unit("new-image", failures=[broken]), job(hostile("no-log"), state="failed"), **where)
    ci.pull(7, job(name, failures=[broken]), **where)
    ci.pull(
        8, job(name, failing={hostile("the-flake"): "flake"}, **lasting(9)), job(name, attempt=2), **where
    )
    for _ in range(8):
        ci.pull(
            9,
            job("gpu (1/2)", failures=[broken], runner=hostile("the-runner")),
            job("gpu (2/2)", runner="good"),
        )
    commit = Commit(
        sha="c2", title=hostile("the-commit"), author=hostile("the-author"), url="data:text/html,x"
    )
    reason = Reason(kind="changed_line", text=code(hostile("the-reason")), points="at_pr")
    ranking = Ranking(suspects=[Suspect(commit=commit, related="likely", reasons=[reason])], waiting=[commit])
    history.save_ranking(ci.ask("breaks")[0], ranking)
    history.save_report(report := full_report(hostile, lambda path: f"javascript:{path}"))
    blamed = JudgedFailure(**dict(broken), related="likely", reasons=[reason])
    history.verdicts.add(report.model_copy(update={"jobs": [JobReport(name=name, failures=[blamed])]}), str)
    said = {"key": "1", "platform": name, "by": hostile("the-writer"), "url": "javascript:1", "at": ci.now}
    reading = LogReading(outcome="failed", failures=[broken])
    issue = {"issue": 1, "issue_url": "javascript:1", "expires_at": ci.now}
    dispute = Dispute(**said, pr=report.pr, fingerprint=blamed.fingerprint, related="likely")
    history.overrides.save([dispute, KnownIssue(**said, **issue, test=test, reading=reading)])
