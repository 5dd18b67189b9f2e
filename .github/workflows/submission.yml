# A submission is code from a stranger, so it runs without secrets and without write permission.
# The base branch's code judges it. A change to this file needs a code owner's review.
name: submission

on:
  pull_request:
    paths: ["submissions/**", "leaderboard/results/**"]

permissions:
  contents: read

env:
  PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu # torch without CUDA's gigabytes

jobs:
  audit:
    runs-on: ubuntu-latest
    timeout-minutes: 360
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 2 # the merge, whose first parent is the base branch as it is now
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Install the base branch's repcause
        run: |
          git worktree add --detach "$RUNNER_TEMP/base" HEAD^1
          python -m pip install "$RUNNER_TEMP/base[real-pairs]"
          cp "$RUNNER_TEMP/base/scripts/audit_changes.py" "$RUNNER_TEMP"
          git worktree remove --force "$RUNNER_TEMP/base" # it holds the frozen files and all answers
      - uses: actions/cache/restore@v5 # the private copy that the workflow `leaderboard` pulls
        with:
          path: ~/.cache/repcause/datasets/real-pairs@1.parquet
          key: real-pairs@1
      - run: python -P "$RUNNER_TEMP/audit_changes.py" HEAD^1 --install-requirements
