"""Measures the search for sequences on the bootloader's planted bugs and on real protocol stacks."""

import argparse
import ctypes
import json
import os
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from statistics import median
from typing import Any

import catalog
import subjects
from catalog import Subject, defines, files

HERE = Path(__file__).resolve().parent
PROGRAM = Path(os.environ.get("FEELER_BUILD", catalog.ROOT / "build")) / "tests/bench-sequences"
SHORTEST = {"1": 7, "2": 4, "3": 6, "4": 5}  # messages, by the numbers in boards/bootloader/README.md

LWIP_OPTIONS = """#include <stddef.h>
void* arena_take(size_t size);
unsigned arena_random(void);
#define mem_clib_malloc arena_take
#define mem_clib_free(block) ((void)(block))
#define LWIP_RAND arena_random
#define LWIP_HOOK_TCP_ISN(...) 0
"""
LWIP = replace(
    catalog.LWIP,
    flags=catalog.LWIP.flags + defines("LWIP_UDP LWIP_ICMP LWIP_ARP IP_REASSEMBLY IP_FRAG", "{}=0"),
    headers={**catalog.LWIP.headers, "lwipopts.h": LWIP_OPTIONS},
    others=files("pbuf def mem memp netif ip inet_chksum ipv4/ip4 ipv4/ip4_addr", "core/{}.c")
    + (str(HERE / "subjects/debian/arena.c"),),
)
STACKS = {
    "lwip-ppp": replace(
        LWIP,
        adapter=str(HERE / "subjects/debian/ppp.c"),
        scored=files("ppp fsm lcp auth upap chap-new chap-md5 ipcp", "netif/ppp/{}.c"),
        others=LWIP.others + files("magic utils polarssl/md5", "netif/ppp/{}.c"),
        flags=LWIP.flags + defines("LWIP_TCP=0 PPP_SUPPORT=1 PPPOS_SUPPORT=0 PAP_SUPPORT=1 CHAP_SUPPORT=1"),
    ),
    "lwip-tcp": replace(
        LWIP,
        adapter=str(HERE / "subjects/debian/tcp.c"),
        scored=files("tcp tcp_in tcp_out", "core/{}.c"),
        flags=LWIP.flags + defines("CHECKSUM_CHECK_IP=0 CHECKSUM_CHECK_TCP=0 LWIP_TCP_SACK_OUT=1"),
    ),
    "nghttp2": replace(catalog.BINARY["nghttp2"], adapter=str(HERE / "subjects/debian/http2.c")),
}
HANDSHAKE = Subject(str(HERE / "subjects/handshake.c"), scored=(str(catalog.ROOT / "boards/targets/jsmn.c"),))


class SplittingBuilder(subjects.Builder):
    def splitting(self) -> None:
        """libFuzzer, with a harness that splits its input into messages."""
        self._link(
            "splitting",
            "-fsanitize=fuzzer",
            *self._objects("fuzzer", self.scored, "-fsanitize=fuzzer-no-link"),
            *self._objects("fuzzer", [*self.unscored, HERE / "subjects/splitting.c"]),
        )


def build(name: str, subject: Subject) -> Path:
    catalog.SUBJECTS[f"sequences-{name}"] = subject
    return subjects.build(f"sequences-{name}", "counted")


def campaign(target: str | Path, mode: str, seed: int, seconds: int, without: list[str]) -> dict[str, Any]:
    output = subprocess.check_output([PROGRAM, target, mode, str(seed), str(seconds), *without])
    return dict(json.loads(output))


