"""Precision and recall on planted faults, one to five at a time. They are no measure of accuracy in the field."""

import argparse
import random
import shutil
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from accuracy_beds import adapters, fabric_life, host_life, infiniband, mpi_tree, omni_path
from accuracy_beds import packet_model, path_model, soft_roce
from accuracy_beds.joined.bed import Joined
from accuracy_beds.joined.score import ScoreByCause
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
    "joined": Joined,
}


def score_bed(name: str, arguments: argparse.Namespace, folder: Path, board: Scoreboard) -> Score:
    bed = BEDS[name](folder, random.Random(f"{arguments.seed}/{name}"))
    print(f"\n{name} ({'lab' if bed.is_lab else 'model'}): {bed.__doc__}\n  Noise: {bed.noise}", flush=True)
    runs = bed.runs if arguments.runs is None else arguments.runs
    healthy = bed.healthy_runs if arguments.healthy is None else arguments.healthy
    dealt = hands(bed.kinds, runs, random.Random(f"{arguments.seed}/{name}/kinds")) + [[]] * healthy

    numbers = [number for number in range(len(dealt)) if not arguments.only or number in arguments.only]

    def play(number: int) -> tuple[Run, Path]:
        dice = random.Random(f"{arguments.seed}/{name}/{number if dealt[number] else runs - number - 1}")
        scratch = Path(tempfile.mkdtemp(prefix=f"{name}-{number}-", dir=arguments.keep or folder))
        return bed.run(dealt[number], dice, scratch), scratch

    score = ScoreByCause() if isinstance(bed, Joined) else Score()
    with ThreadPoolExecutor(arguments.jobs if bed.shares_processors else 1) as pool:
        for number, (run, scratch) in zip(numbers, pool.map(play, numbers)):
            mistakes = score.add(run, bed.culprit_of)
            for mistake in mistakes:
                print(f"  run {number}: {mistake}", flush=True)
            if arguments.keep and (mistakes or arguments.only):
                print(f"  run {number}: kept in {scratch}", flush=True)
            else:
                shutil.rmtree(scratch)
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
    parser.add_argument("--only", type=int, action="append", metavar="RUN", help="play just this run; may be repeated")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the files of runs with a mistake, or of --only")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"there is no part {min(unknown)}")
    if arguments.keep:
        arguments.keep = arguments.keep.resolve()
        arguments.keep.mkdir(parents=True, exist_ok=True)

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
