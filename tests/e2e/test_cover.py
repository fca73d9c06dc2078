"""`feeler cover`, against QEMU's own log of the instructions that it ran."""
import json
import re

import pytest
from adapters import run, served
from harness import feeler, write_inputs
from probes import PACKETS, Relay, build_firmware, emulated_board, openocd, qemu, tcp_server, write_board

INPUTS = [b"\x20", b"\x20\x01", b"\x20\x03", b"\x20\x06", b"\x20\x99", b"\x30abc", b"\x10\xa5", b"\x77\x00"]


def cover(board, *options):
    """What it prints, and for each block its addresses and whether it was reached."""
    corpus = write_inputs(board.parent / "corpus", INPUTS)
    printed = feeler("cover", board, corpus, "--blocks", board.parent / "blocks", *options).stdout
    listed = (board.parent / "blocks").read_text().splitlines()
    rows = [[int(word, 0) for word in line.split()] for line in listed]
    return printed, {range(start, start + size): bool(reached) for start, size, reached in rows}


def assert_agrees_with_log(blocks, log):
    lines = re.findall(r"^Trace \d+: \S+ \[\w+/(\w+)/\S+ ?(\w*)", log.read_text(), re.M)
    # Before the shim takes over, and after feeler has let go, the firmware runs by itself.
    own = "board_entry", "board_boot", "main", "commands_init", "packets_close"
    ran = {int(address, 16) for address, function in lines if function not in own}
    assert {block for block in blocks if blocks[block]} == {block for block in blocks if block[0] in ran}
    # Whatever ran is in such a block, and each of them ran to its last instruction.
    assert all(any(address in block and blocks[block] for block in blocks) for address in ran)
    assert all(ran & set(block[-4:]) for block in blocks if blocks[block])
    assert 10 < sum(blocks.values()) < len(blocks)


def logging(cpu, log):
    flash = "0x80000000+0x4000" if cpu == "rv32" else "0+0x4000"
    return ["-singlestep", "-d", "exec,nochain", "-D", log, "-dfilter", flash]


@pytest.mark.parametrize("cpu, level, breakpoints", [
    ("cortex-m3", "-O2", None), ("cortex-m0", "-Os", 6), ("rv32", "-O2", None), ("rv32", "-O0", 6)])
def test_every_block_agrees_with_qemus_log(cpu, level, breakpoints, tmp_path):
    build_firmware(tmp_path, cpu, level, PACKETS)
    limit = [f"link.breakpoints = {breakpoints}"] if breakpoints else []
    _, blocks = cover(emulated_board(tmp_path, cpu, *limit, options=logging(cpu, tmp_path / "log")))
    assert_agrees_with_log(blocks, tmp_path / "log")


def test_six_comparators_behind_openocd_give_the_same_as_qemu(tmp_path):
    elf = build_firmware(tmp_path, "cortex-m3", PACKETS)
    with qemu("cortex-m3", elf) as (port, _), tcp_server(relay := Relay(port)) as relayed:
        _, on_qemu = cover(write_board(tmp_path, "cortex-m3", f"gdb://127.0.0.1:{relayed}?breakpoints=6"))
    held = most = 0
    for request in relay.requests():
        assert not request.startswith(b"Z0"), "a software breakpoint writes to flash"
        held += request.startswith(b"Z1") - request.startswith(b"z1")
        most = max(most, held)
    assert (most, held) == (6, 0)
    with openocd(elf) as (port, _):
        assert cover(write_board(tmp_path, "cortex-m3", f"gdb://127.0.0.1:{port}"))[1] == on_qemu


def test_a_campaign_is_covered_for_genhtml_and_for_the_report(tmp_path):
    build_firmware(tmp_path, "cortex-m3", "-O0", PACKETS)
    board, out = emulated_board(tmp_path, "cortex-m3"), tmp_path / "out"
    feeler("fuzz", board, "-o", out, "--strategy", "exhaustive", "--prefix", " ", "--max-len", 2)
    printed = feeler("cover", board, out, "--lcov", tmp_path / "lcov").stdout
    assert re.search(r"never entered:\n(  .*\n)*  set_name at packets.c:11 ", printed)
    assert re.search(r"stopped:\n(  .*\n)*  parse_packet at packets.c:\d+ never went to", printed)

    record, = [text for text in (tmp_path / "lcov").read_text().split("end_of_record") if "packets.c" in text]
    counts = dict(re.findall(r"^DA:(\d+),(\d)", record, re.M))
    source = PACKETS.read_text().splitlines()
    lines = {text.strip(): counts.get(str(number)) for number, text in enumerate(source, 1)}
    assert next(count for text, count in lines.items() if "state.level <<= 2;" in text) == "1"
    assert lines["for (size_t i = 0; i < size; ++i) name[i] = data[i];"] == "0"
    assert "FNDA:1,set_mode" in record and "FNDA:0,set_name" in record
    totals = run("genhtml", tmp_path / "lcov", "-o", tmp_path / "html")
    assert re.search(r"functions\.+: [\d.]+% \(2 of", totals)

    feeler("report", out)
    assert "Functions that were never entered" in (out / "report.html").read_text()
    functions = json.loads(feeler("report", out, "--json").stdout)["coverage"]["functions"]
    entered = {each["place"]["function"] for each in functions if each["blocks"]["count"]}
    assert entered == {"parse_packet", "set_mode"}


def test_a_board_without_a_probe_is_refused(tmp_path):
    assert "gdb: link" in feeler("cover", served("demo"), write_inputs(tmp_path, [b"x"]), status=2).stderr
