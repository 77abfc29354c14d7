"""A GPU cluster with one leaf for each rail, and the files that ibdiagnet would write of it."""

import collections
import datetime

DAY = 86400
# The bits that a port of 400 Gb/s receives in a day.
BITS_A_DAY = 4e11 * DAY
KEY = "0x5ec2e75ec2e7"
NDR, HDR = 0x800, 0x400
RS_544, LOW_LATENCY_WITH_PLR = 4, 14

# With the bits of their narrow forms.
ERRORS = {
    "LinkDownedCounter": 8,
    "LinkErrorRecoveryCounter": 8,
    "SymbolErrorCounter": 16,
    "PortRcvRemotePhysicalErrors": 16,
    "PortRcvErrors": 16,
    "PortXmitDiscards": 16,
    "PortRcvSwitchRelayErrors": 16,
    "ExcessiveBufferOverrunErrors": 4,
    "LocalLinkIntegrityErrors": 4,
    "PortRcvConstraintErrors": 8,
    "PortXmitConstraintErrors": 8,
    "VL15Dropped": 16,
    "PortXmitWait": 32,
}
TRAFFIC = ["PortXmitData", "PortRcvData", "PortXmitPkts", "PortRcvPkts"]
# A ConnectX-7 leaves the wide forms of these at 0.
NARROW_ON_ADAPTERS = {"SymbolErrorCounter", "LinkDownedCounter"}


def spare(count):
    """Columns that fabscope has no use for, as many as the real table has."""
    return [f"Spare{index}" for index in range(count)]


class Node:
    def __init__(self, description, guid, lid, port_count):
        self.description, self.guid, self.lid, self.port_count = description, guid, lid, port_count
        self.is_switch = port_count > 1
        self.uptime = 30 * DAY if self.is_switch else 5 * DAY
        self.firmware = (31, 2012, 1024) if self.is_switch else (28, 40, 1000)
        self.board = "MT_SWITCH" if self.is_switch else "MT_CARD"
        self.celsius = 55
        self.ports = {}


class Port:
    def __init__(self, node, number):
        self.node, self.number, self.peer = node, number, None
        self.width, self.speed, self.fec = 2, NDR, RS_544
        self.totals, self.deltas = collections.Counter(), collections.Counter()
        # Values for single columns of PM_INFO.
        self.cells = {}
        # Raw, effective and symbol, each a coefficient and a negative exponent.
        self.rates = (5, 10, 15, 255, 15, 255)
        self.celsius, self.rx_dbm, self.serial = 58, [1, 1, 1, 1], f"SN{node.lid}P{number}"
        node.ports[number] = self

    @property
    def label(self):
        return f"1/{(self.number + 1) // 2}/{2 - self.number % 2}" if self.node.is_switch else "B24D0F0/0/0/1"

    def counters(self, counts, is_total):
        cells = {}
        for name, bits in ERRORS.items():
            cells[name] = min(counts[name], 2**bits - 1)
            cells[name + "Ext"] = 0 if name in NARROW_ON_ADAPTERS and not self.node.is_switch else counts[name]
        for name in TRAFFIC:
            cells[name] = 2**32 - 1 if is_total else 0
            cells[name + "Extended"] = self.node.uptime * 10**7 if is_total else 288
        return {**cells, **self.cells} if is_total else cells


