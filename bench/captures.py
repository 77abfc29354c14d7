"""Speed and memory on capture files, as ratios to tshark, tcpdump and cat. Exits 1 on a missed target."""

import argparse
import json
import subprocess
import sys
from dataclasses import dataclass

from measure import BUILD, FABSCOPE, Contender, Scoreboard, alternate, describe_machine, peak_megabytes

FIELDS = ["frame.number", "infiniband.bth.destqp", "infiniband.bth.psn"]
OUR_REPEATS = 5
# As make_capture numbers them.
ORDERS = ["a random flow for each write", "a random flow for each packet", "all in step from PSN 0"]


@dataclass(frozen=True)
class Shape:
    packets: int
    flows: int
    mtu: int = 1024
    snap_length: int = 128
    order: str = ORDERS[0]

    def capture(self) -> str:
        """Writes it, and checks that fabscope finds in it what was put there."""
        path = BUILD / "bench" / "capture.pcap"
        path.parent.mkdir(exist_ok=True)
        numbers = map(str, (self.packets, self.flows, self.mtu, self.snap_length, ORDERS.index(self.order)))
        subprocess.run([BUILD / "bin" / "make_capture", path, *numbers], check=True)
        verdict = json.loads(
            subprocess.run([FABSCOPE, "check", "--json", path], check=True, capture_output=True).stdout
        )
        examined = verdict["coverage"]["examined"]
        checked = examined["icrc_checked_packets"] == self.packets or self.snap_length < self.mtu
        if (examined["rdma_packets"], examined["flows"], verdict["findings"], checked) != (
            self.packets,
            self.flows,
            [],
            True,
        ):
            raise SystemExit(f"fabscope misread the generated capture: {verdict}")
        print(
            f"\n{self.packets:,} packets in {self.flows:,} flows, MTU {self.mtu}, snap length {self.snap_length} "
            f"({path.stat().st_size / 1e6:,.0f} MB), {self.order}",
            flush=True,
        )
        return str(path)


def bench_flows(path: str, rounds: int, board: Scoreboard) -> None:
    tshark = Contender(["tshark", "-n", "-q", "-z", "conv,udp", "-r", path])
    tcpdump = Contender(["tcpdump", "--count", "-r", path], OUR_REPEATS)
    ours = {name: Contender([FABSCOPE, name, path], OUR_REPEATS) for name in ("check", "flows")}
    alternate([tshark, tcpdump, *ours.values()], rounds)
    for name, contender in ours.items():
        board.faster(name, contender, "tshark -q -z conv,udp", tshark, 100)
        board.faster(name, contender, "tcpdump --count", tcpdump, 1)
    peak = max(peak_megabytes(contender.command) for contender in ours.values())
    board.note("memory", f"{peak:7.1f} MB, target 64", peak <= 64)


def bench_decode(path: str, rounds: int, board: Scoreboard) -> None:
    tshark = Contender(["tshark", "-n", "-r", path])
    tshark_fields = Contender([*tshark.command, "-T", "fields", *(f"-e{name}" for name in FIELDS)])
    decode = Contender([FABSCOPE, "decode", path], OUR_REPEATS)
    fields = Contender([*decode.command, "--fields", ",".join(FIELDS)], OUR_REPEATS)
    alternate([tshark, decode, tshark_fields, fields], rounds)
    board.faster("decode", decode, "tshark -n", tshark, 30)
    board.faster("decode --fields", fields, "tshark -T fields", tshark_fields, 80)


def bench_icrc(path: str, rounds: int, board: Scoreboard) -> None:
    cat = Contender(["cat", path], OUR_REPEATS, piped=False)
    check = Contender([FABSCOPE, "check", path], OUR_REPEATS, piped=False)
    alternate([cat, check], rounds)
    ratio = check.median / cat.median
    board.note(
        "check with ICRC",
        f"{check.median:7.3f} s  {ratio:6.1f} times as long as cat ({cat.median:.3f} s), target 3",
        ratio <= 3,
    )


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev bench captures", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help="any of flows, decode, icrc (default: all)")
    parser.add_argument("--rounds", type=int, default=3, help="turns that each program gets (default: 3)")
    parser.add_argument(
        "--size",
        choices=["usual", "large", "both"],
        default="both",
        help="large is ten times the packets, on which tshark takes minutes a turn",
    )
    arguments = parser.parse_args()
    parts = set(arguments.parts or ["flows", "decode", "icrc"])
    if unknown := parts - {"flows", "decode", "icrc"}:
        parser.error(f"no such part: {', '.join(sorted(unknown))}")

    print(f"{describe_machine()}; medians of {arguments.rounds} alternating rounds, from the page cache")
    board = Scoreboard()
    shapes = [Shape(1_000_000, 1_000, order=order) for order in ORDERS] if arguments.size != "large" else []
    shapes += [Shape(10_000_000, 10_000)] if arguments.size != "usual" else []
    for shape in shapes:
        decodes = "decode" in parts and shape.order == ORDERS[0]
        path = shape.capture() if "flows" in parts or decodes else ""
        if "flows" in parts:
            bench_flows(path, arguments.rounds, board)
        if decodes:
            bench_decode(path, arguments.rounds, board)
    if "icrc" in parts:
        for packets, mtu in ((1_000_000, 1024), (250_000, 4096)):
            bench_icrc(Shape(packets, 1_000, mtu, 65535).capture(), arguments.rounds, board)
    (BUILD / "bench" / "capture.pcap").unlink()
    return 1 if board.misses else 0


if __name__ == "__main__":
    sys.exit(main())
