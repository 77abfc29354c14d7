"""The output of tools on real hosts, against what the corpus's TRUTH.md says of it."""

import json

import pytest
from tool import CORPUS, check

TOOLS = CORPUS / "tools"
pytestmark = pytest.mark.skipif(not TOOLS.is_dir(), reason="the public corpus is not beside this checkout")


def verdict_of(pattern):
    [path] = TOOLS.glob(pattern)
    return check(path)


def faults(verdict):
    return [finding for finding in verdict["findings"] if finding["severity"] != "info"]


def words(verdict):
    return json.dumps(verdict["findings"]).lower()


@pytest.mark.parametrize(
    "pattern, ports",
    [("ibstat/*all.active*", 12), ("ibstat/*some.down.0*", 12), ("ibstat/lenovo-edr*", 1), ("ibstat/mixed-9*", 9),
     ("ibstatus/azure*", 2), ("ibv_devinfo/gillon*", 2), ("mlxlink-json/*400g-dr4*", 1),
     ("mlxlink-json/*400g-fec*", 1), ("mlxlink-json/doca*", 2), ("mlxlink-text/mi-*", 1), ("ethtool-m/newrush*", 1),
     ("ethtool-S/*i40e*", 1)],
)
def test_healthy_ports(pattern, ports):
    verdict = verdict_of(pattern)
    assert verdict["status"] == "ok" and verdict["coverage"]["examined"]["local_ports"] == ports


@pytest.mark.parametrize(
    "pattern, adapters", [("lspci/gpud*", 12), ("lspci/*asus*", 1), ("lspci/*puget*", 1), ("mlxlink-json/*pcie*", 1)]
)
def test_healthy_pcie_links(pattern, adapters):
    verdict = verdict_of(pattern)
    assert verdict["status"] == "ok" and not verdict["findings"]
    assert verdict["coverage"]["examined"]["local_adapters"] == adapters


@pytest.mark.parametrize(
    "name, total",
    [("gillon-mlx4", "rx_errors 1"), ("showmax-bnxt", "link_down_events 2"), ("showmax-bnxt-2", "link_down_events 4")],
)
def test_harmless_totals_are_one_note(name, total):
    verdict = verdict_of(f"ethtool-S/{name}.txt")
    assert verdict["status"] == "ok" and len(verdict["findings"]) == 1 and total in words(verdict)


def test_two_rails_are_down():
    found = faults(verdict_of("ibstat/*polling*"))
    assert sorted(finding["summary"].split(":")[0] for finding in found) == ["mlx5_11", "mlx5_5"]


def test_an_adapter_that_cannot_be_read_does_not_hide_the_others():
    verdict = verdict_of("ibstat/*ibpanic*")
    [finding] = faults(verdict)
    assert "mlx5_8 cannot be read" in finding["summary"] and "active at 200 gb/s" in words(verdict)
    assert verdict["coverage"]["examined"]["local_ports"] == 8


def test_no_subnet_manager():
    assert [finding["kind"] for finding in faults(verdict_of("ibstat/*no-sm*"))] == ["subnet-manager"]


@pytest.mark.parametrize("name, count", [("asus", 4), ("puget", 2)])
def test_all_ports_are_down(name, count):
    verdict = verdict_of(f"ibv_devinfo/*{name}*")
    assert verdict["status"] == "critical" and {finding["kind"] for finding in faults(verdict)} == {"port-down"}
    [finding] = [finding for finding in verdict["findings"] if finding["kind"] == "port-down"]
    assert all(f"mlx5_{number}:1" in finding["summary"] for number in range(count))
    assert ("mtu of 1024, where identical adapters have 4096" in words(verdict)) == (name == "asus")


def test_a_disabled_port_whose_module_has_faults():
    verdict = verdict_of("mlxlink-json/*faults-active*")
    assert not faults(verdict) and "fault of its firmware" in words(verdict) and "transmitter fault" in words(verdict)


@pytest.mark.parametrize("path", sorted(TOOLS.glob("mlxlink-*/*")), ids=lambda path: path.name)
def test_no_link_is_below_its_best_rate(path):
    assert "link-degraded" not in words(check(path))


def test_the_files_of_different_hosts_stay_apart():
    assert check(TOOLS / "ibstat")["coverage"]["examined"]["local_ports"] == 55


def test_mixed_firmware_is_a_note():
    verdict = verdict_of("ibv_devinfo/*asus*")
    [note] = [finding for finding in verdict["findings"] if finding["kind"] == "mixed-firmware"]
    assert note["severity"] == "info" and "28.41.1000" in json.dumps(note) and "28.43.2566" in json.dumps(note)


def test_a_link_with_light_and_no_signal():
    verdict = verdict_of("mlxlink-json/smc-ib-no-signal*")
    assert verdict["status"] == "critical" and len(faults(verdict)) == 1
    assert "polling" in words(verdict) and "signal" in words(verdict).replace("no-signal", "")
    assert "no light" not in words(verdict)


def test_readings_that_cannot_be_true_are_said_to_be_so():
    verdict = verdict_of("ethtool-m/showmax*")
    assert verdict["status"] != "critical" and len(verdict["findings"]) == 1 and "cannot be true" in words(verdict)
