"""The SA and PA of the real fabric manager, with the vendor's tools as the judge."""

import csv
import json
import re
import subprocess
import sys
from collections import Counter
from datetime import datetime
from pathlib import Path

import opa_lab
import pytest
from certificates import make_certificates, tls_arguments
from ib_lab import fat_tree
from opa_lab import FE
from test_opasaquery import GID, LEGACY_SIZES, OTHER_GID, SIZES
from tool import BUILD, run, validate

pytestmark = pytest.mark.lab

# Few images in memory and a short lease, so that both run out soon. The disk loses no sweep.
SHORT_MEMORY = {"Common/Pm/TotalImages": "5", "Common/Pm/FreezeFrameImages": "2", "Common/Pm/FreezeFrameLease": "3"}
EVERY_SWEEP = {"Common/Pm/ShortTermHistory/ImagesPerComposite": "1", "Common/Pm/MaxClients": "1"}


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with opa_lab.fabric(tmp_path_factory.mktemp("opa"), settings=SHORT_MEMORY | EVERY_SWEEP) as fabric:
        yield fabric


def document(lab, command, *arguments):
    result = lab.run(command, "--json", *arguments)
    assert result.returncode == 0, result.stderr
    return validate(json.loads(result.stdout), command)


def records(lab, *arguments):
    return document(lab, "query", *arguments)["records"]


def same_as_vendor(lab, *arguments):
    """A few records hold the manager's clock, so the vendor's is asked before and after, until it stands still."""
    for _ in range(20):
        before, got, after = (
            lab.peer("opasaquery", *arguments),
            lab.run("opasaquery", *arguments),
            lab.peer("opasaquery", *arguments),
        )
        if before == after:
            break
    assert (got.returncode, got.stdout) == (0, before), got.stderr
    return before


@pytest.mark.parametrize("route", [[], ["-b", "127.0.0.1", "-x", GID]], ids=["in band", "FE"])
def test_every_type_is_identical_to_opasaquerys(lab, route):
    outputs = {kind: same_as_vendor(lab, *route, "-o", kind, *["-u", OTHER_GID] * (kind == "trace")) for kind in SIZES}
    assert [kind for kind in SIZES if "No Records" in outputs[kind]] == ["scvlr", "inform", "quarantine"]
    for kind in LEGACY_SIZES:
        same_as_vendor(lab, *route, "-I", "-o", kind)


def test_selectors_are_identical_to_opasaquerys(lab):
    for selection in (
        "-t sw",
        "-d edge2",
        "-o portinfo -l 4",
        "-o path -l 3",
        "-o trace -l 3",
        "-o dgmember -D AllSWs",
        "-o vfinfo -i 1",
        "-h 1 -p 1 -l 2",
    ):
        assert "No Records" not in same_as_vendor(lab, *selection.split())
    by_guid = lab.run("opasaquery", "-o", "service", "-g", opa_lab.GUIDS["mgmt"]).stdout
    assert by_guid == lab.peer("opasaquery", "-o", "service", "-u", GID) and "Performance Manager" in by_guid
    assert lab.run("opasaquery", "-h", "2").returncode == lab.try_peer("opasaquery", "-h", "2").returncode == 1


def test_query_finds_nodes_and_follows_routes(lab):
    for kind in set(SIZES) - {"vfinfocsv", "vfinfocsv2", "trace"}:
        records(lab, kind)
    hops = records(lab, "trace", "--from", "node1", "--to", "rack2,node2", *FE)
    assert [int(hop["node_guid"], 16) for hop in hops] == [
        opa_lab.GUIDS[name] for name in ("node1", "edge1", "edge2", "node2")
    ]
    (port,) = records(lab, "port", "--node", "edge1", "--port", "47")
    assert (port["state"], port["width_active"], port["speed_active"], port["neighbor_port"]) == (
        "active",
        "4X",
        "25G",
        47,
    )
    ends = [records(lab, "cable", "--node", node, "--port", "47")[0] for node in ("edge1", "edge2")]
    assert ends[0]["serial_number"] == ends[1]["serial_number"] != "" and ends[0]["length_meters"] == 2
    assert "0x0004" in lab.run("query", "opa-service").stderr and "0x0004" in lab.run("query", "opa-mcmember").stderr


