"""Which evidence a trial gives to `check`, and which of it can see each fault."""

import random
from dataclasses import dataclass

from . import capture_file, limits, mesh_file
from .counters import Counts
from .faults import CAPTURE, MESH, OWN_HOST, PEER_HOST, SNAPSHOT, Cause
from .traffic import PACKET_BYTES, TO_MEMORY, Flow, Traffic

MAX_HOSTS = 4


@dataclass
class Sources:
    snapshot: bool
    # Forwarding tables, in the snapshot or beside the topology.
    tables: bool
    baseline: bool
    # A plain ibnetdiscover of the same subnet, made just after the snapshot.
    later_dump: bool
    mesh: bool
    # `--expect`, with the rate that every host should have.
    expect: bool
    # The first gives its sysfs and state file, and the others a store each.
    hosts: list[str]
    captured: list[Flow]

    @property
    def mix(self) -> str:
        given = {"snapshot": self.snapshot, "dump": self.later_dump, "hosts": self.hosts, "mesh": self.mesh}
        return "+".join(name for name, value in (given | {"capture": self.captured}).items() if value)


def choose(traffic: Traffic, causes: list[Cause], dice: random.Random) -> Sources:
    """Operators look where it hurts: at the faults' own hosts, and at flows that cross the faults."""
    is_infiniband = not traffic.network.is_roce
    hosts, captured = [], dice.sample(traffic.flows, 2)
    for cause in causes:
        crossing = [flow for flow in traffic.flows if flow.crosses(cause.links)]
        captured += dice.sample(crossing, min(2, len(crossing)))
        hosts += [host for host in cause.hosts if dice.random() < 0.75]
    hosts += [flow.source for flow in reversed(captured) if dice.random() < 0.25]
    hosts = list(dict.fromkeys(hosts))[:MAX_HOSTS] if dice.random() < 0.7 else []
    by_pair = {frozenset((flow.source, flow.target)): flow for flow in captured}
    snapshot = is_infiniband and dice.random() < 0.75
    return Sources(
        snapshot=snapshot,
        tables=is_infiniband and dice.random() < 0.7,
        # Only a baseline shows where the hosts of a dead switch were.
        baseline=snapshot and (dice.random() < 0.5 or any(cause.switch for cause in causes)),
        later_dump=snapshot and dice.random() < 0.25,
        mesh=dice.random() < 0.3,
        expect=bool(hosts) and dice.random() < 0.5,
        hosts=dice.sample(hosts, len(hosts)),
        captured=list(by_pair.values()) if dice.random() < 0.3 else [],
    )


