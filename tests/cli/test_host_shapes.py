"""What one look at a host shows: ports in use and spare, virtual functions, bonds, planes, PCIe and --expect."""

import os
import shutil
import socket

import pytest

from host_model import Host, faults, link, notes, pcie, write
from tool import ROOT, check, run


@pytest.fixture
def host(tmp_path):
    return Host(tmp_path)


def is_well(verdict):
    return (verdict["status"], faults(verdict)) == ("ok", [])


@pytest.mark.parametrize("dead", [1, 4, 8])
def test_rails_with_addresses_are_faults_however_many_are_dead(host, dead):
    for rail in host.rails(ethernet=True)[:dead]:
        rail.port.set(up=False)
    assert faults(host.look()) == [f"critical confirmed port-down mlx5_{index}:1" for index in range(dead)]
    assert host.is_drained()


@pytest.mark.parametrize(
    "down, physical, expected, drained",
    [
        (1, "2: Polling", "critical likely", True),
        (1, "3: Disabled", "warning likely", False),
        (2, "2: Polling", "warning one-of", False),
        (2, "3: Disabled", "warning one-of", False),
        (4, "2: Polling", "critical likely", True),
    ],
)
def test_a_port_that_was_never_used_is_judged_by_identical_cards(host, down, physical, expected, drained):
    for rail in host.rails(4)[:down]:
        rail.port.set(up=False, physical=physical)
    verdict = host.look()
    assert faults(verdict) == [f"{expected} port-down mlx5_{index}:1" for index in range(down)]
    assert "--expect" in verdict["findings"][0]["action"] and host.is_drained() == drained
    assert down == 4 or is_well(host.look("--expect", f"{4 - down}x400G"))


def test_the_only_infiniband_port_is_missed_beside_a_management_port(host):
    host.add(up=False)
    host.add(board="FRONT", ethernet=True, rate=25)
    assert faults(host.look()) == ["warning one-of port-down mlx5_0:1"]


def test_spare_ethernet_cards_are_one_note(host):
    host.rails(2)
    for is_cabled in (True, False):
        first = host.add(board="FRONT", ethernet=True, up=is_cabled, address=is_cabled)
        host.add(board="FRONT", beside=first, function=1, ethernet=True, up=False, address=False)
    assert is_well(host.look()) and notes(host.look()) == ["port-down"]


def test_the_unused_ports_of_multi_plane_roce_are_one_note_and_a_plane_in_use_is_missed(host):
    for adapter in host.rails(2, has_port=False):
        for number in range(1, 13):
            last = adapter.add_port(number, ethernet=True, up=number % 3 == 0, address=number % 3 == 0)
    assert is_well(host.look()) and notes(host.look()) == ["port-down"]
    last.set(up=False)
    assert faults(host.look()) == ["critical confirmed port-down mlx5_1:12"]


def test_an_smi_device_holds_the_planes_of_its_port(host):
    planes = host.add("smi1", beside=host.add(rate=800), has_port=False)
    for number in range(1, 5):
        write(planes.add_port(number).folder, rate="200 Gb/sec (1X XDR)")
    assert host.look()["findings"] == [] and is_well(host.look("--expect", "1x800G"))
    planes.port.set(up=False)
    assert faults(host.look()) == ["warning likely link-degraded mlx5_0:1/planes"]


@pytest.mark.parametrize(
    "port", [{"up": False, "address": None, "packets": 10**7}, {"address": None}, {"address": False}]
)
def test_virtual_functions_are_not_rails(host, port):
    functions = [host.virtual_function(rail, 1, **port) for rail in host.rails(2, ethernet=True)]
    assert host.look()["findings"] == host.check()["findings"] == []
    assert host.look("--expect", "3x400G")["status"] == "critical"
    functions[0].remove()
    assert host.check()["findings"] == []


def test_a_virtual_function_counts_where_it_is_all_that_there_is_or_is_asked_about(host):
    parent = host.add(ethernet=True)
    host.virtual_function(parent, 1, up=False)
    expected = ["critical confirmed port-down mlx5_100:1"]
    assert is_well(host.look()) and faults(host.look("--device", "mlx5_100")) == expected
    parent.entry.unlink()
    shutil.rmtree(parent.device / "net")
    assert faults(host.look()) == expected


