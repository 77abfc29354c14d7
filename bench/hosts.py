"""collect on a saved tree of eight rails, and check on the snapshots of 10,000 such hosts."""

import argparse
import importlib
import sys
import tempfile
from pathlib import Path
from typing import Any

from measure import FABSCOPE, Contender, Scoreboard, alternate, describe_machine, peak_megabytes

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests" / "cli"))
MODEL = importlib.import_module("cluster_model")
CRITICAL = 2
BOOT = [
    f"2027-01-01T00:00:{second:02},000000+00:00 mlx5_core 000{rail}:03:00.0{text}"
    for second, text in enumerate([": firmware version: 28.39.3004", " eth0: Link down", " eth0: Link up"])
    for rail in range(1, 9)
]


def write_snapshots(cluster: Any, path: Path, hosts: int, every: int) -> str:
    """One host in `every` has one of the GPU servers' oddities."""
    plants = [plant for role, plant, *_ in MODEL.ODDITIES.values() if role == "gpu"]
    cluster.made = 0
    with path.open("w") as file:
        for number in range(hosts):
            snapshot = cluster.make("gpu", f"gpu{number:05}", MODEL.FURTHER_COUNTERS)
            snapshot["kernel_log"] = {str(index): line for index, line in enumerate(BOOT)}
            if number % every == 0:
                plants[number // every % len(plants)](snapshot)
            file.writelines(MODEL.lines_of(snapshot))
    return str(path)


def time_collect(folder: Path, rounds: int, board: Scoreboard) -> None:
    server = MODEL.gpu_server(folder)
    for adapter in server.adapters:
        adapter.port.count(**dict.fromkeys(MODEL.FURTHER_COUNTERS, 1))
    ours = Contender([FABSCOPE, "collect", "--sysfs", str(server.sys)], repeats=10)
    theirs = Contender(["grep", "-r", "", str(server.sys)], repeats=10)
    alternate([ours, theirs], rounds)
    figures = f"{ours.median * 1e3:.1f} ms, target 100; grep -r reads the tree in {theirs.median * 1e3:.1f} ms"
    board.note("collect", figures, ours.median < 0.1)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    rounds = parser.parse_args().rounds
    print(describe_machine())
    board = Scoreboard()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        time_collect(folder / "tree", rounds, board)
        cluster = MODEL.Cluster(folder)
        costs = {}
        for hosts, every in ((2500, 100), (10_000, 100), (10_000, 1)):
            path = write_snapshots(cluster, folder / "hosts.jsonl", hosts, every)
            ours = Contender([FABSCOPE, "check", path], exit_code=CRITICAL)
            theirs = Contender(["jq", "empty", path])
            alternate([ours, theirs], rounds)
            megabytes = peak_megabytes(ours.command, CRITICAL)
            costs[hosts, every] = ours.median, megabytes
            title = f"{hosts:,} hosts, 1 in {every} odd ({Path(path).stat().st_size / 1e6:.0f} MB)"
            board.faster(title, ours, "jq", theirs, 2)
            board.note("memory", f"{megabytes:.0f} MB, target 1,000", megabytes < 1000)
        time, memory = (large / small for small, large in zip(costs[2500, 100], costs[10_000, 100]))
        board.note("four times as many", f"{time:.1f} times the time, {memory:.1f} the memory", max(time, memory) < 5)
    return 1 if board.misses else 0


if __name__ == "__main__":
    sys.exit(main())
