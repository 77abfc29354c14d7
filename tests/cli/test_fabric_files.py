"""Topologies, routes, plans and snapshots as files."""

import json
import subprocess

import pytest

from fabric_model import Tree, blamed, cables_of
from site_model import topo, written
from machine_model import Machine
from tool import CORPUS, ROOT, check, findings, run, validate

EXAMPLE = ROOT / "examples" / "faulty.fabric"
PLAN = ROOT / "examples" / "cabling.csv"


def against(folder, tree, baseline):
    tree.route()
    return check(*tree.save(folder), "--baseline", written(folder, baseline, "baseline"))


BASELINES = pytest.mark.parametrize("form", [Tree.topology, Tree.port_list, Tree.plan])


@BASELINES
def test_an_unchanged_fabric_is_ok_against_any_form_of_itself(tmp_path, form):
    verdict = against(tmp_path, Tree(), form(Tree()))
    assert (verdict["status"], verdict["findings"]) == ("ok", [])


@BASELINES
def test_moved_crossed_and_missing_cables(tmp_path, form):
    tree = Tree()
    ends = [tree.unlink("leaf01", port) for port in (1, 2, 3)]
    for port, end in zip((2, 3, 1), ends):
        tree.link("leaf01", port, *end)
    tree.remove("node0008", "spine04")
    tree.link("leaf03", 8, *tree.unlink("leaf03", 5))
    tree.unlink("leaf05", 6)
    found = blamed(against(tmp_path, tree, form(Tree())))
    assert found == [
        ("cables-swapped", "leaf01:1 node0003:1", "leaf01:2 node0001:1", "leaf01:3 node0002:1"),
        ("link-missing", *(f"leaf0{n}:8 spine04:{n}" for n in range(1, 9))),
        ("link-missing", "leaf02:4 node0008:1"),
        ("link-missing", "leaf05:6 spine02:5"),
        ("link-miswired", "leaf03:8 spine01:3"),
    ]


def test_a_replaced_adapter_or_switch_is_no_fault(tmp_path):
    tree = Tree()
    for name in ("node0003", "node0004", "spine02"):
        tree.nodes[name].guid += 0x10000
    tree.nodes["node0004"].description = "MT4123 ConnectX6 Mellanox Technologies"
    tree.nodes["spine02"].description = "Quantum Mellanox Technologies"
    assert against(tmp_path, tree, Tree().topology())["findings"] == []


def test_a_rack_without_power_is_one_finding(tmp_path):
    tree = Tree()
    tree.remove(*(f"node000{n}" for n in range(5, 9)))
    (finding,) = against(tmp_path, tree, Tree().topology())["findings"]
    assert (finding["kind"], len(finding["hosts"])) == ("link-missing", 4)


def test_a_baseline_of_another_fabric_cannot_tell(tmp_path):
    verdict = against(tmp_path, Tree(), "from,port,to,port\na,1,b,7\n")
    assert (verdict["status"], verdict["findings"]) == ("unknown", [])


@pytest.mark.parametrize(
    "rewrite",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: "Cabling, hall 2\n;;;\n\n" + text.replace(",", ";") + ";;;\n",
        lambda text: text.replace(",", "\t").upper(),
        lambda text: "".join(f'"{line}"\n'.replace(",", '","') for line in text.splitlines()),
        lambda text: "".join(f"\t{line}\tOM4\n".replace(",", "\t") for line in text.splitlines()),
        lambda text: text.replace("Node A,Port A,Node B,Port B", "#StartDevice,StartPort,EndDevice,EndPort").replace(
            ",5,", ",Port 5,"
        ),
    ],
)
def test_a_plan_reads_however_the_spreadsheet_saved_it(tmp_path, rewrite):
    assert check(EXAMPLE, "--baseline", written(tmp_path, rewrite(PLAN.read_text()))) == check(
        EXAMPLE, "--baseline", PLAN
    )


