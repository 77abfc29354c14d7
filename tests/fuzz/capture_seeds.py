"""Starting inputs for the parsers of a live capture."""

import craft
import packet_seeds


def sniffed_packets():
    # Their second byte says how much to cut, which this target does not take.
    yield from (seed[:1] + seed[2:] for seed in packet_seeds.packets())
    yield b"\1" + craft.infiniband(craft.bth(0x64) + bytes(8) + b"\x08\0\0\0" + craft.ipv4(6, bytes(20)))
    yield b"\1" + bytes(10) + b"\x11\x23" + bytes(4) + craft.every_opcode()[0] + bytes(2)


SEEDS = {
    "erf_record": lambda: [
        craft.erf(craft.every_opcode()[0], lost=3, extension=True),
        craft.erf(craft.encapsulations()[0], kind=2),
    ],
    "sniffed_packet": sniffed_packets,
    "trigger": lambda: [b"nak,RNR,resend,signal", b"infiniband.bth.psn in {1,2} and not udp"],
    "mstflint_version": lambda: [b'TOOLS_GIT_SHA="N/A"\nMSTFLINT_VERSION_STR="mstflint 4.21.0"\n'],
}
