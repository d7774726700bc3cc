"""Each test runner's habits: how its log names a case, and how it prints a failed one."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property, lru_cache

from amdbot.logs.junit.document import Case, Document, Problem
from amdbot.model import Outcome, TestId
from amdbot.model.selection import Selection

_COLLECTED_SUFFIXES = ("rst", "txt", "md", "yaml", "yml", "ipynb")
_GO_MARKS_ONLY = r"(?:(?:===|---) [A-Z]+\b.*+\n?)++"
_GO_NOT_BUILT = re.compile(r"(?m)^FAIL\t.* \[(?:build|setup) failed\]")
_SCRIPT = r"\S+\.[cm]?[jt]sx?"


class Runner:
    """Surefire and Gradle, and any tool that is not known."""

    def __init__(self, document: Document) -> None:
        self.document = document

    def unlisted_errors(self) -> bool:
        """Whether the report counts errors beside the failures that it lists."""
        return False

    def test(self, case: Case) -> TestId:
        # The log has neither JUnit 5's `()` nor its parameters.
        method = re.match(r"(\w+)[(\[{]\S*(?:, \S+)*$", case.name)
        name = method[1] if method and "." in case.classname else case.name
        owner = case.classname or case.suite
        is_whole = not owner or name == owner or name.startswith(f"{owner}.")
        return TestId(name if is_whole else f"{owner}.{name}" if name else owner)

    def file(self, case: Case, test: TestId) -> str:
        """The file whose result the case is a part of."""
        return case.file

    def selection(self, case: Case, test: TestId) -> Selection | None:
        """How to run the case again. A JVM's report does not say which build tool wrote it."""
        named = re.match(r"(?P<indexed>\w+)\[|(?P<method>\w+)(?:$|[({])", case.name)
        if not (named and re.fullmatch(r"(?:[a-z_]\w*\.)+[A-Z][\w$]*", case.classname)):
            return None
        return Selection(fields={"class": case.classname, str(named.lastgroup): named[1] or named[2]})

    def outcome(self, case: Case) -> Outcome:
        if case.problems or case.status in ("fail", "failed", "failure", "error"):
            return "failed"
        if case.status == "disabled" or (case.status == "notrun" and not case.skipped):
            return "disabled"
        return "skipped" if case.skipped or case.status in ("skipped", "ignored") else "passed"

    def after_retries(self, outcomes: list[Outcome]) -> Outcome | None:
        """How several cases of one name ended, if they are known to be attempts. They may be two tests."""
        return None

    def printed(self, test: TestId, case: Case) -> Iterator[str]:
        """The failed case, in lines that the log reader knows."""
        yield f"JUnit case: {test}"
        yield from self.details(case)

    def details(self, case: Case) -> Iterator[str]:
        said = [text for problem in case.problems if (text := self.text(problem))]
        yield from said
        if case.output:
            yield from ["----- Captured output -----"] * bool(said) + [case.output]

    def text(self, problem: Problem) -> str:
        """Some tools keep the message out of the text, which then holds only the stack."""
        start = "".join(problem.message.split())[:20]
        repeats = start in "".join(problem.text.split())
        return problem.text if repeats else f"{problem.message}\n{problem.text}".strip()


class Pytest(Runner):
    def test(self, case: Case) -> TestId:
        # A file that could not be collected has only a name.
        dotted, name = (case.classname, case.name) if case.classname else (case.name, None)
        # A name with a dot in it shows only where the report gives the path elsewhere.
        named = (path for each in case.problems for path in re.findall(r"(?m)^(\S+\.py):\d+:", each.text))
        file, classes = _python_file(dotted, (case.file, *dict.fromkeys(named)))
        return TestId.of(file, *classes, name)

    def file(self, case: Case, test: TestId) -> str:
        return test.file

    def after_retries(self, outcomes: list[Outcome]) -> Outcome | None:
        """pytest-rerunfailures writes a failed attempt as a pass. Two failures are call and teardown."""
        is_undone_by_a_skip = "failed" in outcomes and outcomes[-1] == "skipped"
        return None if set(outcomes) == {"failed"} or is_undone_by_a_skip else outcomes[-1]

    def printed(self, test: TestId, case: Case) -> Iterator[str]:
        yield f"JUnit case: {test}" if test.case else f"___ ERROR collecting {test} ___"
        yield from self.details(case)

    def text(self, problem: Problem) -> str:
        if re.search(r"(?m)^E |^Traceback \(most", problem.text):
            return problem.text
        # With --tb=no or --tb=line, the message is all.
        message = re.sub(r'(?s)^failed on \w+ with "(.*)"$', r"\1", problem.message)
        return "\n".join([*(f"E   {line}" for line in message.splitlines()), problem.text])