def test_a_bad_row_of_a_plan_is_named_and_the_rest_is_used(tmp_path):
    tree = Tree()
    tree.unlink("leaf05", 6)
    verdict = against(tmp_path, tree, Tree().plan() + "leaf01,999,leaf02,1\nleaf01,1,leaf02,1\n")
    assert blamed(verdict) == [("link-missing", "leaf05:6 spine02:5")]
    reasons = " ".join(each["reason"] for each in verdict["coverage"]["skipped"])
    assert "line 66: '999' is not a port" in reasons and "line 67: one of its ports is in another row" in reasons
    assert "save it as UTF-8" in run("check", EXAMPLE, "--baseline", written(tmp_path, "a".encode("utf-16"))).stderr


def test_a_slow_link_is_judged_by_the_baseline_before_its_peers(tmp_path):
    slow = Tree()
    slow.rates = {("leaf02", 5): "4xEDR"}
    assert blamed(check(*slow.save(tmp_path))) == [("link-degraded", "leaf02:5 spine01:2")]
    assert against(tmp_path, slow, slow.topology())["findings"] == []
    plan = "node,port,node,port,speed\nleaf01,5,spine01,1,400G\nleaf01,6,spine02,1,HDR\n"
    assert blamed(against(tmp_path, Tree(), plan)) == [("link-degraded", "leaf01:5 spine01:1")]


def test_generations_mixed_on_purpose_are_no_warning(tmp_path):
    tree = Tree(128, 16)
    tree.rates = {("leaf01", port): "4xEDR" for port in range(1, 9)}
    tree.rates |= {(f"leaf{leaf:02}", port): "2xHDR" for leaf in range(2, 17) for port in (1, 2, 3)}
    assert findings(check(*tree.save(tmp_path))) == ["info link-degraded"] * 2
    tree.rates["leaf01", 4] = "1xEDR"
    assert blamed(check(*tree.save(tmp_path))) == [("link-degraded", "leaf01:4 node0004:1")]


def test_many_slow_links_with_one_cause_are_one_finding(tmp_path):
    tree = Tree()
    tree.rates = {("leaf02", port): "4xSDR" for port in range(5, 9)}
    (finding,) = check(*tree.save(tmp_path))["findings"]
    assert finding["severity"] == "warning" and "4 cables of leaf02 run at 4xSDR" in finding["summary"]
    assert findings(against(tmp_path, Tree(), Tree().topology().replace("4xHDR", "4xNDR"))) == [SLOW]


def test_acknowledging_a_cable_does_not_hide_its_switch(tmp_path):
    tree = Tree()
    tree.unlink("leaf01", 6)
    (cable,) = against(tmp_path, tree, Tree().topology())["findings"]
    tree.remove("spine02")
    ids = {against(tmp_path, tree, form(Tree()))["findings"][0]["id"] for form in (Tree.topology, Tree.plan)}
    assert len(ids) == 1 and cable["id"] not in ids


def test_a_host_is_missed_though_another_has_taken_its_port(tmp_path):
    tree = Tree()
    tree.remove("node0005")
    tree.link("leaf02", 1, *tree.unlink("leaf02", 2))
    assert findings(against(tmp_path, tree, Tree().topology())) == ["warning link-missing", "warning link-miswired"]


def test_a_leaf_that_is_cut_off_blames_its_uplinks(tmp_path):
    tree = Tree()
    tree.remove(*(name for name in list(tree.nodes) if name != "leaf01" and not "node0001" <= name <= "node0004"))
    (finding,) = against(tmp_path, tree, Tree().topology())["findings"]
    assert "all 4 uplinks of leaf01" in finding["summary"]


def test_baselines_that_overlap_or_reach_further_are_never_ok(tmp_path):
    files, plan = Tree().save(tmp_path), written(tmp_path, Tree().plan())
    assert check(*files, "--baseline", plan, "--baseline", files[0])["status"] == "unknown"
    for row in ("other,7,more,1", "leaf01,99,leaf02,98", "leaf01,2-Jan,leaf02,1"):
        assert against(tmp_path, Tree(), f"{Tree().plan()}{row}\n")["status"] == "unknown"


def test_the_earlier_of_two_views_is_the_baseline(tmp_path):
    tree = Tree()
    tree.remove("node0007")
    assert blamed(check(Tree().save(tmp_path, "a")[0], tree.save(tmp_path, "b")[0])) == [
        ("link-missing", "leaf02:3 node0007:1")
    ]


