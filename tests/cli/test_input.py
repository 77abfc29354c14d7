"""Directories, archives and compression, for every command."""

import bz2
import gzip
import io
import json
import lzma
import os
import random
import resource
import socket
import sqlite3
import subprocess
import tarfile
import zipfile

import craft
import pytest
from fabric_model import Tree
from tool import CAPTURES, FABSCOPE, ROOT, check, findings, flows, run

EXAMPLES = ROOT / "examples"
STORY = {path.name: path.read_bytes() for path in sorted((EXAMPLES / "story").iterdir())}
HOST_STORE = (ROOT / "tests" / "released" / "version-1-host.db").read_bytes()
HEALTHY = (CAPTURES / "rc_write.pcap").read_bytes()
LOSS = (EXAMPLES / "packet-loss.pcap").read_bytes()
TOPOLOGY = Tree().topology().encode()


def tar(files, **options):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w", **options) as archive:
        for name, data in files.items():
            header = tarfile.TarInfo(name)
            header.size = len(data)
            archive.addfile(header, io.BytesIO(data))
    return out.getvalue()


def zipped(files, method=zipfile.ZIP_DEFLATED):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", method) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return out.getvalue()


def zstd(data):
    return subprocess.run(["zstd", "-c"], input=data, capture_output=True, check=True).stdout


def lz4(data):
    """One block, stored as it is."""
    return bytes.fromhex("04224d18607073") + (len(data) | 1 << 31).to_bytes(4, "little") + data + bytes(4)


