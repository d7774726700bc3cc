"""Runs `python -m amdbot` in forks of one process that has already imported most of it.

Most of a short command's time goes to imports and to compiling rules and templates. Each fork is still a
process of its own, with its own arguments, folder and environment, and exits as Python does.
"""

import gc
import json
import os
import pkgutil
import re
import runpy
import signal
import subprocess
import sys
import threading
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

NOT_PRELOADED = (
    "amdbot.__main__",
    "amdbot.advisor.claude",
    "amdbot.demo.web",
    "amdbot.mcp",
    "amdbot.service",
)
"""Few commands need these, and their libraries take seconds to import."""


class ForkServer:
    def __init__(self):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        # -P keeps this folder off the module path.
        self._server = subprocess.Popen([sys.executable, "-P", __file__], **pipes)
        self._started_with, self._turn = _read_at_start(os.environ), threading.Lock()

    def can_run(self, env):
        return _read_at_start(env) == self._started_with

    def close(self):
        self._server.communicate()

    def run(self, arguments, cwd, env, timeout):
        """Like `subprocess.run`, with no input and with the output as text. One runs at a time."""
        with self._turn, TemporaryDirectory() as folder:
            files = [os.devnull, f"{folder}/stdout", f"{folder}/stderr"]
            print(json.dumps([arguments, str(cwd), env, timeout, files]), file=self._server.stdin, flush=True)
            code = int(self._server.stdout.readline())
            stdout, stderr = (Path(file).read_text("utf-8") for file in files[1:])
        if code == -signal.SIGALRM:
            raise subprocess.TimeoutExpired(arguments, timeout, stdout, stderr)
        return subprocess.CompletedProcess(arguments, code, stdout, stderr)


def _read_at_start(env):
    """The variables that a fork would not heed, since Python reads them as it starts."""
    return {name: value for name, value in env.items() if re.match("PYTHON|LANG|LC_|TZ", name)}


def _preload(package):
    for module in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
        if module.name not in NOT_PRELOADED and hasattr(loaded := import_module(module.name), "__path__"):
            _preload(loaded)


def _warm_up():
    """Loads and compiles what the first triage in a process does: rules, patterns, grammars and templates."""
    from amdbot import demo, render

    for name in demo.EXAMPLE_NAMES:
        demo.example_report(name)
    render.compile_templates()
    import_module("httpcore")


def _next_fork():
    """Returns in each fork, with its request. The server itself exits when its input ends."""
    for line in sys.stdin:
        if not (child := os.fork()):
            return json.loads(line)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
    sys.exit()


def _become_amdbot(arguments, cwd, env, timeout, files):
    for descriptor, file in enumerate(files):
        os.dup2(opened := os.open(file, os.O_RDWR | os.O_CREAT), descriptor)
        os.close(opened)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    signal.alarm(timeout)
    sys.argv[1:] = arguments
    sys.modules["tempfile"].tempdir = None
    runpy.run_module("amdbot", run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    _preload(import_module("amdbot"))
    _warm_up()
    gc.freeze()
    _become_amdbot(*_next_fork())
