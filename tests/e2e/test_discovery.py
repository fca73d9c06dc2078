"""discover, scan and traffic below diagnostics: on boards/ecu, on scapy's ECU, and on a DoIP gateway."""
import contextlib
import json
import socket
import subprocess
import sys
import threading
from pathlib import Path

from scapy.contrib.automotive.doip import DoIP

from ecu_peers import VIN, answer, on_pty
from harness import BUILD, feeler, fuzz_until, json_lines, pty_pair, read_inputs, running

ECU = BUILD / "boards/ecu/board.toml"


def items_of(session):
    return {item["request"]: item for item in session["items"]}


def test_the_ecu_is_found_and_scanned_and_the_bug_in_its_isotp_is_found(tmp_path):
    found = feeler("discover", ECU, "--addresses", "0x7dc-0x7e0", "--timeout", "1.5s", cwd=tmp_path)
    assert "ecu-7e0.toml  uds  tx=0x7e0 rx=0x7e8" in found.stdout
    board, campaign = tmp_path / "ecu-7e0.toml", tmp_path / "campaign"
    board.write_text(board.read_text() + '[guard]\nallow = ["isotp-faults"]\ndeny_hex = ["19"]\n')

    table = feeler("scan", board, "-o", campaign, "--identifiers", "0xf180-0xf19f").stdout
    assert "22 f1 8c serial number" in table and '"SN0042"' in table and "The scan is complete" in table

    feeler("fuzz", board, "-o", campaign, "--seed", 1, "--findings", 1, status=1)
    [finding] = (campaign / "crashes").iterdir()
    session, frames = read_inputs(finding)
    assert session == b"\x10\x03" and frames[:2] == b"\x7f\x01"
    assert json_lines(feeler("replay", board, finding, "--json", status=1).stdout)[-1]["outcome"] == "crash"
    listed = json_lines(feeler("replay", ECU, finding, "--json", "--dry-run").stdout)
    assert listed[-1]["outcome"] == "refused"


def test_scapys_ecu_is_found_and_scanned(tmp_path):
    peer = sys.executable, Path(__file__).with_name("scapy_ecu.py")
    with pty_pair(tmp_path) as (ours, theirs), running(*peer, theirs, stdout=subprocess.PIPE) as ecu:
        assert ecu.stdout.readline() == b"ready\n"
        feeler("discover", f"slcan:{ours}?bitrate=500000", "--addresses", "0x7d0-0x7e0",
               "--listen", "0.1s", "--timeout", "1.5s", "-o", tmp_path / "found")
        [board] = (tmp_path / "found").iterdir()
        board.write_text(board.read_text() + '[timing]\ntimeout = "3s"\n'
                         '[guard]\ndeny_hex = ["01", "02", "05", "06", "09", "19"]\n')
        scan = json.loads(feeler("scan", board, "--identifiers", "0x1230-0x123f", "--json").stdout)
    default, extended = scan["sessions"]
    assert scan["complete"] and scan["vin"]["text"] == "SCAPY0EXAMPLE0017"
    assert default["leads_to"] == ["1001", "1003"] and "221234" not in items_of(default)
    assert items_of(extended)["221234"]["value"]["hex"] == "2a"


class Gateway:
    """A DoIP entity on loopback whose messages scapy builds. It ends a connection at a bad header."""
    OWN, BEHIND, TESTER = 0x1000, (0x1000, 0x0C21), 0x0E80

    def __init__(self):
        self.requests, self.bad_headers = set(), 0

    def converse(self, connection):
        stream = connection.makefile("rb")
        while len(header := stream.read(8)) == 8:
            length = int.from_bytes(header[4:], "big")
            if header[0] ^ header[1] != 0xFF or length > 4096:
                self.bad_headers += 1
                return
            body = stream.read(length)
            if header[2:4] == b"\x00\x05" and len(body) >= 7:
                source = int.from_bytes(body[:2], "big")
                connection.sendall(bytes(DoIP(
                    payload_type=6, logical_address_tester=source, logical_address_doip_entity=self.OWN,
                    routing_activation_response=0x10 if source == self.TESTER else 0)))
            elif header[2:4] == b"\x80\x01" and len(body) > 4:
                connection.sendall(self.route(int.from_bytes(body[2:4], "big"), body[4:]))

    def route(self, target, request):
        addresses = {"source_address": target, "target_address": self.TESTER}
        if target not in self.BEHIND:
            return bytes(DoIP(payload_type=0x8003, nack_code=3, **addresses))
        self.requests.add(request)
        is_odd_presence = request[0] == 0x3E and request != b"\x3e\x00"
        data = b"\x7f\x3e\x12" if is_odd_presence else answer(request)
        reply = DoIP(payload_type=0x8001, **addresses) / data
        return bytes(DoIP(payload_type=0x8002, **addresses)) + bytes(reply)

    @contextlib.contextmanager
    def serving(self):
        def serve():
            with contextlib.suppress(OSError):
                while True:
                    with listener.accept()[0] as connection, contextlib.suppress(ConnectionError):
                        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                        self.converse(connection)

        def announce():
            while (asked := udp.recvfrom(64))[0]:
                if DoIP(asked[0]).payload_type == 1:
                    udp.sendto(bytes(DoIP(payload_type=4, vin=VIN, logical_address=self.OWN)), asked[1])

        with socket.create_server(("127.0.0.1", 0)) as listener, socket.socket(type=socket.SOCK_DGRAM) as udp:
            udp.bind(listener.getsockname())
            threads = [threading.Thread(target=serve), threading.Thread(target=announce)]
            for thread in threads:
                thread.start()
            try:
                yield f"doip://127.0.0.1:{listener.getsockname()[1]}?ack_timeout=30s"
            finally:
                udp.sendto(b"", udp.getsockname())
                listener.shutdown(socket.SHUT_RDWR)
                for thread in threads:
                    thread.join()