def test_a_pod_sees_only_its_own_gids_wherever_they_are(host):
    rails = host.rails(4, ethernet=True, address=None)
    for rail in rails:
        shutil.rmtree(rail.device / "net")
    rails[0].port.set_gids(True, 200, "net1")
    assert host.look()["findings"] == []
    assert host.record().returncode == 0 and check(host.store)["findings"] == []


@pytest.mark.parametrize("without, expected", [(1, 1), (2, 2), (3, 3), (4, 4)])
def test_identical_rails_need_addresses_however_many_lack_one(host, without, expected):
    for rail in host.rails(4, ethernet=True)[:without]:
        rail.port.set_gids(False)
    assert faults(host.look()) == [f"warning likely host-config mlx5_{index}:1/gid" for index in range(expected)]
    assert host.is_drained() == (without < 4) and host.is_drained("--expect", "4x400G")


@pytest.mark.parametrize("count, packets", [(2, 0), (4, 5)])
def test_only_expect_asks_for_the_addresses_of_a_pair_of_ports_or_of_rails_that_pods_use(host, count, packets):
    host.rails(count, ethernet=True, address=False, packets=packets)
    assert is_well(host.look()) and len(faults(host.look("--expect", f"{count}x400G"))) == count


def test_rails_whose_virtual_functions_have_the_addresses_need_none(host):
    for rail in host.rails(4, ethernet=True, address=False):
        host.virtual_function(rail, 1, address=None)
    assert host.look()["findings"] == host.look("--expect", "4x400G")["findings"] == []


@pytest.mark.parametrize("port, mtu", [({"rate": 200}, 9000), ({}, 1500), ({"address": False}, 9000)])
def test_a_port_beyond_expect_need_not_be_like_the_rails(host, port, mtu):
    write(host.add(ethernet=True, **port).port.interface, mtu=mtu)
    host.rails(4, ethernet=True, packets=5)
    verdict = host.look("--expect", "4x400G")
    assert is_well(verdict) and [each["ports"][0]["name"] for each in verdict["findings"]] == ["mlx5_0"]
    assert host.is_drained() and host.is_drained("--expect", "5x400G")


@pytest.mark.parametrize("rate", ["", "0 GB/sec"])
@pytest.mark.parametrize("board", ["RAIL", "OTHER"])
def test_a_port_of_unknown_rate_neither_meets_expect_nor_fails_it(host, rate, board):
    host.add()
    write(host.add(board=board).port.folder, rate=rate)
    verdict = host.look("--expect", "2x400G")
    assert (verdict["status"], faults(verdict)) == ("unknown", [])
    assert "the rate of mlx5_1:1 cannot be read" in str(verdict["coverage"])
    assert is_well(host.look("--expect", "1x400G")) and host.look("--expect", "3x400G")["status"] == "critical"


def test_a_gid_index_that_differs_is_a_warning_and_no_drain(host):
    host.rails(3, ethernet=True)
    host.add(ethernet=True, gid_index=2)
    assert faults(host.look()) == ["warning likely host-config mlx5_3:1/gid-index"] and not host.is_drained()


def test_one_address_on_two_ports_is_a_warning_and_no_drain(host):
    first, second = (rail.port for rail in host.rails(2, ethernet=True))
    second.address = first.address
    second.set_gids(True)
    assert faults(host.look()) == ["warning one-of host-config mlx5_1:1/address"] and not host.is_drained()


@pytest.mark.parametrize("ports, warnings", [(2, 1), (4, 0)])
def test_the_planes_of_one_card_may_share_an_address(host, ports, warnings):
    card = host.add(has_port=False)
    for number in range(1, ports + 1):
        card.add_port(number, ethernet=True).address = "::ffff:192.0.2.1"
        card.port.set_gids(True)
    assert len(faults(host.look())) == warnings


def test_the_standby_member_of_a_management_bond_is_judged_only_if_it_carried_rdma(host):
    active, standby = host.add(ethernet=True), host.add(ethernet=True, address=False)
    host.bond(active.port.interface, standby.port.interface)
    assert host.look()["findings"] == []
    standby.port.set(up=False)
    assert is_well(host.look())
    standby.port.count(port_rcv_packets=1)
    assert faults(host.look()) == ["critical confirmed port-down mlx5_1:1"]


