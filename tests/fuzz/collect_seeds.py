"""Starting inputs for the targets of collect_targets.h."""

import json
import struct


def attribute(kind, value):
    return struct.pack("=HH", 4 + len(value), kind) + value + bytes(-len(value) % 4)


def dcb_replies():
    pfc = attribute(2, bytes([8, 0x08]) + bytes(134))
    for count in (0, 1, 64):
        table = b"".join(attribute(1, struct.pack("=BBH", 5, dscp // 8, dscp)) for dscp in range(count))
        for trust in (b"", attribute(11, attribute(1, b"\5") + attribute(2, b"\xff"))):
            yield attribute(1, b"eth0\0") + attribute(13, pfc + attribute(3, table) + trust)


def module_memories():
    for identifier, start, checksums in (0x03, 0, (63, 95)), (0x11, 128, (63, 95)), (0x18, 128, (94,)):
        memory = bytearray(128) + bytearray([7] * 768)
        memory[start : start + 128] = bytes(128)
        memory[0] = memory[start] = identifier
        memory[92] = 0x60
        memory[768 + 110] = 0
        first = start
        for checksum in checksums:
            memory[start + checksum] = sum(memory[first : start + checksum]) % 256
            first = start + checksum + 1
        yield bytes(memory)


def lldp_neighbours():
    def heard(name, port, capability):
        chassis = {"id": [{"type": "mac", "value": "02:00:00:00:00:01"}], "name": [{"value": name}]}
        chassis["capability"] = [{"type": capability, "enabled": True}]
        ports = [{"id": [port], "descr": [{"value": "p"}]}]
        return {"name": "eth0", "via": "LLDP", "chassis": [chassis], "port": ports}

    leaf = heard("leaf1", {"type": "ifname", "value": "swp1"}, "Bridge")
    guest = heard("vm", {"type": "mac", "value": "02:00:00:00:00:02"}, "Station")
    for entries in [leaf], [guest], [leaf, guest]:
        yield json.dumps({"lldp": [{"interface": entries}]}).encode()


def kernel_records():
    yield b"6,812,5140900,-;mlx5_core 0000:3b:00.0 eth0: Link down\n SUBSYSTEM=pci\n"
    yield b"4,9,77,-,caller=T5;NVRM: Xid (PCI:0000:17:00): 79, pid=5, name=python, GPU has fallen off the bus.\n"
    yield b"12,10,78,-;infiniband rxe0: set down\n5,0,0,-;Kernel command line: a=ib0: Lost carrier\n"


SEEDS = {
    "dcb_reply": dcb_replies,
    "module_memory": module_memories,
    "lldp_neighbours": lldp_neighbours,
    "kernel_records": kernel_records,
    "qos_files": lambda: [b"1\n", b"dscp\n", b"Global tclass=106\nsrc_ip=10.0.0.1,tclass=8\n"],
}
