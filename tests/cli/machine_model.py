"""A made-up copy of /sys."""

import os

from tool import check

COUNTERS = ["symbol_error", "link_downed", "port_rcv_packets", "port_xmit_packets", "port_xmit_wait", "port_xmit_data"]
HW_COUNTERS = [
    "packet_seq_err",
    "out_of_buffer",
    "rp_cnp_handled",
    "rx_prio3_pause_duration",
    "tx_pause_storm_error_events",
]


class Machine:
    """Two InfiniBand and two RoCE adapters, all well."""

    def __init__(self, folder):
        self.folder = folder
        for index in range(4):
            port = {
                "state": "4: ACTIVE",
                "phys_state": "5: LinkUp",
                "rate": "200 Gb/sec (4X HDR)",
                "lid": "0x7",
                "link_layer": "InfiniBand",
            }
            port |= {f"counters/{name}": 0 for name in COUNTERS} | {f"hw_counters/{name}": 0 for name in HW_COUNTERS}
            if index >= 2:
                port |= {
                    "link_layer": "Ethernet",
                    "gids/0": "fe80::1",
                    "gids/1": f"::ffff:192.0.2.{index}",
                    "gids/2": "::",
                }
                port |= {"gid_attrs/types/0": "RoCE v2", "gid_attrs/ndevs/0": f"eth{index}"}
                self.write(f"../net/eth{index}/mtu", 9000)
            for name, value in port.items():
                self.write(f"mlx5_{index}/ports/1/{name}", value)
            for name, value in {"hca_type": "MT4123", "node_desc": f"gpu7 mlx5_{index}"}.items():
                self.write(f"mlx5_{index}/{name}", value)
            for limit in ("current", "max"):
                self.write(f"mlx5_{index}/device/{limit}_link_width", 16)
                self.write(f"mlx5_{index}/device/{limit}_link_speed", "16.0 GT/s PCIe")

    def write(self, name, value):
        path = self.folder / os.path.normpath(f"class/infiniband/{name}")
        path.parent.mkdir(parents=True, exist_ok=True)
        # A recorder may read it at any moment.
        (self.folder / "next").write_text(f"{value}\n")
        (self.folder / "next").replace(path)

    def check(self):
        return check("--sysfs", self.folder, "--state", self.folder / "state")
