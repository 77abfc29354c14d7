"""A machine of our own for live captures: private network and mount namespaces, with a veth pair.

What is sent on `wire` arrives on `tap`. Its /sys shows made-up RDMA devices, and its /run is empty.
"""

import contextlib
import json
import os
import select
import signal
import struct
import subprocess
import sys

import craft
from tool import BUILD, FABSCOPE, PATIENCE, validate

FAKE_ADAPTER = BUILD / "lib" / "fake_adapter.so"

# A capture would become whoever ran the tests through sudo, and not nobody.
os.environ.pop("SUDO_USER", None)

# Each has its driver, link layer and network interface.
DEVICES = {
    "bnxt_re0": ("bnxt_en", "Ethernet", "other"),
    "omni0": ("hfi1", "InfiniBand", None),
    "mlx4_0": ("mlx4_core", "InfiniBand", None),
    "mlx4_1": ("mlx4_core", "InfiniBand", None),
    "mlx5_0": ("mlx5_core", "InfiniBand", None),
    "mlx5_1": ("mlx5_core", "Ethernet", "wire"),
    "rxe0": (None, "Ethernet", "tap"),
}

SET_UP = """
mount -t sysfs sysfs /sys
mount -t tmpfs tmpfs /run
mount --bind /sys/class/net class/net
mount --rbind class /sys/class
[ ! -d /proc/sys/net/ipv6 ] || echo 1 >/proc/sys/net/ipv6/conf/default/disable_ipv6
ip link add wire address 02:00:00:00:0b:01 mtu 9000 type veth peer name tap mtu 9000
for name in wire tap lo; do ip link set $name up; done
echo up
read -r _ || true
"""

SEND = """
import socket, struct, sys
line = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
line.bind((sys.argv[1], 0))
while size := sys.stdin.buffer.read(4):
    line.send(sys.stdin.buffer.read(*struct.unpack("I", size)))
"""


def read_until(pipe, wanted):
    """All that came, up to and including `wanted`."""
    seen = b""
    while wanted.encode() not in seen:
        assert select.select([pipe], [], [], PATIENCE)[0], f"no {wanted!r} in {seen!r}"
        piece = os.read(pipe.fileno(), 65536)
        assert piece, f"no {wanted!r} in {seen!r}"
        seen += piece
    return seen.decode(errors="replace")


def numbered_frames(count, size=64, first=0):
    return [craft.roce(craft.bth(0x04, psn=psn) + bytes([psn % 251]) * size) for psn in range(first, first + count)]


def frames_in(path):
    """By way of Wireshark's reader, which must find no fault."""
    plain = path.with_name(path.name + ".plain")
    result = subprocess.run(["editcap", "-F", "pcap", path, plain], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
    frames = [frame for _, frame in craft.read_pcap(plain)]
    plain.unlink()
    return frames


def summary_of(text):
    summary = validate(json.loads(text), "capture")
    counted = sum(count or 0 for count in summary["dropped_at"].values())
    assert summary["packets"] == summary["written"] + summary["filtered"] + summary["discarded"] + counted
    return summary


class Running:
    """A program that has said that it is ready."""

    def __init__(self, process, ready):
        self.process = process
        self.messages = read_until(process.stderr, ready) if ready else ""

    def end(self, how=None):
        """Standard output, once it has exited, of itself or after the signal `how`."""
        if how:
            self.process.send_signal(how)
        output, messages = self.process.communicate(timeout=PATIENCE)
        self.messages += messages.decode()
        self.status = self.process.returncode
        return output

    def summary(self, how=signal.SIGINT, status=0):
        output = self.end(how)
        assert self.status == status, self.messages
        return summary_of(output or self.messages.splitlines()[-1])

    def helpers(self):
        with open(f"/proc/{self.process.pid}/task/{self.process.pid}/children") as children:
            return [int(child) for child in children.read().split()]

    def identity(self):
        """The effective user and the permitted capabilities of each thread."""
        found = set()
        for thread in os.listdir(f"/proc/{self.process.pid}/task"):
            try:
                with open(f"/proc/{self.process.pid}/task/{thread}/status") as status:
                    fields = {name: values for name, *values in map(str.split, status)}
            except (FileNotFoundError, ProcessLookupError):
                continue  # Each file has its own writing thread, which ends with it.
            found.add((int(fields["Uid:"][1]), int(fields["CapPrm:"][0], 16)))
        return found


class Machine:
    def __init__(self, keeper, folder):
        self.enter = ["nsenter", f"--target={keeper.pid}", "--net", "--mount", "env", f"--chdir={folder}"]
        self.started = []

    def run(self, *command, **options):
        command = [*self.enter, *map(str, command)]
        return subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE, **options)

    def shell(self, script):
        result = self.run("sh", "-ec", script)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def start(self, *command, ready, stdout=subprocess.PIPE):
        command = [*self.enter, *map(str, command)]
        self.started.append(subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=stdout, stderr=subprocess.PIPE))
        return Running(self.started[-1], ready)

    def capture(self, *arguments, under=(), **options):
        command = [*under, FABSCOPE, "capture", "--json", "--duration", PATIENCE, *arguments]
        return self.start(*command, ready="capturing on", **options)

    def send(self, frames, interface="wire"):
        stream = b"".join(struct.pack("I", len(frame)) + frame for frame in frames)
        # On one processor, so that they keep their order.
        pinned = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
        subprocess.run([*self.enter, *pinned, sys.executable, "-c", SEND, interface], input=stream, check=True)


