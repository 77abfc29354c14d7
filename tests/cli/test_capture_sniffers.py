"""The two hardware sources and the ibdump drop-in, against fakes that enforce the order of calls."""

import os
import signal
import struct
import subprocess
import time

import capture_lab
import craft
import pytest
from capture_lab import Adapter, frames_in, numbered_frames, summary_of
from tool import FABSCOPE, flows, run, wait_until

pytestmark = pytest.mark.lab

SET_UP = ["alloc_pd", "create_cq", "reg_mr", "create_qp", "init", "rtr"]
TEAR_DOWN = ["destroy_qp", "destroy_cq", "dereg_mr", "dealloc_pd", "close"]
ATTACH = ["unlock", "attach_rx", "unlock", "attach_tx"]
DETACH = ["unlock", "detach_rx", "unlock", "detach_tx", "mclose"]
FIRMWARE = ["--device", "mlx5_0", "--firmware", "--write", "out.pcapng"]


@pytest.fixture
def lab(tmp_path):
    with capture_lab.machine(tmp_path) as machine:
        yield machine


def packets(count, size=64, **addresses):
    return [craft.infiniband(craft.bth(0x04, psn=psn) + bytes([psn % 251]) * size, **addresses) for psn in range(count)]


def names(adapter):
    return [line.split()[0] for line in adapter.calls()]


def capture(lab, adapter, *arguments, **settings):
    return lab.run(*adapter.environment(**settings), FABSCOPE, "capture", "--json", "--duration", 60, *arguments)


def ibdump(lab, adapter, *arguments, **settings):
    return lab.run(*adapter.environment(**settings), "timeout", 60, FABSCOPE, "ibdump", *arguments)


def erf_records(path):
    """Each as (type, flags, lost, packet), once its lengths are found to agree."""
    records = []
    for _, record in craft.read_pcap(path):
        kind, flags, size, lost, length = struct.unpack(">BBHHH", record[8:16])
        packet = record[18 if kind == 2 else 16 :]
        assert (size, length) == (len(record), len(packet))
        records.append((kind, flags, lost, packet))
    return records


@pytest.mark.parametrize("device, clock", [("mlx4_0", "adapter"), ("mlx4_1", "host"), ("mlx5_1", "adapter")])
def test_the_verbs_sniffer_goes_round_its_buffers_in_order(lab, tmp_path, device, clock):
    frames = numbered_frames(1000) if device == "mlx5_1" else packets(1000)
    adapter = Adapter(tmp_path, [(craft.START * 10**9 + index * 1002, frame) for index, frame in enumerate(frames)])
    started = time.time()
    result = capture(lab, adapter, "-d", device, "--buffer", "1MB", "-c", 1000, "-w", "out.pcap", delay_ms=150)
    summary = summary_of(result.stdout)

    assert names(adapter) == ["open", *SET_UP, "create_flow", "destroy_flow", *TEAR_DOWN]
    assert f"capturing on {device}:1 with the verbs sniffer, by the {clock}'s clock" in result.stderr
    assert "fell 128 packets behind" in result.stderr
    assert (summary["dropped"], summary["dropped_at"]) == (None, {"adapter": None, "output": 0})
    times = run("decode", "-e", "frame.time_relative,frame.time_epoch", tmp_path / "out.pcap").stdout.split()
    if device == "mlx5_1":
        assert frames_in(tmp_path / "out.pcap") == frames and times[-2] in ("0.001000000", "0.001001000")
    else:
        assert erf_records(tmp_path / "out.pcap") == [(21, 4, 0, frame) for frame in frames]
    if device == "mlx4_0":
        assert times[::2] == [f"0.{index * 1002:09}" for index in range(1000)]
    assert started < float(times[1]) < time.time()


def test_an_adapter_that_will_not_stamp_in_ticks_leaves_it_to_the_host(lab, tmp_path):
    adapter = Adapter(tmp_path, numbered_frames(3))
    result = capture(lab, adapter, "-d", "mlx5_1", "-c", 3, "-w", "out.pcap", fault="real_time_only")
    assert "by the host's clock" in result.stderr and frames_in(tmp_path / "out.pcap") == numbered_frames(3)
    assert names(adapter).count("create_cq") == names(adapter).count("destroy_cq") == 2


def test_a_sniffer_gives_up_root_and_its_file_claims_no_count(lab, tmp_path):
    adapter = Adapter(tmp_path, packets(10))
    running = lab.capture("-d", "mlx4_0", "-w", "out.pcapng", under=adapter.environment())
    wait_until(lambda: flows(tmp_path / "out.pcapng")["packets"] == 10, "the packets")
    assert running.identity() == {(65534, 0)}
    assert running.summary()["written"] == 10 and "warning" not in running.messages
    assert flows(tmp_path / "out.pcapng")["captures"][0]["dropped_packets"] is None


