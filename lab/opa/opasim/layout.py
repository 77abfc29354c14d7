"""Wire formats of MAD headers and subnet attributes; only the fields in use."""

from enum import IntEnum

from .field import Bytes, Field

IB_VERSION = 1
OPA_VERSION = 0x80
PERMISSIVE_LID = 0xFFFF


class Class(IntEnum):
    LID_ROUTED = 0x01
    SA = 0x03
    PERFORMANCE = 0x04
    DIRECTED = 0x81


SMP_CLASSES = (Class.LID_ROUTED, Class.DIRECTED)
VENDOR_RMPP_CLASSES = range(0x30, 0x50)  # the PA is one of these


class Method(IntEnum):
    GET = 0x01
    SET = 0x02
    TRAP = 0x05
    TRAP_REPRESS = 0x07
    GET_RESPONSE = 0x81


class Status(IntEnum):
    OK = 0x00
    BAD_VERSION = 0x04
    BAD_ATTRIBUTE = 0x0C
    BAD_VALUE = 0x1C


class Refused(Exception):
    """An agent answers with this status and no data."""

    def __init__(self, status: Status) -> None:
        self.status = status


class Mad:
    HEADER_SIZE = 24
    IB_SIZE = 256
    OPA_SIZE = 2048
    BASE_VERSION = Field(0)
    CLASS = Field(1)
    CLASS_VERSION = Field(2)
    METHOD = Field(3)
    IS_RESPONSE = Field(3, mask=0x80)
    STATUS = Field(4, 2)
    TID = Field(8, 8)
    TID_HIGH = Field(8, 4)
    ATTRIBUTE = Field(16, 2)
    MODIFIER = Field(20, 4)


def is_response(mad: Bytes) -> bool:
    return bool(Mad.IS_RESPONSE.get(mad)) or Mad.METHOD.get(mad) == Method.TRAP_REPRESS


def full_size(mad: Bytes) -> int:
    return Mad.IB_SIZE if Mad.BASE_VERSION.get(mad) == IB_VERSION else Mad.OPA_SIZE


class Smp:
    """A subnet management packet. The fields are those of a directed route."""

    IB_DATA = 64
    LID_ROUTED_DATA = 32
    DIRECTED_DATA = 176
    RETURNING = Field(4, mask=0x80)
    HOP_COUNT = Field(7)
    ROUTE_SOURCE_LID = Field(32, 4)
    NO_SOURCE_LID = 0xFFFFFFFF  # the route is directed from its very start
    INITIAL_PATH = 40
    RETURN_PATH = 104
    MAX_HOPS = 63


class Attribute(IntEnum):
    NOTICE = 0x02
    NODE_DESCRIPTION = 0x10
    NODE_INFO = 0x11
    SWITCH_INFO = 0x12
    PORT_INFO = 0x15
    PKEY_TABLE = 0x16
    SL_TO_SC = 0x17
    VL_ARBITRATION = 0x18
    LINEAR_FORWARDING = 0x19
    MULTICAST_FORWARDING = 0x1B
    SM_INFO = 0x20
    LED_INFO = 0x31
    CABLE_INFO = 0x32
    AGGREGATE = 0x80
    SC_TO_SC = 0x81
    SC_TO_SL = 0x82
    SC_TO_VLR = 0x83
    SC_TO_VLT = 0x84
    SC_TO_VLNT = 0x85
    PORT_STATE_INFO = 0x87
    PORT_GROUP_FORWARDING = 0x88
    PORT_GROUP = 0x89
    BUFFER_CONTROL = 0x8A
    CONGESTION_INFO = 0x8B
    SWITCH_CONGESTION = 0x8D
    SWITCH_PORT_CONGESTION = 0x8E
    HOST_CONGESTION = 0x90
    HOST_CONGESTION_TABLE = 0x91
    SC_TO_SC_MULTI = 0x94


