"""One trial: plants the faults, writes each source's files, and runs `check` on them."""

import json
import random
import shlex
import subprocess
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from measure import FABSCOPE

from ..scoring import Bed, Run
from . import capture_file, counters, fabric_files, sources, traffic
from .faults import FAULTS, MESH, ONLY_ON_INFINIBAND, ONLY_ON_ROCE, OWN_HOST, SNAPSHOT, Cause, Planter
from .host_files import HostFiles
from .mesh_file import Mesh
from .network import Network
from .score import JoinedFault, JoinedRun

DAY = 86_400
# It is run for the verdict that is scored, so running it again replays the trial.
SCRIPT = """#!/bin/sh
# Checks this trial's files. Arguments go to `fabscope check`, and FABSCOPE names another binary.
cd "$(dirname "$0")" || exit 3
if [ -f first.state ]; then
  sed "s/^time\t.*/time\t$(date -u -d '{seconds} seconds ago' +%FT%T.%NZ)/" first.state >state
fi
exec "${{FABSCOPE:-{fabscope}}}" check {arguments} "$@"
"""


@dataclass
class Trial:
    load: traffic.Traffic
    counts: counters.Counts
    causes: list[Cause]
    given: sources.Sources
    # For each cause, the sources that see it.
    witnesses: list[list[str]]


def draw(network: Network, names: list[str], dice: random.Random) -> Trial | None:
    """Plants the faults afresh until some choice of sources sees each of them twice."""
    for _ in range(40):
        network.repair()
        for host in network.hosts.values():
            # Half the lanes still carry 100 Gb/s, so that is no fault.
            host.pcie_lanes = 8 if network.is_roce and dice.random() < 0.1 else 16
        planter = Planter(network, traffic.background(network, dice), dice)
        causes = [planter.plant(name) for name in names]
        load = traffic.Traffic(network, planter.flows)
        # A full link anywhere else would be one more fault, which nobody planted.
        planted = {end for link in planter.used for end in (link.lower, link.upper)}
        if any(load.busy[port] > traffic.FULLEST for port in network.link_at.keys() - planted):
            continue
        counts = counters.count(load, dice)
        views = [sources.Witnesses(load, counts, cause) for cause in causes]
        for _ in range(30):
            given = sources.choose(load, causes, dice)
            witnesses = [view.among(given) for view in views]
            is_several = "+" in given.mix.replace("+dump", "") or len(given.hosts) > 1
            if is_several and all(map(sources.right_kinds, causes, witnesses)):
                return Trial(load, counts, causes, given, witnesses)
    return None


def expected(trial: Trial, cause: Cause, witnesses: list[str]) -> JoinedFault:
    network, given = trial.load.network, trial.given
    places = {*cause.hosts, *(link.name for link in cause.links)}
    detail = f"{cause.detail}; seen by {', '.join(witnesses)}".lstrip("; ")
    fault = JoinedFault(cause.name, places, detail, kinds=sources.right_kinds(cause, witnesses))
    fault.is_near_threshold = cause.is_near_threshold
    if cause.switch:
        fault.culprit, fault.alike = {cause.switch}, frozenset(places)
    elif cause.hosts and (given.mesh or cause.hosts[0] in given.hosts):
        # These sources know the host's name, whatever its adapter tells the fabric.
        fault.required = set(cause.hosts)
    elif not cause.hosts and not given.tables and SNAPSHOT not in witnesses:
        # Without routes, a mesh cannot tell apart the links that lead up from the same hosts. If there are only two
        # such groups of hosts, every path that leaves one enters the other.
        hosts = network.below[cause.links[0].lower[0]]
        sides = hosts, network.hosts.keys() - hosts
        parallel = [link for link in network.links if network.below[link.lower[0]] in sides]
        fault.alike = frozenset(name for link in parallel for name in (link.name, link.lower[0], link.upper[0]))
    if cause.name == "small-mtu" and not {MESH, OWN_HOST} & set(witnesses):
        # Packets alone do not show which end has the small MTU.
        fault.alike = frozenset(network.hosts)
    for flow in (flow for flow in trial.load.flows if flow.crosses(cause.links)):
        fault.victims |= {network.link_at[port].name for port in flow.path}
        for host in flow.source, flow.target:
            fault.victims |= {host, capture_file.address_of(network, host)}
    if cause.breaks_connections:
        fault.effects = {"peer-silent", "packet-loss"} | ({"port-down"} if cause.links[0].is_dead else set())
    elif cause.links[0].bit_error_rates:
        fault.effects = {"packet-loss"}
    elif cause.name in ("narrow-pcie", "pause-storm"):
        fault.effects = {"congestion", "slow-host", "pause-storm"}
    elif cause.name != "no-receive-buffers":
        fault.effects = {"congestion", "slow-host", "slow-link"}
    return fault


