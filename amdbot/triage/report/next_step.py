"""The one thing to do next."""

from datetime import timedelta

from amdbot.config import matches
from amdbot.model import BRANCH_EVENTS, JobLink, JobReport, JudgedFailure, Kind, NextStep, Row, Snapshot
from amdbot.prose import code, count, listing
from amdbot.triage.case import where
from amdbot.triage.doubts import remedy
from amdbot.triage.report.dropped import confirm_dropped
from amdbot.triage.report.since_commit import red_before
from amdbot.triage.report.standing import Standing
from amdbot.triage.table import DIRECT

_GRANTS = {
    "statuses": "give the token the permission to read commit statuses",
    "check runs": "use a token that may read Checks: that of `gh auth login` may, and no fine-grained one",
}


def next_step(standing: Standing) -> NextStep:
    steps = (
        _look_at_newer_ci, _fix, _port, _after_closing, _resolve_conflicts, _approve, _pass_gate, _settle,
        _open_red_check, _take_the_fix, _wait_for_ci, _finish_ci, _see_unlisted_jobs, _unblock, _await_checks,
        _look_at_flake, _look_at_earlier_failures, _read_overlooked_failure,
        lambda standing: confirm_dropped(standing.evidence.source), _see_denied_results, _see_gaps,
    )  # fmt: skip
    found = next((step for choose in steps if (step := choose(standing))), None)
    text = (
        "Nothing to do."
        if _is_on_default_branch(standing.evidence.snapshot)
        else "Nothing for the author to do."
    )
    return found or NextStep(kind="none", text=text)


def _is_on_default_branch(snapshot: Snapshot) -> bool:
    """Then the reader need not be the author, and there is no base branch to merge."""
    own = [run.branch == snapshot.default_branch and run.event in BRANCH_EVENTS for run in snapshot.runs]
    return snapshot.on_default_branch or (snapshot.pr is None and snapshot.branch is None and any(own))


def _look_at_newer_ci(standing: Standing) -> NextStep | None:
    pr = standing.evidence.snapshot.pr
    if pr and standing.outdated and not standing.rows("likely"):
        return NextStep(kind="inspect", text="Ask about the PR itself, to see its newest CI.", url=pr.url)
    return None


def _fix(standing: Standing) -> NextStep | None:
    rows, snapshot = standing.rows("likely"), standing.evidence.snapshot
    return next((step_for_row(row, row.failure, snapshot) for row in rows if row.failure), None)


def step_for_row(row: Row, failure: JudgedFailure, snapshot: Snapshot) -> NextStep:
    """For one red or open row, whatever the rest of CI does."""
    if row.related != "likely":
        step, _, why = remedy(failure, failure.reasons)
        task = "Read the failure" if step == "inspect" else "Rerun it once its run has ended"
        return NextStep(kind=step, text=f"{task}: {why}.", url=failure.url)
    whose = "the" if _is_on_default_branch(snapshot) else "your"
    reason = next((reason for reason in failure.reasons if reason.place), None)
    if not (reason and reason.place):
        task, url = f"Fix {listing(failure.tests or _names([row]))}", failure.url
    elif reason.place.line and reason.kind in DIRECT:
        task, url = f"Fix {code(where(reason.place.path, reason.place.line))}", reason.url
    else:
        task, url = f"Check {whose} change to {code(reason.place.path)}", reason.url
    text = f"{task}: {failure.summary or code(failure.headline.text)}."
    return NextStep(kind="fix", text=text, url=url, command=failure.reproduce)


def _port(standing: Standing) -> NextStep | None:
    for finding in standing.evidence.source.portability:
        if finding.level == "finding":
            place = code(where(finding.path, finding.line))
            return NextStep(
                kind="fix", text=f"Fix {place}: hipcc cannot build {code(finding.subject)} there."
            )
    return None


def _after_closing(standing: Standing) -> NextStep | None:
    """Labels, merges and reruns no longer help."""
    pr, rows = standing.evidence.snapshot.pr, standing.rows("possibly")
    if pr is None or pr.open:
        return None
    if pr.merged_at and rows:
        text = f"See whether {listing(_names(rows))} now fails on {code(pr.base_branch)}."
        return NextStep(kind="inspect", text=text)
    return NextStep(kind="none", text="Nothing for the author to do.")


def _resolve_conflicts(standing: Standing) -> NextStep | None:
    pr = standing.evidence.snapshot.pr
    if pr and pr.has_conflicts:
        return _merge_base(standing, "and resolve the conflicts: no PR workflows run until then")
    return None


