"""What users stored with format 1 opens, whole. Never change these expectations or their fixtures."""
import json
import os
import shutil

import pytest
from adapters import SHIM, run
from harness import BUILD, SOURCE, feeler, json_lines, read_inputs, write_inputs


@pytest.fixture
def v1(tmp_path, monkeypatch):
    folder = shutil.copytree(SOURCE / "tests/fixtures/v1", tmp_path / "v1")
    run("cc", "-g", "-shared", "-fPIC", "-I", SHIM / "include", "target.c", "-o", "target.so", cwd=folder)
    monkeypatch.chdir(folder)
    monkeypatch.setenv("PATH", f"{BUILD}:{os.environ['PATH']}")
    return folder


def findings_in(report):
    return sorted((finding["outcome"], [step["text"] for step in finding["inputs"]], finding["confirmed"])
                  for finding in report["findings"])


FINDINGS = [("crash", ["[13]"], True), ("crash", ["[20]", "[21]"], True), ("hang", ["[99]"], True)]


def test_the_campaign_has_its_findings_totals_and_valid_inputs(v1):
    report = json.loads(feeler("report", "campaign", "--json").stdout)
    assert findings_in(report) == FINDINGS
    assert [report["totals"][name] for name in ("executions", "valid", "queue")] == [15721, 323, 10]
    feeler("export", "campaign", "--valid", "valid")
    valid = read_inputs(v1 / "valid")
    assert len(valid) == report["totals"]["valid"] and b"[]" in valid


def test_the_campaign_resumes_on_its_board_file_and_its_findings_replay(v1):
    done = feeler("fuzz", "board.toml", "-o", "campaign", "--runs", 100, status=1)
    assert "resuming" in done.stdout and "firmware has changed" not in done.stdout
    assert len(read_inputs(v1 / "campaign/queue")) >= 10
    assert findings_in(json.loads(feeler("report", "campaign", "--json").stdout)) == FINDINGS
    lines = json_lines(feeler("replay", "board.toml", "campaign", "--json", status=1).stdout)
    assert sorted((line["outcome"], bytes.fromhex(line["hex"])) for line in lines if "fault" in line) == [
        ("crash", b"[13]"), ("crash", b"[21]"), ("hang", b"[99]")]


def test_an_earlier_replay_is_still_understood_and_its_fields_keep_their_values(v1):
    earlier = json_lines((v1 / "replay.jsonl").read_text())
    write_inputs(v1 / "inputs", [bytes.fromhex(line["hex"]) for line in earlier])
    now = json_lines(feeler("replay", "board.toml", "inputs", "--json", "--expect", "replay.jsonl").stdout)
    assert [{key: new[key] for key in old} for old, new in zip(earlier, now, strict=True)] == earlier


def test_the_rack_file_loads_with_its_guard(v1):
    (v1 / "requests.hex").write_text("11 01\n11 02\n22 FD 10\n22 F1 90\n")
    lines = json_lines(feeler("replay", "rack.toml", "requests.hex", "--dry-run", "--json").stdout)
    assert [line["outcome"] for line in lines] == [None, "refused", "refused", None]


def test_a_newer_board_file_is_refused(v1):
    board = v1 / "board.toml"
    board.write_text(board.read_text().replace("version = 1", "version = 99\nfrom_the_future = 1"))
    assert "newer feeler" in feeler("check", board, status=2).stderr
