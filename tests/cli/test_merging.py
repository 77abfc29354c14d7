"""Several views of one subnet."""

import json
import os
import re

import pytest

from fabric_model import Tree, blamed
from site_model import census, topo, written
from tool import ROOT, check, run

# Swept on 2026-12-25 at 16:54 UTC, with link errors, a 1x link and congestion.
SNAPSHOT = ROOT / "examples" / "faulty.fabric"
BEFORE, AFTER = "Mon Dec 21 09:00:00 2026", "Mon Dec 28 09:00:00 2026"
ERRORS = ("link-errors", "leaf03:7 spine01:6")


def dated(text, date):
    return (f"#\n# Topology file: generated on {date}\n#\n" if date else "") + text


def dump(folder, date, change=lambda text: text):
    """What ibnetdiscover would print of the snapshot's fabric."""
    text = run("topo", SNAPSHOT, "--format", "ibnetdiscover").stdout
    return written(folder, dated(change(re.sub(r"# Topology file.*\n", "", text)), date), "dump")


def without_cable(switch_guid, port):
    def change(text):
        record = text[text.index(f'"S-{switch_guid:016x}"\t\t#') :]
        near = re.search(rf"^\[{port}\]\t.*\n", record, re.M)[0]
        return re.sub(rf'^.*"S-{switch_guid:016x}"\[{port}\].*\n', "", text.replace(near, "", 1), flags=re.M)

    return change


def saved_lines(folder, *files):
    assert run("topo", *files, "--save", folder / "merged").returncode == 0
    return [json.loads(line) for line in (folder / "merged").read_text().splitlines()]


@pytest.mark.parametrize("date", [None, BEFORE, AFTER])
@pytest.mark.parametrize("order", [1, -1])
def test_a_dump_beside_a_snapshot_loses_none_of_its_findings(tmp_path, date, order):
    alone, both = check(SNAPSHOT), check(*[SNAPSHOT, dump(tmp_path, date)][::order])
    assert "link-degraded" in str(blamed(alone))
    assert [(each["id"], each["host_pairs"]) for each in both["findings"]] == [
        (each["id"], each["host_pairs"]) for each in alone["findings"]
    ]
    assert both["coverage"]["examined"] == alone["coverage"]["examined"]


def test_a_copy_of_a_snapshot_hides_no_rising_counter(tmp_path):
    assert blamed(check(SNAPSHOT, written(tmp_path, SNAPSHOT.read_text()))) == blamed(check(SNAPSHOT))


def test_a_list_of_ports_is_matched_by_the_guids_of_ports(tmp_path):
    undated = written(tmp_path, re.sub(r'"seen_at":"[^"]*",', "", SNAPSHOT.read_text()), "snapshot")

    def listed(end):
        guid = int(end["guid"], 16) + bool(end["host"])
        return f"{'CA' if end['host'] else 'SW'} {end['lid']} {end['port']} {guid:#018x}"

    ports = "".join(
        f"{listed(near)} {cable['width']}x HDR - {listed(far)} ( '{near['node']}' - '{far['node']}' )\n"
        for cable in topo(SNAPSHOT)["cables"]
        for near, far in [cable["ends"]]
    )
    verdict = check(undated, written(tmp_path, ports, "ports"))
    assert blamed(verdict) == blamed(check(SNAPSHOT))
    assert verdict["coverage"]["examined"] == check(SNAPSHOT)["coverage"]["examined"]


def test_the_newest_view_decides_the_rates(tmp_path):
    def repair(text):
        return text.replace("1xHDR", "4xHDR")

    assert "link-degraded" not in str(blamed(check(dump(tmp_path, AFTER, repair), SNAPSHOT)))
    (finding,) = (
        each for each in check(SNAPSHOT, dump(tmp_path, BEFORE, repair))["findings"] if each["kind"] == "link-degraded"
    )
    assert finding["certainty"] == "confirmed"


def test_a_dumps_date_is_local_time(tmp_path):
    file = dump(tmp_path, "Fri Dec 25 20:00:00 2026")
    for zone, earlier in ("UTC0", SNAPSHOT), ("JST-9", file):
        said = run("topo", SNAPSHOT, file, env={**os.environ, "TZ": zone}).stderr
        assert f"{earlier}: is taken as an earlier view" in said


