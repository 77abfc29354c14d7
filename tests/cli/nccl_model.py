"""Logs as nccl-tests prints them, for hosts whose pairs have chosen speeds and faults."""

import itertools
import random

GIB = 1 << 30
SIZES = (GIB // 4, GIB // 2, GIB)
NETWORK_ERROR = "{}: Test NCCL failure common.cu:303 'remote process exited or there was a network error / '\n"
GPU_ERROR = "{}: Test CUDA failure common.cu:941 'uncorrectable ECC error encountered'\n"
MPIRUN_ERROR = "-" * 74 + "\nORTE was unable to reliably start one or more daemons.\n"
SSH_ERROR = "ssh: connect to host {} port 22: No route to host\n" + MPIRUN_ERROR
HEADER = (
    "#                                                              out-of-place                       in-place\n"
    "#       size         count      type   redop    root     time   algbw   busbw  #wrong     time   algbw   busbw"
    "  #wrong\n"
    "#        (B)    (elements)                               (us)  (GB/s)  (GB/s)             (us)  (GB/s)  (GB/s)\n"
)
# The operation, whether the count is one rank's part, and whether the in-place result is checked.
COLLECTIVES = {
    "all_reduce": ("sum", False, True),
    "all_gather": ("none", True, True),
    "reduce_scatter": ("sum", True, True),
    "alltoall": ("none", True, False),
    "sendrecv": ("sum", False, False),
}


def log(hosts, rate=40.0, test="all_reduce", gpus=1, model="NVIDIA H100", sizes=SIZES, wrong=0, end=None, named=True):
    """`rate` is the bus bandwidth in GB/s. A run with an `end` prints that after its first row, and no more."""
    operation, is_split, checks_in_place = COLLECTIVES[test]
    ranks = [host for host in hosts for _ in range(gpus)]
    text = f"# Collective test starting: {test}_perf\n" if named else ""
    text += f"# nThread 1 nGpus 1 minBytes {sizes[0]} maxBytes {sizes[-1]} step: 2(factor) warmup iters: 5 iters: 20"
    text += " agg iters: 1 validation: 1 graph: 0\n#\n# Using devices\n"
    for rank, host in enumerate(ranks):
        text += f"#  Rank {rank:2} Group  0 Pid {4000 + rank:6} on {host:>10} device {rank % gpus:2} [0x1b] {model}\n"
    text += "#\n" + HEADER
    for size in sizes:
        count = size // 4 // (len(ranks) if is_split else 1)
        figures = f"  {size / rate / 1e3:7.1f}  {rate:6.2f}  {rate:6.2f}"
        text += f"{size:12}  {count:12}     float  {operation:>6}      -1{figures}  {wrong:6g}{figures}"
        text += "       0\n" if checks_in_place else "     N/A\n"
        if end is not None:
            return text + end
    text += f"# Out of bounds values : {'3 FAILED' if wrong else '0 OK'}\n# Avg bus bandwidth    : {rate:g}\n#\n"
    return text


def names(count):
    return [f"node{number:04}" for number in range(1, count + 1)]


def all_pairs(hosts, change=lambda one, other: {}, seed=1, noise=0.03, rate=40.0, **options):
    """By file name. `change` gives a pair's own arguments of `log`, and `share`, of the usual rate."""
    chance = random.Random(seed)
    logs = {}
    for pair in itertools.combinations(hosts, 2):
        own = options | change(*pair)
        speed = rate * own.pop("share", 1) * chance.lognormvariate(0, noise)
        logs["_".join(pair) + ".log"] = log(chance.sample(pair, 2), speed, **own)
    return logs
