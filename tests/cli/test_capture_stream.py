"""`capture --read`: formats, filters, limits, rotation and the flight recorder, which need no live source."""

import random
import resource
import signal
import struct
import subprocess
from pathlib import Path

import craft
import pytest
from capture_lab import Running, frames_in, numbered_frames, read_until, summary_of
from tool import CAPTURES, FABSCOPE, check, findings, flows, own_captures, run, wait_until

LOSS = CAPTURES / "rc_write_loss-at-main.pcap"
SECOND = 10**9


def capture(source, *arguments, status=0, **options):
    """`source` is a file's path or its bytes."""
    stream = source if isinstance(source, bytes) else source.read_bytes()
    result = run("capture", "--json", "--read", "-", *arguments, stdin=stream, **options)
    assert result.returncode == status, result.stderr
    return summary_of(result.stdout)


def tshark(path, *fields, where=""):
    command = ["tshark", "-n", "-r", path, "-Y", where, "-T", "fields", *(f"-e{field}" for field in fields)]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()


def start(*arguments):
    pipes = {name: subprocess.PIPE for name in ("stdin", "stdout", "stderr")}
    command = [FABSCOPE, "capture", "--json", "--duration", "60", "--read", "-", *arguments]
    return Running(subprocess.Popen(command, bufsize=0, **pipes), "capturing from")


def nak(psn):
    return craft.roce(craft.bth(0x11, psn=psn) + bytes([0x60, 0, 0, 1]))


