"""A small repository with a CUDA-to-HIP shim, and ways to check changes to it."""

import os
import subprocess

from amdbot.config import repository_profile
from amdbot.source import Repository, parse_diff
from amdbot.source.portability import check_portability

PROFILE_TEXT = """
[registry]
files = ["test/*.py"]
call = "register_{hardware}_ci"

[portability]
unhipified = ["jit/*"]
shims = ["*/shim.cuh"]
include_dirs = ["jit/include"]
aliases = ["cudaError_t", "cudaGetLastError"]
"""
PROFILE = repository_profile(PROFILE_TEXT.encode())
KERNEL, SHIM = "jit/csrc/kernel.cuh", "jit/include/shim.cuh"
SHIM_TEXT = """\
#pragma once
#ifndef USE_ROCM
#include <cuda_runtime.h>
#define HAS_CLUSTERS (__CUDA_ARCH__ >= 900)
#else
#include <hip/hip_runtime_api.h>
using cudaError_t = hipError_t;
#define cudaGetLastError hipGetLastError
#define HAS_CLUSTERS 0
#endif
"""
ROCM_ARM = "#ifdef USE_ROCM\nconstexpr int kWave = 64;\n#endif\n"


class Project:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()
        self.git("init", "-q", "-b", "main")
        self.commit({SHIM: SHIM_TEXT})

    def git(self, *arguments):
        identity = ["-c", "user.name=example-author", "-c", "user.email=author@example.com"]
        env = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull}
        command = ["git", *identity, *arguments]
        return subprocess.run(command, cwd=self.folder, env=env, check=True, capture_output=True).stdout

    def commit(self, files):
        """None removes a file."""
        for path, text in files.items():
            file = self.folder / path
            file.parent.mkdir(parents=True, exist_ok=True)
            file.unlink() if text is None else file.write_bytes(text.encode())
        self.git("add", "--all")
        self.git("commit", "-q", "-m", "Change")
        return self

    def check(self, alter=lambda change: change):
        """The last commit, with the tree."""
        with Repository.local(self.folder) as repository:
            change = repository.change("HEAD^", "HEAD")
            head, base = repository.tree(change.head_sha), repository.tree(change.base_sha)
            return check_portability(alter(change), PROFILE, head, base)

    def check_patch(self):
        return check_portability(parse_diff(self.git("diff", "HEAD^", "HEAD"), "diff"), PROFILE, None)


def brief(entries):
    return [(entry.level, entry.line, entry.subject) for entry in entries]