# opapaquery's label, the simulator's name, and ours.
COUNTERS = [
    ("MC Xmit Pkts", "MulticastXmitPkts", "port_multicast_xmit_packets"),
    ("MC Rcv Pkts", "MulticastRcvPkts", "port_multicast_rcv_packets"),
    ("Uncorrectable Err", "UncorrectableErrors", "uncorrectable_errors"),
    ("Link Downed", "LinkDowned", "link_downed"),
    ("Rcv Errors", "RcvErrors", "port_rcv_errors"),
    ("Exc. Buffer Overrun", "ExcessiveBufferOverruns", "excessive_buffer_overrun_errors"),
    ("FM Config", "FMConfigErrors", "fm_config_errors"),
    ("Link Error Recovery", "LinkErrorRecovery", "link_error_recovery"),
    ("Local Link Integrity", "LocalLinkIntegrityErrors", "local_link_integrity_errors"),
    ("Rcv Rmt Phys Err", "RcvRemotePhysicalErrors", "port_rcv_remote_physical_errors"),
    ("Xmit Constraint", "XmitConstraintErrors", "port_xmit_constraint_errors"),
    ("Rcv Constraint", "RcvConstraintErrors", "port_rcv_constraint_errors"),
    ("Rcv Sw Relay Err", "RcvSwitchRelayErrors", "port_rcv_switch_relay_errors"),
    ("Xmit Discards", "XmitDiscards", "port_xmit_discards"),
    ("Cong(?:estion)? Discards", "CongDiscards", "congestion_discards"),
    ("Rcv FECN", "RcvFECN", "port_rcv_fecn"),
    ("Rcv BECN", "RcvBECN", "port_rcv_becn"),
    ("Mark FECN", "MarkFECN", "port_mark_fecn"),
    ("Xmit Time Cong", "XmitTimeCong", "port_xmit_time_congested"),
    ("Xmit Wait", "XmitWait", "port_xmit_wait"),
    ("Xmit Wasted BW", "XmitWastedBW", "port_xmit_wasted_bandwidth"),
    ("Xmit Wait Data", "XmitWaitData", "port_xmit_wait_data"),
    ("Rcv Bubble", "RcvBubble", "port_rcv_bubble"),
    ("Xmit Pkts", "XmitPkts", "port_xmit_packets"),
    ("Rcv Pkts", "RcvPkts", "port_rcv_packets"),
]


def numbers(text):
    return [int(number) for number in re.findall(r"(?<![\w.])\d+", text)]


@pytest.fixture(scope="module")
def troubled(lab):
    """The number of an image on disk, in which each counter of edge2[1] has its own value and is rising."""
    rates = [
        f"rate edge2[1] {name} {(index + 1) * (100_000 if index > 13 else 1)}"
        for index, (_, name, _) in enumerate(COUNTERS)
    ]
    lab.console(*rates, "rate edge2[1] RcvData 90000000", "quality edge2[1] 3", "wait", "wait")
    image = records(lab, "pa-image")[0]["image"]
    lab.console(*[f"rate edge2[1] {name} 0" for _, name, _ in COUNTERS[:-2]])
    # An image gets another number when it leaves the manager's memory, and every answer carries the number.
    for _ in range(30):
        lab.console("wait")
        if (on_disk := records(lab, "pa-image", "--image", image)[0]["image"]) != image:
            return on_disk
    pytest.fail("the image never left the manager's memory")


def both(lab, image, ours, theirs):
    got, through_executive = (records(lab, *ours.split(), "--image", image, *way) for way in ([], FE))
    assert got == through_executive
    return got, lab.peer("opapaquery", "-o", *theirs.split(), "-n", image).split("completed: OK")[-1]


