"""Fat trees, and faults on their cables for the beds that run a mesh."""

import random
import runpy
from dataclasses import dataclass
from typing import Any

from measure import LAB

from .scoring import Fault, cable, loss_rate

FAT_TREE = runpy.run_path(str(LAB / "fat-tree"))
MESH_KINDS = ("slow-host", "slow-link", "packet-loss", "peer-silent", "mtu-mismatch", "port-down")


@dataclass(frozen=True)
class End:
    """A port of one of lab/fat-tree's nodes."""

    node: Any
    port: int

    @property
    def far(self) -> "End":
        return End(*self.node.peers[self.port])

    @property
    def cable(self) -> str:
        return cable((self.node.name, self.port), (self.far.node.name, self.far.port))

    def __str__(self) -> str:
        return f"{self.node.name}:{self.port}"


class Tree:
    def __init__(self, hosts: int, radix: int, levels: int) -> None:
        self.nodes = FAT_TREE["build"](hosts, radix, levels)
        self.ends = [End(node, port) for node in self.nodes for port in node.peers]

    def cables_above(self, tier: str) -> list[End]:
        """The upper ends of the cables that go up from each "node", "leaf" or "spine"."""
        return [end for end in self.ends if end.far.node.name.startswith(tier) and end.far.node.lid < end.node.lid]

    def text(self, rates: dict[tuple[str, int], str] | None = None) -> str:
        return "".join(f"{line}\n" for node in self.nodes for line in FAT_TREE["record"](node, "4xHDR", rates or {}))


def mesh_faults(tiers: list[list[End]], kinds: list[str], dice: random.Random) -> list[tuple[Fault, End, str, str]]:
    """Each on a cable of its own, with the option and the amount that plant it. The hosts' tier comes first."""
    planted: dict[End, tuple[Fault, End, str, str]] = {}
    for kind in kinds:
        choices = {"slow-host": tiers[:1], "port-down": tiers[:1], "slow-link": tiers[1:]}.get(kind, tiers)
        end = dice.choice([end for end in dice.choice(choices) if end not in planted])
        option, amount = {
            "packet-loss": (dice.choice(["--loss", "--loss-out"]), f"={loss_rate(dice):.5f}"),
            "peer-silent": ("--loss", "=1"),
            "mtu-mismatch": ("--large", ""),
            "port-down": ("--down", ""),
        }.get(kind, ("--slow", f"={dice.uniform(0.25, 0.6):.2f}"))
        planted[end] = Fault(kind, {end.cable}, option + amount), end, option, amount
    return list(planted.values())
