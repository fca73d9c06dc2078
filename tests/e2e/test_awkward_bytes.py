"""Bytes from a device, an input or a file's name stay text in all that feeler writes."""
import json
import os
import re
import shlex
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from adapters import build_target, run
from harness import FEELER
from pages import in_browser, run_printed

# Markup, quotes, shell syntax, escape sequences, a C1 control, a bidi override and invalid UTF-8. If a
# shell ever runs it, a file named "ran" appears.
NAME = b"<u>\"'&$(>ran)`>ran`\x1b[7m\xff\xc2\x9b\xe2\x80\xae\n\\"
CRASHING = b"</pre><u onclick='x'>]]>\"\\\x1b]0;t\x07\x9b\xfe\x00$(>ran)"
VALID = b"<u>\"];{\\\x1b[7m\xff\x00&amp;"
LOG = b"</pre><script>x</script>\x1b[2J\r\x9b\xc3("
SHOWN_NAME = "<u>\"'&$(>ran)`>ran`\\x1b[7m\\xff\\xc2\\x9b\\xe2\\x80\\xae\\n\\\\"

# serve escapes what its target prints, and a real board does not.
RELAY = f"""
import os, subprocess, sys
serve = subprocess.Popen(sys.argv[1:], stdout=subprocess.PIPE)
while data := serve.stdout.read1():
    os.write(1, data.replace(b"@log@", {LOG!r}))
"""


def c_string(data):
    return '"' + "".join(f"\\{byte:03o}" for byte in data) + '"'


def assert_plain(output):
    """Valid UTF-8, with nothing in it that a terminal would act on."""
    text = output.decode()
    assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e]", text), text
    return text


class Bench:
    """A board whose name, identity, log and inputs are awkward, among files whose names are."""

    def __init__(self, root):
        self.root = root
        name = os.fsdecode(NAME)
        self.folder = root / name
        self.folder.mkdir()
        library = build_target(self.folder, f"""
            if (IS({c_string(CRASHING)})) {{ puts("@log@"); abort(); }}
            if (size < sizeof {c_string(VALID)} && !memcmp(data, {c_string(VALID)}, size))
              return IS({c_string(VALID)}) ? feeler_complete() : feeler_incomplete();
            if (size) return feeler_incorrect();""")
        # serve takes the firmware's identity from the file's name.
        serve = [FEELER, "serve", library.rename(self.folder / f"{name}.so"), "--stdio"]
        (root / "relay.py").write_text(RELAY)
        self.board = "exec:" + shlex.join(map(str, [sys.executable, root / "relay.py", *serve]))
        self.inputs = self.folder / "in"
        self.inputs.mkdir()
        self.crash = self.inputs / f"{name}1"
        self.crash.write_bytes(CRASHING)
        (self.inputs / f"{name}2").write_bytes(VALID)
        self.out = root / "campaigns" / name
        self.said = self.feeler("fuzz", self.board, "-o", self.out, "-i", self.inputs, "--runs", 30_000,
                                "--seed", 1, status=(1,))

    def feeler(self, *arguments, status=(0,)):
        done = subprocess.run([FEELER, *map(str, arguments)], capture_output=True, cwd=self.root, timeout=300)
        assert done.returncode in status, done.stdout + done.stderr
        return assert_plain(done.stdout) + assert_plain(done.stderr) * ("--json" not in arguments)


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    bench = Bench(tmp_path_factory.mktemp("awkward"))
    yield bench
    assert list(bench.root.rglob("ran")) == []


def test_the_page_holds_them_as_text(bench):
    bench.feeler("report", bench.out)
    assert_plain((bench.out / "report.html").read_bytes())
    page = in_browser(bench.out / "report.html", bench.root)
    assert page.loads_nothing() and page.count("u") == 0
    assert f"firmware {SHOWN_NAME}.so" in page.text and "</pre><u onclick='x'>]]>" in page.text_of("hex")[0]
    assert "</pre><script>x</script>\\x1b[2J\\r\\x9b\\xc3(" in page.text_of("log")[0]
    assert "&amp;" in page.text_of("samples")[0]


