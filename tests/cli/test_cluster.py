"""Many hosts in one check: who is compared with whom, and who is named."""

import copy
from datetime import datetime, timedelta, timezone

import pytest

import cluster_model as model
from cluster_model import ODDITIES, SLOW, ports_of, set_on_ports
from host_model import faults, write
from tool import check, run


@pytest.fixture(scope="module")
def templates(tmp_path_factory):
    return model.Cluster(tmp_path_factory.mktemp("roles"))


@pytest.fixture
def cluster(templates, tmp_path):
    templates.hosts, templates.made = {}, 0
    templates.random.seed(1)
    templates.check = lambda *arguments: check(templates.save(tmp_path / "hosts.jsonl"), *arguments)
    templates.run = lambda *arguments, **options: run(
        "check", templates.save(tmp_path / "hosts.jsonl"), *arguments, **options
    )
    return templates


def named(verdict):
    return {host for finding in verdict["findings"] for host in finding["hosts"]}


@pytest.mark.parametrize("seed", [1, 2])
def test_among_1000_hosts_every_oddity_is_named_and_no_other_host(cluster, seed):
    cluster.random.seed(seed)
    unharmed = {role: cluster.add(role, count) for role, count in {"gpu": 896, "stor": 96, "login": 8}.items()}
    healthy = cluster.check()
    assert (healthy["status"], healthy["findings"]) == ("ok", [])
    assert healthy["coverage"]["examined"]["host_groups"] == 3
    planted = {}
    for role, plant, kind, words in ODDITIES.values():
        snapshot = unharmed[role].pop(cluster.random.randrange(len(unharmed[role])))
        plant(snapshot)
        planted[snapshot["name"]] = kind, words
    found = cluster.check()["findings"]
    assert sorted(each["hosts"] for each in found) == [[host] for host in sorted(planted)]
    for finding in found:
        kind, words = planted[finding["hosts"][0]]
        assert f"{finding['severity']} {finding['kind']}" == kind and words in finding["summary"]


def test_roles_are_told_by_their_hardware_where_all_names_are_alike(cluster):
    gpus = cluster.add("gpu", 64, stem="node")
    cluster.add("stor", 30, stem="node")
    cluster.add("login", 2, stem="node")
    assert named(cluster.check()) == set()
    model.lose_card(gpus[9])
    assert named(cluster.check()) == {"node0010"}


def test_roles_are_told_by_their_names_where_the_hardware_is_alike(cluster):
    cluster.add("stor", 30)
    for snapshot in cluster.add("stor", 3, stem="mds") + cluster.add("stor", 1, stem="head"):
        set_on_ports(snapshot, bits_per_second=10**11)
    assert cluster.check()["findings"] == []


def test_many_hosts_with_one_difference_are_one_finding_and_none_is_drained(cluster):
    hosts = cluster.add("gpu", 200)
    for snapshot in hosts[32:64]:
        set_on_ports(snapshot, slice(3, 4), state="DOWN")
    set_on_ports(hosts[99], **SLOW)
    down, slow = cluster.check()["findings"]
    assert down["summary"] == "32 hosts, gpu[0033-0064]: the link of mlx5_3:1 is down, but up on similar hosts"
    assert (len(down["hosts"]), len(down["ports"])) == (32, 32)
    assert slow["summary"] == "gpu0100: the rate of mlx5_[0-7]:1 is 200 Gb/s, but 400 Gb/s on similar hosts"
    drained = cluster.run("--format", "drain")
    assert drained.stdout == "gpu0100\n" and "gpu[0033-0064]" in drained.stderr


def test_a_long_list_of_hosts_is_given_whole(cluster):
    for snapshot in cluster.add("gpu", 400)[::5]:
        model.shift_gids(snapshot)
    (finding,) = cluster.check()["findings"]
    assert finding["summary"].endswith(f"They are gpu[{','.join(f'{number:04}' for number in range(1, 401, 5))}]")


