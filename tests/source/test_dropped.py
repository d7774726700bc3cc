import pytest

from amdbot.config import load_profile

TEST = "tests/test_price.py"
CODE = {"pkg/price.py": "def double(n):\n    return n * 2\n\ndef half(n):\n    return n / 2\n"}
BROKEN = {"pkg/price.py": CODE["pkg/price.py"].replace("* 2", "* 3")}
DOUBLE = "def test_double():\n    assert double(2) == 4\n\n"
HALF = "def test_half():\n    value = half(9)\n    assert value > 1, 'rounds down'\n\n"
TESTS = f"from pkg.price import *\n\n{DOUBLE}{HALF}"
SKIP = "@pytest.mark.skip(reason='later')\n"


def dropped(project, before, after, **options):
    """It must be the same from the diff alone."""
    whole, from_diff = (facts.dropped_tests for facts in project.change_facts(before, after, **options))
    assert from_diff == whole
    return whole


def test_a_deleted_test_of_edited_code_is_tied_to_it(project):
    (found,) = dropped(project, CODE | {TEST: TESTS}, BROKEN | {TEST: None})
    assert (found.path, found.how, found.names, found.covers) == (TEST, "deleted", [], ["pkg/price.py"])
    assert not (found.with_code or found.replaced)


def test_only_the_test_of_removed_code_goes_with_its_code(project):
    after = {"pkg/price.py": "def double(n):\n    return n * 3\n", TEST: "from pkg.price import *\n"}
    found = dropped(project, CODE | {TEST: TESTS}, after)
    assert [(each.names, each.with_code) for each in found] == [
        (["test_double"], False),
        (["test_half"], True),
    ]


@pytest.mark.parametrize(
    "after",
    [
        {TEST: TESTS.replace("test_double", "test_twice")},
        {TEST: TESTS.replace(DOUBLE, ""), "tests/test_other.py": DOUBLE},
        {TEST: None, "tests/unit/test_price.py": TESTS},
        {TEST: TESTS + SKIP + "def test_new():\n    pass\n"},
        {TEST: TESTS + "class TestMore:\n    def test_half(self):\n        self.skipTest('no')\n"},
        {"tests/test_new.py": "class Base:\n    def setUp(self):\n        raise SkipTest\n"},
        {TEST: None, "tests/base.py": TESTS, "tests/test_new.py": "from base import *\n"},
        {TEST: TESTS + f'EXAMPLE = """\n{SKIP}"""\nWORD = "pytest.skip()"\n# pytest.skip()\n'},
        {"Makefile": "test:\n\tpytest tests\n\nquick:\n\tpytest tests -m 'not slow'\n"},
        {
            "Makefile": "test:\n\tpytest tests --ignore tests/test_new.py\n",
            "tests/test_new.py": "def test(): ...\n",
        },
    ],
)
def test_what_drops_no_test(project, after):
    assert dropped(project, {TEST: TESTS, "Makefile": "test:\n\tpytest tests\n"}, after) == []


@pytest.mark.parametrize(("body", "replaced"), [("check(double(x=0), y, z)", True), ("pass", False)])
def test_a_new_test_takes_a_deleted_one_s_place_only_if_it_names_the_edit(project, body, replaced):
    after = BROKEN | {TEST: TESTS.replace(DOUBLE, f"def test_new():\n    {body}\n\n")}
    (found,) = dropped(project, CODE | {TEST: TESTS}, after)
    assert (found.names, found.replaced) == (["test_double"], replaced)


@pytest.mark.parametrize(("name", "count"), [("test_it", 1), ("test_half_of_an_odd_number", 0)])
def test_a_rewritten_test_in_another_file_is_the_same_only_by_a_long_name(project, name, count):
    before = {TEST: HALF.replace("test_half", name) + DOUBLE}
    after = {TEST: DOUBLE, "tests/test_odd.py": f"def {name}(case):\n    check(case)\n"}
    assert len(dropped(project, before, after)) == count


