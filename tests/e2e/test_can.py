"""CAN through slcan: ISO-TP against scapy, the shim over CAN, and the settings of bus links."""
import json
import re
import subprocess
import sys

import pytest

from exchanges import EXCHANGE, MANY_SIZES, PEER, SOME_SIZES, as_lines, check_reversed, messages_of, query_for
from harness import BUILD, feeler, json_lines, pty_pair, read_inputs, running, write_inputs

SHIM_OVER_CAN = BUILD / "boards/can/board.toml"


@pytest.mark.parametrize("options, sizes", [
    ({"tx": 0x7E0, "rx": 0x7E8}, MANY_SIZES),
    ({"tx": 0x18DA10F1, "rx": 0x18DAF110, "tx_address": 0x10, "rx_address": 0xF1, "pad": True,
      "block_size": 8, "st_min": 1}, SOME_SIZES),
], ids=["plain", "29-bit, extended addressing, padding, blocks"])
def test_messages_pass_both_ways_against_scapy(tmp_path, options, sizes):
    messages = messages_of(sizes)
    with pty_pair(tmp_path) as (ours, theirs), running(
            sys.executable, PEER, "scapy", theirs, json.dumps([options]), stdout=subprocess.PIPE) as peer:
        assert peer.stdout.readline() == b"ready\n"
        url = f"slcan:{ours}?bitrate=1000000&baud=3000000&{query_for(options)}"
        done = subprocess.run([EXCHANGE, url], input=as_lines(messages), stdout=subprocess.PIPE, text=True,
                              check=True)
    assert check_reversed(done.stdout, messages) == []


def test_the_shim_gives_verdicts_and_reports_faults_over_can(tmp_path):
    inputs = write_inputs(tmp_path / "in",
                          [b"PING\n", b"NAME aaaaaaaaa\n", b"LED O", b"RAMP 0\n", b"x" * 250])
    lines = json_lines(feeler("replay", SHIM_OVER_CAN, inputs, "--json", status=1).stdout)
    assert [line["outcome"] for line in lines] == ["complete", "crash", "incomplete", "hang", "incorrect"]


def test_a_shim_campaign_over_can_finds_and_minimises_the_overrun(tmp_path):
    feeler("fuzz", SHIM_OVER_CAN, "-o", tmp_path, "--prefix", "NAME", "--findings", 1, "--seed", 1, status=1)
    assert any(re.fullmatch(rb"NAME [a-z]{9}\n", crash) for crash in read_inputs(tmp_path / "crashes"))


FUNCTIONAL = ["can:can0?tx=0x7df&rx=0x7e8", "slcan:port?tx=0x18db33f1&rx=0x18daf110",
              "can:can0?tx=0x6f1&rx=0x612&tx_address=0xdf", "doip://127.0.0.1?target=0xe400",
              "kline:port?target=0x33", "kline:port?target=0x10&functional=true",
              "kline:port?target=0x10&init=5-baud&init_address=0x33",
              "elm327:port?tx=0x7df&rx=0x7e8", "elm327:port?bus=kline&target=0x33"]


@pytest.mark.parametrize("url", FUNCTIONAL)
def test_a_functional_address_is_refused_unless_a_board_file_allows_it(tmp_path, url):
    def dry_run(board, status):
        return feeler("replay", board, inputs, "--dialect", "uds", "--dry-run", status=status).stderr

    inputs = write_inputs(tmp_path / "in", [b"\x3e\x00"])
    assert "functional" in dry_run(url, 2)
    dry_run(url + "&allow_functional=true", 2)
    board = tmp_path / "board.toml"
    board.write_text(f'[link]\nurl = "{url}"\n[guard]\nallow_functional = true\n')
    dry_run(board, 0)


@pytest.mark.parametrize("url, status, words", [
    ("can:can0", 2, "tx=0x7e0&rx=0x7e8"),
    ("can:can0?tx=0x7e0&rx=0x7e0", 2, "same as"),
    ("can:can0?tx=0x7e0&rx=0x7e8&bitrate=500000", 2, "ip link set can0"),
    ("can:can0?tx=0x7e0&rx=0x7e8&frame_size=64", 2, "fd = true"),
    ("can:can0?tx=0x7e0&rx=0x7e8&padding=0x100", 2, "padding"),
    ("can:can0?tx=0x7e0&rx=0x7e8&blocksize=8", 2, "block_size"),
    ("slcan:port?tx=0x7e0&rx=0x7e8&bitrate=500", 2, "500000"),
    ("doip://127.0.0.1", 2, "target=0x1001"),
    ("kline:port", 2, "target=0x10"),
    ("elm327:port?tx=0x7e0&rx=0x18daf110", 2, "29"),
    ("slcan:no-such-port?tx=0x7e0&rx=0x7e8", 3, "does not exist"),
])
def test_a_bad_link_is_explained(tmp_path, url, status, words):
    inputs = write_inputs(tmp_path / "in", [b"\x3e\x00"])
    assert words in feeler("replay", url, inputs, "--dialect", "uds", status=status, cwd=tmp_path).stderr


def test_can_has_no_default_dialect(tmp_path):
    inputs = write_inputs(tmp_path / "in", [b"\x3e\x00"])
    assert "--dialect" in feeler("replay", "slcan:port?tx=0x7e0&rx=0x7e8", inputs, status=2).stderr
