"""A tiny ECU, and ways to put it behind a K-line or an ELM327 on a pty."""
import contextlib
import os
import select
import threading
import time
import tty

VIN = b"WFEELER0123456789"
LONG_RECORD = bytes(range(200))


def answer(request):
    """Enough of UDS and KWP2000 for a dialect to open a session and read."""
    service = request[0]
    if service == 0x3E:
        return b"\x7e" + request[1:]
    if service == 0x10 and len(request) == 2:
        return b"\x50" + request[1:] + b"\x00\x32\x01\xf4"  # with P2 and P2*
    if request == b"\x22\xf1\x86":  # the active session
        return b"\x62\xf1\x86\x01"
    if request in (b"\x22\xf1\x90", b"\x1a\x90"):
        return bytes([service + 0x40]) + request[1:] + VIN
    if request in (b"\x21\x01", b"\x22" + b"\xf1\x90" * 5):
        return bytes([service + 0x40]) + request[1:3] + LONG_RECORD
    return bytes([0x7F, service, 0x31 if service in (0x21, 0x22) else 0x11])


class Ended(Exception):
    pass


class Line:
    """The far end of a pty."""

    def __init__(self, descriptor):
        self.descriptor, self.ended = descriptor, False

    def read(self, timeout=float("inf")):
        """One byte, or none after the timeout."""
        end = time.monotonic() + timeout
        while not select.select([self.descriptor], [], [], max(0, min(0.05, end - time.monotonic())))[0]:
            if self.ended:
                raise Ended
            if time.monotonic() >= end:
                return b""
        return os.read(self.descriptor, 1)

    def write(self, data):
        os.write(self.descriptor, data)


@contextlib.contextmanager
def on_pty(serve, log):
    """Runs serve(line, log) in a thread, and gives the path of the pty."""
    def run():
        with contextlib.suppress(Ended):
            serve(line, log)

    far, near = os.openpty()
    tty.setraw(near)
    line = Line(far)
    thread = threading.Thread(target=run)
    thread.start()
    try:
        yield os.ttyname(near)
    finally:
        line.ended = True
        thread.join()
        os.close(far)
        os.close(near)


def serve_kline(line, log):
    """An ECU at 0x10. A pty has no break, so StartCommunication alone wakes it.

    It checks P3, the only timing rule that a busy machine cannot make a good tester seem to break.
    """
    def take(count):
        data = b""
        for _ in range(count):
            data += line.read()
            line.write(data[-1:])
        return data

    awake, replied_at = False, 0
    while True:
        frame = take(1)
        too_soon = time.monotonic() - replied_at < 0.055
        frame += take(2 if frame[0] & 0x3F else 3)
        request = take(frame[0] & 0x3F or frame[3])
        if take(1)[0] != sum(frame + request) % 256 or frame[1:3] != b"\x10\xf1" or too_soon:
            log.append("bad frame")
            continue
        log.append(request)
        awake = awake or request == b"\x81"
        if awake:
            data = b"\xc1\xef\x8f" if request == b"\x81" else answer(request)
            size = len(data)
            reply = bytes([0x80 | size, 0xF1, 0x10] if size < 64 else [0x80, 0xF1, 0x10, size]) + data
            time.sleep(0.025)
            replied_at = time.monotonic()
            line.write(reply + bytes([sum(reply) % 256]))


def frames_of(message):
    if len(message) < 8:
        return [bytes([len(message)]) + message]
    rest = [bytes([0x20 | number % 16]) + message[at:at + 7]
            for number, at in enumerate(range(6, len(message), 7), 1)]
    return [(0x1000 | len(message)).to_bytes(2, "big") + message[:6], *rest]


def serve_elm327(line, log):
    """An adapter with an ECU at 0x7E0 on CAN. It ignores ATS0, as some clones do."""
    settings, size, request = set(), 0, b""
    while True:
        text = b""
        while not text.endswith(b"\r"):
            text += line.read()
            line.write(b"" if "E0" in settings else text[-1:])
        command = text.decode().replace(" ", "").strip()
        if command.startswith("AT"):
            name = command[2:]
            settings = set() if name == "Z" else settings - {name[:-1] + "0"} | {name}
            line.write(b"\r\rELM327 v1.5\r\r>" if name == "Z" else b"OK\r\r>")
            continue

        frame = bytes.fromhex(command)
        if "CAF0" not in settings:
            size, request = len(frame), frame
        elif frame[0] >> 4 == 1:
            size, request = int.from_bytes(frame[:2], "big") & 0xFFF, frame[2:]
        else:
            request += frame[1:]
        whole = len(request) >= size
        if whole:
            log.append(request[:size] if {"SH7E0", "TP6", "H1"} <= settings else "bad set-up")
        if "R0" not in settings:
            for reply in frames_of(answer(request[:size])) if whole else [b"\x30\0\0"]:
                line.write(b"7E8 " + reply.hex(" ").upper().encode() + b" \r")
            line.write(b"STOPPED\r" if line.read(timeout=1.02) else b"")
        line.write(b"\r>")
