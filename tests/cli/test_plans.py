"""Cabling plans, as baselines and as the only topology, and those that `topo` writes."""

import csv
import io
import itertools

import pytest

import site_model
from fabric_model import Tree, blamed
from site_model import Site, caveats, census, topo, written
from tool import CORPUS, ROOT, check, findings, run

HEADER = "Node A,Port A,Node B,Port B"
SWAP = [("cables-swapped", "leaf08:3 node0032:1", "leaf08:4 node0031:1")]
public = pytest.mark.skipif(not CORPUS.exists(), reason="the public corpus is not beside this checkout")


def against(folder, fabric, plan):
    return check(written(folder, fabric.topology(), "fabric"), "--baseline", written(folder, plan, "plan"))


def rows(form, cables):
    return "".join(form.format(*cable) + "\n" for cable in cables)


def swapped_tree():
    tree = Tree()
    ends = [tree.unlink("leaf08", port) for port in (3, 4)]
    for port, end in zip((4, 3), ends):
        tree.link("leaf08", port, *end)
    return tree


HOSTS = [cable for cable in Tree().cables() if cable[0].startswith("node")]


@pytest.mark.parametrize(
    "speed, enough, too_slow",
    [
        *(
            (speed, "4xEDR", "4xFDR")
            for speed in ("100G", "100g", "100", "100 Gb/s", "100Gbps", "100GbE", "100000", "100000Mb/s", "EDR")
        ),
        ("100GBASE-SR4", "4xEDR", "2xEDR"),
        ("100 Gb/sec (4X EDR)", "4xEDR", "1xEDR"),
        ("100G", "2xHDR", "1xHDR"),
        ("HDR100", "2xHDR", "1xHDR"),
        ("HDR 2x", "2xHDR", "1xHDR"),
        ("IB NDR", "4xNDR", "4xHDR"),
        ("QSFP56 200G", "4xHDR", "2xHDR"),
        ("NDR200", "2xNDR", "4xEDR"),
        ("25G", "1xEDR", "1xFDR"),
        ("50G", "2xEDR", "1xEDR"),
        ("56G", "4xFDR", "4xQDR"),
        ("4x25G", "4xEDR", "2xEDR"),
        ("0.4T", "4xNDR", "4xHDR"),
    ],
)
def test_a_speed_in_bits_is_that_of_the_whole_link(tmp_path, speed, enough, too_slow):
    plan = f"{HEADER},Speed\nleaf,1,a,1,{speed}\n"
    assert against(tmp_path, Site().cable("a mlx5_0", "leaf", enough), plan)["status"] == "ok"
    assert findings(against(tmp_path, Site().cable("a mlx5_0", "leaf", too_slow), plan)) == ["warning link-degraded"]


@pytest.mark.parametrize("speed", ["fast", "100G/200G", "HDR or NDR", "2x200G", "7"])
def test_a_speed_that_is_not_understood_is_named(tmp_path, speed):
    verdict = against(tmp_path, Site().cable("a mlx5_0", "leaf"), f"{HEADER},Speed\nleaf,1,a,1,{speed}\n")
    assert verdict["status"] == "unknown" and f"line 2: '{speed}' is not a speed" in caveats(verdict)


