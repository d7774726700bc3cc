"""Tells which failures have one cause. That only joins rows: it proves nothing to a verdict."""

import re
from collections.abc import Hashable, Iterable

from amdbot.model import Failure, JobReport, JudgedFailure, Trait
from amdbot.model.base_logs import BaseLog, FixedCause

_LEAST_WORDS = 4
_LEAD = r"(?i)^.*?\b(?:error|fatal)\b[]:]|^(?:\s*\[[^]]*\])+"
"""What a script that passes an error on puts before it."""
_GPU_ERROR = r"(?:CUDA|HIP) error: ([A-Za-z_ -]*[A-Za-z])"
"""The runtime's name for a fault, where one rule knows many."""


class Causes:
    """Gives failures of one cause one key. Those with one fingerprint always have one."""

    def __init__(self) -> None:
        self._known: dict[Hashable, Hashable] = {}

    def of(self, failure: Failure) -> Hashable:
        # Two bare timeouts or kills in different tests need not share a cause.
        if not failure.specific:
            return failure.fingerprint, tuple(test.without_parameters for test in failure.tests[:1])
        return self._known.setdefault(failure.fingerprint, _wider(failure) or failure.fingerprint)


def _wider(failure: Failure) -> Hashable | None:
    """What a test's parameters share, or the ranks, wrappers and logs that tell of one error."""
    if failure.has(Trait.DIAGNOSTIC):
        return None
    if failure.tests:
        tests = {test.without_parameters for test in failure.tests}
        is_one_test = len(tests) == 1 and tests.isdisjoint(failure.tests) and bool(failure.frames)
        place = tuple(failure.frames[-1:])
        exception = failure.details.get("exception")
        # One call can raise many errors of one type, while an assertion's words are mostly its values.
        said = failure.headline.text.partition(f"{exception}: ")[2] if "ssert" not in str(exception) else ""
        opening = re.findall(r"(?<!\S)[^\W\d]+(?!\S)", said)[:2]
        return (failure.class_, exception, *tests, place, *opening) if is_one_test else None
    if failure.class_ in ("gpu_fault", "gpu_hang") and failure.rule:
        return failure.class_, failure.rule, *re.findall(_GPU_ERROR, failure.headline.text)[:1]
    words = re.sub(_LEAD, "", failure.headline.text).split()
    return (failure.class_, *words) if len(words) >= _LEAST_WORDS else None


def one_failure_a_cause(job: JobReport) -> JobReport:
    """The first failure of each cause and verdict stands for the others, with their tests."""
    causes, kept = Causes(), dict[Hashable, JudgedFailure]()
    for failure in job.failures:
        key = causes.of(failure), failure.related, failure.reasons[0].kind
        first = kept.setdefault(key, failure)
        kept[key] = first.model_copy(update={"tests": list(dict.fromkeys(first.tests + failure.tests))})
    return job.model_copy(update={"failures": list(kept.values())})


def since_base(jobs: list[JobReport], logs: list[BaseLog]) -> tuple[list[JobReport], list[FixedCause]]:
    """Marks each failure as new or still failing, and lists what only the base logs have."""
    if not logs:
        return jobs, []
    causes = Causes()
    before = _by_cause(((log.job, failure) for log in logs for failure in log.failures), causes)
    now = _by_cause(((job.name, failure) for job in jobs for failure in job.failures), causes)

    def marked(failure: JudgedFailure) -> JudgedFailure:
        mark = "still failing" if causes.of(failure) in before else "new"
        return failure.model_copy(update={"since_base": mark})

    # A job that now fails in another way may not have got as far.
    failing = {job.name for job in jobs if job.failures or job.state == "failed"}
    gone = [
        found for cause, found in before.items() if cause not in now and not failing.issuperset(found.jobs)
    ]
    return [job.model_copy(update={"failures": list(map(marked, job.failures))}) for job in jobs], gone


def _by_cause(failures: Iterable[tuple[str, Failure]], causes: Causes) -> dict[Hashable, FixedCause]:
    found: dict[Hashable, FixedCause] = {}
    for job, failure in failures:
        jobs = found.setdefault(causes.of(failure), FixedCause(jobs=[], failure=failure)).jobs
        jobs += [job] * (job not in jobs)
    return found
