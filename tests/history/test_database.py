import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from amdbot.errors import AmdbotError
from amdbot.history import History, Question, health_of
from amdbot.history.schema import FORMAT
from amdbot.monitor.backfill import Cursor
from amdbot.service.http.web import Site
from tests.history.seeding import CI, job

FORMAT_1 = Path(__file__).with_name("format-1.sql")
"""A dump of the first release's database. It never changes: a later release must still open it."""

WRITER = """
import sys
from pathlib import Path
from amdbot.history import History
from tests.history.seeding import CI, job

first = int(sys.argv[2]) * 1000
print(flush=True)
sys.stdin.readline()
with History(Path(sys.argv[1])) as history:
    ci = CI(history)
    for number in range(first, first + 20):
        ci.run(job(id=number, failing={"t": "fp"}), id=number)
"""


def execute(file, script):
    with closing(sqlite3.connect(file)) as connection:
        connection.executescript(script)


def results(file):
    with History(file) as history, health_of(history) as health:
        return health.search(Question(test="t"), 1000)


def test_a_database_of_format_2_opens_whole(tmp_path):
    execute(tmp_path / "history.db", FORMAT_1.with_name("format-2.sql").read_text())
    with History(tmp_path / "history.db") as history:
        own, base = history.past_results("unit", ["tests/test_cache.py::test_evict"], [])
        reading = history.reading(own.job_id)
        assert (own.pr, base.event, history.reading(base.job_id).packages) == (7, "push", {"dep": "1.0"})
        assert [signature.error for signature in reading.signatures.values()] == [
            "IndexError: list index out of range"
        ]
        assert reading.error_lines and reading.checkouts[0].merged_into == base.sha
        assert history.last_report(7).verdict == "pr_caused"
        [known], [dispute] = history.overrides.known_issues(), history.overrides.disputes(7)
        assert (known.issue, known.failure.tests, dispute.related) == (1, [known.test], "likely")
        assert history.verdicts.gates()[7].gates[0].state == "failure"
        with health_of(history) as health:
            assert health.accuracy.blamed.disputed == 1 and all(map(Site(health).page, Site(health).names()))
        assert history.prune(0) == 2


def test_a_database_of_format_1_opens_whole(tmp_path):
    execute(tmp_path / "history.db", FORMAT_1.read_text())
    with History(tmp_path / "history.db") as history:
        assert (history.about().repo, history.about().default_branch, history.about().public) == (
            "o/r",
            "main",
            True,
        )
        past_results = history.past_results("unit", ["t"], ["fp"])
        assert [(s.sha, s.outcome, s.pr) for s in past_results if s.test] == [
            ("p1", "failed", 7), ("c2", "failed", None), ("c1", "passed", None),
        ]  # fmt: skip
        assert history.reading(past_results[0].job_id).failures[0].headline.text == "Error: fp"
        assert history.reading(900) == history.reading(101)  # A copy.
        assert history.last_report(7).groups[0].rows[0].failure.related == "likely"
        assert history.tracker_urls() == {"CI": "https://github.example/o/r/issues/1"}
        assert len(Cursor.model_validate_json(history.cursor("of branch main")).gaps) == 1
        with health_of(history) as health:
            [found] = health.breaks
            assert (found.last_green.sha, found.image_change.after, found.held[0].number) == (
                "c1",
                "img:2",
                7,
            )
            assert found.ranking.suspects[0].commit.title == "The guilty commit"
            assert history.is_synced(history.failed_job(found.first.job_id)[0])
            assert [flake.test for flake in health.flakes()] == ["flaky"]
            assert [point.value for point in health.figure(health.figure_ids[0]).points] == [0.9]
            assert all(map(Site(health).page, Site(health).names()))
        assert CI(history).run(job(id=5000), id=5000) and history.prune(0) == 4


def test_a_new_database_has_the_tables_of_an_upgraded_one(tmp_path):
    def tables(file):
        with History(file) as history:
            rows = history.db.rows("SELECT name, sql FROM sqlite_master WHERE name NOT LIKE '%migrations%'")
            return {name: (sql or "").split() for name, sql in rows}

    execute(tmp_path / "old.db", FORMAT_1.read_text())
    assert tables(tmp_path / "new.db") == tables(tmp_path / "old.db")


def test_processes_that_start_together_on_no_database_all_record(tmp_path):
    file, pipes = tmp_path / "new" / "history.db", {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    root = Path(__file__).parents[2]
    writers = [
        subprocess.Popen([sys.executable, "-c", WRITER, file, str(n)], cwd=root, **pipes) for n in (1, 2, 3)
    ]
    for writer in writers:
        writer.stdout.readline()
    for writer in writers:
        writer.stdin.close()
    for writer in writers:
        with writer:
            assert writer.wait() == 0
    assert len(results(file)) == 60


def test_threads_record_read_and_prune_at_once(tmp_path):
    def work(_):
        with History(tmp_path / "history.db") as history:
            ci = CI(history)
            for _ in range(10):
                ci.run(job(failing={"t": "fp"}))
                assert ci.ask("breaks") and history.prune(90) == 0

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))
    assert len(results(tmp_path / "history.db")) == 80


def test_a_record_that_fails_leaves_nothing_behind(ci, history):
    run = ci.run().model_copy(update={"id": 99_999, "jobs": [job("first")[0], job("second")[0]]})
    with pytest.raises(KeyError):
        history.record(run, {}, {"first": "first"}.__getitem__)
    assert ci.ask("search", Question(job="first"), 9) == []


def newer(file):
    execute(file, FORMAT_1.read_text() + f"PRAGMA user_version = {FORMAT + 1};")


def cut_short(file):
    execute(file, FORMAT_1.read_text())
    file.write_bytes(file.read_bytes()[:9000])


def overwritten_inside(file):
    execute(file, FORMAT_1.read_text())
    whole = file.read_bytes()
    file.write_bytes(whole[:20480].ljust(len(whole), b"\xff"))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (newer, "from a newer amdbot.*Upgrade"),
        (lambda file: file.write_bytes(b"not a database " * 99), "is damaged.*move the file away"),
        (cut_short, "is damaged"),
        (overwritten_inside, "is damaged"),
        (lambda file: execute(file, "CREATE TABLE theirs (x)"), "another program's"),
    ],
)
def test_a_database_that_cannot_be_used_is_named_and_left_as_it_is(tmp_path, make, message):
    make(file := tmp_path / "history.db")
    before = file.read_bytes()
    with pytest.raises(AmdbotError, match=message) as error, History(file) as history:
        CI(history).run(job(failing={"t": "fp"}))
    assert str(file) in str(error.value) and file.read_bytes() == before


def test_a_damaged_value_is_a_plain_error(ci, history):
    ci.run(failed := job(failing={"t": "fp"}))
    history.db.execute("UPDATE readings SET reading = x'00ff'")
    with pytest.raises(AmdbotError, match="is damaged: a stored LogReading"):
        history.reading(failed[0].id)


def test_a_folder_that_cannot_be_made_is_a_plain_error(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(AmdbotError, match="Cannot use the history in"):
        History(tmp_path / "file" / "history.db")
