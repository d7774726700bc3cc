"""One comment command a file, each with `answer(session, task)` and a line in `commands.VERBS`."""
