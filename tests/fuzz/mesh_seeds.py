"""Starting inputs for the targets that read a mesh's results, its topologies and host lists."""

import itertools
import json
from pathlib import Path

from fabric_model import Tree
from nccl_model import GPU_ERROR, NETWORK_ERROR, SSH_ERROR, all_pairs, log, names


def results(test):
    gpu = {"index": 1, "name": "H100", "pci_address": "0000:1b:00.0", "distance": "same-switch"}
    more = {"gpu": gpu | {"registration": "dmabuf"}, "min_bytes_per_second": 1e10} if test == "rc_bw" else {}
    lines = [
        {"fabscope_mesh": 1, "started": "2026-12-25T10:00:00Z", "probes": [{"test": test, "message_bytes": 65536}]}
        | {"planned_rounds": 40},
        *({"rank": rank, "host": f"node000{rank + 1}", "addresses": [f"192.0.2.{rank}"]} | more for rank in range(6)),
    ]
    for number, (one, other) in enumerate(itertools.permutations(range(6), 2)):
        is_bad = (one < 2) != (other < 2)
        figures = {
            "ud_lat": {"sent": 400, "lost": 3 * is_bad, "least_latency_ns": 900},
            "rc_bw": {"bytes_per_second": 1e9 if is_bad else 9e9},
            "rc_lat": {"outcome": "silent", "company": "alone", "cause": "x"} if is_bad else {"latency_ns": 900},
        }
        lines.append({"from": one, "to": other, "round": number, **figures[test]})
    lines.append({"stopped": 4} if test == "rc_lat" else {"end": True})
    return "".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines)


def mesh_results():
    tree = Tree(6, 4)
    slurm = "SwitchName=a Nodes=node000[1-2]\nSwitchName=b Nodes=node000[3-6]\nSwitchName=c Switches=a,b\n"
    for test, topology in itertools.product(("ud_lat", "rc_bw", "rc_lat"), ("", slurm, tree.plan(), tree.topology())):
        yield f"{results(test)}\f{topology}".encode()


def nccl_tests():
    yield from (path.read_bytes() for path in (Path(__file__).parents[1] / "samples" / "nccl-tests").iterdir())
    ends = ("", NETWORK_ERROR.format("node0001"), GPU_ERROR.format("node0002"))
    for fault in ({"share": 0.3}, {"wrong": 1}, *({"end": end} for end in ends)):
        logs = all_pairs(names(4), lambda *pair: fault if "node0002" in pair else {})
        yield ("".join(logs.values()) + "\f" + Tree(6, 4).plan()).encode()
    yield (log(names(3), end="") + log(names(1), wrong=1)).encode()
    yield (SSH_ERROR.format("node0003") + log(names(2)) + log(["node0001.site", "node0004"])).encode()
    yield "".join(all_pairs(names(7), lambda *pair: {"share": 0.3} if pair[0] < "node0005" else {}).values()).encode()


SEEDS = {
    "mesh_results": mesh_results,
    "nccl_tests": nccl_tests,
    "host_lists": lambda: [b"node[01-04,07],rack[1-2]n[1-8] login"],
}
