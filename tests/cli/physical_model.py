"""Snapshots whose ports have readings of their physical layer."""

import json

HEALTHY = {
    "celsius": {"values": [55.0], "low_alarm": -5.0, "high_alarm": 80.0},
    "volts": {"values": [3.3], "low_alarm": 2.97, "high_alarm": 3.63},
    "bias_milliamps": {"values": [7.3] * 4, "low_alarm": 3.0, "high_alarm": 13.0},
    "rx_dbm": {"values": [0.5] * 4, "low_alarm": -8.0, "high_alarm": 4.0},
    "tx_dbm": {"values": [1.5] * 4, "low_alarm": -6.0, "high_alarm": 4.0},
}


def module(**changes):
    """A healthy one, but for the monitors given: as their values, or as members to replace."""
    readings = dict(HEALTHY)
    for key, change in changes.items():
        if isinstance(change, list):
            change = {"values": change}
        readings[key] = readings[key] | change if key in HEALTHY else change
    return readings


def port_readings(**members):
    return {"source": "readings", "module": module(), "bit_error_rates": {}} | members


def cable(medium, serial_number=""):
    return {"medium": medium, "part_number": "", "serial_number": serial_number, "vendor": ""}


class Star:
    """Switches of at most 200 hosts each. `ends` has the further members of each cable's two ports."""

    def __init__(self, ends, speed="NDR", width=4):
        self.nodes = []
        link = {"state": "active", "speed": speed, "width": width}
        for number, (at_switch, at_adapter) in enumerate(ends):
            if number % 200 == 0:
                switch = self.add("switch", f"leaf{number // 200 + 1}", [{}])
            if at_adapter is None:
                switch["ports"].append(at_switch)
                continue
            own = link | {"peer": [switch["index"], len(switch["ports"])]} | at_adapter
            host = self.add("adapter", f"gpu{number + 1} mlx5_0", [{}, own])
            switch["ports"].append(link | {"peer": [host["index"], 1]} | at_switch)
        self.subnet = {"adaptive_routing": False, "source": "model"}
        self.lines = []

    def add(self, kind, description, ports):
        index = len(self.nodes)
        guid = f"{0x1000 * (index + 1):#018x}"
        self.nodes.append({"index": index, "guid": guid, "type": kind, "description": description, "ports": ports})
        return self.nodes[-1]

    def text(self):
        lines = [{"fabscope_snapshot": 1, "subnets": 1}, *self.nodes, {"subnet": self.subnet}]
        lines += [*self.lines, {"end": True}]
        return "".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines)

    def save(self, folder, name="star.fabric"):
        (folder / name).write_text(self.text())
        return folder / name
