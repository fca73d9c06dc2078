"""Fuzzing through a debug probe: injection, faults, and every way in which the set-up can be wrong."""
import json
import re
import shutil
import socket
import subprocess

import pytest
from adapters import SHIM, run
from harness import BUILD, FEELER, feeler, free_port, json_lines, read_inputs, running, wait_for, write_inputs
from probes import (PACKET_ADAPTER, PACKETS, RAM_SIZE, Relay, build_firmware, emulated_board, openocd, packet,
                    qemu, qemu_command, ram_of, tcp_server, write_board)

OVERRUN = b"NAME aaaaaaaaa\n"


def copy_example(cpu, folder):
    for name in "firmware.elf", "adapter.c":
        shutil.copy(BUILD / "boards" / ("probe-rv32" if cpu == "rv32" else "probe-cortex-m") / name, folder)
    return folder / "firmware.elf"


def replay(board, inputs, status):
    corpus = write_inputs(board.parent / "corpus", inputs)
    return json_lines(feeler("replay", board, corpus, "--json", status=status).stdout)


def find_the_overrun(board):
    out = board.parent / "out"
    feeler("fuzz", board, "-o", out, "--seed", 1, "--prefix", "NAME abcdefghi", "--findings", 1, status=1)
    assert [len(found) for found in read_inputs(out / "crashes")] == [len(OVERRUN)]
    finding, = json.loads(feeler("report", out, "--json").stdout)["findings"]
    assert [frame["place"]["function"] for frame in finding["backtrace"]][:2] == ["announce_name", "run_name"]
    assert finding["backtrace"][-1]["place"]["function"] == "feeler_target"
    assert finding["cpu_registers"]["pc"] == finding["registers"]["pc"]
    assert re.search(r"in announce_name at \S*commands.c:33\n +from run_name",
                     feeler("replay", board, out / "crashes", status=1).stdout)


@pytest.mark.parametrize("cpu", ["cortex-m3", "rv32"])
def test_three_keys_find_minimise_symbolise_and_replay_a_crash_on_qemu(cpu, tmp_path):
    with qemu(cpu, copy_example(cpu, tmp_path)) as (port, _):
        find_the_overrun(write_board(tmp_path, cpu, f"gdb://127.0.0.1:{port}"))


def test_the_same_works_through_openocd_which_writes_only_the_ram_and_debug_registers(tmp_path):
    with openocd(copy_example("cortex-m3", tmp_path)) as (port, written):
        find_the_overrun(write_board(tmp_path, "cortex-m3", f"gdb://127.0.0.1:{port}"))
    ram = range(ram_of("cortex-m3"), ram_of("cortex-m3") + RAM_SIZE)
    # The DWT and the FPB; the reset request and the debug status; the core's debug registers.
    debug = [*range(0xE0001000, 0xE0003000), 0xE000ED0C, 0xE000ED30, *range(0xE000EDF0, 0xE000EE00)]
    assert ram[0] in written
    assert {address for address in written if address not in ram} <= set(debug)


@pytest.mark.parametrize("cpu", ["cortex-m3", "rv32"])
def test_silent_faults_of_a_stateful_target_are_caught_and_told_apart(cpu, tmp_path):
    build_firmware(tmp_path, cpu, PACKETS, adapter=PACKET_ADAPTER +
                   "void packets_close(void); void feeler_reset(void) { packets_close(); }")
    board = emulated_board(tmp_path, cpu, inject=', stateful = true, guard = ["name"], watch = ["table"]')
    write_inputs(tmp_path / "corpus/9.seq", [b"\x10\xa5", b"\x40\x01"])
    results = replay(board, [b"\x30abcdef", b"\x30abcdefg", b"\x40\x01", b"\x60\xee", b"\x50\xee"], status=1)
    assert [result["fault"]["description"].split(" at ")[0] if "fault" in result else result["outcome"]
            for result in results] == ["complete", "write to watched memory", "complete", "failed assertion",
                                       "unexpected reboot", "complete", "write to watched memory"]


@pytest.mark.parametrize("cpu", ["cortex-m3", "rv32"])
def test_an_overflow_is_one_finding_wherever_its_watchpoint_halts_the_cpu(cpu, tmp_path):
    """If a look at the mailbox falls on the write, as it often does, QEMU drops the stop or halts late."""
    build_firmware(tmp_path, cpu, PACKETS)
    board = emulated_board(tmp_path, cpu, inject=', guard = ["name"], watch = ["table"]')
    faults = [result["fault"] for result in replay(board, [b"\x30abcdefg"] * 50, status=1)]
    assert [fault["reproduced"] for fault in faults] == [3] * 50
    assert len({fault["signature"] for fault in faults}) == 1


