"""A bootloader whose states and messages are scapy's. Each seed is new, and its key is the seed reversed.

scapy_bootloader.py PORT
"""
import random
import sys

from scapy.config import conf

conf.contribs["CANSocket"] = {"use-python-can": True}


def main(port):
    from scapy.contrib.automotive import uds
    from scapy.contrib.automotive.ecu import EcuAnsweringMachine, EcuResponse, EcuState
    from scapy.contrib.automotive import uds_ecu_states  # noqa: F401 (makes replies change the state)
    from scapy.contrib.cansocket_python_can import PythonCANSocket
    from scapy.contrib.isotp.isotp_soft_socket import ISOTPSoftSocket

    seeds, given = random.Random(1), []

    def gives_seed(reply, request):
        if not reply.answers(request):
            return False
        reply.securitySeed = seeds.randbytes(6)
        given[:] = [reply.securitySeed]
        return True

    def takes_key(reply, request):
        return reply.answers(request) and given and request.securityKey == given.pop()[::-1]

    def reply(message, answers=None, **state):
        # "Tester present" is part of scapy's state.
        states = [EcuState(**state), EcuState(**state, tp=1)] if state else None
        return EcuResponse(states, [uds.UDS(bytes.fromhex(message))], answers)

    replies = [
        reply("5001 003201f4"), reply("5002 003201f4"), reply("7e00"),
        reply("6711 00", gives_seed), reply("6712", takes_key), reply("7f2735"),
        reply("621234 2a", session=2, security_level=0x12),
        reply("74 20 0040", session=2, security_level=0x12),
        reply("7601"), reply("77"), reply("7f2233"), reply("7f3433"),
    ]
    bus = PythonCANSocket(bustype="slcan", channel=port, sleep_after_open=0)
    link = ISOTPSoftSocket(bus, tx_id=0x7e8, rx_id=0x7e0, basecls=uds.UDS, padding=True)
    link.impl.fc_timeout = link.impl.cf_timeout = 60  # The machine may be busy.
    machine = EcuAnsweringMachine(supported_responses=replies, main_socket=link, basecls=uds.UDS,
                                  verbose=False)
    print("ready", flush=True)
    machine()


if __name__ == "__main__":
    main(sys.argv[1])
