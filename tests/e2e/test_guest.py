"""Real kernel drivers, in a guest: SocketCAN against can-isotp, and a USB serial adapter."""
import json
import shlex

import pytest

from exchanges import EXCHANGE, MANY_SIZES, PEER, SOME_SIZES, as_lines, check_reversed, messages_of, query_for
from guest import booted, is_listening
from harness import BUILD, FEELER, running, wait_for

CONNECTIONS = {
    "plain": ({"tx": 0x7E0, "rx": 0x7E8, "block_size": 64}, MANY_SIZES),
    "29-bit, extended addressing, padding, STmin": (
        {"tx": 0x18DA10F1, "rx": 0x18DAF110, "tx_address": 0x10, "rx_address": 0xF1, "pad": True,
         "block_size": 5, "st_min": 0xF2}, SOME_SIZES),
    "CAN FD": ({"tx": 0x7E1, "rx": 0x7E9, "fd": True, "pad": True}, [*MANY_SIZES, 4096, 8000]),
}
PLAIN = "can:vcan0?" + query_for(CONNECTIONS["plain"][0])


@pytest.fixture(scope="module")
def guest():
    with booted() as machine:
        connections = json.dumps([options for options, _ in CONNECTIONS.values()])
        machine.run(f"""ip link add vcan0 type vcan
                        ip link set vcan0 mtu 72 up
                        python3 -SB {PEER} kernel vcan0 {shlex.quote(connections)} >/tmp/peer 2>&1 &""")
        machine.wait_until("grep -q ready /tmp/peer")
        yield machine


@pytest.fixture
def adapter(guest):
    """A USB adapter in the guest, whose wires lead to the board that runs the shim over slcan."""
    uart = guest.folder / "uart"
    with running("qemu-system-arm", "-machine", "mps2-an385", "-kernel", BUILD / "boards/can/firmware.elf",
                 "-icount", "shift=5", "-accel", "tcg", "-nic", "none", "-display", "none",
                 "-monitor", "none", "-serial", f"unix:{uart},server=on,wait=off"):
        wait_for(lambda: is_listening(uart), "the board's UART")
        yield guest.plug_usb_serial("RACK7", uart)
        guest.unplug_usb_serial("RACK7")


@pytest.mark.parametrize("name", CONNECTIONS)
def test_messages_pass_both_ways_against_the_kernel_amid_other_traffic(guest, name):
    options, sizes = CONNECTIONS[name]
    messages = messages_of(sizes)
    (guest.folder / "messages").write_text(as_lines(messages))
    url = f"can:vcan0?{query_for(options)}&max_message=8000"
    done = guest.run(f"""cangen vcan0 -g 20 -I 7EA & trap "kill $!" EXIT
                         {EXCHANGE} '{url}' <{guest.folder}/messages""")
    assert check_reversed(done.stdout, messages) == []


def exchange_around(guest, *events):
    """One exchange, then frames as cansend writes them, then another."""
    sends = "".join(f"cansend vcan0 {event}; " for event in events)
    return guest.run(f"""rm -f /tmp/out
                         {{ echo 0102; until [ -s /tmp/out ]; do sleep 0.1; done; {sends}echo 0304; }} |
                           {EXCHANGE} '{PLAIN}' >/tmp/out 2>&1 || echo "status $?" >>/tmp/out
                         cat /tmp/out""").stdout.splitlines()


def test_bus_off_is_counted_if_the_controller_restarts_and_a_link_error_if_not(guest):
    bus_off, restarted = "20000040#0000000000000000", "20000100#0000000000000000"
    assert exchange_around(guest, bus_off, restarted) == ["0201", "0403", "bus-off: 1"]
    _, error, status = exchange_around(guest, bus_off)
    assert "vcan0 is bus-off" in error and status == "status 3"


def test_an_interface_that_cannot_serve_is_explained(guest):
    def error_of(interface, query=""):
        return guest.run(f"{EXCHANGE} 'can:{interface}?tx=1&rx=2{query}'", status=3).stderr

    guest.run("ip link add vcan1 type vcan; ip link set vcan1 mtu 16")
    assert "no CAN interface" in error_of("can7")
    assert "not a CAN interface" in error_of("lo")
    assert "vcan1 is down" in error_of("vcan1")
    guest.run("ip link set vcan1 up")
    assert "fd on" in error_of("vcan1", "&fd=true")


def commands_found_through(guest, url):
    return guest.run(f"""rm -rf /tmp/campaign
                         {FEELER} fuzz '{url}' --dialect shim -o /tmp/campaign --strategy exhaustive \\
                           --prefix P --alphabet 'A-Z\\x0a' --max-len 5 --timeout 20s >&2
                         cat /tmp/campaign/queue/*""").stdout.split()


def test_a_usb_adapter_is_listed_and_carries_a_campaign(guest, adapter):
    ports = guest.run(f"{FEELER} ports").stdout
    assert f"serial:{adapter}" in ports and "can:vcan0" in ports
    assert "USB 0403:6001, serial number RACK7" in ports
    # A container may give the port any name. Its driver cannot reach this rate, and says so only if asked.
    guest.run(f"cp -a {adapter} /dev/renamed")
    refusal = guest.run(f"{FEELER} check 'serial:/dev/renamed?baud=20000000'", status=3).stderr
    assert "its driver chose" in refusal
    assert commands_found_through(guest, f"slcan:{adapter}?tx=0x600&rx=0x608") == ["PING"]


def test_a_campaign_runs_over_socketcan_and_the_kernels_own_slcan_driver(guest, adapter):
    # slcand renames the interface, which fails once it is up; so it gets a name that the kernel never gives.
    guest.run(f"slcand -F -o {adapter} bench0 >/dev/null 2>&1 & echo $! >/tmp/slcand")
    guest.wait_until("ip link set bench0 up")
    assert commands_found_through(guest, "can:bench0?tx=0x600&rx=0x608") == ["PING"]
    guest.run("kill $(cat /tmp/slcand)")
