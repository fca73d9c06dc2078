"""The guided search as users meet it: words, checksums, cycle counts and export."""
import binascii

import pytest

from adapters import run
from harness import BUILD, FEELER, SOURCE, feeler, json_lines, read_inputs, write_inputs

PASSWORD = BUILD / "boards/password"
SUBJECTS = SOURCE / "tests/bench/search/subjects"


def board_for(folder, source, tables=""):
    """A board file for an adapter under `feeler serve`."""
    run("cc", "-O1", "-shared", "-fPIC", f"-I{SOURCE}/firmware-shim/include", source,
        "-o", folder / "target.so")
    board = folder / "board.toml"
    board.write_text(f'version = 1\n[link]\nurl = "exec:{FEELER} serve {folder}/target.so --stdio"\n{tables}')
    return board


def frame(payload):
    counted = bytes([len(payload)]) + payload
    return b"\xa5\x5a" + counted + binascii.crc_hqx(counted, 0xFFFF).to_bytes(2, "big")


def test_an_eight_byte_strcmp_keyword_is_read_off_the_cycle_count(tmp_path):
    feeler("fuzz", PASSWORD / "board.toml", "-o", tmp_path / "out", "--runs", 40_000, "--seed", 1,
           "--alphabet", "printable")
    assert b"xK7q_pZ2\n" in read_inputs(tmp_path / "out/queue")
    feeler("export", tmp_path / "out", "--dict", tmp_path / "dict")
    assert '"xK7q_pZ2"' in (tmp_path / "dict").read_text()


@pytest.mark.parametrize("form", ["elf32-littlearm", "binary", "ihex", "srec"])
def test_a_keyword_is_taken_from_a_firmware_image(tmp_path, form):
    run("arm-none-eabi-objcopy", "-O", form, PASSWORD / "firmware.elf", tmp_path / "image")
    # Under `serve` there is no cycle count to give the keyword away.
    board = board_for(tmp_path, SOURCE / "boards/password/password.c")
    feeler("fuzz", board, "-o", tmp_path / "out", "--runs", 30_000, "--seed", 1,
           "--words-from", tmp_path / "image")
    assert b"xK7q_pZ2\n" in read_inputs(tmp_path / "out/queue")


@pytest.mark.parametrize("declared", [True, False])
def test_a_checksum_is_declared_or_inferred_from_three_seeds(tmp_path, declared):
    tables = (SUBJECTS.parent / "frames.toml").read_text() if declared else ""
    samples = [frame(b"\x01"), frame(b"\x03\x00\x02"), frame(b"\x55hello")]
    seeds = [] if declared else ["-i", write_inputs(tmp_path / "seeds", samples)]
    done = feeler("fuzz", board_for(tmp_path, SUBJECTS / "frames.c", tables), "-o", tmp_path / "out",
                  "--runs", 600_000, "--seed", 1, *seeds)
    assert ("crc16-ccitt-false" in done.stdout) != declared
    queue = read_inputs(tmp_path / "out/queue")
    assert all(data == frame(data[3:-2]) for data in queue)
    assert len({data[3] for data in queue}) >= 4


def test_export_gives_valid_inputs_a_dictionary_and_a_graph(tmp_path):
    board, out = board_for(tmp_path, SUBJECTS / "bugs.c"), tmp_path / "out"
    feeler("fuzz", board, "-o", out, "--runs", 300_000, "--seed", 1, "--alphabet", "printable")
    feeler("export", out, "--valid", tmp_path / "valid", "--dict", tmp_path / "dict",
           "--dot", tmp_path / "dot")

    valid = read_inputs(tmp_path / "valid")
    assert len(set(valid)) == len(valid)
    assert set(valid) > set(read_inputs(out / "queue"))
    replayed = json_lines(feeler("replay", board, tmp_path / "valid", "--json").stdout)
    assert {line["outcome"] for line in replayed} == {"complete"}

    assert '"ramp"' in (tmp_path / "dict").read_text()
    feeler("fuzz", board, "-o", tmp_path / "again", "--runs", 100, "-x", tmp_path / "dict")
    layout = run("dot", "-Tplain", tmp_path / "dot")
    assert layout.count("\nnode ") > 15 and layout.count("\nedge ") > 15

    assert "the campaign has more" in feeler("export", out, "--valid", tmp_path / "few", "--limit", 3).stderr
    assert len(read_inputs(tmp_path / "few")) == 3


def test_export_says_what_is_missing(tmp_path):
    board, out = board_for(tmp_path, SUBJECTS / "bugs.c"), tmp_path / "out"
    feeler("fuzz", board, "-o", out, "--runs", 100, "--strategy", "classic")
    assert "--valid" in feeler("export", out, status=2).stderr
    assert "--strategy guided" in feeler("export", out, "--dot", tmp_path / "dot", status=2).stderr
    feeler("export", tmp_path / "nowhere", "--valid", tmp_path / "valid", status=2)
