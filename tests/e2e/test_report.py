"""feeler report, on real campaigns. addr2line is the judge of names, and Chromium of the page."""
import itertools
import json
import math
import os
import re
import shutil
import subprocess

import pytest

from adapters import SHIM, build_target, run, served
from harness import BUILD, FEELER, feeler, fuzz_until, running, wait_for, write_inputs
from pages import Page, in_browser, run_printed

CORTEX_M = BUILD / "boards/mps2-an385"
POKE = "static inline __attribute__((always_inline)) void poke(void) { *(volatile int*)8 = 1; }\n"
CRASH = 'if (IS("<boom>")) { puts("poking"); poke(); }'


def report_of(folder, *flags):
    return json.loads(feeler("report", folder, "--json", *flags).stdout)


def fuzz_until_found(board, folder, seeds, *flags):
    return feeler("fuzz", board, "-o", folder / "out", "-i", write_inputs(folder / "in", seeds), "--seed", 1,
                  "--findings", 1, *flags, status=1)


def line_of(source, text):
    return next(number for number, line in enumerate(source.read_text().splitlines(), 1) if text in line)


@pytest.fixture(scope="module")
def crashed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    board = served(build_target(folder, CRASH, POKE))
    options = ["--seed", 1, "--max-len", 20, "--alphabet", "<>a-m"]
    feeler("fuzz", board, "-o", folder / "out", "--runs", 20_000, *options)
    return folder, fuzz_until_found(board, folder, [b"<boom>"]).stdout


def test_a_finding_has_its_input_registers_place_and_log(crashed):
    folder, _ = crashed
    [finding] = report_of(folder / "out")["findings"]
    assert finding["inputs"] == [{"hex": b"<boom>".hex(), "text": "<boom>"}]
    assert finding["confirmed"] and finding["reproduced"] == finding["attempts"] > 0
    assert finding["registers"]["address"] == 8 and finding["causes"] == ["SIGSEGV: invalid memory access"]
    assert finding["place"] == {"function": "poke", "inlined_in": "feeler_target",
                                "file": str(folder / "target.c"),
                                "line": line_of(folder / "target.c", "void poke")}
    assert "poking" in finding["log"]["text"]
    assert (folder / "out" / finding["entry"]).read_bytes() == b"<boom>"


def test_the_announcement_and_the_summary_name_the_line(crashed):
    folder, output = crashed
    assert output.count(f"poke at {folder}/target.c:{line_of(folder / 'target.c', 'void poke')}") == 2


def test_the_page_shows_the_campaign_in_a_browser_and_its_command_replays_the_crash(crashed, tmp_path):
    folder, _ = crashed
    feeler("report", folder / "out")
    report, page = report_of(folder / "out"), in_browser(folder / "out/report.html", tmp_path)
    assert page.loads_nothing()
    for text in ('"<boom>"', "3c 62 6f 6f 6d 3e", "poke at target.c:", "SIGSEGV", "poking", "bytes sent",
                 "guided",
                 report["firmware"], f"{report['totals']['executions']:,}",
                 report["samples"][-1]["input"]["text"]):
        assert text in page.text
    assert page.count("polyline") == 4 and page.count("circle") == len(report["graph"]["states"]) >= 3
    assert run_printed(page.text_of("command")[0], tmp_path).returncode == 1


def test_names_outlive_the_elf_file_and_elf_outranks_them(tmp_path):
    library = build_target(tmp_path, CRASH, POKE)
    fuzz_until_found(served(library), tmp_path, [b"<boom>"])
    run("strip", "--strip-debug", library, "-o", tmp_path / "stripped.so")
    build_target(tmp_path, "", "int other(int x) { return x * x; }")
    assert report_of(tmp_path / "out")["findings"][0]["place"]["function"] == "poke"
    assert report_of(tmp_path / "out", "--elf", tmp_path / "stripped.so")["findings"][0]["place"] == {
        "function": "feeler_target", "inlined_in": None, "file": None, "line": None}
    assert "not an ELF file" in feeler("report", tmp_path / "out", "--elf", tmp_path / "target.c",
                                       status=2).stderr


def test_clangs_debug_information_gives_lines_too(tmp_path):
    library = build_target(tmp_path, CRASH, POKE)
    run("clang-19", "-g", "-O2", "-shared", "-fPIC", "-I", SHIM / "include", tmp_path / "target.c", "-o",
        library)
    output = fuzz_until_found(served(library), tmp_path, [b"<boom>"]).stdout
    assert f"target.c:{line_of(tmp_path / 'target.c', 'void poke')}, inlined in feeler_target" in output


