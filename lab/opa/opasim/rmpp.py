"""The receiving side of RMPP, which carries a long MAD as acknowledged segments."""

from .field import Bytes, Field, padded, update
from .layout import VENDOR_RMPP_CLASSES, Class, Mad, full_size

TYPE = Field(25)
IS_LAST = Field(26, mask=0x04)
IS_ACTIVE = Field(26, mask=0x01)
FLAGS = Field(26, mask=0x07)
SEGMENT = Field(28, 4)
PAYLOAD_LENGTH = Field(32, 4)  # in data
WINDOW_END = Field(32, 4)  # in acknowledgements
PAYLOAD_START = 36
SA_HEADER_SIZE = 56
VENDOR_HEADER_SIZE = 40

TYPE_DATA, TYPE_ACK = 1, 2
WINDOW = 64


def is_active(mad: Bytes) -> bool:
    mad_class = Mad.CLASS.get(mad)
    return (mad_class == Class.SA or mad_class in VENDOR_RMPP_CLASSES) and bool(IS_ACTIVE.get(mad))


def _header_size(mad: Bytes) -> int:
    return SA_HEADER_SIZE if Mad.CLASS.get(mad) == Class.SA else VENDOR_HEADER_SIZE


class Transfer:
    """Joins segments as Linux does: one header, then the data of each."""

    def __init__(self) -> None:
        self.joined = bytearray()
        self.complete = False
        self._received = 0
        self._window_end = 1

    def add(self, segment: Bytes) -> bytes | None:
        """Take a data segment; return an acknowledgement if one is due."""
        if SEGMENT.get(segment) != self._received + 1:
            return self._acknowledgement(segment) if self._received else None
        self.complete = bool(IS_LAST.get(segment))
        start = _header_size(segment) if self._received else 0
        end = PAYLOAD_START + PAYLOAD_LENGTH.get(segment) if self.complete else full_size(segment)
        self.joined += padded(segment, min(end, full_size(segment)))[start:]
        self._received += 1
        if self._received == self._window_end:
            self._window_end += WINDOW
        elif not self.complete:
            return None
        return self._acknowledgement(segment)

    def _acknowledgement(self, segment: Bytes) -> bytes:
        return padded(
            update(
                bytearray(segment[: _header_size(segment)]),
                {
                    Mad.IS_RESPONSE: not Mad.IS_RESPONSE.get(segment),
                    TYPE: TYPE_ACK,
                    FLAGS: 0,
                    IS_ACTIVE: True,
                    SEGMENT: self._received,
                    WINDOW_END: self._window_end,
                },
            ),
            SA_HEADER_SIZE,
        )
