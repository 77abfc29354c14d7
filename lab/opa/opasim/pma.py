"""The performance management agent: how a node reports and clears counters.

Everything counted is on virtual lane (VL) 0; the other lanes report zeros.
"""

import struct
from collections.abc import Callable

from . import counters
from .fabric import Node, Port
from .field import Bytes, Field, aligned, build, padded, set_bits
from .layout import OPA_VERSION, Mad, Method, Refused, State, Status

CLASS_PORT_INFO = 0x01
PORT_STATUS = 0x40
CLEAR_PORT_STATUS = 0x41
DATA_PORT_COUNTERS = 0x42
ERROR_PORT_COUNTERS = 0x43
ERROR_INFO = 0x44

TOO_LARGE = 0x0100  # a status of this class: the reply does not fit in one MAD
ERROR_INFO_SIZE = 72
VL_DATA = tuple(name for name in counters.DATA if not name.startswith("Multicast"))
VL_ERRORS = ("XmitDiscards",)


class ClassPortInfo:
    SIZE = 80
    BASE_VERSION = Field(0)
    CLASS_VERSION = Field(1)
    RESPONSE_TIME = Field(7, mask=0x1F)


class OnePort:
    """How a PortStatus request and its reply start."""

    SIZE = 8
    PORT = Field(0)
    VLS = Field(4, 4)


class ManyPorts:
    """How the other requests and their replies start."""

    SIZE = 40
    PORTS = Field(0, 32)
    VLS = Field(32, 4)
    TO_CLEAR = Field(32, 4)  # the top bit is the first counter
    INTEGRITY_RESOLUTION = Field(39, mask=0xF0)
    RECOVERY_RESOLUTION = Field(39, mask=0x0F)


# A resolution other than 0 drops that many low bits, plus these, from the error summary.
SUMMARY_SHIFTS = {
    "LocalLinkIntegrityErrors": (ManyPorts.INTEGRITY_RESOLUTION, 8),
    "LinkErrorRecovery": (ManyPorts.RECOVERY_RESOLUTION, 2),
}


def _pack(values: dict[str, int], names: tuple[str, ...]) -> bytes:
    return b"".join(values[name].to_bytes(counters.BYTES[name], "big") for name in names)


def _pack_lanes(values: dict[str, int], names: tuple[str, ...], lanes: int) -> bytes:
    first = _pack(values, names)
    return b"".join(bytes(len(first)) if lane else first for lane in set_bits(lanes))


def _quality(port: Port) -> int:
    return 0 if port.state == State.DOWN else port.quality


def _port(node: Node, number: int) -> Port:
    if number not in node.ports:
        raise Refused(Status.BAD_VALUE)
    return node.ports[number]


def _selected(node: Node, request: bytes) -> list[Port]:
    return [_port(node, number) for number in set_bits(ManyPorts.PORTS.get(request))]


def _error_summary(values: dict[str, int], request: bytes) -> int:
    """The PM reads a switch port's error counters only when this sum changes."""
    errors = {name: values[name] for name in counters.ERRORS}
    for name, (field, extra_bits) in SUMMARY_SHIFTS.items():
        if resolution := field.get(request):
            errors[name] >>= resolution + extra_bits
    return min(sum(errors.values()), 2**64 - 1)


def class_port_info(_node: Node, _request: bytes) -> Bytes:
    return build(
        ClassPortInfo.SIZE,
        {
            ClassPortInfo.BASE_VERSION: OPA_VERSION,
            ClassPortInfo.CLASS_VERSION: OPA_VERSION,
            ClassPortInfo.RESPONSE_TIME: 18,
        },
    )


def port_status(node: Node, request: bytes) -> Bytes:
    port = _port(node, OnePort.PORT.get(request) or node.own_port.number)
    values = port.counters.read()
    return aligned(request[: OnePort.SIZE] + _pack(values, counters.ALL) + bytes([_quality(port)])) + _pack_lanes(
        values, VL_DATA + VL_ERRORS, OnePort.VLS.get(request)
    )


def clear_port_status(node: Node, request: bytes) -> Bytes:
    for port in _selected(node, request):
        for index, name in enumerate(counters.ALL):
            if ManyPorts.TO_CLEAR.get(request) & 1 << 31 - index:
                port.counters.set(name, 0)
    return request


def data_port_counters(node: Node, request: bytes) -> Bytes:
    reply = request
    for port in _selected(node, request):
        values = port.counters.read()
        reply += (
            struct.pack(">B3xI", port.number, _quality(port))
            + _pack(values, counters.DATA)
            + struct.pack(">Q", _error_summary(values, request))
            + _pack_lanes(values, VL_DATA, ManyPorts.VLS.get(request))
        )
    return reply


def error_port_counters(node: Node, request: bytes) -> Bytes:
    reply = request
    for port in _selected(node, request):
        values = port.counters.read()
        reply += aligned(struct.pack(">B7x", port.number) + _pack(values, counters.ERRORS)) + _pack_lanes(
            values, VL_ERRORS, ManyPorts.VLS.get(request)
        )
    return reply


def error_info(node: Node, request: bytes) -> Bytes:
    """No details of any error are recorded."""
    return request + b"".join(padded(bytes([port.number]), ERROR_INFO_SIZE) for port in _selected(node, request))


HANDLERS: dict[tuple[int, int], Callable[[Node, bytes], Bytes]] = {
    (Method.GET, CLASS_PORT_INFO): class_port_info,
    (Method.GET, PORT_STATUS): port_status,
    (Method.SET, CLEAR_PORT_STATUS): clear_port_status,
    (Method.GET, DATA_PORT_COUNTERS): data_port_counters,
    (Method.GET, ERROR_PORT_COUNTERS): error_port_counters,
    (Method.GET, ERROR_INFO): error_info,
    (Method.SET, ERROR_INFO): error_info,
}


def _dispatch(node: Node, mad: Bytes) -> tuple[int, Bytes]:
    if Mad.CLASS_VERSION.get(mad) != OPA_VERSION:
        return Status.BAD_VERSION, b""
    handler = HANDLERS.get((Mad.METHOD.get(mad), Mad.ATTRIBUTE.get(mad)))
    if not handler:
        return Status.BAD_ATTRIBUTE, b""
    try:
        data = handler(node, padded(mad[Mad.HEADER_SIZE :], ManyPorts.SIZE))
    except Refused as refusal:
        return refusal.status, b""
    return (Status.OK, data) if Mad.HEADER_SIZE + len(data) <= Mad.OPA_SIZE else (TOO_LARGE, b"")


def answer(node: Node, mad: Bytes) -> bytes:
    status, data = _dispatch(node, mad)
    header = bytearray(mad[: Mad.HEADER_SIZE])
    Mad.METHOD.put(header, Method.GET_RESPONSE)
    Mad.STATUS.put(header, status)
    return bytes(header + (data or mad[Mad.HEADER_SIZE :]))
