"""The parts of the benchmark that use default settings and count every input: edges against libFuzzer's at
equal executions, bugs, and how well the device's time is used."""

import itertools
import json
import math
import tempfile
from statistics import geometric_mean, median
from typing import Iterable

from catalog import REAL_BUGS, TRIGGERS
from measure import METERED, Bench, Result, middle, run_program
from release import released_runs
from report import Report, table

MILLION = 1_000_000
# A model of the cycle counter, and the least share of libFuzzer's edges that it must give on any subject.
COUNTERS = {"exact": 0.9, "jittery": 0.85, "none": 0.75}
WORST_SEED = 0.9  # of the median
FOUND_SHARE = 0.8  # of the runs
RELEASE_NOISE = 0.97  # of the released search's median, unless one of its own seeds was lower still
DECLARED_CHECKSUMS = {"frames": "frames.toml", "modbus": "modbus.toml"}


def found_after(result: Result) -> float:
    return float(result["executions"]) if "fault" in result else math.inf


def counts(values: Iterable[float]) -> str:
    return " ".join("never" if value == math.inf else f"{value:,.0f}" for value in sorted(values))


def without_faults(subject: str, results: list[Result]) -> list[Result]:
    for result in results:
        if "fault" in result:
            raise SystemExit(f"{subject} crashed on {result['fault']}, so its edges cannot be compared")
    return results


def crashes(subject: str, input_in_hex: str) -> bool:
    data = bytes.fromhex(input_in_hex)
    with tempfile.TemporaryFile() as listed:
        listed.write(len(data).to_bytes(2, "big") + data)
        listed.seek(0)
        return "fault" in json.loads(run_program(subject, [METERED, "listed=true"], listed))