def test_a_fault_of_every_host_is_one_finding_too(cluster):
    for snapshot in cluster.add("gpu", 40):
        model.turn_on_acs(snapshot)
        set_on_ports(snapshot, slice(0, 1), state="DOWN")
    assert [(each["kind"], len(each["hosts"])) for each in cluster.check()["findings"]] == [
        ("port-down", 40),
        ("host-config", 40),
    ]


def test_ignore_takes_the_joint_id_or_one_hosts(cluster, tmp_path):
    for snapshot in cluster.add("gpu", 20)[:3]:
        model.shift_gids(snapshot)
    (finding,) = cluster.check()["findings"]
    for entry, left in {finding["id"]: set(), "gpu0002": {"gpu0001", "gpu0003"}}.items():
        (tmp_path / "known").write_text(f"{entry} 2099-01-01 ticket 7\n")
        assert named(cluster.check("--ignore", tmp_path / "known")) == left


def test_nodelist_keeps_the_jobs_hosts_and_compares_with_all(cluster):
    for snapshot in cluster.add("gpu", 20)[:3]:
        model.shift_gids(snapshot)
    assert named(cluster.check("--nodelist", "gpu[0002-0003]")) == {"gpu0002", "gpu0003"}
    assert cluster.check("--nodelist", "gpu[0004-0009]")["status"] == "ok"


def test_a_faster_host_is_a_note_and_of_two_the_slower_is_suspected(cluster):
    hosts = cluster.add("stor", 6)
    set_on_ports(hosts[0], bits_per_second=400 * 10**9)
    verdict = cluster.check()
    assert verdict["status"] == "ok" and named(verdict) == {"stor0001"}
    cluster.hosts = {snapshot["name"]: snapshot for snapshot in hosts[:2]}
    (finding,) = cluster.check()["findings"]
    assert (finding["hosts"], finding["severity"], finding["certainty"]) == (["stor0002"], "warning", "one-of")
    assert cluster.run("--format", "drain").stdout == ""


def test_what_all_similar_hosts_have_is_their_design(cluster):
    """One host alone is suspected of each of these."""
    hosts = cluster.add("gpu", 8)
    for snapshot in hosts:
        for rail in range(4, 8):
            model.never_come_up(snapshot, rail)
        set_on_ports(snapshot, slice(0, 1), **SLOW)
    verdict = cluster.check()
    assert verdict["status"] == "ok" and not named(verdict)
    cluster.hosts = {"gpu0001": hosts[0]}
    assert len(faults(cluster.check())) == 5


def test_a_rail_that_is_dead_on_every_host_is_no_design(cluster):
    for snapshot in cluster.add("gpu", 8):
        model.never_come_up(snapshot)
    assert [each["kind"] for each in cluster.check()["findings"]] == ["port-down"]


@pytest.mark.parametrize("errors, expected", [(999, []), (500_000, ["info"]), (1_100_000, ["warning"])])
def test_retransmissions_at_their_thresholds(cluster, errors, expected):
    model.count(
        cluster.add("gpu", 10)[0], packet_seq_err=errors, port_rcv_packets=10**11 if errors > 999 else 10**6
    )
    assert [each["severity"] for each in cluster.check()["findings"]] == expected


def test_a_lossy_fabric_makes_no_host_odd(cluster):
    for snapshot in cluster.add("gpu", 10):
        for port in ports_of(snapshot):
            port["counters"]["packet_seq_err"] = port["counters"]["port_rcv_packets"] // cluster.random.randint(
                2000, 50000
            )
    assert cluster.check()["findings"] == []


def test_duplicate_addresses_and_guids(cluster):
    hosts = cluster.add("gpu", 12) + cluster.add("stor", 4)
    for port, original in zip(ports_of(hosts[7]), ports_of(hosts[2])):
        port["gids"] = original["gids"]
    hosts[15]["adapters"]["mlx5_1"]["guid"] = hosts[12]["adapters"]["mlx5_0"]["guid"]
    for snapshot in hosts:
        set_on_ports(snapshot, slice(0, 1), addresses={"0": "192.168.100.1/30"})
    found = {tuple(each["hosts"]): each for each in cluster.check()["findings"]}
    assert {hosts: each["severity"] for hosts, each in found.items()} == {
        ("gpu0003", "gpu0008"): "warning",
        ("stor0001", "stor0004"): "warning",
        (): "info",
    }
    assert {each["kind"] for each in found.values()} == {"duplicate-id"}
    assert cluster.run("--format", "drain").stdout == ""


