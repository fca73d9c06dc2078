"""feeler seeds, and feeler fuzz --source, as a user runs them."""
import json
import random
import shutil
import signal
import subprocess

import pytest
from harness import BUILD, FEELER, SOURCE, feeler, read_inputs, running, wait_for, write_inputs

CASES = SOURCE / "tests/e2e/seeds"
SUBJECTS = SOURCE / "tests/bench/seeds/subjects"
VAULT = SOURCE / "boards/vault/vault.c"
VAULT_BOARD = BUILD / "boards/vault/board.toml"
# It has more to find than any test has time for.
ENDLESS = """#include <stddef.h>
int LLVMFuzzerTestOneInput(const unsigned char* d, size_t n) {
  if (n > 0 && d[0] == 'x') return 1;
  for (volatile long i = 0; i < 900000; ++i) {}
  switch (n > 1 ? d[1] : 0) { %s }
  return 0;
}""" % "".join(f"case {c}: if (n > 2 && d[2] == {c}) return {c}; break;" for c in range(1, 256))


def seeds(*args):
    return json.loads(feeler("seeds", "--json", *args).stdout)


def test_the_folder_gets_the_seeds_and_nothing_else(tmp_path):
    report = seeds(CASES / "running_example.c", "-o", tmp_path / "seeds")
    assert {b"DOC", b"DOCATT", b"DOC<ATT"} <= set(read_inputs(tmp_path / "seeds"))
    assert {path.name for path in tmp_path.glob("seeds/*")} == {seed["seed"] for seed in report["seeds"]}
    rarest = next(path for path in report["paths"] if path["seed"])
    assert (tmp_path / "seeds" / rarest["seed"]).read_bytes() == b"DOC<ATT"
    assert rarest["probability"] == pytest.approx(255 / 256 / 256 ** 7, rel=1e-9, abs=0)
    assert rarest["lines"][-1].endswith("running_example.c:9")


def test_the_table_gives_each_path_a_seed_or_a_reason(tmp_path):
    text = feeler("seeds", CASES / "running_example.c", "-o", tmp_path, "--paths", "inter").stdout
    assert '"DOC<ATT"' in text
    assert text.count("none: infeasible") == 12
    assert "15 of 27 rare paths" in text


def test_a_database_for_arm_gcc_is_compiled_for_arm(tmp_path):
    (tmp_path / "include").mkdir()
    (tmp_path / "include/key.h").write_text("#define KEY 0xF1\n")
    (tmp_path / "parser.c").write_text("""#include <string.h>
        #include "key.h"
        int parse(const char* s) {
          if (s[0] == KEY && sizeof(long) == 4 && !strcmp(s + 1, WORD)) return 1;
          return 0;
        }""")
    command = ("arm-none-eabi-gcc -mcpu=cortex-m4 -mthumb -mthumb-interwork -mfloat-abi=hard -Os "
               "-mfpu=fpv4-sp-d16 --specs=nano.specs -fcyclomatic-complexity -Iinclude "
               "-DWORD=\\\"go\\\" -MMD -c parser.c -o parser.o")
    database = tmp_path / "compile_commands.json"
    database.write_text(json.dumps([{"directory": str(tmp_path), "file": "parser.c", "command": command}]))
    report = seeds(database, "--entry", "parse", "-o", tmp_path / "seeds")
    assert report["target"].startswith("thumbv7em")
    assert b"\xf1go" in read_inputs(tmp_path / "seeds")


@pytest.mark.parametrize("source, pieces", [
    (SUBJECTS / "jsmn.c", [*'{}[]:,1\\" \xff', '"a"', "true", '"\\u00e9"', "[1,2]", '{"a":[]}', '""']),
    (CASES / "library.c", [*"0179abcE.,;- \t^\xe9", "12", "0x1f", "e+3", "99999999999", "inf", "ab"])])
def test_the_interpreter_agrees_with_native_code(tmp_path, source, pieces):
    dice = random.Random(1)
    inputs = ["".join(dice.choices(pieces, k=dice.randint(1, 10))).encode("latin-1") for _ in range(1500)]
    folder = write_inputs(tmp_path / "inputs", inputs)
    subprocess.run(["cc", "-w", source, SUBJECTS / "driver.c", "-lm", "-o", tmp_path / "native"], check=True)
    names = sorted(path.name for path in folder.iterdir())
    native = subprocess.check_output([tmp_path / "native", *names], cwd=folder)
    ours = subprocess.check_output([BUILD / "feeler-seeds", source, "--entry", "subject", "--run", folder])
    assert len({line.split()[1] for line in native.splitlines()}) > 50
    results = zip(inputs, ours.splitlines(), native.splitlines(), strict=True)
    assert [(data, a) for data, a, b in results if a != b] == []


def test_seeds_cover_nearly_all_of_jsmn(tmp_path):
    report = seeds(SUBJECTS / "jsmn.c", "--entry", "subject", "-o", tmp_path)
    assert report["outcomes"]["covered"] >= 0.85 * report["outcomes"]["all"]
    assert report["faults"] == []


def test_ctrl_c_ends_with_the_report(tmp_path):
    (tmp_path / "slow.c").write_text(ENDLESS)
    command = FEELER, "seeds", tmp_path / "slow.c", "-o", tmp_path / "seeds"
    with running(*command, stdout=subprocess.PIPE) as process:
        wait_for(lambda: list(tmp_path.glob("seeds/*")), "a seed")
        process.send_signal(signal.SIGINT)
        assert b"a longer --time may find more" in process.communicate(timeout=120)[0]
        assert process.returncode == 0


def test_sources_that_do_not_compile_get_the_compilers_message(tmp_path):
    (tmp_path / "bad.c").write_text("int parse(const char* s) {\n  return missing;\n}\n")
    message = "bad.c:2:10: error: use of undeclared identifier 'missing'"
    assert message in feeler("seeds", tmp_path / "bad.c", "-o", tmp_path / "seeds", status=2).stderr
    done = feeler("fuzz", VAULT_BOARD, "-o", tmp_path / "out", "--source", tmp_path / "bad.c", status=2)
    assert message in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["bad.c"]


@pytest.mark.parametrize("entry", [[], ["--entry", "prase"], ["--entry", "add"]])
def test_a_missing_entry_gets_a_list_of_candidates(tmp_path, entry):
    (tmp_path / "a.c").write_text("int parse(char* d, int n) { return 0; }"
                                  "int add(int a, int b) { return 0; }"
                                  "int command(const char* s) { return 0; }")
    done = feeler("seeds", tmp_path / "a.c", "-o", tmp_path, *entry, status=2)
    assert "Candidates: parse, command\n" in done.stderr


def test_without_the_analysis_feeler_says_what_is_missing(tmp_path):
    alone = shutil.copy(FEELER, tmp_path)
    done = subprocess.run([alone, "seeds", VAULT, "-o", tmp_path / "seeds"], env={"PATH": "/nowhere"},
                          capture_output=True, text=True)
    assert done.returncode == 2
    assert "neither beside feeler nor on PATH" in done.stderr


def test_a_bug_that_no_verdict_leads_to_is_found_only_with_the_source(tmp_path):
    feeler("fuzz", VAULT_BOARD, "-o", tmp_path / "alone", "--runs", 100_000, "--seed", 1)
    feeler("fuzz", VAULT_BOARD, "-o", tmp_path / "helped", "--findings", 1, "--seed", 1,
           "--source", VAULT, "--", "-mcpu=cortex-m3", status=1)
    [crash] = read_inputs(tmp_path / "helped/crashes")
    assert crash.startswith(bytes.fromhex("9e2c71d4")) and crash[12] == 4