class Witnesses:
    """A source sees a fault if the fault takes what that source measures past a documented threshold."""

    def __init__(self, traffic: Traffic, counts: Counts, cause: Cause) -> None:
        self.traffic, self.network, self.counts, self.cause = traffic, traffic.network, counts, cause
        self.link = cause.links[0]
        self.flows = [flow for flow in traffic.flows if flow.crosses(cause.links)]
        if cause.hosts and not cause.breaks_connections and not self.link.bit_error_rates:
            # What slows a receiver shows in what is sent to it.
            self.flows = [flow for flow in self.flows if flow.target in cause.hosts]

    def among(self, sources: Sources) -> list[str]:
        """A host's evidence is listed once for each host."""
        seen = [SNAPSHOT] if sources.snapshot and self.snapshot_sees(sources) else []
        for host in sources.hosts:
            if host in self.cause.hosts and self.own_host_sees(host, sources):
                seen.append(OWN_HOST)
            elif self.transport_suffers(host):
                seen.append(PEER_HOST)
        seen += [MESH] if sources.mesh and self.mesh_sees() else []
        return seen + [CAPTURE] * any(self.capture_sees(flow) for flow in sources.captured if flow in self.flows)

    def snapshot_sees(self, sources: Sources) -> bool:
        link = self.link
        if link.is_dead:
            return sources.baseline
        if link.bit_error_rates or link.link_downs or link.rate != self.network.rate:
            return True
        busy, blocked = self.traffic.busy, self.traffic.blocked
        return any(
            blocked[port] / limits.MARGIN
            > max(limits.WAIT_TIME_SHARE, limits.WAIT_SHARE * (blocked[port] + busy[port]))
            for flow in filter(self.is_held_back, self.flows)
            for port in self.traffic.backed_up(flow)
        )

    def own_host_sees(self, host: str, sources: Sources) -> bool:
        link, own = self.link, self.counts[host, 1]
        if link.bit_error_rates:
            return (host, 1) in link.bit_error_rates
        if link.rate != self.network.rate:
            return sources.expect or (link.rate.lanes == 1 and not self.network.is_roce)
        if self.cause.name == "incast":
            packets = own["port_xmit_packets"] + own["port_rcv_packets"]
            return own["np_ecn_marked_roce_packets"] > limits.MARGIN * limits.MARKED_SHARE * packets
        if self.cause.name == "pause-storm":
            return own["blocking_share"] > limits.MARGIN * limits.PAUSE_STORM_SHARE
        if self.cause.name == "small-mtu":
            return self.network.hosts[host].mtu < 1100
        return self.cause.name != "slow-receiver"

    def transport_suffers(self, host: str) -> bool:
        own, sent = self.counts[host, 1], [flow for flow in self.flows if flow.source == host]
        if self.cause.breaks_connections:
            return bool(sent)
        packets = own["port_xmit_packets"] + own["port_rcv_packets"]
        if self.link.bit_error_rates:
            ends = {self.link.lower, self.link.upper}
            lost = sum(
                self.traffic.packets(flow.carried) * self.network.packet_loss([*ends & {*flow.path}], PACKET_BYTES)
                for flow in sent
            )
            return lost > limits.MARGIN * limits.RESEND_SHARE * packets
        is_slowed = own["rp_cnp_handled"] > limits.MARGIN * limits.CNP_SHARE * packets
        is_paused = self.network.is_roce and own["blocked_share"] > limits.MARGIN * limits.PAUSED_SHARE
        return any(map(self.is_held_back, sent)) and (is_slowed or is_paused)

    def is_held_back(self, flow: Flow) -> bool:
        """By this fault, and not by another."""
        return flow.bottleneck in (self.link.lower, self.link.upper, (self.link.lower[0], TO_MEMORY))

    def mesh_sees(self) -> bool:
        link, network = self.link, self.network
        # Routes to a few hosts can leave a link between switches unused.
        if not self.flows:
            return False
        if link.bit_error_rates:
            return network.packet_loss([link.lower, link.upper], PACKET_BYTES) > 2e-3
        if self.cause.breaks_connections or link.rate != network.rate:
            return True
        host = self.cause.hosts[0]
        peer = min(network.hosts.keys() - network.below[link.upper[0]])
        there, back = network.path(peer, host, random.Random(0)), network.path(host, peer, random.Random(0))
        usual = mesh_file.sound_nanoseconds(network, len(there), mesh_file.LARGE)
        now = sum(mesh_file.nanoseconds(self.traffic, path, mesh_file.LARGE) for path in (there, back)) / 2
        return self.cause.name != "no-receive-buffers" and 1 - usual / now > limits.MARGIN * limits.SLOW_SHARE

    def capture_sees(self, flow: Flow) -> bool:
        symptom, share = capture_file.symptom(self.traffic, flow)
        if self.cause.name == "pause-storm":
            return self.traffic.blocked[self.link.upper] > limits.MARGIN * limits.PAUSE_STORM_SHARE
        if self.cause.name == "no-receive-buffers":
            return symptom == "receiver-not-ready"
        if symptom == "packet-loss":
            return bool(self.link.bit_error_rates) and share > 0.005
        if symptom == "congestion":
            return self.is_held_back(flow) and share > limits.MARGIN * limits.MARKED_SHARE
        own_symptom = "mtu-mismatch" if self.cause.name == "small-mtu" else "peer-silent"
        return self.cause.breaks_connections and symptom == own_symptom


def right_kinds(cause: Cause, witnesses: list[str]) -> set[str]:
    """Empty unless two sources see the fault, and one of them can tell its cause."""
    if cause.switch and not {SNAPSHOT, MESH} & set(witnesses) and witnesses.count(OWN_HOST) < 2:
        return set()
    for group in cause.kinds if len(witnesses) >= 2 else []:
        if group.keys() & witnesses:
            return {kind for source, kinds in group.items() if source in witnesses for kind in kinds.split()}
    return set()
