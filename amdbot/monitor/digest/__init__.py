"""The digest for the person on duty: `read` asks history, `message` words it, and `chat` posts it."""