def cable(hosts, leaf_of):
    for index, snapshot in enumerate(hosts):
        for rail, port in enumerate(ports_of(snapshot)):
            port["neighbours"] = {"0": {"system": f"leaf{leaf_of(index, rail)}"}}


def test_other_ways_of_cabling_are_no_fault(cluster):
    hosts = cluster.add("gpu", 70)
    for leaf_of in (
        lambda host, rail: host // 4,
        lambda host, rail: f"{host // 16}-{rail // 2}",
        lambda host, rail: (host * 8 + rail) // 30,
        lambda host, rail: cluster.random.randrange(16),
    ):
        cable(hosts, leaf_of)
        assert cluster.check()["findings"] == []


def test_one_cable_of_a_bond_at_another_rails_leaf(cluster):
    hosts = cluster.add("gpu", 8)
    for snapshot in hosts:
        for rail, port in enumerate(ports_of(snapshot)):
            port["neighbours"] = {str(leg): {"system": f"leaf{rail}-{leg}"} for leg in (0, 1)}
    assert cluster.check()["findings"] == []
    one, other = (port["neighbours"] for port in ports_of(hosts[2])[2:4])
    one["1"], other["1"] = other["1"], one["1"]
    (finding,) = cluster.check()["findings"]
    assert (finding["kind"], finding["hosts"]) == ("link-miswired", ["gpu0003"])


def test_rails_that_are_subnets_of_their_own(cluster):
    hosts = cluster.add("stor", 8)
    for snapshot in hosts:
        ports_of(snapshot)[0 if snapshot is hosts[5] else 1]["manager_lid"] = 9
    (finding,) = cluster.check()["findings"]
    assert (finding["kind"], finding["hosts"]) == ("link-miswired", ["stor0006"])


def test_an_old_snapshot_drains_nobody(cluster):
    snapshot = cluster.add("gpu", 5)[0]
    set_on_ports(snapshot, **SLOW)
    snapshot["at"] = model.stamp(datetime.now(timezone.utc) - timedelta(hours=2))
    result = cluster.run("--format", "drain")
    assert result.stdout == "" and "more than an hour old" in result.stderr


def test_a_host_drained_for_a_difference_is_resumed_only_by_a_comparison(cluster):
    hosts = cluster.add("gpu", 5)
    model.set_qos(hosts[0], pfc_mask=0)
    command = cluster.run("--format", "scontrol", "--sinfo", "-", stdin=b"gpu0001 idle none\n").stdout
    drained = f"gpu0001 drained {command.split(chr(39))[1]}\n".encode()
    everyone, cluster.hosts = cluster.hosts, {"gpu0001": hosts[0]}
    alone = cluster.run("--format", "resume", "--sinfo", "-", stdin=drained)
    assert alone.stdout == "" and "similar hosts" in alone.stderr
    cluster.hosts = everyone
    model.set_qos(hosts[0], pfc_mask=8)
    assert cluster.run("--format", "resume", "--sinfo", "-", stdin=drained).stdout == "gpu0001\n"


def test_a_baseline_for_one_host(tmp_path):
    server = model.gpu_server(tmp_path)
    good = tmp_path / "good.jsonl"
    good.write_text(server.collect("--name", "golden"))
    assert server.look("--baseline", good)["status"] == "ok"
    for adapter in server.adapters:
        adapter.port.set(rate=200)
    assert server.look()["status"] == "ok"
    (finding,) = server.look("--baseline", good)["findings"]
    assert finding["summary"] == "gpu7: the rate of mlx5_[0-7]:1 is 200 Gb/s, but 400 Gb/s in the baseline"
    assert finding["certainty"] == "confirmed" and server.is_drained("--baseline", good)
    server.adapters[7].remove()
    assert server.look("--baseline", good)["status"] == "critical"


