"""Bus logs written by python-can, can-utils and scapy, and the requests that those tools read back."""
import random
import subprocess

import can
from scapy.config import conf
from scapy.contrib.automotive.doip import DoIP
from scapy.contrib.isotp import ISOTP, ISOTPMessageBuilder
from scapy.layers.can import CAN
from scapy.layers.inet import IP, TCP
from scapy.layers.inet6 import IPv6
from scapy.layers.l2 import Dot1Q, Ether
from scapy.packet import Raw
from scapy.utils import PcapNgWriter, rdpcap, wrpcap

TESTER, ECU = 0x0E00, 0x1001


def some_requests(seed, count):
    """Reads, from one frame long to over 256 of them."""
    draw = random.Random(seed)
    return [b"\x22" + draw.randbytes(draw.choice([1, 2, 6, 7, 12, 13, 40, 130, 2000])) for _ in range(count)]


def conversation(requests, request_id, reply_id):
    """The frames on a busy bus, as python-can messages. scapy cuts the requests into frames."""
    draw = random.Random(1)
    messages = []

    def add(can_id, data, **more):
        messages.append(
            can.Message(
                timestamp=1_700_000_000 + len(messages) / 1000,
                arbitration_id=can_id,
                data=data,
                channel=0,
                **{"is_extended_id": can_id > 0x7FF, **more},
            )
        )

    for number, request in enumerate(requests):
        for index, frame in enumerate(ISOTP(request).fragment()):
            add(request_id, frame.data.ljust(8, b"\xcc") if number % 2 else frame.data, is_rx=False)
            if index == 0 and len(request) > 7:
                add(reply_id, b"\x30\x00\x00")
            add(draw.randrange(0x700), draw.randbytes(draw.randrange(1, 9)))
        add(reply_id, b"\x03\x7f\x22\x31")
        add(request_id + 1, b"\x02\x11\x01")
        add(request_id, None, is_remote_frame=True, dlc=8)
        add(0, None, is_error_frame=True)
    return messages


def write_with_python_can(path, messages):
    with can.Logger(str(path)) as writer:
        for message in messages:
            writer.on_message_received(message)
    return path


def reassemble(frames):
    """Joins the data of one id's frames, with scapy's ISO-TP."""
    builder = ISOTPMessageBuilder(use_ext_address=False)
    for data in frames:
        builder.feed(CAN(identifier=1, data=bytes(data)))
    return [bytes(message.data) for message in builder]


def read_with_python_can(path, request_id):
    return reassemble(
        message.data
        for message in can.LogReader(str(path))
        if message.arbitration_id == request_id and not message.is_remote_frame
    )


def run_can_utils(command, source, target):
    with open(source, "rb") as given, open(target, "wb") as made:
        subprocess.run(command, stdin=given, stdout=made, check=True, timeout=120)
    return target


def write_packets(path, packets, pcapng=False, gz=False):
    if pcapng:
        with PcapNgWriter(str(path)) as writer:
            writer.linktype = conf.l2types.layer2num[type(packets[0])]
            writer.write(packets)
    else:
        wrpcap(str(path), packets, gz=gz)
    return path


def can_packets(messages):
    return [
        CAN(
            identifier=message.arbitration_id,
            data=bytes(message.data),
            flags=4 * message.is_extended_id + 2 * message.is_remote_frame,
        )
        for message in messages
        if not message.is_error_frame
    ]


def read_can_with_scapy(path, request_id):
    return reassemble(packet.data for packet in rdpcap(str(path)) if packet.identifier == request_id)


def doip_packets(requests, ipv6=False, segment_size=None):
    """A tester's TCP connection. With `segment_size`, its bytes are cut with no regard for messages."""
    ends = (IPv6, "2001:db8::1", "2001:db8::2") if ipv6 else (IP, "192.0.2.1", "192.0.2.2")
    sequence = {True: 1000, False: 5000}

    def segment(from_tester, data, flags="PA"):
        step = 1 if from_tester else -1
        source, destination = ends[1:][::step]
        source_port, destination_port = (50000, 13400)[::step]
        header = TCP(sport=source_port, dport=destination_port, flags=flags, seq=sequence[from_tester])
        sequence[from_tester] += len(data) + ("S" in flags)
        ethernet = Ether(src="02:00:00:00:00:01", dst="02:00:00:00:00:02") / Dot1Q(vlan=5)
        return ethernet / ends[0](src=source, dst=destination) / header / Raw(data)

    def diagnostic(source, target, data):
        return bytes(DoIP(payload_type=0x8001, source_address=source, target_address=target) / Raw(data))

    talk = [(True, bytes(DoIP(payload_type=5, source_address=TESTER)))]
    for request in requests:
        talk += [
            (True, diagnostic(TESTER, ECU, request)),
            (False, diagnostic(ECU, TESTER, b"\x7f\x22\x31")),
            (True, diagnostic(TESTER, ECU + 1, b"\x11\x01")),
        ]
    if segment_size:
        stream = b"".join(data for from_tester, data in talk if from_tester)
        talk = [(True, stream[at:at + segment_size]) for at in range(0, len(stream), segment_size)]
    return [segment(True, b"", "S"), segment(False, b"", "SA"), *(segment(*turn) for turn in talk)]


def read_doip_with_scapy(path):
    conf.debug_dissector = False  # Otherwise scapy 2.6 gives up at a request that is not well-formed UDS.
    return [
        bytes(packet[DoIP].original[12:])
        for packet in rdpcap(str(path))
        if DoIP in packet and packet[DoIP].payload_type == 0x8001 and packet[DoIP].target_address == ECU
    ]
