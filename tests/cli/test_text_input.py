"""What a file is taken for, however it arrives; files that hold nothing; and topologies that are only a part."""

import bz2
import gzip
import json
import lzma
import os
import subprocess
import threading
import time

import pytest

from fabric_model import Tree
from site_model import caveats, census, topo, written
from tool import CORPUS, FABSCOPE, PATIENCE, ROOT, check, findings, run

EXAMPLES = ROOT / "examples"
FAULTY = EXAMPLES / "faulty.fabric"
STORY = EXAMPLES / "story"
LOSS = EXAMPLES / "packet-loss.pcap"
TOPOLOGY = Tree().topology().encode()


def zstd(data):
    return subprocess.run(["zstd", "-c"], input=data, capture_output=True, check=True).stdout


@pytest.mark.parametrize("pack", [gzip.compress, zstd, lzma.compress, bz2.compress])
def test_compressed_text_is_read(tmp_path, pack):
    fabric, plan = written(tmp_path, pack(TOPOLOGY)), written(tmp_path, pack(Tree().plan().encode()), "plan")
    assert check(fabric, "--baseline", plan)["status"] == "ok"
    assert census(topo(fabric)) == census(topo("-", stdin=pack(TOPOLOGY))) == (32, 32, 12, 64)
    mesh = STORY / "morning.mesh"
    assert findings(check("-", stdin=pack(mesh.read_bytes()))) == findings(check(mesh)) != []


def test_compressed_text_that_is_cut_is_never_ok(tmp_path):
    result = run("check", written(tmp_path, gzip.compress(TOPOLOGY)[:-4]))
    assert result.returncode == 3 and "the compressed data is cut short" in result.stderr


@pytest.mark.parametrize("command", ["check", "topo"])
@pytest.mark.parametrize(
    "data, cause",
    [
        (b"7z\xbc\xaf\x27\x1c" + bytes(30), "7z archive; unpack it first"),
        (b"PK\x03\x04\x14\0\0\0\x08\0" + bytes(20) + b"[Content_Types].xml", "save the sheet as CSV"),
        (TOPOLOGY.decode().encode("utf-16"), "UTF-16"),
    ],
    ids=["7z", "xlsx", "utf-16"],
)
def test_other_packings_are_named(tmp_path, command, data, cause):
    result = run(command, written(tmp_path, data))
    assert result.returncode != 0 and cause in result.stderr


def trickle(open_pipe, data, first):
    with open_pipe() as pipe:
        pipe.write(data[:first])
        pipe.flush()
        time.sleep(0.2)
        pipe.write(data[first:])


@pytest.mark.parametrize("first", [1, 3, 600])
@pytest.mark.parametrize("path", [FAULTY, STORY / "morning.mesh", LOSS, STORY / "job.pcap.gz"], ids=lambda p: p.name)
def test_the_size_of_a_pipes_first_write_does_not_matter(tmp_path, path, first):
    os.mkfifo(tmp_path / "pipe")
    arguments = lambda: open(tmp_path / "pipe", "wb"), path.read_bytes(), first  # noqa: E731
    threading.Thread(target=trickle, args=arguments, daemon=True).start()
    assert findings(check(tmp_path / "pipe")) == findings(check(path))


