"""The services that host code and run CI: the protocols that they meet, and a folder for each."""

from amdbot.providers.checkout import checkout_repository
from amdbot.providers.errors import BudgetSpent, RateLimited, Refused, RunInProgress, Temporary
from amdbot.providers.log_cache import LogCache, MissingLog, file_stem
from amdbot.providers.protocols import CiProvider, Comment, Forge, Providers, Target
from amdbot.providers.repositories import repository_name
