# shellcheck shell=bash
# Installs the tools that .ci/run needs, each once, into a cache outside the checkout.

cache=${PAIDUP_CI_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/paidup-ci}

declare -A go_tools=(
  [aws-lambda-rie]=github.com/aws/aws-lambda-runtime-interface-emulator/cmd/aws-lambda-rie@v0.0.0-20261030222936-bef5c4ba774d
  [stripe-mock]=github.com/stripe/stripe-mock@v0.183.0
)
# cfn-lint brings AWS's SAM translator with it.
conda_packages=(python=3.12 moto=5.1.22 cfn-lint=1.47.1 golangci-lint=2.12.2 flask flask-cors)
# For the Python client, the examples that use it, and driving the sandbox with Stripe's SDK.
python_packages=(
  python=3.12 httpx=0.28.1 fastapi-core=0.136.3 django=6.0.3 uvicorn=0.54.0 psycopg=3.3.3 stripe=14.4.1
  ruff=0.16.9 mypy=1.20.0 pytest=9.1.1 pyyaml hatchling python-build pip
)
actionlint_version=1.7.12
# The Debian package for each command.
declare -A apt_packages=([chromium]=chromium [jq]=jq [node]=nodejs [npm]=npm [pg_virtualenv]=postgresql [zip]=zip)

# A directory is named for its versions, so a new pin never meets an old install.
go_tool_dir() { echo "$cache/$1-${go_tools[$1]##*@}"; }
conda_dir=$cache/conda-$(cksum <<<"${conda_packages[*]}" | cut -d' ' -f1)
python_dir=$cache/python-$(cksum <<<"${python_packages[*]}" | cut -d' ' -f1)
actionlint_dir=$cache/actionlint-$actionlint_version

for tool in "${!go_tools[@]}"; do PATH=$(go_tool_dir "$tool"):$PATH; done
export SAM_PYTHON=$conda_dir/bin/python PAIDUP_PYTHON=$python_dir/bin/python

install_go_tool() {
  local dir
  dir=$(go_tool_dir "$1")
  [[ -x $dir/$1 ]] || GOBIN=$dir go install "${go_tools[$1]}"
}

install_conda() { from_conda_forge "$conda_dir" "${conda_packages[@]}"; }
install_actionlint() { from_conda_forge "$actionlint_dir" "actionlint=$actionlint_version"; }
install_python() { from_conda_forge "$python_dir" "${python_packages[@]}"; }

# from_conda_forge installs packages into a directory of their own.
from_conda_forge() {
  local dir=$1
  shift
  [[ ! -e $dir/complete ]] || return 0
  if ! command -v micromamba >/dev/null; then
    echo "micromamba is not on PATH. It installs moto and the linters from conda-forge: install it and run this again." >&2
    return 1
  fi
  rm -rf "$dir"
  micromamba create --yes --quiet --prefix "$dir" --channel conda-forge "$@"
  touch "$dir/complete"
}

install_apt() {
  local name missing=() as_root=()
  for name in "${!apt_packages[@]}"; do
    command -v "$name" >/dev/null || missing+=("${apt_packages[$name]}")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || as_root=(sudo --non-interactive)
  "${as_root[@]}" apt-get update --quiet
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install --yes --quiet --no-install-recommends "${missing[@]}"
}

# conda-forge's launcher for this version of cfn-lint does not start.
cfn_lint() { "$SAM_PYTHON" -c 'import sys; from cfnlint.runner import main; sys.exit(main())' "$@"; }
