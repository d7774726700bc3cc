"""The units that loaders ask for, read without running them."""

from textwrap import dedent

import pytest

from amdbot.config import load_profile, repository_profile
from amdbot.source.jit.modules import JitModules

ROOT = "python/sglang/kernels/jit"
LOADER = "python/sglang/kernels/ops/scale.py"
IMPORTS = "import torch\nfrom sglang.kernels.jit.utils import KERNEL_PATH, load_jit, make_cpp_args\n"
PROFILE = load_profile("sglang")


class Files:
    def __init__(self, texts):
        self.paths = texts.keys()
        self.read = texts.get

    def read_bytes(self, path):
        return self.read(path).encode()


def modules(code, **others):
    texts = {f"{ROOT}/csrc/scale.cuh": "", LOADER: IMPORTS + dedent(code)}
    texts |= {f"python/sglang/kernels/{name}.py": dedent(text) for name, text in others.items()}
    return JitModules(Files(texts), PROFILE).all()


def loader(function, parameters="", before="pass", more=""):
    call = f'load_jit("x", cuda_files=["scale.cuh"], cuda_wrappers=[("run", {function})], {more})'
    return f"def load({parameters}):\n    {before}\n    return {call}\n"


def functions(code, **others):
    (module,) = modules(code, **others)
    assert not any(unit.lacks for unit in module.units)
    return [function for unit in module.units for _, function in unit.wrappers]


@pytest.mark.parametrize(
    ("parameters", "before", "expected"),
    [
        ("dtype", "a = make_cpp_args(dtype, is_arch_support_pdl())", ["bf16_t, false", "fp16_t, false"]),
        ("fast: bool", "a = make_cpp_args(fast, 2 * 64)", ["false, 128", "true, 128"]),
        ("mode: Literal['a', 'b']", "a = mode.upper()", ["A", "B"]),
        ("*, rows=3", "a = 1 << rows", ["8"]),
        ("head_dim: int", "assert head_dim in (96, 512); a = head_dim", ["512"]),
        ("head_dim: int", "assert head_dim == 96; a = head_dim", ["96"]),
        ("head_dim: int", "assert 64 < head_dim < 256; a = head_dim", ["128"]),
        ("", "a = 'hip' if is_hip_runtime() else 'cuda'", ["hip"]),
        ("", "a = 'hip' if torch.version.hip else 'cuda'", ["hip"]),
        ("", "a = 16 if os.environ.get('WIDE') else 8", ["8", "16"]),
        ("", "a = ', '.join(str(n * n) for n in range(4) if n)", ["1, 4, 9"]),
        ("dtype", "a = {torch.float16: 'half', torch.bfloat16: 'bf'}[dtype]", ["bf", "half"]),
        ("", "x, y = 1, 2; x += y; a = '{}_{n}'.format(x, n=y)", ["3_2"]),
    ],
)
def test_template_arguments(parameters, before, expected):
    assert functions(loader('f"K<{a}>"', parameters, before)) == [f"K<{a}>" for a in expected]


def test_constants_and_helpers_come_through_imports_and_are_remembered():
    code = "from sglang.kernels.names import kernel\n" + loader("kernel()")
    names = "WARPS = 8\ndef kernel(warps=WARPS):\n    return f'K<{warps}>'"
    assert functions(code, names=names) == ["K<8>"]
    assert modules(code, names=names)[0].python_files == {LOADER, "python/sglang/kernels/names.py"}


def test_a_constant_at_a_call_replaces_the_samples():
    code = loader('f"K<{rows}>"', "rows: int") + "ROWS = 7\ndef use(x):\n    load(ROWS).run(x)\n"
    assert functions(code) == ["K<7>"]


def test_a_helper_around_the_loader_gives_a_module_for_each_source():
    found = modules("""
        from sglang.kernels.jit.utils import load_jit as compile_it
        def build(name, arguments, **more):
            wrappers = []
            for step in ("plan", "run"):
                wrappers.append((step, f"{name}<{arguments}>::{step}"))
            return compile_it(name, cuda_files=[f"{name}.cuh"], cuda_wrappers=wrappers, **more)
        def scale(dtype):
            arguments = make_cpp_args(dtype)
            return build("scale", arguments, extra_cuda_cflags=["-DWIDE=1"])
        def shift():
            return build("shift", make_cpp_args(True))
    """)
    by_source = {module.sources[0].rpartition("/")[2]: module.units[0] for module in found}
    assert by_source["shift.cuh"].wrappers == (("plan", "shift<true>::plan"), ("run", "shift<true>::run"))
    assert by_source["scale.cuh"].wrappers[1] == ("run", "scale<bf16_t>::run")
    assert by_source["scale.cuh"].flags == ("-DWIDE=1",)


