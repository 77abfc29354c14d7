"""ibdiagnet's files, on a modelled cluster with planted faults."""

import json
import random
import shutil

import pytest
from fabric_model import blamed, cables_of
from ibdiagnet_model import BITS_A_DAY, DAY, HDR, KEY, LOW_LATENCY_WITH_PLR, Cluster
from tool import check, run

SYMBOLS, PACKETS, DOWNS = "SymbolErrorCounter", "PortRcvErrors", "LinkDownedCounter"
CABLE = "gpu3:1 leaf1:3"


@pytest.fixture
def cluster():
    return Cluster()


@pytest.fixture
def adapter(cluster):
    return cluster.port("gpu3 mlx5_1")


def finding(verdict, id):
    (found,) = [each for each in verdict["findings"] if each["id"] == id]
    return found


def cabling(*paths):
    return sorted(run("topo", *paths, "--format", "csv").stdout.splitlines())


def drained(*paths):
    return run("check", *paths, "--format", "drain").stdout


def test_a_healthy_cluster_with_many_reboots_is_ok(cluster, tmp_path):
    for host in range(1, 9):
        cluster.reboot(f"gpu{host}", 7 * host)
    verdict = check(cluster.save(tmp_path, "cables", "net_dump", "net_dump_ext", without=()))
    assert (verdict["status"], verdict["findings"], verdict["coverage"]["warnings"]) == ("ok", [], [])
    examined = verdict["coverage"]["examined"]
    assert (examined["hosts"], examined["cables"], examined["ports_with_counters"]) == (8, 36, 72)


@pytest.mark.parametrize(
    "share, fec, kinds",
    [
        (1.05, 4, ["warning link-errors"]),
        (0.95, 4, ["info link-wear"]),
        (0.11, 4, ["info link-wear"]),
        (0.09, 4, ["info link-errors"]),
        (0.11, LOW_LATENCY_WITH_PLR, ["warning link-errors"]),
        (0.09, LOW_LATENCY_WITH_PLR, ["info link-wear"]),
    ],
)
def test_totals_are_a_rate_over_the_uptime(cluster, adapter, tmp_path, share, fec, kinds):
    adapter.fec = adapter.peer.fec = fec
    adapter.totals[SYMBOLS] = int(share * 1e-13 * 5 * BITS_A_DAY)
    verdict = check(cluster.save(tmp_path))
    assert [f"{each['severity']} {each['kind']}" for each in verdict["findings"]] == kinds
    assert cables_of(verdict["findings"][0]) == [CABLE]


@pytest.mark.parametrize(
    "rails, without, kind",
    [(1, [], "link-flapping"), (1, ["NODES_INFO"], "link-wear"), (4, ["NODES_INFO"], "link-flapping")],
)
def test_link_downs_convict_only_with_an_uptime_or_another_rail(tmp_path, rails, without, kind):
    cluster = Cluster(rails=rails)
    adapter = cluster.port("gpu3 mlx5_0")
    adapter.totals[DOWNS] = adapter.peer.totals[DOWNS] = 100
    assert [each["kind"] for each in check(cluster.save(tmp_path, without=without))["findings"]] == [kind]


def test_a_saturated_counter_convicts_only_within_the_time_that_it_can(cluster, adapter, tmp_path):
    adapter.totals[SYMBOLS] = 10**6
    verdict = check(cluster.save(tmp_path))
    assert blamed(verdict) == [("link-errors", CABLE)]
    assert "perfquery -R" not in json.dumps(verdict)
    assert "gpu3" in drained(tmp_path)
    adapter.node.uptime = 30 * DAY
    assert blamed(check(cluster.save(tmp_path))) == [("counter-saturated", CABLE)]


def test_cables_come_worst_first(cluster, tmp_path):
    for host, packets in {"gpu2": 5, "gpu7": 90000, "gpu4": 700}.items():
        cluster.port(f"{host} mlx5_0").totals.update({SYMBOLS: 10**6, PACKETS: packets})
    assert [each["hosts"] for each in check(cluster.save(tmp_path))["findings"]] == [["gpu7"], ["gpu4"], ["gpu2"]]


