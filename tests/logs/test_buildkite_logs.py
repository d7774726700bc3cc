"""Logs as Buildkite's agent writes them."""

import pytest

from tests.cli.project import GREEN, HANG, RED

STAMP = "\x1b_bk;t=1767323045000\x07"
EXIT = "^^^ +++\n\x1b[31m🚨 Error: The command exited with status 1\x1b[0m\n"
EXIT += "^^^ +++\nuser command error: exit status 1\n"
START = "===== test session starts =====\n"
HOOK = (
    "~~~ Running global pre-exit hook\n$ /etc/hooks/pre-exit\nOSError: [Errno 28] No space left on device\n"
)
HOOK_FAILED = "🚨 Error: Error tearing down job executor: The global pre-exit hook exited with status 1\n"


def log(output, after="", script="pytest -v", stamp=STAMP, end="\r\r\n"):
    text = "~~~ Preparing working directory\nHEAD is now at 1a2b3c4 A change\n"
    text += f"~~~ Running commands\n\x1b[90m$\x1b[0m {script}\n{output}{after}"
    return "".join(stamp + line + end for line in text.splitlines())


@pytest.mark.parametrize("stamp", [STAMP, "[2026-01-02T03:04:05Z] "])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r\r\n"])
def test_stamps_and_line_ends_change_nothing(read, stamp, end):
    assert read(log(RED, EXIT, stamp=stamp, end=end)) == read(log(RED, EXIT, stamp="", end="\n"))


def test_a_stamp_in_the_middle_of_a_word(failure):
    found = failure(log(f"Segmen{STAMP}tation fault (core dumped)\nbye\n", EXIT))
    assert (found.class_, found.headline.text) == ("crash", "Segmentation fault (core dumped)")


def test_a_hook_after_the_failure_is_no_cause_unless_it_fails_too(read):
    def causes(*parts):
        return [(each.class_, each.step) for each in read(log(*parts)).failures]

    hang, disk = causes(HANG, EXIT), causes(GREEN, HOOK + HOOK_FAILED)
    assert hang == causes(HANG, EXIT + HOOK) == [("gpu_hang", "Running commands")]
    assert [step for _, step in disk] == ["Running global pre-exit hook"]
    assert causes(HANG, EXIT + HOOK + HOOK_FAILED) == hang + disk
    assert read(log(GREEN, HOOK)).outcome == "passed"


def test_a_hook_that_fails_before_the_command(failure):
    text = "~~~ Running global pre-command hook\nError: HF_TOKEN is not set\n"
    found = failure(f"{text}🚨 Error: The global pre-command hook exited with status 1\n{HOOK}")
    assert found.class_ == "config"


def test_a_failure_is_named_by_its_heading_and_may_lie_under_any(failure):
    diff = "--- expected\n+++ actual\n@@ -1 +1 @@\n--- PASS: TestA (0.00s)\n--- a ruler ---\n"
    found = failure(
        log(f"--- Setup\n+++ :test_tube: GPU tests\n{diff}{HANG}--- :gcloud: Upload\ndone\n", EXIT)
    )
    assert (found.class_, found.step) == ("gpu_hang", "GPU tests")


@pytest.mark.parametrize(
    ("script", "output", "got_through"),
    [
        ("pytest -v", START, True),
        ('cd tests\necho "+++ Tests"\npytest -v', "+++ Tests\n", True),
        ("pytest -v\npytest -v more", START, False),
        ("pytest -v\n\n./check.sh", START, False),
        ("./ci.sh", START, False),
    ],
)
def test_the_echoed_commands_show_whether_more_were_to_follow(read, script, output, got_through):
    assert (read(log(output + RED, EXIT, script)).stopped_early is None) == got_through
