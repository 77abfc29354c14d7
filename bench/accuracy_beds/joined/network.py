"""A fat tree of InfiniBand or RoCE: its shape, its routing, and the state of each link and host."""

import random
import runpy
from dataclasses import dataclass, field
from typing import Any

from measure import LAB

from ..scoring import cable

FABRIC_MODEL = runpy.run_path(str(LAB.parent / "tests" / "cli" / "fabric_model.py"))
# Switch ports, tiers of switches, and the counts of hosts to choose from.
SHAPES = ((8, 2, (16, 20, 24, 32)), (12, 2, (24, 30)), (6, 3, (18, 27)), (4, 3, (16,)))
FACTORY_DESCRIPTION = "MT4123 ConnectX6   Mellanox Technologies"
GEN4_GIGABITS_A_LANE = 15.75

# A node's name and a port. As part of a path, it is the port by which packets leave.
Port = tuple[str, int]


@dataclass(frozen=True)
class Rate:
    lanes: int
    speed: str
    gigabits: int


@dataclass(eq=False)
class Link:
    """`lower` is the end that is nearer to the hosts."""

    lower: Port
    upper: Port
    rate: Rate
    # By the port that receives the damaged bits.
    bit_error_rates: dict[Port, float] = field(default_factory=dict)
    link_downs: int = 0
    is_dead: bool = False

    @property
    def name(self) -> str:
        return cable(self.lower, self.upper)

    def far_from(self, port: Port) -> Port:
        return self.upper if port == self.lower else self.lower


@dataclass
class Host:
    pcie_lanes: int = 16
    # The share of its line rate that the adapter can take in, whatever its PCIe link.
    receive_share: float = 1
    mtu: int = 9000
    # The share of messages that find no receive buffer.
    unready_share: float = 0


class Network:
    def __init__(self, is_roce: bool, dice: random.Random) -> None:
        self.is_roce = is_roce
        self.rate = Rate(4, "EDR", 100) if is_roce else Rate(4, "HDR", 200)
        # Between the two readings of any counter.
        self.seconds = dice.choice([30, 60, 60, 300])
        radix, tiers, sizes = dice.choice(SHAPES)
        # The tests' tree gives the cabling and prints the files. Its routes to hosts are replaced.
        self.tree = FABRIC_MODEL["Tree"](dice.choice(sizes), radix, tiers)
        self.nodes: dict[str, Any] = dict(self.tree.nodes)
        self.cables: list[tuple[Port, Port]] = [((a, m), (b, n)) for a, m, b, n in self.tree.cables()]
        self.below = {name: {name} if node.is_host else set() for name, node in self.nodes.items()}
        for lower, upper in self.cables:
            self.below[upper[0]] |= self.below[lower[0]]
        self.repair()
        self.exits = {switch: self.shortest_exits(switch) for switch in self.tree.routes}
        self.route(dice)
        for name in self.hosts:
            if not is_roce and dice.random() < 0.15:
                self.nodes[name].description = FACTORY_DESCRIPTION

    def repair(self) -> None:
        self.links = [Link(lower, upper, self.rate) for lower, upper in self.cables]
        self.link_at = {port: link for link in self.links for port in (link.lower, link.upper)}
        self.hosts = {name: Host() for name, node in self.nodes.items() if node.is_host}

    def shortest_exits(self, switch: str) -> dict[str, list[int]]:
        """For each host: down if it is below the switch, and otherwise up."""
        up = [link.lower[1] for link in self.links if link.lower[0] == switch]
        down = [link for link in self.links if link.upper[0] == switch]
        return {
            host: [link.upper[1] for link in down if host in self.below[link.lower[0]]] or up for host in self.hosts
        }

    def route(self, dice: random.Random) -> None:
        """Fills the forwarding tables by D-mod-k, or by up/down with each switch's exits dealt out at random."""
        is_d_mod_k = dice.random() < 0.5
        for switch, exits in self.exits.items():
            stride = 1 if switch.startswith("leaf") else self.nodes[switch].ports // 2
            turns: dict[tuple[int, ...], int] = {}
            for number, host in dice.sample(list(enumerate(self.hosts)), len(self.hosts)):
                ports = tuple(exits[host])
                turns[ports] = turns.get(ports, -1) + 1
                turn = number // stride if is_d_mod_k else turns[ports]
                self.tree.routes[switch][self.nodes[host].lid] = ports[turn % len(ports)]

    def path(self, source: str, target: str, dice: random.Random) -> list[Port]:
        """On RoCE, each call is a new connection, which ECMP hashes afresh."""
        path = [(source, 1)]
        while (node := self.far(path[-1])[0]) != target:
            by_table = self.tree.routes[node][self.nodes[target].lid]
            path.append((node, dice.choice(self.exits[node][target]) if self.is_roce else by_table))
        return path

    def far(self, port: Port) -> Port:
        return self.link_at[port].far_from(port)

    def host_link(self, host: str) -> Link:
        return self.link_at[host, 1]

    def pcie_gigabits(self, host: str) -> float:
        return self.hosts[host].pcie_lanes * GEN4_GIGABITS_A_LANE

    def intake(self, host: str) -> float:
        """The gigabits a second that the adapter can pass on to memory."""
        share = self.hosts[host].receive_share
        return min(self.pcie_gigabits(host), self.rate.gigabits * share if share < 1 else float("inf"))

    def packet_loss(self, path: list[Port], packet_bytes: int) -> float:
        """The share of packets in which some bit is damaged."""
        bit_error_rate = sum(self.link_at[port].bit_error_rates.get(self.far(port), 0) for port in path)
        return 1 - (1 - bit_error_rate) ** (8 * packet_bytes)

    def is_cut(self, path: list[Port]) -> bool:
        return any(self.link_at[port].is_dead for port in path)

    def link_downs(self, path: list[Port]) -> int:
        return sum(self.link_at[port].link_downs for port in path)

    def fits(self, source: str, target: str, packet_bytes: int) -> bool:
        return packet_bytes <= min(self.hosts[source].mtu, self.hosts[target].mtu)
