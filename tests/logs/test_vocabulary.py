"""The classes that an error's words suggest."""

from typing import get_args

import pytest

from amdbot.config import Profile, knowledge
from amdbot.logs import LogReader
from amdbot.logs.knowledge import CLEARING
from amdbot.logs.rules.vocabulary import guess, sign_of, signs
from amdbot.model import FailureClass
from tests.logs.writing import failed

TABLE = knowledge("logs/vocabulary")


def test_each_sign_is_the_first_to_fit_its_example():
    assert [sign_of(each["example"]) for each in TABLE["signs"]] == signs()


def test_signs_use_every_kind_of_word_and_give_no_class_that_clears():
    assert {kind for sign in signs() for kind in sign.kinds + sign.unless} == TABLE["words"].keys()
    assert {sign.rule.class_ for sign in signs()} <= set(get_args(FailureClass)) - CLEARING


@pytest.mark.parametrize("spelling", ["out of memory", "OutOfMemory", "OUT_OF_MEMORY", "out-of-memory"])
@pytest.mark.parametrize("gpu", ["ROCm", "rocm", "GPUs", "cuBLAS"])
def test_spelling_does_not_count(spelling, gpu):
    assert guess(f"{gpu}: {spelling}").class_ == "gpu_oom"


@pytest.mark.parametrize(
    "error",
    [
        "Error: Test directory does not exist: build/bin/rocblas",
        "Error: cannot read data/gsm8k.jsonl (v1.2)",
        "Error: unknown option --timeout",
        "test_gpu_hang (tests.TestDeadlock) ... ok",
        "RuntimeError: The application did not hang as expected.",
        "RuntimeError: memory format is not contiguous on the GPU",
        "RuntimeError: expected all tensors on cuda:0",
        "RuntimeError: expected scores of shape 3",
        "The version 1.2 in the changelog does not match 1.3",
        "Average accuracy meets threshold (0.93).",
        "The speed can be slower than usual.",
        "Error: terminated by signal SIGTERM",
        "no room in the bedroom",
        "IndexError: swap index out of range",
        "RuntimeError: GPU memory offset is out of bounds",
        "ValueError: storage is out of sync",
        "0 tests failed",
        "RuntimeError: pkg/generated.py is out of date, run make generate",
        "RuntimeError: checksum mismatch in block 3",
        "12 - Matrix_MPI_4 (Not Run)",
    ],
)
def test_words_in_names_denials_and_good_news_suggest_nothing(error):
    assert guess(error) is None


def test_a_users_hint_comes_first(tmp_path):
    (tmp_path / "a.log").write_text(failed("RuntimeError: not enough GPU memory on shelf 3"))
    hint = {"name": "shelf", "class": "config", "rank": "hint", "pattern": r"shelf \d"}
    assert LogReader(Profile(rules=[hint])).read(tmp_path / "a.log").failures[0].class_ == "config"
