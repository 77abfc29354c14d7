"""`history --store`, on modelled sweeps."""

import csv
import io
import os

import pytest

from fabric_model import Tree
from store_model import BUSY, START, ask, at, epoch, events, make_store, ranking, rows, series
from tool import run

ERRORS = {
    "leaf03[7]": {"symbol_error": 5},
    "spine01[2]": {"port_rcv_errors": 2},
    "leaf01[1]": {"port_xmit_discards": 9},
}
SLOW = {"leaf02[1]": {"port_xmit_bytes": 10**11, "port_xmit_wait": 1000}}


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    """An hour of traffic, with errors in its last ten minutes."""
    folder = tmp_path_factory.mktemp("store")
    return make_store(
        folder / "fabric.db",
        {"fabric": Tree().save(folder), "sweeps": 301, "rise": {"*": BUSY}},
        {"sweeps": 60, "rise": {"*": BUSY, **ERRORS, **SLOW}},
    )


@pytest.fixture
def modelled(tmp_path):
    def make(first, *steps):
        return make_store(tmp_path / "fabric.db", {"fabric": Tree(8).save(tmp_path), **first}, *steps)

    return make


def names(ports):
    return [f"{port['name']}[{port['port']}]" for port in ports]


def test_deltas_totals_and_rates_in_a_range(store):
    span = ["--since", at(2990), "--until", at(3020)]
    assert series(store, "leaf03", 7, "symbol_error", *span) == [0, 0, 5, 5]
    assert series(store, "leaf03", 7, "symbol_error", "--totals", *span) == [0, 0, 5, 10]
    assert series(store, "leaf03", 7, "symbol_error", "--rates", *span) == [0, 0, 0.5, 0.5]
    assert [epoch(row["time"]) - START for row in rows(store, "leaf03", 7, "symbol_error", *span)][:2] == [2990, 3000]


@pytest.mark.parametrize("time", ["2026-12-22T00:59:30Z", "2026-12-22 02:59:30", "2026-12-22T01:59:30+01:00"])
def test_a_time_without_a_zone_is_local(store, time):
    zone = {"env": {**os.environ, "TZ": "EET-2"}}
    assert run("history", "--store", store, "--node", "node0001", "--since", time, **zone).stdout.count("\n") == 1 + 4


def test_ports_are_chosen_by_name_guid_lid_and_group(store):
    node = Tree().nodes["leaf03"]
    by_name = ask(store, "--node", "LEAF03", "--last", 1)["rows"]
    assert names(by_name) == [f"leaf03[{port}]" for port in range(1, 9)]
    assert ask(store, "--node", hex(node.guid), "--last", 1)["rows"] == by_name
    assert ask(store, "--node", node.lid, "--last", 1)["rows"] == by_name
    assert len(ask(store, "--group", "adapters", "--last", 1)["rows"]) == 32
    assert len(ask(store, "--per", "link", "--last", 1)["rows"]) == 64


def test_rankings(store):
    assert [(port["name"], port["rise"]) for port in ranking(store, "--top", 10)] == [("leaf03", 300), ("spine01", 120)]
    assert names([ranking(store, "--top", 1)[0]["peer"]]) == ["spine03[3]"]
    assert names(ranking(store, "--top", 5, "--by", "discards")) == ["leaf01[1]"]
    assert names(ranking(store, "--top", 5, "--by", "congestion")) == ["leaf02[1]"]
    assert names(ranking(store, "--top", 5, "--by", "RcvErrors")) == ["spine01[2]"]
    assert names(ranking(store, "--top", 5, "--node", "spine01")) == ["spine01[2]"]
    assert ranking(store, "--top", 5, "--until", at(3000)) == []
    assert ranking(store, "--top", 1, "--since", at(3300), "--until", at(3390))[0]["rise"] == 50
    busiest = ranking(store, "--top", 2, "--by", "utilisation", "--last", 30)
    assert names(busiest)[0] == "leaf02[1]" and [port["utilisation"] for port in busiest] == [0.9, 0.5]


def test_a_series_is_drawn(store):
    chosen = ["--node", "leaf03", "--port", 7, "--counter", "symbol_error"]
    text = run("history", "--store", store, *chosen, "--format", "text").stdout
    assert "leaf03[7]" in text
    bars = [line for line in text.splitlines() if "█" in line]
    assert bars and all(line.rstrip().endswith("█") and line.index("█") > 0.75 * len(line) for line in bars)


def test_a_missed_sweep_is_empty_and_the_next_covers_its_time(modelled):
    steady = {"rise": {"*": {"port_xmit_packets": 100}}}
    store = modelled({"sweeps": 2, **steady}, {"sweeps": 2, "silent": ["leaf01[1]"], **steady}, {"sweeps": 2, **steady})
    found = rows(store, "leaf01", 1, "port_xmit_packets")
    assert [(row["seconds"], row["values"]["port_xmit_packets"]) for row in found] == [
        (10, 100),
        (None, None),
        (None, None),
        (30, 300),
        (10, 100),
    ]


@pytest.mark.parametrize("last", [1, 2, 3, 5])
def test_a_port_that_comes_back_from_a_silence_is_no_busier_for_it(modelled, last):
    steady = {"rise": {"*": BUSY}}
    store = modelled({"sweeps": 3, **steady}, {"sweeps": 3, "silent": ["leaf01[1]"], **steady}, {"sweeps": 1, **steady})
    assert {port["utilisation"] for port in ranking(store, "--top", 200, "--by", "utilisation", "--last", last)} == {
        0.5
    }


