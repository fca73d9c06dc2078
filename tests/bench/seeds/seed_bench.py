"""Measures `feeler seeds` on real parsers. Each result is kept under build/bench/seeds, so a run that
was cut short carries on, and a new analysis makes only what depends on it run again."""
import argparse
import json
import os
import random
import re
import shutil
import statistics
import subprocess
import sys
from pathlib import Path
from typing import Any, Callable

from seed_subjects import BUILD, NAMES, WORK, Subject, native, sanitized, subject

EXECUTIONS = 1_000_000
SECONDS = {name: 180 if name in ("expat", "libxml2") else 60 for name in NAMES}
PATHS_SECONDS = 60
KINDS = ["intra", "inter", "ii"]
WITH_CMPLOG = ["expat", "libxml2"]
LEAST_GAIN = {"expat": 1.2, "libxml2": 1.2}
MOST_MEGABYTES = 2048
LEAST_COMPARED = 1000
# Functions that only a DOCTYPE, an ATTLIST and a CDATA section reach.
LANDMARKS = {"expat": ["doctype0", "attlist0", "doCdataSection"],
             "libxml2": ["xmlParseDocTypeDecl", "xmlParseAttributeListDecl", "xmlParseCDSect"]}
AFL_SETTINGS = {f"AFL_{name}": "1" for name in
                ("NO_UI", "QUIET", "NO_AFFINITY", "SKIP_CPUFREQ", "I_DONT_CARE_ABOUT_MISSING_CRASHES")}


def remembered(folder: Path, measure: Callable[[], Any]) -> Any:
    result = folder / "result.json"
    if not result.exists():
        print(f"measuring {folder.relative_to(WORK)}", file=sys.stderr)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        result.write_text(json.dumps(measure()))
    return json.loads(result.read_text())


def edges_of(target: Subject, inputs: Path) -> int:
    """As AFL++ counts them in the native build."""
    if not any(inputs.iterdir()):
        return 0
    table = inputs.parent / "edges"
    subprocess.run(["afl-showmap", "-q", "-C", "-e", "-t", "5000", "-i", inputs, "-o", table,
                    "--", native(target)], env={**os.environ, **AFL_SETTINGS}, stdout=subprocess.DEVNULL)
    return len(table.read_text().splitlines())


def analysis_command(target: Subject, options: list[str]) -> list[str | Path]:
    flags = [*target.flags, *target.analysis_flags]
    return [BUILD / "feeler-seeds", *target.files, "--entry", "subject", *options, "--", *flags]


def analyse(target: Subject, folder: Path, options: list[str]) -> Any:
    def measure() -> Any:
        with open(folder / "report.json", "w") as report:
            command = analysis_command(target, ["--json", "-o", str(folder / "seeds"), *options])
            child = subprocess.Popen(command, stdout=report)
            _, status, usage = os.wait4(child.pid, 0)
        if status != 0:
            sys.exit(f"the analysis of {target.name} failed")
        result = json.loads((folder / "report.json").read_text())
        return {"seconds": result["seconds"], "cpu": result["cpu_seconds"],
                "megabytes": usage.ru_maxrss // 1024, "seeds": len(result["seeds"]),
                "functions": result["functions"],
                "solved": sum(path["reason"] is None for path in result["paths"]),
                "replaced": result["replaced_paths"],
                "paths": len(result["paths"]), "edges": edges_of(target, folder / "seeds")}
    return remembered(folder, measure)


def keep_to_one_core() -> None:
    """AFL++ and its target take turns, which costs less on one core. Its own choice needs an idle one."""
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


def fuzz(target: Subject, seeds: Path, folder: Path, cmplog: bool, trials: int) -> int:
    """The median number of edges that AFL++ has in the end."""
    def trial(number: int) -> int:
        output = folder / str(number)
        extra = ["-c", str(native(target, cmplog=True))] if cmplog else []
        subprocess.run(["afl-fuzz", "-i", seeds, "-o", output, "-s", str(number), "-E", str(EXECUTIONS),
                        "-t", "5000", *extra, "--", native(target)], env={**os.environ, **AFL_SETTINGS},
                       check=True, stdout=subprocess.DEVNULL, preexec_fn=keep_to_one_core)
        return edges_of(target, output / "default" / "queue")
    return int(statistics.median(remembered(folder / str(n), lambda: trial(n)) for n in range(1, trials + 1)))


