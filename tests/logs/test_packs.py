from pathlib import Path
from typing import get_args

import pytest

from amdbot.config import Profile, bundled_names, repository_profile
from amdbot.errors import AmdbotError
from amdbot.logs import LogReader, knowledge
from amdbot.logs.rules.examples import mistakes
from amdbot.logs.rules.packs import as_table, load_rules
from amdbot.logs.rules.rule import Phase
from amdbot.model import FailureClass
from tests.logs.writing import HANG, OOM, failed

BUNDLED = load_rules(Profile(packs=bundled_names()))
RULE = {"name": "mine", "class": "runner", "contains": ["fan stopped"]}


def test_every_rules_examples():
    assert list(mistakes(BUNDLED, in_full=bundled_names())) == []
    assert [rule.name for rule in BUNDLED if not rule.ignores] == []


def test_a_literal_or_an_alternative_with_no_example_is_named_only_where_all_are_wanted():
    rule = RULE | {
        "contains": ["fan", "pump"],
        "pattern": r"(?i)fan (?:[|(]|stopped|(?P<how>slow|hot))|\|",
        "unless": "(?<!no )drill|spare",
        "matches": ["fan stopped", "FAN hot"],
        "ignores": ["spare fan stopped"],
    }
    rules = load_rules(Profile(origin="ci.toml", rules=[rule]))[:1]
    assert list(mistakes(rules)) == []
    assert [mistake.removeprefix("ci.toml: rule mine: ") for mistake in mistakes(rules, ["ci.toml"])] == [
        "contains: no example has 'pump'",
        "pattern: no example needs the alternative [|(]",
        "pattern: no example needs the alternative slow",
        "pattern: no example needs the alternative \\|",
        "unless: no example needs the alternative (?<!no )drill",
    ]


def test_the_manuals_example():
    manual = (Path(__file__).parents[2] / "docs/rules.md").read_text("utf-8")
    rules = load_rules(repository_profile(manual.split("```toml")[1].split("```")[0].encode()))
    assert (rules[0].name, list(mistakes(rules))) == ("fan-stopped", [])


def test_bundled_rules_pass_the_checks_that_a_users_get():
    assert len(load_rules(Profile(rules=[as_table(rule) for rule in BUNDLED]))) == len(BUNDLED)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"class": "gremlins"}, "class: Input should be"),
        ({"patern": "a"}, "patern: no such key"),
        ({"trusted": True}, "trusted: no such key"),
        ({"pattern": "(a"}, "pattern: not a valid regular expression"),
        ({"contains": "fan"}, "contains: Input should be a valid list"),
        ({"contains": ["a"]}, "contains: 'a' must be 3 to 200"),
        ({"contains": [], "pattern": r"\d+"}, "contains: give the text"),
        ({"summary": "Fan {fun} stopped"}, "summary: no pattern has a group named fun"),
        ({"mark": "failed"}, "give either class or mark"),
        (
            {"rank": "hint"},
            "class: a hint gives a class, and none of cancelled, cascade, gate, network, runner",
        ),
    ],
)
def test_a_bad_rule_is_refused_by_file_and_name(change, cause):
    with pytest.raises(AmdbotError, match=f"ci.toml: rule mine: {cause}"):
        load_rules(Profile(origin="ci.toml", rules=[RULE | change]))


def test_a_repositorys_pattern_cannot_be_huge():
    profile = repository_profile(b"[[rules]]\nname='a'\nclass='lint'\npattern='(abc{999}){999}'")
    with pytest.raises(AmdbotError, match="rule a: pattern: too large"):
        load_rules(profile)


@pytest.mark.parametrize(
    ("rule", "class_", "summary"),
    [
        (RULE, "runner", "Runner problem"),
        (
            {
                "name": "a",
                "class": "runner",
                "pattern": r"(?i)(?P<id>\d+) FAN (?:stopped|slow)",
                "summary": "Fan {id}",
            },
            "runner",
            "Fan `3`",
        ),
        ({"name": "a", "rank": "noise", "pattern": "fan stopped"}, "gpu_oom", "GPU out of memory"),
        ({"name": "gpu-hang", "class": "crash", "contains": ["GPU Hang"]}, "gpu_oom", "GPU out of memory"),
    ],
)
def test_a_users_rule_wins_silences_or_replaces(tmp_path, rule, class_, summary):
    (tmp_path / "a.log").write_text(failed(f"{HANG}: 3 fan stopped", *[OOM] * (class_ == "gpu_oom")))
    found = LogReader(Profile(rules=[rule])).read(tmp_path / "a.log").failures[0]
    assert found.class_ == class_
    assert found.summary.startswith(summary)


def test_the_knowledge_files_name_only_real_classes_and_phases():
    groups = dict(knowledge.CLASSES)
    narrower = groups.pop("narrower")
    named = {name for group in [*groups.values(), narrower, *narrower.values()] for name in group}
    named |= {metric["class"] for metric in knowledge.THRESHOLDS["metrics"]}
    assert named <= set(get_args(FailureClass))
    assert set(knowledge.STEPS["phases"]) <= set(get_args(Phase))