def test_a_view_of_a_healed_fabric_replaces_those_of_both_its_halves(tmp_path):
    halves = Tree(4, 4), Tree(4, 4)
    halves[0].remove("spine01", "leaf02", "node0003", "node0004")
    halves[1].remove("spine01", "leaf01", "node0001", "node0002")
    files = [written(tmp_path, tree.topology(), name) for tree, name in zip((*halves, Tree(4, 4)), "abc")]
    result = run("topo", "--json", *files)
    assert result.stderr.count("is taken as an earlier view of") == 2
    assert json.loads(result.stdout)["cables"] == topo(files[2])["cables"]


def test_without_tables_a_route_lists_its_possible_hops(tmp_path):
    topology, tables = Tree().save(tmp_path)
    ends = "--from", "node0001", "--to", "node0032"
    route = validate(json.loads(run("route", "--json", topology, *ends).stdout), "route")
    assert (route["end"], [len(cables) for cables in route["possible_hops"]]) == ("no-table", [1, 4, 4, 1])
    assert "spine04[8]" in run("route", topology, *ends).stdout
    assert "possible_hops" not in run("route", "--json", topology, tables, *ends).stdout


def misroute(tree):
    del tree.routes["leaf02"][20]


def forget(tree):
    for table in tree.routes.values():
        del table[20]


def loop(tree):
    tree.routes[f"spine0{tree.routes['leaf01'][20] - 4}"][20] = 1


def crowd(tree):
    tree.routes["leaf03"] = {lid: min(port, 5) for lid, port in tree.routes["leaf03"].items()}


def detour(tree):
    """Two routes go down to a leaf and up again, each on the other's way."""
    for lid, bounce, down, up in ((9, 1, 1, 2), (13, 2, 2, 1)):
        tree.routes[f"leaf0{3 - bounce}"][lid] = 4 + down
        tree.routes[f"spine0{down}"][lid] = bounce
        tree.routes[f"leaf0{bounce}"][lid] = 4 + up
        tree.routes[f"spine0{up}"][lid] = (lid + 3) // 4
    tree.routes["leaf01"][5], tree.routes["leaf02"][1] = 6, 5


@pytest.mark.parametrize(
    "fault, finding, words",
    [
        (misroute, "critical route-broken", "4 routes between hosts come to a dead end at leaf02"),
        (forget, "critical route-broken", "No route leads to node0020"),
        (loop, "critical route-broken", "28 routes between hosts go round a loop"),
        (crowd, "warning route-imbalance", "leaf03[5] <-> spine01[3] has 4.0 times its share"),
        (detour, "warning credit-loop", "a ring of 4 links"),
    ],
)
def test_faults_of_the_routes(tmp_path, fault, finding, words):
    tree = Tree()
    fault(tree)
    verdict = check(*tree.save(tmp_path))
    assert findings(verdict) == [finding]
    assert words in verdict["findings"][0]["summary"]


def test_route_says_where_a_packet_is_lost(tmp_path):
    tree = Tree()
    loop(tree)
    result = run("route", *tree.save(tmp_path), "--from", "NODE0001", "--to", "20")
    assert result.returncode == 1 and "leaf01 sends the packet round a loop" in result.stdout
    assert run("route", *tree.save(tmp_path), "--from", "node0001", "--to", "nobody").returncode == 1


def test_adaptive_routing_makes_paths_approximate(tmp_path):
    tree = Tree()
    crowd(tree)
    verdict = check(*tree.save(tmp_path), "--adaptive-routing")
    assert findings(verdict) == ["info route-imbalance"] and "approximate" in str(verdict["coverage"]["skipped"])
    assert json.loads(run("route", *tree.save(tmp_path), "--adaptive-routing", "--through", "1", "--json").stdout)[
        "approximate"
    ]


def test_two_ports_with_one_lid(tmp_path):
    tree = Tree()
    tree.nodes["node0009"].lid = 3
    (finding,) = check(*tree.save(tmp_path))["findings"]
    assert (finding["kind"], finding["hosts"]) == ("duplicate-id", ["node0003", "node0009"])


