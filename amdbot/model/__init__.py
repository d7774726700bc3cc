"""The values that pass between the parts. Text called *prose* follows `amdbot.prose`."""

from amdbot.model.advice import Advice, Opinion, Quotation, Usage
from amdbot.model.base import Id, Value
from amdbot.model.change import Change, ChangedFile, Commit, FileStatus, PullRequest
from amdbot.model.ci import BRANCH_EVENTS, RED_STATES, Annotation, Check, Job, JobState, Run, Snapshot, Step
from amdbot.model.classes import FailureClass, Trait, classes_with, title_of
from amdbot.model.evidence import Evidence
from amdbot.model.experiments import Experiment
from amdbot.model.failure import (
    Checkout,
    Failure,
    Frame,
    Line,
    LogReading,
    Measurement,
    Outcome,
    TestResult,
    Threshold,
)
from amdbot.model.history import HistoryFacts, PastResult
from amdbot.model.identity import TestId
from amdbot.model.merge_gate import GATE_CHECK, QUEUE_CHECK, GateState, MergeGate
from amdbot.model.overrides import Dispute, Issue, KnownIssue
from amdbot.model.reasons import Kind, Location, Reason
from amdbot.model.report import (
    Coverage,
    EarlierFailure,
    Group,
    JobLink,
    JobReport,
    JudgedFailure,
    NextStep,
    Related,
    Report,
    Row,
    SmokeResult,
    Summary,
    Verdict,
)
from amdbot.model.signature import REPETITION, ErrorLine, Signature
from amdbot.model.source import (
    Call,
    Collection,
    CoveringTest,
    DependentStep,
    DroppedTest,
    Edit,
    FailureFacts,
    FrameHit,
    JobFacts,
    JobInput,
    Mention,
    NewFlag,
    PortabilityFinding,
    Registration,
    Route,
    SourceFacts,
)
