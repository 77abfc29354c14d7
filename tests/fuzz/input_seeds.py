"""Starting inputs for the targets of input_targets.h."""

import bz2
import gzip
import lzma

from test_input import HEALTHY, HOST_STORE, STRAYS, TOPOLOGY, lz4, tar, zipped
from test_input_sysfs import tar_with_links, zip_with_links

FILES = {"job": HEALTHY[:400], "fabric": TOPOLOGY[:1500], "host.db": HOST_STORE[:200], "dir/notes": b"notes\n"}
SYSFS = {
    "sys/class/infiniband/a": "../../devices/0000:01:00.0/infiniband/a",
    "sys/devices/0000:01:00.0/infiniband/a/device": "../..",
    "sys/devices/0000:01:00.0/infiniband/a/ports/1/state": b"1: DOWN\n",
}


def packed():
    yield from (tar_with_links(SYSFS), zip_with_links(SYSFS))
    for data in tar(FILES), zipped(FILES), tar({"inner": zipped(FILES)}), TOPOLOGY[:1500]:
        yield from (pack(data) for pack in (bytes, gzip.compress, lzma.compress, bz2.compress, lz4))


SEEDS = {
    "any_input": packed,
    "found_file": lambda: [*FILES.values(), *STRAYS.values(), b"Node A,Port A,Node B,Port B\nleaf1,1,n1,1\n"],
}
