"""What every end-to-end test uses: the built programs, and peers that end with the test."""
import contextlib
import json
import os
import socket
import subprocess
import time
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("FEELER_BUILD", SOURCE / "build"))
FEELER = BUILD / "feeler"


def feeler(*args, status=0, timeout=240, **options):
    """Runs feeler and checks its exit status, which may be a tuple of acceptable ones."""
    done = subprocess.run([FEELER, *map(str, args)], capture_output=True, text=True, timeout=timeout,
                          **options)
    wanted = status if isinstance(status, tuple) else (status,)
    assert done.returncode in wanted, f"exit {done.returncode}\n{done.stdout}\n{done.stderr}"
    return done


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
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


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