def test_a_baseline_outvotes_the_majority_of_its_own_role_only(cluster, tmp_path):
    good = tmp_path / "good.jsonl"
    good.write_text("".join(model.lines_of(cluster.make("gpu", "golden"))))
    cluster.made = 0
    hosts = cluster.add("gpu", 6)
    cluster.add("stor", 3)
    cluster.add("login", 2)
    for snapshot in hosts[1:]:
        set_on_ports(snapshot, **SLOW)
    assert named(cluster.check("--baseline", good)) == {each["name"] for each in hosts[1:]}
    cluster.hosts = {name: snapshot for name, snapshot in cluster.hosts.items() if not name.startswith("gpu")}
    result = cluster.run("--baseline", good)
    assert result.returncode == 3 and "no host that was checked is built like this baseline" in result.stdout


def test_saved_trees_are_compared_too(tmp_path):
    for number in range(1, 5):
        server = model.Server(tmp_path / f"node{number}")
        for adapter in server.rails(2, rate=200 if number == 3 else 400):
            write(adapter.folder, node_desc=f"node{number} {adapter.folder.name}")
    assert named(check(tmp_path)) == {"node3"}


def halve(snapshot):
    for _ in range(4):
        model.lose_card(snapshot, 4)
    for address in list(model.functions_of(snapshot, "gpu"))[4:]:
        del snapshot["pci"][address]


def test_smaller_servers_of_the_same_model_are_a_role_by_their_name_or_by_a_baseline(cluster, tmp_path):
    hosts = cluster.add("gpu", 20)
    for snapshot in cluster.add("gpu", 2, stem="infer"):
        halve(snapshot)
    assert cluster.check()["findings"] == []
    for snapshot in hosts[:2]:
        halve(snapshot)
    assert named(cluster.check()) == {"gpu0001", "gpu0002"}
    good = tmp_path / "good.jsonl"
    good.write_text("".join(model.lines_of(hosts[0]) + model.lines_of(hosts[9])))
    assert cluster.check("--baseline", good)["findings"] == []


def test_a_pod_that_differs_as_a_whole_drains_nobody_and_passes_against_itself(cluster, tmp_path):
    cluster.add("gpu", 12, stem="poda")
    for snapshot in cluster.add("gpu", 3, stem="podb"):
        set_on_ports(snapshot, **SLOW)
    assert [each["certainty"] for each in cluster.check()["findings"]] == ["one-of"]
    assert cluster.run("--format", "drain").stdout == ""
    assert cluster.check("--baseline", cluster.save(tmp_path / "before.jsonl"))["findings"] == []


@pytest.mark.parametrize("role, count, lost", [("stor", 8, 1), ("gpu", 3, 4)])
def test_a_host_that_has_lost_half_its_cards_in_a_small_cluster(cluster, role, count, lost):
    snapshot = cluster.add(role, count)[1]
    for _ in range(lost):
        model.lose_card(snapshot)
    assert named(cluster.check()) == {snapshot["name"]}


def test_a_new_mainboard_hides_nothing(cluster):
    snapshot = cluster.add("gpu", 8)[2]
    snapshot["machine"]["product"] = "To be filled by O.E.M."
    assert cluster.check()["findings"] == []
    set_on_ports(snapshot, **SLOW)
    assert named(cluster.check()) == {"gpu0003"}


def test_a_slow_majority_is_suspected_while_over_a_third_are_fast(cluster):
    hosts = cluster.add("gpu", 12)
    for snapshot in hosts[:7]:
        set_on_ports(snapshot, **SLOW)
    (finding,) = cluster.check()["findings"]
    assert (len(finding["hosts"]), finding["severity"], finding["certainty"]) == (7, "warning", "one-of")
    set_on_ports(hosts[7], **SLOW)
    assert cluster.check()["status"] == "ok"


