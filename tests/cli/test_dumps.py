"""OpenSM's and ibdiagnet's .lst and .fdbs, and the output of iblinkinfo and ibqueryerrors."""

import functools
import json
import re

import pytest

from dump_model import fdbs, iblinkinfo, ibqueryerrors, subnet_list
from fabric_model import Tree, blamed
from site_model import census, topo, written
from tool import CORPUS, ROOT, check, findings, run

TOOLS = CORPUS / "tools"
needs_corpus = pytest.mark.skipif(not TOOLS.exists(), reason="the public corpus is not beside this checkout")
FORMS = {
    "opensm": subnet_list,
    "ibdiagnet": functools.partial(subnet_list, of_opensm=False),
    "iblinkinfo": iblinkinfo,
    "line": functools.partial(iblinkinfo, one_line=True),
    "switches-only": functools.partial(iblinkinfo, only="Switch"),
}
each_form = pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
ERRORS = {("leaf02", 3): {"SymbolErrorCounter": 65535, "PortXmitWait": 9}, ("node0011", 1): {"PortRcvErrors": 7}}
TOTALS = {
    ("leaf02", 3): {"symbol_error": 65535, "saturated": ["symbol_error"]},
    ("node0011", 1): {"port_rcv_errors": 7},
}


def cabling(listing):
    lids = {node["name"]: (node["type"], node["host"], node["lid"]) for node in listing["nodes"]}
    return sorted(
        (sorted((end["name"], end["port"], lids[end["name"]]) for end in cable["ends"]), cable["width"], cable["speed"])
        for cable in listing["cables"]
    )


def totals(*files):
    """The errors that are not zero, by node and port, as a snapshot of the files has them."""
    found = {}
    for line in run("topo", *files, "--save", "-").stdout.splitlines():
        node = json.loads(line)
        for number, port in enumerate(node.get("ports", [])):
            counters = port.get("counters", {}).items()
            errors = {key: n for key, n in counters if n and not re.search("^at$|bytes|packets|wait", key)}
            if errors:
                found[re.search(r"[a-z]+\d+", node["description"])[0], number] = errors
    return found


def losses(verdict):
    return " | ".join(each["reason"] for each in verdict["coverage"]["skipped"] if each["check"] == "input")


def said(*arguments):
    """The verdict as text, on one line."""
    result = run("check", *arguments)
    return " ".join((result.stdout + result.stderr).split())


@each_form
def test_a_dump_is_the_fabric_that_ibnetdiscover_shows(tmp_path, form):
    tree = Tree(40, 32)
    tree.rates = dict(zip([("leaf01", n) for n in range(1, 8)], "1xSDR 8xDDR 12xQDR 4xFDR10 4xFDR 2xNDR 4xEDR".split()))
    assert cabling(topo(written(tmp_path, form(tree)))) == cabling(topo(written(tmp_path, tree.topology(), "other")))


@each_form
def test_a_healthy_dump_is_ok_when_found_routed_and_as_a_baseline(tmp_path, form):
    tree = Tree()
    dump, tables = written(tmp_path, form(tree), "a"), written(tmp_path, fdbs(tree), "b")
    verdict = check(tmp_path)
    assert (verdict["status"], verdict["findings"]) == ("ok", [])
    assert verdict["coverage"]["examined"]["forwarding_tables"] == 12
    assert run("route", dump, tables, "--from", "node0001", "--to", "node0032").returncode == 0
    assert check(written(tmp_path, tree.topology()), "--baseline", dump)["status"] == "ok"
    tree.unlink("leaf05", 6)
    lost = [("link-missing", "leaf05:6 spine02:5")]
    assert blamed(check(written(tmp_path, tree.topology()), "--baseline", dump)) == lost
    assert blamed(check(written(tmp_path, form(tree)), "--baseline", dump)) == lost


@each_form
def test_a_narrow_link_is_found_however_the_file_was_saved(tmp_path, form):
    tree = Tree()
    tree.rates = {("leaf03", 2): "1xHDR"}
    text = form(tree)
    for saved in (text, re.sub(" +", " ", text), "\ufeffRack 2\n[root@a ~]# x\n" + text.replace("\n", "\x1b[0m\r\n")):
        verdict = check(written(tmp_path, saved))
        assert blamed(verdict) == [("link-degraded", "leaf03:2 node0010:1")] and losses(verdict) == ""


