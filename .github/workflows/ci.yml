name: ci

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

env:
  PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu # torch without CUDA's gigabytes

jobs:
  ci:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: sudo apt-get update -q && sudo apt-get install -qy --no-install-recommends dataset-fashion-mnist texlive-latex-recommended
      - name: Let Chromium start its sandbox, which needs the user namespaces that Ubuntu restricts
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: bash .ci/run
      - name: Check every link of the site, as it will be published
        run: |
          .venv/bin/repcause leaderboard --repository "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
          .venv/bin/python scripts/check_links.py leaderboard "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"

  # The oldest release of each dependency that pyproject.toml allows.
  minimum-versions:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    env:
      UV_TORCH_BACKEND: cpu
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: python -m pip install uv
      - run: uv venv --python "$(command -v python)" "$RUNNER_TEMP/minimum"
      - run: uv pip install --python "$RUNNER_TEMP/minimum" --resolution lowest-direct --editable '.[dev,pretrained,real-pairs]'
      - run: '"$RUNNER_TEMP/minimum/bin/pytest" -n auto --dist worksteal -m "not extra"'
