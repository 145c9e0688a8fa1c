#!/usr/bin/env bash
# Installs the peers of `trimtab-bench compare` and `planted` in target/peers.
# Needs Python 3.12 (or PYTHON set to it), a JDK of 17 or later, and Maven.
set -euo pipefail
cd "$(dirname "$0")/../.."

"${PYTHON:-python3.12}" -m venv target/peers/python
target/peers/python/bin/pip install --quiet rebalancer==1.0.4 ortools==9.15.6755
mvn --quiet --batch-mode --file bench/peers/helix/pom.xml \
    dependency:copy-dependencies -DoutputDirectory="$PWD/target/peers/jars"