def test_worn_links_are_ranked_in_one_note(cluster, tmp_path):
    for host, errors in {"gpu2": 3000, "gpu7": 15000, "gpu4": 8000}.items():
        cluster.port(f"{host} mlx5_0").totals[SYMBOLS] = errors
    verdict = check(cluster.save(tmp_path))
    assert verdict["status"] == "ok"
    assert [cable["ends"][1]["host"] for cable in finding(verdict, "link-wear/ranking")["cables"]] == [
        "gpu7",
        "gpu4",
        "gpu2",
    ]


def test_a_count_that_cannot_be_true_convicts_nothing(cluster, adapter, tmp_path):
    adapter.cells = {PACKETS: 65535, PACKETS + "Ext": 2**64 - 40}
    verdict = check(cluster.save(tmp_path))
    assert blamed(verdict) == []
    assert "cannot be true" in json.dumps(verdict["coverage"]["skipped"])


def test_errors_of_training_just_after_a_boot_are_no_rate(cluster, adapter, tmp_path):
    adapter.node.uptime = 60
    adapter.totals[SYMBOLS] = 12
    assert check(cluster.save(tmp_path))["status"] == "ok"


def test_errors_that_come_with_every_reboot_convict_no_cable(cluster, tmp_path):
    for port in cluster.ports():
        if not port.peer.node.is_switch:
            port.totals.update({DOWNS: 9, SYMBOLS: 500_000})
    assert check(cluster.save(tmp_path))["status"] == "ok"


@pytest.mark.parametrize("reboots, excess, is_fault", [(40, 19, False), (40, 20, True), (0, 4, False), (0, 5, True)])
def test_one_rails_excess_of_link_downs_is_a_fault(cluster, adapter, tmp_path, reboots, excess, is_fault):
    cluster.reboot("gpu3", reboots)
    adapter.peer.totals[DOWNS] += excess
    assert blamed(check(cluster.save(tmp_path))) == ([("link-flapping", CABLE)] if is_fault else [])


def test_a_host_is_drained_only_for_link_downs_since_it_started(cluster, adapter, tmp_path):
    adapter.peer.totals[DOWNS] = 30
    assert "gpu3" not in drained(cluster.save(tmp_path))
    adapter.totals[DOWNS] = 30
    assert "gpu3" in drained(cluster.save(tmp_path))
    # The switch's counter has been cleared.
    adapter.peer.totals[DOWNS] = 0
    assert "gpu3" in drained(cluster.save(tmp_path))
    adapter.peer.totals[DOWNS] = 30
    # It has been stable for longer than it can have flapped.
    adapter.totals[DOWNS], adapter.node.uptime = 0, 16 * DAY
    assert check(cluster.save(tmp_path))["status"] == "ok"


def test_a_switch_that_has_run_longer_has_seen_more_reboots(cluster, adapter, tmp_path):
    adapter.peer.node.uptime = 300 * DAY
    for host in range(1, 9):
        cluster.reboot(f"gpu{host}", 5)
        cluster.port("leaf1", host).totals[DOWNS] = 90
    cluster.port("leaf1", 63).totals[DOWNS] = 60
    assert check(cluster.save(tmp_path))["status"] == "ok"


def test_an_uplink_that_flaps_is_named(cluster, tmp_path):
    uplink = cluster.port("leaf2", 63)
    uplink.totals[DOWNS] = uplink.peer.totals[DOWNS] = 25
    assert blamed(check(cluster.save(tmp_path))) == [("link-flapping", "leaf2:63 spine0:3")]


