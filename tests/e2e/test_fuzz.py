"""Campaigns and minimising, against the real shim in `feeler serve`."""
import random
import re
import resource
import signal
import subprocess

import pytest

from adapters import build_target, served
from harness import FEELER, feeler, json_lines, read_inputs, running, screen_until, wait_for, write_inputs
from kills import kill_and_resume

CRASHES = 'if (size > 3 && !memcmp(data, "<ab", 3)) *(volatile char*)0 = 0;'
TWO_INPUTS = 'static int armed; if (IS("<a>")) armed = 1; if (armed && IS("<b>")) abort();'


def stats(folder):
    path = folder / "fuzzer_stats"
    lines = path.read_text().splitlines() if path.exists() else []
    return {name.strip(): value.strip() for name, value in (line.split(":", 1) for line in lines)}


def executions(folder):
    return int(stats(folder).get("execs_done", 0))


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    return served(build_target(tmp_path_factory.mktemp("sound")))


@pytest.fixture(scope="module")
def crashing(tmp_path_factory):
    return served(build_target(tmp_path_factory.mktemp("crashing"), CRASHES))


@pytest.mark.parametrize("strategy", ["guided", "classic"])
def test_runs_counts_executions_of_the_target(tmp_path, strategy):
    log = tmp_path / "runs"
    body = f'static FILE* log; if (!log) log = fopen("{log}", "a"); fputc(0, log); fflush(log);'
    feeler("fuzz", served(build_target(tmp_path, body)), "-o", tmp_path / "out", "--runs", 3001,
           "--strategy", strategy, "--timeout", "60s")
    assert log.stat().st_size == executions(tmp_path / "out") == 3001


def test_the_queue_holds_valid_inputs_within_the_options(sound, tmp_path):
    feeler("fuzz", sound, "-o", tmp_path, "--runs", 5000, "--prefix", r"\x3cq", "--alphabet", "x-z>",
           "--max-len", 6)
    queue = read_inputs(tmp_path / "queue")
    assert queue and all(re.fullmatch(rb"<q[xyz]{0,3}>", data) for data in queue)
    names = sorted(path.name for path in (tmp_path / "queue").iterdir())
    assert [name[:9] for name in names] == [f"id:{number:06}" for number in range(len(names))]


def test_a_resumed_search_goes_on_where_it_stopped_with_its_settings(sound, tmp_path):
    feeler("fuzz", sound, "-o", tmp_path, "--strategy", "exhaustive", "--alphabet", "<>ab", "--max-len", 8,
           "--runs", 300)
    before = read_inputs(tmp_path / "queue")
    assert "the search is complete" in feeler("fuzz", sound, "-o", tmp_path).stdout
    after = read_inputs(tmp_path / "queue")
    assert 0 < len(before) < len(after) == len(set(after)) == 2 ** 7 - 1
    assert after[:len(before)] == before


def test_a_crash_is_confirmed_minimised_and_replayed_by_the_printed_command(crashing, tmp_path):
    done = feeler("fuzz", crashing, "-o", tmp_path / "a b", "--findings", 1, "--seed", 1, status=1)
    assert "reproduced 3 of 3" in done.stdout
    assert read_inputs(tmp_path / "a b" / "crashes") == [b"<abA"]
    command = [line for line in done.stdout.splitlines() if " replay " in line][-1]
    replay = subprocess.run(command + " --json", shell=True, capture_output=True, text=True)
    assert [line["outcome"] for line in json_lines(replay.stdout)] == ["crash"]
    assert "in feeler_target at" in replay.stderr

    feeler("fuzz", crashing, "-o", tmp_path / "a b", "--runs", 50000, status=1)
    assert len(read_inputs(tmp_path / "a b" / "crashes")) == 1


def test_other_firmware_is_noticed_and_a_mended_bug_no_longer_fails(crashing, sound, tmp_path):
    feeler("fuzz", crashing, "-o", tmp_path, "--findings", 1, "--seed", 1, status=1)
    assert "firmware has changed" in feeler("fuzz", sound, "-o", tmp_path, "--runs", 2000).stdout
    assert len(read_inputs(tmp_path / "crashes")) == 1


def test_ctrl_c_saves_the_campaign_and_a_second_feeler_is_refused(sound, tmp_path):
    with running(FEELER, "fuzz", sound, "-o", tmp_path, stdout=subprocess.PIPE, text=True) as process:
        wait_for(lambda: read_inputs(tmp_path / "queue") if executions(tmp_path) else None, "a valid input")
        assert "another feeler" in feeler("fuzz", sound, "-o", tmp_path, status=2).stderr
        process.send_signal(signal.SIGINT)
        output = process.communicate(timeout=120)[0]
    assert process.returncode == 0
    assert f"{executions(tmp_path):,} executions in" in output
    assert "\x1b" not in output


def test_a_terminal_gets_a_status_screen(sound, tmp_path):
    screen = screen_until(rb"(kB/s.*){3}", "fuzz", sound, "-o", tmp_path, "--time", "1h")
    for label in ["rate", "valid", "states", "findings", "prefix", "link", " left", "\x1b[J"]:
        assert label.encode() in screen