@pytest.mark.parametrize("name", ["a.pcap", "a.pcapng", "a.pcap.zst", "a.pcapng.zst"])
@pytest.mark.parametrize("link_type", [craft.ETHERNET, craft.INFINIBAND])
def test_tshark_reads_every_format(tmp_path, name, link_type):
    frame = craft.roce if link_type == craft.ETHERNET else craft.infiniband
    dice = random.Random(1)
    # More than one chunk, and more than one block of zstd.
    traffic = [
        (craft.START * SECOND + psn * 1_000_123, frame(craft.bth(0x0A, psn=psn) + dice.randbytes(16 + psn % 3 * 4)))
        for psn in range(40)
    ] * 800
    path = tmp_path / name
    summary = capture(craft.pcap(traffic, link_type, nanoseconds=True), "--write", path)

    assert summary["files"] == [{"name": str(path), "packets": len(traffic), "bytes": path.stat().st_size}]
    assert path.stat().st_mode & 0o777 == 0o600
    tick = 1000 if link_type == craft.ETHERNET and "pcapng" not in name else 1
    times = [time // tick * tick for time, _ in traffic]
    assert tshark(path, "frame.time_epoch", "frame.len", "infiniband.bth.psn") == [
        f"{time // SECOND}.{time % SECOND:09}\t{len(data)}\t{index % 40}"
        for index, (time, (_, data)) in enumerate(zip(times, traffic))
    ]
    assert flows(path)["packets"] == len(traffic)
    if name.endswith(".zst"):
        subprocess.run(["zstd", "-tq", path], check=True)


def test_with_all_traffic_a_pcap_file_comes_out_as_it_went_in(tmp_path):
    capture(LOSS, "--all-traffic", "--write", tmp_path / "copy.pcap")
    assert (tmp_path / "copy.pcap").read_bytes() == LOSS.read_bytes()


def test_filters_agree_with_tcpdump_and_decode(tmp_path):
    total = len(craft.read_pcap(LOSS))
    expression = "udp port 4791 and len > 100"
    subprocess.run(f"tcpdump -r - -w - '{expression}' <{LOSS} >theirs", shell=True, check=True, cwd=tmp_path)
    summary = capture(LOSS, "--bpf", expression, "--write", tmp_path / "ours.pcap")
    assert craft.read_pcap(tmp_path / "ours.pcap") == craft.read_pcap(tmp_path / "theirs")
    assert 0 < summary["filtered"] == total - summary["written"]

    expression = "infiniband.aeth.syndrome.opcode == nak"
    summary = capture(LOSS, "--filter", expression, "--snap-length", 20, "--write", tmp_path / "naks.pcap")
    assert (summary["written"], summary["filtered"]) == (6, total - 6)
    assert {len(frame) for frame in frames_in(tmp_path / "naks.pcap")} == {20}


def test_headers_only_keeps_no_byte_of_any_payload(tmp_path):
    secret = b"\xee" * 64
    ucx_datagram = craft.bth(0x64) + struct.pack(">II", 0x1EE7A330, 9) + bytes([0, 0, 0, 0x11, 1, 0, 0, 0])
    transports = [craft.bth(0x04), craft.bth(0x0A) + bytes(16), craft.bth(0x64) + bytes(8), ucx_datagram]
    transports += [craft.bth(0xC5), craft.bth(0x10) + bytes(4)]
    ethernet = [wrap(craft.roce(start + secret)) for start in transports for wrap in (bytes, *craft.WRAPPERS.values())]
    ethernet += [
        craft.ethernet(0x0800, craft.ipv4(17, craft.udp(53, secret))),
        craft.ethernet(0x0800, craft.ipv4(6, bytes(12) + b"\x50" + bytes(7) + secret)),
        craft.ethernet(0x0800, craft.ipv4(1, secret)),
        craft.ethernet(0x1234, secret),
    ]
    # The connection manager's private data starts at these offsets.
    infiniband = [craft.infiniband(start + secret, with_grh=True) for start in transports] + [
        craft.mad(0x07, message, bytes(offset) + secret[:56], method=3)
        for message, offset in ((0x10, 140), (0x12, 84), (0x13, 36), (0x14, 8), (0x15, 12), (0x16, 8), (0x77, 0))
    ]
    packets = [(0, frame) for frame in ethernet] + [(1, frame) for frame in infiniband]
    path = tmp_path / "headers.pcapng"
    stream = craft.pcapng(packets, ((craft.ETHERNET, 6), (craft.INFINIBAND, 6)))
    capture(stream, "--all-traffic", "--headers-only", "--write", path)
    assert b"\xee\xee" not in path.read_bytes()
    assert run("decode", "--fields", "frame.len", path).stdout.split() == [str(len(frame)) for _, frame in packets]


def test_headers_only_changes_no_verdict_but_that_of_corruption(tmp_path):
    path = tmp_path / "headers.pcapng"
    for recording in own_captures():
        if "corrupt" not in recording.name:
            capture(recording, "--headers-only", "--write", path)
            assert findings(check(path)) == findings(check(recording)), recording.name
            assert flows(path)["captures"][0]["cut_packets"] == 0


def test_limits_of_count_and_size(tmp_path):
    frames = numbered_frames(500)
    path = tmp_path / "out.pcapng"
    summary = capture(craft.pcap(frames), "--count", 7, "--write", path)
    assert (summary["ended_by"], frames_in(path)) == ("count", frames[:7])
    summary = capture(craft.pcap(frames), "--max-size", "10kB", "--write", path)
    assert summary["ended_by"] == "size" and 9000 < path.stat().st_size <= 10_000
    assert frames_in(path) == frames[: summary["written"]]


def test_the_time_limit_holds_while_the_writer_is_silent(tmp_path):
    running = start("--duration", "0.2", "--write", tmp_path / "none.pcapng")
    running.process.wait(60)
    assert running.summary(None)["ended_by"] == "duration"
    assert frames_in(tmp_path / "none.pcapng") == []


def test_rotation_loses_nothing_and_replaces_nothing(tmp_path):
    frames = numbered_frames(500)
    summary = capture(craft.pcap(frames), "--rotate-size", "10kB", "--write", tmp_path / "job.pcapng")
    parts = sorted(tmp_path.iterdir())
    assert [str(part) for part in parts] == [file["name"] for file in summary["files"]]
    assert parts[0].name == "job-00001.pcapng" and len(parts) == 9
    assert all(part.stat().st_size <= 10_000 and part.stat().st_mode & 0o777 == 0o600 for part in parts)
    assert [frame for part in parts for frame in frames_in(part)] == frames

    summary = capture(craft.pcap(frames), "--rotate-time", "100us", "--keep", 2, "--write", tmp_path / "job.pcapng")
    assert sorted(tmp_path.iterdir()) == [*parts, tmp_path / "job-00013.pcapng", tmp_path / "job-00014.pcapng"]
    assert (summary["written"], summary["files_removed"]) == (500, 3)
    assert frames_in(tmp_path / "job-00014.pcapng") == frames[400:]


def test_drops_of_the_writer_are_carried_on_once(tmp_path):
    packet = craft.infiniband(craft.bth(0x04))
    in_erf = craft.pcap([craft.erf(packet), craft.erf(packet, lost=5, extension=True), craft.erf(packet)], craft.ERF)
    for stream, name in ((in_erf, "a.pcap"), (in_erf, "a.pcapng"), (craft.pcapng([(0, nak(1))], drops=5), "b.pcapng")):
        assert capture(stream, "--write", tmp_path / name)["dropped_at"] == {"upstream": 5, "output": 0}
        assert flows(tmp_path / name)["captures"][0]["dropped_packets"] == 5

    assert capture(LOSS, "--write", tmp_path / "c.pcapng")["dropped"] is None
    assert flows(tmp_path / "c.pcapng")["captures"][0]["dropped_packets"] is None
    assert "drops unknown (upstream unknown" in run("capture", "-r", LOSS, "-w", "/dev/null").stderr


@pytest.mark.parametrize(
    "recording, trigger, cause",
    [
        ("rc_write_loss-at-main", "nak", "NAK (PSN sequence error)"),
        ("rc_rnr", "rnr", "RNR"),
        ("rc_peer_dead", "resend", "RC"),
        ("rc_read_loss", "resend", "read"),
        ("ucx_ud_loss-at-main", "nak", "NACK"),
        ("ucx_ud_loss-at-main", "resend", "UCX"),
        ("cm_reject", "infiniband.mad.attributeid == 0x12", "Reject"),
    ],
)
def test_triggers_fire_on_recorded_faults(tmp_path, recording, trigger, cause):
    summary = capture(CAPTURES / f"{recording}.pcap", "--trigger", trigger, "--write", tmp_path / "out.pcapng")
    (incident,) = summary["incidents"]
    assert cause.lower() in incident["packet"].lower()
    assert incident["trigger"] == (trigger if " " not in trigger else "expression")


def test_triggers_stay_quiet_on_every_healthy_recording(tmp_path):
    healthy = [path for path in own_captures() if not check(path)["findings"]]
    assert len(healthy) > 15
    for recording in healthy:
        summary = capture(recording, "--trigger", "nak,rnr,resend", "--write", tmp_path / "out.pcapng")
        assert (summary["incidents"], summary["written"]) == ([], 0), recording.name
    assert frames_in(tmp_path / "out.pcapng") == []


def test_the_recorder_writes_what_came_before_and_after_each_incident(tmp_path):
    frames = numbered_frames(6000, size=1000)
    frames[2500], frames[2550], frames[5000] = nak(1), nak(2), nak(3)
    arguments = ["--trigger", "nak", "--before", "1MB", "--after", "100us", "--write", tmp_path / "night.pcapng"]
    summary = capture(craft.pcap(frames), *arguments, "--incidents", 0)

    first, second = (tmp_path / f"night-0000{number}.pcapng" for number in (1, 2))
    assert [incident["file"] for incident in summary["incidents"]] == [str(first), str(second)]
    for path, trigger in ((first, 2500), (second, 5000)):
        kept = frames_in(path)
        assert kept == frames[trigger + 101 - len(kept) : trigger + 101]
        assert 950_000 < sum(map(len, kept[:-101])) <= 1_000_000
    assert summary["packets"] == 6000

    summary = capture(craft.pcap(frames), *arguments)
    assert summary["ended_by"] == "incidents" and frames_in(tmp_path / "night.pcapng") == frames_in(first)


@pytest.mark.parametrize("limit", ["--count 1", "--count 21", "--max-size 50kB", "--max-size 50kB --rotate-size 4kB"])
def test_a_limit_below_the_history_costs_the_oldest_packets_and_never_the_trigger(tmp_path, limit):
    frames = numbered_frames(1000, size=1000)
    frames[500] = nak(1)
    summary = capture(craft.pcap(frames), "--trigger", "nak", *limit.split(), "--write", tmp_path / "out.pcapng")
    kept = [frame for path in sorted(tmp_path.iterdir()) for frame in frames_in(path)]
    before = kept.index(nak(1))
    assert kept == frames[500 - before :][: summary["written"]] and len(kept) // 4 <= before <= len(kept) // 2


def test_a_limit_with_no_room_for_the_trigger_is_a_failure(tmp_path):
    stream = craft.pcap(numbered_frames(3, size=4000))
    arguments = ["--trigger", "infiniband.bth.psn == 2", "--max-size", "2kB", "--write", tmp_path / "out.pcapng"]
    assert "no room for the packet that fired" in capture(stream, *arguments, status=1)["error"]


def test_a_recorder_that_is_started_again_spares_what_it_caught(tmp_path):
    path = tmp_path / "night.pcapng"
    for frames in (numbered_frames(1), [nak(1)], [nak(2)]):
        summary = capture(craft.pcap(frames), "--trigger", "nak", "--write", path)
    second = tmp_path / "night-00001.pcapng"
    assert sorted(tmp_path.iterdir()) == [second, path] and summary["incidents"][0]["file"] == str(second)
    assert (frames_in(path), frames_in(second)) == ([nak(1)], [nak(2)])


def test_check_does_not_blame_the_fabric_for_the_gap_between_incidents(tmp_path):
    frames = [craft.roce(craft.bth(0x24, psn=psn) + bytes(1000)) for psn in range(5000)]
    stream = craft.pcapng([(0, frame) for frame in frames], drops=0)
    trigger = "infiniband.bth.psn in {1500, 4000}"
    capture(stream, "-t", trigger, "--before", "1MB", "--after", "10ms", "--incidents", 2, "-w", tmp_path / "n.pcapng")
    first, second = sorted(tmp_path.iterdir())
    assert findings(check(first, second)) == ["info capture-gaps"]
    assert findings(check(second)) == []


def test_sigusr1_fires_the_recorder(tmp_path):
    running = start("--trigger", "signal", "--after", "0", "--write", tmp_path / "out.pcapng")
    frames = numbered_frames(3000)
    # More than the pipe holds, so most of it has been read when this returns.
    running.process.stdin.write(craft.pcap(frames))
    running.process.send_signal(signal.SIGUSR1)
    running.process.wait(60)
    summary = running.summary(None)
    assert (summary["ended_by"], summary["incidents"][0]["trigger"]) == ("incidents", "signal")
    assert summary["written"] > 1000 and frames_in(tmp_path / "out.pcapng") == frames[: summary["written"]]


def test_decode_shows_each_packet_as_it_comes():
    running = start("--write", "-")
    with subprocess.Popen([FABSCOPE, "decode", "-"], stdin=running.process.stdout, stdout=subprocess.PIPE) as decode:
        for psn, frame in enumerate(numbered_frames(3)):
            running.process.stdin.write(craft.pcap([frame])[24 if psn else 0 :])
            read_until(decode.stdout, f"psn {psn}")
        running.process.terminate()
    assert decode.returncode == 0
    assert running.summary(None)["written"] == 3


def test_a_closed_pipe_ends_it_quietly_even_when_nothing_comes():
    running = start("--write", "-")
    running.process.stdin.write(craft.pcap(numbered_frames(1)))
    running.process.stdout.read(1)
    running.process.stdout.close()
    running.process.wait(60)
    summary = summary_of(running.process.stderr.read())
    assert (running.process.returncode, summary["ended_by"], summary["error"]) == (0, "closed-pipe", None)


def test_a_stuck_reader_does_not_keep_a_signal_from_ending_it(tmp_path):
    (tmp_path / "in.pcap").write_bytes(craft.pcap(numbered_frames(4000, size=1000)))
    command = [FABSCOPE, "capture", "--json", "-r", tmp_path / "in.pcap", "-w", "-"]
    running = Running(subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE), "capturing from")
    stat = Path(f"/proc/{running.process.pid}/stat")
    wait_until(lambda: stat.read_text().split()[2] == "S", "the capture to sleep on the full pipe")
    running.process.terminate()
    running.process.wait(60)
    delivered = running.end()
    summary = summary_of(running.messages.splitlines()[-1])
    assert running.status == 1 and "stopped reading" in summary["error"]
    assert flows("-", stdin=delivered)["packets"] == summary["written"] and summary["dropped_at"]["output"] > 0


