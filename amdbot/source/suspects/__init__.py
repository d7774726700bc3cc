"""What links each commit of a range to a failure at its end. It reads the diffs and one tree."""
