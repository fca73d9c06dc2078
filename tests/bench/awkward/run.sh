#!/usr/bin/env bash
# Campaigns on slow and fragile devices. Arguments: the first seed, and how many devices; see docs/findings.md.
exec build/tests/bench/awkward/bench-awkward "$@"
