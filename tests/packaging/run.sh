#!/usr/bin/env bash
# Usage: run.sh BUILD_FOLDER
#
# Builds and runs a program outside the checkout in each way that Ration can be
# consumed.
set -euo pipefail
built=$(realpath "$1")
cd "$(dirname "${BASH_SOURCE[0]}")/../.."

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cp -r tests/packaging "$scratch/consumer"
mkdir "$scratch/repository"
cp -r CMakeLists.txt bench docs include src tests "$scratch/repository"
cd "$scratch"

# consume NAME [CMAKE_OPTION...]
consume() {
  echo "== $1"
  cmake -S consumer -B "$1" -G Ninja --log-level=WARNING \
    -DCMAKE_EXPORT_COMPILE_COMMANDS=ON "${@:2}"
  cmake --build "$1" >log || { cat log && false; }
  "$1/consumer"
  if grep -E ' -W|/(tests|bench|docs)/' "$1/compile_commands.json"; then
    echo "A consumer must get no warning flags, tests or benchmarks." >&2
    false
  fi
}

cmake --install "$built" --prefix installed >/dev/null
mv installed prefix # An installation can be moved.
prefix/bin/ration --help >/dev/null
consume find_package -DCMAKE_PREFIX_PATH="$scratch/prefix"

echo "== pkg-config"
read -r -a flags < <(PKG_CONFIG_PATH=$(echo prefix/lib*/pkgconfig) \
  pkg-config --cflags --libs ration-config ration)
c++ -std=c++20 consumer/consumer.cc "${flags[@]}" -o by_pkg_config
./by_pkg_config

git -C repository init -q -b main
git -C repository add .
git -C repository -c user.name=test -c user.email=test@localhost commit -qm Snapshot
consume FetchContent -DRATION_URL="file://$scratch/repository" -DBUILD_SHARED_LIBS=ON