@pytest.mark.parametrize(
    "ours, theirs",
    [("", "portCounters"), ("--deltas", "portCounters -d 1"), ("--vf Default", "vfPortCounters -V Default")],
)
def test_port_counters_equal_opapaquerys(lab, troubled, ours, theirs):
    (got,), text = both(lab, troubled, f"pa-counters --node edge2 --port 1 {ours}", f"{theirs} -l 5 -P 1")
    expected = {
        name: int(re.search(rf"^ +{label} +(\d+)$", text, re.M)[1]) for label, _, name in COUNTERS if name in got
    }
    assert {name: got[name] for name in expected} == expected and len(set(expected.values())) >= (
        12 if "--vf" in ours else 24
    )
    assert [got["port_xmit_bytes"], got["port_rcv_bytes"]] == [8 * int(n) for n in re.findall(r"(\d+) Flits", text)]
    assert got.get("link_quality", 3) == 3


@pytest.mark.parametrize(
    "ours, theirs",
    [("--group All", "groupInfo -g All"), ("--group SWs", "groupInfo -g SWs"), ("--vf Default", "vfInfo -V Default")],
)
def test_summaries_equal_opapaquerys(lab, troubled, ours, theirs):
    (got,), text = both(lab, troubled, f"pa-info {ours}", theirs)
    traffic, trouble = [], []
    for side in [got[name] for name in ("internal", "send", "receive") if name in got]:
        traffic += [side[f"{kind}_bytes_per_second"] // 10**6 for kind in ("total", "max", "min", "mean")]
        traffic += side["ports_by_tenth_of_utilization"]
        traffic += [side[f"{kind}_packets_per_second"] // 1000 for kind in ("total", "max", "min", "mean")]
    for side in [name for name in ("internal", "external") if f"{name}_worst" in got]:
        for category in got[f"{side}_buckets"][0]:
            trouble += [got[f"{side}_worst"][category], *(bucket[category] for bucket in got[f"{side}_buckets"])]
    assert traffic == numbers("\n".join(re.findall(r"(?:Util|Pkts):.*", text)))
    assert trouble == numbers("\n".join(re.findall(r"Max .*Buckets.*", text))) and max(trouble) > 100
    assert got["internal_ports"] == numbers(text)[0]


FOCUSES = {
    "utilization": "utilhigh",
    "low-utilization": "utillow",
    "packet-rate": "pktrate",
    "integrity": "integrity",
    "congestion": "congestion",
    "sma-congestion": "smacongestion",
    "bubble": "bubbles",
    "security": "security",
    "routing": "routing",
}


@pytest.mark.parametrize("focus", FOCUSES)
@pytest.mark.parametrize(
    "ours, theirs", [("--group All", "focusPorts -g All"), ("--vf Default", "vfFocusPorts -V Default")]
)
def test_focus_ports_equal_opapaquerys(lab, troubled, focus, ours, theirs):
    got, text = both(
        lab, troubled, f"pa-focus {ours} --focus {focus} --limit 4", f"{theirs} -f {FOCUSES[focus]} -S 0 -r 4"
    )
    places = re.findall(r"LID:(0x\w+) +Port:(\d+).*nbrLID:(0x\w+) +nbrPort:(\d+)", text)
    assert [(link["lid"], link["port"], link["neighbor_lid"], link["neighbor_port"]) for link in got] == [
        tuple(int(number, 0) for number in place) for place in places
    ]
    values = [int(value.replace(".", "")) for value in re.findall(r"Value: +([\d.]+)", text)]
    assert [link[end] for link in got for end in ("value", "neighbor_value")] == values and len(got) == 4


def test_lists_image_and_settings_equal_opapaquerys(lab, troubled):
    for ours, theirs in (("pa-groups", "groupList"), ("pa-vfs", "vfList")):
        assert [each["name"] for each in records(lab, ours)] == re.findall(
            r" \d+: (\w+)", lab.peer("opapaquery", "-o", theirs)
        )
    for ours, theirs in (("--group SWs", "groupConfig -g SWs"), ("--vf Admin", "vfConfig -V Admin")):
        got, text = both(lab, troubled, f"pa-ports {ours}", theirs)
        assert [
            (f"{port['lid']:#06x}", str(port["port"]), port["node_guid"], port["description"]) for port in got
        ] == re.findall(r"LID:(\w+) Port:(\d+) +GUID:(\w+) +NodeDesc: (.*)", text)

    (image,), text = both(lab, troubled, "pa-image", "imageInfo")
    assert datetime.fromisoformat(image["sweep_start"]).ctime() in text
    names = "interval_seconds switch_ports adapter_ports switches links manager_count"
    names += " silent_nodes silent_ports unexpectedly_cleared_ports skipped_nodes skipped_ports"
    assert [image[name] for name in names.split()] == numbers(
        text[text.index("Image Interval") : text.index("Master SM")]
    )

    (settings,) = records(lab, "pa-config")
    text = lab.peer("opapaquery", "-o", "pmConfig")
    integrity = "lanes_down link_quality uncorrectable_errors link_downed port_rcv_errors"
    integrity += " excessive_buffer_overrun_errors fm_config_errors link_error_recovery local_link_integrity_errors"
    congestion = (
        "congestion_discards port_rcv_fecn port_rcv_becn port_mark_fecn port_xmit_time_congested port_xmit_wait"
    )
    assert numbers(text[text.index("Max Clients") : text.index("PM Memory")]) == [
        *(settings[name] for name in ("max_clients", "images_in_memory", "freeze_slots", "lease_seconds")),
        *settings["thresholds"].values(),
        *(settings["integrity_weights"][name] for name in integrity.split()),
        *(settings["congestion_weights"][name] for name in congestion.split()),
    ]


def test_a_lease_is_renewed_moved_and_released(lab, troubled):
    steps = {
        step: (int(status, 16), int(time))
        for step, status, time in map(str.split, lab.peer(BUILD / "bin" / "opa_freezer").splitlines())
    }
    assert steps["freeze"] == steps["renew"] and steps["freeze"][0] == 0
    assert steps["move"] == steps["moved"] and 0 < steps["move"][1] < steps["freeze"][1]
    assert steps["first"] == steps["released"] == (0x0F00, 0)


def images(lab, *arguments):
    """The packets that the manager's own port had sent, by the time of each image."""
    rows = document(lab, "history", "--totals", "--counter", "XmitPkts", "--node", 1, *arguments)["rows"]
    return {datetime.fromisoformat(row["time"]).timestamp(): row["values"]["port_xmit_packets"] for row in rows}


def test_a_planted_error_a_reset_and_an_unplugged_host(lab):
    start = records(lab, "pa-image")[0]["sweep_start"]
    lab.console(
        "wait", "set node1[1] LocalLinkIntegrityErrors 50", "wait", "set node1[1] LocalLinkIntegrityErrors 3", "wait"
    )
    lab.console("unlink node1[1]", "wait", "relink node1[1]", "wait", "wait")
    for route in ([], FE):
        rows = document(lab, "history", "--node", "node1", "--since", start, *route)["rows"]
        rises = [(row["values"]["local_link_integrity_errors"], row["reset"]) for row in rows]
        assert [rise for rise in rises if rise[0]] == [(50, False), (3, True)]
        (back,) = [row for row in rows if row["values"]["link_downed"]]
        assert back["values"]["link_downed"] == 1
        back_at = datetime.fromisoformat(back["time"]).timestamp()
        assert any(back_at - back["seconds"] < time < back_at for time in images(lab, "--since", start))

        table = list(csv.reader(lab.run("opapaextract", "-r", 0, *route).stdout.splitlines()))
        assert table[0] == table[-1] and table[0][3] == "rack2,node2 hfi1_0:1" and {len(row) for row in table} == {13}
        cells = [row[2] for row in table[1:-1]]
        assert [cell for cell in cells if cell not in ("", "0")] == ["3", "50"] and cells.count("") >= 2


# Passes requests on to the real Fabric Executive, but holds the first for counters until the lease is long gone.
STALLING_PROXY = """
import socket, subprocess
from fake_executive import *
real = socket.create_connection(("127.0.0.1", 3245)).makefile("rwb")
def forward(request):
    if [attribute_of(each) for each in proxy.requests].count(COUNTERS) == 1 and attribute_of(request) == COUNTERS:
        subprocess.run(["opa-sim-console", *["wait"] * 8], check=True)
    real.write(frame(request)), real.flush()
    header = real.read(8)
    return [header + real.read(int.from_bytes(header[4:], "big") - 8)]
with Executive(forward) as proxy:
    print(proxy.port, flush=True)
    input()
    print([attribute_of(each) for each in proxy.requests].count(GROUP_PORTS))
"""


def test_the_walk_resumes_after_the_manager_ends_a_lease(lab):
    client = {**lab.client, "cwd": Path(__file__).parent}
    with subprocess.Popen(
        [sys.executable, "-B", "-c", STALLING_PROXY], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, **client
    ) as proxy:
        route = ["--fe", f"127.0.0.1:{proxy.stdout.readline().strip()}", "--timeout", "100"]
        rows = document(lab, "history", "--totals", "--last", "3", "--node", "mgmt", *route)["rows"]
        readings = int(proxy.communicate("\n", timeout=60)[0])
    packets = [row["values"]["port_xmit_packets"] for row in rows]
    assert packets == sorted(set(packets)) and len(packets) == 3 and readings > 3


def test_a_compute_node_is_told_at_once_what_it_may_not_ask(lab):
    client = {**lab.client, "env": {**lab.client["env"], "OPA_SIM_LIMITED": "1"}}
    for output, refused in ("node", False), ("path", False), ("portinfo", True), ("link", True):
        theirs = subprocess.run(["opasaquery", "-o", output], capture_output=True, text=True, timeout=60, **client)
        ours = run("opasaquery", "-o", output, **client)
        assert (ours.returncode, ours.stdout) == (theirs.returncode, theirs.stdout)
        assert ("FPROTECTION" in ours.stdout) == refused
    assert "not a management port" in run("check", **client).stderr
    assert "is for InfiniBand" in run("query", "node", "--sm-key-file", "-", stdin=b"1", **lab.client).stderr


def test_a_larger_fabric_over_tls(tmp_path):
    keys = make_certificates(tmp_path)
    settings = {"Common/Pm/TotalImages": "4", "Common/Pm/FreezeFrameImages": "1", "Common/Pm/MaxClients": "1"}
    with opa_lab.fabric(tmp_path, fat_tree(72), settings, tls=keys) as lab:
        secure = [*FE, *tls_arguments(keys)]
        settings_file = Path(lab.client["env"]["OPA_SIM_DIR"], "opamgt_tls.xml")
        for route in ([], ["-b", "127.0.0.1", "-T", settings_file]):
            assert same_as_vendor(lab, *route, "-o", "portinfo").count("PortLID") > 288
        assert lab.run("query", "node", *FE).returncode == 1

        # In band this reply has 15 segments.
        ports = [(port["lid"], port["port"]) for port in records(lab, "pa-ports")]
        listed = re.findall(r"LID:(\w+) Port:(\d+)", lab.peer("opapaquery", "-o", "groupConfig", "-g", "All"))
        assert ports == [(int(lid, 16), int(port)) for lid, port in listed] and len(ports) > 288

        # A merged image on disk must have the time and the totals of one sweep, as that had them in memory.
        sent = {}
        for _ in range(60):
            now = images(lab, "--since", "1h")
            assert all(sent.setdefault(time, total) == total for time, total in now.items())
            oldest = sorted(now)[:2]
            if any(oldest[0] < time < oldest[-1] for time in sent) or oldest[-1] - oldest[0] > 4:
                break
            lab.console("wait")
        else:
            pytest.fail("no merged images ever came into the history")
        for route in ([], secure):
            rows = document(lab, "history", "--per", "link", "--counter", "XmitPkts", "--since", "1h", *route)["rows"]
            assert max(Counter(row["time"] for row in rows).values()) == 144
            assert max(end["seconds"] or 0 for row in rows for end in row["ends"]) >= oldest[1] - oldest[0]
