#!/usr/bin/env bash
# Scans scapy's ECU with feeler and with scapy's own scanner.
PYTHONPATH=tests/e2e exec /usr/bin/python3 -B "$(dirname "$0")/beside_scapy.py" "$@"
