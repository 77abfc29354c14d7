"""A made-up host, laid out as the kernel lays out /sys, and a health check that runs on it as time passes."""

import re
import shutil
from datetime import datetime, timedelta

from tool import check, run

RATES = {10: "4X SDR", 25: "1X EDR", 40: "4X QDR", 100: "2X HDR", 200: "4X HDR", 400: "4X NDR", 800: "4X XDR"}
PMA = "symbol_error link_downed link_error_recovery port_rcv_packets port_xmit_wait port_xmit_data".split()
MLX5 = "packet_seq_err local_ack_timeout_err".split()
NO_GID = ":".join(["0000"] * 8)


def write(folder, **files):
    """Two underscores in a name stand for a slash."""
    for name, value in files.items():
        path = folder / name.replace("__", "/")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{value}\n")


def link(path, target):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    path.symlink_to(target)


def pcie(folder, now=(16, 32), best=(16, 32)):
    for limit, (lanes, speed) in ("current", now), ("max", best):
        write(folder, **{f"{limit}_link_width": lanes, f"{limit}_link_speed": f"{speed}.0 GT/s PCIe"})


class Port:
    def __init__(self, adapter, number, ethernet, rate, up, address, packets, gid_index=0):
        self.folder = adapter.folder / "ports" / str(number)
        self.ethernet = ethernet
        self.address = f"::ffff:10.{adapter.bus}.{adapter.function}.{number}"
        write(self.folder, link_layer="Ethernet" if ethernet else "InfiniBand", lid=0 if ethernet else 7, sm_lid=1)
        self.set(up, rate)
        self.totals = {}
        self.count(**dict.fromkeys(PMA + MLX5, 0) | {"port_rcv_packets": packets})
        if ethernet:
            self.interface = adapter.host.interface(adapter.device, f"en{adapter.bus}f{adapter.function}p{number}")
            write(self.interface, dev_port=number - 1)
            self.set_gids(address, gid_index)

    def set(self, up=True, rate=400, physical=None):
        physical = physical or ("5: LinkUp" if up else "3: Disabled" if self.ethernet else "2: Polling")
        write(self.folder, state="4: ACTIVE" if up else "1: DOWN", phys_state=physical)
        write(self.folder, rate=f"{rate} Gb/sec ({RATES[rate]})")

    def set_gids(self, address, first=0, interface=None):
        """`address` is None where another namespace has all the entries."""
        gids = [] if address is None else ["fe80::7"] + [self.address] * address
        write(self.folder, **{f"gids__{index}": NO_GID for index in range(first + 6)})
        for index in range(2 * len(gids)):
            write(self.folder / "gids", **{str(first + index): gids[index // 2]})
            write(self.folder / "gid_attrs/types", **{str(first + index): ("IB/RoCE v1", "RoCE v2")[index % 2]})
            write(self.folder / "gid_attrs/ndevs", **{str(first + index): interface or self.interface.name})

    def count(self, **increases):
        """ethtool's counters are planted among the hw_counters, which feed the same table."""
        for name, increase in increases.items():
            self.totals[name] = self.totals.get(name, 0) + int(increase)
            folder = self.folder / ("counters" if name in PMA else "hw_counters")
            write(self.interface if name == "carrier_down_count" else folder, **{name: self.totals[name]})

    def reset(self, **totals):
        names, self.totals = self.totals, {}
        self.count(**dict.fromkeys(names, 0) | totals)

    def become(self, *counters):
        """The port of a driver that has only those counters."""
        for folder in ("counters", "hw_counters"):
            shutil.rmtree(self.folder / folder, ignore_errors=True)
        self.totals = {}
        self.count(**dict.fromkeys(counters, 0))


class Adapter:
    """Behind a PCIe switch of its own."""

    def __init__(self, host, name, bus, function, board):
        self.host, self.bus, self.function = host, bus, function
        self.root_port = host.sys / "devices" / f"00{bus:02x}:00:01.0"
        self.switch = self.root_port / f"00{bus:02x}:01:00.0"
        self.slot = self.switch / f"00{bus:02x}:02:00.0"
        self.device = self.slot / f"00{bus:02x}:03:00.{function}"
        for folder in (self.root_port, self.switch, self.slot, self.device):
            pcie(folder)
        write(self.device, vendor="0x15b3", device="0x1021")
        self.folder = self.device / "infiniband" / name
        write(self.folder, node_desc=f"gpu7.example.org {name}", hca_type="MT4129", board_id=board)
        write(self.folder, node_guid=f"0200:0000:{bus:04x}:{function:04x}", sys_image_guid=f"0200:0000:{bus:04x}:0000")
        (self.folder / "ports").mkdir()
        link(self.folder / "device", self.device)
        link(self.device / "driver", "mlx5_core")
        self.entry = host.sys / "class/infiniband" / name
        link(self.entry, self.folder)

    def add_port(self, number=1, ethernet=False, rate=400, up=True, address=True, packets=0, **more):
        self.port = Port(self, number, ethernet, rate, up, address, packets, **more)
        return self.port

    def rename(self, name):
        self.entry = self.entry.rename(self.entry.with_name(name))

    def remove(self):
        self.entry.unlink()
        shutil.rmtree(self.device)


class Host:
    def __init__(self, folder):
        self.sys, self.state, self.store = folder / "sys", folder / "state", folder / "host.db"
        self.buses = 0

    def add(self, name=None, board="RAIL", beside=None, function=0, has_port=True, **port):
        self.buses += beside is None
        bus = beside.bus if beside else self.buses
        adapter = Adapter(self, name or f"mlx5_{bus - 1 + 100 * function}", bus, function, board)
        if has_port:
            adapter.add_port(**port)
        return adapter

    def rails(self, count=8, **port):
        return [self.add(**port) for _ in range(count)]

    def virtual_function(self, parent, function, **port):
        adapter = self.add(beside=parent, function=function, ethernet=True, **port)
        link(adapter.device / "physfn", parent.device)
        return adapter

    def interface(self, device, name):
        folder = device / "net" / name
        write(folder, mtu=9000, ifindex=2, flags="0x1003", operstate="up", speed=25000, carrier_down_count=0)
        link(self.sys / "class/net" / name, folder)
        return folder

    def bond(self, *members):
        bond = self.interface(self.sys / "devices/virtual", "bond0")
        write(bond, bonding__mode="802.3ad 4")
        for member in members:
            link(bond / f"lower_{member.name}", member)
            link(member / "master", bond)

    def hardware_bond(self, name="mlx5_bond_0"):
        """The adapter, and its two members."""
        adapter = self.add(name, ethernet=True, rate=25)
        members = adapter.port.interface, self.interface(adapter.device.with_suffix(".1"), "second")
        self.bond(*members)
        adapter.port.set_gids(True, interface="bond0")
        return adapter, members

    def look(self, *arguments):
        return check("--sysfs", self.sys, *arguments)

    def check(self, *arguments, minutes=5, **options):
        """So long after the last."""

        def earlier(line):
            return f"time\t{(datetime.fromisoformat(line[1]) - timedelta(minutes=minutes)).isoformat()}"

        if self.state.exists():
            self.state.write_text(re.sub(r"(?m)^time\t([^.]*)", earlier, self.state.read_text()))
        return check("--sysfs", self.sys, "--state", self.state, *arguments, **options)

    def reboot(self):
        self.state.write_text(re.sub(r"(?m)^boot\t.*", "boot\tan-earlier-one", self.state.read_text()))

    def is_drained(self, *arguments):
        state = ["--state", self.state] if self.state.exists() else []
        hosts = run("check", "--sysfs", self.sys, "--format", "drain", *state, *arguments).stdout
        assert hosts in ("", "gpu7\n")
        return bool(hosts)

    def record(self, *arguments):
        return run("record", "--sysfs", self.sys, "--store", self.store, "--count", 1, *arguments)


def faults(verdict):
    """Warnings and critical findings, as "severity certainty kind subject"."""
    return [
        f"{each['severity']} {each['certainty']} {each['id'].replace('/gpu7/', ' ')}"
        for each in verdict["findings"]
        if each["severity"] != "info"
    ]


def notes(verdict):
    return [each["kind"] for each in verdict["findings"] if each["severity"] == "info"]


def skipped(verdict):
    return {each["check"] for each in verdict["coverage"]["skipped"]}
