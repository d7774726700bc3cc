"""From a log's bytes to its failures and test results."""

from amdbot.logs.input.files import LogFile, find_logs
from amdbot.logs.lookup import lines_between, lines_holding
from amdbot.logs.reader import LogReader, LogRequest
