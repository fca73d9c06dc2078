"""Runs single measurements, and keeps their results so that the benchmark can be resumed."""

import hashlib
import json
import os
import re
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from statistics import median
from typing import Any, Callable

from catalog import SUBJECTS
from subjects import OUT, ROOT, build, version_of

Result = dict[str, Any]
PROGRAM = Path(os.environ.get("FEELER_BENCH_PROGRAM", ROOT / "build/tests/bench/search/bench-search"))
METERED = "metered=true"
# The wide red zones keep a stray write out of the next block, which may be the fuzzer's own.
SANITIZER_OPTIONS = {
    "ASAN_OPTIONS": "abort_on_error=1:detect_leaks=0:symbolize=0:malloc_context_size=0:quarantine_size_mb=4"
    ":detect_stack_use_after_return=0:alloc_dealloc_mismatch=0:max_allocation_size_mb=1024:redzone=256",
    "UBSAN_OPTIONS": "abort_on_error=1",
}


@cache
def program_version() -> str:
    return hashlib.sha256(PROGRAM.read_bytes()).hexdigest()


def kept(key: str, measure: Callable[[], str]) -> Result:
    path = OUT / "results" / f"{hashlib.sha256(key.encode()).hexdigest()[:24]}.json"
    if not path.exists():
        text = measure()
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(f".{os.getpid()}")
        draft.write_text(text)
        draft.replace(path)
    result: Result = json.loads(path.read_text())
    return result


@cache
def sanitizer_runtime() -> str:
    name = f"-print-file-name=libclang_rt.asan-{os.uname().machine}.so"
    return subprocess.check_output(["clang-19", name], text=True).strip()


def run_program(subject: str, words: list[str], stdin: Any = None) -> str:
    folder = build(subject, "counted" if METERED in words else "plain")
    # The campaign's folder is in RAM, so that no checkpoint waits for a disk.
    with tempfile.TemporaryDirectory(dir="/dev/shm") as scratch:
        environment = {**os.environ, "TMPDIR": scratch}
        if SUBJECTS[subject].sanitized:
            environment |= {"LD_PRELOAD": sanitizer_runtime(), **SANITIZER_OPTIONS}
        command = [str(PROGRAM), f"subject={folder}", *words]
        run = subprocess.run(command, capture_output=True, text=True, stdin=stdin, cwd=ROOT, env=environment)
    if run.returncode:
        raise SystemExit(f"{' '.join(command)} failed:\n{run.stderr}")
    return run.stdout


def libfuzzer_command(subject: str, seed: int, executions: int, longest: int) -> list[str]:
    program = build(subject, "libfuzzer") / "libfuzzer"
    return [str(program), f"-seed={seed}", f"-runs={executions}", f"-max_len={longest}", "-verbosity=0"]


def score_libfuzzer(subject: str, command: list[str], words: list[str]) -> str:
    """Runs libFuzzer, and bench-search on the inputs that it lists."""
    environment = {**os.environ, "SUBJECT_LIST": "all" if METERED in words else "complete"}
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, cwd=OUT, env=environment
    ) as fuzzer:
        text = run_program(subject, words, fuzzer.stdout)
    if fuzzer.returncode:
        raise SystemExit(f"libFuzzer failed: {' '.join(command)}")
    return text


def hunt_with_libfuzzer(subject: str, seed: int, executions: int) -> str:
    command = libfuzzer_command(subject, seed, executions, SUBJECTS[subject].buffer)
    with tempfile.TemporaryDirectory() as scratch:
        run = subprocess.run(
            [*command, "-print_final_stats=1", "-detect_leaks=0"],
            capture_output=True,
            cwd=scratch,
            env={**os.environ, **SANITIZER_OPTIONS},
        )
        crashes = [path.read_bytes().hex() for path in Path(scratch).glob("crash-*")]
    count = re.search(rb"number_of_executed_units: *(\d+)", run.stderr)
    if not count or bool(crashes) != bool(run.returncode):
        raise SystemExit(f"libFuzzer failed: {' '.join(command)}")
    return json.dumps({"executions": int(count[1]), **({"fault": crashes[0]} if crashes else {})})


@dataclass(frozen=True)
class Bench:
    """Each method gives one result for each seed."""

    seeds: int
    jobs: int

    def each_seed(self, subject: str, key: str, measure: Callable[[int], str]) -> list[Result]:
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
            lambda seed: score_libfuzzer(
                subject,
                [*libfuzzer_command(subject, seed, executions, 200), "-only_ascii=1"],
                ["driver=listed"],
            ),
        )

    def metered(self, subject: str, counter: str, *words: str) -> list[Result]:
        """A campaign with the default settings, in which every input's edges count."""
        buffer = f"buffer={SUBJECTS[subject].buffer}"
        return self.guided(subject, METERED, buffer, f"counter={counter}", *words)

    def metered_libfuzzer(self, subject: str, executions: int) -> list[Result]:
        return self.each_seed(
            subject,
            f"libfuzzer, every input, {executions}",
            lambda seed: score_libfuzzer(
                subject,
                libfuzzer_command(subject, seed, executions, SUBJECTS[subject].buffer),
                [METERED, "listed=true"],
            ),
        )

    def hunting_libfuzzer(self, subject: str, executions: int) -> list[Result]:
        return self.each_seed(
            subject,
            f"libfuzzer, to the first fault, {executions}",
            lambda seed: hunt_with_libfuzzer(subject, seed, executions),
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