@pytest.mark.parametrize(
    "fault, words",
    [
        ("open", "cannot open mlx4_0"),
        ("old_firmware", "2.9.1000 cannot sniff"),
        ("alloc_pd", "protection domain"),
        ("create_cq", "completion queue"),
        ("reg_mr", "CAP_IPC_LOCK"),
        ("create_qp", "CAP_NET_RAW"),
        ("init", "INIT"),
        ("rtr", "RTR"),
        ("create_flow", "log_num_mgm_entry_size=-1"),
    ],
)
def test_each_failure_to_start_is_named_and_undone(lab, tmp_path, fault, words):
    adapter = Adapter(tmp_path, packets(1))
    result = capture(lab, adapter, "-d", "mlx4_0", "-w", "out.pcap", fault=fault)
    assert result.returncode == 1 and words in result.stderr and not (tmp_path / "out.pcap").exists()
    done = [line.split()[0] for line in adapter.calls() if not line.endswith("failed")]
    for made, undone in zip(["create_qp", "create_cq", "reg_mr", "alloc_pd", "open"], TEAR_DOWN):
        assert (made in done) == (undone in done)


def test_a_packet_too_long_for_the_buffers_and_an_adapter_that_fails(lab, tmp_path):
    adapter = Adapter(tmp_path, numbered_frames(3) + numbered_frames(1, size=9000))
    summary = summary_of(capture(lab, adapter, "-d", "mlx5_1", "-w", "out.pcap").stdout)
    assert "jumbo" in summary["error"] and frames_in(tmp_path / "out.pcap") == numbered_frames(3)
    summary = summary_of(capture(lab, adapter, "-d", "mlx5_1", "--jumbo", "-w", "out.pcap", fault="fatal_event").stdout)
    assert "catastrophic" in summary["error"] and summary["written"] == 4
    assert names(adapter)[-6:] == ["destroy_flow", *TEAR_DOWN]


def test_direction_and_bpf_on_a_sniffer(lab, tmp_path):
    # The port has the LIDs 4 and 5.
    adapter = Adapter(tmp_path, packets(2, slid=5) + packets(3, slid=6) + packets(1, slid=0xFFFF))
    for arguments, written in (["--direction", "tx"], 3), (["--direction", "rx"], 4), (["-f", "link[7] = 6"], 3):
        result = capture(lab, adapter, "-d", "mlx4_1", *arguments, "--duration", "1ms", "-w", "out.pcap")
        assert [summary_of(result.stdout)[key] for key in ("written", "packets")] == [written, 6]

    ours = numbered_frames(2)
    (adapter.folder / "traffic").write_bytes(craft.pcap([*ours, ours[0][:6] + bytes(6) + ours[0][12:]]))
    capture(lab, adapter, "-d", "mlx5_1", "--direction", "tx", "--duration", "1ms", "-w", "out.pcap")
    assert frames_in(tmp_path / "out.pcap") == ours


@pytest.mark.parametrize("hardware_id", [0x20D, 0x21E])
def test_the_firmware_sniffer(lab, tmp_path, hardware_id):
    adapter = Adapter(tmp_path, packets(100))
    summary = summary_of(capture(lab, adapter, *FIRMWARE, "-c", 100, id=hardware_id).stdout)
    assert names(adapter) == ["open", "mopen", "read_id", *SET_UP, *ATTACH, *DETACH, *TEAR_DOWN]
    assert (summary["source"]["method"], flows(tmp_path / "out.pcapng")["packets"]) == ("firmware", 100)


@pytest.mark.parametrize(
    "arguments, version, settings, words",
    [
        ([], "4.21.0", {}, "give --firmware"),
        (["--firmware"], "4.37.0", {}, "mstflint 4.37 has not been checked"),
        (["--firmware"], "4.9.0", {}, "mstflint 4.9 has not been checked"),
        (["--firmware"], "", {}, "cannot tell mstflint's version"),
        (["--firmware"], "4.21.0", {"fault": "layout"}, "in an unknown way"),
        (["--firmware"], "4.21.0", {"fault": "mopen"}, "cannot open 0000:04:00.0"),
        (["--firmware"], "4.21.0", {"fault": "read_id"}, "cannot read the hardware id"),
        (["--firmware"], "4.21.0", {"id": 0x216}, "0x216 is not one"),
    ],
)
def test_nothing_is_written_to_the_adapter_unless_all_is_known(lab, tmp_path, arguments, version, settings, words):
    adapter = Adapter(tmp_path, packets(1), version)
    result = capture(lab, adapter, "-d", "mlx5_0", *arguments, "-w", "out.pcap", **settings)
    assert result.returncode == 1 and words in result.stderr
    assert not set(ATTACH) & set(names(adapter))