def baseline(target: Subject, cmplog: bool, trials: int) -> int:
    trivial = WORK / "trivial"
    trivial.mkdir(parents=True, exist_ok=True)
    (trivial / "seed").write_text("hello\n")
    kind = "cmplog" if cmplog else "plain"
    return fuzz(target, trivial, WORK / target.name / f"trivial-{kind}", cmplog, trials)


def output_of(program: Path, file: Path) -> str:
    """Each input gets a process, since a subject may corrupt its memory or never return."""
    try:
        return subprocess.run([program, file.name], cwd=file.parent, stdout=subprocess.PIPE,
                              stderr=subprocess.STDOUT, text=True, errors="replace", timeout=5,
                              env={**os.environ, "ASAN_OPTIONS": "detect_leaks=0:symbolize=0"}).stdout
    except subprocess.TimeoutExpired:
        return f"{file.name} does not return"


def is_defined(target: Subject, file: Path) -> bool:
    """After a shift beyond a word or a write beyond an array, two processors need not agree."""
    return not re.search("runtime error:|ERROR: AddressSanitizer", output_of(sanitized(target), file))


def compare(target: Subject, folder: Path) -> Any:
    """Interpreted against native results, on our seeds, AFL++'s finds if it has run, and damaged copies."""
    def measure() -> Any:
        found = [*(folder.parent / "full" / "seeds").iterdir(),
                 *(WORK / target.name / "trivial-plain" / "1" / "default" / "queue").glob("id:*")]
        inputs = {data for path in sorted(found) if len(data := path.read_bytes()) <= 2048}
        dice, originals = random.Random(1), sorted(inputs)
        while len(inputs) < len(originals) + LEAST_COMPARED:
            first, second = dice.choice(originals), dice.choice(originals)
            inputs.add(first[:dice.randint(0, len(first))] + dice.randbytes(dice.randint(0, 1))
                       + second[dice.randint(0, len(second)):])
        (folder / "inputs").mkdir()
        names = [f"{number:06}" for number in range(len(inputs))]
        for name, data in zip(names, sorted(inputs)):
            (folder / "inputs" / name).write_bytes(data)
        ours = subprocess.check_output(analysis_command(target, ["--run", str(folder / "inputs")]), text=True)
        theirs = [output_of(native(target), folder / "inputs" / name).strip() for name in names]
        pairs = zip(ours.splitlines(), theirs, strict=True)
        unequal = [(name, pair) for name, pair in zip(names, pairs) if pair[0] != pair[1]]
        differences = [pair for name, pair in unequal if is_defined(target, folder / "inputs" / name)]
        return {"inputs": len(names), "differences": differences,
                "undefined": len(unequal) - len(differences)}
    return remembered(folder, measure)


def measure_subject(name: str, parts: list[str], trials: int) -> dict[str, Any]:
    target = subject(name)
    ours = WORK / name / "ours"
    row: dict[str, Any] = {}
    if {"analysis", "fuzz", "cmplog", "compare"} & set(parts):
        row["full"] = analyse(target, ours / "full", ["--time", str(SECONDS[target.name])])
    for cmplog in [False, True] if name in WITH_CMPLOG else [False]:
        kind = "cmplog" if cmplog else "plain"
        if "baseline" in parts:
            row[f"trivial-{kind}"] = baseline(target, cmplog, trials)
        if ("cmplog" if cmplog else "fuzz") in parts:
            row[kind] = fuzz(target, ours / "full" / "seeds", ours / kind, cmplog, trials)
    if "compare" in parts:
        row["compare"] = compare(target, ours / "compare")
    if "paths" in parts:
        for kind in KINDS:
            options = ["--paths", kind, "--paths-only", "--time", str(PATHS_SECONDS)]
            row[kind] = analyse(target, ours / kind, options)
    return row


