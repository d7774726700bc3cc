"""Whether a log that no runner has marked shows a failure, a pass or neither."""

import pytest

from tests.logs.writing import chatter, failed, traceback

KILLED = "bench.sh: line 48:    48 Killed                  python3 -m serve"
DURING = "During handling of the above exception, another exception occurred:"
WAITING = [f"[12:00:0{rank} TP{rank}] waiting for the lock at /build/lock_norm" for rank in range(6)]


@pytest.mark.parametrize(
    "ending",
    [
        ["[bench] Shutting down server (PID 48)...", KILLED, "All done!"],
        ["⚠️  Failed to remove (may be in use): image:3", "✅ Cleanup complete", chatter(9)],
        [*WAITING, "The server is ready"],
        [*WAITING[:2]],
        ["Waiting for new requests..."] * 5,
        [traceback("SystemExit: 0"), "", DURING, "", traceback("asyncio.exceptions.CancelledError")],
        ["Accuracy: 0.930", "Invalid: 0.000", "Latency: 31.2 s"],
    ],
)
def test_a_log_with_no_sign_of_failure_has_none(read, ending):
    reading = read("\n".join([chatter(30), *ending]))
    assert (reading.outcome, reading.failures) == ("unknown", [])


@pytest.mark.parametrize("before", ["Loading the weights", "Out of slots: cannot go on, shutting down"])
def test_a_kill_that_nobody_asked_for_counts(failure, before):
    assert failure("\n".join([chatter(30), before, KILLED])).class_ == "host_oom"


def test_last_words_that_read_as_an_error_are_a_failure(failure):
    lines = ["Package required but not available: ‘tables’", "", "See the manual", "R CMD check failed"]
    assert failure("\n".join([chatter(30), *lines])).headline.text == lines[0]


@pytest.mark.parametrize("later", [5, 150])
def test_good_news_after_a_verdict_does_not_undo_it(failure, later):
    verdict = "❌ model-b: FAIL (server not ready after 300 s)"
    lines = [verdict, "✅ model-c: PASS", chatter(later), "Report sent successfully", chatter(4)]
    assert failure("\n".join(lines)).headline.text == verdict


@pytest.mark.parametrize("written", [str, failed], ids=["alone", "with an exit code"])
def test_a_log_that_ends_in_a_repeated_waiting_line_has_stalled(failure, written):
    leaked = ["tracker.py:224: UserWarning: 8 leaked semaphores", "  warnings.warn('leaked')"]
    found = failure(written("\n".join([chatter(30), *WAITING, *leaked])))
    assert (found.class_, found.summary, found.headline.text) == ("timeout", "Stalled", WAITING[-1])


def test_a_step_that_waits_after_an_error_is_named_by_the_error(failure):
    error = "ERROR: the shelf rejected the manifest"
    assert failure(failed(chatter(30), error, *WAITING)).headline.text == error


def test_a_job_that_ran_out_of_time_is_named_by_what_it_waited_for(failure):
    found = failure(
        failed(chatter(30), *WAITING, "##[error]The action 'Test' has timed out after 9 minutes.", code=0)
    )
    assert (found.details["cause"], found.headline.text) == ("step_limit", WAITING[-1])


def test_an_error_and_the_one_that_wraps_it_are_one_failure(failure):
    place = "HTTPConnectionPool(host='10.0.0.1', port=80): Read timed out. (read timeout=9)"
    chain = [f"urllib3.exceptions.ReadTimeoutError: {place}", f"requests.exceptions.ReadTimeout: {place}"]
    assert failure(f"\n\n{DURING}\n\n".join(map(traceback, chain))).class_ == "network"


@pytest.mark.parametrize(
    ("ending", "outcome"),
    [
        ('The command "make" exited with 0.\nDone. Your build exited with 0.', "passed"),
        ('The command "make" exited with 2.\nDone. Your build exited with 1.', "failed"),
        ("Job succeeded", "passed"),
        ("ERROR: Job failed: exit code 1", "failed"),
        ("Finished: SUCCESS", "passed"),
        ("Finished: FAILURE", "failed"),
    ],
)
def test_other_services_say_how_the_job_ended(read, ending, outcome):
    assert read("\n".join([traceback("KeyError: 3"), chatter(5), ending])).outcome == outcome


def test_on_travis_only_the_command_that_failed_counts(failure):
    def command(script, output, code):
        return f'travis_time:start:1\r$ {script}\n{output}\nThe command "{script}" exited with {code}.'

    commands = [
        ("setup", traceback("KeyError: 3"), 0),
        ("check", "a.md is stale", 1),
        ("upload", "error: no file", 0),
    ]
    found = failure("\n".join(command(*each) for each in commands))
    assert (found.headline.text, found.step) == ("a.md is stale", "$ check")
