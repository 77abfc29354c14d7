"""Slurm's topologies, read and written."""

import re

import pytest

import site_model
from fabric_model import Tree
from site_model import Site, census, topo, written
from tool import run


def expanded(hosts):
    names = []
    for stem, ranges in re.findall(r"([^,\[]+)(?:\[([^]]+)\])?", hosts):
        for part in ranges.split(",") if ranges else []:
            low, high = part.split("-")[0], part.split("-")[-1]
            names += [f"{stem}{n:0{len(low)}}" for n in range(int(low), int(high) + 1)]
        names += [] if ranges else [stem]
    return names


def tree_of(folder, site, *options):
    """The hosts of each leaf, the switches of each other switch, and the messages. It must be a tree."""
    result = run("topo", written(folder, site.topology()), "--format", "slurm", *options)
    assert result.returncode == 0, result.stderr
    lines = [re.fullmatch(r"SwitchName=(\S+) (Nodes|Switches)=(\S+)", line) for line in result.stdout.splitlines()]
    leaves, upper = ({m[1]: expanded(m[3]) for m in lines if m[2] == key} for key in ("Nodes", "Switches"))
    children = sorted(sum(upper.values(), []))
    assert children == sorted(line[1] for line in lines[:-1]), "each switch but the root has one parent"
    hosts = sum(leaves.values(), [])
    assert len(hosts) == len(set(hosts)), "each host has one leaf"
    return leaves, upper, result.stderr


@pytest.mark.parametrize(
    "shape, leaves, upper, said",
    [
        (site_model.rails, 2, 1, "32 hosts are cabled to several leaf switches"),
        (site_model.dual_ports, 2, 1, "16 hosts are cabled to several leaf switches"),
        (site_model.storage_leaf, 2, 1, "--adapters"),
        (site_model.torus, 16, 1, "not a tree"),
        (site_model.dragonfly, 16, 5, "not a tree"),
        (site_model.dragonfly_plus, 9, 4, "not a tree"),
    ],
)
def test_any_fabric_becomes_a_tree_of_all_its_hosts(tmp_path, shape, leaves, upper, said):
    found = tree_of(tmp_path, shape())
    assert sorted(sum(found[0].values(), [])) == shape().hosts()
    assert (len(found[0]), len(found[1])) == (leaves, upper) and said in found[2]


def test_a_fat_tree_keeps_its_tiers(tmp_path):
    leaves, upper, said = tree_of(tmp_path, Tree(128, 8, 3))
    assert [len(hosts) for hosts in leaves.values()] == [4] * 32
    assert [len(switches) for switches in upper.values()] == [4] * 8 + [8]
    assert "not a tree" not in said and "several leaf" not in said


def test_hosts_stay_with_their_compute_leaf_unless_the_user_chooses(tmp_path):
    site = site_model.storage_leaf()
    assert tree_of(tmp_path, site)[0] == {"leaf0": ["node0", "node1", "node2"], "leaf1": ["node3", "node4", "node5"]}
    assert list(tree_of(tmp_path, site, "--adapters", "mlx5_1")[0]) == ["a-storage"]
    assert "placed 6 hosts by other adapters" in tree_of(tmp_path, site, "--adapters", "mlx5_9")[2]


def test_a_host_that_has_lost_a_rail_stays_in_its_unit(tmp_path):
    site = site_model.rails(4, 2, 8)
    site.cable("gpu16 mlx5_2", "leaf1r2").cable("gpu16 mlx5_3", "leaf1r3")
    assert sorted(map(len, tree_of(tmp_path, site)[0].values())) == [8, 9]


def test_a_host_on_a_spine_is_kept(tmp_path):
    leaves, upper, _ = tree_of(tmp_path, site_model.rails(1).cable("oss1 mlx5_0", "spine2"))
    assert leaves["spine2-hosts"] == ["oss1"] and len(upper) == 1


def test_separate_rails_are_one_tree_and_separate_fabrics_are_said_to_be(tmp_path):
    site = Site()
    for rail in range(2):
        site.join([f"n{n} mlx5_{rail}" for n in range(4)], [f"rail{rail}"])
    assert tree_of(tmp_path, site)[:2] == ({"rail0": ["n0", "n1", "n2", "n3"]}, {})
    assert "no cable joins" in tree_of(tmp_path, site.cable("alone mlx5_0", "island"))[2]


