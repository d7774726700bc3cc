"""The causes in a region of output in which no test case is reported as failed.

Precedence decides where an error took its process down. Elsewhere the ranker picks the line.
"""

import re
from dataclasses import replace

from amdbot.logs.knowledge import CLASSES, CLEARING, DEATHS, DIAGNOSTICS, MESSAGES
from amdbot.logs.rank.candidates import ranked
from amdbot.logs.rank.context import LAST_RESORT, Finding, unexplained
from amdbot.logs.rank.endings import ends_in_failure, stall_in
from amdbot.logs.rank.errors import between
from amdbot.logs.rank.precedence import NEAR, best_symptom, bursts, first_causes, is_cause, is_fatal
from amdbot.logs.rank.region import Region
from amdbot.logs.rank.wording import wording_of
from amdbot.logs.rules.rule import Hit, Rule

SAME_MESSAGE = 12
"""Lines no farther apart than this tell of one error."""

_PRECURSORS = {*CLASSES["severe"], *CLASSES["precursors"]}
_DECISIVE = {*DIAGNOSTICS, *CLASSES["decisive"]}
_ROLL_UP = Rule("roll-up-script", class_="cascade")


def causes_in(region: Region) -> list[Finding]:
    """The region's failures, the main one first."""
    causes = first_causes(region.errors)
    found = [region.finding(cause) for cause in causes]
    if causes and is_fatal(causes[0]) and causes[0].rule.class_ not in CLEARING:
        return found
    latest = max((hit.line for hit in region.errors if is_cause(hit)), default=0)
    # The step lived on long after its last error, which may have had nothing to do with its end.
    outlived = not causes or (region.end - latest > 2 * NEAR and causes[0].rule.class_ not in DIAGNOSTICS)
    # An exception that a cause was wrapped in is no failure of its own.
    chains = {cause.traceback for cause in causes} - {0}
    stop = _final_symptom([hit for hit in region.errors if hit.traceback not in chains], region.end)
    if stop and is_cut_off(stop):
        return _with_cut_off(stop, found, outlived, region)
    if stop and stop.rule.class_ in DEATHS and outlived:
        return [_death(stop, region), *found]
    if outlived and (stall := _stall(region, has_cause=bool(found or stop))):
        return [region.finding(stall), *found]
    if not (found or stop or region.has_failed or ends_in_failure(region)):
        return []
    found = _led_by_best_line(found, stop, region)
    if found and found[0].hit.rule.class_ in CLEARING:
        found += _competitor(region, latest, outlived)
    return found


def is_cut_off(hit: Hit) -> bool:
    """Whether a time limit, a cancellation or a lost runner ended the run."""
    return hit.rule.rank == "ending" or hit.rule.class_ == "timeout"


def _stall(region: Region, *, has_cause: bool) -> Hit | None:
    """A step that ended with an exit code has stalled only if none of its lines tells of an error."""
    if not region.has_failed:
        return stall_in(region, region.last)
    if has_cause or not (stall := stall_in(region, region.end - 1)):
        return None
    return None if any(wording_of(each.hit.text).is_error_like for each in ranked(region)[:1]) else stall


def _final_symptom(errors: list[Hit], end: int) -> Hit | None:
    symptoms = [hit for hit in errors if not is_cause(hit)]
    limits = [hit for hit in symptoms if hit.rule.details.get("cause") == "test_limit"]
    final = [hit for hit in symptoms if hit.line >= end - 2 * NEAR or hit.rule.class_ in DEATHS]
    endings = [hit for hit in symptoms if hit.rule.rank == "ending"]
    ending = min(endings, key=lambda hit: "cause" not in hit.rule.details, default=None)
    symptom = best_symptom(final)
    if symptom and symptom.rule.class_ in DEATHS:
        return symptom
    return ending or next((hit for hit in limits if hit in final), symptom or next(iter(limits), None))


def _led_by_best_line(found: list[Finding], stop: Hit | None, region: Region) -> list[Finding]:
    """The failure of the ranker's line comes first, unless one of the user's own rules has found another."""
    if not (ranking := ranked(region)):
        return found or [region.finding(stop or _silent(region))]
    hit = ranking[0].hit
    main = _told_by(hit, found, region) or region.finding(_classed_by(stop, hit))
    if (
        is_cause(main.hit)
        and not (main.hit.traceback or hit.rule.name)
        and wording_of(hit.text).tells_of_error
    ):
        main.headline = hit
    main.ranking, main.by_ranker = ranking, True
    # The step lived on after a one-line complaint that lies far above its failure.
    others = [each for each in found if _is_decisive(each.hit, CLEARING) or hit.line - each.hit.line <= NEAR]
    listed = [main, *(each for each in others if each is not main)]
    return sorted(listed, key=lambda each: not (each.hit.rule.own and is_cause(each.hit)))


