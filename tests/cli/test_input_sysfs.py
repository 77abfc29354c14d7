"""Saved sysfs trees among a command's paths, in directories and in archives."""

import gzip
import io
import os
import random
import stat
import tarfile
import zipfile

import pytest
from host_model import Host, faults, link, pcie
from test_input import HEALTHY, saved, tar, without
from tool import check, run


def members_of(folder):
    """Names, and the bytes of each file, the target of each link, and None for each directory."""
    return {
        str(path.relative_to(folder)): (
            os.readlink(path) if path.is_symlink() else None if path.is_dir() else path.read_bytes()
        )
        for path in sorted(folder.rglob("*"))
    }


def tar_with_links(members, padded_to=0, joins_copies=False):
    out, first_with = io.BytesIO(), {}
    with tarfile.open(fileobj=out, mode="w") as archive:
        for name, content in members.items():
            header = tarfile.TarInfo(name)
            if content is None:
                header.type = tarfile.DIRTYPE
            elif isinstance(content, str):
                header.type, header.linkname = tarfile.SYMTYPE, content
            elif joins_copies and first_with.setdefault(content, name) != name:
                header.type, header.linkname = tarfile.LNKTYPE, first_with[content]
            else:
                header.size = max(len(content), padded_to)
            archive.addfile(header, io.BytesIO(content.ljust(padded_to, b"\0")) if header.size else None)
    return out.getvalue()


def zip_with_links(members):
    """As `zip -y` writes it."""
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        for name, content in members.items():
            header = zipfile.ZipInfo(name + "/" * (content is None))
            if isinstance(content, str):
                header.external_attr = (stat.S_IFLNK | 0o777) << 16
            archive.writestr(header, content or b"")
    return out.getvalue()


PACKINGS = {
    "tar.gz": lambda members: gzip.compress(tar_with_links(members)),
    "tar, backwards": lambda members: tar_with_links(dict(reversed(members.items()))),
    "tar of sysfs itself": lambda members: tar_with_links(members, padded_to=4096),
    "tar with hard links": lambda members: tar_with_links(members, joins_copies=True),
    "zip": zip_with_links,
}


def faulty_host(folder, name):
    """Its links are relative, as the kernel's are. Each of its faults shows only through them."""
    host = Host(folder)
    rails = host.rails(3)
    rails[0].port.set(up=False)
    pcie(rails[1].switch, now=(4, 32))
    bond, members = host.hardware_bond()
    (members[1] / "operstate").write_text("down\n")
    host.virtual_function(bond, 2, up=False)
    for path in list(folder.rglob("*")):
        if path.is_symlink() and os.readlink(path).startswith("/"):
            link(path, os.path.relpath(os.readlink(path), path.parent))
        elif path.name == "node_desc":
            path.write_text(path.read_text().replace("gpu7", name))


def summary(verdict):
    findings = [{**finding, "since": None, "until": None} for finding in verdict["findings"]]
    return verdict["status"], findings, verdict["coverage"]["examined"], verdict["coverage"]["skipped"]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site") / "all"
    for name in "gpu1", "gpu2":
        faulty_host(folder / name, name)
    saved(folder, {"gpu1/job.pcap": HEALTHY, "gpu1/notes": b"notes\n", "gpu2/sys/class/unread.pcap": HEALTHY})
    return folder


def test_a_saved_tree_is_a_host(site):
    assert check(site / "gpu2")["findings"] == check("--sysfs", site / "gpu2")["findings"] != []


@pytest.mark.parametrize("packing", PACKINGS)
def test_trees_in_an_archive_are_the_hosts_that_they_are_in_a_directory(site, packing):
    expected = without("all/", check("all", cwd=site.parent))
    assert len(faults(expected)) == 3 and expected["coverage"]["examined"]["unknown_files"] == 1
    packed = check("-", stdin=PACKINGS[packing](members_of(site)))
    assert summary(without("standard input:", packed)) == summary(expected)


def test_a_tree_may_be_all_of_an_archive_and_each_host_may_have_its_own(site):
    archives = {f"{name}.tar": tar_with_links(members_of(site / name / "sys")) for name in ("gpu1", "gpu2")}
    assert faults(check("-", stdin=tar(archives))) == faults(check(site))


@pytest.mark.parametrize("seed", range(8))
def test_stray_links_lead_where_they_do_on_disk(site, tmp_path, seed):
    generator = random.Random(seed)
    members = members_of(site / "gpu2")
    links = [name for name, content in members.items() if isinstance(content, str)]
    for name in generator.sample(links, 4):
        other = os.path.relpath(generator.choice(links), os.path.dirname(name))
        members[name] = generator.choice([other, other + "/..", members[name] + "/../.", os.path.basename(name)])
    saved(tmp_path / "all", {name: content for name, content in members.items() if isinstance(content, bytes)})
    for name in links:
        link(tmp_path / "all" / name, members[name])
    packed = without("standard input:", check("-", stdin=tar_with_links(members)))
    assert summary(packed) == summary(without("all/", check("all", cwd=tmp_path)))


@pytest.mark.parametrize("start", ["", "../" * 30])
def test_no_link_leads_out_of_an_archive(site, start):
    adapter = (site / "gpu1/sys/class/infiniband/mlx5_0").resolve()
    members = {"sys/class/infiniband/mlx5_0": start + str(adapter)}
    verdict = check("-", stdin=tar_with_links(members))
    assert verdict["status"] == "unknown" and verdict["findings"] == []
    members |= {f"{adapter}/{name}": content for name, content in members_of(adapter).items()}
    assert check("-", stdin=tar_with_links(members))["coverage"]["examined"].get("local_ports", 0) == (start == "")


def test_a_tree_in_a_cut_archive_is_not_judged(site):
    whole = tar_with_links(members_of(site / "gpu2"))
    result = run("check", "-", stdin=whole[: len(whole) * 3 // 4])
    assert result.returncode == 3 and "input:sys: holds a saved sysfs tree, which is left out" in result.stderr


def test_links_that_multiply_a_tree_are_refused():
    members = {f"counters/c{index}": b"1\n" for index in range(300)} | {"port/hw_counters": "../counters"}
    members |= {f"adapter/ports/{index}": "../../port" for index in range(300)}
    members |= {f"sys/class/infiniband/mlx5_{index}": "../../../adapter" for index in range(300)}
    result = run("check", "-", stdin=tar_with_links(members))
    assert result.returncode == 3 and "its links lead to the same members too many times" in result.stderr


@pytest.mark.parametrize("is_packed", [False, True])
def test_a_file_beside_a_tree_is_read_and_a_link_that_leads_nowhere_is_named(tmp_path, is_packed):
    def packed():
        return saved(tmp_path / "all.tar", tar_with_links(members_of(host.sys))) if is_packed else host.sys

    host = Host(tmp_path)
    for adapter in host.rails(2):
        link(adapter.entry, os.path.relpath(adapter.folder, adapter.entry.parent))
    (host.sys / "job.pcap").write_bytes(HEALTHY)
    verdict = check(packed())
    assert verdict["status"] == "ok" and verdict["coverage"]["examined"]["files"] == 1
    link(host.sys / "class/infiniband/mlx5_9", "../../devices/gone")
    result = run("check", packed())
    assert result.returncode == 3 and "mlx5_9: is a link that leads nowhere" in result.stdout
