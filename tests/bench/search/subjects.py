"""Fetches and builds the search benchmark's subjects, under $FEELER_BENCH_CACHE or build/bench/search."""

import fcntl
import hashlib
import os
import re
import shutil
import subprocess
from functools import cache
from pathlib import Path

from catalog import ROOT, SUBJECTS, TEXT, Subject

__all__ = ["OUT", "ROOT", "TEXT_SUBJECTS", "build", "version_of"]

OUT = Path(os.environ.get("FEELER_BENCH_CACHE", ROOT / "build/bench/search")).resolve()
ADAPTERS = Path(__file__).resolve().parent / "subjects"
TEXT_SUBJECTS = list(TEXT)
COMPILER = ["clang-19", "-w", "-fPIC", "-O1", "-ffunction-sections", "-fdata-sections"]
SANITIZERS = ["-fsanitize=address,array-bounds", "-fno-sanitize-recover=all"]
# With the rest hidden, the linker drops the parts of a library that its adapter cannot reach.
EXPORTS = "{ global: feeler_*; subject_*; local: *; };\n"
ADDED_BLOCK = re.compile(r'(_crit_edge\w*"?:.*\n +call void @)__sanitizer_cov_trace_pc_guard')


def version_of(name: str) -> str:
    """Changes when the adapter or the way to build it does."""
    recipe = repr(SUBJECTS[name]).replace(str(ROOT), "")
    adapter = (ADAPTERS / SUBJECTS[name].adapter).read_bytes()
    return hashlib.sha256(adapter + recipe.encode()).hexdigest()[:12]


def prepare_sources(subject: Subject, out: Path) -> tuple[Path, list[str]]:
    """Returns the folder of the sources, and the flags that compile them. May write into `out`."""
    source = ADAPTERS
    if subject.package:
        fetch = [str(ROOT / "tests/bench/fetch-source.sh"), subject.package]
        tree = Path(subprocess.check_output(fetch, text=True).strip())
        if subject.without:
            shutil.rmtree(out / "tree", ignore_errors=True)
            tree = shutil.copytree(tree, out / "tree", symlinks=True)
            patch = f"debian/patches/{subject.without}"
            subprocess.run(["patch", "--reverse", "--silent", "-p1", "-i", patch], cwd=tree, check=True)
        source = tree / subject.folder
    for name, text in subject.headers.items():
        (out / "include" / name).parent.mkdir(parents=True, exist_ok=True)
        (out / "include" / name).write_text(text)
    folders = [ROOT / "firmware-shim/include", out / "include", source]
    folders += [source / folder for folder in subject.includes]
    return source, [*(f"-I{folder}" for folder in folders), *subject.flags]


class Builder:
    """Each public method makes one of a subject's products."""

    def __init__(self, subject: Subject, out: Path) -> None:
        source, flags = prepare_sources(subject, out)
        self.out, self.counts_libc = out, subject.counts_libc
        self.compiler = COMPILER + flags + (SANITIZERS if subject.sanitized else [])
        self.adapter = [ADAPTERS / subject.adapter]
        self.scored = [source / file for file in subject.scored] or self.adapter
        self.unscored = [source / file for file in subject.others] + (self.adapter if subject.scored else [])

    def _objects(self, kind: str, files: list[Path], *flags: str) -> list[str]:
        results = [f"{self.out}/{kind}-{file.parent.name}-{file.stem}.o" for file in files]
        for file, result in zip(files, results):
            subprocess.run([*self.compiler, *flags, "-c", file, "-o", result], check=True)
        return results

    def _objects_with_edges(self, files: list[Path], *flags: str) -> list[str]:
        """To mark an edge, the compiler may give it a block of its own. A device does not run those, and
        counting them would make both ways past an `if` equally long."""
        as_text = ["-S", "-emit-llvm", "-fno-discard-value-names"]
        flags += ("-fsanitize-coverage=trace-pc-guard,no-prune", *as_text)
        results = self._objects("edges", files, *flags)
        command = "clang-19 -w -O1 -fPIC -ffunction-sections -fdata-sections -c -xir".split()
        for result in results:
            code = ADDED_BLOCK.sub(r"\1subject_take_edge", Path(result).read_text())
            subprocess.run([*command, "-Xclang", "-disable-llvm-passes", "-", "-o", result], check=True,
                           text=True, input=code + "declare void @subject_take_edge(ptr)\n")
        return results

    def _link(self, result: str, *inputs: str | Path) -> None:
        linker = ["-fuse-ld=lld", "-Wl,--gc-sections", "-lm", "-o", f"{self.out}/{result}"]
        subprocess.run([*self.compiler, *inputs, *linker], check=True)

    def _library(self, result: str, *inputs: str | Path) -> None:
        (self.out / "exports").write_text(EXPORTS)
        self._link(result, "-shared", "-Wl,-Bsymbolic", f"-Wl,--version-script={self.out}/exports", *inputs)

    def plain(self) -> None:
        """plain.so gives verdicts, and scored.so counts the edges of the complete inputs."""
        unscored = self._objects("plain", self.unscored)
        self._library("plain.so", *unscored, *self._objects("plain", self.scored))
        scored = self._objects("scored", self.scored, "-fsanitize-coverage=inline-bool-flag,no-prune")
        self._library("scored.so", *unscored, *scored, ADAPTERS / "scoring.c")

    def paced(self) -> None:
        """paced.so is as slow in real time as the reference rig."""
        objects = self._objects("unpaced", self.scored + self.unscored, "-Dfeeler_target=unpaced_target")
        self._library("paced.so", *objects, ADAPTERS / "paced.c")

    def counted(self) -> None:
        """counted.so counts basic blocks, and the edges of every input."""
        libc = [ADAPTERS / "byte_wise.c"] if self.counts_libc else []
        calls = [f"-fno-builtin-{name}" for name in ("memcmp", "strcmp", "strncmp", "memchr") if libc]
        blocks = "-fsanitize-coverage=bb,trace-pc,no-prune"
        self._library(
            "counted.so",
            *self._objects_with_edges(self.scored, *calls),
            *self._objects("counted", self.unscored + libc, blocks, *calls),
            *self._objects("own", [ADAPTERS / "counting.c"], "-fno-sanitize=all", "-O2"),
        )

    def libfuzzer(self) -> None:
        self._link(
            "libfuzzer",
            "-fsanitize=fuzzer",
            *self._objects("fuzzer", self.scored, "-fsanitize=fuzzer-no-link"),
            *self._objects("fuzzer", [*self.unscored, ADAPTERS / "libfuzzer.c"]),
        )


@cache
def build(name: str, product: str = "plain") -> Path:
    """Runs the Builder's method of that name unless it has been run, and returns the subject's folder."""
    out = OUT / f"{name}-{version_of(name)}"
    out.mkdir(parents=True, exist_ok=True)
    with (out / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        stamp = out / f"built-{product}"
        if not stamp.exists():
            getattr(Builder(SUBJECTS[name], out), product)()
            stamp.touch()
    return out
