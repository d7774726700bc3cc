import pytest

from amdbot.config import load_profile
from amdbot.source.named.spelling import Rivals, parse_name

NAMES = [
    "qwen", "qwen2", "qwen3", "qwen3_5", "qwen3_moe", "qwen3_vl", "lfm2", "lfm2_vl", "llama", "llama4",
    "deepseek", "deepseek_v3", "gpt_oss",
]  # fmt: skip


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("Qwen3.5-4B", "qwen3_5"),
        ("test_qwen35_models.py", "qwen3_5"),
        ("test_qwen3p5_triton.py", "qwen3_5"),
        ("TestQwen3_5Moe", "qwen3_5"),
        ("Qwen3.5-35B-A3B", "qwen3_5"),
        ("Qwen3.6-27B", "qwen3_5"),
        ("Qwen3-0.6B", "qwen3"),
        ("Qwen3-5B", "qwen3"),
        ("test_qwen3_8gpu.py", "qwen3"),
        ("test_qwen3_5b.py", "qwen3"),
        ("Qwen3-30B-A3B", "qwen3_moe"),
        ("Qwen3-VL-2B", "qwen3_vl"),
        ("Qwen2.5-7B", "qwen2"),
        ("Qwen4-7B", None),
        ("TestLfm2VlServer", "lfm2_vl"),
        ("LFM2.5-VL-1.6B", "lfm2_vl"),
        ("Meta-Llama-3.1-8B", "llama"),
        ("Llama-4-Scout", "llama4"),
        ("DeepSeek-V3.1", "deepseek_v3"),
        ("DeepSeek-R1", None),
        ("TestGptOss", "gpt_oss"),
        ("ollama", None),
    ],
)
def test_a_name_in_any_spelling_means_the_model_that_fits_it_best(text, meant):
    assert Rivals(map(parse_name, NAMES)).meant_by(text) == ({parse_name(meant)} if meant else set())


def links(project, source, files, tests):
    files = (
        {"pkg/__init__.py": ""}
        | files
        | {f"tests/{name}": f"{text}\ndef test(): ...\n" for name, text in tests.items()}
    )
    facts, _ = project.change_facts(files, {source: files[source] + "\nSIZE = 2\n"})
    return {each.test.removeprefix("tests/"): (each.how, each.via) for each in facts.covering_tests}


def test_a_model_is_found_by_its_id_in_a_test_or_its_constants_and_by_a_test_s_name(project):
    files = {
        "pkg/models/owl3.py": "class Owl3ForCausalLM: ...",
        "pkg/models/owl3_5.py": "class Owl3_5ForCausalLM: ...",
        "tests/utils.py": 'SMALL_MODEL = (\n    "org/Owl3.5-4B"\n)\nOTHER_MODEL = "org/Owl3-4B"\n',
    }
    tests = {
        "test_id.py": 'serve("org/Owl3.5-9B")',
        "test_constant.py": "from utils import SMALL_MODEL\nserve(SMALL_MODEL)",
        "test_owl35.py": "model = serve()",
        "test_older.py": "from utils import OTHER_MODEL\nserve(OTHER_MODEL)",
        "test_comment.py": '"""Unlike "org/Owl3.5-9B"."""\n# "org/Owl3.5-9B"',
        "test_a_mock.py": 'serve(MagicMock(model="org/Owl3.5-9B"))',
        "test_a_table.py": 'SIZES = {"org/Owl3.5-9B": 9}',
    }
    assert links(project, "pkg/models/owl3_5.py", files, tests) == {
        "test_id.py": ("named", "names `Owl3.5-9B`"),
        "test_constant.py": ("named", "names `Owl3.5-4B`"),
        "test_owl35.py": ("named", "is called `test_owl35.py`"),
    }


