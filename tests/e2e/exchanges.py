"""Messages for isotp_peer.py, and the check of what comes back."""
import os
import random

from harness import BUILD, SOURCE

EXCHANGE = BUILD / "tests/exchange"
PEER = SOURCE / "tests/e2e/isotp_peer.py"

# Every way to end a frame, the first wrap of the sequence number, and the limits of the length field.
SOME_SIZES = [*range(1, 22), 61, 62, 63, 64, 111, 112, 118, 119, 125, 126, 255, 256, 4095]
MANY_SIZES = [*range(1, 131), 255, 256, 257, 2048, 4094, 4095]
# Every size passes against the kernel, with classic and FD frames, and against scapy, which takes 18 minutes.
if os.environ.get("FEELER_EVERY_SIZE"):
    MANY_SIZES = range(1, 4096)


def messages_of(sizes):
    return [random.Random(size).randbytes(size) for size in sizes]


def as_lines(messages):
    return "".join(message.hex() + "\n" for message in messages)


def query_for(options):
    """The part of a URL that matches a peer's options."""
    keys = [f"{key}={options[key]:#x}" for key in ("tx", "rx", "tx_address", "rx_address") if key in options]
    keys += ["fd=true"] if options.get("fd") else []
    keys += [] if options.get("pad") else ["padding=none"]
    keys += [f"block_size={options.get('block_size', 0)}", "frame_timeout=60s"]
    return "&".join(keys)


def check_reversed(output, messages):
    """Returns the lines about link faults that follow the replies."""
    lines = output.splitlines()
    assert len(lines) >= len(messages)
    assert [len(message) for message, line in zip(messages, lines) if line != message[::-1].hex()] == []
    return lines[len(messages):]