def write_files(trial: Trial, folder: Path, dice: random.Random) -> list[str | Path]:
    """Gives the arguments of `check`. A host's sysfs is read by the real clock, so the trial ends at the present."""
    network, given, now = trial.load.network, trial.given, time.time()
    before: counters.Counts = defaultdict(None, {port: counters.old_totals(dice) for port in network.link_at})
    arguments: list[str | Path] = []
    if given.mesh:
        arguments.append(Mesh(trial.load, dice).write(folder / "run.mesh", now - network.seconds / 2))
    if given.captured:
        start = now - 0.7 * network.seconds
        arguments.append(capture_file.write(folder / "job.pcap", trial.load, given.captured, start, dice))
        # A host that is cut off tells its address to no other source.
        has_lost_host = any(link.is_dead for link in network.links)
        if (has_lost_host or not given.mesh) if network.is_roce else (has_lost_host and not given.baseline):
            arguments += ["--hosts", capture_file.write_hosts(folder / "hosts", network)]
    arguments += write_fabric(trial, before, folder, now)
    hosts = [HostFiles(folder, network, name, before, trial.counts) for name in given.hosts]
    arguments += [host.write_store() for host in hosts[1:]]
    if hosts:
        hosts[0].write_state(folder / "first.state")
        arguments += ["--sysfs", hosts[0].tree.folder, "--state", "state"]
    return arguments + ["--expect", f"1x{network.rate.gigabits}G"] * given.expect


def write_fabric(trial: Trial, before: counters.Counts, folder: Path, now: float) -> list[str | Path]:
    """Without a snapshot there is only the cabling: a plan on RoCE, and yesterday's dump on InfiniBand."""
    network, given = trial.load.network, trial.given
    if network.is_roce:
        (folder / "plan.csv").write_text(network.tree.plan())
        return [folder / "plan.csv"]
    if not given.snapshot:
        (folder / "yesterday.routes").write_text(network.tree.tables())
        dump = fabric_files.write_dump(folder / "yesterday.txt", network, now - DAY)
        return [dump, folder / "yesterday.routes"] if given.tables else [dump]
    arguments: list[str | Path] = []
    if given.baseline:
        arguments += ["--baseline", fabric_files.write_dump(folder / "baseline.txt", network, now - DAY)]
    fabric_files.rediscover(network)
    snapshot = fabric_files.Snapshot(network, before, trial.counts, now - 2)
    arguments.append(snapshot.write(folder / "now.fabric", given.tables))
    if given.later_dump:
        arguments.append(fabric_files.write_dump(folder / "later.txt", network, now))
    return arguments


class Joined(Bed):
    """One to three faults in a modelled fat tree, each seen twice or more: by a snapshot, hosts, mesh or capture."""

    noise = "errors, waits, discards, NAKs, marks and pauses up to 90% of their thresholds, and hosts up to 15% slow"
    kinds = tuple(FAULTS)
    runs, healthy_runs = 350, 100

    def run(self, kinds: list[str], dice: random.Random, scratch: Path) -> Run:
        first = set(kinds[:1])
        is_roce = bool(first & ONLY_ON_ROCE) or (not first & ONLY_ON_INFINIBAND and dice.random() < 0.3)
        names = [name for name in kinds if name not in (ONLY_ON_INFINIBAND if is_roce else ONLY_ON_ROCE)]
        names = names[: dice.randint(1, 3)]
        while not (trial := draw(Network(is_roce, dice), names, dice)):
            names = names[:-1] or names
        network = trial.load.network
        faults = [expected(trial, cause, seen) for cause, seen in zip(trial.causes, trial.witnesses)]
        (scratch / "faults").write_text("".join(f"{one.kind} {sorted(one.culprit)}: {one.detail}\n" for one in faults))
        arguments = [each.name if isinstance(each, Path) else each for each in write_files(trial, scratch, dice)]
        script = scratch / "check.sh"
        script.write_text(SCRIPT.format(seconds=network.seconds, fabscope=FABSCOPE, arguments=shlex.join(arguments)))
        verdict = subprocess.run(["sh", script, "--json"], capture_output=True, text=True, timeout=900).stdout
        (scratch / "verdict.json").write_text(verdict)
        return JoinedRun([*faults], json.loads(verdict), network, trial.given.mix)
