from amdbot.config import load_profile
from amdbot.model import Job

SOURCE = "python/pkg/router.py"
CODE = "def pick_expert():\n    return 1\n\ndef other():\n    return 0\n"


def registered(text, hardware="cuda"):
    return f"register_{hardware}_ci(1, 'quick')\n{text}\ndef test(): ...\n"


def covering(project, files, change):
    files = {"python/pkg/__init__.py": "from .router import pick_expert", SOURCE: CODE} | files
    facts = project.facts(files, change, profile=load_profile("sglang"))
    return [
        (c.test.removeprefix("test/registered/"), c.how, c.registrations[0].hardware)
        for c in facts.covering_tests
    ]


def test_the_closest_tests_come_first_and_each_hardware_has_one(project):
    tests = {
        "test_a.py": registered("from pkg.router import other"),
        "test_b.py": registered("from pkg.router import other"),
        "test_c.py": registered("from pkg.router import other", "amd"),
        "test_reexport.py": registered("from pkg import pick_expert"),
        "test_router.py": registered("from pkg import router\nrouter.pick_expert()"),
        "test_word.py": registered("import pkg\nrouter = 1", "cpu"),
    }
    files = {f"test/registered/{name}": text for name, text in tests.items()}
    assert covering(project, files, {SOURCE: CODE.replace("1", "2")}) == [
        ("test_router.py", "imports", "cuda"),
        ("test_reexport.py", "imports", "cuda"),
        ("test_a.py", "imports", "cuda"),
        ("test_c.py", "imports", "amd"),
    ]


def test_a_header_is_covered_through_the_python_that_loads_its_kernel(project):
    files = {
        "python/pkg/ops.py": "load_jit('a.cuh')",
        "python/pkg/csrc/a.cuh": '#include "b.cuh"\n',
        "test/registered/test_x.py": registered("import pkg.ops"),
    }
    assert covering(project, files, {"python/pkg/csrc/b.cuh": "int a;\n"}) == [
        ("test_x.py", "imports", "cuda")
    ]


def test_changed_and_namesake_tests_count_but_comments_need_none(project):
    files = {
        "test/registered/test_router.py": registered("import pkg.router"),
        "test/registered/test_cache.py": registered(""),
    }
    change = {
        SOURCE: CODE + "# why\n",
        "python/pkg/cache.py": "a = 1\n",
        "test/registered/test_new.py": registered("", "amd"),
    }
    assert covering(project, files, change) == [
        ("test_new.py", "changed", "amd"),
        ("test_cache.py", "named", "cuda"),
    ]


def test_of_equally_close_tests_those_that_run_on_a_pr_come_first(project):
    text = registered("import pkg.router")
    files = {f"test/registered/test_{name}.py": text.replace("quick", "nightly") for name in "abc"}
    found = covering(project, files | {"test/registered/test_z.py": text}, {SOURCE: CODE.replace("1", "2")})
    assert [test for test, _, _ in found] == ["test_z.py", "test_a.py", "test_b.py"]


def test_a_test_gets_at_a_private_change_through_what_the_package_exports(project):
    files = {"test/registered/test_a.py": registered("from pkg import pick_expert")}
    files["test/registered/test_b.py"] = registered("from pkg import version")
    assert covering(project, files, {SOURCE: "_SIZE = 2\n" + CODE}) == [("test_a.py", "imports", "cuda")]


def test_the_test_of_another_file_of_the_same_name_does_not_count(project):
    files = {
        "python/pkg/web/router.py": "",
        "test/registered/pkg/test_router.py": registered("import pkg.web.router"),
    }
    assert covering(project, files, {SOURCE: CODE.replace("1", "2")}) == []


def test_a_subproject_s_own_test_ranks_with_the_registered_ones(project):
    source, use = "python/pkg/video/router.py", "from pkg.video.router import pick_expert\ndef test(): ..."
    files = {f"test/registered/test_{name}.py": registered("import pkg.video.router") for name in "abc"}
    files |= {"python/pkg/video/test/test_own.py": use, "test/manual/test_idle.py": use, source: CODE}
    facts = project.facts(files, {source: CODE.replace("1", "2")}, profile=load_profile("sglang"))
    names = [test.test.rpartition("/")[2] for test in facts.covering_tests]
    assert names == ["test_own.py", "test_a.py", "test_b.py"]


def test_a_green_job_s_suites_come_from_its_workflow(project):
    workflow = """
    name: CI
    jobs:
      kernels: {steps: [run: run_suite --suite quick]}
      build:
        strategy: {matrix: {include: [suite: small, suite: large]}}
        steps:
          - run: run_suite --suite ${{ matrix.suite }}
    """
    jobs = [Job(id=2, name="kernels", state="passed"), Job(id=3, name="build (large)", state="pending")]
    before, after = {".github/workflows/ci.yml": workflow}, {"test/registered/test_a.py": registered("")}
    facts = project.facts(before, after, profile=load_profile("sglang"), run={"jobs": jobs})
    assert [facts.jobs[job.id].suites for job in jobs] == [["kernels", "quick"], ["build", "large"]]


def test_new_flags_are_those_that_nothing_sets(project):
    code = """
    fast = get_bool_env_var(
        "APP_FAST"
    )
    parser.add_argument("--enable-turbo", action="store_true")
    parser.add_argument("--tested-size")
    in_ci = os.environ.get("APP_IN_CI")
    old = os.getenv("APP_OLD")
    on = get_bool_env_var("APP_ON", "true")
    os.environ["APP_EXPORTED"] = "1"
    # os.getenv("APP_PLANNED")

    class Options:
        enable_turbo: bool = False
    """
    before = {"pkg/old.py": "os.getenv('APP_OLD')", ".github/workflows/ci.yml": "env: {APP_IN_CI: 1}"}
    after = {"pkg/new.py": code, "tests/test_a.py": "run(tested_size=1)  # APP_FAST"}
    flags = project.facts(before, after).new_flags
    assert [(flag.name, flag.line) for flag in flags] == [("APP_FAST", 2), ("--enable-turbo", 4)]


def test_neither_a_test_s_own_helper_nor_a_settings_file_s_name_is_a_link(project):
    files = {
        "test/registered/test_a.py": registered("def run_decode(): ..."),
        "test/registered/test_b.py": registered("module.run_decode()"),
        "test/registered/test_c.py": registered("torch.distributed.run_decode()"),
        "test/registered/test_sizes.py": registered(""),
    }
    change = {"csrc/k.cuh": "void run_decode() {}\n", "sizes.toml": "a = 1\n"}
    assert covering(project, files, change) == [("test_b.py", "named", "cuda")]


def test_a_python_test_covers_a_crate_by_name_only_from_within_its_project(project):
    test = "def test():\n    SamplingParams()\n"
    files = {"rust/Cargo.toml": "", "rust/tests/test_binding.py": test, "tests/test_params.py": test}
    facts = project.facts(files, {"rust/src/params.rs": "pub struct SamplingParams {}\n"})
    assert [each.test for each in facts.covering_tests] == ["rust/tests/test_binding.py"]


def test_a_name_leads_to_a_backend_s_own_file_only_on_that_hardware(project):
    files = {
        f"test/registered/test_{each}.py": registered("group.all_gather()", each) for each in ("amd", "cpu")
    }
    change = {"sgl-kernel/csrc/cpu/shm.cpp": "void all_gather() {}\n"}
    assert covering(project, files, change) == [("test_cpu.py", "named", "cpu")]
