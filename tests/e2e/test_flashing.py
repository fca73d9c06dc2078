"""Seed and key, downloads and budgets: on scapy's ECU, and on a scripted DoIP ECU."""
import contextlib
import json
import socket
import struct
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from harness import BUILD, FEELER, SOURCE, feeler, fuzz_until, json_lines, pty_pair, running, wait_for

FLASHING = BUILD / "boards/ecu/flashing.toml"
ERASE = bytes.fromhex("3101ff00")
RECORDING = ["10 02", "27 01", "27 02 00", "31 01 ff 00", "34 00 22 8000 0004", "36 01 aa bb cc dd", "37"]


def hex_file(path, requests):
    path.write_text("".join(request + "\n" for request in requests))
    return path


def outcomes(done):
    return [line["outcome"] for line in json_lines(done.stdout)]


def test_a_dry_run_shows_the_budgets_and_the_recorded_download(tmp_path):
    arguments = "fuzz", FLASHING, "-i", SOURCE / "boards/ecu/flash.log", "-o", tmp_path / "campaign"
    shown = feeler(*arguments, "--dry-run").stdout
    assert "10 03, 10 02, unlock 01, 31 01 ff 00, 34 00 44 00 00 80 00 00 00 01 40, 3 blocks, 37" in shown
    assert "budget: erase-memory at most 100 times" in shown and "setup_only: programming-session" in shown


def test_scapys_ecu_is_unlocked_with_each_new_seed_and_takes_a_download(tmp_path):
    unlock = ["10 02", "27 11", "27 12 00 00 00 00 00 00"]
    log = hex_file(tmp_path / "log.hex", [*unlock, "22 1234", "10 01", "22 1234", *unlock, *RECORDING[-3:]])
    key = [sys.executable, "-Sc", "import sys; print(bytes.fromhex(sys.argv[2])[::-1].hex())"]
    tables = (SOURCE / "boards/ecu/flashing.toml").read_text()
    peer = sys.executable, Path(__file__).with_name("scapy_bootloader.py")
    with pty_pair(tmp_path) as (ours, theirs), running(*peer, theirs, stdout=subprocess.PIPE) as ecu:
        assert ecu.stdout.readline() == b"ready\n"
        board = tmp_path / "board.toml"
        board.write_text(f'dialect = "uds"\nlink.url = "slcan:{ours}?bitrate=500000&tx=0x7e0&rx=0x7e8"\n'
                         'timing.timeout = "3s"\nreset.boot_time = "60s"\n'
                         + tables.replace('["./key"]', json.dumps(key)))
        done = feeler("replay", board, log, "--json")
    assert outcomes(done) == ["complete"] * 5 + ["blocked"] + ["complete"] * 6


class DoipEcu:
    """It accepts any step of a download, and closes the connection at a reset. The key is the seed."""

    def __init__(self):
        self.requests, self.seed, self.version, self.wrong_keys = [], 0, b"", 0

    def answer(self, request):
        service = request[0]
        if request == b"\x27\x01":
            self.seed += 1
            return b"\x67\x01" + self.seed.to_bytes(4, "big")
        if service == 0x27:
            is_right = request[2:] == self.seed.to_bytes(4, "big")
            self.wrong_keys += not is_right
            return b"\x67\x02" if is_right else b"\x7f\x27\x35"
        if request == b"\x22\xf1\x89" and self.version:
            return b"\x62\xf1\x89" + self.version
        if service == 0x34:
            return b"\x74\x10\x12"
        if service in (0x10, 0x11, 0x31, 0x36, 0x37, 0x3E):
            return bytes([service + 0x40]) + request[1:4 if service == 0x31 else 2]
        return bytes([0x7F, service, 0x11])

    def converse(self, connection):
        def give(kind, body):
            connection.sendall(struct.pack(">BBHI", 2, 0xFD, kind, len(body)) + body)

        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while len(header := connection.recv(8, socket.MSG_WAITALL)) == 8:
            kind, size = struct.unpack(">2xHI", header)
            body = connection.recv(size, socket.MSG_WAITALL)
            if kind == 5:
                give(6, body[:2] + b"\x10\x01\x10\0\0\0\0")
                continue
            self.requests.append(body[4:])
            give(0x8002, body[2:4] + body[:2] + b"\0")
            give(0x8001, body[2:4] + body[:2] + self.answer(body[4:]))
            if body[4] == 0x11:
                return

    @contextlib.contextmanager
    def behind(self, board, tables):
        def serve():
            with contextlib.suppress(OSError):
                while True:
                    with listener.accept()[0] as connection, contextlib.suppress(ConnectionError):
                        self.converse(connection)

        with socket.create_server(("127.0.0.1", 0)) as listener:
            port = listener.getsockname()[1]
            # A request that timed out would be sent, and counted, twice.
            board.write_text(f'link.url = "doip://127.0.0.1:{port}?target=0x1001&ack_timeout=60s"\n'
                             f'timing.timeout = "5s"\nreset.boot_time = "60s"\n{tables}')
            thread = threading.Thread(target=serve)
            thread.start()
            try:
                yield board
            finally:
                listener.shutdown(socket.SHUT_RDWR)
                thread.join()


