"""One subject in real time: `feeler fuzz`, a link paced like the reference rig's, and `feeler serve`."""

import json
import os
import re
import select
import socket
import subprocess
import tempfile
import time
from collections import deque
from pathlib import Path

from measure import run_program
from subjects import ROOT, build

FEELER = ROOT / "build/feeler"
BYTE_TIME, LATENCY = 10 / 115200, 0.001


class Wire:
    """One direction of the link. A frame, which ends in 0xC0, is delivered once its last byte is due."""

    def __init__(self, source: int, sink: int) -> None:
        self.source, self.sink = source, sink
        self.free_at = 0.0
        self.travelling: deque[tuple[float, bytes]] = deque()

    def take(self) -> bool:
        data = os.read(self.source, 4096)
        for piece in re.findall(b"\xc0*[^\xc0]+\xc0?|\xc0+", data):
            self.free_at = max(self.free_at, time.monotonic()) + len(piece) * BYTE_TIME
            self.travelling.append((self.free_at + LATENCY, piece))
        return bool(data)

    def deliver(self) -> float:
        """Returns the seconds until more is due."""
        while self.travelling and self.travelling[0][0] <= time.monotonic():
            os.write(self.sink, self.travelling.popleft()[1])
        return max(self.travelling[0][0] - time.monotonic(), 0) if self.travelling else 1


def relay(wires: list[Wire]) -> None:
    while True:
        wait = min([wire.deliver() for wire in wires])
        readable = select.select([wire.source for wire in wires], [], [], wait)[0]
        if not all(wire.take() for wire in wires if wire.source in readable):
            return


def run_real(subject: str, seconds: int, seed: int) -> str:
    """Returns, as JSON, the executions, the edges of the valid inputs, and the host's CPU time."""
    with tempfile.TemporaryDirectory() as name, socket.socket(socket.AF_UNIX) as listener:
        folder = Path(name)
        listener.bind(f"{folder}/link")
        listener.listen()
        listener.settimeout(60)
        serve = [str(FEELER), "serve", f"{build(subject, 'paced')}/paced.so", "--stdio"]
        fuzz = [
            str(FEELER),
            "fuzz",
            f"unix:{folder}/link",
            "-o",
            f"{folder}/out",
            f"--time={seconds}s",
            f"--seed={seed}",
            "--alphabet=printable",
            "--max-len=200",
        ]
        with subprocess.Popen(serve, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as board:
            assert board.stdin and board.stdout
            host = subprocess.Popen(fuzz, stdout=subprocess.DEVNULL)
            with listener.accept()[0] as link:
                relay([Wire(link.fileno(), board.stdin.fileno()), Wire(board.stdout.fileno(), link.fileno())])
            usage = os.wait4(host.pid, 0)[2]
        stats = dict(re.findall(r"(\w+) *: *(.*)", (folder / "out/fuzzer_stats").read_text()))
        subprocess.run(
            [FEELER, "export", folder / "out", "--valid", folder / "valid"], check=True, capture_output=True
        )
        inputs = (path.read_bytes() for path in (folder / "valid").iterdir())
        (folder / "listed").write_bytes(b"".join(len(data).to_bytes(2, "big") + data for data in inputs))
        with (folder / "listed").open("rb") as listed:
            edges = json.loads(run_program(subject, ["driver=listed"], listed))["edges"]
    return json.dumps(
        {"executions": int(stats["execs_done"]), "edges": edges, "cpu": usage.ru_utime + usage.ru_stime}
    )
