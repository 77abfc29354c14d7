"""The store's size, the cost of storing a sweep, and queries against Prometheus on the same samples."""

import argparse
import contextlib
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from measure import (
    BUILD,
    FABSCOPE,
    LAB,
    Contender,
    Scoreboard,
    alternate,
    describe_machine,
    output_of,
    run_again_in_simulator,
)

PEERS = BUILD / "peers" / "usr" / "bin"
DAY = 8640
# The start of one of Prometheus's blocks of 54 hours, so that the day is compacted into one.
START = 9248 * 54 * 3600
# 100 Gb/s of 4 KiB packets each way, for ten seconds.
BUSY = {
    "port_xmit_bytes": 125_000_000_000,
    "port_rcv_bytes": 125_000_000_000,
    "port_xmit_packets": 30_517_578,
    "port_rcv_packets": 30_517_578,
    "port_xmit_wait": 1_000_000,
}
FAULTS = {f"leaf0{1 + index % 4}[{1 + index // 4}]": {"symbol_error": 5 + 10 * index} for index in range(12)}
# What `--by errors` adds up.
ERRORS = (
    "symbol_error link_error_recovery link_downed port_rcv_errors port_rcv_remote_physical_errors"
    " local_link_integrity_errors excessive_buffer_overrun_errors fec_uncorrectable_blocks uncorrectable_errors"
).split()
# From the CSV of `history`, whose counters are the columns from the eighth to the last but two.
TO_OPENMETRICS = r"""
NR == 1 { split($0, name); next }
$1 != last { last = $1; now += 10 }
{ tail = "{guid=\"" $3 "\",port=\"" $4 "\"} "; stamp = sprintf(" %d", now)
  for (i = 8; i <= NF - 2; i++) print name[i] tail $i stamp }
END { print "# EOF" }
"""


def make_store(store: Path, tree: list[object], *steps: dict[str, Any]) -> tuple[int, float, float]:
    """Gives the ports, the mean seconds to store a sweep, and the peak megabytes."""
    topology = output_of(LAB / "fat-tree", *tree)
    store.with_suffix(".txt").write_text(topology)
    # Counters that have run for a while have totals that do not compress.
    used = {"sweeps": 1, "noise": 0.3, "rise": {"*": {name: 1000 * rise for name, rise in BUSY.items()}}}
    first = {"time": START, "counters": 20, "fabric": [str(store.with_suffix(".txt"))], **used}
    result = subprocess.run(
        ["/usr/bin/time", "-f", "%M", str(BUILD / "bin" / "make_store"), str(store)],
        input="".join(json.dumps(step) + "\n" for step in (first, *steps)),
        capture_output=True,
        text=True,
        check=True,
    )
    return topology.count("\n["), float(result.stdout), int(result.stderr) * 1024 / 1e6


def busy(sweeps: int, **more: dict[str, int]) -> dict[str, Any]:
    return {"sweeps": sweeps, "noise": 0.1, "rise": {"*": BUSY, **more}}


def make_day(store: Path, hosts: int, radix: int) -> int:
    """Twelve ports have errors for a quarter of an hour."""
    return make_store(store, [hosts, "--radix", radix], busy(5000), busy(90, **FAULTS), busy(DAY - 5091))[0]


def fill_prometheus(store: Path, folder: Path) -> int:
    """Gives the bytes that it takes."""
    samples = folder.with_suffix(".om")
    rows = [FABSCOPE, "history", "--store", str(store), "--totals", "--last", str(DAY)]
    with samples.open("w") as file, subprocess.Popen(rows, stdout=subprocess.PIPE) as history:
        convert = ["awk", "-F,", "-v", f"now={START - 10}", TO_OPENMETRICS]
        subprocess.run(convert, stdin=history.stdout, stdout=file, check=True)
    output_of(
        PEERS / "promtool", "tsdb", "create-blocks-from", "--max-block-duration=54h", "openmetrics", samples, folder
    )
    samples.unlink()
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


@contextlib.contextmanager
def prometheus(folder: Path) -> Iterator[list[str]]:
    """Gives a command that lacks only `query=...`."""
    log = folder.with_suffix(".log")
    options = ["--config.file=/dev/null", f"--storage.tsdb.path={folder}", "--web.listen-address=127.0.0.1:0"]
    with log.open("w") as output, subprocess.Popen([str(PEERS / "prometheus"), *options], stderr=output) as server:
        try:
            deadline = time.monotonic() + 120
            while "ready to receive" not in log.read_text():
                if time.monotonic() > deadline:
                    raise SystemExit(f"Prometheus did not start:\n{log.read_text()}")
                time.sleep(0.2)
            address = re.findall(r'"Listening on" address=(\S+)', log.read_text())[0]
            url = f"http://{address}/api/v1/query?time={START + 10 * DAY - 5}"
            yield ["curl", "--silent", "--fail", "--noproxy", "*", url, "--data-urlencode"]
        finally:
            server.terminate()


def questions(store: Path) -> dict[str, Contender]:
    history = [FABSCOPE, "history", "--store", str(store), "--json", "--last", str(DAY)]
    port = [*history, "--node", "leaf01", "--port", "1", "--totals"]
    return {
        "one counter": Contender([*port, "--counter", "port_xmit_bytes"], repeats=5),
        "one port": Contender(port, repeats=5),
        "top 10": Contender([*history, "--top", "10"], repeats=5),
    }


