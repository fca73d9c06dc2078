#!/usr/bin/env bash
# The fast path, and trust under link faults, on the reference rig.
exec build/tests/bench-link
