"""Scores findings by the cause that they are of, whatever their kind, and by the mix of sources."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from measure import Scoreboard

from ..scoring import Fault, Finding, Run, Score, cable, counts, in_short
from .network import Network

NO_FAULT = "(no fault)"


@dataclass
class JoinedFault(Fault):
    """A right finding has one of `kinds`, names some of `culprit` and all of `required`, and else only `alike`."""

    kinds: set[str] = field(default_factory=set)
    required: set[str] = field(default_factory=set)
    # The hosts and cables of the flows that it touches, and the kinds of finding that it can give rise to there.
    # These decide only which fault a wrong finding is listed under.
    victims: set[str] = field(default_factory=set)
    effects: set[str] = field(default_factory=set)
    is_near_threshold: bool = False

    def is_found_by(self, kind: str, named: set[str]) -> bool:
        return kind in self.kinds and bool(named & self.culprit) and self.required <= named <= self.culprit | self.alike


@dataclass
class JoinedRun(Run):
    network: Network
    mix: str


def named_by(finding: Finding, network: Network) -> set[str]:
    """Cables, hosts and switches. Several cables that meet at one switch name that switch too."""
    by_guid = {f"{node.guid:#018x}": name for name, node in network.nodes.items()}

    def node_of(end: Finding) -> str:
        return str(by_guid.get(end["guid"]) or end["host"] or end["name"])

    cables = [[(node_of(end), end["port"]) for end in each["ends"]] for each in finding["cables"]]
    named = {*finding["hosts"], *(cable(*ends) for ends in cables)}
    named |= {end["host"] for each in finding["cables"] for end in each["ends"] if end["host"]}
    for end in finding["ports"]:
        link = network.link_at.get((node_of(end), end["port"]))
        named.add(link.name if link else node_of(end))
    if len(cables) > 1:
        named |= set.intersection(*({node for node, _ in ends} for ends in cables))
    return named


class ScoreByCause(Score):
    def __init__(self) -> None:
        super().__init__()
        self.groups: Counter[tuple[str, str]] = Counter()

    def add(self, run: Run, culprit_of: Callable[[Finding], set[str]]) -> list[str]:
        assert isinstance(run, JoinedRun)
        faults = [fault for fault in run.faults if isinstance(fault, JoinedFault)]
        missed, mistakes, mix = list(faults), [], run.mix

        def tally(fault: JoinedFault | None, column: str) -> None:
            self.tally[fault.kind if fault else NO_FAULT, column] += 1
            self.groups[mix, column] += 1
            if fault and fault.is_near_threshold:
                self.groups["(faults near a threshold)", column] += 1

        for fault in faults:
            tally(fault, "planted")
        for finding in filter(counts, run.verdict["findings"]):
            kind, named = finding["kind"], named_by(finding, run.network)
            if found := next((fault for fault in missed if fault.is_found_by(kind, named)), None):
                missed.remove(found)
                tally(found, "right")
                tally(found, "reported")
                continue
            behind = [fault for fault in faults if named & (fault.culprit | fault.alike)]
            behind += [fault for fault in faults if named & fault.victims or not named]
            behind.sort(key=lambda fault: kind not in fault.kinds | fault.effects)
            tally(behind[0] if behind else None, "reported")
            what = f"further {kind} for {behind[0].kind}" if behind else f"false {kind}"
            mistakes.append(f"{what} on {in_short(named)}, from {mix}: {finding['summary']}")
        if not faults:
            self.healthy_runs += 1
            self.alarms += run.verdict["status"] != "ok"
            mistakes += [] if run.verdict["status"] == "ok" else [f"healthy, and called {run.verdict['status']}"]
        for fault in missed:
            mistakes.append(f"missed {fault.kind} on {in_short(fault.culprit)}, from {mix}: {fault.detail}")
        return mistakes

    def show(self, board: Scoreboard) -> None:
        print(f"  {'Sources':<36} {'Recall':<12} Precision")
        for group in sorted({group for group, _ in self.groups}):
            right, planted, reported = (self.groups[group, column] for column in ("right", "planted", "reported"))
            print(f"  {group:<36} {f'{right} of {planted}':<12} {right} of {reported}")
        super().show(board)
