"""Live capture on a veth pair, against tcpdump and dumpcap, and the verbs path against a null provider.

It needs root, runs in namespaces of its own, and exits 1 on a missed target.
"""

import argparse
import os
import re
import signal
import statistics
import struct
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from measure import BUILD, FABSCOPE, Scoreboard, describe_machine

SCRATCH = Path("/run")
OUTPUT = SCRATCH / "capture"
IDLE_SECONDS = 3
SET_UP = """
mount -t sysfs sysfs /sys
mount -t tmpfs tmpfs /run
[ ! -d /proc/sys/net/ipv6 ] || echo 1 >/proc/sys/net/ipv6/conf/default/disable_ipv6
ip link add wire type veth peer name tap
ip link set wire up
ip link set tap up
exec "$@"
"""


@dataclass(frozen=True)
class Load:
    payload: int
    # Packets a second; 0 is as fast as the sender can.
    rate: int
    packets: int
    bpf: str = ""


@dataclass(frozen=True)
class Outcome:
    dropped: int
    nanoseconds_each: float
    rate: float


def commands(bpf: str) -> dict[str, tuple[list[str], str]]:
    """Each with the same 64 MiB in the kernel, and the words by which it says that it is ready."""
    option = ["-f", bpf] if bpf else []
    return {
        "fabscope": ([FABSCOPE, "capture", "-i", "tap", "--duration", "60", "-w", str(OUTPUT), *option], "capturing"),
        "tcpdump": (["tcpdump", "-i", "tap", "-B", "65536", "-Z", "root", "-w", str(OUTPUT), bpf], "listening"),
        "dumpcap": (
            ["dumpcap", "-q", "-i", "tap", "-B", "64", "-a", "duration:60", "-w", str(OUTPUT), *option],
            "File",
        ),
    }


def cpu_nanoseconds(pid: int) -> int:
    return sum(int((task / "schedstat").read_text().split()[0]) for task in Path(f"/proc/{pid}/task").iterdir())


def pinned(which: int, command: list[str]) -> list[str]:
    return ["taskset", "-c", str(sorted(os.sched_getaffinity(0))[which]), *command]


def start(name: str, bpf: str = "") -> subprocess.Popen[str]:
    command, ready = commands(bpf)[name]
    process = subprocess.Popen(pinned(-1, command), stderr=subprocess.PIPE, text=True)
    assert process.stderr
    if not any(ready in line for line in process.stderr):
        raise SystemExit(f"{name} did not start")
    return process


def stop(process: subprocess.Popen[str]) -> int:
    """The packets in its file, which is then removed."""
    process.send_signal(signal.SIGINT)
    process.communicate(timeout=30)
    counted = subprocess.run(["tcpdump", "--count", "-r", OUTPUT], capture_output=True, text=True, check=True)
    OUTPUT.unlink()
    return int(counted.stdout.split()[0])


def capture(name: str, load: Load) -> Outcome:
    process = start(name, load.bpf)
    try:
        before = cpu_nanoseconds(process.pid)
        send = [str(BUILD / "bin" / "send_frames"), "wire", *map(str, (load.packets, load.rate, load.payload))]
        seconds = float(subprocess.run(pinned(0, send), capture_output=True, check=True).stdout)
        # The kernel holds tcpdump's last packets for up to a second, and it does not collect them when stopped.
        time.sleep({"tcpdump": 1.2, "dumpcap": 0.6}.get(name, 0.3))
        spent = cpu_nanoseconds(process.pid) - before
    finally:
        written = stop(process)
    return Outcome(load.packets - written, spent / max(written, 1), load.packets / seconds)


def bench_load(load: Load, rounds: int, board: Scoreboard) -> None:
    outcomes: dict[str, list[Outcome]] = {name: [] for name in commands("")}
    for _ in range(rounds):
        for name, so_far in outcomes.items():
            so_far.append(capture(name, load))
    drops = {name: statistics.median(each.dropped for each in runs) for name, runs in outcomes.items()}
    cost = {name: statistics.median(each.nanoseconds_each for each in runs) for name, runs in outcomes.items()}
    rates = {name: statistics.median(each.rate for each in runs) for name, runs in outcomes.items()}
    print(f"\n{load.packets:,} packets of {load.payload + 58} bytes{load.bpf and ', filter ' + load.bpf}")
    print("  sent a second    " + ", ".join(f"{name} {rate:,.0f}" for name, rate in rates.items()))
    board.note(
        "dropped",
        ", ".join(f"{name} {count:,.0f}" for name, count in drops.items()),
        drops["fabscope"] <= min(drops["tcpdump"], drops["dumpcap"]),
    )
    ratio = cost["fabscope"] / min(cost["tcpdump"], cost["dumpcap"])
    figures = ", ".join(f"{name} {each:.0f} ns" for name, each in cost.items())
    board.note("CPU a packet", f"{figures}: {ratio:.2f} of the better, target 1.05", ratio <= 1.05)


