"""Packets as a switch hands them on: truncated, in a tunnel, or as sFlow's samples."""

import struct
import subprocess

import craft
import pytest
from mirror_craft import COUNTER_SAMPLE, TUNNELS, drop_notification, flow_sample, sflow, tagged
from tool import CAPTURES, check, findings, flows, run

MIRRORS = {"local": bytes, **TUNNELS}
WRITE = craft.roce(craft.bth(0x0A, psn=5) + bytes(16 + 1024))


def fields(frames, *names, snap=262144):
    result = run("decode", "-", "--fields", ",".join(names), stdin=craft.pcap(frames, snap=snap))
    assert result.returncode == 0, result.stderr
    return [line.split("\t") for line in result.stdout.splitlines()]


def statuses(frames, **options):
    return [status for status, in fields(frames, "fabscope.status", **options)]


def changed(frame, offset, number, layout=">H"):
    return frame[:offset] + struct.pack(layout, number) + frame[offset + struct.calcsize(layout) :]


def send(psn, size=1000):
    return craft.roce(craft.bth(0x04, psn=psn) + bytes(size))


@pytest.mark.parametrize("mirror", MIRRORS)
@pytest.mark.parametrize("recording", ["rc_write", "rc_write_loss-at-main", "rc_send_ipv6", "rc_peer_dead"])
def test_a_switchs_truncation_gives_what_a_snap_length_does(mirror, recording):
    records = craft.read_pcap(CAPTURES / f"{recording}.pcap")
    snapped = craft.pcap(records, snap=128)
    mirrored = craft.pcap([(time, MIRRORS[mirror](frame[:128])) for time, frame in records])
    assert flows("-", stdin=mirrored)["flows"] == flows("-", stdin=snapped)["flows"] != []
    ours, theirs = check("-", stdin=mirrored), check("-", stdin=snapped)
    assert (ours["status"], findings(ours)) == (theirs["status"], findings(theirs))


@pytest.mark.parametrize("mirror", MIRRORS)
def test_wherever_the_cut_falls_the_packet_is_not_malformed(mirror):
    version_1 = craft.ethernet(0x8915, craft.grh(12 + 16 + 1024 + 4) + craft.bth(0x0A) + bytes(16 + 1024 + 4))
    for frame, network_header_end, headers_end in ((WRITE, 34, 70), (version_1, 54, 82)):
        # Outside a tunnel, only the network header can say that the frame was longer.
        sizes = range(network_header_end if mirror == "local" else 0, len(frame))
        found = fields([MIRRORS[mirror](frame[:size]) for size in sizes], "fabscope.status", "fabscope.icrc")
        assert [status for status, _ in found] == ["cut" if size < headers_end else "ok" for size in sizes]
        assert {icrc for _, icrc in found} <= {"", "absent"}


@pytest.mark.parametrize("mirror", MIRRORS)
def test_a_packet_that_contradicts_itself_is_malformed_in_any_mirror(mirror):
    ip_length, udp_length = 16, 38
    frames = [
        changed(WRITE, udp_length, 2000),
        changed(WRITE, udp_length, 2000)[:128],
        changed(WRITE, udp_length, 4),
        changed(changed(WRITE, ip_length, 60020), udp_length, 60000),
        craft.roce(craft.bth(0x0A) + bytes(8)),
        craft.ethernet(0x0800, craft.ipv4(17, bytes(5))),
    ]
    assert statuses(map(MIRRORS[mirror], frames)) == ["malformed"] * len(frames)


def test_the_line_says_who_cut_the_packet():
    assert "[cut by a switch in: extension headers]" in run("decode", "-", stdin=craft.pcap([WRITE[:64]])).stdout


@pytest.mark.parametrize("agent", [b"", bytes(4), bytes(16)])
def test_every_sample_of_a_datagram_is_a_packet_of_its_true_length(agent):
    datagram = sflow(
        COUNTER_SAMPLE,
        flow_sample(send(1), rate=4096),
        drop_notification(send(2)),
        flow_sample(send(3, size=4096), rate=512, expanded=True, keep=70),
        tagged(4413 << 12 | 1, bytes(64)),
        flow_sample(send(4, size=8)),
        flow_sample(send(5)[14:], protocol=11),
        agent=agent,
    )
    names = ["frame.number", "infiniband.bth.psn", "sflow.sampling_rate", "frame.len", "fabscope.payload_len"]
    assert fields([datagram, sflow(COUNTER_SAMPLE), send(6)], *names, "fabscope.icrc") == [
        ["1", "1", "4096", "1058", "1000", "absent"],
        ["1", "3", "512", "4154", "4096", "absent"],
        ["1", "4", "1000", "66", "8", "good"],
        ["1", "5", "1000", "1044", "1000", "absent"],
        ["2", "", "", str(len(sflow(COUNTER_SAMPLE))), "", ""],
        ["3", "6", "", "1058", "1000", "good"],
    ]


def test_tshark_finds_the_same_samples(tmp_path):
    samples = [flow_sample(send(psn, 100 * psn), rate=psn, expanded=psn % 2 == 0) for psn in range(1, 5)]
    datagram = sflow(COUNTER_SAMPLE, *samples)
    (tmp_path / "in.pcap").write_bytes(craft.pcap([datagram]))
    names = ["infiniband.bth.psn", "sflow.flow_sample.sampling_rate", "sflow_245.header.frame_length"]
    command = ["tshark", "-r", tmp_path / "in.pcap", "-Tfields", *(f"-e{name}" for name in names)]
    theirs = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    ours = fields([datagram], "infiniband.bth.psn", "sflow.sampling_rate", "sflow.frame_length")
    assert [",".join(column) for column in zip(*ours)] == theirs


def test_every_sample_reaches_the_analysis():
    datagrams = [sflow(*(flow_sample(send(7 * (9 * each + one))) for one in range(9))) for each in range(500)]
    (flow,) = flows("-", stdin=craft.pcap(datagrams))["flows"]
    assert (flow["packets"], flow["payload_bytes"]) == (4500, 4_500_000)


def test_a_bad_sample_is_counted_and_does_not_cost_the_others():
    good, record_length, header_length = flow_sample(send(1)), 68, 84
    for offset in (record_length, header_length):
        assert statuses([sflow(good, changed(good, offset, 2**32 - 1, ">I"), good)]) == ["ok", "malformed", "ok"]
    assert statuses([sflow(good, tagged(1, bytes(12)), good)]) == ["ok", "malformed", "ok"]
    assert statuses([sflow(good, changed(good, 4, 5000, ">I"), good)]) == ["ok", "malformed"]


def test_a_datagram_that_the_snap_length_cut_is_read_as_far_as_it_goes():
    good = flow_sample(send(1))
    first_end = len(sflow(good))
    assert statuses([sflow(good, good, good)], snap=first_end + 20) == ["ok", "cut"]
    assert statuses([sflow(good, good, good)], snap=first_end - 10) == ["ok", "cut"]
    assert statuses([sflow(good)], snap=first_end - 10) == ["ok"]


def test_other_versions_and_a_sampled_datagram_are_plain_udp():
    inner = sflow(flow_sample(send(1)))
    frames = [changed(inner, 42, 4, ">I"), sflow(flow_sample(inner, keep=1000))]
    assert fields(frames, "fabscope.status", "infiniband.bth.psn") == [["ok", ""]] * 2
