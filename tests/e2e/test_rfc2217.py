"""Serial ports on a terminal server, against ser2net."""
import contextlib
import os
import socket
import termios

from harness import FEELER, feeler, free_port, is_listening, json_lines, running, wait_for, write_inputs


@contextlib.contextmanager
def terminal_server(tmp_path, accepter="telnet(rfc2217),"):
    """ser2net, with a banner, in front of the demo board's pty."""
    pty, port, config = tmp_path / "pty", free_port(), tmp_path / "ser2net.yaml"
    config.write_text(f"""connection: &board
  accepter: {accepter}tcp(nodelay),127.0.0.1,{port}
  connector: serialdev(nouucplock),{pty},9600n81,local
  options:
    chardelay: false
    banner: "Welcome to rack 7\\r\\n"
""")
    with running(FEELER, "serve", "demo", "--pty", pty):
        wait_for(pty.exists, "the board's pty")
        with running("/usr/sbin/ser2net", "-n", "-c", config, "-P", tmp_path / "pid") as server:
            wait_for(lambda: is_listening(port), "ser2net")
            yield port
            server.kill()  # It is slow to end of its own accord.


def test_the_shim_is_reached_through_ser2net_with_every_byte_value(tmp_path):
    inputs = [b"PING\n", b"\xff" * 40, *(b"NAME " + bytes([byte]) for byte in range(256))]
    with terminal_server(tmp_path) as port:
        done = feeler("replay", f"rfc2217://127.0.0.1:{port}?baud=57600&dtr=false",
                      write_inputs(tmp_path / "in", inputs), "--json")
    outcomes = [line["outcome"] for line in json_lines(done.stdout)]
    names = ["incomplete" if bytes([byte]).islower() else "incorrect" for byte in range(256)]
    assert outcomes == ["complete", "incorrect", *names]


def test_the_far_port_gets_the_baud_rate(tmp_path):
    def speed():
        descriptor = os.open(tmp_path / "pty", os.O_RDONLY | os.O_NOCTTY)
        try:
            return termios.tcgetattr(descriptor)[5]
        finally:
            os.close(descriptor)

    with terminal_server(tmp_path) as port:
        with running(FEELER, "fuzz", f"rfc2217://127.0.0.1:{port}?baud=57600", "-o", tmp_path / "out"):
            wait_for(lambda: speed() == termios.B57600, "the new baud rate")


def error_from(port, tmp_path):
    inputs = write_inputs(tmp_path / "in", [b"PING\n"])
    return feeler("replay", f"rfc2217://127.0.0.1:{port}", inputs, status=3).stderr


def test_a_port_in_use_shows_the_servers_own_words(tmp_path):
    with terminal_server(tmp_path) as port, socket.create_connection(("127.0.0.1", port)) as other_user:
        # A connection counts once its options are settled, and then gets the banner.
        other_user.sendall(b"\xff\xfb\x2c")
        other_user.makefile("rb").readline()
        assert "in use" in error_from(port, tmp_path)


def test_a_raw_port_is_told_from_one_that_speaks_rfc2217(tmp_path):
    with terminal_server(tmp_path, accepter="") as port:
        assert "tcp://" in error_from(port, tmp_path)


def test_a_telnet_port_that_is_taken_for_a_raw_one_is_named(tmp_path):
    with terminal_server(tmp_path) as port:
        inputs = write_inputs(tmp_path / "in", [b"\xff" * 9])
        done = feeler("replay", f"tcp://127.0.0.1:{port}?byte_gap=10us", inputs, status=3)
    assert "telnet" in done.stderr and "rfc2217://" in done.stderr
