"""The results of `fabscope mesh` with its default probes, run beside the job."""

import json
import math
import random
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .. import roce_frames
from . import limits
from .fabric_files import rfc3339
from .network import Network, Port
from .traffic import PACKET_BYTES, TO_MEMORY, Traffic

LARGE = 65536
# The test, its message's bytes, and its round trips.
PROBES = (("ud_lat", 8, 200), ("ud_lat", PACKET_BYTES, 2000), ("rc_lat", LARGE, 200))
HOST_NANOSECONDS, HOP_NANOSECONDS, ROUND_NANOSECONDS = 800, 130, 100_000_000
# What stands in the queue of a full link even at the quickest round trip.
QUEUE_BYTES = 65536
# Each lost datagram is waited for, so a test's time is up after this many.
MAX_LOST = 25
RETEST_ROUNDS = 12


def sound_nanoseconds(network: Network, hops: int, message_bytes: int) -> float:
    return HOST_NANOSECONDS + HOP_NANOSECONDS * hops + 8 * message_bytes / network.rate.gigabits


def nanoseconds(traffic: Traffic, path: list[Port], message_bytes: int) -> float:
    """One way. Probes have a service level of their own, and so queue only where a host's link or intake is full."""
    network, target = traffic.network, traffic.network.far(path[-1])[0]
    gigabits = min(network.pcie_gigabits(path[0][0]), network.intake(target), *map(traffic.capacity, path))
    full = traffic.bottlenecks & {path[-1], (target, TO_MEMORY)}
    queued = max((8 * QUEUE_BYTES / traffic.capacity(port) for port in full), default=0)
    return HOST_NANOSECONDS + HOP_NANOSECONDS * len(path) + 8 * message_bytes / gigabits + queued


def rounds(ranks: list[int]) -> Iterator[list[tuple[int, int]]]:
    """All pairs by the circle method, with each rank in one pair at a time."""
    seats = ranks + [-1] * (len(ranks) % 2)
    for _ in seats[1:]:
        yield [(one, other) for one, other in zip(seats[: len(seats) // 2], reversed(seats)) if min(one, other) >= 0]
        seats.insert(1, seats.pop())


class Mesh:
    def __init__(self, traffic: Traffic, dice: random.Random) -> None:
        self.traffic, self.network, self.dice = traffic, traffic.network, dice
        self.hosts = list(self.network.hosts)
        # Sound hosts differ in speed, a few of them by nearly as much as would count.
        slowest = 1 / (1 - 0.75 * limits.SLOW_SHARE)
        self.slowness = [dice.uniform(1, slowest if dice.random() < 0.1 else 1.03) for _ in self.hosts]
        self.outages = {link: dice.randrange(len(self.hosts) // 2) for link in self.network.links if link.link_downs}

    def rank(self, number: int) -> dict[str, Any]:
        network, host = self.network, self.hosts[number]
        node, link = network.nodes[host], network.host_link(host)
        line = {"rank": number, "host": host, "device": "mlx5_0", "port": 1, "guid": f"{node.guid:#018x}"}
        if link.is_dead:
            return line | {"fault": "mlx5_0 port 1 is down"}
        line |= {"addresses": [roce_frames.address(node.lid)]} if network.is_roce else {"lid": node.lid}
        return line | {"line_bits_per_second": link.rate.gigabits * 10**9}

    def test(self, one: int, other: int, probe: int, round_number: int) -> tuple[dict[str, Any], bool]:
        """The result, and whether it looks bad enough to be tested again."""
        network, dice = self.network, self.dice
        (test, size, trips), ends = PROBES[probe], (self.hosts[one], self.hosts[other])
        there, back = network.path(ends[0], ends[1], dice), network.path(ends[1], ends[0], dice)
        line: dict[str, Any] = {"from": one, "to": other, "probe": probe, "round": round_number}
        line["start_ns"] = round_number * ROUND_NANOSECONDS + probe * ROUND_NANOSECONDS // len(PROBES)
        # A flapping link is down for six rounds.
        is_down = any(
            0 <= round_number - first < 6 and {link.lower, link.upper} & {*there, *back}
            for link, first in self.outages.items()
        )
        if is_down or not network.fits(*ends, min(size, PACKET_BYTES)):
            return line | {"duration_ns": 250_000_000, "outcome": "silent", "sent": MAX_LOST, "lost": MAX_LOST}, True
        least = (nanoseconds(self.traffic, there, size) + nanoseconds(self.traffic, back, size)) / 2
        least *= max(self.slowness[one], self.slowness[other]) * dice.lognormvariate(0, 0.015)
        least *= dice.uniform(1.3, 3) if dice.random() < 0.003 else 1
        line |= {"latency_ns": round(least * 1.04), "least_latency_ns": round(least), "sent": 2 * trips}
        lost = 0
        if test == "ud_lat":
            done, lost = self.ping_pong(trips, network.packet_loss(there + back, size + 60))
            line |= {"sent": 2 * done + lost, "lost": lost}
        line["duration_ns"] = round(line["sent"] * least) + lost * 10_000_000
        return line, lost > 0 or least > 1.25 * sound_nanoseconds(network, len(there), size)

    def ping_pong(self, trips: int, loss: float) -> tuple[int, int]:
        """The round trips that were completed, and those that were lost."""
        done = lost = 0
        while done + lost < trips and lost < MAX_LOST:
            run = int(math.log(1 - self.dice.random()) / math.log1p(-loss)) if loss else trips
            done += min(run, trips - done - lost)
            lost += done + lost < trips
        return done, lost

    def results(self) -> Iterator[dict[str, Any]]:
        alive = [rank for rank, host in enumerate(self.hosts) if not self.network.host_link(host).is_dead]
        suspects, number = [], 0
        for number, pairs in enumerate(rounds(alive)):
            for probe in range(len(PROBES)):
                for one, other in pairs:
                    line, is_suspect = self.test(one, other, probe, number)
                    suspects += [(one, other)] * is_suspect
                    yield line
        # Few suspects are each tested twice more; of many, a sample is.
        again = self.dice.sample(suspects * 2, min(2 * len(suspects), 4 * RETEST_ROUNDS))
        for turn, (one, other) in enumerate(again):
            for probe in range(len(PROBES)):
                yield self.test(one, other, probe, number + 1 + turn // 4)[0] | {"company": "alone"}

    def write(self, path: Path, started: float) -> Path:
        head = {"fabscope_mesh": 1, "modelled": True, "pattern": "pairs", "started": rfc3339(started)}
        head["probes"] = [{"test": test, "message_bytes": size} for test, size, _ in PROBES]
        lines = [head, *map(self.rank, range(len(self.hosts))), *self.results(), {"end": True}]
        path.write_text("".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines))
        return path
