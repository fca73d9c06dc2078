"""Executions a second of one target on QEMU, through its GDB server and over its UART, in real time."""
import json
import subprocess
import sys
import tempfile

TARGET = 20_000
# Both boards of a row hold the command handler. The search stays among its harmless commands.
BOARDS = {"Cortex-M": ("probe-cortex-m", "microbit"), "RV32": ("probe-rv32", "rv32-virt")}


def rate(board: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["build/feeler", "fuzz", f"build/boards/{board}/board.toml", "-o", folder,
                        "--prefix", "L", "--seed", "1", "--time", "20s"], check=True, capture_output=True)
        report = subprocess.run(["build/feeler", "report", folder, "--json"], check=True, capture_output=True)
    # From the first record with executions on, which leaves out the start of QEMU and the compiler.
    first, *_, last = (record for record in json.loads(report.stdout)["progress"] if record["executions"])
    return float((last["executions"] - first["executions"]) / (last["seconds"] - first["seconds"]))


def main() -> int:
    print("| Executions/s on QEMU | GDB server | UART |\n|---|--:|--:|")
    missed = False
    for cpu, boards in BOARDS.items():
        probe, uart = map(rate, boards)
        print(f"| {cpu} | {probe:,.0f} | {uart:,.0f} |")
        missed |= probe < min(TARGET, uart)
    if missed:
        print(f"MISSED: {TARGET:,} a second, or the rate over the UART")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
