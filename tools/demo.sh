#!/usr/bin/env bash
# ./dev demo [DIR]: fuzzes the ROM of an emulated Cortex-M3 through a serial pty, with no seeds, until
# it has valid JSON and a confirmed crash. FEELER_DEMO_TIME gives a slow PC more than 60 s.
set -euo pipefail
tools=$(dirname "$(realpath "$0")")
build=${FEELER_BUILD:-$(dirname "$tools")/build}
program=$build/feeler
board=$build/boards/mps2-an385/board.toml
campaign=${1:-$(mktemp -d "$build/demo-XXXXXX")}

# Prints the entry of a crash; one that takes a single input, if there is one.
find_crash() {
  local entry
  for entry in "$campaign"/crashes/id*; do
    if [[ -f $entry ]]; then echo "$entry" && return; fi
  done
  for entry in "$campaign"/crashes/id*.seq; do
    if [[ -d $entry ]]; then echo "$entry" && return; fi
  done
  return 1
}

# jsmn accepts more than JSON, so another parser is the judge.
find_json() { python3 "$tools/valid_json.py" "$campaign/queue"; }

fail() {
  echo "./dev demo: $1; the campaign is in $campaign" >&2
  exit 1
}

echo "Fuzzing a JSON parser and a command handler in the ROM of an emulated Cortex-M3, with no seeds."
"$program" fuzz "$board" -o "$campaign" --time "${FEELER_DEMO_TIME:-60s}" &
fuzzer=$!
trap 'kill "$fuzzer" 2>/dev/null || true' EXIT
while kill -0 "$fuzzer" 2>/dev/null; do
  # A crash from one input makes the plainer example, and is worth a short wait.
  if crash=$(find_crash) && { [[ -f $crash ]] || ((SECONDS >= 40)); } && find_json >/dev/null; then
    kill "$fuzzer" 2>/dev/null || true
    break
  fi
  sleep 0.5
done
status=0
wait "$fuzzer" || status=$?
trap - EXIT
((status <= 1)) || fail "feeler fuzz ended with status $status"

json=$(find_json) || fail "no valid JSON was found"
crash=$(find_crash) || fail "no crash was found"
printf '\nValid JSON, found from nothing:\n%s\n\nThe crash once more, on a freshly started board:\n' "$json"
replayed=$("$program" replay "$board" "$crash" 2>&1) || true
echo "$replayed"
[[ $replayed == *" at pc 0x"* ]] || fail "the crash did not replay with a PC"
printf '\nTo replay the crash:\n  %s\n' "${program@Q} replay ${board@Q} ${crash@Q}"
