"""The part of the benchmark that looks for the real bugs in firmware, on QEMU's Cortex-M3."""

import hashlib
import json
import math
import subprocess
import tempfile
from dataclasses import replace
from functools import cache
from pathlib import Path

from catalog import REAL_BUGS, ROOT, TRIGGERS, empty
from depth import FOUND_SHARE, MILLION, counts
from measure import Bench, Result
from report import Report, table
from subjects import ADAPTERS, OUT, prepare_sources

FEELER = ROOT / "build/feeler"
BOARD = ROOT / "boards/mps2-an385"
COMPILER = "arm-none-eabi-gcc -mcpu=cortex-m3 -mthumb -Os -g -w -ffunction-sections -fdata-sections".split()
# The same for every subject.
CHECKS = ["-fsanitize=bounds-strict", "-fsanitize-undefined-trap-on-error", "-fstack-protector-strong"]
LEAST_FOUND = 3

# gpsd's driver shares its file with code that opens a SocketCAN port, which the linker drops.
SOCKET_CAN = """
enum { CAN_MAX_DLEN = 8, PF_CAN, AF_CAN, SOCK_RAW, CAN_RAW, SOL_CAN_RAW, CAN_RAW_FILTER, SIOCGIFINDEX };
enum { SOL_SOCKET, SO_RCVBUF, CAN_EFF_FLAG = 0x80000000, CAN_RTR_FLAG = 0x40000000 };
typedef unsigned canid_t, socklen_t;
struct can_frame { canid_t can_id; unsigned char can_dlc, data[8]; };
struct can_filter { canid_t can_id, can_mask; };
struct sockaddr_can { int can_family, can_ifindex; };
struct ifreq { char ifr_name[16]; int ifr_ifindex; };
"""
# The bugs that are tried, each with the headers that newlib lacks. The other two lie in blocks on the heap,
# which none of the checks covers.
PORTS: dict[str, dict[str, str]] = {
    "CVE-2023-53154": {},
    "CVE-2017-16516": {},
    "CVE-2020-8597": {},
    "CVE-2025-67268": {
        "termios.h": "struct termios { int unused; };\ntypedef unsigned speed_t;\n",
        "gpsd_config.h": "#define HAVE_CLOCK_GETTIME\n",
        "linux/can.h": SOCKET_CAN,
        **empty("syslog.h linux/can/raw.h net/if.h sys/ioctl.h sys/socket.h"),
    },
}


@cache
def firmware(bug: str, patched: bool) -> Path:
    """Builds it, and returns its board file."""
    subject = replace(REAL_BUGS[bug], headers=REAL_BUGS[bug].headers | PORTS[bug])
    subject = replace(subject, without="") if patched else subject
    out = OUT / f"cortex-m-{bug}{'-patched' if patched else ''}"
    out.mkdir(parents=True, exist_ok=True)
    source, flags = prepare_sources(subject, out)
    tested = [ADAPTERS / subject.adapter, *(source / file for file in subject.scored + subject.others)]
    subprocess.run([*COMPILER, *flags, *CHECKS, "-r", *tested, "-o", out / "code.o"], check=True)

    common = ROOT / "boards/common"
    sources = [ADAPTERS / "cortex-m/main.c", common / "start.c", common / "cortex_m.c", BOARD / "board.c"]
    sources += sorted((ROOT / "firmware-shim/src").glob("*.c"))
    flags = ["-DFEELER_SHIM_ENABLE", "-DFEELER_SHIM_ASSIST", "-DFEELER_STACK_PROTECTOR"]
    flags += [f"-DBOARD_MAX_INPUT={subject.buffer}"]
    flags += [f"-I{ROOT}", f"-I{ROOT}/firmware-shim/include", f"-L{common}", f"-T{BOARD}/link.ld"]
    flags += ["-nostartfiles", "--specs=nano.specs", "--specs=nosys.specs", "-Wl,--gc-sections"]
    subprocess.run([*COMPILER, *flags, *sources, "code.o", "-lm", "-o", "firmware.elf"], cwd=out, check=True)
    (out / "board.toml").write_text((BOARD / "board.toml").read_text().replace("@name@", bug))
    return out / "board.toml"


def feeler(*words: str | Path) -> subprocess.CompletedProcess[str]:
    run = subprocess.run([FEELER, *words], capture_output=True, text=True)
    if run.returncode > 1:
        raise SystemExit(f"feeler {words[0]} failed:\n{run.stderr}")
    return run


def tells_apart(bug: str, case: Path) -> bool:
    """Whether it crashes the firmware with the bug, and not the patched one."""
    return [feeler("replay", firmware(bug, patched), case).returncode for patched in (False, True)] == [1, 0]


def hunt(bug: str, seed: int, executions: int) -> str:
    with tempfile.TemporaryDirectory() as name:
        out = Path(name) / "out"
        limits = [f"--runs={executions}", "--findings=1"]
        feeler("fuzz", firmware(bug, False), "-o", out, f"--seed={seed}", *limits)
        report = json.loads(feeler("report", out, "--json").stdout)
        result: Result = {"executions": report["totals"]["executions"]}
        for finding in report["findings"]:
            if finding["confirmed"] and tells_apart(bug, out / finding["entry"]):
                place = finding["place"] or {}
                result["fault"] = f"{finding['description'].split(' at ')[0]} in {place.get('function')}"
    return json.dumps(result)


class Emulated(Report):
    def __init__(self, bench: Bench, chosen: list[str], executions: int | None) -> None:
        super().__init__(bench)
        self.bugs = [bug for bug in PORTS if bug in chosen]
        self.executions = executions or 2 * MILLION

    def cortex_m(self) -> None:
        """`feeler fuzz` with its defaults. A crash counts only if the patched firmware takes its input."""
        found = []

        def row(bug: str) -> list[str]:
            trigger = firmware(bug, False).with_name("trigger.bin")
            trigger.write_bytes(bytes.fromhex(TRIGGERS[bug]))
            if not tells_apart(bug, trigger):
                raise SystemExit(f"the known input of {bug} does not tell its two firmwares apart")
            version = hashlib.sha256(FEELER.read_bytes() + trigger.with_name("firmware.elf").read_bytes())
            key = f"cortex-m {version.hexdigest()} {self.executions}"
            results = self.bench.each_seed(bug, key, lambda seed: hunt(bug, seed, self.executions))
            faults = [result["fault"] for result in results if "fault" in result]
            found.append(len(faults) >= FOUND_SHARE * len(results))
            after = [result["executions"] if "fault" in result else math.inf for result in results]
            return [bug, counts(after), ", ".join(sorted(set(faults)))]

        table(["On the emulated Cortex-M3", "Executions to find", "Seen as"], map(row, self.bugs))
        if len(found) == len(PORTS):
            self.target("real bugs found on the Cortex-M3", sum(found), LEAST_FOUND)
