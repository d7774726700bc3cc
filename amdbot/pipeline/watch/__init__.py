"""Follows a commit's CI until it ends, for `amdbot triage --watch`."""
