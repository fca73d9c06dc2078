"""Runs single measurements, and keeps their results so that the benchmark can be resumed."""

import hashlib
import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from statistics import median
from typing import Any, Callable

from subjects import OUT, ROOT, build, version_of

Result = dict[str, Any]
PROGRAM = ROOT / "build/tests/bench/search/bench-search"


@cache
def program_version() -> str:
    return hashlib.sha256(PROGRAM.read_bytes()).hexdigest()


def kept(key: str, measure: Callable[[], str]) -> Result:
    path = OUT / "results" / f"{hashlib.sha256(key.encode()).hexdigest()[:24]}.json"
    if not path.exists():
        text = measure()
        path.parent.mkdir(parents=True, exist_ok=True)
        path.with_suffix(".new").write_text(text)
        path.with_suffix(".new").replace(path)
    result: Result = json.loads(path.read_text())
    return result


def run_program(subject: str, words: list[str], stdin: Any = None) -> str:
    return subprocess.check_output(
        [PROGRAM, f"subject={OUT / subject}", *words], text=True, stdin=stdin, cwd=ROOT
    )


def run_libfuzzer(subject: str, seed: int, executions: int, printable: bool) -> str:
    command = [
        f"{OUT}/{subject}/libfuzzer",
        f"-seed={seed}",
        f"-runs={executions}",
        "-max_len=200",
        f"-only_ascii={int(printable)}",
        "-verbosity=0",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, cwd=OUT) as fuzzer:
        text = run_program(subject, ["driver=listed"], fuzzer.stdout)
    if fuzzer.returncode:
        raise SystemExit(f"libFuzzer failed: {' '.join(command)}")
    return text


@dataclass(frozen=True)
class Bench:
    """Each method gives one result for each seed."""

    seeds: int
    jobs: int

    def each_seed(self, subject: str, key: str, measure: Callable[[int], str]) -> list[Result]:
        build(subject)
        key = f"{subject} {version_of(subject)} {key}"
        with ThreadPoolExecutor(self.jobs) as pool:
            return list(
                pool.map(lambda seed: kept(f"{key} {seed}", lambda: measure(seed)), range(1, self.seeds + 1))
            )

    def guided(self, subject: str, *words: str) -> list[Result]:
        return self.each_seed(
            subject,
            f"{program_version()} {words}",
            lambda seed: run_program(subject, [*words, f"seed={seed}"]),
        )

    def peer(self, subject: str, *words: str) -> list[Result]:
        """Its results outlive a change to the guided search."""
        return self.each_seed(
            subject, str(words), lambda seed: run_program(subject, [*words, f"seed={seed}"])
        )

    def baseline(self, subject: str, *words: str) -> list[Result]:
        return self.peer(subject, "driver=baseline", "time=1h", *words)

    def libfuzzer(self, subject: str) -> list[Result]:
        executions = int(middle(self.baseline(subject), "executions"))
        return self.each_seed(
            subject,
            f"libfuzzer {executions}",
            lambda seed: run_libfuzzer(subject, seed, executions, printable=True),
        )


def middle(results: list[Result], column: str) -> float:
    return float(median(result[column] for result in results))


def edges_at(results: list[Result], seconds: float) -> float:
    return float(
        median(max((n for time, n in result["curve"] if time <= seconds), default=0) for result in results)
    )


def speed_up(results: list[Result], goal: float) -> float:
    """An hour over the median time to reach `goal` edges; 0 if most seeds never do."""
    times = [
        min((time for time, n in result["curve"] if n >= goal), default=float("inf")) for result in results
    ]
    return 3600 / max(float(median(times)), 0.001)
