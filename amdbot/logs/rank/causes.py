"""The independent failures of one step: by test file, by case, and in the output around them."""

from dataclasses import replace

from amdbot.logs.knowledge import MESSAGES
from amdbot.logs.rank.candidates import ranked
from amdbot.logs.rank.cases import causes_of_cases
from amdbot.logs.rank.context import Context, Finding
from amdbot.logs.rank.errors import between, errors_of, ignored_spans, outside
from amdbot.logs.rank.plain_output import causes_in
from amdbot.logs.rank.precedence import NEAR, is_cause, is_fatal
from amdbot.logs.rank.region import Region
from amdbot.logs.rank.retries import since_retry
from amdbot.logs.rank.wording import shape, wording_of
from amdbot.logs.results.attempts import Attempt
from amdbot.logs.results.steps import Section
from amdbot.logs.rules.rule import Hit

_STOPS = ("gate", "cascade")
_MOST_EXPLAINED = 20


def findings_of(section: Section, attempts: list[Attempt], context: Context) -> list[Finding]:
    """The main one first. Empty for a step that shows no sign of failure."""
    ignored = ignored_spans(section, attempts)
    errors = errors_of(section, ignored, context)
    step = Region(section, context, section.output, section.last, errors, [], ignored)
    found = _without_routine(step, attempts)
    for finding in found[:_MOST_EXPLAINED] if context.why else []:
        finding.ranking = finding.ranking or ranked(step.within(finding.first, finding.last))
    return found


def _without_routine(step: Region, attempts: list[Attempt]) -> list[Finding]:
    routine = [attempt for attempt in attempts if _is_routine(attempt, step.errors, step.context)]
    end = max((report.last for attempt in routine for report in attempt.reports), default=step.last)
    # With no later error, the test failed in earnest: the passing job must have run it again.
    later = [hit for hit in between(step.errors, end + 1, step.last) if is_cause(hit) and hit.rule.specific]
    last_lines = step.context.errors_by_wording(max(end + 1, step.end - NEAR), step.end)
    if later or any(wording_of(hit.text).is_message for hit in last_lines):
        return _findings(step, [each for each in attempts if each not in routine])
    return _findings(step, attempts)


def _is_routine(attempt: Attempt, errors: list[Hit], context: Context) -> bool:
    """A passing log of the job reports the same failure, as a check of the checks does."""
    if not (context.passing and attempt.reports) or attempt.retried or attempt.superseded:
        return False
    return all(
        shape(report.head.text) in context.passing
        and not between(errors, report.head.line, report.last)
        and not context.errors_by_wording(report.head.line, report.last)
        for report in attempt.reports
    )


def _findings(step: Region, attempts: list[Attempt]) -> list[Finding]:
    whole, section = replace(step), step.section
    if stop := _stopped_by(whole, attempts):
        return [Finding(stop, whole.first, whole.last)]
    errors = [hit for hit in step.errors if hit.rule.class_ not in _STOPS]
    standing = [attempt for attempt in attempts if attempt.outcome in (None, "failed") and not attempt.undone]
    files = [attempt for attempt in standing if attempt.is_file and attempt.started]
    found: list[Finding] = []
    for file in files:
        inside = between(errors, file.first, file.last)
        cases = [attempt for attempt in standing if attempt.parent is file]
        if file.outcome or file.last == section.last or inside or any(case.outcome for case in cases):
            found += _of_run(
                replace(whole, first=file.first, last=file.last, errors=inside, running=[file]), cases
            )
    whole.errors = outside(errors, [(file.first, file.last) for file in files], keep=())
    cases = [attempt for attempt in standing if attempt not in files and attempt.parent not in files]
    if found:
        # The files' failures account for the suite's exit code and summary, and for nothing else.
        after_them = [hit for hit in whole.errors if is_fatal(hit) or hit.line > files[-1].last]
        whole.errors = [hit for hit in after_them if hit.rule.rank != "symptom"]
        if not whole.errors and not any(case.outcome for case in cases):
            return found
    return found + _of_run(whole, cases)


def _of_run(region: Region, cases: list[Attempt]) -> list[Finding]:
    region.running = [case for case in cases if case.outcome is None][-1:] or region.running
    failed = _without_parents([case for case in cases if case.outcome == "failed"])
    failed = [case for case in failed if not _says_it_is_a_parent(case, region.context)] or failed
    return causes_of_cases(region, failed) if failed else causes_in(since_retry(region))


def _says_it_is_a_parent(case: Attempt, context: Context) -> bool:
    heads = [report.head.line for report in case.reports if report.head.message.startswith("not ok")]
    return any(
        MESSAGES["only_a_parent"] in text for line in heads for text in context.text.texts(line, line + 6)
    )


def _without_parents(failed: list[Attempt]) -> list[Attempt]:
    """Leaves out the files, and Go's tests, that failed only because a case in them did."""
    files = {case.file for case in failed if not case.is_file}
    groups = {case.case.rpartition("/")[0] for case in failed if case.case and not case.file}
    failed = [case for case in failed if case.case not in groups]
    return [
        case
        for case in failed
        if not case.is_file
        or (case.file not in files and None not in files)
        or any(report.head.rule.mark == "report" for report in case.reports)
    ]


def _stopped_by(step: Region, attempts: list[Attempt]) -> Hit | None:
    """The gate or cascade that stopped the step, unless it has tests or errors of its own."""
    stop = next((hit for hit in step.errors if hit.rule.class_ in _STOPS), None)
    if stop is None:
        return None
    work = [attempt.first for attempt in attempts]
    work += [hit.line for hit in step.errors if is_cause(hit) and hit.rule.class_ not in _STOPS]
    if any(line < stop.line for line in work):
        return None
    if stop.flagged and not step.section.marks("exit"):
        return stop
    if stop.message.endswith(":") and step.context.text.at(stop.line + 1).startswith("- "):
        return None if any(attempt.started for attempt in attempts) else stop
    if work or step.last - stop.line > NEAR:
        return None
    return None if step.outright_errors(stop.line + 1, step.last) and not stop.flagged else stop