def test_a_cortex_m_fault_is_decoded_and_placed_as_addr2line_places_it(tmp_path):
    fuzz_until_found(CORTEX_M / "board.toml", tmp_path, [b"NAME aaaaaaaaaaaa\n"], "--prefix", "NAME ")
    [finding] = report_of(tmp_path / "out")["findings"]
    registers = finding["registers"]
    for place, address in ((finding["place"], registers["pc"]), (finding["link_place"], registers["lr"] - 2)):
        function, where = run("arm-none-eabi-addr2line", "-f", "-e", CORTEX_M / "rom.elf",
                              hex(address)).splitlines()
        assert (place["function"], f"{place['file']}:{place['line']}") == (function,
                                                                           re.sub(r" \(disc.*", "", where))
    assert finding["causes"] == ["PRECISERR: bus fault on a data access"]


def test_an_unconfirmed_finding_is_set_apart(tmp_path):
    done = tmp_path / "done"
    once = f'if (IS("<once>") && access("{done}", F_OK)) {{ fclose(fopen("{done}", "w")); abort(); }}'
    feeler("fuzz", served(build_target(tmp_path, once)), "-o", tmp_path / "out", "--runs", 5000, "--prefix",
           "<once")
    report = report_of(tmp_path / "out")
    assert [finding["confirmed"] for finding in report["findings"]] == [False]
    assert report["totals"]["crashes"] == 0
    feeler("report", tmp_path / "out", "-o", tmp_path / "page.html")
    page = Page((tmp_path / "page.html").read_text())
    assert "No crash or hang has been confirmed" in page.text_of("findings")[0]
    assert "unconfirmed crash" in page.text_of("unconfirmed")[0]


def test_an_ecus_report_shows_its_diagnostic_map(tmp_path):
    def entries():
        return report_of(tmp_path)["map"]["sessions"][0]["entries"]

    fuzz_until(lambda _: {"22", "3e"} <= {entry["request"].lower() for entry in entries()},
               BUILD / "boards/ecu/board.toml", "-o", tmp_path, runs=300, status=(0, 1))
    feeler("report", tmp_path)
    [table] = Page((tmp_path / "report.html").read_text()).text_of("map")
    assert all(entry["name"] in table and entry["access"] in table for entry in entries())


def test_hundreds_of_states_are_drawn_apart_and_every_reference_leads_to_one(tmp_path):
    maze = """unsigned state = 0;
        for (size_t at = 0; at < size; ++at) {
          unsigned mix = (state * 256 + data[at] + 7) * 2654435761U;
          mix = (mix ^ mix >> 15) * 2246822519U;
          if (data[at] < '0' || data[at] > 'z' || (mix >> 20) % 20) return feeler_incorrect_at(at);
          state = (mix >> 8) % 400;
        }
        if (size) return state % 9 == 1 ? feeler_complete() : feeler_incomplete();"""
    fuzz_until(lambda _: len(report_of(tmp_path / "out")["graph"]["states"]) > 300,
               served(build_target(tmp_path, maze)), "-o", tmp_path / "out", "--seed", 1, runs=1_000_000)
    feeler("report", tmp_path / "out")
    page = Page((tmp_path / "out/report.html").read_text())
    elements = [element["attributes"] for element in page.elements]
    centres = [(float(each["cx"]), float(each["cy"])) for each in elements if "cx" in each]
    assert len(centres) > 200 and min(math.dist(*pair) for pair in itertools.combinations(centres, 2)) > 20
    links = {each["href"][1:] for each in elements if "href" in each}
    assert len(links) > 50 and links <= {each.get("id") for each in elements}


def as_user(*arguments, **options):
    """Runs feeler without root's right to write anywhere."""
    drop = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.geteuid() == 0 else []
    return run(*drop, FEELER, *arguments, **options)


def set_writable(folder, writable):
    run("chmod", "-R", "u+w" if writable else "a-w", folder)


def test_a_running_campaign_can_be_reported_and_so_can_its_read_only_remains(tmp_path):
    out = tmp_path / "out"
    with running(FEELER, "fuzz", served(build_target(tmp_path)), "-o", out,
                 stdout=subprocess.DEVNULL) as fuzz:
        wait_for((out / "fuzzer_stats").exists, "the campaign")
        valid = wait_for(lambda: report_of(out)["totals"]["valid"], "valid inputs")
        feeler("report", out)
        assert fuzz.poll() is None
        fuzz.kill()
    set_writable(out, False)
    assert json.loads(as_user("report", out, "--json"))["totals"]["valid"] >= valid
    set_writable(out, True)


def test_a_read_only_folder_gets_its_page_in_the_current_one(crashed, tmp_path):
    archive = shutil.copytree(crashed[0] / "out", tmp_path / "archive",
                              ignore=shutil.ignore_patterns("*.db-*"))
    set_writable(archive, False)
    assert "read-only" in as_user("report", archive, cwd=tmp_path)
    set_writable(archive, True)
    assert "SIGSEGV" in (tmp_path / "archive-report.html").read_text()


def test_a_folder_that_is_no_campaign_is_refused(tmp_path):
    assert "is not a campaign" in feeler("report", tmp_path, status=2).stderr
    assert list(tmp_path.iterdir()) == []
