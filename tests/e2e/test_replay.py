"""feeler replay, on the emulated Cortex-M and on the PC."""
import contextlib
import json
import os
import pty
import signal
import subprocess
from xml.etree import ElementTree

import pytest
from harness import BUILD, FEELER, SOURCE, feeler, json_lines, read_inputs, running, write_inputs

CORTEX_M = BUILD / "boards/mps2-an385/board.toml"
DEMO = f"exec:{FEELER} serve demo --stdio"
OVERRUN = b"NAME aaaaaaaaa\n"

# The code in the Cortex-M's ROM, with its adapter.
ROM_SOURCES = [
    f"-I{SOURCE}",
    f"-I{SOURCE}/firmware-shim/include",
    SOURCE / "boards/mps2-an385/rom_adapter.c",
    SOURCE / "boards/targets/commands.c",
    SOURCE / "boards/targets/jsmn.c",
]
AFL_MAIN = """
#include <feeler/shim.h>
#include <unistd.h>
int main(void) {
  uint8_t data[256];
  const ssize_t size = read(0, data, sizeof data);
  feeler_target(data, size > 0 ? (size_t)size : 0);
}
"""


def outcomes(done):
    return [line["outcome"] for line in json_lines(done.stdout)]


def fuzz_with_afl(folder):
    (folder / "main.c").write_text(AFL_MAIN)
    subprocess.run(["afl-cc", "-O1", "-o", folder / "target", folder / "main.c", *ROM_SOURCES], check=True)
    seeds = write_inputs(folder / "seeds", [b'{"a": [1, true, "\\n"]}', b"NAME aaaaaaaa\n", b"LED ON\n"])
    # These only switch off checks of the machine's tuning, and the screen.
    settings = dict.fromkeys(
        ["AFL_SKIP_CPUFREQ", "AFL_I_DONT_CARE_ABOUT_MISSING_CRASHES", "AFL_NO_AFFINITY", "AFL_NO_UI"], "1"
    )
    subprocess.run(
        [
            "afl-fuzz",
            "-i",
            seeds,
            "-o",
            folder / "afl",
            "-s",
            "1",
            "-E",
            "10000",
            "-G",
            "256",
            "-t",
            "5000",
            "--",
            folder / "target",
        ],
        env=os.environ | settings,
        check=True,
        timeout=600,
    )
    return folder / "afl"


def test_a_corpus_from_afl_fuzz_gets_the_same_verdicts_on_the_cortex_m_as_on_the_pc(tmp_path):
    afl = fuzz_with_afl(tmp_path)
    subprocess.run(["cc", "-shared", "-fPIC", "-o", tmp_path / "rom.so", *ROM_SOURCES], check=True)
    found = sorted((afl / "default/crashes").glob("id:*"))[:3]
    on_pc = feeler(
        "replay", f"exec:{FEELER} serve {tmp_path}/rom.so --stdio", afl, *found, "--json", status=(0, 1)
    )
    (tmp_path / "pc.jsonl").write_text(on_pc.stdout)
    on_board = feeler(
        "replay", CORTEX_M, afl, *found, "--json", "--expect", tmp_path / "pc.jsonl", status=on_pc.returncode
    )

    def verdicts(done):
        return [(line["hex"], line["outcome"], line["offset"]) for line in json_lines(done.stdout)]

    queue = read_inputs(afl / "default/queue")
    assert len(queue) > 30
    assert [bytes.fromhex(line["hex"]) for line in json_lines(on_board.stdout)][:len(queue)] == queue
    assert verdicts(on_board) == verdicts(on_pc)
    assert {"complete", "incomplete", "incorrect"} == set(outcomes(on_board)[:len(queue)])
    assert outcomes(on_board)[len(queue):] == ["crash"] * len(found)
    assert " 0 changed" in on_board.stderr


@pytest.mark.parametrize("board", [CORTEX_M, DEMO], ids=["cortex-m", "pc"])
def test_each_planted_bug_is_blamed_on_its_input_and_the_run_goes_on(tmp_path, board):
    corpus = write_inputs(
        tmp_path / "corpus", [b"PING\n", OVERRUN, b"LED O", b"RAMP 0\n", b"PINX", b"a" * 40_000]
    )
    steps = write_inputs(tmp_path / "two.seq", [b"CLOSE\n", b"READ\n"])
    done = feeler("replay", board, corpus, steps, "--json", status=1)
    assert outcomes(done) == [
        "complete",
        "crash",
        "incomplete",
        "hang",
        "incorrect",
        "too-long",
        "complete",
        "crash",
    ]
    lines = json_lines(done.stdout)
    assert list(lines[4]) == ["source", "board", "hex", "outcome", "offset", "detail", "reply"]
    assert (lines[4]["source"], lines[4]["offset"]) == (str(corpus / "000004"), 3)
    assert lines[7]["fault"]["after"] == [b"CLOSE\n".hex()]


