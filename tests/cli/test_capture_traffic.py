"""`capture` keeps RDMA and flow control, and nobody's password."""

import struct

import craft
import pytest
from capture_lab import frames_in, numbered_frames
from mirror_craft import COUNTER_SAMPLE, TUNNELS, drop_notification, flow_sample, sflow
from test_capture_stream import capture, nak, tshark
from tool import CORPUS, check, findings, flows, own_captures, run

SECRET = b"password=hunter2" * 3
WRAPPERS = {"plain": bytes, **craft.WRAPPERS, **TUNNELS}


def tcp(data, ports=(40000, 80)):
    return craft.ethernet(0x0800, craft.ipv4(6, struct.pack(">HH8xB7x", *ports, 0x50) + data))


OTHERS = [
    tcp(SECRET),
    tcp(SECRET, (40000, 4791)),
    craft.ethernet(0x0800, craft.ipv4(17, craft.udp(161, SECRET))),
    craft.ethernet(0x0800, craft.ipv4(17, struct.pack(">4H", 4791, 514, 8 + len(SECRET), 0) + SECRET)),
    craft.ethernet(0x0800, craft.ipv4(17, craft.udp(6343, SECRET))),
    craft.ethernet(0x0800, craft.ipv4(1, SECRET)),
    craft.ethernet(0x86DD, craft.ipv6(6, bytes(20) + SECRET)),
    craft.ethernet(0x0806, SECRET),
    craft.ethernet(0x88CC, SECRET),
    # A later fragment, whose data happens to look like RoCE's UDP header.
    craft.roce(SECRET)[:20] + b"\0\x09" + craft.roce(SECRET)[22:],
]
RDMA = [
    *craft.encapsulations()[-3:],
    *numbered_frames(2, size=1000),
    craft.roce(craft.bth(0x81) + bytes(16)),
    craft.roce(craft.bth(0xC5) + bytes(16)),
    craft.roce(bytes(6)),
    craft.ethernet(0x86DD, craft.ipv6(17, craft.udp(4791, craft.bth(0x04) + bytes(4)))),
]


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_only_rdma_and_flow_control_are_kept_however_they_are_wrapped(wrapper, tmp_path):
    others, rdma = (list(map(WRAPPERS[wrapper], frames)) for frames in (OTHERS, RDMA))
    stream, path = craft.pcap(others + rdma + others), tmp_path / "out.pcap"
    summary = capture(stream, "--write", path)
    assert [frame for _, frame in craft.read_pcap(path)] == rdma
    assert summary["filtered"] == summary["other_traffic"] == 2 * len(others)
    assert capture(stream, "--all-traffic", "--write", path)["other_traffic"] == 0
    assert path.read_bytes() == stream


@pytest.mark.parametrize("option", ["--bpf ip", "--filter ip", "--snap-length 100", "--trigger nak", "--headers-only"])
def test_no_other_option_lets_the_rest_in(option, tmp_path):
    summary = capture(craft.pcap([*OTHERS, nak(1), *OTHERS]), *option.split(), "--write", tmp_path / "out.pcap")
    assert summary["written"] == 1 and b"hunter2" not in (tmp_path / "out.pcap").read_bytes()


def test_it_says_what_it_left_out_and_how_to_keep_it():
    said = run("capture", "--read", "-", "--bpf", "tcp", "--write", "/dev/null", stdin=craft.pcap(OTHERS[:2])).stderr
    assert "left out 2 packets" in said and "--all-traffic" in said
    assert "left out" not in run("capture", "--read", "-", "--write", "/dev/null", stdin=craft.pcap(RDMA)).stderr


def test_iwarp_is_kept_from_its_handshake_on(tmp_path):
    iwarp = [tcp(b"MPA ID Req Frame" + bytes(4), (40001, 7174)), tcp(bytes(40), (40001, 7174))]
    capture(craft.pcap([tcp(SECRET), *iwarp, tcp(SECRET)]), "--write", tmp_path / "out.pcap")
    assert frames_in(tmp_path / "out.pcap") == iwarp


