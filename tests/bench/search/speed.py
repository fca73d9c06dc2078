"""The parts of the benchmark that race the paper's algorithm on text parsers, and count the cost."""

import binascii
from statistics import geometric_mean, median
from typing import Callable

from measure import Bench, Result, edges_at, kept, middle, program_version, run_program, speed_up
from plot import draw
from real_time import run_real
from report import Report, table
from subjects import OUT

TINY_KEYWORDS, PLANTED_BUGS = 8, 12
PER_EXECUTION, PER_BYTE = 20e-6, 1e-6  # seconds, on the reference rig
# A condition: its words for the guided search and for the baseline, and the speed-up to keep.
CONDITIONS: dict[str, tuple[list[str], list[str], int]] = {
    "all 256 bytes": (["alphabet=bytes"], ["alphabet=bytes"], 50),
    "1% noisy verdicts": (["flaw=noise"], ["flaw=noise"], 50),
    "a device 100x slower": (["slowdown=100"], ["slowdown=100"], 10),
    "a device with no sweep": (["sweeps=false"], [], 5),
}


def times(factor: float) -> str:
    return "not reached" if factor == 0 else f"{factor:,.0f}x" if factor >= 10 else f"{factor:.1f}x"


def frame(payload: bytes) -> str:
    counted = bytes([len(payload)]) + payload
    return (b"\xa5\x5a" + counted + binascii.crc_hqx(counted, 0xFFFF).to_bytes(2, "big")).hex()