class Modifier:
    """Parts of the 4-byte attribute modifier; each attribute uses a few."""

    COUNT = Field(0)
    PORT = Field(3)
    ALL_PORTS = Field(2, mask=0x01)
    CONFIGURATION_STARTED = Field(2, mask=0x02)
    PKEY_PORT = Field(1)
    PKEY_BLOCK = Field(2, 2, 0x7FF)
    ARBITRATION_SECTION = Field(1)
    BLOCK = Field(1, 3, 0x3FFFF)
    MULTICAST_BLOCK = Field(1, 3)  # with the position in its top bits
    CABLE_ADDRESS = Field(0, 4, 0xFFF << 19)
    CABLE_LAST_BYTE = Field(0, 4, 0x3F << 13)
    AGGREGATE_COUNT = Field(3)


class Aggregate:
    """The header of each attribute inside an Aggregate."""

    HEADER_SIZE = 8
    ATTRIBUTE = Field(0, 2)
    FAILED = Field(2, 2, 0x8000)
    WORDS = Field(2, 2, 0x7F)  # 8 bytes each
    MODIFIER = Field(4, 4)


class NodeType(IntEnum):
    HOST = 1
    SWITCH = 2


class NodeInfo:
    SIZE = 44
    BASE_VERSION = Field(0)
    CLASS_VERSION = Field(1)
    TYPE = Field(2)
    PORT_COUNT = Field(3)
    OPA_PADDING = Field(4, 4)  # the InfiniBand format is the same without it
    SYSTEM_GUID = Field(8, 8)
    NODE_GUID = Field(16, 8)
    PORT_GUID = Field(24, 8)
    PARTITION_CAP = Field(32, 2)
    DEVICE_ID = Field(34, 2)
    REVISION = Field(36, 4)
    LOCAL_PORT = Field(40)
    VENDOR_ID = Field(41, 3)


class SwitchInfo:
    SIZE = 84
    LINEAR_CAP = Field(0, 4)
    PORT_GROUP_FORWARDING_CAP = Field(4, 4)
    MULTICAST_CAP = Field(8, 4)
    LINEAR_TOP = Field(12, 4)
    MULTICAST_TOP = Field(16, 4)
    LIFETIME = Field(67, mask=0xF8)
    PORT_STATE_CHANGE = Field(67, mask=0x04)
    PARTITION_CAP = Field(70, 2)
    PORT_GROUP_CAP = Field(72)
    PORT_GROUP_TOP = Field(73)
    ROUTING_SUPPORTED = Field(74)
    ROUTING_ENABLED = Field(75)
    MULTICAST_MASKS = Field(77)
    ADAPTIVE_ROUTING = Field(78, 2)
    CAN_SET_ADDRESS_RANGE = Field(80, 2, 0x4)
    CAN_ROUTE_ADAPTIVELY = Field(80, 2, 0x1)


class State(IntEnum):
    DOWN = 1
    INIT = 2
    ARMED = 3
    ACTIVE = 4


class PhysicalState(IntEnum):
    POLLING = 2
    LINK_UP = 5


