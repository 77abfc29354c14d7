"""An InfiniBand fabric under the real subnet manager, kept running for a block of tests."""

import contextlib
import json
import os
import subprocess
import sys

from tool import ROOT

# Hands the lab's environment out, and keeps the lab up until its input closes.
KEEPER = "import json, os, sys; print(json.dumps(dict(os.environ)), flush=True); sys.stdin.read()"


class Fabric:
    def __init__(self, folder, env):
        self.folder = folder
        # For `tool.run`, `tool.check` and `subprocess.run`: what makes a program a client of this fabric.
        self.client = {"env": env, "cwd": folder}

    def peer(self, *command):
        """The output of one of the real tools."""
        command = [str(word) for word in command]
        return subprocess.run(command, capture_output=True, text=True, check=True, timeout=120, **self.client).stdout

    def console(self, *lines):
        self.peer("ib-sim-console", *lines)

    def sweep(self):
        self.peer("ib-sim-sweep")


def fat_tree(*arguments):
    command = [ROOT / "lab" / "fat-tree", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


@contextlib.contextmanager
def fabric(folder, topology, opensm=""):
    """`topology` is text, as from `fat_tree`. `opensm` holds more arguments for the subnet manager."""
    (folder / "topology").write_text(topology)
    command = [
        "env",
        f"PATH={os.environ['PATH']}:/usr/sbin",
        f"IB_SIM_OPENSM_ARGS={opensm}",
        ROOT / "lab" / "ib-sim",
        "topology",
        "--",
    ]
    with subprocess.Popen(
        [*command, sys.executable, "-c", KEEPER], stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=folder
    ) as lab:
        line = lab.stdout.readline()
        assert line, "the simulated fabric did not come up; ./dev peers installs what it needs"
        yield Fabric(folder, json.loads(line))
