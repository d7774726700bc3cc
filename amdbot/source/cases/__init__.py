"""The test cases of a file: which a change drops, and which a runner collects."""
