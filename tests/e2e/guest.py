"""An x86-64 Linux guest under QEMU, for tests that need real kernel drivers: CAN and USB.

It boots the distribution's kernel with no network device. It sees this machine's /usr, the build folder
and these tests read-only, and one folder to write in, all under their own paths.
"""
import contextlib
import fcntl
import json
import lzma
import re
import shlex
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

from harness import BUILD, SOURCE, running, wait_for

CACHE = BUILD / "guest"
MODULES = ["virtio_pci", "9pnet_virtio", "9p", "can_raw", "can_isotp", "vcan", "slcan",
           "xhci_pci", "ftdi_sio"]

# Runs each script whose path arrives on the second serial port, and answers with its exit status.
INIT = """#!/busybox/busybox sh
/busybox/busybox mkdir -p /proc /sys /dev /tmp /run
/busybox/busybox --install -s /busybox
export PATH=/busybox
mount -t proc proc /proc; mount -t sysfs sysfs /sys; mount -t devtmpfs devtmpfs /dev
for module in /modules/*; do insmod "$module"; done
for folder in bin sbin lib lib64; do rm -rf "/$folder"; ln -s "usr/$folder" "/$folder"; done
{mounts}
export PATH=/busybox:/usr/bin:/usr/sbin
exec 3<>/dev/ttyS1
stty raw -echo <&3
echo ready >&3
# Not in process 1, where an orphan that ends makes `read` lose the start of its line.
(while read -r script <&3; do
  sh -e "$script" </dev/null >"$script.out" 2>"$script.err" 3>&-
  echo $? >&3
done)
poweroff -f
"""


def output_of(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, **options).stdout


def modules_in_order(tree):
    """The contents of MODULES and of all that they depend on, each after its dependencies."""
    files = {path.name.split(".")[0].replace("-", "_"): path for path in tree.rglob("*.ko*")}
    found = {}

    def add(name):
        if name in found or name not in files:  # Some are built into the kernel.
            return
        code = files[name].read_bytes()
        code = lzma.decompress(code) if files[name].suffix == ".xz" else code
        for dependency in re.search(rb"depends=([\w,-]*)", code)[1].decode().split(","):
            add(dependency.replace("-", "_"))
        found[name] = code

    for name in MODULES:
        add(name)
    return found


def unpack_kernel(into):
    """Downloads the distribution's kernel, without installing it, and keeps the parts that we use."""
    relations = output_of("apt-cache", "depends", "linux-image-amd64").decode()
    package = re.search(r"linux-image-\d\S+", relations)
    assert package, "apt knows no linux-image-amd64; the guest needs Debian on x86-64, after apt-get update"
    with tempfile.TemporaryDirectory(dir=CACHE) as name:
        work = Path(name)
        output_of("apt-get", "-qq", "download", package[0], cwd=work)
        output_of("dpkg-deb", "-x", next(work.glob("*.deb")), work / "tree")
        (work / "kept/modules").mkdir(parents=True)
        shutil.copy(next((work / "tree").rglob("vmlinuz*")), work / "kept/vmlinuz")
        for number, (module, code) in enumerate(modules_in_order(work / "tree").items()):
            (work / f"kept/modules/{number:02}-{module}.ko").write_bytes(code)
        (work / "kept").rename(into)


