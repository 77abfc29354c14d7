"""Carry a MAD across the fabric, to an agent in a node or to a program on a host.

A LID is reached if any path to it is up; forwarding tables are not consulted.
"""

import itertools
from collections.abc import Callable
from dataclasses import dataclass

from . import pma, sma
from .fabric import MANAGEMENT_PKEY_INDEX, Fabric, Node, Port
from .field import padded
from .layout import IB_VERSION, PERMISSIVE_LID, SMP_CLASSES, Attribute, Class, Mad, Method, PortInfo, Smp, is_response


@dataclass
class Packet:
    mad: bytes
    lid: int  # the destination when sent, the source when received
    pkey_index: int


class Router:
    def __init__(self, fabric: Fabric, deliver: Callable[[Node, Packet], None]) -> None:
        self._fabric = fabric
        self._deliver = deliver
        self._trap_ids = itertools.count(1)

    def send(self, source: Node, packet: Packet) -> None:
        """A packet that cannot arrive is silently lost."""
        mad = bytearray(packet.mad)
        mad_class = Mad.CLASS.get(mad)
        if mad_class == Class.DIRECTED:
            entry = self._follow_route(source, packet.lid, mad)
        elif packet.lid == PERMISSIVE_LID:
            entry = source.own_port
        else:
            entry = self._fabric.entry_port(source, packet.lid)
        if not entry:
            return

        is_query = Mad.METHOD.get(mad) in (Method.GET, Method.SET)
        if is_query and mad_class in SMP_CLASSES and Mad.ATTRIBUTE.get(mad) != Attribute.SM_INFO:
            self._deliver(source, Packet(sma.answer(entry, mad), packet.lid, packet.pkey_index))
        elif is_query and mad_class == Class.PERFORMANCE:
            reply = pma.answer(entry.node, mad)
            self._deliver(source, Packet(reply, packet.lid, packet.pkey_index))
        else:
            sender = PERMISSIVE_LID if packet.lid == PERMISSIVE_LID else source.lid
            self._deliver(entry.node, Packet(bytes(mad), sender, packet.pkey_index))

    def report_link_change(self, node: Node) -> bool:
        """Have a switch send its trap; tell whether that can reach the SM."""
        sm_lid = PortInfo.SM_LID.get(node.own_port.info)
        if not node.is_switch or not self._fabric.entry_port(node, sm_lid):
            return False
        trap = sma.link_state_trap(node, next(self._trap_ids))
        self.send(node, Packet(trap, sm_lid, MANAGEMENT_PKEY_INDEX))
        return True

    def _follow_route(self, source: Node, lid: int, mad: bytearray) -> Port | None:
        """Walk a directed route, writing the return path into MAD."""
        hops = range(1, Smp.HOP_COUNT.get(mad) + 1)
        if len(hops) > Smp.MAX_HOPS:
            return None
        if Mad.BASE_VERSION.get(mad) == IB_VERSION:  # does not leave the host
            return None if hops else source.own_port
        mad[: Smp.DIRECTED_DATA] = padded(mad, Smp.DIRECTED_DATA)

        entry: Port | None = source.own_port
        returning = is_response(mad)
        if returning:
            Smp.RETURNING.put(mad, True)
        elif lid != PERMISSIVE_LID and Smp.ROUTE_SOURCE_LID.get(mad) != Smp.NO_SOURCE_LID:
            entry = self._fabric.entry_port(source, lid)  # the first part goes by LID
        for hop in reversed(hops) if returning else hops:
            number = mad[(Smp.RETURN_PATH if returning else Smp.INITIAL_PATH) + hop]
            if not entry or number not in entry.node.ports:
                return None
            entry = entry.node.ports[number].neighbor
            if entry and not returning:
                mad[Smp.RETURN_PATH + hop] = entry.number
        return entry
