"""A result as text, JSON, JUnit XML and GitHub's annotations."""

import json
from dataclasses import asdict
from xml.etree import ElementTree

from kernels_smoke.result import Check, Result

SCHEMA = 1
_SHOWN_OUTPUT_LINES = 16
_LABELS = {"pass": "PASS", "fail": "FAIL", "could_not_run": "COULD NOT RUN"}
_MODES = {
    "compiled": "compiled only, not run",
    "interpreted": "interpreted on the CPU, not run on a GPU",
    "device": "run on a device",
    None: "nothing was compiled or run",
}


def as_json(result: Result) -> str:
    fields = {"schema": SCHEMA, "job": result.job, "status": result.status, "summary": result.summary}
    return json.dumps(fields | {"mode": result.mode} | asdict(result), indent=2)


def as_text(result: Result) -> str:
    lines = []
    shown: set[str] = set()
    for check in result.checks:
        if check.detail == result.summary and not check.output:
            continue  # The job stopped before its first check, and the summary says all that there is.
        lines += _check_lines(check, is_new=check.detail not in shown)
        shown.add(check.detail)
    lines += [f"APART  {apart.name}\n      {apart.reason}" for apart in result.apart]
    lines += ["", f"{result.job}: {_LABELS[result.status]}: {result.summary}"]
    lines += [f"  {name + ':':<11}{value}" for name, value in _facts(result)]
    return _printable("\n".join(lines).lstrip())


def as_annotations(result: Result) -> str:
    """GitHub's workflow commands, which show each compiler error on its line of the PR."""
    errors = dict.fromkeys(check.error for check in result.checks if check.error)
    lines = [
        f"::error file={_escaped(e.path, ':,')},line={e.line},title=ROCm build::{_escaped(e.message)}"
        for e in errors
    ]
    if result.status == "could_not_run":
        lines.append(f"::warning title={result.job} could not check all::{_escaped(result.summary)}")
    return "\n".join(lines)


def _escaped(text: str, more: str = "") -> str:
    return "".join(f"%{ord(char):02X}" if char in f"%\r\n{more}" else char for char in text)


def as_junit(result: Result) -> str:
    """A check that could not run is an error: a dashboard would count a skip as green."""
    root = ElementTree.Element("testsuites")
    counts = {"failures": len(result.having("fail")), "errors": len(result.having("could_not_run"))}
    seconds = round(sum(check.seconds for check in result.checks), 3)
    suite = _add(root, "testsuite", name=result.job, tests=len(result.checks), time=seconds, **counts)
    properties = _add(suite, "properties")
    for name, value in _facts(result):
        _add(properties, "property", name=name, value=value)
    for apart in result.apart:
        _add(properties, "property", name="apart", value=f"{apart.name}: {apart.reason}")
    for check in result.checks:
        case = _add(suite, "testcase", classname=result.job, name=check.name, time=check.seconds)
        if check.status == "pass":
            _add(case, "system-out").text = _printable(f"{check.detail}\n{check.output}".strip())
        else:
            tag = "failure" if check.status == "fail" else "error"
            _add(case, tag, message=check.detail).text = _printable(check.output)
    ElementTree.indent(root)
    return ElementTree.tostring(root, encoding="unicode") + "\n"


def _facts(result: Result) -> list[tuple[str, str]]:
    return [
        ("toolchain", result.toolchain or "none"),
        ("target", result.target or "none"),
        ("mode", _MODES[result.mode]),
        *([("sample", result.sample)] if result.sample else []),
        *(("note", note) for note in result.notes),
    ]


def _check_lines(check: Check, *, is_new: bool) -> list[str]:
    label = "FAILS AS EXPECTED" if check.expected_failure else _LABELS[check.status]
    if check.status == "pass" and not check.expected_failure:
        return [f"{label}  {check.name}" + (f": {check.detail}" if check.detail else "")]
    lines = [f"{label}  {check.name}", f"      {check.detail}"]
    if not is_new:
        return lines
    if check.classified:
        lines.append(f"      classified as {check.classified['class']}")
    output = check.output.splitlines()
    if len(output) > _SHOWN_OUTPUT_LINES:
        half = _SHOWN_OUTPUT_LINES // 2
        output = [*output[:half], "... (--json has more)", *output[-half:]]
    return lines + [f"      | {line}" for line in output]


def _add(parent: ElementTree.Element, tag: str, **attributes: object) -> ElementTree.Element:
    return ElementTree.SubElement(parent, tag, {k: _printable(str(v)) for k, v in attributes.items()})


def _printable(text: str) -> str:
    """Control characters would drive a terminal, and XML cannot hold them."""
    return "".join(char if char.isprintable() or char == "\n" else " " for char in text)