def test_the_real_mstflint_passes_the_checks_of_version_and_layout(lab, tmp_path):
    # It gets as far as looking for an adapter that no machine has.
    under = [word for word in Adapter(tmp_path, []).environment() if not word.startswith("FABSCOPE_MSTFLINT")]
    result = lab.run(*under, FABSCOPE, "ibdump", "-d", "mlx5_0", "--firmware", "-m", tmp_path / "absent")
    assert result.returncode == 1 and f"mstflint cannot open {tmp_path / 'absent'}" in result.stderr


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGALRM", "SIGSEGV", "SIGKILL"])
def test_every_signal_detaches_the_firmware_sniffer(lab, tmp_path, name):
    adapter = Adapter(tmp_path, packets(5))
    running = lab.capture(*FIRMWARE, under=["prlimit", "--core=0", *adapter.environment()])
    assert adapter.is_attached() and running.identity() == {(65534, 0)}
    # As a terminal or a service manager does, to every process of the job.
    if name != "SIGKILL":
        os.kill(*running.helpers(), getattr(signal, name))
    running.end(getattr(signal, name))
    assert not adapter.is_attached() and "mclose" in names(adapter)


def test_errors_detach_the_firmware_sniffer(lab, tmp_path):
    adapter = Adapter(tmp_path, packets(5))
    for arguments, fault in ([], "attach_tx"), (["-w", "/dev/full"], ""), ([], "fatal_event"):
        assert capture(lab, adapter, *FIRMWARE[:3], *(arguments or FIRMWARE[3:]), fault=fault).returncode == 1
        assert not adapter.is_attached() and names(adapter)[-6:] == ["mclose", *TEAR_DOWN]


def test_detach_recovers_when_the_helper_was_killed_too(lab, tmp_path):
    adapter = Adapter(tmp_path, packets(5))
    running = lab.capture(*FIRMWARE, "--direction", "tx", under=adapter.environment())
    for arguments in (FIRMWARE, ["-d", "mlx5_0", "--detach"]):
        assert "another capture is using its sniffer" in capture(lab, adapter, *arguments).stderr
    os.kill(*running.helpers(), signal.SIGKILL)
    running.end(signal.SIGKILL)
    assert adapter.is_attached() and "attach_rx" not in names(adapter)

    assert "run 'fabscope capture --device mlx5_0:1 --detach'" in capture(lab, adapter, *FIRMWARE).stderr
    assert capture(lab, adapter, "-d", "mlx5_0", "--detach", fault="detach_tx").returncode == 1
    assert capture(lab, adapter, "-d", "mlx5_0", "--detach").returncode == 0 and not adapter.is_attached()
    assert capture(lab, adapter, *FIRMWARE, "-c", 5).returncode == 0 and adapter.calls()


def test_an_attachment_that_timed_out_is_remembered(lab, tmp_path):
    adapter = Adapter(tmp_path, packets(5))
    for fault in "slow_firmware", "":
        assert "--detach" in capture(lab, adapter, *FIRMWARE, fault=fault).stderr and adapter.is_attached()
    assert "is detached" in capture(lab, adapter, "-d", "mlx5_0", "--detach").stderr and not adapter.is_attached()
    assert "no record of attaching" in capture(lab, adapter, "-d", "mlx5_0", "--detach").stderr


def test_ibdump_through_a_link_has_its_layout_and_its_file(lab, tmp_path):
    adapter = Adapter(tmp_path, packets(20))
    os.symlink(FABSCOPE, tmp_path / "ibdump")
    running = lab.start(*adapter.environment(), "timeout", 60, "./ibdump", "--ib-dev=mlx4_0", ready=None)
    path = tmp_path / "sniffer.pcap"
    wait_until(lambda: path.exists() and path.stat().st_size == 24 + 20 * 122, "the packets")
    output = running.end(signal.SIGINT).decode()

    assert output.startswith(
        "Initiating resources ...\nsearching for IB devices in host\n"
        " ------------------------------------------------\n"
        ' Device                         : "mlx4_0"\n'
        " Physical port                  : 1\n"
        " Link layer                     : Infiniband\n"
        " Dump file                      : sniffer.pcap\n"
        " Sniffer WQEs (max burst size)  : 4096\n"
        " ------------------------------------------------\n\n\nReady to capture (Press ^c to stop):\n\rCaptured: "
    )
    assert output.endswith("\n\nInterrupted (signal 2) - exiting ...\n\n") and running.status == 0
    assert running.messages == "\nCaptured:        20 packets,     1800 bytes\nDropped:   adapter unknown, output 0\n"
    assert path.read_bytes()[:24] == struct.pack("<IHHIIII", 0xA1B2C3D4, 2, 4, 0, 0, 65535, 197)
    assert erf_records(path) == [(21, 4, 0, packet) for packet in packets(20)]
    assert "create_qp 4096" in adapter.calls()


