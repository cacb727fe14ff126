#!/usr/bin/env bash
# Usage: scripts/check_wheel.sh PYTHON
# Builds the wheel and runs it outside the checkout. Its dependencies are borrowed from PYTHON's environment.
set -euo pipefail
python=$1
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
site_packages() { "$1" -c "import sysconfig; print(sysconfig.get_path('purelib'))"; }

"$python" -m pip wheel --quiet --no-deps --wheel-dir "$work" "$(dirname "$0")/.."
"$python" -m venv --without-pip "$work/env"
"$python" -m pip --python "$work/env/bin/python" install --quiet --no-deps "$work"/trackshake-*.whl
# A plain path does not activate that folder's own .pth files, so the editable checkout stays out of sight.
site_packages "$python" > "$(site_packages "$work/env/bin/python")/dependencies.pth"

cd "$work"
unset PYTHONPATH TRACKSHAKE_MODELS
env/bin/python -c "import sys, trackshake; assert trackshake.__file__.startswith(sys.prefix), trackshake.__file__"
env/bin/trackshake demo
env/bin/trackshake audit runs/demo/rendered-street --frames 1-30 --tracker deepsort --attack banktweak \
    --detector demo-detector --embedder demo-embedder --out runs/audit
test -s runs/demo/report.html
test -s runs/audit/report.html
