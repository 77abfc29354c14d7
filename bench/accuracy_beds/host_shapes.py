"""Made-up hosts of the shapes that sites run, and how a kernel would show them in sysfs."""

import os
import random
import shutil
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Driver:
    """Each counter that the bed moves, by its part in the story. Those from ethtool are planted in hw_counters."""

    name: str
    counters: dict[str, str]


PMA = {"packets": "counters/port_rcv_packets", "sent": "counters/port_xmit_packets", "downs": "counters/link_downed"}
PMA |= {"errors": "counters/symbol_error", "waits": "counters/port_xmit_wait", "words": "counters/port_xmit_data"}
MLX5 = {"resends": "hw_counters/packet_seq_err", "timeouts": "hw_counters/local_ack_timeout_err"}
MLX5_IB = Driver("mlx5_core", PMA | MLX5 | {"rnr": "hw_counters/out_of_buffer"})
MLX5_ROCE = Driver(
    "mlx5_core",
    MLX5_IB.counters
    | {"downs": "hw_counters/link_down_events_phy", "errors": "hw_counters/rx_crc_errors_phy"}
    | {"cnps": "hw_counters/rp_cnp_handled", "marks": "hw_counters/np_ecn_marked_roce_packets"}
    | {"paused": "hw_counters/rx_prio3_pause_duration", "pausing": "hw_counters/tx_prio3_pause_duration"}
    | {"icrc": "hw_counters/rx_icrc_encapsulated", "discards": "hw_counters/rx_discards_phy"},
)


def in_hw_counters(driver: str, **counters: str) -> Driver:
    return Driver(driver, {part: f"hw_counters/{name}" for part, name in counters.items()})


BNXT = in_hw_counters(
    "bnxt_en",
    packets="rx_pkts",
    sent="tx_pkts",
    downs="link_down_events",
    errors="rx_fcs_err_frames",
    resends="seq_err_naks_rcvd",
    timeouts="to_retransmits",
    cnps="rx_cnp_pkts",
    paused="pfc_pri3_rx_duration_us",
    pausing="pfc_pri3_tx_duration_us",
    discards="rx_roce_discards",
)
IRDMA = in_hw_counters("ice", packets="ip4InPkts", sent="ip4OutPkts", cnps="cnpHandled", marks="RxECNMrkd")
EFA = in_hw_counters("efa", packets="rx_pkts", sent="tx_pkts", sprayed="retrans_pkts")
HFI1 = Driver("hfi1", PMA | {"resends": "hw_counters/RcSeqNak", "timeouts": "hw_counters/RcTimeOut"})
RATES = {25: "1X EDR", 50: "1X HDR", 100: "4X EDR", 200: "4X HDR", 400: "4X NDR", 800: "4X XDR"}


@dataclass
class Function:
    """A PCI function with one RDMA port."""

    name: str
    pci: str
    driver: Driver
    board: str
    gigabits: int
    link_layer: str = "InfiniBand"
    rate_name: str = ""
    # A rail carries the jobs' RDMA traffic.
    is_rail: bool = False
    is_up: bool = True
    is_enabled: bool = True
    has_address: bool = False
    mtu: int = 9000
    manager_lid: int = 1
    master: str = ""
    members: dict[str, bool] = field(default_factory=dict)
    parent: str = ""
    # Lanes and GT/s: the card's best, its slot's best, and what the bridge above has trained to.
    card: tuple[int, int] = (16, 32)
    slot: tuple[int, int] = (16, 32)
    uplink_lanes: int = 16
    card_id: str = ""
    is_in_pod: bool = False
    has_verbs: bool = True
    driver_loads: int = 1
    counts: dict[str, int] = field(default_factory=dict)

    def count(self, part: str, increase: float) -> None:
        self.counts[part] = self.counts.get(part, 0) + int(increase)


def guid(text: str) -> str:
    return "a088:c203:00" + text[5:7] + ":" + text[8:10] + "0" + text[-1]


def interface_files(net: str, function: Function, is_up: bool) -> dict[str, object]:
    return {
        f"{net}/mtu": function.mtu,
        f"{net}/ifindex": 100 * function.driver_loads,
        f"{net}/flags": "0x1003" if function.is_enabled else "0x1002",
        f"{net}/operstate": "up" if is_up else "down",
        f"{net}/speed": function.gigabits * 1000 if is_up else -1,
        f"{net}/carrier_down_count": function.counts.get("carrier", 0),
    }


