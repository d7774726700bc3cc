"""What a log leaves unsaid that a test report may say."""

from amdbot.model import Failure, LogReading


def is_terse(reading: LogReading) -> bool:
    """Whether a report could say more than this log: which tests passed, or where one failed."""
    names_a_pass = any(result.outcome == "passed" for result in reading.tests)
    is_about_tests = not reading.failures or any(failure.tests for failure in reading.failures)
    return (is_about_tests and not names_a_pass) or any(
        is_bare_ending(failure) or lacks_a_place(failure) for failure in reading.failures
    )


def is_bare_ending(failure: Failure) -> bool:
    """It says only that the job, or its tests, failed."""
    is_vague = failure.class_ in ("unknown", "test_failure") and not failure.specific
    return is_vague and not failure.tests and "incomplete" not in failure.details


def lacks_a_place(failure: Failure) -> bool:
    """It names its tests, and not where they failed."""
    is_plain = failure.class_ in ("test_failure", "import_error", "accuracy_regression", "perf_regression")
    return is_plain and bool(failure.tests) and not failure.frames
