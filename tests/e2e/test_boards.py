"""The same shim on every emulated board, and the Cortex-M fault hooks."""
import pytest
from adapters import SHIM, function_at, run, served
from harness import BUILD, SOURCE, feeler, json_lines, read_inputs, write_inputs

BOARDS = ["mps2-an385", "microbit", "rv32-virt", "avr-uno"]
OVERRUN = b"NAME abcdefghijk\n"


def board(name):
    return BUILD / "boards" / name / "board.toml"


def replay(name, folder, inputs, status):
    corpus = write_inputs(folder, inputs)
    return json_lines(feeler("replay", board(name), corpus, "--json", status=status).stdout)


def function_of(result, name, image="firmware.elf"):
    return function_at(BUILD / "boards" / name / image, result["fault"]["pc"], "arm-none-eabi-")


@pytest.mark.parametrize("name", BOARDS)
def test_sweeps_find_exactly_the_valid_commands(name, tmp_path):
    feeler("fuzz", board(name), "-o", tmp_path, "--strategy", "exhaustive", "--prefix", "L", "--max-len", 20)
    assert sorted(read_inputs(tmp_path / "queue")) == [b"LED OFF\n", b"LED ON\n"]


@pytest.mark.parametrize("name", BOARDS)
def test_the_board_comes_back_after_a_crash_that_takes_two_inputs_and_after_a_hang(name, tmp_path):
    inputs = [b"READ\n", b"CLOSE\n", b"READ\n", b"RAMP 0\n", b"PIN", b"PINX"]
    results = replay(name, tmp_path, inputs, status=1)
    assert [result["outcome"] for result in results] == [
        "complete", "complete", "crash", "hang", "incomplete", "incorrect"]
    assert results[2]["fault"]["after"] == [b"CLOSE\n".hex()]
    assert results[5]["offset"] == 3


def test_the_rom_gives_honest_verdicts_on_json(tmp_path):
    cases = {
        b'{"a":[1,true]}': ("complete", None),
        b'{"a":[1,tr': ("incomplete", None),
        b'["\\u12': ("incomplete", None),
        b"[1}": ("incorrect", 2),
        b"[] []": ("incorrect", 2),
        b"[1,\0": ("incorrect", 3),
        b"[" * 32 + b"]" * 32: ("complete", None),
        b"[" * 32 + b'"': ("incorrect", 32),
    }
    results = replay("mps2-an385", tmp_path, cases, status=0)
    assert [(result["outcome"], result["offset"]) for result in results] == list(cases.values())


def test_faults_in_the_rom_have_their_pc(tmp_path):
    results = replay("mps2-an385", tmp_path, [OVERRUN, b"RAMP 000\n"], status=1)
    assert [function_of(result, "mps2-an385", "rom.elf") for result in results] == [
        "announce_name", "ramp_up"]


@pytest.mark.parametrize("name", ["mps2-an385", "microbit", "rv32-virt"])
def test_the_overrun_is_minimised_to_nine_letters(name, tmp_path):
    (tmp_path / "long").write_bytes(OVERRUN)
    feeler("minimize", board(name), tmp_path / "long", "-o", tmp_path / "short", status=(0, 1))
    assert len((tmp_path / "short").read_bytes()) == len(b"NAME aaaaaaaaa\n")


def test_the_search_finds_all_three_planted_bugs_with_no_seeds(tmp_path):
    # On the PC, where it is quick. test_demo.py fuzzes the same code in the ROM.
    feeler("fuzz", served("demo"), "-o", tmp_path, "--seed", 1, "--findings", 3, status=1)
    assert read_inputs(tmp_path / "hangs") == [b"RAMP 0\n"]
    assert [len(overrun) for overrun in read_inputs(tmp_path / "crashes")] == [len(b"NAME aaaaaaaaa\n")]
    assert [read_inputs(folder) for folder in tmp_path.glob("crashes/*.seq")] == [[b"CLOSE\n", b"READ\n"]]


@pytest.mark.parametrize("name", ["faults-mps2-an385", "faults-microbit"])
def test_the_hooks_find_the_pc_on_either_stack_and_in_an_assertion(name, tmp_path):
    results = replay(name, tmp_path, [b"u", b"t", b"a"], status=1)
    assert [function_of(result, name) for result in results] == [
        "run_undefined", "fault_in_thread", "fail_assertion"]


def test_the_mpu_guard_catches_reads_and_writes_past_the_input(tmp_path):
    results = replay("faults-mps2-an385", tmp_path, [b"r", b"w"], status=1)
    assert [function_of(result, "faults-mps2-an385") for result in results] == [
        "read_past_end", "write_past_end"]


def test_with_no_mpu_the_canary_catches_a_write_but_not_a_read(tmp_path):
    read, write = replay("faults-microbit", tmp_path, [b"r", b"w"], status=1)
    assert read["outcome"] == "complete"
    assert "past the end" in write["fault"]["description"]


def test_a_stack_overflow_is_reported_and_does_not_lock_the_cpu_up(tmp_path):
    overflow, after = replay("faults-mps2-an385", tmp_path, [b"s", b"x"], status=1)
    assert "exception" in overflow["fault"]["description"]
    assert after["outcome"] == "complete"


def test_the_overruns_are_silent_in_a_plain_build(tmp_path):
    results = replay("overruns-plain", tmp_path, [b"s123456789", b"l123456789"], status=0)
    assert [result["outcome"] for result in results] == ["complete", "complete"]


@pytest.mark.parametrize("name, letter, function", [("overruns-bounds", b"s", "store_name"),
                                                    ("overruns-protector", b"l", "log_name")])
def test_the_compilers_checks_stop_an_overrun_of_one_byte_in_its_function(name, letter, function, tmp_path):
    fits, overruns = replay(name, tmp_path, [letter + b"12345678", letter + b"123456789"], status=1)
    assert (fits["outcome"], overruns["outcome"]) == ("complete", "crash")
    assert function_of(overruns, name) == function


def test_writes_to_one_watched_region_are_one_finding(tmp_path):
    inputs = [b"s12345678", b"s123456789", b"sabcdefghijk", b"s"]
    fits, first, second, after = replay("overruns-watch", tmp_path, inputs, status=1)
    assert fits["outcome"] == after["outcome"] == "complete"
    assert "watched memory" in first["fault"]["description"]
    assert first["fault"]["signature"] == second["fault"]["signature"]


def test_clangs_bounds_checks_trap_with_no_library(tmp_path):
    flags = ["-fsanitize=bounds", "-fsanitize-trap=bounds"]
    run("clang-19", "--target=thumbv7m-none-eabi", "-ffreestanding", "-Os", *flags, "-DFEELER_SHIM_ENABLE",
        "-I", SOURCE, "-I", SHIM / "include", "-c", SOURCE / "boards/overruns/main.c", cwd=tmp_path)
    assert "udf" in run("arm-none-eabi-objdump", "--disassemble=store_name", tmp_path / "main.o")
    assert "ubsan" not in run("arm-none-eabi-nm", tmp_path / "main.o")
