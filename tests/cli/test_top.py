"""`top`, driven through tmux."""

import os
import shlex
import shutil

import pytest

import ib_lab
from fabric_model import Tree
from store_model import BUSY, at, make_store
from terminal import running
from tool import FABSCOPE, run, wait_until


def top(folder, *arguments, env=None):
    settings = {"TZ": "UTC", "LC_ALL": "C.UTF-8", **(env or {})}
    return running(folder, shlex.join(map(str, ["env", *map("=".join, settings.items()), FABSCOPE, "top", *arguments])))


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("top")
    tree = Tree(8)
    tree.nodes["leaf02"].description = "\x1b]2;title\x07é"
    trouble = {
        "leaf01[2]": {"port_xmit_bytes": 10**11},
        "leaf01[5]": {"symbol_error": 40},
        "spine01[2]": {"port_xmit_wait": 10**6},
    }
    return make_store(
        folder / "fabric.db",
        {"fabric": tree.save(folder), "sweeps": 50, "rise": {"*": BUSY}},
        {"sweeps": 11, "rise": {"*": BUSY, **trouble}},
    )


def test_ranking_a_cable_and_stepping_back(store, tmp_path):
    with top(tmp_path, "--store", store) as terminal:
        terminal.shows(r"00:10:00.*\(newest\).*\n.*\*USE.*\nleaf01\[2\] +node0002.* 90\.0%")
        terminal.press("c")
        terminal.shows(r"\*WAIT/s\nspine01\[2\] +leaf01\[6\] .*100 k")
        terminal.press("e", "Enter")
        terminal.shows(r"^leaf01\[5\]  0x(.*\n)+  symbol_error +440 +4 .*█+\n(.*\n)+spine01\[1\]  0x")
        terminal.press("Left")
        terminal.shows(r"00:09:50.*back\)(.*\n)+  symbol_error +400 ")
        terminal.press("Enter", "<", "u")
        terminal.shows(r"00:04:50.*\n.*\*USE.*\n.* 50\.0%", without="90.0%")
        terminal.press("n")
        terminal.shows(r"\(newest\)")
        terminal.press("q")
        terminal.shows("exit 0")


def test_a_store_in_an_archive_is_copied_until_the_terminal_closes(store, tmp_path):
    archive = shutil.make_archive(tmp_path / "all", "gztar", store.parent)
    (temporary := tmp_path / "temporary").mkdir()
    with top(tmp_path, archive, env={"TMPDIR": str(temporary)}) as terminal:
        terminal.shows(r"00:10:00.*\(newest\)")
        assert list(temporary.iterdir())
    wait_until(lambda: not list(temporary.iterdir()), "the copy to be removed")


def test_any_size_and_a_name_that_stays_text(store, tmp_path):
    with top(tmp_path, "--store", store, "--at", at(550)) as terminal:
        terminal.shows(r"00:09:10.*(.*\n)+.*\\x1b\]2;title")
        assert "title" not in terminal.tmux("display-message", "-p", "#{pane_title}")
        for width, height, pattern in ((24, 3, r"\Aleaf01\[2\] +90\.0%"), (2, 2, r"\Al\nn$"), (300, 90, "TX B/s")):
            terminal.tmux("resize-window", "-x", width, "-y", height)
            terminal.shows(pattern)
            terminal.press("Enter", "NPage", "Enter")
        terminal.press("C-c")
        terminal.shows("exit 0")


def test_a_long_name_is_whole_and_a_port_that_was_silent_is_no_busier(tmp_path):
    tree = Tree(8)
    tree.nodes["leaf01"].description = name = "hall2-row07-rack13-leaf01"
    steps = [
        {"sweeps": 3, "silent": [f"{name}[2]"]},
        {"sweeps": 1, "rise": {"*": BUSY, f"{name}[2]": {"symbol_error": 1}}},
    ]
    steps = [{"rise": {"*": BUSY}} | step for step in [{"fabric": tree.save(tmp_path), "sweeps": 2}, *steps]]
    with top(tmp_path, "--store", make_store(tmp_path / "fabric.db", *steps), "--sort", "errors") as terminal:
        terminal.tmux("resize-window", "-x", 80, "-y", 24)
        terminal.shows(rf"^{name}\[2\] +50\.0%")


@pytest.mark.lab
def test_a_live_fabric(tmp_path):
    with ib_lab.fabric(tmp_path, ib_lab.fat_tree(16, "--radix", 8)) as lab:
        env = {key: value for key, value in lab.client["env"].items() if os.environ.get(key) != value}
        with top(tmp_path, "--interval", 0.2, "--sort", "errors", env=env) as terminal:
            terminal.shows("64 ports")
            lab.console('PerformanceSet "leaf02"[6] PortCounters.SymbolErrorCounter=77')
            terminal.shows(r"\*ERRORS.*\nleaf02\[6\] +spine02\[3\] .* 77 ")
            terminal.press("q")
            terminal.shows("exit 0")


def test_what_cannot_be_shown_gets_a_message(store, tmp_path):
    result = run("top", "--store", store)
    assert result.returncode == 2 and "top needs a terminal" in result.stderr
    with top(tmp_path, "--store", "missing.db") as terminal:
        terminal.shows("missing.db: cannot open: No such file or directory\nexit 1")