@pytest.mark.parametrize("name", ["mlx5_bond_0", "rocep3s0f0"])
@pytest.mark.parametrize("fault", [{"operstate": "down"}, {"speed": 10000}])
def test_a_bond_is_judged_by_its_members_and_not_by_the_kernels_rate(host, name, fault):
    adapter, members = host.hardware_bond(name)
    assert is_well(host.check("--expect", "1x50G"))
    write(members[0], **fault)
    adapter.port.set(rate=40)
    assert faults(host.check()) == [f"warning likely link-degraded {name}:1"] and host.is_drained()
    write(members[0], operstate="up", speed=25000)
    adapter.port.set(rate=25)
    assert host.check()["findings"] == []


@pytest.mark.parametrize("slow", [1, 2, 7])
@pytest.mark.parametrize("ethernet", [False, True])
def test_slow_rails_are_faults_however_many_there_are(host, slow, ethernet):
    for rail in host.rails(ethernet=ethernet, rate=200)[:slow]:
        rail.port.set(rate=100)
    certainty = "one-of" if ethernet and slow == 7 else "likely"
    assert faults(host.look()) == [f"warning {certainty} link-degraded mlx5_{index}:1" for index in range(slow)]


def test_slower_ports_of_another_subnet_are_a_note(host):
    host.rails(4)
    write(host.add(rate=100).port.folder, sm_lid=9)
    assert is_well(host.look()) and notes(host.look()) == ["link-degraded"]


def test_sdr_and_one_lane_are_faults_on_infiniband_alone(host):
    write(host.add(ethernet=True, rate=25).port.folder, lid=1)
    assert host.look()["findings"] == []
    host.add(board="A", rate=10), host.add(board="B", rate=25)
    assert faults(host.look()) == [f"warning likely link-degraded mlx5_{index}:1" for index in (1, 2)]


def test_an_adapter_without_ports_is_named(host):
    host.add(), host.add(has_port=False)
    assert faults(host.look()) == faults(host.look("--expect", "2x400G")) == ["critical likely no-response mlx5_1"]


def test_a_card_that_no_driver_has_taken_is_named(host):
    _, failed = host.rails(2)
    failed.entry.unlink()
    shutil.rmtree(failed.device / "infiniband")
    link(host.sys / "bus/pci/devices" / failed.device.name, failed.device)
    link(failed.device / "driver", "vfio-pci")
    assert is_well(host.look())
    (failed.device / "driver").unlink()
    assert faults(host.look()) == ["critical likely no-response 0002:03:00.0"]


def test_an_adapter_without_a_uverbs_device_is_a_fault_and_one_without_umad_is_not(host):
    host.rails(2)
    write(host.sys / "class", infiniband_verbs__uverbs0__ibdev="mlx5_0", infiniband_mad__umad0__ibdev="mlx5_0")
    assert faults(host.look()) == ["warning likely host-config mlx5_1:1/verbs"] and host.is_drained()
    write(host.sys / "class", infiniband_verbs__uverbs1__ibdev="mlx5_1")
    assert is_well(host.look())


@pytest.mark.parametrize("gone, expected", [(5, ["warning one-of port-down gap/mlx5_5"]), (7, [])])
def test_a_missing_rail_shows_as_a_gap_in_the_names_or_against_expect(host, gone, expected):
    host.rails()[gone].remove()
    assert faults(host.look()) == expected and not host.is_drained()
    assert faults(host.look("--expect", "8x400G")) == ["critical confirmed port-down expected/8x400G"]
    assert host.is_drained("--expect", "8x400G") and is_well(host.look("--expect", "7x400G"))


def test_expect_names_each_port_that_falls_short_once(host):
    rails = host.rails(4)
    host.add(board="FRONT", ethernet=True, rate=100)
    expect = "--expect", "4x400", "--expect", "1X100Gb/s"
    assert is_well(host.look(*expect)) and is_well(host.look("--expect", "4x200G"))
    rails[0].port.set(up=False, physical="3: Disabled")
    rails[1].port.set(rate=200)
    assert faults(host.look(*expect)) == [
        "critical confirmed port-down mlx5_0:1",
        "warning confirmed link-degraded mlx5_1:1",
    ]


