# A tag such as v0.3.0 goes to PyPI by trusted publishing, so no token is stored.
# The job that builds cannot publish, and the one that publishes runs none of our code.
name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

env:
  PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu # torch without CUDA's gigabytes

jobs:
  build:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: python -m pip install build .
      - run: python scripts/check_release.py "$GITHUB_REF_NAME"
      - run: repcause leaderboard # the wheel ships its scores
      - run: scripts/test_wheel.sh "$(command -v python)"
      - run: python -m build
      - uses: actions/upload-artifact@v7
        with:
          name: dist
          path: dist

  publish:
    needs: build
    runs-on: ubuntu-latest
    timeout-minutes: 10
    environment: pypi
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          name: dist
          path: dist
      - uses: pypa/gh-action-pypi-publish@release/v1
