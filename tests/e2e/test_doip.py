"""DoIP against an entity whose messages scapy builds and reads, with tshark as the judge of ours."""
import contextlib
import socket
import subprocess
import threading

from scapy.contrib.automotive.doip import DoIP
from scapy.layers.inet import IP, TCP
from scapy.utils import wrpcap

from ecu_peers import LONG_RECORD, VIN, answer
from harness import feeler, json_lines, write_inputs

TESTER, ECU = 0x0E80, 0x1001


def converse(connection, traffic):
    """Checks that the tester is alive, then acknowledges and replies in one segment."""
    def take():
        header = connection.recv(8, socket.MSG_WAITALL)
        if not header:
            raise ConnectionError
        data = header + connection.recv(int.from_bytes(header[4:], "big"), socket.MSG_WAITALL)
        traffic.append((True, data))
        return data

    def give(*messages):
        traffic.extend((False, bytes(message)) for message in messages)
        connection.sendall(b"".join(map(bytes, messages)))

    source = DoIP(take()).source_address
    give(DoIP(payload_type=6, logical_address_tester=source, logical_address_doip_entity=ECU,
              routing_activation_response=0x10 if source == TESTER else 0))
    while True:
        request = take()
        give(DoIP(payload_type=7))
        take()
        addresses = {"source_address": DoIP(request).target_address, "target_address": source}
        give(DoIP(payload_type=0x8002, **addresses),
             DoIP(payload_type=0x8001, **addresses) / answer(request[12:]))


@contextlib.contextmanager
def entity(traffic):
    def serve():
        with contextlib.suppress(OSError):
            while True:
                with listener.accept()[0] as connection, contextlib.suppress(ConnectionError):
                    converse(connection, traffic)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=serve)
        thread.start()
        try:
            yield f"doip://127.0.0.1:{listener.getsockname()[1]}?target={ECU:#x}&ack_timeout=60s"
        finally:
            listener.shutdown(socket.SHUT_RDWR)
            thread.join()


def write_capture(path, traffic):
    packets, sent = [], {True: 1, False: 1}
    for from_tester, data in traffic:
        source, target = (50000, 13400) if from_tester else (13400, 50000)
        tcp = TCP(sport=source, dport=target, flags="PA", seq=sent[from_tester], ack=sent[not from_tester])
        packets.append(IP(src="127.0.0.1", dst="127.0.0.1") / tcp / data)
        sent[from_tester] += len(data)
    wrpcap(str(path), packets)


def tshark(capture, wanted, *fields):
    command = ["tshark", "-n", "-r", capture, "-Y", wanted, "-T", "fields", *("-e" + name for name in fields)]
    lines = subprocess.run(command, check=True, capture_output=True, text=True).stdout.splitlines()
    return [tuple(line.split("\t")) for line in lines]


def test_a_replay_over_doip_decodes_cleanly_in_tshark(tmp_path):
    traffic = []
    inputs = write_inputs(tmp_path / "in", [b"\x22\xf1\x90", b"\x22" + b"\xf1\x90" * 5])
    with entity(traffic) as url:
        done = feeler("replay", f"{url}&source={TESTER:#x}", inputs, "--json", "--timeout", "60s")
    assert [bytes.fromhex(line["reply"])[3:] for line in json_lines(done.stdout)] == [VIN, LONG_RECORD]

    write_capture(tmp_path / "doip.pcap", traffic)
    ours = tshark(tmp_path / "doip.pcap", "tcp.dstport == 13400", "doip.type", "doip.source_address",
                  "doip.target_address", "uds.sid", "_ws.expert", "_ws.malformed")
    assert len(ours) == sum(from_tester for from_tester, _ in traffic)
    assert [message for message in ours if any(message[4:])] == []
    assert ours[0][:2] == ("0x0005", "0x0e80")
    assert ("0x0008", "0x0e80", "", "", "", "") in ours
    assert ("0x8001", "0x0e80", "0x1001", "0x22", "", "") in ours


def test_a_refused_routing_activation_is_a_link_error_with_a_remedy(tmp_path):
    with entity([]) as url:
        done = feeler("replay", url, write_inputs(tmp_path / "in", [b"\x3e\x00"]), status=3)
    assert 'set "source"' in done.stderr
