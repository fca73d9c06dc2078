"""Cycle counters, and what `check`, `fuzz` and `report` say holds the search back."""
import json
import re

import pytest
from adapters import SHIM, build_target, served
from harness import BUILD, feeler, fuzz_until, screen_until

# A length, that many bytes, and four more that are never right.
NEVER_VALID = """if (size && data[0] != 0xA5) return feeler_incorrect_at(0);
return size < 2 || size < 6u + data[1] ? feeler_incomplete() : feeler_incorrect();"""


def counter_of(board):
    printed = feeler("check", board, "--time", "1ms").stdout
    return re.search(r"^counter +(.*)", printed, re.M)[1], printed


@pytest.mark.parametrize("name", ["mps2-an385", "microbit", "rv32-virt"])
def test_the_shims_counter_is_useful_on_each_cpu(name):
    assert re.search("^exact|good enough", counter_of(BUILD / "boards" / name / "board.toml")[0])


@pytest.mark.parametrize("compiler", [["gcc"], ["clang-19", "-fsanitize=address"]], ids=["gcc", "asan"])
def test_serve_passes_on_a_count_of_blocks(tmp_path, compiler):
    counting = [*compiler, "-fsanitize-coverage=trace-pc", SHIM / "examples/count_blocks.c"]
    assert counter_of(served(build_target(tmp_path, compiler=counting)))[0] == "exact"


def test_a_missing_counter_is_noted_and_a_stopped_one_is_warned_of(tmp_path):
    counter, printed = counter_of(served(build_target(tmp_path)))
    assert counter.startswith("none") and "warning" not in printed
    stopped = build_target(tmp_path, helpers="uint32_t feeler_cycles(void) { return 7; }")
    assert "warning: the cycle counts show nothing" in counter_of(served(stopped))[1]


def test_an_adapter_that_was_never_complete_is_not_called_ready(tmp_path):
    printed = feeler("check", served(build_target(tmp_path, NEVER_VALID)), "--time", "1ms", status=0).stdout
    warnings = "".join(re.findall("^warning: .*", printed, re.M))
    assert "no complete input" in warnings and "checksum" in warnings and "256 bytes" in warnings
    assert "Ready" not in printed


def test_the_summary_and_the_report_give_each_cause_with_its_remedy(tmp_path):
    def obstacles():
        return json.loads(feeler("report", tmp_path / "out", "--json").stdout)["obstacles"]

    def has_each_cause(_):
        return {"no-valid-input", "length-cap", "no-counter"} <= {each["kind"] for each in obstacles()}

    board = served(build_target(tmp_path, NEVER_VALID))
    printed = fuzz_until(has_each_cause, board, "-o", tmp_path / "out", "--seed", 1, runs=150_000)
    for obstacle in obstacles():
        assert f"{obstacle['description']}\n  remedy:  {obstacle['remedy']}" in printed
    feeler("report", tmp_path / "out")
    assert "no input has been valid yet" in (tmp_path / "out/report.html").read_text()


def test_the_status_screen_shows_the_cause_and_its_remedy(tmp_path):
    screen_until(rb"held back +the shim has no cycle counter.*remedy +set .*count_blocks.c",
                 "fuzz", served(build_target(tmp_path)), "-o", tmp_path / "out", "--time", "1h")
