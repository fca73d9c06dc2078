"""Shows what each technique of the guided search pays: the edges without it, over those with all of them."""

import argparse
import os
import re
from pathlib import Path
from statistics import geometric_mean, mean

from measure import Bench, edges_at

GUIDED = Path(__file__).resolve().parents[3] / "host/search/guided"
# These give verdicts alone, and only valid inputs count.
PLAIN = ["cjson", "expat", "http-parser", "lua", "tiny", "bugs"]
# These have an exact cycle counter, and every input counts.
METERED = ["modbus", "gpsd", "nanopb", "length-then-judge"]
NEEDED = ("seeds", "explore", "mutate")  # without these, the search may have nothing to do


def techniques() -> list[str]:
    code = (GUIDED / "tuning.hpp").read_text() + (GUIDED / "guided.cpp").read_text()
    names = re.findall(r'(?:Technique \w+|WorkKind)\{\s*"(\w+)"', code)
    return [name for name in names if name not in NEEDED]


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench ablation --", description=__doc__)
    parser.add_argument("--techniques", nargs="+", choices=techniques(), default=techniques())
    parser.add_argument("--subjects", nargs="+", default=PLAIN + METERED)
    parser.add_argument("--seconds", type=int, default=20)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    arguments = parser.parse_args()
    bench = Bench(arguments.seeds, arguments.jobs)

    def edges(subject: str, *words: str) -> float:
        """The mean over seeds and over time, so that a technique also counts for finding edges sooner."""
        words = (f"time={arguments.seconds}s", *words)
        is_plain = subject in PLAIN
        results = bench.guided(subject, *words) if is_plain else bench.metered(subject, "exact", *words)
        return mean(edges_at([r], arguments.seconds * tenth / 10) for r in results for tenth in range(1, 11))

    print("| Without | " + " | ".join(arguments.subjects) + " | Geometric mean |")
    print("|---" + "|--:" * (len(arguments.subjects) + 1) + "|")
    for name in arguments.techniques:
        ratios = [max(edges(s, f"without={name}"), 1) / edges(s) for s in arguments.subjects]
        cells = (f"{ratio:.3f}" for ratio in [*ratios, geometric_mean(ratios)])
        print(f"| {name} | " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    main()
