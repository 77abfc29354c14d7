"""Healthy hosts through the events of an ordinary week, and then perhaps with faults."""

import random
import re
import subprocess
from collections import Counter
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from measure import FABSCOPE, Scoreboard

from .host_shapes import SHAPES, Function, Tree
from .scoring import Bed, Fault, Finding, Run, check, counts


class Life:
    """One host, and its health check."""

    def __init__(self, functions: list[Function], dice: random.Random, scratch: Path) -> None:
        self.functions, self.dice = functions, dice
        self.tree, self.state = Tree(scratch / "sys"), scratch / "state"
        self.arguments = "--sysfs", str(self.tree.folder), "--state", str(self.state)
        self.period = dice.choice([60, 300, 300, 3600])
        self.handed_out: list[Function] = []
        self.has_link_gone_down = False
        self.events = ["a first look"]
        for function in self.linked():
            # What an old host has counted long ago.
            function.count("errors", dice.choice([0, 0, 40_000]))
            function.count("downs", dice.choice([0, 1, 57]))
            function.count("carrier", 1)
        if dice.random() < 0.7:
            self.work()

    def linked(self) -> list[Function]:
        return [function for function in self.functions if function.is_up and not function.parent]

    def check(self, seconds_later: int) -> dict[str, Any]:
        def earlier(line: re.Match[str]) -> str:
            return f"time\t{(datetime.fromisoformat(line[1]) - timedelta(seconds=seconds_later)).isoformat()}"

        if self.state.exists():
            self.state.write_text(re.sub(r"(?m)^time\t([^.]*)", earlier, self.state.read_text()))
        self.tree.show(self.functions)
        return check(*self.arguments)

    def is_drained(self) -> bool:
        command = [str(FABSCOPE), "check", "--format", "drain", *self.arguments]
        return bool(subprocess.run(command, capture_output=True, timeout=60).stdout)

    def harm_of(self, verdict: dict[str, Any]) -> set[str]:
        """What a verdict did to a healthy host: the certainty of each warning, and whether it was drained."""
        findings = list(filter(counts, verdict["findings"]))
        harm = {finding["certainty"] for finding in findings}
        if findings and self.is_drained():
            harm.add("drained")
        if harm & {"confirmed", "drained"}:
            print(f"  after {', '.join(self.events)}: {findings[0]['summary']}", flush=True)
        return harm

    def work(self) -> None:
        """From nearly idle to line rate, with what a busy, sound fabric counts."""
        dice, load = self.dice, self.dice.choice([1e-6, 0.05, 0.5, 0.95])
        for rail in (function for function in self.linked() if function.is_rail):
            packets = load * self.period * rail.gigabits * 1e9 / 8 / 4096
            for part, most in ("resends", 1e-6), ("rnr", 1e-5), ("discards", 1e-6), ("sprayed", 2e-3):
                rail.count(part, packets * dice.uniform(0, most))
            for part, most in ("cnps", 0.04), ("marks", 0.08), ("waits", 400):
                rail.count(part, packets * dice.uniform(0, most))
            for part, increase in ("packets", packets), ("sent", packets), ("words", packets * 1024):
                rail.count(part, increase)
            for part in "paused", "pausing":
                rail.count(part, load * self.period * dice.uniform(0, 0.02) * 1e6)
            rail.count("resends", dice.choice([0, 0, 3]))
            rail.count("timeouts", dice.choice([0, 0, 0, 2]))

    def bounce(self, function: Function, times: int) -> None:
        function.count("downs", times)
        function.count("carrier", times)
        function.count("errors", self.dice.choice([0, 12, 3000]))
        function.count("timeouts", self.dice.choice([0, 300]) if function.is_rail else 0)

    def reload_driver(self) -> None:
        for function in self.linked():
            # Some of the port's physical counters outlive the driver.
            kept = self.dice.choice([(), ("downs", "errors")])
            function.counts = {part: function.counts.get(part, 0) for part in kept}
            function.driver_loads += 1
            self.bounce(function, 1)
        self.has_link_gone_down = True

    def reboot(self) -> None:
        self.state.write_text(re.sub(r"(?m)^boot\t.*", "boot\tan-earlier-one", self.state.read_text()))
        for function in self.linked():
            function.counts = {}
            self.bounce(function, self.dice.choice([0, 1]))

    def reboot_switch(self) -> None:
        """That of one rail, or one that all the ports are on."""
        linked = self.linked()
        times = self.dice.choice([1, 1, 1, 2])
        for function in self.dice.choice([linked, [self.dice.choice(linked)]]):
            self.bounce(function, times)
        self.has_link_gone_down = True

    def tune(self) -> None:
        changes = self.dice.randint(1, 4)
        for function in self.linked():
            function.count("carrier", changes if function.is_rail else 0)

    def rename(self) -> None:
        for function in self.functions:
            if "bond" not in function.name:
                function.name = f"rdmap{function.pci[5:7]}s0f{function.pci[-1]}"

    def hand_out_functions(self) -> None:
        self.functions += self.handed_out
        self.handed_out = [function for function in self.functions if function.parent and self.dice.random() < 0.4]
        self.functions = [function for function in self.functions if function not in self.handed_out]
        for function in self.functions:
            function.is_up = self.dice.random() < 0.5 if function.parent else function.is_up

    def clear_counters(self) -> None:
        for function in self.linked():
            function.counts |= {"errors": 0, "downs": 0}

    def pass_time(self) -> int:
        """One event, and the time to the next check. Links go down on different days."""
        seconds = self.period + (86_400 if self.has_link_gone_down else 0)
        self.has_link_gone_down = False
        events = [self.reload_driver, self.reboot, self.reboot_switch, self.tune, self.rename, self.clear_counters]
        event = self.dice.choice([*events, self.work])
        self.events.append(event.__name__)
        event()
        self.hand_out_functions()
        if self.dice.random() < 0.7:
            self.work()
        return seconds

    def plant(self, kind: str, rail: Function) -> bool:
        """False if that rail cannot have the fault."""
        dice, packets = self.dice, self.period * rail.gigabits * 1e9 / 8 / 4096
        counted = {
            "link-flapping": ("downs", dice.randint(3, 40)),
            "link-errors": ("errors", dice.choice([60, 5000])),
            "packet-loss": dice.choice([("resends", packets * 1e-3), ("timeouts", self.period)]),
            "corruption": ("icrc", dice.choice([100, 50_000])),
            "pause-storm": ("pausing", self.period * dice.uniform(0.6, 0.95) * 1e6),
        }
        if kind in counted:
            if counted[kind][0] not in rail.driver.counters:
                return False
            rail.count(*counted[kind])
        elif kind == "port-down":
            rail.is_up = False
        elif kind == "link-degraded":
            rail.rate_name = "2X " + {100: "HDR", 200: "NDR", 400: "XDR"}[rail.gigabits // 2]
            rail.gigabits //= 2
        elif dice.random() < 0.5:
            rail.uplink_lanes = 4
        else:
            rail.has_verbs = False
        return True


class OrdinaryLife(Bed):
    """check --sysfs --state, five times over, on hosts of ten shapes. Faults are planted in GPU hosts."""

    noise = "reboots, driver reloads, switches' reboots, tuning, renames, VFs that come and go, heavy traffic"
    kinds = "port-down link-degraded host-config link-flapping link-errors packet-loss corruption pause-storm".split()
    runs, healthy_runs = 100, 1000

    def __init__(self, folder: Path, dice: random.Random) -> None:
        super().__init__(folder, dice)
        self.outcomes: list[str] = []

    def run(self, kinds: list[str], dice: random.Random, scratch: Path) -> Run:
        shape = SHAPES[dice.choice(["InfiniBand GPU", "RoCE GPU"] if kinds else list(SHAPES))]
        life = Life(shape(dice), dice, scratch)
        outcomes = {"healthy"}
        verdict = life.check(0)
        for step in range(4):
            outcomes |= set() if kinds else life.harm_of(verdict)
            if step < 3:
                verdict = life.check(life.pass_time())
        # An hour on, whatever happened is over.
        life.work()
        verdict = life.check(life.period + 3600)
        if not kinds:
            self.outcomes += outcomes | life.harm_of(verdict)
            return Run([], verdict)
        life.work()
        rails = [function for function in life.functions if function.is_rail]
        faults = [
            Fault(kind, {rail.name})
            for kind, rail in zip(kinds, dice.sample(rails, len(rails) - 1))
            if life.plant(kind, rail)
        ]
        return Run(faults, life.check(life.period))

    def culprit_of(self, finding: Finding) -> set[str]:
        return {port["name"] for port in finding["ports"]}

    def show_more(self, board: Scoreboard) -> None:
        tally = Counter(self.outcomes)
        of_runs = f"of {tally['healthy']} healthy runs"
        board.note("drained", f"{tally['drained']} {of_runs}, at any check, target 0", tally["drained"] == 0)
        board.note("confirmed", f"{tally['confirmed']} {of_runs} had a false one, target 0", tally["confirmed"] == 0)
        print(f"  Warnings that passed without a drain: {tally['likely']} likely, {tally['one-of']} one-of, {of_runs}")
