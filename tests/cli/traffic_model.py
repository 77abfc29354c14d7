"""Reliable connections as NCCL uses them, with a tap on each host's cable and faults whose truth is known.

Times are in nanoseconds. Host n has the address 10.0.0.n, or LID n.
"""

import heapq
import itertools
import random
import struct
from dataclasses import dataclass, field

import craft

WRITE_FIRST, WRITE_MIDDLE, WRITE_LAST, WRITE_ONLY, ACKNOWLEDGE, CNP = 6, 7, 8, 10, 0x11, 0x81
ACK, SEQUENCE_NAK = 0x1F, 0x60
US, MS, SECOND = 10**3, 10**6, 10**9
# NCCL_IB_TIMEOUT=20
TIMEOUT = 4096 << 20


def linux_port(one_qp, other_qp):
    product = one_qp * other_qp
    product ^= product >> 20
    product ^= product >> 40
    return 0xC000 | (product & 0x3FFF) ^ (product >> 14 & 0x3F)


# How the two ends of a connection pick their UDP source ports, from their queue pair numbers.
PORTS = {
    "linux": lambda own, other: linux_port(own, other),
    "flow-label": lambda own, other: 0xC000 | (own + other) * 7919 % 0x4000,
    "each-its-own": lambda own, other: 0xC000 | own * 7919 % 0x4000,
    "one-for-all": lambda own, other: 0xD000,
    "infiniband": None,
}


