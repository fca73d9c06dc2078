#!/usr/bin/env bash
# Runs libFuzzer on each reader of untrusted bytes, under ASan and UBSan.
# ./dev bench fuzz -- [SECONDS [READER...]]; 20 seconds each by default, which only finds shallow bugs.
set -euo pipefail
cd "$(dirname "$0")/../../.."
seconds=${1:-20}
shift || true
out=build/fuzz

mkdir -p $out
cmake --build build --target fuzzers >$out/build.log || { cat $out/build.log && exit 1; }
PYTHONPATH=tests/e2e /usr/bin/python3 -B -W ignore tests/fuzz/make_seeds.py $out/corpus

readers=("$@")
((${#readers[@]})) || readers=(detect hex candump asc blf trc pcap csv python-can uart expect dictionary dbc image board
  link shim records)
status=0
for reader in "${readers[@]}"; do
  program=build/tests/fuzz/fuzz-$reader
  [[ -x $program ]] || program=build/tests/fuzz/fuzz-corpus
  if FUZZ_FORMAT=${reader#detect} "$program" "$out/corpus/$reader" -max_total_time="$seconds" -max_len=4096 \
    -timeout=20 -malloc_limit_mb=200 -artifact_prefix="$out/$reader-" >"$out/$reader.log" 2>&1; then
    awk -v reader="$reader" -v seconds="$seconds" '$2 == "DONE" {
      printf "%-10s clean: %8d runs in %d s, %d edges\n", reader, substr($1, 2), seconds, $4 }' "$out/$reader.log"
  else
    echo "$reader FAILED: see $out/$reader.log"
    status=1
  fi
done
exit $status
