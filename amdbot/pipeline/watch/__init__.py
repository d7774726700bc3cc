"""Follows a commit's CI until it ends, for `amdbot triage --watch`."""

from amdbot.pipeline.watch.watcher import Ending, Watcher
