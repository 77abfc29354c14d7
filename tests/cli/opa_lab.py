"""An Omni-Path fabric under the real fabric manager, kept running for a block of tests.

A test module gets the default fabric with `from opa_lab import opa_fabric  # noqa: F401`, or boots its own with
`fabric`. Both take about ten seconds.
"""

import contextlib
import ctypes
import json
import os
import subprocess
import sys

import pytest
import tool
from ib_lab import KEEPER

# The Fabric Executive, in the lab's own network namespace.
FE = ["--fe", "127.0.0.1"]
GUIDS = {
    "mgmt": 0x0011750101000001,
    "node1": 0x0011750101000002,
    "node2": 0x0011750101000003,
    "edge1": 0x0011750102000001,
    "edge2": 0x0011750102000002,
}


def entering(pid):
    """What a child calls to join the lab's namespaces."""
    setns = ctypes.CDLL(None, use_errno=True).setns
    kinds = [
        kind for kind in ("user", "net") if not os.path.samefile(f"/proc/{pid}/ns/{kind}", f"/proc/self/ns/{kind}")
    ]

    def enter():
        for namespace in [os.open(f"/proc/{pid}/ns/{kind}", os.O_RDONLY) for kind in kinds]:
            if setns(namespace, 0) != 0:
                raise OSError(ctypes.get_errno(), "setns")

    return enter


class Fabric:
    def __init__(self, folder, env):
        self.folder = folder
        env = {**env, "TZ": "UTC", "PATH": env["PATH"] + ":/usr/sbin"}
        # For `tool.run`, `tool.check` and `subprocess.run`: what makes a program a client of this fabric.
        self.client = {"env": env, "cwd": folder, "preexec_fn": entering(env["OPA_SIM_PID"])}

    def run(self, *arguments):
        return tool.run(*arguments, **self.client)

    def try_peer(self, *command):
        return subprocess.run([str(word) for word in command], capture_output=True, timeout=150, **self.client)

    def peer(self, *command):
        """The output of one of the vendor's tools."""
        result = self.try_peer(*command)
        assert result.returncode == 0, result.stderr
        return result.stdout.decode()

    def console(self, *lines):
        """See lab/opa/opasim/console.py. "wait" returns once the PA serves a later sweep."""
        return self.peer("opa-sim-console", *lines)


@contextlib.contextmanager
def fabric(folder, topology=None, settings=None, tls=""):
    """`topology` is text, as from `ib_lab.fat_tree`. `settings` and `tls` are as in lab/opa/opa-sim."""
    command = [tool.ROOT / "lab" / "opa" / "opa-sim"]
    if topology:
        (folder / "topology").write_text(topology)
        command.append("topology")
    env = {**os.environ, "OPA_SIM_FM_SETTINGS": json.dumps(settings or {}), "OPA_SIM_TLS_DIR": str(tls)}
    with subprocess.Popen(
        [*command, "--", sys.executable, "-c", KEEPER],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        cwd=folder,
        env=env,
    ) as lab:
        line = lab.stdout.readline()
        assert line, "the simulated fabric did not come up; ./dev peers installs what it needs"
        yield Fabric(folder, json.loads(line))


@pytest.fixture(scope="module")
def opa_fabric(tmp_path_factory):
    """lab/opa/default.topology, for the tests of one module."""
    with fabric(tmp_path_factory.mktemp("opa")) as running:
        yield running
