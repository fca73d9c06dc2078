"""Racks: QEMU boards behind ser2net, hosts on a nats-server, hooks, and replay over several boards."""
import contextlib
import json
import re

import pytest

from harness import FEELER, SOURCE, feeler, free_port, json_lines, wait_for, write_inputs
from rack_peers import (BOARD, CLEAN_ENVIRONMENT, findings_in, fuzzer, halt_for_good, make_certificates,
                        nats_server, qemu_board, terminal_server)

DEMO = f"exec:{FEELER} serve demo --stdio"
SECRET = "s3cret-Pa55"
PLANTED = rb"NAME [a-z]{9,}\n|RAMP 0+\n|CLOSE\n.*READ\n"


def write_rack(path, servers):
    boards = "".join(f'[[board]]\nname = "{name}"\nvars.port = {server.port}\n'
                     for name, server in servers.items())
    path.write_text("""link.url = "rfc2217://127.0.0.1:{port}"
reset = { method = "qmp", socket = "{name}.qmp", boot_time = "4s" }
power.command = ["touch", "{name}.power-cycled"]
flash.command = ["touch", "{name}.reflashed"]
recovery.retry = "1s"
""" + boards)
    return path


def test_two_hosts_outlast_dead_boards_a_dropped_link_and_a_server_restart(tmp_path):
    racks = {"one": ["steady", "killed", "hung"], "two": ["solid", "dropped"]}
    seeds = {"one": b"NAME aaaaaaaaa\n", "two": b"RAMP 0\n"}
    with contextlib.ExitStack() as stack:
        start = stack.enter_context
        nats = start(nats_server(tmp_path))
        boards = {name: start(qemu_board(tmp_path, name)) for names in racks.values() for name in names}
        links = {name: start(terminal_server(tmp_path, name, board)) for name, board in boards.items()}

        def start_host(host):
            rack = write_rack(tmp_path / f"{host}.toml", {name: links[name] for name in racks[host]})
            inputs = write_inputs(tmp_path / f"{host}-seeds", [seeds[host]])
            return start(fuzzer(tmp_path, host, rack, "-i", inputs, "--share", f"nats://{nats.address}/soak"))

        one, two = map(start_host, racks)
        one.wait_to_say("sharing through(.|\n)*3 of 3 boards up")
        two.wait_to_say("sharing through(.|\n)*2 of 2 boards up")

        nats.kill()
        (tmp_path / "killed.pty").unlink()
        boards["killed"].kill()
        halt_for_good(tmp_path, "hung")
        links["dropped"].kill()
        one.wait_to_say("killed is in quarantine")
        one.wait_to_say("hung is in quarantine")
        two.wait_to_say("dropped is in quarantine")
        links["dropped"].start()
        nats.start()
        two.wait_to_say("dropped is back")
        for host in one, two:
            host.wait_to_say("carrying on alone(.|\n)*sharing through")
        folders = [tmp_path / host / kind for host in racks for kind in ("crashes", "hangs")]
        wait_for(lambda: all(any(folder.iterdir()) for folder in folders), "both bugs on both hosts", 300)
        one.interrupt()
        two.interrupt()
        assert (one.process.wait(300), two.process.wait(300)) == (1, 1), one.said() + two.said()

    found = findings_in(tmp_path / "one")
    assert found == findings_in(tmp_path / "two")
    assert all(re.search(PLANTED, b"".join(steps), re.S) for steps in found.values()), found
    for entry in [*(tmp_path / "two/crashes").iterdir(), *(tmp_path / "two/hangs").iterdir()]:
        feeler("replay", BOARD / "board.toml", entry, status=1)
    assert "also on" in one.said() and "board fault" not in one.said() + two.said()
    assert (tmp_path / "hung.power-cycled").exists() and (tmp_path / "hung.reflashed").exists()
    report = json.loads(feeler("report", tmp_path / "two", "--json", status=(0, 1)).stdout)
    assert sorted(board["name"] for board in report["rack"]) == sorted(boards)
    assert sum(finding["confirmed"] for finding in report["findings"]) == len(found)
    assert re.search(r"hung @ \S+: .* out of service", two.said())


def share(tmp_path, name, url, *arguments, status=0, **environment):
    """A short run, of which no output and no file may hold the secret."""
    done = feeler("fuzz", DEMO, "-o", tmp_path / name, "--share", url, *(arguments or ["--time", 0]),
                  status=status, env=CLEAN_ENVIRONMENT | environment)
    assert SECRET not in done.stdout + done.stderr
    files = [file for file in (tmp_path / name).rglob("*") if file.is_file()]
    assert not [file for file in files if SECRET.encode() in file.read_bytes()]
    return done.stdout + done.stderr


def test_a_late_joiner_catches_up_with_a_password_even_after_the_server_lost_its_data(tmp_path):
    seeds = write_inputs(tmp_path / "seeds", [b"NAME aaaaaaaaaaaaaaa\n"])
    rights = 'publish: ["feeler.x", "$JS.API.STREAM.>"], subscribe: "_INBOX.>"'
    user = f'user: lab, password: "{SECRET}", permissions: {{ {rights} }}'
    for store in "first", "empty":
        (tmp_path / store).mkdir()
        with nats_server(tmp_path / store, f"authorization {{ users: [{{ {user} }}] }}") as nats:
            limit = ["--findings", 1, "-i", seeds] if store == "first" else []
            share(tmp_path, "finder", f"nats://lab:{SECRET}@{nats.address}/x", *limit, status=1)
            share(tmp_path, f"late-{store}", f"nats://{nats.address}/x", status=1,
                  NATS_USER="lab", NATS_PASSWORD=SECRET)
            assert findings_in(tmp_path / f"late-{store}") == findings_in(tmp_path / "finder") != {}
            refusal = share(tmp_path, "wrong", f"nats://lab:{SECRET}x@{nats.address}/x", status=2)
            assert "check the credentials" in refusal


