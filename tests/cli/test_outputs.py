"""No command costs the user a file."""

import os
import resource
import shutil
import signal
import stat
import subprocess

import pytest

from machine_model import Machine
from tool import CAPTURES, FABSCOPE, ROOT, run

STORY = ROOT / "examples" / "story"
CAPTURE = CAPTURES / "rc_write.pcap"
OTHER_USER = 1234
needs_root = [pytest.mark.lab, pytest.mark.skipif(os.geteuid() != 0, reason="only root can make another user's file")]


@pytest.fixture(params=["topo", "decode", "check", "record"])
def writer(request, tmp_path_factory):
    """The arguments of a command that writes the file named after them."""
    if request.param == "record":
        tree = tmp_path_factory.mktemp("sysfs")
        Machine(tree)
        return ["record", "--sysfs", tree, "--count", 1, "-q", "--textfile"]
    return {
        "topo": ["topo", STORY / "good.fabric", "--save"],
        "decode": ["decode", CAPTURE, "-w"],
        "check": ["check", CAPTURE, "--html"],
    }[request.param]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


@pytest.mark.parametrize("other", [STORY / "night.db", STORY / "morning.mesh", ROOT / "examples" / "cabling.csv"])
@pytest.mark.parametrize("name", ["x", "x.html", "x.pcap"])
def test_a_file_of_another_kind_is_left_alone(writer, other, name, tmp_path):
    shutil.copy(other, tmp_path / name)
    result = run(*writer, tmp_path / name)
    assert result.returncode != 0 and f"{name}: it exists and is not" in result.stderr
    assert contents(tmp_path) == {name: other.read_bytes()}


def test_its_own_kind_and_an_empty_file_are_replaced_and_nothing_else_is_left(writer, tmp_path):
    target = tmp_path / "out"
    target.touch()
    for _ in range(2):
        before = target.stat().st_ino
        assert run(*writer, target).returncode == 0
        assert target.stat().st_ino != before and target.stat().st_size > 0
    assert list(contents(tmp_path)) == ["out"]


def test_a_full_disk_leaves_the_old_file_whole(writer, tmp_path):
    def fill_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (300, 300))

    assert run(*writer, tmp_path / "out").returncode == 0
    before = contents(tmp_path)
    result = run(*writer, tmp_path / "out", preexec_fn=fill_disk)
    assert result.returncode != 0 and "out: cannot write" in result.stderr
    assert contents(tmp_path) == before


def test_a_write_protected_file_is_left_alone(writer, tmp_path):
    run(*writer, tmp_path / "out")
    (tmp_path / "out").chmod(0o444)
    assert "write-protected" in run(*writer, tmp_path / "out").stderr


def test_our_own_link_is_followed_and_stays(writer, tmp_path):
    (tmp_path / "kept").mkdir()
    (tmp_path / "folder").symlink_to("kept")
    (tmp_path / "link").symlink_to("folder/out")
    assert run(*writer, tmp_path / "link").returncode == 0
    assert (tmp_path / "link").is_symlink() and (tmp_path / "kept" / "out").stat().st_size > 0


def test_pipes_and_devices_are_written_to(writer):
    assert run(*writer, "/dev/null").returncode == 0
    result = run(*writer, "/dev/stdout")
    assert result.returncode == 0 and len(result.raw) > 1000


def test_a_folder_and_a_loop_of_links_are_named(writer, tmp_path):
    (tmp_path / "loop").symlink_to("loop")
    assert "it is a folder" in run(*writer, tmp_path).stderr
    assert "it is a folder" in run(*writer, f"{tmp_path}/").stderr
    assert "loop" in run(*writer, tmp_path / "loop").stderr.replace(f"{tmp_path}/loop", "")
    assert "No such file" in run(*writer, tmp_path / "missing" / "out").stderr


@pytest.mark.parametrize("command,flag,source", [("topo", "--save", STORY / "good.fabric"), ("decode", "-w", CAPTURE)])
def test_an_input_is_never_replaced_under_any_name(command, flag, source, tmp_path):
    given = shutil.copy(source, tmp_path / "given")
    os.link(given, tmp_path / "hard")
    (tmp_path / "soft").symlink_to("given")
    for name in ("given", "hard", "soft"):
        assert "also being read" in run(command, given, flag, tmp_path / name).stderr
    with open(given, "rb") as stdin:
        result = subprocess.run([FABSCOPE, command, "-", flag, given], stdin=stdin, capture_output=True, timeout=60)
    assert b"also being read" in result.stderr
    assert given.read_bytes() == source.read_bytes()


def test_the_textfile_is_not_the_store(tmp_path):
    Machine(tmp_path / "sys")
    store = tmp_path / "h.db"
    for textfile in (store, f"{store}-wal"):
        result = run("record", "--sysfs", tmp_path / "sys", "--count", 1, "--store", store, "--textfile", textfile)
        assert result.returncode == 1 and "also being read" in result.stderr
    assert store.read_bytes().startswith(b"SQLite")


