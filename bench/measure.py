"""Times commands against each other on one machine."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

BUILD = Path(__file__).resolve().parent.parent / "build"
LAB = BUILD.parent / "lab"
FABSCOPE = str(BUILD.parent / os.environ.get("FABSCOPE_BUILD", "build") / "bin" / "fabscope")


@dataclass
class Contender:
    """A command, and what its runs have cost so far."""

    command: list[str]
    # Runs in each round: a quick program needs more for as steady a median.
    repeats: int = 1
    # Whether its output goes through a pipe to a reader, and not straight to /dev/null.
    piped: bool = True
    exit_code: int = 0
    seconds: list[float] = field(default_factory=list)

    def run(self) -> None:
        start = time.perf_counter()
        output = subprocess.PIPE if self.piped else subprocess.DEVNULL
        with subprocess.Popen(self.command, stdout=output, stderr=subprocess.DEVNULL) as process:
            if self.piped:
                subprocess.run(["cat"], stdin=process.stdout, stdout=subprocess.DEVNULL, check=True)
        self.seconds.append(time.perf_counter() - start)
        if process.returncode != self.exit_code:
            raise SystemExit(f"{' '.join(self.command)} exited {process.returncode}")

    @property
    def median(self) -> float:
        return statistics.median(self.seconds)


def alternate(contenders: list[Contender], rounds: int) -> None:
    """Runs them in turn, so that a slow spell of the machine falls on all alike."""
    for _ in range(rounds):
        for contender in contenders:
            for _ in range(contender.repeats):
                contender.run()


def output_of(*command: object, **options: Any) -> str:
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=1800, **options)
    if done.returncode != 0:
        raise SystemExit(f"{command[0]} exited {done.returncode}: {done.stdout[-1000:]}{done.stderr[-1000:]}")
    return str(done.stdout)


def run_again_in_simulator(folder: Path, hosts: int, rounds: int) -> int:
    """Runs this suite with --inside, on a fat tree under OpenSM. Gives its misses."""
    (folder / "topology").write_text(output_of(LAB / "fat-tree", hosts))
    inside = [sys.executable, os.path.abspath(sys.argv[0]), "--inside", f"--rounds={rounds}"]
    environment = {**os.environ, "IB_SIM_TIMEOUT": "900", "PATH": os.environ["PATH"] + ":/usr/sbin"}
    return subprocess.run([str(LAB / "ib-sim"), "topology", "--", *inside], cwd=folder, env=environment).returncode


def peak_megabytes(command: list[str], exit_code: int = 0) -> float:
    """Through GNU time, since a child's peak would otherwise include this interpreter's."""
    with tempfile.NamedTemporaryFile("r") as report:
        timed = ["/usr/bin/time", "-q", "-f", "%M", "-o", report.name, *command]
        if subprocess.run(timed, stdout=subprocess.DEVNULL).returncode != exit_code:
            raise SystemExit(f"{' '.join(command)} did not exit {exit_code}")
        return int(report.read()) * 1024 / 1e6


def describe_machine() -> str:
    with open("/proc/cpuinfo", encoding="utf-8") as cpuinfo:
        models = [line.split(":")[1].strip() for line in cpuinfo if line.startswith("model name")]
    return f"{len(os.sched_getaffinity(0))} cores of {models[0] if models else 'an unknown processor'}"


class Scoreboard:
    def __init__(self) -> None:
        self.misses = 0

    def note(self, what: str, figures: str, met: bool) -> None:
        self.misses += not met
        print(f"  {what:<16} {figures:<84} {'met' if met else 'MISSED'}", flush=True)

    def faster(self, what: str, ours: Contender, peer_name: str, peer: Contender, target: float) -> None:
        ratio = peer.median / ours.median
        self.note(
            what,
            f"{ours.median:7.3f} s  {ratio:6.1f} times {peer_name} ({peer.median:.3f} s), target {target:g}",
            ratio >= target,
        )