def ethernet_files(function: Function, device: str, port: str) -> dict[str, object]:
    """A Path is the target of a link."""
    files: dict[str, object] = {f"{port}/gids/{index}": ":".join(["0000"] * 8) for index in range(4)}
    if function.is_in_pod:
        return files
    own = "en" + function.pci[5:].replace(":", "s").replace(".", "f")
    files |= interface_files(f"{device}/net/{own}", function, function.is_up)
    files[f"class/net/{own}"] = Path(f"{device}/net/{own}")
    if function.master:
        files[f"{device}/net/{own}/master"] = Path(f"class/net/{function.master}")
        files[f"class/net/{function.master}/bonding/mode"] = "802.3ad 4"
        files[f"class/net/{function.master}/lower_{own}"] = Path(f"{device}/net/{own}")
    for member, is_up in function.members.items():
        files |= interface_files(f"class/net/{member}", function, is_up and function.is_up)
        files[f"class/net/{function.master}/lower_{member}"] = Path(f"class/net/{member}")
    gids = ["fe80::" + guid(function.pci)[10:]] if function.is_enabled else []
    gids += [f"::ffff:10.{int(function.pci[5:7], 16)}.{function.pci[-1]}.7"] if function.has_address else []
    for index in range(2 * len(gids)):
        files[f"{port}/gids/{index}"] = gids[index // 2]
        files[f"{port}/gid_attrs/types/{index}"] = ("IB/RoCE v1", "RoCE v2")[index % 2]
        files[f"{port}/gid_attrs/ndevs/{index}"] = function.master or own
    return files


def files_of(function: Function) -> dict[str, object]:
    bus = function.pci[5:7]
    root, switch, slot = f"devices/00{bus}:00:01.0", f"00{bus}:01:00.0", f"00{bus}:02:00.0"
    above = f"{root}/{switch}/{slot}"
    device = f"{above}/{function.pci}"
    own, is_ethernet = f"{device}/infiniband/{function.name}", function.link_layer == "Ethernet"
    port = f"{own}/ports/1"
    files: dict[str, object] = {
        f"class/infiniband/{function.name}": Path(own),
        f"{own}/device": Path(device),
        f"{device}/driver": Path(f"drivers/{function.driver.name}"),
        f"{own}/node_desc": f"gpu7 {function.name}",
        f"{own}/node_guid": "0000:0000:0000:0000" if function.parent else guid(function.pci),
        f"{own}/sys_image_guid": guid(function.card_id or function.pci[:-1] + "0"),
        f"{own}/board_id": function.board,
        f"{port}/link_layer": function.link_layer,
        f"{port}/state": "4: ACTIVE" if function.is_up else "1: DOWN",
    }
    if function.has_verbs:
        files[f"class/infiniband_verbs/uverbs{int(guid(function.pci)[10:].replace(':', ''), 16)}/ibdev"] = function.name
    if function.parent:
        return files | {f"{device}/physfn": Path(f"{above}/{function.parent}")}
    is_polling = function.is_enabled and not is_ethernet
    files[f"{port}/phys_state"] = "5: LinkUp" if function.is_up else "2: Polling" if is_polling else "3: Disabled"
    rate = f"{function.gigabits} Gb/sec ({function.rate_name or RATES[function.gigabits]})"
    files[f"{port}/rate"] = rate if function.is_up else "40 Gb/sec (4X QDR)"
    files |= {f"{port}/{name}": function.counts.get(part, 0) for part, name in function.driver.counters.items()}
    trained = min(function.card[0], function.slot[0]), min(function.card[1], function.slot[1])
    uplink = function.uplink_lanes, function.slot[1]
    ends = [(device, trained, function.card), (above, trained, function.slot)]
    for folder, now, best in ends + [(end, uplink, (16, function.slot[1])) for end in (root, f"{root}/{switch}")]:
        for limit, (lanes, speed) in ("current", now), ("max", best):
            files |= {f"{folder}/{limit}_link_width": lanes, f"{folder}/{limit}_link_speed": f"{speed}.0 GT/s PCIe"}
    if is_ethernet:
        return files | ethernet_files(function, device, port)
    if function.link_layer == "InfiniBand":
        files[f"{device}/net/ib{bus}/ifindex"] = 100 * function.driver_loads
        files |= {f"{port}/lid": "0x" + bus if function.is_up else "0xffff", f"{port}/sm_lid": function.manager_lid}
    if function.gigabits == 800:
        planes = f"class/infiniband/smi{function.pci[5:7]}"
        files |= {f"{planes}/device": Path(device), f"{planes}/node_guid": guid(function.pci)}
        for plane in range(1, 5):
            files[f"{planes}/ports/{plane}/state"] = files[f"{port}/state"]
            files |= {f"{planes}/ports/{plane}/rate": "200 Gb/sec (1X XDR)", f"{planes}/ports/{plane}/lid": "0x" + bus}
    return files


class Tree:
    """Writes only what has changed."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.files: dict[str, object] = {}
        self.made: set[str] = set()

    def show(self, functions: list[Function]) -> None:
        files = {name: value for function in functions for name, value in files_of(function).items()}
        for name in self.files.keys() - files.keys():
            (self.folder / name).unlink(missing_ok=True)
            if name.startswith("class/infiniband/smi") and name.endswith("/device"):
                shutil.rmtree((self.folder / name).parent)
                self.made.clear()
        for name, value in files.items():
            if self.files.get(name) == value:
                continue
            path = f"{self.folder}/{name}"
            if (parent := os.path.dirname(path)) not in self.made:
                os.makedirs(parent, exist_ok=True)
                self.made.add(parent)
            if isinstance(value, Path):
                Path(path).unlink(missing_ok=True)
                os.symlink(self.folder / value, path)
            else:
                with open(path, "wb", buffering=0) as file:
                    file.write(f"{value}\n".encode())
        self.files = files


def rails(count: int, prefix: str, driver: Driver, gigabits: int, link_layer: str = "InfiniBand") -> list[Function]:
    made = [Function(f"{prefix}{n}", f"0000:{16 + n}:00.0", driver, "RAIL", gigabits, link_layer) for n in range(count)]
    for rail in made:
        rail.is_rail, rail.has_address = True, link_layer == "Ethernet"
    return made


def front_end(dice: random.Random) -> list[Function]:
    """The ports that a host has besides its rails."""

    def port(bus: int, function: int) -> Function:
        name = f"mlx5_{bus + function}"
        return Function(name, f"0000:{bus}:00.{function}", MLX5_ROCE, "FRONT", 100, "Ethernet", mtu=1500)

    ports = [port(bus, function) for bus in (80, 90) for function in (0, 1)]
    layout = dice.choice(["none", "one cable", "one on each card", "hardware bond", "bond over two cards"])
    if layout == "none":
        return []
    ports[0].has_address = True
    if layout == "hardware bond":
        ports[0].name, ports[0].master, ports[0].members = "mlx5_bond_0", "bond0", {"second0": True}
        return ports[:1]
    for spare in ports[1:] if layout == "one cable" else ports[1::2]:
        spare.is_up, spare.is_enabled = False, dice.random() < 0.5
    if layout == "bond over two cards":
        ports[0].master = ports[2].master = "bond0"
    ports[2].has_address = layout == "one on each card"
    return ports


def infiniband_gpu(dice: random.Random) -> list[Function]:
    made = rails(dice.choice([4, 8]), "mlx5_", MLX5_IB, dice.choice([200, 400, 400, 800]))
    for rail in made:
        rail.card = rail.slot = 16, 64 if rail.gigabits == 800 else 32
    # Storage has a subnet of its own, and may have the same cards.
    board = dice.choice(["RAIL", "STORAGE"])
    for bus in dice.choice([(), (60, 61)]):
        made.append(Function(f"mlx5_{bus}", f"0000:{bus}:00.0", MLX5_IB, board, 100, manager_lid=9))
    return made + front_end(dice)


def roce_gpu(dice: random.Random) -> list[Function]:
    prefix, driver = dice.choice([("mlx5_", MLX5_ROCE), ("bnxt_re", BNXT)])
    return rails(dice.choice([4, 8]), prefix, driver, 400, "Ethernet") + front_end(dice)


def kubernetes(dice: random.Random) -> list[Function]:
    made = rails(4, "mlx5_", MLX5_ROCE, 200, "Ethernet")
    has_address = dice.random() < 0.5
    for rail in made[:]:
        rail.has_address = has_address
        for number in range(1, dice.randint(2, 5)):
            name, pci = f"{rail.name}v{number}", rail.pci[:-1] + str(number)
            made.append(Function(name, pci, MLX5_ROCE, "RAIL", 200, "Ethernet", parent=rail.pci))
    return made


def pod(dice: random.Random) -> list[Function]:
    made = rails(4, "mlx5_", MLX5_ROCE, 400, "Ethernet")
    for rail in made[1:]:
        rail.is_in_pod = True
    return made


def dual_port(dice: random.Random) -> list[Function]:
    """A CPU node, whose card may be newer than its slot."""
    (rail,) = rails(1, "mlx5_", MLX5_IB, dice.choice([100, 200]))
    second = Function("mlx5_1", rail.pci[:-1] + "1", MLX5_IB, "RAIL", 100, is_up=False, is_enabled=dice.random() < 0.5)
    rail.card = second.card = 16, 16
    rail.slot = second.slot = 16, dice.choice([8, 16])
    return [rail, second]


def socket_direct(dice: random.Random) -> list[Function]:
    halves = rails(2, "mlx5_", MLX5_IB, 200)
    for half in halves:
        half.card, half.slot, half.card_id = (16, 16), (16, 8), halves[0].pci
    return halves


def bonded_storage(dice: random.Random) -> list[Function]:
    (bond,) = rails(1, "mlx5_bond_", MLX5_ROCE, dice.choice([25, 100]), "Ethernet")
    bond.master, bond.members = "bond0", {"second0": True}
    return [bond]


SHAPES: dict[str, Callable[[random.Random], list[Function]]] = {
    "InfiniBand GPU": infiniband_gpu,
    "RoCE GPU": roce_gpu,
    "Kubernetes": kubernetes,
    "pod": pod,
    "dual-port": dual_port,
    "Socket Direct": socket_direct,
    "bonded": bonded_storage,
    "Intel": lambda dice: rails(dice.choice([1, 2]), "irdma", IRDMA, dice.choice([25, 100]), "Ethernet"),
    "EFA": lambda dice: rails(dice.choice([1, 4]), "rdmap", EFA, 100, "Unknown"),
    "Omni-Path": lambda dice: rails(dice.choice([1, 2]), "hfi1_", HFI1, 100),
}
