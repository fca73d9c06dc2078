"""Prints the benchmark's tables and targets."""

from typing import Iterable

from measure import Bench


def table(header: list[str], rows: Iterable[list[str]]) -> None:
    print("\n| " + " | ".join(header) + " |\n|---" + "|--:" * (len(header) - 1) + "|")
    for row in rows:
        print("| " + " | ".join(row) + " |", flush=True)
    print()


class Report:
    """Each part of the benchmark is a method of a subclass."""

    def __init__(self, bench: Bench) -> None:
        self.bench = bench
        self.missed = False

    def target(self, name: str, value: float, least: float = 0, most: float = float("inf")) -> None:
        met = least <= value <= most
        self.missed |= not met
        bound = f"at least {least:,}" if most == float("inf") else f"{least:,} to {most:,}"
        shown = f"{value:,.0f}" if value >= 1000 else f"{value:.3g}"
        print(f"{'met   ' if met else 'MISSED'} {name}: {shown} ({bound})", flush=True)