def test_dumps_of_one_fabric_in_a_directory_agree(tmp_path):
    for name in ("opensm", "iblinkinfo", "line"):
        written(tmp_path, FORMS[name](Tree()), name)
    verdict = check(tmp_path)
    assert (verdict["status"], verdict["findings"], verdict["coverage"]["examined"]["cables"]) == ("ok", [], 64)


@pytest.mark.parametrize("name", ["opensm", "iblinkinfo", "line", "switches-only"])
def test_a_file_cut_at_any_line_or_inside_one_is_unknown_and_blames_nothing(tmp_path, name):
    tree = Tree(4, 4)
    text, baseline = FORMS[name](tree), written(tmp_path, tree.topology(), "baseline")
    first, inside = text.index("\n", 80) + 1, [len(text) - 20, len(text) - 2]
    for end in [match.end() for match in re.finditer("\n", text[:-1]) if match.end() >= first] + inside:
        if text[:end] == iblinkinfo(tree, name == "line", only="Switch"):
            continue
        verdict = check(written(tmp_path, text[:end]), "--baseline", baseline)
        assert (verdict["status"], blamed(verdict)) == ("unknown", []), text[:end]
        assert re.search(r"line \d+: ", losses(verdict))


@pytest.mark.parametrize("name", ["ibdiagnet", "iblinkinfo", "line"])
@pytest.mark.parametrize("pattern", ["node000[19]", "node000[1-4]", "node00", "leaf02|node0030", "Up.*spine|Switch"])
def test_an_excerpt_is_unknown_and_invents_no_cable(tmp_path, name, pattern):
    tree = Tree()
    text = "".join(line for line in FORMS[name](tree).splitlines(True) if re.search(pattern, line))
    verdict = check(written(tmp_path, text), "--baseline", written(tmp_path, tree.topology(), "baseline"))
    assert (verdict["status"], blamed(verdict)) == ("unknown", []) or not text


@each_form
def test_a_masked_guid_has_its_line_named(tmp_path, form):
    lines = form(Tree()).splitlines(True)
    number = next(n for n, line in enumerate(lines) if n > 4 and "0002c902" in line)
    lines[number] = lines[number].replace("0002c902", "xxxxxxxx")
    path = written(tmp_path, "".join(lines))
    assert check(path)["status"] == "unknown" and f"line {number + 1}: " in said(path)


def test_a_remark_convicts_a_link_whose_peers_are_all_as_slow(tmp_path):
    tree = Tree(2, 4)
    tree.rates = {("leaf01", 1): "1xEDR", ("leaf01", 2): "1xEDR"}
    assert blamed(check(written(tmp_path, iblinkinfo(tree)))) == []
    remarks = {("leaf01", 1): "Could be 4X Could be 53.125 Gbps"}
    verdict = check(written(tmp_path, iblinkinfo(tree, remarks=remarks)))
    assert blamed(verdict) == [("link-degraded", "leaf01:1 node0001:1")]
    assert "4xHDR" in verdict["findings"][0]["summary"]


def test_a_slower_link_is_at_fault_only_if_it_could_be_faster(tmp_path):
    tree = Tree()
    tree.rates = {("leaf01", 1): "4xQDR"}
    assert check(written(tmp_path, iblinkinfo(tree)))["findings"] == []
    remarks = {("leaf01", 1): " Could be FDR10 (Found link at QDR but expected speed is FDR10)"}
    assert findings(check(written(tmp_path, iblinkinfo(tree, remarks=remarks)))) == ["warning link-degraded"]


def without_manager(tree):
    for node in tree.nodes.values():
        node.lid = 65535
    return iblinkinfo(tree).replace(" Active/", " Initialize/")


def test_without_a_manager_links_are_paired_by_name_and_never_by_guess(tmp_path):
    verdict = check(written(tmp_path, without_manager(Tree())))
    assert findings(verdict) == ["warning subnet-manager"] and verdict["coverage"]["examined"]["cables"] == 64
    tree = Tree()
    for node in tree.nodes.values():
        node.description = "ConnectX7 Mellanox Technologies" if node.is_host else "Quantum-2 Mellanox Technologies"
    path = written(tmp_path, without_manager(tree))
    assert "iblinkinfo --line" in said(path) and check(path)["status"] != "ok"
    assert all(end["guid"] for cable in topo(path)["cables"] for end in cable["ends"])
    assert len(topo(written(tmp_path, iblinkinfo(tree, one_line=True)))["cables"]) == 64


def test_a_far_end_that_does_not_answer_is_found(tmp_path):
    tree = Tree()
    tree.remove("node0003")
    silent = '==( 4X 53.125 Gbps Initialize/  LinkUp)==>      "Port not available"'
    text = re.sub(r"==\( +Down.*", silent, iblinkinfo(tree))
    assert findings(check(written(tmp_path, text))) == ["warning no-response"]


