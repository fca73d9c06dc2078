"""Writes a folder of small, valid files for each libFuzzer target."""
import gzip
import shutil
import subprocess
import sys
from pathlib import Path

import bus_logs as logs
import can

SOURCE = Path(__file__).resolve().parents[2]
SAMPLES = SOURCE / "tests/unit/corpus/samples"
TOP = Path(sys.argv[1])
REQUESTS = [b"\x10\x03", bytes(range(20))]
MESSAGES = logs.conversation(REQUESTS, 0x7E0, 0x7E8)


def seed(reader, name):
    (TOP / reader).mkdir(parents=True, exist_ok=True)
    return TOP / reader / name


for reader, pattern in ("hex", "*.hex"), ("candump", "*.log"), ("asc", "*.asc"), ("trc", "*.trc"):
    for sample in SAMPLES.glob(pattern):
        shutil.copy(sample, seed(reader, sample.name))
        shutil.copy(sample, seed("detect", sample.name))
        seed(reader, sample.name + ".utf16").write_text(sample.read_text("utf-8"), "utf-16")
        seed("detect", sample.name + ".gz").write_bytes(gzip.compress(sample.read_bytes()))

for level in 0, 6:
    with can.BLFWriter(
        str(seed("blf", f"level-{level}")), compression_level=level, max_container_size=500
    ) as writer:
        for message in [*MESSAGES, can.Message(arbitration_id=0x7E0, is_fd=True, data=bytes(12))]:
            writer.on_message_received(message)

for name, packets in {
    "can": logs.can_packets(MESSAGES),
    "doip": logs.doip_packets(REQUESTS),
    "ipv6": logs.doip_packets(REQUESTS, ipv6=True, segment_size=11),
}.items():
    logs.write_packets(seed("pcap", name), packets)
    logs.write_packets(seed("pcap", name + "-ng"), packets, pcapng=True)

for board in SOURCE.glob("boards/**/*.toml"):
    shutil.copy(board, seed("board", f"{board.parent.name}-{board.name}"))
for number, url in enumerate(
    ["can:can0?tx=0x7e0&rx=0x7e8", "doip://h:1?source=1&target=2", "kline:p?target=16", "exec:a 'b c'"]
):
    seed("board", f"url-{number}").write_text(f'dialect = "uds"\n[link]\nurl = "{url}"\n')

seed("expect", "line").write_text(
    '{"hex": "7b7d", "outcome": "incorrect", "offset": 1, "detail": 7, "reply": "7f22"}\n'
)
seed("dictionary", "words").write_text('# words\nname="if"\nrare@1="\\x00\\"\\\\"\n"bare"\n')
seed("image", "intel").write_text(":020000040800F2\n:0500000048454C4C4F87\n:00000001FF\n")
seed("image", "motorola").write_text("S00600004844521B\nS108000048454C4C4F83\nS9030000FC\n")
link = ["cc", "-xc", "-", "-nostdlib", "-static", "-s", "-Wl,-N,-e0", "-o", seed("image", "elf")]
subprocess.run(link, input=b'const char word[] = "HELLO";', check=True)