def test_an_account_that_requires_a_size_limit_gets_one_from_the_url(tmp_path):
    account = "lab: { jetstream: { max_bytes_required: true }, users: [{ user: lab, password: p }] }"
    with nats_server(tmp_path, f"accounts {{ {account} }}") as nats:
        url = f"nats://lab:p@{nats.address}/x"
        assert "?max_bytes=" in share(tmp_path, "without", url, status=2)
        assert "max_bytes" not in share(tmp_path, "with", url + "?max_bytes=1000000")


def test_tls_checks_both_sides_and_is_never_dropped(tmp_path):
    make_certificates(tmp_path)
    settings = f"""authorization {{ token: "{SECRET}" }}
        tls {{ cert_file: "{tmp_path}/server.pem", key_file: "{tmp_path}/server.key"
               ca_file: "{tmp_path}/ca.pem", verify: true }}"""
    authority, identity = f"ca={tmp_path}/ca.pem", f"cert={tmp_path}/client.pem&key={tmp_path}/client.key"
    with nats_server(tmp_path, settings) as nats:
        url = f"tls://{SECRET}@{nats.address}/x"
        assert "sharing through tls://127.0.0.1" in share(tmp_path, "good", f"{url}?{authority}&{identity}")
        assert "check ca=FILE" in share(tmp_path, "no-authority", f"{url}?{identity}", status=2)
        assert "sharing through" not in share(tmp_path, "no-identity", f"{url}?{authority}", status=(0, 2))
    with nats_server(tmp_path) as nats:
        refusal = share(tmp_path, "plain", f"tls://{SECRET}@{nats.address}/x", status=2)
        assert "give the server a certificate" in refusal


def test_a_host_carries_on_with_no_server(tmp_path):
    url = f"nats://{SECRET}@127.0.0.1:{free_port()}/x"
    assert "carrying on alone" in share(tmp_path, "out", url, "--runs", 50)
    assert SECRET not in feeler("fuzz", DEMO, url, "-o", tmp_path / "out", status=2).stderr


def hooked_rack(tmp_path, url=DEMO):
    (tmp_path / "rack.toml").write_text(f"link.url = {json.dumps(url)}\n" + """
hooks = { acquire = ["touch", "{name}.held"], release = ["mv", "{name}.held", "{name}.released"] }
[[board]]
[[board]]
""")
    return tmp_path / "rack.toml"


def hook_files(tmp_path):
    return sorted(file.name for file in tmp_path.glob("board-*"))


@pytest.mark.parametrize("interrupts", [1, 5])
def test_boards_are_released_after_ctrl_c_however_often_it_is_pressed(tmp_path, interrupts):
    with fuzzer(tmp_path, "out", hooked_rack(tmp_path), "--max-len", 4) as host:
        host.wait_to_say("2 of 2 boards up")
        assert hook_files(tmp_path) == ["board-1.held", "board-2.held"]
        for _ in range(interrupts):
            host.interrupt()
            wait_for(lambda: host.process.poll() is not None or "ShdPnd:\t0000000000000000" in open(
                f"/proc/{host.process.pid}/status").read(), "the signal to arrive")
        host.process.wait(300)
    assert hook_files(tmp_path) == ["board-1.released", "board-2.released"]


def test_boards_are_released_after_an_error(tmp_path):
    done = feeler("fuzz", hooked_rack(tmp_path, "serial:missing"), "-o", tmp_path / "out", status=3)
    assert "board-1: the port" in done.stderr and "board-2: the port" in done.stderr
    assert hook_files(tmp_path) == ["board-1.released", "board-2.released"]


def test_replay_spreads_over_a_rack_or_compares_its_boards(tmp_path):
    rack = hooked_rack(tmp_path)
    inputs = [b"RAMP %d\n" % number for number in range(1, 200)]
    lines = json_lines(feeler("replay", rack, write_inputs(tmp_path / "in", inputs), "--json").stdout)
    assert [bytes.fromhex(line["hex"]) for line in lines] == inputs
    assert {line["board"] for line in lines} == {"board-1", "board-2"}
    assert "0 differences between the boards" in feeler("replay", rack, tmp_path / "in", "--each").stdout

    corpus = write_inputs(tmp_path / "mixed", [b"PING\n", b"[1]"])
    done = feeler("replay", f"{rack}#board-1", corpus, "--board", BOARD / "board.toml", "--each",
                  "--compare", "outcome", status=1)
    assert "1 difference between" in done.stdout and "but incorrect on board-1" in done.stdout


def test_the_guides_rack_files_are_valid(tmp_path):
    examples = re.findall(r"```toml\n(.*?)```", (SOURCE / "docs/racks.md").read_text(), re.S)
    assert len(examples) >= 3
    for text in examples:
        (tmp_path / "rack.toml").write_text(text)
        feeler("replay", tmp_path / "rack.toml", write_inputs(tmp_path / "in", [b"x"]), "--dry-run")
