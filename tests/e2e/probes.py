"""Firmware that holds no shim, and the GDB servers that stand in front of it."""
import contextlib
import json
import re
import select
import socket
import subprocess
import threading

from adapters import run
from harness import BUILD, SOURCE, free_port, is_listening, running, wait_for

BOARDS = SOURCE / "boards"
CPUS = {
    "cortex-m0": (["arm-none-eabi-gcc", "-mcpu=cortex-m0", "-mthumb"], "mps2-an385"),
    "cortex-m3": (["arm-none-eabi-gcc", "-mcpu=cortex-m3", "-mthumb"], "mps2-an385"),
    "rv32": (["clang-19", "--target=riscv32-unknown-elf", "-march=rv32imac", "-fuse-ld=lld"], "rv32-virt"),
}
RAM_SIZE = 0x4000
PACKETS = SOURCE / "tests/e2e/probe/packets.c"
PACKET_ADAPTER = """
#include "feeler/shim.h"
int parse_packet(const uint8_t* data, size_t size);
feeler_verdict feeler_target(const uint8_t* data, size_t size) {
  const int status = parse_packet(data, size);
  return status == 0 ? feeler_complete() : status == 1 ? feeler_incomplete() : feeler_incorrect();
}
"""


def ram_of(cpu):
    return 0x80110000 if cpu == "rv32" else 0x20010000


def build_firmware(folder, cpu, *arguments, adapter=PACKET_ADAPTER):
    compiler, board = CPUS[cpu]
    run(*compiler, "-Os", "-g", "-ffreestanding", "-nostdlib", "-I", SOURCE, BOARDS / "no-shim/main.c",
        BOARDS / "common/start.c", *arguments, *([] if cpu == "rv32" else ["-lgcc"]), "-L", BOARDS / "common",
        "-T", BOARDS / board / "link.ld", "-o", folder / "firmware.elf")
    (folder / "adapter.c").write_text(adapter)
    return folder / "firmware.elf"


def qemu_command(cpu, elf, *options):
    machine = (["qemu-system-riscv32", "-machine", "virt", "-bios", "none"] if cpu == "rv32"
               else ["qemu-system-arm", "-machine", "mps2-an385"])
    return [*machine, "-kernel", str(elf), "-accel", "tcg", "-nic", "none", "-display", "none",
            "-monitor", "none", "-serial", "none", "-S", *map(str, options)]


def write_board(folder, cpu, url, *lines, inject="", elf="firmware.elf"):
    """With no further lines, the board file has three keys."""
    table = f'inject = {{ sources = ["adapter.c"], ram = {ram_of(cpu):#x}, size = {RAM_SIZE:#x}{inject} }}'
    text = "\n".join([f'elf = "{elf}"', f'link.url = "{url}"', table, *lines, ""])
    (folder / "board.toml").write_text(text)
    return folder / "board.toml"


def emulated_board(folder, cpu, *lines, options=(), **keys):
    """A board file that starts QEMU itself."""
    command = qemu_command(cpu, "firmware.elf", "-gdb", "unix:{tmp}/gdb,server=on,wait=off", *options)
    emulator = f"emulator.command = {json.dumps(command)}"
    return write_board(folder, cpu, "gdb:{tmp}/gdb", emulator, *lines, **keys)


@contextlib.contextmanager
def qemu(cpu, elf, port=None):
    port = port or free_port()
    with running(*qemu_command(cpu, elf, "-gdb", f"tcp:127.0.0.1:{port}")) as process:
        wait_for(lambda: is_listening(port), "QEMU's GDB server")
        yield port, process


@contextlib.contextmanager
def openocd(elf, *options):
    """Debian's OpenOCD, on the model of a chip. The list gets every address that was written through it."""
    written, port = [], free_port()
    with running(BUILD / "tests/debug-port", elf, *options, stdout=subprocess.PIPE, text=True) as model:
        script = f"""adapter driver remote_bitbang; remote_bitbang host 127.0.0.1
            remote_bitbang port {int(model.stdout.readline())}; transport select jtag
            jtag newtap chip cpu -irlen 4 -expected-id 0x4ba00477
            dap create chip.dap -chain-position chip.cpu
            target create chip.cpu cortex_m -dap chip.dap; cortex_m reset_config sysresetreq
            bindto 127.0.0.1; gdb_port {port}; telnet_port disabled; tcl_port disabled"""
        with running("openocd", "-c", script):
            wait_for(lambda: is_listening(port), "OpenOCD's GDB server")
            yield port, written
        written.extend(int(line, 16) for line in model.stdout)


def packet(data):
    return b"$%s#%02x" % (data, sum(data) % 256)


@contextlib.contextmanager
def tcp_server(serve):
    """Calls `serve` with each connection in turn."""
    def accept():
        with contextlib.suppress(OSError):
            while True:
                with listener.accept()[0] as peer, contextlib.suppress(OSError):
                    peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    serve(peer)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=accept, daemon=True).start()
        yield listener.getsockname()[1]
        listener.shutdown(socket.SHUT_RDWR)


class Relay:
    """Stands between feeler and a server. It notes each request, and lets `change` rewrite each reply."""

    def __init__(self, port, change=lambda reply: reply):
        self.port, self.change, self.sent = port, change, b""

    def requests(self):
        return re.findall(rb"\$([^#]*)#", self.sent)

    def __call__(self, client):
        with socket.create_connection(("127.0.0.1", self.port)) as server:
            server.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := (side := select.select([client, server], [], [])[0][0]).recv(65536):
                if side is client:
                    self.sent += data
                    server.sendall(data)
                else:
                    client.sendall(re.sub(rb"\$([^#]*)#..", lambda old: packet(self.change(old[1])), data))