class Speed(Report):
    def __init__(self, bench: Bench, subjects: list[str]) -> None:
        super().__init__(bench)
        self.subjects = subjects

    def row(self, name: str, cell: Callable[[str], str]) -> list[str]:
        return [name, *map(cell, self.subjects)]

    def race(
        self, subject: str, words: list[str], baseline: list[str], limit: int
    ) -> tuple[float, list[Result]]:
        """Runs only until the baseline's final count is reached, or for `limit` seconds."""
        goal = max(middle(self.bench.baseline(subject, *baseline), "edges"), 1)
        results = self.bench.guided(subject, *words, f"goal={goal:.0f}", f"time={limit}s")
        return speed_up(results, goal), results

    def main(self) -> None:
        """Speed-up and depth."""
        bench = self.bench
        base = {s: bench.baseline(s) for s in self.subjects}
        fuzzer = {s: bench.libfuzzer(s) for s in self.subjects}
        guided = {s: bench.guided(s, "time=10m") for s in self.subjects}
        goal = {s: middle(base[s], "edges") for s in self.subjects}
        speed = {s: speed_up(guided[s], goal[s]) for s in self.subjects}
        over_base = {
            s: middle(guided[s], "edges") / goal[s] for s in self.subjects if edges_at(base[s], 60) < goal[s]
        }
        over_fuzzer = {
            s: middle(guided[s], "edges") / middle(fuzzer[s], "edges")
            for s in self.subjects
            if middle(fuzzer[s], "valid") > 0
        }
        runs = {"baseline, 1 h": base, "libFuzzer": fuzzer, "guided, 10 min": guided}

        def columns(title: str, column: str) -> list[list[str]]:
            return [
                self.row(f"{title}: {name}", lambda s: f"{middle(run[s], column):,.0f}")
                for name, run in runs.items()
            ]

        table(
            ["", *self.subjects],
            [
                self.row("Speed-up", lambda s: times(speed[s])),
                self.row("The baseline's own", lambda s: times(speed_up(base[s], goal[s]))),
                *columns("Edges", "edges"),
                self.row(
                    "Guided / baseline", lambda s: f"{over_base[s]:.2f}" if s in over_base else "left out"
                ),
                self.row(
                    "Guided / libFuzzer",
                    lambda s: f"{over_fuzzer[s]:.2f}" if s in over_fuzzer else "left out",
                ),
                *columns("Unique valid", "valid"),
                *columns("Mean length", "mean_size"),
                *columns("Longest", "longest"),
                self.row("Executions: baseline", lambda s: f"{middle(base[s], 'executions'):,.0f}"),
                self.row("Executions: guided", lambda s: f"{middle(guided[s], 'executions'):,.0f}"),
                self.row("CPU seconds: guided", lambda s: f"{middle(guided[s], 'cpu'):.0f}"),
            ],
        )
        self.target("median speed-up", median(speed.values()), 400)
        self.target("least speed-up", min(speed.values()), 50)
        self.target("edges over the baseline's", geometric_mean(over_base.values() or [1]), 1.3)
        # A subject that the baseline exhausts has no depth to compare.
        deep = [ratio for s, ratio in over_fuzzer.items() if s in over_base]
        self.target("edges over libFuzzer's", geometric_mean(deep or [1]), 1.2)
        self.target("least edges over libFuzzer's", min(over_fuzzer.values(), default=1), 0.9)
        if "tiny" in guided:
            self.target(
                "the tiny language's keywords", min(r["keywords"] for r in guided["tiny"]), TINY_KEYWORDS
            )
        draw(bench, self.subjects, OUT / "coverage.svg")
        print(f"The plot is {OUT / 'coverage.svg'}")

    def helped(self) -> None:
        """Detail codes and --words-from."""
        bench = self.bench
        results = {s: bench.guided(s, "details=true", "words=true", "time=1m") for s in self.subjects}
        goal = {s: middle(bench.baseline(s), "edges") for s in self.subjects}

        def column(title: str, name: str) -> list[str]:
            return self.row(title, lambda s: f"{middle(results[s], name):,.0f}")

        table(
            ["With details and words, 1 min", *self.subjects],
            [
                self.row("Speed-up", lambda s: times(speed_up(results[s], goal[s]))),
                column("Edges", "edges"),
                self.row("Edges without them", lambda s: f"{edges_at(bench.guided(s, 'time=10m'), 60):,.0f}"),
                column("Unique valid", "valid"),
                column("Mean length", "mean_size"),
                column("Longest", "longest"),
            ],
        )

    def hard(self) -> None:
        races = {
            name: [self.race(s, words, baseline, min(3600, 3 * 3600 // least)) for s in self.subjects]
            for name, (words, baseline, least) in CONDITIONS.items()
        }
        medians = {name: median(speed for speed, _ in row) for name, row in races.items()}
        cells = ([name, *(times(r[0]) for r in row), times(medians[name])] for name, row in races.items())
        table(["Speed-up", *self.subjects, "median"], cells)
        for name, row in races.items():
            self.target(name, medians[name], CONDITIONS[name][2])
            self.target(
                f"{name}, fewest valid inputs", min(r["valid"] for _, results in row for r in results), 1
            )

    def frames(self) -> None:
        samples = "samples=" + " ".join(map(frame, [b"\x01", b"\x03\x00\x02", b"\x55hello"]))
        rows: dict[str, tuple[str, list[str]]] = {
            "checksum declared": ("board=tests/bench/search/frames.toml", []),
            "three samples": (samples, [samples]),
        }
        cells, speeds = [], {}
        for name, (word, for_baseline) in rows.items():
            base = self.bench.baseline("frames", "alphabet=bytes", *for_baseline)
            results = self.bench.guided("frames", "alphabet=bytes", word, "time=10m")
            speeds[name] = speed_up(results, max(middle(base, "edges"), 1))
            cells.append([name, times(speeds[name]), *(f"{middle(r, 'edges'):.0f}" for r in (base, results))])
        table(["Binary protocol", "Speed-up", "Edges: baseline, 1 h", "Edges: guided, 10 min"], cells)
        for name, speed in speeds.items():
            self.target(f"binary protocol, {name}", speed, 20)

    def bugs(self) -> None:
        runs = {
            "baseline, 1 h": self.bench.baseline("bugs"),
            "libFuzzer": self.bench.libfuzzer("bugs"),
            "guided, 10 min": self.bench.guided("bugs", "time=10m"),
        }
        table(
            [f"Of {PLANTED_BUGS} planted bugs", "Median", "By seed"],
            (
                [name, f"{middle(run, 'bugs'):g}", " ".join(str(r["bugs"]) for r in run)]
                for name, run in runs.items()
            ),
        )
        self.target("bugs found", middle(runs["guided, 10 min"], "bugs"), 9)

    def flaws(self) -> None:
        """Bad verdicts, against blind mutation."""
        flaws = ["never-incorrect", "always-complete", "early-offsets"]
        pairs = {
            (flaw, s): (
                middle(self.bench.guided(s, f"flaw={flaw}", "time=30s"), "edges"),
                middle(self.bench.peer(s, "driver=random", f"flaw={flaw}", "time=30s"), "edges"),
            )
            for flaw in flaws
            for s in self.subjects
        }
        table(
            ["Edges in 30 s: guided / random", *self.subjects],
            (
                self.row(flaw.replace("-", " "), lambda s: "{:.0f} / {:.0f}".format(*pairs[flaw, s]))
                for flaw in flaws
            ),
        )
        self.target("least edges over random mutation's", min(a / b for a, b in pairs.values() if b), 1)

    def rack(self) -> None:
        runs = {n: self.bench.guided("tiny", f"boards={n}", f"time={80 // n}s") for n in (1, 8)}
        table(
            ["Tiny language", "Executions", "Edges"],
            (
                [f"{n} x {80 // n} s", *(f"{middle(run, c):,.0f}" for c in ("executions", "edges"))]
                for n, run in runs.items()
            ),
        )
        self.target(
            "8 boards' executions over one's",
            middle(runs[8], "executions") / middle(runs[1], "executions"),
            0.9,
        )

    def memory(self) -> None:
        result = kept(f"endurance {program_version()}", lambda: run_program("tiny", ["driver=endurance"]))
        ends = [0, *(seconds for seconds, _, _ in result["tenths"])]
        tenth = result["executions"] / 10
        rates = [tenth / (end - start) for start, end in zip(ends, ends[1:])]
        sizes = [size / tenth for _, _, size in result["tenths"]]
        busy = [rate * (PER_EXECUTION + PER_BYTE * size) for rate, size in zip(rates, sizes)]
        table(
            [f"Tenth of {result['executions']:,} executions", *map(str, range(1, 11))],
            [
                ["Executions/s", *(f"{rate:,.0f}" for rate in rates)],
                ["Mean length", *(f"{size:.1f}" for size in sizes)],
                ["Device busy", *(f"{share:.0%}" for share in busy)],
            ],
        )
        self.target("peak memory, MB", result["peak_mb"], most=256)
        self.target(
            "CPU, board and subject included, % of a core", 100 * result["tenths"][-1][1] / ends[-1], most=10
        )

    def real(self) -> None:
        subject, seconds = "expat", 15
        simulated = self.bench.guided(subject, "details=true", f"time={seconds}s")
        runs = [
            kept(f"real {program_version()} {seed}", lambda: run_real(subject, seconds, seed))
            for seed in range(1, self.bench.seeds + 1)
        ]
        real = {column: middle(runs, column) for column in ("executions", "edges", "cpu")}
        table(
            [f"{subject}, {seconds} s", "Executions", "Edges"],
            [
                ["simulated", *(f"{middle(simulated, c):,.0f}" for c in ("executions", "edges"))],
                ["real time", *(f"{real[c]:,.0f}" for c in ("executions", "edges"))],
            ],
        )
        for column in "executions", "edges":
            self.target(f"real over simulated {column}", real[column] / middle(simulated, column), 0.8, 1.2)
        self.target("the host's CPU, % of a core", 100 * real["cpu"] / seconds, most=10)
