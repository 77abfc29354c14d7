"""What `collect` asks drivers and mlxlink, which fakes answer. A made-up tree is mounted on /sys."""

import json
import os
import shutil
import struct
import subprocess

import pytest

from collected import listed, port_of, snapshots_in, unread_in
from host_model import Host, link, write
from tool import BUILD, CORPUS, FABSCOPE, check

pytestmark = pytest.mark.lab

READ_ONLY = "--json --show_module --show_counters"
MLXLINK = {
    "Operational Info": {"State": "Active", "Speed": "IB-NDR", "Width": "4x", "FEC": "Standard_RS-FEC - (544,514)"},
    "Supported Info": {"Enabled Link Speed": "0x000000c0 (NDR,HDR)", "Supported Cable Speed": "0x000000c0 (NDR,HDR)"},
    "Troubleshooting Info": {"Status Opcode": "0", "Recommendation": "No issue was observed"},
    "Module Info": {"Vendor Part Number": "P1", "Vendor Serial Number": "S1", "Tx Power Current [dBm]": "1.5 [-5..4]"},
    "Physical Counters and BER Info": {
        "Time Since Last Clear [Min]": "600.0",
        "Raw Physical BER": "3E-4",
        "Effective Physical BER": "2E-9",
        "Link Down Counter": "7",
    },
}


def collect(folder, *options, setup=":"):
    """In namespaces of its own, with only the programs in `folder`. Gives the snapshot, also in the file `out`."""
    run = f"exec env PATH={folder} LD_PRELOAD={BUILD}/lib/fake_driver.so {FABSCOPE} collect {' '.join(options)} >out"
    command = ["unshare", "--net", "--mount", "sh", "-ec", f"{setup}; mount --bind sys /sys; {run}"]
    subprocess.run(command, cwd=folder, check=True, timeout=60, env={"PATH": os.environ["PATH"] + ":/usr/sbin"})
    [snapshot] = snapshots_in((folder / "out").read_text())
    return snapshot


def attribute(kind, value):
    return struct.pack("=HH", 4 + len(value), kind) + value + bytes(-len(value) % 4)


