#!/usr/bin/env bash
# Installs what is missing for `build` or for `test`. What can stay out of the system goes in target/tools.
set -euo pipefail
cd "$(dirname "$0")/.."

tools="$PWD/target/tools"
mkdir -p "$tools/bin"
export PATH="$PATH:$tools/bin:$tools/usr/bin"
as_root=(env)
[[ $EUID -eq 0 ]] || as_root=(sudo env)

has() { command -v "$@" >/dev/null; }

refresh() {
  [[ -n "${is_refreshed:-}" ]] || "${as_root[@]}" apt-get update -qq
  is_refreshed=yes
}

install() {
  refresh
  "${as_root[@]}" DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >/dev/null
}

# For a package whose installation would start a server.
unpack() {
  refresh
  (cd "$tools" && apt-get download -qq "$1" && dpkg-deb --extract "$1"_*.deb .)
}

for_build() {
  has cargo || { echo "Install Rust first: https://rustup.rs" >&2 && exit 1; }
  cargo fmt --version >/dev/null 2>&1 || rustup component add rustfmt
  cargo clippy --version >/dev/null 2>&1 || rustup component add clippy
  has cc || install build-essential
}

# Tests use the real thing: a browser, etcd, and clients that are not ours.
for_test() {
  python3 -c "import ensurepip" 2>/dev/null || install python3-venv
  python3 -m venv target/venv
  target/venv/bin/pip install --quiet --requirement tools/requirements.txt

  local packages=()
  [[ -n "${CHROMIUM:-}" ]] || has chromium chromium-browser google-chrome || packages+=(chromium)
  has curl || packages+=(curl)
  has openssl || packages+=(openssl)
  has ps || packages+=(procps)
  has shellcheck || packages+=(shellcheck)
  has javac || packages+=(default-jdk-headless)
  has mvn || packages+=(maven)
  perl -MJSON::PP -e 1 2>/dev/null || packages+=(perl)
  ((${#packages[@]} == 0)) || install "${packages[@]}"
  has promtool || unpack prometheus
  has etcd || unpack etcd-server
  tools/kafka/setup.sh
  tools/kafka/setup.sh 3.9.2
  mvn --batch-mode --quiet --file crates/trimtab/tests/helix/pom.xml dependency:copy-dependencies \
    -DoutputDirectory="$tools/helix"

  has kube-apiserver || {
    has micromamba || { echo "Install micromamba, or put Kubernetes' servers and kubectl on PATH" >&2 && exit 1; }
    micromamba create --yes --quiet --prefix "$tools/kubernetes" --channel conda-forge \
      kubernetes-server=1.34 kubernetes-client=1.34
    ln -sf "$tools"/kubernetes/bin/{kube-apiserver,kube-controller-manager,kube-scheduler,kubectl} "$tools/bin/"
  }

  if has grpcurl; then
    return
  elif has micromamba; then
    micromamba create --yes --quiet --prefix "$tools/conda" --channel conda-forge grpcurl
    ln -sf "$tools/conda/bin/grpcurl" "$tools/bin/"
  else
    GOBIN="$tools/bin" go install github.com/fullstorydev/grpcurl/cmd/grpcurl@v1.9.3
  fi
}

"for_$1"
