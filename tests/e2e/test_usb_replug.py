"""A USB serial adapter that is unplugged and replugged, with the real driver in a guest."""
import re
import socket

from guest import booted, is_listening
from harness import FEELER, wait_for
from rack_peers import qemu_board

BOARD_FILE = """name = "bench"
link = { url = "serial:usb=RACK7", baud = 2000000 }
timing.timeout = "20s"
reset.boot_time = "5s"
recovery = { retry = "1s", give_up_after = "10m" }
"""


def test_a_replugged_adapter_is_found_again_under_its_new_name():
    with booted() as guest, socket.socket(socket.AF_UNIX) as nowhere:
        uart, board, log = guest.folder / "uart", guest.folder / "board.toml", guest.folder / "log"
        board.write_text(BOARD_FILE)
        nowhere.bind(str(guest.folder / "nowhere"))
        nowhere.listen()

        def executions_after(text):
            counts = re.findall(r"\] ([\d,]+) executions", log.read_text().partition(text)[2])
            return {count for count in counts if count != "0"}

        with qemu_board(guest.folder, "board", f"unix:{uart},server=on,wait=off"):
            wait_for(lambda: is_listening(uart), "the board's UART")
            first_name = guest.plug_usb_serial("RACK7", uart)
            log.touch()
            guest.run(f"{FEELER} fuzz {board} -o /tmp/campaign --max-len 4 >{log} 2>&1 & echo $! >/tmp/pid")
            wait_for(lambda: executions_after("starting"), "the campaign to start", 300)
            assert "is in use by" in guest.run(f"{FEELER} fuzz {board} -o /tmp/second", status=3).stderr

            guest.unplug_usb_serial("RACK7")
            wait_for(lambda: "bench is in quarantine" in log.read_text(), "the quarantine", 300)
            assert guest.plug_usb_serial("OTHER", guest.folder / "nowhere") == first_name
            assert guest.plug_usb_serial("RACK7", uart) != first_name
            wait_for(lambda: len(executions_after("bench is back")) > 1, "the campaign to go on", 300)
            guest.run("kill $(cat /tmp/pid)")
            summary = wait_for(lambda: re.search("executions in .*", log.read_text()), "the summary", 300)
    assert summary[0].endswith("0 crashes, 0 hangs")
