"""Logs that real programs wrote: the labs' recordings, and other people's where they lie beside this checkout."""

import csv

import pytest
from fabric_model import cables_of
from tool import CORPUS, ROOT, check

RECORDED = ROOT / "tests" / "samples" / "logs" / "recorded"
CASES = CORPUS.parent / "cases" / "logs"
needs_corpus = pytest.mark.skipif(not CORPUS.exists(), reason="the public corpus is not beside this checkout")


def truths(folder):
    if not folder.exists():
        return []
    with open(folder / "truth.tsv") as file:
        return [pytest.param(row, id=row["file"]) for row in csv.DictReader(file, delimiter="\t")]


def answer(*paths):
    """Whether it was the network, and the hosts that are named."""
    verdict = check(*paths)
    network = {"ok": "no", "unknown": "unknown"}.get(verdict["status"], "yes")
    assert not verdict["jobs"] or verdict["jobs"][-1]["network"] == network
    return network, {host for finding in verdict["findings"] for host in finding["hosts"]}


def hosts(row, column):
    return set(row[column].split(",")) - {""}


# These hold only what the program itself printed, or are of a manager that was killed without a word.
SILENT = {"ofi-packets-dropped", "ofi-healthy", "ucx-rc-healthy", "perftest-healthy", "perftest-killed"}
# Nothing in these says whose the address or the process is, or which end failed.
NAMELESS = {"opensm-fail-over-standby", "ucx-rc-killed-in-wrapper"}
NAMELESS |= {"ucx-ud-packets-dropped", "perftest-packets-dropped"}


@pytest.mark.parametrize("row", truths(RECORDED))
def test_a_recording(row):
    name = row["file"].removesuffix(".log")
    network, named = answer(RECORDED / row["file"], *RECORDED.glob(f"{name}.*.dmesg"))
    assert not named & hosts(row, "innocent_hosts")
    if name in SILENT or name == "opensm-fail-over-master":
        assert network != "yes" and not named
    else:
        assert network == row["network"] or (network, name) == ("unknown", "perftest-packets-dropped")
        assert named == (set() if name in NAMELESS else hosts(row, "culprit_hosts"))


def test_a_topology_names_the_cables_of_the_managers_recordings():
    def cables(name):
        (finding,) = check(RECORDED / f"opensm-{name}.log", RECORDED / "fabric.ibnetdiscover")["findings"]
        return sorted(cables_of(finding))

    assert cables("host-cable-pulled") == ["leaf02:3 node0007:1"]
    assert cables("host-cable-flapping") == ["leaf03:2 node0010:1"]
    assert "leaf02:6 spine02:3" in cables("switch-cable-pulled") and len(cables("switch-cable-pulled")) == 2


@needs_corpus
@pytest.mark.parametrize("row", truths(CASES))
def test_a_rebuilt_case(row):
    network, named = answer(CASES / row["file"])
    assert network == row["network"] and not named & hosts(row, "innocent_hosts")
    assert named == hosts(row, "culprit_hosts") or (len(named) == 2 and not row["culprit_hosts"])


HPC = "cluster-256-hpc-"
# The rest are healthy, or name no host.
OF_CORPUS = {
    "ib6-carrier-syslog": ("yes", {"jplc7eb7-vm-0"}),
    "2.4-error-12-then-hang.out": ("yes", {"cgpu08", "cgpu09"}),
    "2.5-socket-fallback.out": ("yes", {"cgpu15", "cgpu16"}),
    "cuda-oom-then-watchdog.txt": ("no", {"tnasnt5"}),
    "torchrun-import-error.txt": ("no", {"hostname"}),
    "watchdog-first-collective-libfabric.log": ("unknown", set()),
    "time-limit.err": ("unknown", set()),
    "adapter-missing-a.err": ("yes", {HPC + "140"}),
    "adapter-missing-a.out": ("yes", {HPC + "140"}),
    "adapter-missing-and-shm.out": ("yes", {HPC + "42", HPC + "256"}),
    "retry-exceeded-256-nodes.err.xz": ("yes", {HPC + "140"}),
    "shm-open-failed.err": ("no", {HPC + "1"}),
    "shm-open-failed.out": ("no", {HPC + "1"}),
}


@needs_corpus
@pytest.mark.parametrize("path", sorted(CORPUS.glob("logs/*/*")), ids=lambda path: path.name)
def test_a_log_of_the_corpus(path):
    assert answer(path) == OF_CORPUS.get(path.name, ("no", set()))
