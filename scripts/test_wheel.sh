#!/usr/bin/env bash
# Build the wheel and use it from outside the checkout, with no network.
# It borrows the dependencies of PYTHON's environment, so that torch is not installed twice.
set -euo pipefail
python=${1:?usage: scripts/test_wheel.sh PYTHON}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

"$python" -m pip wheel --quiet --no-deps --wheel-dir "$scratch" "$(dirname "$0")/.."
[ "$(cat "$scratch"/*.whl | wc -c)" -lt 60000000 ] || { echo "The wheel exceeds 60 MB."; exit 1; }
"$python" -m venv --without-pip "$scratch/env"
"$python" -m pip --python "$scratch/env/bin/python" install --quiet --no-deps "$scratch"/*.whl
site='import sysconfig; print(sysconfig.get_path("purelib"))'
"$python" -c "$site" > "$("$scratch/env/bin/python" -c "$site")/dependencies.pth"

cd "$scratch"
export PATH="$scratch/env/bin:$PATH" REPCAUSE_HOME="$scratch/home" HF_HUB_OFFLINE=1
unset PYTHONPATH
python -c "
import numpy as np, repcause, sys
assert repcause.__file__.startswith(sys.prefix), repcause.__file__
x = np.random.RandomState(0).uniform(-2, 2, (500, 3))
np.save('x.npy', x), np.save('y.npy', x**2)"
repcause data verify
repcause data list
repcause infer x.npy y.npy | grep "^Decided: .* x.* causes y"
repcause new idea
repcause check submissions/idea
repcause run submissions/idea --quick | grep "published, 1"
repcause run submissions/idea --dev --quick --dataset synthetic | grep "^reci "