def make_devices(folder):
    (folder / "class" / "net").mkdir(parents=True)
    for name, (driver, link_layer, interface) in DEVICES.items():
        device = folder / "class" / "infiniband" / name
        (device / "ports" / "1").mkdir(parents=True)
        (device / "ports" / "1" / "link_layer").write_text(link_layer + "\n")
        (device / "ports" / "1" / "state").write_text("4: ACTIVE\n")
        if not driver:
            (device / "parent").write_text(interface + "\n")
            continue
        function = folder / "class" / "pci" / f"0000:{list(DEVICES).index(name):02x}:00.0"
        (function / "net" / (interface or "ib" + name)).mkdir(parents=True)
        for width in "current_link_width", "max_link_width":
            (function / width).write_text("16\n")
        (device / "device").symlink_to(f"../../pci/{function.name}")
        (device / "device" / "driver").symlink_to(driver)


@contextlib.contextmanager
def machine(folder):
    assert os.geteuid() == 0, "the tests of live capture need root, to make namespaces and to give it up"
    make_devices(folder)
    command = ["unshare", "--net", "--mount", "sh", "-ec", SET_UP]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=folder) as keeper:
        read_until(keeper.stdout, "up")
        lab = Machine(keeper, folder)
        try:
            yield lab
        finally:
            for process in lab.started:
                process.kill()
                process.wait()


class Adapter:
    """The fake libibverbs and mstflint, with traffic of (nanoseconds, frame) or of frames."""

    def __init__(self, folder, traffic, version="4.21.0"):
        assert FAKE_ADAPTER.exists(), "build the target test_helpers"
        self.folder = folder / "adapter"
        self.folder.mkdir()
        (self.folder / "traffic").write_bytes(craft.pcap(traffic, nanoseconds=True))
        (self.folder / "log").touch()
        (self.folder / "ccmdif.so").symlink_to(FAKE_ADAPTER)
        (self.folder / "tools_version.py").write_text(f'MSTFLINT_VERSION_STR="mstflint {version}"\n')

    def environment(self, **settings):
        """A prefix for a command."""
        return [
            "env",
            f"LD_PRELOAD={FAKE_ADAPTER}",
            f"FAKE_ADAPTER={self.folder}",
            f"FABSCOPE_MSTFLINT={self.folder / 'ccmdif.so'}",
            *(f"FAKE_ADAPTER_{name.upper()}={value}" for name, value in settings.items()),
        ]

    def calls(self):
        lines = (self.folder / "log").read_text().splitlines()
        assert not [line for line in lines if line.startswith("VIOLATION")]
        return lines

    def is_attached(self):
        return any(struct.unpack("3I", (self.folder / "state").read_bytes())[1:])