@pytest.mark.parametrize("arguments, is_fault", [("", True), ("--pm_pause_time 600", False)])
def test_deltas_are_judged_over_the_pause(cluster, adapter, tmp_path, arguments, is_fault):
    cluster.arguments = arguments
    adapter.totals[SYMBOLS] = adapter.deltas[SYMBOLS] = 2
    assert blamed(check(cluster.save(tmp_path))) == ([("link-errors", CABLE)] if is_fault else [])


@pytest.mark.parametrize("fault", [{"width": 16}, {"speed": HDR}])
def test_a_link_below_what_both_ends_support(cluster, adapter, tmp_path, fault):
    vars(adapter).update(fault)
    vars(adapter.peer).update(fault)
    assert blamed(check(cluster.save(tmp_path))) == [("link-degraded", CABLE)]


def test_firmware_is_compared_among_like_boards_only(cluster, adapter, tmp_path):
    adapter.node.firmware, adapter.node.board = (28, 41, 1000), "MT_OTHER"
    assert check(cluster.save(tmp_path))["findings"] == []
    adapter.node.board = "MT_CARD"
    note = finding(check(cluster.save(tmp_path)), "mixed-firmware/MT_CARD")
    assert (note["severity"], note["hosts"]) == ("info", ["gpu3"])
    assert "28.41.1000 on 1 and 28.40.1000 on 31" in note["summary"]


@pytest.mark.parametrize(
    "celsius, expected",
    [(94, []), (95, ["info overheating"]), (105, ["warning overheating"]), (255, ["info impossible-reading"])],
)
def test_a_hot_chip(cluster, tmp_path, celsius, expected):
    cluster.nodes["leaf2"].celsius = celsius
    assert [f"{each['severity']} {each['kind']}" for each in check(cluster.save(tmp_path))["findings"]] == expected


def test_ibdiagnets_own_errors_count_unless_the_same_data_was_judged(cluster, adapter, tmp_path):
    cluster.remarks = [("ERRORS_PORTS_COUNTERS", adapter, "PM_COUNTER_INCREASED", "one discard")]
    verdict = check(cluster.save(tmp_path))
    assert verdict["status"] == "ok" and "1 error and 0 warnings" in verdict["findings"][0]["summary"]
    cluster.remarks = [("ERRORS_LINKS_CHECK", adapter, "LINK_LOGICAL_STATE_WRONG", "states differ")]
    assert blamed(check(cluster.save(tmp_path))) == [("tool-warning", CABLE)]
    adapter.totals[SYMBOLS] = 50000
    assert blamed(check(cluster.save(tmp_path))) == [("link-errors", CABLE)]


def test_keys_are_never_printed_or_stored(cluster, adapter, tmp_path):
    cluster.arguments = f"--m_key {KEY}"
    cluster.remarks = [("ERRORS_SM_CHECK", adapter, "SM_KEY_MISMATCH", f"SM_Key={KEY} differs")]
    folder = cluster.save(tmp_path / "run", "cables", "net_dump")
    database = folder / "ibdiagnet2.db_csv"
    database.write_text(database.read_text().replace(f",1,{KEY},0,", f",{KEY}x,{KEY},0,", 1))
    outputs = [
        run("check", folder, "--json", "--html", tmp_path / "page.html"),
        run("topo", folder, "--format", "json"),
        run("topo", folder, "--save", tmp_path / "saved"),
    ]
    texts = [each.stdout + each.stderr for each in outputs]
    texts += [(tmp_path / name).read_text() for name in ("page.html", "saved")]
    assert "SM_KEY_MISMATCH" in texts[0]
    assert not any(KEY[2:] in text or str(int(KEY, 16)) in text for text in texts)


@pytest.mark.parametrize("suffix", ["net_dump", "net_dump_ext"])
def test_a_dump_alone_gives_the_databases_cables(cluster, tmp_path, suffix):
    cluster.save(tmp_path, suffix)
    assert cabling(tmp_path / f"ibdiagnet2.{suffix}") == cabling(tmp_path / "ibdiagnet2.db_csv")
    assert len(cabling(tmp_path)) == 37


