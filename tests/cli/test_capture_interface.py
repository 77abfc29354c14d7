"""`capture` on a veth pair, beside tcpdump and under tshark."""

import json
import os
import pwd
import signal

import capture_lab
import craft
import pytest
from capture_lab import Adapter, frames_in, numbered_frames
from mirror_craft import flow_sample, sflow
from tool import FABSCOPE, check, findings, flows, run, validate, wait_until

pytestmark = pytest.mark.lab

NOBODY = 65534
OTHER = craft.ethernet(0x0800, craft.ipv4(17, craft.udp(53, bytes(40))))


@pytest.fixture
def lab(tmp_path):
    with capture_lab.machine(tmp_path) as machine:
        yield machine


def packets_in(path):
    return len(run("decode", path).stdout.splitlines())


def test_it_equals_tcpdump_and_finds_the_interface_of_a_software_device(lab, tmp_path):
    frames = [craft.WRAPPERS["vlan"](frame) for frame in numbered_frames(100)] + numbered_frames(100, size=8000)
    theirs = lab.start(*"tcpdump -i tap -B 65536 -c 200 -Z root -w theirs.pcap".split(), ready="listening on")
    ours = lab.capture("--device", "rxe0", "--write", "ours.pcap")
    lab.send(frames)
    summary = ours.summary()
    theirs.end()
    assert "capturing on rxe0:1 through its interface tap" in ours.messages and "warning" not in ours.messages
    assert frames_in(tmp_path / "ours.pcap") == frames_in(tmp_path / "theirs.pcap") == frames
    assert (summary["packets"], summary["dropped"], summary["source"]["method"]) == (200, 0, "interface")


@pytest.mark.parametrize("interface, wire", [("tap", "wire"), ("lo", "lo")])
def test_an_overloaded_capture_adds_up_to_what_was_sent_and_check_knows(lab, tmp_path, interface, wire):
    frames = [craft.roce(craft.bth(0x24, psn=psn) + bytes(1000)) for psn in range(6000)]
    running = lab.capture("-i", interface, "--bpf", "udp port 4791", "--buffer", "1MB", "-w", "out.pcapng")
    running.process.send_signal(signal.SIGSTOP)
    lab.send(frames[:5900] + [OTHER] * 321, wire)
    running.process.send_signal(signal.SIGCONT)
    wait_until(lambda: flows(tmp_path / "out.pcapng")["captures"][0]["dropped_packets"], "the count in the file")
    lab.send(frames[5900:], wire)
    summary = running.summary(signal.SIGTERM)

    assert summary["dropped_at"]["kernel"] == summary["dropped"] > 4000
    assert (summary["written"] + summary["dropped"], summary["filtered"]) == (6000, 321)
    assert len(frames_in(tmp_path / "out.pcapng")) == summary["written"]
    assert flows(tmp_path / "out.pcapng")["captures"][0]["dropped_packets"] == summary["dropped"]
    assert findings(check(tmp_path / "out.pcapng")) == ["info capture-gaps"]


@pytest.mark.parametrize("options", ["-i tap", "-i tap -s 20", "-i lo --headers-only", "-i tap --bpf udp"])
def test_other_traffic_is_kept_only_when_asked_for(lab, options):
    runs = [lab.capture(*options.split(), *more, "-w", f"{len(more)}.pcapng") for more in ([], ["--all-traffic"])]
    lab.send([OTHER, *numbered_frames(2)] * 10, "lo" if "lo" in options.split() else "wire")
    counts = [(summary["written"], summary["other_traffic"]) for summary in (each.summary() for each in runs)]
    assert counts == [(20, 10), (30, 0)]


@pytest.mark.parametrize("options", ["-i tap", "-i tap --bpf udp", "-i any --direction rx"])
def test_headers_only_keeps_every_sample_of_an_sflow_datagram(lab, tmp_path, options):
    running = lab.capture(*options.split(), "--headers-only", "-w", "out.pcapng")
    lab.send([sflow(*map(flow_sample, numbered_frames(6, size=1000))), *numbered_frames(1, size=1000, first=6)])
    assert running.summary()["written"] == 2
    assert run("decode", "--fields", "infiniband.bth.psn", tmp_path / "out.pcapng").stdout.split() == list("0123456")