def test_a_stuck_reader_does_not_outlast_the_time_limit(tmp_path):
    (tmp_path / "in.pcap").write_bytes(craft.pcap(numbered_frames(4000, size=1000)))
    command = [FABSCOPE, "capture", "--json", "-r", tmp_path / "in.pcap", "--duration", "1", "-w", "-"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            process.wait(60)
        finally:
            process.kill()
        summary = summary_of(process.stderr.read().splitlines()[-1])
    # On a very slow machine the time may be over before the pipe is full.
    assert "stopped reading" in summary["error"] if process.returncode else summary["ended_by"] == "duration"


@pytest.mark.parametrize("name", ["a.pcap", "a.pcapng", "a.pcapng.zst"])
def test_a_file_that_can_grow_no_more_stays_valid(tmp_path, name):
    dice = random.Random(2)
    frames = [craft.roce(craft.bth(0x04, psn=psn) + dice.randbytes(1000)) for psn in range(6000)]
    path = tmp_path / name

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (3_000_001, 3_000_001))

    summary = capture(craft.pcap(frames), "--write", path, status=1, preexec_fn=limit)
    assert "File too large" in summary["error"] and summary["files"][0]["bytes"] == path.stat().st_size
    assert summary["written"] > 0 and frames_in(path) == frames[: summary["written"]]
    assert summary["dropped_at"]["output"] > 0
    if "pcapng" in name:
        assert flows(path)["captures"][0]["dropped_packets"] == summary["dropped_at"]["output"]