@pytest.mark.parametrize("step, word", [(-3600, "back"), (3600, "forward")])
def test_a_clock_step_changes_no_rate(modelled, step, word):
    steady = {"sweeps": 3, "rise": {"*": {"port_xmit_packets": 100}}}
    store = modelled(steady, {"time": START + 30 + step, **steady})
    assert series(store, "leaf01", 1, "port_xmit_packets", "--rates") == [10] * 5
    assert events(store)[-1]["text"].startswith(f"the clock was set {word} by")


def test_a_restart_of_the_recording_machine_is_measured_by_the_wall_clock(modelled):
    store = modelled(
        {"sweeps": 2, "set": {"*": {"port_xmit_packets": 5000}}},
        {"sweeps": 1, "boot": "second", "time": START + 310, "set": {"*": {"port_xmit_packets": 8000}}},
    )
    assert series(store, "leaf01", 1, "port_xmit_packets", "--rates") == [0, 10]
    assert events(store)[-1]["kind"] == "reboot"


def test_changes_are_events_and_ports_keep_their_history_when_lids_change(modelled, tmp_path):
    tree = Tree(8)
    tree.unlink("leaf01", 5)
    tree.nodes["node0001"].lid, tree.nodes["node0002"].lid = tree.nodes["node0002"].lid, tree.nodes["node0001"].lid
    tree.route()
    rise = {"sweeps": 2, "rise": {"leaf01[1]": {"port_rcv_packets": 7}}}
    store = modelled(rise, {"fabric": tree.save(tmp_path, "after"), **rise})
    kinds = ["recording-started", "link-down", "lid-changed", "lid-changed", "routes-changed"]
    assert [event["kind"] for event in events(store)] == kinds
    assert [event["kind"] for event in events(store, "--node", "spine01")] == ["link-down"]
    assert series(store, "leaf01", 1, "port_rcv_packets") == [7, 7, 7]
    assert series(store, "leaf01", 5, "port_rcv_packets") == [0, None, None]


def test_old_sweeps_are_merged_with_their_sums_and_then_dropped(modelled):
    store = modelled({"merge_after": 3600, "keep": 6 * 3600, "sweeps": 2600, "rise": {"*": {"port_xmit_packets": 100}}})
    found = rows(store, "leaf01", 1, "port_xmit_packets")
    assert {row["seconds"] for row in found[1:]} == {320, 10}
    assert all(row["values"]["port_xmit_packets"] == 10 * row["seconds"] for row in found)
    assert 6 * 3600 - 320 <= epoch(found[-1]["time"]) - epoch(found[0]["time"]) <= 6 * 3600
    top = ranking(store, "--top", 1, "--by", "port_xmit_packets")[0]
    assert top["rise"] == sum(row["values"]["port_xmit_packets"] for row in found)


def test_a_store_stays_under_its_size(modelled):
    store = modelled({"max_size": 1_000_000, "sweeps": 3000, "rise": {"*": BUSY}, "noise": 0.1})
    assert store.stat().st_size <= 1_000_000
    found = rows(store, "leaf01", 1, "port_xmit_bytes")
    assert epoch(found[-1]["time"]) == START + 29990 and len(found) > 128
    assert all(row["values"]["port_xmit_bytes"] for row in found)


@pytest.mark.parametrize("name", ['a "b", c', "=cmd|calc", "\x1b[31mred\x1b]0;x\x07"])
def test_names_stay_text(tmp_path, name):
    tree = Tree(8)
    tree.nodes["leaf01"].description = name
    files = tree.save(tmp_path)
    tree.unlink("leaf01", 5)
    tree.route()
    rise = {"sweeps": 3, "rise": {"*": {"symbol_error": 100}}}
    store = make_store(tmp_path / "fabric.db", {"fabric": files, **rise}, {"fabric": tree.save(tmp_path, "b"), **rise})
    chosen = ["--store", store, "--node", hex(tree.nodes["leaf01"].guid)]
    # Colour codes are dropped as the topology's text is read; other escapes reach the store.
    without_colours = name.replace("\x1b[31m", "")
    assert {row["node"] for row in ask(store, *chosen[2:])["rows"]} == {without_colours}
    for mode in (["--port", 1], ["--top", 3], ["--events"]):
        table = run("history", *chosen, *mode).stdout
        cells = list(csv.reader(io.StringIO(table)))
        assert len(cells) > 1 and len({len(row) for row in cells}) == 1
        assert not any(cell.startswith("=") for row in cells for cell in row)
        text = run("history", *chosen, *mode, "--format", "text").stdout
        assert text and not {"\x1b", "\x07"} & set(table + text)
    assert not {"\x1b", "\x07"} & set(run("check", store).stdout)


@pytest.mark.parametrize(
    "arguments, status, message",
    [
        (["--node", "leaf99"], 1, "no node has the name, GUID or LID 'leaf99'"),
        (["--counter", "bogus"], 2, "there is no counter 'bogus'; there are symbol_error"),
        (["--group", "racks"], 2, "a store has all, adapters and switches"),
        (["--until", "2020-01-01"], 1, "has no sweep in that time; it runs from 2026-12-2"),
        (["--by", "errors"], 2, "--by goes with --top"),
        (["--top", 1, "--by", "mood"], 2, "--by takes errors"),
        (["--format", "text"], 2, "too many to draw"),
    ],
)
def test_a_question_that_cannot_be_answered(store, arguments, status, message):
    result = run("history", "--store", store, *arguments)
    assert (result.returncode, result.stdout) == (status, "") and message in result.stderr
