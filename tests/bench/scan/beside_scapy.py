"""Both scanners look for sessions, services and the same identifiers. Requests are counted on the line."""
import json
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from harness import FEELER, SOURCE, running

IDENTIFIERS = range(0x1000, 0x1400)
TIMEOUT = 1
Found = dict[int, list[int]]  # the identifiers that can be read, by session


def scan_with_feeler(port: Path) -> Found:
    board = port.with_name("ecu.toml")
    board.write_text(f'dialect = "uds"\nlink.url = "slcan:{port}?bitrate=500000&tx=0x7e0&rx=0x7e8"\n'
                     f'timing.timeout = "{TIMEOUT}s"\nguard.allow = ["diagnostic-session-control"]\n')
    wanted = f"{IDENTIFIERS[0]}-{IDENTIFIERS[-1]}"
    report = subprocess.check_output([str(FEELER), "scan", str(board), "--json", "--identifiers", wanted])
    return {int(["1001", *session["setup"]][-1][2:], 16):
            [int(item["request"][2:], 16) for item in session["items"]
             if item["request"][:2] == "22" and item["value"]]
            for session in json.loads(report)["sessions"]}


def scan_with_scapy(port: Path) -> Found:
    from scapy.config import conf
    conf.contribs["CANSocket"] = {"use-python-can": True}
    from scapy.contrib.automotive import uds, uds_scan
    from scapy.contrib.cansocket_python_can import PythonCANSocket
    from scapy.contrib.isotp.isotp_soft_socket import ISOTPSoftSocket

    with (PythonCANSocket(bustype="slcan", channel=str(port), sleep_after_open=0) as bus,
          ISOTPSoftSocket(bus, tx_id=0x7e0, rx_id=0x7e8, basecls=uds.UDS, padding=True) as link):
        reads = uds_scan.UDS_RDBIEnumerator()
        uds_scan.UDS_Scanner(
            link, reset_handler=lambda: link.sr1(uds.UDS(b"\x10\x01"), timeout=TIMEOUT, verbose=False),
            test_cases=[uds_scan.UDS_ServiceEnumerator, uds_scan.UDS_DSCEnumerator, reads], timeout=TIMEOUT,
            UDS_DSCEnumerator_kwargs={"delay_state_change": 0, "overwrite_timeout": False},
            UDS_RDBIEnumerator_kwargs={"scan_range": IDENTIFIERS}).scan()
    found: Found = {state.session: [] for state in reads.scanned_states}
    for result in reads.results_with_positive_response:
        found[result.state.session].append(result.req.identifiers[0])
    return found


def measure(name: str, scan: Callable[[Path], Found]) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        ours, theirs, sent = (Path(folder, file) for file in ("ours", "theirs", "sent"))
        with running("socat", "-r", sent, *(f"pty,raw,echo=0,link={end}" for end in (ours, theirs))):
            while not theirs.exists():
                time.sleep(0.02)
            peer = sys.executable, SOURCE / "tests/e2e/scapy_ecu.py", theirs
            with running(*peer, stdout=subprocess.PIPE) as ecu:
                ecu.stdout.readline()
                began = time.monotonic()
                found = scan(ours)
                seconds = time.monotonic() - began
        requests = len(re.findall(rb"t7E0\d[01]", sent.read_bytes()))
    print(f"{name}: {requests:,} requests in {seconds:.0f} s; identifiers by session: {found}")
    return found == {1: [], 3: [0x1234]}


if __name__ == "__main__":
    sys.exit(0 if all([measure("feeler scan", scan_with_feeler), measure("scapy", scan_with_scapy)]) else 1)
