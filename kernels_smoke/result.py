"""What a smoke job finds, and the two ways in which a check ends early."""

from dataclasses import dataclass, field, replace
from typing import Literal

Status = Literal["pass", "fail", "could_not_run"]
Mode = Literal["compiled", "interpreted", "device"]

FURTHEST_FIRST: list[Mode] = ["device", "interpreted", "compiled"]
SET_UP = "set-up"
MAX_SUMMARY = 500
MAX_OUTPUT = 8_000


class Stop(Exception):
    """Ends a check, or the job if no check is under way."""

    status: Status

    def __init__(self, detail: str, output: str = "") -> None:
        super().__init__(detail)
        self.output = output

    def as_check(self, name: str, mode: Mode | None = None) -> "Check":
        ran = self.status == "fail"
        return Check(name, self.status, str(self), mode if ran else None, self.output)


class Failed(Stop):
    """The code under test is wrong, or something hung or crashed."""

    status = "fail"


class CouldNotRun(Stop):
    """Nothing was learned about the code. The message says what to install or change."""

    status = "could_not_run"


@dataclass(frozen=True)
class CompilerError:
    """At a line of the repository, whose text is `code`."""

    path: str
    line: int
    message: str
    code: str


@dataclass
class Check:
    name: str
    status: Status
    detail: str = ""
    mode: Mode | None = None
    output: str = ""
    seconds: float = 0.0
    expected_failure: bool = False
    classified: dict[str, str] | None = None
    error: CompilerError | None = None

    def expecting(self, error: str) -> "Check":
        """As a stage of a reproduction, which passes only by failing with this error."""
        if self.status == "could_not_run":
            return self
        if self.status == "fail" and error in self.detail:
            return replace(self, status="pass", expected_failure=True)
        return replace(self, status="fail", detail=f'expected "{error}", but got: {self.detail or "a pass"}')


@dataclass(frozen=True)
class Apart:
    """Something that does not build, and that the change is not held to."""

    name: str
    reason: str


@dataclass
class Result:
    job: str
    toolchain: str | None = None
    target: str | None = None
    checks: list[Check] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    apart: list[Apart] = field(default_factory=list)
    sample: str | None = None
    """How much was checked, where that is not everything."""

    def having(self, status: Status) -> list[Check]:
        return [check for check in self.checks if check.status == status]

    @property
    def status(self) -> Status:
        if self.having("fail"):
            return "fail"
        return "pass" if self.checks and not self.having("could_not_run") else "could_not_run"

    @property
    def exit_code(self) -> int:
        return {"pass": 0, "fail": 1, "could_not_run": 2}[self.status]

    @property
    def mode(self) -> Mode | None:
        reached = {check.mode for check in self.checks}
        return next((mode for mode in FURTHEST_FIRST if mode in reached), None)

    @property
    def summary(self) -> str:
        total, alike = len(self.checks), self.having(self.status)
        if self.status == "pass":
            reproduced = any(check.expected_failure for check in self.checks)
            passed = f"{total} of {total} checks passed{': the incident was reproduced' * reproduced}"
            apart = self.apart and f"{len(self.apart)} listed apart"
            return "; ".join(part for part in (passed, apart, self.sample) if isinstance(part, str))
        if [check.name for check in self.checks] == [SET_UP]:
            return _one_line(self.checks[0].detail)
        verb = "failed" if self.status == "fail" else "could not run"
        first = "".join(f". {check.name}: {check.detail}" for check in alike[:1])
        return _one_line(f"{len(alike)} of {total} checks {verb}{first}")


def _one_line(text: str) -> str:
    return " ".join(text.split())[:MAX_SUMMARY]
