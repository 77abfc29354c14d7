"""Every kind of fault that a capture can show, in a model of reliable connections."""

import heapq
import itertools
import random
import struct
from collections.abc import Callable
from functools import partial
from pathlib import Path

from . import roce_frames as frames
from .scoring import Bed, Fault, Finding, Run, check, loss_rate

PAIRS, PACKETS, MESSAGE, WINDOW, RETRIES = 8, 1000, 4, 16, 7
# In microseconds. The tap is halfway.
HALF_WAY, TIMEOUT, NOT_READY_WAIT = 3.0, 4200.0, 640.0
ACK, NOT_READY, SEQUENCE_NAK, ACCESS_NAK = 0x1F, 0x20 | 12, 0x60, 0x62


class Connection:
    """A go-back-N sender on host `source`, and its receiver on the next. The fault strikes some of the packets."""

    def __init__(self, source: int, kind: str, dice: random.Random) -> None:
        self.source, self.target, self.kind, self.dice = source, source + 1, kind, dice
        # No tap can tell what went missing at the very ends.
        inner = range(2 * WINDOW, PACKETS - 2 * WINDOW)
        # One or two losses, and marks on a few packets, are no fault.
        ranges = {"congestion": (0.3, 0.9), "receiver-not-ready": (0.02, 0.2)}
        rate = dice.uniform(*ranges[kind]) if kind in ranges else max(loss_rate(dice), 4 / PACKETS)
        self.struck = set(dice.sample(inner, round(rate * PACKETS)))
        self.broken_from, self.before_tap = dice.choice(inner), dice.random() < 0.5
        self.detail = f"rate {rate:.4f}, {'before' if self.before_tap else 'after'} the tap"
        self.first_psn, self.qp = dice.getrandbits(24), dice.randrange(16, 1 << 20)
        self.seen: list[tuple[float, bytes]] = []
        self.events: list[tuple[float, int, Callable[[], None]]] = []
        self.order = itertools.count()
        self.now = self.free_at = dice.uniform(0, 500)
        self.next = self.acknowledged = self.expected = self.tries = 0
        self.timer: int | None = None
        self.has_complained = self.is_over = False

    def after(self, delay: float, action: Callable[[], None]) -> None:
        heapq.heappush(self.events, (self.now + delay, next(self.order), action))

    def play(self) -> list[tuple[float, bytes]]:
        if self.kind == "connection-refused":
            request = frames.connection_message(self.source, self.target, 0x10, struct.pack(">I", self.qp))
            reject = frames.connection_message(self.target, self.source, 0x12, struct.pack(">4xI2xH", self.qp, 8))
            return [(self.now, request), (self.now + 50, reject)]
        pauses = self.dice.randint(50, 1500) if self.kind == "pause-storm" else self.dice.randint(0, 3)
        self.seen += [(5000 + 300.0 * count, frames.pause(self.target, 0xFFFF)) for count in range(pauses)]
        self.go_back(0)
        while self.events:
            self.now, _, action = heapq.heappop(self.events)
            action()
        return self.seen

    def go_back(self, wait: float) -> None:
        self.next, self.free_at = self.acknowledged, max(self.free_at, self.now + wait)
        self.after(self.free_at - self.now, self.send)

    def send(self) -> None:
        if self.is_over or self.now < self.free_at - 1e-6 or self.next >= min(PACKETS, self.acknowledged + WINDOW):
            return
        self.carry(self.next)
        self.next += 1
        self.free_at = self.now + self.dice.uniform(0.9, 1.1)
        self.after(self.free_at - self.now, self.send)
        self.timer = next(self.order)
        self.after(TIMEOUT, partial(self.time_out, self.timer))

    def time_out(self, timer: int) -> None:
        if timer == self.timer and self.acknowledged < PACKETS and self.tries < RETRIES:
            self.tries += 1
            self.go_back(0)

    def strikes(self, kind: str, index: int) -> bool:
        """Once for each packet that was drawn."""
        if self.kind != kind or index not in self.struck:
            return False
        self.struck.remove(index)
        return True

    def carry(self, index: int) -> None:
        place = index % MESSAGE
        opcode = {0: frames.SEND_FIRST, MESSAGE - 1: frames.SEND_LAST}.get(place, frames.SEND_MIDDLE)
        size = 200 if opcode == frames.SEND_LAST else 4096 if self.kind == "mtu-mismatch" else 1024
        is_marked = self.strikes("congestion", index) or self.dice.random() < 0.05
        frame = frames.roce(self.source, self.target, opcode, self.qp, self.first_psn + index, bytes(size), is_marked)
        # For each copy, its delay before the tap, and after it unless it is lost there.
        copies: list[tuple[float, float | None]] = [(0, 0)]
        if self.strikes("packet-loss", index):
            copies = [] if self.before_tap else [(0, None)]
        elif self.strikes("reordering", index):
            copies = [(2.5, 0) if self.before_tap else (0, 2.5)]
        elif self.strikes("duplication", index):
            copies.append((0.1, 0))
        elif self.strikes("corruption", index):
            frame, copies = frame[:70] + b"\1" + frame[71:], [(0, None)]
        elif size > 1024 or (self.kind == "peer-silent" and index >= self.broken_from):
            copies = [(0, None)]
        for before, beyond in copies:
            if not self.strikes("capture-gaps", index):
                self.seen.append((self.now + HALF_WAY + before, frame))
            if beyond is not None:
                self.after(2 * HALF_WAY + before + beyond, partial(self.receive, index, is_marked))

    def receive(self, index: int, is_marked: bool) -> None:
        if is_marked:
            notice = frames.roce(self.target, self.source, frames.CNP, self.qp + 1, 0, bytes(16))
            self.seen.append((self.now + HALF_WAY, notice))
        if index < self.expected:
            self.reply(ACK, self.expected - 1)
        elif index > self.expected:
            if not self.has_complained:
                self.reply(SEQUENCE_NAK, self.expected)
        elif self.kind == "remote-error" and index == self.broken_from:
            self.reply(ACCESS_NAK, index)
        elif index % MESSAGE == 0 and self.strikes("receiver-not-ready", index):
            self.reply(NOT_READY, index)
        else:
            self.expected, self.has_complained = index + 1, False
            if self.expected % MESSAGE == 0:
                self.reply(ACK, index)

    def reply(self, syndrome: int, index: int) -> None:
        self.has_complained |= syndrome != ACK
        body = struct.pack(">I", syndrome << 24 | self.expected // MESSAGE)
        frame = frames.roce(self.target, self.source, frames.ACKNOWLEDGE, self.qp + 1, self.first_psn + index, body)
        self.seen.append((self.now + HALF_WAY, frame))
        self.after(2 * HALF_WAY, partial(self.hear, syndrome, index))

    def hear(self, syndrome: int, index: int) -> None:
        through = index + (syndrome == ACK)
        if through > self.acknowledged:
            self.acknowledged, self.next, self.tries = through, max(self.next, through), 0
        self.is_over |= syndrome == ACCESS_NAK
        if syndrome == ACK:
            self.send()
        else:
            self.go_back(NOT_READY_WAIT if syndrome == NOT_READY else 0)


def fault_between(kind: str, source: str, target: str, detail: str) -> Fault:
    return Fault(kind, {target} if kind == "connection-refused" else {source, target}, detail)


def addresses_of(finding: Finding) -> set[str]:
    return {*finding["addresses"], *(flow[end] for flow in finding["flows"] for end in ("src", "dst"))}


class GoBackN(Bed):
    """A capture of eight modelled RoCE connections of 1,000 packets, each with at most one fault."""

    noise = "10% in pacing, ECN marks on 5% of packets, and up to three pauses a host. Faults strike 0.4% to 10%"
    kinds = (
        *("packet-loss", "reordering", "duplication", "corruption", "receiver-not-ready", "remote-error"),
        *("peer-silent", "connection-refused", "mtu-mismatch", "congestion", "pause-storm", "capture-gaps"),
    )
    runs, healthy_runs = 200, 100

    def run(self, kinds: list[str], dice: random.Random, scratch: Path) -> Run:
        faults, seen = [], []
        for source, kind in itertools.zip_longest(range(1, 2 * PAIRS, 2), dict.fromkeys(kinds), fillvalue=""):
            connection = Connection(int(source), str(kind), dice)
            seen += connection.play()
            hosts = frames.address(connection.source), frames.address(connection.target)
            if kind:
                faults.append(fault_between(connection.kind, *hosts, connection.detail))
            if kind == "pause-storm":
                faults[-1].culprit = {frames.mac(connection.target).hex(":")}
        (scratch / "capture").write_bytes(frames.pcap(seen))
        return Run(faults, check(scratch / "capture"))

    def culprit_of(self, finding: Finding) -> set[str]:
        return addresses_of(finding)
