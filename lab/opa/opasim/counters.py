"""Port counters, each a value that may rise at a steady rate."""

import time

# The groups are in wire order, which is also the order of the clear mask.
DATA = (
    "XmitData",
    "RcvData",
    "XmitPkts",
    "RcvPkts",
    "MulticastXmitPkts",
    "MulticastRcvPkts",
    "XmitWait",
    "CongDiscards",
    "RcvFECN",
    "RcvBECN",
    "XmitTimeCong",
    "XmitWastedBW",
    "XmitWaitData",
    "RcvBubble",
    "MarkFECN",
)
ERRORS = (
    "RcvConstraintErrors",
    "RcvSwitchRelayErrors",
    "XmitDiscards",
    "XmitConstraintErrors",
    "RcvRemotePhysicalErrors",
    "LocalLinkIntegrityErrors",
    "RcvErrors",
    "ExcessiveBufferOverruns",
    "FMConfigErrors",
    "LinkErrorRecovery",
    "LinkDowned",
    "UncorrectableErrors",
)
ALL = DATA + ERRORS
BYTES = dict.fromkeys(ALL, 8) | {"LinkErrorRecovery": 4, "LinkDowned": 4, "UncorrectableErrors": 1}
MAXIMUM = {name: (1 << 8 * size) - 1 for name, size in BYTES.items()}

# Per second. Data counts 8-byte flits, so this is 10 MB/s each way.
DEFAULT_RATES = {"XmitData": 1_250_000, "RcvData": 1_250_000, "XmitPkts": 1000, "RcvPkts": 1000}
NANOSECONDS = 10**9


class Counters:
    """Rates apply only while the link is up. A counter sticks at its maximum."""

    def __init__(self) -> None:
        self._rates = dict(DEFAULT_RATES)
        self._scaled = dict.fromkeys(ALL, 0)  # times NANOSECONDS, so no fraction is lost
        self._updated = time.monotonic_ns()
        self._running = False

    def _advance(self) -> None:
        now = time.monotonic_ns()
        if self._running:
            for name, rate in self._rates.items():
                self._scaled[name] += rate * (now - self._updated)
        self._updated = now

    def read(self) -> dict[str, int]:
        self._advance()
        return {name: min(scaled // NANOSECONDS, MAXIMUM[name]) for name, scaled in self._scaled.items()}

    def set(self, name: str, value: int) -> None:
        self._advance()
        self._scaled[name] = value * NANOSECONDS

    def add(self, name: str, amount: int) -> None:
        self.set(name, max(0, self.read()[name] + amount))

    def set_rate(self, name: str, per_second: int) -> None:
        self._advance()
        self._rates[name] = per_second

    def set_running(self, running: bool) -> None:
        self._advance()
        self._running = running
