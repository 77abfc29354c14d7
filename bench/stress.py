"""Growth at ten times the input, endless input under a memory cap, and a long recording. Exits 1 on a miss."""

import argparse
import os
import re
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from history import busy, make_store
from infiniband import write_tables
from measure import BUILD, FABSCOPE, LAB, Scoreboard, describe_machine, output_of, run_again_in_simulator

MEMORY_CAP = 4 * 2**30
CAPS = f"--as={MEMORY_CAP} --nofile=256"


@dataclass
class Cost:
    """Processor time, and not the clock's, so that whatever feeds the program is left out."""

    seconds: float
    megabytes: float
    status: int
    said: str


def cost_of(line: str, folder: Path) -> Cost:
    """Runs a line of bash, in which `fabscope` is the one command that is capped and measured."""
    capped = f"timeout 300 /usr/bin/time -f '%U %S %M' -o cost prlimit {CAPS} {FABSCOPE}"
    script = f'fabscope() {{ {capped} "$@" >/dev/null; }}; {line}'
    done = subprocess.run(["bash", "-c", script], cwd=folder, capture_output=True, text=True, errors="replace")
    # The report is empty if the time ran out.
    user, system, kilobytes = (folder / "cost").read_text().split()[-3:] or ("inf", "0", "0")
    return Cost(float(user) + float(system), int(kilobytes) * 1024 / 1e6, done.returncode, done.stderr)


def make_capture(folder: Path, scale: int) -> int:
    output_of(BUILD / "bin" / "make_capture", folder / "a.pcap", 10**6 * scale, 1000 * scale, 1024, 128, 0)
    return 10**6 * scale


def make_connections(folder: Path, scale: int) -> int:
    """Between two hosts, and all unanswered at once from PSN 0."""
    output_of(BUILD / "bin" / "make_capture", folder / "a.pcap", 200_000 * scale, 20_000 * scale, 1024, 128, 2)
    return 20_000 * scale


def make_topology(folder: Path, scale: int) -> int:
    """With its plan, and a plan of the same fabric in which every host's cable is one port further on."""
    text = output_of(LAB / "fat-tree", 4000 * scale, "--radix", 56, "--levels", 3)
    (folder / "fabric").write_text(text)
    (folder / "slow").write_text(text.replace("4xHDR", "1xHDR"))
    cables = [
        (node, int(port), peer, far)
        for node, ports in re.findall(r'\nSwitch\t\d+ "(\w+)".*\n((?:\[.*\n)+)', text)
        for port, peer, far in re.findall(r'\[(\d+)\]\t"(\w+)"\[(\d+)\]', ports)
        if node < peer
    ]
    for name, shift in (("plan", 0), ("wrong", 1)):
        rows = (f"{a},{(p - 1 + shift) % 28 + 1 if 'node' in b else p},{b},{q}\n" for a, p, b, q in cables)
        (folder / name).write_text("Node A,Port A,Node B,Port B\n" + "".join(rows))
    return len(cables)


def make_routes(folder: Path, scale: int) -> int:
    hosts = 324 * round(11 * scale**0.5)
    text = output_of(LAB / "fat-tree", hosts, "--levels", 3)
    (folder / "fabric").write_text(text)
    write_tables(text, folder / "tables")
    return int(hosts * text.count("\nSwitch\t"))


def make_mesh(folder: Path, scale: int) -> int:
    (folder / "fabric").write_text(output_of(LAB / "fat-tree", round(200 * scale**0.5)))
    faults = ["--loss", "leaf02:20=0.01", "--slow", "leaf03:1=0.5"]
    return int(
        output_of(BUILD / "bin" / "model_mesh", folder / "fabric", *faults, "--save", folder / "mesh").split()[-1]
    )


def make_history(folder: Path, scale: int) -> int:
    make_store(folder / "a.db", [72], busy(800 * scale, **{"leaf01[1]": {"symbol_error": 5}}))
    return 800 * scale


def record_host(folder: Path, number: int) -> None:
    """One host in ten retransmits. Of a hundred, one has a bad cable and one loses its link."""
    changes = {"hw_counters/packet_seq_err": "100000"} if number % 10 == 5 else {}
    changes |= {1: {"counters/symbol_error": "5000"}, 2: {"state": "1: DOWN"}}.get(number % 100, {})
    files = {"state": "4: ACTIVE", "phys_state": "5: LinkUp", "rate": "400 Gb/sec (4X NDR)", "lid": hex(number)}
    files |= {"link_layer": "InfiniBand", "counters/port_rcv_packets": "1000000"}
    files |= dict.fromkeys(("counters/symbol_error", "hw_counters/packet_seq_err"), "0")
    files |= {"../../node_desc": f"node{number:05} mlx5_0", "../../node_guid": f"0200:0000:0000:{number:04x}"}
    with tempfile.TemporaryDirectory(dir="/dev/shm") as name:
        port, store = Path(name, "class/infiniband/mlx5_0/ports/1"), Path(name, "host.db")
        for counters in "counters", "hw_counters":
            (port / counters).mkdir(parents=True)
        for step, sweeps in ((files, 1), (changes, 1)) if changes else ((files, 2),):
            for file, value in step.items():
                (port / file).write_text(value + "\n")
            output_of(FABSCOPE, "record", "--sysfs", name, "--store", store, "--count", sweeps, "--interval", 0.001)
        (folder / f"node{number:05}.db").write_bytes(store.read_bytes())


