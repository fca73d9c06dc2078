"""Fetches and builds the subjects of the search benchmark, under build/bench/search."""

import hashlib
import subprocess
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[2]
OUT = ROOT / "build/bench/search"
ADAPTERS = HERE / "subjects"
COMPILER = ["clang-19", "-w", "-fPIC", f"-I{ROOT}/firmware-shim/include"]


@dataclass(frozen=True)
class Subject:
    package: str = ""  # a Debian source package
    folder: str = "."  # of the sources, within it
    scored: tuple[str, ...] = ()  # the files whose edges count; by default, the adapter
    others: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()


LUA_CORE = "lapi lauxlib lctype ldebug ldo ldump lfunc lgc lmem lobject lopcodes lstate lstring ltable ltm"
SUBJECTS = {
    "cjson": Subject("cjson", scored=("cJSON.c",)),
    "libcsv": Subject("libcsv", scored=("libcsv.c",)),
    "jsmn": Subject(scored=(str(ROOT / "boards/targets/jsmn.c"),)),
    "expat": Subject(
        "expat",
        "expat/lib",
        ("xmlparse.c", "xmlrole.c", "xmltok.c"),
        flags=(
            "-DXML_DTD",
            "-DXML_NS",
            "-DXML_CONTEXT_BYTES=1024",
            "-DBYTEORDER=1234",
            "-DXML_POOR_ENTROPY",
            f"-I{OUT}/expat",
        ),
    ),
    "http-parser": Subject("http-parser", scored=("http_parser.c",)),
    "lua": Subject(
        "lua5.4",
        "src",
        ("llex.c", "lparser.c", "lcode.c"),
        tuple(f"{name}.c" for name in f"{LUA_CORE} lundump lvm lzio".split()),
        ("-DLUA_USE_POSIX",),
    ),
    "tiny": Subject(),
    "frames": Subject(),
    "bugs": Subject(),
}
TEXT_SUBJECTS = [name for name in SUBJECTS if name not in ("frames", "bugs")]


def version_of(name: str) -> str:
    """Changes when the adapter or the way to build it does."""
    recipe = repr(SUBJECTS[name]).replace(str(ROOT), "")
    return hashlib.sha256((ADAPTERS / f"{name}.c").read_bytes() + recipe.encode()).hexdigest()[:12]


def build(name: str) -> Path:
    """Leaves plain.so, scored.so, paced.so and libfuzzer in the folder that it returns."""
    subject, out = SUBJECTS[name], OUT / name
    stamp = out / f"built-{version_of(name)}"
    if stamp.exists():
        return out
    out.mkdir(parents=True, exist_ok=True)
    (out / "expat_config.h").touch()
    source = ADAPTERS
    if subject.package:
        fetch = [str(ROOT / "tests/bench/fetch-source.sh"), subject.package]
        source = Path(subprocess.check_output(fetch, text=True).strip()) / subject.folder

    def objects(kind: str, files: list[Path], *flags: str) -> list[str]:
        results = [f"{out}/{kind}-{file.stem}.o" for file in files]
        for file, result in zip(files, results):
            subprocess.run(
                [*COMPILER, f"-I{source}", *subject.flags, *flags, "-c", file, "-o", result], check=True
            )
        return results

    def link(result: str, *inputs: str | Path) -> None:
        subprocess.run([*COMPILER, "-O2", *inputs, "-lm", "-o", out / result], check=True)

    adapter = [ADAPTERS / f"{name}.c"]
    scored = [source / file for file in subject.scored]
    shared = ("-shared", "-Wl,-Bsymbolic")
    others = objects("other", [source / file for file in subject.others], "-O1")
    plain = others + objects("plain", scored, "-O1")
    own = objects("adapter", adapter, "-O1")
    link("plain.so", *shared, *plain, *own)
    link(
        "paced.so",
        *shared,
        *plain,
        ADAPTERS / "paced.c",
        *objects("unpaced", adapter, "-O1", "-Dfeeler_target=unpaced_target"),
    )
    rest = others + (own if scored else [])
    link(
        "scored.so",
        *shared,
        *rest,
        ADAPTERS / "scoring.c",
        *objects("scored", scored or adapter, "-O1", "-fsanitize-coverage=inline-bool-flag,no-prune"),
    )
    link(
        "libfuzzer",
        "-fsanitize=fuzzer",
        *rest,
        *objects("driver", [ADAPTERS / "libfuzzer.c"], "-O1"),
        *objects("fuzzer", scored or adapter, "-O1", "-fsanitize=fuzzer-no-link"),
    )
    stamp.touch()
    return out
