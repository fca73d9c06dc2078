#!/usr/bin/env bash
# Fuzzing through a debug probe: the rate on QEMU, and how busy a device stays behind a slow probe.
set -euo pipefail
status=0
/usr/bin/python3 -B tests/bench/probe/rate.py || status=1
echo
build/tests/bench-probe || status=1
exit $status
