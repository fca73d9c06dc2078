"""K-line and ELM327 from end to end. tests/unit/buses holds them to their timing rules."""
from ecu_peers import LONG_RECORD, VIN, on_pty, serve_elm327, serve_kline
from harness import feeler, json_lines, write_inputs


def replay(tmp_path, url, requests):
    done = feeler("replay", url, write_inputs(tmp_path / "in", requests), "--json", "--timeout", "20s")
    lines = json_lines(done.stdout)
    return [(line["outcome"], line["reply"] and bytes.fromhex(line["reply"])) for line in lines]


def test_requests_are_replayed_onto_a_kline(tmp_path):
    log = []
    with on_pty(serve_kline, log) as port:
        results = replay(tmp_path, f"kline:{port}?target=0x10&latency=10s",
                         [b"\x1a\x90", b"\x21\x01", b"\x21\x02", b"\x11\x01"])
    assert results == [("complete", b"\x5a\x90" + VIN), ("complete", b"\x61\x01" + LONG_RECORD),
                       ("incorrect", b"\x7f\x21\x31"), ("refused", None)]
    assert log[0] == b"\x81" and "bad frame" not in log and b"\x11\x01" not in log


def test_requests_are_replayed_through_an_elm327(tmp_path):
    log = []
    with on_pty(serve_elm327, log) as port:
        results = replay(tmp_path, f"elm327:{port}",
                         [b"\x22\xf1\x90", b"\x22" + b"\xf1\x90" * 5, b"\x22\x00\x00", b"\x11\x01"])
    assert results == [("complete", b"\x62\xf1\x90" + VIN), ("complete", b"\x62\xf1\x90" + LONG_RECORD),
                       ("incorrect", b"\x7f\x22\x31"), ("refused", None)]
    assert "bad set-up" not in log and b"\x11\x01" not in log
