"""ibdiagnet's files from a real NDR fabric, which the public corpus holds."""

import json

import pytest
from tool import CORPUS, check, run

RUNS = CORPUS / "tools" / "ibdiagnet2"
SEQUOIA = RUNS / "sequoia"
pytestmark = pytest.mark.skipif(not RUNS.exists(), reason="the public corpus is not beside this checkout")


@pytest.fixture(scope="module")
def verdict():
    return check(SEQUOIA)


def snapshot(path, folder):
    """The lines of its nodes."""
    run("topo", path, "--save", folder / "saved")
    return [line for line in map(json.loads, (folder / "saved").read_text().splitlines()) if "index" in line]


def adapters(finding):
    ends = [end["node"] for cable in finding["cables"] for end in cable["ends"] if end["host"]]
    return [end.removeprefix("is-north-7-compute-") for end in ends]


def by_id(verdict):
    return {each["id"]: each for each in verdict["findings"]}


def test_the_seven_cables_come_first_and_worst_first(verdict):
    counting = [(each["kind"], *adapters(each)) for each in verdict["findings"] if each["severity"] != "info"]
    seven = ["27 mlx5_11", "7 mlx5_3", "1 mlx5_3", "10 mlx5_0", "25 mlx5_9", "24 mlx5_10", "5 mlx5_3"]
    assert counting[:7] == [("link-errors", name) for name in seven]
    assert sorted(counting[7:]) == [("link-flapping", name) for name in ("13 mlx5_9", "2 mlx5_3", "24 mlx5_1")]
    assert verdict["findings"][0]["severity"] == "critical" and "55 times" in verdict["findings"][0]["summary"]
    assert "rising" not in json.dumps(verdict["findings"][:10])
    assert adapters(by_id(verdict)["link-wear/ranking"]) == ["8 mlx5_0", "20 mlx5_1"]
    assert "PortRcvErrors of is-north-7-compute-8 mlx5_0" in json.dumps(verdict["coverage"]["skipped"])


def test_the_vendors_warnings_and_firmware_are_notes(verdict):
    notes = by_id(verdict)
    assert "0 errors and 24 warnings" in notes["tool-warning/ibdiagnet"]["summary"]
    assert [id for id in notes if id.startswith("mixed-firmware")] == ["mixed-firmware/MT_0000000579"]
    assert [port["guid"] for port in notes["mixed-firmware/MT_0000000579"]["ports"]] == ["0xb0cf0e0300e5b940"]


def test_the_stale_files_are_named_and_not_merged(verdict):
    assert [text.split(": ")[0].split(".")[-1] for text in verdict["coverage"]["warnings"] if "stale" in text] == [
        "cables",
        "net_dump_ext",
    ]
    assert "G2430" not in json.dumps(verdict) and len(verdict["coverage"]["warnings"]) == 2


def test_every_file_gives_the_same_fabric(verdict):
    examined = verdict["coverage"]["examined"]
    assert [examined[key] for key in ("switches", "adapters", "hosts", "cables")] == [9, 256, 32, 271]
    cablings = [
        sorted(run("topo", SEQUOIA / f"ibdiagnet2.{suffix}", "--format", "csv").stdout.splitlines())
        for suffix in ("db_csv", "lst", "ibnetdiscover", "net_dump")
    ]
    assert len(cablings[0]) > 264 and all(each == cablings[0] for each in cablings)


def test_the_manager_the_waits_the_heat_and_the_unused_ports(tmp_path):
    nodes = snapshot(SEQUOIA, tmp_path)
    ports = [(number, port) for node in nodes for number, port in enumerate(node["ports"])]
    waits = sorted((port["counters"]["port_xmit_wait"], number) for number, port in ports if "counters" in port)
    assert [number for _, number in waits[-4:]] == [63] * 4
    assert {(port["width"], port["speed"]) for _, port in ports if "peer" in port} == {(4, "NDR")}
    assert sum(port.get("state") == "down" for _, port in ports) == 306
    (subnet,) = [line["subnet"] for line in map(json.loads, open(tmp_path / "saved")) if "subnet" in line]
    (manager,) = subnet["managers"]
    assert (nodes[manager["port"][0]]["guid"], manager["state"]) == ("0xb0cf0e0300d33fc0", "master")


def test_the_stale_files_alone(tmp_path):
    stale = [SEQUOIA / "ibdiagnet2.cables", SEQUOIA / "ibdiagnet2.net_dump_ext"]
    for files in (stale, stale[:1]):
        assert check(*files)["status"] == "ok"
    assert check(*stale)["coverage"]["examined"]["hosts"] == 31
    nodes = snapshot(stale[1], tmp_path)
    assert sum(node["description"].startswith("h4-26-gpu") for node in nodes) == 7
    assert all("peer" not in node["ports"][31] for node in nodes if node["type"] == "switch")
    nodes = snapshot(stale[0], tmp_path)
    media = [port["cable"]["medium"] for node in nodes for port in node["ports"] if "cable" in port]
    assert (len(media), media.count("passive-copper")) == (510, 198)


def test_a_run_without_counters_and_as_a_baseline(verdict):
    skip = check(RUNS / "sequoia-skip")
    assert skip["status"] == "unknown" and skip["coverage"]["examined"]["cables"] == 271
    assert {each["severity"] for each in skip["findings"]} == {"info"}
    for both in (check(SEQUOIA, "--baseline", RUNS / "sequoia-skip"), check(RUNS / "sequoia-skip", SEQUOIA)):
        assert "256 devices got another name" in by_id(both)["changed/names"]["summary"]
        assert [id for id in by_id(both) if not id.startswith("changed/")] == list(by_id(verdict))


def test_a_masked_file_is_refused_with_its_line():
    result = run("check", RUNS / "masked")
    assert result.returncode == 3 and "line 3: a GUID in NODES is not a number" in result.stderr
    assert "0xffffffffff" not in result.stdout + result.stderr