def test_ibdump_in_memory_mode_stops_at_the_packet_that_fills_it(lab, tmp_path):
    adapter = Adapter(tmp_path, packets(100))
    for size, count in (1220, 10), (1221, 11), (12200, 100):
        result = ibdump(lab, adapter, "-d", "mlx4_0", "-M", size, "-b", "0x3", "-j", "-o", "m.pcap")
        assert result.returncode == 0 and result.stdout.endswith("Buffer full ...\n-I- Wrote file m.pcap\n")
        assert [packet for *_, packet in erf_records(tmp_path / "m.pcap")] == packets(count)
    assert f"reg_mr {8 * 16384}" in adapter.calls()


def test_ibdump_with_a_writer_thread_into_a_pipe(lab, tmp_path):
    adapter = Adapter(tmp_path, packets(3000))
    command = ["timeout", 60, FABSCOPE, "ibdump", "-d", "mlx5_0", "--firmware", "-m", "04:00.0", "-Irx", "-p", 9000]
    running = lab.start(*adapter.environment(), *command, "-w", "-", ready=None)
    (tmp_path / "piped").write_bytes(running.process.stdout.read(24 + 3000 * 122))
    running.process.stdout.close()
    assert running.process.wait(60) == 0
    assert [packet for *_, packet in erf_records(tmp_path / "piped")] == packets(3000)
    assert "mopen 04:00.0" in adapter.calls() and "attach_tx" not in names(adapter) and not adapter.is_attached()


def test_ibdump_decapsulates_only_raw_packets_and_puts_ethernet_into_erf(lab, tmp_path):
    (inner,) = packets(1)
    mirrored = struct.pack(">BBHHHHH", 0, 0, 0x0301, 0, 2, 0, 0x1123) + bytes(4) + inner + bytes(2)
    # ibdump takes this one for mirrored, by its destination LID and its partition key.
    look_alike = craft.infiniband(struct.pack(">BBHII", 4, 0, 0x1123, 1, 1) + bytes(64))
    adapter = Adapter(tmp_path, [mirrored, look_alike])
    result = ibdump(lab, adapter, "-d", "mlx4_0", "--decap", "-s", "-T", "-q", "0x11,2", "-M", 244)
    assert erf_records(tmp_path / "sniffer.pcap") == [(21, 5, 0, inner), (21, 4, 0, look_alike)]
    assert result.stdout == "" and "-W- --conti" in result.stderr and "capturing all QPs" in result.stderr

    (adapter.folder / "traffic").write_bytes(craft.pcap(numbered_frames(1)))
    ibdump(lab, adapter, "-d", "mlx5_1", "--erf", 1, "-M", 1)
    assert erf_records(tmp_path / "sniffer.pcap") == [(2, 4, 0, *numbered_frames(1))]
    command = ["tshark", "-r", tmp_path / "sniffer.pcap", "-T", "fields", "-e", "infiniband.bth.destqp"]
    assert subprocess.run(command, capture_output=True, text=True).stdout == "0x123456\n"


def test_ibdump_refuses_as_ibdump_does(lab, tmp_path):
    adapter = Adapter(tmp_path, [])
    for arguments, status, words in [
        ("-h", 0, "--max-burst"),
        ("-v", 0, "ibdump, fabscope"),
        ("-L", 1, "Usage:"),
        ("stray", 1, "Usage:"),
        ("-b 1x", 1, "Usage:"),
        ("-I up", 1, "-E- Bad parameter for direction flag"),
        ("--erf 2", 1, "Expected 0 or 1"),
        ("-M 1 -p 1", 1, "simultaneously"),
        ("-q 1,x", 255, '"x" is not a numerical value'),
        ("-q " + ",".join("1" * 17), 255, "Too many csv elements"),
        ("--a0-mode", 1, "only ConnectX-2"),
        ("-d mlx4_0 --erf 0", 255, "without an ERF header"),
        ("-d mlx4_0 -b 16", 1, "at most 32,768 receive buffers"),
        ("-d mlx4_0 -i 2", 1, "-E- failed to create resources"),
        ("-d mlx5_0", 1, "give --firmware"),
    ]:
        result = ibdump(lab, adapter, *arguments.split())
        assert result.returncode == status and words in result.stdout + result.stderr, arguments
    assert not (tmp_path / "sniffer.pcap").exists() and adapter.calls()