def same_questions(ours: dict[str, Contender], ask: list[str]) -> dict[str, Contender]:
    """For Prometheus. Stops unless the answers are the same."""
    rows = json.loads(output_of(*ours["one counter"].command))["rows"]
    port = f'{{guid="{rows[0]["guid"]}",port="1"}}'
    queries = {
        "one counter": f"port_xmit_bytes{port}[1d]",
        "one port": f"{port}[1d]",
        "top 10": "topk(10, " + " + ".join(f"increase({name}[1d])" for name in ERRORS) + ")",
    }
    theirs = {name: Contender([*ask, f"query={query}"]) for name, query in queries.items()}
    answers = {name: json.loads(output_of(*each.command))["data"]["result"] for name, each in theirs.items()}
    top = [(each["guid"], str(each["port"])) for each in json.loads(output_of(*ours["top 10"].command))["ports"]]
    if (
        [int(value) for _, value in answers["one counter"][0]["values"]]
        != [row["values"]["port_xmit_bytes"] for row in rows]
        or [len(series["values"]) for series in answers["one port"]] != [DAY] * 20
        or [(each["metric"]["guid"], each["metric"]["port"]) for each in answers["top 10"]] != top
    ):
        raise SystemExit("fabscope and Prometheus do not give the same answers")
    return theirs


def bench_day(board: Scoreboard, folder: Path, hosts: int, rounds: int) -> None:
    ports = make_day(folder / "busy.db", hosts, 36)
    make_store(folder / "idle.db", [hosts], {"sweeps": DAY - 1})
    print(f"\nA day of {ports:,} ports")
    for name, target in (("busy", 24), ("idle", 1)):
        size = (folder / f"{name}.db").stat().st_size / ports / DAY
        peer = fill_prometheus(folder / f"{name}.db", folder / name) / ports / DAY
        board.note(name, f"{size:7.2f} bytes a port a sweep (Prometheus {peer:.2f}), target {target}", size <= target)

    more_ports = make_day(folder / "large.db", 10 * hosts, 90)
    ours, large = questions(folder / "busy.db"), questions(folder / "large.db")
    with prometheus(folder / "busy") as ask:
        theirs = same_questions(ours, ask)
        alternate([*ours.values(), *theirs.values(), *large.values()], rounds)
    for name, each in ours.items():
        board.faster(name, each, "Prometheus", theirs[name], 1)
        growth = large[name].median / each.median
        board.note(
            name, f"{large[name].median:7.3f} s  {growth:6.2f} times at {more_ports:,} ports, target 2", growth <= 2
        )


def bench_storing(board: Scoreboard, folder: Path, rounds: int) -> None:
    """Runs inside the simulator's environment. Any 128 sweeps seal each group of ports once."""
    storing, sweeping = [], []
    with subprocess.Popen(
        [BUILD / "bin" / "time_sweep"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as sweeper:
        assert sweeper.stdin and sweeper.stdout
        for turn in range(rounds):
            os.write(sweeper.stdin.fileno(), b"\n")
            sweeping.append(float(sweeper.stdout.readline().split()[0]))
            ports, seconds, _ = make_store(folder / f"{turn}.db", [5832], busy(383))
            storing.append(seconds)
    seconds, sweep = statistics.median(storing), statistics.median(sweeping)
    figures = f"{seconds:7.3f} s  {seconds / sweep:6.3f} of a sweep of {ports:,} ports ({sweep:.3f} s), target 0.1"
    board.note("storing", figures, seconds < sweep / 10)


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev bench history", description=__doc__)
    parts = ["day", "storing", "memory"]
    parser.add_argument("parts", nargs="*", default=parts, help=f"default: {' '.join(parts)}")
    parser.add_argument("--hosts", type=int, default=72, help="in the day that Prometheus gets too (default: 72)")
    parser.add_argument("--rounds", type=int, default=3, help="turns that each program gets (default: 3)")
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"there is no part {min(unknown)}")
    board = Scoreboard()
    # The temporary folder may be in memory, where a sync costs nothing.
    with tempfile.TemporaryDirectory(dir=BUILD) as name:
        folder = Path(name)
        if arguments.inside:
            bench_storing(board, folder, arguments.rounds)
            return board.misses
        print(f"{describe_machine()}; medians of {arguments.rounds} alternating rounds")
        if "day" in arguments.parts:
            bench_day(board, folder, arguments.hosts, arguments.rounds)
        if "storing" in arguments.parts:
            print("\n5,832 hosts under OpenSM", flush=True)
            board.misses += run_again_in_simulator(folder, 5832, arguments.rounds)
        if "memory" in arguments.parts:
            ports, _, peak = make_store(folder / "huge.db", [17000, "--radix", 42, "--levels", 3], busy(140))
            board.note("memory", f"{peak:7.0f} MB for {ports:,} ports, target 512", peak <= 512 and ports >= 100_000)
    return 1 if board.misses else 0


if __name__ == "__main__":
    sys.exit(main())
