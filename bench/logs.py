"""A gigabyte of real log, against grep's search for seven of its messages."""

import argparse
import lzma
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import FABSCOPE, Contender, Scoreboard, alternate, describe_machine, peak_megabytes

ROOT = Path(__file__).resolve().parents[1]
CORPUS = ROOT.parent / "shared" / "corpus" / "logs"
GIGABYTE = 10**9
SEVEN = "Got completion|Got async|Watchdog caught|Transport retry count|CUDA out of memory"
SEVEN += "|Node failure on|is not available"
# The files of each log. That of nccl-tests is read for its table too.
SHAPES = {
    "failed jobs": ["pytorch/*", "ucx/*", "nccl/2.4-*"],
    "NCCL_DEBUG=INFO": ["nccl/2.25-*", "rccl/*"],
    "the kernel's": ["kernel/*dmesg*"],
    "with nccl-tests": ["nccl/*", "pytorch/*", "rccl/*", "ucx/*"],
}


def contents(patterns: list[str]) -> bytes:
    files = [path for pattern in patterns for path in sorted(CORPUS.glob(pattern))]
    return b"".join(lzma.decompress(each.read_bytes()) if each.suffix == ".xz" else each.read_bytes() for each in files)


def write_log(path: Path, text: bytes, size: int) -> str:
    """Each copy has process ids of its own, as another run would."""
    parts = re.split(rb"(?<=[a-z\d]:)\d{3}(?=\d{2,4}:\d)", text)
    with path.open("wb") as file:
        for copy in range(-(-size // len(text))):
            file.write((b"%d" % (100 + copy % 900)).join(parts))
    return str(path)


def contender(*command: str) -> Contender:
    return Contender(list(command), exit_code=subprocess.run(command, capture_output=True).returncode)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    rounds = parser.parse_args().rounds
    print(describe_machine())
    if not CORPUS.exists():
        raise SystemExit("the public corpus, which has the real logs, is not beside this checkout")
    board = Scoreboard()
    with tempfile.TemporaryDirectory() as folder:
        for shape, patterns in SHAPES.items():
            path = write_log(Path(folder, "job.log"), contents(patterns), GIGABYTE)
            ours, theirs = contender(FABSCOPE, "check", path), contender("grep", "-E", SEVEN, path)
            alternate([ours, theirs], rounds)
            board.faster(shape, ours, "grep -E", theirs, 1)
        # The same processes throughout, as in one long run.
        text, peaks = contents(["nccl/2.22-healthy-128*"]), []
        for size in (GIGABYTE // 10, GIGABYTE):
            with open(path, "wb") as file:
                file.writelines(text for _ in range(size // len(text)))
            peaks.append(peak_megabytes([FABSCOPE, "check", path]))
        figures = f"{peaks[1]:.0f} MB, and {peaks[0]:.0f} MB for a tenth of the lines"
        board.note("memory", figures, peaks[1] < 1.2 * peaks[0])
    return 1 if board.misses else 0


if __name__ == "__main__":
    sys.exit(main())
