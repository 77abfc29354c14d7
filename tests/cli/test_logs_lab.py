"""Logs that OpenSM, UCX and Open MPI write afresh, through faults that lab/record-logs plants."""

import subprocess

import pytest

from fabric_model import cables_of
from tool import ROOT, check

pytestmark = pytest.mark.lab

# UCX names a peer by its address alone.
VICTIM = {"cn02", "192.0.2.2"}


def record(folder, *names):
    done = subprocess.run([ROOT / "lab" / "record-logs", folder, *names], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return folder


@pytest.fixture(scope="module")
def subnet(tmp_path_factory):
    return record(tmp_path_factory.mktemp("subnet"), "opensm-host-cable-pulled", "opensm-fail-over")


@pytest.fixture(scope="module")
def jobs(tmp_path_factory):
    return record(tmp_path_factory.mktemp("jobs"), "ucx-rc-killed", "ucx-rc-packets-dropped", "ucx-rc-link-down")


def named_hosts(verdict):
    return {host for finding in verdict["findings"] for host in finding["hosts"]}


def only_job(verdict):
    """The job, and the finding that is its first cause, if there is one."""
    (job,) = verdict["jobs"]
    return job, {finding["id"]: finding for finding in verdict["findings"]}.get(job["finding"])


def cites(finding, path):
    return any(path.name in evidence["source"] for evidence in finding["evidence"])


def test_opensm_wrote_of_each_fault(subnet):
    assert "LID range [7, 7] of node:node0007" in (subnet / "opensm-host-cable-pulled.log").read_text()
    assert "Entering MASTER" in (subnet / "opensm-fail-over-standby.log").read_text().partition("Entering STANDBY")[2]


def test_the_jobs_wrote_of_each_fault(jobs):
    assert "on node cn02 exited on signal 9" in (jobs / "ucx-rc-killed.log").read_text()
    assert (jobs / "ucx-rc-packets-dropped.log").read_text().count("dgid=::ffff:192.0.2.2 ") == 2
    assert "Work Request Flushed Error" in (jobs / "ucx-rc-link-down.log").read_text()
    assert "rxe0: set down" in (jobs / "ucx-rc-link-down.cn02.dmesg").read_text()


def test_a_pulled_cable_names_its_host(subnet):
    verdict = check(subnet / "opensm-host-cable-pulled.log")
    assert named_hosts(verdict) == {"node0007"} and not verdict.get("jobs")


def test_a_topology_turns_the_host_into_its_cable(subnet):
    log = subnet / "opensm-host-cable-pulled.log"
    verdict = check(log, subnet / "fabric.ibnetdiscover")
    (finding,) = [finding for finding in verdict["findings"] if cites(finding, log)]
    assert cables_of(finding) == ["leaf02:3 node0007:1"] and named_hosts(verdict) <= {"node0007"}


def test_a_fail_over_is_found_and_blames_neither_the_standby_nor_a_cable(subnet):
    standby = subnet / "opensm-fail-over-standby.log"
    verdict = check(subnet / "opensm-fail-over-master.log", standby, subnet / "fabric.ibnetdiscover")
    (finding,) = [finding for finding in verdict["findings"] if cites(finding, standby)]
    assert cables_of(finding) == [] and named_hosts(verdict) <= {"node0001"}


def test_a_killed_process_is_not_the_network(jobs):
    verdict = check(jobs / "ucx-rc-killed.log")
    job, cause = only_job(verdict)
    assert (job["outcome"], job["network"], verdict["status"]) == ("failed", "no", "ok")
    assert (cause["kind"], cause["severity"], cause["hosts"]) == ("job-fault", "info", ["cn02"])
    assert named_hosts(verdict) == {"cn02"}


def test_a_link_that_drops_everything_is_blamed_on_the_host_that_both_others_accuse(jobs):
    log = jobs / "ucx-rc-packets-dropped.log"
    verdict = check(log)
    job, cause = only_job(verdict)
    assert (job["outcome"], job["network"], verdict["status"]) == ("failed", "yes", "critical")
    assert cause["hosts"] and named_hosts(verdict) <= VICTIM and cites(cause, log)


def test_a_link_that_went_down_is_not_taken_for_a_crash_of_the_program(jobs):
    """The job's log holds only a flushed request and the abort that it led to, so "unknown" is fair."""
    verdict = check(jobs / "ucx-rc-link-down.log")
    job, _ = only_job(verdict)
    assert job["outcome"] == "failed" and job["network"] != "no" and verdict["status"] != "ok"
    assert named_hosts(verdict) <= VICTIM


def test_the_kernel_of_its_host_shows_that_it_was_the_network(jobs):
    verdict = check(jobs / "ucx-rc-link-down.log", jobs / "ucx-rc-link-down.cn02.dmesg")
    job, cause = only_job(verdict)
    assert (job["outcome"], job["network"], verdict["status"]) == ("failed", "yes", "critical")
    assert cause["hosts"] == ["cn02"] and named_hosts(verdict) == {"cn02"}
