"""The sentence which says that a kind of hardware tests a changed file only nightly."""

from collections.abc import Collection


def only_nightly(hardware: list[str], files: str, links: Collection[str | None]) -> str:
    """`links` holds the `how` of those tests.

    A model runs only in the tests that name it. Any other file may run in tests that do not.
    """
    doubt = "" if set(links) <= {"changed", "named"} else ", unless broader tests run that code"
    return f"{' and '.join(hardware)} {'test' if hardware[1:] else 'tests'} {files} only nightly{doubt}."
