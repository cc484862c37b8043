#!/usr/bin/env bash
# Usage: wrk.sh WRK_SERVER [ROUNDS]
#
# Measures a cpp-httplib server on loopback with the limiter on and off. Each
# round runs wrk for a second against "off", "on" and a second "off", in an
# order that rotates. The two "off" servers differ only by noise.
set -euo pipefail

coproc server { "$1"; }
rounds=${2:-18}
read -r -a ports <&"${server[0]}"

requests_per_second() {
  wrk --threads 1 --connections 4 --duration 1s \
    --header 'Authorization: Bearer secret' "http://127.0.0.1:$1/api/hello" |
    awk '/Non-2xx|Socket errors/ { print > "/dev/stderr"; exit 1 }
         /^Requests\/sec/ { print $2 }'
}

for port in "${ports[@]}"; do requests_per_second "$port" >/dev/null; done

rates=()
results=
for ((round = 0; round < rounds; round++)); do
  for step in 0 1 2; do
    index=$(((round + step) % 3))
    rates[index]=$(requests_per_second "${ports[index]}")
  done
  results+="${rates[*]}"$'\n'
done

printf %s "$results" | awk '
  function add(name, percent) { sum[name] += percent; squares[name] += percent ^ 2 }
  function report(name, mean) {
    mean = sum[name] / NR
    printf "%-16s %+.2f%% +- %.2f%% (two standard errors)\n", name, mean,
      2 * sqrt((squares[name] / NR - mean ^ 2) / (NR > 1 ? NR - 1 : 1))
  }
  {
    printf "round %2d: off %6.0f  on %6.0f  off %6.0f requests/s\n", NR, $1, $2, $3
    add("on against off", 100 * ($2 / (($1 + $3) / 2) - 1))
    add("off against off", 100 * ($3 / $1 - 1))
  }
  END { report("on against off"); report("off against off") }'
