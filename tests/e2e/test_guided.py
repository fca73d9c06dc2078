"""The guided search as users meet it: words, checksums, cycle counts and export."""
import binascii

import pytest

from adapters import run
from harness import BUILD, FEELER, SOURCE, feeler, fuzz_until, json_lines, read_inputs, write_inputs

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


def fuzz_until_queued(wanted, board, out, *flags, runs):
    fuzz_until(lambda _: wanted in read_inputs(out / "queue"), board, "-o", out, "--seed", 1, *flags,
               runs=runs)


def test_an_eight_byte_strcmp_keyword_is_read_off_the_cycle_count(tmp_path):
    fuzz_until_queued(b"xK7q_pZ2\n", PASSWORD / "board.toml", tmp_path / "out", "--alphabet", "printable",
                      runs=40_000)
    feeler("export", tmp_path / "out", "--dict", tmp_path / "dict")
    assert '"xK7q_pZ2"' in (tmp_path / "dict").read_text()


@pytest.mark.parametrize("form", ["elf32-littlearm", "binary", "ihex", "srec"])
def test_a_keyword_is_taken_from_a_firmware_image(tmp_path, form):
    run("arm-none-eabi-objcopy", "-O", form, PASSWORD / "firmware.elf", tmp_path / "image")
    # Under `serve` there is no cycle count to give the keyword away.
    board = board_for(tmp_path, SOURCE / "boards/password/password.c")
    fuzz_until_queued(b"xK7q_pZ2\n", board, tmp_path / "out", "--words-from", tmp_path / "image", runs=30_000)


@pytest.mark.parametrize("declared", [True, False])
def test_a_checksum_is_declared_or_inferred_from_three_seeds(tmp_path, declared):
    tables = (SUBJECTS.parent / "frames.toml").read_text() if declared else ""
    samples = [frame(b"\x01"), frame(b"\x03\x00\x02"), frame(b"\x55hello")]
    seeds = [] if declared else ["-i", write_inputs(tmp_path / "seeds", samples)]
    queue = tmp_path / "out/queue"
    printed = fuzz_until(lambda _: len({data[3] for data in read_inputs(queue)}) >= 4,
                         board_for(tmp_path, SUBJECTS / "frames.c", tables), "-o", queue.parent, "--seed", 1,
                         *seeds, runs=300_000)
    assert ("crc16-ccitt-false" in printed) != declared
    assert all(data == frame(data[3:-2]) for data in read_inputs(queue))


def test_export_gives_valid_inputs_a_dictionary_and_a_graph(tmp_path):
    board, out = board_for(tmp_path, SUBJECTS / "bugs.c"), tmp_path / "out"

    def exports_the_keyword(_):
        feeler("export", out, "--valid", tmp_path / "valid", "--dict", tmp_path / "dict",
               "--dot", tmp_path / "dot")
        return '"ramp"' in (tmp_path / "dict").read_text()

    fuzz_until(exports_the_keyword, board, "-o", out, "--seed", 1, "--alphabet", "printable", runs=30_000)

    valid = read_inputs(tmp_path / "valid")
    assert len(set(valid)) == len(valid)
    assert set(valid) > set(read_inputs(out / "queue"))
    replayed = json_lines(feeler("replay", board, tmp_path / "valid", "--json").stdout)
    assert {line["outcome"] for line in replayed} == {"complete"}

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
