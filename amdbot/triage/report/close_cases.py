"""A test file's pass counts for a change only if one of its cases that bear on the change ran."""

import re

from amdbot.config import knowledge
from amdbot.model import CoveringTest, LogReading, TestResult
from amdbot.model.tally import Tally
from amdbot.prose import listing
from amdbot.triage.report.unnamed import Sign


def for_close_cases(sign: Sign, test: CoveringTest, of_file: list[TestResult], reading: LogReading) -> Sign:
    """`sign` is what the log shows of the whole file, and `of_file` holds the results that name the file."""
    if test.close is None or sign.outcome not in ("passed", None):
        return sign
    results = of_file or reading.tests
    # A job may ask for skipped tests, as cargo's `--ignored` does.
    skipped = [name for name in test.close.skipped if "passed" not in _outcomes(name, results)]
    live = [
        name
        for name in (*test.close.plain, *test.close.conditional, *test.close.skipped)
        if name not in skipped
    ]
    if skipped:
        sign = Sign(
            sign.outcome if live else "skipped", sign.url, f"where a marker skips {listing(skipped, 2)}"
        )
    if not live:
        return sign
    outcomes = [_outcomes(name, results) for name in live]
    if all(each == {"skipped"} for each in outcomes):
        return Sign("skipped", sign.url, f"which skipped {listing(live, 2)}")
    if sign.outcome is None or any("passed" in each for each in outcomes):
        return sign
    is_verbose = any(result.test.case and result.outcome == "passed" for result in of_file)
    # A title may be a template, which the log shows filled in.
    if is_verbose and test.collection and all(name.isidentifier() for name in live):
        return Sign(None, sign.url, f"which names other tests of the file and not {listing(live, 2)}")
    if sum(map(_left_out_by_name, reading.tallies)) >= len(live):
        return Sign(None, sign.url, f"which selects tests by name and may leave out {listing(live, 2)}")
    counted = [tally.skipped + tally.deselected for tally in reading.tallies if tally.passed is not None]
    if test.close.plain or (counted and not any(counted)):
        return sign
    # A registry's runner counts no skips, and most of its files have such markers for other hardware.
    return Sign(
        None if test.collection else "passed", sign.url, f"where a marker may skip {listing(live, 2)}"
    )


def _left_out_by_name(tally: Tally) -> int:
    option = knowledge("coverage")["runners"][tally.runner].get("by_name")
    is_given = option and any(re.match(option, word) for word in tally.arguments or ())
    return tally.skipped + tally.deselected if is_given else 0


def _outcomes(case: str, results: list[TestResult]) -> set[str]:
    whole = re.compile(rf"(?<!\w){re.escape(case)}(?![\w/])")
    return {result.outcome for result in results if case in result.test and whole.search(result.test)}
