# Runs one CI job, or some of its tests, at a commit of the base branch, for `settle` and `bisect`.
# Copy to .github/workflows/ on the default branch, and name it in .github/amdbot.toml:
#
#   [[experiments.dispatch]]
#   workflow = "amdbot-control.yml"
#   jobs = ["ci / unit*"]
#
# Then give it the runner, the set-up and the test command of those jobs. A control that is set up
# otherwise proves nothing. Jobs that are set up in another way get a copy and an entry of their own.
#
# The tests' names come from a PR's log, so they reach the shell only through the environment.
name: amdbot control
run-name: amdbot control ${{ inputs.key }} ${{ inputs.job }} # amdbot finds the run again by its key.

on:
  workflow_dispatch:
    inputs:
      sha:
        description: A commit of the base branch, in full
        required: true
      job:
        description: The name of the job that this stands in for
        required: true
      tests:
        description: One test a line, or none for the whole job
        default: ""
      key:
        description: Tells this run from others
        required: true

permissions:
  contents: read

jobs:
  control:
    name: ${{ inputs.job }}
    runs-on: ubuntu-latest # The same labels as the job's.
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          ref: ${{ inputs.sha }}
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Install
        run: pip install --editable . pytest
      - name: Test
        env:
          TESTS: ${{ inputs.tests }}
        shell: bash
        run: |
          mapfile -t tests < <(printf '%s' "$TESTS")
          python -m pytest -v "${tests[@]}"
