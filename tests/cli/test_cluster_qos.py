"""Which differences in QoS drain a host."""

import copy

import pytest

import cluster_model as model
from cluster_model import DEFAULT_DSCP_MAP, ports_of, set_qos
from tool import check, run

PACKETS = 10**10


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    return model.Cluster(tmp_path_factory.mktemp("cluster"))


def on_priority(priority):
    return [PACKETS * (each == priority) for each in range(8)]


def servers(cluster, count, **qos):
    """Their rails have carried RDMA on the lossless priority 3."""
    hosts = [cluster.make("gpu", f"gpu{number}") for number in range(1, count + 1)]
    for snapshot in hosts:
        set_qos(snapshot, **{"sent_packets": on_priority(3)} | qos)
        for port in ports_of(snapshot):
            port["counters"]["port_xmit_packets"] = PACKETS
    return hosts


def outcome(hosts):
    """The hosts that warnings name, and those that are drained."""
    text = "".join(line for snapshot in hosts for line in model.lines_of(snapshot)).encode()
    findings = check("-", stdin=text)["findings"]
    warned = {host for finding in findings if finding["severity"] != "info" for host in finding["hosts"]}
    return sorted(warned), run("check", "-", "--format", "drain", stdin=text).stdout.split()


def remap(dscp, priority):
    return "".join(str(priority) if each == dscp else usual for each, usual in enumerate(DEFAULT_DSCP_MAP))


@pytest.mark.parametrize("broken", [{"trust": "pcp"}, {"forced_traffic_class": 26}, {"pfc_mask": 16}])
def test_settings_that_miss_the_lossless_priority_are_never_usual(cluster, broken):
    hosts = servers(cluster, 8, forced_traffic_class=106)
    for snapshot in hosts[:6]:
        set_qos(snapshot, **broken)
    assert outcome(hosts) == ([f"gpu{number}" for number in range(1, 7)], [])


def test_the_last_hosts_to_keep_their_settings_are_not_drained(cluster):
    hosts = servers(cluster, 9, trust="pcp", pfc_mask=0)
    set_qos(hosts[8], trust="dscp", pfc_mask=8, forced_traffic_class=106)
    assert outcome(hosts) == (["gpu9"], [])


FORCED = {"forced_traffic_class": 106, "cm_traffic_class": 106}


@pytest.mark.parametrize(
    "usual, odd, is_fault",
    [
        (FORCED, {"dscp_priorities": remap(10, 0)}, False),
        (FORCED, {"dscp_priorities": remap(26, 0)}, True),
        ({}, {"dscp_priorities": remap(10, 0)}, True),
        (FORCED, {"ecn_reaction_mask": 8, "ecn_notification_mask": 8}, False),
        (FORCED, {"ecn_reaction_mask": 247}, True),
        ({}, {"ecn_notification_mask": 247}, True),
        (FORCED, {"pfc_mask": 24}, False),
        (FORCED, {"pfc_mask": 0}, True),
        (FORCED, {"forced_traffic_class": 104}, False),
        (FORCED, {"forced_traffic_class": 96}, True),
        (FORCED, {"cm_traffic_class": 0}, False),
        ({"cm_traffic_class": 106}, {"cm_traffic_class": 0}, True),
        ({"trust": "pcp", "pfc_mask": 0}, {"dscp_priorities": remap(26, 0)}, False),
    ],
)
def test_a_difference_counts_only_where_rdma_goes(cluster, usual, odd, is_fault):
    hosts = servers(cluster, 6, **usual)
    set_qos(hosts[2], **odd)
    assert outcome(hosts) == (["gpu3"] * is_fault,) * 2


def test_counters_that_prove_a_wrong_setting_do_not_stop_its_drain(cluster):
    hosts = servers(cluster, 6, **FORCED)
    set_qos(hosts[2], sent_packets=on_priority(0))
    assert outcome(hosts) == (["gpu3"], [])
    for port in ports_of(hosts[2]):
        del port["qos"]["forced_traffic_class"]
    assert outcome(hosts) == (["gpu3"], ["gpu3"])


def add_card(snapshot, packets, **qos):
    """Of another kind than the rails."""
    card = copy.deepcopy(snapshot["adapters"]["mlx5_0"])
    card |= {"board": "OTHER", "pci_address": "0009:03:00.0", "guid": card["guid"][:-2] + "99"}
    card["system_guid"] = card["guid"]
    port = card["ports"]["1"]
    port["gids"]["2"]["address"] = port["gids"]["3"]["address"] = "10.99.0." + snapshot["name"][3:]
    port["counters"] = {"port_xmit_packets": packets, "port_rcv_packets": packets}
    port |= {"neighbours": {}, "qos": model.QOS | qos}
    snapshot["adapters"]["mlx5_8"] = card


def test_nccls_class_is_held_only_against_rails_that_may_use_it(cluster):
    (host,) = servers(cluster, 1)
    host["machine"]["nccl_traffic_class"] = 106
    add_card(host, PACKETS, pfc_mask=16)
    assert outcome([host]) == ([], [])
    host["machine"]["nccl_traffic_class"] = 160
    assert outcome([host]) == ([], [])
    set_qos(host, sent_packets=[])
    assert outcome([host]) == (["gpu1"], ["gpu1"])


@pytest.mark.parametrize("packets, expected", [(0, []), (1000, ["gpu1"])])
def test_a_port_for_tcp_is_not_judged_as_one_for_rdma(cluster, packets, expected):
    (host,) = servers(cluster, 1)
    add_card(host, packets, trust="pcp")
    assert outcome([host]) == (expected, expected)
