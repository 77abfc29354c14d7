"""What each port counts between the two readings. A switch's sweep and a host's sysfs read these same numbers."""

import math
import random
from collections import defaultdict

from . import limits
from .network import Port
from .traffic import PACKET_BYTES, Flow, Traffic

# By port, and then by the counter's name in sysfs or ethtool.
Counts = defaultdict[Port, defaultdict[str, float]]
RETRIES = 7


def count(traffic: Traffic, dice: random.Random) -> Counts:
    counts: Counts = defaultdict(lambda: defaultdict(float))
    for flow in traffic.flows:
        count_packets(counts, traffic, flow)
        count_transport(counts, traffic, flow)
    for port in traffic.network.link_at:
        count_link(counts, traffic, port, dice)
        add_noise(counts[port], traffic, port, dice)
    return counts


def count_packets(counts: Counts, traffic: Traffic, flow: Flow) -> None:
    network, packets = traffic.network, traffic.packets(flow.carried)
    damaged_before = 0.0
    for port in flow.path:
        far, damaged = network.far(port), packets * network.packet_loss([port], PACKET_BYTES)
        counts[port]["port_xmit_packets"] += packets
        counts[far]["port_rcv_packets"] += packets
        counts[far]["port_rcv_errors"] += damaged
        # A cut-through switch has passed a damaged packet on before it knows, and can only mark it as bad.
        counts[far]["port_rcv_remote_physical_errors"] += damaged_before
        damaged_before += damaged


def count_transport(counts: Counts, traffic: Traffic, flow: Flow) -> None:
    network, packets = traffic.network, traffic.packets(flow.carried)
    sender, receiver = counts[flow.source, 1], counts[flow.target, 1]
    lost = packets * network.packet_loss(flow.path, PACKET_BYTES)
    sender["packet_seq_err"] += lost
    receiver["out_of_sequence"] += lost
    # Each outage outlasts the retries, and the job then connects again.
    failures = network.link_downs(flow.path) + traffic.is_broken(flow)
    sender["local_ack_timeout_err"] += RETRIES * failures
    sender["req_transport_retries_exceeded"] += failures
    sender["rp_cnp_handled"] += packets * traffic.marked_share(flow) / 2
    receiver["np_ecn_marked_roce_packets"] += packets * traffic.marked_share(flow)
    receiver["out_of_buffer"] += packets * network.hosts[flow.target].unready_share


def count_link(counts: Counts, traffic: Traffic, port: Port, dice: random.Random) -> None:
    network, own = traffic.network, counts[port]
    link = network.link_at[port]
    own["symbol_error"] += link.bit_error_rates.get(port, 0) * link.rate.gigabits * 1e9 * network.seconds
    own["link_downed"] += link.link_downs + link.is_dead
    if link.link_downs and port[0] not in network.hosts and traffic.busy[port]:
        own["port_xmit_discards"] += link.link_downs * dice.randint(20, 400)
    own["blocked_share"] = traffic.blocked[port]
    counts[network.far(port)]["blocking_share"] = traffic.blocked[port]


def add_noise(own: defaultdict[str, float], traffic: Traffic, port: Port, dice: random.Random) -> None:
    """What a sound, busy port counts. Noise is a floor, so that it never adds up with an effect to pass a threshold."""
    network = traffic.network

    def at_least(name: str, threshold: float, often: float) -> None:
        if dice.random() < often:
            own[name] = max(own[name], dice.uniform(0.2, 1) * threshold / limits.MARGIN)

    allowed = limits.errors_allowed(network.link_at[port].rate.gigabits, network.seconds, network.is_roce)
    if dice.random() < 0.05:
        own["symbol_error"] = max(own["symbol_error"], dice.randint(0, math.floor(allowed / limits.MARGIN)))
    if network.is_roce:
        at_least("blocked_share", limits.PAUSED_SHARE, 0.3)
    else:
        at_least("blocked_share", min(traffic.busy[port] * limits.WAIT_SHARE, 1 - traffic.busy[port]), 0.3)
    if port[0] not in network.hosts:
        at_least("port_xmit_discards", limits.DISCARDS, 0.03)
        return
    at_least("packet_seq_err", limits.RESEND_SHARE * own["port_xmit_packets"], 0.3)
    at_least("rp_cnp_handled", limits.CNP_SHARE * own["port_xmit_packets"], 0.5 * network.is_roce)
    at_least("np_ecn_marked_roce_packets", limits.MARKED_SHARE * own["port_rcv_packets"], 0.5 * network.is_roce)


def wait_ticks(own: defaultdict[str, float], gigabits: int, seconds: int) -> int:
    """PortXmitWait, whose tick is the time of 8 bytes."""
    return round(own["blocked_share"] * seconds * gigabits * 1e9 / 64)


def old_totals(dice: random.Random) -> defaultdict[str, float]:
    """What a port had counted by the first reading."""
    totals: defaultdict[str, float] = defaultdict(float)
    totals["port_xmit_packets"] = totals["port_rcv_packets"] = dice.randint(10**8, 10**10)
    if dice.random() < 0.05:
        totals["symbol_error"], totals["link_downed"] = dice.randint(1, 5000), dice.randint(0, 20)
    return totals
