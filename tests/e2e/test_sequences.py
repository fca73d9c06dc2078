"""Stateful targets, as a user meets them: the bootloader under QEMU and on the PC, and a console."""
import json
import shlex
import sys

import pytest
from adapters import SHIM, function_at, run, served
from harness import BUILD, SOURCE, feeler, json_lines, read_inputs, write_inputs

BOOTLOADER = BUILD / "boards/bootloader"
UNLOCK = [b"\x7f\x55", b"\x10", b"\x11{{reply:10:1:4}}"]
SHORTEST = {"write_block": 7, "set_option": 4, "erase_page": 6, "commit_image": 5}

SHELL = """
import os, sys
token, is_open = None, False
while print("root# " if is_open else "sh> ", end="", flush=True) or (line := sys.stdin.readline()):
    line = line.strip()
    if line == "login hunter2-is-long":
        is_open = True
    elif line == "hello":
        print("token", token := os.urandom(4).hex())
    elif line == f"auth {token}":
        is_open = True
    elif line == "dump":
        print("FAULT at 0x1234" if is_open else "denied")
    elif line:
        print("error")
"""


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    path = tmp_path_factory.mktemp("bootloader") / "bootloader.so"
    sources = SOURCE.glob("boards/bootloader/*.c")
    run("cc", "-g", "-shared", "-fPIC", "-I", SHIM / "include", *sources, "-o", path)
    return path


@pytest.fixture
def console(tmp_path):
    (tmp_path / "shell.py").write_text(SHELL)
    url = "exec:" + shlex.join([sys.executable, "-S", str(tmp_path / "shell.py")])
    (tmp_path / "board.toml").write_text(
        f"stateful = true\ndialect = 'console'\nlink.url = {json.dumps(url)}\ntiming.timeout = '20s'\n"
        "[console]\nprompt = '(sh>|root#) '\nblocked = '^denied'\nincorrect = '^error'\n"
        "crash = 'FAULT at (\\w+)'\n")
    return tmp_path / "board.toml"


def outcomes(done):
    return [line["outcome"] for line in json_lines(done.stdout)]


def test_a_bug_is_found_under_qemu_with_no_seeds_and_is_replayed_and_drawn(tmp_path):
    out = tmp_path / "out"
    feeler("fuzz", BOOTLOADER / "board.toml", "-o", out, "--seed", 1, "--findings", 1, status=1)
    finding = sorted((out / "crashes").iterdir())[0]
    last = json_lines(feeler("replay", BOOTLOADER / "board.toml", finding, "--json", status=1).stdout)[-1]
    function = function_at(BOOTLOADER / "firmware.elf", last["fault"]["pc"], "arm-none-eabi-")
    assert len(read_inputs(finding)) == SHORTEST[function]

    assert any((out / "sequences").iterdir())
    for sequence in (out / "sequences").iterdir():
        assert read_inputs(sequence)[-1] == (out / "queue" / sequence.name.removesuffix(".seq")).read_bytes()
    for flag in "--dot", "--state-machine":
        feeler("export", out, flag, tmp_path / "states.dot")
        assert 'p0 -> p1 [label="7f 55"]' in (tmp_path / "states.dot").read_text()
    feeler("report", out, "-o", tmp_path / "page.html")
    assert 'id="protocol-1"' in (tmp_path / "page.html").read_text()
    assert json.loads(feeler("report", out, "--json").stdout)["state_machine"]["transitions"][0]["to"] == 1


def test_replay_and_minimize_carry_a_token_with_no_flag(library, tmp_path):
    board = served(library, "--stateful")
    messages = [b"\x01", UNLOCK[0], b"\x43\x20", *UNLOCK[1:], b"\x01", b"\x12\x08x"]
    case = write_inputs(tmp_path / "long.seq", messages)
    assert outcomes(feeler("replay", board, case, "--json", status=1)) == [
        "blocked", *["complete"] * 5, "crash"]
    feeler("minimize", board, case, "-o", tmp_path / "short.seq", status=1)
    short = read_inputs(tmp_path / "short.seq")
    assert short[:3] == UNLOCK and [message[:2] for message in short[3:]] == [b"\x12\x08"]


def test_check_notices_state_that_is_not_declared(library):
    assert "--stateful" in feeler("check", served(library), "--time", "1s").stdout
    declared = feeler("check", served(library, "--stateful"), "--time", "1s")
    assert "not set to be stateful" not in declared.stdout


def test_a_console_carries_a_token_in_a_replay(console, tmp_path):
    case = write_inputs(tmp_path / "case.seq", [b"dump", b"hello", b"auth {{reply:68:6:8}}", b"dump"])
    assert outcomes(feeler("replay", console, case, "--json", status=1)) == [
        "blocked", "complete", "complete", "crash"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_transcript_is_a_way_into_a_consoles_states(console, tmp_path, encoding):
    text = ("Booting\r\nsh> dump\r\ndenied\r\nsh> \r\n"
            "sh> loginn\b \b hunter2-is-long\r\nroot# hello\r\ntoken 12\r\n")
    (tmp_path / "putty.log").write_bytes(text.encode(encoding))
    feeler("fuzz", console, "-i", tmp_path / "putty.log", "-o", tmp_path / "out", "--seed", 1,
           "--findings", 1,
           status=1)
    assert read_inputs(next((tmp_path / "out/crashes").iterdir())) == [b"login hunter2-is-long", b"dump"]


@pytest.mark.parametrize("settings, remedy", [
    ("dialect = 'console'\nlink.url = 'serial:/dev/null'", "add a [reset] table"),
    ("dialect = 'exit-code'\nlink.url = 'exec:true'", "feeler serve --stateful"),
    (f"link.url = {json.dumps(served('demo'))}", "its shim is not stateful")])
def test_stateful_is_refused_where_it_cannot_work(tmp_path, settings, remedy):
    (tmp_path / "board.toml").write_text(f"stateful = true\n{settings}\n")
    assert remedy in feeler("check", tmp_path / "board.toml", status=2).stderr