@pytest.mark.parametrize("name", ["opensm", "iblinkinfo", "line", "switches-only"])
def test_two_ports_of_an_adapter_are_one_node_and_odd_names_stay_whole(tmp_path, name):
    tree = Tree(6, 8)
    tree.nodes["node0001"].ports = 2
    tree.link("leaf02", 4, "node0001", 2)
    tree.nodes["leaf02"].description = 'rack {2} "top": leaf'
    listing = topo(written(tmp_path, FORMS[name](tree)))
    assert census(listing)[:2] == (6, 6) and 'rack {2} "top": leaf' in [node["name"] for node in listing["nodes"]]


def test_the_runs_for_two_rails_may_be_in_one_file(tmp_path):
    rails = Tree(), Tree()
    for node in rails[1].nodes.values():
        node.guid += 1 << 20
        node.description = node.description.replace("mlx5_0", "mlx5_1")
    topology = written(tmp_path, iblinkinfo(rails[0]) + iblinkinfo(rails[1]))
    verdict = check(topology)
    assert (verdict["status"], verdict["coverage"]["examined"]["subnets"]) == ("ok", 2)
    errors = written(tmp_path, ibqueryerrors(rails[0], {}) + ibqueryerrors(rails[1], ERRORS), "errors")
    assert totals(topology, errors) == TOTALS and "128 of the 256 ports" in said(topology, errors)


def test_the_layouts_of_2009_are_read(tmp_path):
    tree = Tree()
    links = re.sub(r"\( +Down", "( 4X 2.5 Gbps   Down", iblinkinfo(tree, only="Switch").replace("Switch:", "Switch"))
    errors = 'Errors for 0x2c90200000220 "leaf02"\n   GUID 0x2c90200000220 port 3: [SymbolErrors == 65535]\n'
    assert check(written(tmp_path, links))["status"] == "ok"
    assert totals(tmp_path / "file", written(tmp_path, errors, "errors")) == {("leaf02", 3): TOTALS["leaf02", 3]}


def test_an_unreachable_host_is_found_and_a_cut_table_is_not_taken_for_one(tmp_path):
    tree = Tree(4, 4)
    topology, text = written(tmp_path, subnet_list(tree), "list"), fdbs(tree)
    for end in [match.end() for match in re.finditer("\n", text[:-1])][::2] + [len(text) - 16]:
        verdict = check(topology, written(tmp_path, text[:end]))
        assert (verdict["status"], blamed(verdict)) == ("unknown", []), text[:end]
    del tree.routes["leaf01"][4]
    assert findings(check(topology, written(tmp_path, fdbs(tree)))) == ["critical route-broken"]


def test_of_a_switchs_private_tables_the_first_is_followed(tmp_path):
    tree = Tree(4, 4)
    second = "PLFT_NUM: 1\nLID    : Port : Hops : Optimal\n0x0001 : 004  : 00   : yes\n\n"
    tables = fdbs(tree).split("dump_ucast_routes")[1:]
    text = "".join("osm_ucast_mgr_dump_ucast_routes" + t.replace("LID ", "PLFT_NUM: 0\nLID ") + second for t in tables)
    files = written(tmp_path, subnet_list(tree), "list"), written(tmp_path, text)
    assert check(*files)["status"] == "ok" and "several forwarding tables" in said(*files)


@pytest.mark.parametrize("links", [False, True])
def test_errors_alone_name_their_ports_with_no_date_and_no_rise(tmp_path, links):
    path = written(tmp_path, ibqueryerrors(Tree(), ERRORS, links))
    verdict = check(path)
    assert verdict["status"] == "warning" and verdict["coverage"]["examined"]["ports_with_counters"] == 128
    assert totals(path) == TOTALS
    text = said(path, "--html", tmp_path / "page") + json.dumps(verdict)
    assert "leaf02[3]" in text and "node0011" in text
    assert ("perfquery -R 34 3" if links else "perfquery -R -G 0x0002c90200000220 3") in text
    text += (tmp_path / "page").read_text() + run("topo", path, "--save", "-").stdout
    assert not re.search("1970-| rose ", text)
    against = check(path, "--baseline", written(tmp_path, Tree().topology(), "baseline"))
    assert findings(against) == findings(verdict) and topo(path)["gaps"]
    assert check(tmp_path / "baseline", "--baseline", path)["status"] == ("ok" if links else "unknown")