@pytest.mark.parametrize("direction, kept", [("rx", slice(0, 10)), ("tx", slice(10, 30))])
def test_direction(lab, tmp_path, direction, kept):
    frames = numbered_frames(30)
    running = lab.capture("-i", "tap", "--direction", direction, "--snap-length", 60, "-w", "out.pcapng")
    lab.send(frames[:10], "wire")
    lab.send(frames[10:], "tap")
    assert running.summary()["packets"] == 30
    assert frames_in(tmp_path / "out.pcapng") == [frame[:60] for frame in frames[kept]]


def test_any_interface_shows_a_packet_twice_and_fires_no_resend(lab):
    running = lab.capture("-i", "any", "--trigger", "resend", "-w", "out.pcapng")
    lab.send(numbered_frames(50))
    summary = running.summary(signal.SIGHUP)
    assert (summary["discarded"], summary["incidents"], summary["dropped_at"]["interface"]) == (100, [], None)


def test_the_recorder_ends_an_incident_on_a_silent_link(lab, tmp_path):
    frames = numbered_frames(50) + numbered_frames(1, first=40)
    running = lab.capture("-i", "tap", "--trigger", "resend", "--after", "200ms", "-w", "out.pcapng")
    lab.send(frames)
    assert running.summary(None)["ended_by"] == "incidents"
    assert frames_in(tmp_path / "out.pcapng") == frames


def test_a_vanished_interface(lab, tmp_path):
    running = lab.capture("-i", "tap", "-w", "out.pcapng")
    lab.send(numbered_frames(25))
    lab.shell("ip link set tap down; ip link set tap up")
    lab.send(numbered_frames(25, first=25), "tap")
    lab.shell("ip link delete tap")
    summary = running.summary(None, status=1)
    assert summary["error"] == "tap: The interface disappeared"
    assert frames_in(tmp_path / "out.pcapng") == numbered_frames(50) and summary["packets"] == 50


def test_a_full_disk(lab, tmp_path):
    frames = numbered_frames(300, size=1000)
    lab.shell("mkdir small; mount -t tmpfs -o size=100k tmpfs small")
    running = lab.capture("-i", "tap", "-w", "small/out.pcapng")
    running.process.send_signal(signal.SIGSTOP)
    lab.send(frames)
    summary = running.summary(signal.SIGCONT, status=1)
    lab.shell(f"cp small/out.pcapng {tmp_path}")
    assert summary["error"] == "small/out.pcapng: cannot write: No space left on device"
    assert summary["written"] > 85 and summary["written"] + summary["dropped_at"]["output"] == 300
    assert frames_in(tmp_path / "out.pcapng") == frames[: summary["written"]]
    assert flows(tmp_path / "out.pcapng")["captures"][0]["dropped_packets"] == summary["dropped"]


@pytest.mark.parametrize("name", ["out.pcap", "out.pcapng", "out.pcapng.zst"])
def test_after_sigkill_the_file_has_every_packet_that_was_not_brand_new(lab, tmp_path, name):
    running = lab.capture("-i", "tap", "-w", name)
    lab.send(numbered_frames(40))
    wait_until(lambda: packets_in(tmp_path / name) == 40, "the packets to reach the file")
    running.end(signal.SIGKILL)
    result = run("decode", tmp_path / name)
    assert (result.returncode, len(result.stdout.splitlines())) == (0, 40)


def test_root_is_given_up_and_rotation_goes_on(lab, tmp_path):
    running = lab.capture("-i", "tap", "--rotate-size", "2kB", "-w", "out.pcapng.zst")
    lab.send(numbered_frames(40))
    assert running.identity() == {(NOBODY, 0)}
    files = running.summary()["files"]
    assert len(files) > 2 and {(tmp_path / file["name"]).stat().st_uid for file in files} == {0}
    assert [frame for file in files for frame in frames_in(tmp_path / file["name"])] == numbered_frames(40)


@pytest.mark.parametrize("replaces", [False, True])
def test_under_sudo_the_capture_and_its_file_go_to_the_user(lab, tmp_path, replaces):
    if replaces:
        (tmp_path / "out.pcapng").write_bytes(craft.pcap(numbered_frames(3)))
    user = pwd.getpwnam("daemon").pw_uid
    running = lab.capture("-i", "tap", "-w", "out.pcapng", under=["env", "SUDO_USER=daemon"])
    assert running.identity() == {(user, 0)}
    running.summary()
    assert (tmp_path / "out.pcapng").stat().st_uid == user and frames_in(tmp_path / "out.pcapng") == []


