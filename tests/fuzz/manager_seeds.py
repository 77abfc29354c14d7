"""Starting inputs for the targets in manager_targets.h."""

import random
import struct

from fake_executive import frame, reply


def header(version):
    return bytes([1 if version == 2 else version, 3, version, 0x12]).ljust(24, b"\0")


def streams():
    yield b"\x07" + frame(reply(header(0x80), [bytes(116)] * 2)) + frame(reply(header(2)))


def replies():
    rng = random.Random(1)
    for kind in range(80):
        for version in (2, 0x80):
            for size in (16, 40, 72, 144, 264, 688):
                yield bytes([kind]) + reply(header(version), [rng.randbytes(size)] * 2)


def says(*records, status=0):
    return bytes([status, len(b"".join(records)) // 8, len(records[0]) // 8 if records else 0]) + b"".join(records)


def subnets():
    """A switch with two hosts."""

    def node(lid, kind, ports, name):
        return struct.pack(">I4xBBBB4xQQQ8xB3x64s4x", lid, 0x80, 0x80, kind, ports, lid, lid, lid, kind % 2, name)

    ends = [(1, 1), (1, 2), (2, 1), (3, 1)]
    tables = [
        [node(1, 2, 3, b"edge"), node(2, 1, 1, b"a hfi1_0"), node(3, 1, 1, b"b hfi1_0")],
        [struct.pack(">IB22xB32xH4xH4xHH308x", lid, number, 0x54, 2, 8, 8, 8) for lid, number in ends],
        [struct.pack(">IBB2xI4x", 1, number, 1, number + 1) for number in (1, 2)],
        [struct.pack(">I29xB6x", 2, 3)],
        [struct.pack(">IB3xQQ64s44xI64sQQ", 1, 3, 1, 0xB, b"impostor hfi1_0", 5, b"", 0, 0)],
        [struct.pack(">I92x", 1)],
        [struct.pack(">II64s", 1, 0, bytes([255, 0, 1, 2]))],
        [struct.pack(">IBBH64s", 1, 1, 63, address << 4 | 4, b"A" * 64) for address in (128, 192)],
    ]
    yield b"".join(says(*records) for records in tables)


def walks():
    def image(number, time):
        return says(struct.pack(">Q8xQ208x", number, time))

    def reading(number, time):
        held = struct.pack(">Q8x", number)
        ports = [held + struct.pack(">Q64sIB3x", lid, b"node", lid, 1) for lid in (1, 2)]
        counters = [says(struct.pack(">IB19x", lid, 1) + held + bytes(208)) for lid in (1, 2)]
        link = held + struct.pack(">IIBB6x", 1, 2, 1, 1)
        return says(held) + image(number, time) + says(*ports) + says(link) + b"".join(counters) + says(held)

    yield image(2, 20) + image(1, 10) + reading(12, 20) + says(status=0x0F) + image(1, 10) + says(
        status=0x0F
    ) + reading(11, 10)


def settings():
    names = ["Enabled", "Dir", "FFCertificate", "FFPrivateKey", "FFCaCertificate", "FFCaCRLEnabled", "FFCaCRL"]
    yield "<!-- a -->".join(f"<SslSecurity{name}>1</SslSecurity{name}>" for name in names).encode()
    yield from (b"fm1:3245", b"[2001:db8::1]:1", b"2026-12-25T11:50:05.25+01:00", b"15m", b"0xfe80:0x11")


SEEDS = {
    "executive_stream": streams,
    "administrator_reply": replies,
    "image_walk": walks,
    "omni_path_subnet": subnets,
    "manager_settings": settings,
}