def test_flags_and_folders():
    more = (
        'extra_cuda_cflags=["--use_fast_math", "-DN=(1+2)"], extra_include_paths=[str(KERNEL_PATH / "more")]'
    )
    code = loader('"K"', more=more)
    (unit,) = modules(code)[0].units
    assert (unit.flags, unit.include_dirs) == (("-DN=(1+2)",), (f"{ROOT}/include", f"{ROOT}/more"))
    passes_all_on = modules(code, utils="def load_jit(*names, **keywords): ...")
    assert passes_all_on[0].units[0].flags == ("--use_fast_math", "-DN=(1+2)")


@pytest.mark.parametrize(
    "flags",
    [
        "-fplugin=./planted.so", "@options", "-o/tmp/planted", "-fplugin=planted", "-oplanted", "-Btools",
        "--config-user-dir=tools --config=planted", "-Xclang -load -Xclang planted", "-mllvm -load=planted",
        "-Wp,-MD,planted", "-include planted.h",
    ],
)  # fmt: skip
def test_a_flag_that_names_a_file_is_left_out_and_said(flags):
    (unit,) = modules(loader('"K"', more=f"extra_cuda_cflags={flags.split()}"))[0].units
    assert unit.flags == () and flags.split()[0] in unit.lacks and unit.lacks_flags


def test_flags_of_known_kinds_are_kept():
    flags = "-O3 -ffp-contract=off -Wno-unused -mllvm -amdgpu-mfma-vgpr-form --fmad=false -Xptxas=-v".split()  # noqa: SIM905
    (unit,) = modules(loader('"K"', more=f"extra_cuda_cflags={[*flags, '-D', 'N=1', '-I', 'more']}"))[0].units
    assert (unit.flags, unit.include_dirs[-1], unit.lacks) == ((*flags, "-DN=1"), "more", "")


@pytest.mark.parametrize(
    ("parameters", "before", "named"),
    [
        ("layout", "a = layout", "layout"),
        ("", "a = open('planted', 'w').name", "name"),
        ("", "a = '{0.__class__}'.format(1)", "format"),
        ("", "a = 'x' * 10**10", "10 ** 10"),
        ("", "a = 9**9**9", "9 ** 9 ** 9"),
        ("", "a = f'{1:>9999999999}'", "9999999999"),
        ("", "a = [1]; a.insert(0, 2)", "a is"),
        ("", "a = 1\n    while tuning(): a += 1", "a is"),
        ("", "a = ['x']\n    for _ in range(99): a = [a, a]", "size"),
        ("", "a = load()", "known only at run time"),
    ],
)
def test_what_only_a_run_would_tell_is_said(parameters, before, named, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    unit = modules(loader('f"K<{a}>"', parameters, before))[0].units[0]
    assert (unit.sources, unit.wrappers) == ((f"{ROOT}/csrc/scale.cuh",), ())
    assert named in unit.lacks and not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("before", "more", "barred"),
    [
        ("if is_hip_runtime(): raise RuntimeError", "", True),
        ("if not is_sm90_supported(): raise RuntimeError", "", True),
        ("pass", 'extra_dependencies=["cutlass"]', True),
        ("if is_musa_runtime(): raise RuntimeError", "", False),
    ],
)
def test_a_loader_may_keep_its_kernel_off_rocm(before, more, barred):
    (module,) = modules(loader('"K"', before=before, more=more))
    assert (module.barred, module.sources) == (barred, (f"{ROOT}/csrc/scale.cuh",))


def test_a_call_outside_any_function_and_one_for_host_code_alone():
    code = 'A = load_jit("a", cuda_files=["scale.cuh"], cuda_wrappers=[("run", "K")])\n'
    assert functions(code + 'B = load_jit("b", cpp_files=["trie.cpp"])') == ["K"]


def test_a_profiles_samples_come_before_those_that_it_extends():
    samples = repository_profile(b'extends = "sglang"\n[jit.samples]\n"*(w:*" = [5]\n"f(*" = [1]').jit.samples
    assert list(samples.items())[:2] == [("*(w:*", [5]), ("f(*", [1])] and "*(head_dim:*" in samples
