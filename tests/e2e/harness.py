"""What every end-to-end test uses: the built programs, and peers that end with the test."""
import contextlib
import json
import os
import re
import select
import socket
import subprocess
import time
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("FEELER_BUILD", SOURCE / "build"))
FEELER = BUILD / "feeler"
# The lines of a board file for a test in which a peer that the machine has stalled must not pass for silent.
PATIENT = 'timing.timeout = "60s"\nreset.boot_time = "60s"\n'
_port_claims = []


def feeler(*args, status=0, timeout=600, **options):
    """Runs feeler and checks its exit status, which may be a tuple of acceptable ones."""
    done = subprocess.run([FEELER, *map(str, args)], capture_output=True, text=True, timeout=timeout,
                          **options)
    wanted = status if isinstance(status, tuple) else (status,)
    assert done.returncode in wanted, f"exit {done.returncode}\n{done.stdout}\n{done.stderr}"
    return done


def fuzz_until(is_reached, *args, runs, **options):
    """Runs a campaign until is_reached(what it printed) is true, and returns all that it printed.

    The order of a search depends on measured times, so no number of executions is sure to be enough. The
    campaign starts with `runs` of them, and is resumed with twice as many each time.
    """
    printed = ""
    for doublings in range(6):
        printed += feeler("fuzz", *args, "--runs", runs << doublings, **options).stdout
        if is_reached(printed):
            return printed
    raise AssertionError(f"the campaign did not get there:\n{printed}")


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


@contextlib.contextmanager
def running(*command, **options):
    """A process that lives as long as the block."""
    process = subprocess.Popen(list(map(str, command)), **options)
    try:
        yield process
    finally:
        process.terminate()
        try:
            process.wait(10)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


def wait_for(condition, what, timeout=120):
    """Polls until the condition gives a true value. The timeout only ends a test that has failed."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return value


def free_port():
    """A TCP port that nothing else takes while this process lives.

    The kernel gives out no port below its own range, and a name for each keeps other tests away.
    """
    lowest_given_out = int(Path("/proc/sys/net/ipv4/ip_local_port_range").read_text().split()[0])
    for port in range(lowest_given_out - 1, 1024, -1):
        with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX) as claim, socket.socket() as probe:
            claim.bind(f"\0feeler-test-port-{port}")
            probe.bind(("127.0.0.1", port))
            _port_claims.append(claim.dup())
            return port
    raise AssertionError("no port is free below net.ipv4.ip_local_port_range")


def is_listening(port):
    """Without a connection, which a server with room for one client would take for that client."""
    return f"0100007F:{port:04X} 00000000:0000 0A" in Path("/proc/net/tcp").read_text()


def screen_until(pattern, *args):
    """Runs feeler on a terminal until the pattern has been shown, and returns all that was shown."""
    screen, terminal = os.openpty()
    shown = bytearray()

    def is_shown():
        while select.select([screen], [], [], 0)[0]:
            shown.extend(os.read(screen, 4096))
        return re.search(pattern, shown, re.S)

    with running(FEELER, *args, stdout=terminal, env={**os.environ, "TERM": "xterm"}):
        wait_for(is_shown, f"{pattern} on the screen")
    os.close(screen)
    os.close(terminal)
    return bytes(shown)


@contextlib.contextmanager
def pty_pair(folder):
    """Two ptys joined like the ends of a null-modem cable."""
    ends = folder / "end-a", folder / "end-b"
    with running("socat", *(f"pty,raw,echo=0,link={end}" for end in ends)):
        wait_for(lambda: all(end.exists() for end in ends), "socat's ptys")
        yield ends


def write_inputs(folder, inputs):
    """Writes raw inputs as files that sort in the order given."""
    folder.mkdir(parents=True, exist_ok=True)
    for number, data in enumerate(inputs):
        (folder / f"{number:06}").write_bytes(data)
    return folder


def read_inputs(folder):
    return [path.read_bytes() for path in sorted(folder.iterdir()) if path.is_file()]