def test_a_skip_that_is_reworded_or_moves_with_its_test_is_not_new(project):
    after = {TEST: SKIP.replace("later", "never") + HALF, "tests/test_other.py": SKIP + DOUBLE}
    assert dropped(project, {TEST: SKIP + DOUBLE + SKIP + HALF}, after) == []


TABLE = "@pytest.mark.parametrize('n, want', [\n    (0, 0),\n    (2, 4),\n])\n"
TABLE += "def test_all(n, want):\n    assert double(n) == want\n"
TWO_CHECKS = "def test_double():\n    assert double(2) == 4\n    assert double(0) == 0\n"
CLASS = "class TestPrice:\n    def test_double(self):\n        assert double(2) == 4\n"


@pytest.mark.parametrize(
    ("before", "after", "how"),
    [
        (DOUBLE, "def test_double():\n    pass\n", "weakened"),
        (DOUBLE, "def test_double():\n    # assert double(2) == 4\n    double(2)\n", "weakened"),
        (DOUBLE, DOUBLE.replace("    ", "    return\n    "), "weakened"),
        (TWO_CHECKS, DOUBLE, "weakened"),
        (TABLE, TABLE.replace("    (2, 4),\n", ""), "weakened"),
        (CLASS, CLASS.replace("TestPrice", "Off"), "deleted"),
        (DOUBLE, "@requires_gpu\n" + DOUBLE, "skipped"),
        (DOUBLE, DOUBLE.replace("assert double(2) == 4", "check(double, 2, 4)"), None),
        (DOUBLE, DOUBLE.replace("== 4", "== 6"), None),
        (DOUBLE, DOUBLE.replace("    ", "    if old:\n        return\n    "), None),
        (TWO_CHECKS, DOUBLE + "def test_zero():\n    assert double(0) == 0\n", None),
        (TABLE, TABLE.replace("\n    (", "(").replace(",\n]", "]"), None),
        (DOUBLE + "def test_zero():\n    assert double(0) == 0\n", TABLE, None),
        (DOUBLE + "def test_zero():\n    assert double(0) == 0\n", TWO_CHECKS, None),
        (CLASS, CLASS.replace("TestPrice", "Mixin") + "class Cases(Mixin, TestCase):\n    pass\n", None),
        (
            "class T(TestCase):\n    def testDouble(self):\n        self.assertEqual(double(2), 4)\n",
            DOUBLE,
            None,
        ),
    ],
)
def test_a_rewritten_test_is_dropped_only_if_it_checks_less(project, before, after, how):
    found = dropped(project, CODE | {TEST: before}, BROKEN | {TEST: after})
    assert [each.how for each in found] == ([how] if how else [])


@pytest.mark.parametrize(
    ("marker", "count"), [("@broken", 1), ("@pytest.mark.slow", 1), ("@pytest.mark.gpu", 0)]
)
def test_a_repository_s_own_markers_skip_too(project, marker, count):
    before = {
        "tests/marks.py": "broken = pytest.mark.skip\n",
        "pyproject.toml": "[tool.pytest.ini_options]\naddopts = ['-m', 'not slow']\n",
        TEST: f"from tests.marks import broken\n{DOUBLE}",
    }
    facts, _ = project.change_facts(before, {TEST: before[TEST].replace("def", f"{marker}\ndef")})
    assert [each.names for each in facts.dropped_tests] == [["test_double"]] * count


RUST = "fn a() {}\nmod tests {\n    #[test]\n    fn adds() {\n        a();\n    }\n}\n"
GO = "package a\n\nfunc TestAdds(t *testing.T) {\n\ta()\n}\n"
SCRIPT = "describe('sum', () => {\n  it('adds', () => {\n    a()\n  })\n})\n"
JAVA = "class SumTest {\n    @Test\n    void adds() {\n        a();\n    }\n}\n"
GTEST = "TEST(Sum, Adds) {\n  a();\n}\n"
CLASSES = "class TestA(Base):\n    model = 'a'\n\nclass TestB(Base):\n    def test_b(self):\n        b()\n"


