"""AFL++'s own tools read a campaign."""
import os
import re
import subprocess

import pytest

from adapters import build_target, run, served
from harness import FEELER, feeler, read_inputs, running, wait_for, write_inputs

AFL = {**os.environ, "TERM": "xterm", "AFL_NO_UI": "1", "AFL_SKIP_CPUFREQ": "1", "AFL_NO_AFFINITY": "1",
       "AFL_I_DONT_CARE_ABOUT_MISSING_CRASHES": "1", "AFL_SKIP_CRASHES": "1", "AFL_DISABLE_TRIM": "1"}

# Gives AFL++ an edge for a tag, which is more than it finds by itself in a few runs.
HOST_PROGRAM = r"""
#include <stdio.h>
#include <string.h>
int main(void) {
  char text[300] = "";
  size_t size = fread(text, 1, sizeof text - 1, stdin);
  if (size > 1 && text[0] == '<' && strspn(text + 1, "abcdefghijklmnopqrstuvwxyz") == size - 2 &&
      text[size - 1] == '>') puts("tag");
}
"""


@pytest.fixture(scope="module")
def campaign(tmp_path_factory):
    folder = tmp_path_factory.mktemp("afl")
    board = served(build_target(folder, 'if (IS("<boom>")) abort();'))
    out = folder / "fuzzers" / "bench-1"
    feeler("fuzz", board, "-o", out, "--runs", 20_000, "--seed", 1, status=(0, 1))
    feeler("fuzz", board, "-o", out, "-i", write_inputs(folder / "in", [b"<boom>"]), "--runs", 5000, status=1)
    return out


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    folder = tmp_path_factory.mktemp("program")
    (folder / "tag.c").write_text(HOST_PROGRAM)
    run("afl-cc", "-O0", folder / "tag.c", "-o", folder / "tag")
    return folder / "tag"


def whatsup(*arguments):
    done = subprocess.run(["afl-whatsup", *arguments], capture_output=True, text=True, env=AFL, check=True)
    # It always misuses tput. Any other complaint is about a field.
    assert [line for line in done.stderr.splitlines() if not line.startswith("tput")] == []
    return done.stdout


def test_afl_plot_draws_a_campaign(campaign, tmp_path):
    run("afl-plot", campaign, tmp_path)
    assert "feeler-bench-1" in (tmp_path / "index.html").read_text()
    for name in ("high_freq", "low_freq", "exec_speed", "edges"):
        assert (tmp_path / f"{name}.png").read_bytes().startswith(b"\x89PNG")
    header, *rows = (campaign / "plot_data").read_text().splitlines()
    last = dict(zip(header[2:].split(", "), rows[-1].split(", "), strict=True))
    assert (int(last["corpus_count"]), int(last["saved_crashes"])) == (len(read_inputs(campaign / "queue")),
                                                                       1)


def test_afl_whatsup_sums_up_a_finished_campaign(campaign):
    text = whatsup("-d", campaign.parent)
    assert ">>> feeler-bench-1" in text and "Crashes saved : 1" in text
    assert f"items 0/{len(read_inputs(campaign / 'queue'))} " in text
    assert re.search(r"last_crash +: \d+ (second|minute)", text) and re.search(r"last_hang +: none seen yet",
                                                                               text)


def test_afl_whatsup_sees_a_running_campaign_that_has_found_nothing(tmp_path):
    board = served(build_target(tmp_path, "if (size) return feeler_incomplete();"))
    out = tmp_path / "fuzzers" / "new"
    with running(FEELER, "fuzz", board, "-o", out, "--strategy", "classic", stdout=subprocess.DEVNULL):
        wait_for((out / "fuzzer_stats").exists, "fuzzer_stats")
        assert "Fuzzers alive : 1" in whatsup(out.parent)


def test_afl_fuzz_starts_from_the_queue(campaign, program, tmp_path):
    run("afl-fuzz", "-i", campaign / "queue", "-o", tmp_path, "-E", 100, "-t", 10_000, "--", program, env=AFL)
    assert set(read_inputs(tmp_path / "default/queue")) >= set(read_inputs(campaign / "queue")) != set()


def test_afl_fuzz_imports_from_the_queue(campaign, program, tmp_path):
    run("afl-fuzz", "-M", "main", "-F", campaign / "queue", "-i", write_inputs(tmp_path / "in", [b"x"]),
        "-o", tmp_path / "out", "-E", 100, "-t", 10_000, "--", program, env={**AFL, "AFL_IMPORT_FIRST": "1"})
    imported = [path.read_bytes() for path in (tmp_path / "out/main/queue").glob("*sync:foreign*")]
    assert imported and set(imported) <= set(read_inputs(campaign / "queue"))
