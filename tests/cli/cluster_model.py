"""A made-up cluster of three roles. One host of each is a sysfs tree that `collect` reads, and the rest are copies
of its snapshot with their own names, addresses and counters."""

import json
import random
import struct
import subprocess
from datetime import datetime, timedelta, timezone

from host_model import Host, link, pcie, write
from tool import FABSCOPE

DEFAULT_DSCP_MAP = "".join(str(dscp // 8) for dscp in range(64))
QOS = {"trust": "dscp", "dscp_priorities": DEFAULT_DSCP_MAP, "pfc_mask": 8}
QOS |= {"ecn_notification_mask": 255, "ecn_reaction_mask": 255}
# A ConnectX-7 on RoCE has about a hundred.
FURTHER_COUNTERS = [f"{way}_prio{n}_{what}" for way in ("rx", "tx") for n in range(8) for what in ("pause", "packets")]
FURTHER_COUNTERS += [f"vendor_counter_number_{number}" for number in range(56)]
ACS_ON = 0x1D


def config_space(folder, acs=None, readable=True):
    """Error reporting comes first among the extended capabilities, and then ACS."""
    space = bytearray(4096)
    space[0x34] = 0x60
    struct.pack_into("<BBxxxxxxH", space, 0x60, 0x10, 0, 5 << 12)
    struct.pack_into("<I", space, 0x100, 0x0001 | (0 if acs is None else 0x170) << 20)
    struct.pack_into("<IHH", space, 0x170, 0x000D, 0x5F, acs or 0)
    (folder / "config").write_bytes(space if readable else space[:64])


class Server(Host):
    """With what lies around the adapters: the PCI bus, GPUs, the kernel's modules."""

    def __init__(self, folder, product=None):
        super().__init__(folder)
        write(self.sys, devices__system__cpu__modalias="cpu:type:x86,ven0000fam0006mod008F:feature:,0000,0001")
        write(self.sys / "devices/system/node", node0__cpulist="0-55", node1__cpulist="56-111", online="0-1")
        write(folder, proc__sys__kernel__osrelease="5.15.0-119-generic")
        (self.sys / "class").mkdir()
        if product:
            write(self.sys, class__dmi__id__product_name=product)

    def on_bus(self, folder, pci_class, acs=None, **attributes):
        write(folder, **{"class": pci_class}, **attributes)
        config_space(folder, acs)
        link(self.sys / "bus/pci/devices" / folder.name, folder)

    def add(self, *arguments, **options):
        adapter = super().add(*arguments, **options)
        self.on_bus(adapter.root_port, "0x060400", acs=ACS_ON)
        self.on_bus(adapter.switch, "0x060400")
        self.on_bus(adapter.slot, "0x060400", acs=0)
        self.on_bus(adapter.device, "0x020000", numa_node=(adapter.bus - 1) // 4 % 2, iommu_group__type="identity")
        write(adapter.folder, fw_ver="28.39.3004")
        return adapter

    def add_gpu(self, adapter):
        """On that adapter's switch."""
        port = adapter.slot.with_name(f"00{adapter.bus:02x}:02:01.0")
        gpu = port / f"00{adapter.bus:02x}:04:00.0"
        self.on_bus(port, "0x060400", acs=0)
        self.on_bus(gpu, "0x030200", vendor="0x10de", device="0x2330", numa_node=(adapter.bus - 1) // 4 % 2)
        write(gpu, iommu_group__type="identity")
        pcie(gpu, now=(16, 2))
        link(gpu / "driver", "nvidia")
        write(self.sys / "module", nvidia__version="550.90.07", nvidia__taint="POE", nvidia_peermem__version="550")
        return gpu

    def collect(self, *arguments):
        command = [FABSCOPE, "collect", "--sysfs", self.sys, *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=True, timeout=60).stdout


def gpu_server(folder, **port):
    server = Server(folder, "GPU-8")
    server.adapters = server.rails(8, **{"ethernet": True, "packets": 10**9} | port)
    server.gpus = [server.add_gpu(adapter) for adapter in server.adapters]
    return server


def storage_server(folder):
    server = Server(folder)
    server.rails(2, rate=200, packets=10**9)
    return server


def login_server(folder):
    """The same card as the others, at a lower rate and with a smaller MTU, and a spare port."""
    server = Server(folder)
    adapter = server.add(ethernet=True, rate=100, packets=1000)
    write(adapter.port.interface, mtu=1500)
    write(adapter.folder, fw_ver="28.36.1010")
    adapter.add_port(2, ethernet=True, up=False, address=False)
    return server


def merged(text):
    """The lines of one snapshot, as one document."""

    def merge(into, part):
        for key, value in part.items():
            into[key] = merge(into.get(key, {}), value) if isinstance(value, dict) else value
        return into

    whole = {}
    for line in text.splitlines():
        merge(whole, json.loads(line))
    return whole


def lines_of(snapshot):
    """One for each adapter, and one for the rest."""
    head = {key: snapshot[key] for key in ("fabscope", "schema", "name", "at")}
    rest = {key: value for key, value in snapshot.items() if key not in (*head, "line", "lines", "adapters")}
    parts = [{"adapters": {name: adapter}} for name, adapter in snapshot.get("adapters", {}).items()] + [rest]
    numbered = (head | {"line": number, "lines": len(parts)} | part for number, part in enumerate(parts, 1))
    return [json.dumps(line, separators=(",", ":")) + "\n" for line in numbered]


def ports_of(snapshot):
    return [adapter["ports"]["1"] for adapter in snapshot["adapters"].values()]


def stamp(time):
    return time.strftime("%Y-%m-%dT%H:%M:%S.%fZ")


class Cluster:
    """`hosts` maps names to snapshots. Each 32 GPU servers have a leaf for each rail."""

    def __init__(self, folder, seed=1):
        self.random = random.Random(seed)
        makers = {"gpu": gpu_server, "stor": storage_server, "login": login_server}
        self.templates = {role: json.dumps(merged(make(folder / role).collect())) for role, make in makers.items()}
        self.hosts = {}
        self.made = 0

    def make(self, role, name, further_counters=()):
        self.made += 1
        snapshot = json.loads(self.templates[role])
        now = datetime.now(timezone.utc)
        booted = now - timedelta(days=self.random.uniform(1, 90))
        snapshot |= {"name": name, "at": stamp(now), "booted": stamp(booted), "boot_id": f"boot-{self.made}"}
        for rail, adapter in enumerate(snapshot["adapters"].values()):
            adapter["guid"] = adapter["system_guid"] = f"0x0200{self.made:08x}{rail:04x}"
            adapter["description"] = f"{name} mlx5_{rail}"
            port = adapter["ports"]["1"]
            packets = int(10 ** self.random.uniform(9, 13))
            port["counters"] |= dict.fromkeys(further_counters, 0) | {
                "port_rcv_packets": packets,
                "packet_seq_err": int(packets * 10 ** self.random.uniform(-10, -8)),
                "local_ack_timeout_err": self.random.choice([0, 0, 3, 40]),
                "symbol_error": self.random.choice([0, 0, 0, 2, 17]),
                "link_downed": self.random.choice([0, 0, 1]),
            }
            for gid in port.get("gids", {}).values():
                if not gid["address"].startswith("fe80"):
                    gid["address"] = f"10.{rail}.{self.made // 250}.{self.made % 250 + 1}"
            if role == "gpu":
                port["qos"] = dict(QOS)
                port["neighbours"] = {
                    "0": {"system": f"leaf{(self.made - 1) // 32}-{rail}", "port": f"swp{self.made % 32}"}
                }
        return snapshot

    def add(self, role, count, stem=None):
        """Gives the new snapshots."""
        first = len(self.hosts) + 1 if stem else 1
        new = [self.make(role, f"{stem or role}{number:04}") for number in range(first, first + count)]
        self.hosts |= {snapshot["name"]: snapshot for snapshot in new}
        return new

    def lines(self):
        return [line for snapshot in self.hosts.values() for line in lines_of(snapshot)]

    def save(self, path):
        path.write_text("".join(self.lines()))
        return path


def set_on_ports(snapshot, rails=slice(None), **values):
    for port in ports_of(snapshot)[rails]:
        port |= values


def set_qos(snapshot, **values):
    for port in ports_of(snapshot):
        port["qos"] |= values


def shift_gids(snapshot, by=2):
    for port in ports_of(snapshot):
        port["gids"] = {str(int(index) + by * (int(index) > 1)): gid for index, gid in port["gids"].items()}


def lose_card(snapshot, rail=1):
    """The kernel numbers the rest anew."""
    adapters = list(snapshot["adapters"].values())
    del snapshot["pci"][adapters.pop(rail)["pci_address"]]
    snapshot["adapters"] = {f"mlx5_{number}": adapter for number, adapter in enumerate(adapters)}


def lose_address(snapshot):
    port = ports_of(snapshot)[2]
    port["gids"] = {index: gid for index, gid in port["gids"].items() if gid["address"].startswith("fe80")}


def never_come_up(snapshot, rail=1):
    port = ports_of(snapshot)[rail]
    port |= {"state": "DOWN", "physical_state": "Disabled", "gids": {}, "neighbours": {}}
    port["counters"] = dict.fromkeys(port["counters"], 0)


def narrow_slots(snapshot):
    """As a BIOS that is set to an older generation leaves them, so that no link is below its best."""
    for adapter in snapshot["adapters"].values():
        for end in (adapter["pcie"], *adapter["bridges"].values()):
            end |= {"gigatransfers": 8.0, "max_gigatransfers": 8.0}


def cross_cables(snapshot):
    one, other = ports_of(snapshot)[2:4]
    one["neighbours"], other["neighbours"] = other["neighbours"], one["neighbours"]


def count(snapshot, **totals):
    ports_of(snapshot)[0]["counters"] |= totals


def set_on_adapters(snapshot, **values):
    for adapter in snapshot["adapters"].values():
        adapter |= values


def functions_of(snapshot, kind):
    return {address: function for address, function in snapshot["pci"].items() if function["type"] == kind}


def lose_gpu(snapshot):
    del snapshot["pci"][list(functions_of(snapshot, "gpu"))[5]]


def lose_all_gpus(snapshot):
    for address in functions_of(snapshot, "gpu"):
        del snapshot["pci"][address]


def set_on_gpus(snapshot, gpus=slice(None), **values):
    for gpu in list(functions_of(snapshot, "gpu").values())[gpus]:
        gpu |= values


def tag(snapshot, rails=slice(None)):
    for port in ports_of(snapshot)[rails]:
        port["gids"]["3"]["interface"] += ".100"


def turn_on_acs(snapshot):
    for bridge in functions_of(snapshot, "bridge").values():
        bridge["has_acs_redirect"] = True


SLOW = {"bits_per_second": 200 * 10**9, "rate": {"lanes": 4, "speed": "HDR"}}
# For each: the role, what plants it, and the finding's severity, kind and a part of its summary.
ODDITIES = {
    "every rail slow": ("gpu", lambda s: set_on_ports(s, **SLOW), "warning link-degraded", "200 Gb/s"),
    "one rail slow": ("gpu", lambda s: set_on_ports(s, slice(3, 4), **SLOW), "warning link-degraded", "mlx5_3:1"),
    "gid index": ("gpu", shift_gids, "warning host-config", "is 5, but 3 on similar hosts"),
    "mtu": ("gpu", lambda s: set_on_ports(s, interface_mtu=1500), "warning host-config", "is 1024"),
    "interface mtu": ("gpu", lambda s: set_on_ports(s, interface_mtu=4200), "info host-config", "is 4200"),
    "lost card": ("gpu", lose_card, "critical port-down", "0002:03:00.0"),
    "lost last card": ("gpu", lambda s: lose_card(s, 7), "critical port-down", "0008:03:00.0"),
    "no driver": ("gpu", lambda s: s.pop("adapters"), "critical port-down", "ports is 0"),
    "never up": ("gpu", never_come_up, "critical port-down", "mlx5_1:1"),
    "no address": ("gpu", lose_address, "warning host-config", "mlx5_2:1"),
    "firmware": ("gpu", lambda s: set_on_adapters(s, firmware="28.36.1010"), "info mixed-firmware", "28.36.1010"),
    "driver": ("gpu", lambda s: set_on_adapters(s, driver_version="24.10"), "info host-config", "24.10"),
    "kernel": ("gpu", lambda s: s["machine"].update(kernel="6.8.0"), "info host-config", "6.8.0"),
    "pcie": ("gpu", narrow_slots, "warning host-config", "x16 at 8 GT/s"),
    "pfc off": ("gpu", lambda s: set_qos(s, pfc_mask=0), "warning host-config", "is off"),
    "trust": ("gpu", lambda s: set_qos(s, trust="pcp"), "warning host-config", "lossless priority 3"),
    "ecn off": ("gpu", lambda s: set_qos(s, ecn_reaction_mask=0), "warning host-config", "ECN"),
    "crossed cables": ("gpu", cross_cables, "warning link-miswired", "mlx5_[2-3]:1"),
    "retransmissions": (
        "gpu",
        lambda s: count(s, packet_seq_err=10**7, port_rcv_packets=10**11),
        "warning packet-loss",
        "retransmissions",
    ),
    "lost gpu": ("gpu", lose_gpu, "warning host-config", "GPUs is 7"),
    "acs": ("gpu", turn_on_acs, "warning host-config", "ACS"),
    "no gpus": ("gpu", lose_all_gpus, "warning host-config", "GPUs is 0"),
    "gpu without driver": ("gpu", lambda s: set_on_gpus(s, slice(1), driver=""), "warning host-config", "driver is 7"),
    "narrow gpus": ("gpu", lambda s: set_on_gpus(s, lanes=4), "warning host-config", "is x4"),
    "vlan": ("gpu", lambda s: tag(s, slice(1)), "warning host-config", "VLAN of mlx5_0:1"),
    "iommu": ("gpu", lambda s: set_on_gpus(s, is_translated=True), "warning host-config", "IOMMU"),
    "no peermem": ("gpu", lambda s: s["machine"].update(has_peer_memory=False), "warning host-config", "GPU memory"),
    "slow storage": (
        "stor",
        lambda s: set_on_ports(s, bits_per_second=10**11, rate={"lanes": 4, "speed": "EDR"}),
        "warning link-degraded",
        "100 Gb/s",
    ),
    "half a storage server": ("stor", lose_card, "critical port-down", "ports is 1"),
    "ethernet for infiniband": (
        "stor",
        lambda s: set_on_ports(s, slice(1), link_layer="ethernet", state="DOWN"),
        "critical host-config",
        "link layer",
    ),
    "another subnet": (
        "stor",
        lambda s: set_on_ports(s, slice(1), manager_lid=9),
        "warning link-miswired",
        "subnet of mlx5_0:1",
    ),
    "symbol errors": (
        "stor",
        lambda s: count(s, symbol_error=40000, port_rcv_packets=10**10),
        "warning link-errors",
        "mlx5_0:1",
    ),
    "slow login": (
        "login",
        lambda s: set_on_ports(s, bits_per_second=25 * 10**9),
        "warning link-degraded",
        "25 Gb/s",
    ),
}