@pytest.mark.parametrize(
    "registry",
    [
        'from .fast import Quick\nATTENTION = {"turbo": Quick}',
        'ATTENTION = {"turbo": ("fast", "Quick")}',
        'ATTENTION["turbo"] = "pkg.fast:Quick"',
        'register_attention("turbo", "pkg.fast.Quick")',
        'class Attention(Enum):\n    TURBO = "pkg.fast.Quick"',
        '@register_attention("turbo")\ndef make():\n    from pkg.fast import Quick\n    return Quick()',
        'def make(attention):\n    if attention == "x":\n        pass\n'
        '    elif attention in ("turbo", "y"):\n        from pkg.fast import Quick\n        return Quick()',
        "from .fast import Quick\ndef make(attention):\n    match attention:\n"
        '        case "turbo":\n            return Quick()',
    ],
)
def test_a_registry_s_key_leads_to_the_tests_that_give_it_to_that_registry_s_option(project, registry):
    tests = {
        "test_option.py": 'serve(["--attention-backend",\n    "turbo"])',
        "test_keyword.py": 'Engine(attn_backend="turbo")',
        "test_another_option.py": 'serve(["--sampling-backend", "turbo"])',
        "test_a_longer_key.py": 'serve(["--attention-backend", "turbo_mla"])',
    }
    files = {"pkg/fast.py": "class Quick: ...", "pkg/choose.py": registry}
    assert links(project, "pkg/fast.py", files, tests) == {
        "test_option.py": ("selects", "sets `--attention-backend turbo`"),
        "test_keyword.py": ("selects", "sets `attn_backend=turbo`"),
    }


def test_a_switch_leads_to_the_tests_that_turn_it_on(project):
    chooser = """
        _on = get_bool_env_var("PKG_USE_FAST")
        if _on:
            from pkg.fast import run
        def start(args):
            if args.enable_speed:
                from pkg.fast import run
            if not args.enable_care:
                from pkg.fast import run
    """
    tests = {
        "test_variable.py": 'serve(env={"PKG_USE_FAST": "1"})',
        "test_flag.py": 'serve(["--enable-speed"])',
        "test_a_off.py": 'env = {"PKG_USE_FAST": "0"}\nserve(["--enable-care"])',
    }
    assert links(
        project, "pkg/fast.py", {"pkg/fast.py": "def run(): ...", "pkg/core.py": chooser}, tests
    ) == {
        "test_variable.py": ("selects", "sets `PKG_USE_FAST`"),
        "test_flag.py": ("selects", "sets `--enable-speed`"),
    }


def test_a_helper_takes_the_tests_of_the_model_that_imports_it_and_an_import_comes_first(project):
    files = {
        "pkg/models/owl2.py": "from .parts import Eye\nEntryClass = Eye",
        "pkg/models/parts.py": "class Eye: ...",
    }
    tests = {
        "test_id.py": 'serve("org/Owl2-7B")',
        "test_eye.py": 'import pkg.models.parts\nserve("org/Owl2")',
    }
    assert list(links(project, "pkg/models/parts.py", files, tests).items()) == [
        ("test_eye.py", ("imports", "")),
        ("test_id.py", ("named", "names `Owl2-7B` (through `owl2.py`)")),
    ]


@pytest.mark.parametrize(("source", "hardware"), [("for_amd", ["amd"]), ("for_others", ["cuda", "npu"])])
def test_a_key_that_leads_elsewhere_on_some_hardware_counts_only_on_the_rest(project, source, hardware):
    registry = """
        @register_attention("turbo")
        def make():
            if is_hip():
                from pkg.for_amd import Quick
            else:
                from pkg.for_others import Quick
    """
    calls = "".join(f"register_{name}_ci(1, 'quick')\n" for name in ("amd", "cuda", "npu"))
    files = {f"python/pkg/{name}.py": "" for name in ("__init__", "for_amd", "for_others")}
    files |= {
        "python/pkg/choose.py": registry,
        "test/registered/test_a.py": calls + 'serve(attention="turbo")',
    }
    facts, _ = project.change_facts(files, {f"python/pkg/{source}.py": "a = 1"}, load_profile("sglang"))
    assert [entry.hardware for test in facts.covering_tests for entry in test.registrations] == hardware


def test_a_class_that_its_package_hands_on_is_found_by_its_key(project):
    files = {
        "pkg/send/__init__.py": "from pkg.send.owl_ep import OwlSender\nfrom pkg.send.other import BatSender",
        "pkg/send/owl_ep.py": "class OwlSender: ...",
        "pkg/send/other.py": "class BatSender: ...",
        "pkg/layer.py": """
            from pkg.send import (
                BatSender,
                OwlSender,
            )
            def create(link_backend):
                if link_backend.is_owl():
                    senders = [OwlSender() for _ in range(2)]
                if link_backend.is_bat():
                    return BatSender()
        """,
    }
    tests = {f"test_{name}.py": f'serve(["--link-backend", "{name}"])' for name in ("owl", "bat")}
    assert links(project, "pkg/send/owl_ep.py", files, tests) == {
        "test_owl.py": ("selects", "sets `--link-backend owl`")
    }
