"""An installed fabscope works away from the checkout, and carries its examples."""

import subprocess

import pytest

from tool import ROOT, run

pytestmark = pytest.mark.package

DROP_INS = ["qperf", "ibdump", "opasaquery", "opapaextract"]


def assert_works(prefix):
    example = prefix / "share" / "fabscope" / "examples" / "packet-loss.pcap"
    result = subprocess.run([prefix / "bin" / "fabscope", "check", example], cwd=prefix, capture_output=True, text=True)
    assert result.returncode == 1 and "packet-loss (confirmed)" in result.stdout
    assert (prefix / "share" / "fabscope" / "schemas" / "check.schema.json").is_file()
    for name in (
        "share/fabscope/alerts.yml",
        "share/fabscope/fabscope-mpi.cpp",
        "lib/systemd/system/fabscope-record.service",
        "share/man/man1/fabscope.1.gz",
    ):
        assert (prefix / name).is_file()
    for name in DROP_INS:
        assert not (prefix / "bin" / name).exists()
        usage = subprocess.run([prefix / "lib" / "fabscope" / "bin" / name, "--help"], capture_output=True, text=True)
        assert usage.stdout + usage.stderr == (same := run(name, "--help")).stdout + same.stderr
    (extcap,) = prefix.glob("lib/*/wireshark/extcap/fabscope-extcap")
    assert "{value=fabscope}" in subprocess.check_output([extcap, "--extcap-interfaces"], text=True)
    return extcap


def test_cmake_install(tmp_path):
    subprocess.run(["cmake", "--install", ROOT / "build", "--prefix", tmp_path], check=True, capture_output=True)
    assert_works(tmp_path)


def test_deb(tmp_path):
    subprocess.run([ROOT / "dev", "package"], check=True, capture_output=True)
    deb = max((ROOT / "build").glob("fabscope_*.deb"), key=lambda path: path.stat().st_mtime)
    depends = subprocess.run(["dpkg-deb", "--field", deb, "Depends"], check=True, capture_output=True, text=True).stdout
    assert all(library in depends for library in ("libfmt", "libisal", "libzstd", "libarchive13", "libtbb"))
    assert "mpi" not in depends and list((ROOT / "build").glob("fabscope-mpi_*.deb"))
    subprocess.run(["dpkg-deb", "--extract", deb, tmp_path], check=True)
    extcap = assert_works(tmp_path / "usr")
    assert f"/{extcap.parent.relative_to(tmp_path)}\n" in subprocess.check_output(
        ["tshark", "-G", "folders"], text=True
    )
    assert "mstflint" not in depends