class PortInfo:
    SIZE = 242
    STRIDE = 248
    LID = Field(0, 4)
    FLOW_CONTROL = Field(4, 4)
    VL_CAP = Field(9)
    VL_LIMITS = Field(10, 4)
    HIGH_ARBITRATION_CAP = Field(14)
    LOW_ARBITRATION_CAP = Field(15)
    STATES = Field(16, 4)  # holds the next four
    CONFIGURATION_STARTED = Field(17, mask=0x20)
    NEIGHBOR_NORMAL = Field(17, mask=0x10)
    PHYSICAL_STATE = Field(19, mask=0xF0)
    STATE = Field(19, mask=0x0F)
    PORT_TYPE = Field(20)
    MULTICAST_MASKS = Field(21)
    KEY_PROTECTION_AND_LMC = Field(22)
    SM_SL = Field(23)
    ENFORCEMENT = Field(24)
    OPERATIONAL_VLS = Field(25)
    SHORT_PACKET_PKEYS = Field(26, 4)
    VIOLATIONS = Field(30, 6)
    TRAP_AND_SA_QPS = Field(36, 8)
    NEIGHBOR_PORT = Field(44)
    SUBNET_TIMEOUT = Field(47, mask=0x7F)
    SPEED_SUPPORTED = Field(48, 2)
    SPEED_ENABLED = Field(50, 2)
    SPEED_ACTIVE = Field(52, 2)
    WIDTH_SUPPORTED = Field(54, 2)
    WIDTH_ENABLED = Field(56, 2)
    WIDTH_ACTIVE = Field(58, 2)
    DOWNGRADE_SUPPORTED = Field(60, 2)
    DOWNGRADE_ENABLED = Field(62, 2)
    TRANSMIT_WIDTH = Field(64, 2)
    RECEIVE_WIDTH = Field(66, 2)
    LINK_MODE_SUPPORTED = Field(68, 2, 0x1F << 10)
    LINK_MODE_ENABLED = Field(68, 2, 0x1F << 5)
    LINK_MODE_ACTIVE = Field(68, 2, 0x1F)
    CRC_SUPPORTED = Field(70, 2, 0xF00)
    CRC_ENABLED = Field(70, 2, 0x0F0)
    CRC_ACTIVE = Field(70, 2, 0x00F)
    PORT_MODE = Field(72, 2)
    FORMATS_SUPPORTED = Field(74, 2)
    FORMATS_ENABLED = Field(76, 2)
    FLIT_CONTROL = Field(78, 10)  # holds the next two
    FLIT_DISTANCE_SUPPORTED = Field(78, 2, 0x3000)
    FLIT_DISTANCE_ENABLED = Field(78, 2, 0x0C00)
    MAX_LID = Field(88, 4)
    ERROR_ACTIONS = Field(92, 4)
    PASS_THROUGH = Field(96, 2)
    MKEY_LEASE = Field(98, 2)
    VL15_CREDITS = Field(100, 4, 0xFFF << 11)
    VL15_CREDIT_RATE = Field(100, 4, 0x1F << 6)
    BUFFER_UNIT = Field(100, 4, 0x7)
    SM_LID = Field(108, 4)
    MKEY = Field(112, 8)
    SUBNET_PREFIX = Field(120, 8)
    NEIGHBOR_MTUS = Field(128, 16)
    TRANSMIT_QUEUES = Field(144, 32)
    NEIGHBOR_GUID = Field(208, 8)
    CAPABILITIES = Field(216, 4)  # holds the next four
    CAN_NOTIFY_CAPABILITIES = Field(216, 4, 1 << 22)
    CAN_MANAGE_CONNECTIONS = Field(216, 4, 1 << 16)
    CAN_MIGRATE = Field(216, 4, 1 << 5)
    IS_SM = Field(216, 4, 1 << 1)
    CAN_UPDATE_SC_TO_VL = Field(222, 2, 1 << 6)
    CAN_SET_ADDRESS_RANGE = Field(222, 2, 1 << 5)
    CAN_SHARE_BUFFERS = Field(222, 2, 1 << 3)
    BUFFER_SPACE = Field(228, 2)
    REPLAY_BUFFER_DEPTH = Field(234)
    REPLAY_WIRE_DEPTH = Field(235)
    MANAGEMENT_ALLOWED = Field(236, mask=0x08)
    NEIGHBOR_IS_SWITCH = Field(236, mask=0x03)
    MTU_CAP = Field(237)
    RESPONSE_TIME = Field(238)
    LOCAL_PORT = Field(239)


class PortStateInfo:
    SIZE = 8
    STATES = Field(0, 4)
    STATE = Field(3, mask=0x0F)
    TRANSMIT_WIDTH = Field(4, 2)
    RECEIVE_WIDTH = Field(6, 2)


class CongestionInfo:
    SIZE = 4
    CAPABILITIES = Field(0, 2)
    TABLE_CAP = Field(2)
    LOG_LENGTH = Field(3)


class Cable:
    """The memory of a QSFP module."""

    SIZE = 4096
    IDENTIFIER = Field(0)
    UPPER_IDENTIFIER = Field(128)
    METRES = Field(146)
    TECHNOLOGY = Field(147, mask=0xF0)
    VENDOR = Field(148, 16)
    SERIAL = Field(196, 16)


class Notice:
    SIZE = 96
    IS_GENERIC = Field(0, mask=0x80)
    TYPE = Field(0, mask=0x7F)
    PRODUCER = Field(1, 3)
    TRAP = Field(4, 2)
    ISSUER_LID = Field(8, 4)
    SUBJECT_LID = Field(32, 4)
    URGENT = 1
    LINK_STATE_CHANGED = 128
