"""Builds the first release's own bench-search, and measures it on today's subjects."""

import json
import subprocess
from functools import cache
from pathlib import Path

from measure import Bench, Result
from subjects import OUT, ROOT, build

COMMIT = "6d68c60"
LONGEST_INPUT = 256


@cache
def program() -> Path:
    tree = OUT / f"release-{COMMIT}"
    result = tree / "build/tests/bench/search/bench-search"
    if not result.exists():
        tree.mkdir(parents=True, exist_ok=True)
        archive = subprocess.check_output(["git", "archive", COMMIT], cwd=ROOT)
        subprocess.run(["tar", "-x"], input=archive, cwd=tree, check=True)
        # It has no setting for this, and must not get less room than today's search.
        main = tree / "tests/bench/search/main.cpp"
        main.write_text(main.read_text().replace("longest_input = 200", f"longest_input = {LONGEST_INPUT}"))
        for command in (
            "cmake --preset default -DFEELER_ANALYSIS=OFF -DFEELER_TESTS=ON",
            "cmake --build build --target bench-search",
        ):
            subprocess.run(command.split(), cwd=tree, check=True, stdout=subprocess.DEVNULL)
    return result


def released_runs(bench: Bench, subject: str, minutes: int) -> list[Result]:
    """The release counts edges in scored.so, and runs every input in plain.so. Given one library under both
    names, it counts the edges of every input."""
    folder = build(subject, "counted") / "for-release"
    folder.mkdir(exist_ok=True)
    for name in ("plain.so", "scored.so"):
        (folder / name).unlink(missing_ok=True)
        (folder / name).symlink_to("../counted.so")
    words = [f"subject={folder}", "alphabet=bytes", "details=true", f"time={minutes}m"]
    command = [str(program()), *words]

    def measure(seed: int) -> str:
        result = json.loads(subprocess.check_output([*command, f"seed={seed}"]))
        return json.dumps({name: result[name] for name in ("executions", "edges")})

    return bench.each_seed(subject, f"release {COMMIT} {minutes}", measure)
