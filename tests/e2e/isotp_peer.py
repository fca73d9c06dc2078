"""A peer that sends each ISO-TP message back reversed, on an implementation that is not ours.

isotp_peer.py scapy PORT OPTIONS        scapy's, through python-can's slcan
isotp_peer.py kernel INTERFACE OPTIONS  Linux's can-isotp

OPTIONS is a JSON list with an object for each connection, whose ids and addresses are seen from feeler.
"""
import json
import select
import socket
import struct
import sys


def serve_with_scapy(port, connections):
    from scapy.config import conf
    conf.contribs["CANSocket"] = {"use-python-can": True}
    from scapy.contrib.cansocket_python_can import PythonCANSocket
    from scapy.contrib.isotp.isotp_packet import ISOTP
    from scapy.contrib.isotp.isotp_soft_socket import ISOTPSoftSocket

    [options] = connections
    bus = PythonCANSocket(bustype="slcan", channel=port, sleep_after_open=0)
    peer = ISOTPSoftSocket(bus, tx_id=options["rx"], rx_id=options["tx"],
                           ext_address=options.get("rx_address"), rx_ext_address=options.get("tx_address"),
                           bs=options.get("block_size", 0), stmin=options.get("st_min", 0),
                           padding=options.get("pad", False))
    peer.impl.fc_timeout = peer.impl.cf_timeout = 60  # The machine may be busy.
    print("ready", flush=True)
    while True:
        if ISOTPSoftSocket.select([peer], 1):
            peer.send(ISOTP(bytes(peer.recv().data)[::-1]))


def kernel_socket(interface, options):
    """The numbers are those of linux/can/isotp.h."""
    level, general, flow_control, link_layer = 106, 1, 2, 5
    flags = 0x400  # wait until a message is sent
    flags |= 0x004 | 0x008 | 0x010 | 0x020 if options.get("pad") else 0  # pad, and insist on 0xCC
    flags |= 0x002 | 0x200 if "tx_address" in options else 0
    no_pause = 0xFFFFFFFF
    peer = socket.socket(socket.AF_CAN, socket.SOCK_DGRAM, socket.CAN_ISOTP)
    peer.setsockopt(level, general, struct.pack("=IIBBBB", flags, no_pause, options.get("rx_address", 0),
                                                0x55, 0xCC, options.get("tx_address", 0)))
    peer.setsockopt(level, flow_control, bytes([options.get("block_size", 0), options.get("st_min", 0), 0]))
    if options.get("fd"):
        peer.setsockopt(level, link_layer, bytes([72, 64, 0]))
    width = socket.CAN_EFF_FLAG if options["tx"] > 0x7FF else 0
    peer.bind((interface, options["tx"] | width, options["rx"] | width))
    return peer


def serve_with_kernel(interface, connections):
    peers = [kernel_socket(interface, options) for options in connections]
    print("ready", flush=True)
    while True:
        for peer in select.select(peers, [], [])[0]:
            try:
                peer.send(peer.recv(10000)[::-1])
            except OSError as error:
                print(error, file=sys.stderr, flush=True)


if __name__ == "__main__":
    serve = {"scapy": serve_with_scapy, "kernel": serve_with_kernel}[sys.argv[1]]
    serve(sys.argv[2], json.loads(sys.argv[3]))
