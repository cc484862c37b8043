#!/usr/bin/env bash
# Usage: wrk.sh WRK_SERVER [ROUNDS]
#
# Measures a cpp-httplib server on loopback with the limiter on and off. Each
# round runs wrk for a second against "off", "on" and a second "off", in an
# order that rotates. The two "off" servers differ only by noise.
set -euo pipefail
export LC_ALL=C

# The server gets one CPU and wrk another, so that the server is the bottleneck.
mapfile -t cpus < <(taskset --cpu-list --pid $$ | sed 's/.*: //' | grep -o '[0-9]*')
coproc server { taskset --cpu-list "${cpus[0]}" "$1"; }
rounds=${2:-15}
read -r -a ports <&"${server[0]}"

requests_per_second() {
  taskset --cpu-list "${cpus[-1]}" wrk --threads 1 --connections 4 --duration 1s \
    --header 'Authorization: Bearer secret' "http://127.0.0.1:$1/api/hello" |
    awk '/Non-2xx|Socket errors/ { print > "/dev/stderr"; exit 1 }
         /^Requests\/sec/ { print $2 }'
}

for port in "${ports[@]}"; do requests_per_second "$port" >/dev/null; done

# summarise LABEL EXPRESSION: the median over the rounds, which one disturbed
# round cannot move, and the ranks that bound it with about 95% confidence.
summarise() {
  printf %s "$results" | awk "{ print 100 * ($2 - 1) }" | sort -g | awk -v label="$1" '
    { percent[NR] = $1 }
    END {
      low = int((NR + 1) / 2 - sqrt(NR))
      if (low < 1) low = 1
      printf "%-16s median %+.2f%%, 95%% interval %+.2f%% to %+.2f%%\n", label,
        (percent[int((NR + 1) / 2)] + percent[int(NR / 2) + 1]) / 2,
        percent[low], percent[NR + 1 - low]
    }'
}

rates=()
results=
echo 'Requests per second: off, on, off'
for ((round = 0; round < rounds; round++)); do
  for step in 0 1 2; do
    index=$(((round + step) % 3))
    rates[index]=$(requests_per_second "${ports[index]}")
  done
  echo "${rates[*]}"
  results+="${rates[*]}"$'\n'
done

summarise 'on against off' "2 * \$2 / (\$1 + \$3)"
summarise 'off against off' "\$3 / \$1"