def test_only_expect_knows_that_all_rails_are_slow_or_that_some_are_meant_to_be(host):
    rails = host.rails(4, rate=200)
    assert is_well(host.look()) and len(faults(host.look("--expect", "4x400G"))) == 4
    rails[0].port.set(rate=100)
    assert not is_well(host.look()) and is_well(host.look("--expect", "3x200G,1x100G"))


def test_expect_needs_a_host_and_a_clear_value(host):
    verdict = check(ROOT / "examples" / "story" / "good.fabric", "--expect", "8x400G")
    assert verdict["status"] == "unknown" and "--expect found no host" in str(verdict["coverage"])
    result = run("check", "--local", "--expect", "4xNDR")
    assert result.returncode == 3 and "such as 8x400G" in result.stderr


def test_device_chooses_what_is_judged_and_one_that_is_not_there_is_never_ok(host):
    host.add(), host.add(board="OTHER", function=1, up=False)
    assert is_well(host.look("--device", "mlx5_0")) and is_well(host.look("--device", "mlx5_0:1"))
    assert is_well(host.look()) and host.look("--device", "mlx5_101")["status"] == "critical"
    for absent in ("mlx5_9", "mlx5_0:2"):
        verdict = host.look("--device", "mlx5_0", "--device", absent)
        assert verdict["status"] == "unknown" and f"has no RDMA device {absent}" in str(verdict["coverage"])
        result = host.record("--device", absent)
        assert result.returncode == 1 and f"has no RDMA device {absent}" in result.stderr


@pytest.mark.parametrize("ends", [("device", "slot"), ("switch", "root_port")])
@pytest.mark.parametrize("now, rate, is_fault", [((8, 32), 400, True), ((16, 16), 400, True), ((8, 32), 200, False)])
def test_the_pcie_path_is_judged_up_to_the_root(host, ends, now, rate, is_fault):
    first = host.add(rate=rate)
    second = host.add(beside=first, function=1, rate=rate)
    for adapter in (first, second):
        for end in ends:
            pcie(getattr(adapter, end), now)
    verdict = host.look()
    assert faults(verdict) == ["warning confirmed host-config mlx5_0:1/pcie"] * is_fault
    assert len(verdict["findings"]) == 1 and host.is_drained() == is_fault


def test_a_slot_at_its_best_is_a_design_unless_an_identical_card_has_more(host):
    adapter = host.add()
    pcie(adapter.device, (16, 16))
    pcie(adapter.slot, (16, 16), (16, 16))
    assert is_well(host.look()) and notes(host.look()) == ["host-config"]
    host.add()
    assert faults(host.look()) == ["warning likely host-config mlx5_0:1/pcie"]


def test_a_hypervisors_bridge_and_the_halves_of_socket_direct_limit_nothing(host):
    halves = host.rails(2)
    for half in halves:
        write(half.folder, sys_image_guid="0200:0000:0000:0001")
        pcie(half.device, (8, 32))
        pcie(half.slot, (8, 32), (8, 32))
        pcie(half.root_port, (1, 2), (1, 2) if half is halves[0] else (32, 16))
    assert is_well(host.look())


@pytest.mark.parametrize("slurm_name", [None, "n7"])
def test_this_machine_goes_by_the_name_that_slurm_uses(slurm_name):
    environment = os.environ | {"SLURMD_NODENAME": slurm_name or ""}
    verdict = check("--local", "--expect", "1024x6400G", env=environment)
    assert verdict["findings"][0]["hosts"] == [slurm_name or socket.gethostname().split(".")[0]]


@pytest.mark.parametrize("mtu, is_fault", [(4184, False), (4183, True)])
def test_an_mtu_counts_by_the_rdma_mtu_that_it_gives(host, mtu, is_fault):
    write(host.rails(3, ethernet=True)[0].port.interface, mtu=mtu)
    assert faults(host.look()) == ["warning likely host-config mlx5_0:1/mtu"] * is_fault
    assert host.is_drained() == is_fault


@pytest.mark.parametrize("functions, ports_read", [(64, 65), (65, 1)])
def test_very_many_virtual_functions_are_only_listed(host, functions, ports_read):
    parent = host.add()
    for _ in range(functions):
        link(host.add().device / "physfn", parent.device)
    host.check()
    coverage = host.check()["coverage"]
    assert coverage["examined"]["local_ports"] == ports_read
    assert ("virtual-functions" in str(coverage["skipped"])) == (ports_read == 1)