@pytest.mark.parametrize("form", [*FORMS.values(), Tree.topology, Tree.port_list], ids=[*FORMS, "topology", "ports"])
def test_errors_land_on_any_topology_and_its_other_ports_are_clean(tmp_path, form):
    files = written(tmp_path, ibqueryerrors(Tree(), ERRORS), "errors"), written(tmp_path, form(Tree()))
    verdict = check(*files)
    assert totals(*files) == TOTALS and losses(verdict) == ""
    assert verdict["coverage"]["examined"]["ports_with_counters"] == 128
    assert "leaf02:3 node0007:1" in blamed(verdict)[0]


@pytest.mark.parametrize("hosts, ports", [((True, False), 128), ((True,), 32), ((False,), 96)])
def test_a_clean_run_vouches_for_the_ports_that_it_asked(tmp_path, hosts, ports):
    clean = written(tmp_path, ibqueryerrors(Tree(), {}, hosts=hosts), "clean")
    for files in ([clean], [tmp_path], [clean, written(tmp_path, Tree().topology())]):
        verdict = check(*files)
        assert (verdict["status"], verdict["coverage"]["examined"]["ports_with_counters"]) == ("ok", ports)
    other = written(tmp_path, Tree(28).topology())
    assert check(clean, other)["coverage"]["examined"]["ports_with_counters"] == 0
    assert "does not show whether 112 of the 112 ports" in said(clean, other)


def test_a_cut_excerpted_or_unanswered_run_is_never_ok(tmp_path):
    harmless = {("leaf01", port): {"PortXmitWait": 5} for port in (1, 2)}
    text = ibqueryerrors(Tree(), harmless)
    topology = written(tmp_path, Tree().topology(), "topology")
    assert check(written(tmp_path, text))["status"] == "ok"
    for damaged, cause in [
        (text[: text.index("\n\n")], "line 4: "),
        (text[: text.index("## Thr")], "before its summary"),
        (text.replace("port 2: [PortXmitWait == 5]", "port 2: [PortXmitWait == 5"), "line 4: "),
        (re.sub(".*port 2:.*\n", "", text), "counts 2 ports with errors, and it lists 1"),
        (ibqueryerrors(Tree(), {}, failures=3), "3 of ibqueryerrors' queries"),
    ]:
        path = written(tmp_path, damaged)
        assert check(path)["status"] == check(path, topology)["status"] == "unknown" and cause in said(path)


def test_link_downs_and_discards_are_named_in_notes_with_the_largest_first(tmp_path):
    errors = {("leaf01", n): {"LinkDownedCounter": 3 + n, "PortXmitDiscards": 90 - n} for n in (1, 2, 3)}
    verdict = check(written(tmp_path, ibqueryerrors(Tree(), errors)))
    largest = {each["kind"]: each["evidence"][0]["text"] for each in verdict["findings"]}
    assert verdict["status"] == "ok" and largest == {
        "link-flapping": "leaf01[3] has LinkDownedCounter 6",
        "congestion": "leaf01[1] has PortXmitDiscards 89",
    }


def test_a_flood_of_errors_convicts_a_port_whose_link_is_not_known(tmp_path):
    errors = {("leaf01", 1): {"PortRcvErrors": "90000000 (85.831M)"}, ("leaf01", 2): {"PortRcvErrors": 900}}
    verdict = check(written(tmp_path, ibqueryerrors(Tree(), errors)))
    assert findings(verdict)[0] == "warning link-errors" and "leaf01[1]" in verdict["findings"][0]["summary"]
    assert len(blamed(verdict)) == 1


def test_what_was_suppressed_or_below_a_threshold_is_not_zero(tmp_path):
    thresholds = "[VL15Dropped = 10][PortRcvErrors = 0]"
    path = written(tmp_path, ibqueryerrors(Tree(), ERRORS, thresholds=thresholds, suppressed=" PortXmitDiscards"))
    snapshot = run("topo", path, "--save", "-").stdout
    assert '"port_rcv_errors":0' in snapshot and "VL15" not in snapshot and "port_xmit_discards" not in snapshot
    assert "leaves out PortXmitDiscards, VL15Dropped" in said(path)