def _told_by(hit: Hit, found: list[Finding], region: Region) -> Finding | None:
    """The failure that the line is a part or an effect of."""
    burst = next((burst for burst in bursts(region.errors) if hit in burst), [])
    # Among the errors of one burst, precedence knows the first cause from what followed it.
    related = [each for each in found if each.hit in burst or hit in each.siblings]
    near = sorted(found, key=lambda each: abs(each.hit.line - hit.line))[:1]
    # What follows a network error may be another error, which must not be cleared with it.
    near = [each for each in near if each.hit.rule.class_ not in CLEARING or hit.line < each.hit.line]
    related += [each for each in near if abs(each.hit.line - hit.line) <= SAME_MESSAGE]
    return next(iter(related), None)


def _classed_by(stop: Hit | None, hit: Hit) -> Hit:
    """A tool's closing line, such as a linter's count, tells what kind of error the lines near it are."""
    if stop is None or stop.rule.class_ == "unknown" or hit.rule.class_ != "unknown":
        return hit
    wording = wording_of(hit.text)
    if "only a path" in wording.signs:
        return replace(hit, rule=stop.rule, groups={"path": hit.message})
    if "path" not in stop.groups:
        return replace(hit, rule=stop.rule, groups=stop.groups)
    # The head of a diff says more than any line of it, but a diff can also be printed just to be seen.
    return hit if wording.is_outright and "a diff" not in wording.signs else stop


def _with_cut_off(stop: Hit, found: list[Finding], outlived: bool, region: Region) -> list[Finding]:
    """What cut the run off is always listed. It leads unless an error led to it."""
    stopped = region.finding(stop)
    stopped.headline = stall_in(region, stop.line - 1)
    if not found:
        precursor = None if stop.rule.rank == "ending" else _precursor(stop, region)
        return [region.finding(precursor), stopped] if precursor else [stopped]
    cause = found[0].hit
    if _is_decisive(cause) and _was_being_retried(cause, stop, region):
        return found
    led_to_it = _is_decisive(cause) and (not outlived or _in_running_case(cause, region))
    return [*found, stopped] if led_to_it else [stopped, *found]


def _death(stop: Hit, region: Region) -> Finding:
    """An exit code or an abort says little, so the best line before it is shown in its place."""
    if precursor := _precursor(stop, region):
        return region.finding(precursor)
    is_exit = between(region.section.marks("exit"), stop.line, stop.line)
    is_abort = stop.rule.class_ == "crash" and re.search(r"Abort|SIGABRT", stop.message)
    before = _error_before(stop, region) if is_exit or is_abort else None
    return region.finding(_classed_by(stop, before) if before else stop)


def _precursor(stop: Hit, region: Region) -> Hit | None:
    """An error just before a crash, a kill or a timeout, whose words tell what brought that about."""
    before = _error_before(stop, region)
    hint = region.context.scanner.hint(before.message, region.context.budget) if before else None
    return before if hint and hint.class_ in _PRECURSORS and hint.class_ != stop.rule.class_ else None


def _error_before(stop: Hit, region: Region) -> Hit | None:
    before = ranked(region.within(max(region.first, stop.line - SAME_MESSAGE), stop.line - 1))
    unknown = (each.hit for each in before if not each.hit.rule.name)
    return next((hit for hit in unknown if region.context.reads_as_error(hit.text)), None)


def _is_decisive(cause: Hit, but: frozenset[str] = frozenset()) -> bool:
    raised = re.match(r"[\w.]*(?:Error|Exception)\b", cause.message)
    return bool(cause.traceback or raised or cause.rule.own or cause.rule.class_ in _DECISIVE - but)


def _in_running_case(cause: Hit, region: Region) -> bool:
    return any(not attempt.is_file and attempt.first < cause.line for attempt in region.running)


def _was_being_retried(cause: Hit, stop: Hit, region: Region) -> bool:
    """A file's time ran out while one failed test was tried again."""
    retries = between(region.section.marks("retry"), cause.line, cause.line + 3)
    starts = between(region.section.marks("start"), cause.line, stop.line)
    in_one_case = _in_running_case(cause, region) and not starts
    return stop.rule.details.get("cause") == "test_limit" and bool(retries) and in_one_case


def _competitor(region: Region, latest: int, outlived: bool) -> list[Finding]:
    """A network error clears the PR, so what came after it is listed whatever the ranker makes of it."""
    later = region.outright_errors(latest + 1, region.last)
    later = [hit for hit in later if not re.search(MESSAGES["about_fetching"], hit.message)]
    if not later and outlived and region.has_failed:
        later = [each.hit for each in ranked(region.within(latest + 1, region.last))]
    return [region.finding(hit) for hit in later[:1]]


def _silent(region: Region) -> Hit:
    """The headline of a step that printed nothing: its script, or its last line."""
    section, text = region.section, region.context.text
    if not region.running and section.output > section.first + 1:
        script = text.numbered(section.first + 1, section.output - 2)
        # A job that does nothing but compare results, which the runner has filled in, sums other jobs up.
        for at, echoed in script if section.is_first else []:
            if re.search(MESSAGES["compares_job_results"], echoed):
                return unexplained(at, echoed, _ROLL_UP)
        if script and script[0][1].strip() and not script[0][1].startswith("with:"):
            return unexplained(*script[0], LAST_RESORT)
    marks = between(section.marks("exit", "failed", "error"), region.first, region.last)
    line = marks[-1].line if marks else region.last
    return unexplained(line, text.at(line), LAST_RESORT)
