"""Starting inputs for the targets that read what describes a fabric or a host."""

import random
from pathlib import Path

from fabric_model import Tree

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"


def fabric_files():
    tree = Tree(4, 4)
    names = '0x0002c90200000050 "edge"\n'
    yield f"{tree.topology()}\f{tree.tables()}\f{names}\v{tree.plan()}".encode()
    yield f"{tree.port_list()}\v{tree.topology()}".encode()
    snapshot = (EXAMPLES / "faulty.fabric").read_bytes().splitlines(keepends=True)
    yield b"".join(snapshot[:2] + snapshot[-4:])


SEEDS = {
    "fabric_files": fabric_files,
    "small_texts": lambda: [
        b"bit_error_rate = 1e-13\n",
        b'link-errors/0x1:2,2027-01-31,"ticket, 7"\n',
        b"fabscope host state 1\ntime\t2026-12-25T10:00:00.5Z\nmlx5_0:1\tlink_downed\t3\n",
        b"Jan 31, 2027 2:05:09 PM +01:00",
        b"2.5 Gb/sec (1X SDR)",
        b"fe80::1",
        b"1.5KiB",
        b"\x18" + bytes(93) + b"\x18\0",
    ],
    "subnet_replies": lambda: (random.Random(seed).randbytes(90) for seed in range(20)),
}