def dcb_settings(pfc):
    table = b"".join(attribute(1, struct.pack("=BBH", 5, dscp // 8, dscp)) for dscp in range(64))
    return attribute(2, bytes([8, pfc]) + bytes(134)) + attribute(3, table)


def qsfp(serial, microwatts):
    memory = bytearray(640)
    memory[0] = memory[128] = 0x11
    memory[34:42] = struct.pack(">4H", 10000, microwatts * 10, 10000, 10000)
    memory[196 : 196 + len(serial)] = serial
    memory[191], memory[223] = sum(memory[128:191]) % 256, sum(memory[192:223]) % 256
    memory[560:564] = struct.pack(">2H", 20000, 1000)
    return memory


def test_a_bond_has_its_members_qos_and_the_module_with_the_least_light(tmp_path):
    host = Host(tmp_path)
    adapter = host.add("mlx5_bond_0", ethernet=True)
    bond = host.interface(host.sys / "devices/virtual", "bond0")
    write(bond, bonding__mode="802.3ad 4")
    adapter.port.set_gids(True, interface="bond0")
    for name, light in ("a", 900), ("b", 10), ("c", 800):
        link(bond / f"lower_{name}", host.interface(adapter.device, name))
        (tmp_path / f"{name}.dcb").write_bytes(dcb_settings(0x08))
        (tmp_path / f"{name}.module").write_bytes(qsfp(name.encode(), light))
    snapshot = collect(tmp_path)
    port = port_of(snapshot, "mlx5_bond_0")
    assert port["qos"] == {
        "trust": "dscp",
        "pfc_mask": 8,
        "dscp_priorities": "".join(str(dscp // 8) for dscp in range(64)),
        "sent_packets": [3 * priority for priority in range(8)],
    }
    assert port["fec"] == {"code": "rs-528"}
    assert (port["bond_mode"], port["cable"]["serial_number"]) == ("802.3ad", "b")
    assert not unread_in(snapshot).keys() & {"qos", "fec", "modules"}
    assert "module-alarm" in [finding["kind"] for finding in check(tmp_path / "out")["findings"]]


def test_the_kernel_takes_the_requests_and_a_driver_without_answers_is_named_once(tmp_path):
    Host(tmp_path).rails(2, ethernet=True)
    snapshot = collect(tmp_path, setup="ip link add en1f0p1 type veth peer name en2f0p1")
    reasons = unread_in(snapshot)
    assert len(listed(snapshot, "unread")) == len(reasons)
    assert reasons["qos"] == "the driver of en1f0p1 does not report PFC"
    assert reasons["fec"] == "the driver of en1f0p1 does not report it"
    assert reasons["modules"] == "the kernel or the driver of en1f0p1 cannot read its module"


def fake_program(folder, name, first=":"):
    """It notes its arguments in `calls`, and prints `reply`."""
    (folder / "reply").write_text(json.dumps({"result": {"output": MLXLINK}, "status": {"code": 1}}, indent=1))
    (folder / name).write_text(f'#!/bin/sh\necho {name} "$@" >>calls\n{first}\n{shutil.which("cat")} reply; exit 1\n')
    (folder / name).chmod(0o755)


def calls_in(folder):
    return sorted((folder / "calls").read_text().splitlines())


def test_mlxlink_reads_each_physical_port_and_only_when_asked(tmp_path):
    host = Host(tmp_path)
    host.virtual_function(host.rails(2)[0], 2)
    fake_program(tmp_path, "mlxlink")
    fake_program(tmp_path, "mstlink")
    assert "--mlxlink" in unread_in(collect(tmp_path))["modules"] and not (tmp_path / "calls").exists()

    snapshot = collect(tmp_path, "--mlxlink")
    histogram = "--rx_fec_histogram --show_histogram"
    assert calls_in(tmp_path) == [f"mlxlink -d 000{bus}:03:00.0 {READ_ONLY} {histogram}" for bus in (1, 2)]
    port = port_of(snapshot, "mlx5_1")
    assert (port["fec"]["code"], port["best_rate"]["speed"], port["cable"]["serial_number"]) == ("rs-544", "NDR", "S1")
    assert (port["physical"]["bit_error_rates"]["raw"], port["counters"]["link_downed"]) == (3e-4, 0)
    assert not unread_in(snapshot).keys() & {"mlxlink", "modules"}
    assert "link-errors" in [finding["kind"] for finding in check(tmp_path / "out")["findings"]]


def test_an_old_mstlink_is_asked_again_without_the_histogram(tmp_path):
    Host(tmp_path).add()
    fake_program(tmp_path, "mstlink", 'case "$*" in *histogram*) echo "-E- failed to parse arguments"; exit 1;; esac')
    assert port_of(collect(tmp_path, "--mlxlink"), "mlx5_0")["cable"]["serial_number"] == "S1"
    assert calls_in(tmp_path)[0] == f"mstlink -d 0001:03:00.0 {READ_ONLY}"


@pytest.mark.parametrize(
    "script, reason",
    [
        (None, "neither mlxlink nor mstlink is in PATH"),
        (r"printf '\033[31m\n-E- Failed to open device\033[0m\n' >&2; exit 1", "Failed to open device"),
        ("""echo '{"result": {"output": {"Operational Info": {'; exit""", "its JSON is cut short or damaged"),
    ],
)
def test_a_failure_of_mlxlink_is_in_the_snapshot(tmp_path, script, reason):
    Host(tmp_path).rails(2)
    if script:
        fake_program(tmp_path, "mlxlink", script)
    assert unread_in(collect(tmp_path, "--mlxlink"))["mlxlink"] == f"mlx5_0: {reason}"


def test_mlxlinks_output_from_hardware(tmp_path):
    samples = [path for path in CORPUS.glob("tools/mlxlink-json/*.json") if '"Operational Info"' in path.read_text()]
    if not samples:
        pytest.skip("the public corpus is not beside this checkout")
    Host(tmp_path).add()
    fake_program(tmp_path, "mlxlink")
    for path in samples:
        shutil.copyfile(path, tmp_path / "reply")
        snapshot = collect(tmp_path, "--mlxlink")
        assert "mlxlink" not in unread_in(snapshot) and port_of(snapshot, "mlx5_0")["physical"], path.name
