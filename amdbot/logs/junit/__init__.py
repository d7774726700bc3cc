"""Reads JUnit XML reports, alone or as an addition to their job's log."""
