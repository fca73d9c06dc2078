"""The console dialect against U-Boot, bash and BusyBox, and the exit-code dialect against a shell script."""
import contextlib
import os
import select
import socket
import termios
import threading

import pytest

from harness import (FEELER, SOURCE, feeler, fuzz_until, json_lines, read_inputs, running, wait_for,
                     write_inputs)

U_BOOT = SOURCE / "boards/examples/u-boot.toml"

# "ok" is valid, "o!" crashes it, and "z" never ends.
PARSER = """#!/bin/sh
IFS= read -r line
case $line in
  ok) exit 0 ;;
  '' | o) exit 255 ;;
  'o!'*) kill -SEGV $$ ;;
  z) exec sleep 600 ;;
  o*) echo "error at byte 1" >&2; exit 1 ;;
  *) echo "error at byte 0" >&2; exit 1 ;;
esac
"""


def replay(board, folder, inputs, *flags, status=0):
    done = feeler("replay", board, write_inputs(folder, inputs), "--json", *flags, status=status)
    return json_lines(done.stdout)


def replay_on_u_boot(folder, inputs, status=0):
    return replay(U_BOOT, folder, inputs, "--timeout", "4s", status=status)


def test_u_boot_gives_each_verdict(tmp_path):
    inputs = [b"echo one two\n", b"frobnicate", b"md", b"echo 'open", b"res", b"version"]
    lines = replay_on_u_boot(tmp_path, inputs)
    assert [line["outcome"] for line in lines] == [
        "complete", "incorrect", "incomplete", "incomplete", "refused", "complete"]
    assert bytes.fromhex(lines[0]["reply"]) == b"one two\n"


def echoes_around(*columns):
    """Lines that end just before, at and after each of these columns, and their replies."""
    text = b"".join(b"%d." % number for number in range(99))
    sizes = sorted({column - len("=> echo ") + more for column in columns for more in (-1, 0, 1)})
    return [b"echo " + text[:size] for size in sizes], [text[:size] + b"\n" for size in sizes]


def verdicts_and_replies(lines):
    return [(line["outcome"], bytes.fromhex(line["reply"] or "")) for line in lines]


def test_u_boot_runs_lines_that_are_wider_than_a_terminal(tmp_path):
    inputs, replies = echoes_around(80, 125)
    lines = replay_on_u_boot(tmp_path, inputs)
    assert verdicts_and_replies(lines) == [("complete", reply) for reply in replies]


@contextlib.contextmanager
def shell_on_a_terminal(folder, command, kind, columns):
    """A board file for a shell whose terminal has this TERM and width. A socket stands for the cable."""
    master, slave = os.openpty()
    termios.tcsetwinsize(slave, (24, columns))
    server = socket.socket(socket.AF_UNIX)
    server.bind(str(folder / "uart"))
    server.listen()

    def carry():
        with contextlib.suppress(OSError), server.accept()[0] as cable:
            while True:
                source = select.select([master, cable.fileno()], [], [])[0][0]
                if not (data := os.read(source, 4096)):
                    return
                os.write(cable.fileno() if source == master else master, data)

    (folder / "board.toml").write_text("""dialect = "console"
link.url = "unix:uart"
timing.timeout = "3s"
reset.boot_time = "30s"
console = { prompt = '=> ', continuation = '> ', incorrect = 'not found$' }
""")
    # The prompt sets the window's title, and has a colour.
    prompt = r"\[\e]0;board\a\e[32m\]=> \[\e[0m\]"
    environment = {"TERM": kind, "PS1": prompt, "PATH": "/usr/bin:/bin", "HISTFILE": "", "HOME": str(folder)}
    threading.Thread(target=carry, daemon=True).start()
    with server, running("setsid", "--ctty", *command, stdin=slave, stdout=slave, stderr=slave, cwd=folder,
                         env=environment) as shell:
        os.close(slave)
        try:
            yield folder / "board.toml"
        finally:
            shell.kill()  # An interactive shell ignores SIGTERM.


@pytest.mark.parametrize("command, kind, columns", [
    ("bash --norc", "xterm", 20), ("bash --norc", "vt100", 80), ("bash --norc", "linux", 200),
    ("bash --norc", "dumb", 40), ("busybox ash", "vt100", 20), ("busybox ash", "vt100", 200)])
def test_a_shell_gives_the_same_verdicts_on_any_terminal(tmp_path, command, kind, columns):
    inputs, replies = echoes_around(min(columns, 120), min(2 * columns, 120))
    with shell_on_a_terminal(tmp_path, command.split(), kind, columns) as board:
        lines = replay(board, tmp_path / "in", [*inputs, b"nonesuch" * 12, b"echo '" + b"open" * 25])
    assert verdicts_and_replies(lines[:-2]) == [("complete", reply) for reply in replies]
    assert [line["outcome"] for line in lines[-2:]] == ["incorrect", "incomplete"]


def test_a_data_abort_in_u_boot_is_a_crash_and_the_replay_goes_on(tmp_path):
    lines = replay_on_u_boot(tmp_path, [b"md f0000000", b"true"], status=1)
    assert [line["outcome"] for line in lines] == ["crash", "complete"]


def test_the_search_finds_u_boots_commands_from_its_replies_alone(tmp_path):
    queue = tmp_path / "campaign/queue"
    commands = {b"help", b"base", b"bdinfo", b"coninfo"}
    with running(FEELER, "fuzz", U_BOOT, "-o", queue.parent, "--seed", 1, "--alphabet", "a-z"):
        wait_for(lambda: queue.exists() and commands <= set(read_inputs(queue)), "U-Boot's commands", 400)


def parser_board(folder):
    (folder / "parser").write_text(PARSER)
    (folder / "parser").chmod(0o755)
    board = folder / "board.toml"
    board.write_text((SOURCE / "boards/examples/exit-code.toml").read_text())
    return board


def test_exit_statuses_are_verdicts_and_a_signal_is_a_crash(tmp_path):
    lines = replay(parser_board(tmp_path), tmp_path / "in", [b"ok", b"o", b"ox", b"o!"], status=1)
    assert [(line["outcome"], line["offset"]) for line in lines] == [
        ("complete", None), ("incomplete", None), ("incorrect", 1), ("crash", None)]


def test_a_program_that_never_ends_is_a_hang(tmp_path):
    [line] = replay(parser_board(tmp_path), tmp_path / "in", [b"z"], "--timeout", "200ms", status=1)
    assert line["outcome"] == "hang"


def test_a_campaign_on_a_program_finds_its_valid_input_and_its_crash(tmp_path):
    parser_board(tmp_path)
    campaign = tmp_path / "campaign"
    call = f"exec:{tmp_path}/parser", "--dialect", "exit-code", "-o", campaign
    feeler("fuzz", *call, "--alphabet", "a-p!", "--max-len", 4, "--seed", 1, "--findings", 1, status=1)
    fuzz_until(lambda _: b"ok" in read_inputs(campaign / "queue"), *call, runs=50, status=1)
    assert read_inputs(campaign / "crashes") == [b"o!"]


def test_a_missing_program_is_a_link_error(tmp_path):
    inputs = write_inputs(tmp_path, [b"a"])
    done = feeler("replay", "exec:./absent", "--dialect", "exit-code", inputs, status=3)
    assert "cannot run" in done.stderr
