"""RoCEv2 frames between hosts that are known by a number."""

import struct
import zlib
from collections.abc import Iterable

SEND_FIRST, SEND_MIDDLE, SEND_LAST, ACKNOWLEDGE, DATAGRAM, CNP = 0x00, 0x01, 0x02, 0x11, 0x64, 0x81


def address(host: int) -> str:
    return f"192.0.2.{host}"


def mac(host: int) -> bytes:
    return bytes([2, 0, 0, 0, 0, host])


def roce(source: int, target: int, opcode: int, qp: int, psn: int, body: bytes, is_marked: bool = False) -> bytes:
    transport = struct.pack(">BBHII", opcode, 0, 0xFFFF, qp, (opcode == SEND_LAST) << 31 | psn & 0xFFFFFF) + body
    ip = struct.pack(">BBHHHBBH", 0x45, 2 + is_marked, 32 + len(transport), 0, 0x4000, 64, 17, 0)
    packet = ip + bytes([192, 0, 2, source, 192, 0, 2, target])
    packet += struct.pack(">4H", 50_000, 4791, 12 + len(transport), 0) + transport
    masked = bytearray(packet)
    for offset in (1, 8, 10, 11, 26, 27, 32):
        masked[offset] = 0xFF
    return mac(target) + mac(source) + b"\x08\x00" + packet + struct.pack("<I", zlib.crc32(b"\xff" * 8 + masked))


def connection_message(source: int, target: int, attribute: int, fields: bytes) -> bytes:
    mad = struct.pack(">4B4xQH6x", 1, 7, 2, 3, 77, attribute) + fields.ljust(232, b"\0")
    return roce(source, target, DATAGRAM, 1, 0, struct.pack(">II", 0x80010000, 1) + mad)


def pause(source: int, quanta: int) -> bytes:
    """Of priority 3."""
    control = struct.pack(">11H", 0x8808, 0x0101, 1 << 3, 0, 0, 0, quanta, 0, 0, 0, 0)
    return (bytes.fromhex("0180c2000001") + mac(source) + control).ljust(60, b"\0")


def pcap(frames: Iterable[tuple[float, bytes]]) -> bytes:
    """Times are in microseconds."""
    records = [struct.pack("<IHHIIII", 0xA1B23C4D, 2, 4, 0, 0, 262144, 1)]
    for time, frame in sorted(frames, key=lambda entry: entry[0]):
        seconds, nanoseconds = divmod(round(time * 1000), 10**9)
        records += [struct.pack("<4I", 1_700_000_000 + seconds, nanoseconds, len(frame), len(frame)), frame]
    return b"".join(records)
