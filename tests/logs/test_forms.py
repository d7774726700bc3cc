"""A log as people really have it gives the clean one's answer."""

import gzip
import re
import zipfile

import pytest

from amdbot.errors import AmdbotError
from amdbot.logs import find_logs, lines_between
from tests.logs.writing import HANG, OOM, failed, job, step, suite_file, traceback

CLEAN = job(step("./warm.sh", HANG, code=0), step("./test.sh", suite_file("test_a", "é", traceback(OOM))))
STAMP = r"(?m)^\S+Z "


def for_gh(log, name="unit"):
    return "".join(f"{name}\tRun tests\t{line}\n" for line in log.splitlines())


FORMS = {
    "crlf": CLEAN.replace("\n", "\r\n").encode(),
    "cr": CLEAN.replace("\n", "\r").encode(),
    "no last line feed": CLEAN.rstrip().encode(),
    "a bom on every line": re.sub("(?m)^(?=.)", "\ufeff", CLEAN).encode(),
    "colours": re.sub(r" (out|FAILED|File)\b", " \x1b[1;31m\\1\x1b[0m", CLEAN).encode(),
    "colours as gh spells them": re.sub(r" (out|FAILED)\b", r" ^[[31m\1^[[0m", CLEAN).encode(),
    "a progress bar": CLEAN.replace("Z torch.Out", "Z  10%|#  |\r 20%|## |\rtorch.Out").encode(),
    "bad bytes": CLEAN.encode().replace("é".encode(), b"\xff\xc3"),
    "nuls": b"\0" * 5000 + CLEAN.replace("out of", "out\0 of").encode(),
    "utf-16": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 big-endian": f"\ufeff{CLEAN}".encode("utf-16-be"),
    "gh run view --log": for_gh(CLEAN).encode(),
    "gh through powershell": for_gh(CLEAN).encode("utf-16"),
    "no timestamps": re.sub(STAMP, "", CLEAN).encode(),
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("form", FORMS)
def test_form(failure, form):
    def answer(found):
        return found.class_, found.headline, found.fingerprint, found.tests, found.frames

    assert answer(failure(FORMS[form])) == answer(failure(CLEAN))


def test_text_copied_from_the_page(failure):
    found = failure("Run ./test.sh\ncannot sign the bundle\nError: Process completed with exit code 1.\n")
    assert found.headline.text == "cannot sign the bundle"


def test_buildkite(failure):
    lines = ["~~~ Preparing", HANG, "~~~ Running commands", OOM, "🚨 Error: The command exited with status 1"]
    lines += ["~~~ Running global pre-exit hook", "No space left on device"]
    found = failure("".join(f"\x1b_bk;t=1767323045000\x07{line}\r\n" for line in lines))
    assert (found.class_, found.headline.line) == ("gpu_oom", 4)


def answers(reader, path):
    return {log.name: reader.read(log).failures[0].class_ for log in find_logs([str(path)])}


@pytest.mark.parametrize("packed", [True, False])
def test_a_runs_archive_or_its_folder(reader, tmp_path, packed):
    files = {
        "0_unit.txt": failed(HANG),
        "unit/1_Set up job.txt": "Complete job name: unit\n",
        "unit/system.txt": "Waiting for a runner\n",
        "build/1_Set up job.txt": "Complete job name: build\n",
        "build/2_Run.txt": step("make", OOM) + "\n",
    }
    with zipfile.ZipFile(tmp_path / "run.zip", "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
        archive.extractall(tmp_path / "run")
    assert answers(reader, tmp_path / ("run.zip" if packed else "run")) == {
        "unit": "gpu_hang",
        "build": "gpu_oom",
    }


def test_ghs_output_of_two_jobs_keeps_the_files_line_numbers(reader, tmp_path):
    text = for_gh(failed(HANG)) + for_gh(failed(OOM), "build")
    (tmp_path / "run.log").write_text(text)
    unit, build = find_logs([str(tmp_path / "run.log")])
    assert (unit.name, build.name) == ("unit", "build")
    assert text.split("\n")[reader.read(build).failures[0].headline.line - 1].endswith(OOM)


def test_lines_between_are_clean(tmp_path):
    (tmp_path / "a.log").write_bytes(b"one\n2026-01-02T03:04:05.0000000Z \x1b[31mtwo\x1b[0m\r\n1%\r2%\n")
    assert [(each.line, each.text) for each in lines_between(tmp_path / "a.log", 2, 9)] == [
        (2, "two"),
        (3, "2%"),
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "holds no log"),
        (bytes(range(256)) * 9, "is a binary file"),
        (gzip.compress(CLEAN.encode())[:-30], "cannot be unpacked"),
        (b"PK\x03\x04 torn", "cannot be unpacked"),
    ],
)
def test_what_is_no_log_is_refused_by_name(read, content, cause):
    with pytest.raises(AmdbotError, match=f"job.log {cause}"):
        read(content)


@pytest.mark.parametrize(
    "bar",
    [
        "Capturing (bs=72):  75%|███▌  | 39/52 [00:51<00:06,  1.93it/s]",
        "\rLoading:   0% Completed | 0/4 [00:00<?, ?it/s]",
        "a.bin:  3%|▎ | 1.2G/40G [1:00:51<10:00:06, 20MB/s, try=2]",
    ],
)
def test_an_error_printed_onto_a_progress_bar_is_read_without_it(read, bar):
    for output, first in ((HANG, HANG), (traceback(OOM), "Traceback")):
        (clean,) = read(failed(output)).failures
        (barred,) = read(failed(output.replace(first, bar + first))).failures
        assert (barred.headline, barred.fingerprint) == (clean.headline, clean.fingerprint)
