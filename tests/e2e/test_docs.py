"""The examples in the manual work. Hardware and servers that they name are replaced by stand-ins.

A command must exit with 0, unless its line ends in "# exit status N". A C block that starts with
"/* NAME.c:" is a file that the reader saves before compiling.
"""
import json
import os
import re
import shlex
import shutil
import subprocess

import bus_logs
import pytest
from adapters import build_target, run, served
from harness import BUILD, SOURCE, feeler, free_port, running, wait_for, write_inputs

PAGES = [SOURCE / "README.md", SOURCE / "CONTRIBUTING.md", *sorted(SOURCE.glob("docs/*.md")),
         *sorted(SOURCE.glob("boards/*/README.md"))]
ENVIRONMENT = {**os.environ, "PATH": f"{BUILD}:{os.environ['PATH']}"}


def blocks(page, *languages):
    found = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.M | re.S)
    return [text for language, text in found if language in languages]


def commands_of(page):
    """Each command, with the exit status that the page states for it."""
    lines = [line.removeprefix("$ ") for block in blocks(page, "", "sh") for line in block.splitlines()]
    found = [re.fullmatch(r"((?:(?:build/)?feeler|cc) .*?)(?: +# exit status (\d)| +# .*)?", line)
             for line in lines]
    return [(match[1], int(match[2] or 0)) for match in found if match]


def save_sources(page, folder):
    for text in blocks(page, "c"):
        if named := re.match(r"/\* (\w+\.c):", text):
            (folder / named[1]).write_text(text)


def name_of(page):
    return str(page.relative_to(SOURCE))


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """A folder with a file for each name that the examples use."""
    folder = tmp_path_factory.mktemp("lab")
    feeler("init", folder / "starter")
    target = build_target(folder, 'if (size > 9 && !memcmp(data, "<<<<<<<<", 8)) abort();')
    link = f"link.url = {json.dumps(served(target))}\n"
    for name in "board", "left", "right", "shell":
        (folder / f"{name}.toml").write_text(link)
    (folder / "rack.toml").write_text(link + "[[board]]\n[[board]]\n")
    shutil.copy(BUILD / "boards/ecu/board.toml", folder / "ecu.toml")
    shutil.copy(BUILD / "boards/ecu/firmware.elf", folder)
    shutil.copy(folder / "starter/adapter.c", folder)
    (folder / "parser.c").write_text("int main(void) { return 0; }\n")
    run("cc", "parser.c", "-o", "parser", cwd=folder)
    write_inputs(folder / "corpus", [b"<a>", b"<"])
    write_inputs(folder / "afl-out", [b"<b>", b"x"])
    write_inputs(folder / "erases.seq", [b"\x7f\x55", *[b"\x43\x10"] * 5])
    (folder / "crash.bin").write_bytes(b"<" * 20)
    (folder / "drive.log").write_text("3c 61\n" + "3c " * 20 + "\n")
    messages = bus_logs.conversation([b"\x3e\x00"], 0x7E0, 0x7E8)
    with bus_logs.can.BLFWriter(str(folder / "drive.blf")) as writer:
        for message in messages:
            writer.on_message_received(message)
    bus_logs.write_packets(folder / "ecu.pcapng", bus_logs.can_packets(messages), pcapng=True)
    (folder / "build").mkdir()
    (folder / "build/compile_commands.json").write_text(json.dumps(
        [{"directory": ".", "file": "../parser.c", "command": "arm-none-eabi-gcc -c ../parser.c"}]))
    for name in "feeler", "boards":
        (folder / "build" / name).symlink_to(BUILD / name)
    (folder / "boards").symlink_to(SOURCE / "boards")
    feeler("fuzz", "board.toml", "-o", "campaign", "--runs", 3000, "--max-len", 9, cwd=folder)
    return folder


def with_stand_ins(command, status, folder):
    command = re.sub(r"'(serial|can):[^']*'|(?<= )(fuzz/)?board.toml", str(folder / "board.toml"), command)
    command = re.sub(r"nats://[\w:-]+", f"nats://127.0.0.1:{free_port()}", command)
    command = command.replace(":7000", f":{free_port()}").replace("/tmp/board", str(folder / "pty"))
    # test_sequences.py waits for the bootloader's search with no seed.
    command = command.replace("bootloader/board.toml -o", "bootloader/board.toml -i erases.seq -o")
    if re.match(r"\S*feeler fuzz ", command):
        runs = 200 if status == 0 else 1_000_000
        command = re.sub(r" --time \w+", "", command).replace(" -o ", f" --seed 1 --runs {runs} -o ", 1)
    return re.sub(r"^feeler check ", "feeler check --time 1s ", command)


@pytest.mark.parametrize("page", [page for page in PAGES if commands_of(page)], ids=name_of)
def test_commands_run(page, lab, tmp_path):
    here = folder = shutil.copytree(lab, tmp_path / "lab", symlinks=True)
    for example, status in commands_of(page):
        command, _, then = with_stand_ins(example, status, folder).partition(" && cd ")
        if command.startswith("cc "):
            save_sources(page, here)
        if re.match(r"feeler serve .*--(listen|pty)", command):
            with (open(tmp_path / "log", "w") as log,
                  running(*shlex.split(command), cwd=here, env=ENVIRONMENT, stdout=log, stderr=log)):
                first_line = wait_for((tmp_path / "log").read_text, "the server's first line")
            assert re.search("tcp://|serial:", first_line), example
            continue
        done = subprocess.run(["bash", "-c", command], cwd=here, env=ENVIRONMENT, capture_output=True,
                              text=True, timeout=240)
        assert done.returncode == status, f"{example}\n{done.stdout}\n{done.stderr}"
        here = here / then


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "toml")], ids=name_of)
def test_board_files_load(page, tmp_path):
    for text in blocks(page, "toml"):
        if "url" not in text:
            text = 'dialect = "uds"\nlink.url = "can:can0?tx=0x7e0&rx=0x7e8"\n' + text
        (tmp_path / "board.toml").write_text(text)
        feeler("fuzz", tmp_path / "board.toml", "-o", tmp_path / "out", "--dry-run")


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    for target, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if heading:
            titles = re.findall(r"^#+ (.*)", path.read_text(), re.M)
            assert heading in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]
