"""Starting inputs for the targets that read a store."""

import contextlib
import random
import sqlite3
import subprocess
from pathlib import Path

STORES = Path(__file__).resolve().parents[1] / "released"


def unpacked(query, version="*"):
    for path in sorted(STORES.glob(f"version-{version}-*.db")):
        with contextlib.closing(sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)) as store:
            for (frame,) in store.execute(query).fetchall():
                yield subprocess.check_output(["zstd", "-dc"], input=frame)


SEEDS = {
    "store_block": lambda: unpacked("SELECT heads FROM recent UNION SELECT heads FROM sealed"),
    "store_snapshot": lambda: [
        *unpacked("SELECT text FROM scenes", 1),
        *unpacked("SELECT text FROM fabric_snapshots UNION SELECT text FROM host_snapshots", 2),
        b"[::]:9687",
    ],
    "store_file": lambda: (random.Random(seed).randbytes(24 + seed % 8) for seed in range(40)),
}
