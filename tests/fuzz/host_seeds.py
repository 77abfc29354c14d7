"""Starting inputs for the targets of host_targets.h."""

import json

import host_tools

STATE = """fabscope host state 2
time\t2027-01-15T07:55:00.000000000Z
booted\t2027-01-15T07:00:00.000000000Z
boot\tboot
port\tmlx5_0\t1\t-\t-\t400000000000\t0\t0\tin-use\tactive
counter\tlink_downed\t3
counter\tsymbol_error\t40
interval\t2027-01-15T07:55:00.000000000Z\t0\t60000000000\tlink-up
increase\tlink_downed\t2
"""


def snapshots(rates):
    """One host with a GPU for each of the rates."""
    for number, rate in enumerate(rates):
        head = {"fabscope": "host", "schema": 1, "name": f"gpu{number}", "at": "2027-01-15T08:00:00Z", "lines": 2}
        port = {"link_layer": "ethernet", "state": "ACTIVE", "bits_per_second": rate * 10**9, "interface_mtu": 9000}
        port["gids"] = {"3": {"address": f"10.0.0.{number}", "type": "RoCE v2"}}
        port["qos"] = {"trust": "dscp", "pfc_mask": 8, "dscp_priorities": "03" * 32, "forced_traffic_class": 106}
        port["counters"] = {"port_rcv_packets": 10**9, "symbol_error": 7 ** (number + 3)}
        port["neighbours"] = {"0": {"system": "leaf1"}}
        port["physical"] = {"module": {"rx_dbm": {"values": [-1.5, -2], "low_alarm": -9}}}
        adapter = {"guid": f"0x02000000000000a{number}", "pci_address": "0:3:0.0", "ports": {"1": port}}
        pci = {"0:1:0.0": {"has_acs_redirect": True}, "0:3:0.0": {"type": "network", "parent": "0:1:0.0"}}
        pci["0:4:0.0"] = {"type": "gpu", "parent": "0:1:0.0", "lanes": 16, "is_translated": True}
        rest = {"pci": pci, "machine": {"kernel": "5.4", "has_peer_memory": False}}
        rest["kernel_log"] = {"0": "[9.5] mlx5_core 0000:03:00.0 eth0: Link down"}
        for line, part in enumerate([{"adapters": {"mlx5_0": adapter}}, rest], 1):
            yield json.dumps(head | {"line": line} | part, separators=(",", ":")) + "\n"


SEEDS = {
    "host_snapshots": lambda: ["".join(snapshots(rates)).encode() for rates in ([400], [400, 400, 400, 200])],
    "host_tools": lambda: [text.encode() for text in host_tools.samples().values()],
    "expected_ports": lambda: [b"8x400G", b"8X400Gb/s, 2 * 100", "1×1.6T".encode()],
    "host_state": lambda: [STATE.encode(), b"fabscope host state 1\nmlx5_0:1\tbest_bits_per_second\t400000000000\n"],
}
