#!/usr/bin/env bash
# Builds the wheel, installs it, and tests the package as installed. Any arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."

bin=target/venv/bin
rm -rf target/test-wheel
$bin/maturin build --quiet --profile dev --compatibility linux --out target/test-wheel
$bin/pip install --quiet --force-reinstall --no-index target/test-wheel/*.whl
$bin/python -m mypy.stubtest --mypy-config-file mypy.ini trimtab._native
$bin/pytest --quiet "$@"
