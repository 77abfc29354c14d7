"""`check` on several kinds of evidence at once: one finding for each cause, jobs, and drain lists."""

import gzip
import subprocess

import pytest
from fabric_model import Tree, blamed
from host_model import Host, write
from machine_model import Machine
from tool import BUILD, ROOT, check, findings, run

EXAMPLES = ROOT / "examples"
STORE, MESH, CAPTURE, FABRIC = (
    EXAMPLES / "story" / name for name in ("night.db", "morning.mesh", "job.pcap.gz", "good.fabric")
)
BAD_CABLE = ("link-errors", "leaf03:7 spine01:6")
# Of RoCE: from 192.0.2.1 to 192.0.2.2, with losses after the tap.
LOSS = EXAMPLES / "packet-loss.pcap"


def model_mesh(path, *arguments):
    subprocess.run([BUILD / "bin" / "model_mesh", "--save", path, *arguments], check=True, stdout=subprocess.DEVNULL)
    return path


def sources(finding):
    return [seen["source"] for seen in finding["evidence"]]


def written(path, text):
    path.write_text(text)
    return path


def test_errors_a_slow_pair_and_retransmissions_are_one_finding_with_three_pieces_of_evidence():
    alone = [findings(check(*files))[0] for files in ([STORE], [FABRIC, MESH], [CAPTURE])]
    assert alone == ["warning link-errors", "warning slow-link", "warning packet-loss"]
    verdict = check(STORE, MESH, CAPTURE)
    assert blamed(verdict) == [BAD_CABLE, ("packet-loss",), ("slow-host", "leaf04:2 node0014:1")]
    joined = verdict["findings"][0]
    assert sources(joined)[:3] == [str(STORE), str(MESH), str(CAPTURE)]
    assert [flow["dst"] for flow in joined["flows"]] == ["lid:7"] and joined["evidence"][2]["values"][
        "route"
    ] == "certain"
    assert joined["id"] == check(STORE)["findings"][0]["id"] and check(CAPTURE, MESH, STORE) == verdict
    assert "600 sweeps, 381 pair results, 2 flows" in run("check", STORE, MESH, CAPTURE).stdout


def test_a_flow_in_trouble_on_a_clean_path_points_at_the_host():
    # By itself, the capture takes the sender of both flows for the culprit.
    assert check(CAPTURE)["findings"][0]["hosts"] == ["lid:11"]
    loss = check(STORE, CAPTURE)["findings"][1]
    assert (loss["hosts"], loss["certainty"], loss["cables"]) == (["node0002"], "likely", [])
    assert loss["evidence"][1]["values"] == {"clean_cables": 4}


def test_a_cable_that_failed_only_later_explains_nothing(tmp_path):
    data = bytearray(gzip.decompress(CAPTURE.read_bytes()))
    offset = 24
    while offset < len(data):
        # The seconds of the pcap record, and of the ERF record in it.
        for field in (offset, offset + 20):
            data[field : field + 4] = (int.from_bytes(data[field : field + 4], "little") - 4 * 3600).to_bytes(
                4, "little"
            )
        offset += 16 + int.from_bytes(data[offset + 8 : offset + 12], "little")
    (tmp_path / "early.pcap").write_bytes(data)
    errors, loss, _ = check(STORE, tmp_path / "early.pcap")["findings"]
    assert errors["flows"] == [] and len(loss["flows"]) == 2 and "the path is clean" in loss["summary"]


@pytest.mark.parametrize("topology", ["plan", "slurm"])
def test_a_roce_site_joins_its_mesh_and_its_capture_by_names(tmp_path, topology):
    tree = Tree(16, 8)
    files = tree.save(tmp_path)
    text = tree.plan() if topology == "plan" else run("topo", files[0], "--format", "slurm").stdout
    evidence = [
        written(tmp_path / "site", text),
        model_mesh(tmp_path / "mesh", *files, "--loss", "leaf01:5=0.05"),
        LOSS,
    ]
    untied = check(*evidence)
    assert findings(untied) == ["warning packet-loss"] * 2
    assert "flow-routes" in [each["check"] for each in untied["coverage"]["skipped"]]

    hosts = written(tmp_path / "hosts", "192.0.2.1 node0001-roce node0001\n192.0.2.2 NODE0009.example.org\n")
    (joined,) = check(*evidence, "--hosts", hosts)["findings"]
    assert joined["cables"] and joined["evidence"][1]["values"]["route"] == "possible"
    written(hosts, "192.0.2.1 node0005\n192.0.2.2 node0009\n")
    assert len(check(*evidence, "--hosts", hosts)["findings"]) == 2


def test_a_narrow_pcie_link_explains_the_host_that_a_mesh_found_slow(tmp_path):
    machine = Machine(tmp_path / "sys")
    for index in range(4):
        machine.write(f"mlx5_{index}/node_desc", f"node0014 mlx5_{index}")
    machine.write("mlx5_0/device/current_link_width", 8)
    assert "warning slow-host" in findings(check(MESH))
    verdict = check(MESH, "--sysfs", machine.folder)
    assert "warning slow-host" not in findings(verdict)
    (narrow,) = [each for each in verdict["findings"] if each["id"].endswith("/pcie")]
    assert narrow["hosts"] == ["node0014"] and sources(narrow)[1] == str(MESH)


