import json
import os
import re
import signal
import subprocess
import sys

import httpx
import pytest


def test_the_demo_shows_both_examples_and_leaves_nothing_behind(amdbot, tmp_path):
    (tmp_path / "tmp").mkdir()
    done = amdbot("demo", env={"TMPDIR": str(tmp_path / "tmp")})
    assert (done.returncode, done.stderr) == (0, "")
    assert len(re.findall(r"^Example  ", done.stdout, re.MULTILINE)) == 2
    assert "AMD CI: 10 failures (0 likely related)" in done.stdout
    assert "'cuda_fp16.h' file not found" in done.stdout
    assert [path.name for path in tmp_path.rglob("*")] == ["tmp"]


def test_json_is_an_array_of_the_reports(amdbot):
    reports = json.loads(amdbot("demo", "--json").stdout)
    assert [report["verdict"] for report in reports] == ["unrelated", "pr_caused"]


def test_markdown_is_the_two_comments(amdbot):
    text = amdbot("demo", "--markdown").stdout
    assert text.count("> **Example.**") == 2 and len(text.encode()) < 12_000


def test_one_job_is_shown_in_full_without_its_routine_lines(amdbot):
    text = amdbot("demo", "--job", "stage-b-test-1-gpu-small-amd (8)").stdout
    assert "Scheduler watchdog timeout" in text and "Health check failed" in text
    assert not re.search("Decode batch|200 OK|cuda_fp16", text)


def test_two_formats_are_refused(amdbot):
    done = amdbot("demo", "--json", "--web")
    assert (done.returncode, done.stderr) == (2, "amdbot: Choose one of --json, --markdown and --web\n")


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_the_pages_are_served_on_loopback_until_interrupted(tmp_path, stop):
    command = [sys.executable, "-m", "amdbot", "demo", "--web"]
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as server:
        try:
            address = re.search(r"http://127\.0\.0\.1:\d+/", server.stdout.readline())[0]
            page = httpx.get(address, trust_env=False)
        finally:
            server.send_signal(stop)
            server.wait(30)
    assert (page.status_code, server.returncode) == (200, 0)
    assert "example" in page.text.lower()
    assert not list(tmp_path.iterdir())
