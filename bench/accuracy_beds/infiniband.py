"""Fabric faults in lab/ib-sim."""

import contextlib
import json
import os
import random
import re
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from subprocess import PIPE
from typing import Any

from measure import FABSCOPE, LAB, output_of

from .scoring import Bed, Fault, Finding, Run, cable, check
from .tree import End, Tree

# Hands the lab's environment out, and keeps the lab up until its input closes.
KEEPER = "import json, os, sys; print(json.dumps(dict(os.environ)), flush=True); sys.stdin.read()"
# Ports 1 to 8 of a leaf have hosts, and port 8 + n goes to spine n.
HALF, LEAVES = 8, 16
# Frees a port of each spine. One that never had a cable would come up at the simulator's own speed.
MAKE_ROOM = 'Unlink "leaf16"'
LIMITS = {"SymbolErrorCounter": 65535, "PortRcvErrors": 65535, "LinkDownedCounter": 255, "PortXmitDiscards": 65535}


@contextlib.contextmanager
def simulated(topology: str, folder: Path) -> Iterator[dict[str, Any]]:
    """Gives what makes a program a client. OpenSM loads the file `tables` if there is one, and else routes itself."""
    (folder / "topology").write_text(topology)
    env = {**os.environ, "IB_SIM_OPENSM_ARGS": f"-s 0 -R file,minhop -U {folder}/tables"}
    command = [str(LAB / "ib-sim"), "topology", "--", sys.executable, "-c", KEEPER]
    with subprocess.Popen(command, stdin=PIPE, stdout=PIPE, stderr=PIPE, text=True, cwd=folder, env=env) as lab:
        assert lab.stdout and lab.stderr
        if not (line := lab.stdout.readline()):
            raise SystemExit(lab.stderr.read())
        yield {"env": json.loads(line), "cwd": folder}


def at(end: End) -> str:
    return f'"{end.node.name}"[{end.port}]'


