"""What the InfiniBand fabric shows: a snapshot with two sweeps of the counters, and ibnetdiscover's plain dump."""

import json
import time
from collections import defaultdict
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from .counters import Counts, wait_ticks
from .network import Network, Port
from .traffic import PACKET_BYTES

COUNTERS = (
    *("symbol_error", "link_downed", "link_error_recovery", "port_rcv_errors", "port_rcv_remote_physical_errors"),
    *("port_xmit_discards", "port_xmit_packets", "port_rcv_packets", "local_link_integrity_errors"),
    *("excessive_buffer_overrun_errors", "port_rcv_switch_relay_errors", "VL15_dropped"),
)
SUPPORTED = "1x 2x 4x SDR QDR FDR EDR HDR"


def rfc3339(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, timezone.utc).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def write_dump(path: Path, network: Network, at: float) -> Path:
    path.write_text(f"#\n# Topology file: generated on {time.ctime(at)}\n#\n\n{network.tree.topology()}")
    return path


def rediscover(network: Network) -> None:
    """The printed tree is the sound one until now. This takes out what is dead, and gives each link its rate."""
    tree = network.tree
    for link in network.links:
        if link.is_dead:
            tree.unlink(*link.lower)
        else:
            tree.rates[link.lower] = f"{link.rate.lanes}x{link.rate.speed}"
    tree.remove(*(name for name, node in network.nodes.items() if not node.peers))


class Snapshot:
    def __init__(self, network: Network, before: Counts, counts: Counts, at: float) -> None:
        self.network, self.before, self.counts, self.at = network, before, counts, at
        self.index = {name: index for index, name in enumerate(network.tree.nodes)}
        # Routes to hosts stay as they were. Those to switches carry no job, and are found anew around what is dead.
        self.host_routes = network.tree.routes
        network.tree.route()

    def sweep(self, port: Port, is_second: bool) -> dict[str, Any]:
        rise = self.counts[port] if is_second else defaultdict(float)
        totals = {name: round(self.before[port][name] + rise[name]) for name in COUNTERS}
        totals |= {f"port_{way}_bytes": totals[f"port_{way}_packets"] * PACKET_BYTES for way in ("xmit", "rcv")}
        totals["port_xmit_wait"] = wait_ticks(rise, self.network.link_at[port].rate.gigabits, self.network.seconds)
        return {"at": rfc3339(self.at - (0 if is_second else self.network.seconds)), **totals}

    def port(self, node: Any, number: int) -> dict[str, Any]:
        address = {"guid": f"{node.guid + node.is_host:#018x}", "lid": node.lid}
        if number == 0:
            return {} if node.is_host else address
        if number not in node.peers:
            return {"state": "down"}
        port, (peer, peer_port) = (node.name, number), node.peers[number]
        rate = self.network.link_at[port].rate
        return (address if node.is_host else {}) | {
            "peer": [self.index[peer.name], peer_port],
            "state": "active",
            "width": rate.lanes,
            "speed": rate.speed,
            "supported": SUPPORTED,
            "earlier_counters": self.sweep(port, False),
            "counters": self.sweep(port, True),
        }

    def node(self, node: Any, has_tables: bool) -> dict[str, Any]:
        line = {"index": self.index[node.name], "guid": f"{node.guid:#018x}", "system_guid": f"{node.guid:#018x}"}
        line |= {"type": "adapter" if node.is_host else "switch", "description": node.description}
        line |= {"vendor_id": 0x2C9, "device_id": 0x101B if node.is_host else 0xD2F0}
        line["ports"] = [self.port(node, number) for number in range(node.ports + 1)]
        if has_tables and not node.is_host:
            line["forwarding"] = self.table(node.name).hex()
        return line

    def table(self, switch: str) -> bytes:
        """The subnet manager has dropped the LIDs that are gone."""
        tree, table = self.network.tree, bytearray(b"\xff" * (len(self.network.nodes) + 1))
        for node in tree.nodes.values():
            table[node.lid] = (self.host_routes if node.is_host else tree.routes)[switch][node.lid]
        return bytes(table)

    def write(self, path: Path, has_tables: bool) -> Path:
        tree = self.network.tree
        subnet = {"source": "mlx5_0:1", "adaptive_routing": False, "origin": [0, 1]}
        subnet["managers"] = [{"port": [0, 1], "priority": 0, "state": "master"}]
        subnet["seen_at"] = rfc3339(self.at)
        nodes = [self.node(node, has_tables) for node in tree.nodes.values()]
        lines = [{"fabscope_snapshot": 1, "subnets": 1}, *nodes, {"subnet": subnet}, {"end": True}]
        path.write_text("".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines))
        return path