def test_only_a_narrow_counter_saturates_and_an_impossible_one_is_refused(tmp_path):
    errors = {
        ("leaf01", 0): {"VL15Dropped": 4},
        ("leaf01", 1): {"LinkDownedCounter": "255 (255.000)", "PortLocalPhysicalErrors": 3},
        ("leaf01", 2): {"LinkDownedCounter": 255, "PortXmitData": "5 (20.000B)"},
        ("leaf01", 3): {"PortRcvErrors": f"{2**64 - 40} (16.000E)"},
    }
    path = written(tmp_path, ibqueryerrors(Tree(), errors, links=True))
    assert totals(path) == {
        ("leaf01", 1): {"link_downed": 255},
        ("leaf01", 2): {"link_downed": 255, "saturated": ["link_downed"]},
    }
    assert '"port_xmit_bytes":20' in run("topo", path, "--save", "-").stdout
    assert "PortRcvErrors of leaf01[3]" in said(path) and losses(check(path)) == ""


def test_two_runs_or_a_run_beside_a_dated_sweep_show_no_rise(tmp_path):
    runs = [written(tmp_path, ibqueryerrors(Tree(), {("leaf01", 1): {"PortRcvErrors": n}}), f"{n}") for n in (5, 900)]
    assert totals(*runs) == {("leaf01", 1): {"port_rcv_errors": 900}} and check(*runs)["status"] == "ok"
    snapshot = run("topo", written(tmp_path, Tree().topology()), runs[0], "--save", "-").stdout
    assert totals(written(tmp_path, snapshot)) == {("leaf01", 1): {"port_rcv_errors": 5}}
    sweeps = r'"earlier_counters":{"at":"2027-01-01T10:00:00Z",\1,"counters":{"at":"2027-01-01T10:00:10Z",\1'
    dated = written(tmp_path, re.sub(r'"counters":\{([^}]*\})', sweeps, snapshot))
    assert totals(dated, runs[1]) == totals(*runs) and findings(check(dated, runs[1])) == findings(check(dated))
    assert f"{runs[1]}" in json.dumps(check(dated, runs[1])["findings"])


def test_errors_of_a_port_that_the_topology_lacks_are_not_passed_over(tmp_path):
    tree = Tree()
    errors = written(tmp_path, ibqueryerrors(tree, {("node0011", 1): {"PortRcvErrors": 7}}), "errors")
    tree.nodes["node0011"].guid += 1 << 20
    assert "1 port that the topology lacks" in said(errors, written(tmp_path, subnet_list(tree)))


def test_the_samples_of_the_real_tools_are_one_faulty_fabric():
    samples = [ROOT / "tests" / "samples" / name for name in ("opensm", "iblinkinfo", "ibqueryerrors")]
    verdict = check(*samples)
    assert ("link-degraded", "leaf01:2 node0002:1") in blamed(verdict)
    assert verdict["coverage"]["examined"]["forwarding_tables"] == 5 and len(totals(*samples)) == 3


@needs_corpus
@pytest.mark.parametrize("run_name", ["sequoia", "sequoia-skip"])
def test_ibdiagnets_list_and_its_ibnetdiscover_file_are_one_fabric(run_name):
    folder = TOOLS / "ibdiagnet2" / run_name
    listed, discovered = (topo(folder / f"ibdiagnet2.{end}") for end in ("lst", "ibnetdiscover"))
    assert cabling(listed) == cabling(discovered) and census(listed) == (32, 256, 9, 271)
    assert sorted(listed["nodes"], key=str) == sorted(discovered["nodes"], key=str)
    assert check(folder / "ibdiagnet2.lst")["status"] == "ok"


@needs_corpus
def test_opensms_list_and_tables_from_hardware():
    verdict = check(TOOLS / "opensm-subnet-lst", TOOLS / "opensm-fdbs")
    examined = verdict["coverage"]["examined"]
    assert [examined[key] for key in ("switches", "adapters", "cables", "forwarding_tables")] == [62, 3, 172, 62]
    assert verdict["status"] == "ok"
    snapshot = run("topo", TOOLS / "opensm-subnet-lst", TOOLS / "opensm-fdbs", "--save", "-").stdout
    entries = [re.findall("..", table) for table in re.findall('"forwarding":"(\\w+)"', snapshot)]
    assert sum(port != "ff" for table in entries for port in table) == 4030


@needs_corpus
@pytest.mark.parametrize("name", ["cut", "grep"])
def test_parts_of_iblinkinfos_output_from_hardware(name):
    path = TOOLS / "iblinkinfo" / f"lenovo-edr-{name}.txt"
    verdict, listing = check(path), topo(path)
    assert (verdict["status"], verdict["findings"], census(listing)) == ("unknown", [], (3, 3, 1, 3))
    assert {(cable["width"], cable["speed"]) for cable in listing["cables"]} == {(4, "EDR")}
