"""Nodes, ports and cables, with the values that they have at power-on."""

from __future__ import annotations

import struct
from collections.abc import Callable

from .counters import Counters
from .field import build, padded, update
from .layout import Attribute, PhysicalState, PortInfo, State, SwitchInfo

BEST_QUALITY = 5
PKEY_BLOCK_SIZE = 64
INITIAL_PKEYS = (0x8001, 0x7FFF, 0xFFFF)
MANAGEMENT_PKEY_INDEX = INITIAL_PKEYS.index(0xFFFF)

SPEED_25G = 0x2
WIDTH_4X, ANY_WIDTH = 0x8, 0xF
LINK_MODE_OPA = 0x4
CRC_14_BIT, CRC_14_OR_16_BIT = 0x1, 0x3
FORMAT_9B = 0x2
MTU_10K = 7
PORT_TYPE_FIXED, PORT_TYPE_QSFP = 2, 4
ROUTING_LINEAR = 0x1

NEW_PORT = build(
    PortInfo.SIZE,
    {
        PortInfo.VL_CAP: 8,
        PortInfo.OPERATIONAL_VLS: 8,
        PortInfo.HIGH_ARBITRATION_CAP: 16,
        PortInfo.LOW_ARBITRATION_CAP: 16,
        PortInfo.STATE: State.DOWN,
        PortInfo.PHYSICAL_STATE: PhysicalState.POLLING,
        PortInfo.PORT_TYPE: PORT_TYPE_QSFP,
        PortInfo.SPEED_SUPPORTED: SPEED_25G,
        PortInfo.SPEED_ENABLED: SPEED_25G,
        PortInfo.SPEED_ACTIVE: SPEED_25G,
        PortInfo.WIDTH_SUPPORTED: ANY_WIDTH,
        PortInfo.WIDTH_ENABLED: WIDTH_4X,
        PortInfo.WIDTH_ACTIVE: WIDTH_4X,
        PortInfo.DOWNGRADE_SUPPORTED: ANY_WIDTH,
        PortInfo.DOWNGRADE_ENABLED: ANY_WIDTH,
        PortInfo.TRANSMIT_WIDTH: WIDTH_4X,
        PortInfo.RECEIVE_WIDTH: WIDTH_4X,
        PortInfo.LINK_MODE_SUPPORTED: LINK_MODE_OPA,
        PortInfo.LINK_MODE_ENABLED: LINK_MODE_OPA,
        PortInfo.LINK_MODE_ACTIVE: LINK_MODE_OPA,
        PortInfo.CRC_SUPPORTED: CRC_14_OR_16_BIT,
        PortInfo.CRC_ENABLED: CRC_14_OR_16_BIT,
        PortInfo.CRC_ACTIVE: CRC_14_BIT,
        PortInfo.FORMATS_SUPPORTED: FORMAT_9B,
        PortInfo.FORMATS_ENABLED: FORMAT_9B,
        PortInfo.FLIT_DISTANCE_SUPPORTED: 1,
        PortInfo.FLIT_DISTANCE_ENABLED: 1,
        PortInfo.VL15_CREDITS: 272,
        PortInfo.BUFFER_UNIT: 3,
        PortInfo.BUFFER_SPACE: 2176,
        PortInfo.SUBNET_PREFIX: 0xFE80 << 48,
        PortInfo.CAN_NOTIFY_CAPABILITIES: True,
        PortInfo.CAN_MANAGE_CONNECTIONS: True,
        PortInfo.CAN_MIGRATE: True,
        PortInfo.CAN_UPDATE_SC_TO_VL: True,
        PortInfo.CAN_SET_ADDRESS_RANGE: True,
        PortInfo.CAN_SHARE_BUFFERS: True,
        PortInfo.REPLAY_BUFFER_DEPTH: 128,
        PortInfo.REPLAY_WIRE_DEPTH: 12,
        PortInfo.MTU_CAP: MTU_10K,
        PortInfo.RESPONSE_TIME: 9,
    },
)

NEW_SWITCH = build(
    SwitchInfo.SIZE,
    {
        SwitchInfo.LINEAR_CAP: 49152,
        SwitchInfo.PORT_GROUP_FORWARDING_CAP: 49152,
        SwitchInfo.MULTICAST_CAP: 8192,
        SwitchInfo.PARTITION_CAP: 32,
        SwitchInfo.PORT_GROUP_CAP: 128,
        SwitchInfo.ROUTING_SUPPORTED: ROUTING_LINEAR,
        SwitchInfo.ROUTING_ENABLED: ROUTING_LINEAR,
        SwitchInfo.CAN_SET_ADDRESS_RANGE: True,
        SwitchInfo.CAN_ROUTE_ADAPTIVELY: True,
    },
)


