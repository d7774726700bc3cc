"""Which errors still count in a region in which something was tried again."""

from dataclasses import replace

from amdbot.logs.rank.errors import between
from amdbot.logs.rank.precedence import is_cause, is_fatal
from amdbot.logs.rank.region import Region
from amdbot.logs.results.attempts import number
from amdbot.logs.rules.rule import Hit


def since_retry(region: Region) -> Region:
    """Drops the errors of earlier attempts, unless they explain a last attempt that has none."""
    errors, marks = region.errors, region.section.marks("retry")
    retries = between(marks, region.first, errors[-1].line - 1 if errors else 0)
    retries = retries or between(marks, region.first, region.last)
    if not retries:
        return region
    retry = retries[-1].line
    fresh = between(errors, retry + 1, region.last)
    if any(map(is_cause, fresh)) or (not fresh and region.outright_errors(retry + 1, region.last)):
        undone = [*region.ignored, (region.first, retry)]
        return replace(region, errors=_never_repeated(region, retries) + fresh, ignored=undone)
    starts = [start.line for start in region.section.marks("start") if start.line <= region.last]
    stale = [hit for hit in between(errors, 0, retry) if is_fatal(hit) or hit.line > max(starts, default=0)]
    return replace(region, errors=stale + fresh)


def _never_repeated(region: Region, retries: list[Hit]) -> list[Hit]:
    """The root errors before a run that passed: a later retry does not undo them."""
    summaries = between(region.section.marks("finished"), region.first, retries[-1].line)
    passes = [
        hit.line for hit in summaries if "passed" in hit.groups and not number(hit.groups.get("failed"))
    ]
    kept, start = [], region.first
    for retry in retries:
        passed = max((line for line in passes if line < retry.line), default=0)
        kept += [hit for hit in between(region.errors, start, passed) if hit.rule.rank == "root"]
        start = retry.line
    return kept