def test_files_of_an_earlier_run_are_stale_and_not_merged(cluster, adapter, tmp_path):
    adapter.celsius, adapter.rates = 85, (1, 4, 1, 9, 1, 9)
    cluster.save(tmp_path, "cables", "net_dump_ext")
    assert blamed(check(tmp_path)) != []
    cluster.wait(9 * DAY)
    del cluster.nodes["leaf0"].ports[8]
    cluster.link(cluster.nodes["leaf0"], 9, cluster.nodes["gpu8 mlx5_0"], 1)
    cluster.save(tmp_path, "net_dump")
    for verdict in (check(tmp_path), check(*sorted(tmp_path.iterdir()))):
        assert (verdict["status"], verdict["findings"]) == ("ok", [])
        stale = verdict["coverage"]["warnings"]
        assert len(stale) == 2 and all("is stale" in text and "2026-11-02 10:00:00" in text for text in stale)


@pytest.mark.parametrize("source", ["CABLE_INFO", "cables"])
def test_a_hot_module(cluster, adapter, tmp_path, source):
    adapter.celsius = 83
    cluster.save(tmp_path, "cables") if source == "cables" else cluster.save(tmp_path, without=["PHY_DB16"])
    assert blamed(check(tmp_path)) == [("module-alarm", CABLE)]


def test_negative_light_is_printed_without_its_sign(cluster, adapter, tmp_path):
    adapter.rx_dbm = [1, -4, 1, 1]
    assert blamed(check(cluster.save(tmp_path, "cables"))) == []
    adapter.rx_dbm = [1, -11, 1, 1]
    assert blamed(check(cluster.save(tmp_path, "cables", without=()))) == [("module-alarm", CABLE)]


@pytest.mark.parametrize("source", ["PHY_DB16", "net_dump_ext"])
def test_a_symbol_rate_past_the_limit(cluster, adapter, tmp_path, source):
    adapter.rates = (2, 6, 3, 11, 3, 11)
    cluster.save(tmp_path, source) if source != "PHY_DB16" else cluster.save(tmp_path, without=["CABLE_INFO"])
    assert blamed(check(tmp_path)) == [("link-errors", CABLE)]


def test_two_runs_give_rises_and_what_changed(cluster, adapter, tmp_path):
    repaired = cluster.port("gpu5 mlx5_0")
    repaired.totals[SYMBOLS] = 40000
    cluster.save(tmp_path / "z-monday", "cables")
    cluster.wait(DAY)
    adapter.totals[SYMBOLS] = 1000
    repaired.serial = "NEW"
    cluster.nodes["leaf3"].firmware = (31, 2012, 1068)
    cluster.nodes["gpu1 mlx5_0"].description = "gpu1 HCA-1"
    cluster.unplug(cluster.port("gpu6 mlx5_2"))
    cluster.save(tmp_path / "a-tuesday", "cables")
    verdict = check(tmp_path)
    assert blamed(verdict) == [("link-errors", CABLE), ("link-missing", "gpu6:1 leaf2:6")]
    assert "increased by 1,000 in 24.0 h" in json.dumps(verdict)
    for topic, text in {"cables": "NEW", "firmware": "31.2012.1068", "names": "HCA-1"}.items():
        (seen,) = finding(verdict, f"changed/{topic}")["evidence"]
        assert text in seen["text"]


@pytest.mark.parametrize(
    "symbols, hours, counts, drains", [(50000, 2, True, False), (50000, 12, False, False), (10**6, 24, True, True)]
)
def test_a_quiet_time_clears_only_a_counter_that_still_counts(
    cluster, adapter, tmp_path, symbols, hours, counts, drains
):
    adapter.totals.update({SYMBOLS: symbols, PACKETS: 9000})
    cluster.save(tmp_path / "old")
    cluster.wait(hours * 3600)
    cluster.save(tmp_path / "new")
    assert blamed(check(tmp_path)) == ([("link-errors", CABLE)] if counts else [])
    assert ("gpu3" in drained(tmp_path)) == drains


