"""Whom the output of a host's tools blames, and which of two readings stands."""

import json
import re

import pytest
from host_tools import DOWN, GUID, ethtool_statistics, ibstat, lspci, mlxlink, mlxlink_json, perfquery, rails
from ibdiagnet_model import Cluster
from tool import check, findings, run


def write(top, files):
    for name, text in files.items():
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).write_text(text)
    return top


def of_text(text, *options):
    return check("-", *options, stdin=text.encode())


def drained(*paths):
    return re.findall(r"gpu\d+|ufm\d+", run("check", *paths, "--format", "drain").stdout)


def faults(verdict):
    return [finding for finding in verdict["findings"] if finding["severity"] != "info"]


def words(verdict):
    return json.dumps(verdict["findings"])


def typed(command, output, host="gpu07"):
    return f"[root@{host} ~]# {command}\n{output}"


def mlxlink_with(fields):
    """Fields that the sample lacks go into its module's section."""
    text = mlxlink()
    for key, value in fields.items():
        text, count = re.subn(rf"^{re.escape(key)} *: .*", f"{key} : {value}", text, flags=re.M)
        if not count:
            before = "Enabled Link Speed" if "Speed" in key else "Identifier"
            text = text.replace(before, f"{key} : {value}\n{before}")
    return text


def sosreport(top, date, days_up, adapters=rails(), **counts):
    return write(top, {
        "sos_commands/host/hostname": "gpu1\n",
        "sos_commands/host/uptime": f" 10:00:00 up {days_up} days,  0:01,  1 user,  load average: 0.1, 0.1, 0.1\n",
        "sos_commands/date/date": date + "\n",
        "sos_commands/infiniband/ibstat": adapters,
        "sos_commands/infiniband/perfquery_-C_mlx5_1_-P_1": perfquery(11, **counts),
    })


def january(day):
    return f"2027-01-{day:02}T10:00:00Z"


HOT = mlxlink_with({"Temperature [C]": "88 [-10..80]"})
UPTIME = typed("uptime", " 10:00:00 up 2 days,  0:01,  1 user,  load average: 0.1, 0.1, 0.1\n")


@pytest.mark.parametrize(
    "files",
    [
        {"a": typed("mlxlink -d lid-24 -p 3 -m", HOT)},
        {"a": typed("mlxlink -d ibdr-0,1 -p 3 -m", HOT)},
        {"a": typed("mlxlink -d /dev/mst/SW_MT54002_Quantum-2_lid-0x0018 -p 3", HOT)},
        {"a": typed("ibstat", rails()) + typed("mlxlink -d lid-24 -p 3", mlxlink(state="Polling"))},
        {"gpu07/mlxlink_lid-24.txt": HOT, "gpu07/ibstat.txt": rails()},
        {"a": f"=== lid-24 port 3 ===\n{HOT}=== lid-24 port 4 ===\n{mlxlink()}"},
    ],
    ids="lid route mst down file headings".split(),
)
def test_a_switch_does_not_blame_the_host_that_asked(files, tmp_path):
    [finding] = faults(check(write(tmp_path, files)))
    assert finding["hosts"] == [] and drained(tmp_path) == []


def test_the_hosts_own_module_drains_it(tmp_path):
    assert drained(write(tmp_path, {"a": typed("mlxlink -d mlx5_0 -m", HOT)})) == ["gpu07"]


@pytest.mark.parametrize("lid, hosts", [(11, ["gpu07"]), (24, [])])
def test_perfquery_blames_the_host_only_for_its_own_lid(lid, hosts):
    text = UPTIME + typed("ibstat", rails()) + typed(f"perfquery {lid} 1", perfquery(lid, symbols=65535))
    [finding] = faults(of_text(text))
    assert finding["hosts"] == hosts


@pytest.mark.parametrize("day, days_up, status", [(17, 21, "warning"), (2, 2, "critical")])
def test_an_older_reading_acquits_only_if_the_counts_stopped(day, days_up, status, tmp_path):
    bad = {"symbols": 50000, "downs": 30}
    later = sosreport(tmp_path / "later", january(day), days_up, **bad)
    clean = sosreport(tmp_path / "clean", january(1), days_up - day + 1)
    same = sosreport(tmp_path / "same", january(1), days_up - day + 1, **bad)
    both = check(clean, later)
    assert check(later)["status"] == both["status"] == status and drained(clean, later) == ["gpu1"]
    assert "between 2027-01-01 10:00" in words(both) and "last at" not in words(both) and len(both["findings"]) == 1
    assert check(same, later)["status"] == "ok"


