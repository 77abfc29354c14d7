"""Capture files and packets, built independently of fabscope's own tables."""

import random
import struct
import zlib

START = 1_700_000_000
ETHERNET, ERF, INFINIBAND = 1, 197, 247


def read_pcap(path):
    """(nanoseconds, frame) for each record of a little-endian, microsecond pcap file."""
    data = path.read_bytes()
    offset, records = 24, []
    while offset < len(data):
        seconds, micros, size, _ = struct.unpack_from("<IIII", data, offset)
        records.append((seconds * 10**9 + micros * 1000, data[offset + 16 : offset + 16 + size]))
        offset += 16 + size
    return records


def pcap(frames, link_type=ETHERNET, order="<", nanoseconds=False, snap=262144):
    """A frame is bytes, or (nanoseconds, bytes)."""
    out = [struct.pack(order + "IHHIIII", 0xA1B23C4D if nanoseconds else 0xA1B2C3D4, 2, 4, 0, 0, snap, link_type)]
    for index, frame in enumerate(frames):
        time, data = frame if isinstance(frame, tuple) else (START * 10**9 + index * 1000, frame)
        fraction = time % 10**9 // (1 if nanoseconds else 1000)
        out.append(
            struct.pack(order + "IIII", time // 10**9, fraction, min(len(data), snap), len(data)) + data[:snap]
        )
    return b"".join(out)


def pcapng(packets, interfaces=((ETHERNET, 6),), order="<", drops=None):
    """`packets` are (interface, frame), a millisecond apart; `interfaces` are (link type, time resolution)."""

    def block(kind, body):
        body += bytes(-len(body) % 4)
        return struct.pack(order + "II", kind, len(body) + 12) + body + struct.pack(order + "I", len(body) + 12)

    out = block(0x0A0D0D0A, struct.pack(order + "IHHq", 0x1A2B3C4D, 1, 0, -1))
    for link_type, resolution in interfaces:
        out += block(1, struct.pack(order + "HHIHHB3xI", link_type, 0, 0, 9, 1, resolution, 0))
    out += block(4, bytes(4))  # name resolution, which a reader must step over
    for index, (interface, frame) in enumerate(packets):
        resolution = interfaces[interface][1]
        ticks = (START * 1000 + index) * (2 ** (resolution & 0x7F) if resolution & 0x80 else 10**resolution) // 1000
        out += block(
            6, struct.pack(order + "5I", interface, ticks >> 32, ticks & 0xFFFFFFFF, len(frame), len(frame)) + frame
        )
    if drops is not None:
        out += block(5, struct.pack(order + "IIIHHQI", 0, 0, 0, 5, 8, drops, 0))
    return out


def erf(packet, kind=21, time=START * 10**9, lost=0, extension=False):
    body = (b"\x01" + bytes(7) if extension else b"") + (bytes(2) if kind == 2 else b"") + packet
    body += bytes(-len(body) % 8)
    header = struct.pack(">BBHHH", kind | extension << 7, 4, 16 + len(body), lost, len(packet))
    return struct.pack("<Q", (time << 32) // 10**9) + header + body


def crc16(data):
    crc = 0xFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ 0xD008 if crc & 1 else crc >> 1
    return crc ^ 0xFFFF


def bth(opcode, qp=0x123456, psn=0xABCDEF):
    return struct.pack(">BBHII", opcode, 0x40, 0x8001, qp, 1 << 31 | psn)


def grh(length):
    return (
        struct.pack(">IHBB", 0x61234567, length, 0x1B, 9)
        + b"\xfe\x80"
        + bytes(13)
        + b"\1"
        + b"\xfe\x80"
        + bytes(13)
        + b"\2"
    )


def icrc_after_grh(packet):
    masked = bytearray(packet)
    masked[0] |= 0x0F
    masked[1:4] = b"\xff\xff\xff"
    masked[7] = masked[44] = 0xFF
    return struct.pack("<I", zlib.crc32(b"\xff" * 8 + masked))


def infiniband(transport, with_grh=False, slid=4, dlid=9):
    """`transport` runs from the BTH to the end of the payload."""
    body = (grh(len(transport) + 4) if with_grh else b"") + transport
    packet = struct.pack(">BBHHH", 0x20, 0x53 if with_grh else 0x52, dlid, (len(body) + 12) // 4, slid) + body
    masked = bytearray(packet)
    masked[0] |= 0xF0
    masked[12] = 0xFF
    packet += icrc_after_grh(body) if with_grh else struct.pack("<I", zlib.crc32(masked))
    return packet + struct.pack("<H", crc16(packet))


def ethernet(ether_type, body):
    return bytes.fromhex("020000000b02 020000000b01") + struct.pack(">H", ether_type) + body


def ipv4(protocol, body, tos=0):
    return (
        struct.pack(">BBHHHBBH4B4B", 0x45, tos, 20 + len(body), 7, 0x4000, 63, protocol, 0, 10, 9, 0, 1, 10, 9, 0, 2)
        + body
    )


def ipv6(protocol, body):
    ends = b"".join(b"\xfd" + bytes(14) + bytes([host]) for host in (1, 2))
    return struct.pack(">IHBB", 6 << 28, len(body), protocol, 63) + ends + body


def udp(port, body):
    return struct.pack(">HHHH", 50001, port, 8 + len(body), 0) + body


def roce(transport, tos=0x6A):
    packet = ipv4(17, udp(4791, transport + bytes(4)), tos)[:-4]
    masked = bytearray(packet)
    for offset in (1, 8, 10, 11, 26, 27, 32):
        masked[offset] = 0xFF
    return ethernet(0x0800, packet + struct.pack("<I", zlib.crc32(b"\xff" * 8 + masked)))


def gre(flags, ether_type, body):
    return ethernet(0x0800, ipv4(47, struct.pack(">HH", flags, ether_type) + body))


# Each takes an Ethernet frame and gives another.
WRAPPERS = {
    "vlan": lambda frame: frame[:12] + bytes.fromhex("8100 6064") + frame[12:],
    "qinq": lambda frame: frame[:12] + bytes.fromhex("88a8 2005 8100 7064") + frame[12:],
    "vxlan": lambda frame: ethernet(0x0800, ipv4(17, udp(4789, bytes.fromhex("08000000 01020300") + frame))),
    "geneve": lambda frame: ethernet(
        0x0800, ipv4(17, udp(6081, bytes.fromhex("0200 6558 01020300 ffff0101 00000007") + frame))
    ),
    "erspan-1": lambda frame: gre(0, 0x88BE, frame),
    "erspan-2": lambda frame: gre(0x1000, 0x88BE, bytes.fromhex("00000001 1064 0155 00000000") + frame),
    "erspan-3": lambda frame: gre(0x1000, 0x22EB, bytes.fromhex("00000001 2064 0155 00000000 0000 0008") + frame),
    "erspan-3-subheader": lambda frame: gre(
        0x1000, 0x22EB, bytes.fromhex("00000001 2064 0155 00000000 0000 0001") + bytes(8) + frame
    ),
    "frame-check-sequence": lambda frame: frame + struct.pack("<I", zlib.crc32(frame)),
}


def encapsulations():
    send = bth(0x04) + bytes(range(32))
    version_1 = grh(len(send) + 4) + send
    pause = bytes.fromhex("0180c2000001 020000000b01 8808")
    return [wrap(roce(send, tos=0x6B)) for wrap in WRAPPERS.values()] + [
        ethernet(0x8915, version_1 + icrc_after_grh(version_1)),
        (pause + bytes.fromhex("0001 1234")).ljust(60, b"\0"),
        (pause + struct.pack(">10H", 0x0101, 0x0028, *range(100, 108))).ljust(60, b"\0"),
    ]


def every_opcode():
    """Random bytes serve as any extension header, and as the payload behind it."""
    dice = random.Random(1)
    reliable = [*range(0x15), 0x16, 0x17]
    opcodes = reliable + list(range(0x20, 0x2C)) + [0x64, 0x65] + [0x11] * 30
    without_payload = {0x0C: 16, 0x11: 4, 0x12: 12, 0x13: 28, 0x14: 28}
    return [
        infiniband(bth(opcode, psn=index) + dice.randbytes(without_payload.get(opcode, 64)), with_grh=index % 2 == 1)
        for index, opcode in enumerate(opcodes)
    ]


def mad(mgmt_class, attribute, body, method=0x81):
    header = struct.pack(">BBBBHHQHHI", 1, mgmt_class, 2, method, 0, 0x0102, 0x1122334455667788, attribute, 0, 5)
    qp = 0 if mgmt_class in (0x01, 0x81) else 1
    return infiniband(bth(0x64, qp=qp) + struct.pack(">II", 0x80010000, qp) + header + body.ljust(232, b"\0"))


def every_mad():
    """Random bytes show any field that is read from the wrong bits."""
    dice = random.Random(2)
    smp = [0x02, 0x11, 0x12, 0x14, 0x15, 0x16, 0x17, 0x18, 0x19, 0x1B, 0x20]
    records = [0x01, 0x03, 0x12, 0x13, 0x14, 0x15, 0x17, 0x18, 0x20, 0x30, 0x31, 0x33, 0x35, 0x36, 0x38]
    single_segment = bytes.fromhex("01000000 00000001 00000002")
    name = b"node17 mlx5_0".ljust(64, b"\0")
    packets = [mad(0x01, 0x10, bytes(40) + name), mad(0x03, 0x11, single_segment + dice.randbytes(64) + name)]
    for _ in range(3):
        packets += [mad(mgmt_class, attribute, dice.randbytes(232)) for mgmt_class in (0x01, 0x81) for attribute in smp]
        packets += [mad(0x03, attribute, single_segment + dice.randbytes(220)) for attribute in records]
        packets += [mad(0x04, attribute, dice.randbytes(232)) for attribute in (0x01, 0x12, 0x1D)]
        packets += [
            mad(0x07, attribute, dice.randbytes(232), method=3) for attribute in (0x10, 0x12, 0x13, 0x14, 0x15, 0x16)
        ]
    over_ipv6 = bytearray(dice.randbytes(232))
    over_ipv6[8:14], over_ipv6[140:142] = bytes.fromhex("000000000106"), b"\0\x60"
    return packets + [mad(0x07, 0x10, bytes(over_ipv6), method=3)]