def test_ecus_behind_a_doip_gateway_are_found_and_its_header_is_fuzzed(tmp_path):
    gateway = Gateway()
    with gateway.serving() as url:
        done = feeler("discover", url, "--addresses", "0xc00-0xc7f,0x1000", "--listen", "4s",
                      "--timeout", "3s", cwd=tmp_path)
        assert sorted(path.name for path in tmp_path.iterdir()) == ["ecu-0c21.toml", "ecu-1000.toml"]
        assert "target=0x0c21 source=0x0e80" in done.stdout and VIN.decode() in done.stderr
        assert gateway.requests == {b"\x3e\x00", b"\x22\xf1\x90"}

        board = tmp_path / "ecu-0c21.toml"
        board.write_text(board.read_text() + '[diagnostics]\nsessions = []\n'
                         '[guard]\nallow = ["doip-faults"]\ndeny_hex = ["19"]\n[timing]\ntimeout = "3s"\n')
        fuzz_until(lambda _: gateway.bad_headers, board, "-o", tmp_path / "campaign", "--seed", 1, runs=320)
    assert {request[0] for request in gateway.requests} <= {*range(1, 11), 0x10, 0x22, 0x23, 0x24, 0x3E}


def serve_lamp(line, log):
    """An slcan adapter, and behind it an ECU that has no diagnostics and sends 3A0 cyclically."""
    text = b""
    while True:
        byte = line.read(timeout=0.06)
        if not byte:
            line.write(b"t3A0100\r")
        elif byte != b"\r":
            text += byte
        else:
            log += [text.decode()] if text.startswith(b"t") else []
            text = b""


@contextlib.contextmanager
def lamp(board, log):
    """Nothing acknowledges a frame, so the log is whole only once the block has ended."""
    with on_pty(serve_lamp, log) as port:
        board.write_text(f'dialect = "can"\nlink.url = "slcan:{port}?bitrate=500000"\n'
                         'guard.allow = ["raw-frames"]\n[frames]\nids = [0x123, "0x3a0-0x7ff"]\n'
                         'dbc = "lamp.dbc"\nheartbeat = 0x3a0\nheartbeat_timeout = "30s"\n')
        yield board


def test_a_bus_log_is_replayed_and_raw_frames_are_fuzzed_on_the_listed_ids(tmp_path):
    (tmp_path / "drive.log").write_text("(1.00) can0 123#01\n(1.01) can0 200#FF\n"
                                        "(1.02) can0 7E0#021101\n(1.03) can0 3A0#00\n"
                                        "(1.04) can0 123#0203\n")
    (tmp_path / "lamp.dbc").write_text(
        'BO_ 291 Lamp: 3 Body\r\n SG_ Level : 0|8@1+ (1,0) [0|100] "%" Ecu\r\n')
    log = []
    with lamp(tmp_path / "lamp.toml", log) as board:
        feeler("replay", board, tmp_path / "drive.log")
    assert log == ["t123101", "t12320203"]
    with lamp(tmp_path / "lamp.toml", log) as board:
        fuzz_until(lambda _: sum(frame.startswith("t1233") for frame in log) > 3,
                   board, "-o", tmp_path / "campaign", "--seed", 1, runs=6)
    ids = {int(frame[1:4], 16) for frame in log}
    assert all(id == 0x123 or 0x3A0 < id < 0x7DF or id > 0x7EF for id in ids)


def test_settings_for_frames_that_cannot_work_are_refused(tmp_path):
    def refusal(text, url="can:can9?tx=0x7e0&rx=0x7e8", dialect="uds"):
        (tmp_path / "board.toml").write_text(f'dialect = "{dialect}"\nlink.url = "{url}"\n{text}')
        return feeler("fuzz", tmp_path / "board.toml", "-o", tmp_path / "out", "--dry-run", status=2).stderr

    raw = 'guard.allow = ["raw-frames"]\n'
    assert "is not in effect" in refusal("frames.ids = [0x123]")
    assert "is for diagnostics" in refusal(raw + "frames.ids = [0x123, 0x7df]")
    assert "whether the ECU is alive" in refusal(raw + "frames.ids = [0x123]", "can:can9", "can")
    assert "cannot carry" in refusal('guard.allow = ["isotp-faults"]', "elm327:/dev/null")
    assert "is not a bus" in feeler("discover", "exec:true", status=2).stderr