def test_two_rails_are_checked_together_and_share_their_hosts(tmp_path):
    second = Tree()
    for node in second.nodes.values():
        node.guid += 1 << 32
        node.description = node.description.replace("mlx5_0", "mlx5_1").replace("MF0;", "MF0;b-")
    second.rates = {("leaf02", 5): "1xHDR"}
    verdict = check(*Tree().save(tmp_path, "a"), *second.save(tmp_path, "b"))
    assert blamed(verdict) == [("link-degraded", "b-leaf02:5 b-spine01:2")]
    assert [verdict["coverage"]["examined"][key] for key in ("subnets", "hosts", "adapters")] == [2, 32, 64]


def test_a_file_that_is_cut_or_damaged_is_never_ok_and_blames_nothing(tmp_path):
    topology, tables = Tree().topology(), Tree().tables()
    snapshot = run("topo", *Tree().save(tmp_path), "--save", "-").stdout
    for texts, cause in (
        ([topology[: len(topology) // 3]], "is cut short"),
        ([topology.replace('[3]\t"node0003"', "[3]\tnode0003")], "expected a cable"),
        ([topology.replace("=0x2c90300000020", "=0x2c90300000010")], "line 10: another node has the GUID"),
        ([snapshot.replace('"0x0002c90300000020"', '"0x0002c90300000010"')], "another node has the GUID"),
        ([topology, tables[:-200]], "is cut short"),
        ([topology, tables.replace("0x0007 0", "0x0007 x", 1)], "line 10: expected a unicast LID"),
        ([snapshot[:-100]], "is cut short"),
        ([snapshot.replace('"index":3,', '"index":-3,')], "line 5: is damaged"),
        ([snapshot.replace('"fabscope_snapshot":1', '"fabscope_snapshot":2')], "from a newer fabscope"),
        ([tables], "need a topology"),
        ([topology, tables.replace("Unicast", "?", 1)], "no 'Unicast lids' heading"),
        (["x" * (2 << 20)], "longer than 1 MiB"),
        (["Some notes about the cluster.\n"], "is not a snapshot"),
    ):
        result = run("check", *(written(tmp_path, text, str(index)) for index, text in enumerate(texts)))
        assert result.returncode == 3 and cause in result.stderr, result.stdout


def test_a_file_of_bad_lines_is_not_read_to_its_end():
    result = run("check", "-", stdin=b'{"fabscope_snapshot":1,"subnets":1}\n' + b"{x\n" * 200_000)
    assert result.returncode == 3 and "line 100001: too many lines cannot be read" in result.stderr


def test_a_pipe_may_hold_a_topology():
    assert check("-", stdin=Tree().topology().encode())["coverage"]["examined"]["hosts"] == 32


def test_a_snapshot_reads_back_whole_and_a_failed_save_keeps_the_old_one(tmp_path):
    copy = tmp_path / "copy"
    assert run("topo", EXAMPLE, "--save", copy).returncode == 0
    assert copy.read_text().splitlines()[:-2] == EXAMPLE.read_text().splitlines()[:-2]
    before = copy.read_bytes()
    assert run("topo", tmp_path / "missing", "--save", copy).returncode == 1
    assert "No space left" in run("topo", EXAMPLE, "--save", "/dev/full").stderr
    assert copy.read_bytes() == before and list(tmp_path.iterdir()) == [copy]


def later_snapshot(folder, seconds, change):
    """The example's last sweep again, with `change` applied to the counters of each (description, port)."""
    lines = [json.loads(line) for line in EXAMPLE.read_text().splitlines()]
    for line in lines:
        for number, port in enumerate(line.get("ports", [])):
            if "counters" in port:
                port["counters"].pop("saturated", None)
                port["earlier_counters"] = {**port["counters"], "at": "2027-01-01T00:00:00Z"}
                port["counters"]["at"] = f"2027-01-01T{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}Z"
                for key, rise in change.get((line["description"].split(";")[-1].split(":")[0], number), {}).items():
                    port["counters"][key] += rise
    return written(folder, "".join(json.dumps(line) + "\n" for line in lines))


NARROW = ("link-degraded", "leaf02:6 spine02:3")


@pytest.mark.parametrize(
    "seconds, errors, severity",
    [(5, 1, "info"), (5, 3, "warning"), (60, 2, "info"), (60, 3, "warning"), (5, 20000, "critical")],
)
def test_errors_are_judged_by_their_bit_error_rate(tmp_path, seconds, errors, severity):
    verdict = check(later_snapshot(tmp_path, seconds, {("leaf01", 2): {"port_rcv_errors": errors}}))
    (finding,) = [each for each in verdict["findings"] if "port_rcv_errors_rise" in each["evidence"][0]["values"]]
    assert finding["severity"] == severity
    assert finding["evidence"][0]["values"]["bit_error_rate"] == pytest.approx(errors / seconds / 200e9)


def test_one_cause_is_one_finding(tmp_path):
    waits = {"port_xmit_wait": 10**9}
    # A narrow cable that holds up the hosts behind it, and a switch that restarts.
    change = {(f"node000{n} mlx5_0", 1): waits for n in (5, 6)} | {
        ("leaf04", n): {"link_downed": 1} for n in range(1, 9)
    }
    verdict = check(later_snapshot(tmp_path, 5, change))
    assert [kind for kind, *_ in blamed(verdict)] == ["link-degraded"] and "a victim" in str(verdict["findings"][0])
    assert findings(verdict)[1] == "info restart" and verdict["findings"][1]["summary"] == "Switch leaf04 restarted"


def test_a_finding_is_as_severe_as_the_worst_of_its_evidence(tmp_path):
    verdict = check(later_snapshot(tmp_path, 5, {("leaf01", 2): {"link_downed": 1, "symbol_error": 60_000}}))
    assert findings(verdict)[0] == "critical link-flapping"
    verdict = check(later_snapshot(tmp_path, 5, {("leaf01", 2): {"link_downed": 1, "symbol_error": 600}}))
    assert (findings(verdict)[0], verdict["findings"][0]["certainty"]) == ("warning link-flapping", "one-of")


def test_a_few_errors_do_not_hide_a_slow_host(tmp_path):
    verdict = check(
        later_snapshot(tmp_path, 5, {("leaf01", 2): {"port_xmit_wait": 10**9, "symbol_error": 3, "VL15_dropped": 50}})
    )
    assert {"warning congestion", "warning link-errors", "info congestion"} < set(findings(verdict))


def test_congestion_toward_a_host_and_its_narrow_pcie_link_are_one_finding(tmp_path):
    snapshot = later_snapshot(tmp_path, 5, {("leaf01", 2): {"port_xmit_wait": 10**9}})
    assert "warning congestion" in findings(check(snapshot))
    machine = Machine(tmp_path / "sys")
    for index in range(4):
        machine.write(f"mlx5_{index}/node_desc", f"node0002 mlx5_{index}")
    machine.write("mlx5_0/device/current_link_width", 8)
    verdict = check(snapshot, "--sysfs", machine.folder)
    assert "warning congestion" not in findings(verdict)
    (narrow,) = [each for each in verdict["findings"] if each["id"].endswith("/pcie")]
    assert narrow["hosts"] == ["node0002"] and str(snapshot) in [seen["source"] for seen in narrow["evidence"]]


def test_many_senders_to_one_host_and_a_busy_port_that_is_fine(tmp_path):
    busy = {"port_xmit_bytes": 120 * 10**9, "port_xmit_wait": 10**7}
    assert blamed(check(later_snapshot(tmp_path, 5, {("leaf01", 2): busy}))) == [NARROW]
    change = {("leaf01", 2): busy, ("node0001 mlx5_0", 1): {"port_xmit_wait": 10**9}}
    assert blamed(check(later_snapshot(tmp_path, 5, change))) == [("congestion", "leaf01:2 node0002:1"), NARROW]


def test_thresholds_and_acknowledgements(tmp_path):
    def kinds(*arguments):
        return [kind for kind, *_ in blamed(check(EXAMPLE, *arguments))]

    ids = {each["kind"]: each["id"] for each in check(EXAMPLE)["findings"] if each["severity"] != "info"}
    assert "link-errors" not in kinds("--thresholds", written(tmp_path, "# ours\r\nBit-Error-Rate = 1e-6\r\n"))
    for text in (
        "{} 2099-01-31 new cable ordered",
        'id;expires;reason\n{};31.01.2099;"new cable ordered"',
        "{},new cable ordered,31 Jan 2099",
    ):
        verdict = check(EXAMPLE, "--ignore", written(tmp_path, text.format(ids["link-errors"])))
        assert [(each["kind"], each["reason"], each["expires"][:10]) for each in verdict["ignored"]] == [
            ("link-errors", "new cable ordered", "2099-02-01")
        ]
    expired = run("check", EXAMPLE, "--ignore", written(tmp_path, f"{ids['link-errors']} 2020-01-01 forgotten"))
    assert "counts again" in expired.stderr and "warning link-errors" in expired.stdout
    assert (
        check(EXAMPLE, "--ignore", written(tmp_path, "".join(f"{id} 2099-01-01 known\n" for id in ids.values())))[
            "status"
        ]
        == "ok"
    )
    for option, text, cause in (
        ("--ignore", "link-errors/x 01/02/2099 why", "line 1: '01/02/2099' may have the day or the month first"),
        ("--ignore", "\nlink-errors/x 2099-01-01", "line 2: give a reason"),
        ("--thresholds", "bit_eror_rate = 1", "line 1: there is no threshold 'bit_eror_rate'"),
        ("--ignore", "why,2099-01-01,link-errors/0x1:2", "line 1: 'why' is not the id of a finding"),
        ("--thresholds", "wait_share = 20", "a share is at most 1"),
        ("--thresholds", "wait_share = 0,5", "line 1: '0,5' is not a number"),
    ):
        result = run("check", EXAMPLE, option, written(tmp_path, text))
        assert result.returncode == 3 and cause in result.stderr


def test_slurm_and_name_maps(tmp_path):
    tree = Tree(8, 4)
    for name in ("node0002", "node0003"):
        tree.nodes[name].description = "MT4123 ConnectX6 Mellanox Technologies"
    files = tree.save(tmp_path)
    adapters = [node for node in topo(*files)["nodes"] if node["type"] == "adapter"]
    assert [node["host"] for node in adapters[:4]] == ["node0001", None, None, "node0004"]
    names = written(
        tmp_path,
        f'# ours\n{tree.nodes["node0002"].guid:#x} "node0002 HCA-1"\n{tree.nodes["spine01"].guid:#x}\t"core-a"\n',
    )
    result = run("topo", *files, "--node-name-map", names, "--format", "slurm")
    assert result.stdout.splitlines() == [
        "SwitchName=leaf01 Nodes=node[0001-0002]",
        "SwitchName=leaf02 Nodes=node0004",
        "SwitchName=leaf03 Nodes=node[0005-0006]",
        "SwitchName=leaf04 Nodes=node[0007-0008]",
        "SwitchName=core-a Switches=leaf[01-04]",
    ]
    assert "left out 1 adapter" in result.stderr


@pytest.mark.lab
def test_hostile_names_stay_text(tmp_path):
    tree = Tree(8, 4)
    hostile = 'a\x1b[2J"];x\\N&lt;\\'
    tree.nodes["node0002"].description = tree.nodes["leaf01"].description = hostile
    tree.rates = {("leaf01", 2): "1xHDR"}
    files = tree.save(tmp_path)
    assert hostile in [node["node"] for node in topo(*files)["nodes"]]
    outputs = {form: run("topo", *files, "--format", form).stdout for form in ("text", "ibnetdiscover", "slurm", "dot")}
    assert (
        "\x1b"
        not in "".join(outputs.values()) + run("check", *files).stdout + run("route", *files, "--through", "2").stdout
    )
    assert '"' not in outputs["slurm"]
    drawn = subprocess.run(["dot", "-Tjson"], input=outputs["dot"], capture_output=True, text=True, check=True).stdout
    assert len(json.loads(drawn)["edges"]) == 16
    assert any(
        step.get("text", "").startswith(r'a\x1b[2J"];x\N&lt;')
        for each in json.loads(drawn)["objects"]
        for step in each.get("_ldraw_", [])
    )


def test_without_an_adapter_check_says_what_it_can_do():
    result = run("check", "--device", "none0")
    assert result.returncode == 3 and "fabscope check --local" in result.stderr


SLOW = "warning link-degraded"
# Our reading of other people's fabrics: the status, the adapters and hosts, and the findings.
PUBLIC = {
    "topology/exporter-test.*": ("ok", 3, 3, []),
    # Its two aggregation nodes were given one GUID when the fixture was trimmed.
    "topology/exporter-test2.*": ("critical", 1, 1, ["critical duplicate-id"]),
    "topology/exporter-test3.*": ("unknown", 0, 0, []),
    # Five storage servers and a cable between switches at SDR, and a host at DDR. The DDR switch is no finding.
    "topology/hwloc-plafrim-* routes/plafrim/*": ("warning", 125, 125, [SLOW] * 7),
    # The head node is at SDR on the second rail. One table was edited, and repeats a LID.
    "topology/hwloc-plafrim2-* routes/plafrim2/*": ("warning", 119, 97, [SLOW]),
    "topology/ibtopotool-1.*": ("warning", 4, 0, [SLOW] * 2),
    "topology/ibtopotool-2.*": ("ok", 2, 2, []),
    # A ConnectX-4 at SDR. The older cards at QDR and FDR are as built.
    "topology/ibtopotool-3.*": ("warning", 6, 5, [SLOW]),
    "topology/ibtopotool-4.*": ("ok", 1, 1, []),
    "topology/psmn-X5.*": ("ok", 89, 0, []),
    # ibdiagnet puts each port's label, and an adapter's place on the PCI bus, after its number.
    "tools/ibdiagnet2/sequoia/*.ibnetdiscover": ("ok", 256, 32, []),
    "tools/ibdiagnet2/sequoia-skip/*.ibnetdiscover": ("ok", 256, 32, []),
    # These say nothing of health.
    "topology/leonardo_topo.txt": ("unknown", 5024, 5024, []),
    "topology/topograph-block.conf": ("unknown", 96, 96, []),
    "topology/topograph-lone-hca.*": ("unknown", 1, 1, []),
    "topology/topograph-ndr-2025.*": ("ok", 542, 121, []),
    # 631 adapters and a switch have no LID. The four EDR links are the managers' older cards.
    "topology/ufm-hdr-2021-putty.*": ("warning", 2328, 280, ["warning subnet-manager"]),
}
public = pytest.mark.skipif(not CORPUS.exists(), reason="the public corpus is not beside this checkout")


@public
@pytest.mark.parametrize("patterns", PUBLIC)
def test_public_fabrics(patterns):
    verdict = check(*(path for pattern in patterns.split() for path in sorted(CORPUS.glob(pattern))))
    examined = verdict["coverage"]["examined"]
    assert (verdict["status"], examined["adapters"], examined["hosts"], findings(verdict)) == PUBLIC[patterns]


@public
def test_public_plans_match_their_fabric_and_notice_a_change(tmp_path):
    (fabric,) = CORPUS.glob("topology/ufm-hdr*")
    hosts, switches = sorted(CORPUS.glob("topology/*.ndt"))
    assert findings(check(fabric, "--baseline", hosts, "--baseline", switches)) == ["warning subnet-manager"]
    swapped = (
        switches.read_text()
        .replace("20IB0,Port 21,", "@", 1)
        .replace("20IB0,Port 22,", "20IB0,Port 21,", 1)
        .replace("@", "20IB0,Port 22,")
    )
    finding = check(fabric, "--baseline", written(tmp_path, swapped))["findings"][1]
    assert (finding["kind"], len(cables_of(finding))) == ("cables-swapped", 2)


@public
def test_aggregation_nodes_are_not_hosts_and_cages_have_labels():
    listing = topo(*CORPUS.glob("topology/topograph-ndr*"))
    assert {node["host"] for node in listing["nodes"] if node["type"] == "aggregation"} == {None}
    assert sum(node["type"] == "aggregation" for node in listing["nodes"]) == 40
    assert {end["label"] for cable in listing["cables"] for end in cable["ends"] if end["port"] == 35} == {"18/1"}
