"""The search benchmark. Prints Markdown tables, and fails if a target is missed.

Subjects and results are kept in $FEELER_BENCH_CACHE, or else in build/bench/search, so a stopped run carries
on where it was. $FEELER_BENCH_PROGRAM names another build of bench-search to measure.
"""

import argparse
import os
import sys

from catalog import BINARY, HELD_OUT, SUBJECTS, TEXT
from depth import COUNTERS, Depth
from emulated import Emulated
from measure import Bench
from speed import Speed

DEPTH_PARTS = ["fair", "real-bugs", "shapes", "pace", "minutes"]
SPEED_PARTS = ["main", "helped", "hard", "frames", "bugs", "flaws", "rack", "memory", "real"]


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev bench search --", description=__doc__)
    parts = DEPTH_PARTS + SPEED_PARTS + ["cortex-m"]
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--subjects", nargs="+", choices=SUBJECTS, default=list(SUBJECTS), metavar="NAME")
    parser.add_argument("--held-out", action="store_true", help="compare on the held-out subjects instead")
    parser.add_argument("--counters", nargs="+", choices=COUNTERS, default=list(COUNTERS))
    parser.add_argument("--executions", type=int, help="of each run, in place of the part's own number")
    parser.add_argument("--minutes", type=int, default=10, help="the longest run of the part \"minutes\"")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    options = parser.parse_args()

    bench = Bench(options.seeds, options.jobs)
    parsers = list(HELD_OUT if options.held_out else TEXT | BINARY)
    depth = Depth(bench, parsers, options.subjects, options.counters, options.executions, options.minutes)
    speed = Speed(bench, [name for name in TEXT if name in options.subjects])
    emulated = Emulated(bench, options.subjects, options.executions)
    for part in options.parts:
        report = emulated if part == "cortex-m" else speed if part in SPEED_PARTS else depth
        getattr(report, part.replace("-", "_"))()
    return depth.missed or speed.missed or emulated.missed


if __name__ == "__main__":
    sys.exit(main())