class Plan:
    """What to do to one fabric. Each method named after a kind plants it, on leaves that have no other fault."""

    def __init__(self, dice: random.Random) -> None:
        self.dice, self.tree = dice, Tree(HALF * LEAVES, 2 * HALF, 2)
        # The first leaf has the manager and the client.
        self.leaves = dice.sample([node for node in self.tree.nodes if node.name.startswith("leaf")][1:-1], LEAVES - 2)
        self.spines = dice.sample(range(1, HALF + 1), HALF)
        self.rates: dict[tuple[str, int], str] = {}
        self.before_routing = [MAKE_ROOM]
        self.after_routing: list[str] = []
        self.routes: dict[tuple[int, int], int] = {}  # by the switch's GUID and the LID
        self.kills_manager = False
        self.counts: dict[tuple[End, str], int] = {}
        self.rises: dict[tuple[End, str], int] = {}
        for end in dice.sample(self.tree.ends, len(self.tree.ends) // 20):
            counter = dice.choice(list(LIMITS))
            self.counts[end, counter] = dice.randint(1, LIMITS[counter] // 2)
            self.rises[dice.choice(self.tree.ends), "PortXmitWait"] = dice.randint(1, 10_000)
        for end in dice.sample(self.tree.cables_above("leaf"), 2):
            self.rises[end, "SymbolErrorCounter"] = 1

    def host_port(self) -> End:
        return End(self.leaves.pop(), self.dice.randint(1, HALF))

    def uplink(self) -> End:
        return End(self.leaves.pop(), HALF + self.spines.pop())

    def any_port(self) -> End:
        return self.dice.choice([self.host_port, self.uplink])()

    def link_errors(self) -> set[str]:
        end = self.any_port()
        counter = self.dice.choice(["SymbolErrorCounter", "PortRcvErrors"])
        self.rises[self.dice.choice([end, end.far]), counter] = round(10 ** self.dice.uniform(1, 4))
        return {end.cable}

    def link_flapping(self) -> set[str]:
        end, falls = self.any_port(), self.dice.randint(1, 9)
        self.rises |= {(end, "LinkDownedCounter"): falls, (end.far, "LinkDownedCounter"): falls}
        return {end.cable}

    def link_degraded(self) -> set[str]:
        end = self.any_port()
        self.rates[end.node.name, end.port] = self.dice.choice(["1xHDR", "2xHDR", "4xEDR", "4xQDR", "1xSDR"])
        return {end.cable}

    def link_missing(self) -> set[str]:
        end = self.any_port()
        self.before_routing.append(f"Unlink {at(end)}")
        return {end.cable}

    def move(self, *moves: tuple[End, End]) -> set[str]:
        self.before_routing += [f"Unlink {at(end)}" for end, _ in moves] + [f"Link {at(a)} {at(b)}" for a, b in moves]
        return {cable((a.node.name, a.port), (b.node.name, b.port)) for a, b in moves}

    def link_miswired(self) -> set[str]:
        end = self.uplink()
        return self.move((end, End(end.node.peers[HALF + self.spines.pop()][0], 2 * HALF)))

    def cables_swapped(self) -> set[str]:
        pick = self.dice.choice([self.host_port, self.uplink])
        one, other = pick(), pick()
        return self.move((one, other.far), (other, one.far))

    def congestion(self) -> set[str]:
        """A host is slow, and the ports on the routes to it wait. `settle` finds those."""
        end = self.host_port()
        self.rises[end, "PortXmitWait"] = self.dice.randint(10**8, 10**9)
        return {end.cable}

    def counter_saturated(self) -> set[str]:
        end, counter = self.any_port(), self.dice.choice(["SymbolErrorCounter", "PortRcvErrors", "LinkDownedCounter"])
        self.counts[end, counter] = LIMITS[counter]
        return {end.cable}

    def no_response(self) -> set[str]:
        end = self.host_port()
        self.after_routing.append(f"Error {at(end.far)} 100 {self.dice.choice(['', '18'])}")
        return {end.cable}

    def duplicate_id(self) -> set[str]:
        one, other = self.host_port().far, self.host_port().far
        self.after_routing.append(f"Baselid {at(one)} {other.node.lid}")
        return {str(one), str(other)}

    def subnet_manager(self) -> set[str]:
        self.kills_manager = True
        return set()

    def route_broken(self) -> set[str]:
        """A leaf hands another leaf's host's packets to one of its own hosts."""
        end = self.host_port()
        self.routes[end.node.guid, self.host_port().far.node.lid] = end.port
        return {end.node.name}

    def route_imbalance(self) -> set[str]:
        end = self.uplink()
        hosts = [node for node in self.tree.nodes if node.is_host and node.peers[1][0] is not end.node]
        for host in self.dice.sample(hosts, self.dice.randint(30, 90)):
            self.routes.setdefault((end.node.guid, host.lid), end.port)
        return {end.cable}

    def credit_loop(self) -> set[str]:
        """Two routes go down to a leaf and up again, each from the spine to which the other returns."""
        one, other = self.uplink(), self.uplink()
        ring = set()
        for turn, source in ((one, other), (other, one)):
            down, lid = End(turn.node, source.port).far, self.host_port().far.node.lid
            self.routes[source.node.guid, lid] = source.port
            self.routes |= {(down.node.guid, lid): down.port, (turn.node.guid, lid): turn.port}
            ring |= {down.cable, turn.cable}
        return ring

    def settle(self, dump: str) -> str:
        """Given the manager's tables, adds the victims of each slow host, and gives the tables with the faults."""
        lines, guid, exits = [], 0, {}
        for line in dump.splitlines(keepends=True):
            if head := re.search(r"^Unicast.* guid (0x\w+)", line):
                guid = int(head[1], 16)
            elif entry := re.match(r"(0x\w+) (\d+)", line):
                key = guid, int(entry[1], 16)
                exits[key] = self.routes.get(key, int(entry[2]))
                line = f"{entry[1]} {exits[key]:03}\n"
            lines.append(line)
        for (root, _), ticks in [item for item in self.rises.items() if item[1] >= 10**8]:
            for leaf in self.leaves[:4]:
                up = End(leaf, exits[leaf.guid, root.far.node.lid])
                for victim in (up, End(up.far.node, exits[up.far.node.guid, root.far.node.lid])):
                    self.rises[victim, "PortXmitWait"] = round(ticks * self.dice.uniform(0.5, 1))
        return "".join(lines)

    def counters(self, is_later: bool) -> list[str]:
        values = {key: self.counts.get(key, 0) + rise for key, rise in self.rises.items()} if is_later else self.counts
        return [
            f"PerformanceSet {at(end)} PortCounters.{name}={min(value, LIMITS.get(name, value))}"
            for (end, name), value in values.items()
        ]


def end_manager(client: dict[str, Any]) -> None:
    os.kill(int(client["env"]["IB_SIM_SM_PID"]), signal.SIGTERM)
    deadline = time.monotonic() + 60
    while "IsSM" in output_of("smpquery", "-D", "portinfo", 0, 1, **client) and time.monotonic() < deadline:
        time.sleep(0.05)


class Simulator(Bed):
    """120 hosts in ibsim under OpenSM, swept twice and checked against a baseline."""

    is_lab = True
    noise = "stale counts on 5% of ports, short waits on 5%, and one new symbol error on two"
    kinds = (
        *("link-errors", "link-flapping", "link-degraded", "link-missing", "link-miswired", "cables-swapped"),
        *("congestion", "counter-saturated", "no-response", "duplicate-id", "subnet-manager"),
        *("route-broken", "route-imbalance", "credit-loop"),
    )
    runs, healthy_runs = 100, 100

    def __init__(self, folder: Path, dice: random.Random) -> None:
        self.baseline = folder / "good.fabric"
        with simulated(Plan(dice).tree.text(), folder) as client:
            output_of("ib-sim-console", MAKE_ROOM, **client)
            output_of("ib-sim-sweep", **client)
            output_of(FABSCOPE, "topo", "--interval", 0, "--save", self.baseline, **client)

    def run(self, kinds: list[str], dice: random.Random, scratch: Path) -> Run:
        plan = Plan(dice)
        faults = [Fault(kind, getattr(plan, kind.replace("-", "_"))()) for kind in dict.fromkeys(kinds)]
        with simulated(plan.tree.text(plan.rates), scratch) as client:

            def console(lines: list[str]) -> None:
                output_of("ib-sim-console", "Attached", *lines, **client)

            console(plan.counters(False) + plan.before_routing)
            output_of("ib-sim-sweep", **client)
            tables = plan.settle(output_of("dump_fts", "-n", **client))
            if plan.routes:
                (scratch / "tables").write_text(tables)
                output_of("ib-sim-sweep", **client)
            if plan.kills_manager:
                end_manager(client)
            console(plan.after_routing)
            for name in ("earlier", "later"):
                # It exits 1 if a node is silent.
                subprocess.run([FABSCOPE, "topo", "--interval", "0", "--save", name], capture_output=True, **client)
                console(plan.counters(True))
        return Run(faults, check(scratch / "earlier", scratch / "later", "--baseline", self.baseline))

    def culprit_of(self, finding: Finding) -> set[str]:
        if finding["kind"] == "subnet-manager":
            return set()
        if finding["kind"] == "duplicate-id":
            return {f"{port['host']}:{port['port']}" for port in finding["ports"]}
        if finding["kind"] == "route-broken":
            ends = [*finding["ports"], *(end for one in finding["cables"] for end in one["ends"])]
            return {end["name"] for end in ends if not end["host"]}
        return super().culprit_of(finding)
