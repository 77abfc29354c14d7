"""A job's flows share the links max-min fairly. Queues, waits, pauses and marks follow from what cannot drain."""

import random
from collections import Counter, defaultdict
from dataclasses import dataclass

from .network import Link, Network, Port

PACKET_BYTES = 4096
# No link of a sound fabric is busier than this.
FULLEST = 0.9
# A host's way from its adapter to memory and back is shared as a link is, and has these in place of port numbers.
TO_MEMORY, FROM_MEMORY = -1, -2


@dataclass(eq=False)
class Flow:
    """Rates are in gigabits a second."""

    source: str
    target: str
    path: list[Port]
    offered: float
    carried: float = 0
    # What holds it below the offered rate.
    bottleneck: Port | None = None

    @property
    def resources(self) -> list[Port]:
        return [(self.source, FROM_MEMORY), *self.path, (self.target, TO_MEMORY)]

    def crosses(self, links: list[Link]) -> bool:
        return any(link.lower in self.path or link.upper in self.path for link in links)


def background(network: Network, dice: random.Random) -> list[Flow]:
    """Each host sends to two others, at rates that leave the busiest link of a sound fabric 30% to 90% full."""
    flows = []
    for _ in range(2):
        ring = dice.sample(list(network.hosts), len(network.hosts))
        for source, target in zip(ring, ring[1:] + ring[:1]):
            flows.append(Flow(source, target, network.path(source, target, dice), dice.uniform(0.3, 1)))
    load: defaultdict[Port, float] = defaultdict(float)
    for flow in flows:
        for port in flow.path:
            load[port] += flow.offered
    scale = dice.uniform(0.3, FULLEST) * network.rate.gigabits / max(load.values())
    for flow in flows:
        flow.offered *= scale
    return flows


class Traffic:
    def __init__(self, network: Network, flows: list[Flow]) -> None:
        self.network, self.flows = network, flows
        self.share([flow for flow in flows if not self.is_broken(flow)])
        # By port, as shares of its time: sending, and having something to send that the far end will not take.
        self.busy: defaultdict[Port, float] = defaultdict(float)
        self.blocked: defaultdict[Port, float] = defaultdict(float)
        self.offered: defaultdict[Port, float] = defaultdict(float)
        for flow in flows:
            for port in flow.resources if flow.carried else []:
                self.busy[port] += flow.carried / self.capacity(port)
                self.offered[port] += flow.offered
        # The queue of a flow that is held back never empties, so its ports wait whenever they do not send.
        for port in (port for flow in flows for port in self.backed_up(flow)):
            self.blocked[port] = max(0, 1 - self.busy[port])
        self.bottlenecks = {flow.bottleneck for flow in flows if flow.bottleneck}

    def capacity(self, port: Port) -> float:
        if port[1] == TO_MEMORY:
            return self.network.intake(port[0])
        if port[1] == FROM_MEMORY:
            return self.network.pcie_gigabits(port[0])
        return self.network.link_at[port].rate.gigabits

    def is_broken(self, flow: Flow) -> bool:
        return self.network.is_cut(flow.path) or not self.network.fits(flow.source, flow.target, PACKET_BYTES)

    def share(self, rising: list[Flow]) -> None:
        """Progressive filling: all flows speed up together, and each stops at its offered rate or at a full link."""
        room = {port: self.capacity(port) for flow in rising for port in flow.resources}
        while rising:
            users = Counter(port for flow in rising for port in flow.resources)
            tightest = min(users, key=lambda port: room[port] / users[port])
            level = room[tightest] / users[tightest]
            content = [flow for flow in rising if flow.offered <= level]
            settled = content or [flow for flow in rising if tightest in flow.resources]
            for flow in settled:
                flow.carried, flow.bottleneck = (flow.offered, None) if content else (level, tightest)
                for port in flow.resources:
                    room[port] -= flow.carried
            rising = [flow for flow in rising if flow not in settled]

    def backed_up(self, flow: Flow) -> list[Port]:
        """The ports before a flow's bottleneck. On RoCE, DCQCN relieves a full link, so only a host causes pauses."""
        if flow.bottleneck is None or (self.network.is_roce and flow.bottleneck[1] != TO_MEMORY):
            return []
        return flow.resources[1 : flow.resources.index(flow.bottleneck)]

    def marked_share(self, flow: Flow) -> float:
        """ECN marks as many of the packets as its bottleneck has been offered too many."""
        if not self.network.is_roce or flow.bottleneck is None or flow.bottleneck[1] == FROM_MEMORY:
            return 0
        return max(0, 1 - self.capacity(flow.bottleneck) / self.offered[flow.bottleneck])

    def packets(self, gigabits: float) -> float:
        """Between the two readings."""
        return gigabits * 1e9 * self.network.seconds / 8 / PACKET_BYTES