@dataclass
class Packet:
    src: int
    dst: int
    opcode: int
    qp: int
    psn: int
    port: int | None
    extension: bytes = b""
    size: int = 0
    wants_ack: bool = False
    marked: bool = False

    @property
    def is_request(self):
        return self.opcode not in (ACKNOWLEDGE, CNP)

    def frame(self):
        body = struct.pack(">BBHII", self.opcode, 0, 0xFFFF, self.qp, self.wants_ack << 31 | self.psn & 0xFFFFFF)
        body += self.extension + bytes(self.size + 4)
        if self.port is None:
            return struct.pack(">BBHHH", 0, 2, self.dst, (len(body) + 8) // 4, self.src) + body + bytes(2)
        dscp = 48 if self.opcode == CNP else 26
        ip = struct.pack(">BBHIBBH", 0x45, dscp << 2 | 2 | self.marked, 28 + len(body), 0x4000, 64, 17, 0)
        ip += bytes([10, 0, 0, self.src, 10, 0, 0, self.dst])
        udp = struct.pack(">4H", self.port, 4791, 8 + len(body), 0)
        return mac(self.dst) + mac(self.src) + b"\x08\x00" + ip + udp + body


def mac(host):
    return bytes([2, 0, 0, 0, 0, host])


class Fabric:
    """`drops`, `marks` and `delays` are asked about each packet, at the time that it is sent."""

    def __init__(self, seed=1, ports="linux", drops=None, marks=None, delays=None):
        self.dice = random.Random(seed)
        self.pick_port = PORTS[ports]
        self.drops, self.marks, self.delays = (fault or (lambda packet, now: 0) for fault in (drops, marks, delays))
        self.now, self.lost, self.naks = 0, 0, 0
        self.events, self.order, self.taps = [], itertools.count(), {}

    def after(self, delay, action, *arguments):
        heapq.heappush(self.events, (self.now + delay, next(self.order), action, arguments))

    def carry(self, packet, receive):
        self.taps.setdefault(packet.src, []).append((self.now, packet))
        if self.drops(packet, self.now):
            self.lost += 1
            return

        def arrive(copy):
            self.taps.setdefault(packet.dst, []).append((self.now, copy))
            self.after(500, receive, copy)

        copy = Packet(**{**vars(packet), "marked": bool(self.marks(packet, self.now))})
        self.after(3 * US + self.delays(packet, self.now), arrive, copy)

    def collective(self, src=1, dst=2, queue_pairs=4, first_qp=0x100, messages=40, start=0, spread=50, **options):
        """All from PSN 0 and in step, each starting at a random time within `spread`."""
        for qp in range(first_qp, first_qp + queue_pairs):
            sender = Sender(self, src, dst, qp, 0x20000 + qp, **options)
            offset = start + self.dice.randrange(spread)
            for number in range(messages):
                self.after(offset + number * sender.period, sender.post)
        return self

    def tap(self, host):
        """(time, packet) for all that passed the host's cable, once everything has been played."""
        while self.events:
            self.now, _, action, arguments = heapq.heappop(self.events)
            action(*arguments)
        return self.taps[host]


@dataclass
class Sender:
    """One direction of a connection, with its receiver."""

    fabric: Fabric
    src: int
    dst: int
    src_qp: int
    dst_qp: int
    packets: int = 8  # in each message
    size: int = 1024
    period: int = 12 * US
    first_psn: int = 0
    address: int = 0x7F0000000000
    timeout: int = TIMEOUT
    selective: bool = False  # the sender resends only what a NAK names, and the receiver keeps the rest

    posted: int = 0
    next: int = 0
    acknowledged: int = 0
    tries: int = 0
    timer: int = 0
    busy: bool = False
    again: list = field(default_factory=list)
    expected: int = 0
    kept: set = field(default_factory=set)
    complained_of: int = -1

    def port(self, own, other):
        return self.fabric.pick_port and self.fabric.pick_port(own, other)

    def post(self):
        self.posted += self.packets
        self.wake()

    def wake(self):
        if not self.busy:
            self.send()

    def send(self):
        self.busy = self.tries <= 7 and bool(self.again or self.next < min(self.posted, self.acknowledged + 64))
        if not self.busy:
            return
        if self.again:
            index = self.again.pop(0)
        else:
            index, self.next = self.next, self.next + 1
        first, last = index % self.packets == 0, (index + 1) % self.packets == 0
        opcode = [[WRITE_MIDDLE, WRITE_LAST], [WRITE_FIRST, WRITE_ONLY]][first][last]
        reth = struct.pack(">QII", self.address, 0x1234, self.size * self.packets) if first else b""
        port = self.port(self.src_qp, self.dst_qp)
        packet = Packet(self.src, self.dst, opcode, self.dst_qp, self.first_psn + index, port, reth, self.size, last)
        self.fabric.carry(packet, self.receive)
        self.timer += 1
        self.fabric.after(self.timeout, self.time_out, self.timer)
        self.fabric.after(400, self.send)

    def time_out(self, timer):
        if timer == self.timer and self.acknowledged < self.next:
            self.tries, self.next = self.tries + 1, self.acknowledged
            self.wake()

    def receive(self, packet):
        index = packet.psn - self.first_psn
        if packet.marked:
            self.fabric.carry(Packet(self.dst, self.src, CNP, self.src_qp, 0, 0, size=16), lambda packet: None)
        if index == self.expected or (self.selective and index > self.expected):
            self.kept.add(index)
        filled_a_hole = index + 1 in self.kept
        while self.expected in self.kept:
            self.kept.remove(self.expected)
            self.expected += 1
        if (index > self.expected or self.kept) and self.complained_of != self.expected:
            self.complained_of = self.expected
            self.fabric.naks += 1
            self.reply(SEQUENCE_NAK, self.expected)
        elif index < self.expected and (packet.wants_ack or filled_a_hole):
            self.reply(ACK, self.expected - 1)

    def reply(self, syndrome, index):
        aeth = struct.pack(">I", syndrome << 24 | self.expected // self.packets)
        port = self.port(self.dst_qp, self.src_qp)
        packet = Packet(self.dst, self.src, ACKNOWLEDGE, self.src_qp, self.first_psn + index, port, aeth)
        self.fabric.carry(packet, lambda packet: self.hear(syndrome, index))

    def hear(self, syndrome, index):
        through = index + (syndrome == ACK)
        if through > self.acknowledged:
            self.acknowledged, self.next, self.tries = through, max(self.next, through), 0
        if syndrome == SEQUENCE_NAK and self.selective:
            self.again.append(index)
        elif syndrome == SEQUENCE_NAK:
            self.next = index
        self.wake()


def at_random(share, seed=7):
    """A fault for `Fabric` that strikes this share of the packets inside messages."""
    dice = random.Random(seed)
    return lambda packet, now: packet.opcode == WRITE_MIDDLE and dice.random() < share


def thinned(records, share_missed, seed=3):
    dice = random.Random(seed)
    return [record for record in records if dice.random() >= share_missed]


def delayed(records, delay, which):
    """As a mirror shows them that queues some packets for longer."""
    return sorted(((time + delay * which(packet), packet) for time, packet in records), key=lambda record: record[0])


def pfc(host, quanta=0xFFFF, priority=3):
    times = [quanta * (each == priority) for each in range(8)]
    body = struct.pack(">10H", 0x0101, 1 << priority, *times)
    return (bytes.fromhex("0180c2000001") + mac(host) + b"\x88\x08" + body).ljust(60, b"\0")


def save(path, records, clock_offset=0):
    """A record is (time, Packet) or (time, frame)."""
    records = sorted(records, key=lambda record: record[0])
    is_infiniband = any(isinstance(packet, Packet) and packet.port is None for _, packet in records)
    frames = [
        (craft.START * SECOND + clock_offset + time, packet if isinstance(packet, bytes) else packet.frame())
        for time, packet in records
    ]
    link_type = craft.INFINIBAND if is_infiniband else craft.ETHERNET
    path.write_bytes(craft.pcap(frames, link_type, nanoseconds=True, snap=96))
    return path
