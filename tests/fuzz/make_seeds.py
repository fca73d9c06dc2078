"""Writes a folder of small, valid files for each libFuzzer target."""
import gzip
import json
import shutil
import sqlite3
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


for reader, pattern in [("hex", "*.hex"), ("candump", "*.log"), ("asc", "*.asc"), ("trc", "*.trc"),
                        ("csv", "*.csv"), ("csv", "canking*"), ("csv", "memorator*"),
                        ("python-can", "python-can*"), ("uart", "*.uart")]:
    for sample in SAMPLES.glob(pattern):
        shutil.copy(sample, seed(reader, sample.name))
        shutil.copy(sample, seed("detect", sample.name))
        seed(reader, sample.name + ".utf16").write_text(sample.read_text("utf-8"), "utf-16")
        seed("detect", sample.name + ".gz").write_bytes(gzip.compress(sample.read_bytes()))

logs.write_with_python_can(seed("csv", "python-can.csv"), MESSAGES)
seed("uart", "sigrok").write_text("8-80 uart-1: 41\n88-160 uart-1: 0D\n160-168 uart-1: Frame error\n")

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
seed("dbc", "lamp").write_text(
    'BO_ 291 Lamp: 4 Body\n SG_ Page M : 0|2@1+ (1,0) [0|1] "" Ecu\n'
    ' SG_ Level m1 : 12|10@0- (0.5,-10) [0|1E+002] "%" Ecu\nCM_ BO_ 291 "Two\nlines";\n'
)
seed("image", "intel").write_text(":020000040800F2\n:0500000048454C4C4F87\n:00000001FF\n")
seed("image", "motorola").write_text("S00600004844521B\nS108000048454C4C4F83\nS9030000FC\n")
link = ["cc", "-xc", "-", "-nostdlib", "-static", "-s", "-Wl,-N,-e0", "-o", seed("image", "elf")]
subprocess.run(link, input=b'const char word[] = "HELLO";', check=True)

for stack in range(8):
    for honest in 0, 8, 16, 24:
        seed("link", f"{stack}-{honest}").write_bytes(bytes([stack]) + bytes(honest) + b"\x03\x01\x7f")

exchange = (SOURCE / "tests/fixtures/v1/shim-exchange.txt").read_text().splitlines()
payloads = [bytes.fromhex(line.split()[1]) for line in exchange if line.startswith(">")]
seed("shim", "exchange").write_bytes(b"\x10\x1f" + b"".join(bytes([len(one)]) + one for one in payloads))

database = sqlite3.connect(f"file:{SOURCE}/tests/fixtures/v1/campaign/campaign.db?immutable=1", uri=True)
records = database.execute("SELECT record FROM findings UNION SELECT record FROM valid"
                           " UNION SELECT value FROM named WHERE name = 'roster'")
for number, (record,) in enumerate(records):
    seed("records", str(number)).write_bytes(record)
for schema, value in {
    "share/message": {"host": "a", "items": [{"kind": 2, "firmware": "f", "setup": ["c"], "content": "x"}]},
    "core/diagnostic_map": {"sessions": [{"setup": ["c"], "entries": [{"access": 2}]}]},
}.items():
    text = seed("records", Path(schema).name + ".json")
    text.write_text(json.dumps(value))
    subprocess.run(["flatc", "--binary", "-o", text.parent, SOURCE / f"host/{schema}.fbs", text], check=True)
