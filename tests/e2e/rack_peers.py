"""What the rack tests start, all on loopback: nats-server, ser2net, QEMU boards, and feeler itself."""
import contextlib
import os
import re
import shutil
import signal
import socket
import subprocess

from harness import BUILD, FEELER, free_port, is_listening, running, wait_for

BOARD = BUILD / "boards/mps2-an385"
CLEAN_ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith("NATS_")}


class Service:
    """A program that can be killed and started again, and is ready once it has said so and listens."""

    def __init__(self, log, command, ready, port=None, **options):
        self._held, self.port = contextlib.ExitStack(), port
        self.log, self._command, self._ready, self._options = log, command, ready, options

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *details):
        self.kill()

    def start(self):
        output = self._held.enter_context(open(self.log, "w"))
        process = running(*self._command, stdout=output, stderr=output, **self._options)
        self.process = self._held.enter_context(process)
        self.wait_to_say(self._ready)
        wait_for(lambda: self.port is None or is_listening(self.port), f"port {self.port}")

    def kill(self):
        self.process.kill()
        self._held.close()

    def said(self):
        return self.log.read_text()

    def wait_to_say(self, pattern):
        def found():
            has_ended = self.process.poll() is not None
            match = re.search(pattern, self.said())
            assert match or not has_ended, f"it ended without saying {pattern}:\n{self.said()}"
            return match
        return wait_for(found, f"{pattern} in {self.log}", timeout=300)

    def interrupt(self):
        self.process.send_signal(signal.SIGINT)


def nats_server(folder, settings=""):
    port, config = free_port(), folder / "nats.conf"
    config.write_text(f'listen: "127.0.0.1:{port}"\njetstream {{ store_dir: "{folder}/nats" }}\n{settings}')
    program = shutil.which("nats-server", path=os.environ["PATH"] + ":/usr/sbin")
    server = Service(folder / "nats.log", [program, "-c", config], "Server is ready")
    server.address = f"127.0.0.1:{port}"
    return server


def qemu_board(folder, name, uart="pty"):
    command = ["qemu-system-arm", "-machine", "mps2-an385", "-kernel", BOARD / "firmware.elf",
               "-device", f"loader,file={BOARD}/rom.elf", "-icount", "shift=5", "-accel", "tcg",
               "-nic", "none", "-display", "none", "-monitor", "none", "-serial", uart,
               "-qmp", f"unix:{folder}/{name}.qmp,server=on,wait=off"]
    return Service(folder / f"{name}.log", command, "")


def halt_for_good(folder, name):
    """Stops the board's CPU, in a way that a reset does not undo."""
    with socket.socket(socket.AF_UNIX) as monitor:
        monitor.connect(str(folder / f"{name}.qmp"))
        monitor.sendall(b'{"execute": "qmp_capabilities"} {"execute": "stop"}\n')
        assert any("STOP" in line for line in monitor.makefile())


def terminal_server(folder, name, board):
    """It opens NAME.pty. Remove that link before the board ends, or it will open the next user's pty."""
    port, config, pty = free_port(), folder / f"{name}.yaml", folder / f"{name}.pty"
    pty.symlink_to(board.wait_to_say("(/dev/pts/[0-9]+) ")[1])
    config.write_text(f"""connection: &board
  accepter: telnet(rfc2217),tcp(nodelay),127.0.0.1,{port}
  connector: serialdev(nouucplock),{pty},115200n81,local
  options:
    chardelay: false
    kickolduser: true
""")
    return Service(folder / f"{name}-ser2net.log",
                   ["/usr/sbin/ser2net", "-n", "-c", config, "-P", folder / f"{name}.pid"], "", port)


def fuzzer(folder, name, *arguments, environment=None):
    return Service(folder / f"{name}.out", [FEELER, "fuzz", *arguments, "-o", folder / name],
                   "the campaign in", env=CLEAN_ENVIRONMENT | (environment or {}))


def findings_in(campaign):
    """By folder and signature, the inputs of each confirmed finding."""
    found = {}
    for entry in [*campaign.glob("crashes/id:*"), *campaign.glob("hangs/id:*")]:
        files = sorted(entry.iterdir()) if entry.is_dir() else [entry]
        signature = re.search("sig:([^,]+)", entry.name)[1]
        found[entry.parent.name, signature] = [file.read_bytes() for file in files]
    return found


def make_certificates(folder):
    """An authority, and a server's and a client's certificate from it."""
    def make(name, *more):
        subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
                        "-nodes", "-subj", f"/CN={name}", "-keyout", f"{name}.key", "-out", f"{name}.pem",
                        *more], cwd=folder, check=True, capture_output=True)

    make("ca")
    for name in "server", "client":
        make(name, "-CA", "ca.pem", "-CAkey", "ca.key", "-addext", "subjectAltName=IP:127.0.0.1",
             "-addext", "basicConstraints=CA:FALSE")
