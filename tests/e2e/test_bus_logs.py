"""Logs that other tools wrote give the requests that those tools read from them."""
import gzip
import subprocess

import bus_logs as logs
import can
import pytest
from harness import FEELER, feeler, json_lines

REQUESTS = logs.some_requests(seed=1, count=20)
IDS = [(0x7E0, 0x7E8), (0x18DA10F1, 0x18DAF110)]
DOIP_BOARD = f"doip://127.0.0.1:1?source={logs.TESTER:#x}&target={logs.ECU:#x}"


def requests_in(path, board, *options):
    done = feeler("replay", board, path, "--dry-run", "--json", "--dialect", "shim", *options)
    assert "left out" not in done.stderr
    return [bytes.fromhex(line["hex"]) for line in json_lines(done.stdout)]


def can_requests_in(path, ids):
    return requests_in(path, f"can:can0?tx={ids[0]:#x}&rx={ids[1]:#x}")


@pytest.mark.parametrize("ids", IDS)
@pytest.mark.parametrize("suffix", [".log", ".asc", ".blf", ".trc", ".csv"])
def test_python_can_logs_give_what_python_can_reads(tmp_path, suffix, ids):
    path = logs.write_with_python_can(tmp_path / f"Prüfstand 1{suffix}", logs.conversation(REQUESTS, *ids))
    assert can_requests_in(path, ids) == logs.read_with_python_can(path, ids[0]) == REQUESTS
    nameless = tmp_path / "packed"
    nameless.write_bytes(gzip.compress(path.read_bytes()))
    assert can_requests_in(nameless, ids) == REQUESTS


@pytest.mark.parametrize("suffix", [".log", ".asc", ".blf", ".csv", ".txt"])
def test_can_fd_frames_from_python_can_are_joined(tmp_path, suffix):
    short, long = b"\x22" + bytes(range(20)), b"\x22" + bytes(range(99))
    frames = [
        (bytes([0, len(short)]) + short).ljust(24),
        bytes([0x10, len(long)]) + long[:62],
        (b"\x21" + long[62:]).ljust(48),
    ]
    messages = [
        can.Message(arbitration_id=0x7E0, is_extended_id=False, is_fd=True, data=data) for data in frames
    ]
    assert can_requests_in(logs.write_with_python_can(tmp_path / f"fd{suffix}", messages), IDS[0]) == [
        short,
        long,
    ]


@pytest.mark.parametrize("ids", IDS)
@pytest.mark.parametrize("options", [[], ["-f"], ["-4", "-n"]])
def test_can_utils_logs_give_what_can_utils_reads(tmp_path, options, ids):
    log = logs.write_with_python_can(tmp_path / "first.log", logs.conversation(REQUESTS, *ids))
    asc = logs.run_can_utils(["log2asc", *options, "can0"], log, tmp_path / "log2asc.asc")
    back = logs.run_can_utils(["asc2log"], asc, tmp_path / "asc2log.log")
    screen = logs.run_can_utils(["log2long"], back, tmp_path / "log2long.txt")
    assert logs.read_with_python_can(back, ids[0]) == REQUESTS
    for path in asc, back, screen:
        assert can_requests_in(path, ids) == REQUESTS


@pytest.mark.parametrize("ids", IDS)
@pytest.mark.parametrize("form", [{}, {"gz": True}, {"pcapng": True}])
def test_can_captures_give_what_scapy_reads(tmp_path, form, ids):
    path = logs.write_packets(
        tmp_path / "bus.pcap", logs.can_packets(logs.conversation(REQUESTS[:8], *ids)), **form
    )
    assert can_requests_in(path, ids) == logs.read_can_with_scapy(path, ids[0]) == REQUESTS[:8]


@pytest.mark.parametrize("ipv6", [False, True])
@pytest.mark.parametrize("form", [{}, {"gz": True}, {"pcapng": True}])
def test_doip_captures_give_what_scapy_reads(tmp_path, form, ipv6):
    path = logs.write_packets(tmp_path / "doip.pcap", logs.doip_packets(REQUESTS, ipv6), **form)
    assert requests_in(path, DOIP_BOARD) == logs.read_doip_with_scapy(path) == REQUESTS


def test_doip_that_is_cut_reordered_and_sent_twice_gives_each_request_once(tmp_path):
    packets = logs.doip_packets(REQUESTS, segment_size=101)
    packets[4], packets[6] = packets[6], packets[4]
    packets.insert(12, packets[9])
    assert requests_in(logs.write_packets(tmp_path / "doip.pcap", packets), DOIP_BOARD) == REQUESTS


def test_a_board_with_no_address_is_told_the_ids_in_the_log(tmp_path):
    path = logs.write_with_python_can(tmp_path / "bus.log", logs.conversation(REQUESTS, *IDS[0]))
    done = feeler("replay", "tcp://127.0.0.1:1", path, "--dry-run", status=2)
    assert "0x7E0" in done.stderr and "--log-id" in done.stderr
    assert requests_in(path, "tcp://127.0.0.1:1", "--log-id", "0x7e0") == REQUESTS


@pytest.mark.parametrize("ids", IDS)
def test_python_cans_text_gives_the_requests_that_were_logged(tmp_path, ids):
    path = logs.write_with_python_can(tmp_path / "bus.txt", logs.conversation(REQUESTS, *ids))
    assert can_requests_in(path, ids) == REQUESTS


@pytest.mark.parametrize("messages, options", [
    (REQUESTS[:4], ["--protocol-decoder-samplenum"]), ([b"AT+X=1,2\r\n", b"ATI\r\n"], [])])
def test_sigroks_uart_decoder_gives_the_messages_on_the_wire(tmp_path, messages, options):
    def levels(byte):
        return [0, *(byte >> bit & 1 for bit in range(8)), 1]

    bits = [level for message in messages for level in [1] * 80 + sum(map(levels, message), [])] + [1] * 20
    (tmp_path / "wire").write_bytes(bytes(level for level in bits for _ in range(8)))
    decoder = ["-P", "uart:rx=0:baudrate=9600", "-A", "uart=rx-data", *options]
    (tmp_path / "uart.txt").write_bytes(subprocess.check_output(
        ["sigrok-cli", "-I", "binary:numchannels=1:samplerate=76800", "-i", tmp_path / "wire", *decoder]))
    assert requests_in(tmp_path / "uart.txt", "serial:none") == messages


def test_results_that_hold_a_log_as_one_raw_input_still_pass_with_a_warning(tmp_path):
    path = logs.write_with_python_can(tmp_path / "bus.csv", logs.conversation([b"\x3e\x00"], *IDS[0]))
    call = "replay", f"exec:{FEELER} serve demo --stdio", path
    (tmp_path / "old.jsonl").write_text(feeler(*call, "--format", "raw", "--json").stdout)
    done = feeler(*call, "--expect", tmp_path / "old.jsonl")
    assert "none of its requests is replayed" in done.stdout + done.stderr
    feeler(*call, status=2)