TICKING = r"""
#include "feeler/shim.h"
#define WORD(address) (*(volatile uint32_t*)(address))
static volatile uint32_t ticks;
#ifdef __riscv
static void set_timer(void) { WORD(0x02004000) = WORD(0x0200BFF8) + 10000, WORD(0x02004004) = 0; }
__attribute__((interrupt, aligned(4))) static void on_tick(void) { set_timer(), ++ticks; }
void feeler_init(void) {
  set_timer();
  __asm__ volatile("csrw mtvec, %0\n csrs mie, %1" ::"r"(on_tick), "r"(0x80));
}
#else
static void on_tick(void) { ++ticks; }
static uint32_t vectors[16] __attribute__((aligned(128))), thread_stack[64];
void feeler_init(void) {
  vectors[3] = WORD(12), vectors[15] = (uint32_t)on_tick;
  WORD(0xE000ED08) = (uint32_t)vectors, WORD(0xE000E014) = 25000, WORD(0xE000E010) = 7;
}
#endif
__attribute__((noinline)) static void fail_in_thread(void) {
#ifndef __riscv
  __asm__ volatile("msr psp, %0\n msr control, %1\n isb" ::"r"(thread_stack + 64), "r"(2));
#endif
  __builtin_trap();
}
feeler_verdict feeler_target(const uint8_t* data, size_t size) {
  if (*data == '!') fail_in_thread();
  for (const uint32_t end = ticks + 3; ticks < end;) continue;
  return feeler_complete();
}
"""


@pytest.mark.parametrize("cpu", ["cortex-m3", "rv32"])
def test_interrupts_reach_their_handlers_when_allowed_and_faults_are_still_caught(cpu, tmp_path):
    copy_example(cpu, tmp_path)
    (tmp_path / "adapter.c").write_text(TICKING)
    board = emulated_board(tmp_path, cpu, inject=", interrupts = true")
    printed = feeler("replay", board, write_inputs(tmp_path / "corpus", [b"a", b"!", b"b"]), status=1).stdout
    assert "2 complete, 1 crash" in printed
    assert re.search(r"CPU exception .*\n +in fail_in_thread", printed)


def test_a_stripped_rom_is_reached_over_a_serial_port_by_addresses_and_a_hang_is_placed(tmp_path):
    elf = copy_example("cortex-m3", tmp_path)
    listed = map(str.split, run("arm-none-eabi-nm", elf).splitlines())
    symbols = {name: int(address, 16) for address, _, name in listed}
    run("arm-none-eabi-strip", elf)
    given = ", ".join(f"{name} = {symbols[name]:#x}" for name in ("commands_run", "commands_init"))
    command = qemu_command("cortex-m3", elf, "-chardev", "pty,id=gdb", "-gdb", "chardev:gdb")
    board = write_board(tmp_path, "cortex-m3", "gdb:{pty}", f"emulator.command = {json.dumps(command)}",
                        inject=f", symbols = {{ {given} }}")
    ping, hang = replay(board, [b"PING\n", b"RAMP 0\n"], status=1)
    assert (ping["outcome"], hang["outcome"]) == ("complete", "hang")
    assert 0 <= hang["fault"]["pc"] - symbols["ramp_up"] < 32


FLASHED = """
#include "feeler/mailbox.h"
static uint8_t memory[FEELER_SHIM_MEMORY(200, 4)];
static const feeler_shim_config config = {
    .write = feeler_mailbox_write, .memory = memory, .memory_size = sizeof memory, .in_flight = 4};
static feeler_shim shim;
feeler_verdict feeler_target(const uint8_t* data, size_t size) {
  if (size == 1 && *data == '!') __builtin_trap();
  return feeler_with_detail(feeler_complete(), size ? data[size - 1] * 257 : 0);
}
void commands_init(void) {
  feeler_mailbox_init();
  for (feeler_shim_init(&shim, &config);;) feeler_mailbox_poll(&shim);
}
void commands_run(void) {}
"""


@pytest.fixture(scope="module")
def flashed(tmp_path_factory):
    """Firmware with the shim and the smallest mailbox."""
    folder = tmp_path_factory.mktemp("flashed")
    (folder / "port.c").write_text(FLASHED)
    return build_firmware(folder, "cortex-m3", "-DFEELER_SHIM_ENABLE", "-DFEELER_MAILBOX_SIZE=64",
                          "-I", SHIM / "include", folder / "port.c", SHIM / "src/shim.c",
                          SHIM / "src/mailbox.c")


def flashed_board(folder, elf, port):
    (folder / "board.toml").write_text(f'elf = "{elf}"\nlink.url = "gdb://127.0.0.1:{port}"\n')
    return folder / "board.toml"


def test_a_flashed_shim_uses_the_mailbox_and_packets_keep_to_the_servers_size(flashed, tmp_path):
    inputs = [b"!", *(bytes([n]) * n for n in range(150, 200))]
    with qemu("cortex-m3", flashed) as (port, _):
        relay = Relay(port, lambda reply: re.sub(rb"PacketSize=\w+", b"PacketSize=50", reply))
        with tcp_server(relay) as relayed:
            crash, *others = replay(flashed_board(tmp_path, flashed, relayed), inputs, status=1)
    assert "CPU exception" in crash["fault"]["description"]
    assert [result["detail"] for result in others] == [n * 257 for n in range(150, 200)]
    assert max(len(packet(request)) for request in relay.requests()) <= 0x50
    reads = [int(request.split(b",")[1], 16) for request in relay.requests() if request[:1] == b"m"]
    assert 2 * max(reads) <= 0x50


