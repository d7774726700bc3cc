"""What a dispatched control is asked to run."""

from amdbot.config.experiments import Dispatch, is_plain_test
from amdbot.model import LogReading, TestId

MOST_TESTS = 20
LONGEST_TITLE = 400
"""With no key, a run is known by the tests in its title, which the provider cuts."""
MOST_DISPATCHES = 6
"""Of one job and its tests at one commit, for all the PRs that share them."""


def failing_tests(reading: LogReading, dispatch: Dispatch) -> list[TestId]:
    """All of the job's, if they can be run alone. A hang or a kill may come of the tests before it."""
    if not (dispatch.takes("tests") and all(failure.tests for failure in reading.failures)):
        return []
    if dispatch.whole_job and not all(failure.specific for failure in reading.failures):
        return []
    named = (test for failure in reading.failures for test in failure.tests)
    tests = sorted({test if is_plain_test(test) else test.without_parameters for test in named})
    fits = len(tests) <= MOST_TESTS and (
        dispatch.takes("key") or len(dispatch.test_lines(tests)) <= LONGEST_TITLE
    )
    return tests if fits and all(map(is_plain_test, tests)) else []


def selections(reading: LogReading, dispatch: Dispatch) -> list[list[TestId]]:
    """What can be asked for, the cheaper first. An empty list is the whole job."""
    tests = failing_tests(reading, dispatch)
    return [tests] * bool(tests) + [[]] * dispatch.whole_job
