# Rebuilds the pages from the merged results. It may write, so it runs no submitted code.
name: leaderboard

on:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: write

# One run at a time. Each takes main as it is by then, so it covers every merge that waited.
concurrency:
  group: leaderboard
  cancel-in-progress: false

env:
  PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu # torch without CUDA's gigabytes

jobs:
  rebuild:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v6
        with:
          ref: main
          persist-credentials: true
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: python -m pip install .
      - name: Rebuild and push
        run: |
          git config user.name "$GITHUB_ACTOR"
          git config user.email "$GITHUB_ACTOR@users.noreply.github.com"
          scripts/push_pages.sh python
      - uses: actions/cache@v5 # for the audits, which get no secret
        if: vars.REAL_PAIRS_REPO
        with:
          path: ~/.cache/repcause/datasets/real-pairs@1.parquet
          key: real-pairs@1
      - run: repcause data pull --repo "$REPO" real-pairs
        if: vars.REAL_PAIRS_REPO
        env:
          REPO: ${{ vars.REAL_PAIRS_REPO }}
          HF_TOKEN: ${{ secrets.REAL_PAIRS_TOKEN }}
