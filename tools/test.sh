#!/usr/bin/env bash
# Installs what the tests need, and runs all that a change must pass: format, lints and tests.
set -euo pipefail
cd "$(dirname "$0")/.."
trap 'jobs -p | xargs -r kill 2>/dev/null || true' EXIT

export PATH="$PATH:$PWD/target/tools/bin:$PWD/target/tools/usr/bin"
# Most of the time goes on compiling, and a build that is used once needs neither of these.
export CARGO_INCREMENTAL=0 CARGO_PROFILE_DEV_DEBUG=false

tools/install.sh build
cargo fmt --all --check

# Downloads and tests both spend much of their time waiting, so a compiler runs beside each.
tools/install.sh test &
installing=$!
cargo test --workspace --all-features --locked --no-run
wait $installing

target/venv/bin/ruff format --check
target/venv/bin/ruff check
target/venv/bin/mypy

# It starts late because the tests need cargo's lock for their first moment.
(sleep 5 && exec nice -n 19 cargo clippy --quiet --workspace --all-features --all-targets --locked -- --deny warnings) &
linting=$!
cargo test --workspace --all-features --locked -- --skip etcd::
# These mostly wait for leases.
cargo test --workspace --all-features --locked --tests -- etcd:: --test-threads 4
wait $linting

tools/test-python.sh