def test_a_killed_campaign_resumes_with_every_finding_that_it_announced(crashing, tmp_path):
    moments = random.Random(1)
    for kill, longest in enumerate([0.02, 0.3, 1.0, 0.02, 0.3, 4.0]):
        kill_and_resume(crashing, tmp_path / str(kill // 3), longest * moments.random())


def test_a_failed_write_ends_a_campaign_that_then_resumes(crashing, tmp_path):
    feeler("fuzz", crashing, "-o", tmp_path, "--findings", 1, "--seed", 1, status=1)
    before = executions(tmp_path)

    def fill_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    done = feeler("fuzz", crashing, "-o", tmp_path, status=2, preexec_fn=fill_disk, restore_signals=False)
    assert "ulimit -f" in done.stderr and "what was saved is safe" in done.stderr
    feeler("fuzz", crashing, "-o", tmp_path, "--runs", 300, status=1)
    assert executions(tmp_path) > before and read_inputs(tmp_path / "crashes") == [b"<abA"]


def test_a_short_run_tries_the_seeds(sound, tmp_path):
    seeds = write_inputs(tmp_path / "seeds", [b"<first>", b"<second>"])
    feeler("fuzz", sound, "-o", tmp_path / "out", "-i", seeds, "--runs", 100)
    assert read_inputs(tmp_path / "out/queue") == [b"<first>", b"<second>"]


def test_a_board_that_is_lost_is_status_3_and_the_campaign_is_kept(tmp_path):
    link, board = tmp_path / "port", tmp_path / "board.toml"
    board.write_text('[link]\nurl = "serial:port"\n[reset]\nboot_time = "2s"\n')
    with running(FEELER, "serve", build_target(tmp_path), "--pty", link) as server:
        wait_for(link.exists, "the pty")
        with running(FEELER, "fuzz", board, "-o", tmp_path / "out", stderr=subprocess.PIPE,
                     text=True) as process:
            wait_for(lambda: executions(tmp_path / "out"), "the first checkpoint")
            server.terminate()
            message = process.communicate(timeout=120)[1]
    assert process.returncode == 3 and "did not come back" in message
    assert not read_inputs(tmp_path / "out" / "crashes") and not read_inputs(tmp_path / "out" / "hangs")


def test_a_reset_command_brings_a_hung_board_back(tmp_path):
    # The target stands still until the command takes its file away, and then goes down.
    hung = tmp_path / "hung"
    body = (f'if (IS("<h")) {{ fclose(fopen("{hung}", "w")); while (!access("{hung}", F_OK)) usleep(1000);'
            + " _exit(0); }")
    link, board = tmp_path / "port", tmp_path / "board.toml"
    board.write_text('[link]\nurl = "serial:port"\n[reset]\ncommand = ["rm", "-f", "hung"]\n'
                     + '[timing]\ntimeout = "200ms"\n')
    inputs = write_inputs(tmp_path / "in", [b"<a>", b"<h", b"<b>"])
    with running(FEELER, "serve", build_target(tmp_path, body), "--pty", link, "--watchdog", "1h"):
        wait_for(link.exists, "the pty")
        done = feeler("replay", board, inputs, "--json", status=1)
    assert [line["outcome"] for line in json_lines(done.stdout)] == ["complete", "hang", "complete"]


@pytest.mark.parametrize("taken", ["short", "short.seq"])
def test_minimize_refuses_a_full_folder_before_it_opens_the_board(tmp_path, taken):
    (tmp_path / "long").write_bytes(b"x")
    (tmp_path / taken / "kept").mkdir(parents=True)
    done = feeler("minimize", f"unix:{tmp_path}/missing", tmp_path / "long", "-o", tmp_path / "short",
                  status=2)
    assert "is a folder that is not empty" in done.stderr


def test_minimize_shrinks_an_input(crashing, tmp_path):
    (tmp_path / "long").write_bytes(b"<ab" + bytes(range(200)))
    feeler("minimize", crashing, tmp_path / "long", "-o", tmp_path / "short", status=1)
    assert (tmp_path / "short").read_bytes() == b"<abA"


def test_minimize_shrinks_a_sequence(tmp_path):
    steps = write_inputs(tmp_path / "bug.seq", [b"<x>", b"<a>", b"junk", b"<y>", b"<b>", b"<z>"])
    feeler("minimize", served(build_target(tmp_path, TWO_INPUTS)), steps, "-o", tmp_path / "small", status=1)
    assert read_inputs(tmp_path / "small.seq") == [b"<a>", b"<b>"]


def test_minimize_writes_nothing_for_a_harmless_input(sound, tmp_path):
    (tmp_path / "fine").write_bytes(b"<ab>")
    done = feeler("minimize", sound, tmp_path / "fine", "-o", tmp_path / "short")
    assert "does not crash" in done.stdout and not (tmp_path / "short").exists()
