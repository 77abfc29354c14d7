"""Link tests on loopback against qperf, iperf3 and sockperf, and the verbs loops against a null provider.

Clients run on the first processor and servers on the second. Exits 1 if a target is missed.
"""

import argparse
import contextlib
import json
import os
import re
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from measure import BUILD, FABSCOPE, describe_machine, output_of

HOST = "127.0.0.1"
PROCESSORS = sorted(os.sched_getaffinity(0))
CLIENT, SERVER = (["taskset", "-c", str(cpu)] for cpu in (PROCESSORS[0], PROCESSORS[1 % len(PROCESSORS)]))


@dataclass(frozen=True)
class Case:
    test: str
    size: int
    peers: tuple[str, ...]
    # Of our figure to the best peer's: at least this, or for latency at most.
    target: float

    @property
    def is_latency(self) -> bool:
        return self.test.endswith("_lat")


# sockperf's smallest message is 14 bytes.
CASES = {
    "tcp": Case("tcp_bw", 65536, ("qperf", "iperf3"), 0.95),
    "udp": Case("udp_bw", 32768, ("qperf", "iperf3"), 0.95),
    "small": Case("udp_bw", 64, ("qperf",), 1.3),
    "tcp-latency": Case("tcp_lat", 14, ("qperf", "sockperf"), 1.05),
    "udp-latency": Case("udp_lat", 14, ("qperf", "sockperf"), 1.05),
}


def number(pattern: str, text: str) -> float:
    found = re.search(pattern, text)
    if found is None:
        raise SystemExit(f"no '{pattern}' in:\n{text}")
    return float(found[1])


@contextlib.contextmanager
def serving(*command: str, env: dict[str, str] | None = None) -> Iterator[int]:
    """The command ends with its option for the port."""
    with socket.create_server((HOST, 0)) as probe:
        port = probe.getsockname()[1]
    with subprocess.Popen(
        [*SERVER, *command, str(port)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, env=env
    ) as server:
        try:
            time.sleep(0.1)
            yield port
        finally:
            server.kill()


# Each gives the bytes a second that arrived, or the mean of half a round trip in nanoseconds.


def fabscope(case: Case) -> float:
    with serving(FABSCOPE, "serve", "--bind", HOST, "--port") as port:
        text = output_of(*CLIENT, FABSCOPE, "bench", HOST, case.test, "-p", port, "-s", case.size, "-t", 1, "--json")
    (result,) = json.loads(text)["results"]
    return float(result["latency_ns"]["mean"] if case.is_latency else result["bytes_per_second"])


def qperf(case: Case) -> float:
    with serving("qperf", "-lp") as port:
        text = output_of(*CLIENT, "qperf", HOST, "-lp", port, "-m", case.size, "-t", 1, "-uu", case.test)
    return number(r"(?:latency|recv_bw| bw) += +([\d.]+)", text)


def iperf3(case: Case) -> float:
    protocol = ["-u", "-b", "0"] if case.test.startswith("udp") else []
    with serving("iperf3", "-s", "-B", HOST, "-p") as port:
        text = output_of(*CLIENT, "iperf3", "-c", HOST, "-p", port, "-l", case.size, "-t", 1, "-J", *protocol)
    return float(json.loads(text)["end"]["sum_received"]["bits_per_second"]) / 8


def sockperf(case: Case) -> float:
    protocol = ["--tcp"] if case.test.startswith("tcp") else []
    with serving("sockperf", "server", *protocol, "-i", HOST, "-p") as port:
        text = output_of(*CLIENT, "sockperf", "ping-pong", *protocol, "-i", HOST, "-p", port, "-m", case.size, "-t", 1)
    return number(r"Latency is ([\d.]+) usec", text) * 1000


PROGRAMS: dict[str, Callable[[Case], float]] = {each.__name__: each for each in (fabscope, qperf, iperf3, sockperf)}


def compare(case: Case, rounds: int) -> bool:
    runs: dict[str, list[float]] = {name: [] for name in ("fabscope", *case.peers)}
    for _ in range(rounds):
        for name, figures in runs.items():
            figures.append(PROGRAMS[name](case))
    medians = {name: statistics.median(figures) for name, figures in runs.items()}
    ratio = medians["fabscope"] / (min if case.is_latency else max)(medians[name] for name in case.peers)
    met = ratio <= case.target if case.is_latency else ratio >= case.target
    verdict = f"{'at most' if case.is_latency else 'at least'} {case.target}: {'met' if met else 'MISSED'}"
    print(f"{case.test}, {case.size} B: {ratio:.2f} times the best peer ({verdict})")
    scale, unit = (1e3, "us") if case.is_latency else (1e9, "GB/s") if case.size > 1000 else (case.size * 1e6, "M/s")
    for name, figures in runs.items():
        spread = f"{min(figures) / scale:.2f} to {max(figures) / scale:.2f}"
        print(f"  {name:9} {medians[name] / scale:6.2f} {unit} ({spread})", flush=True)
    return met


def null_host(mode: str) -> dict[str, str]:
    fake = {"FAKE_VERBS_NULL": mode, "FAKE_VERBS_FABRIC": str(os.getpid())}
    return {**os.environ, "LD_PRELOAD": str(BUILD / "lib" / "libfake_verbs.so"), **fake}


def instructions(program: list[str], test: str) -> float:
    """For each message that the client sends, the provider's own included. Two runs cancel the start-up."""
    totals = []
    for seconds in 1, 2:
        with serving("qperf", "-lp", env=null_host("flood")) as port, tempfile.NamedTemporaryFile("r") as profile:
            valgrind = ["valgrind", "--tool=callgrind", "--fair-sched=yes", f"--callgrind-out-file={profile.name}"]
            options = ["-lp", port, "-t", seconds, "-m", 64, "-cp1", "-to", 30, "-uu", "-un", "-vvs", test]
            text = output_of(*CLIENT, *valgrind, *program, HOST, *options, env=null_host("echo"))
            totals.append((number(r"summary: (\d+)", profile.read()), number(r"loc_send_msgs += +(\d+)", text)))
    return (totals[1][0] - totals[0][0]) / (totals[1][1] - totals[0][1])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--only", nargs="+", choices=[*CASES, "verbs"], default=[*CASES, "verbs"])
    arguments = parser.parse_args()
    print(f"{describe_machine()}; medians of {arguments.rounds} alternating runs of 1 s, and their range")
    met = [compare(case, arguments.rounds) for name, case in CASES.items() if name in arguments.only]
    if "verbs" in arguments.only:
        print("Instructions for each 64 B message, with a null provider's")
        for test in "rc_bw", "rc_bi_bw", "rc_lat":
            ours, theirs = (instructions(program, test) for program in ([FABSCOPE, "qperf"], ["qperf"]))
            print(f"  {test:9} fabscope {ours:5.1f}, qperf {theirs:5.1f}", flush=True)
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
