"""An ECU that is not ours: scapy's UDS answering machine and ISO-TP, over python-can's slcan.

scapy_ecu.py PORT
"""
import sys

from scapy.config import conf

conf.contribs["CANSocket"] = {"use-python-can": True}


def main(port):
    from scapy.contrib.automotive import uds
    from scapy.contrib.automotive.ecu import EcuAnsweringMachine, EcuResponse, EcuState
    from scapy.contrib.automotive import uds_ecu_states  # noqa: F401 (makes replies change the session)
    from scapy.contrib.cansocket_python_can import PythonCANSocket
    from scapy.contrib.isotp.isotp_soft_socket import ISOTPSoftSocket

    def reply(*messages, session=None):
        # "Tester present" is part of scapy's state.
        states = session and [EcuState(session=session), EcuState(session=session, tp=1)]
        return EcuResponse(states, [uds.UDS(bytes.fromhex(m)) for m in messages])

    replies = [
        reply("5001 003201f4"), reply("5003 003201f4"), reply("7e00"),
        reply("62f190" + b"SCAPY0EXAMPLE0017".hex()),
        reply("621234 2a", session=3),
        reply("7f1978", "5902 ff"),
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