def make_host_stores(folder: Path, scale: int) -> int:
    (folder / "hosts").mkdir()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        count = len(list(pool.map(lambda number: record_host(folder / "hosts", number), range(1, 1000 * scale + 1))))
    output_of("tar", "-C", folder, "-czf", folder / "hosts.tar.gz", "hosts")
    return count


# What makes the input and counts it, its unit, and the commands that read it.
GROWTH: list[tuple[Callable[[Path, int], int], str, list[str]]] = [
    (
        make_capture,
        "packets",
        ["check a.pcap --html a.html", "flows a.pcap --json", "decode a.pcap", "capture --read a.pcap --write -"],
    ),
    (make_connections, "connections", ["check a.pcap"]),
    (
        make_topology,
        "cables",
        [
            *(f"topo fabric --format {name}" for name in ("json", "ibnetdiscover", "slurm", "dot")),
            *("topo fabric --save -", "topo plan", "check fabric --html a.html"),
            *(f"check fabric --baseline {name}" for name in ("fabric", "plan", "wrong")),
            "check slow --baseline fabric --json",
        ],
    ),
    (
        make_routes,
        "table entries",
        ["check fabric tables", "route fabric tables --through leaf001:20", "check fabric tables --nodelist {hosts}"],
    ),
    (make_mesh, "results", ["check mesh", "check mesh fabric --html a.html"]),
    (
        make_history,
        "sweeps",
        ["check a.db --since 2000-01-01", "history --store a.db --top 10", "history --store a.db --last 9999"],
    ),
    (make_host_stores, "host stores", ["check hosts", "check hosts.tar.gz --json", "check hosts --html a.html"]),
]


def bench_growth(board: Scoreboard, rounds: int) -> None:
    # Below this a time is mostly the clock's tick.
    shortest = 0.02
    for make, unit, commands in GROWTH:
        with tempfile.TemporaryDirectory(dir=BUILD) as one, tempfile.TemporaryDirectory(dir=BUILD) as other:
            folders = Path(one), Path(other)
            few, many = make(folders[0], 1), make(folders[1], 10)
            print(f"\n{few:,} and {many:,} {unit}; the target is 1.5 times the cost for each", flush=True)
            for command in commands:
                lines = [f"fabscope {command}".format(hosts=name) for name in ("'node[0001-0999]'", "node0[0001-9999]")]
                turns = [[cost_of(line, folder) for line, folder in zip(lines, folders)] for _ in range(rounds)]
                if failed := [cost for turn in turns for cost in turn if not 0 <= cost.status <= 2]:
                    raise SystemExit(f"{command} exited {failed[0].status}: {failed[0].said}")
                small, large = (max(statistics.median(cost.seconds for cost in size), shortest) for size in zip(*turns))
                time, memory = large / small * few / many, turns[0][1].megabytes / turns[0][0].megabytes * few / many
                figures = f"{large:5.2f} s, {time:4.2f}; {turns[0][1].megabytes:4.0f} MB, {memory:4.2f}: {command}"
                board.note("growth", figures, max(time, memory) <= 1.5)


def endless(head: str, line: str) -> str:
    """A command that prints `head`, and then `line` for ever with each % conversion given a rising number."""
    numbers = ", n" * line.count("%")
    return f'awk \'BEGIN {{ printf "{head}"; for (n = 1;; ++n) printf "{line}\\n"{numbers} }}\''


