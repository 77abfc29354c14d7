"""Faults of one host, in a made-up sysfs."""

import random
import re
from pathlib import Path

from .scoring import Bed, Fault, Finding, Run, check

HEALTHY = {
    "hca_type": "MT4123",
    "ports/1/state": "4: ACTIVE",
    "ports/1/phys_state": "5: LinkUp",
    "ports/1/rate": "200 Gb/sec (4X HDR)",
    "ports/1/lid": "0x7",
    "ports/1/link_layer": "InfiniBand",
    "ports/1/counters/port_rcv_packets": "1000000",
    **{f"device/{limit}_link_width": "16" for limit in ("current", "max")},
    **{f"device/{limit}_link_speed": "16.0 GT/s PCIe" for limit in ("current", "max")},
}
FAULTS = {
    "host-config": [{"device/current_link_width": "8"}, {"device/current_link_speed": "5.0 GT/s PCIe"}],
    "port-down": [{"ports/1/state": "1: DOWN", "ports/1/phys_state": state} for state in ("2: Polling", "3: Disabled")],
    "link-degraded": [{"ports/1/rate": rate} for rate in ("50 Gb/sec (1X HDR)", "10 Gb/sec (4X SDR)")],
}


class MadeUp(Bed):
    """check --sysfs on eight adapters, before and after the faults."""

    noise = "stale counts on 5% of ports"
    kinds = tuple(FAULTS)
    runs, healthy_runs = 50, 100

    def run(self, kinds: list[str], dice: random.Random, scratch: Path) -> Run:
        def write(device: str, files: dict[str, str]) -> None:
            for name, value in files.items():
                path = scratch / "class" / "infiniband" / device / name
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(value + "\n")

        devices = [f"mlx5_{index}" for index in dice.sample(range(8), 8)]
        for device in devices:
            stale = dice.randint(1, 60_000) if dice.random() < 0.05 else 0
            write(device, {**HEALTHY, "node_desc": f"gpu7 {device}", "ports/1/counters/symbol_error": str(stale)})
        arguments = "--sysfs", scratch, "--state", scratch / "state"
        check(*arguments)
        for kind, device in zip(kinds, devices):
            write(device, dice.choice(FAULTS[kind]))
        return Run([Fault(kind, {device}) for kind, device in zip(kinds, devices)], check(*arguments))

    def culprit_of(self, finding: Finding) -> set[str]:
        return set(re.findall(r"mlx5_\d", finding["id"]))
