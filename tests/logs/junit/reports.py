"""Writes small reports in pytest's form."""

from xml.sax.saxutils import escape, quoteattr

TEST = "tests/test_cache.py::test_evict"
TRACE = """\
tests/test_cache.py:5: in test_evict
    assert evict([1, 2]) == [2]
pkg/cache.py:2: in evict
    return items[len(items)]
E   IndexError: list index out of range"""


def case(name="test_evict", error=None, module="tests.test_cache"):
    failure = (
        f"<failure message={quoteattr(error.splitlines()[-1])}>{escape(error)}</failure>" if error else ""
    )
    return f'<testcase classname="{module}" name={quoteattr(name)} time="0.25">{failure}</testcase>'


def report(*cases, suite=""):
    body = f'<testsuites name="pytest tests"><testsuite name="pytest" {suite}>{"".join(cases)}</testsuite>'
    return f'<?xml version="1.0" encoding="utf-8"?>\n{body}</testsuites>\n'


CLEAN = report(case())
FAILING = report(case(error=TRACE))