def test_hostile_names_and_bytes_stay_text_in_json_junit_and_on_the_terminal(tmp_path):
    names = [b'a"<b>&]]>\x1b[2J\n\xff\xef\xbf\xbf', "größe 1".encode(), b"long"]
    corpus = tmp_path / "corpus"
    corpus.mkdir()
    for name, content in zip(names, [OVERRUN, b"\x1b]0;x\x07<&", b"a" * 999]):
        (corpus / os.fsdecode(name)).write_bytes(content)
    done = feeler("replay", DEMO, corpus, "--json", "--verbose", "--junit", tmp_path / "junit.xml", status=1)
    assert json_lines(done.stdout)[1]["source"].endswith("größe 1")
    assert "\x1b" not in done.stdout + done.stderr
    suite = ElementTree.parse(tmp_path / "junit.xml").find("testsuite")
    assert [suite.get(key) for key in ("tests", "failures", "errors", "skipped")] == ["3", "1", "0", "1"]
    assert [[child.tag for child in case] for case in suite] == [["failure"], [], ["skipped"]]
    assert 'a"<b>&]]>' in suite[0].get("name") and OVERRUN.hex() in suite[0][0].text


def test_a_changed_outcome_fails_the_gate(tmp_path):
    corpus = write_inputs(tmp_path / "corpus", [b"PING\n", b"LED ON\n"])
    lines = json_lines(feeler("replay", DEMO, corpus, "--json").stdout)
    lines[1]["outcome"] = "incorrect"
    # As PowerShell saves redirected output.
    (tmp_path / "before").write_text("".join(json.dumps(line) + "\r\n" for line in lines), encoding="utf-16")
    done = feeler("replay", DEMO, corpus, "--expect", tmp_path / "before", status=1)
    assert "outcome was incorrect, is complete" in done.stdout and "1 changed, 1 the same" in done.stdout


def test_inputs_can_come_through_a_pipe():
    assert outcomes(feeler("replay", DEMO, "/dev/stdin", "--json", input="50 49\n58 58\n")) == [
        "incomplete",
        "incorrect",
    ]


def test_a_board_that_is_not_there_is_status_3_unless_the_run_is_dry(tmp_path):
    corpus = write_inputs(tmp_path / "corpus", [b"x"])
    feeler("replay", f"serial:{tmp_path}/missing", corpus, status=3)
    assert outcomes(feeler("replay", f"serial:{tmp_path}/missing", corpus, "--json", "--dry-run")) == [None]


def test_a_terminal_gets_a_progress_bar_and_ctrl_c_ends_with_a_summary(tmp_path):
    log = tmp_path / "slow.log"
    log.write_text("(1700000000.000000) can0 7E0#0150\n(1700003600.000000) can0 7E0#0150\n")
    screen, terminal = pty.openpty()
    shown = b""
    with running(
        FEELER,
        "replay",
        DEMO,
        log,
        "--log-id",
        "0x7e0",
        "--timing",
        stdout=terminal,
        stderr=terminal,
        env=os.environ | {"TERM": "xterm"},
    ) as process:
        os.close(terminal)
        while b"50%  1/2 inputs" not in shown:
            shown += os.read(screen, 4096)
        process.send_signal(signal.SIGINT)
        with contextlib.suppress(OSError):
            while more := os.read(screen, 4096):
                shown += more
        assert process.wait(120) == 0
    os.close(screen)
    assert b"\r[=====" in shown and b"1 incomplete" in shown and b"interrupted" in shown


def test_fuzz_takes_its_seeds_from_a_log_and_replay_takes_the_campaign(tmp_path):
    log = tmp_path / "bench.log"
    log.write_text("can0 7E0#100E4E414D452061\ncan0 7E0#2162636465666768\ncan0 7E0#220A\n")
    seed = b"NAME abcdefgh\n"
    options = "--log-id=0x7e0", "--strategy=classic", "--runs=500"
    feeler("fuzz", DEMO, "-o", tmp_path / "out", "-i", log, *options, status=(0, 1))
    lines = json_lines(feeler("replay", DEMO, tmp_path / "out", "--json", status=(0, 1)).stdout)
    assert (seed.hex(), "complete") in [(line["hex"], line["outcome"]) for line in lines]


def test_a_log_replays_onto_the_ecu_in_its_session_and_behind_the_guard(tmp_path):
    frames = ["7E0#03222A51", "7E0#021003", "7E8#06500300320064", "7E0#03222A51", "7E0#021101"]
    frames += ["7E0#0419170080", "7E0#023E00"]
    (tmp_path / "bench.log").write_text("".join(f"can0 {frame}\n" for frame in frames))
    done = feeler("replay", BUILD / "boards/ecu/board.toml", tmp_path / "bench.log", "--json", status=1)
    assert outcomes(done)[1:] == ["complete", "complete", "refused", "crash", "complete"]
    lines = json_lines(done.stdout)
    assert lines[0]["reply"].startswith("7f22") and lines[2]["reply"].startswith("622a51")
