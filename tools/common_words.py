"""Writes host/search/guided/common_words.cpp: the words that programmers use most.

Run it from the project's root with Debian's Python, and then run ./dev format.
"""

import re
import subprocess
import textwrap
from collections import Counter
from pathlib import Path

OUTPUT = Path("host/search/guided/common_words.cpp")
COUNT = 1200
# Each group of packages weighs the same, however many files it has.
GROUPS = {
    ".h": ["libc6-dev", "linux-libc-dev"],
    ".py": ["libpython3.11-minimal", "libpython3.11-stdlib"],
}


def dpkg_query(*words: str) -> str:
    return subprocess.check_output(["dpkg-query", *words], text=True)


def shares(suffix: str, packages: list[str]) -> dict[str, float]:
    """The share of files that holds each word. A line counts once, or licence texts would lead."""
    paths = sorted(Path(name) for name in dpkg_query("--listfiles", *packages).split())
    files = [path for path in paths if path.suffix == suffix and path.is_file()]
    seen: set[str] = set()
    counts: Counter[str] = Counter()
    for file in files:
        lines = {line.strip() for line in file.read_text(errors="replace").splitlines()} - seen
        seen |= lines
        words = re.findall("[a-z]+", " ".join(lines).lower())
        counts.update({word for word in words if 2 <= len(word) <= 10})
    return {word: count / len(files) for word, count in counts.items()}


def main() -> None:
    groups = [shares(suffix, packages) for suffix, packages in GROUPS.items()]
    every_word = {word for group in groups for word in group}
    words = sorted(every_word, key=lambda word: (-sum(group.get(word, 0) for group in groups), word))[:COUNT]
    packages = [package for group in GROUPS.values() for package in group]
    versions = dpkg_query("--show", "--showformat=//   ${Package} ${Version}\\n", *packages)
    rows = "".join(f'\n    "{row} "' for row in textwrap.wrap(" ".join(words), 102))
    code = OUTPUT.read_text()
    code = re.sub(r"(//   .*\n)+", versions, code)
    OUTPUT.write_text(re.sub(r"word_list =[^;]*;", f"word_list ={rows};", code))


if __name__ == "__main__":
    main()
