"""Keys come from a file or the environment, and stay out of messages and reports."""

import os
import shutil
import struct
import subprocess

import pytest

import ib_lab
from fake_executive import Executive, serving
from test_query import decoded, query
from tool import FABSCOPE, run

KEY = "0x5ec2e7c0ffee"
KEY_FORMS = [KEY[2:], str(int(KEY, 16))]


def is_secret_in(*texts):
    return not any(form in text.lower() for form in KEY_FORMS for text in texts)


@pytest.mark.parametrize(
    "command, flag, status",
    [("check", "m", 3), ("topo", "m", 2), ("route", "m", 2), ("record", "m", 2), ("top", "m", 2), ("query", "sm", 2)],
)
def test_a_key_on_the_command_line_is_refused_and_not_repeated(command, flag, status):
    for words in [f"--{flag}-key", KEY], [f"--{flag}-key={KEY}"], [f"--{flag}_key", KEY], [f"--{flag}-key-file", KEY]:
        done = run(command, *words)
        assert done.returncode == status and f"--{flag}-key-file" in done.stderr
        assert is_secret_in(done.stdout, done.stderr)
    usage = run(command, "--help").stdout
    assert f"FABSCOPE_{flag.upper()}_KEY" in usage and f"--{flag}-key " not in usage


def test_a_key_with_a_slip_in_it_is_an_error_and_is_not_repeated(tmp_path):
    (tmp_path / "key").write_text(f"\n{KEY}g\n")
    done = run("topo", "--m-key-file", tmp_path / "key")
    assert done.returncode == 2 and "key: line 2: a key is" in done.stderr and is_secret_in(done.stderr)
    done = run("topo", env={**os.environ, "FABSCOPE_M_KEY": KEY[2:]})
    assert done.returncode == 1 and "FABSCOPE_M_KEY: a key is" in done.stderr and is_secret_in(done.stderr)


def test_query_shows_a_key_only_when_asked_for_it():
    record = struct.pack(">8xQQ", 0xA, int(KEY, 16)).ljust(40, b"\0")
    assert decoded("sm", record)[0]["sm_key"] is None
    assert decoded("sm", bytes(40))[0]["sm_key"] == f"{0:#018x}"
    assert decoded("port", bytes(120) + struct.pack(">Q", int(KEY, 16)) + bytes(250))[0]["m_key"] is None
    with Executive(serving(record)) as executive:
        done = run("query", "sm", "--verbose", *executive.fe)
        assert "sm_key" in done.stdout and is_secret_in(done.stdout)
    with Executive(serving(record)) as executive:
        assert query("sm", "--fields", "sm_key", *executive.fe)["records"] == [{"sm_key": f"{int(KEY, 16):#018x}"}]


@pytest.mark.lab
@pytest.mark.skipif(not shutil.which("strace"), reason="strace is not installed")
@pytest.mark.parametrize("source", ["file", "environment"])
def test_the_m_key_reaches_the_subnet_and_nothing_that_is_saved(tmp_path, source):
    """The simulator takes any key, so the system calls show what was sent."""
    (tmp_path / "opensm.keys").write_text(f"m_key {KEY}\n")
    options = ["--m-key-file", tmp_path / "opensm.keys"] if source == "file" else []
    with ib_lab.fabric(tmp_path, ib_lab.fat_tree(4, "--radix", 4)) as lab:
        client = lab.client | {"env": lab.client["env"] | {"FABSCOPE_M_KEY": "0x1" if options else KEY}}
        trace = ["strace", "-f", "-xx", "-s", "400", "-e", "trace=write", "-o", tmp_path / "calls", FABSCOPE]
        subprocess.run([*trace, "topo", "--save", tmp_path / "saved", *options], check=True, timeout=60, **client)
        recorded = run("record", "--store", tmp_path / "store", "--count", 1, *options, **client)
        checked = run("check", "--json", "--interval", 0, *options, **client)
    key = struct.pack(">Q", int(KEY, 16))
    assert "".join(f"\\x{byte:02x}" for byte in key) in (tmp_path / "calls").read_text()
    assert recorded.returncode == 0 and is_secret_in(recorded.stdout, recorded.stderr, checked.stdout, checked.stderr)
    for saved in (tmp_path / "saved").read_bytes(), (tmp_path / "store").read_bytes():
        assert key not in saved and key[::-1] not in saved and is_secret_in(saved.decode("latin-1"))