def misses_of(name: str, row: dict[str, Any]) -> list[str]:
    misses = []
    if full := row.get("full"):
        misses += ["no seeds"] * (full["seeds"] == 0)
        misses += ["over its time"] * (full["seconds"] > SECONDS[name] * 1.02)
        misses += ["under half of the rare paths have a seed"] * (2 * full["solved"] < full["paths"])
        misses += ["over its memory"] * (full["megabytes"] >= MOST_MEGABYTES)
        misses += [f"no seed reaches {wanted}" for wanted in LANDMARKS.get(name, [])
                   if not any(re.fullmatch(rf"{wanted}(\.\d+)?", found) for found in full["functions"])]
    if "plain" in row and row["plain"] < LEAST_GAIN.get(name, 1) * row.get("trivial-plain", 0):
        misses.append("too few edges")
    if row.get("compare", {}).get("differences"):
        misses.append(f"interpreter and native build differ: {row['compare']['differences'][:4]}")
    return [f"{name}: {miss}" for miss in misses]


def print_table(rows: dict[str, dict[str, Any]], columns: dict[str, Callable[[dict[str, Any]], Any]]) -> None:
    def cell(column: Callable[[dict[str, Any]], Any], row: dict[str, Any]) -> str:
        try:
            return str(column(row))
        except KeyError:
            return "-"
    print("\n| subject | " + " | ".join(columns) + " |\n|---" + "|--:" * len(columns) + "|")
    for name, row in rows.items():
        print(f"| {name} | " + " | ".join(cell(column, row) for column in columns.values()) + " |")


def print_tables(rows: dict[str, dict[str, Any]]) -> None:
    def paths(kind: str) -> Callable[[dict[str, Any]], str]:
        return lambda row: "{edges} ({solved}/{paths}, {cpu:.1f} s)".format(**row[kind])
    print_table(rows, {
        "our seeds alone": lambda row: row["full"]["edges"],
        "AFL++": lambda row: row["trivial-plain"],
        "with our seeds": lambda row: row["plain"],
        "gain": lambda row: f"{row['plain'] / row['trivial-plain'] - 1:+.0%}",
        "CmpLog": lambda row: row["trivial-cmplog"],
        "CmpLog with our seeds": lambda row: row["cmplog"]})
    print_table(rows, {
        "seeds": lambda row: row["full"]["seeds"],
        "rare paths with a seed": lambda row: "{solved} of {paths}".format(**row["full"]),
        "replaced": lambda row: row["full"]["replaced"],
        "time": lambda row: f"{row['full']['seconds']:.0f} s",
        "CPU time": lambda row: f"{row['full']['cpu']:.0f} s",
        "memory": lambda row: f"{row['full']['megabytes']} MB",
        "inputs compared": lambda row: row["compare"]["inputs"],
        "differences": lambda row: len(row["compare"]["differences"]),
        "differences after undefined behaviour": lambda row: row["compare"]["undefined"]})
    print_table(rows, {kind: paths(kind) for kind in KINDS})


def main() -> int:
    all_parts = ["analysis", "baseline", "fuzz", "cmplog", "compare", "paths"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--subject", action="append", choices=NAMES, help="default: all")
    parser.add_argument("--part", action="append", choices=all_parts, help="default: all")
    parser.add_argument("--trials", type=int, default=3, help="runs of AFL++ for each median; default: 3")
    parser.add_argument("--again", action="store_true", help="forget the results that depend on the analysis")
    options = parser.parse_args()
    rows = {}
    for name in options.subject or NAMES:
        if options.again:
            shutil.rmtree(WORK / name / "ours", ignore_errors=True)
        rows[name] = measure_subject(name, options.part or all_parts, options.trials)
    print_tables(rows)
    misses = [miss for name, row in rows.items() for miss in misses_of(name, row)]
    print("".join(f"\nmissed: {miss}" for miss in misses))
    return 1 if misses else 0


if __name__ == "__main__":
    sys.exit(main())
