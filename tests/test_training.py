"""The ranker's training, on the project's own corpus."""

from pathlib import Path

from amdbot.logs.rank.ranker import Ranker
from training import datasets
from training.__main__ import choices_of
from training.fit import Choice, Table


def test_it_learns_what_tells_the_right_line_but_not_from_a_project_left_out():
    def choice(project, feature):
        return Choice(project, [["is dull"], [feature]], [False, True], 1.0)

    weights = Table([choice("a", "is red"), choice("b", "is blue")] * 5).fit(without=frozenset("b"))
    assert weights["is red"] > 0 > weights["is dull"] and "is blue" not in weights


def test_the_bundled_weights_know_the_features_that_the_code_gives():
    examples = [each for each in datasets.corpus(Path(__file__).parent / "corpus") if each.causes][::4]
    features = {name for choice in choices_of(examples) for row in choice.features for name in row}
    assert len(features) > 100 and len(features - Ranker().weights.keys()) <= 3  # A weight can round to 0.
