"""The comment's table. The widest column is the last, so that a phone shows the error and the reason."""

from collections.abc import Iterator

from amdbot.model import JudgedFailure, Kind, Row
from amdbot.prose import capital, count
from amdbot.render import shorten, wording
from amdbot.render.escape import cell, code, link, prose
from amdbot.render.text import web_address

_MOST_JOBS = 3


def table(rows: list[Row]) -> Iterator[str]:
    yield "| Error | Why | Test and job |"
    yield "|---|---|---|"
    for row, repeated in wording.with_repeats(rows):
        where = " in ".join(filter(None, [_tests(row.failure), _jobs(row)]))
        cells = [f"{wording.ICONS[row.related]} {_error(row)}", _why(row, repeated), where]
        yield f"| {' | '.join(map(cell, cells))} |"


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
    at_line = web_address(failure and failure.url)
    urls = [at_line or job.url for job in shown[:1]] + [job.url for job in shown[1:]]
    names = shorten.jobs([job.name for job in shown])
    labels = [link(code(name), url) for name, url in zip(names, urls, strict=True)]
    if labels and failure and failure.headline.line and not web_address(urls[0]):
        labels[0] += f" line&nbsp;{failure.headline.line}"
    marks = [count(len(row.cascades), "cascade")] * bool(row.cascades) + ["**required**"] * row.required
    return " · ".join([", ".join(labels) + wording.and_more(row.jobs, _MOST_JOBS), *marks])


def _why(row: Row, repeated: bool) -> str:
    verdict, reasons = capital(wording.relatedness(row.related)), row.failure.reasons if row.failure else []
    text = wording.AS_ABOVE if repeated else f"{verdict}: {prose(shorten.prose(wording.why(row)), 400)}"
    parts = [f"{text} ({link('proof', reasons[0].url)})" if reasons and web_address(reasons[0].url) else text]
    parts += [link("tracker issue", other.url) for other in reasons if other.kind == Kind.TRACKED]
    parts += [f"⚠️ {prose(shorten.prose(warning), 300)}" for warning in wording.warnings(row)]
    if row.failure and row.failure.opinion:
        parts.append(f"*{wording.stance(row.failure.opinion)}*")
    return " · ".join(parts)