def _approve(standing: Standing) -> NextStep | None:
    for run in standing.unapproved_runs:
        return NextStep(kind="approve", text="Ask a maintainer to approve the workflow runs.", url=run.url)
    return None


def _pass_gate(standing: Standing) -> NextStep | None:
    """The first gate that is still shut. When none is, their jobs need only run again."""
    shut = (step for job, failure in standing.gates if (step := _open_gate(standing, job, failure)))
    if step := next(shut, None):
        return step
    if not standing.gates:
        return None
    details = standing.gates[0][1].details
    why = f"{_cooldown(details)} is over" if details.get("gate") == "cooldown" else "the gate is now met"
    return _rerun(standing, [job for job, _ in standing.gates], why)


def _open_gate(standing: Standing, job: JobReport, failure: JudgedFailure) -> NextStep | None:
    details, snapshot = failure.details, standing.evidence.snapshot
    pr, rerun = snapshot.pr, standing.profile.commands.rerun
    match details.get("gate"):
        case "label" if label := details.get("label"):
            return None if pr and label in pr.labels else _add_label(standing, label)
        case "label":
            text = f"Add the label that {code(job.name)} asks for, or ask a maintainer to."
            return NextStep(kind="label", text=text, url=failure.url)
        case "draft":
            step = NextStep(kind="ready", text="Mark the PR ready for review, and rerun CI.")
            return step if pr is None or pr.draft else None
        case "rebase":
            return _merge_base(standing, "as the gate asks")
        case "approval":
            return NextStep(kind="approve", text="Ask a maintainer to allow the run.", url=failure.url)
        case "maintenance":
            return NextStep(
                kind="wait", text="Wait for the maintenance to end, then rerun CI.", command=rerun
            )
        case "cooldown":
            stopped, minutes = snapshot.jobs[job.id].completed_at, details.get("minutes", "")
            waited = (snapshot.taken_at - stopped) / timedelta(minutes=1) if stopped else 0
            step = NextStep(kind="wait", text=f"Wait out {_cooldown(details)}, then rerun CI.", command=rerun)
            return None if minutes.isdecimal() and waited > float(minutes) else step
    return NextStep(kind="inspect", text=f"See what {code(job.name)} asks for.", url=failure.url)


def _cooldown(details: dict[str, str]) -> str:
    return f"the cooldown of {code(details['minutes'])} minutes" if "minutes" in details else "the cooldown"


def _add_label(standing: Standing, label: str) -> NextStep:
    command = standing.profile.commands.add_label.get(label)
    # A plain rerun is given the first event again, with its labels.
    then = ", and rerun CI" if command else ". If that starts no new run, push a commit"
    text = f"Add the label {code(label)}, or ask a maintainer to{then}."
    return NextStep(kind="label", text=text, command=command)


def _settle(standing: Standing) -> NextStep | None:
    rows = standing.rows("possibly")
    if going := [each.job for each in standing.experiments if rows and each.state == "running"]:
        return NextStep(kind="wait", text=f"Wait for the experiments on {listing(going)}.")
    step, trials = _remedy(standing, rows), standing.evidence.trials
    planned = [each for each in standing.experiments if each.state in ("due", "waiting")]
    if not (step and trials and planned):
        return step
    cost = count(sum(each.runner_minutes for each in planned), "runner-minute")
    offer = f"Or a writer can settle it by experiment, starting with about {cost}: {code(trials.command)}."
    return step.model_copy(update={"text": f"{step.text} {offer}"})


def _look_at_flake(standing: Standing) -> NextStep | None:
    for each in standing.experiments:
        if each.suspicious:
            text = f"Check that your change has not made {code(each.job)} flaky: it failed, and then passed."
            return NextStep(kind="inspect", text=text, url=each.url)
    return None


def _read_overlooked_failure(standing: Standing) -> NextStep | None:
    if overlooked := standing.overlooked:
        return NextStep(kind="inspect", text=f"Read the log: {overlooked.text}", url=overlooked.url)
    return None


def _remedy(standing: Standing, rows: list[Row]) -> NextStep | None:
    remedies = [(row, f.url, remedy(f, f.reasons)) for row in rows if (f := row.failure)]
    for row, url, (step, _, why) in remedies:
        if step == "inspect":
            text = f"Read the failure in {listing(_names([row]))}: {why}."
            return NextStep(kind="inspect", text=text, url=url or row.jobs[0].url)
    return _rerun(standing, _jobs(standing, rows), remedies[0][2].why) if remedies else None


