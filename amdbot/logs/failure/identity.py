"""Which details of a failure make it the same as another."""

import re

from amdbot.logs.failure.diagnosis import Diagnosis
from amdbot.logs.failure.fingerprint import Numbers, fingerprint, steady
from amdbot.logs.failure.frames import Location
from amdbot.logs.knowledge import DIAGNOSTICS
from amdbot.logs.rank.context import UNEXPLAINED, Context, is_assertion
from amdbot.logs.rank.wording import has_substance

_NUMBERS_ARE_NOISE = {
    "host_oom", "gpu_oom", "watchdog_timeout", "timeout", "gpu_hang", "gpu_fault", "collective_error",
    "network", "disk_full", "runner", "gate", "cancelled", "crash",
}  # fmt: skip
_NO_MORE_THAN_A_CLASS = ("timeout", "watchdog_timeout", "perf_regression", "accuracy_regression")
_SAME_IN_ANY_TEST = {
    "version_mismatch", "import_error", "dependency", "network", "disk_full", "runner", "config",
    "gate", "cascade", "cancelled",
}  # fmt: skip
_CHANGED_INTERFACE = (
    r"(?<!NoneType' object) has no attribute|unexpected keyword|\(\) (?:missing|takes) \d|is not defined"
    r"|fixture '\w+' not found"
)
_IDENTIFYING_DETAILS = ("signal", "status", "found", "expected", "label", "operation")


def fingerprint_of(diagnosis: Diagnosis, context: Context) -> str:
    finding, hit = diagnosis.finding, diagnosis.finding.hit
    parts = [diagnosis.class_, *(diagnosis.details.get(key, "") for key in _IDENTIFYING_DETAILS)]
    if diagnosis.class_ in DIAGNOSTICS:
        # All of a tool's errors count, or a new one could hide behind one that the base branch has too.
        parts += sorted({steady(each.message, "mixed") for each in [hit, *finding.siblings]})
        parts += sorted(_file(location) for location in diagnosis.locations if not location.third_party)
        if not hit.rule.broad and (finding.siblings or "path" in hit.groups):
            return fingerprint(*parts)
    parts.append(_words(diagnosis))
    if diagnosis.class_ not in _SAME_IN_ANY_TEST and diagnosis.class_ != "lint":
        parts += _site(diagnosis)
    if hit.rule is UNEXPLAINED:
        around = context.errors_by_wording(
            max(finding.first, hit.line - 30), min(finding.last, hit.line + 30)
        )
        parts += sorted({steady(each.message, "noise") for each in around})
    return fingerprint(*parts)


def is_specific(diagnosis: Diagnosis) -> bool:
    hit = diagnosis.finding.hit
    if not hit.rule.specific or hit.rule.rank in ("symptom", "ending"):
        return False
    if (
        diagnosis.hinted
        and diagnosis.class_ in _NO_MORE_THAN_A_CLASS
        and not (diagnosis.miss and diagnosis.miss.threshold)
    ):
        return False
    if not hit.rule.broad or (diagnosis.miss and diagnosis.miss.threshold):
        return True
    # With no frame, `AssertionError: False is not true` could be any assertion in its test.
    rest = re.sub(r"(?i)^[\w.]*(?:Error|Exception)\b:?|\b(?:assert|true|false|none)\b", "", diagnosis.message)
    has_data = hit.rule is not UNEXPLAINED and bool(diagnosis.tests and re.search(r"[=!]=|'.+'", rest))
    return has_substance(rest) or has_data or (bool(diagnosis.locations) and hit.rule is not UNEXPLAINED)


def _words(diagnosis: Diagnosis) -> str:
    hit, miss = diagnosis.finding.hit, diagnosis.miss
    if miss and miss.threshold:
        is_count = diagnosis.class_ == "test_failure" and miss.printed.isdecimal() and len(miss.printed) < 4
        first_line = steady(diagnosis.message.partition("\n")[0], "mixed" if is_count else "noise")
        return f"{first_line} {miss.threshold.limit:.3g}"
    if diagnosis.class_ in ("gpu_oom", "host_oom", "gate") and not diagnosis.hinted:
        return hit.rule.name  # They are worded by who held the memory, or who asked.
    is_measured = diagnosis.hinted and diagnosis.class_.endswith("_regression")
    is_known = diagnosis.hinted or not hit.rule.broad
    numbers: Numbers = (
        "noise" if is_measured or (diagnosis.class_ in _NUMBERS_ARE_NOISE and is_known) else "mixed"
    )
    if diagnosis.class_ in ("version_mismatch", "dependency") or re.search(
        r"[=!]=|(?i:expected)", diagnosis.message
    ):
        numbers = "exact" if numbers == "mixed" and not miss else numbers
    return steady(diagnosis.message, numbers)


def _site(diagnosis: Diagnosis) -> list[str]:
    """Where it happened: the same words in two places are two faults."""
    hit = diagnosis.finding.hit
    judges = is_assertion(diagnosis.message) or diagnosis.miss is not None
    # A crash dump shows only where the process happened to be.
    locations = diagnosis.locations if hit.traceback or hit.rule.broad else []
    own = [location for location in locations if not location.third_party]
    in_test_file = locations and diagnosis.tests and _file(locations[-1]) in diagnosis.tests[0]
    if in_test_file and not judges and _is_same_in_any_test(diagnosis.message):
        return []
    parts = [part for location in locations[-1:] + own[-1:] for part in _identity(location)]
    in_library = locations and diagnosis.tests and not in_test_file and not diagnosis.miss
    if (judges and not in_library) or not hit.rule.broad or not locations:
        named = [test if judges or hit.rule.broad else test.file for test in diagnosis.tests[:1]]
        parts += [test.without_parameters for test in named] or [steady(diagnosis.step or "", "noise")]
    return parts


def _is_same_in_any_test(message: str) -> bool:
    """A changed interface, or a compiled library's long message, is raised in every test that calls it."""
    return (
        bool(re.search(_CHANGED_INTERFACE, message)) or len(set(re.findall(r"[a-zA-Z]{2,}", message))) >= 15
    )


def _identity(location: Location) -> list[str]:
    return [
        steady(_file(location), "mixed"),
        location.frame.function or "",
        " ".join(location.source.split()),
    ]


def _file(location: Location) -> str:
    return location.frame.path.rpartition("/")[2]
