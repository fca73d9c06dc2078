"""Kills a campaign, and checks what is left of it."""
import json
import os
import re
import subprocess
import time
from pathlib import Path

from harness import FEELER, feeler, running


def saved_seconds(folder):
    return json.loads(feeler("report", folder, "--json").stdout)["totals"]["seconds"]


def kill_and_resume(board: Path, folder: Path, after: float) -> tuple[int, float]:
    """Returns how many findings had been announced, and how many seconds of the run were not saved."""
    before = saved_seconds(folder) if folder.exists() else 0
    with running(FEELER, "fuzz", board, "-o", folder, stdout=subprocess.PIPE, text=True) as process:
        began = time.monotonic()
        time.sleep(after)
        process.kill()
        ran = time.monotonic() - began
        announced = re.findall(r"saved +(.*)", process.communicate()[0])
    assert all(os.path.exists(entry) for entry in announced)
    feeler("fuzz", board, "-o", folder, "--runs", 1, status=1 if announced else (0, 1))
    report = json.loads(feeler("report", folder, "--json").stdout)
    assert {str(folder / finding["entry"]) for finding in report["findings"]} >= set(announced)
    return len(announced), ran - (report["totals"]["seconds"] - before)