def test_undated_readings_give_no_time(tmp_path):
    files = {"before.json": mlxlink_json(minutes=5000), "after.json": mlxlink_json(minutes=5010, downs=30)}
    [finding] = check(write(tmp_path, files))["findings"]
    assert finding["first_seen"] is None and not re.search(r"20\d\d-\d\d-\d\d", json.dumps(finding))


def test_sosreports_are_ordered_by_their_dates(tmp_path):
    down = sosreport(tmp_path / "b", january(5), 9, rails(down=[1]))
    assert check(sosreport(tmp_path / "a", january(9), 13), down)["status"] == "ok"
    assert check(down, sosreport(tmp_path / "c", january(1), 5))["status"] == "critical"


@pytest.mark.parametrize(
    "text",
    [
        '\n-E- Failed to open device: "mlx5_1", No such file or directory\n',
        '{"status":{"code":1,"message":"Failed to open device: mlx5_1"}}',
        mlxlink(serial="SN2") + '-E- Failed to open device: "mlx5_1", No such file or directory\n',
    ],
    ids=["text", "json", "after another"],
)
def test_a_port_that_mlxlink_failed_on_was_not_examined(text, tmp_path):
    verdict = check(write(tmp_path, {"mlxlink_mlx5_0.txt": mlxlink(), "mlxlink_mlx5_1.txt": text}))
    assert verdict["status"] == "unknown" and "mlx5_1 was not read" in json.dumps(verdict)


@pytest.mark.parametrize("port, counts", [(DOWN, {}), ({"rate": 200}, {}), ({"state": "Initializing"}, {}),
                                          ({}, {"symbols": 65535})], ids=["down", "slow", "unmanaged", "errors"])
def test_a_later_view_of_the_fabric_stands(port, counts, tmp_path):
    cluster = Cluster()
    fabric = cluster.save(tmp_path / "fabric")
    adapters = "".join(ibstat(n, cluster.nodes[f"gpu1 mlx5_{n}"].guid, **(port if n == 1 else {})) for n in range(4))
    older = sosreport(tmp_path / "older", "2026-10-15T10:00:00Z", 3, adapters, **counts)
    newer = sosreport(tmp_path / "newer", "2026-11-03T10:00:00Z", 3, adapters, **counts)
    verdict = check(older, fabric)
    assert verdict["status"] == "ok" and "A later reading replaces" in words(verdict) and drained(older, fabric) == []
    assert faults(check(newer, fabric))


def test_errors_that_a_later_view_still_shows_are_one_fault(tmp_path):
    cluster = Cluster()
    cluster.port("gpu1 mlx5_1").totals["SymbolErrorCounter"] = 65535
    adapters = "".join(ibstat(n, cluster.nodes[f"gpu1 mlx5_{n}"].guid) for n in range(4))
    older = sosreport(tmp_path / "older", "2026-11-01T10:00:00Z", 4, adapters, symbols=65535)
    fabric = cluster.save(tmp_path / "fabric")
    assert findings(check(older, fabric)) == ["warning link-errors"] and drained(older, fabric) == ["gpu1"]
    harmless = sosreport(tmp_path / "harmless", "2026-11-02T10:00:00Z", 5, adapters, downs=2)
    assert findings(check(harmless, fabric)) == ["warning link-errors"]


def test_a_saturated_counter_that_convicts_is_not_to_be_reset(tmp_path):
    assert findings(check(sosreport(tmp_path / "a", january(9), 5, symbols=65535))) == ["warning link-errors"]
    assert "warning counter-saturated" in findings(check(sosreport(tmp_path / "b", january(9), 900, symbols=65535)))


LISTING = lspci() + "20:00.0 System peripheral: Example\n\tControl: I/O- Mem+ BusMaster+\n\tNUMA node: 1\n"


@pytest.mark.parametrize(
    "text",
    [LISTING[:LISTING.rindex(end)] for end in ("ster+", " 1\n")]
    + [lspci()[:lspci().index("\n\n17:00.0")], ethtool_statistics() + "     rx",
       ethtool_statistics(crc=12345)[:ethtool_statistics(crc=12345).index("345")]],
    ids=range(5),
)
def test_a_file_that_ends_within_a_record_is_cut(text):
    assert "cut short" in json.dumps(of_text(ibstat() + text)["coverage"])