PCAP = r"printf '\xd4\xc3\xb2\xa1\2\0\4\0\0\0\0\0\0\0\0\0\0\0\4\0\1\0\0\0'"
SNAPSHOT = r"{\"fabscope_snapshot\":1,\"subnets\":1}\n"
MESH = r"{\"fabscope_mesh\":1,\"started\":\"2025-01-01T00:00:00Z\",\"probes\":[{\"test\":\"ud_lat\"}]}\n"
RANKS = r"{\"rank\":0,\"host\":\"a\"}\n{\"rank\":1,\"host\":\"b\"}\n"
STORY = BUILD.parent / "examples" / "story"
FABRIC = STORY / "good.fabric"
# What is given, the command that makes it, the arguments that take it, and the words that refuse it.
LIMITS = [
    ("gzip bomb", f"({PCAP}; cat /dev/zero) | gzip -1", "check -", "no record within"),
    ("zstd bomb", f"({PCAP}; cat /dev/zero) | zstd", "check -", "no record within"),
    ("zstd window", f"({PCAP}; cat /dev/zero) | zstd --long=31", "decode -", "memory"),
    ("one line", "tr '\\0' x </dev/zero", "check -", "longer than 1 MiB"),
    ("no format", "yes", "check -", "is not a snapshot"),
    ("nodes", endless("", r"caguid=0x%x\nCa\t1 \"H-%d\"\n"), "check -", "500,000 nodes"),
    ("ports", endless("", r"switchguid=0x%x\nSwitch\t254 \"S-%d\"\n"), "check -", "3,000,000 ports"),
    ("names", endless("", r"0x%016x \"node%d\""), "check -", "500,000 names"),
    ("plan", endless(r"Node A,Port A,Node B,Port B\n", "a%d,1,b%d,1"), "check -", "500,000 nodes"),
    ("plan's cables", endless(r"Node A,Port A,Node B,Port B\n", "a,%d,b,%d"), "check -", "1,500,000 cables"),
    ("topology.conf", endless("", "SwitchName=s%d Nodes=r%dn[1-200]"), "check -", "more than"),
    (
        "tables",
        endless("", r"Unicast lids [0x0-0xbfff] of switch Lid 1 guid 0x%016x (s):\n0xbfff 001 \n1 valid lids dumped"),
        "check -",
        "2 GB of forwarding tables",
    ),
    ("snapshot", endless(SNAPSHOT, r"{\"index\":%d,\"type\":\"adapter\",\"ports\":[{}]}"), "check -", "nodes"),
    ("bad lines", endless(SNAPSHOT, "{x"), "check -", "too many lines"),
    ("nesting", f"(printf '{SNAPSHOT}'; head -c 1000000 /dev/zero | tr '\\0' '[')", "check -", "line 2"),
    ("ranks", endless(MESH, r"{\"rank\":%d,\"host\":\"a\"}"), "check -", "rank"),
    ("results", endless(MESH + RANKS, r"{\"from\":0,\"to\":1}"), "check -", "10,000,000 results"),
    ("hosts", endless("", "::%x:1 node"), f"check {FABRIC} --hosts -", "a million lines"),
    ("acknowledged", endless("", "link-errors/%d,2099-01-01,why"), f"check {FABRIC} --ignore -", "100,000 findings"),
    ("host list", "true", f"check {FABRIC} --nodelist 'a[1-9999]b[1-9999]c[1-9999]'", "500,000 hosts"),
    ("filter", "true", f"decode {STORY / 'job.pcap.gz'} --filter '{'(' * 50_000}'", "nest"),
]


def bench_limits(board: Scoreboard, folder: Path) -> None:
    print(f"\nInput past each limit, most of it endless, in {MEMORY_CAP >> 30} GiB of address space; target 20 s")
    for what, source, arguments, words in LIMITS:
        cost = cost_of(f"{source} 2>/dev/null | fabscope {arguments}", folder)
        is_refused = 0 < cost.status <= 3 and words in cost.said
        figures = f"{cost.seconds:5.2f} s {cost.megabytes:5.0f} MB"
        figures += "" if is_refused else f"; exit {cost.status} without '{words}': {cost.said[-200:]!r}"
        board.note(what, figures, is_refused and cost.seconds <= 20)


def bench_endurance(board: Scoreboard, folder: Path, sweeps: int = 10_000) -> None:
    """Runs inside the simulator's environment. The store is small enough to be merged and cut all the while."""
    command = [FABSCOPE, "record", "--json", "--store", str(folder / "a.db"), "--interval", "0.001", "--listen", "0"]
    command += ["--rediscover", "1", "--merge-after", "5s", "--keep", "20s", "--textfile", str(folder / "a.prom")]
    held = {}
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as recorder:
        assert recorder.stdout
        for number, _ in zip(range(1, sweeps + 1), recorder.stdout):
            if number > sweeps // 5:
                pages = int(Path(f"/proc/{recorder.pid}/statm").read_text().split()[1])
                held[number] = pages * os.sysconf("SC_PAGESIZE") / 1e6, len(os.listdir(f"/proc/{recorder.pid}/fd"))
        recorder.terminate()
    if sweeps not in held:
        raise SystemExit("the recorder stopped early")
    early, late = list(held.values())[: sweeps // 10], list(held.values())[-sweeps // 10 :]
    for column, what in enumerate(("megabytes", "descriptors")):
        before, after = (statistics.median(row[column] for row in rows) for rows in (early, late))
        figures = f"{before:.1f} after a fifth of the sweeps and {after:.1f} at the end, target within 10%"
        board.note(what, figures, after <= 1.1 * before)


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev bench stress", description=__doc__)
    parts = ["growth", "limits", "endurance"]
    parser.add_argument("parts", nargs="*", default=parts, help=f"default: {' '.join(parts)}")
    parser.add_argument("--rounds", type=int, default=3, help="turns that each size gets (default: 3)")
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"there is no part {min(unknown)}")
    board = Scoreboard()
    with tempfile.TemporaryDirectory(dir=BUILD) as name:
        folder = Path(name)
        if arguments.inside:
            bench_endurance(board, folder)
            return board.misses
        print(describe_machine())
        if "growth" in arguments.parts:
            bench_growth(board, arguments.rounds)
        if "limits" in arguments.parts:
            bench_limits(board, folder)
        if "endurance" in arguments.parts:
            print("\n10,000 sweeps of 4 hosts under OpenSM", flush=True)
            board.misses += run_again_in_simulator(folder, 4, arguments.rounds)
    return 1 if board.misses else 0


if __name__ == "__main__":
    sys.exit(main())
