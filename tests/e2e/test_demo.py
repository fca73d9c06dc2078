"""Both demos end with a command that replays a crash."""
import json
import os
import subprocess

from adapters import run
from harness import BUILD, SOURCE, feeler


def replay_last_line(printed, folder):
    done = subprocess.run(printed.splitlines()[-1], shell=True, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 1, done.stdout + done.stderr
    assert "crash" in done.stdout and " at pc 0x" in done.stdout


def test_the_built_in_demo_needs_no_other_program_and_can_be_run_again(tmp_path):
    for _ in range(2):
        printed = feeler("demo", "-o", "my campaign", cwd=tmp_path, env={"PATH": ""}).stdout
        replay_last_line(printed, tmp_path)


def test_the_built_in_demo_makes_a_folder_of_its_own(tmp_path):
    replay_last_line(feeler("demo", env={"TMPDIR": str(tmp_path)}).stdout, "/")


def test_the_emulated_demo_finds_json_and_a_crash(tmp_path):
    printed = run(SOURCE / "tools/demo.sh", tmp_path / "my campaign",
                  env={**os.environ, "FEELER_BUILD": str(BUILD), "FEELER_DEMO_TIME": "5m"})
    assert json.loads(printed.split("Valid JSON, found from nothing:\n")[1].splitlines()[0])
    replay_last_line(printed, "/")
