# shellcheck shell=bash
# What the scripts in .ci/ share. Sourcing it moves to the root of the checkout. Each need_*
# function installs a list from .ci/packages/, and costs almost nothing once it has.
set -euo pipefail

cd "$(dirname "${BASH_SOURCE[0]}")/.."
root=$PWD
tools=$root/build/tools
export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}
export CTEST_PARALLEL_LEVEL=${CTEST_PARALLEL_LEVEL:-$CMAKE_BUILD_PARALLEL_LEVEL}

say() { echo "dev: $*" >&2; }

die() {
  say "$@"
  exit 1
}

as_root() {
  if ((EUID == 0)); then
    "$@"
  else
    command -v sudo >/dev/null || die "there is no sudo; run this as root: $*"
    sudo "$@"
  fi
}

# need_debian LIST: the distribution packages in debian-LIST.txt.
need_debian() {
  local list=.ci/packages/debian-$1.txt missing
  if ! command -v apt-get >/dev/null; then
    say "this is not Debian or Ubuntu; assuming that you have the equivalents of $list"
    return
  fi
  mapfile -t missing < <(grep -vxFf \
    <(dpkg-query -W -f '${db:Status-Status} ${Package}\n' | sed -n 's/^installed //p') "$list")
  ((${#missing[@]})) || return 0
  say "installing with apt-get: ${missing[*]}"
  as_root apt-get update -qq || say "some package indexes could not be updated; going on"
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
    -o DPkg::Lock::Timeout=300 "${missing[@]}" </dev/null
}

# use_tools NAME LIST INSTALLER: puts build/tools/NAME/bin on the PATH. If that folder was not made
# from the present LIST, `INSTALLER FOLDER LIST` makes it afresh.
use_tools() {
  local folder=$tools/$1 list=.ci/packages/$2
  if ! cmp -s "$list" "$folder/installed.txt"; then
    say "installing $list into build/tools/$1"
    rm -rf "$folder"
    "$3" "$folder" "$list"
    cp "$list" "$folder/installed.txt"
  fi
  PATH=$folder/bin:$PATH
}

install_conda() {
  command -v micromamba >/dev/null ||
    die "micromamba is needed for $2 and is not on the PATH; see https://mamba.readthedocs.io"
  micromamba create --quiet --yes --override-channels --channel conda-forge --prefix "$1" --file "$2"
}

install_python() {
  python3 -m venv "$1"
  "$1/bin/pip" install --quiet --requirement "$2"
}

# Unpacks those of the packages that this distribution has. Installing them would start a service.
unpack_debian() {
  local package
  as_root apt-get update -qq || say "some package indexes could not be updated; going on"
  mkdir -p "$1"
  for package in $(apt-cache pkgnames | grep -xFf "$2"); do
    (cd "$1" && apt-get download -qq "$package" && dpkg-deb -x ./*.deb . && rm ./*.deb)
  done
  ln -s usr/bin "$1/bin"
}

# etcd and etcdctl, which the tests of a cluster start.
need_etcd() {
  if command -v apt-get >/dev/null; then
    use_tools etcd debian-etcd.txt unpack_debian
  else
    command -v etcd >/dev/null || die "the tests need etcd and etcdctl on the PATH"
  fi
}

# need_conda LIST: the conda-forge programs in conda-LIST.txt.
need_conda() { use_tools "$1" "conda-$1.txt" install_conda; }

# The packages in python.txt, and the Python stubs of the API in build/python.
need_python() {
  need_debian checks
  use_tools venv python.txt install_python
  mkdir -p build/python
  python -m grpc_tools.protoc --proto_path=proto proto/tokenbudget/v1/*.proto \
    --{python,grpc_python,mypy,mypy_grpc}_out=build/python 2> >(grep -v '^Writing mypy' >&2)
}

# configure PRESET
configure() {
  need_debian build
  cmake --preset "$1" --log-level=WARNING >/dev/null
}

# build PRESET TARGET...
build() {
  configure "$1"
  cmake --build --preset "$1" --target "${@:2}"
}
