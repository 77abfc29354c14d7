"""Path tests among up to 10,000 hosts, in the flow-level model of tests/mesh_model."""

import json
import random
from pathlib import Path

from infiniband import write_tables
from measure import BUILD, FABSCOPE, Contender, Scoreboard, alternate, output_of, peak_megabytes

from .scoring import Bed, Run, check, counts
from .tree import MESH_KINDS, End, Tree, mesh_faults

HOSTS, HALF = 10_000, 18
MODEL = BUILD / "bin" / "model_mesh"


def save_fabric(tree: Tree, folder: Path, has_routes: bool, dice: random.Random) -> Path:
    """A snapshot, with two sweeps that show the same old errors on one port in twenty."""
    files, text = [folder / "fabric.txt"], tree.text()
    files[0].write_text(text)
    if has_routes:
        files.append(folder / "tables.txt")
        write_tables(text, files[1])
    lines = [json.loads(line) for line in output_of(FABSCOPE, "topo", *files, "--save", "-").splitlines()]
    for port in (port for line in lines for port in line.get("ports", []) if "peer" in port):
        stale = dice.randint(1, 60_000) if dice.random() < 0.05 else 0
        port["earlier_counters"] = {"at": "2026-01-01T00:00:00Z", "symbol_error": stale}
        port["counters"] = {"at": "2026-01-01T00:00:05Z", "symbol_error": stale}
    (folder / "saved.fabric").write_text("".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines))
    return folder / "saved.fabric"


class PathModel(Bed):
    noise = (
        "3% for each result and 2% for each host; one result in 200 is 1.3 to 3 times slower; one packet in a million "
        "is lost; stale counts on 5% of ports. Faults lose 0.1% to 10%, or leave 25% to 60% of the rate"
    )
    kinds = MESH_KINDS
    runs, healthy_runs = 30, 20
    has_routes, hosts, pattern = True, HOSTS, "cover"

    def __init__(self, folder: Path, dice: random.Random) -> None:
        self.tree = Tree(self.hosts, 2 * HALF, 3)
        # No route within one pod goes above its spines.
        tiers = ("node", "leaf", "spine") if self.hosts > HALF * HALF else ("node", "leaf")
        self.tiers = [self.tree.cables_above(tier) for tier in tiers]
        self.fabric = save_fabric(self.tree, folder, self.has_routes, dice)
        self.rounds: list[int] = []
        self.wrong_cables: dict[str, list[int]] = {"check": [], "vote": [], "vote_in_turn": []}

    def parallel_to(self, end: End) -> frozenset[str]:
        """The uplinks of its leaf, or of all the spines of its pod."""

        def group(end: End) -> object:
            name = end.far.node.name
            return (int(name.removeprefix("spine")) - 1) // HALF if name.startswith("spine") else name

        tier = next(tier for tier in self.tiers if end in tier)
        return frozenset(other.cable for other in tier if group(other) == group(end))

    def run(self, kinds: list[str], dice: random.Random, scratch: Path) -> Run:
        planted = mesh_faults(self.tiers, kinds, dice)
        options = [
            word
            for _, end, option, amount in planted
            for word in (option, f"{end.far if option == '--down' else end}{amount}")
        ]
        # A bandwidth test neither counts losses nor sends small messages.
        if self.has_routes and not {"packet-loss", "mtu-mismatch"} & set(kinds) and dice.random() < 0.5:
            options += ["--probes", "bandwidth"]
        if self.has_routes:
            options += ["--votes", str(sum(kind != "port-down" for kind in kinds))]
        else:
            for fault, end, *_ in planted:
                fault.alike = self.parallel_to(end)
        options += ["--pattern", self.pattern, "--seed", str(dice.getrandbits(32)), "--save", str(scratch / "mesh")]
        said = [line.split("\t") for line in output_of(MODEL, self.fabric, *options).splitlines()]
        run = Run([fault for fault, *_ in planted], check(scratch / "mesh", self.fabric))
        self.rounds.append(sum(int(value) for key, value in said if key.endswith("rounds")))
        if self.has_routes and kinds:
            self.count_wrong_cables(run, said)
        return run

    def count_wrong_cables(self, run: Run, said: list[list[str]]) -> None:
        guilty = {name for fault in run.faults for name in fault.culprit}
        ours = {name for finding in filter(counts, run.verdict["findings"]) for name in self.culprit_of(finding)}
        self.wrong_cables["check"].append(len(ours - guilty))
        ends = {end for name in guilty for end in name.split("-")}
        for way in ("vote", "vote_in_turn"):
            self.wrong_cables[way].append(sum(value not in ends for key, value in said if key == way))

    def show_more(self, board: Scoreboard) -> None:
        if self.pattern == "cover" and (most := max(self.rounds, default=0)):
            board.note("rounds", f"at most {most} with the retests, target under 100", most < 100)
        if self.wrong_cables["check"]:
            ours, plain, in_turn = (sum(counts) for counts in self.wrong_cables.values())
            figures = f"{ours}; voting, told how many to name, {plain} (and {in_turn} if a winner's voters leave)"
            board.note("wrong cables", figures, ours < plain)


class WithRoutes(PathModel):
    """--cover on a three-level fat tree of 10,000 hosts, with forwarding tables. Only the exact cable is right."""


class AllPairs(PathModel):
    """All pairs of 108 hosts in two tiers, with forwarding tables. Only the exact cable is right."""

    hosts, pattern = 108, "pairs"
    runs, healthy_runs = 100, 100


class WithTopology(PathModel):
    """--cover on 10,000 hosts with no tables, each test taking a random shortest path. The cable's group is right."""

    has_routes = False


def time_localising(folder: Path, seed: int, board: Scoreboard) -> None:
    print("\ntime (model): check on 10,000 hosts with routes and three faults, reading included", flush=True)
    fabric = save_fabric(Tree(HOSTS, 2 * HALF, 3), folder, True, random.Random(seed))
    faults = "--loss leaf007:20=0.01 --slow spine100:30=0.5 --slow node00042:1=0.5 --pattern cover".split()
    # The warnings are expected, and a contender must exit 0.
    timed = ["sh", "-c", '"$@"; test $? -le 1', "sh", FABSCOPE, "check", str(fabric)]
    alone, checks = Contender(timed), {}
    for repeats in (1, 2, 4):
        path = folder / f"mesh{repeats}"
        said = output_of(MODEL, fabric, *faults, "--seed", seed, "--repeat", repeats, "--save", path)
        checks[int(said.split()[-1])] = Contender([*timed, str(path)])
    alternate([alone, *checks.values()], 3)
    each = [(contender.median - alone.median) / results for results, contender in checks.items()]
    print(f"  The fabric alone: {alone.median:.2f} s")
    for (results, contender), seconds in zip(checks.items(), each):
        print(f"  {results:>9,} results: {contender.median:.2f} s, {seconds * 1e6:.1f} us more for each")
    first = next(iter(checks.values()))
    figures = f"{first.median:7.3f} s and {peak_megabytes(first.command):.0f} MB, target 10 s"
    board.note("one cover", figures, first.median <= 10)
    growth = each[-1] / each[0]
    board.note("growth", f"{growth:7.2f} times the time for each of four times the results, target 1.5", growth <= 1.5)