def guard(erases, key="echo $1"):
    return (f'security.command = ["sh", "-c", "{key}"]\ndiagnostics.sessions = []\n'
            '[guard]\nallow = ["request-download", "transfer-data", "request-transfer-exit"]\n'
            f'setup_only = ["programming-session", "erase-memory"]\nbudget = {{ erase-memory = {erases} }}\n')


def test_the_guard_and_the_budget_hold_for_each_command_and_across_kills(tmp_path):
    ecu, log = DoipEcu(), hex_file(tmp_path / "log.hex", RECORDING)
    with ecu.behind(tmp_path / "board.toml", guard(erases=8)) as board:
        campaign = board, "-o", tmp_path / "campaign"
        for erases, seeds in (2, ["-i", log]), (4, []):
            with running(FEELER, "fuzz", *campaign, *seeds, stdout=subprocess.DEVNULL) as process:
                wait_for(lambda: ecu.requests.count(ERASE) >= erases, "an erase")
                process.kill()
        summary = fuzz_until(lambda printed: "has used up its budget" in printed, *campaign, runs=100)
        assert "erase-memory 6 of 8" in summary and ecu.requests.count(ERASE) <= 6

        before = ecu.requests.count(ERASE)
        often = hex_file(tmp_path / "often.hex", [RECORDING[3]] * 10 + ["3e 00"])
        assert outcomes(feeler("replay", board, often, "--json", "--dry-run")).count("refused") == 2
        replayed = feeler("replay", board, often, "--json")
        assert outcomes(replayed).count("refused") == 2 and "erase-memory 8 of 8" in replayed.stderr
        assert ecu.requests.count(ERASE) == before + 8
        feeler("minimize", board, log, "-o", tmp_path / "small")
        feeler("check", board, "--time", "1s")
        assert ecu.requests.count(ERASE) <= before + 16
    assert ecu.wrong_keys == 0
    assert {request for request in ecu.requests if request[0] == 0x31} == {ERASE}
    services = bytes.fromhex("01 02 03 05 06 07 09 0a 10 19 22 23 24 27 31 34 36 37 3e")
    assert {request[0] for request in ecu.requests} <= set(services)


@pytest.mark.parametrize("key, keys_sent, message", [
    ("echo 00", 1, "rejects the key for level 01"), ("echo no licence >&2; exit 3", 0, "no licence"),
    ("echo key: $1", 0, "which is not a key")])
def test_a_key_program_that_fails_ends_the_command_with_no_second_try(tmp_path, key, keys_sent, message):
    ecu, log = DoipEcu(), hex_file(tmp_path / "log.hex", RECORDING)
    with ecu.behind(tmp_path / "board.toml", guard(erases=8, key=key)) as board:
        done = feeler("fuzz", board, "-i", log, "-o", tmp_path / "out", status=2)
    assert message in done.stderr and "request-download erases or writes, and has no budget" in done.stderr
    assert ecu.wrong_keys == keys_sent and ERASE not in ecu.requests


def test_a_reset_that_closes_the_connection_is_no_crash_and_a_replay_of_nothing_fails(tmp_path):
    tables = 'guard.allow = ["ecu-reset"]\ndiagnostics.reset_delay = "1s"\n'
    with DoipEcu().behind(tmp_path / "board.toml", tables) as board:
        done = feeler("replay", board, hex_file(tmp_path / "log.hex", ["11 01", "3e 00"]), "--json")
        assert outcomes(done) == ["complete", "complete"]
        refused = feeler("replay", board, hex_file(tmp_path / "log.hex", RECORDING[3:]), status=2)
        assert "no input ran" in refused.stderr


def test_a_campaign_adopts_the_first_software_number_and_notices_the_next(tmp_path):
    ecu = DoipEcu()
    with ecu.behind(tmp_path / "board.toml", "diagnostics.sessions = []\n") as board:
        said = {}
        for ecu.version in b"", b"1.0", b"1.1":
            said[ecu.version] = feeler("fuzz", board, "-o", tmp_path / "campaign", "--runs", 20).stdout
    assert 'runs the firmware "1.0"' in said[b"1.0"] and "has changed" not in said[b"1.0"]
    assert "the firmware has changed" in said[b"1.1"]
