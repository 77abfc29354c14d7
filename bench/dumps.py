"""ibdiagnet's database of 100,000 ports, against mawk's splitting it into fields."""

import argparse
import runpy
import sys
import tempfile
from pathlib import Path

from measure import FABSCOPE, Contender, Scoreboard, alternate, describe_machine, peak_megabytes

MODEL = runpy.run_path(str(Path(__file__).resolve().parents[1] / "tests" / "cli" / "ibdiagnet_model.py"))
OF_PLUGINS = ["CABLE_INFO", "PHY_DB16"]
UNUSED = ["EXTENDED_PORT_INFO", "FEC_MODE", "GENERAL_INFO_SMP", "PKEY", "PM_PORT_SAMPLES_CONTROL"]
# The tables that each leaves out.
SHAPES: dict[str, list[str]] = {"a default run": OF_PLUGINS, "with cables and rates": []}
WARNING = 1


def write_database(folder: Path, hosts: int, without: list[str]) -> tuple[str, int]:
    """Every host has rebooted, and one cable in 200 has errors. Gives the file, and how many ports it has."""
    cluster = MODEL["Cluster"](hosts, rails=8)
    ports = cluster.ports()
    for index, port in enumerate(ports):
        if not port.peer.node.is_switch:
            port.totals["LinkDownedCounter"] = 10 + index % 3
        if not port.node.is_switch and index % 200 == 0:
            port.totals["SymbolErrorCounter"] = index
    return str(cluster.save(folder, without=without) / "ibdiagnet2.db_csv"), len(ports)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7)
    rounds = parser.parse_args().rounds
    print(describe_machine())
    board = Scoreboard()
    with tempfile.TemporaryDirectory() as folder:
        for shape, without in SHAPES.items():
            path, ports = write_database(Path(folder), 6080, without)
            ours = Contender([FABSCOPE, "check", path], exit_code=WARNING)
            theirs = Contender(["mawk", "-F,", "{ fields += NF } END { print fields }", path])
            alternate([ours, theirs], rounds)
            title = f"{ports:,} ports, {shape} ({Path(path).stat().st_size / 1e6:.0f} MB)"
            board.faster(title, ours, "mawk", theirs, 1)
        peaks = {}
        sizes = {"half": (3040, OF_PLUGINS), "all": (6080, OF_PLUGINS), "lean": (6080, OF_PLUGINS + UNUSED)}
        for name, (hosts, without) in sizes.items():
            path, _ = write_database(Path(folder), hosts, without)
            peaks[name] = peak_megabytes([FABSCOPE, "check", path], WARNING)
        figures = "{all:.0f} MB; {half:.0f} MB for half the ports, and {lean:.0f} MB without the unused tables"
        board.note("memory", figures.format(**peaks), peaks["all"] <= min(2.1 * peaks["half"], 1.05 * peaks["lean"]))
    return 1 if board.misses else 0


if __name__ == "__main__":
    sys.exit(main())
