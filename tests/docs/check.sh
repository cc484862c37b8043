#!/usr/bin/env bash
# Usage: check.sh RATION_PROGRAM
#
# Holds the manual to the product: each C++ sample is an excerpt of a compiled
# example, each TOML sample is a valid configuration, and each link has a file.
set -euo pipefail
ration=$(realpath "$1")
cd "$(dirname "${BASH_SOURCE[0]}")/../.."

checked=0 faults=0
fault() {
  echo "$page:$number: $*" >&2
  faults=$((faults + 1))
}

unindented() {
  sed 's/^ *//'
}

check_sample() {
  case $language in
  cpp)
    if [[ ! $before =~ ^'<!-- from '(examples/.*)' -->'$ ]]; then
      fault "a C++ sample must follow <!-- from examples/PATH -->"
    elif [[ $(unindented <"docs/${BASH_REMATCH[1]}") != *"$(unindented <<<"$sample")"* ]]; then
      fault "this sample is not in docs/${BASH_REMATCH[1]}"
    fi
    ;;
  toml) "$ration" check /dev/stdin <<<"$sample" >/dev/null || fault "invalid configuration" ;;
  *) return 0 ;;
  esac
  checked=$((checked + 1))
}

for page in *.md docs/*.md; do
  folder=$(dirname "$page")
  number=0 fenced=false previous=''
  while IFS= read -r line; do
    number=$((number + 1))
    if [[ $line == '```'* ]] && $fenced; then
      fenced=false
      check_sample
    elif [[ $line == '```'* ]]; then
      fenced=true language=${line#'```'} before=$previous sample=''
    elif $fenced; then
      sample+=$line$'\n'
    else
      rest=$line
      while [[ $rest =~ \]\(([^\)#:]+)[\)#](.*) ]]; do
        rest=${BASH_REMATCH[2]}
        [[ -e $folder/${BASH_REMATCH[1]} ]] || fault "no file ${BASH_REMATCH[1]}"
      done
    fi
    previous=$line
  done <"$page"
done
echo "$checked samples checked, $faults faults"
((checked > 0 && faults == 0))
