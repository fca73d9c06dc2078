"""The uds dialect against the firmware of boards/ecu, and against scapy's ECU."""
import shutil
import subprocess
import sys
from pathlib import Path

from harness import BUILD, SOURCE, feeler, json_lines, pty_pair, read_inputs, running, write_inputs

ECU = BUILD / "boards/ecu/board.toml"


def requests(folder, *texts):
    return write_inputs(folder, [bytes.fromhex(text) for text in texts])


def logged_board(folder):
    """The ECU's board file, with QEMU keeping a copy of what the ECU sends."""
    shutil.copy(ECU.parent / "firmware.elf", folder)
    board = folder / "board.toml"
    board.write_text(ECU.read_text().replace("pty,id=uart", "pty,id=uart,logfile=uart.log"))
    return board


def test_the_ecu_is_mapped_and_its_bug_is_found_with_the_session_it_needs(tmp_path):
    campaign = tmp_path / "campaign"
    done = feeler("fuzz", ECU, "-o", campaign, "--seed", 1, "--findings", 1, status=1)
    summary = done.stdout
    assert "all allowed services and sub-functions tried" in summary
    default, extended = summary.split("session after 10 03")
    for request in ("10 01", "10 03", "19 01", "19 02", "19 04", "19 06", "19 0a", "19 17", "3e 00"):
        assert f"{request} sub-function" in default and f"{request} sub-function" in extended
    assert "not in this session" in default and "not in this session" not in extended
    assert "unexpected reboot, reproduced" in summary

    [finding] = (campaign / "crashes").iterdir()
    session, request = read_inputs(finding)
    assert session == b"\x10\x03"
    assert request[:2] == b"\x19\x17" and len(request) == 4 and request[3] >= 0x80
    replayed = json_lines(feeler("replay", ECU, finding, "--json", status=1).stdout)
    assert [line["outcome"] for line in replayed] == ["complete", "crash"]


def test_replay_sends_only_what_the_board_file_allows(tmp_path):
    board = logged_board(tmp_path)
    inputs = requests(tmp_path / "in", "22 f195", "14 ffffff", "11 01", "22 f195")

    def outcomes(*flags):
        done = feeler("replay", board, inputs, "--json", "--timeout", "3s", *flags)
        return [line["outcome"] for line in json_lines(done.stdout)]

    assert outcomes("--dry-run") == [None, "refused", "refused", None]
    assert outcomes() == ["complete", "refused", "refused", "complete"]
    assert "t7E88025101" not in (tmp_path / "uart.log").read_text()

    board.write_text(board.read_text() + '[guard]\nallow = ["ecu-reset"]\n')
    assert outcomes() == ["complete", "refused", "complete", "complete"]
    assert "t7E88025101" in (tmp_path / "uart.log").read_text()


def test_a_dry_run_shows_the_guard_and_opens_nothing(tmp_path):
    shown = feeler("fuzz", SOURCE / "boards/examples/uds.toml", "-o", tmp_path / "out", "--dry-run").stdout
    assert "read-data-by-identifier" in shown and "ecu-reset" not in shown
    assert not (tmp_path / "out").exists()


def test_scapys_ecu_gives_verdicts_and_follows_the_session(tmp_path):
    inputs = requests(tmp_path / "in", "22f190", "221234", "1003", "221234", "1902ff", "1001", "221234")
    peer = sys.executable, Path(__file__).with_name("scapy_ecu.py")
    with pty_pair(tmp_path) as (ours, theirs), running(*peer, theirs, stdout=subprocess.PIPE) as ecu:
        assert ecu.stdout.readline() == b"ready\n"
        board = tmp_path / "board.toml"
        board.write_text(f'dialect = "uds"\n[link]\nurl = "slcan:{ours}?tx=0x7e0&rx=0x7e8"\n'
                         '[timing]\ntimeout = "3s"\n[reset]\nboot_time = "60s"\n')
        lines = json_lines(feeler("replay", board, inputs, "--json").stdout)
    assert [(line["outcome"], line["reply"]) for line in lines] == [
        ("complete", "62f190" + b"SCAPY0EXAMPLE0017".hex()), ("incorrect", "7f2210"),
        ("complete", "5003003201f4"), ("complete", "6212342a"), ("complete", "5902ff"),
        ("complete", "5001003201f4"), ("incorrect", "7f2210")]
