"""check --local, on saved trees and on Soft-RoCE."""

import json
import os
import shutil
import subprocess

import pytest

from machine_model import Machine
from store_model import series
from tool import CORPUS, FABSCOPE, ROOT, check, findings, run, validate


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


def port(index, **files):
    return {f"mlx5_{index}/ports/1/{name.replace('__', '/')}": value for name, value in files.items()}


@pytest.mark.parametrize(
    "changes, expected",
    [
        ({}, []),
        (port(1, state="1: DOWN", phys_state="2: Polling", counters__link_downed=1), ["critical port-down"]),
        (port(1, state="2: INIT"), ["critical subnet-manager"]),
        (port(1, rate="2.5 Gb/sec (1X SDR)", counters__symbol_error=10**6), ["critical link-degraded"]),
        (port(1, rate="100 Gb/sec (2X HDR)"), ["warning link-degraded"]),
        ({"mlx5_1/device/current_link_width": 8}, ["warning host-config"]),
        ({"mlx5_1/device/max_link_speed": "32.0 GT/s PCIe"}, ["info host-config"]),
        (port(2, gids__1="::"), ["warning host-config"]),
        ({"../net/eth3/mtu": 1500}, ["warning host-config"]),
        (port(0, counters__symbol_error=50, hw_counters__packet_seq_err=50), ["warning link-errors"]),
        (port(0, counters__link_downed=4), ["warning link-flapping"]),
        (port(2, hw_counters__packet_seq_err=5000, counters__port_xmit_packets=10**6), ["warning packet-loss"]),
        (port(2, hw_counters__packet_seq_err=50, counters__port_xmit_packets=10**9), []),
        (port(2, hw_counters__out_of_buffer=500), ["warning receiver-not-ready"]),
        (port(2, hw_counters__rp_cnp_handled=10**5, counters__port_xmit_packets=10**6), ["warning congestion"]),
        (port(2, hw_counters__rx_prio3_pause_duration=10**9), ["warning pause-storm"]),
        (port(2, hw_counters__tx_pause_storm_error_events=1), ["critical pause-storm"]),
        (port(0, counters__port_xmit_wait=10**9), ["info congestion"]),
        (port(0, counters__symbol_error="N/A (no PMA)"), []),
    ],
)
def test_one_change_is_one_finding(machine, changes, expected):
    assert machine.check()["status"] == "ok"
    for name, value in changes.items():
        machine.write(name, value)
    verdict = machine.check()
    # How fast the errors came depends on how soon the second run follows.
    assert [each.replace("critical link-errors", "warning link-errors") for each in findings(verdict)] == expected
    assert all(each["hosts"] == ["gpu7"] for each in verdict["findings"])


@pytest.mark.parametrize("driver, expected", [("mlx5_core", ["info congestion"]), ("hfi1", [])])
def test_omni_path_counts_its_traffic_in_words_twice_as_long(machine, driver, expected):
    (machine.folder / "class/infiniband/mlx5_0/device/driver").symlink_to(driver)
    machine.check()
    for name, value in port(0, counters__port_xmit_wait=10**9, counters__port_xmit_data=6 * 10**9).items():
        machine.write(name, value)
    assert findings(machine.check()) == expected


def test_old_totals_and_a_cleared_counter_are_no_rise(machine):
    machine.write("mlx5_0/ports/1/counters/symbol_error", 5000)
    assert machine.check()["findings"] == machine.check()["findings"] == []
    machine.write("mlx5_0/ports/1/counters/symbol_error", 0)
    assert machine.check()["findings"] == []


def test_an_adapter_that_vanishes_stays_missed(machine):
    machine.check()
    shutil.rmtree(machine.folder / "class/infiniband/mlx5_3")
    assert findings(machine.check()) == findings(machine.check()) == ["critical port-down"]


def test_a_second_port_that_never_had_a_cable_is_a_note(machine):
    machine.write("mlx5_0/ports/2/state", "1: DOWN")
    assert findings(machine.check()) == ["info port-down"]


def test_a_file_that_is_not_our_state_is_left_alone(machine):
    (machine.folder / "state").write_text("precious\n")
    assert machine.check()["status"] == "unknown"
    assert (machine.folder / "state").read_text() == "precious\n"


def test_odd_trees_neither_hang_nor_pass(machine):
    os.mkfifo(machine.folder / "class/infiniband/mlx5_0/ports/1/counters/pipe")
    assert "1 counter cannot be read" in str(machine.check()["coverage"])
    assert check("--sysfs", machine.folder / "class" / "net")["status"] == "unknown"
    assert "is not a folder" in run("check", "--sysfs", machine.folder / "nowhere").stderr


@pytest.mark.skipif(not CORPUS.exists(), reason="the public corpus is not beside this checkout")
@pytest.mark.parametrize(
    "name, ports, expected",
    [
        ("gpud-h100", 9, ["warning counter-saturated"]),
        ("node_exporter", 3, ["info counter-saturated"]),
        ("procfs", 4, []),
    ],
)
def test_public_trees(name, ports, expected):
    verdict = check("--sysfs", CORPUS / "sysfs" / name)
    assert (verdict["coverage"]["examined"]["local_ports"], findings(verdict)) == (ports, expected)


@pytest.mark.lab
def test_soft_roce(tmp_path):
    local = f"{FABSCOPE} check --local --state state --json"
    script = f"""
        ulimit -l unlimited; {local} >well
        {FABSCOPE} check 2>plain
        record="{FABSCOPE} record --local --store /tmp/host.db --count 1"
        $record; timeout 100 ibv_rc_pingpong -d rxe0 -g 1 -n 20 &
        until ibv_rc_pingpong -d rxe0 -g 1 -n 20 127.0.0.1 || ! kill -0 $!; do sleep 0.2; done; wait
        $record; cp /tmp/host.db .; cat /sys/class/infiniband/rxe0/ports/1/hw_counters/sent_pkts >sent
        ulimit -l 64; SLURMD_NODENAME=n {local} >limited; ulimit -l unlimited
        ip link set eth0 down; ip link set eth0 up; ip link set veth1 down
        is() {{ grep -q $2 /sys/class/infiniband/$1/ports/1/state; }}
        for _ in $(seq 300); do is rxe0 ACTIVE && is rxe1 DOWN && is rxe2 DOWN && break; sleep 0.2; done
        {local} >unwell; true
    """
    subprocess.run(
        [ROOT / "lab" / "rdma-vm", "--veth", "--", "bash", "-c", script], cwd=tmp_path, check=True, timeout=400
    )
    well, limited, unwell = (
        validate(json.loads((tmp_path / name).read_text()), "check") for name in ("well", "limited", "unwell")
    )
    assert (well["status"], well["coverage"]["examined"]["local_ports"]) == ("ok", 3)
    assert findings(limited) == ["warning host-config"]
    assert [each["ports"][0]["name"] for each in unwell["findings"] if each["kind"] == "port-down"] == ["rxe1", "rxe2"]
    assert "RoCE has no subnet to query. 'fabscope check --local'" in (tmp_path / "plain").read_text()
    assert series(tmp_path / "host.db", "rxe0", 1, "sent_pkts") == [int((tmp_path / "sent").read_text())] != [0]
