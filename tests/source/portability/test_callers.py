"""Which Python code takes ROCm to a kernel, and which platform checks keep it off."""

import pytest

from amdbot.source.portability.callers import Callers
from tests.source.portability.kernels import KERNEL, PROFILE, ROCM_ARM, brief

HEADER = "#include <cuda_fp16.h>\n"
OPS, LAYER, MODEL = "pkg/ops/top.py", "pkg/layers/index.py", "pkg/models/big.py"
LOADER = """\
def _module():
    return load_jit(cuda_files=["csrc/kernel.cuh"])
def top_k(x):
    _module().run(x)
def other(x):
    load_jit(cuda_files=["csrc/other.cuh"])
def builds():
    try:
        _module()
        return True
    except Exception:
        return False
"""
UTILS = """\
def fast_path():
    return torch.version.hip is None
def require_nvidia_gpu():
    if not fast_path():
        raise RuntimeError
"""
IMPORTS = (
    "from pkg.ops.top import top_k, other, builds\nfrom pkg.utils import fast_path, require_nvidia_gpu\n"
)
PLAIN = IMPORTS + "def select(x):\n    return top_k(x)\n"


class Files(dict):
    paths = property(dict.keys)
    read = dict.get


def verdict(files):
    callers = Callers(Files({OPS: LOADER, "pkg/utils.py": UTILS} | files), PROFILE)
    way, kept_off = callers.way_to_source(KERNEL), callers.kept_off(OPS, 2)
    assert way == callers.way_to(OPS, 2)
    assert not (way and kept_off)
    return "loaded" if way else "kept off" if kept_off else "unknown"


def in_function(body):
    return IMPORTS + "def select(x):\n" + "".join(f"    {line}\n" for line in body.split("\n"))


@pytest.mark.parametrize(
    "body",
    [
        "top_k(x)",
        "if x.shape[0] in (128, 512): top_k(x)",
        "if not x.is_cuda: raise ValueError\ntop_k(x)",
        "if is_cuda() or is_hip(): top_k(x)",
        "if is_cuda_alike(): top_k(x)",
        "if _is_npu: return\ntop_k(x)",
        "if _is_cuda: other(x)\nelse: top_k(x)",
        "if is_hip() and x.numel() < 8: return\ntop_k(x)",
        "if is_hip(): x = x.float()\ntop_k(x)",
        "if use_cuda_graph: top_k(x)",
        "if torch.cuda.get_device_capability()[0] < 8: raise RuntimeError\ntop_k(x)",
        "ready = False\nif ready: top_k(x)",
        "try: top_k(x)\nexcept ImportError: pass",
        "try: top_k(x)\nexcept Exception: raise Wrapped",
        "top_k(x)\nassert is_cuda()",
    ],
)
def test_no_platform_check(body):
    assert verdict({LAYER: in_function(body)}) == "loaded"


@pytest.mark.parametrize(
    "body",
    [
        "if _is_cuda: top_k(x)",
        "if current_platform.is_cuda(): top_k(x)",
        "if not is_hip() and x.numel(): top_k(x)",
        "if is_hip(): return x\ntop_k(x)",
        "if x.numel() == 0: return x\nelif _use_aiter: other(x)\nelse: top_k(x)",
        "if is_cuda(): top_k(x)\nelse: raise NotImplementedError",
        "assert is_sm90_supported()\ntop_k(x)",
        "return other(x) if torch.version.hip else top_k(x)",
        "return is_blackwell() and top_k(x)",
        "fused = x.numel() > 8 and not is_hip()\nif fused: top_k(x)",
        "fused = False\nif is_cuda(): fused = True\nif fused: top_k(x)",
        "major, _ = torch.cuda.get_device_capability()\nif major >= 10: top_k(x)",
        "if get_device_sm() == 90: top_k(x)",
        "if kind == 'flashinfer_cutlass': top_k(x)",
        "if fast_path(): top_k(x)",
        "require_nvidia_gpu()\ntop_k(x)",
        "if builds(): top_k(x)",
        "try: top_k(x)\nexcept Exception: other(x)",
        "import deep_gemm\ntop_k(x)",
    ],
)
def test_a_platform_check(body):
    assert verdict({LAYER: in_function(body)}) == "kept off"


