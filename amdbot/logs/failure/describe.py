"""Puts a finding into the words and fields of a Failure."""

import re

from amdbot import prose
from amdbot.logs.failure.diagnosis import Diagnosis
from amdbot.logs.failure.excerpt import shorten
from amdbot.logs.failure.frames import causes_of
from amdbot.logs.failure.headline import headline_of
from amdbot.logs.failure.identity import fingerprint_of, is_specific
from amdbot.logs.failure.names import names_below, names_in
from amdbot.logs.knowledge import CLASSES, DIAGNOSTICS, MESSAGES, STEPS
from amdbot.logs.rank.context import Context, is_assertion
from amdbot.logs.rank.precedence import is_fatal
from amdbot.logs.rules.rule import Phase
from amdbot.model import Failure, title_of


def describe(diagnosis: Diagnosis, context: Context) -> Failure:
    hit = diagnosis.finding.hit
    names = names_in(diagnosis.message, diagnosis.groups)
    for other in diagnosis.finding.siblings[:10]:
        names += names_in(other.message, other.groups)
    for error in [hit, *diagnosis.finding.siblings[:10]] if diagnosis.class_ == "compile_error" else []:
        names += names_below(error.message, context.text.texts(error.line + 1, error.line + 3))
    frames, details = [location.frame for location in diagnosis.locations], diagnosis.details
    for message, deeper in causes_of(diagnosis.finding, context):
        names += names_in(message, {})
        frames = [frame for frame in frames if frame not in deeper] + deeper
        details = details | {"caused_by": shorten(message, 300)}
    return Failure(
        class_=diagnosis.class_,
        headline=headline_of(diagnosis.finding, context),
        fingerprint=fingerprint_of(diagnosis, context),
        summary=_summary(diagnosis),
        tests=diagnosis.tests,
        frames=frames,
        names=list(dict.fromkeys(names))[:20],
        details=details,
        roots=_roots(diagnosis, context) if diagnosis.class_ == "cascade" else [],
        threshold=diagnosis.miss.threshold if diagnosis.miss else None,
        specific=is_specific(diagnosis),
        phase=_phase(diagnosis),
        rule=hit.rule.name or None,
    )


def _summary(diagnosis: Diagnosis) -> str:
    rule, details = diagnosis.finding.hit.rule, diagnosis.details
    if diagnosis.miss and (threshold := diagnosis.miss.threshold):
        what = {"accuracy_regression": "Accuracy", "perf_regression": "Speed"}.get(diagnosis.class_, "Value")
        value, limit = (prose.code(f"{figure:.6g}") for figure in (threshold.value, threshold.limit))
        margin = f" ({threshold.margin:.1%} off)" if threshold.limit and threshold.margin < 10 else ""
        return f"{what} {value} against a limit of {limit}{margin}"
    if diagnosis.hinted and diagnosis.class_ != rule.class_:
        return title_of(diagnosis.class_)
    if rule.summary and set(re.findall(r"\{(\w+)\}", rule.summary)) <= details.keys():
        template = rule.summary.replace("`", "'")[:200]
        return re.sub(r"\{(\w+)\}", lambda field: prose.code(details[field[1]], 80), template)
    if rule.broad and "exception" in details and not diagnosis.miss:
        return _raised(details["exception"], diagnosis.message)
    if diagnosis.class_ == "test_failure" and rule.name == "test-report":
        return f"Test failed: {prose.code(' '.join(diagnosis.message.split()), 80)}"
    return title_of(diagnosis.class_)


def _raised(exception: str, message: str) -> str:
    """An assertion's own words say more than its name does."""
    words = " ".join(message.partition(": ")[2].split())
    if words and is_assertion(exception):
        return f"Assertion failed: {prose.code(words, 80)}"
    return f"{prose.code(exception.rpartition('.')[2], 80)} raised"


def _roots(diagnosis: Diagnosis, context: Context) -> list[str]:
    hit = diagnosis.finding.hit
    if "roots" in diagnosis.groups:
        # Job names hold commas within their parentheses.
        names = re.findall(r"(?:[^,(]|\([^)]*\))+", diagnosis.groups["roots"])
        return [name.strip() for name in names if name.strip()][:100]
    first, last = max(diagnosis.finding.first, hit.line - 200), min(diagnosis.finding.last, hit.line + 400)
    nearby = context.text.texts(first, last) if hit.line else hit.text.split("\n")
    found = filter(None, (re.fullmatch(MESSAGES["failed_job"], text.strip()) for text in nearby))
    return list(dict.fromkeys(each[1] or each[2] for each in found))[:100]


def _phase(diagnosis: Diagnosis) -> Phase:
    hit, attempts = diagnosis.finding.hit, diagnosis.finding.attempts
    reported = [report.head.rule.phase for attempt in attempts for report in attempt.reports]
    stated = next(filter(None, [*reported, hit.rule.phase]), None)
    if stated in ("collection", "lint") or diagnosis.class_ == "lint":
        return "lint" if diagnosis.class_ == "lint" else stated or "lint"
    if attempts:
        return "test"
    if stated or diagnosis.class_ in DIAGNOSTICS:
        return stated or "build"
    by_step: Phase | None = next(
        (
            phase
            for phase, words in STEPS["phases"].items()
            if re.search(words, (diagnosis.step or "").lower())
        ),
        None,
    )
    if by_step == "test" and not is_fatal(hit) and hit.rule.rank != "ending":
        # In a test step but in no test. An import fails while the tests are being gathered.
        return "collection" if diagnosis.class_ == "import_error" else "unknown"
    return by_step or ("setup" if diagnosis.class_ in CLASSES["of_setup"] else "unknown")
