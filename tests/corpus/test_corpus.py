"""Accuracy on whole logs that the tools really printed. remake.py makes them."""

import tomllib
from pathlib import Path

import pytest

from amdbot.config import Profile
from amdbot.logs import LogReader

HERE = Path(__file__).parent
LABELS = {
    f"{group}/{name}": label
    for group, labels in tomllib.loads((HERE / "labels.toml").read_text()).items()
    for name, label in labels.items()
}


@pytest.fixture(scope="module")
def reader():
    return LogReader(Profile())


def misses(reading, label):
    if "class" not in label:
        return [] if reading.outcome == "passed" else ["outcome"]
    if reading.outcome != "failed":
        return ["outcome"]
    main = reading.failures[0]
    right = {
        "class": main.class_ in label["class"],
        "headline": any(text in main.headline.text for text in label["headline"]),
        "count": len(reading.failures) == 1,
    }
    return [what for what in right if not right[what]]


@pytest.mark.parametrize("name", LABELS)
def test_a_log_is_read_as_labelled(reader, name):
    reading = reader.read(HERE / "logs" / f"{name}.log")
    found = [(failure.class_, failure.headline.text) for failure in reading.failures]
    assert misses(reading, LABELS[name]) == LABELS[name].get("missed", []), (reading.outcome, found)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("node/vitest", "expected 9 to be 6"),
        ("node/jest", "Got `9`, not `6`"),
        ("native/gtest", "Got `9`, not `6`"),
        ("native/clang-ninja", "no matching function for call to 'total'"),
        ("java/surefire-exception", "ArithmeticException: / by zero"),
        ("rust-go/cargo-assert", "left: 12 right: 6"),
    ],
)
def test_a_summary_says_what_went_wrong(reader, name, words):
    assert words in reader.read(HERE / "logs" / f"{name}.log").failures[0].summary


def test_every_log_has_a_recipe_and_a_label_that_it_bears_out():
    logs = {f"{path.parent.name}/{path.stem}": path.read_text() for path in HERE.glob("logs/*/*.log")}
    recipes = {
        f"{path.stem}/{name}"
        for path in HERE.glob("recipes/*.toml")
        for name in tomllib.loads(path.read_text())["cases"]
    }
    assert logs.keys() == recipes == LABELS.keys()
    absent = [
        (name, text)
        for name, label in LABELS.items()
        for text in label.get("headline", [])
        if text not in logs[name]
    ]
    assert absent == []
