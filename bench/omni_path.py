"""Omni-Path under the real fabric manager: `query` against opasaquery, and a walk against one request at a time."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from measure import FABSCOPE, LAB, Contender, Scoreboard, alternate, describe_machine

FE = ["--fe", "127.0.0.1"]
IMAGES = 2
# The shipped interval. At the lab's two seconds, the model would do little but answer sweeps.
SETTINGS = {"Common/Pm/SweepInterval": "10"}
SERVERS = {"manager": "OPA_SIM_SM_PID", "Fabric Executive": "OPA_SIM_FE_PID", "model": "OPA_SIM_PID"}


def cpu_seconds() -> dict[str, float]:
    """What each of the lab's processes has used so far, and all the programs that have been timed."""
    used = {"fabscope": os.times().children_user + os.times().children_system}
    for name, variable in SERVERS.items():
        fields = Path(f"/proc/{os.environ[variable]}/stat").read_text().rsplit(")", 1)[1].split()
        used[name] = (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
    return used


def queries(board: Scoreboard, rounds: int) -> None:
    print("SA records in band, against opasaquery")
    for kind in ("node", "portinfo", "linfdb", "vlarb"):
        peer = Contender(["opasaquery", "-o", kind])
        ours = {
            "drop-in": Contender([FABSCOPE, "opasaquery", "-o", kind]),
            "text": Contender([FABSCOPE, "query", kind, "--verbose"]),
            "JSON": Contender([FABSCOPE, "query", kind, "--json"]),
        }
        alternate([peer, *ours.values()], rounds)
        for form, contender in ours.items():
            board.faster(f"{kind} {form}", contender, "opasaquery", peer, 1)


def walk(board: Scoreboard, rounds: int, name: str, route: list[str]) -> None:
    command = [FABSCOPE, "opapaextract", "-r", str(IMAGES), *route]
    usual = Contender(command)
    single, wide = (Contender([*command, "--window", window]) for window in ("1", "128"))
    alternate([single, usual, wide], rounds)

    before, start = cpu_seconds(), time.perf_counter()
    alternate([Contender(command)], 2)
    shares = {who: (used - before[who]) / (time.perf_counter() - start) for who, used in cpu_seconds().items()}

    gain, headroom = single.median / usual.median, usual.median / wide.median
    # The limit is not ours if more requests in flight gain nothing, while we mostly wait.
    at_their_limit = headroom < 1.15 and shares["fabscope"] < 0.25
    figures = f"{usual.median:7.3f} s  {gain:6.1f} times one at a time ({single.median:.3f} s), target 3"
    board.note(name, figures + ("" if gain >= 3 else " or the manager's limit"), gain >= 3 or at_their_limit)
    busy = ", ".join(f"{who} {share:.0%}" for who, share in shares.items())
    print(f"  {'':<16} a window of 128 is {headroom:.2f} times as fast; of one core: {busy}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hosts", type=int, default=648)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    if "OPA_SIM_DIR" not in os.environ:
        with tempfile.NamedTemporaryFile("w") as topology:
            subprocess.run([LAB / "fat-tree", str(options.hosts)], stdout=topology, check=True)
            lab = [str(LAB / "opa" / "opa-sim"), topology.name, "--", sys.executable, *sys.argv]
            settings = {"OPA_SIM_FM_SETTINGS": json.dumps(SETTINGS), "PATH": os.environ["PATH"] + ":/usr/sbin"}
            return subprocess.run(lab, env=os.environ | settings, check=False).returncode

    print(f"Omni-Path, {options.hosts} simulated hosts, on {describe_machine()}")
    board = Scoreboard()
    queries(board, options.rounds)
    subprocess.run(["opa-sim-console", *["wait"] * (IMAGES - 1)], check=True)
    print(f"Every port's counters in {IMAGES} images")
    walk(board, options.rounds, "in band", [])
    walk(board, options.rounds, "through the FE", FE)
    return 1 if board.misses else 0


if __name__ == "__main__":
    sys.exit(main())