def test_a_topology_that_was_read_in_part_replaces_nothing(tmp_path):
    whole = (STORY / "good.fabric").read_bytes()
    (tmp_path / "cut").write_bytes(whole[:9000])
    (tmp_path / "old").write_bytes(whole)
    before = contents(tmp_path)
    result = run("topo", tmp_path / "cut", "--save", tmp_path / "old")
    assert result.returncode == 1 and "old was left as it was" in result.stderr
    assert contents(tmp_path) == before
    assert run("topo", tmp_path / "cut", "--save", tmp_path / "new").returncode == 1
    assert (tmp_path / "new").stat().st_size > 0


def test_a_damaged_capture_replaces_nothing_and_what_a_pipe_gave_is_kept(tmp_path):
    whole = CAPTURE.read_bytes()
    damaged = whole[:5000] + b"\xff" * 3000 + whole[8000:]
    (tmp_path / "damaged").write_bytes(damaged)
    (tmp_path / "old").write_bytes(whole)
    before = contents(tmp_path)
    for inputs in (["damaged"], [CAPTURE, "missing"], ["missing"]):
        assert run("decode", *inputs, "-w", "old", cwd=tmp_path).returncode == 1
        assert contents(tmp_path) == before

    result = run("decode", "-", "-w", "old", cwd=tmp_path, stdin=damaged)
    (kept,) = tmp_path.glob("old.*.part")
    assert kept.name in result.stderr and (tmp_path / "old").read_bytes() == whole
    assert run("decode", kept).stdout == run("decode", tmp_path / "damaged").stdout


def test_a_wildcard_after_the_flag_costs_no_capture(tmp_path):
    for name in ("job1.pcap", "job2.pcap", "job3.pcap", "other.pcap"):
        shutil.copy(CAPTURES / ("rc_send.pcap" if name == "job1.pcap" else "rc_write.pcap"), tmp_path / name)
    before = contents(tmp_path)
    for pattern in ("*.pcap", "job*", "./*"):
        line = f"{FABSCOPE} decode -w {pattern}"
        result = subprocess.run(line, shell=True, cwd=tmp_path, capture_output=True, timeout=60)
        assert result.returncode == 2 and b"wildcard" in result.stderr
        assert contents(tmp_path) == before
    assert run("decode", "-w", "job1.pcap", "other.pcap", cwd=tmp_path).returncode == 0
    assert run("decode", "job2.pcap", "job3.pcap", "-w", "job1.pcap", cwd=tmp_path).returncode == 0


def test_captures_are_private_and_other_files_keep_their_mode(writer, tmp_path):
    target = tmp_path / "out"
    private = writer[0] == "decode"
    run(*writer, target, umask=0o022)
    assert stat.S_IMODE(target.stat().st_mode) == (0o600 if private else 0o644)
    target.chmod(0o640)
    run(*writer, target)
    assert stat.S_IMODE(target.stat().st_mode) == (0o600 if private else 0o640)


def test_what_a_killed_run_left_is_in_nobodys_way(writer, tmp_path):
    """In a container every run has the same process id."""
    line = ["sh", "-c", 'touch "$0.$$.part" "$0.part"; exec "$@" "$0"', tmp_path / "out", FABSCOPE, *writer]
    assert subprocess.run(list(map(str, line)), capture_output=True, timeout=60).returncode == 0
    assert (tmp_path / "out").stat().st_size > 0


class TestInASharedFolder:
    pytestmark = needs_root

    @pytest.mark.parametrize("target,path", [("ours/out", "link"), ("ours/new", "link"), ("ours", "link/out")])
    def test_another_users_link_is_not_followed(self, writer, target, path, tmp_path):
        (tmp_path / "ours").mkdir()
        run(*writer, tmp_path / "ours" / "out")
        before = {each.name: each.stat().st_ino for each in (tmp_path / "ours").iterdir()}
        (tmp_path / "link").symlink_to(target)
        os.lchown(tmp_path / "link", OTHER_USER, OTHER_USER)
        result = run(*writer, tmp_path / path)
        assert result.returncode != 0 and "belongs to another user (uid 1234)" in result.stderr
        assert {each.name: each.stat().st_ino for each in (tmp_path / "ours").iterdir()} == before

    def test_another_users_file_does_not_get_what_is_written(self, writer, tmp_path):
        (tmp_path / "out").touch()
        (tmp_path / "out").chmod(0o666)
        os.chown(tmp_path / "out", OTHER_USER, OTHER_USER)
        with open(tmp_path / "out", "rb") as theirs:
            assert run(*writer, tmp_path / "out", umask=0o022).returncode == 0
            assert theirs.read() == b""
        made = (tmp_path / "out").stat()
        assert made.st_uid == 0 and not made.st_mode & stat.S_IWOTH

    def test_nor_does_their_pipe(self, writer, tmp_path):
        os.mkfifo(tmp_path / "out")
        os.chown(tmp_path / "out", OTHER_USER, OTHER_USER)
        assert "pipe that belongs to another user" in run(*writer, tmp_path / "out").stderr
