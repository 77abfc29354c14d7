"""Faults between two guests of lab/rdma-vm, in a real capture."""

import random
import re
from pathlib import Path

from measure import FABSCOPE, LAB, output_of

from .packet_model import addresses_of, fault_between
from .scoring import Bed, Finding, Run, check, loss_rate

PAIRS = 6
NETEM = {"packet-loss": "loss", "duplication": "duplicate", "corruption": "corrupt"}
ROCE = "protocol ip u32 match ip protocol 17 0xff"
CAPTURE = """
tcpdump -i eth0 -B 65536 --immediate-mode -Z root -w /run/capture udp port 4791 2>tcpdump.err &
until grep -q listening tcpdump.err; do sleep 0.1; done
"""


def with_addresses(last: int) -> list[str]:
    addresses = [f"ip addr add 198.51.100.{4 * pair + last}/30 dev eth0" for pair in range(PAIRS)]
    return ["ip link set eth0 mtu 9000", *addresses]


class Guests(Bed):
    """Six pairs of addresses on Soft-RoCE, each with at most one fault, by netem and tc."""

    is_lab, shares_processors = True, False
    noise = "the emulator's own delays. Faults strike 0.1% to 10% of packets, and the traffic is enough for ten strikes"
    kinds = (*NETEM, "reordering", "peer-silent", "mtu-mismatch", "connection-refused")
    runs, healthy_runs = 8, 2

    def run(self, kinds: list[str], dice: random.Random, scratch: Path) -> Run:
        main = [*with_addresses(1), f"tc qdisc add dev eth0 root handle 1: prio bands {3 + PAIRS}"]
        peer = [*with_addresses(2), "tc qdisc add dev eth0 ingress"]
        traffic, faults = [], []
        for pair, kind in enumerate(dice.sample(kinds + [""] * (PAIRS - len(kinds)), PAIRS)):
            source, target, rate = f"198.51.100.{4 * pair + 1}", f"198.51.100.{4 * pair + 2}", loss_rate(dice)
            test = "--size 1024 --mtu 256 --count 200"
            if kind in NETEM or kind == "reordering":
                # Of each so many packets, one overtakes those that wait.
                netem = f"{NETEM[kind]} {rate:.3%}" if kind in NETEM else f"delay 10ms reorder 100% gap {1 / rate:.0f}"
                main.append(f"tc qdisc add dev eth0 parent 1:{4 + pair} netem {netem}")
                main.append(f"tc filter add dev eth0 parent 1: {ROCE} match ip dst {target} flowid 1:{4 + pair}")
                test = f"--size 1024 --mtu 256 --count {max(100, round(10 / rate / 4))}"
            elif kind in ("peer-silent", "mtu-mismatch"):
                large = "match u16 0x1000 0x1000 at 2" if kind == "mtu-mismatch" else ""
                peer.append(f"tc filter add dev eth0 ingress {ROCE} match ip dst {target} {large} action drop")
                test = "--size 9000 --mtu 4096 --count 1" if large else "--size 1024 --count 1"
            bench = f"{FABSCOPE} bench {target} rc_rdma_write_bw --depth 4 --warm-up 0 --timeout 8 {test}"
            traffic.append(f"timeout 60 rping -c -a {target} -p 7174 -C 1" if kind == "connection-refused" else bench)
            if kind:
                faults.append(fault_between(kind, source, target, f"rate {rate:.4f}"))
        main += [f"{FABSCOPE} bench peer conf --wait-server 200", CAPTURE, *traffic]
        (scratch / "main.sh").write_text("\n".join([*main, "sleep 0.5; kill $!; wait; cp /run/capture ."]))
        serve = "\n".join([*peer, f"{FABSCOPE} serve"])
        output_of(LAB / "rdma-vm", "--timeout", 600, "--peer", serve, "bash", "main.sh", cwd=scratch)
        if not re.search("^0 packets dropped", (scratch / "tcpdump.err").read_text(), re.M):
            raise SystemExit("tcpdump dropped packets, which is a fault that nobody planted")
        return Run(faults, check(scratch / "capture"))

    def culprit_of(self, finding: Finding) -> set[str]:
        return addresses_of(finding)
