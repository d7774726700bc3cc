"""What kind of file a path is. `docs` and `test` can clear a PR, so any doubt makes it `code`."""

import posixpath
import re
from typing import Literal

from amdbot.config import Profile, matches
from amdbot.source.parse.file_change import FileChange
from amdbot.source.parse.languages import DOCKERFILE, PYTHON, REQUIREMENTS, language_of
from amdbot.source.patterns import any_of, listed
from amdbot.source.reach.codebase import Codebase

Role = Literal["docs", "test", "workflow", "pins", "code"]

_CI_FILES = listed("roles.ci_files")
_WORKFLOW = re.compile(r"\.github/workflows/[^/]+\.ya?ml")
_ACTION = re.compile(r"\.github/.*/action\.ya?ml")
_PINS = any_of("roles.pins")
_PROSE = any_of("roles.prose")
_ABOUT_THE_FOLDER = any_of("roles.about_the_folder")
_DATA_FOLDER = any_of("roles.data_folder")
_TEST_FOLDER = any_of("roles.test_folder")
_TEST_NAME = any_of("roles.test_name")
_HELPER_NAME = any_of("roles.helper_name")
_TEST_CASE = any_of("roles.test_case")


def is_workflow(path: str) -> bool:
    return bool(_WORKFLOW.fullmatch(path))


def is_pins(path: str) -> bool:
    return bool(_PINS.fullmatch(posixpath.basename(path).lower())) or language_of(path) is REQUIREMENTS


def is_ci_file(path: str, codebase: Codebase) -> bool:
    """A script or setting for CI or for developers: not product code, a test or prose."""
    if _PROSE.fullmatch(posixpath.basename(path).lower()) and not path.endswith(".txt"):
        return False
    if matches(path, _CI_FILES) or language_of(path) is DOCKERFILE:
        return True
    in_docs = matches(path, codebase.profile.paths.docs)
    return in_docs and not codebase.in_package(path) and not is_test_support(path)


def is_named_as_test(path: str, profile: Profile) -> bool:
    name = posixpath.basename(path)
    if _TEST_NAME.fullmatch(name):
        return True
    return bool(profile.registry and matches(path, profile.registry.files)) and name.startswith(
        ("test", "bench")
    )


def is_test_support(path: str) -> bool:
    """A test, or a file that is there for the tests."""
    name = posixpath.basename(path)
    return bool(_TEST_FOLDER.search(path) or _TEST_NAME.fullmatch(name)) or name in (
        "conftest.py",
        "testing.py",
    )


def is_helper(path: str) -> bool:
    """A Python file that is named as one that others import."""
    return bool(_HELPER_NAME.search(posixpath.basename(path)))


def is_test(path: str, text: str | None, profile: Profile) -> bool:
    """A file of test cases, going by its text where that is known."""
    if not is_named_as_test(path, profile):
        return False
    if language_of(path) is not PYTHON or (profile.registry and matches(path, profile.registry.files)):
        return True
    shipped = any(root and path.startswith(f"{root}/") for root in profile.paths.python_roots)
    helper = is_helper(path)
    if text is None:
        return bool(_TEST_FOLDER.search(path)) and not shipped and not helper
    return bool(_TEST_CASE.search(text)) and not (shipped and helper)


def role_of(change: FileChange, profile: Profile, codebase: Codebase | None) -> Role:
    roles = {_role_at(path, change, profile, codebase) for path in change.paths}
    return roles.pop() if len(roles) == 1 else "code"


def _role_at(path: str, change: FileChange, profile: Profile, codebase: Codebase | None) -> Role:
    if is_workflow(path) or _ACTION.fullmatch(path):
        return "workflow"
    if is_pins(path):
        return "pins"
    if is_named_as_test(path, profile):
        text = change.old.text if change.file.status == "removed" else change.new.text
        return "test" if is_test(path, text, profile) else "code"
    gone = change.file.status == "removed" or path != change.path
    return "docs" if _is_docs(path, gone, profile, codebase) else "code"


def _is_docs(path: str, gone: bool, profile: Profile, codebase: Codebase | None) -> bool:
    name = posixpath.basename(path).lower()
    if not matches(path, profile.paths.docs) or not _PROSE.fullmatch(name) or language_of(path):
        return False
    if _DATA_FOLDER.search(path) and not path.startswith("doc"):
        return False
    if _ABOUT_THE_FOLDER.match(name):
        # A package's metadata names its readme and its licence, and does not build without them.
        return not (gone and name.startswith(("readme", "licen")) and _beside_a_manifest(path, codebase))
    in_package = codebase.in_package(path) if codebase else path.startswith(("src/", "lib/", "python/"))
    return not in_package and not (_TEST_FOLDER.search(path) and not path.startswith("doc"))


def _beside_a_manifest(path: str, codebase: Codebase | None) -> bool:
    folder = posixpath.dirname(path)
    if codebase is None or not folder:
        return path.count("/") <= 1
    return any(is_pins(other) for other in codebase.paths if posixpath.dirname(other) == folder)
