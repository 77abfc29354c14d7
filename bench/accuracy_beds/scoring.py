"""What a bed is, and when a finding is right."""

import json
import math
import random
import subprocess
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from measure import FABSCOPE, Scoreboard

Finding = dict[str, Any]


@dataclass
class Fault:
    kind: str
    # A finding must name all of these, and nothing else but what is `alike`.
    culprit: set[str]
    detail: str = ""
    # What the evidence cannot tell from the culprit even in principle, such as parallel cables without routes.
    alike: frozenset[str] = frozenset()

    def is_found_by(self, kind: str, named: set[str]) -> bool:
        return kind == self.kind and self.culprit <= named <= self.culprit | self.alike


@dataclass
class Run:
    faults: list[Fault]
    verdict: dict[str, Any]


class Bed(ABC):
    """A subclass's docstring and `noise` are printed above its scores."""

    is_lab = False
    noise: str
    kinds: Sequence[str]
    runs: int
    healthy_runs: int
    # False where another run beside it would be noise that nobody stated.
    shares_processors = True

    def __init__(self, folder: Path, dice: random.Random) -> None:
        self.folder = folder

    @abstractmethod
    def run(self, kinds: list[str], dice: random.Random, scratch: Path) -> Run:
        """Plants one fault of each of those kinds, as far as they fit together, and asks `check`."""

    def culprit_of(self, finding: Finding) -> set[str]:
        return {cable(*((end["host"] or end["name"], end["port"]) for end in one["ends"])) for one in finding["cables"]}

    def show_more(self, board: Scoreboard) -> None:
        """Figures of its own."""


def cable(*ends: tuple[str, int]) -> str:
    return "-".join(sorted(f"{name}:{port}" for name, port in ends))


def loss_rate(dice: random.Random) -> float:
    """From 0.1% to 10%, each decade as often as the other."""
    return math.pow(10, dice.uniform(-3, -1))


def hands(kinds: Sequence[str], runs: int, dice: random.Random) -> list[list[str]]:
    """One to five kinds for each run, dealt from shuffled decks so that all come up equally often."""
    deck = (kind for _ in range(5 * runs) for kind in dice.sample(kinds, len(kinds)))
    return [[next(deck) for _ in range(dice.randint(1, 5))] for _ in range(runs)]


def check(*arguments: object, **options: Any) -> dict[str, Any]:
    command = [FABSCOPE, "check", "--json", *map(str, arguments)]
    return dict(json.loads(subprocess.run(command, capture_output=True, timeout=900, **options).stdout))


def counts(finding: Finding) -> bool:
    """Notes are not scored, but for the one kind that is always a note."""
    return bool(finding["severity"] != "info" or finding["kind"] == "capture-gaps")


def in_short(names: Iterable[str]) -> str:
    first, *rest = sorted(names) or ["nothing"]
    return first + (f" and {len(rest)} more" if rest else "")


class Score:
    def __init__(self) -> None:
        # By kind and "planted", "reported" or "right".
        self.tally: Counter[tuple[str, str]] = Counter()
        self.healthy_runs = self.alarms = self.beds = 0

    def add(self, run: Run, culprit_of: Callable[[Finding], set[str]]) -> list[str]:
        """Gives the mistakes. A second finding for one fault is a false one."""
        missed, mistakes = list(run.faults), []
        self.tally.update((fault.kind, "planted") for fault in run.faults)
        for finding in filter(counts, run.verdict["findings"]):
            kind, named = finding["kind"], culprit_of(finding)
            self.tally[kind, "reported"] += 1
            if fault := next((fault for fault in missed if fault.is_found_by(kind, named)), None):
                missed.remove(fault)
                self.tally[kind, "right"] += 1
            else:
                mistakes.append(f"false {kind} on {in_short(named)}: {finding['summary']}")
        if not run.faults:
            self.healthy_runs += 1
            self.alarms += run.verdict["status"] != "ok"
            mistakes += [] if run.verdict["status"] == "ok" else [f"healthy, and called {run.verdict['status']}"]
        return mistakes + [f"missed {fault.kind} on {in_short(fault.culprit)} {fault.detail}" for fault in missed]

    def merge(self, other: "Score") -> None:
        self.tally += other.tally
        self.healthy_runs += other.healthy_runs
        self.alarms += other.alarms
        self.beds += 1

    def show(self, board: Scoreboard) -> None:
        def share(part: int, whole: int) -> str:
            return f"{part / whole:6.1%} ({part} of {whole})" if whole else "     -"

        rows = {
            kind: [self.tally[kind, column] for column in ("right", "planted", "reported")]
            for kind in sorted({kind for kind, _ in self.tally})
        }
        print(f"  {'Kind':<20} {'Recall':<24} Precision")
        for kind, (right, planted, reported) in rows.items():
            print(f"  {kind:<20} {share(right, planted):<24} {share(right, reported)}")
        if rows:
            right, planted, reported = map(sum, zip(*rows.values()))
            board.note("recall", f"{share(right, planted)}, target 95%", right >= 0.95 * planted)
            board.note("precision", f"{share(right, reported)}, target 99%", right >= 0.99 * reported)
        if self.healthy_runs:
            board.note("healthy", f"{self.alarms} of {self.healthy_runs} runs were not ok, target 0", self.alarms == 0)
