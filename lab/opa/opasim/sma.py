"""The subnet management agent: how a node answers Get and Set.

Most attributes are tables that the SM writes and the model only remembers.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

from .fabric import PKEY_BLOCK_SIZE, Node, Port
from .field import Bytes, aligned, build, padded
from .layout import (
    IB_VERSION,
    OPA_VERSION,
    Aggregate,
    Attribute,
    Cable,
    Class,
    CongestionInfo,
    Mad,
    Method,
    Modifier,
    NodeInfo,
    NodeType,
    Notice,
    PortInfo,
    PortStateInfo,
    Refused,
    Smp,
    Status,
    SwitchInfo,
    full_size,
)

VENDOR_ID = 0x001175
HOST_DEVICE_ID, SWITCH_DEVICE_ID = 0x24F0, 0x2718
DESCRIPTION_SIZE = 64
QSFP28, PASSIVE_COPPER = 0x11, 0xA

CABLE = build(
    Cable.SIZE,
    {
        Cable.IDENTIFIER: QSFP28,
        Cable.UPPER_IDENTIFIER: QSFP28,
        Cable.METRES: 2,
        Cable.TECHNOLOGY: PASSIVE_COPPER,
        Cable.VENDOR: int.from_bytes(b"SimCable".ljust(Cable.VENDOR.size), "big"),
    },
)

SWITCH_WRITABLE = (
    SwitchInfo.LINEAR_TOP,
    SwitchInfo.MULTICAST_TOP,
    SwitchInfo.LIFETIME,
    SwitchInfo.PORT_GROUP_TOP,
    SwitchInfo.ROUTING_ENABLED,
    SwitchInfo.MULTICAST_MASKS,
    SwitchInfo.ADAPTIVE_ROUTING,
)
PORT_WRITABLE = (
    PortInfo.LID,
    PortInfo.FLOW_CONTROL,
    PortInfo.VL_LIMITS,
    PortInfo.MULTICAST_MASKS,
    PortInfo.KEY_PROTECTION_AND_LMC,
    PortInfo.SM_SL,
    PortInfo.ENFORCEMENT,
    PortInfo.SHORT_PACKET_PKEYS,
    PortInfo.VIOLATIONS,
    PortInfo.TRAP_AND_SA_QPS,
    PortInfo.SUBNET_TIMEOUT,
    PortInfo.PORT_MODE,
    PortInfo.FLIT_CONTROL,
    PortInfo.MAX_LID,
    PortInfo.ERROR_ACTIONS,
    PortInfo.PASS_THROUGH,
    PortInfo.MKEY_LEASE,
    PortInfo.VL15_CREDIT_RATE,
    PortInfo.SM_LID,
    PortInfo.MKEY,
    PortInfo.SUBNET_PREFIX,
    PortInfo.NEIGHBOR_MTUS,
    PortInfo.TRANSMIT_QUEUES,
)
PORT_WRITABLE_UNLESS_ZERO = (
    PortInfo.OPERATIONAL_VLS,
    PortInfo.SPEED_ENABLED,
    PortInfo.WIDTH_ENABLED,
    PortInfo.DOWNGRADE_ENABLED,
    PortInfo.FORMATS_ENABLED,
)


@dataclass
class Request:
    entry: Port  # where the packet came in
    is_set: bool
    attribute: int
    modifier: Bytes
    data: Bytes

    @property
    def node(self) -> Node:
        return self.entry.node

    def run(self, first: int) -> range:
        """The ports or blocks that the modifier counts, starting at FIRST."""
        return range(first, first + (Modifier.COUNT.get(self.modifier) or 1))

    def ports(self) -> list[Port]:
        first = Modifier.PORT.get(self.modifier) or self.node.own_port.number
        try:
            return [self.node.ports[number] for number in self.run(first)]
        except KeyError:
            raise Refused(Status.BAD_VALUE) from None

    def block(self, index: int, size: int) -> bytes:
        return padded(self.data[index * size :], size)


Handler = Callable[[Request], Bytes]


def node_description(request: Request) -> Bytes:
    return padded(request.node.description.encode(), DESCRIPTION_SIZE)


def node_info(request: Request) -> bytearray:
    node = request.node
    return build(
        NodeInfo.SIZE,
        {
            NodeInfo.BASE_VERSION: OPA_VERSION,
            NodeInfo.CLASS_VERSION: OPA_VERSION,
            NodeInfo.TYPE: NodeType.SWITCH if node.is_switch else NodeType.HOST,
            NodeInfo.PORT_COUNT: node.port_count,
            NodeInfo.SYSTEM_GUID: node.guid,
            NodeInfo.NODE_GUID: node.guid,
            NodeInfo.PORT_GUID: node.guid,
            NodeInfo.PARTITION_CAP: 32 if node.is_switch else 16,
            NodeInfo.DEVICE_ID: SWITCH_DEVICE_ID if node.is_switch else HOST_DEVICE_ID,
            NodeInfo.REVISION: 0x10,
            NodeInfo.LOCAL_PORT: request.entry.number,
            NodeInfo.VENDOR_ID: VENDOR_ID,
        },
    )


def switch_info(request: Request) -> Bytes:
    if not request.node.is_switch:
        raise Refused(Status.BAD_ATTRIBUTE)
    info = request.node.switch_info
    if request.is_set:
        new = request.block(0, SwitchInfo.SIZE)
        for field in SWITCH_WRITABLE:
            field.copy(new, info)
        if SwitchInfo.PORT_STATE_CHANGE.get(new):  # writing 1 clears it
            SwitchInfo.PORT_STATE_CHANGE.put(info, False)
    return info


def port_info(request: Request) -> Bytes:
    reply = b""
    for index, port in enumerate(request.ports()):
        if Modifier.CONFIGURATION_STARTED.get(request.modifier):
            PortInfo.CONFIGURATION_STARTED.put(port.info, True)
        if request.is_set:
            new = request.block(index, PortInfo.STRIDE)
            for field in PORT_WRITABLE:
                field.copy(new, port.info)
            for field in PORT_WRITABLE_UNLESS_ZERO:
                if field.get(new):
                    field.copy(new, port.info)
            port.request_state(PortInfo.STATE.get(new))
            request.node.notify()
        PortInfo.LOCAL_PORT.put(port.info, request.entry.number)
        reply += padded(port.info, PortInfo.STRIDE)
    return reply


def port_state_info(request: Request) -> Bytes:
    reply = b""
    for index, port in enumerate(request.ports()):
        if request.is_set:
            port.request_state(PortStateInfo.STATE.get(request.block(index, PortStateInfo.SIZE)))
            request.node.notify()
        reply += build(
            PortStateInfo.SIZE,
            {
                PortStateInfo.STATES: PortInfo.STATES.get(port.info),
                PortStateInfo.TRANSMIT_WIDTH: PortInfo.TRANSMIT_WIDTH.get(port.info),
                PortStateInfo.RECEIVE_WIDTH: PortInfo.RECEIVE_WIDTH.get(port.info),
            },
        )
    return reply


def cable_info(request: Request) -> Bytes:
    port = request.node.ports.get(Modifier.PORT.get(request.modifier), request.entry)
    guid, number = min((end.node.guid, end.number) for end in (port, port.peer or port))
    serial = f"SIM{guid & 0xFFFFFFFF:08X}-{number}".encode().ljust(Cable.SERIAL.size)
    memory = bytearray(CABLE)
    Cable.SERIAL.put(memory, int.from_bytes(serial, "big"))
    start = Modifier.CABLE_ADDRESS.get(request.modifier)
    return padded(memory[start:], Modifier.CABLE_LAST_BYTE.get(request.modifier) + 1)


def congestion_info(request: Request) -> Bytes:
    return build(
        CongestionInfo.SIZE,
        {
            CongestionInfo.CAPABILITIES: 3,
            CongestionInfo.TABLE_CAP: 0 if request.node.is_switch else 14,
            CongestionInfo.LOG_LENGTH: 96,
        },
    )


def aggregate(request: Request) -> Bytes:
    """Several attributes in one packet, each answered in the room it came with."""
    reply = b""
    for _ in range(Modifier.AGGREGATE_COUNT.get(request.modifier)):
        rest = request.data[len(reply) :]
        header = bytearray(padded(rest, Aggregate.HEADER_SIZE))
        size = 8 * Aggregate.WORDS.get(header)
        status, data = _dispatch(
            replace(
                request,
                attribute=Aggregate.ATTRIBUTE.get(header),
                modifier=header[Aggregate.MODIFIER.span],
                data=rest[Aggregate.HEADER_SIZE :][:size],
            )
        )
        Aggregate.FAILED.put(header, status != Status.OK)
        reply += header + padded(data, size)
    return reply


# Each of these lists the positions in a table that a request is about.
Positions = list[tuple[int, ...]]


def whole(_: Request) -> Positions:
    return [()]


def by_port(request: Request) -> Positions:
    return [(port.number,) for port in request.ports()]


def by_port_and_section(request: Request) -> Positions:
    section = Modifier.ARBITRATION_SECTION.get(request.modifier)
    return [(port.number, section) for port in request.ports()]


def by_block(request: Request) -> Positions:
    return [(block,) for block in request.run(Modifier.BLOCK.get(request.modifier))]


def by_multicast_block(request: Request) -> Positions:
    return [(block,) for block in request.run(Modifier.MULTICAST_BLOCK.get(request.modifier))]


def by_pkey_block(request: Request) -> Positions:
    port = Modifier.PKEY_PORT.get(request.modifier) if request.node.is_switch else 1
    return [(port, block) for block in request.run(Modifier.PKEY_BLOCK.get(request.modifier))]


def table(block_size: int, positions: Callable[[Request], Positions]) -> Handler:
    def handle(request: Request) -> Bytes:
        tables = request.node.tables
        keys = [(request.attribute, *position) for position in positions(request)]
        if request.is_set:
            for index, key in enumerate(keys):
                tables[key] = request.block(index, block_size)
            if positions is by_port and Modifier.ALL_PORTS.get(request.modifier):
                for number in request.node.ports:
                    tables[request.attribute, number] = request.block(0, block_size)
            if request.attribute == Attribute.PKEY_TABLE:
                request.node.notify()
        return b"".join(tables.get(key, bytes(block_size)) for key in keys)

    return handle


def opaque(request: Request) -> Bytes:
    """Not parsed: a Get returns what was Set with the very same modifier, else zeros."""
    key = (request.attribute, *request.modifier)
    if request.is_set:
        request.node.tables[key] = bytes(request.data)
    return request.node.tables.get(key, bytes(Mad.OPA_SIZE))


HANDLERS: dict[int, Handler] = {
    Attribute.NODE_DESCRIPTION: node_description,
    Attribute.NODE_INFO: node_info,
    Attribute.SWITCH_INFO: switch_info,
    Attribute.PORT_INFO: port_info,
    Attribute.PORT_STATE_INFO: port_state_info,
    Attribute.CABLE_INFO: cable_info,
    Attribute.CONGESTION_INFO: congestion_info,
    Attribute.AGGREGATE: aggregate,
    Attribute.PKEY_TABLE: table(PKEY_BLOCK_SIZE, by_pkey_block),
    Attribute.SL_TO_SC: table(32, whole),
    Attribute.SC_TO_SL: table(32, whole),
    Attribute.SC_TO_VLR: table(32, by_port),
    Attribute.SC_TO_VLT: table(32, by_port),
    Attribute.SC_TO_VLNT: table(32, by_port),
    Attribute.BUFFER_CONTROL: table(136, by_port),
    Attribute.LED_INFO: table(8, by_port),
    Attribute.VL_ARBITRATION: table(256, by_port_and_section),
    Attribute.LINEAR_FORWARDING: table(64, by_block),
    Attribute.PORT_GROUP_FORWARDING: table(64, by_block),
    Attribute.PORT_GROUP: table(64, by_block),
    Attribute.MULTICAST_FORWARDING: table(64, by_multicast_block),
    Attribute.SC_TO_SC: opaque,
    Attribute.SC_TO_SC_MULTI: opaque,
    Attribute.SWITCH_CONGESTION: opaque,
    Attribute.SWITCH_PORT_CONGESTION: opaque,
    Attribute.HOST_CONGESTION: opaque,
    Attribute.HOST_CONGESTION_TABLE: opaque,
}


def _dispatch(request: Request) -> tuple[Status, Bytes]:
    if request.attribute not in HANDLERS:
        return Status.BAD_ATTRIBUTE, b""
    try:
        return Status.OK, HANDLERS[request.attribute](request)
    except Refused as refusal:
        return refusal.status, b""


def _dispatch_infiniband(request: Request) -> tuple[Status, Bytes]:
    """Clients tell the two kinds of fabric apart by NodeInfo; nothing else is answered."""
    if request.attribute != Attribute.NODE_INFO:
        return Status.BAD_VERSION, bytes(Mad.IB_SIZE)
    info = node_info(request)
    del info[NodeInfo.OPA_PADDING.span]
    return Status.OK, padded(info, Mad.IB_SIZE)


def answer(entry: Port, mad: Bytes) -> bytes:
    directed = Mad.CLASS.get(mad) == Class.DIRECTED
    if Mad.BASE_VERSION.get(mad) == IB_VERSION:
        start, dispatch = Smp.IB_DATA, _dispatch_infiniband
    else:
        start, dispatch = Smp.DIRECTED_DATA if directed else Smp.LID_ROUTED_DATA, _dispatch
    status, data = dispatch(
        Request(entry, Mad.METHOD.get(mad) == Method.SET, Mad.ATTRIBUTE.get(mad), mad[Mad.MODIFIER.span], mad[start:])
    )
    header = bytearray(padded(mad, start))
    Mad.METHOD.put(header, Method.GET_RESPONSE)
    Mad.STATUS.put(header, status)
    Smp.RETURNING.put(header, directed)
    return aligned(header + data)[: full_size(mad)]


def link_state_trap(switch: Node, tid: int) -> bytes:
    return bytes(
        build(
            Smp.LID_ROUTED_DATA,
            {
                Mad.BASE_VERSION: OPA_VERSION,
                Mad.CLASS: Class.LID_ROUTED,
                Mad.CLASS_VERSION: OPA_VERSION,
                Mad.METHOD: Method.TRAP,
                Mad.TID: tid,
                Mad.ATTRIBUTE: Attribute.NOTICE,
            },
        )
        + build(
            Notice.SIZE,
            {
                Notice.IS_GENERIC: True,
                Notice.TYPE: Notice.URGENT,
                Notice.PRODUCER: NodeType.SWITCH,
                Notice.TRAP: Notice.LINK_STATE_CHANGED,
                Notice.ISSUER_LID: switch.lid,
                Notice.SUBJECT_LID: switch.lid,
            },
        )
    )
