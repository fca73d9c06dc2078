"""Replays a tenth of a large input and then all of it, through `feeler serve`, and checks memory and time."""
import gzip
import os
import random
import struct
import subprocess
import sys
import tempfile
import time
import zlib
from pathlib import Path
from typing import Callable, NamedTuple

FEELER = Path("build/feeler").resolve()
BOARD = f"exec:{FEELER} serve demo --stdio"
MOST_MEGABYTES = 200
MOST_GROWTH = 15
MOST_BOMB_SECONDS = 2


class Run(NamedTuple):
    status: int
    lines: int
    cpu_seconds: float
    megabytes: float


def replay(folder: Path, *arguments: object) -> Run:
    """GNU time measures, since a child of this process would inherit its peak memory."""
    command = [
        "/usr/bin/time",
        "-qf",
        "%U %S %M",
        "-o",
        folder / "time",
        FEELER,
        "replay",
        BOARD,
        "--json",
        *arguments,
    ]
    with open(folder / "out", "wb") as out, open(folder / "err", "wb") as err:
        status = subprocess.run(list(map(str, command)), stdout=out, stderr=err).returncode
    user, system, kibibytes = map(float, (folder / "time").read_text().split())
    with open(folder / "out", "rb") as lines:
        return Run(status, sum(1 for _ in lines), user + system, kibibytes * 1024 / 1e6)


def hex_text(path: Path, tenths: int) -> int:
    draw = random.Random(1)
    with open(path, "w") as file:
        file.writelines(draw.randbytes(64).hex() + "\n" for _ in range(tenths * 100_000))
    return tenths * 100_000


def afl_queue(path: Path, tenths: int) -> int:
    """Most files are hard links, to spare the disk."""
    draw = random.Random(1)
    path.mkdir()
    original = path
    for number in range(tenths * 100_000):
        name = path / f"id:{number:06},src:000000,time:{number},execs:{number * 9},op:havoc,rep:4"
        if number % 1000 == 0:
            original = name
            name.write_bytes(draw.randbytes(64))
        else:
            os.link(original, name)
    return tenths * 100_000


def candump_log(path: Path, tenths: int) -> int:
    """One frame in 25 is a request."""
    draw = random.Random(1)
    frames = [
        f"7E0#0322{draw.randbytes(6).hex()}"
        if n % 25 == 0
        else f"{draw.randrange(0x700):03X}#{draw.randbytes(8).hex()}"
        for n in range(1000)
    ]
    second = "".join(f"(SECOND.{n:03}000) can0 {frame}\n" for n, frame in enumerate(frames))
    seconds = 0
    with open(path, "w") as file:
        while file.tell() < tenths * 100_000_000:
            file.write(second.replace("SECOND", str(1_700_000_000 + seconds)))
            seconds += 1
    return seconds * 40


def gzip_bomb() -> bytes:
    return gzip.compress(b"can0 7E0#023E00\n" * 1_000_000) * 640


def blf_bomb() -> bytes:
    frame = struct.pack("<4sHHLL16xHBBL8s", b"LOBJ", 32, 1, 48, 1, 1, 0, 3, 0x7E0, b"\x02\x3e\x00")
    packed = zlib.compress(frame * 330_000)
    container = (
        struct.pack("<4sHHLLH14x", b"LOBJ", 16, 1, 32 + len(packed), 10, 2) + packed + bytes(len(packed) % 4)
    )
    return struct.pack("<4sL136x", b"LOGG", 144) + container * 640


def report(text: str, met: bool) -> bool:
    print(text + ("" if met else "  MISSED"), flush=True)
    return met


def check_growth(title: str, make: Callable[[Path, int], int], gated: bool = False) -> bool:
    runs = []
    for tenths in 1, 10:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            count = make(folder / "inputs", tenths)
            arguments = [folder / "inputs", "--log-id", "0x7e0"]
            run = replay(folder, *arguments)
            if gated:
                before = (folder / "out").rename(folder / "before")
                run = replay(folder, *arguments, "--expect", before, "--junit", folder / "junit.xml")
            if (run.status, run.lines) != (0, count):
                return report(f"{title}: {run}, for {count} inputs\n{(folder / 'err').read_text()}", False)
            runs.append(run)
    tenth, whole = runs
    growth = whole.cpu_seconds / tenth.cpu_seconds
    return report(
        f"{title}: {whole.lines:,} inputs, {whole.megabytes:.0f} MB, {whole.cpu_seconds:.1f} s of CPU, "
        f"{growth:.1f} times that of a tenth",
        whole.megabytes < MOST_MEGABYTES and growth < MOST_GROWTH,
    )


def check_bomb(title: str, content: bytes) -> bool:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "bomb").write_bytes(content)
        start = time.monotonic()
        run = replay(folder, folder / "bomb", "--log-id", "0x7e0")
        seconds = time.monotonic() - start
        refused = run.status == 2 and "times its size" in (folder / "err").read_text()
    return report(
        f"{title} of 10 GB: refused after {seconds:.1f} s ({run.cpu_seconds:.1f} s of CPU), "
        f"{run.megabytes:.0f} MB",
        refused and run.cpu_seconds < MOST_BOMB_SECONDS and run.megabytes < MOST_MEGABYTES,
    )


if __name__ == "__main__":
    sys.exit(
        not all(
            [
                check_bomb("gzip bomb", gzip_bomb()),
                check_bomb("BLF bomb", blf_bomb()),
                check_growth("hex text", hex_text),
                check_growth("hex text, --expect and --junit", hex_text, gated=True),
                check_growth("AFL++ queue", afl_queue),
                check_growth("1 GB candump log", candump_log),
            ]
        )
    )
