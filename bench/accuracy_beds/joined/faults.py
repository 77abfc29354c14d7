"""Each fault changes the network's state or adds to its load, and says what a right finding for it is."""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass, field

from . import limits
from .network import Link, Network, Rate
from .traffic import Flow

# The sources. A host's evidence is its own if the fault is on it or on its cable, and otherwise that of a peer.
SNAPSHOT, OWN_HOST, PEER_HOST, MESH, CAPTURE = "snapshot", "host", "peers", "mesh", "capture"


@dataclass
class Cause:
    links: list[Link]
    # The kind of finding that each source can give for the cause, if it sees it. The first group that has a source
    # which sees the fault decides: where counters show a bad cable, "packets are lost" is not the answer.
    kinds: list[dict[str, str]]
    detail: str
    # A dead switch, which is to be named in place of its links.
    switch: str | None = None
    is_near_threshold: bool = False
    name: str = ""
    hosts: list[str] = field(default_factory=list)

    @property
    def breaks_connections(self) -> bool:
        return self.links[0].is_dead or self.links[0].link_downs > 0 or self.name == "small-mtu"


class Planter:
    """Puts each fault under a leaf of its own, and none under the first, where the subnet manager is."""

    def __init__(self, network: Network, flows: list[Flow], dice: random.Random) -> None:
        self.network, self.flows, self.dice = network, flows, dice
        leaves = [name for name in network.nodes if name.startswith("leaf")][1:]
        self.free_leaves = dice.sample(leaves, len(leaves))
        self.used: list[Link] = []

    def plant(self, name: str) -> Cause:
        cause = FAULTS[name](self)
        cause.name = name
        cause.hosts = [link.lower[0] for link in cause.links if link.lower[0] in self.network.hosts]
        self.used += cause.links
        return cause

    def host_link(self) -> Link:
        return self.network.host_link(self.dice.choice(sorted(self.network.below[self.free_leaves.pop()])))

    def uplink(self) -> Link:
        """Of the leaf, or of a spine above it."""
        below = self.network.below
        above = [link for link in self.network.links if below[self.free_leaves[-1]] <= below[link.lower[0]]]
        self.free_leaves.pop()
        # Without routes, two faults on parallel links could not be told from one.
        taken = [below[link.lower[0]] for link in self.used]
        return self.dice.choice([link for link in above if below[link.lower[0]] not in taken])

    def send_to(self, target: str, senders: int, gigabits: float) -> None:
        """One sender is on the target's own leaf, so the last link is the fullest."""
        network = self.network
        near = network.below[network.host_link(target).upper[0]]
        sources = [self.dice.choice(sorted(near - {target}))]
        sources += self.dice.sample(sorted(network.hosts.keys() - near), senders - 1)
        for source in sources:
            self.flows.append(Flow(source, target, network.path(source, target, self.dice), gigabits / senders))

    def bit_errors(self, link: Link) -> Cause:
        network, dice = self.network, self.dice
        is_near = dice.random() < 0.45
        allowed = limits.errors_allowed(link.rate.gigabits, network.seconds, network.is_roce)
        bits = link.rate.gigabits * 1e9 * network.seconds
        rate = math.ceil(allowed * dice.uniform(1.02, 2.7)) / bits
        if not is_near:
            rate = 10 ** dice.choice([dice.uniform(-11, -7), dice.uniform(-7, -5.5)])
        ends = dice.choice([[link.lower], [link.upper], [link.lower, link.upper]])
        link.bit_error_rates = dict.fromkeys(ends, rate)
        kinds = [{SNAPSHOT: "link-errors", OWN_HOST: "link-errors"}, {MESH: "packet-loss"}]
        return Cause([link], kinds, f"bit error rate {rate:.1e} into {ends}", is_near_threshold=is_near)

    def flapping(self, link: Link) -> Cause:
        link.link_downs = self.dice.choice([2, 3, 3, 4, 6])
        kinds = [{SNAPSHOT: "link-flapping", OWN_HOST: "link-flapping"}]
        return Cause([link], kinds, f"{link.link_downs} link-downs", is_near_threshold=link.link_downs <= 3)

    def degraded(self, link: Link) -> Cause:
        full = link.rate
        rates = [Rate(lanes, full.speed, full.gigabits * lanes // 4) for lanes in (1, 2)]
        link.rate = self.dice.choice([*rates, Rate(4, "QDR", 40) if self.network.is_roce else Rate(4, "EDR", 100)])
        slow = "slow-host" if link.lower[0] in self.network.hosts else "slow-link"
        kinds = [{SNAPSHOT: "link-degraded", OWN_HOST: "link-degraded"}, {MESH: slow}]
        return Cause([link], kinds, f"at {link.rate.lanes}x{link.rate.speed}")

    def dead_cable(self) -> Cause:
        link = self.host_link()
        link.is_dead = True
        return Cause([link], [{SNAPSHOT: "link-missing", OWN_HOST: "port-down", MESH: "port-down"}], "")

    def dead_leaf(self) -> Cause:
        leaf = self.free_leaves.pop()
        links = [link for link in self.network.links if leaf in (link.lower[0], link.upper[0])]
        for link in links:
            link.is_dead = True
        kinds = "link-missing no-response port-down peer-silent"
        return Cause(links, [dict.fromkeys((SNAPSHOT, OWN_HOST, MESH), kinds)], "", switch=leaf)

    def narrow_pcie(self) -> Cause:
        link = self.host_link()
        host = link.lower[0]
        lanes = self.network.hosts[host].pcie_lanes = self.dice.choice([2, 4] if self.network.is_roce else [4, 8])
        self.send_to(host, self.dice.randint(2, 4), link.rate.gigabits * self.dice.uniform(0.5, 1))
        is_near = link.rate.gigabits < 3 * self.network.intake(host)
        return Cause([link], [{OWN_HOST: "host-config"}], f"x{lanes}", is_near_threshold=is_near)

    def small_mtu(self) -> Cause:
        link = self.host_link()
        mtu = self.network.hosts[link.lower[0]].mtu = self.dice.choice([1024, 1500])
        # At 1,500 the RDMA MTU is 1,024, which a host with one port has no reason to call wrong.
        by_packets = dict.fromkeys((MESH, CAPTURE), "mtu-mismatch" if mtu == 1024 else "mtu-mismatch host-config")
        return Cause([link], [{OWN_HOST: "host-config"}, by_packets] if mtu == 1024 else [by_packets], f"MTU {mtu}")

    def stalled_host(self) -> Cause:
        """An adapter that takes packets in slowly. It withholds credits on InfiniBand, and sends pauses on RoCE."""
        link = self.host_link()
        share = self.dice.uniform(0.1, 0.44 if self.network.is_roce else 0.77)
        self.network.hosts[link.lower[0]].receive_share = share
        self.send_to(link.lower[0], self.dice.randint(2, 4), link.rate.gigabits * self.dice.uniform(0.85, 1))
        kinds = {SNAPSHOT: "congestion slow-host", MESH: "congestion slow-host"}
        if self.network.is_roce:
            kinds = {OWN_HOST: "pause-storm", CAPTURE: "pause-storm"}
        is_near = self.network.is_roce or share > 0.4
        return Cause([link], [kinds], f"takes in {share:.0%} of its line rate", is_near_threshold=is_near)

    def incast(self) -> Cause:
        link, load = self.host_link(), self.dice.uniform(1.1, 3.5)
        self.send_to(link.lower[0], self.dice.randint(4, 7), link.rate.gigabits * load)
        kinds = dict.fromkeys((SNAPSHOT, OWN_HOST, CAPTURE), "congestion")
        # RoCE marks the share of the load that is too much, which is never far above the threshold.
        is_near = self.network.is_roce
        return Cause([link], [kinds], f"offered {load:.1f} times its line rate", is_near_threshold=is_near)

    def unready_receiver(self) -> Cause:
        link, share = self.host_link(), self.dice.uniform(0.02, 0.1)
        self.network.hosts[link.lower[0]].unready_share = share
        kinds = dict.fromkeys((OWN_HOST, CAPTURE), "receiver-not-ready")
        return Cause([link], [kinds], f"no buffer for {share:.0%} of messages", is_near_threshold=share < 0.03)


FAULTS: dict[str, Callable[[Planter], Cause]] = {
    "bad-host-cable": lambda planter: planter.bit_errors(planter.host_link()),
    "bad-uplink": lambda planter: planter.bit_errors(planter.uplink()),
    "flapping-host-cable": lambda planter: planter.flapping(planter.host_link()),
    "flapping-uplink": lambda planter: planter.flapping(planter.uplink()),
    "slow-host-cable": lambda planter: planter.degraded(planter.host_link()),
    "slow-uplink": lambda planter: planter.degraded(planter.uplink()),
    "dead-host-cable": Planter.dead_cable,
    "dead-leaf": Planter.dead_leaf,
    "narrow-pcie": Planter.narrow_pcie,
    "small-mtu": Planter.small_mtu,
    "slow-receiver": Planter.stalled_host,
    "pause-storm": Planter.stalled_host,
    "incast": Planter.incast,
    "no-receive-buffers": Planter.unready_receiver,
}
ONLY_ON_ROCE = {"small-mtu", "pause-storm"}
# Nothing reads an Ethernet switch's link-downs here.
ONLY_ON_INFINIBAND = {"slow-receiver", "flapping-uplink"}