class Depth(Report):
    def __init__(
        self,
        bench: Bench,
        parsers: list[str],
        chosen: list[str],
        counters: list[str],
        executions: int | None,
        minutes: int,
    ) -> None:
        super().__init__(bench)
        self.parsers = [name for name in parsers if name in chosen]
        self.chosen, self.counters, self.executions, self.longest = chosen, counters, executions, minutes
        self.headings = [f"Counter: {name}" for name in counters]

    def run(self, subject: str, counter: str, executions: int) -> list[Result]:
        return self.bench.metered(subject, counter, f"executions={self.executions or executions}")

    def timed(self, subject: str, counter: str, minutes: int = 1, shim: str = "full") -> list[Result]:
        repeats = ["repeats=true"] if (minutes, shim) == (1, "full") else []
        return self.bench.metered(subject, counter, f"time={minutes}m", f"shim={shim}", *repeats)

    def fair(self) -> None:
        """Edges of all inputs, against libFuzzer at equal executions."""
        ratios: dict[str, list[float]] = {counter: [] for counter in self.counters}
        worst: dict[str, list[float]] = {counter: [] for counter in self.counters}

        def row(subject: str) -> list[str]:
            theirs = self.bench.metered_libfuzzer(subject, self.executions or MILLION)
            goal = middle(without_faults(subject, theirs), "edges")
            cells = [subject, f"{goal:,.0f} ({min(result['edges'] for result in theirs):,})"]
            for counter in self.counters:
                edges = [r["edges"] for r in without_faults(subject, self.run(subject, counter, MILLION))]
                ratios[counter].append(median(edges) / goal)
                worst[counter].append(min(edges) / median(edges))
                cells.append(f"{median(edges) / goal:.2f} ({min(edges) / goal:.2f})")
            return cells

        header = ["Median (worst seed)", "libFuzzer's edges", *self.headings]
        table(header, map(row, self.parsers))
        for counter in self.counters if self.parsers else []:
            mean = geometric_mean(ratios[counter])
            self.target(f"counter {counter}, geometric mean", mean, 1 if counter == "exact" else 0)
            self.target(f"counter {counter}, the least", min(ratios[counter]), COUNTERS[counter])
            self.target(f"counter {counter}, worst seed over its median", min(worst[counter]), WORST_SEED)

    def real_bugs(self) -> None:
        """Published bugs, under ASan. A crash counts only if the patched version takes the same input."""
        executions = 2 * MILLION
        shares: dict[str, float] = {}
        false_alarms: dict[str, int] = {}

        def hits(bug: str, results: list[Result]) -> list[float]:
            others = [r for r in results if "fault" in r and crashes(f"{bug}-patched", r["fault"])]
            return [math.inf if result in others else found_after(result) for result in results]

        def row(bug: str) -> list[str]:
            if not crashes(bug, TRIGGERS[bug]) or crashes(f"{bug}-patched", TRIGGERS[bug]):
                raise SystemExit(f"the known input of {bug} does not tell its two versions apart")
            theirs = hits(bug, self.bench.hunting_libfuzzer(bug, self.executions or executions))
            ours = {counter: hits(bug, self.run(bug, counter, executions)) for counter in self.counters}
            first = self.counters[0]
            shares[bug] = sum(map(math.isfinite, ours[first])) / len(ours[first])
            false_alarms[bug] = sum("fault" in r for r in self.run(f"{bug}-patched", first, executions))
            return [bug, counts(theirs), *map(counts, ours.values()), str(false_alarms[bug])]

        header = ["Executions to find", "libFuzzer", *self.headings, "Crashes once patched"]
        table(header, (row(bug) for bug in REAL_BUGS if bug in self.chosen))
        for bug, share in shares.items():
            self.target(f"{bug}, share of runs that find it (counter {self.counters[0]})", share, FOUND_SHARE)
            self.target(f"{bug}, runs that crash once it is patched", false_alarms[bug], most=0)

    def shapes(self) -> None:
        """Small adapters of ours, each with one shape that real protocols have."""
        rows: list[tuple[str, list[float], float, int]] = []
        with_counter = [counter for counter in self.counters if counter != "none"]
        # The last has no target: it shows what is left where a comparison takes the same time on any input.
        limits = {"count-at-limit": MILLION, "line-then-keyword": MILLION, "line-then-keyword-opaque": 0}
        for subject, limit in limits.items():
            for counter in with_counter if subject in self.chosen else []:
                found = [found_after(result) for result in self.run(subject, counter, MILLION)]
                rows.append((f"{subject}, counter {counter}", found, median(found), limit))
        for counter in self.counters if "length-then-judge" in self.chosen else []:
            types, limit = ("2 3 13", 200_000) if counter == "none" else ("2 3 4 9 13", MILLION)
            found = [
                max(result["first_complete"].get(kind, math.inf) for kind in types.split())
                for result in self.run("length-then-judge", counter, limit)
            ]
            rows.append((f"length-then-judge, types {types}, counter {counter}", found, median(found), limit))
        if "nine-states" in self.chosen and "none" in self.counters:
            found = [found_after(result) for result in self.run("nine-states", "none", 2 * MILLION)]
            rows.append(("nine-states, counter none, every run", found, max(found), 400_000))
        table(["Executions to find", "By seed"], ([name, counts(found)] for name, found, _, _ in rows))
        for name, _, value, limit in rows:
            if limit:
                self.target(name, value, most=limit)

    def pace(self) -> None:
        """The device's busy share, and the price of a declared checksum, in a minute on the reference rig."""
        busy = {
            subject: [
                middle(self.timed(subject, counter), "busy")
                for counter in self.counters
            ]
            for subject in self.parsers
        }
        cells = ([subject, *(f"{share:.0%}" for share in shares)] for subject, shares in busy.items())
        table(["Busy with inputs that are not repeats", *self.headings], cells)
        for column, counter in enumerate(self.counters if busy else []):
            least = min(row[column] for row in busy.values())
            self.target(f"least busy share, counter {counter}", least, 0.8)

        def kept_rate(subject: str, counter: str) -> float:
            board = f"board=tests/bench/search/{DECLARED_CHECKSUMS[subject]}"
            declared = self.bench.metered(subject, counter, "time=1m", board)
            plain = self.timed(subject, counter)
            return middle(declared, "executions") / middle(plain, "executions")

        rates = {s: [kept_rate(s, c) for c in self.counters] for s in DECLARED_CHECKSUMS if s in self.chosen}
        cells = ([subject, *(f"{share:.0%}" for share in shares)] for subject, shares in rates.items())
        table(["Rate with a declared checksum", *self.headings], cells)
        for subject, shares in rates.items():
            self.target(f"{subject}, share of the rate that a declared checksum keeps", min(shares), 0.7)

    def minutes(self) -> None:
        """Edges after equal time on the reference rig, against those of the first release."""
        marks = [minutes for minutes in (1, 10) if minutes <= self.longest]
        margins: dict[str, list[float]] = {"full": [], "released": []}
        columns = list(itertools.product(margins, self.counters, marks))

        def row(subject: str) -> list[str]:
            earlier = {m: [run["edges"] for run in released_runs(self.bench, subject, m)] for m in marks}
            cells = [subject, *(f"{median(earlier[m]):,.0f}" for m in marks)]
            for shim, counter, m in columns:
                edges = middle(without_faults(subject, self.timed(subject, counter, m, shim)), "edges")
                margins[shim].append(edges / min(*earlier[m], RELEASE_NOISE * median(earlier[m])))
                cells.append(f"{edges:,.0f}")
            return cells

        header = [f"{shim} shim, counter {counter}, {m} min" for shim, counter, m in columns]
        table(["Edges", *(f"Release, {m} min" for m in marks), *header], map(row, self.parsers))
        for shim, values in margins.items():
            self.target(f"{shim} shim, least edges over the release's less its noise",
                        min(values, default=1), 1)
