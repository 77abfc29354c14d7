"""What a host shows of itself: its sysfs, with the first reading kept in a state file or in a store."""

import contextlib
import sqlite3
from pathlib import Path

from measure import FABSCOPE, output_of

from .. import roce_frames
from ..host_shapes import Driver, Function, Tree
from ..scoring import check
from .counters import Counts, wait_ticks
from .network import Network
from .traffic import PACKET_BYTES

PMA = ("port_xmit_packets", "port_rcv_packets", "port_xmit_data")
PMA_OF_INFINIBAND = ("symbol_error", "link_downed", "port_rcv_errors", "port_rcv_remote_physical_errors")
TRANSPORT = (
    *("packet_seq_err", "out_of_sequence", "local_ack_timeout_err", "req_transport_retries_exceeded"),
    *("out_of_buffer", "rp_cnp_handled", "np_ecn_marked_roce_packets"),
)
COMMON = {name: f"counters/{name}" for name in PMA} | {name: f"hw_counters/{name}" for name in TRANSPORT}
INFINIBAND = Driver("mlx5_core", COMMON | {name: f"counters/{name}" for name in (*PMA_OF_INFINIBAND, "port_xmit_wait")})
ETHTOOL = {"symbol_error": "rx_pcs_symbol_err_phy", "port_rcv_errors": "rx_crc_errors_phy"}
ETHTOOL |= {"link_downed": "link_down_events_phy"}
ETHTOOL |= {"paused": "rx_prio3_pause_duration", "pausing": "tx_prio3_pause_duration"}
ROCE = Driver("mlx5_core", COMMON | {name: f"hw_counters/{file}" for name, file in ETHTOOL.items()})


class HostFiles:
    def __init__(self, folder: Path, network: Network, name: str, before: Counts, counts: Counts) -> None:
        self.folder, self.network, self.name = folder, network, name
        self.before, self.rise = before[name, 1], counts[name, 1]
        self.tree = Tree(folder / f"{name}.sys")

    def totals(self, is_second: bool) -> dict[str, int]:
        totals = {name: round(value) for name, value in self.before.items()}
        if is_second:
            seconds, gigabits = self.network.seconds, self.network.host_link(self.name).rate.gigabits
            totals |= {name: round(self.before[name] + rise) for name, rise in self.rise.items()}
            totals["port_xmit_wait"] = wait_ticks(self.rise, gigabits, seconds)
            totals["paused"] = round(self.rise["blocked_share"] * seconds * 1e6)
            totals["pausing"] = round(self.rise["blocking_share"] * seconds * 1e6)
            totals["carrier"] = round(self.rise["link_downed"])
        return totals | {"port_xmit_data": totals["port_xmit_packets"] * PACKET_BYTES // 4}

    def show(self, is_second: bool) -> None:
        network, host, node = self.network, self.network.hosts[self.name], self.network.nodes[self.name]
        link = network.host_link(self.name)
        driver = ROCE if network.is_roce else INFINIBAND
        function = Function("mlx5_0", "0000:3b:00.0", driver, "RAIL", link.rate.gigabits)
        function.link_layer = "Ethernet" if network.is_roce else "InfiniBand"
        function.rate_name, function.counts = f"{link.rate.lanes}X {link.rate.speed}", self.totals(is_second)
        function.is_up, function.has_address, function.mtu = not (link.is_dead and is_second), network.is_roce, host.mtu
        function.card = function.slot = (16, 16)
        self.tree.show([function])
        # The host has named its adapter, though the fabric may still show the factory's description.
        guid = node.guid.to_bytes(8, "big").hex(":", 2)
        own = {"node_desc": f"{self.name} mlx5_0", "node_guid": guid, "sys_image_guid": guid}
        own |= dict.fromkeys(("device/current_link_width", "device/../current_link_width"), str(host.pcie_lanes))
        if network.is_roce:
            own |= {f"ports/1/gids/{index}": f"::ffff:{roce_frames.address(node.lid)}" for index in (2, 3)}
        elif function.is_up:
            own["ports/1/lid"] = hex(node.lid)
        for name, value in own.items():
            (self.tree.folder / "class/infiniband/mlx5_0" / name).write_text(value + "\n")

    def write_state(self, state: Path) -> None:
        """The state file has the first reading, and the tree is left at the second."""
        self.show(False)
        check("--sysfs", self.tree.folder, "--state", state)
        self.show(True)

    def write_store(self) -> Path:
        store, seconds = self.folder / f"{self.name}.db", self.network.seconds
        record = FABSCOPE, "record", "--sysfs", self.tree.folder, "--store", store, "--count", 1, "--interval", seconds
        self.show(False)
        output_of(*record)
        # In place of waiting, the first sweep is moved back in time.
        with contextlib.closing(sqlite3.connect(store)) as database, database:
            database.execute("PRAGMA synchronous = OFF")
            for table in "sweeps", "events":
                database.execute(f"UPDATE {table} SET time = time - ?", [seconds * 10**9])
            database.execute("UPDATE facts SET value = value - ? WHERE name = 'uptime'", [seconds * 10**9])
        self.show(True)
        output_of(*record)
        return store