def bench_idle(board: Scoreboard) -> None:
    shares = {}
    for name in commands(""):
        process = start(name)
        time.sleep(0.3)
        before = cpu_nanoseconds(process.pid)
        time.sleep(IDLE_SECONDS)
        shares[name] = (cpu_nanoseconds(process.pid) - before) / IDLE_SECONDS / 1e9
        stop(process)
    print("\nA silent link")
    figures = ", ".join(f"{name} {share:.3%}" for name, share in shares.items())
    board.note("CPU", f"{figures} of a core, target 0.1%", shares["fabscope"] <= 0.001)


def null_provider(payload: int) -> dict[str, str]:
    """Makes /sys show an InfiniBand port, and gives the environment in which the fake libibverbs drives it."""
    device = SCRATCH / "class" / "infiniband" / "mlx4_0"
    if not device.exists():
        (device / "ports" / "1").mkdir(parents=True)
        (device / "device").mkdir()
        (device / "device" / "driver").symlink_to("mlx4_core")
        subprocess.run(["mount", "--bind", SCRATCH / "class", "/sys/class"], check=True)
    packet = struct.pack(">BBHHHB11x", 0, 2, 9, (payload + 24) // 4, 4, 7) + bytes(payload + 6)
    (SCRATCH / "traffic").write_bytes(bytes(24) + struct.pack("<4I", 0, 0, len(packet), len(packet)) + packet)
    library = BUILD / "lib" / "fake_adapter.so"
    return {"LD_PRELOAD": str(library), "FAKE_ADAPTER": str(SCRATCH), "FAKE_ADAPTER_NULL": "1"}


def each_packet(tool: list[str], pattern: str, payload: int, options: list[str]) -> float:
    """What the tool counts, from the difference between a short run and a long one."""
    counts = {}
    for packets in (100_000, 200_000):
        settings = {**os.environ, **null_provider(payload), "FAKE_ADAPTER_PACKETS": str(packets)}
        arguments = ["-d", "mlx4_0", "-B", "1MB", "-c", str(packets), "--user", "root", "-w", "/dev/null", *options]
        command = [*tool, FABSCOPE, "capture", *arguments]
        report = subprocess.run(command, env=settings, capture_output=True, text=True, check=True, timeout=120).stderr
        counts[packets] = int(re.findall(pattern, report)[-1].replace(",", ""))
    return (counts[200_000] - counts[100_000]) / 100_000


def bench_verbs(board: Scoreboard) -> None:
    print("\nThe verbs sniffer, for each packet, the null provider's own work included")
    counter = ["valgrind", "--tool=cachegrind", "--cache-sim=no", "--cachegrind-out-file=/dev/null"]
    for what, payload, options in (
        ("90 bytes", 64, ""),
        ("1,050 bytes", 1024, ""),
        ("1,050 bytes, --headers-only", 1024, "--headers-only"),
    ):
        instructions = each_packet(counter, r"I\s+refs:\s+([\d,]+)", payload, options.split())
        print(f"  instructions     {instructions:4.0f} for {what}", flush=True)
    allocations = each_packet(["valgrind"], r"([\d,]+) allocs", 64, [])
    board.note("allocations", f"{max(allocations, 0):.5f}, target under 0.001", allocations < 0.001)
    calls = each_packet(["strace", "-f", "-c", "-U", "calls"], r"(\d+) total", 64, [])
    board.note("system calls", f"{max(calls, 0):.5f}, target under 0.01", calls < 0.01)


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev bench live_capture", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help="any of load, idle, verbs (default: all)")
    parser.add_argument("--rounds", type=int, default=3, help="turns that each program gets (default: 3)")
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    parts = set(arguments.parts or ["load", "idle", "verbs"])
    if unknown := parts - {"load", "idle", "verbs"}:
        parser.error(f"no such part: {', '.join(sorted(unknown))}")
    if not arguments.inside:
        again = [sys.executable, *sys.argv, "--inside"]
        return subprocess.run(["unshare", "--net", "--mount", "sh", "-ec", SET_UP, "sh", *again]).returncode

    print(f"{describe_machine()}; medians of {arguments.rounds} alternating rounds, written to tmpfs")
    board = Scoreboard()
    if "load" in parts:
        for load in (
            Load(64, 100_000, 50_000),
            Load(64, 0, 1_000_000),
            Load(64, 0, 1_000_000, "udp port 4791"),
            Load(1024, 100_000, 50_000),
            Load(1024, 0, 400_000),
        ):
            bench_load(load, arguments.rounds, board)
    if "idle" in parts:
        bench_idle(board)
    if "verbs" in parts:
        bench_verbs(board)
    return 1 if board.misses else 0


if __name__ == "__main__":
    sys.exit(main())
