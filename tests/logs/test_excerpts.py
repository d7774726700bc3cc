"""What an excerpt leaves out, and what it must not."""

import pytest

from tests.logs.writing import failed

ERROR = "RuntimeError: the scheduler lost its state"


def shown(failure):
    return [line.text for line in failure.excerpt]


@pytest.mark.parametrize(
    "line",
    [
        '[2026-03-31 09:58:11] INFO:     127.0.0.1:43588 - "POST /generate HTTP/1.1" 200 OK',
        "[2026-03-31 09:58:15 TP0] Decode batch, #running-req: 28, #token: 335447",
        "[2026-03-31 09:50:00] server_args=ServerArgs(model_path='m', watchdog_timeout=300)",
        " 45%|████▌     | 9/20 [00:03<00:04,  2.61it/s]",
        "Loading safetensors checkpoint shards:  50% Completed | 1/2 [00:01<00:01]",
        "Requirement already satisfied: numpy in /usr/lib/python3",
        "Receiving objects:  12% (120/1000)",
        "[12/80] Building CXX object src/a.cc.o",
    ],
)
def test_a_routine_line_is_left_out(failure, line):
    lines = shown(failure(failed("Loaded the second model", line, line, ERROR, line)))
    assert line not in lines and {"Loaded the second model", ERROR} <= set(lines)


@pytest.mark.parametrize(
    "line",
    [
        'INFO:     127.0.0.1:43588 - "POST /generate HTTP/1.1" 500 Internal Server Error',
        "Decode batch failed on rank 3",
    ],
)
def test_one_that_tells_of_trouble_stays(failure, line):
    assert line in shown(failure(failed(line, ERROR)))


def test_what_was_printed_onto_a_progress_bar_stays(failure):
    assert "Killed" in shown(failure(failed(" 45%|████▌     | 9/20 [00:03<00:04,  2.61it/s]Killed", ERROR)))


def test_a_line_that_repeats_is_shown_twice_at_most(failure):
    lines = shown(failure(failed(*(f"the kernel number {n} is now compiled" for n in range(30)), ERROR)))
    assert [line for line in lines if "kernel" in line] == [
        f"the kernel number {n} is now compiled" for n in (28, 29)
    ]


def test_repeated_frames_and_compared_values_stay(failure):
    frames = ['  File "/w/net.py", line 9, in forward', "    return self.inner(the, same, values)"] * 8
    values = [f"  [{n}.0, {n}.5]" for n in range(9)]
    lines = shown(failure(failed("Traceback (most recent call last):", *frames, ERROR, *values)))
    assert lines.count(frames[0]) > 4 and lines.count(frames[1]) > 4 and set(values) <= set(lines)


def test_a_passing_logs_line_is_left_out_unless_it_names_a_document(failure):
    usual = ["Warming up took 3 s", "Rendering docs/guide.md"]
    log = failed(*usual, "The pool is new today", "one", "two", ERROR)
    lines = shown(failure(log, passing=failed(*usual, code=0)))
    assert usual[0] in shown(failure(log))
    assert usual[0] not in lines and {usual[1], "The pool is new today"} <= set(lines)
