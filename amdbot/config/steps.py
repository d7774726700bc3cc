"""The profile's `[steps]`: where a pipeline declares its steps, each with the files that it depends on."""

from amdbot.config.section import Section


class Steps(Section):
    files: list[str] = []
    """YAML files with a list of `steps`. With none, no steps are read."""
    workflow: str = ""
    """The run that has these steps, for the patterns of `backends`."""
    dependencies: str = "source_file_dependencies"
    """A step's key for the files and folders that it depends on."""
    workspace: str = ""
    """Where the repository lies when a step runs."""
    working_dir: str = ""
    """Where a step's commands run, unless it names a place."""
    mirrors: dict[str, str] = {}
    """By key under a step's `mirror`, the label of a copy that has none, with `{label}` and `{device}`."""
