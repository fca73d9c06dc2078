"""How much sooner a rack reaches one board's 10-minute coverage, and what its boards cost the host."""

import argparse
import hashlib
import math
import subprocess
from concurrent.futures import ThreadPoolExecutor
from statistics import median_low

from measure import Result, kept
from subjects import ROOT, TEXT_SUBJECTS, build, version_of

PROGRAM = ROOT / "build/tests/bench/rack/bench-rack"
SIZES = [1, 2, 4, 8, 16, 32, 64]
REFERENCE_SECONDS = 600
TARGET_BOARDS, TARGET_SPEED_UP = 8, 6
NO_GOAL = 1 << 30


def measure(subject: str, boards: int, seconds: float, seed: int, goal: int) -> Result:
    words = [str(word) for word in (build(subject), boards, seconds, seed, goal)]
    key = f"rack {hashlib.sha256(PROGRAM.read_bytes()).hexdigest()} {version_of(subject)} {words}"
    return kept(key, lambda: subprocess.check_output([str(PROGRAM), *words], text=True))


def time_to(goal: int, result: Result) -> float:
    return float(next((time for time, edges in result["curve"] if edges >= goal), math.inf))


def speed_ups(subject: str, sizes: list[int], seeds: int, jobs: int) -> tuple[int, dict[int, float]]:
    """The goal in edges, and each size's median time to it. A rack gets twice its share of the time."""
    def each_seed(boards: int, seconds: float, goal: int) -> list[Result]:
        with ThreadPoolExecutor(jobs) as pool:
            return list(pool.map(lambda n: measure(subject, boards, seconds, n + 1, goal), range(seeds)))

    build(subject)
    alone = each_seed(1, REFERENCE_SECONDS, NO_GOAL)
    goal = median_low(result["edges"] for result in alone)
    runs = {n: alone if n == 1 else each_seed(n, 2 * REFERENCE_SECONDS / n, goal) for n in sizes}
    return goal, {n: median_low(time_to(goal, result) for result in results) for n, results in runs.items()}


def describe(seconds: float) -> str:
    return f"{seconds:.1f} s, {REFERENCE_SECONDS / seconds:.1f}x" if seconds < math.inf else "not reached"


def print_curve(subject: str, seeds: int, jobs: int) -> None:
    goal, times = speed_ups(subject, SIZES, seeds, jobs)
    print(f"\n{subject}, to {goal} edges; cost over 5 simulated seconds\n")
    print("| Boards | Time, speed-up | Executions/s | CPU, in cores | Peak memory |\n|---|---|---|---|---|")
    cores = 0.0
    for size in SIZES:
        cost = measure(subject, size, 5, 1, 0)
        cores = cost["cpu"] / cost["seconds"]
        print(f"| {size} | {describe(times[size])} | {cost['runs'] / cost['seconds']:,.0f} | {cores:.2f} "
              f"| {cost['peak_mb']} MB |", flush=True)
    print(f"\nA campaign has one thread, which is full at about {SIZES[-1] / cores:.0f} such boards. "
          "The CPU time includes simulating them, and leaves out the ports' system calls.")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--subjects", nargs="*", choices=TEXT_SUBJECTS, help="for one board against eight",
                        default=["cjson", "expat", "http-parser", "lua"])
    parser.add_argument("--curve", nargs="*", choices=TEXT_SUBJECTS, help="for 1 to 64 boards",
                        default=["expat"])
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()

    missed = []
    print(f"| Subject | Edges in 10 min | 1 board | {TARGET_BOARDS} boards |\n|---|---|---|---|")
    for subject in options.subjects:
        goal, times = speed_ups(subject, [1, TARGET_BOARDS], options.seeds, options.jobs)
        print(f"| {subject} | {goal} | {describe(times[1])} | {describe(times[TARGET_BOARDS])} |", flush=True)
        if REFERENCE_SECONDS / times[TARGET_BOARDS] < TARGET_SPEED_UP:
            missed.append(subject)
    for subject in options.curve:
        print_curve(subject, options.seeds, options.jobs)
    if missed:
        print(f"\nMISSED: {TARGET_BOARDS} boards are not {TARGET_SPEED_UP}x sooner on {', '.join(missed)}")
    return 1 if missed else 0


if __name__ == "__main__":
    raise SystemExit(main())
