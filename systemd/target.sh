# Sourced by the build scripts, with a target's name as $1. Gives that target's facts, and a host Python of its version.
here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
checkout=$(dirname "$here")

fail() {
    echo "$(basename "$0"): $*" >&2
    exit 1
}

target=${1:-}
[ -f "$here/targets/$target.env" ] || fail "name a target; there are $(cd "$here/targets" && basename -s .env -- *.env | xargs)"
source "$here/targets/$target.env"
[ "$(uname -m)" = x86_64 ] || fail "this runs on an x86-64 host; build there, and copy the package over"
command -v micromamba >/dev/null || fail "micromamba is missing; see https://mamba.readthedocs.io to install it"

umask 022
work=${XDG_CACHE_HOME:-$HOME/.cache}/mien-build/$target
mkdir -p "$work"
scratch=$(mktemp -d -p "$work")
trap 'rm -rf "$scratch"' EXIT

conda_env() {
    [ -e "$work/$1/.ready" ] || { rm -rf "${work:?}/$1" && micromamba create --yes --quiet --prefix "$work/$1" -c conda-forge "${@:2}"; }
    touch "$work/$1/.ready"
}
conda_env host "python=$python" pip
host_python=$work/host/bin/python
export PIP_ROOT_USER_ACTION=ignore PIP_DISABLE_PIP_VERSION_CHECK=1 PYTHONNOUSERSITE=1

for_target=(--only-binary=:all: "--platform=manylinux2014_$machine")
for minor in $(seq 17 "$glibc"); do for_target+=("--platform=manylinux_2_${minor}_$machine"); done