@pytest.mark.parametrize(
    "body",
    [
        "if envs.USE_FUSED.get(): top_k(x)",
        "if getattr(x, 'fused', None) is not None: top_k(x)",
        "if server_args.attention_backend == 'mine': top_k(x)",
    ],
)
def test_a_setting_neither_loads_it_nor_keeps_it_off(body):
    assert verdict({LAYER: in_function(body)}) == "unknown"


CLASS = (
    IMPORTS + "class Index:\n    def forward_cuda(self, x): self._run(x)\n    def _run(self, x): top_k(x)\n"
)
STATIC = IMPORTS + "class Plan:\n    @staticmethod\n    def fused(x): top_k(x)\n"
SINGLE = IMPORTS + "class State:\n    def start(self): top_k(1)\nSTATE = State()\n"
PLAN = "from pkg.layers.index import Plan\n"
NOT_YET = "    else: raise NotImplementedError\n"
REGISTRY = '_FOR = {%s}\nregister(Spec(target="pkg.ops.top:top_k", capabilities=_FOR))\n'
SELECT = "from pkg.layers.index import select\ndef forward(x):\n    "


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({LAYER: "from ..ops import top as t\ndef f(x): t.top_k(x)\n"}, "loaded"),
        ({LAYER: "import pkg.ops.top\ndef f(x): pkg.ops.top.top_k(x)\n"}, "loaded"),
        ({LAYER: "from pkg.ops import top_k as k\ndef f(x): k(x)\n"}, "loaded"),
        ({LAYER: "from pkg.a import k\nk(1)\n", "pkg/a.py": "from .ops.top import top_k as k\n"}, "loaded"),
        ({LAYER: "if _is_cuda:\n    from pkg.ops.top import top_k\ndef f(x): top_k(x)\n"}, "kept off"),
        ({LAYER: CLASS}, "loaded"),
        ({LAYER: CLASS + "    def forward_hip(self, x): other(x)\n"}, "kept off"),
        ({LAYER: CLASS + "    def forward_hip(self, x): self.forward_cuda(x)\n"}, "loaded"),
        ({LAYER: CLASS + "    def __init__(self): assert is_cuda()\n"}, "kept off"),
        ({LAYER: STATIC, MODEL: PLAN + "Plan.fused(1)\n"}, "loaded"),
        ({LAYER: STATIC, MODEL: PLAN + "Plan()\nif _is_cuda: Plan.fused(1)\n"}, "kept off"),
        ({LAYER: SINGLE + "def ready(): STATE.start()\n"}, "loaded"),
        ({LAYER: SINGLE + "def ready(): is_cuda() and STATE.start()\n"}, "kept off"),
        ({LAYER: PLAIN, MODEL: SELECT + "select(x)\n"}, "loaded"),
        ({LAYER: PLAIN, MODEL: SELECT + "if is_cuda(): select(x)\n"}, "kept off"),
        ({LAYER: PLAIN, MODEL: SELECT + "if is_cuda(): select(x)\n" + NOT_YET}, "loaded"),
        ({"pkg/ops/__init__.py": REGISTRY % "On.CUDA"}, "kept off"),
        ({"pkg/ops/__init__.py": REGISTRY % "On.CUDA, On.HIP"}, "unknown"),
        ({"pkg/layers/index_sm100.py": PLAIN}, "kept off"),
    ],
)  # fmt: skip
def test_the_way_through_imports_classes_and_callers(files, expected):
    assert verdict(files) == expected


@pytest.mark.parametrize(
    "files",
    [
        {},
        {LAYER: in_function("other(x)")},
        {LAYER: IMPORTS},
        {LAYER: IMPORTS + "def f(top_k): top_k(1)\n"},
        {LAYER: "from reference import top_k\ntop_k(1)\n"},
        {LAYER: IMPORTS + "def _never(x): top_k(x) or _never(x)\n"},
        {LAYER: PLAIN + "def broken(:\n"},
        {"pkg/tools/bench.py": PLAIN},
        {"pkg/layers/test_index.py": PLAIN},
    ],
)
def test_no_shared_code_calls_it(files):
    assert verdict(files | {OPS: LOADER.partition("def builds")[0]}) == "unknown"


