# Compiles the JIT kernels that a PR reaches for ROCm, on a hosted runner with no GPU, secret or write permission.
# Copy to .github/workflows/, fit `paths` to the repository, and fill in where amdbot lives.
name: amdbot jit-build

on:
  pull_request:
    paths: ["python/sglang/kernels/**", "python/sglang/jit_kernel/**", ".github/amdbot.toml"]

# Written here because a fork's PR may not get the repository's variables.
env:
  AMDBOT_GIT_URL: ""
  AMDBOT_GIT_REF: "" # A commit

permissions:
  contents: read

concurrency:
  group: amdbot-jit-build-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  jit-build:
    runs-on: ubuntu-latest
    container: python:3.12-bookworm
    timeout-minutes: 30
    defaults:
      run:
        shell: bash
    steps:
      # The PR's merge commit, and its parents: the first is the base.
      - uses: actions/checkout@v6
        with:
          fetch-depth: 2
          persist-credentials: false
      - name: Get amdbot
        run: |
          git init --quiet "$RUNNER_TEMP/amdbot"
          cd "$RUNNER_TEMP/amdbot"
          git fetch --quiet --depth 1 "${AMDBOT_GIT_URL:?set it in this file}" "${AMDBOT_GIT_REF:?set it in this file}"
          git checkout --quiet FETCH_HEAD
      - name: Install
        run: |
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
          pip install --quiet "$RUNNER_TEMP/amdbot" apache-tvm-ffi
          "$RUNNER_TEMP/amdbot/deploy/install-hipcc.sh" /opt/rocm
      - name: Build
        # Exit 2 says that something was not checked. That gets a warning, since it is not the PR's fault.
        run: amdbot smoke jit-build --git . --base HEAD^1 --head HEAD --annotate || test $? = 2