def test_json_gives_the_bytes_back(bench):
    report = json.loads(bench.feeler("report", bench.out, "--json"))
    [finding] = report["findings"]
    assert bytes.fromhex(finding["inputs"][0]["hex"]) == CRASHING
    assert LOG in bytes.fromhex(finding["log"]["hex"])
    assert report["name"] == SHOWN_NAME and VALID.hex() in [sample["input"]["hex"]
                                                            for sample in report["samples"]]
    lines = bench.feeler("replay", bench.board, bench.inputs, "--json", status=(1,)).splitlines()
    assert [bytes.fromhex(json.loads(line)["hex"]) for line in lines] == [CRASHING, VALID]


def test_junit_is_well_formed(bench):
    bench.feeler("replay", bench.board, bench.inputs, "--junit", "results.xml", status=(1,))
    results = ElementTree.parse(bench.root / "results.xml")
    assert {element.tag for element in results.iter()} == {"testsuites", "testsuite", "testcase", "failure"}
    assert results.find(".//testcase").get("name").endswith(SHOWN_NAME + "1")
    assert CRASHING.hex() in results.find(".//failure").text


def test_graphviz_reads_just_the_learned_states(bench):
    bench.feeler("export", bench.out, "--dot", bench.folder / "states.dot")
    assert_plain((bench.folder / "states.dot").read_bytes())
    drawn = json.loads(run("dot", "-Tjson", bench.folder / "states.dot"))
    graph = json.loads(bench.feeler("report", bench.out, "--json"))["graph"]
    assert len(drawn["objects"]) == len(graph["states"]) > 10
    assert len(drawn["edges"]) == len(graph["transitions"])


def test_printed_commands_replay_the_finding_and_do_nothing_else(bench):
    [finding] = json.loads(bench.feeler("report", bench.out, "--json"))["findings"]
    for command in (finding["replay"], re.search(".*feeler replay .*", bench.said)[0]):
        done = run_printed(command, bench.root)
        assert done.returncode == 1 and "crash" in assert_plain(done.stdout), done.stderr


def test_afl_whatsup_runs_none_of_them(bench):
    stats = (bench.out / "fuzzer_stats").read_text()
    assert all(re.fullmatch(r"\w+ +: [\w.%-]+", line, re.ASCII) for line in stats.splitlines())
    # Its own loop splits a folder's name into words.
    plain = bench.root / "plain/one"
    plain.mkdir(parents=True)
    for name in ("fuzzer_stats", "fuzzer_setup"):
        (plain / name).write_bytes((bench.out / name).read_bytes())
    assert "Crashes saved : 1" in run("afl-whatsup", "-d", plain.parent)


def test_the_terminal_gets_text_from_every_command(bench):
    assert "\\x1b[7m" in bench.feeler("check", bench.board, "--record", bench.folder / "link",
                                      status=(0, 1, 2))
    assert SHOWN_NAME in bench.feeler("minimize", bench.board, bench.crash, "-o", bench.folder / "small",
                                      status=(1,))
    bench.feeler("minimize", bench.board, str(bench.crash)[:-1] + "2", "-o", "none")
    bench.feeler("replay", bench.board, bench.inputs, "--distil", bench.folder / "few", status=(1,))
    bench.feeler("export", bench.out, "--valid", bench.folder / "valid", "--dict", bench.folder / "words")
    bench.feeler("init", bench.folder / "new")


def test_error_messages_are_text(bench):
    missing = bench.folder / "missing"
    for arguments in (["report", missing], ["check", missing], ["replay", bench.board, missing],
                      ["check", f"serial:{missing}"], ["report", bench.out, "--elf", bench.crash],
                      ["fuzz", bench.board, "-o", bench.inputs], ["serve", bench.crash, "--stdio"],
                      [missing.parent]):
        assert "\\x1b" in bench.feeler(*arguments, status=(2, 3))
