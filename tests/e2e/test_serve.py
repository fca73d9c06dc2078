"""`feeler serve`: a shared object as a board."""
import re
import signal
import subprocess

import pytest
from adapters import build_target, function_at, run, served
from harness import FEELER, feeler, json_lines, running, wait_for, write_inputs

FAULTS = r"""
void write_to_null(void) { *(volatile int*)0 = 0; }
void fault_in_libc(void) { puts(getenv("FEELER_NO_SUCH_VARIABLE")); }
void give_up(void) { fputs("panic: out of widgets\n", stderr); abort(); }
void leave(void) { exit(0); }
void recurse(int depth) { if (depth) recurse(depth + 1); }
void spin(void) { for (;;) continue; }
void block(void) { pause(); }
void (*volatile callback)(void);
"""
TRIGGERS = {"write_to_null": "crash", "fault_in_libc": "crash", "give_up": "crash", "leave": "crash",
            "recurse": "crash", "spin": "hang", "block": "hang"}
BODY = "".join(f'if (IS("{name}")) {name}({"1" if name == "recurse" else ""});\n' for name in TRIGGERS)


def replay(board, folder, inputs, status=0):
    return json_lines(feeler("replay", board, write_inputs(folder, inputs), "--json", status=status).stdout)


def outcomes(results):
    return [result["outcome"] for result in results]


@pytest.fixture(scope="module")
def faulty(tmp_path_factory):
    return build_target(tmp_path_factory.mktemp("faulty"), BODY, FAULTS)


@pytest.mark.parametrize("function", TRIGGERS)
def test_a_fault_is_reported_in_the_targets_own_function_and_serving_goes_on(faulty, tmp_path, function):
    board = served(faulty, "--watchdog", "50ms")
    fault, after = replay(board, tmp_path, [function.encode(), b"<a>"], status=1)
    assert (fault["outcome"], after["outcome"]) == (TRIGGERS[function], "complete")
    assert function_at(faulty, fault["fault"]["pc"]) == function


def test_calls_through_null_pointers_are_told_apart_by_their_callers(tmp_path):
    target = build_target(tmp_path, 'if (IS("1")) callback();\nif (IS("2")) callback();', FAULTS)
    results = replay(served(target), tmp_path / "in", [b"1", b"2"], status=1)
    assert [result["fault"]["pc"] for result in results] == [0, 0]
    assert len({result["fault"]["signature"] for result in results}) == 2


def test_a_tcp_connection_outlives_a_crash_and_the_server_outlives_its_clients(faulty, tmp_path):
    with running(FEELER, "serve", faulty, "--listen", "127.0.0.1:0", stdout=subprocess.PIPE,
                 stderr=subprocess.PIPE, text=True) as server:
        url = re.search(r"tcp://\S+", server.stdout.readline())[0]
        for client in "first", "second":
            results = replay(url, tmp_path / client, [b"<", b"give_up", b"<a>"], status=1)
            assert outcomes(results) == ["incomplete", "crash", "complete"]
        server.send_signal(signal.SIGINT)
        assert "out of widgets" in server.communicate(timeout=60)[1]
        assert server.returncode == 0


def test_a_pty_link_lasts_as_long_as_the_server(faulty, tmp_path):
    link = tmp_path / "board"
    with running(FEELER, "serve", faulty, "--pty", link):
        wait_for(link.exists, "the link")
        for client in "first", "second":
            results = replay(f"serial:{link}", tmp_path / client, [b"leave", b"<a>"], status=1)
            assert outcomes(results) == ["crash", "complete"]
    assert not link.is_symlink()


def test_a_pty_link_never_replaces_a_file(faulty, tmp_path):
    (tmp_path / "notes").write_text("mine")
    feeler("serve", faulty, "--pty", tmp_path / "notes", status=2)
    assert (tmp_path / "notes").read_text() == "mine"


def test_what_the_target_prints_does_not_disturb_the_frames(tmp_path):
    target = build_target(tmp_path, r'printf("\xc0\x83%s\xc0", "noise"); fwrite(data, 1, size, stderr);')
    assert re.search(r"losses +none", feeler("check", served(target), "--time", "200ms").stdout)


def test_an_over_read_is_a_crash_only_with_the_guard(tmp_path):
    target = build_target(tmp_path, 'if (IS("<") && data[size] == 0) return feeler_blocked();')
    assert outcomes(replay(served(target), tmp_path / "in", [b"<"])) == ["incomplete"]
    assert outcomes(replay(served(target, "--guard"), tmp_path / "in", [b"<"], status=1)) == ["crash"]
    assert outcomes(replay(served(target, "--guard", "--nul"), tmp_path / "in", [b"<"])) == ["blocked"]


def test_an_exported_fix_up_is_used(tmp_path):
    target = build_target(tmp_path, helpers="""size_t feeler_fix_up(uint8_t* data, size_t size, size_t room) {
                                                 if (size < room) data[size++] = '>';
                                                 return size; }""")
    inputs = write_inputs(tmp_path / "in", [b"<a"])
    printed = feeler("replay", served(target), inputs, "--json", "--fix-up").stdout
    assert outcomes(json_lines(printed)) == ["complete"]


def test_a_rebuilt_target_has_a_new_identity(tmp_path):
    identities = set()
    for body in "", "if (size == 99) return feeler_incorrect();":
        printed = feeler("check", served(build_target(tmp_path, body)), "--time", "1ms").stdout
        identities.add(re.search(r'firmware "target\.so \w+"', printed)[0])
    assert len(identities) == 2


@pytest.mark.parametrize("source, complaint", [
    ("int unrelated;", "does not export feeler_target"),
    ("int parse(void); int feeler_target(void) { return parse(); }", "undefined symbol: parse"),
    ("__attribute__((constructor)) void start(void) { __builtin_trap(); }", "while it was loading"),
])
def test_a_target_that_cannot_run_is_explained(tmp_path, source, complaint):
    run("cc", "-shared", "-fPIC", "-xc", "-", "-o", tmp_path / "bad.so", input=source)
    assert complaint in feeler("serve", tmp_path / "bad.so", "--listen", "127.0.0.1:0", status=2).stderr


def test_a_missing_file_and_a_missing_link_are_explained(tmp_path):
    assert "none.so" in feeler("serve", tmp_path / "none.so", "--listen", "127.0.0.1:0", status=2).stderr
    assert "--listen" in feeler("serve", "demo", status=2).stderr
