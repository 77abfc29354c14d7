"""An hour in the life of a fabric, recorded through the real store and judged at many moments."""

import functools
import itertools
import json
import random
import subprocess
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from measure import FABSCOPE, Scoreboard

from .scoring import Bed, Fault, Run, cable, check

START = 1_797_897_600
# In seconds. Ordinary life ends early enough for the last of it to be over, and faults begin after that.
LIFE, FAULTS, END = 2400, 3300, 3600
BYTES_A_SECOND = 25e9
COUNTERS = "symbol_error link_downed port_xmit_discards port_xmit_wait port_xmit_bytes port_xmit_packets".split()

# A node and its port. An adapter is called "gpu01 mlx5_0".
Port = tuple[str, int]


@functools.cache
def traffic(is_busy: bool, is_trunk: bool, is_adapter: bool, seconds: int) -> dict[str, int]:
    """A large job fills the uplinks, and every host then waits for them."""
    sent = int(((0.92 if is_trunk else 0.5) if is_busy else 0.02) * BYTES_A_SECOND * seconds)
    waits = int(((6e8 if is_adapter else 2e7) if is_busy else 3e5) * seconds)
    return {"port_xmit_wait": waits, "port_xmit_bytes": sent, "port_xmit_packets": sent // 4096}


@dataclass(eq=False)
class Link:
    """`lower` is at the adapter or the leaf."""

    lower: Port
    upper: Port
    outages: list[tuple[float, float]] = field(default_factory=list)
    slow_from: float = END + 1

    @functools.cached_property
    def host(self) -> str | None:
        return self.lower[0].split()[0] if " " in self.lower[0] else None

    @property
    def culprit(self) -> str:
        return cable((self.host or self.lower[0], self.lower[1]), self.upper)

    def is_up(self, time: float) -> bool:
        return not any(down <= time < up for down, up in self.outages)

    def next_up(self, time: float) -> float:
        return min(end for end in (time, *(up for _, up in self.outages)) if end >= time and self.is_up(end))


class Life:
    """What the hardware does, second by second. It knows nothing of sweeps or of the rules."""

    def __init__(self, dice: random.Random) -> None:
        self.dice = dice
        self.hosts = [f"gpu{number:02}" for number in range(dice.choice([8, 12, 16]))]
        self.links: list[Link] = []
        self.used: Counter[str] = Counter()
        rails, spines = dice.choice([1, 1, 2, 4]), dice.choice([2, 4])
        for rail, half in itertools.product(range(rails), range(2)):
            leaf = f"leaf{rail}{'ab'[half]}"
            for host in self.hosts[half::2]:
                self.connect(f"{host} mlx5_{rail}", leaf)
            for spine in range(4):
                self.connect(leaf, f"spine{spine % spines}")
        # As (time, port, counter, amount); with no counter, all of the port's begin again from zero.
        self.counts: list[tuple[float, Port, str | None, int]] = []
        self.busy: list[tuple[float, float]] = []
        # Adapters that have their factory name, and hosts that have a true fault, each with its times.
        self.nameless: list[tuple[str, float, float]] = []
        self.sick: list[tuple[Link, float, float]] = []
        self.sleepers: set[str] = set()
        self.free_hosts = dice.sample(self.hosts, len(self.hosts))

    def connect(self, lower: str, upper: str) -> None:
        self.used.update([lower, upper])
        self.links.append(Link((lower, self.used[lower]), (upper, self.used[upper])))

    def take_down(self, link: Link, down: float, up: float, powered: tuple[Port, ...]) -> None:
        """The ends that have power count the link-down, and often noise as the signal dies and as it trains."""
        link.outages.append((down, up))
        for port in powered:
            self.counts.append((down, port, "link_downed", 1))
            for time in (down - self.dice.uniform(0, 0.2), up):
                if self.dice.random() < 0.4:
                    self.counts.append((time, port, "symbol_error", round(10 ** self.dice.uniform(0, 3))))
            if " " not in port[0] and self.dice.random() < 0.5:
                self.counts.append((down + self.dice.uniform(0, 3), port, "port_xmit_discards", 400))

    def power_cycle(self, host: str, time: float, off: float) -> float:
        """Gives the time at which the host is back. Some hosts' firmware brings the links up before the driver does."""
        dice = self.dice
        in_firmware = dice.uniform(30, 240) if dice.random() < 0.5 else 0
        reload, step = dice.uniform(4, 25), dice.uniform(0, 3)
        for order, link in enumerate(link for link in self.links if link.host == host):
            down = time + order * step
            self.take_down(link, down, down + off, (link.upper,))
            self.counts.append((down + 1, link.lower, None, 0))
            if in_firmware:
                driver = down + off + in_firmware
                self.take_down(link, driver, driver + reload, (link.lower, link.upper))
                self.nameless.append((link.lower[0], down + off, driver))
        return time + off + in_firmware + reload + 4 * step

    def reboot(self) -> None:
        host, time = self.free_hosts.pop(), self.dice.uniform(60, LIFE - 1800)
        for _ in range(self.dice.choice([1, 1, 2, 3])):
            time = self.power_cycle(host, time, self.dice.uniform(40, 200)) + self.dice.uniform(60, 200)

    def power_saving(self) -> None:
        for _ in range(len(self.hosts) // 3):
            host, time = self.free_hosts.pop(), self.dice.uniform(60, 600)
            self.sleepers.add(host)
            while time < LIFE - 600:
                time = self.power_cycle(host, time, self.dice.uniform(120, 600)) + self.dice.uniform(120, 400)

    def switch_reboot(self) -> None:
        dice = self.dice
        switch = dice.choice(sorted({link.upper[0] for link in self.links} - {"leaf0a"}))
        time, length = dice.uniform(60, LIFE - 300), dice.uniform(90, 300)
        for link in self.links:
            for own, far in ((link.lower, link.upper), (link.upper, link.lower)):
                if own[0] == switch:
                    powered = (far,) if link.is_up(time) else ()
                    self.take_down(link, time, time + length + dice.uniform(0, 20), powered)
                    self.counts.append((time + 1, own, None, 0))
        for link in dice.sample([link for link in self.links if not link.host], 3):
            self.counts.append((time + dice.uniform(0, 20), link.lower, "port_xmit_discards", dice.randint(10, 5000)))

    def spoil(self, link: Link, since: float, until: float, kind: str) -> None:
        time, pause = since, self.dice.uniform(20, 60) if kind == "link-flapping" else self.dice.uniform(1, 40)
        port, burst = self.dice.choice([link.lower, link.upper]), round(10 ** self.dice.uniform(0, 2))
        while time < until:
            if kind == "link-flapping":
                self.take_down(link, time, time + self.dice.uniform(2, 6), (link.lower, link.upper))
            else:
                self.counts.append((time, port, "symbol_error", burst))
            time += pause * self.dice.uniform(0.5, 1.5)

    def spare_link(self) -> Link:
        """One that nothing else has happened to."""
        host = self.free_hosts.pop() if self.dice.random() < 0.6 and self.free_hosts else None
        taken = {link for link, *_ in self.sick}
        return self.dice.choice([link for link in self.links if link.host == host and link not in taken])

    def repair(self) -> None:
        link, since = self.spare_link(), self.dice.uniform(60, LIFE - 1200)
        pulled = since + self.dice.uniform(200, 800)
        self.spoil(link, since, pulled - 10, self.dice.choice(["link-errors", "link-errors", "link-flapping"]))
        back = pulled + self.dice.uniform(90, 240)
        self.take_down(link, pulled, back, (link.lower, link.upper))
        self.sick.append((link, since, back))

    def heavy_traffic(self) -> None:
        since = self.dice.uniform(0, END)
        self.busy.append((since, since + self.dice.uniform(200, 2000)))

    def stray_error(self) -> None:
        self.counts.append((self.dice.uniform(0, END), self.spare_link().upper, "symbol_error", 1))

    def plant(self, kind: str) -> Fault:
        link = self.spare_link()
        self.sick.append((link, FAULTS, END + 1))
        if kind == "link-missing":
            self.take_down(link, FAULTS, END + 1, (link.lower, link.upper))
        elif kind == "link-degraded":
            self.take_down(link, FAULTS, FAULTS + 4, (link.lower, link.upper))
            link.slow_from = FAULTS
        else:
            self.spoil(link, FAULTS, END, kind)
        return Fault(kind, {link.culprit})

    def guid(self, node: str) -> int:
        return 0x1000 + 16 * list(self.used).index(node)

    def topology(self, links: list[Link], time: float) -> str:
        nodes = list(self.used)
        ids = {node: f"{'H' if ' ' in node else 'S'}-{self.guid(node):016x}" for node in nodes}
        unnamed = {node for node, since, until in self.nameless if since <= time < until}
        cabled = defaultdict(list)
        for link in links:
            for own, far in itertools.permutations((link.lower, link.upper)):
                cabled[own[0]].append((own, far, link))
        lines = []
        for node, ends in cabled.items():
            lid = nodes.index(node) + 1
            description = "MT4123 ConnectX6 Mellanox Technologies" if node in unnamed else node
            head = f'Ca\t1 "{ids[node]}"\t# "{description}"'
            lines.append(head if " " in node else f'Switch\t40 "{ids[node]}"\t# "{node}" base port 0 lid {lid} lmc 0')
            for own, far, link in ends:
                address = f"lid {lid} lmc 0 " if " " in node else ""
                rate = "1xHDR" if time >= link.slow_from else "4xHDR"
                lines.append(f'[{own[1]}]\t"{ids[far[0]]}"[{far[1]}]\t# {address}"" lid 0 {rate}')
        return "\n".join(lines) + "\n"

    def reachable(self, time: float) -> list[Link]:
        """From the leaf of the recording host."""
        live, reached = [link for link in self.links if link.is_up(time)], {"leaf0a"}
        for _ in range(3):
            trunks = [{link.lower[0], link.upper[0]} for link in live if not link.host]
            reached = reached.union(*(ends for ends in trunks if ends & reached))
        return [link for link in live if link.upper[0] in reached]

    def record(self, interval: int, folder: Path) -> Path:
        totals = {port: dict.fromkeys(COUNTERS, 0) for link in self.links for port in (link.lower, link.upper)}
        counts = sorted(self.counts, key=lambda count: -count[0])
        script, last_view = [], None
        for time in range(0, END + 1, interval):
            while counts and counts[-1][0] <= time:
                _, port, counter, amount = counts.pop()
                totals[port] |= {counter: totals[port][counter] + amount} if counter else dict.fromkeys(COUNTERS, 0)
            links = self.reachable(time)
            unnamed = {node for node, since, until in self.nameless if since <= time < until}
            step: dict[str, object] = {"time": START + time, "sweeps": 1, "interval": interval}
            if (view := (links, unnamed, time >= FAULTS)) != last_view:
                (folder / f"{time}.txt").write_text(self.topology(links, time))
                step["fabric"], last_view = [str(folder / f"{time}.txt")], view
            is_busy, readings = any(since <= time < until for since, until in self.busy), {}
            for link in links:
                for node, number in (link.lower, link.upper):
                    for counter, amount in traffic(is_busy, not link.host, " " in node, interval).items():
                        totals[node, number][counter] += amount
                    name = f"{self.guid(node):#018x}" if node in unnamed else node
                    readings[f"{name}[{number}]"] = totals[node, number]
            script.append(json.dumps({**step, "set": readings}))
        command = [Path(FABSCOPE).with_name("make_store"), folder / "fabric.db"]
        subprocess.run(command, input="\n".join(script), text=True, check=True, stdout=subprocess.DEVNULL)
        return folder / "fabric.db"


class OrdinaryLife(Bed):
    """8 to 16 hosts on 1 to 4 rails, recorded for an hour every 10 to 60 s, and judged at 8 moments and at the end."""

    noise = "reboots of hosts and switches with their errors and discards, power saving, repairs, full uplinks"
    kinds = ("link-errors", "link-flapping", "link-missing", "link-degraded")
    runs, healthy_runs = 200, 1000

    def __init__(self, folder: Path, dice: random.Random) -> None:
        self.moments: list[float] = []
        self.wrongly_drained: list[str] = []
        self.falsely_confirmed: list[str] = []

    def run(self, kinds: list[str], dice: random.Random, scratch: Path) -> Run:
        life, interval = Life(dice), dice.choice([10, 10, 30, 60])
        happenings = [life.reboot, life.power_saving, life.switch_reboot, life.repair, life.heavy_traffic]
        for happening in [*dice.sample(happenings, dice.randint(2, 5)), life.stray_error]:
            happening()
        faults = [life.plant(kind) for kind in list(dict.fromkeys(kinds))[:3]]
        options = ["--expect-down", ",".join(sorted(life.sleepers))] if dice.random() < 0.5 else []
        store = life.record(interval, scratch)
        # Half of the moments are just after a link went down or came up, when a verdict is hardest.
        changes = [time for link in life.links for outage in link.outages for time in outage if time < FAULTS - 120]
        moments = [dice.choice(changes or [0]) + dice.uniform(0, 2 * interval) for _ in range(4)]
        for moment in [*moments, *(dice.uniform(0, FAULTS) for _ in range(4))]:
            self.judge(life, store, max(moment, interval), interval, options)
        return Run(faults, check(store, "--at", f"@{START + END}", *options))

    def judge(self, life: Life, store: Path, moment: float, interval: int, options: list[str]) -> None:
        # A repair shows once the link has been up for three of the fault's pauses, which are up to 90 s.
        proof = 270 + 3 * interval
        sick = [link for link, since, until in life.sick if since <= moment <= link.next_up(until) + proof]
        arguments = [str(store), "--at", f"@{START + int(moment)}", *options]
        self.moments.append(moment)
        findings = [each for each in check(*arguments)["findings"] if each["severity"] != "info"]
        for finding in findings:
            if finding["certainty"] == "confirmed" and not self.culprit_of(finding) & {link.culprit for link in sick}:
                self.falsely_confirmed.append(f"at {moment:.0f} s, every {interval} s: {finding['summary']}")
        if findings:
            command = [FABSCOPE, "check", "--format", "drain", *arguments]
            drained = subprocess.run(command, capture_output=True, text=True)
            for host in set(drained.stdout.split()) - {link.host for link in sick}:
                summaries = [each["summary"] for each in findings if host in each["hosts"]]
                self.wrongly_drained.append(f"{host} at {moment:.0f} s, every {interval} s: {summaries}")

    def show_more(self, board: Scoreboard) -> None:
        for title, mistakes in (("wrongly drained", self.wrongly_drained), ("false confirmed", self.falsely_confirmed)):
            for mistake in mistakes:
                print(f"  {title}: {mistake}")
            board.note(title, f"{len(mistakes)} at {len(self.moments)} moments, target 0", not mistakes)