@pytest.mark.parametrize("with_grh", [False, True])
def test_ip_over_infiniband_is_left_out_and_other_datagrams_stay(with_grh, tmp_path):
    ipv4, ipv6 = b"\x08\0\0\0" + craft.ipv4(6, SECRET), b"\x86\xdd\0\0" + craft.ipv6(6, SECRET)
    payloads = [ipv4, ipv6, ipv4 + bytes(4), ipv6 + bytes(4), b"\x08\0\0\0", bytes(64)]
    stream = craft.pcap([craft.infiniband(craft.bth(0x64) + bytes(8) + each, with_grh) for each in payloads], 247)
    summary = capture(stream, "--write", tmp_path / "out.pcap")
    kept = run("decode", "--fields", "fabscope.payload_len", tmp_path / "out.pcap").stdout.split()
    assert summary["other_traffic"] == 2 and kept == [str(len(each)) for each in payloads[2:]]
    assert capture(stream, "--all-traffic", "--write", tmp_path / "out.pcap")["written"] == 6


@pytest.mark.skipif(not CORPUS.exists(), reason="the public corpus is not beside this checkout")
def test_on_real_infiniband_it_leaves_out_what_tshark_takes_for_ip_datagrams(tmp_path):
    counts = []
    for path in CORPUS.glob("pcap-*/*.pcap*"):
        if run("decode", path, "--filter", "infiniband.lrh and infiniband.deth").stdout:
            theirs = tshark(path, "frame.number", where="infiniband.lrh && infiniband.deth && (ip || ipv6)")
            counts.append((capture(path, "--write", tmp_path / "out.pcapng")["other_traffic"], len(theirs)))
    assert all(ours == theirs for ours, theirs in counts) and any(ours for ours, _ in counts)


def test_leaving_the_rest_out_changes_no_finding(tmp_path):
    for recording in own_captures():
        capture(recording, "--write", tmp_path / "out.pcapng")
        assert findings(check(tmp_path / "out.pcapng")) == findings(check(recording)), recording.name


def mixed_datagram(payload):
    sends = [flow_sample(craft.roce(craft.bth(0x04, psn=psn) + payload), expanded=psn == 2) for psn in range(3)]
    other = flow_sample(tcp(SECRET))
    return sflow(COUNTER_SAMPLE, other, other, other, sends[0], other, sends[1], drop_notification(OTHERS[0]), sends[2])


@pytest.mark.parametrize("options", ["", "--headers-only", "--headers-only --all-traffic"])
def test_of_an_sflow_datagram_only_the_wanted_samples_stay(options, tmp_path):
    datagram, path = mixed_datagram(b"\xee" * 40), tmp_path / "out.pcap"
    stream = craft.pcap([sflow(flow_sample(tcp(SECRET))), sflow(COUNTER_SAMPLE), datagram])
    assert capture(stream, *options.split(), "--write", path)["written"] == (3 if "all" in options else 1)
    assert b"hunter2" not in path.read_bytes() and (b"\xee\xee" in path.read_bytes()) == (not options)
    assert tshark(path, "infiniband.bth.psn")[-1] == "0,1,2"
    (flow,) = flows(path)["flows"]
    assert (flow["packets"], flow["payload_bytes"]) == (3, 120) and "bad ICRC" not in run("decode", path).stdout


def test_an_sflow_datagram_of_rdma_alone_is_not_changed_and_any_sample_matches_or_fires(tmp_path):
    datagrams = [sflow(*(flow_sample(frame) for frame in [*numbered_frames(5), last])) for last in (RDMA[3], nak(1))]
    stream, path = craft.pcap(datagrams), tmp_path / "out.pcap"
    (incident,) = capture(stream, "--trigger", "nak", "--write", path)["incidents"]
    assert "NAK" in incident["packet"] and frames_in(path) == datagrams
    capture(stream, "--filter", "infiniband.aeth", "--write", path)
    assert frames_in(path) == datagrams[1:]


@pytest.mark.parametrize("ether_type,outer", [(0x0800, craft.ipv4), (0x86DD, craft.ipv6)])
def test_ip_in_ip(ether_type, outer, tmp_path):
    inner = [(4, RDMA[3]), (41, RDMA[-1]), (4, OTHERS[0]), (41, OTHERS[6])]
    frames = [craft.ethernet(ether_type, outer(protocol, frame[14:])) for protocol, frame in inner]
    capture(craft.pcap(frames), "--write", tmp_path / "out.pcap")
    assert frames_in(tmp_path / "out.pcap") == frames[:2]
