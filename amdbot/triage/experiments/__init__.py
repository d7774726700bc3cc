"""Settles open rows: what the repeats and controls of a failure show, and which to run next."""