def test_shifted_bus_numbers_and_names(cluster):
    hosts = cluster.add("stor", 6)
    for snapshot in hosts:
        set_on_ports(snapshot, slice(1), bits_per_second=10**11)
    for rail, adapter in enumerate(hosts[0]["adapters"].values()):
        adapter["pci_address"] = f"000{rail + 2}:03:00.0"
    hosts[1]["adapters"] = {f"mlx5_{2 + rail}": each for rail, each in enumerate(hosts[1]["adapters"].values())}
    verdict = cluster.check()
    assert verdict["status"] == "ok"
    assert [each["id"] for each in verdict["findings"] if each["kind"] == "host-config"] == [
        "host-config/stor0002/names"
    ]


def test_swapped_networks_count_and_a_further_network_does_not(cluster):
    hosts = cluster.add("gpu", 300)
    assert cluster.check()["findings"] == []
    one, other = (port["gids"]["3"] for port in ports_of(hosts[4])[:2])
    one["address"], other["address"] = other["address"], one["address"]
    assert named(cluster.check()) == {"gpu0005"}


def test_a_topology_shows_crossed_rails_and_keeps_a_slow_host_one_finding(cluster, tmp_path):
    hosts = cluster.add("stor", 8)
    set_on_ports(hosts[6], bits_per_second=10**11)
    switches = [
        f'Switch 36 "S-000000000000a00{rail}" # "leaf{rail}" enhanced port 0 lid {rail + 1} lmc 0\n' for rail in (0, 1)
    ]
    cards = ""
    for number, snapshot in enumerate(hosts, 1):
        for rail, adapter in enumerate(snapshot["adapters"].values()):
            leaf, guid, lid = rail ^ (number == 3), adapter["guid"][2:], 2 * number + rail + 8
            rate = "4xEDR" if number == 7 else "4xHDR"
            switches[leaf] += f'[{number}] "H-{guid}"[1]({guid}) # "{adapter["description"]}" lid {lid} {rate}\n'
            cards += f'Ca 1 "H-{guid}" # "{adapter["description"]}"\n'
            cards += f'[1]({guid}) "S-000000000000a00{leaf}"[{number}] '
            cards += f'# lid {lid} lmc 0 "leaf{leaf}" lid {leaf + 1} {rate}\n\n'
    for rail in (0, 1):
        switches[rail] += f'[30] "S-000000000000a00{1 - rail}"[30] # "leaf{1 - rail}" lid {2 - rail} 4xHDR\n'
    (tmp_path / "fabric.txt").write_text("\n".join([*switches, cards]))
    found = [
        (each["kind"], each["hosts"], len(each["cables"]))
        for each in cluster.check(tmp_path / "fabric.txt")["findings"]
    ]
    assert found == [("link-degraded", ["stor0007"], 2), ("link-miswired", ["stor0003"], 0)]


def test_a_stale_snapshot_is_not_ok_and_other_hosts_do_not_spoil_a_jobs_verdict(cluster):
    hosts = cluster.add("gpu", 6)
    hosts[0]["at"] = model.stamp(datetime.now(timezone.utc) - timedelta(days=30))
    result = cluster.run()
    assert result.returncode == 3 and "on gpu0001: the newest snapshot is more than a day older" in result.stdout
    del hosts[1]["adapters"]
    assert cluster.check("--nodelist", "gpu[0003-0009]", "--expect-down", "gpu[0007-0009]")["status"] == "ok"


def test_old_errors_are_cleared_by_traffic_without_them(cluster):
    before = cluster.add("gpu", 8)[0]
    model.count(before, packet_seq_err=10**7, port_rcv_packets=10**11)
    assert cluster.check()["status"] == "warning"
    after = cluster.hosts["again"] = copy.deepcopy(before)
    after["at"] = model.stamp(datetime.now(timezone.utc) + timedelta(minutes=1))
    assert cluster.check()["status"] == "warning"
    model.count(after, port_rcv_packets=10**11 + 10**8)
    assert cluster.check()["status"] == "ok"
