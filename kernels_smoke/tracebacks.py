"""Reads a worker's exception: is the code wrong, or is this machine not equipped for it?"""

import traceback
from pathlib import Path
from types import TracebackType

from kernels_smoke.result import MAX_OUTPUT, CouldNotRun, Failed, Stop

_OUR_PACKAGES = (__package__, f"{__package__}.parity")
_NEEDS_GPU = "this code needs a GPU, and a build of torch for it"
_REMEDIES = {
    **dict.fromkeys(
        ["not compiled with CUDA", "no NVIDIA driver", "No HIP GPUs", "No CUDA GPUs"], _NEEDS_GPU
    ),
    "cannot open shared object file": "install that library",
    "Failed to find C compiler": "install gcc, which Triton needs for its launchers",
    "CUDA out of memory": "free the GPU's memory",
    "HIP out of memory": "free the GPU's memory",
    "no known parent package": "this file needs its package: give --impl as MODULE:FUNCTION",
}


def explain(error: BaseException) -> Stop:
    if isinstance(error, Stop):
        return error
    frames = _past_our_frames(error.__traceback__)
    output = "".join(traceback.format_exception(type(error), error, frames))[-MAX_OUTPUT:]
    if isinstance(error, ModuleNotFoundError):
        if error.name in ("torch", "triton", "numpy"):
            return CouldNotRun(f"{error.name} is not installed: pip install torch triton numpy")
        return CouldNotRun(f"{error}: install it, or add its folder to PYTHONPATH", output)

    interpreting = type(error).__name__ == "InterpreterError"
    # Triton wraps the error that says what is wrong in one that only quotes the source.
    while error.__cause__:
        error = error.__cause__
    message = str(getattr(error, "error_message", None) or error)
    first_line = (message.strip().partition("\n")[0] or _statement(error))[:300]
    cause = f"{type(error).__name__}: {first_line}".removesuffix(": ")
    if remedy := next((remedy for sign, remedy in _REMEDIES.items() if sign in message), None):
        return CouldNotRun(f"{remedy} ({cause})", output)
    if interpreting and not isinstance(error, AssertionError):
        # The interpreter refuses some valid kernels. An invalid one fails where it is compiled.
        return CouldNotRun(f"Triton's interpreter cannot run this kernel ({cause}): use a GPU", output)
    return Failed(f"raised {cause}", output)


def _past_our_frames(frames: TracebackType | None) -> TracebackType | None:
    while frames and frames.tb_next and frames.tb_frame.f_globals.get("__package__") in _OUR_PACKAGES:
        frames = frames.tb_next
    return frames


def _statement(error: BaseException) -> str:
    """A bare `assert` has no message, and its own text says the most."""
    frames = traceback.extract_tb(error.__traceback__)[-1:]
    return "".join(f"{frame.line} ({Path(frame.filename).name}:{frame.lineno})" for frame in frames)
