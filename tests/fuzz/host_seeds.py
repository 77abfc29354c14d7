"""Starting inputs for the targets of host_targets.h."""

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

SEEDS = {
    "host_tools": lambda: [text.encode() for text in host_tools.samples().values()],
    "expected_ports": lambda: [b"8x400G", b"8X400Gb/s, 2 * 100", "1×1.6T".encode()],
    "host_state": lambda: [STATE.encode(), b"fabscope host state 1\nmlx5_0:1\tbest_bits_per_second\t400000000000\n"],
}