@pytest.mark.parametrize("days, link_downs, stands", [(1, 0, True), (8, 0, False), (1, 1, False)])
def test_readings_that_only_the_older_run_has(cluster, adapter, tmp_path, days, link_downs, stands):
    adapter.rates = (2, 6, 3, 11, 3, 11)
    cluster.save(tmp_path / "old", "net_dump_ext")
    cluster.wait(days * DAY)
    cluster.reboot("gpu3", link_downs)
    cluster.save(tmp_path / "new")
    assert blamed(check(tmp_path)) == ([("link-errors", CABLE)] if stands else [])


def test_adapters_that_go_down_together_without_restarting_are_a_note(cluster, tmp_path):
    for rail in range(4):
        cluster.port(f"gpu3 mlx5_{rail}").totals[DOWNS] = 25
    verdict = check(cluster.save(tmp_path))
    assert (verdict["status"], finding(verdict, "link-flapping/together")["hosts"]) == ("ok", ["gpu3"])


def test_a_run_that_cleared_the_counters_says_so(cluster, tmp_path):
    cluster.arguments = "--get_phy_info --pc"
    assert "cleared the counters" in check(cluster.save(tmp_path))["coverage"]["warnings"][0]


def test_two_databases_in_one_file_are_refused(cluster):
    text = cluster.database()
    result = run("check", "-", stdin=2 * text.encode())
    assert result.returncode == 3 and f"line {len(text.splitlines()) + 3}: a second database" in result.stderr


def test_a_large_database_is_read_and_judged_on_several_threads(tmp_path):
    cluster = Cluster(hosts=544, rails=8)
    cluster.port("gpu500 mlx5_7").totals[SYMBOLS] = 50000
    cluster.port("gpu530 mlx5_0").cells = {PACKETS: "xxx"}
    text = (cluster.save(tmp_path, "net_dump") / "ibdiagnet2.db_csv").read_text()
    line = text[: text.index("xxx")].count("\n") + 1
    for path in (tmp_path, tmp_path / "ibdiagnet2.db_csv"):
        result = run("check", path, "--json")
        assert [each["hosts"] for each in json.loads(result.stdout)["findings"]] == [["gpu500"]]
        assert f"line {line}: PortRcvErrors" in result.stderr


def test_errors_that_have_just_begun_are_not_averaged_away_by_an_earlier_run(cluster, adapter, tmp_path):
    cluster.save(tmp_path / "old")
    cluster.wait(20 * DAY)
    adapter.totals[SYMBOLS] = adapter.deltas[SYMBOLS] = 100
    cluster.save(tmp_path / "new")
    assert blamed(check(tmp_path)) == [("link-errors", CABLE)]


def test_swapped_cables_do_not_hide_errors_on_another_rail(cluster, adapter, tmp_path):
    cluster.save(tmp_path / "old")
    cluster.wait(60)
    one, other = cluster.port("leaf0", 3), cluster.port("leaf2", 63)
    one.peer, other.peer = other.peer, one.peer
    one.peer.peer, other.peer.peer = one, other
    adapter.totals[SYMBOLS] = 50000
    cluster.save(tmp_path / "new")
    assert ("link-errors", CABLE) in blamed(check(tmp_path))


def test_a_run_without_counters_is_not_called_healthy(cluster, tmp_path):
    cluster.save(tmp_path / "old", without=["PM_INFO", "PM_DELTA", "CABLE_INFO", "PHY_DB16"])
    assert run("topo", tmp_path / "old", "--save", tmp_path / "saved").returncode == 0
    for path in (tmp_path / "old", tmp_path / "saved"):
        verdict = check(path)
        assert verdict["status"] == "unknown" and "no port counters" in run("check", path).stdout.splitlines()[0]
    assert check(cluster.save(tmp_path / "new"), "--baseline", tmp_path / "old")["status"] == "ok"


