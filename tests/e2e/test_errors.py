"""What goes wrong on a first try ends by itself, with the cause, the remedy and the right status."""
import contextlib
import fcntl
import os
import select
import shutil
import struct
import subprocess
import tempfile
import threading
import tty
import zlib

import pytest

from harness import FEELER, feeler, free_port, running


@contextlib.contextmanager
def device(answer):
    """A pty whose far end gives answer(bytes) to whatever comes. Yields its path, and all that came."""
    master, slave = os.openpty()
    tty.setraw(slave)
    heard, done = bytearray(), threading.Event()

    def serve():
        while not done.is_set():
            if select.select([master], [], [], 0.05)[0]:
                data = os.read(master, 4096)
                heard.extend(data)
                os.write(master, answer(data))

    thread = threading.Thread(target=serve)
    thread.start()
    try:
        yield os.ttyname(slave), heard
    finally:
        done.set()
        thread.join()
        os.close(master)
        os.close(slave)


def frame(payload):
    body = payload + struct.pack("<I", zlib.crc32(payload))
    return b"\xc0" + body.replace(b"\xdb", b"\xdb\xdd").replace(b"\xc0", b"\xdb\xdc") + b"\xc0"


def fails(status, *args):
    return feeler(*args, status=status).stderr


def test_a_missing_port(tmp_path):
    message = fails(3, "fuzz", f"serial:{tmp_path}/ttyUSB9", "-o", tmp_path / "out")
    assert "ttyUSB9 does not exist" in message and "feeler ports" in message


def test_a_port_without_permission():
    with device(lambda _: b"") as (port, _), tempfile.TemporaryDirectory() as folder:
        os.chmod(port, 0)
        os.chmod(folder, 0o755)
        # Root may open anything, and the other user may not be able to reach the build folder.
        program = shutil.copy(FEELER, folder)
        user = {"user": 65534, "group": 65534} if os.geteuid() == 0 else {}
        done = subprocess.run([program, "check", f"serial:{port}"], capture_output=True, text=True, **user)
    assert done.returncode == 3
    assert f"no permission to open {port}" in done.stderr and "usermod -aG" in done.stderr


def test_a_port_in_use_names_its_user():
    with device(lambda _: b"") as (port, heard), open(port, "rb", buffering=0) as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        message = fails(3, "check", f"serial:{port}")
    assert "is in use by" in message and f"process {os.getpid()}" in message and "close that" in message
    assert not heard


@pytest.mark.parametrize("reply, cause, remedy", [
    (lambda _: b"\xfe\x00\x9e\xf8\x80\xe6\x18", "only garbage came back", "baud rate"),
    (lambda _: b"", "nothing came back", "FEELER_SHIM_ENABLE"),
    (lambda _: b"unknown command\r\n> ", 'printed "unknown command', "--dialect console"),
    (lambda data: data, "echo", "TX is not joined to RX"),
    (lambda _: frame(b"\x81\x00\x09 whatever comes next"), "speaks protocol 9", "install a newer feeler"),
], ids=["wrong baud rate", "silence", "a console", "a loopback", "a newer protocol"])
def test_a_device_that_is_not_our_shim_gets_only_the_fixed_greeting(tmp_path, reply, cause, remedy):
    with device(reply) as (port, heard):
        message = fails(3, "fuzz", f"serial:{port}", "-o", tmp_path / "out")
    assert cause in message and remedy in message
    assert heard and not heard.replace(frame(b"\x01\x00"), b"")


def test_a_device_that_never_stops_talking(tmp_path):
    assert "no shim answered" in fails(3, "fuzz", "exec:yes", "-o", tmp_path / "out")


def test_nothing_listens():
    message = fails(3, "check", f"tcp://127.0.0.1:{free_port()}")
    assert "Connection refused" in message and "is running" in message


def test_a_program_that_is_missing_or_ends():
    assert "not on PATH" in fails(3, "check", "exec:no-such-program")
    message = fails(3, "check", "exec:cat /no/such/file")
    assert "exited with status 1" in message and "No such file" in message


def test_an_emulator_that_does_not_start(tmp_path):
    board = tmp_path / "board.toml"
    board.write_text('[link]\nurl = "serial:{pty}"\n[emulator]\ncommand = ["qemu-system-arm", "-bogus"]\n')
    message = fails(3, "check", board)
    assert "-bogus: invalid option" in message and "[emulator]" in message


