"""Starting inputs for the targets of input_targets.h."""

import bz2
import gzip
import lzma

from test_input import HEALTHY, HOST_STORE, STRAYS, TOPOLOGY, lz4, tar, zipped

FILES = {"job": HEALTHY[:400], "fabric": TOPOLOGY[:1500], "host.db": HOST_STORE[:200], "dir/notes": b"notes\n"}


def packed():
    for data in tar(FILES), zipped(FILES), tar({"inner": zipped(FILES)}), TOPOLOGY[:1500]:
        yield from (pack(data) for pack in (bytes, gzip.compress, lzma.compress, bz2.compress, lz4))


SEEDS = {
    "any_input": packed,
    "found_file": lambda: [*FILES.values(), *STRAYS.values(), b"Node A,Port A,Node B,Port B\nleaf1,1,n1,1\n"],
}
