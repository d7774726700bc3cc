import pytest

from amdbot.history.code_owners import CodeOwners


@pytest.mark.parametrize(
    ("pattern", "owned", "others"),
    [
        ("*", ["a", "a/b/.c"], []),
        ("*.cu", ["k.cu", "a/b/k.cu"], ["k.CU", "k.cuh"]),
        ("/*", ["a"], ["a/b"]),
        ("ops/*", ["ops/a.py"], ["ops/gpu/a.py", "src/ops/a.py"]),
        ("ops/", ["ops/a", "src/ops/gpu/a"], ["ops", "myops/a"]),
        ("/ops", ["ops", "ops/gpu/a"], ["src/ops/a", "ops2/a"]),
        ("ops/gpu", ["ops/gpu/a"], ["src/ops/gpu/a"]),
        ("ops/*/", ["ops/gpu/a/b"], ["ops/a"]),
        ("**/gpu", ["gpu/a", "a/b/gpu/c/d"], ["a/gpus/b"]),
        ("a/**/b.py", ["a/b.py", "a/x/y/b.py"], ["x/a/b.py"]),
        ("a/**", ["a/b", "a/b/c"], ["a"]),
        ("k?.py", ["k1.py"], ["k.py", "k/.py"]),
        ("[ab].py", ["[ab].py"], ["a.py"]),
        (r"my\ docs/", ["my docs/a"], ["my/a"]),
        (r"a\*", ["a*"], ["ab"]),
        ("!a", [], ["a", "!a"]),
        (r"\#a", [], ["#a"]),
    ],
)
def test_a_pattern_matches_as_on_github(pattern, owned, others):
    owners = CodeOwners(f"{pattern} @o/team")
    assert [path for path in owned + others if owners.of([path])] == owned


def test_the_last_valid_rule_decides_even_if_it_names_nobody():
    lines = ["# a @no", "* @o/all", "", "/a/\t@o/a a@example.org # @no", "/a/free", "/a/typo.py o/a"]
    owners = CodeOwners("\r\n".join(lines))
    assert owners.of(["a/free/x"]) == []
    assert owners.of(["a/typo.py", "a/x", "b"]) == ["@o/a", "a@example.org", "@o/all"]
