"""What every query may rely on. The tables are in `sql/`.

`id`, `run_id` and `job_id` are the file's own row numbers, which rise in the order of recording. A provider's
id stands only in `external_id`, and is never ordered.
"""

from enum import IntEnum

FORMAT = 2
APPLICATION_ID = int.from_bytes(b"amdb")

DATED_TABLES = {
    "reports": ["pr"],
    "posted_reports": ["pr"],
    "posted_gates": ["pr"],
    "merges": ["pr"],
    "pulls": ["pr"],
    "known_issues": ["key"],
    "disputes": ["key"],
    "starts": ["key"],
    "bisections": ["cause", "green_sha", "red_sha"],
}
"""Each with its key. A row is pruned by its `at`, and of two histories' rows the later one is kept."""


LOCAL = "local"
"""The event of a run that was made of local logs. It counts as main, but only on someone's word."""

IS_OF_CI = f"workflow NOT IN (SELECT label FROM workflows WHERE path GLOB '{LOCAL}:*')"
"""A condition on `runs` or `platforms`. What judges a PR, or grades a verdict, leaves local runs out."""


class RunKind(IntEnum):
    """Indexes hold it before the time, so that no amount of PR traffic slows a look at main."""

    OTHER = 0
    BRANCH = 1
    """A push or schedule run on another branch than the default one."""
    MAIN = 2


RESULT_URL = "coalesce(causes.url, iif(link LIKE '#%', jobs.url || link, link), jobs.url)"
"""The most exact address of a row of `results`, joined with its job and its cause."""

DELETE_UNUSED = """
    DELETE FROM figures WHERE NOT EXISTS (SELECT 1 FROM measurements WHERE figure_id = figures.id);
    DELETE FROM tests WHERE NOT EXISTS (SELECT 1 FROM results WHERE test_id = tests.id)
        AND id NOT IN (SELECT test_id FROM figures);
    DELETE FROM platforms WHERE NOT EXISTS (SELECT 1 FROM jobs WHERE platform_id = platforms.id)
        AND id NOT IN (SELECT platform_id FROM tests)
"""


def label_of(name: str, path: str, *, taken: bool) -> str:
    """A row's `workflow`. `taken` says that another workflow has the name."""
    return f"{name} ({path.rpartition('/')[2]})" if taken else name
