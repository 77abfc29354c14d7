"""What Linux does with MADs between a program and its port.

It marks each request with its agent's number, repeats it until it is answered
or times out, drops replies that nobody awaits, and hands incoming requests to
the agent registered for them.
"""

import asyncio
import errno
import itertools
from collections.abc import Callable
from dataclasses import dataclass, field

from . import rmpp
from .fabric import Fabric, Node
from .layout import Mad, is_response
from .routing import Packet, Router


@dataclass
class Agent:
    """One registration by a program."""

    node: Node
    mad_class: int
    class_version: int
    methods: int  # a bit for each method that it serves
    kernel_rmpp: bool
    receive: Callable[[Packet, int], None]  # takes an errno value, or 0
    number: int = 0
    awaited: dict[int, asyncio.TimerHandle] = field(default_factory=dict)  # by transaction ID
    transfers: dict[int, rmpp.Transfer] = field(default_factory=dict)  # likewise

    def serves(self, mad: bytes) -> bool:
        return (
            self.mad_class == Mad.CLASS.get(mad)
            and self.class_version == Mad.CLASS_VERSION.get(mad)
            and bool(self.methods >> Mad.METHOD.get(mad) & 1)
        )

    def stop_waiting(self, tid: int) -> bool:
        """Tell whether a reply was awaited."""
        timer = self.awaited.pop(tid, None)
        if timer:
            timer.cancel()
        return timer is not None


class Kernel:
    """Stands for the kernels of all the hosts."""

    def __init__(self, fabric: Fabric) -> None:
        self.router = Router(fabric, self._arrive)
        self._agents: dict[int, Agent] = {}
        self._numbers = itertools.count(1)

    def register(self, agent: Agent) -> None:
        agent.number = next(self._numbers)
        self._agents[agent.number] = agent

    def unregister(self, agent: Agent) -> None:
        del self._agents[agent.number]
        for tid in list(agent.awaited):
            agent.stop_waiting(tid)

    def send(self, agent: Agent, packet: Packet, timeout_ms: int, retries: int) -> None:
        if not is_response(packet.mad):
            mad = bytearray(packet.mad)
            Mad.TID_HIGH.put(mad, agent.number)
            packet.mad = bytes(mad)
            if timeout_ms:
                self._await_reply(agent, packet, timeout_ms, retries)
        self.router.send(agent.node, packet)

    def _await_reply(self, agent: Agent, request: Packet, timeout_ms: int, retries: int) -> None:
        tid = Mad.TID.get(request.mad)

        def expire() -> None:
            if tid in agent.transfers and retries:  # the reply is on its way
                self._await_reply(agent, request, timeout_ms, retries - 1)
            elif retries:
                self.send(agent, request, timeout_ms, retries - 1)
            else:
                agent.stop_waiting(tid)
                agent.transfers.pop(tid, None)
                header = request.mad[: Mad.HEADER_SIZE]
                agent.receive(Packet(header, request.lid, request.pkey_index), errno.ETIMEDOUT)

        agent.stop_waiting(tid)
        agent.awaited[tid] = asyncio.get_running_loop().call_later(timeout_ms / 1000, expire)

    def _addressee(self, node: Node, mad: bytes) -> Agent | None:
        if is_response(mad):
            agent = self._agents.get(Mad.TID_HIGH.get(mad))
            return agent if agent and agent.node is node else None
        return next((agent for agent in self._agents.values() if agent.node is node and agent.serves(mad)), None)

    def _arrive(self, node: Node, packet: Packet) -> None:
        agent = self._addressee(node, packet.mad)
        if not agent:
            return
        is_segment = rmpp.is_active(packet.mad)
        if is_segment and agent.kernel_rmpp:
            if not (joined := self._join(agent, packet)):
                return
            packet.mad, is_segment = joined, False
        # A program that does RMPP itself gets every segment, awaited or not.
        if not is_response(packet.mad) or agent.stop_waiting(Mad.TID.get(packet.mad)) or is_segment:
            agent.receive(packet, 0)

    def _join(self, agent: Agent, segment: Packet) -> bytes | None:
        """Return the whole MAD once its last segment is here."""
        tid = Mad.TID.get(segment.mad)
        if rmpp.TYPE.get(segment.mad) != rmpp.TYPE_DATA:  # such as the sender giving up
            agent.transfers.pop(tid, None)
            return None
        transfer = agent.transfers.setdefault(tid, rmpp.Transfer())
        if ack := transfer.add(segment.mad):
            self.router.send(agent.node, Packet(ack, segment.lid, segment.pkey_index))
        return bytes(agent.transfers.pop(tid).joined) if transfer.complete else None
