# Only a maintainer can start this. The job that runs a method cannot write; the other runs none.
name: reproduce

on:
  workflow_dispatch:
    inputs:
      method:
        description: The name of a method on the leaderboard
        required: true

permissions:
  contents: read

env:
  PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu # torch without CUDA's gigabytes
  METHOD: ${{ inputs.method }}

jobs:
  rerun:
    runs-on: ubuntu-latest
    timeout-minutes: 360
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: python -m pip install '.[real-pairs]'
      - uses: actions/cache/restore@v5 # the private copy that the workflow `leaderboard` pulls
        with:
          path: ~/.cache/repcause/datasets/real-pairs@1.parquet
          key: real-pairs@1
      - run: python -c 'import os, audit_changes as a; a.install(a.requirements_of(os.environ["METHOD"]))'
        env:
          PYTHONPATH: scripts
      - run: repcause audit --reproduce -- "$METHOD"

  mark:
    needs: rerun
    runs-on: ubuntu-latest
    timeout-minutes: 20
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: true
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: python -m pip install .
      - run: python scripts/mark_reproduced.py "$METHOD"
      - name: Push a branch for a maintainer to merge
        run: |
          git add leaderboard
          git -c user.name="$GITHUB_ACTOR" -c user.email="$GITHUB_ACTOR@users.noreply.github.com" \
            commit --message "Mark $METHOD as reproduced"
          git push origin "HEAD:refs/heads/reproduced/$METHOD"