class GoogleTest(Runner):
    def test(self, case: Case) -> TestId:
        return TestId(f"{case.classname}.{case.name}")

    def printed(self, test: TestId, case: Case) -> Iterator[str]:
        yield f"[ RUN      ] {test}"
        for problem in case.problems:
            place, _, rest = (problem.text or problem.message).partition("\n")
            yield f"{place}: Failure\n{rest}\n"
        yield f"[  FAILED  ] {test} (0 ms)"


class CTest(Runner):
    def test(self, case: Case) -> TestId:
        return TestId(case.name)

    def selection(self, case: Case, test: TestId) -> Selection | None:
        return Selection(runner="ctest", fields={"test": case.name})

    def outcome(self, case: Case) -> Outcome:
        """A test that could not start is listed as skipped, and fails the run."""
        could_not_start = case.skipped and not case.skipped.message.startswith(("SKIP_", "Disabled"))
        return "failed" if could_not_start else super().outcome(case)

    def printed(self, test: TestId, case: Case) -> Iterator[str]:
        said = "Not Run" if case.skipped else "".join(each.message for each in case.problems[:1]) or "Failed"
        is_crash = said not in ("Not Run", "Failed", "Timeout") and "regular expression" not in said
        if is_crash:
            yield from [f"JUnit case: {test}", case.output, said.replace("SEGFAULT", "Segmentation fault")]
        else:
            yield from [f"Test #1: {test} ...***{said}   {case.seconds or 0:.2f} sec", case.output]


class Nextest(Runner):
    def test(self, case: Case) -> TestId:
        return TestId(case.name)

    def selection(self, case: Case, test: TestId) -> Selection | None:
        binary = {"binary": case.classname} if re.fullmatch(r"\w[\w:/-]*", case.classname) else {}
        return Selection(runner="nextest", fields={"name": test} | binary)

    def details(self, case: Case) -> Iterator[str]:
        """The output repeats the panic, between the lines of a test harness of its own."""
        said = [problem.text for problem in case.problems if "panicked at" in problem.text]
        harness = r"(?m)^(?:running \d+ tests?|test .* \.\.\. .*|test result: .*|failures:(?:\n    \S+)?)$"
        yield from said or [*map(self.text, case.problems), re.sub(harness, "", case.output)]


class Gotestsum(Runner):
    def test(self, case: Case) -> TestId:
        """A package that failed outside its tests is listed as `TestMain`."""
        return TestId(case.suite if case.name == "TestMain" else case.name)

    def selection(self, case: Case, test: TestId) -> Selection | None:
        name = {} if case.name == "TestMain" else {"name": case.name}
        return Selection(runner="go", fields={"package": case.suite} | name)

    def after_retries(self, outcomes: list[Outcome]) -> Outcome | None:
        """Failures are listed first, whenever they came. Reruns end at a test's first pass."""
        if not (self._may_rerun and "failed" in outcomes):
            return None
        return "passed" if "passed" in outcomes else "failed"

    def unlisted_errors(self) -> bool:
        """Older releases list no case for a package that does not compile, and only count its errors."""
        texts = (problem.text for case in self.document.cases for problem in case.problems)
        return self.document.counts_errors and not any(map(_GO_NOT_BUILT.search, texts))

    @cached_property
    def _may_rerun(self) -> bool:
        """`-count` repeats every test of every package. Nothing is rerun after a panic."""
        cases = self.document.cases
        runs = Counter((case.suite, case.name) for case in cases if case.name != "TestMain")
        panicked = any(re.search(r"(?m)^panic: ", each.text) for case in cases for each in case.problems)
        return 1 in runs.values() and not panicked

    def printed(self, test: TestId, case: Case) -> Iterator[str]:
        texts = [problem.text for problem in case.problems]
        if case.name != "TestMain" and all(re.fullmatch(_GO_MARKS_ONLY, text) for text in texts):
            return  # One of its subtests failed.
        is_cut_off = any(
            "\npanic: test timed out" in text and f"=== RUN   {test}\n" in text for text in texts
        )
        if not (is_cut_off or any(f"--- FAIL: {test} " in text for text in texts)):
            yield f"JUnit case: {test}"
        if any(map(_GO_NOT_BUILT.search, texts)):
            yield f"error: could not compile `{test}`"
        yield from texts


