"""Discovery and sweeps on a simulated fabric against the infiniband-diags, and route analysis from files."""

import argparse
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import (
    BUILD,
    FABSCOPE,
    LAB,
    Contender,
    Scoreboard,
    alternate,
    describe_machine,
    output_of,
    peak_megabytes,
    run_again_in_simulator,
)


def mads_sent_by(command: list[str]) -> int:
    """Every MAD adds one to the packets that our port has sent."""

    def sent() -> int:
        return int(re.findall(r"PortXmitPkts:\.*(\d+)", output_of("perfquery", "-x"))[0])

    before = sent()
    output_of(*command)
    return sent() - before


def bench_live(rounds: int) -> int:
    """Runs inside the simulator's environment."""
    board = Scoreboard()
    theirs = Contender(["ibnetdiscover"])
    ours = Contender([FABSCOPE, "topo", "--format", "ibnetdiscover"])
    alternate([theirs, ours], rounds)
    board.faster("discovery", ours, "ibnetdiscover", theirs, 1.5)
    our_mads, their_mads = mads_sent_by(ours.command), mads_sent_by(theirs.command)
    board.note("discovery", f"{our_mads:,} MADs against {their_mads:,}", our_mads < their_mads)

    errors = Contender(["ibqueryerrors", "--counters"])
    sweeps = Contender([str(BUILD / "bin" / "time_sweep")])
    with subprocess.Popen(
        sweeps.command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as sweeper:
        assert sweeper.stdin and sweeper.stdout
        for _ in range(rounds):
            print(file=sweeper.stdin, flush=True)
            seconds, ports = sweeper.stdout.readline().split()
            sweeps.seconds.append(float(seconds))
            errors.run()
    board.faster(f"{int(ports):,} ports", sweeps, "ibqueryerrors --counters", errors, 4)
    return board.misses


def write_tables(topology: str, path: Path) -> None:
    """Routes a full three-level tree of radix 36 as ftree does, and prints the tables as `dump_fts -n` does."""
    switches = re.findall(r'switchguid=(\S+)\nSwitch\t36 "([a-z]+)(\d+)".*\n((?:\[.*\n)+)', topology)
    hosts = topology.count("\nCa\t")
    with path.open("w") as tables:
        for guid, tier, number, cables in switches:
            below = [int(peer) - 1 for peer in re.findall(r'^\[\d+\]\t"[a-z]+(\d+)"', cables, re.M)]
            pods = [[port for port, spine in enumerate(below, 1) if spine // 18 == pod] for pod in range(36)]
            index = int(number) - 1
            tables.write(f"Unicast lids [0x0-{hosts:#x}] of switch Lid 0 guid {guid} ({tier}{number}):\n")
            for host in range(hosts):
                if tier == "leaf":
                    port = 1 + host % 18 + (0 if host // 18 == index else 18)
                elif tier == "spine":
                    port = 1 + host // 18 % 18 + (0 if host // 324 == index // 18 else 18)
                else:
                    port = pods[host // 324][host % len(pods[host // 324])]
                tables.write(f"{host + 1:#06x} {port:03} \n")
            tables.write(f"{hosts} valid lids dumped \n")


def bench_files(rounds: int, folder: Path) -> int:
    board = Scoreboard()
    checks = {}
    for hosts in (2916, 11664):
        topology = output_of(LAB / "fat-tree", hosts, "--levels", 3)
        (folder / f"{hosts}.txt").write_text(topology)
        write_tables(topology, folder / f"{hosts}.routes")
        command = [FABSCOPE, "check", str(folder / f"{hosts}.txt"), str(folder / f"{hosts}.routes")]
        if f'"routes":{hosts * (hosts - 1)}' not in output_of(*command, "--json"):
            raise SystemExit("fabscope did not examine every route")
        checks[hosts * topology.count("\nSwitch\t")] = Contender(command)
    alternate(list(checks.values()), rounds)
    (few, small), (many, large) = checks.items()
    print(f"\nFrom files, 11,664 hosts: {11664 * 11663:,} routes, {many:,} table entries")
    board.note("check", f"{large.median:7.3f} s, target 10", large.median <= 10)
    peak = peak_megabytes(large.command)
    board.note("memory", f"{peak:7.1f} MB, target 1,000", peak <= 1000)
    growth = large.median / many / (small.median / few)
    board.note("growth", f"{growth:7.2f} times the time for each entry at 2,916 hosts, target 1.5", growth <= 1.5)
    return board.misses + bench_page(rounds, folder)


def bench_page(rounds: int, folder: Path) -> int:
    board = Scoreboard()
    faults = [f"--degrade=leaf{leaf:03}:30=1xHDR" for leaf in range(1, 501, 25)]
    (folder / "faulty.txt").write_text(output_of(LAB / "fat-tree", 10000, "--radix", 40, *faults))
    page = folder / "page.html"
    command = [
        "sh",
        "-c",
        '"$@" || [ $? = 1 ]',
        "sh",
        FABSCOPE,
        "check",
        str(folder / "faulty.txt"),
        "--html",
        str(page),
    ]
    checking = Contender(command)
    alternate([checking], rounds)
    print(f"\nA page of 10,000 hosts and {len(faults)} faults")
    board.note("check --html", f"{checking.median:7.3f} s, target 2", checking.median <= 2)
    board.note("size", f"{page.stat().st_size / 1000:7.1f} kB, target 500", page.stat().st_size <= 500_000)
    return board.misses


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev bench infiniband", description=__doc__)
    parser.add_argument(
        "parts",
        nargs="*",
        default=["648", "5832", "files"],
        metavar="PART",
        help="a number of hosts, or files (default: 648 5832 files)",
    )
    parser.add_argument("--rounds", type=int, default=5, help="turns that each program gets (default: 5)")
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.inside:
        return bench_live(arguments.rounds)

    print(f"{describe_machine()}; medians of {arguments.rounds} alternating rounds")
    misses = 0
    with tempfile.TemporaryDirectory() as folder:
        for part in arguments.parts:
            if part == "files":
                misses += bench_files(arguments.rounds, Path(folder))
                continue
            print(f"\n{int(part):,} hosts under OpenSM", flush=True)
            misses += run_again_in_simulator(Path(folder), int(part), arguments.rounds)
    return 1 if misses else 0


if __name__ == "__main__":
    sys.exit(main())
