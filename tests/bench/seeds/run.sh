#!/usr/bin/env bash
# Measures `feeler seeds` on real parsers; docs/seeds.md has the method. Try --help.
set -euo pipefail
exec /usr/bin/python3 "$(dirname "$0")/seed_bench.py" "$@"
