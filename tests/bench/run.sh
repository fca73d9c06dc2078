#!/usr/bin/env bash
# Runs benchmarks: each is a folder here with a run.sh. Arguments after "--" go to that script.
set -euo pipefail
cd "$(dirname "$0")/../.."

names=()
while (($#)) && [[ $1 != -- ]]; do
  names+=("$1")
  shift
done
shift || true
mapfile -t known < <(find tests/bench -mindepth 2 -maxdepth 2 -name run.sh | cut -d/ -f3 | sort)
((${#names[@]})) || names=("${known[@]}")

status=0
for name in "${names[@]}"; do
  if [[ ! -x tests/bench/$name/run.sh ]]; then
    echo "./dev bench: no benchmark \"$name\"; choose from: ${known[*]}" >&2
    exit 2
  fi
  echo "== $name"
  "tests/bench/$name/run.sh" "$@" || status=1
done
exit $status