LAYOUTS = {
    "two files joined": f"{HEADER}\n{rows('{},{},{},{}', HOSTS[:8])}{HEADER.replace(',', ';')}\n"
    + rows("{};{};{};{}", HOSTS[8:]),
    "another separator": f"{HEADER}\n{rows('{},{},{},{}', HOSTS[:8])}" + rows("{}\t{}\t{}\t{}", HOSTS[8:]),
    "a second header in another order": f"{HEADER}\n{rows('{},{},{},{}', HOSTS[:8])}Port A,Port B,Node A,Node B\n"
    + rows("{1},{3},{0},{2}", HOSTS[8:]),
    "merged cells": "Switch,Switch Port,Host,Host Port\n"
    + "".join(f"{leaf if port == 1 else ''},{port},{host},\n" for host, _, leaf, port in HOSTS),
    "no column for the host's port": "Host,Switch,Switch Port\n" + rows("{0},{2},{3}", HOSTS),
    "a column for the adapter": "Host,HCA,HCA Port,Leaf,Leaf Port\n" + rows("{0},mlx5_0,1,{2},{3}", HOSTS),
    "ditto marks": "Switch,Switch Port,Host,Host Port\n"
    + "".join(f"{leaf if port == 1 else '〃'},{port},{host},1\n" for host, _, leaf, port in HOSTS),
    "NetBox's cables": "ID,Device A,Termination A,Device B,Termination B,Type\n" + rows("7,{},{},{},{},dac", HOSTS),
    "Windows' no-break spaces": (f"{HEADER},Länge\n" + rows("{}\xa0,{},{},Port\xa0{},3", HOSTS)).encode("cp1252"),
    "domains": f"{HEADER}\n" + rows("{}.cluster.example.org,{},{}.mgmt.example.org,{}", HOSTS),
    "UFM's ports": "System,Port,LID,Peer Node,Peer Port,Peer LID\n"
    + rows("{2},{3},9,{0} mlx5_0,{1},7\n{0} mlx5_0,{1},7,{2},{3},9", HOSTS),
    "ports in the other order": "Source,Destination,Destination Port,Source Port\n" + rows("{0},{2},{3},{1}", HOSTS),
    "racks and labels": "Source Rack,Source Device,Source Port,Port Label,Dest Rack,Dest Device,Dest Port\n"
    + rows("R1,{},{},x7,R2,{},{}", HOSTS),
    "numbers with decimals": f"{HEADER}\n" + rows("{},{}.0,{},{}.0", HOSTS),
    "a note of two lines": f"{HEADER},Note\n" + rows('{},{},{},{},"long,\nblue"', HOSTS),
    "headings, spares and a total": f"{HEADER}\nRack 1\n{rows('{},{},{},{}', HOSTS)}-,-,leaf08,9\nTotal,32\n",
    "labels with #": f"Cable,{HEADER}\n" + rows("#C7,{},{},{},{}", HOSTS),
    "rows numbered with #": f"#,{HEADER}\n" + rows("#007,{},{},{},{}", HOSTS),
    **{
        f"typed ditto marks and {separator!r}": (
            "Switch,Port,Host,Host Port\n"
            + "".join(
                f"{leaf},1,{host},mlx5_0\n" if port == 1 else f'",{port},{host},{adapter}\n'
                for host, _, leaf, port in HOSTS
            )
        ).replace(",", separator)
        for separator, adapter in ((",", '"'), (";", "mlx5_0"), ("\t", '"'))
    },
    "a remark that is a comma": f"Note,{HEADER}\n" + rows('",",{},{},{},{}', HOSTS),
    "single quotes": f"{HEADER}\n" + rows("'{}',{},'{}',{}", HOSTS),
    "a patch panel": "Switch,Switch Port,Patch Panel,Panel Port,Host\n" + rows("{2},{3},PP1,7,{0}", HOSTS),
    "a panel's plain port": "Switch,Port,Patch Panel,Port,Host\n" + rows("{2},{3},PP1,7,{0}", HOSTS),
    "a BMC": "Switch,Port,Host,BMC Port,Mgmt Switch\n" + rows("{2},{3},{0},9,oob1", HOSTS),
    "a title like a header": f"Hosts, switches, and their port map\n{HEADER}\n" + rows("{},{},{},{}", HOSTS),
    "NetBox's import": "side_a_device,side_a_type,side_a_name,side_b_device,side_b_type,side_b_name,status\n"
    + rows("{2},dcim.interface,{3},{0},dcim.interface,mlx5_0,connected", HOSTS),
    "markdown": "| Node A | Port A | Node B | Port B |\n|--|--|--|--|\n" + rows("| {} | {} | {} | {} |", HOSTS),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_row_counts_in_any_layout(tmp_path, layout):
    verdict = against(tmp_path, Tree(), LAYOUTS[layout])
    assert (verdict["status"], verdict["findings"]) == ("ok", []) and "position" not in caveats(verdict)
    assert blamed(against(tmp_path, swapped_tree(), LAYOUTS[layout])) == SWAP
    assert census(topo(tmp_path / "plan")) == (32, 32, 8, 32)


@pytest.mark.parametrize(
    "row, cause",
    [
        ("node0032 1 leaf08 4", "line 3: expected cells with ',' between them"),
        ("node0032,1,leaf08,", "line 3: leaf08 is a switch, so the row must give its port"),
        ("node0032,1", "line 3: the row ends before the cable's second node"),
        ("node0031,1,leaf08,3,node0032,1,leaf08,4", "line 3: the row has more cells than the header"),
        ("#REF!,1,leaf08,4", "line 3: '#REF!' is a spreadsheet's error"),
        ("node0032,1,leaf08,2-Jan", "a date that a spreadsheet made of one"),
        ("node0032,1,leaf08,swp4", "line 3: no port of leaf08 is known to be marked swp4"),
        ("node0032,1,leaf08,4.5", "line 3: '4.5' is not a port"),
        ('leaf08,4,"node0032,1', "line 3: a quotation mark is not closed"),
        ("Von,Buchse,Nach,Buchse\n1,node0032,4,leaf08", "line 3: this looks like another header"),
        ('Switch\t8 "S-0002c90200000110"', "line 3: this looks like the output of ibnetdiscover"),
        (",,,\nnode0032,1,,4", "line 4: a cable needs a node at each end"),
    ],
)
def test_a_row_that_cannot_be_read_is_named(tmp_path, row, cause):
    verdict = against(tmp_path, Tree(), f"{HEADER}\nnode0001,1,leaf01,1\n{row}\n")
    assert (verdict["status"], blamed(verdict)) == ("unknown", []) and cause in caveats(verdict)


def test_rows_that_are_no_cables_are_counted(tmp_path):
    said = run("topo", written(tmp_path, LAYOUTS["headings, spares and a total"])).stderr
    assert "1 row with only one end" in said and "2 rows passed over as headings or notes (the first is line 2)" in said
    speeds = f"{HEADER},Speed\na,1,sw,1,HDR\nb,1,sw,2,\n"
    assert "1 row with no speed" in run("topo", written(tmp_path, speeds)).stderr
    assert "24 rows with an empty cell" in run("topo", written(tmp_path, LAYOUTS["merged cells"])).stderr


@pytest.mark.parametrize(
    "plan, cause",
    [
        (f"node0002,1,leaf01,2\n{HEADER}\nnode0001,1,leaf01,1\n", "line 1: this looks like a cable"),
        (f"{HEADER}\n", "has no cables under its header"),
        ("Switch,Port,Tray Port,Host\nleaf01,1,7,node0001\n", "line 1: the column 'tray port' may hold"),
        ("Switch,Port,Asset\nleaf01,1,node0001\n", "line 1 has no column for the second node"),
        ("Switch,Panel Port,Host\nleaf01,1,node0001\n", "line 1 has no column for the ports"),
        ("Node,Port,Node,Port,Node,Port\na,1,b,1,c,1\n", "could all hold nodes"),
        ("node0001,Port 1,switch1,Port 1\nnode0002,Port 1,switch1,Port 2\n", "a cabling plan with a header"),
    ],
)
def test_a_missing_or_ambiguous_header_is_not_guessed(tmp_path, plan, cause):
    verdict = against(tmp_path, Tree(), plan)
    assert verdict["status"] == "unknown" and cause in caveats(verdict)


@pytest.mark.parametrize(
    "header, row",
    [
        (HEADER, "#node0002,1,leaf01,3"),
        (f"Cable,{HEADER}", "# 002,node0002,1,leaf01,3"),
        (f"Rack,{HEADER}", "#R1,node0002,1,leaf01,3"),
    ],
)
def test_a_cable_that_is_commented_out_is_counted(tmp_path, header, row):
    first = "x," * (header != HEADER) + "node0001,1,leaf01,1"
    result = run("topo", written(tmp_path, f"{header}\n{first}\n# as built, by Ann, on day 2\n{row}\n"))
    assert result.returncode == 0 and "node0002" not in result.stdout
    assert "1 row with a cable's cells, passed over as comments (the first is line 4)" in result.stderr


@pytest.mark.parametrize("word", ["TBD", "N/C", "future", "(spare)", "Not connected", "reserved for rack 7", "???"])
def test_a_placeholder_is_a_spare_port(tmp_path, word):
    verdict = against(tmp_path, Tree(), f"Switch,Port,Host,Host Port\nleaf01,1,node0001,1\nleaf01,20,{word},\n")
    assert (verdict["status"], verdict["findings"]) == ("ok", [])
    assert "1 row with only one end" in str(verdict["coverage"]["warnings"])


@pytest.mark.parametrize("name", ["spare01", "future-gpu1", "notos", "tor"])
def test_a_name_that_starts_like_a_placeholder_is_a_name(tmp_path, name):
    assert census(topo(written(tmp_path, f"{HEADER}\nleaf01,1,{name},mlx5_0\n")))[3] == 1


@pytest.mark.parametrize(
    "table",
    [
        "Leaf,Uplink,Spine,Downlink\nleaf01,6,spine02,1",
        "Spine,Leaf,Uplink,Downlink\nspine02,leaf01,6,1",
        "Leaf,Spine,Spine Port,Leaf Port\nleaf01,spine02,1,6",
    ],
)
def test_a_second_table_may_be_of_the_next_tier(tmp_path, table):
    plan = f"Host,HCA,Leaf,Leaf Port\nnode0001,mlx5_0,leaf01,1\n\n{table}\n"
    assert against(tmp_path, Tree(), plan)["status"] == "ok"
    assert census(topo(tmp_path / "plan")) == (1, 1, 2, 2)


@pytest.mark.parametrize("heading, speed", [("Speed", "50 GB/s"), ("Speed", "25GBps"), ("Speed (GB/s)", "50")])
def test_a_speed_in_bytes_is_not_taken_for_bits(tmp_path, heading, speed):
    verdict = against(tmp_path, Site().cable("a mlx5_0", "leaf"), f"{HEADER},{heading}\nleaf,1,a,1,{speed}\n")
    assert verdict["status"] == "unknown" and f"line 2: the speed '{speed}' is given in bytes" in caveats(verdict)


def test_a_domain_in_the_fabric_does_not_make_another_host(tmp_path):
    tree = swapped_tree()
    for node in tree.nodes.values():
        node.description = node.description.replace(" mlx5_0", ".ib.example.org mlx5_0")
    verdict = against(tmp_path, tree, f"{HEADER}\n" + rows("{0}.example.org,mlx5_0,{2},{3}", HOSTS))
    assert findings(verdict) == ["warning cables-swapped"]


RAILS = f"{HEADER}\nleaf1,1,gpu1,mlx5_0\nleaf2,1,gpu1,mlx5_1\nleaf1,2,gpu2,mlx5_0\nleaf2,2,gpu2,mlx5_1\n"


def two_rails(*adapters):
    site = Site()
    for adapter, leaf in zip(adapters, itertools.cycle(["leaf1", "leaf2"])):
        site.cable(adapter, leaf)
    return site.cable("leaf1", "leaf2")


@pytest.mark.parametrize(
    "header, row",
    [
        ("Host,Rail 0 Switch,Rail 0 Port,Rail 1 Switch,Rail 1 Port", "gpu{0},leaf1,{0},leaf2,{0}"),
        ("Node,NIC 1,Leaf 1,Port 1,NIC 2,Leaf 2,Port 2", "gpu{0},mlx5_0,leaf1,{0},mlx5_1,leaf2,{0}"),
    ],
)
def test_a_row_may_have_a_cable_for_each_rail_of_a_host(tmp_path, header, row):
    plan = f"{header}\n" + rows(row, [[1], [2]])
    right = against(tmp_path, two_rails("gpu1 mlx5_0", "gpu1 mlx5_1", "gpu2 mlx5_0", "gpu2 mlx5_1"), plan)
    assert (right["status"], blamed(right)) == ("ok", [])
    hosts, _, switches, cables = census(topo(tmp_path / "plan"))
    assert (hosts, switches, cables) == (2, 2, 4)
    crossed = against(tmp_path, two_rails("gpu1 mlx5_0", "gpu2 mlx5_1", "gpu2 mlx5_0", "gpu1 mlx5_1"), plan)
    assert blamed(crossed) and all("leaf2" in cable for finding in blamed(crossed) for cable in finding[1:])


def test_a_rail_that_a_host_lacks_is_a_missing_cable(tmp_path):
    plan = "Host,Switch 1,Port 1,Switch 2,Port 2\ngpu1,leaf1,1,leaf2,9\n"
    verdict = against(tmp_path, two_rails("gpu1 mlx5_0"), plan)
    assert [each[0] for each in blamed(verdict)] == ["link-missing"] and "another row" not in caveats(verdict)


def test_cables_that_match_only_by_position_are_not_verified(tmp_path):
    named = against(tmp_path, two_rails("gpu1 mlx5_0", "gpu1 mlx5_1", "gpu2 mlx5_0", "gpu2 mlx5_1"), RAILS)
    assert named["status"] == "ok" and "position" not in caveats(named)
    crossed = against(tmp_path, two_rails("gpu1 mlx5_0", "gpu1 mlx5_1", "gpu2 mlx5_1", "gpu2 mlx5_0"), RAILS)
    assert blamed(crossed) == [("cables-swapped", "gpu2:1 leaf1:2", "gpu2:1 leaf2:2")]
    for adapters in (
        ["gpu1 HCA-1", "gpu1 HCA-2", "gpu2 HCA-2", "gpu2 HCA-1"],
        [f"MT412{n} ConnectX6 Mellanox Technologies" for n in range(4)],
    ):
        verdict = against(tmp_path, two_rails(*adapters), RAILS)
        assert blamed(verdict) == []
        assert "4 cables matched only by position, identity not verified" in caveats(verdict)


@pytest.mark.parametrize(
    "device, ports, right, wrong",
    [("0xd2f0", 40, "IB1/3", "IB1/4"), ("0xd2f2", 65, "IB1/2/1", "IB1/2/2"), ("0xd2f2", 65, "1/2/1", "1/2")],
)
def test_a_switchs_port_may_be_named_as_its_console_does(tmp_path, device, ports, right, wrong):
    fabric = written(
        tmp_path,
        f'devid={device}\nswitchguid=0x10\nSwitch {ports} "leaf"\n[3] "a"[1]\ncaguid=0x20\nCa 1 "a"\n[1] "leaf"[3]\n',
    )
    for port, expected in (right, []), (wrong, ["warning link-miswired"]):
        verdict = check(fabric, "--baseline", written(tmp_path, f"{HEADER}\nleaf,{port},a,1\n", "plan"))
        assert findings(verdict) == expected and verdict["status"] != "unknown"


def test_a_hosts_only_adapter_is_known_by_the_host(tmp_path):
    verdict = against(tmp_path, Site().cable("gpu1 HCA-1", "leaf1"), f"{HEADER}\nleaf1,1,gpu1,mlx5_0\n")
    assert verdict["status"] == "ok" and "position" not in caveats(verdict)


def anonymous_plan(host_port, switch_port="{}", rails=4, hosts=12):
    """Nothing in a name says what the device is."""
    cables = [
        (f"a{host}", host_port.format(host=f"a{host}", n=rail + 1), f"b{rail}", switch_port.format(host + 1))
        for host, rail in itertools.product(range(hosts), range(rails))
    ]
    cables += [
        (f"b{rail}", switch_port.format(hosts + 1 + up), f"c{up}", switch_port.format(rail + 1))
        for rail, up in itertools.product(range(rails), range(2))
    ]
    return f"{HEADER}\n" + rows("{},{},{},{}", cables)


@pytest.mark.parametrize(
    "host_port, switch_port",
    [
        ("{host} ibp{n}1s0f0", "Port {}"),
        ("Slot {n}", "{}"),
        ("gpu-link{n}", "swp{}"),
        ("OSFP{n}", "Ethernet1/{}"),
        ("p{n}p1", "et-0/0/{}"),
        ("eth{n}", "Eth1/{}"),
        ("{n}", "{}"),
    ],
)
@pytest.mark.parametrize("rails", [1, 4, 8])
def test_hosts_are_told_from_switches_by_the_shape(tmp_path, host_port, switch_port, rails):
    listing = topo(written(tmp_path, anonymous_plan(host_port, switch_port, rails)))
    assert {node["host"] for node in listing["nodes"]} - {None} - {"c0", "c1"} == {f"a{n}" for n in range(12)}
    # Nothing tells a spine from a host if it has one cable, or the very same cables.
    assert rails == 1 or host_port == "{n}" or census(listing)[2] == rails + 2


def test_a_name_counts_for_less_than_adapters_and_shape(tmp_path):
    plan = f"{HEADER}\ntor-gpu1,mlx5_0,r1,1\ntor-gpu2,mlx5_0,r1,2\nleaf2,eth1,n1,1\nleaf2,eth2,n2,1\n"
    hosts = {node["host"] for node in topo(written(tmp_path, plan))["nodes"]}
    assert hosts == {None, "tor-gpu1", "tor-gpu2", "n1", "n2"}


def test_the_job_says_which_devices_are_hosts(tmp_path):
    plan = written(tmp_path, f"{HEADER}\ncore1,1,r1,1\ncore2,1,r1,2\nn1,1,r1,3\n")
    assert check(plan)["coverage"]["examined"]["hosts"] == 1
    assert check(plan, "--nodelist", "core[1-2]")["coverage"]["examined"]["hosts"] == 3


def test_a_director_has_more_than_254_ports(tmp_path):
    cables = [(n // 20, 21 + n % 20, 1 + n // 40, 1 + n // 20 % 2, 1 + n % 20) for n in range(800)]
    text = "#StartDevice,StartPort,EndDevice,EndPort\n" + rows("x{},Port {},big,Blade {:02}_Port {}/{}", cables)
    plan = written(tmp_path, text)
    assert run("topo", plan, "--save", tmp_path / "saved").returncode == 0
    assert census(topo(plan)) == census(topo(tmp_path / "saved")) == (0, 0, 41, 800)
    result = run("topo", plan, "--format", "ibnetdiscover")
    assert (result.returncode, result.stdout) == (1, "") and "has room for 254" in result.stderr


def test_a_directors_ports_may_be_plain_numbers(tmp_path):
    plan = written(tmp_path, f"{HEADER}\n" + "".join(f"n{n},mlx5_0,big,{n}\n" for n in range(1, 649)))
    assert census(topo(plan)) == census(topo("-", stdin=as_csv(plan).encode())) == (648, 648, 1, 648)


ETHERNET = f"{HEADER},Speed\n" + "".join(f"n{n},mlx5_0,leaf1,Ethernet{n}/1,400G\n" for n in range(1, 5001))


def test_a_port_without_a_number_is_shown_by_its_name(tmp_path):
    plan = written(tmp_path, ETHERNET)
    assert run("topo", plan, "--save", tmp_path / "saved").returncode == 0
    for file in plan, tmp_path / "saved":
        text = run("topo", file).stdout
        assert "leaf1[Ethernet5000/1]" in text and "400Gb/s" in text
        assert "marked" not in text and "leaf1[1]" not in text and "NDR" not in text
    cable = topo(tmp_path / "saved")["cables"][0]
    assert (cable["ends"][0]["label"], cable["speed"], cable["bits_per_second"]) == ("Ethernet1/1", "400Gb/s", 4e11)
    assert "n7 mlx5_0" in run("route", plan, "--through", "leaf1:ethernet7/1").stdout
    assert "has no port 7" in run("route", plan, "--through", "leaf1:7").stderr


def test_a_baseline_may_have_more_than_254_ports_on_a_switch(tmp_path):
    numbered = f"{HEADER}\n" + "".join(f"n{n},mlx5_0,leaf1,{n}\n" for n in range(1, 649))
    for text, name in (numbered, "leaf1[300]"), (ETHERNET, "leaf1[Ethernet300/1]"):
        swapped = text.replace("n300,", "x,").replace("n301,", "n300,").replace("x,", "n301,")
        verdict = check(written(tmp_path, text, "now"), "--baseline", written(tmp_path, text, "plan"))
        assert verdict["findings"] == [] and "line " not in str(verdict["coverage"])
        (finding,) = check(written(tmp_path, swapped, "now"), "--baseline", tmp_path / "plan")["findings"]
        assert finding["kind"] == "cables-swapped" and name in finding["summary"]


def test_a_device_with_an_absurd_number_of_ports_is_refused(tmp_path):
    plan = f"{HEADER}\n" + "".join(f"n{n},mlx5_0,leaf1,Ethernet{n}/1\n" for n in range(1, 16386))
    assert "line 16386: leaf1 has more than 16,384 ports" in run("topo", written(tmp_path, plan)).stderr


def test_a_plans_own_speeds_are_not_taken_for_measured(tmp_path):
    speeds = ["400G"] * 8 + ["100G", "1xSDR"]
    plan = f"{HEADER},Speed\n" + "".join(f"n{n},mlx5_0,leaf,{n},{speed}\n" for n, speed in enumerate(speeds, 1))
    verdict = check(written(tmp_path, plan))
    assert (verdict["status"], verdict["findings"]) == ("unknown", [])


@public
def test_nvidias_plans_have_their_hosts_and_switches():
    hosts, switches = sorted(CORPUS.glob("topology/*.ndt"))
    assert run("topo", hosts, switches).stderr == ""
    assert census(topo(hosts)) == (278, 2221, 153, 2221)
    assert census(topo(switches)) == (0, 0, 164, 3195)


def as_csv(*files):
    result = run("topo", *files, "--format", "csv")
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_the_plan_that_topo_writes_is_a_baseline(tmp_path):
    plan = as_csv(written(tmp_path, Tree().topology()))
    assert plan.splitlines()[:2] == [f"{HEADER},Speed", "leaf01,1,node0001,mlx5_0,4xHDR"]
    assert against(tmp_path, Tree(), plan)["status"] == "ok"
    assert blamed(against(tmp_path, swapped_tree(), plan)) == SWAP


@pytest.mark.parametrize("shape", [site_model.rails, site_model.dual_ports, site_model.torus, site_model.dragonfly])
def test_the_plan_that_topo_writes_is_the_same_topology(tmp_path, shape):
    fabric = written(tmp_path, shape().topology(), "fabric")
    plan = written(tmp_path, as_csv(fabric))
    assert census(topo(plan)) == census(topo(fabric)) and as_csv(plan) == plan.read_text()


def test_the_plan_that_topo_writes_states_roles_that_its_shape_would_hide(tmp_path):
    fabric = written(tmp_path, Site().cable("x1", "x2").cable("a mlx5_0", "x1").topology(), "fabric")
    plan = written(tmp_path, as_csv(fabric))
    assert plan.read_text().startswith(f"{HEADER},Speed,Role A,Role B\n")
    assert census(topo(plan)) == census(topo(fabric)) == (1, 1, 2, 2) and as_csv(plan) == plan.read_text()


def test_a_spreadsheet_changes_nothing_in_the_plan_that_topo_writes(tmp_path):
    site = Site()
    for name in ("=cmd|x!A1", "@SUM(1)", "+1", "007", "mar1", "1e5", "spare", "a,b", "#x", "\x1b[2J", "total"):
        site.cable(f"{name} mlx5_0", "leaf").cable(name, "leaf").cable(f"n{len(site.peers)} {name}", "leaf")
    plan = as_csv(written(tmp_path, site.topology()))
    cells = [cell for row in csv.reader(io.StringIO(plan)) for cell in row]
    assert len(cells) == 7 * 34 and all(cell[0].isalnum() for cell in cells) and "\x1b" not in plan
    assert not {"007", "mar1", "1e5"} & set(cells)
    result = run("check", tmp_path / "file", "--baseline", written(tmp_path, plan, "plan"))
    assert (result.returncode, result.stderr) == (0, "") and "position" not in result.stdout


@public
@pytest.mark.parametrize("name", ["topograph-ndr*", "ufm-hdr*", "psmn*", "hwloc-plafrim-*", "ibtopotool-1*"])
def test_a_public_fabric_matches_its_own_plan(tmp_path, name):
    (fabric,) = CORPUS.glob(f"topology/{name}")
    verdict = check(fabric, "--baseline", written(tmp_path, as_csv(fabric)))
    assert verdict["status"] != "unknown" and "position" not in caveats(verdict)
    assert set(findings(verdict)) <= set(findings(check(fabric)))


def test_the_example_plan_says_nothing_on_stderr():
    assert run("topo", ROOT / "examples" / "cabling.csv").stderr == ""


def test_a_plan_of_too_many_nodes_is_read_no_further_than_the_limit(tmp_path):
    path = tmp_path / "plan.csv"
    path.write_text("Node A,Port A,Node B,Port B\n" + "".join(f"a{row},1,b{row},1\n" for row in range(250_100)))
    result = run("check", path)
    assert result.returncode == 3 and "line 250002: more than 500,000 nodes" in result.stderr
    assert "line 250003" not in result.stderr
