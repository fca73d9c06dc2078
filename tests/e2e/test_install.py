"""What `cmake --install` leaves works by itself."""
import os
import re

import pytest

from adapters import run
from harness import BUILD, SOURCE, read_inputs


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    run("cmake", "--install", BUILD, "--strip", "--prefix", folder)
    return folder


def test_the_installed_programs_need_nothing_of_the_checkout(prefix, tmp_path):
    for program in (prefix / "bin").iterdir():
        paths = re.findall(re.escape(os.fsencode(BUILD)) + rb"[^\0]*", program.read_bytes())
        # The sanitizers keep the names of source files, for their reports.
        assert [path for path in paths if not path.endswith((b".cxx", b".c", b".cpp", b".h"))] == []
        assert os.fsencode(SOURCE / "firmware-shim" / "include") + b"\0" not in program.read_bytes()
    feeler = prefix / "bin" / "feeler"
    assert " replay " in run(feeler, "demo", cwd=tmp_path)
    run(feeler, "init", "mine", cwd=tmp_path)
    run(feeler, "seeds", "mine/adapter.c", "-o", "seeds", "--time", "60s", cwd=tmp_path)
    assert read_inputs(tmp_path / "seeds")


def test_the_man_page_is_clean_roff_with_every_command(prefix):
    page = run("groff", "-man", "-ww", "-Tascii", "-P-cbou", prefix / "share/man/man1/feeler.1")
    assert "feeler fuzz BOARD... -o DIR" in page and "--overapprox N" in page and r"\xNN" in page


@pytest.mark.parametrize("words, expected", [
    (["re"], ["replay", "report"]),
    (["fuzz", "--str"], ["--strategy"]),
    (["fuzz", "--strategy", "c"], ["classic"]),
    (["fuzz", "-o", "c"], []),
])
def test_bash_completes_commands_flags_and_choices(prefix, words, expected):
    script = ('source "$1"; shift; COMP_WORDS=(feeler "$@"); COMP_CWORD=$#;'
              + '_feeler feeler "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}"')
    completions = prefix / "share/bash-completion/completions/feeler"
    assert run("bash", "-c", script, "bash", completions, *words).split() == expected