def answering(reply):
    def serve(peer):
        while data := peer.recv(4096):
            peer.sendall(reply * data.count(b"#"))
    return serve


@pytest.mark.parametrize("serve, said", [
    (lambda peer: None, "busy with another debugger, or the chip may be locked"),
    (answering(b"HTTP/1.1 400 Bad Request\r\n" * 200), "does not speak GDB's remote protocol"),
    (answering(b"+$OK#00$OK#00$OK#00$OK#00$OK#00$OK#00"), "does not speak GDB's remote protocol"),
    (answering(b"+" + packet(b"banana")), "makes no sense"),
    (answering(b"+" + packet(b"E01")), "not locked"),
    (answering(b"+" + packet(b"X1d")), "the target has gone"),
], ids=["closes", "other-protocol", "damaged", "nonsense", "errors", "no-target"])
def test_a_server_that_is_of_no_use_is_explained(serve, said, flashed, tmp_path):
    with tcp_server(serve) as port:
        assert said in feeler("check", flashed_board(tmp_path, flashed, port), status=3).stderr


def test_a_missing_and_a_busy_server_are_explained(flashed, tmp_path):
    assert "cannot connect" in feeler("check", flashed_board(tmp_path, flashed, free_port()), status=3).stderr
    with qemu("cortex-m3", flashed) as (port, _), socket.create_connection(("127.0.0.1", port)):
        assert "busy with another" in feeler("check", flashed_board(tmp_path, flashed, port), status=3).stderr


def test_a_locked_chip_is_explained(flashed, tmp_path):
    with openocd(flashed, "locked") as (port, _):
        assert "locked" in feeler("check", flashed_board(tmp_path, flashed, port), status=3).stderr


def test_a_server_that_is_killed_or_talks_nonsense_in_mid_run_gives_no_finding(flashed, tmp_path):
    replies = []

    def spoil(reply):
        replies.append(reply)
        return b"banana" if len(replies) == 200 else reply

    port = free_port()
    with qemu("cortex-m3", flashed, port) as (_, first), tcp_server(Relay(port, spoil)) as relayed:
        board = flashed_board(tmp_path, flashed, relayed)
        command = [FEELER, "fuzz", board, "-o", tmp_path / "out", "--prefix", "ab"]
        with running(*command, stdout=subprocess.DEVNULL) as fuzzer:
            wait_for(lambda: len(replies) > 500, "traffic after the nonsense")
            first.kill()
            first.wait()
            with qemu("cortex-m3", flashed, port):
                before = len(replies)
                wait_for(lambda: len(replies) > before + 300, "traffic with the new server")
                fuzzer.terminate()
                assert fuzzer.wait(60) == 0
    report = json.loads(feeler("report", tmp_path / "out", "--json").stdout)
    assert report["findings"] == [] and report["link"]["faults"]["disconnections"] == 2


@pytest.mark.parametrize("old, new, said", [
    ("0x20010000", "0x20008000", "overlaps the section"),
    ("0x20010000", "0x00080000", "lies in the flash"),
    ("0x20010000", "0x40000000", "peripherals"),
    ("size = 0x4000", 'size = 0x4000, start = "mian"', 'did you mean "main"'),
    ("size = 0x4000", 'size = 0x4000, guard = ["line"]', "lies right behind|does not have"),
    ('"adapter.c"', '"absent.c"', "absent.c"),
    ("0x20010000", "0x30000000", "no RAM at 0x30000000"),
])
def test_a_wrong_board_file_is_explained(old, new, said, tmp_path):
    copy_example("cortex-m3", tmp_path)
    board = emulated_board(tmp_path, "cortex-m3")
    board.write_text(board.read_text().replace(old, new))
    assert re.search(said, feeler("check", board, status=2).stderr)


def test_an_elf_file_that_the_device_does_not_hold_is_refused_before_any_write(flashed, tmp_path):
    with qemu("cortex-m3", copy_example("cortex-m3", tmp_path)) as (port, _):
        with tcp_server(relay := Relay(port)) as relayed:
            said = feeler("check", flashed_board(tmp_path, flashed, relayed), status=2).stderr
    assert "the device does not hold firmware.elf" in said
    assert not [request for request in relay.requests() if request[:1] == b"M"]


def test_init_finds_the_parser_and_free_ram_and_its_files_run(tmp_path):
    elf = build_firmware(tmp_path, "cortex-m3", PACKETS)
    printed = feeler("init", tmp_path / "new", "--elf", elf).stdout
    assert re.search(r"first:\n  parse_packet at packets.c:\d+\n", printed)
    board = tmp_path / "new/board.toml"
    with qemu("cortex-m3", elf) as (port, _):
        board.write_text(board.read_text().replace(":3333", f":{port}"))
        results = replay(board, [b"\x20\x01", b"\x20", b"\x21\x00"], status=0)
    assert [result["detail"] for result in results] == [0, 1, 0xFFFF]
