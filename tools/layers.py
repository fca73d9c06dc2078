#!/usr/bin/env python3
"""Holds #include lines to the layers that CMake declares, and draws them in docs/architecture.md.

A folder may include the headers of the libraries that its feeler_library() names, and of those below
them. With --write this redraws the diagram; otherwise a stale one is an error.
"""
import re
import sys
from pathlib import Path

Layers = dict[str, set[str]]  # for each folder, the folders that it names

BEGIN, END = "<!-- tools/layers.py draws this from the CMake files. -->\n", "<!-- End of the diagram. -->\n"


def read_layers(root: Path) -> Layers:
    folders: dict[str, str] = {}
    uses: dict[str, list[str]] = {}
    for file in [*root.glob("*/CMakeLists.txt"), *root.glob("*/*/CMakeLists.txt")]:
        folder = file.parent.relative_to(root).as_posix()
        text = re.sub(r"#.*", "", file.read_text())
        declared = re.search(r"feeler_library\((\w+)([^)]*)\)", text)
        if declared and not folder.startswith("tests/"):
            name = "feeler_" + declared[1]
            folders[name] = folder
            uses[folder] = " ".join(
                [declared[2], *re.findall(rf"target_link_libraries\({name}\s([^)]*)\)", text)]).split()
    return {folder: {folders[name] for name in names if name in folders} for folder, names in uses.items()}


def below(layers: Layers, folder: str) -> set[str]:
    found: set[str] = set()
    pending = [folder]
    while pending:
        new = layers[pending.pop()] - found
        found |= new
        pending += new
    return found


def breaches(root: Path, layers: Layers) -> list[str]:
    problems = []
    for folder in sorted(layers):
        allowed = below(layers, folder)
        if folder in allowed:
            problems.append(f"{folder}/CMakeLists.txt: {folder} depends on itself; break the cycle")
        for file in sorted((root / folder).rglob("*.[ch]pp")):
            for number, line in enumerate(file.read_text().splitlines(), 1):
                include = re.match(r'\s*#\s*include "([^/"]+)(/[^"]*)"', line)
                if not include or not (root / include[1]).is_dir():
                    continue
                header = include[1] + include[2]
                if not any(header.startswith(other + "/") for other in allowed | {folder}):
                    problems.append(f"{file.relative_to(root)}:{number}: {folder} may not include {header}; "
                                    f"move the code, or name its library in {folder}/CMakeLists.txt")
    return problems


def diagram(layers: Layers) -> str:
    """Top down, without the arrows that other arrows imply."""
    def node(folder: str) -> str:
        return folder.removeprefix("host/")

    lines = []
    for folder in sorted(layers, key=lambda name: (-len(below(layers, name)), name)):
        direct = layers[folder].difference(*(below(layers, other) for other in layers[folder]))
        if direct:
            lines.append(f"  {node(folder)} --> {' & '.join(sorted(map(node, direct)))}\n")
    return f"```mermaid\nflowchart TD\n{''.join(lines)}```\n"


def main(root: Path, write: bool) -> list[str]:
    layers = read_layers(root)
    problems = breaches(root, layers)
    page = root / "docs/architecture.md"
    before, begin, rest = page.read_text().partition(BEGIN)
    drawn, end, after = rest.partition(END)
    if not begin or not end:
        problems.append(f"docs/architecture.md: the diagram needs these lines around it:\n{BEGIN}{END}")
    elif write:
        page.write_text(before + BEGIN + diagram(layers) + END + after)
    elif drawn != diagram(layers):
        problems.append("docs/architecture.md: the diagram is stale; run tools/layers.py --write")
    return problems


if __name__ == "__main__":
    sys.exit("\n".join(main(Path(__file__).resolve().parent.parent, "--write" in sys.argv)) or 0)