class Jest(Runner):
    def test(self, case: Case) -> TestId:
        if case.classname == "Test suite failed to run":
            return TestId(case.name)
        # Only the outermost `describe` can be told from the title: the suite is named after it.
        title, outermost = case.name.strip(), f"{case.suite} "
        if case.name.startswith(outermost):
            title = f"{case.suite} › {title.removeprefix(outermost)}"
        return TestId.of(_script(case), title)

    def file(self, case: Case, test: TestId) -> str:
        return _script(case)

    def selection(self, case: Case, test: TestId) -> Selection | None:
        name = test.case if test.case or _script(case) or re.fullmatch(_SCRIPT, test) else test
        return Selection(runner="jest", fields={"test": test.file} | ({"name": name} if name else {}))

    def printed(self, test: TestId, case: Case) -> Iterator[str]:
        # A suite that failed to load is listed again, with the error's fields as JSON.
        if test.case or not any(problem.text.startswith('{"') for problem in case.problems):
            yield from super().printed(test, case)


class Vitest(Runner):
    def test(self, case: Case) -> TestId:
        return TestId.of(case.classname, None if case.name == case.classname else case.name)

    def file(self, case: Case, test: TestId) -> str:
        return case.classname

    def selection(self, case: Case, test: TestId) -> Selection | None:
        name = {"name": test.case} if test.case else {}
        return Selection(runner="vitest", fields={"test": test.file} | name)


def runner_of(document: Document) -> Runner:
    cases = [case for case in document.cases if case.name]
    by_name = {"jest tests": Jest, "vitest tests": Vitest, "nextest-run": Nextest, "AllTests": GoogleTest}
    if document.name in by_name:
        return by_name[document.name](document)
    if "go.version" in document.properties:
        return Gotestsum(document)
    if cases and all(case.status and case.classname == case.name for case in cases):
        return CTest(document)
    is_python = (
        case.suite == "pytest" or re.search(r"(?:^|\.)test_\w+(?:\.|$)", case.classname) for case in cases
    )
    return Pytest(document) if document.name == "pytest tests" or any(is_python) else Runner(document)


def _script(case: Case) -> str:
    named = (name for name in (case.classname, case.suite) if re.fullmatch(_SCRIPT, name))
    return case.file or next(named, "")


@lru_cache(maxsize=64)
def _python_file(dotted: str, paths: tuple[str, ...]) -> tuple[str, list[str]]:
    """pytest writes `tests/test_a.py::TestB` as `tests.test_a.TestB`. This gives the path and the classes."""
    for path in (each.replace("\\", "/") for each in paths if each):
        module = path.removesuffix(".py").replace("/", ".")
        if f"{dotted}.".startswith(f"{module}."):
            return path, dotted[len(module) :].split(".")[1:]
    parts = re.findall(r"(?:(?<![^.])\.)?[^.]+", dotted)
    if len(parts) > 1 and parts[-1] in _COLLECTED_SUFFIXES:
        return f"{'/'.join(parts[:-1])}.{parts[-1]}", []
    end = len(parts)
    while end > 1 and parts[end - 1].lstrip("_")[:1].isupper() and not parts[end - 1].endswith("_test"):
        end -= 1
    return f"{'/'.join(parts[:end])}.py", parts[end:]