def saved(path, data):
    """A file from bytes, or a directory from a dict."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(data, dict):
        for name, content in data.items():
            saved(path / name, content)
    else:
        path.write_bytes(data)
    return path


def without(prefix, document):
    return json.loads(json.dumps(document).replace(prefix, ""))


PACKINGS = {
    "directory": dict,
    "tar": tar,
    "tar.gz": lambda files: gzip.compress(tar(files)),
    "tar.gz, padded": lambda files: gzip.compress(tar(files)) + bytes(3000),
    "tar.zst": lambda files: zstd(tar(files, format=tarfile.GNU_FORMAT)),
    "tar.xz": lambda files: lzma.compress(tar(files), preset=0),
    "tar.bz2": lambda files: bz2.compress(tar(files)),
    "tar.lz4": lambda files: lz4(tar(files)),
    "tar, backwards": lambda files: tar(dict(reversed(files.items()))),
    "zip": zipped,
    "zip, stored": lambda files: zipped(files, zipfile.ZIP_STORED),
}
MAIN_PACKINGS = ["directory", "tar.gz", "zip"]


@pytest.fixture(autouse=True)
def temporary_files_are_removed(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("temporary")
    monkeypatch.setenv("TMPDIR", str(folder))
    yield
    assert list(folder.iterdir()) == []


@pytest.fixture(scope="module")
def story_verdict():
    return check(*STORY, cwd=EXAMPLES / "story")


@pytest.mark.parametrize("packing", PACKINGS)
def test_the_story_is_the_same_however_it_is_packed(tmp_path, packing, story_verdict):
    saved(tmp_path / "all", PACKINGS[packing](STORY))
    verdict = without("all/" if packing == "directory" else "all:", check("all", cwd=tmp_path))
    assert verdict["findings"] == story_verdict["findings"] and "warning link-errors" in findings(verdict)
    assert verdict["coverage"]["examined"] == story_verdict["coverage"]["examined"]


def test_archives_nest_and_come_through_a_pipe(story_verdict):
    data = gzip.compress(tar({"./night/inner.zip": zipped({"é/x.tar.xz": lzma.compress(tar(STORY), preset=0)})}))
    verdict = without("standard input:night/inner.zip:\\u00e9/x.tar.xz:", check("-", stdin=data))
    assert verdict["findings"] == story_verdict["findings"]


STRAYS = {
    "README.md": b"# Notes\n\nOur tree:\n\n```\nSwitchName=leaf1 Nodes=n[1-4]\nSwitchName=leaf2 Nodes=n[5-8]\n```\n",
    "NOTES": b'A record looks like this:\n\n  Switch 36 "S-0002c90200000010"\n\nand has "fabscope_mesh" too.\n',
    "make.sh": b"#!/bin/sh\ncat <<EOF\nSwitchName=leaf1 Nodes=n[1-4]\nEOF\n",
    "Makefile": b"include rules.mk\n",
    "sshd_config": b"Include /etc/ssh/sshd_config.d/*.conf\n",
    "report.html": b"<!doctype html>\n<pre>\n" + TOPOLOGY,
    "connections.csv": b"Source Host,Source Port,Destination Host,Destination Port\n"
    + b"".join(b"web%d,%d,db1,5432\n" % (n, 40000 + n) for n in range(20)),
    "mesh.json": b'{"schema":1,"pattern":"ring"}\n',
    "rpmdb.sqlite": HOST_STORE[:68] + bytes(4) + HOST_STORE[72:],
    "sheet.xlsx": zipped({"[Content_Types].xml": b"<Types/>", "xl/1.xml": b"<a/>", "xl/2.xml": b"<b/>"}),
    "like-erf.bin": bytes(8) + b"\x02\x04\x00\x40\x00\x00\x00\x30" + random.Random(1).randbytes(4000),
    "syslog.gz": gzip.compress(b"kernel: eth0: link up\n" * 100_000),
    "empty": b"",
}


@pytest.mark.parametrize("packing", MAIN_PACKINGS)
@pytest.mark.parametrize("evidence", [HEALTHY, TOPOLOGY], ids=["capture", "topology"])
def test_stray_files_are_counted_and_spoil_nothing(tmp_path, packing, evidence):
    verdict = check(saved(tmp_path / "all", PACKINGS[packing]({**STRAYS, "evidence": evidence})))
    assert verdict["status"] == "ok" and verdict["coverage"]["examined"].pop("unknown_files") == len(STRAYS)
    assert verdict["coverage"]["examined"] == check("-", stdin=evidence)["coverage"]["examined"]
    (line,) = verdict["coverage"]["warnings"]
    assert f"{len(STRAYS)} unknown files, such as" in line and "Makefile" in line and "syslog" not in line


PORT_LIST = b"CA 4 1 0x0002c90300000011 4x HDR - SW 1 1 0x0002c90200000010 ( 'a' - 'b' )"


@pytest.mark.parametrize("text", [TOPOLOGY, PORT_LIST], ids=["records", "ports"])
def test_a_found_topology_may_follow_a_prompt_and_the_tools_progress(text):
    preamble = b"root@sm1:~# ibnetdiscover\n" + b"DR path slid 0; dlid 0; 0,1 -> new Switch\n" * 3000
    assert check("-", stdin=tar({"dump": preamble + text}))["coverage"]["examined"]["cables"] > 0


def test_a_found_plan_is_the_topology_only_where_one_is_needed(tmp_path):
    plan = run("topo", EXAMPLES / "story" / "good.fabric", "--format", "csv").raw
    for other in HEALTHY, TOPOLOGY:
        verdict = check("-", stdin=tar({"plan.csv": plan + b"a,1,b,x,fast\n", "other": other}))
        assert verdict["status"] == "ok" and "plan.csv: holds a cabling plan" in verdict["coverage"]["warnings"][0]
    verdict = check("-", stdin=tar({"plan.csv": plan, "mesh": STORY["morning.mesh"]}))
    assert verdict["coverage"]["examined"]["cables"] == 32


@pytest.mark.parametrize("packing", MAIN_PACKINGS)
@pytest.mark.parametrize("command, code", [("check", 3), ("topo", 1), ("flows", 1), ("decode", 1), ("history", 1)])
def test_a_path_with_nothing_known_is_an_error(tmp_path, packing, command, code):
    result = run(command, saved(tmp_path / "all", PACKINGS[packing](STRAYS)))
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (code, "", 1)
    assert f"holds nothing that this command reads, only {len(STRAYS)} files" in result.stderr


@pytest.mark.parametrize("packing", MAIN_PACKINGS)
@pytest.mark.parametrize(
    "command, file",
    [
        (["flows"], "job.pcap.gz"),
        (["decode"], "job.pcap.gz"),
        (["history", "--top", "3"], "night.db"),
        (["history", "--node", "leaf03", "--port", "7", "--store"], "night.db"),
        (["topo", "--format", "csv"], "good.fabric"),
        (["route", "--from", "node0001", "--to", "node0009"], "good.fabric"),
        (["check", EXAMPLES / "faulty.fabric", "--baseline"], "good.fabric"),
    ],
    ids=lambda value: value if isinstance(value, str) else value[0],
)
def test_each_command_takes_what_it_can_use(tmp_path, packing, command, file):
    saved(tmp_path / "all", PACKINGS[packing]({**STORY, **STRAYS}))
    alone, mixed = run(*command, file, cwd=EXAMPLES / "story"), run(*command, "all", cwd=tmp_path)
    assert mixed.returncode == alone.returncode and "unknown" not in mixed.stderr
    assert mixed.stdout.replace("all/", "").replace("all:", "").split() == alone.stdout.split() != []


def test_history_reads_one_store(tmp_path):
    result = run("history", saved(tmp_path / "all", {"a.db": HOST_STORE, "b.db": HOST_STORE}))
    assert result.returncode == 1 and "was given 2 stores" in result.stderr and "b.db" in result.stderr


def damaged(data, at):
    return data[:at] + bytes(byte ^ 0x55 for byte in data[at:][:8]) + data[at:][8:]


PAIR = {"a.pcap": HEALTHY, "b.txt": random.Random(2).randbytes(1 << 18), "c.txt": TOPOLOGY}
END_OF_FIRST = len(tar({"a.pcap": HEALTHY}, format=tarfile.GNU_FORMAT).rstrip(b"\0")) + 511 & ~511


@pytest.mark.parametrize(
    "data, cause",
    [
        (tar(PAIR)[:-100_000], "the archive is cut short"),
        (tar(PAIR)[:END_OF_FIRST], "the archive is cut short"),
        (damaged(tar(PAIR), END_OF_FIRST), "the archive is damaged"),
        (gzip.compress(tar(PAIR))[:-100_000], "the archive is cut short"),
        (gzip.compress(tar(PAIR))[:-4], "the archive is cut short"),
        (damaged(gzip.compress(tar(PAIR)), -100_000), "wrong gzip checksum"),
        (lzma.compress(tar(PAIR), preset=0)[:-1000], "the compressed data is cut short"),
        (zipped(PAIR)[:-100_000], "the archive is cut short"),
        (zipped(PAIR, zipfile.ZIP_STORED).replace(b"vendid", b"Vendid", 1), "CRC"),
        (tar({**PAIR, "c.txt": TOPOLOGY[:-900]}), "c.txt: is cut short"),
        (tar({**PAIR, "d.bz2": bz2.compress(TOPOLOGY)[:-20]}), "d.bz2: the compressed data is cut short"),
        (tar({**PAIR, "d.db": HOST_STORE[:5000]}), "d.db: is damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_damage_loses_evidence_and_says_so(data, cause):
    verdict = check("-", stdin=data)
    assert verdict["status"] == "unknown" and verdict["coverage"]["examined"]["rdma_packets"] > 0
    assert cause in run("check", "-", stdin=data).stderr


def test_loops_pipes_and_devices_in_a_directory_are_never_opened(tmp_path, monkeypatch):
    folder = saved(tmp_path / "all", {"sub/job.pcap": HEALTHY})
    for name, target in {"sub/up": "..", "self": "self", "zero": "/dev/zero", "latest": "sub/job.pcap"}.items():
        (folder / name).symlink_to(target)
    os.mkfifo(folder / "pipe")
    monkeypatch.chdir(folder)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind("socket")
    verdict = check(folder)
    assert verdict["status"] == "ok"
    assert (verdict["coverage"]["examined"]["files"], verdict["coverage"]["examined"]["unknown_files"]) == (1, 5)
    assert "sub/job.pcap" in run("flows", folder).stdout


def test_a_file_that_two_paths_lead_to_is_read_once_and_as_named(tmp_path):
    folder = saved(tmp_path / "all", {"pasted": b"Here it is:\n```\n" + TOPOLOGY + b"```\n"})
    assert check(folder)["status"] == "unknown"
    for paths in (folder, folder / "pasted"), (folder / "pasted", folder):
        verdict = check(*paths)
        assert verdict["status"] == "ok" and verdict["coverage"]["warnings"] == [
            f"{folder / 'pasted'}: given twice, and read once"
        ]


def test_an_archives_paths_are_only_names(tmp_path):
    outside = saved(tmp_path / "outside.conf", b"SwitchName=secret Nodes=n9\n")
    names = {"../../escaped.db": HOST_STORE, str(tmp_path / "absolute.pcap"): HEALTHY}
    folder = tmp_path / "a" / "b"
    folder.mkdir(parents=True)
    assert check("-", stdin=tar(names), cwd=folder)["coverage"]["examined"].keys() >= {"sweeps", "packets"}
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["a", "b", "outside.conf"]
    result = run("topo", "-", stdin=tar({"topology.conf": b"SwitchName=s Nodes=n1\nInclude " + bytes(outside)}))
    assert "Include is not followed inside an archive" in result.stderr and "secret" not in result.stdout


def test_no_output_replaces_a_file_that_was_found(tmp_path):
    folder = saved(tmp_path / "all", {"job.pcap": HEALTHY, "good.fabric": STORY["good.fabric"]})
    for command, flag, name in ("decode", "--write", "job.pcap"), ("topo", "--save", "good.fabric"):
        result = run(command, folder, flag, folder / name)
        assert result.returncode == 1 and "it is also being read" in result.stderr


def nested(data, depth):
    for _ in range(depth):
        data = tar({"a": data})
    return data


def test_limits_of_depth(tmp_path):
    assert check("-", stdin=nested(HEALTHY, 12))["status"] == "ok"
    assert "nested more than 12 deep" in run("check", "-", stdin=nested(HEALTHY, 13)).stderr
    assert check(saved(tmp_path / "fits", {"d/" * 63 + "job": HEALTHY}))["status"] == "ok"
    assert "nested more than 64 deep" in run("check", saved(tmp_path / "deep", {"d/" * 64 + "job": HEALTHY})).stderr


def test_a_bomb_is_refused():
    header = tarfile.TarInfo("zeros")
    header.size = 1 << 40
    bomb = zstd(tar({"job": HEALTHY})[:END_OF_FIRST] + header.tobuf()) + zstd(bytes(1 << 26)) * 1000
    result = run("check", "-", stdin=zstd(bomb))
    assert result.returncode == 3 and "unpacks to more than 1,000 times its size" in result.stderr


@pytest.mark.parametrize("packing", MAIN_PACKINGS)
def test_rotated_parts_are_one_capture_and_are_read_again_for_the_page(tmp_path, packing):
    packets = craft.read_pcap(EXAMPLES / "packet-loss.pcap")
    parts = [craft.pcap(packets[start:][:40]) for start in range(0, len(packets), 40)]
    files = {f"cap{(7 - index) % len(parts)}.xz": lzma.compress(part) for index, part in enumerate(parts)}
    path = saved(tmp_path / "all", PACKINGS[packing](files))
    whole = flows("-", stdin=LOSS)["flows"]
    assert len(parts) > 2 and [flow["retransmitted"] for flow in flows(path)["flows"]] == [
        flow["retransmitted"] for flow in whole
    ]
    assert 'class="psn"' in run("check", path, "--html", "-").stdout


def test_the_page_draws_a_store_from_an_archive_on_a_pipe():
    plain = run("check", *STORY, "--html", "-", cwd=EXAMPLES / "story").stdout
    packed = run("check", "-", "--html", "-", stdin=zipped(STORY)).stdout
    assert 'id="counters"' in packed and packed.count("<svg") == plain.count("<svg")


def peak_kilobytes(path):
    command = ["/usr/bin/time", "-f", "%M", FABSCOPE, "flows", path]
    return int(subprocess.run(command, capture_output=True, text=True, check=True).stderr.split()[-1])


def test_memory_does_not_grow_with_a_capture_in_an_archive(tmp_path):
    def archive(megabytes):
        capture = craft.pcap([(1, bytes(12) + b"\x88\xb5" + bytes(50_000))])
        return saved(tmp_path / "all", zstd(tar({"job": capture + capture[24:] * 20 * megabytes})))

    assert peak_kilobytes(archive(100)) - peak_kilobytes(archive(10)) < 20_000


@pytest.mark.parametrize("packing", MAIN_PACKINGS + ["tar, backwards", "named"])
def test_a_store_is_read_with_its_log(tmp_path, packing):
    """The log holds the change, as it would a recorder's newest sweeps."""
    live = saved(tmp_path / "live" / "night.db", STORY["night.db"])
    writer = sqlite3.connect(live, isolation_level=None)
    writer.execute("PRAGMA journal_mode = WAL")
    writer.execute("UPDATE ports SET name = 'renamed' WHERE name = 'leaf03'")
    files = {path.name: path.read_bytes() for path in sorted(live.parent.iterdir())}
    writer.close()
    assert list(files) == ["night.db", "night.db-shm", "night.db-wal"]
    path = saved(tmp_path / "all", PACKINGS.get(packing, dict)(files))
    paths = sorted(path.iterdir()) if packing == "named" else [path]
    assert "renamed" in run("history", *paths, "--top", "3").stdout
    coverage = check(*paths)["coverage"]
    assert "unknown_files" not in coverage["examined"] and "night.db-" not in json.dumps(coverage)


