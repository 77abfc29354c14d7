"""A store of a fabric whose switches and ports have names, and no GUIDs."""

import pytest

from store_model import at, check_at_end, events, make_store, ranking, rows, series
from tool import check, findings, run

CABLES = [
    *(f"leaf{leaf},Ethernet1/{port},gpu{leaf}{port},mlx5_0" for leaf in (1, 2) for port in (1, 2)),
    *(f"leaf{leaf},Ethernet2/{port},spine{port},swp{leaf}" for leaf in (1, 2) for port in (1, 2)),
]


def plan(path, cables):
    path.write_text("\n".join(["Source,Source Port,Destination,Destination Port", *cables, ""]))
    return [path]


def told(store, *arguments):
    return [(each["kind"], each["text"]) for each in events(store, *arguments) if each["kind"] != "recording-started"]


def test_ports_keep_their_own_counters_when_their_made_up_numbers_change(tmp_path):
    delta = {"leaf1[Ethernet2/1]": {"symbol_error": 300}, "leaf2[Ethernet2/1]": {"port_xmit_wait": 7}}
    store = make_store(
        tmp_path / "plan.db",
        {"fabric": plan(tmp_path / "one.csv", CABLES), "sweeps": 3},
        {"sweeps": 2, "rise": delta},
        {"fabric": plan(tmp_path / "other.csv", CABLES[::-1]), "sweeps": 2, "rise": delta},
    )
    assert told(store) == []
    assert series(store, "leaf1", "ethernet2/1", "symbol_error") == [0, 0, 300, 300, 300, 300]
    assert series(store, "leaf2", "Ethernet2/1", "symbol_error") == [0] * 6
    assert {row["label"] for row in rows(store, "spine1", "swp2", "symbol_error")} == {"swp2"}
    assert [(port["name"], port["rise"], port["peer"]["name"]) for port in ranking(store, "--top", 5)] == [
        ("leaf1", 1200, "spine1")
    ]
    assert ",Ethernet2/1," in run("history", "--store", store, "--node", "leaf1").stdout
    assert "leaf1[Ethernet2/1]" in run("history", "--store", store, "--top", 5, "--format", "text").stdout
    (finding,) = [each for each in check_at_end(store)["findings"] if each["severity"] != "info"]
    assert (finding["kind"], finding["since"][:19]) == ("link-errors", at(30)[:19])


@pytest.mark.parametrize("lost, gone", [(CABLES[4], []), (CABLES[0], ["gpu11 mlx5_0 is gone"])])
def test_a_lost_cable_is_an_event_and_a_dated_finding(tmp_path, lost, gone):
    store = make_store(
        tmp_path / "plan.db",
        {"fabric": plan(tmp_path / "one.csv", CABLES), "sweeps": 3},
        {"fabric": plan(tmp_path / "other.csv", [each for each in CABLES if each != lost]), "sweeps": 3},
    )
    (kind, text), *others = told(store)
    assert kind == "link-down" and lost.split(",")[1] in text and [text for _, text in others] == gone
    (event,) = [each for each in events(store) if each["kind"] == "link-down"]
    assert ("leaf1", lost.split(",")[1]) in [(event[end]["name"], event[end].get("label")) for end in ("port", "peer")]
    assert told(store, "--node", "leaf1") == [(kind, text)] and told(store, "--node", "leaf2") == []
    (finding,) = [each for each in check_at_end(store)["findings"] if each["severity"] != "info"]
    assert (finding["kind"], finding["since"][:19]) == ("link-missing", at(30)[:19])
    assert "warning" not in "".join(findings(check(store, "--at", at(21))))


def test_a_host_that_leaves_topology_conf_does_not_move_the_others(tmp_path):
    def tree(name, first):
        lines = [f"SwitchName=leaf1 Nodes=gpu[{first}-4]", "SwitchName=leaf2 Nodes=gpu[5-8]"]
        (tmp_path / name).write_text("\n".join([*lines, "SwitchName=spine Switches=leaf[1-2]", ""]))
        return [tmp_path / name]

    delta = {"leaf1[to gpu3]": {"port_xmit_wait": 4}}
    store = make_store(
        tmp_path / "tree.db",
        {"fabric": tree("one.conf", 1), "sweeps": 2, "rise": delta},
        {"fabric": tree("other.conf", 2), "sweeps": 2, "rise": delta},
    )
    assert [kind for kind, _ in told(store)] == ["link-down", "node-gone"]
    assert series(store, "leaf1", "to gpu3", "port_xmit_wait") == [4, 4, 4]
    assert series(store, "leaf1", "to gpu4", "port_xmit_wait") == [0, 0, 0]
    (finding,) = [each for each in check_at_end(store)["findings"] if each["severity"] != "info"]
    assert (finding["hosts"], finding["since"][:19]) == (["gpu1"], at(20)[:19])
