"""Precision and recall on planted faults, one to five at a time. They are no measure of accuracy in the field."""

import argparse
import random
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from accuracy_beds import adapters, fabric_life, host_life, infiniband, mpi_tree, omni_path
from accuracy_beds import packet_model, path_model, soft_roce
from accuracy_beds.scoring import Bed, Run, Score, hands
from measure import Scoreboard, describe_machine

BEDS: dict[str, type[Bed]] = {
    "ibsim": infiniband.Simulator,
    "omni-path": omni_path.Manager,
    "soft-roce": soft_roce.Guests,
    "mpi": mpi_tree.Namespaces,
    "routes": path_model.WithRoutes,
    "topology": path_model.WithTopology,
    "all-pairs": path_model.AllPairs,
    "packets": packet_model.GoBackN,
    "sysfs": adapters.MadeUp,
    "host-life": host_life.OrdinaryLife,
    "fabric-life": fabric_life.OrdinaryLife,
}


def score_bed(name: str, arguments: argparse.Namespace, folder: Path, board: Scoreboard) -> Score:
    bed = BEDS[name](folder, random.Random(f"{arguments.seed}/{name}"))
    print(f"\n{name} ({'lab' if bed.is_lab else 'model'}): {bed.__doc__}\n  Noise: {bed.noise}", flush=True)
    runs = bed.runs if arguments.runs is None else arguments.runs
    healthy = bed.healthy_runs if arguments.healthy is None else arguments.healthy
    dealt = hands(bed.kinds, runs, random.Random(f"{arguments.seed}/{name}/kinds")) + [[]] * healthy

    def play(number: int) -> Run:
        dice = random.Random(f"{arguments.seed}/{name}/{number if dealt[number] else runs - number - 1}")
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            return bed.run(dealt[number], dice, Path(scratch))

    score = Score()
    with ThreadPoolExecutor(arguments.jobs if bed.shares_processors else 1) as pool:
        for number, run in enumerate(pool.map(play, range(len(dealt)))):
            for mistake in score.add(run, bed.culprit_of):
                print(f"  run {number}: {mistake}", flush=True)
    score.show(board)
    bed.show_more(board)
    return score


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev bench accuracy", description=__doc__)
    parts = [*BEDS, "time"]
    parser.add_argument("parts", nargs="*", default=parts, metavar="PART", help=f"of {', '.join(parts)} (default: all)")
    parser.add_argument("--seed", type=int, default=1, help="default: 1")
    parser.add_argument("--runs", type=int, help="with faults, in each bed (default: the bed's own)")
    parser.add_argument("--healthy", type=int, help="runs without faults, likewise")
    parser.add_argument("--jobs", type=int, default=2, help="runs at a time (default: 2)")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"there is no part {min(unknown)}")

    print(f"{__doc__}\nSeed {arguments.seed}, on {describe_machine()}")
    board = Scoreboard()
    totals = {"All labs": Score(), "All models": Score()}
    for name in arguments.parts:
        with tempfile.TemporaryDirectory() as folder:
            if name == "time":
                path_model.time_localising(Path(folder), arguments.seed, board)
            else:
                score = score_bed(name, arguments, Path(folder), board)
                totals["All labs" if BEDS[name].is_lab else "All models"].merge(score)
    for title, total in totals.items():
        if total.beds > 1:
            print(f"\n{title}")
            total.show(board)
    return 1 if board.misses else 0


if __name__ == "__main__":
    sys.exit(main())