def _open_red_check(standing: Standing) -> NextStep | None:
    for job in standing.unread_checks:
        return NextStep(kind="inspect", text=f"See why {code(job.name)} failed.", url=job.url)
    for check in standing.red_checks:
        return NextStep(
            kind="inspect", text=f"See why the required check {code(check.name)} failed.", url=check.url
        )
    return None


def _await_checks(standing: Standing) -> NextStep | None:
    if names := standing.awaited_checks:
        return NextStep(
            kind="wait", text=f"Wait for required {listing(names)}, or see why it has not started."
        )
    return None


def _take_the_fix(standing: Standing) -> NextStep | None:
    if (rows := _decided_by(standing, Kind.FIXED_ON_BASE)) and not _is_on_default_branch(
        standing.evidence.snapshot
    ):
        return _merge_base(standing, f"to get the fix for {listing(_names(rows))}; a rerun would not get it")
    return None


def _wait_for_ci(standing: Standing) -> NextStep | None:
    if standing.evidence.snapshot.partial or standing.failed_reads:
        return NextStep(kind="wait", text="Ask again: part of this commit's CI could not be fetched.")
    for run in standing.wedged_runs:
        text = f"Cancel {code(run.workflow)} and rerun it: no job has started or ended for days."
        return NextStep(kind="rerun", text=text, url=run.url)
    if standing.pending or standing.unfinished_runs:
        jobs = count(len(standing.pending), "job") if standing.pending else "CI"
        return NextStep(kind="wait", text=f"Wait for {jobs} to finish.")
    return None


def _finish_ci(standing: Standing) -> NextStep | None:
    snapshot, rows = standing.evidence.snapshot, standing.rows("unknown")
    for run in standing.stillborn_runs:
        changed = any(edit.path == run.workflow_path for edit in standing.evidence.source.edits)
        if changed and run.conclusion != "cancelled":
            text = f"Check your change to {code(run.workflow_path)}: it could not be started."
            return NextStep(kind="fix", text=text, url=run.url)
        return NextStep(kind="inspect", text=f"See why {code(run.workflow)} ran no job.", url=run.url)
    if rows and snapshot.change is None:
        more = "" if snapshot.scope == "commit" else ", or give the change with --git, --diff or --changed"
        return NextStep(kind="inspect", text=f"Read the failure{more}.", url=rows[0].jobs[0].url)
    if rows and snapshot.scope == "logs":
        return NextStep(kind="inspect", text="Give the whole log of the job that failed first.")
    # What a failure cancelled comes back with that failure's own rerun.
    if jobs_left := [job for job in standing.cancelled if not job.folded_under] + _jobs(standing, rows):
        return _rerun(standing, jobs_left, "there is no result to judge")
    if standing.untested.skipped_all:
        return _get_tests_run(standing)
    if (
        any(job.state != "skipped" for job in standing.jobs)
        or standing.awaited_checks
        or snapshot.unseen_results
    ):
        return None
    or_open = "" if snapshot.pr or snapshot.on_default_branch else " It may run only for a pull request."
    return NextStep(kind="wait", text=f"Ask again once CI has run on this commit.{or_open}")


def _see_unlisted_jobs(standing: Standing) -> NextStep | None:
    """The build has ended, and asking again would show no more of it."""
    for run in standing.evidence.snapshot.runs:
        if run.may_lack_jobs:
            task = f"See whether the other jobs of {code(run.workflow)} have passed"
            text = f"{task}. To judge them, set `BUILDKITE_API_TOKEN` to a token of its organization."
            return NextStep(kind="inspect", text=text, url=run.url)
    return None


def _see_denied_results(standing: Standing) -> NextStep | None:
    snapshot = standing.evidence.snapshot
    for kind in snapshot.unseen_results:
        text = f"See on GitHub whether the commit's {kind} have passed. To judge them, {_GRANTS[kind]}."
        return NextStep(kind="inspect", text=text, url=snapshot.page)
    return None


