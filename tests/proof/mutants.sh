#!/usr/bin/env bash
# Shows that the proof bites: removes one guard at a time from a scratch copy of
# the core, and fails unless a test notices each. With an argument, it tries
# only the mutants whose names match that regular expression.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."

wanted=${1:-}
tests=() names=() files=() guards=() replacements=()

# mutant NAME FILE_UNDER_SRC_CORE GUARD REPLACEMENT, for $test to catch.
mutant() {
  [[ $1 =~ $wanted ]] || return 0
  tests+=("$test") names+=("$1") files+=("src/core/$2")
  guards+=("$3") replacements+=("$4")
}
# shellcheck source=tests/proof/mutants_list.sh
source tests/proof/mutants_list.sh

fail() {
  echo "mutants: $*" >&2
  exit 1
}

((${#names[@]})) || fail "no mutant matches '$wanted'"
stale=0
for i in "${!names[@]}"; do
  text=$(<"${files[i]}")
  if [[ $text != *"${guards[i]}"* || ${text#*"${guards[i]}"} == *"${guards[i]}"* ]]; then
    echo "'${names[i]}': ${files[i]} must hold this exactly once: ${guards[i]}" >&2
    stale=1
  fi
done
((stale == 0)) || fail "update tests/proof/mutants_list.sh"

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cp -r CMakeLists.txt docs include src tests "$scratch"
cd "$scratch"

quietly() {
  "$@" >log 2>&1 || {
    cat log >&2
    fail "this failed: $*"
  }
}

# A mutant may also crash the test, or hang it.
passes() {
  (
    ulimit -c 0
    timeout 120 "build/tests/proof/$1" --gtest_fail_fast
    exit
  ) >log 2>&1
}

# The last to start before the first failure, or before a crash.
failed_test() {
  awk '/^\[  FAILED/ { exit } /^\[ RUN/ { name = $4 } END { print name }' log
}

quietly cmake -S . -B build -G Ninja -DCMAKE_CXX_FLAGS_RELEASE=-O1 \
  -DRATION_BUILD_TESTS=ON -DRATION_WITH_ALL=OFF
for test in $(printf '%s\n' "${tests[@]}" | sort -u); do
  quietly cmake --build build --target "$test"
  quietly "build/tests/proof/$test"
done

survivors=0
for i in "${!names[@]}"; do
  cp "${files[i]}" original
  text=$(<original)
  printf '%s\n' "${text/"${guards[i]}"/"${replacements[i]}"}" >"${files[i]}"
  quietly cmake --build build --target "${tests[i]}"
  if passes "${tests[i]}"; then
    echo "SURVIVED  ${names[i]}"
    survivors=$((survivors + 1))
  else
    echo "caught    ${names[i]}: $(failed_test)"
  fi
  cp original "${files[i]}"
done
((survivors == 0)) || fail "$survivors of ${#names[@]} survived"
echo "All ${#names[@]} mutants were caught."