def test_a_snapshot_gives_the_same_findings(cluster, adapter, tmp_path):
    adapter.totals[SYMBOLS], adapter.node.firmware = 10**6, (28, 39, 1002)
    cluster.remarks = [("WARNINGS_FW_CHECK", adapter, "NODE_WRONG_FW_VERSION", "is old")]
    run("topo", cluster.save(tmp_path / "run"), "--save", tmp_path / "saved")
    verdicts = map(check, sorted(tmp_path.iterdir()))
    before, after = ([(each["id"], each["summary"]) for each in verdict["findings"]] for verdict in verdicts)
    assert before == after and len(before) == 3


def test_a_port_with_a_link_and_no_neighbour_is_named(cluster, adapter, tmp_path):
    del cluster.nodes["gpu3 mlx5_1"]
    text = cluster.database().replace(f"{adapter.peer.node.guid:#018x},3,{adapter.node.guid:#018x},1\n", "")
    verdict = check("-", stdin=text.encode())
    assert verdict["findings"][0]["id"] == f"no-response/{adapter.peer.node.guid:#018x}:3"


@pytest.mark.parametrize("suffix", ["database", "cables", "net_dump", "net_dump_ext"])
def test_a_cut_file_names_its_line_and_blames_nothing(cluster, suffix):
    text = getattr(cluster, suffix)()
    ends = random.Random(1).sample(range(800, len(text) - 60), 12)
    for end in ends + ([text.index("START_PM_INFO"), text.index("END_LINKS") - 300] if suffix == "database" else []):
        result = run("check", "-", stdin=text[:end].encode())
        assert result.returncode == 3, (end, result.stdout)
        assert f"line {len(text[:end].splitlines())}: the file is cut short" in result.stdout + result.stderr


def test_a_bad_row_is_named_and_the_rest_is_judged(cluster, adapter):
    adapter.totals[SYMBOLS] = 50000
    cluster.port("gpu1 mlx5_0").cells = {PACKETS: "xxx"}
    text = cluster.database()
    verdict = check("-", stdin=text.encode())
    line = text[: text.index("xxx")].count("\n") + 1
    assert blamed(verdict) == [("link-errors", CABLE)]
    assert f"line {line}: PortRcvErrors in PM_INFO is not a number" in run("check", "-", stdin=text.encode()).stderr


def as_excel_saves(text):
    rows = (line.replace('"', "").replace(",", ";") + ";" * (60 - line.count(",")) for line in text.splitlines())
    return "".join(row + "\r\n" for row in rows)


@pytest.mark.parametrize(
    "change", [as_excel_saves, lambda text: "\ufeff$ cat ibdiagnet2.db_csv\n" + text, lambda text: text.rstrip()]
)
def test_the_database_as_people_save_it(cluster, adapter, tmp_path, change):
    adapter.totals[SYMBOLS] = 50000
    (tmp_path / "fabric.csv").write_bytes(change(cluster.database()).encode())
    assert (blamed(check(tmp_path)), run("check", tmp_path).stderr) == ([("link-errors", CABLE)], "")


def test_a_description_may_hold_commas_and_quotes(cluster, tmp_path):
    cluster.nodes["leaf0"].description = 'rack 7, "top"'
    nodes = json.loads(run("topo", cluster.save(tmp_path), "--format", "json").stdout)["nodes"]
    assert 'rack 7, "top"' in [node["node"] for node in nodes]


def test_an_archive_of_the_directory_and_its_other_reports(cluster, adapter, tmp_path):
    adapter.totals[SYMBOLS] = 50000
    folder = cluster.save(tmp_path / "run")
    (folder / "ibdiagnet2.sm").write_text(cluster.report("SM - master"))
    verdict = check(shutil.make_archive(tmp_path / "run", "gztar", folder))
    assert (blamed(verdict), verdict["coverage"]["warnings"]) == ([("link-errors", CABLE)], [])
    assert "give its directory" in run("check", folder / "ibdiagnet2.sm").stderr
