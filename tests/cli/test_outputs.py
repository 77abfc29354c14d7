"""No command costs the user a file."""

import gzip
import os
import resource
import shutil
import signal
import stat
import subprocess

import craft
import pytest
from capture_lab import Running, frames_in, numbered_frames, summary_of
from machine_model import Machine
from tool import CAPTURES, FABSCOPE, ROOT, run, wait_until

STORY = ROOT / "examples" / "story"
CAPTURE = CAPTURES / "rc_write.pcap"
OTHER_USER = 1234
needs_root = [pytest.mark.lab, pytest.mark.skipif(os.geteuid() != 0, reason="only root can make another user's file")]


@pytest.fixture(params=["topo", "decode", "capture", "check", "record"])
def writer(request, tmp_path_factory):
    """The arguments of a command that writes the file named after them."""
    if request.param == "record":
        tree = tmp_path_factory.mktemp("sysfs")
        Machine(tree)
        return ["record", "--sysfs", tree, "--count", 1, "-q", "--textfile"]
    return {
        "topo": ["topo", STORY / "good.fabric", "--save"],
        "decode": ["decode", CAPTURE, "-w"],
        "capture": ["capture", "--read", CAPTURE, "--write"],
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


@pytest.mark.parametrize(
    "command,flag,source",
    [
        ("topo", "--save", STORY / "good.fabric"),
        ("decode", "-w", CAPTURE),
        ("capture --read", "-w", CAPTURE),
        ("capture --trigger nak --read", "-w", CAPTURE),
    ],
)
def test_an_input_is_never_replaced_under_any_name(command, flag, source, tmp_path):
    command = command.split()
    given = shutil.copy(source, tmp_path / "given")
    os.link(given, tmp_path / "hard")
    (tmp_path / "soft").symlink_to("given")
    for name in ("given", "hard", "soft"):
        assert "also being read" in run(*command, given, flag, tmp_path / name).stderr
    with open(given, "rb") as stdin:
        result = subprocess.run([FABSCOPE, *command, "-", flag, given], stdin=stdin, capture_output=True, timeout=60)
    assert b"also being read" in result.stderr
    assert given.read_bytes() == source.read_bytes()


def test_the_textfile_is_not_the_store(tmp_path):
    Machine(tmp_path / "sys")
    store = tmp_path / "h.db"
    for textfile in (store, f"{store}-wal"):
        result = run("record", "--sysfs", tmp_path / "sys", "--count", 1, "--store", store, "--textfile", textfile)
        assert result.returncode == 1 and "also being read" in result.stderr
    assert store.read_bytes().startswith(b"SQLite")


def test_the_textfile_replaces_our_metrics_in_any_order_and_no_other_exporters(tmp_path):
    Machine(tmp_path / "sys")
    theirs = "# HELP node_load1 Load.\n# TYPE node_load1 gauge\nnode_load1 1\n"
    for text, status in ((theirs, 1), (theirs + "# HELP fabscope_sweeps_total Sweeps.\n", 0)):
        (tmp_path / "a.prom").write_text(text)
        result = run(*"record --sysfs sys --count 2 --interval 0.1 --textfile a.prom".split(), cwd=tmp_path)
        assert result.returncode == status and ((tmp_path / "a.prom").read_text() == text) == bool(status)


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


@pytest.mark.parametrize("command", [["decode"], ["capture", "--all-traffic", "--read"]])
def test_a_damaged_capture_replaces_nothing_and_what_a_pipe_gave_is_kept(command, tmp_path):
    whole = CAPTURE.read_bytes()
    damaged = whole[:5000] + b"\xff" * 3000 + whole[8000:]
    (tmp_path / "damaged").write_bytes(damaged)
    (tmp_path / "old").write_bytes(whole)
    before = contents(tmp_path)
    for inputs in (["damaged"], [CAPTURE, "missing"], ["missing"], [ROOT / "examples" / "cabling.csv"], ["-"]):
        assert run(*command, *inputs, "-w", "old", cwd=tmp_path).returncode != 0
        assert contents(tmp_path) == before

    result = run(*command, "-", "-w", "old", cwd=tmp_path, stdin=damaged)
    (kept,) = tmp_path.glob("old.*.part")
    assert kept.name in result.stderr and (tmp_path / "old").read_bytes() == whole
    assert run("decode", kept).stdout == run("decode", tmp_path / "damaged").stdout


@pytest.mark.parametrize("command", [["decode"], ["capture", "--read"]])
@pytest.mark.parametrize("pack, length", [(bytes, 30), (bytes, 5000), (gzip.compress, -100), (gzip.compress, -4)])
def test_a_capture_that_is_cut_short_replaces_nothing(command, pack, length, tmp_path):
    cut = pack(CAPTURE.read_bytes())[:length]
    (tmp_path / "cut").write_bytes(cut)
    old = shutil.copy(CAPTURE, tmp_path / "old")
    before = contents(tmp_path)
    result = run(*command, "cut", "-w", "old", cwd=tmp_path)
    assert result.returncode == 1 and "old was left as it was" in result.stderr and contents(tmp_path) == before
    assert run(*command, "-", "-w", old, stdin=cut).returncode == 1 and old.read_bytes() == before["old"]
    result = run(*command, "cut", "-w", "new", cwd=tmp_path)
    assert result.returncode == 0 and "cut short" in result.stderr


def test_a_capture_that_stops_at_its_count_is_whole(tmp_path):
    old = shutil.copy(CAPTURE, tmp_path / "old")
    assert run("capture", "--read", "-", "--count", 2, "-w", old, stdin=CAPTURE.read_bytes()[:20000]).returncode == 0
    assert len(frames_in(old)) == 2


@pytest.mark.parametrize(
    "flaw",
    ["--thresholds none", "--ignore none", "--hosts none", "--node-name-map none", "--since soon", "--state x", "--x"],
)
def test_a_check_that_cannot_begin_leaves_no_page_that_says_ok(flaw, tmp_path):
    page = tmp_path / "page.html"
    assert run("check", CAPTURE, "--html", page).returncode == 0 and "Nothing wrong" in page.read_text()
    assert run("check", CAPTURE, *flaw.split(), "--html", page, cwd=tmp_path).returncode == 3
    assert "Could not tell" in page.read_text() and "Nothing wrong" not in page.read_text()
    page.write_text("notes")
    run("check", CAPTURE, *flaw.split(), "--html", page, cwd=tmp_path)
    assert page.read_text() == "notes"


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_a_running_capture_replaces_the_old_one_only_when_it_has_ended_well(how, tmp_path):
    old = shutil.copy(CAPTURE, tmp_path / "job.pcap")
    pipes = {name: subprocess.PIPE for name in ("stdin", "stdout", "stderr")}
    command = [FABSCOPE, "capture", "--json", "--duration", "60", "--read", "-", "--write", old]
    running = Running(subprocess.Popen(command, bufsize=0, **pipes), "capturing from")
    running.process.stdin.write(craft.pcap(numbered_frames(5)))
    (scratch,) = tmp_path.glob("job.pcap.*.part")
    wait_until(lambda: len(run("decode", scratch).stdout.splitlines()) == 5, "the packets to be written")
    assert old.read_bytes() == CAPTURE.read_bytes()
    # The helper shares standard error, so this waits for it too.
    output = running.end(how)
    if how == signal.SIGKILL:
        assert old.read_bytes() == CAPTURE.read_bytes() and frames_in(scratch) == numbered_frames(5)
    else:
        assert summary_of(output)["files"][0]["name"] == str(old)
        assert list(tmp_path.iterdir()) == [old] and frames_in(old) == numbered_frames(5)


@pytest.mark.parametrize(
    "command",
    [
        "ibdump -d none0 -w",
        "capture -i none0 --trigger nak -w",
        "fabscope-extcap --extcap-interface fabscope --interface none0 --capture --fifo",
    ],
)
def test_every_front_of_capture_refuses_before_it_opens_a_source(command, tmp_path):
    store = shutil.copy(STORY / "night.db", tmp_path / "x")
    result = run(*command.split(), store)
    assert result.returncode == 1 and "it exists and is not a capture" in result.stderr
    assert contents(tmp_path) == {"x": (STORY / "night.db").read_bytes()}


def test_a_snapshot_is_renewed_in_a_folder_that_holds_only_it_and_its_input(tmp_path):
    shutil.copy(STORY / "good.fabric", tmp_path / "cluster.txt")
    for _ in range(2):
        assert run("topo", "--save", "baseline.json", "cluster.txt", cwd=tmp_path).returncode == 0
    shutil.move(tmp_path / "cluster.txt", tmp_path / "cluster.json")
    assert "wildcard" in run("topo", "--save", "baseline.json", "cluster.json", cwd=tmp_path).stderr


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


@pytest.mark.parametrize(
    "pattern",
    [
        "*/cap.pcap",
        "*/*.pcap",
        "$PWD/*/cap.pcap",
        "*/cap.pcap login/old/cap.pcap",
        "[gl]*/cap.pcap store/cap.pcap",
        "gpu0[12]/cap.pcap",
        "gpu{02,01}/cap.pcap",
        "login/**/cap.pcap store/cap.pcap",
    ],
)
def test_nor_does_a_wildcard_over_folders(pattern, tmp_path):
    paths = [tmp_path / name / "cap.pcap" for name in ("gpu01", "gpu02", "gpu03", "login", "login/old", "store")]
    for path in paths:
        path.parent.mkdir()
        shutil.copy(CAPTURE, path)
    line = ["bash", "-O", "globstar", "-c", f"{FABSCOPE} decode -w {pattern}"]
    result = subprocess.run(line, cwd=tmp_path, capture_output=True, timeout=60)
    assert result.returncode == 2 and b"wildcard" in result.stderr
    assert all(path.read_bytes() == CAPTURE.read_bytes() for path in paths)
    for output in ("login/cap.pcap", "new.pcap"):
        assert run("decode", "-w", output, "store/cap.pcap", cwd=tmp_path).returncode == 0


def test_captures_are_private_and_other_files_keep_their_mode(writer, tmp_path):
    target = tmp_path / "out"
    private = writer[0] in ("decode", "capture")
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

    def test_numbered_files_follow_no_link_of_theirs_either(self, tmp_path):
        (tmp_path / "ours").mkdir()
        for link, target in (("link", "ours"), ("job-00001.pcap", "ours/new")):
            (tmp_path / link).symlink_to(target)
            os.lchown(tmp_path / link, OTHER_USER, OTHER_USER)
        rotate = ["capture", "--read", CAPTURE, "--rotate-size", "1GB", "--write"]
        assert "belongs to another user" in run(*rotate, tmp_path / "link" / "job.pcap").stderr
        assert "job-00002.pcap" in run(*rotate, tmp_path / "job.pcap").stderr
        assert contents(tmp_path / "ours") == {}

    def test_another_users_pipe_is_not_written_to(self, writer, tmp_path):
        os.mkfifo(tmp_path / "out")
        os.chown(tmp_path / "out", OTHER_USER, OTHER_USER)
        assert "pipe that belongs to another user" in run(*writer, tmp_path / "out").stderr