def test_what_keeps_it_from_starting_is_named_and_spares_the_file(lab, tmp_path):
    (tmp_path / "out.pcap").write_bytes(craft.pcap(numbered_frames(3)))
    lab.shell("ip link set wire down")
    for under, arguments, words in [
        (["setpriv", "--bounding-set=-net_raw"], ["-i", "tap"], "CAP_NET_RAW"),
        ([], ["-i", "rxe0"], "no network interface 'rxe0'"),
        ([], ["-i", "wire"], "wire: the interface is down"),
        ([], ["-d", "rxe0:2"], "there is no RDMA port rxe0:2; this machine has rxe0:1, "),
        ([], ["-d", "omni0"], "Omni-Path adapters have no sniffer"),
        ([], ["-i", "tap", "--user", "no such user"], "there is no user"),
    ]:
        result = lab.run(*under, FABSCOPE, "capture", "--duration", 1, *arguments, "-w", "out.pcap")
        assert result.returncode == 1 and words in result.stderr
    assert frames_in(tmp_path / "out.pcap") == numbered_frames(3) and not list(tmp_path.glob("*.part"))


def test_the_list_and_the_warning_that_rdma_bypasses_an_interface(lab):
    ports = validate(json.loads(lab.run(FABSCOPE, "capture", "--list", "--json").stdout), "capture-list")["ports"]
    assert {port["device"]: port["method"] for port in ports} == {
        "bnxt_re0": None,
        "omni0": None,
        "mlx4_0": "verbs",
        "mlx4_1": "verbs",
        "mlx5_0": "firmware",
        "mlx5_1": "verbs",
        "rxe0": "interface",
    }
    assert "the driver bnxt_en has no sniffer" in lab.run(FABSCOPE, "capture", "--list").stdout
    lab.shell("ip link add ibmlx4_0 type veth peer name spare; ip link set ibmlx4_0 up")
    for interface, device in (("wire", "mlx5_1:1"), ("ibmlx4_0", "mlx4_0:1")):
        result = lab.run(FABSCOPE, "capture", "-i", interface, "--duration", "1ms", "-w", "/dev/null")
        assert f"will not show on {interface}; for that, give --device {device}" in result.stderr


def test_tshark_captures_through_the_extcap(lab, tmp_path):
    # Only this machine sees the folder that is laid over Wireshark's own.
    folders = dict(line.split(":", 1) for line in lab.run("tshark", "-G", "folders").stdout.splitlines())
    (tmp_path / "extcap").mkdir()
    os.symlink(FABSCOPE, tmp_path / "extcap" / "fabscope-extcap")
    lab.shell(f"mount --bind extcap {folders['Extcap path'].strip()}")
    fields = ["-T", "fields", "-e", "infiniband.bth.psn", "-e", "frame.cap_len", "-a", "duration:60"]

    listed = lab.run("tshark", "-D").stdout
    assert "fabscope-rxe0:1 (RDMA port rxe0:1, Ethernet)" in listed and "omni0" not in listed

    options = ["-o", "extcap.fabscope.interface:tap", "-o", "extcap.fabscope.headersonly:true", "-f", "udp port 4791"]
    tshark = lab.start("tshark", "-i", "fabscope", *options, "-c", 20, *fields, ready="Capturing on")
    wait_until(lambda: "promiscuity 1" in lab.shell("ip -d link show tap"), "the capture to start")
    # Until tshark has had its fill, since nothing says when the filter is in place.
    wait_until(lambda: lab.send([OTHER, *numbered_frames(1)] * 20) or tshark.process.poll() is not None, "tshark")
    assert tshark.end().decode().splitlines() == ["0\t54"] * 20 and tshark.status == 0
    assert "fabscope:" not in tshark.messages

    adapter = Adapter(tmp_path, [craft.infiniband(craft.bth(0x04, psn=psn)) for psn in range(5)])
    result = lab.run(*adapter.environment(), "tshark", "-i", "fabscope-mlx4_0:1", "-c", 5, *fields)
    assert result.stdout.splitlines() == [f"{psn}\t26" for psn in range(5)]

    ask = [FABSCOPE, "fabscope-extcap", "--extcap-interface", "fabscope-mlx5_0:1"]
    assert "{call=--firmware}" in lab.run(*ask, "--extcap-config").stdout
    assert "number=197" in lab.run(*ask, "--extcap-dlts").stdout
    assert lab.run(*ask, "--extcap-capture-filter", "link[8] == 4").stdout == ""
    assert "--bpf" in lab.run(*ask, "--extcap-capture-filter", "(").stdout
