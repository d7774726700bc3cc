# What the bot's `smoke` starts. Copy to .github/workflows/ on the default branch, and set the repository
# variables AMDBOT_GIT_URL and AMDBOT_GIT_REF (a commit) to where amdbot lives, and AMDBOT_SMOKE_RUNNER to
# the label of a runner with hipcc, torch and Triton, and with what the kernels' package imports.
#
# This runs a PR's code. Give it no secret, no write permission and no cache, and only a runner that you
# would let run that PR's tests.
name: amdbot smoke
# amdbot finds its runs again by these four words, in this order.
run-name: smoke ${{ inputs.name }} ${{ inputs.pr }} ${{ inputs.sha }} ${{ inputs.request }}

on:
  workflow_dispatch:
    inputs:
      name:
        description: The smoke job
        type: choice
        options: [jit-build, transform-parity, gemm-parity]
        required: true
      pr:
        description: The pull request's number
        required: true
      sha:
        description: The commit to check, all 40 characters
        required: true
      request:
        description: One word that names this request
        default: manual
      base:
        description: The branch that the PR is for. With it, the job checks what the change reaches
        default: ""
      files:
        description: Without a base, the files to check as a JSON list. With none, the bundled kernels
        default: "[]"

permissions:
  contents: read
# A dispatched run could otherwise write to the default branch's cache, even with no cache step.
cache-mode: none

jobs:
  smoke:
    runs-on: ${{ vars.AMDBOT_SMOKE_RUNNER || 'self-hosted' }}
    timeout-minutes: 45
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v6
        with:
          ref: ${{ inputs.sha }}
          fetch-depth: 0 # The merge base may lie far back.
          persist-credentials: false
      - name: Get the smoke jobs
        env:
          AMDBOT_GIT_URL: ${{ vars.AMDBOT_GIT_URL }}
          AMDBOT_GIT_REF: ${{ vars.AMDBOT_GIT_REF }}
        run: |
          git init --quiet "$RUNNER_TEMP/amdbot"
          cd "$RUNNER_TEMP/amdbot"
          git fetch --quiet --depth 1 "${AMDBOT_GIT_URL:?set this repository variable}" "${AMDBOT_GIT_REF:?set this repository variable}"
          git checkout --quiet FETCH_HEAD
      - name: Install what reads a change
        if: inputs.base != ''
        # In the checkout, `-m pip` would run a pip.py of the PR's.
        working-directory: ${{ runner.temp }}
        run: python3 -m pip install --quiet --target "$RUNNER_TEMP/packages" "$RUNNER_TEMP/amdbot" apache-tvm-ffi
      - name: Run
        env:
          NAME: ${{ inputs.name }}
          BASE: ${{ inputs.base }}
          FILES: ${{ inputs.files }}
        run: |
          cd "$RUNNER_TEMP/amdbot"
          flag=--impl
          [[ $NAME != jit-build ]] || flag=--source
          python3 -c 'import json, os; [print(f, end="\0") for f in json.loads(os.environ["FILES"])]' > files
          arguments=()
          while IFS= read -r -d '' file; do arguments+=("$flag" "$GITHUB_WORKSPACE/$file"); done < files
          if [[ $BASE ]]; then
            cd "$RUNNER_TEMP/packages"
            export PYTHONPATH=$PWD${PYTHONPATH:+:$PYTHONPATH}
            arguments=(--git "$GITHUB_WORKSPACE" --base "refs/remotes/origin/$BASE" --head HEAD)
          fi
          python3 -m kernels_smoke "$NAME" "${arguments[@]}" --json > "$RUNNER_TEMP/result.json"
      - if: always()
        uses: actions/upload-artifact@v7
        with:
          name: amdbot-smoke
          path: ${{ runner.temp }}/result.json