def test_tables_are_dropped_once_a_cable_between_switches_is_gone(tmp_path):
    later = dump(tmp_path, AFTER, without_cable(0x0002C90200000110, 5))
    verdict = check(SNAPSHOT, later)
    kinds = [kind for kind, *_ in blamed(verdict)]
    assert "link-missing" in kinds and "route-broken" not in kinds and ERRORS in blamed(verdict)
    assert verdict["coverage"]["examined"]["forwarding_tables"] == 0
    assert "forwarding tables are not used" in run("topo", SNAPSHOT, later).stderr


def test_tables_are_dropped_once_lids_have_changed(tmp_path):
    later = dump(tmp_path, AFTER, lambda text: re.sub(r"lid ([19]) ", lambda lid: f"lid {10 - int(lid[1])} ", text))
    verdict = check(SNAPSHOT, later)
    assert verdict["coverage"]["examined"]["forwarding_tables"] == 0
    assert "route-broken" not in str(blamed(verdict))


def test_tables_outlive_a_lost_host_and_not_a_new_one(tmp_path):
    smaller = Tree()
    smaller.remove("node0007")
    smaller.route()
    for name, old, new, tables in ("a", Tree(), smaller, 12), ("b", smaller, Tree(), 0):
        run("topo", *old.save(tmp_path), "--save", tmp_path / name)
        verdict = check(tmp_path / name, written(tmp_path, new.topology()))
        assert verdict["coverage"]["examined"]["forwarding_tables"] == tables
        assert "route-broken" not in str(blamed(verdict))


def test_counters_stay_with_their_cable(tmp_path):
    verdict = check(SNAPSHOT, dump(tmp_path, AFTER, without_cable(0x0002C90200000130, 7)))
    assert ("link-missing", ERRORS[1]) in blamed(verdict) and ERRORS not in blamed(verdict)


def test_a_merged_snapshot_keeps_the_source_and_time_of_each_field(tmp_path):
    lines = saved_lines(tmp_path, SNAPSHOT, dump(tmp_path, AFTER))
    subnet = lines[-2]["subnet"]
    assert subnet["seen_at"].startswith("2026-12-2") and subnet["seen_at"] > "2026-12-27"
    origin = {"source": str(SNAPSHOT), "seen_at": "2026-12-25T16:54:51.193982289Z"}
    assert subnet["merged"] == dict.fromkeys(("counters", "tables", "managers", "states"), origin)
    again = written(tmp_path, (tmp_path / "merged").read_text(), "again")
    assert saved_lines(tmp_path, again)[-2]["subnet"]["merged"] == subnet["merged"]


def test_a_newer_dump_that_is_cut_short_is_completed_and_never_ok(tmp_path):
    later = dump(tmp_path, AFTER, lambda text: text[: text.index("\nvendid", len(text) // 8)])
    assert census(topo(later)) < census(topo(SNAPSHOT, later)) == census(topo(SNAPSHOT))
    assert blamed(check(SNAPSHOT, later)) == blamed(check(SNAPSHOT))
    text = Tree().topology()
    halves = written(tmp_path, text, "old"), written(tmp_path, text[: text.index("\nvendid", len(text) // 2)], "new")
    verdict = check(*halves)
    assert (verdict["status"], verdict["findings"]) == ("unknown", [])


def test_a_dump_of_one_rail_leaves_the_others_in_place(tmp_path):
    first = Tree().topology()
    second = re.sub(r"2c90([23])", r"2c91\1", first).replace("mlx5_0", "mlx5_1")
    rails = written(tmp_path, first, "first"), written(tmp_path, second, "second")
    run("topo", *rails, "--save", tmp_path / "both")
    for rail in rails:
        assert census(topo(tmp_path / "both", rail)) == census(topo(*rails)) == (32, 64, 24, 128)
        assert blamed(check(tmp_path / "both", rail)) == blamed(check(*rails))


def test_two_baselines_for_one_subnet_are_refused(tmp_path):
    result = run("check", SNAPSHOT, "--baseline", SNAPSHOT, "--baseline", dump(tmp_path, None))
    assert "give only one of them" in result.stdout + result.stderr
