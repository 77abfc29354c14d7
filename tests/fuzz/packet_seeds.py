"""Starting inputs for the targets that read captures."""

import gzip
import random
from pathlib import Path

import craft
import mirror_craft

CAPTURES = Path(__file__).resolve().parent.parent / "captures"


def real_frames():
    for name in ("cm_rping", "cm_reject", "rc_rnr", "rc_send_ipv6", "ucx_rc_rndv", "ucx_ud_loss-at-main"):
        yield [frame[:400] for _, frame in craft.read_pcap(CAPTURES / f"{name}.pcap") if b"\x12\xb7" in frame[:60]][:24]


def mirrored():
    write = craft.roce(craft.bth(0x0A) + bytes(216))
    other = craft.ethernet(0x0800, craft.ipv4(17, craft.udp(53, bytes(range(40)))))
    samples = [mirror_craft.flow_sample(frame, expanded=frame is other) for frame in (write, other, write)]
    return [
        write[:128],
        *(wrap(write[:128]) for wrap in mirror_craft.TUNNELS.values()),
        mirror_craft.sflow(mirror_craft.COUNTER_SAMPLE, *samples),
        mirror_craft.sflow(samples[0], mirror_craft.drop_notification(other), agent=bytes(16)),
    ]


def captures():
    for frames in real_frames():
        yield craft.pcap(frames)
        yield gzip.compress(craft.pcapng([(0, frame) for frame in frames], drops=3))
    yield b"".join(craft.erf(packet) for packet in craft.every_opcode()[:40])
    yield craft.pcap(craft.encapsulations(), order=">")
    yield craft.pcap(mirrored())


def packets():
    for frames in (*real_frames(), craft.encapsulations(), mirrored()):
        yield from (b"\0\0" + frame for frame in frames)
    yield from (b"\1\0" + packet for packet in craft.every_opcode() + craft.every_mad())


SEEDS = {
    "capture": captures,
    "packet": packets,
    "traffic": lambda: (random.Random(seed).randbytes(800) for seed in range(20)),
    "filter": lambda: [
        b"not (ip.src == 10.0.0.0/8 or ucx.type in {AM, 'ACK'}) && frame.time_delta > 0.5",
        b"ipv6.dst != ::1 and eth.src == 02:00:00:00:00:01 || infiniband.immdt >= 0x01020304",
    ],
    "fields": lambda: [b"frame.number,ucx.psn ip.addr"],
    "ucx_address": lambda: [bytes.fromhex("4b00000000000000000000ffffc00002020305")],
}
