"""Finds the tests of a file that no test imports, since it is loaded by name."""
