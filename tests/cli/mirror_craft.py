"""What switches send to a collector, built independently of fabscope's own tables."""

import struct

import craft

# Each takes an Ethernet frame and gives another.
TUNNELS = {
    **{name: wrap for name, wrap in craft.WRAPPERS.items() if name.startswith("erspan")},
    "bridged-gre": lambda frame: craft.gre(0, 0x6558, frame),
    "nvidia": lambda frame: craft.gre(0, 0x8949, bytes(range(1, 23)) + frame),
}


def tagged(kind, body):
    body += bytes(-len(body) % 4)
    return struct.pack(">II", kind, len(body)) + body


SWITCH_RECORD = tagged(1001, struct.pack(">4I", 100, 3, 100, 3))
COUNTER_SAMPLE = tagged(2, struct.pack(">3I", 1, 7, 1) + tagged(2, bytes(52)))


def header_record(frame, keep=128, protocol=1):
    return tagged(1, struct.pack(">4I", protocol, len(frame) + 4, 4, len(frame[:keep])) + frame[:keep])


def flow_sample(frame, rate=1000, expanded=False, source=7, **header):
    records = struct.pack(">I", 2) + SWITCH_RECORD + header_record(frame, **header)
    if expanded:
        return tagged(3, struct.pack(">10I", 1, 0, source, rate, 5000, 0, 0, source, 0, 9) + records)
    return tagged(1, struct.pack(">7I", 1, source, rate, 5000, 0, source, 9) + records)


def drop_notification(frame):
    return tagged(5, struct.pack(">8I", 1, 0, 7, 0, 7, 0, 259, 1) + header_record(frame))


def sflow(*samples, agent=bytes([10, 9, 0, 1])):
    start = struct.pack(">II", 5, {0: 0, 4: 1, 16: 2}[len(agent)]) + agent + struct.pack(">4I", 0, 1, 9, len(samples))
    return craft.ethernet(0x0800, craft.ipv4(17, craft.udp(6343, start + b"".join(samples))))