def test_a_fabric_without_host_names_gives_no_empty_file(tmp_path):
    site = Site().cable("MT4123 ConnectX6 Mellanox Technologies", "leaf")
    result = run("topo", written(tmp_path, site.topology()), "--format", "slurm")
    assert (result.returncode, result.stdout) == (1, "") and "--node-name-map" in result.stderr


SCONTROL = """$ scontrol show topology
SwitchName=leaf1 Level=0 LinkSpeed=1 Nodes=n[1-2]
SwitchName=leaf2 Level=0 LinkSpeed=1 Nodes=n[3-4]
SwitchName=top Level=1 LinkSpeed=1 Nodes=n[1-4] Switches=leaf[1-2]
"""
BLOCKS = "BlockName=rack1 Nodes=c[01-18]\nBlockName=rack2 Nodes=c[19-36]\nBlockSizes=18\n"
SCONTROL_BLOCKS = """BlockName=a BlockIndex=0 Nodes=c[1-2] BlockSize=2
BlockName=b BlockIndex=1 Nodes=c[3-4] BlockSize=2
AggregatedBlock=a,b BlockIndex=2 Nodes=c[1-4] BlockSize=4
"""


@pytest.mark.parametrize(
    "text, counts, said",
    [
        (SCONTROL, (4, 4, 3, 6), ""),
        (SCONTROL.replace("n[1-4]", "n[1-4],login"), (5, 5, 3, 7), "no leaf switch for 1 host, such as login"),
        (BLOCKS, (36, 36, 3, 38), "each block is taken as one"),
        (SCONTROL_BLOCKS, (4, 4, 3, 6), "each block is taken as one"),
        ("SwitchName=root Switches=all\nSwitchName=all Nodes=w-[0-1999]\n", (2000, 2000, 2, 2001), ""),
    ],
    ids=["scontrol", "host-of-an-upper-switch", "blocks", "scontrol-blocks", "large-group"],
)
def test_what_slurm_reads_and_prints_is_read(tmp_path, text, counts, said):
    path = written(tmp_path, text)
    result = run("topo", path, "--save", tmp_path / "saved")
    assert result.returncode == 0 and said in result.stderr and bool(said) == bool(result.stderr)
    assert census(topo(path)) == census(topo(tmp_path / "saved")) == counts


def test_include_starts_from_the_folder_of_its_file(tmp_path):
    (tmp_path / "racks").mkdir()
    written(tmp_path, "SwitchName=a Nodes=n[1-2]\ninclude b.conf # more\n", "racks/a.conf")
    written(tmp_path, "SwitchName=b Nodes=n[3-4]\n", "racks/b.conf")
    top = written(tmp_path, "Include racks/a.conf\nSwitchName=top Switches=a,b\n")
    assert run("topo", top).returncode == 0 and census(topo(top)) == (4, 4, 3, 6)


@pytest.mark.parametrize(
    "line, cause",
    [
        ("Include missing.conf", "line 2: cannot include"),
        ("Include file", "is included a second time"),
        ("Include .", "not a regular file"),
        ("Include secret", "secret: line 1: expected only words"),
        ("SwitchName=top Switches=a,lost", "has no line for 1 of the 3 switches that it names, such as lost"),
        ("SwitchName=a Nodes=n9", "line 2: a has been defined already"),
        ("SwitchName=b Nodes=n3, n4", "line 2: expected only words"),
        ("SwitchName=b", "line 2: a switch needs Nodes= or Switches="),
    ],
)
def test_a_bad_line_is_named_and_the_rest_is_read(tmp_path, line, cause):
    written(tmp_path, "hunter2\n", "secret")
    result = run("topo", written(tmp_path, f"SwitchName=a Nodes=n[1-2]\n{line}\n"))
    assert result.returncode == 1 and cause in result.stderr and "hunter2" not in result.stderr
    assert result.stdout.startswith("2 hosts")
