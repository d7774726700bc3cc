"""The comment's table. The error is in the first column, since a phone may show no other."""

from collections.abc import Iterator
from itertools import chain

from amdbot.model import JudgedFailure, Kind, Row
from amdbot.prose import capital, count
from amdbot.render import shorten, wording
from amdbot.render.escape import cell, code, link, prose
from amdbot.render.text import web_address

_MOST_JOBS = 3
_MOST_WARNINGS = 4


def table(rows: list[Row]) -> Iterator[str]:
    """A verdict, a reason or a warning is said once: said ten times, it would bury a row that differs."""
    yield "| Error | Why | Test and job |"
    yield "|---|---|---|"
    above = None
    for row in chain.from_iterable(wording.by_reason(rows)):
        where = " in ".join(filter(None, [_tests(row.failure), _jobs(row)]))
        cells = [f"{wording.ICONS[row.related]} {_error(row)}", _why(row, above), where]
        yield f"| {' | '.join(map(cell, cells))} |"
        above = row
    if warnings := list(dict.fromkeys(filter(None, map(wording.warning, rows)))):
        said = "; ".join(prose(shorten.prose(each), 300) for each in warnings[:_MOST_WARNINGS])
        yield ""
        yield f"⚠️ {wording.HIDING}: {said}{wording.and_more(warnings, _MOST_WARNINGS)}."


def _error(row: Row) -> str:
    if row.failure is None:
        return "–"
    lines = wording.cause_and_line(row) if wording.needs_a_human(row) else [wording.gist(row)]
    return "<br>".join(prose(shorten.prose(line), 200) for line in lines)


def _tests(failure: JudgedFailure | None) -> str:
    if failure is None or not failure.tests:
        return ""
    return " ".join(map(code, shorten.test(failure.tests[0]))) + wording.and_more(failure.tests, 1)


def _jobs(row: Row) -> str:
    """The first job's link leads to the failure's line in its log."""
    failure, shown = row.failure, row.jobs[:_MOST_JOBS]
    at_line = web_address(failure.url) if failure else None
    urls = [at_line or job.url for job in shown[:1]] + [job.url for job in shown[1:]]
    names = shorten.jobs([job.name for job in shown])
    labels = [link(code(name), url) for name, url in zip(names, urls, strict=True)]
    if labels and failure and failure.headline.line and not web_address(urls[0]):
        labels[0] += f" line&nbsp;{failure.headline.line}"
    marks = [count(len(row.cascades), "cascade")] * bool(row.cascades) + ["**required**"] * row.required
    return " · ".join([", ".join(labels) + wording.and_more(row.jobs, _MOST_JOBS), *marks])


def _why(row: Row, above: Row | None) -> str:
    text, reasons = prose(shorten.prose(wording.why(row)), 400), row.failure.reasons if row.failure else []
    if above is None or above.related != row.related:
        text = f"{capital(wording.relatedness(row.related))}: {text}"
    elif wording.why(above) == wording.why(row):
        text = wording.AS_ABOVE
    text += f" ({link('proof', reasons[0].url)})" if reasons and web_address(reasons[0].url) else ""
    parts = [f"{text}&nbsp;⚠️" if wording.warning(row) else text]
    parts += [link("tracker issue", other.url) for other in reasons if other.kind == Kind.TRACKED]
    if row.failure and row.failure.opinion:
        parts.append(f"*{wording.stance(row.failure.opinion)}*")
    return " · ".join(parts)