class Cluster:
    """Host N is on port N of each leaf of its group, and each leaf has one uplink."""

    def __init__(self, hosts=8, rails=4, hosts_on_leaf=32):
        self.at = datetime.datetime(2026, 11, 2, 10, 0, 0)
        self.arguments, self.remarks, self.nodes = "", [], {}
        spines = []
        for first in range(0, hosts, hosts_on_leaf):
            for rail in range(rails):
                index = first // hosts_on_leaf * rails + rail
                if index % 60 == 0:
                    spines.append(self.add(f"spine{len(spines)}", 64))
                leaf = self.add(f"leaf{index}", 64)
                self.link(leaf, 63, spines[-1], index % 60 + 1)
                for host in range(first, min(first + hosts_on_leaf, hosts)):
                    self.link(leaf, host - first + 1, self.add(f"gpu{host + 1} mlx5_{rail}", 1), 1)
        for one, other in zip(spines, spines[1:]):
            self.link(one, 63, other, 64)

    def add(self, description, port_count):
        lid = len(self.nodes) + 1
        self.nodes[description] = Node(description, 0x0002C90300000000 + 16 * lid, lid, port_count)
        return self.nodes[description]

    @staticmethod
    def link(node, number, other, other_number):
        near, far = Port(node, number), Port(other, other_number)
        near.peer, far.peer = far, near

    def port(self, description, number=1):
        return self.nodes[description].ports[number]

    def ports(self):
        return [port for node in self.nodes.values() for port in node.ports.values()]

    def unplug(self, port):
        for end in (port, port.peer):
            del end.node.ports[end.number]
        self.nodes = {name: node for name, node in self.nodes.items() if node.ports}

    def reboot(self, host, times):
        for node in self.nodes.values():
            if node.description.startswith(host + " "):
                node.ports[1].peer.totals["LinkDownedCounter"] += times

    def wait(self, seconds):
        self.at += datetime.timedelta(seconds=seconds)
        for node in self.nodes.values():
            node.uptime += seconds

    def timestamp(self):
        return f"{self.at + datetime.timedelta(hours=8)} CST +0800"

    def tables(self):
        """Each as its name, its columns and its rows."""
        nodes, ports = list(self.nodes.values()), self.ports()

        def guid(node):
            return f"{node.guid:#018x}"

        def key(port):
            return [guid(port.node), guid(port.node), port.number]

        def port_row(node, number, width, speed, fec):
            lid = node.lid if number == 0 or not node.is_switch else 0
            active = speed | (4 if node.is_switch else 0)
            return [guid(node), guid(node), number, KEY, lid, 0, width, 19, 19, 0xF05, active, 0xF05, 5, 4, fec]

        def counter_table(name, counts):
            columns = list(ports[0].counters(ports[0].totals, False))
            rows = (key(port) + [*port.counters(counts(port), name == "PM_INFO").values()] for port in ports)
            unused = ["0xfffffffffffffffe", "-1"] + [0] * 15
            return name, ["NodeGUID", "PortGUID", "PortNumber", *columns, *spare(17)], (row + unused for row in rows)

        by_port = ["NodeGuid", "PortGuid", "PortNum"]
        yield "RUN_INFO", ["Date", "Args"], [[f'"{self.timestamp()}"', f'"{self.arguments}"']]
        for table, place, event, text in self.remarks:
            row = ["PORT", *key(place), event, f'"{text}"']
            yield table, ["Scope", "NodeGUID", "PortGUID", "PortNumber", "EventName", "Summary"], [row]
        yield (
            "NODES",
            "NodeDesc NumPorts NodeType SystemImageGUID NodeGUID DeviceID VendorID".split() + spare(6),
            (
                [f'"{node.description}"', node.port_count, 1 + node.is_switch, guid(node), guid(node), 4129, 713]
                + [guid(node), 1, 1, 128, 0, 1]
                for node in nodes
            ),
        )
        rows = [port_row(node, 0, 0, 0, "N/A") for node in nodes if node.is_switch]
        rows += [port_row(port.node, port.number, port.width, port.speed, port.fec) for port in ports]
        columns = "MKey LID LMC LinkWidthActv LinkWidthSup LinkWidthEn LinkSpeedEn LinkSpeedActv LinkSpeedSup"
        columns = by_port + columns.split() + ["PortPhyState", "PortState", "FECActv"]
        yield "PORTS", columns + spare(39), (row + [0, 0, 18] * 13 for row in rows)
        yield "EXTENDED_PORT_INFO", by_port + spare(37), (key(port) + ["0x0000"] * 37 for port in ports)
        yield "FEC_MODE", by_port + spare(13), (key(port) + ["0x6018"] * 13 for port in ports)
        labels = (key(port) + [f'"{port.label}"'] + ["N/A"] * 10 for port in ports)
        yield "PORT_HIERARCHY_INFO", by_port + ["Label"] + spare(10), labels
        yield "GENERAL_INFO_SMP", ["NodeGUID"] + spare(7), ([guid(node)] + ["0x00000000"] * 7 for node in nodes)
        yield "PKEY", by_port + spare(4), (key(port) + [0, 0, "0x7fff", 1] for port in ports)
        yield (
            "LINKS",
            ["NodeGuid1", "PortNum1", "NodeGuid2", "PortNum2"],
            (
                [guid(port.node), port.number, guid(port.peer.node), port.peer.number]
                for port in ports
                if port.node.lid < port.peer.node.lid
            ),
        )
        yield "SM_INFO", ["NodeGUID", "PortNumber", "Sm_Key", "SmState", "Priority"], [[guid(nodes[0]), 0, KEY, 3, 12]]
        yield "PM_PORT_SAMPLES_CONTROL", by_port + spare(27), (key(port) + ["0x0000"] * 27 for port in ports)
        yield counter_table("PM_INFO", lambda port: port.totals)
        yield counter_table("PM_DELTA", lambda port: port.deltas)
        yield (
            "NODES_INFO",
            ["NodeGUID", "HWInfo_technology", "HWInfo_UpTime", "FWInfo_PSID"]
            + [f"FWInfo_Extended_{part}" for part in ("Major", "Minor", "SubMinor")]
            + spare(18),
            (
                [guid(node), 4, hex(node.uptime), node.board, *map(hex, node.firmware)] + ["0x0000"] * 18
                for node in nodes
            ),
        )
        yield "TEMP_SENSING", ["NodeGUID", "CurrentTemperature"], ([guid(node), node.celsius] for node in nodes)
        yield (
            "CABLE_INFO",
            by_port + ["Vendor", "PN", "SN", "TypeDesc", "Temperature", "HighTemperatureAlarm"],
            (
                key(port) + ['"Acme"', '"SR4"', port.serial, '"850 nm VCSEL"', f"{port.celsius}C", "80C"]
                for port in ports
            ),
        )
        fields = [f"field{index}" for index in range(18)]
        yield "PHY_DB16", by_port + fields, (key(port) + [0] * 12 + list(port.rates) for port in ports)
        yield "INDEX_TABLE", ["Name", " Offset"], []

    def database_lines(self, without=("CABLE_INFO", "PHY_DB16")):
        yield "# INDEX_TABLE offset: 0, line: 0\n\n"
        for name, columns, rows in self.tables():
            if name not in without:
                yield f"START_{name}\n{','.join(columns)}\n"
                yield from (",".join(map(str, row)) + "\n" for row in rows)
                yield f"END_{name}\n\n"

    def database(self, **options):
        return "".join(self.database_lines(**options))

    def report(self, body):
        return (
            "# This database file was automatically generated by IBDIAG\n"
            f"# Running command   : ibdiagnet --m_key {KEY}\n"
            f"# Running timestamp : {self.timestamp()}\n# File created at   : {self.timestamp()}\n\n"
            f"{body}\n# File closed at : {self.timestamp()}\n"
        )

    def cables(self):
        def block(port):
            powers = "".join(
                f"RX{lane + 1} Power: 1.0 mW, {dbm % 65536}.000 dBm\n" for lane, dbm in enumerate(port.rx_dbm)
            )
            return (
                f"-----\nPort={port.number} Lid={port.node.lid:#06x} GUID={port.node.guid:#018x} "
                f"Port Name={port.node.description.split()[0]}/U1/P{port.number}\n-----\n"
                f"Source: PHY_DD\nVendor: Acme\nPN: SR4\nSN: {port.serial}\nLength: NA\nType: 850 nm VCSEL\n"
                f"Temperature: {port.celsius}C\n{powers}Supply Voltage Reporting: 3300000uV\n"
                "AlarmTemperatureHighThresh: 80C\nAlarmTemperatureLowThresh: -5C\nWarnTemperatureHighThresh: N/A\n"
                "RXPowerHighThresh: 4\nRXPowerLowThresh: 65530\n"
            )

        return self.report("\n".join(map(block, self.ports())))

    def net_dump_ext(self):
        lines = [
            "Ty : # : #IB : GUID : LID : Sta : PhysSta : LWA : LSA : Conn LID (#) : FEC mode : RTR : Raw BER : "
            "Effective BER : Symbol BER : Symbol Err : Effective Err : Node Desc"
        ]
        for port in self.ports():
            node, rates = port.node, [f"{port.rates[at]}e-{port.rates[at + 1]}" for at in (0, 2, 4)]
            cells = ["SW" if node.is_switch else "CA", port.label, port.number, f"{node.guid:#018x}"]
            cells += [f"{node.lid} ({node.lid:#x} )", "ACT", "LINK UP", "4x", 100]
            cells += [f"{port.peer.node.lid} ({port.peer.label})", "RS_FEC_544_514", "NO-RTR", *rates, "", ""]
            lines.append(" : ".join(map(str, cells + [f'"{node.description}"'])))
        return self.report("\n".join(lines))

    def net_dump(self):
        lines = []
        for node in (node for node in self.nodes.values() if node.is_switch):
            lines.append(f'"{node.description}", Mellanox, {node.guid:#018x}, LID {node.lid}')
            lines.append("  # : IB# : Sta : PhysSta : LWA : LSA : Neighbor Guid : N# : NLID : Neighbor Description")
            for port in node.ports.values():
                far = port.peer.node
                cells = [port.label, port.number, "ACT", "LINK UP", "4x", 100, f"{far.guid:#018x}", port.peer.label]
                lines.append("  " + " : ".join(map(str, cells + [far.lid, f'"{far.description}"'])))
        return self.report("\n".join(lines))

    def save(self, folder, *others, **options):
        """Writes the database, and the other files that are named by their suffixes."""
        folder.mkdir(exist_ok=True)
        with open(folder / "ibdiagnet2.db_csv", "w") as file:
            file.writelines(self.database_lines(**options))
        for suffix in others:
            (folder / f"ibdiagnet2.{suffix}").write_text(getattr(self, suffix)())
        return folder