def test_an_emulator_that_ends_once_its_port_is_open(tmp_path):
    board = tmp_path / "board.toml"
    board.write_text('[link]\nurl = "unix:{tmp}/uart"\n[emulator]\n'
                     'command = ["qemu-system-arm", "-machine", "mps2-an385", "-nic", "none",'
                     '"-display", "none", "-serial", "unix:{tmp}/uart,server=on",'
                     '"-device", "loader,file=rom.elf"]\n')
    message = fails(3, "check", board)
    assert "rom.elf" in message and "[emulator]" in message


def test_a_mistyped_board_file(tmp_path):
    board = tmp_path / "ecu.toml"
    board.write_text('[link]\nurl = "serial:/dev/ttyUSB0"\nbaudrate = 9600\n')
    message = fails(2, "fuzz", board, "-o", tmp_path / "out")
    assert 'ecu.toml:3: unknown key "baudrate" in [link]; did you mean "baud"?' in message
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("args, complaint", [
    (["fuz"], 'did you mean "fuzz"?'),
    (["fuzz", "exec:true"], "--output is required"),
    (["fuzz", "exec:true", "-o", "out", "--tiem", "3"], 'did you mean "--time"?'),
    (["fuzz", "exec:true", "-o", "out", "--time", "soon"], "is not a duration"),
    (["fuzz", "exec:true", "-o", "out", "--runs", "many"], "whole number"),
    (["fuzz", "exec:true", "-o", "out", "--strategy", "clasic"], 'did you mean "classic"?'),
    (["fuzz", "exec:true", "-o", "out", "--alphabet", "tokens"], "-x"),
    (["fuzz", "exec:true", "-o", "out", "--alphabet", "z-a"], "runs backwards"),
    (["fuzz", "exec:true", "-o", "out", "-i", "missing"], "missing"),
    (["check", "/dev/ttyUSB0"], "write serial:/dev/ttyUSB0"),
    (["check", "board.toml"], "does not exist"),
])
def test_a_wrong_call_is_status_2(tmp_path, args, complaint):
    assert complaint in feeler(*args, status=2, cwd=tmp_path).stderr


def test_a_folder_that_is_not_a_campaign_is_left_alone(tmp_path):
    (tmp_path / "thesis.txt").write_text("mine")
    assert "is not a campaign" in fails(2, "fuzz", "exec:true", "-o", tmp_path)
    assert list(tmp_path.iterdir()) == [tmp_path / "thesis.txt"]


def test_a_server_that_refuses_is_quoted(tmp_path):
    port = free_port()
    listen = f"tcp-listen:{port},bind=127.0.0.1,fork,reuseaddr"
    with running("socat", "-d", "-d", "-U", listen, "exec:echo Port already in use",
                 stderr=subprocess.PIPE) as server:
        assert any(b"listening" in line for line in server.stderr)
        error = fails(3, "check", f"tcp://127.0.0.1:{port}")
    assert "Port already in use" in error


@pytest.mark.parametrize("url, warning", [
    ("slcan:none?tx=1&rx=2", '"bitrate" is set'),
    ("slcan:none?tx=1&rx=2&bitrate=500000&data_bitrate=4000000", "ignores 4000000"),
    ("slcan:none?tx=1&rx=2&bitrate=500000&data_bitrate=2000000", None),
    ("elm327:none?bus=kline&target=0x10", 'dialect = "kwp"'),
])
def test_a_setting_that_some_adapters_ignore_gets_a_warning_and_still_works(tmp_path, url, warning):
    error = fails(0, "fuzz", url, "--dialect", "uds", "-o", tmp_path, "--dry-run")
    assert warning in error if warning else "warning" not in error


def test_a_campaign_on_nfs_gets_a_warning(tmp_path):
    source = b"""#include <sys/vfs.h>
        int statfs(const char* path, struct statfs* to) { to->f_type = 0x6969; return 0; }"""
    subprocess.run(["cc", "-xc", "-", "-shared", "-fPIC", "-o", tmp_path / "nfs.so"], input=source,
                   check=True)
    on_nfs = os.environ | {"LD_PRELOAD": str(tmp_path / "nfs.so"),
                           "ASAN_OPTIONS": "verify_asan_link_order=0"}
    done = feeler("fuzz", "serial:none", "-o", tmp_path / "new", "--dry-run", env=on_nfs)
    assert "is on NFS" in done.stderr


def test_a_dictionarys_broken_lines_are_skipped_only_when_asked(tmp_path):
    (tmp_path / "words").write_text('good="a"\nopen="b\nlone="\\"\n')
    call = "fuzz", "serial:none", "-o", tmp_path / "out", "--dry-run", "-x", tmp_path / "words"
    assert "--skip-broken" in fails(2, *call)
    notes = fails(0, *call, "--skip-broken")
    assert "words:2" in notes and "words:3" in notes and "words:1" not in notes
