"""Settings from the environment, a repository's profile, and the data in `classifiers/`."""

from amdbot.config.profile import Backend, Jobs, Paths, Portability, Profile
from amdbot.config.profile_files import (
    MAX_PROFILE_BYTES,
    REPOSITORY_PROFILE,
    load_profile,
    repository_profile,
)
from amdbot.config.section import Section, matches
from amdbot.config.settings import FromEnvironment, Settings
from amdbot.config.toml_files import bundled_names, knowledge, parse_toml, read_bundled
