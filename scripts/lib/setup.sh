# shellcheck shell=bash
# What the scripts share: installing what is missing, and building. Source it from the repository's root.

dev_cache=${XDG_CACHE_HOME:-$HOME/.cache}/harrow-dev
conda_tools=(actionlint=1.7 biome=2.4 buf=1.66 grpcurl=1.9 mypy=2.3 ruff=0.16 typescript=5.9)
# bin/tsc works only in an activated environment.
conda_programs=(bin/{actionlint,biome,buf,grpcurl,mypy,node,ruff} lib/node_modules/typescript/bin/tsc)

say() { printf '==> %s\n' "$*" >&2; }

is_debian_12() { grep -qs '^VERSION_CODENAME=bookworm' /etc/os-release; }

install_packages() {
  if ! command -v dpkg-query >/dev/null; then
    say "This system has no apt. Make sure that it has the likes of: $*"
    return
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  if ((EUID == 0)); then
    say "Installing with apt-get: ${missing[*]}"
  elif command -v sudo >/dev/null; then
    say "Using sudo, only to install with apt-get: ${missing[*]}"
    as_root=(sudo)
  else
    say "Packages are missing, and there is no sudo. Run this as root, then try again: apt-get install ${missing[*]}"
    return 1
  fi
  "${as_root[@]}" apt-get update -qq || say "Some package lists could not be updated; going on with those at hand."
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

install_build_packages() {
  local boost=libboost-dev
  if is_debian_12; then boost=libboost1.81-dev; fi
  # Python's headers and venv are for torch-zoo.
  install_packages ca-certificates ccache cmake g++ mold ninja-build pkg-config \
    "$boost" libabsl-dev libcli11-dev libfmt-dev libgrpc++-dev libjemalloc-dev libprotobuf-dev libpugixml-dev \
    libre2-dev libspdlog-dev libsqlite3-dev libssl-dev libutf8proc-dev libxlsxwriter-dev libyaml-cpp-dev \
    nlohmann-json3-dev prometheus-cpp-dev protobuf-compiler protobuf-compiler-grpc python3 python3-dev python3-venv \
    tzdata "$@"
}

install_test_packages() {
  local catch2=libcatch2-dev
  if is_debian_12; then catch2=catch2; fi
  install_build_packages "$catch2" chromium chromium-driver cmark-gfm dpkg-dev file libgtest-dev llvm-19-tools openssl \
    python3-grpcio python3-openpyxl python3-protobuf python3-pytest python3-pytest-xdist python3-selenium python3-yaml \
    systemd "$@"
}

# use_conda NAME PACKAGES PROGRAM... puts programs that Debian lacks on PATH, from conda-forge. It fails if nothing here
# can install them.
use_conda() {
  local manager program packages prefix=$dev_cache/$1
  read -ra packages <<<"$2"
  if [[ $(cat "$prefix/.installed" 2>/dev/null) != "$2" ]]; then
    manager=$(command -v micromamba || command -v mamba || command -v conda) || return 1
    say "Installing from conda-forge into $prefix: $2"
    rm -rf "$prefix"
    "$manager" create -y -q -p "$prefix" --override-channels -c conda-forge "${packages[@]}" >&2 || return 1
    # Only these, so that the environment's own python does not shadow the system's.
    mkdir "$prefix/only"
    for program in "${@:3}"; do ln -s "../$program" "$prefix/only/"; done
    echo "$2" >"$prefix/.installed"
  fi
  PATH=$prefix/only:$PATH
}

use_conda_tools() { use_conda tools "${conda_tools[*]}" "${conda_programs[@]}"; }

# Only unpacked: installing Debian's package would start a server.
use_promtool() {
  local folder=$dev_cache/promtool
  if [[ ! -x $folder/usr/bin/promtool ]]; then
    say "Unpacking promtool from Debian's prometheus into $folder"
    mkdir -p "$folder"
    (cd "$folder" && apt-get download -qq prometheus && dpkg-deb --extract prometheus_*.deb . && rm prometheus_*.deb) ||
      return 1
  fi
  PATH=$PATH:$folder/usr/bin
}

# "${isolated[@]}" COMMAND... runs it with only loopback. Slurm has fixed ports, and hangs without a second address.
# shellcheck disable=SC2034
isolated=(unshare --net sh -c 'ip link set lo up && ip address add 127.0.0.2/8 dev lo && exec "$@"' -)

# build PRESET ON|OFF [TARGET] builds the programs into build/PRESET/bin, with or without the unit tests.
build() {
  say "Building in build/$1"
  cmake --preset "$1" -DHARROW_BUILD_TESTS="$2" --log-level=WARNING >/dev/null
  cmake --build "build/$1" --parallel "$(nproc)" --target "${3:-all}"
}