def test_a_new_kernel_that_a_layer_loads_is_a_finding(project):
    (entry,) = project.commit({KERNEL: HEADER, OPS: LOADER, LAYER: PLAIN}).check()
    assert (entry.level, entry.path, entry.subject) == ("finding", KERNEL, "cuda_fp16.h")
    assert f"`{LAYER}:4` loads it" in entry.text
    # From here on the fault is no longer the change's, and neither is a second one.
    assert project.commit({LAYER: PLAIN + "def again(x): top_k(x)\n"}).check() == []
    assert brief(project.commit({KERNEL: HEADER + "cudaEvent_t e;\n"}).check()) == [
        ("note", 2, "cudaEvent_t")
    ]


@pytest.mark.parametrize("before", ["", in_function("if is_cuda(): top_k(x)")])
def test_python_alone_can_take_rocm_to_an_old_kernel(project, before):
    assert brief(project.commit({KERNEL: HEADER, OPS: LOADER, LAYER: before}).check())[0][0] == "note"
    (entry,) = project.commit({LAYER: in_function("if is_cuda() or is_hip(): top_k(x)")}).check()
    assert (entry.level, entry.path, entry.line) == ("finding", KERNEL, 1)
    assert "since this change" in entry.text


def test_a_rocm_arm_does_not_count_in_a_new_kernel_that_its_callers_keep_off(project):
    project.commit({OPS: LOADER, LAYER: in_function("if is_cuda(): top_k(x)")})
    (entry,) = project.commit({KERNEL: HEADER + ROCM_ARM}).check()
    assert (entry.level, "callers keep it off ROCm" in entry.text) == ("note", True)
    broken_again = project.commit({KERNEL: ROCM_ARM}).commit({KERNEL: HEADER + ROCM_ARM})
    assert brief(broken_again.check()) == [("finding", 1, "cuda_fp16.h")]


def test_so_can_a_test_that_is_registered_for_rocm(project):
    test = IMPORTS + "\n" * 9 + 'register_cuda_ci(suite="unit")\n' + "\n" * 9 + "top_k(1)\n"
    project.commit({KERNEL: HEADER, OPS: LOADER, "test/test_top.py": test})
    registered = test.replace("register_cuda", "register_amd")
    assert brief(project.commit({"test/test_top.py": registered}).check()) == [("finding", 1, "cuda_fp16.h")]


@pytest.mark.parametrize("package", ["def __getattr__(name): ...\n", "from .checks import *\n"])
def test_a_check_that_its_package_passes_on(package):
    files = {"pkg/ops/__init__.py": package, "pkg/ops/checks.py": UTILS.replace("fast_path", "can_fuse")}
    layer = "from pkg.ops import can_fuse\n" + in_function("if can_fuse(): top_k(x)")
    assert verdict(files | {LAYER: layer}) == "kept off"


@pytest.mark.parametrize(
    ("state", "expected"),
    [
        ("_now = ContextVar('now', default=None)\ndef current(): return _now.get()", "unknown"),
        ("_now = threading.local()\ndef current(): return _now.plan", "unknown"),
        ("_now = None\ndef current(): return _now\ndef use(p):\n    global _now\n    _now = p", "unknown"),
        ("_now = None\ndef current():\n    global _now\n    _now = _now or P()\n    return _now", "loaded"),
    ],
)  # fmt: skip
def test_a_value_that_other_code_sets(state, expected):
    layer = "from pkg.state import current\n" + in_function("plan = current()\nif plan is not None: top_k(x)")
    assert verdict({"pkg/state.py": state, LAYER: layer}) == expected


@pytest.mark.parametrize(("call", "level"), [("if is_cuda(): top_k(x)", "note"), ("top_k(x)", "finding")])
def test_a_rocm_arm_does_not_count_in_a_header_that_only_cuda_builds(project, call, level):
    header = "jit/include/atomic.cuh"
    project.commit(
        {header: ROCM_ARM, KERNEL: "#include <atomic.cuh>\n", OPS: LOADER, LAYER: in_function(call)}
    )
    assert brief(project.commit({header: HEADER + ROCM_ARM}).check()) == [(level, 1, "cuda_fp16.h")]
