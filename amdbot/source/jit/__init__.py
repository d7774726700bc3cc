"""The modules that a repository's Python compiles at run time, and those of them that a change reaches."""
