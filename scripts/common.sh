# shellcheck shell=bash
# Sourced by bootstrap, tests/run and .ci/: what the project needs, how to get it, how to build.
# Progress goes to stderr.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

build_packages=(
  g++ cmake ninja-build ccache mold pkg-config doctest-dev
  libcli11-dev libcurl4-openssl-dev libfmt-dev libpugixml-dev libsqlite3-dev libssh-dev
  libssh2-1-dev libssl-dev libyaml-cpp-dev zlib1g-dev
)
test_packages=(
  python3-pytest python3-pytest-xdist python3-jsonschema python3-sushy python3-yaml
  age busybox chromium dnsmasq-base dpkg-dev file iproute2 libopenmpi-dev openmpi-bin
  ibsim-utils infiniband-diags opensm openssh-client openssh-server openssl procps redfishtool
)
lint_packages=(clang-format-19 clang-tidy-19 git mypy python3 shellcheck)

say() { printf '%s\n' "$*" >&2; }

has() { command -v "$1" >/dev/null; }

has_apt() { has apt-get && has dpkg-query; }

tools_are_required() { [[ ${RACKFORM_REQUIRE_TOOLS:-} == 1 ]]; }

# sudo asks for a password only where someone can type it.
apt_as_root() {
  local runner=(env DEBIAN_FRONTEND=noninteractive)
  if ((EUID != 0)); then
    has sudo && { sudo -n true 2>/dev/null || { [[ -t 0 ]] && sudo -v; }; } || return 1
    runner=(sudo "${runner[@]}")
  fi
  "${runner[@]}" apt-get -qq -o DPkg::Lock::Timeout=300 "$@" </dev/null >&2
}

# A stale or partly unreachable index may still do, so a failure here is left to the install.
update_package_index() {
  [[ -n ${index_updated:-} ]] || apt_as_root update || true
  index_updated=1
}

installed_packages() {
  dpkg-query -W -f '${db:Status-Status} ${Package}\n' | sed -n 's/^installed //p'
}

# Fails, naming the packages, if some are missing and cannot be installed.
install_packages() {
  if ! has_apt; then
    say "This system has no apt. It needs the equivalents of these Debian packages: $*"
    return 1
  fi
  local missing
  mapfile -t missing < <(printf '%s\n' "$@" | grep -vxFf <(installed_packages))
  ((${#missing[@]} > 0)) || return 0
  say "Installing ${missing[*]}"
  update_package_index
  apt_as_root install -y --no-install-recommends "${missing[@]}" && return
  say "Could not install them. As root, run: apt-get update && apt-get install ${missing[*]}"
  return 1
}

# The oldest Boost from 1.81 on among the package names on stdin.
oldest_usable_boost() {
  sed -nE 's/^libboost(1\.(8[1-9]|9[0-9]|[1-9][0-9]{2}))-dev\b.*/\1/p' | sort -V | sed -n 1p
}

install_build_packages() {
  local boost=
  if has_apt; then
    # Two versions' headers cannot be installed side by side, so one that is there wins.
    boost=$(installed_packages | oldest_usable_boost)
    if [[ -z $boost ]]; then
      update_package_index
      boost=$(apt-cache search --names-only '^libboost1\.[0-9]+-dev$' | oldest_usable_boost)
    fi
  fi
  boost=${boost:-1.81}
  local packages=("${build_packages[@]}" libboost{,-json,-filesystem}"$boost-dev")
  ((${boost#1.} < 86)) || packages+=("libboost-process$boost-dev")
  install_packages "${packages[@]}"
}

# install_tool PROGRAM SPEC: puts a program that Debian lacks on PATH, from conda-forge.
install_tool() {
  local program=$1 spec=$2 prefix=$root/.tools/$1
  if [[ ! -x $prefix/bin/$program ]]; then
    has micromamba && say "Installing $spec in .tools/" &&
      micromamba create -q -y -p "$prefix" --no-deps --override-channels -c conda-forge "$spec" >&2
  fi
  PATH=$prefix/bin:$PATH
  has "$program" && return
  say "$program is missing. Put it on PATH, or install micromamba to get $spec from conda-forge."
  return 1
}

# Exports RACKFORM_TORCH_PYTHON, a Python that has PyTorch, unless the caller has chosen one.
install_pytorch() {
  local prefix=$root/.tools/torch spec=pytorch-cpu=2.10
  [[ -z ${RACKFORM_TORCH_PYTHON:-} ]] || return 0
  # This record is written as PyTorch itself is linked, so a download that broke off is tried again.
  installed() { compgen -G "$prefix/conda-meta/pytorch-2.10.*.json" >/dev/null; }
  if ! installed && has micromamba; then
    say "Installing $spec in .tools/"
    micromamba create -q -y -p "$prefix" --override-channels -c conda-forge "$spec" python=3.12 >&2
  fi
  installed && export RACKFORM_TORCH_PYTHON=$prefix/bin/python && return
  say "PyTorch is missing. Set RACKFORM_TORCH_PYTHON to a Python that has it," \
    "or install micromamba to get $spec from conda-forge."
  return 1
}

# shellcheck source=scripts/boot_tools.sh
source "$root/scripts/boot_tools.sh"

install_test_tools() {
  local status=0
  install_packages "${test_packages[@]}" || status=1
  has sops || install_tool sops go-sops || status=1
  install_pytorch || status=1
  install_boot_tools || status=1
  return $status
}

install_lint_tools() {
  install_packages "${lint_packages[@]}" && install_tool ruff ruff=0.16
}

# configure DIRECTORY [NAME=VALUE...]: runs CMake, unless the directory has these settings already.
configure() {
  local directory=$1 setting current=1
  shift
  [[ -f $directory/build.ninja || -f $directory/Makefile ]] || current=0
  for setting; do
    grep -qsx "${setting%%=*}:[A-Z]*=${setting#*=}" "$directory/CMakeCache.txt" || current=0
  done
  ((current)) || CMAKE_GENERATOR=Ninja cmake --log-level=WARNING -S "$root" -B "$directory" \
    "${@/#/-D}" >&2
}

# build DIRECTORY TARGET [NAME=VALUE...]
build() {
  local directory=$1 target=$2
  shift 2
  [[ ${RACKFORM_WERROR:-} != 1 ]] || set -- "$@" RACKFORM_WERROR=ON
  mkdir -p "$directory"
  (
    ! has flock || flock 9
    # Paths relative to the checkout let one clone use another's cached objects.
    export CCACHE_BASEDIR=$root CCACHE_NOHASHDIR=1
    configure "$directory" CMAKE_UNITY_BUILD=ON "$@" &&
      cmake --build "$directory" --target "$target" \
        --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(getconf _NPROCESSORS_ONLN)}" >&2
  ) 9>"$directory/.lock"
}