def cached_kernel():
    CACHE.mkdir(parents=True, exist_ok=True)
    kernel = CACHE / "-".join(MODULES)
    with open(CACHE / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not kernel.exists():
            unpack_kernel(kernel)
    return kernel


def write_initramfs(path, kernel, shares):
    mounts = [f"mkdir -p {shlex.quote(str(folder))}; mount -t 9p share{number} {shlex.quote(str(folder))}"
              f" -o trans=virtio,msize=512000{'' if writable else ',ro,cache=loose'}"
              for number, (folder, writable) in enumerate(shares)]
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        shutil.copytree(kernel / "modules", root / "modules")
        (root / "busybox").mkdir()
        shutil.copy(shutil.which("busybox"), root / "busybox")
        (root / "init").write_text(INIT.format(mounts="\n".join(mounts)))
        (root / "init").chmod(0o755)
        names = "\n".join(str(file.relative_to(root)) for file in sorted(root.rglob("*")))
        path.write_bytes(output_of("busybox", "cpio", "-o", "-H", "newc", input=names.encode(), cwd=root))


def is_listening(path):
    """Whether a unix socket takes connections. Its file may be stale, or there before it listens."""
    rows = map(str.split, Path("/proc/net/unix").read_text().splitlines())
    return any(row[-1] == str(path) and row[3] == "00010000" for row in rows)


@contextlib.contextmanager
def connected(path):
    """A text file on one of QEMU's sockets. Its timeout only ends a test that has failed."""
    with socket.socket(socket.AF_UNIX) as connection:
        wait_for(lambda: connection.connect_ex(str(path)) == 0, f"QEMU's socket {path}")
        connection.settimeout(600)
        with connection.makefile("rw") as file:
            yield file


class Guest:
    def __init__(self, folder, shell, monitor):
        self.folder = folder  # writable on both sides
        self._shell, self._monitor = shell, monitor
        self._scripts = 0
        self._adapters = {}  # QEMU's ids, which it frees only some time after their last use
        monitor.readline()
        self.qmp("qmp_capabilities")
        self.qmp("cont")
        assert shell.readline().strip() == "ready", (folder / "console").read_text()

    def run(self, script, status=0):
        """Runs shell commands, which stop at the first failure, and checks the exit status."""
        self._scripts += 1
        path = self.folder / f"script-{self._scripts}"
        path.write_text(script)
        print(path, file=self._shell, flush=True)
        done = subprocess.CompletedProcess(script, int(self._shell.readline()),
                                           *(path.with_suffix(kind).read_text() for kind in (".out", ".err")))
        wanted = status if isinstance(status, tuple) else (status,)
        assert done.returncode in wanted, f"exit {done.returncode}\n{done.stdout}\n{done.stderr}"
        return done

    def wait_until(self, condition):
        """Waits for a shell command to succeed."""
        self.run(f"for try in $(seq 1200); do if {condition}; then exit 0; fi; sleep 0.1; done; exit 1")

    def qmp(self, command, **arguments):
        print(json.dumps({"execute": command, "arguments": arguments}), file=self._monitor, flush=True)
        while "event" in (reply := json.loads(self._monitor.readline())):
            pass
        assert "return" in reply, reply
        return reply["return"]

    def plug_usb_serial(self, serial, far_end):
        """Plugs in an FTDI adapter whose wires lead to a listening unix socket, and returns its port."""
        address = {"type": "unix", "data": {"path": str(far_end)}}
        backend = {"type": "socket", "data": {"addr": address, "server": False}}
        name = self._adapters[serial] = f"adapter{self._scripts}"
        self.qmp("chardev-add", id=name, backend=backend)
        self.qmp("device_add", driver="usb-serial", id=name, chardev=name, serial=serial)
        ports = f"$(dirname $(grep -lx {serial} /sys/bus/usb/devices/*/serial))/*/ttyUSB*/tty"
        self.wait_until(f"ls {ports} && [ -c /dev/$(ls {ports}) ]")
        return "/dev/" + self.run(f"ls {ports}").stdout.strip()

    def unplug_usb_serial(self, serial):
        # QEMU detaches the adapter when its socket closes. It crashes if bytes arrive for a deleted one.
        self.qmp("yank", instances=[{"type": "chardev", "id": self._adapters[serial]}])
        self.wait_until(f"! grep -qx {serial} /sys/bus/usb/devices/*/serial")
        self.qmp("device_del", id=self._adapters.pop(serial))


@contextlib.contextmanager
def booted():
    """A Guest that lives as long as the block. Boot one for a whole test file."""
    kernel = cached_kernel()
    with tempfile.TemporaryDirectory(prefix="guest-") as name:
        folder = Path(name)
        shares = [(Path("/usr"), False), (BUILD, False), (SOURCE / "tests/e2e", False), (folder, True)]
        write_initramfs(folder / "initramfs", kernel, shares)
        command = ["qemu-system-x86_64", "-S", "-accel", "tcg", "-m", "512", "-nodefaults", "-nic", "none",
                   "-display", "none", "-no-reboot",
                   "-kernel", kernel / "vmlinuz", "-initrd", folder / "initramfs",
                   "-append", "console=ttyS0 quiet panic=-1 mitigations=off no_timer_check cryptomgr.notests",
                   "-device", "qemu-xhci", "-serial", f"file:{folder}/console",
                   "-serial", f"unix:{folder}/shell,server=on,wait=off",
                   "-qmp", f"unix:{folder}/qmp,server=on,wait=off"]
        for number, (path, writable) in enumerate(shares):
            options = "security_model=none,multidevs=remap" + ("" if writable else ",readonly=on")
            command += ["-virtfs", f"local,path={path},mount_tag=share{number},{options}"]
        with running(*command), connected(folder / "shell") as shell, connected(folder / "qmp") as monitor:
            yield Guest(folder, shell, monitor)
