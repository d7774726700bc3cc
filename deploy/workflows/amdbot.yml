# The bot with no server. Copy to .github/workflows/ on the default branch, name your CI workflows below,
# and set the repository variables AMDBOT_GIT_URL and AMDBOT_GIT_REF (a commit) to where amdbot lives.
#
# Anyone who can comment starts this with a write token. So it checks nothing out, and the comment's text
# reaches amdbot only through the event file. amdbot decides who may ask.
# History is believed only from this file's own runs, so add no job or step that runs a PR's code.
name: amdbot

on:
  issue_comment:
    types: [created]
  workflow_run:
    workflows: [CI, amdbot smoke] # Their ends refresh a report. Never list this workflow.
    types: [completed] # For the merge gate, add requested and in_progress.
  status: # These two are for CI outside Actions, such as Buildkite.
  check_run:
    types: [completed]
  schedule:
    - cron: "23 * * * *" # Fills history, and refreshes a report whose rerun ended with no event.

permissions: {}

jobs:
  answer:
    # A status whose link has a `#` is of one job. A build may post hundreds, so only the red ones count.
    if: >-
      github.event_name == 'schedule' ||
      contains(fromJSON('["pull_request", "pull_request_target", "merge_group", "workflow_dispatch"]'), github.event.workflow_run.event) ||
      (github.event_name == 'status' && !startsWith(github.event.context, 'amdbot') &&
       (!contains(github.event.target_url, '#') || github.event.state == 'failure' || github.event.state == 'error')) ||
      (github.event_name == 'check_run' && github.event.check_run.app.slug != 'github-actions') ||
      (github.event.issue.pull_request && github.event.comment.user.type != 'Bot' &&
       (contains(github.event.comment.body, format('@{0}', vars.AMDBOT_HANDLE || 'github-actions')) ||
        contains(github.event.comment.body, '@amd-bot')))
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
      actions: write # With `read` there is no `rerun`, `settle` or `smoke`, and old copies of history pile up
      checks: read # `write` for bot.check_run
      contents: read
      issues: read
      pull-requests: write
      statuses: read # `write` for the merge gate
    concurrency:
      group: amdbot-${{ github.event.issue.number || github.event.workflow_run.pull_requests[0].number || github.event.workflow_run.head_sha || github.event.sha || github.event.check_run.head_sha || 'schedule' }}
      queue: max # By default a third command would cancel the second.
    steps:
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Install amdbot
        env:
          AMDBOT_GIT_URL: ${{ vars.AMDBOT_GIT_URL }}
          AMDBOT_GIT_REF: ${{ vars.AMDBOT_GIT_REF }}
        run: pip install --quiet "git+${AMDBOT_GIT_URL:?set this repository variable}@${AMDBOT_GIT_REF:?set this repository variable}"
      - name: Answer
        env:
          GITHUB_TOKEN: ${{ github.token }}
          BUILDKITE_API_TOKEN: ${{ secrets.BUILDKITE_API_TOKEN }} # Optional
          AMDBOT_HOME: ${{ runner.temp }}/amdbot
          AMDBOT_HANDLE: ${{ vars.AMDBOT_HANDLE }}
        run: amdbot action
      - name: Keep history
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v7
        with:
          name: amdbot-history
          path: ${{ runner.temp }}/amdbot/upload/history.db
          if-no-files-found: ignore
          overwrite: true # For a rerun of this workflow.
          retention-days: 14