def _look_at_earlier_failures(standing: Standing) -> NextStep | None:
    if not _is_on_default_branch(standing.evidence.snapshot):
        return None
    snapshot = standing.evidence.snapshot
    inherited = [job for row in _decided_by(standing, Kind.BASE_FAILURE) for job in row.jobs]
    if jobs := inherited or [JobLink(id=j.id, name=j.name, url=j.url) for _, j in red_before(snapshot)]:
        names, branch = listing([job.name for job in jobs]), code(snapshot.default_branch)
        text = f"Look into {names}, red on {branch} before this commit: `amdbot bisect` finds the culprit."
        return NextStep(kind="inspect", text=text, url=jobs[0].url)
    if rows := _decided_by(standing, Kind.CANNOT_AFFECT):
        text = f"Look into {listing(_names(rows))}: it fails on {code(snapshot.default_branch)} all the same."
        return NextStep(kind="inspect", text=text, url=rows[0].jobs[0].url)
    return None


def _see_gaps(standing: Standing) -> NextStep | None:
    if standing.gaps and not standing.rows():
        return NextStep(kind="inspect", text=f"See why CI is not complete: {standing.gaps[0]}.")
    return None


def _get_tests_run(standing: Standing) -> NextStep:
    profile, pr = standing.profile, standing.evidence.snapshot.pr
    for label in profile.commands.add_label:
        if pr and label not in pr.labels and not matches(label, profile.jobs.opt_in_labels):
            return _add_label(standing, label)
    return NextStep(kind="inspect", text="See why the test jobs were skipped: no test ran on this change.")


def _unblock(standing: Standing) -> NextStep | None:
    """A failure that is not the change's may still hold up the merge, or have kept its tests from running."""
    rows = standing.rows("unlikely")
    if _is_on_default_branch(
        standing.evidence.snapshot
    ):  # Nothing waits for its merge, and no rerun mends what is broken.
        lasting = _decided_by(standing, Kind.BASE_FAILURE) + _decided_by(standing, Kind.FIXED_ON_BASE)
        rows = [row.model_copy(update={"required": False}) for row in rows if row not in lasting]
    needed = [row for row in rows if row.required]
    stopped_runs = standing.untested.stopped_runs | {job.run_id for job in standing.cancelled}
    stoppers = [job for job in standing.jobs if job.run_id in stopped_runs] + standing.untested.cut_off
    stoppers += [job for job, _ in standing.untested.hidden]
    ids = {job.id for job in stoppers}
    untested = [row for row in rows if any(job.id in ids for job in row.jobs)]
    if not (rows := needed or untested):
        return None
    why = "the merge needs a pass" if needed else "tests were kept from running"
    if broken := [row for row in _decided_by(standing, Kind.BASE_FAILURE) if row in rows]:
        text = f"Merge the base branch once {listing(_names(broken))} is fixed there: {why}."
        step = NextStep(kind="wait", text=text)
    else:
        step = _rerun(standing, _jobs(standing, rows), why)
    return step.model_copy(update={"text": f"Nothing for the author to fix. {step.text}"})


def _rerun(standing: Standing, jobs: list[JobReport], why: str) -> NextStep:
    snapshot, names = standing.evidence.snapshot, listing([job.name for job in jobs])
    runs = [run for run in snapshot.runs if any(job.run_id == run.id for job in jobs)]
    if any(run.status != "completed" for run in runs):
        return NextStep(kind="wait", text=f"Wait for the run to end, then rerun {names}: {why}.")
    if any(run.rerunnable_until and snapshot.taken_at > run.rerunnable_until for run in runs):
        how = "Push a commit" if snapshot.pr else "Start a new run"
        return NextStep(kind="rerun", text=f"{how}, as {names} is too old to rerun: {why}.")
    command = standing.profile.commands.rerun
    if not (command and snapshot.pr):
        command = " && ".join(run.rerun_command for run in runs if run.rerun_command) or command
    return NextStep(kind="rerun", text=f"Rerun {names}: {why}.", command=command)


def _merge_base(standing: Standing, why: str) -> NextStep:
    pr = standing.evidence.snapshot.pr
    base = code(pr.base_branch) if pr else "the base branch"
    return NextStep(kind="merge_base", text=f"Merge {base} into your branch {why}.")


def _decided_by(standing: Standing, kind: Kind) -> list[Row]:
    return [row for row in standing.rows("unlikely") if row.failure and row.failure.reasons[0].kind == kind]


def _jobs(standing: Standing, rows: list[Row]) -> list[JobReport]:
    ids = {job.id for row in rows for job in row.jobs}
    return [job for job in standing.jobs if job.id in ids]


def _names(rows: list[Row]) -> list[str]:
    return [job.name for row in rows for job in row.jobs]
