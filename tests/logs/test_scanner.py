"""The fast scan finds what `re` finds on each line, wherever the chunks are cut."""

import io
import random
import re

import pytest

from amdbot.config import load_profile
from amdbot.logs.input.text import LogText, message_of
from amdbot.logs.rules import literals, scanner
from amdbot.logs.rules.packs import load_rules
from amdbot.logs.rules.required import required_texts
from amdbot.logs.rules.rule import TimeBudget
from amdbot.model import Job

RULES = load_rules(load_profile("sglang"))
SCANNER = scanner.Scanner(RULES)
EXAMPLES = [line for rule in RULES for line in rule.matches + rule.ignores if "\x1b" not in line]
CODES = ["\x1b[0m", "\x1b[1;31m", "\x1b[K", "^[[32m", "\x1b(B\x1b[m", "\0"]


def random_log(rng):
    """Its bytes, and each line's pieces as a person would see them."""
    raw, seen = [], []
    for _ in range(150):
        pieces = [rng.choice(EXAMPLES) for _ in range(rng.choice([1, 1, 1, 2]))]
        pieces = [
            rng.choice(["", "", "[rank3]: ", "  "]) + rng.choice([each, each, each.upper()])
            for each in pieces
        ]
        characters = list("\r".join(pieces))
        for _ in range(rng.choice([0, 0, 1, 5])):
            characters.insert(rng.randrange(len(characters) + 1), rng.choice(CODES))
        stamp = rng.choice(["", f"2026-01-02T03:04:05.{rng.randrange(10**7):07}Z "])
        raw.append(stamp + "".join(characters) + rng.choice(["\n", "\r\n"]))
        seen.append(pieces)
    return "".join(raw).encode(), seen


def by_re(seen, rules):
    for number, pieces in enumerate(seen, 1):
        for piece in pieces:
            said = message_of(piece.rstrip())
            matching = [
                rule
                for rule in rules
                if any(text in (piece.lower() if any_case else piece) for text, any_case in rule.literals)
                and re.search(rule.pattern or "", said)
                and not (rule.unless and re.search(rule.unless, said))
            ]
            errors = [rule for rule in matching if not rule.mark]
            yield from ((number, rule.name) for rule in matching if rule.mark or rule is errors[0])


def scanned(data, chunk_bytes, by=SCANNER):
    hits = by.scan(LogText(io.BytesIO(data), chunk_bytes), TimeBudget()).hits
    return [(hit.line, hit.rule.name) for hit in hits]


@pytest.mark.parametrize("seed", range(12))
def test_it_finds_what_re_finds(monkeypatch, seed):
    rng = random.Random(seed)
    data, seen = random_log(rng)
    expected = list(by_re(seen, SCANNER.rules))
    assert len(expected) > 50
    assert scanned(data, 1 << 20, scanner.Scanner(RULES)) == expected, "before Hyperscan takes over"
    monkeypatch.setattr(literals, "WORTH_COMPILING", 0)
    for chunk_bytes in (rng.randrange(700, 1000), rng.randrange(1000, 9000), 1 << 20):
        assert scanned(data, chunk_bytes) == expected


@pytest.mark.parametrize("seed", range(12, 18))
def test_so_it_does_in_the_middle_of_a_huge_log(monkeypatch, seed):
    monkeypatch.setattr(scanner, "HUGE_BYTES", 0)
    monkeypatch.setattr(scanner, "EDGE_BYTES", 0)
    monkeypatch.setattr(scanner, "HUGE_BULK_HITS", 0)
    monkeypatch.setattr(literals, "WORTH_COMPILING", 0 if seed % 2 else 10**12)
    rng = random.Random(seed)
    data, seen = random_log(rng)
    # Apart, so that no coloured line is stripped for its neighbour's sake.
    data, seen = (
        data.replace(b"\n", b"\n" + b"." * 5000 + b"\n"),
        [x for pieces in seen for x in (pieces, [])],
    )
    found, bulk = scanned(data, rng.randrange(6000, 90_000)), {r.name for r in SCANNER.rules if r.bulk}
    assert [hit for hit in found if hit[1] not in bulk] == list(
        by_re(seen, [r for r in SCANNER.rules if not r.bulk])
    )
    assert {hit for hit in found if hit[1] in bulk} <= set(by_re(seen, [r for r in SCANNER.rules if r.bulk]))


