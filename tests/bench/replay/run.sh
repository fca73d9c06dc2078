#!/usr/bin/env bash
# Replay's use of the line, and how its memory and time grow. Needs about 1.5 GB in the temporary folder.
set -euo pipefail
cd "$(dirname "$0")/../../.."
status=0
build/tests/bench/replay/bench-replay || status=1
/usr/bin/python3 tests/bench/replay/scale.py "$@" || status=1
exit $status