@pytest.mark.parametrize("text", [LISTING, lspci(), LISTING[:LISTING.index("\tNUMA")], ethtool_statistics()],
                         ids=range(4))
def test_a_file_without_its_last_line_end_is_whole(text):
    assert of_text(text.rstrip())["status"] == "ok"


HALF = {"Speed": "200G", "Width": "2x", "Enabled Link Speed": "0x1 (400G_4X,200G_2X)"}
CABLE = "Supported Cable Speed"


@pytest.mark.parametrize(
    "fields, expected",
    [
        ({**HALF, CABLE: "0x1 (400G_4X,200G_2X)"}, ["warning link-degraded"]),
        ({**HALF, CABLE: "0x1 (400G_4X,200G_2X)", "Rx Power Current [dBm]": "1,1,-40,-40 [-8..5]"},
         ["info link-degraded"]),
        ({**HALF, CABLE: "0x1 (200G_2X)"}, []),
        ({"Width": "2x", CABLE: "0xe0 (NDR,HDR)"}, ["info link-degraded"]),
        ({"Speed": "IB-HDR", CABLE: "0xe0 (NDR,HDR)", "Status Opcode": "35"}, ["warning link-degraded"]),
        ({CABLE: "0xe0 (NDR,HDR)", "Module FW Fault": "0", "Tx Fault [per lane]": "0,0,0,0,1,1,1,1"}, []),
        ({"Module FW Fault": "1"}, ["warning module-alarm"]),
        ({"Tx Fault [per lane]": "0,1,0,0"}, ["warning module-alarm"]),
        ({"State": "Disable"}, ["info port-down"]),
        ({"Rx Power Current [dBm]": "1,-26.3,1,1 [-9..5]"}, ["info impossible-reading"]),
        ({"Rx Power Current [dBm]": "1,-26.3,1,1 [-9..5]", "Raw Physical BER": "5E-4"}, ["warning link-errors"]),
    ],
)
def test_what_mlxlink_shows(fields, expected):
    verdict = of_text(mlxlink_with(fields))
    assert findings(verdict) == expected and verdict["status"] != "unknown"
    assert ("almost no light on lane 2" in words(verdict)) == ("Raw Physical BER" in fields)


def test_mlx5s_totals_of_heat_and_pcie_are_notes():
    assert findings(of_text(ethtool_statistics(module_high_temp=0, tx_pci_signal_integrity=12))) == []
    verdict = of_text(ethtool_statistics(module_high_temp=50, tx_pci_signal_integrity=10**7))
    assert sorted(findings(verdict)) == ["info host-config", "info module-alarm"]


@pytest.mark.parametrize("place, hosts, count", [("leaf0", 3, 3), ("leaf0", 4, 1), ("", 8, 1)])
def test_many_hot_modules_are_one_finding(place, hosts, count, tmp_path):
    cluster = Cluster()
    for port in cluster.ports():
        if port.node.description.startswith(place) and port.number <= hosts:
            port.celsius = 86
    fabric = cluster.save(tmp_path / "fabric", "cables")
    assert findings(check(fabric)) == ["warning module-alarm"] * count
    assert ("gpu" in run("check", fabric, "--format", "drain").stdout) == (count > 1)


def test_each_reading_cites_its_own_file(tmp_path):
    cluster = Cluster()
    port = cluster.port("gpu1 mlx5_1")
    port.rates, port.celsius = (5, 4, 15, 255, 15, 255), 86
    [finding] = faults(check(cluster.save(tmp_path / "fabric", "cables", "net_dump_ext")))
    sources = {"hot" in seen["text"]: seen["source"] for seen in finding["evidence"] if "light" not in seen["text"]}
    assert sources[True].endswith(".cables") and sources[False].endswith(".net_dump_ext")


def test_lspci_says_that_it_needs_root():
    assert "only to root" in run("check", "-", stdin=lspci(is_root=False).encode()).stderr


def test_a_task_of_srun_is_named():
    text = "".join(f"{task}: {line}\n" for task in range(3) for line in rails(task, [1] * (task == 2)).splitlines())
    assert of_text(text)["findings"][0]["summary"].startswith("task 2 of standard input: mlx5_1:1 is down")


def test_a_host_with_no_port_up_is_one_finding():
    [finding] = of_text(ibstat(0, **DOWN) + ibstat(1, GUID + 1, card=GUID, **DOWN))["findings"]
    assert finding["severity"] == "critical" and "mlx5_0:1 and mlx5_1:1 are down" in finding["summary"]
