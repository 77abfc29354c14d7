"""An installed fabscope works away from the checkout, and carries its examples."""

import subprocess

import pytest

from tool import ROOT

pytestmark = pytest.mark.package


def assert_works(prefix):
    example = prefix / "share" / "fabscope" / "examples" / "packet-loss.pcap"
    result = subprocess.run([prefix / "bin" / "fabscope", "check", example], cwd=prefix, capture_output=True, text=True)
    assert result.returncode == 1 and "packet-loss (confirmed)" in result.stdout
    assert (prefix / "share" / "fabscope" / "schemas" / "check.schema.json").is_file()


def test_cmake_install(tmp_path):
    subprocess.run(["cmake", "--install", ROOT / "build", "--prefix", tmp_path], check=True, capture_output=True)
    assert_works(tmp_path)


def test_deb(tmp_path):
    subprocess.run([ROOT / "dev", "package"], check=True, capture_output=True)
    deb = max((ROOT / "build").glob("fabscope_*.deb"), key=lambda path: path.stat().st_mtime)
    depends = subprocess.run(["dpkg-deb", "--field", deb, "Depends"], check=True, capture_output=True, text=True).stdout
    assert all(library in depends for library in ("libfmt", "libisal", "libzstd"))
    subprocess.run(["dpkg-deb", "--extract", deb, tmp_path], check=True)
    assert_works(tmp_path / "usr")