def libfuzzer_edges(name: str, folder: Path, seed: int, calls: int) -> int:
    """Its corpus is scored by the build that feeler runs, so both count the same edges."""
    if not (folder / "splitting").exists():
        SplittingBuilder(STACKS[name], folder).splitting()
    with tempfile.TemporaryDirectory() as scratch:
        corpus = Path(scratch, "corpus")
        corpus.mkdir()
        command = [str(folder / "splitting"), f"-seed={seed}", "-max_len=1280", str(corpus)]
        limit = {"SUBJECT_CALLS": str(calls)}
        subprocess.run(command, env=limit, cwd=scratch, check=True, capture_output=True)
        # A copy under a new name loads with no edge counted.
        copy = Path(scratch, "counted.so")
        copy.write_bytes((folder / "counted.so").read_bytes())
        library = ctypes.CDLL(str(copy))
        for file in corpus.iterdir():
            data = file.read_bytes()
            library.feeler_reset()
            while data:
                end = 1 + data[0]
                message, data = data[1:end], data[end:]
                library.feeler_target(message, ctypes.c_size_t(len(message)))
        return int(library.subject_edges())


def spread(values: list[int]) -> str:
    return f"{median(values):,.0f} ({min(values):,} to {max(values):,})"


def middle(runs: list[dict[str, Any]], key: str) -> float:
    return float(median(run[key] for run in runs))


def measure_bugs(options: argparse.Namespace) -> bool:
    runs = [campaign("bootloader", "sequences", seed, 600, options.without) for seed in range(1, 6)]
    print("| Bug | Found in | Median time | Slowest | Minimised to its shortest |\n|---|--:|--:|--:|--:|")
    is_met = True
    for bug, shortest in SHORTEST.items():
        found = [run["bugs"][bug] for run in runs if bug in run["bugs"]]
        times = [one["seconds"] for one in found] or [float("inf")]
        short = sum(one["messages"] == shortest for one in found)
        print(f"| {bug} | {len(found)} of 5 | {median(times):.1f} s | {max(times):.1f} s | {short} of 5 |")
        is_met = is_met and short >= 4
    return is_met


def measure_link(options: argparse.Namespace) -> bool:
    library = build("handshake", HANDSHAKE) / "counted.so"
    runs = [campaign(library, "sequences", seed, options.seconds, options.without) for seed in options.seeds]
    busy, in_setup = middle(runs, "busy"), middle(runs, "in_setup")
    print(f"Behind four messages, the device is {busy:.0%} busy, and {in_setup:.0%} of that is set-up.")
    return busy >= 0.7


def measure_stacks(options: argparse.Namespace) -> bool:
    print("| Stack | Sequences | Single messages | libFuzzer | Over single | Of libFuzzer | Busy | Set-up |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    met = 0
    for name in options.stacks:
        folder = build(name, STACKS[name])
        library = folder / "counted.so"
        runs, singles = (
            [campaign(library, mode, seed, options.seconds, options.without) for seed in options.seeds]
            for mode in ("sequences", "single")
        )
        ours, single = [run["edges"] for run in runs], [run["edges"] for run in singles]
        theirs = [libfuzzer_edges(name, folder, seed, run["calls"]) for seed, run in zip(options.seeds, runs)]
        gain, share = median(ours) / median(single), median(ours) / median(theirs)
        print(
            f"| {name} | {spread(ours)} | {spread(single)} | {spread(theirs)} | {gain:.2f} | {share:.2f} "
            f"| {middle(runs, 'busy'):.0%} | {middle(runs, 'in_setup'):.0%} |",
            flush=True,
        )
        met += gain >= 1.3 and share >= 0.9
    return met >= min(2, len(options.stacks))


def main() -> int:
    parts = {"bugs": measure_bugs, "link": measure_link, "stacks": measure_stacks}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=list(parts), default=list(parts))
    parser.add_argument("--stacks", nargs="+", choices=list(STACKS), default=list(STACKS))
    parser.add_argument("--seconds", type=int, default=120, help="of simulated time, except for the bugs")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--without", nargs="+", default=[], help="kinds of work to leave out")
    options = parser.parse_args()
    missed = [part for part in options.parts if not parts[part](options)]
    if missed:
        print("missed the target:", ", ".join(missed))
    return int(bool(missed))


if __name__ == "__main__":
    sys.exit(main())