class Port:
    def __init__(self, node: Node, number: int) -> None:
        self.node = node
        self.number = number
        self.info = bytearray(NEW_PORT)
        self.counters = Counters()
        self.quality = BEST_QUALITY
        self.peer: Port | None = None  # the far end of the cable, even while unlinked
        if number == 0:  # a switch's own port needs no cable
            update(
                self.info,
                {
                    PortInfo.PORT_TYPE: PORT_TYPE_FIXED,
                    PortInfo.PHYSICAL_STATE: PhysicalState.LINK_UP,
                    PortInfo.STATE: State.INIT,
                },
            )

    @property
    def state(self) -> int:
        return PortInfo.STATE.get(self.info)

    @property
    def neighbor(self) -> Port | None:
        """The far end, if the link is up."""
        return None if self.state == State.DOWN else self.peer

    def request_state(self, state: int) -> None:
        """The SM may arm or activate a port that is up; other requests do nothing."""
        if state in (State.ARMED, State.ACTIVE) and self.state != State.DOWN:
            PortInfo.STATE.put(self.info, state)
            PortInfo.NEIGHBOR_NORMAL.put((self.peer or self).info, True)

    def train(self, neighbor: Port | None) -> None:
        """Bring this end up facing NEIGHBOR, or down if there is none."""
        up = neighbor is not None
        update(
            self.info,
            {
                PortInfo.STATES: 0,
                PortInfo.STATE: State.INIT if up else State.DOWN,
                PortInfo.PHYSICAL_STATE: PhysicalState.LINK_UP if up else PhysicalState.POLLING,
                PortInfo.MANAGEMENT_ALLOWED: up,
                PortInfo.NEIGHBOR_GUID: neighbor.node.guid if neighbor else 0,
                PortInfo.NEIGHBOR_PORT: neighbor.number if neighbor else 0,
                PortInfo.NEIGHBOR_IS_SWITCH: neighbor.node.is_switch if neighbor else 0,
            },
        )
        self.counters.set_running(up)
        SwitchInfo.PORT_STATE_CHANGE.put(self.node.switch_info, True)
        self.node.notify()


class Node:
    def __init__(self, name: str, description: str, guid: int, is_switch: bool, port_count: int) -> None:
        self.name = name
        self.description = description
        self.guid = guid
        self.is_switch = is_switch
        self.port_count = port_count
        first = 0 if is_switch else 1
        self.ports = {number: Port(self, number) for number in range(first, port_count + 1)}
        self.own_port = self.ports[first]  # the one that has the LID
        self.switch_info = bytearray(NEW_SWITCH)
        self.watchers: list[Callable[[], None]] = []
        # Blocks of the tables that the SM writes, by attribute and position.
        pkeys = padded(struct.pack(">3H", *INITIAL_PKEYS), PKEY_BLOCK_SIZE)
        self.tables: dict[tuple[int, ...], bytes] = {(Attribute.PKEY_TABLE, number, 0): pkeys for number in self.ports}

    @property
    def lid(self) -> int:
        return PortInfo.LID.get(self.own_port.info)

    def notify(self) -> None:
        """Tell programs on this node that its port has changed."""
        for watcher in self.watchers:
            watcher()


class Fabric:
    def __init__(self, nodes: list[Node]) -> None:
        self.nodes = {node.name: node for node in nodes}
        self.sm_host = nodes[0]
        self._by_lid: dict[int, Node] = {}
        self._entries: dict[Node, dict[Node, Port]] = {}

    def set_link(self, port: Port, up: bool) -> None:
        assert port.peer
        for end, other in (port, port.peer), (port.peer, port):
            end.train(other if up else None)
            if not up:
                end.counters.add("LinkDowned", 1)
        self._entries.clear()

    def entry_port(self, source: Node, lid: int) -> Port | None:
        """Where a packet from SOURCE enters the node with that LID, if it can."""
        if source not in self._entries:
            self._entries[source] = _explore(source)
        reachable = self._entries[source]
        node = self._by_lid.get(lid)
        if node not in reachable or node.lid != lid:  # the SM may have moved the LID
            self._by_lid = {each.lid: each for each in reachable if each.lid}
            node = self._by_lid.get(lid)
        return reachable[node] if node else None


def _explore(source: Node) -> dict[Node, Port]:
    """The port at which a shortest path from SOURCE enters each node."""
    entries = {source: source.own_port}
    queue = [source]
    for node in queue:
        for port in node.ports.values():
            if (far := port.neighbor) and far.node not in entries:
                entries[far.node] = far
                queue.append(far.node)
    return entries
