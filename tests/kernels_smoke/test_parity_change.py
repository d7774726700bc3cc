"""The parity jobs with `--git`: what they pick, how they load it, and what is the change's fault."""

import sys
from textwrap import dedent

import pytest

from kernels_smoke.change import open_change
from kernels_smoke.parity.impl import load
from kernels_smoke.parity.job import add_new
from kernels_smoke.parity.picking import Picked, pick
from kernels_smoke.result import Check, CouldNotRun, Failed, Result
from tests.kernels_smoke.tools import details, need, smoke_json
from tests.source.portability.kernels import Project

FILE, HELPERS = "python/pkg/ops/index.py", "python/pkg/ops/helpers.py"
PACKAGE = {
    ".github/amdbot.toml": '[smoke.functions]\ntransform-parity = ["decode"]\n',
    "python/pkg/__init__.py": "MISSING = -1\n",
    "python/pkg/extras.py": "def extra(): pass\n",
    "test/test_index.py": "def decode(): pass\n",
    HELPERS: dedent("""\
        from pkg import MISSING
        def gather(table, positions):
            return table.gather(1, positions.clamp(min=0).long()).masked_fill(positions < 0, MISSING)
        """),
    FILE: dedent("""\
        import triton
        from ..extras import extra
        from .helpers import gather
        @triton.jit
        def for_gfx950(slots):
            pass
        def unrelated():
            return extra()
        def decode(page_table, topk_indices, result=None):
            assert topk_indices.element_size() == 4
            slots = gather(page_table, topk_indices)
            if page_table.device.type == "gfx950":
                for_gfx950[(1,)](slots)
            return slots if result is None else result.copy_(slots)
        """),
}


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project").commit(PACKAGE)


def edited(path, old, new):
    assert old in PACKAGE[path]
    return {path: PACKAGE[path].replace(old, new)}


def picked(kernels=(), unused=()):
    return [Picked(FILE, "python", ["decode"], list(kernels), list(unused))]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (edited(FILE, "== 4", "<= 4"), picked()),
        (edited(FILE, "    pass", "    return"), picked(kernels=["for_gfx950"])),
        (edited(FILE, "    pass", "    pass  # A comment."), picked()),
        (edited(FILE, "return extra()", "extra()"), picked(unused=["unrelated"])),
        (edited(FILE, "def unrelated():", "def unrelated(:"), picked()),
        (edited(HELPERS, "min=0", "min=1"), picked()),
        ({"python/pkg/extras.py": "def extra(): return\n"}, []),
        ({"test/test_index.py": "def decode(): return\n"}, []),
    ],
)
def test_what_a_change_picks(project, files, expected):
    with open_change(project.commit(files).folder, "HEAD^", "HEAD", None) as change:
        assert pick(change, ["decode"]) == expected


def test_the_base_is_checked_where_the_file_was(project):
    project.commit({FILE: None, "python/pkg/ops/moved.py": PACKAGE[FILE]})
    with open_change(project.folder, "HEAD^", "HEAD", None) as change:
        (moved,) = pick(change, ["decode"])
        assert (moved.module, moved.on_base(change).module) == ("pkg.ops.moved", "pkg.ops.index")


def test_a_change_that_picks_nothing_is_no_pass(project):
    result = smoke_json("gemm-parity", "--git", project.folder, "--base", "HEAD^")
    assert result["status"] == "could_not_run"
    assert "no file that defines w8a8_block_fp8_matmul_triton" in result["summary"]


def test_only_what_the_change_broke_fails(project, tmp_path):
    need("torch", "triton")
    lost = edited(HELPERS, "MISSING)", "0 if positions.shape[1] == 515 else MISSING)")
    project.commit(lost | edited(FILE, "    pass", "    slots += 0\n    return"))
    project.git("clone", "--quiet", "--bare", ".", tmp_path / "bare")
    result = smoke_json("transform-parity", "--git", tmp_path / "bare", "--base", "HEAD^", "--head", "HEAD")

    ((name, detail),) = details(result).items()
    assert name == "decode: width 515, batch 5, context 4,096"
    assert "got 0, expected -1" in detail
    assert list(details(result, status="could_not_run")) == ["launch for_gfx950"]
    assert [apart["name"] for apart in result["apart"]] == [f"{name}, int64 positions"]
    assert f"Loaded {FILE} as pkg.ops.index" in result["notes"][0]


@pytest.mark.parametrize(
    ("on_head", "on_base", "others", "status"),
    [
        ("raised AssertionError (a.py:7)", "raised AssertionError (a.py:5)", "device", "pass"),
        ("got 0, expected -1", "raised AssertionError (a.py:5)", "device", "fail"),
        ("raised ImportError", "raised ImportError", "compiled", "could_not_run"),
    ],
)
def test_a_failure_is_set_apart_only_if_the_base_has_the_same(on_head, on_base, others, status):
    head = Result("job", checks=[Check("case", "fail", on_head), Check("other", "pass", mode=others)])
    add_new(result := Result("job"), head, Result("job", checks=[Check("case", "fail", on_base)]), "a.py")
    assert result.status == status


def test_a_missing_module_of_the_package_is_the_changes_fault(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "lacks_its_own.py").write_text("import lacks_its_own.gone\n")
    (tmp_path / "lacks_another.py").write_text("import not_installed_here\n")
    with pytest.raises(Failed, match=r"lacks_its_own\.gone"):
        load(["lacks_its_own"], [], str(tmp_path))
    with pytest.raises(ModuleNotFoundError):
        load(["lacks_another"], [], str(tmp_path))
    with pytest.raises(CouldNotRun, match="not from the change"):
        load(["json:loads"], [], str(tmp_path))
