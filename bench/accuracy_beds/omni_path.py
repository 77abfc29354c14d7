"""Quarantine by the real fabric manager, in lab/opa."""

import json
import os
import random
from pathlib import Path

from measure import FABSCOPE, LAB, output_of

from .scoring import Bed, Fault, Finding, Run
from .tree import Tree

SIMULATOR = LAB / "opa" / "opa-sim"


class Manager(Bed):
    """The Omni-Path manager on a model of 16 hosts, of which some are not those of its pre-defined topology."""

    is_lab, shares_processors = True, False
    noise = "none"
    kinds = ("quarantined",)
    runs, healthy_runs = 2, 1

    def __init__(self, folder: Path, dice: random.Random) -> None:
        self.tree, self.expected = Tree(16, 8, 2), folder / "expected.xml"
        (folder / "topology").write_text(self.tree.text())
        self.expected.write_text(output_of(SIMULATOR, "topology", "--", "opareport", "-o", "topology", cwd=folder))

    def run(self, kinds: list[str], dice: random.Random, scratch: Path) -> Run:
        # The first host has the manager.
        ends = dice.sample(self.tree.cables_above("node")[1:], len(kinds))
        topology = self.tree.text()
        for end in ends:
            topology = topology.replace(end.far.node.description, f"stranger{end.far.node.lid} hfi1_0")
        (scratch / "topology").write_text(topology)
        settings = {"Enable": "1", "TopologyFilename": str(self.expected), "FieldEnforcement/NodeDesc": "Enabled"}
        changes = json.dumps({f"Fm/Sm/PreDefinedTopology/{key}": value for key, value in settings.items()})
        command = ["sh", "-c", '"$0" check --json --interval 0; true', FABSCOPE]
        env = {**os.environ, "OPA_SIM_FM_SETTINGS": changes}
        verdict = json.loads(output_of(SIMULATOR, "topology", "--", *command, cwd=scratch, env=env))
        ports = [{f"{side.node.guid:#018x}:{side.port}" for side in (end, end.far)} for end in ends]
        return Run([Fault("quarantined", culprit) for culprit in ports], verdict)

    def culprit_of(self, finding: Finding) -> set[str]:
        ends = [*finding["ports"], *(end for one in finding["cables"] for end in one["ends"])]
        # The manager does not say which port of the stranger it saw, and each has one.
        return {f"{end['guid']}:{end['port'] or 1}" for end in ends}