@pytest.mark.parametrize("bulk_lines", [0, 10_000])
@pytest.mark.parametrize("quiet_lines", [0, 60_000])
@pytest.mark.parametrize(
    ("start", "passed"),
    [("tests/test_a.py::test_{} ", "PASSED"), ("[ RUN      ] A.t{}", "[       OK ] A.t{} (0 ms)")],
)
def test_what_a_passed_test_prints_in_a_huge_log_is_no_error(
    read, monkeypatch, start, passed, quiet_lines, bulk_lines
):
    def ran(number, *output):
        return [start.format(number), *output, passed.format(number)]

    def many(first):
        return [line for number in range(first, first + 1500) for line in ran(number, "." * 200)]

    quiet = ["." * 80] * quiet_lines
    noisy = ran("noisy", *quiet, "torch.OutOfMemoryError: HIP out of memory.", *quiet)
    log = "\n".join([*many(0), *noisy, *many(2000), "ModuleNotFoundError: No module named 'a'"])
    monkeypatch.setattr(scanner, "HUGE_BYTES", 0)
    monkeypatch.setattr(scanner, "EDGE_BYTES", 70_000)
    monkeypatch.setattr(scanner, "HUGE_BULK_HITS", bulk_lines)
    reading = read(log, job=Job(id=1, name="unit", state="failed"))
    assert [failure.class_ for failure in reading.failures] == ["import_error"]
    assert not any("memory" in line.text for line in reading.error_lines)
    assert len(reading.tests) >= 3001 or not bulk_lines


OOM = "torch.OutOfMemoryError: HIP out of memory."
PASSES = {
    "subtests": [
        "=== RUN   TestA", "=== RUN   TestA/noisy", OOM,
        *(f"=== RUN   TestA/n{number}" for number in range(40)),
        "--- PASS: TestA (0.00s)",
        *(f"    --- PASS: TestA/n{number} (0.00s)" for number in range(40)),
        "    --- PASS: TestA/noisy (0.00s)",
    ],
    "an unknown exception": [
        "tests/test_b.py::test_noisy ", "Traceback (most recent call last):",
        '  File "a.py", line 1, in f', "    g()", "shop.Refusal: no", "PASSED",
    ],
    "an installation": ["tests/test_b.py::test_noisy ", "Setting up jq (1.6-2) ...", OOM, "PASSED"],
    "an error in a name": ["tests/test_b.py::test_noisy[HIP out of memory] PASSED"],
    "a retry": [
        "[ RUN      ] B.noisy", OOM, "[  FAILED  ] B.noisy (1 ms)", "Retrying failed tests",
        *(f"tests/test_c.py::test_{number} PASSED" for number in range(40)),
        "[ RUN      ] B.noisy", "[       OK ] B.noisy (1 ms)",
    ],
}  # fmt: skip


@pytest.mark.parametrize("limit", ["HUGE_BYTES", "BULK_HITS"])
@pytest.mark.parametrize("kind", PASSES)
def test_tests_past_the_limit_give_the_same_failures(read, monkeypatch, kind, limit):
    def many(first):
        return [f"tests/test_a.py::test_{first + number} PASSED\n{'.' * 2000}" for number in range(150)]

    log = "\n".join([*many(0), *PASSES[kind], *many(200), "ModuleNotFoundError: No module named 'a'"])
    job = Job(id=1, name="unit", state="failed")
    whole = read(log, job=job)
    assert [failure.class_ for failure in whole.failures] == ["import_error"]
    for name, value in {limit: 0, "HUGE_BULK_HITS": 0, "EDGE_BYTES": 70_000}.items():
        monkeypatch.setattr(scanner, name, value)
    reading = read(log, job=job)
    assert len(reading.tests) < len(whole.tests)
    assert [each.fingerprint for each in reading.failures] == [whole.failures[0].fingerprint]
    assert reading.error_lines == whole.error_lines


def test_an_error_is_found_anywhere_in_a_line_longer_than_a_chunk():
    for before in range(39_980, 40_010):
        data = b"first\n" + b"x" * before + b" reason :GPU Hang " + b"y" * 90_000 + b"\nKilled\n"
        assert set(scanned(data, 40_000)) == {(2, "gpu-hang"), (3, "killed")}


@pytest.mark.parametrize("seed", range(3))
def test_any_order_of_lines_gives_a_sound_reading(read, seed):
    rng = random.Random(seed)
    for _ in range(40):
        lines = rng.choices(EXAMPLES, k=rng.choice([2, 8, 60]))
        failures = read("\n".join(lines), job=Job(id=1, name="unit", state="failed")).failures
        assert failures
        for failure in failures:
            assert len(failure.excerpt) <= 40
            assert all(each.text.strip() == lines[each.line - 1].strip() for each in failure.excerpt)


def test_the_texts_derived_from_a_pattern_are_in_every_match():
    derived = 0
    for rule in filter(lambda rule: rule.pattern, RULES):
        texts = required_texts(rule.pattern)
        derived += bool(texts)
        for line in EXAMPLES if texts else []:
            assert not re.search(rule.pattern, line) or any(text.lower() in line.lower() for text in texts)
    assert derived > 50