def test_standard_input_may_start_slowly_or_with_a_launchers_lines():
    process = subprocess.Popen([FABSCOPE, "check", "-"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    trickle(lambda: process.stdin, b"#\n" + TOPOLOGY, 2)
    assert process.stdout.read().startswith(b"OK") and process.wait(PATIENCE) == 0
    mesh = STORY / "morning.mesh"
    queued = b"srun: job 1234 queued and waiting for resources\n" * 3000
    assert findings(check("-", stdin=queued + mesh.read_bytes())) == findings(check(mesh))


GUIDS = "Adapter 0\n\tNode GUID: 0x0002c90300000010\n\tPort 1:\n\t\tPort GUID: 0x0002c90300000011\n"
NAME_MAP = '0x0002c90300000010 "alpha7  MT4119 ConnectX5"\n'


@pytest.mark.parametrize("command", [["check"], ["topo"], ["route", "--to", "1"]], ids=lambda words: words[0])
@pytest.mark.parametrize(
    "text, cause",
    [
        (GUIDS + "0x0002c90300000011 is down\n", "is not a snapshot"),
        ("0x0002c90300000011 0x0001 0x0001\n", "is not a snapshot"),
        ("# nothing but a comment\n", "is not a snapshot"),
        (NAME_MAP, "give it with --node-name-map"),
    ],
    ids=["guids", "guid2lid", "comment", "name-map"],
)
def test_a_file_never_turns_a_command_to_the_live_fabric(tmp_path, command, text, cause):
    result = run(*command, written(tmp_path, text), "--device", "none0")
    assert result.returncode != 0 and cause in result.stderr and "none0" not in result.stderr


@pytest.mark.skipif(not CORPUS.exists(), reason="the public corpus is not beside this checkout")
def test_no_other_tools_output_is_taken_for_a_fabric_or_a_name_map():
    folders = ("ibstat*", "ibv_devinfo", "ethtool*", "mlxlink-text", "thresholds")
    paths = [path for folder in folders for path in CORPUS.glob(f"tools/{folder}/*")]
    result = run("topo", *paths, "--device", "none0")
    assert result.stdout == "" and len(paths) > 15
    assert result.stderr.count("is not a snapshot") + result.stderr.count("a host's tools, which") == len(paths)


@pytest.mark.parametrize(
    "entry, host",
    [
        (NAME_MAP, "alpha7"),
        ('0x0002c90300000010\t"mellanox-test1 HCA-1"  # rack 3\r\n', "mellanox-test1"),
        ('GUID;Name\n0x0002C90300000010;"alpha7"\n', "alpha7"),
        ("GUID,Rack,Host\n0x0002c90300000010,R12,alpha7\n", "alpha7"),
        ("0x0002c90300000010 'alpha7 mlx5_0'\n", "alpha7"),
        ("0x0002c90300000010,alpha7,mlx5_0\n", "alpha7"),
        ('0x0002c90300000011 "by-port"\n', "by-port"),
    ],
)
def test_the_first_word_of_a_name_maps_entry_is_the_host(tmp_path, entry, host):
    tree = Tree()
    fabric = written(tmp_path, tree.port_list() if host == "by-port" else tree.topology(), "fabric")
    for arguments in (["--node-name-map"], []):
        assert host in [node["host"] for node in topo(fabric, *arguments, written(tmp_path, entry))["nodes"]]


@pytest.mark.parametrize("option", ["--thresholds", "--ignore", "--hosts", "--node-name-map", "--baseline"])
@pytest.mark.parametrize(
    "data",
    [b"", b"# to do\n", b"Part,Price\ncable,dear\n", gzip.compress(b"some notes\n"), b"PK\x03\x04" + bytes(40)],
    ids=["empty", "comment", "other-csv", "gzip", "zip"],
)
def test_a_policy_file_that_holds_nothing_is_an_error(tmp_path, option, data):
    fabric = STORY / "good.fabric" if option == "--baseline" else FAULTY
    result = run("check", fabric, option, written(tmp_path, data, "policy"))
    assert result.returncode == 3 and "policy: " in result.stderr


@pytest.mark.parametrize("command", ["topo", "record"])
def test_a_topology_is_no_name_map(tmp_path, command):
    store = ["--store", tmp_path / "store"] if command == "record" else []
    result = run(command, *store, "--device", "none0", "--node-name-map", written(tmp_path, TOPOLOGY))
    assert result.returncode == 1 and "no node name map can be read" in result.stderr


@pytest.mark.parametrize("text", ["Name\tNode GUID\nalpha7 mlx5_0\t{}\n", "#,GUID,Host\n#1,{},alpha7\n"])
def test_a_name_map_may_have_other_columns_first_under_a_header(tmp_path, text):
    names = written(tmp_path, text.format("0x0002c90300000010"))
    assert "alpha7" in [node["host"] for node in topo("-", "--node-name-map", names, stdin=TOPOLOGY)["nodes"]]


@pytest.mark.parametrize(
    "text, cause",
    [
        (Tree().topology() + Tree().tables(), "forwarding tables or a name map start here"),
        (NAME_MAP + Tree().topology(), "line 1: forwarding tables or a name map start here"),
        (("# Initiated from node 0002c90300000010\n" + Tree().topology()) * 2, "a second topology starts here"),
        (Tree().port_list().replace(" - SW", " \u2013 SW", 1), "line 1: expected a far end"),
        (Tree().topology() + Tree().plan(), "this looks like a cabling plan"),
        (Tree().topology() + "leaf01,1,node0001,mlx5_0\n", "this looks like a cabling plan"),
        (Tree().port_list() + Tree().topology(), "this looks like the output of ibnetdiscover"),
        (Tree().port_list() + Tree().plan(), "this looks like a cabling plan"),
        (Tree().port_list() + "SwitchName=s1 Nodes=n[1-4]\n", "this looks like Slurm's topology"),
    ],
    ids=["tables", "name-map", "two-topologies", "typographers-dash", "plan", "row", "ports", "ports-plan", "slurm"],
)
def test_no_part_of_a_topologys_file_is_passed_over_in_silence(tmp_path, text, cause):
    verdict = check(written(tmp_path, text))
    assert (verdict["status"], verdict["findings"]) == ("unknown", []) and cause in caveats(verdict)


@pytest.mark.parametrize(
    "option, text, cause",
    [
        ("--thresholds", "discards = 5\nDiscards = 50\n", "line 2: discards has been given another value"),
        ("--thresholds", "bit error rate: 1e-6\ndiscards = 5\n", "line 1: there is no threshold 'bit'"),
        ("--thresholds", "link downs,3\ndiscards,5\n", "line 1: there is no threshold 'link'"),
        ("--thresholds", "discards = 5; link_downs = 3\n", "is not a number"),
        ("--thresholds", "bit_error_rate = 1e12\n", "line 1: a bit error rate is at most 1"),
        ("--thresholds", "critical_bit_error_rate = 8\n", "line 1: a bit error rate is at most 1"),
        ("--thresholds", "slow_latency = 0.2\n", "line 1: slow_latency is a factor of at least 1"),
        ("--thresholds", "discards = 1e-4\n", "line 1: discards is a count"),
        ("--ignore", "host:gpu[3-1] 2099-01-01 why\n", "line 1: 'host:gpu[3-1]': the range '3-1' runs backwards"),
        ("--ignore", "congestion 2099-01-01 why\ngpu01 why\n", "line 2: 'gpu01' is not the id"),
        ("--ignore", "Why,Id,Until\nold,link-erors,2099-01-01\n", "line 2: 'link-erors' is not the id"),
        ("--node-name-map", "0x0002c90300000010,R1,alpha1\n", "line 1: the name could be 'R1' or 'alpha1'"),
        ("--node-name-map", "GUID,Rack\n0x0002c90300000010,R1\n", "line 1: no column is headed Host or Name"),
        ("--ignore", "link-erors 2099-01-01 why\ncongestion 2099-01-01 why\n", "line 1: 'link-erors' is not the id"),
    ],
)
def test_a_mistake_in_a_policy_file_is_no_title_or_remark(tmp_path, option, text, cause):
    result = run("check", FAULTY, option, written(tmp_path, text))
    assert result.returncode == 3 and cause in result.stderr


@pytest.mark.parametrize(
    "text",
    [
        "Reason,Expiry,Id\nnew cable,2099-01-31,{id}\n",
        "#;Date added;Finding;Owner;Expires;Reason\n#1;2020-01-01;{id};Ann;2099-01-31;new cable\n",
        "Id,Expiry,Reason\n{id} 2099-01-31 new cable\n",
        "{short_id} 2099-01-31 new cable\n",
    ],
)
def test_known_faults_may_be_in_any_columns_and_lack_leading_zeros(tmp_path, text):
    known = next(each["id"] for each in check(FAULTY)["findings"] if each["kind"] == "link-errors")
    assert "/0x000" in known
    verdict = check(FAULTY, "--ignore", written(tmp_path, text.format(id=known, short_id=known.replace("x000", "x"))))
    assert [(each["id"], each["reason"], each["expires"][:10]) for each in verdict["ignored"]] == [
        (known, "new cable", "2099-02-01")
    ]


def test_thresholds_may_be_a_sheet_with_a_title_and_remarks(tmp_path):
    sheet = written(tmp_path, "sep=;\nLimits for hall 2\nName;Value;Why\nbit_error_rate;1e-6;old cables\n")
    assert "warning link-errors" in set(findings(check(FAULTY))) - set(findings(check(FAULTY, "--thresholds", sheet)))


@pytest.mark.parametrize(
    "text",
    [
        "IP,Rack,Host\n192.0.2.1,R12,gpu09\n",
        "Host,Mgmt IP,RoCE IP\ngpu09,172.16.0.9,192.0.2.1\n",
        "Rack;Model;Hostname;Gateway;IP address\nR12;XE9680;gpu09;192.0.2.2;192.0.2.1\n",
        "Rack  Host name  IP address\nR12   gpu09      192.0.2.1\n",
        "gpu09 172.16.0.9 192.0.2.1\n",
        "#IP,Rack,Host\n192.0.2.1,R12,gpu09\n",
        "Host,Mgmt IP,RoCE\ngpu09,172.16.0.9,192.0.2.1\n",
        "Rack,Host,Rail 0,Rail 1\nR12,gpu09,172.16.0.9,192.0.2.1\n",
        "IP,Rack,Host,Model\nTBD,R11,node08,x\n192.0.2.1,R12,gpu09,x\n",
        "Hall 2, rack 3, January\n192.0.2.1,gpu09\n",
        "Hosts, hall 2, January\n192.0.2.1,gpu09\n",
        "Address,VRF,Status,Role,Tenant,Device,Interface,DNS name\n192.0.2.1/24,,Active,,hpc,gpu09,ens1f0,\n",
        "#,Host,IP\n#1,gpu09,192.0.2.1\n",
        "gpu09: 192.0.2.1\n",
        "dhcp-host=b8:3f:d2:00:00:09,192.0.2.1,gpu09\n",
        "1,192.0.2.1,'gpu09'\n",
        "192.0.2.1,gpu09,gpu09-ib,gpu09.example.org\n",
        "127.0.0.1\tlocalhost\n::1\tlocalhost ip6-loopback\n192.0.2.1\tgpu09 nfs\n10.0.0.1\tgpu09 ldap\n",
        "192.0.2.1 gpu09 rdma0\n10.0.1.9 gpu09 rdma1\n10.0.2.9 gpu09 rdma2\n",
        "192.0.2.1 gpu09 rail0\n10.0.1.9 gpu09 rail1\n10.0.0.10 gpu10 rail0\n10.0.1.10 gpu10 rail1\n",
        "Cluster addresses\ngpu09 192.0.2.1\n",
        "# Hosts, by hall, and rack\n192.0.2.1 gpu09 g9\n",
    ],
)
def test_the_header_of_a_hosts_file_decides_its_columns(tmp_path, text):
    verdict = check(LOSS, "--hosts", written(tmp_path, text))
    assert verdict["findings"][0]["hosts"] == ["gpu09", "192.0.2.2"] and "line" not in caveats(verdict)


@pytest.mark.parametrize("header", ["IP,Rack,Owner", "Adresse,Schrank,Rechner"])
def test_a_hosts_file_that_does_not_say_which_column_has_the_hosts_is_refused(tmp_path, header):
    result = run("check", LOSS, "--hosts", written(tmp_path, f"{header}\n192.0.2.1,R12,ann\n"))
    assert "no column is headed Host or Name" in result.stderr and "R12" not in result.stdout


@pytest.mark.parametrize(
    "text, cause",
    [
        ("Rack,RoCE IP\nR12,192.0.2.1\n", "line 1: no column is headed Host or Name"),
        ("IP;Location\n192.0.2.1;R12\n", "line 1: no column is headed Host or Name"),
        ("192.0.2.1,R12,gpu09\n", "line 1: the host could be 'R12' or 'gpu09'"),
        ("R12 192.0.2.1 gpu09\n", "line 1: the host could be 'R12' or 'gpu09'"),
        ("192.0.2.1\tR12\tgpu09\n192.0.2.2\tR12\tgpu10\n", "line 1: the host could be 'R12' or 'gpu09'"),
    ],
)
def test_a_rack_is_not_taken_for_a_host(tmp_path, text, cause):
    result = run("check", LOSS, "--hosts", written(tmp_path, text), "--format", "drain")
    assert (result.returncode, result.stdout) == (3, "") and cause in result.stderr


def cut_snapshot():
    return "".join((STORY / "good.fabric").read_text().splitlines(keepends=True)[:12])


@pytest.mark.parametrize("form", [["--save", "-"], ["--format", "ibnetdiscover"]], ids=["snapshot", "ibnetdiscover"])
@pytest.mark.parametrize("cut", [cut_snapshot(), TOPOLOGY[:-900]], ids=["snapshot", "ibnetdiscover"])
def test_a_part_of_a_topology_stays_a_part_however_often_it_is_saved(tmp_path, cut, form):
    path = written(tmp_path, cut)
    for _ in range(2):
        result = run("topo", path, *form)
        path = written(tmp_path, result.raw)
        verdict = check(path)
        assert result.returncode == 1 and (verdict["status"], verdict["findings"]) == ("unknown", [])
        assert "is cut short: it has the records of" in caveats(verdict) and "%)" in caveats(verdict)
        assert topo(path)["gaps"]


def test_a_plan_of_a_part_is_no_whole_baseline(tmp_path):
    plan = run("topo", written(tmp_path, TOPOLOGY[:-900]), "--format", "csv").raw
    verdict = check(written(tmp_path, TOPOLOGY), "--baseline", written(tmp_path, plan, "plan"))
    assert verdict["status"] == "unknown" and "was incomplete when it was written" in caveats(verdict)


def test_what_a_part_does_not_show_is_not_blamed_as_missing(tmp_path):
    run("topo", written(tmp_path, cut_snapshot()), "--save", tmp_path / "part")
    verdict = check(tmp_path / "part", "--baseline", STORY / "good.fabric")
    assert (verdict["status"], verdict["findings"]) == ("unknown", [])
    assert "of its 32 cables lie outside the part of the fabric that was seen" in caveats(verdict)


def test_topo_and_route_read_a_store_as_a_store():
    store, snapshot = STORY / "night.db", STORY / "good.fabric"
    assert census(topo(store)) == census(topo(snapshot))
    result = run("route", store, "--from", "node0001", "--to", "node0009", "--json")
    assert result.returncode == 0 and "at its last sweep" in result.stderr
    assert "node0009" in json.dumps(json.loads(result.stdout))


@pytest.mark.parametrize("command", ["check", "topo"])
def test_a_store_on_a_pipe_or_compressed_is_read(tmp_path, command):
    store = (STORY / "night.db").read_bytes()
    for result in run(command, "-", stdin=store), run(command, written(tmp_path, gzip.compress(store))):
        assert result.stdout.split("\n")[0] == run(command, STORY / "night.db").stdout.split("\n")[0] != ""


@pytest.mark.parametrize(
    "path, cause",
    [
        (ROOT / "tests" / "released" / "version-1-host.db", "is a store of one host's adapters"),
        (STORY / "morning.mesh", "holds mesh results"),
        (LOSS, "holds a capture"),
    ],
    ids=["host-store", "mesh", "capture"],
)
def test_topo_refuses_other_evidence_in_one_line(path, cause):
    result = run("topo", path)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (1, "", 1) and cause in result.stderr
