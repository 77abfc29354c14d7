"""The model's end of the preload's connections; shim/model.h has the other end."""

import struct
from asyncio import IncompleteReadError, StreamReader, StreamWriter
from collections.abc import Callable
from functools import partial

from .fabric import Fabric, Node
from .kernel import Agent, Kernel
from .layout import SMP_CLASSES, Attribute, Mad, PortInfo
from .routing import Packet

SOCKET = "\0opa-sim/device"  # abstract, and so private to the network namespace

HELLO = struct.Struct("=I64s")  # purpose, host name
FOR_PORT_STATUS, FOR_MADS, FOR_EVENTS, FOR_CLAIMING_SM = range(4)
PORT_STATUS = struct.Struct("=QQ5I4x16H")
PKEYS = struct.Struct(">16H")

MESSAGE = struct.Struct("=III")  # kind, agent, size of what follows
REGISTER, UNREGISTER, SEND = range(3)
REGISTRATION = struct.Struct("=QQBB?5x")

# struct ib_user_mad, whose address is in network order apart from the P_Key index.
UMAD = struct.Struct("=5I36sH6x")  # agent, status, time-out, retries, length, address, P_Key
ADDRESS = struct.Struct(">IIH26x")  # queue pair, Q_Key, LID
GENERAL_QP, GENERAL_QKEY = 1, 0x80010000


class Server:
    def __init__(self, fabric: Fabric, kernel: Kernel) -> None:
        self._fabric = fabric
        self._kernel = kernel

    async def serve(self, reader: StreamReader, writer: StreamWriter) -> None:
        try:
            purpose, raw_name = HELLO.unpack(await reader.readexactly(HELLO.size))
            name = raw_name.rstrip(b"\0").decode(errors="replace")
            node = self._fabric.nodes.get(name) if name else self._fabric.sm_host
            if not node or node.is_switch:
                return
            if purpose == FOR_CLAIMING_SM:
                PortInfo.IS_SM.put(node.own_port.info, True)
            writer.write(_port_status(node))
            if purpose == FOR_MADS:
                await self._carry_mads(node, reader, writer)
            elif purpose == FOR_EVENTS:
                await _report_events(node, reader, writer)
        except (IncompleteReadError, ConnectionError):
            pass  # the program has gone
        finally:
            writer.close()

    async def _carry_mads(self, node: Node, reader: StreamReader, writer: StreamWriter) -> None:
        agents: dict[int, Agent] = {}
        try:
            while True:
                kind, agent_id, size = MESSAGE.unpack(await reader.readexactly(MESSAGE.size))
                body = await reader.readexactly(size)
                if kind == REGISTER:
                    agents[agent_id] = _agent(node, body, partial(_pass_up, writer, agent_id))
                    self._kernel.register(agents[agent_id])
                elif kind == UNREGISTER:
                    self._kernel.unregister(agents.pop(agent_id))
                elif kind == SEND:
                    _, _, timeout_ms, retries, _, address, pkey_index = UMAD.unpack_from(body)
                    _, _, lid = ADDRESS.unpack(address)
                    packet = Packet(body[UMAD.size :], lid, pkey_index)
                    self._kernel.send(agents[agent_id], packet, timeout_ms, retries)
        finally:
            for agent in agents.values():
                self._kernel.unregister(agent)


def _agent(node: Node, registration: bytes, receive: Callable[[Packet, int], None]) -> Agent:
    low, high, mad_class, class_version, kernel_rmpp = REGISTRATION.unpack(registration)
    return Agent(node, mad_class, class_version, high << 64 | low, kernel_rmpp, receive)


def _pass_up(writer: StreamWriter, agent_id: int, packet: Packet, status: int) -> None:
    if Mad.CLASS.get(packet.mad) in SMP_CLASSES:
        address = ADDRESS.pack(0, 0, packet.lid)
    else:
        address = ADDRESS.pack(GENERAL_QP, GENERAL_QKEY, packet.lid)
    length = UMAD.size + len(packet.mad)
    writer.write(UMAD.pack(agent_id, status, 0, 0, length, address, packet.pkey_index) + packet.mad)


def _port_status(node: Node) -> bytes:
    fields = (
        PortInfo.SUBNET_PREFIX,
        PortInfo.LID,
        PortInfo.SM_LID,
        PortInfo.STATE,
        PortInfo.PHYSICAL_STATE,
        PortInfo.CAPABILITIES,
    )
    pkeys = PKEYS.unpack_from(node.tables[Attribute.PKEY_TABLE, node.own_port.number, 0])
    return PORT_STATUS.pack(node.guid, *(each.get(node.own_port.info) for each in fields), *pkeys)


async def _report_events(node: Node, reader: StreamReader, writer: StreamWriter) -> None:
    """Send a byte whenever the port changes, until the program hangs up."""
    watcher = partial(writer.write, b"!")
    node.watchers.append(watcher)
    try:
        await reader.read()
    finally:
        node.watchers.remove(watcher)
