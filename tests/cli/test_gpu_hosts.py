"""The way from each GPU to its adapter, and RDMA's lossless class."""

import re
import shutil

import pytest

import cluster_model as model
from host_model import faults, link, notes, pcie, skipped, write
from tool import CORPUS, check


@pytest.fixture
def server(tmp_path):
    return model.gpu_server(tmp_path)


def both_ways(server):
    """The faults of the tree, which its snapshot must have too."""
    found = faults(server.look())
    assert faults(check("-", stdin=server.collect().encode())) == found
    return found


def test_acs_counts_only_between_a_gpu_and_its_adapter(server):
    assert both_ways(server) == [] and not server.look()["findings"]
    model.config_space(server.gpus[2].parent, acs=0x01)
    assert both_ways(server) == []
    model.config_space(server.gpus[2].parent, acs=model.ACS_ON)
    assert both_ways(server) == ["warning likely host-config acs"] and server.is_drained()
    assert "setpci -s 0003:02:01.0" in server.look()["findings"][0]["action"]


def test_acs_that_only_root_can_read_is_said_to_be_unread(server):
    assert "acs" not in skipped(server.look())
    model.config_space(server.gpus[2].parent, acs=model.ACS_ON, readable=False)
    assert both_ways(server) == [] and "acs" in skipped(server.look())


@pytest.mark.parametrize(
    "processor, is_fault",
    [("x86,ven0000:feature:,0001", True), ("x86,ven0000:feature:,0001,009F", False), ("aarch64:feature:,0000", False)],
)
def test_an_iommu_that_translates_on_bare_x86(server, processor, is_fault):
    write(server.gpus[0], iommu_group__type="DMA-FQ")
    write(server.sys, devices__system__cpu__modalias=f"cpu:type:{processor}")
    assert both_ways(server) == ["warning likely host-config iommu"] * is_fault


@pytest.mark.parametrize("product, is_guest", [("p5.48xlarge", True), ("g4dn.metal", False)])
def test_a_guest_is_known_by_its_firmware_too(server, product, is_guest):
    write(server.gpus[0], iommu_group__type="DMA")
    (server.sys / "devices/system/cpu/modalias").unlink()
    write(server.sys / "class/dmi/id", sys_vendor="Amazon EC2", product_name=product)
    assert (both_ways(server) == []) == is_guest


@pytest.mark.parametrize(
    "taint, kernel, is_fault",
    [("POE", "6.8.0", True), ("OE", "6.8.0", False), ("OE", "5.4.0-42", True), ("OE", "4.18.0-553.el8_10", False)],
)
def test_gpu_memory_needs_peermem_or_dma_buf(server, taint, kernel, is_fault):
    write(server.sys, module__nvidia__taint=taint)
    write(server.sys.parent, proc__sys__kernel__osrelease=kernel)
    assert both_ways(server) == []
    shutil.rmtree(server.sys / "module/nvidia_peermem")
    assert both_ways(server) == ["warning likely host-config gpu-memory"] * is_fault


def move_to_root_port(server, gpu):
    moved = server.sys / "devices/0080:00:01.0" / gpu.name
    moved.parent.mkdir(exist_ok=True)
    link(server.sys / "bus/pci/devices" / gpu.name, gpu.rename(moved))


def test_one_gpu_without_an_adapter_is_a_fault_and_most_are_a_design(server):
    move_to_root_port(server, server.gpus[5])
    assert both_ways(server) == ["warning likely host-config gpu-distance"]
    assert "0006:04:00.0" in server.look()["findings"][0]["summary"]
    for gpu in server.gpus[:3]:
        move_to_root_port(server, gpu)
    assert both_ways(server) == [] and notes(server.look()) == ["host-config"]


def test_a_gpus_narrow_link_counts_and_its_idle_speed_does_not(server):
    pcie(server.gpus[1], now=(8, 32))
    assert both_ways(server) == ["warning likely host-config 0002:04:00.0/pcie"]


H100 = CORPUS / "tools/lspci/gpud-dell-h100.txt"


@pytest.mark.skipif(not H100.exists(), reason="the public corpus is not beside this checkout")
def test_the_real_h100_server_is_healthy_until_acs_is_turned_on():
    assert check(H100)["findings"] == []
    text = re.sub(
        r"(ACSCtl:\s*)SrcValid- TransBlk- ReqRedir- CmpltRedir-",
        r"\1SrcValid+ TransBlk- ReqRedir+ CmpltRedir+",
        H100.read_text(),
    )
    (finding,) = check("-", stdin=text.encode())["findings"]
    assert finding["id"].endswith("/acs") and finding["evidence"][0]["values"]["gpus"] == 8


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    return model.Cluster(tmp_path_factory.mktemp("cluster"))


def send(on_priority):
    def plant(snapshot):
        model.set_qos(snapshot, sent_packets=[10**9 * (priority == on_priority) + 50 for priority in range(8)])
        for port in model.ports_of(snapshot):
            port["counters"]["port_xmit_packets"] = 10**9

    return plant


@pytest.mark.parametrize(
    "qos, plant, words",
    [
        ({}, None, None),
        ({"pfc_mask": 0, "trust": "pcp"}, None, None),
        ({"trust": "pcp"}, None, "has no VLAN"),
        ({"trust": "pcp"}, model.tag, None),
        ({"trust": "pcp", "pfc_mask": 1}, None, None),
        ({"dscp_priorities": "0" * 64}, None, "to no DSCP value"),
        ({"forced_traffic_class": 106}, None, None),
        ({"forced_traffic_class": 162}, None, "DSCP 40 and maps to priority 5"),
        ({}, lambda snapshot: snapshot["machine"].update(nccl_traffic_class=26), "NCCL_IB_TC"),
        ({}, send(3), None),
        ({}, send(0), "only 50 packets"),
    ],
)
def test_traffic_that_misses_the_lossless_class(cluster, qos, plant, words):
    snapshot = cluster.make("gpu", "gpu1")
    model.set_qos(snapshot, **qos)
    if plant:
        plant(snapshot)
    found = check("-", stdin="".join(model.lines_of(snapshot)).encode())["findings"]
    assert [words in each["evidence"][0]["text"] for each in found] == [True] * bool(words)
