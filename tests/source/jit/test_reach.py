"""Which JIT modules a change reaches."""

import pytest

from amdbot.config import load_profile
from amdbot.source import Repository
from amdbot.source.jit.reach import JitChange
from tests.cli.project import Project

ROOT = "python/sglang/jit_kernel"
WARP = "template <int N>\nint scan(int x) {\n\n\n\n\n  return x;\n}\n\n\n\n\nint lane() { return 0; }\n"


def loader(name, function="K<{THREADS}>"):
    call = f'load_jit(cuda_files=["{name}.cuh"], cuda_wrappers=[("run", f"{function}")])'
    return f"from .sizes import THREADS\ndef load():\n    return {call}\n"


FILES = {
    "sizes.py": "THREADS = 256\n",
    "include/warp.cuh": WARP,
    "include/tile.cuh": "#ifdef TILES\n#include <warp.cuh>\n#endif\n",
    "csrc/add.cuh": "#include <warp.cuh>\nint a = lane();\n",
    "csrc/copy.cuh": "int c;\n",
    "csrc/sort.cuh": '#include "../include/tile.cuh"\nint s = scan<4>(1);\n',
    "add.py": loader("add", "K"),
    "copy.py": loader("copy"),
    "sort.py": loader("sort", "K"),
}


@pytest.fixture
def reach(tmp_path):
    project = Project(tmp_path / "project")
    base = project.commit({f"{ROOT}/{path}": text for path, text in FILES.items()})

    def after(files, *git):
        if git:
            project.git(*git)
        project.commit({f"{ROOT}/{path}": text for path, text in files.items()})
        with Repository.local(project.folder) as repository:
            change = repository.change(base, "HEAD")
            trees = repository.tree(change.head_sha), repository.tree(base)
            found = JitChange(change.files, *trees, load_profile("sglang"))
            names = [[m.title.partition(".")[0] for m in part] for part in (found.direct, found.indirect)]
            return *names, found.unloaded(), [bool(found.before(m)) for m in found.direct + found.indirect]

    return after


@pytest.mark.parametrize(
    ("files", "direct", "indirect"),
    [
        ({"csrc/copy.cuh": "int d;\n"}, ["copy"], []),
        ({"add.py": loader("add", "Other")}, ["add"], []),
        ({"add.py": f"# A comment.\n{loader('add', 'K')}"}, [], []),
        ({"sizes.py": "THREADS = 2048\n"}, ["copy"], []),
        ({"include/tile.cuh": "\n"}, [], ["sort"]),
        ({"include/warp.cuh": WARP.replace("return x", "return x + 1")}, [], ["sort", "add"]),
        ({"include/warp.cuh": WARP.replace("return 0", "return 1")}, [], ["add", "sort"]),
    ],
)
def test_sources_loaders_and_headers_and_the_user_of_a_changed_function_first(reach, files, direct, indirect):
    assert reach(files)[:3] == (direct, indirect, [])


def test_a_removed_header_reaches_those_that_include_it(reach):
    assert reach({}, "rm", f"{ROOT}/include/tile.cuh")[:2] == ([], ["sort"])


def test_a_moved_module_is_the_same_module(reach):
    moved = {"add.py": loader("plus", "K")}
    assert reach(moved, "mv", f"{ROOT}/csrc/add.cuh", f"{ROOT}/csrc/plus.cuh") == ([], ["plus"], [], [True])


def test_a_new_module_and_a_source_that_nothing_loads(reach):
    files = {
        "csrc/new.cuh": "int n;\n",
        "new.py": loader("new", "New") + "#" * 400,
        "csrc/lone.cuh": "int l;\n",
    }
    assert reach(files) == (["new"], [], [f"{ROOT}/csrc/lone.cuh"], [False])
