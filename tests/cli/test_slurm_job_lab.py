"""`check --job` beside a real slurmctld, slurmd and slurmdbd. The test runs this file again inside the lab."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import nccl_model
from fabric_model import Tree
from store_model import make_store
from test_store_check import quiet
from tool import ROOT, check, run, wait_until

pytestmark = pytest.mark.lab


def test_jobs_of_a_real_slurm(tmp_path):
    done = subprocess.run([ROOT / "lab" / "slurm", sys.executable, __file__], cwd=tmp_path)
    assert done.returncode == 0


def slurm(*command):
    return subprocess.check_output(command, text=True, env=os.environ | {"SLURM_TIME_FORMAT": "%s"}).strip()


def submit(*options, then="true"):
    return slurm("sbatch", "--parsable", "--wrap", f"cat healthy; {then}", *options)


def accounted(job, field):
    return slurm("sacct", "-XDnP", "-j", job, "-o", field).split()


def wait_for(job, *states):
    wait_until(lambda: accounted(job, "State") == list(states), f"{job} to be {states}")


def seen(job):
    """How many hosts the job has, and how many runs its output holds."""
    odd = {"TZ": "NZST-12", "SLURM_TIME_FORMAT": "relative", "SACCT_FORMAT": "JobName"}
    examined = check("--job", job, env=os.environ | odd)["coverage"]["examined"]
    return examined.get("job_hosts"), examined.get("nccl_runs")


def refusal(job):
    result = run("check", "--job", job)
    assert result.returncode == 3
    return result.stderr


def covers_exactly(job):
    """Whether a store with a sweep each second is asked about the job's seconds, and no others."""
    start, end = (int(accounted(job, field)[0]) for field in ("Start", "End"))
    store = Path("fabric.db")
    if not store.exists():
        make_store(store, {"fabric": Tree(8).save(Path()), "time": start - 20}, quiet(end - start + 40, interval=1))
    by_hand = check(store, "--since", f"@{start}", "--until", f"@{end + 1}")
    verdict = check("--job", job, store, env=os.environ | {"TZ": "NZST-12"})
    return verdict["coverage"]["examined"]["sweeps"] == by_hand["coverage"]["examined"]["sweeps"]


def inside_the_lab():
    # The lab has its own mounts, so this hides a recorder's store only here.
    subprocess.run(["mount", "-t", "tmpfs", "tmpfs", "/var/lib"], check=True)
    os.environ.pop("FABSCOPE_STORE", None)
    Path("healthy").write_text(nccl_model.log(["node0001", "node0002"]))
    Path("decoy").write_text(Path("healthy").read_text() * 10)
    forged = f"a|b\n   StdOut={Path('decoy').resolve()}"

    failed = submit("-N2", "-w", "node[0001-0002]", "-J", forged, "--comment", forged, then="sleep 2; exit 3")
    array = submit("-w", "node0001", "-a", "6-7", "-o", "%x-%u-%A_%3a-%j-%J-%N-%n-%t-%s-%%.out")
    plain_array = submit("-w", "node0001", "-a", "3")
    parts = submit("-w", "node0001", ":", "-N2", "-w", "node[0002-0003]")
    running = submit("-w", "node0003", then="sleep 60")
    requeued = submit("-w", "node0004", "-o", "requeued.out", then="sleep 60")
    held = submit("--hold")
    wait_for(failed, "FAILED")
    wait_for(array, "COMPLETED", "COMPLETED")
    wait_for(plain_array, "COMPLETED")
    wait_for(parts, "COMPLETED", "COMPLETED")
    wait_until(lambda: all(Path(name).exists() for name in ("requeued.out", f"slurm-{running}.out")), "output")
    slurm("scontrol", "update", "NodeName=node0004", "State=DOWN", "Reason=test")
    wait_until(lambda: accounted(requeued, "State")[0] == "NODE_FAIL", "the node's failure")

    ended = {failed: (2, 1), f"{plain_array}_3": (1, 1), parts: (3, 1), f"{parts}+1": (2, 1)}
    current = ended | {f"{array}_6": (1, 1), f"{array}_7": (1, 1), running: (1, 1), requeued: (1, 1)}
    assert {job: seen(job) for job in current} == current
    assert covers_exactly(failed)
    assert "the run before that is checked" in run("check", "--job", requeued).stderr
    assert "is pending" in refusal(held) and "is an array" in refusal(array)
    assert "knows no job 999" in refusal("999") and "knows no job" in refusal(f"{array}_9")

    # Now slurmctld forgets the jobs that have ended.
    with open(os.environ["SLURM_CONF"], "a") as configuration:
        configuration.write("MinJobAge=2\n")
    slurm("scontrol", "reconfigure")
    wait_until(lambda: not slurm("squeue", "-h", "-t", "failed,completed"), "slurmctld to forget")
    assert {job: seen(job) for job in ended} == ended
    assert covers_exactly(failed)
    assert "give the file as a PATH" in refusal(f"{array}_6")

    os.mkdir("/var/lib/fabscope")
    shutil.copy("fabric.db", "/var/lib/fabscope")
    assert check("--job", failed)["coverage"]["examined"]["sweeps"] > 0


if __name__ == "__main__":
    inside_the_lab()
