"""`feeler serve` on targets that were built with ASan or UBSan."""
import json
import os

import pytest
from adapters import build_target, function_at, served
from harness import feeler, json_lines, write_inputs

BUGS = r"""
volatile int sink = 2147483647;
void copy_name(const uint8_t* data, size_t size) {
  volatile char name[8];
  for (size_t at = 0; at < size; ++at) (&name[0])[at] = data[at];
}
void peek(const uint8_t* end) { sink = *end; }
void use_freed(void) { char* volatile block = malloc(4); free(block); sink = *block; }
void add(int more) { sink += more; }
"""
BODY = """if (size && data[0] == 'N') copy_name(data, size);
if (IS("peek")) peek(data + size);
if (IS("freed")) use_freed();
if (IS("add")) add(1);"""
COMPILERS = ["gcc", "clang-19"]


def build(folder, compiler, sanitizers):
    return build_target(folder, BODY, BUGS, [compiler, f"-fsanitize={sanitizers}"])


def replay(board, folder, inputs, status):
    return json_lines(feeler("replay", board, write_inputs(folder, inputs), "--json", status=status).stdout)


@pytest.mark.parametrize("compiler", COMPILERS)
def test_the_finding_holds_asans_report_with_names_and_lines(tmp_path, compiler):
    target = build(tmp_path, compiler, "address")
    seeds = write_inputs(tmp_path / "in", [b"N23456789"])
    run = feeler("fuzz", served(target), "-o", tmp_path / "out", "-i", seeds, "--findings", 1, status=1)
    assert "sanitizer error" in run.stdout and "stack-buffer-overflow" in run.stdout
    report = json.dumps(json.loads(feeler("report", tmp_path / "out", "--json").stdout))
    assert "WRITE of size 1" in report and "SUMMARY: AddressSanitizer: stack-buffer-overflow" in report
    assert "in copy_name at" in report and "target.c:" in report


@pytest.mark.parametrize("compiler", COMPILERS)
def test_each_error_is_placed_in_its_function_and_serving_goes_on(tmp_path, compiler):
    target = build(tmp_path, compiler, "address,undefined")
    *crashes, after = replay(served(target), tmp_path / "in", [b"peek", b"freed", b"add", b"<a>"], status=1)
    assert [function_at(target, crash["fault"]["pc"]) for crash in crashes] == ["peek", "use_freed", "add"]
    assert all("sanitizer error" in crash["fault"]["description"] for crash in crashes)
    assert after["outcome"] == "complete"


@pytest.mark.parametrize("compiler", COMPILERS)
def test_ubsan_alone_stops_at_every_error_and_not_only_the_first(tmp_path, compiler):
    board = served(build(tmp_path, compiler, "undefined"))
    results = replay(board, tmp_path / "in", [b"add", b"add"], status=1)
    assert all("sanitizer error" in result["fault"]["description"] for result in results)


def test_the_nul_after_an_input_may_be_read(tmp_path):
    board = served(build(tmp_path, "gcc", "address"), "--nul")
    (result,) = replay(board, tmp_path / "in", [b"peek"], status=0)
    assert result["outcome"] == "incorrect"


def test_a_runtime_that_cannot_be_found_is_named(tmp_path):
    target = build(tmp_path, "clang-19", "address")
    no_compiler = {**os.environ, "PATH": str(tmp_path)}
    run = feeler("serve", target, "--listen", "127.0.0.1:0", env=no_compiler, status=2)
    assert "libclang_rt.asan" in run.stderr and "LD_PRELOAD" in run.stderr
