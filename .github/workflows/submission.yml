# A submission is code from a stranger, so it runs without secrets and without write permission.
name: submission

on:
  pull_request:
    paths: ["submissions/**", "leaderboard/**"]

permissions:
  contents: read

jobs:
  audit:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: pip install --editable .
      - run: python scripts/audit_changes.py "$BASE" --install-requirements
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
