"""A capture of a stretch of some of the job's flows, played by the go-back-N model of the `packets` bed."""

import random
import struct
from pathlib import Path

from .. import roce_frames
from ..packet_model import MESSAGE, PACKETS, WINDOW, Connection
from .network import Network
from .traffic import PACKET_BYTES, Flow, Traffic

# The model's packets with their headers, and the second at which `roce_frames.pcap` starts its clock.
FRAME_BYTES, PCAP_EPOCH = 1082, 1_700_000_000
# In microseconds: the longest pause at 100 Gb/s, and for how long pauses are captured.
PAUSE, PAUSES_FOR = 335.5, 60_000
ERF_LINK_TYPE, ERF_INFINIBAND, SNAP_BYTES = 197, 21, 96

Frames = list[tuple[float, bytes]]


def symptom(traffic: Traffic, flow: Flow) -> tuple[str, float]:
    """The worst that happens to the flow's packets, and to what share of them."""
    network = traffic.network
    if network.is_cut(flow.path) or network.link_downs(flow.path):
        return "peer-silent", 1
    if not network.fits(flow.source, flow.target, PACKET_BYTES):
        return "mtu-mismatch", 1
    if share := network.hosts[flow.target].unready_share:
        return "receiver-not-ready", share
    loss, marks = network.packet_loss(flow.path, FRAME_BYTES), traffic.marked_share(flow)
    return ("congestion", marks) if marks and loss * PACKETS < 1 else ("packet-loss", loss)


def play(traffic: Traffic, flow: Flow, is_tap_at_receiver: bool, dice: random.Random) -> Frames:
    kind, share = symptom(traffic, flow)
    nodes = traffic.network.nodes
    connection = Connection(nodes[flow.source].lid, kind, dice)
    connection.target, connection.before_tap = nodes[flow.target].lid, is_tap_at_receiver
    # The model marks a further 5% of all packets by itself.
    share = max(0, (share - 0.05) / 0.95) if kind == "congestion" else share
    packets = range(2 * WINDOW, PACKETS - 2 * WINDOW, MESSAGE if kind == "receiver-not-ready" else 1)
    struck = min(len(packets), int(share * PACKETS / packets.step + dice.random()))
    connection.struck = set(dice.sample(packets, struck))
    return connection.play()


def pauses(traffic: Traffic, host: str) -> Frames:
    share = traffic.blocked[traffic.network.host_link(host).upper]
    frame = roce_frames.pause(traffic.network.nodes[host].lid, 0xFFFF)
    return [(count * PAUSE / share, frame) for count in range(int(PAUSES_FOR * share / PAUSE))]


def as_infiniband(frames: Frames, start: float) -> bytes:
    """As ibdump writes it, cut to a snap length. A host's number is its LID, and there are no CNPs or pauses."""
    records = [struct.pack("<IHHIIII", 0xA1B23C4D, 2, 4, 0, 0, 16 + SNAP_BYTES, ERF_LINK_TYPE)]
    for microseconds, frame in sorted(frames):
        if frame[12:14] != b"\x08\x00" or frame[42] == roce_frames.CNP:
            continue
        source, target, transport = frame[29], frame[33], frame[42:-4]
        # The two checksums are left at zero, which means absent.
        packet = struct.pack(">BBHHH", 0, 2, target, (len(transport) + 12) // 4, source) + transport + bytes(6)
        kept = packet[:SNAP_BYTES] + bytes(-len(packet[:SNAP_BYTES]) % 8)
        time = int(start) * 10**9 + round(microseconds * 1000)
        erf = struct.pack("<Q", (time << 32) // 10**9)
        erf += struct.pack(">BBHHH", ERF_INFINIBAND, 4, 16 + len(kept), 0, len(packet)) + kept
        records += [struct.pack("<4I", *divmod(time, 10**9), len(erf), len(erf)), erf]
    return b"".join(records)


def write(path: Path, traffic: Traffic, flows: list[Flow], start: float, dice: random.Random) -> Path:
    is_tap_at_receiver = dice.random() < 0.5
    frames = [frame for flow in flows for frame in play(traffic, flow, is_tap_at_receiver, dice)]
    if traffic.network.is_roce:
        frames += [frame for host in sorted({flow.target for flow in flows}) for frame in pauses(traffic, host)]
        offset = (int(start) - PCAP_EPOCH) * 1e6
        path.write_bytes(roce_frames.pcap((offset + microseconds, frame) for microseconds, frame in frames))
    else:
        path.write_bytes(as_infiniband(frames, start))
    return path


def address_of(network: Network, host: str) -> str:
    number = network.nodes[host].lid
    return roce_frames.address(number) if network.is_roce else f"lid:{number}"


def write_hosts(path: Path, network: Network) -> Path:
    path.write_text("".join(f"{address_of(network, host)} {host}\n" for host in network.hosts))
    return path