def test_a_damaged_stream_is_kept_as_far_as_it_can_be(tmp_path):
    frames = numbered_frames(100)
    stream = bytearray(craft.pcap(frames))
    stream[24 + 50 * (16 + len(frames[0])) + 11] = 0xFF
    summary = capture(bytes(stream), "--write", tmp_path / "out.pcap", status=1)
    assert "damaged" in summary["error"] and frames_in(tmp_path / "out.pcap") == frames[:50] + frames[51:]
    assert "not a capture" in capture(b"hello, this is some text", "-w", tmp_path / "out.pcap", status=1)["error"]


@pytest.mark.parametrize(
    "arguments, words",
    [
        ("-r -", "--write"),
        ("-r - -i lo -w out", "only one of"),
        ("-r - -w out --bpf (", "--bpf"),
        ("-r - -w out --filter (", "--filter"),
        ("-r - -w out --trigger nack", "expected nak, resend, rnr"),
        ("-r - -w out --after 1s", "need a --trigger"),
        ("-r - -w out --keep 3", "--keep needs"),
        ("-r - -w - --rotate-size 1MB", "a file's name"),
        ("-r - -w out.gz", "only zstd"),
        ("-r - -w out --count 0", "--count"),
        ("-r - -w out --duration 0", "--duration"),
        ("-r - -w out --direction rx", "which way"),
        ("-r - -w out --firmware", "need --device"),
        ("--detach", "--device"),
    ],
)
def test_bad_usage_is_named_and_touches_nothing(tmp_path, arguments, words):
    result = run("capture", *arguments.split(), cwd=tmp_path)
    assert result.returncode == 2 and words in result.stderr
    assert not list(tmp_path.iterdir())