@pytest.mark.parametrize(
    ("path", "text", "old", "new", "how", "names"),
    [
        (TEST, TESTS, DOUBLE, "", "deleted", ["test_double"]),
        (TEST, TESTS, "def test_double", "def _test_double", "deleted", ["test_double"]),
        (TEST, TESTS, DOUBLE, SKIP + DOUBLE, "skipped", ["test_double"]),
        (TEST, TESTS, DOUBLE, "@pytest.mark.xfail\n" + DOUBLE, "skipped", ["test_double"]),
        (
            TEST,
            TESTS,
            DOUBLE,
            "@unittest.skipIf(\n    is_hip(), 'no'\n)\n" + DOUBLE,
            "at times",
            ["test_double"],
        ),
        (
            TEST,
            TESTS,
            "    value",
            "    if rocm:\n        pytest.skip()\n    value",
            "at times",
            ["test_half"],
        ),
        (TEST, TESTS, "*\n", "*\npytestmark = pytest.mark.skip\n", "skipped", []),
        (TEST, CLASSES, "class TestB", "@unittest.skip('no')\nclass TestB", "skipped", ["TestB"]),
        (TEST, CLASSES, "class TestA(Base):\n    model = 'a'\n", "", "deleted", ["TestA"]),
        ("src/a.rs", RUST, "#[test]\n", "#[test]\n    #[ignore]\n", "skipped", ["adds"]),
        ("src/a.rs", RUST, "    #[test]\n", "", "deleted", ["adds"]),
        ("a_test.go", GO, "\ta()", '\tt.Skip("no")\n\ta()', "skipped", ["TestAdds"]),
        ("a_test.go", GO, "package", "//go:build ignore\n\npackage", "ignored", ["ignore"]),
        ("a.test.ts", SCRIPT, "it(", "it.skip(", "skipped", ["adds"]),
        ("a.test.js", SCRIPT, "describe(", "xdescribe(", "skipped", ["sum"]),
        ("a.test.ts", SCRIPT, "it(", "it.only(", "focused", ["adds"]),
        ("src/test/java/SumTest.java", JAVA, "@Test", '@Disabled("no")\n    @Test', "skipped", ["adds"]),
        ("sum_test.cc", GTEST, "Adds", "DISABLED_Adds", "skipped", ["Adds"]),
        ("sum_test.cc", GTEST, GTEST, f"/*\n{GTEST}*/\n", "deleted", ["Adds"]),
        (
            "pytest.ini",
            "[pytest]\naddopts = -q\n",
            "-q",
            f"-q --deselect {TEST}::a",
            "ignored",
            [f"{TEST}::a"],
        ),
        ("conftest.py", "collect_ignore = [\n    'a.py',\n]\n", "]", f"    '{TEST}',\n]", "ignored", [TEST]),
        (
            ".github/workflows/a.yml",
            "- run: pytest\n",
            "pytest",
            "pytest -k 'not half'",
            "ignored",
            ["not half"],
        ),
    ],
)
def test_the_ways_to_drop_a_test(project, path, text, old, new, how, names):
    (found,) = dropped(project, {path: text}, {path: text.replace(old, new)})
    assert ("at times" if found.conditional else found.how, found.names) == (how, names)


@pytest.mark.parametrize(
    ("amd", "how"),
    [
        ("register_amd_ci(1, 'quick', disabled='hangs')\n", "disabled"),
        ("register_amd_ci(1, 'nightly-amd')\n", "nightly"),
        ("", "unregistered"),
        ("register_amd_ci(9, 'other')\n", None),
    ],
)
def test_a_registration_that_loses_ground_names_its_hardware(project, amd, how):
    path, text = "test/registered/test_a.py", "register_cuda_ci(1, 'quick')\n{}" + DOUBLE
    before, after = {path: text.format("register_amd_ci(1, 'quick')\n")}, {path: text.format(amd)}
    found = dropped(project, before, after, profile=load_profile("sglang"))
    assert [(each.how, each.hardware) for each in found] == ([(how, ["amd"])] if how else [])
