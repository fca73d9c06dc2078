"""The whole job on boards/ecu, from nothing but a bus URL, a key program and one recorded flash sequence."""
import contextlib
import re
import shutil
import subprocess
import tomllib

from harness import BUILD, SOURCE, feeler, json_lines, read_inputs, running

ECU = SOURCE / "boards/ecu"


@contextlib.contextmanager
def bus(folder):
    """The URL of a bus with the ECU on it. Nothing can reset the ECU but itself."""
    words = tomllib.loads((ECU / "board.toml").read_text())["emulator"]["command"]
    command = [word.replace("{tmp}", str(folder)) for word in words]
    with running(*command, cwd=BUILD / "boards/ecu", stdout=subprocess.PIPE, text=True) as qemu:
        yield f"slcan:{re.search(r'/dev/pts/[0-9]+', qemu.stdout.readline())[0]}?bitrate=500000"


def test_the_ecu_and_the_bugs_in_its_download_and_its_isotp_are_found(tmp_path):
    board, campaign = tmp_path / "ecu-7e0.toml", tmp_path / "campaign"
    shutil.copy(ECU / "key", tmp_path)
    # The third planted bug, in service 19, has a test of its own.
    tables = (ECU / "flashing.toml").read_text().replace('allow = [', 'allow = ["isotp-faults", ')
    tables += 'deny_hex = ["19"]\n'
    with bus(tmp_path) as url:
        found = feeler("discover", url, "--addresses", "0x7c0-0x7e0", "--listen", "1.5s", cwd=tmp_path)
        assert "ecu-7e0.toml  uds  tx=0x7e0 rx=0x7e8" in found.stdout
        board.write_text(board.read_text() + tables)

        table = feeler("scan", board, "-o", campaign, "--identifiers", "0xf180-0xf19f").stdout
        assert "22 f1 8c serial number" in table and '"SN0042"' in table and "The scan is complete" in table

        # A key that the ECU rejects would end the run with status 2.
        summary = feeler("fuzz", board, "-i", ECU / "flash.log", "-o", campaign, "--seed", 1,
                         "--findings", 2, status=1).stdout
        assert 0 < int(re.search(r"erase-memory (\d+) of 100", summary)[1]) <= 100
        download, isotp = sorted((campaign / "crashes").iterdir())
        *setup, block = read_inputs(download)
        assert b"\x31\x01\xff\x00" in setup and block[:2] == b"\x36\x01" and len(block) == 131
        assert read_inputs(isotp)[-1][:2] == b"\x7f\x01"
        replayed = json_lines(feeler("replay", board, download, "--json", status=1).stdout)
        assert [line["outcome"] for line in replayed] == ["complete"] * len(setup) + ["crash"]
