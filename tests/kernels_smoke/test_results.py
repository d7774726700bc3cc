"""The three formats, and bad input."""

import json
from xml.etree import ElementTree

import pytest

from kernels_smoke import formats
from kernels_smoke.result import Check, Result
from tests.kernels_smoke.tools import smoke, smoke_json

PASSED = Check("built", "pass", mode="compiled")
WRONG = Check("width <2051>", "fail", "got 0, expected -1", "interpreted", output="\x1b[31m\x00 ]]> & \udcff")
ABSENT = Check("on the GPU", "could_not_run", "install torch")
MIXED = Result("transform-parity", "Triton 3", "gfx942", [PASSED, ABSENT, WRONG], ["small sizes"])


@pytest.mark.parametrize(
    ("checks", "code"), [([PASSED], 0), ([PASSED, ABSENT], 2), ([ABSENT, WRONG], 1), ([], 2)]
)
def test_only_a_job_whose_checks_all_ran_and_passed_exits_0(checks, code):
    assert Result("job", checks=checks).exit_code == code


def test_json_has_the_promised_fields():
    result = json.loads(formats.as_json(MIXED))
    assert result.pop("checks")[0] == {
        "name": "built", "status": "pass", "detail": "", "mode": "compiled", "output": "", "seconds": 0,
        "expected_failure": False, "classified": None, "error": None,
    }  # fmt: skip
    assert result == {
        "schema": 1,
        "job": "transform-parity",
        "status": "fail",
        "summary": "1 of 3 checks failed. width <2051>: got 0, expected -1",
        "toolchain": "Triton 3",
        "target": "gfx942",
        "mode": "interpreted",
        "notes": ["small sizes"],
        "apart": [],
        "sample": None,
    }


def test_junit_is_well_formed_whatever_a_kernel_printed():
    suite = ElementTree.fromstring(formats.as_junit(MIXED).encode()).find("testsuite")
    assert [suite.get(count) for count in ("tests", "failures", "errors")] == ["3", "1", "1"]
    assert [case[0].tag for case in suite.iter("testcase")] == ["system-out", "error", "failure"]
    facts = {fact.get("name"): fact.get("value") for fact in suite.iter("property")}
    assert (facts["toolchain"], facts["target"]) == ("Triton 3", "gfx942")
    assert facts["mode"].startswith("interpreted")


def test_text_holds_no_control_characters():
    text = formats.as_text(MIXED)
    assert "got 0, expected -1" in text
    assert text.replace("\n", "").isprintable()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--source", "absent.cuh"], "--source absent.cuh: no such file"),
        (["-I", "absent"], "-I absent: no such folder"),
        (["-D", "1 2"], "give NAME or NAME=VALUE"),
        (["--arch", "mi300"], "such as gfx942"),
        (["--arch", "sm_90", "--reproduce"], "only under hipcc"),
    ],
)
def test_bad_input_could_not_run_in_every_format(tmp_path, flags, message):
    junit = tmp_path / "new folder" / "smoke.xml"
    result = smoke_json("jit-build", *flags, "--junit", junit, bare=True)
    assert result["status"] == "could_not_run"
    assert message in result["summary"]
    assert message in ElementTree.parse(junit).find(".//error").get("message")


def test_the_result_is_still_printed_when_the_junit_file_cannot_be_written(tmp_path):
    done = smoke("jit-build", "--arch", "x", "--junit", tmp_path, bare=True)
    assert done.stdout.startswith("jit-build: COULD NOT RUN: --arch x: give a target such as")
    assert f"cannot write {tmp_path}" in done.stderr


@pytest.mark.parametrize("arguments", [[], ["jit"], ["jit-build", "--timeout", "0"]])
def test_amdbot_smoke_refuses_bad_usage(amdbot, arguments):
    done = amdbot("smoke", *arguments)
    assert done.returncode == 2
    assert "usage: amdbot smoke" in done.stderr