@pytest.mark.parametrize("packing", ["directory", "tar", "archives"])
def test_many_stores_take_few_descriptors(tmp_path, packing):
    count = 150
    files = {f"host{index}.db": HOST_STORE for index in range(count)}
    packed = {name: tar({name: data}) for name, data in files.items()}
    path = saved(tmp_path / "all", packed if packing == "archives" else PACKINGS[packing](files))
    limit = lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (96, 96))  # noqa: E731
    coverage = check(path, preexec_fn=limit)["coverage"]
    assert coverage["examined"]["sweeps"] == count * check("-", stdin=HOST_STORE)["coverage"]["examined"]["sweeps"]
    # Each is too old to show the present, which is said of three and counted for the rest.
    said = json.dumps({key: value for key, value in coverage.items() if key != "partial"})
    assert said.count("does not cover the present") == 3 and "147 further stores" in said
    assert len(coverage["partial"]) == count


def test_a_temporary_folder_that_cannot_be_used_is_named(tmp_path):
    result = run("check", "-", stdin=tar({"job": HEALTHY}), env={**os.environ, "TMPDIR": str(tmp_path / "absent")})
    assert result.returncode == 3 and f"cannot make a temporary copy in {tmp_path / 'absent'}" in result.stderr


def test_libarchive_is_loaded_only_when_it_is_needed(tmp_path):
    def loads_it(data):
        return "libarchive" in run("check", "-", stdin=data, env={**os.environ, "LD_DEBUG": "files"}).stderr

    assert loads_it(tar({"job": HEALTHY})) and not loads_it(gzip.compress(HEALTHY))


def test_a_sparse_member_keeps_its_holes(tmp_path):
    capture = craft.pcap([(1, bytes(12) + b"\x88\xb5" + bytes(60_000))] * 4)
    saved(tmp_path / "full", capture)
    subprocess.run("cp --sparse=always full job && tar --sparse -cf all job", shell=True, cwd=tmp_path, check=True)
    result = run("decode", tmp_path / "all")
    assert (result.returncode, result.stdout) == (0, run("decode", tmp_path / "full").stdout)


def test_two_found_views_with_no_order_that_differ_are_a_doubt(tmp_path):
    tree = Tree(16, 8)
    before = tree.topology().encode()
    assert check(saved(tmp_path / "same", {"after": before, "before": before}))["status"] == "ok"
    tree.unlink("leaf01", 5)
    folder = saved(tmp_path / "all", {"after": tree.topology().encode(), "before": before})
    result = run("check", folder)
    assert result.returncode == 3 and "nothing shows which is newer" in result.stdout
    assert check(folder / "before", folder / "after")["findings"][0]["kind"] == "link-missing"
