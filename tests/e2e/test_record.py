"""--record, with tshark as the judge of the captures."""
import json
import os
import resource
import shlex
import signal
import subprocess
import sys

from adapters import run, served
from ecu_peers import VIN, on_pty, serve_kline
from harness import BUILD, FEELER, PATIENT, feeler, json_lines, running, wait_for, write_inputs
from test_doip import TESTER, entity

DEMO = served("demo")
ECU = BUILD / "boards/ecu/board.toml"
REQUESTS = [b"\x22\xf1\x90", b"\x22" + b"\xf1\x90" * 5, b"\x19\x02\xff"]
IN, OUT = "0x00000001", "0x00000002"

# feeler kills it after the last reply. So, unlike tee, it writes its copy before it passes the bytes on.
RELAY = """
import os, subprocess, sys
board = subprocess.Popen(sys.argv[1:], stdin=subprocess.PIPE, bufsize=0)
copy = open("sent", "wb", buffering=0)
while data := os.read(0, 4096):
    copy.write(data)
    board.stdin.write(data)
"""


def packets(capture, *fields, options=()):
    """Each packet's direction and fields. Wireshark must have no complaint about any."""
    names = ["_ws.malformed", "_ws.expert.severity", "frame.packet_flags_direction", *fields]
    text = run("tshark", "-n", "-r", capture, *options, "-T", "fields", *(f"-e{name}" for name in names))
    rows = [line.split("\t") for line in text.splitlines()]
    warning = 0x600000
    assert [row for row in rows if row[0] or any(int(level) >= warning for level in row[1].split(",")
                                                 if level)] == []
    return [tuple(row[2:]) for row in rows]


def stream_of(rows, direction):
    return bytes.fromhex("".join(row[1] for row in rows if row[0] == direction))


def requests_read_back(board, capture):
    lines = json_lines(feeler("replay", board, capture, "--dry-run", "--json").stdout)
    return [request for line in lines if (request := bytes.fromhex(line["hex"])) in REQUESTS]


def test_a_byte_stream_is_recorded_whole_and_with_its_direction(tmp_path):
    (tmp_path / "relay.py").write_text(RELAY)
    url = "exec:" + shlex.join([sys.executable, "-S", "relay.py", str(FEELER), "serve", "demo", "--stdio"])
    (tmp_path / "board.toml").write_text(f"link.url = {json.dumps(url)}\n{PATIENT}")
    inputs = write_inputs(tmp_path / "in", [b"PING\n", b"LED ON\n"])
    feeler("replay", "board.toml", inputs, "--record", "link.pcapng", cwd=tmp_path)
    rows = packets(tmp_path / "link.pcapng", "data.data", "rtacser.eventtype")
    assert {(row[0], row[2]) for row in rows} == {(OUT, "0x01"), (IN, "0x02")}
    assert b"LED ON" in stream_of(rows, OUT) and b"demo thermostat" in stream_of(rows, IN)
    assert stream_of(rows, OUT) == (tmp_path / "sent").read_bytes()


def test_can_frames_decode_as_uds_and_replay_reads_them_back(tmp_path):
    capture = tmp_path / "can.pcapng"
    feeler("replay", ECU, write_inputs(tmp_path / "in", REQUESTS), "--timeout", "10s", "--record", capture)
    rows = packets(capture, "can.id", "iso15765.message_type", "uds.sid", "frame.interface_name",
                   options=["-d", "can.subdissector,iso15765", "-d", "iso15765.subdissector,uds"])
    assert {(direction, int(can_id), name) for direction, can_id, _, _, name in rows} == {
        (OUT, 0x7E0, "ecu"), (IN, 0x7E8, "ecu")}
    # Single, first and consecutive frames, and flow control.
    assert {int(row[2], 0) for row in rows if row[0] == OUT} == {0, 1, 2, 3}
    assert {"0x22", "0x19"} <= {row[3] for row in rows if row[0] == IN}
    assert requests_read_back(ECU, capture)[-3:] == REQUESTS


def test_doip_on_any_port_decodes_as_doip_and_replay_reads_it_back(tmp_path):
    capture, traffic = tmp_path / "doip.pcapng", []
    with entity(traffic) as url:
        url += f"&source={TESTER:#x}"
        feeler("replay", url, write_inputs(tmp_path / "in", REQUESTS), "--timeout", "60s", "--record",
               capture)
    rows = packets(capture, "tcp.payload", "uds.sid", "tcp.checksum.status", "ip.checksum.status",
                   options=["-o", "tcp.check_checksum:TRUE", "-o", "ip.check_checksum:TRUE"])
    assert stream_of(rows, OUT) == b"".join(data for from_tester, data in traffic if from_tester)
    assert VIN in stream_of(rows, IN)
    assert {"0x22", "0x19"} <= {row[2] for row in rows if row[0] == OUT}
    assert {row[3:] for row in rows} == {("1", "1")}
    assert requests_read_back(url, capture)[-3:] == REQUESTS


def test_a_k_line_is_recorded_as_the_bytes_on_its_wire(tmp_path):
    with on_pty(serve_kline, []) as port:
        feeler("replay", f"kline:{port}?target=0x10&latency=5s", write_inputs(tmp_path / "in", [b"\x1a\x90"]),
               "--timeout", "60s", "--record", tmp_path / "k.pcapng")
    rows = packets(tmp_path / "k.pcapng", "data.data")
    assert b"\x10\xf1\x1a\x90" in stream_of(rows, OUT) and VIN in stream_of(rows, IN)


def test_the_recording_of_a_killed_campaign_can_be_read(tmp_path):
    capture = tmp_path / "link.pcapng"
    with running(FEELER, "fuzz", DEMO, "-o", tmp_path / "out", "--record", capture,
                 stdout=subprocess.DEVNULL) as fuzz:
        wait_for(lambda: capture.exists() and capture.stat().st_size > 20_000, "traffic")
        # The kernel cuts a write short for SIGKILL, but not for SIGSTOP.
        fuzz.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, fuzz.pid, os.WSTOPPED)
        fuzz.kill()
    assert len(packets(capture)) > 10


def test_a_recording_that_runs_out_of_room_says_so_and_stays_readable(tmp_path):
    capture = tmp_path / "link.pcapng"
    inputs = write_inputs(tmp_path / "in", [b"NAME %c%c\n" % (a, b) for a in b"abcdefgh"
                                            for b in b"abcdefgh"])
    done = feeler("replay", DEMO, inputs, "--json", "--record", capture,
                  preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1001, 1001)))
    assert done.stderr.count("ends here") == 1 and len(json_lines(done.stdout)) == 64
    assert packets(capture)


def test_only_an_earlier_recording_is_replaced_and_never_an_input(tmp_path):
    capture, notes = tmp_path / "link.pcapng", tmp_path / "notes.txt"
    notes.write_text("PING\n")
    assert "is not a recording" in feeler("check", DEMO, "--record", notes, status=2).stderr
    assert notes.read_text() == "PING\n"
    assert "cannot write" in feeler("check", DEMO, "--record", tmp_path / "no/such", status=2).stderr

    feeler("check", DEMO, "--record", capture, status=(0, 1))
    size = capture.stat().st_size
    assert "would replace the input" in feeler("replay", DEMO, capture, "--record", capture, status=2).stderr
    feeler("replay", DEMO, notes, "--record", capture)
    assert 0 < capture.stat().st_size < size


def test_a_board_without_a_link_refuses_to_record(tmp_path):
    done = feeler("check", "exec:true", "--dialect", "exit-code", "--record", tmp_path / "link.pcapng",
                  status=2)
    assert "no link" in done.stderr