@pytest.mark.parametrize("down, expected", [(4, ["link-missing"]), (3, ["port-down"])])
def test_hosts_that_all_lose_their_links_name_their_switch(tmp_path, down, expected):
    for number in range(1, 5):
        adapter = Host(tmp_path / "hosts" / str(number)).add(packets=10**6, up=number > down)
        write(adapter.folder, node_desc=f"node{number:04} mlx5_0", node_guid=f"0200:0000:0000:{number:04}")
    verdict = check(written(tmp_path / "plan.csv", Tree(16, 8).plan()), tmp_path / "hosts")
    assert [each["kind"] for each in verdict["findings"] if each["severity"] != "info"] == expected
    first = "Switch leaf01 seems to be down" if down == 4 else "3 hosts, node[0001-0003]: mlx5_0:1 is down"
    assert verdict["findings"][0]["summary"].startswith(first)


def test_a_hosts_file_names_a_captures_hosts_and_a_bad_line_costs_only_itself(tmp_path):
    hosts = written(tmp_path / "hosts", "Name;Address\r\nalpha;192.0.2.1\r\n192.0.2 short\r\n")
    verdict = check(LOSS, "--hosts", hosts)
    assert verdict["findings"][0]["hosts"] == ["alpha", "192.0.2.2"]
    assert verdict["coverage"]["warnings"] == [
        f"{hosts}: line 3: expected an address and then a host's name; 1 line passed over"
    ]
    for path, reason in (tmp_path / "absent", "cannot open"), (EXAMPLES / "cabling.csv", "has no line of an address"):
        result = run("check", EXAMPLES / "healthy-ucx.pcap", "--hosts", path)
        assert result.returncode == 3 and reason in result.stderr


@pytest.mark.parametrize(
    "nodelist, since, until, expected",
    [
        ("node[0005-0012]", "00:30", "06:00", [BAD_CABLE]),
        ("node[0005-0012]", "00:30", "02:00", []),
        ("node[0009-0012]", "00:30", "06:00", []),
        ("node0002,node0011", "00:30", "04:00", []),
        ("node0002,node0011", "00:30", "06:00", [("packet-loss",)]),
        ("node[0013-0014]", "07:00", "08:00", [("slow-host", "leaf04:2 node0014:1")]),
    ],
)
def test_a_job_is_told_only_of_what_lay_on_its_routes_in_its_hours(nodelist, since, until, expected):
    hours = ["--since", f"2025-03-11T{since}Z", "--until", f"2025-03-11T{until}Z"]
    verdict = check(STORE, MESH, CAPTURE, "--nodelist", nodelist, *hours)
    assert blamed(verdict) == expected and verdict["status"] == ("warning" if expected else "ok")


def test_a_job_is_told_what_is_elsewhere_and_what_is_unknown():
    assert "for a job on 2 hosts, with 1 finding elsewhere" in run("check", STORE, "--nodelist", "node000[1-2]").stdout
    result = run("check", STORE, "--nodelist", "node0001,gpu[1-2]")
    assert result.returncode == 3 and "nothing is known of 2 hosts of the job: gpu1 and gpu2" in result.stdout
    for arguments in ["--nodelist", "n[1-"], ["--nodelist", "n[0-999999999]"], ["--since", "1h", "--until", "2h"]:
        result = run("check", STORE, *arguments)
        assert (result.returncode, result.stdout) == (3, "") and arguments[0] in result.stderr


def test_a_newer_snapshot_does_not_displace_the_stores_view_of_a_range():
    verdict = check(STORE, FABRIC, "--since", "2025-03-11T03:00Z", "--until", "2025-03-11T04:00Z")
    assert blamed(verdict) == [BAD_CABLE] and "is left out" in verdict["coverage"]["warnings"][0]
    result = run("check", FABRIC, "--since", "1h")
    assert result.returncode == 3 and "is of one moment" in result.stderr


def test_a_drain_list_has_only_plain_names_that_the_evidence_gives(tmp_path):
    tree = Tree(32)
    descriptions = ["node0001 mlx5_0", "MT4123 ConnectX6   Mellanox Technologies", "ALL mlx5_0", "-x mlx5_0"]
    descriptions += ["a;touch${IFS}x mlx5_0", "$(id) mlx5_0", "n[1-9] mlx5_0", "b\x1b[2J mlx5_0"]
    for index, description in enumerate(descriptions):
        name = f"node{1 + 4 * index:04}"
        tree.nodes[name].description = description
        tree.rates[name, 1] = "1xHDR"
    tree.rates["leaf01", 5] = "1xHDR"
    files = tree.save(tmp_path)
    result = run("check", *files, "--format", "drain")
    assert (result.returncode, result.stdout) == (1, "node0001\n") and "\x1b" not in result.stderr
    assert len(result.stderr.splitlines()) == len(descriptions) - 1


def test_a_capture_alone_drains_nobody_and_unreadable_input_is_no_empty_list(tmp_path):
    hosts = written(tmp_path / "hosts", "192.0.2.1 alpha\n192.0.2.2 beta\n")
    for capture in LOSS, EXAMPLES / "ucx-no-reply.pcap":
        result = run("check", capture, "--hosts", hosts, "--format", "drain")
        assert result.stdout == "" and "not certain enough" in result.stderr
    result = run("check", tmp_path / "absent", "--format", "drain")
    assert (result.returncode, result.stdout) == (3, "") and "cannot open" in result.stderr


def test_a_mesh_names_the_host_behind_a_factory_description(tmp_path):
    tree = Tree(16)
    tree.rates["node0003", 1] = "1xHDR"
    mesh = model_mesh(tmp_path / "mesh", *tree.save(tmp_path))
    tree.nodes["node0003"].description = "MT4123 ConnectX6   Mellanox Technologies"
    files = tree.save(tmp_path)
    assert [run("check", *files, *more, "--format", "drain").stdout for more in ([], [mesh])] == ["", "node0003\n"]
