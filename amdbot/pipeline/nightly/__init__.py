"""`explain --record`: local logs go into history as nights of the default branch."""

from amdbot.pipeline.nightly.record import Nightly

__all__ = ["Nightly"]
