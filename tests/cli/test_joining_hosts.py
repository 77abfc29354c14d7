"""`check` on the evidence of several hosts: what is joined, and what must never be hidden by that."""

import json

import pytest
from fabric_model import Tree
from host_model import Host, pcie, write
from test_joining import FABRIC, MESH, STORE, written
from test_record import sql
from tool import check, run

TREE = Tree(32, 16)


class TreeHost(Host):
    """One of the tree's hosts, with a store of its own."""

    def __init__(self, folder, number, is_named=True, tree=TREE):
        self.name = f"node{number:04}"
        super().__init__(folder / self.name)
        self.adapter = self.add(packets=10**6, rate=200)
        guid = tree.nodes[self.name].guid.to_bytes(8, "big").hex(":", 2)
        description = f"{self.name} mlx5_0" if is_named else "MT4129 ConnectX7 Mellanox Technologies"
        write(self.adapter.folder, node_desc=description, node_guid=guid)

    def recorded(self, is_up=True, **increases):
        """Two sweeps, two seconds apart."""
        self.record()
        for table in "sweeps", "events":
            sql(self.store, f"UPDATE {table} SET time = time - 2000000000")
        sql(self.store, "UPDATE facts SET value = value - 2000000000 WHERE name = 'uptime'")
        self.adapter.port.count(**increases)
        self.adapter.port.set(is_up, 200)
        self.record()
        return self.store


def ids(verdict):
    return sorted(each["id"] for each in verdict["findings"] if each["severity"] != "info")


@pytest.fixture
def topology(tmp_path):
    return written(tmp_path / "fabric", TREE.topology())


ERRORS, LOSS = "link-errors/node0020/mlx5_0:1", "packet-loss/node0003/mlx5_0:1"


def test_a_loss_is_evidence_for_a_distant_fault_only_while_that_is_reported(tmp_path, topology):
    files = [topology, TreeHost(tmp_path, 20).recorded(symbol_error=400)]
    files.append(TreeHost(tmp_path, 3).recorded(packet_seq_err=300))
    joined = check(*files)
    assert ids(joined) == [ERRORS] and "packet_seq_err" in json.dumps(joined["findings"][0])
    assert ids(check(*files, "--ignore", written(tmp_path / "ignore", f"{ERRORS},2099-01-01,known\n"))) == [LOSS]
    of_job = check(*files, "--nodelist", "node000[1-4]")
    assert ids(of_job) == [LOSS] and of_job["coverage"]["examined"]["findings_elsewhere"] == 1


def test_a_few_errors_do_not_explain_a_flood_of_losses(tmp_path, topology):
    stores = TreeHost(tmp_path, 20).recorded(symbol_error=40), TreeHost(tmp_path, 3).recorded(packet_seq_err=500_000)
    assert ids(check(topology, *stores)) == [ERRORS, LOSS]


def test_an_old_fault_does_not_explain_todays_losses(tmp_path):
    store = TreeHost(tmp_path, 3, tree=Tree(16, 8)).recorded(packet_seq_err=100)
    assert LOSS in ids(check(store, STORE))


def test_the_evidence_gives_the_true_time_between_two_quick_sweeps(tmp_path):
    seen = check(TreeHost(tmp_path, 3).recorded(symbol_error=500))["findings"][0]["evidence"][0]["values"]
    assert 2 <= seen["interval_seconds"] < 4.9


@pytest.mark.parametrize("count, kinds", [(2, {"port-down"}), (3, {"link-missing"})])
def test_a_few_hosts_of_a_large_switch_do_not_convict_it(tmp_path, topology, count, kinds):
    stores = [TreeHost(tmp_path, number + 1).recorded(is_up=False) for number in range(count)]
    assert {each.split("/")[0] for each in ids(check(topology, *stores))} == kinds
    assert len(run("check", topology, *stores, "--format", "drain").stdout.split()) == (2 if count == 2 else 0)


@pytest.mark.parametrize("count, findings", [(4, 4), (5, 1)])
def test_errors_on_most_hosts_of_a_switch_are_one_finding(tmp_path, topology, count, findings):
    stores = [TreeHost(tmp_path, number + 1).recorded(symbol_error=900) for number in range(count)]
    verdict = check(topology, *stores)
    assert len(ids(verdict)) == findings
    assert ("5 of the 16 cables of leaf01" in verdict["findings"][0]["summary"]) == (count == 5)


def test_a_host_that_is_given_twice_has_each_finding_once_with_the_best_of_both(tmp_path):
    host = TreeHost(tmp_path, 3)
    host.add(packets=10**6, rate=200)
    pcie(host.adapter.device, now=(2, 32))
    host.record()
    host.adapter.port.set(True, 100)
    host.record()
    alone, both = check(host.store), check(host.sys, host.store)
    assert ids(both) == ids(alone) == ["host-config/node0003/mlx5_0:1/pcie", "link-degraded/node0003/mlx5_0:1"]
    for key in "certainty", "since":
        assert [each[key] for each in both["findings"]] == [each[key] for each in alone["findings"]]


def test_hosts_with_factory_descriptions_have_ids_of_their_own_and_take_names_from_other_sources(tmp_path, topology):
    stores = [TreeHost(tmp_path, number, is_named=False).recorded(is_up=False) for number in (3, 20)]
    assert ids(check(stores[0])) == ["port-down/host/mlx5_0:1"]
    assert len(set(ids(check(*stores)))) == 2
    assert run("check", *stores, topology, "--format", "drain").stdout.split() == ["node0003", "node0020"]


def test_a_store_does_not_date_a_cable_that_was_lost_after_it(tmp_path):
    tree = Tree(16, 8)
    tree.unlink("leaf01", 5)
    dump = written(tmp_path / "later", "# Topology file: generated on Wed Mar 12 08:00:00 2025\n" + tree.topology())
    (lost,) = [each for each in check(STORE, dump)["findings"] if each["kind"] == "link-missing"]
    assert lost["since"] is None and (lost["first_seen"] or "2026") > "2025-03-11T07:59"


def test_errors_that_a_store_counted_cite_the_store():
    assert check(STORE, FABRIC, MESH)["findings"][0]["evidence"][0]["source"] == str(STORE)
