"""Slow boards, failing hooks and hosts that run out of something. tests/unit/awkward has many more."""
import json
import resource
import shlex
import subprocess

import pytest
from adapters import build_target, served
from harness import BUILD, FEELER, feeler, read_inputs

CRASHING_HOOK = """size_t feeler_fix_up(uint8_t* data, size_t size, size_t room) {
  if (size > 1 && data[0] == '<' && data[1] == 'q') abort();
  return size;
}"""


def report_of(folder):
    return json.loads(feeler("report", folder, "--json").stdout)


def test_a_watchdog_that_only_a_sweep_trips_is_no_finding(tmp_path):
    board = BUILD / "boards/slow-write/board.toml"
    feeler("fuzz", board, "-o", tmp_path, "--strategy", "exhaustive", "--max-len", 2, status=0)
    assert len(read_inputs(tmp_path / "queue")) == 256
    assert report_of(tmp_path)["findings"] == []


def test_a_crash_in_the_fix_up_hook_is_a_finding_that_replays_and_minimises(tmp_path):
    board = served(build_target(tmp_path, helpers=CRASHING_HOOK))
    feeler("fuzz", board, "-o", tmp_path / "out", "--seed", 1, "--findings", 1, status=1)
    [finding] = report_of(tmp_path / "out")["findings"]
    assert finding["confirmed"] and finding["needs_fix_up"]
    feeler(*shlex.split(finding["replay"])[1:], cwd=tmp_path / "out", status=1)
    (tmp_path / "long").write_bytes(b"<quite>")
    feeler("minimize", board, tmp_path / "long", "-o", tmp_path / "short", status=1)
    assert (tmp_path / "short").read_bytes() == b"<q"


@pytest.mark.parametrize("limit, value, flag",
                         [(resource.RLIMIT_FSIZE, 8192, "-f"), (resource.RLIMIT_NOFILE, 9, "-n")])
def test_an_error_under_a_resource_limit_names_it(tmp_path, limit, value, flag):
    done = subprocess.run([FEELER, "fuzz", served("demo"), "-o", tmp_path, "--runs", "1000"],
                          capture_output=True, text=True,
                          preexec_fn=lambda: resource.setrlimit(limit, (value, value)))
    assert done.returncode in (2, 3) and f"ulimit {flag}" in done.stderr
