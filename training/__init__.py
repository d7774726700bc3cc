"""Trains the ranker that picks a failure's line. See `python -m training --help`."""
