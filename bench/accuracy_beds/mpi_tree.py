"""A real mesh, in lab/mpi-tree."""

import random
import subprocess
from pathlib import Path

from measure import FABSCOPE, LAB

from .scoring import Bed, Run, check
from .tree import MESH_KINDS, Tree, mesh_faults


class Namespaces(Bed):
    """Open MPI on 16 namespaces in two tiers, with routes; faults by nftables and tc. Only the exact cable is right."""

    is_lab, shares_processors = True, False
    noise = "the machine's own, as 16 hosts share its processors. Faults lose 0.1% to 10%, or shape to 0.25 to 0.6 Gb/s"
    kinds = MESH_KINDS
    runs, healthy_runs = 10, 5

    def run(self, kinds: list[str], dice: random.Random, scratch: Path) -> Run:
        tree = Tree(16, 8, 2)
        planted = mesh_faults([tree.cables_above("node"), tree.cables_above("leaf")], kinds, dice)
        command = [str(LAB / "mpi-tree"), "--timeout", "600"]
        for _, end, option, amount in planted:
            command += [option, f"{end}{amount}{'gbit' if option == '--slow' else ''}"]
        command += ["--", FABSCOPE, *"mesh -i fab0 --timeout 2 -w mesh --fabric fabric.txt --fabric tables.txt".split()]
        done = subprocess.run(command, cwd=scratch, capture_output=True, text=True)
        if not (scratch / "mesh").exists():
            raise SystemExit(f"the mesh did not run: {done.stderr}")
        return Run([fault for fault, *_ in planted], check("mesh", "fabric.txt", "tables.txt", cwd=scratch))
