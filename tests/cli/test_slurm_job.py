"""`check --job`, with a fake scontrol and sacct."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import nccl_model
from fabric_model import Tree, blamed
from store_model import START, at, make_store
from test_store_check import CABLE, errors, quiet
from tool import FABSCOPE, check, run, wait_until

HOSTS = ["node0001", "node0008"]
NODES = ",".join(HOSTS)


class Cluster:
    def __init__(self, folder):
        self.folder, self.bin = folder, folder / "bin"
        self.bin.mkdir()
        self.env = {"PATH": str(self.bin), "FABSCOPE_STORE": ""}
        fake = Path(__file__).with_name("fake_slurm.py")
        for name in ("scontrol", "sacct"):
            self.command(name, f'exec {sys.executable} -S {fake} {folder}/jobs.json {name} "$@"')

    def command(self, name, script):
        (self.bin / name).write_text(f"#!/bin/sh\nPATH=/usr/bin:/bin\n{script}\n")
        (self.bin / name).chmod(0o755)

    def job(self, **changes):
        job = {"id": "12", "number": 12, "name": "train", "user": "ann", "state": "COMPLETED", "exit": "0:0"}
        job |= {"start": START + 100, "end": START + 900, "nodes": NODES, "failed": "", "restarts": 0, "batch": True}
        return job | {"directory": str(self.folder), "out": "", "err": "", "comment": ""} | changes

    def know(self, current=(), accounted=None, version=22.05):
        state = {"current": current, "accounted": accounted, "version": version}
        (self.folder / "jobs.json").write_text(json.dumps(state))

    def write(self, *names, runs=1):
        for path in (self.folder / name for name in names):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(nccl_model.log(HOSTS) * runs)
        return path

    def check(self, *more, job="12", **env):
        return check("--job", job, *more, env=self.env | env)

    def run(self, *more, job="12", **env):
        return run("check", "--job", job, *more, env=self.env | env)

    def refusal(self, *more, **options):
        result = self.run(*more, **options)
        assert (result.returncode, result.stdout) == (3, "")
        return result.stderr


@pytest.fixture
def slurm(tmp_path):
    return Cluster(tmp_path)


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    """A cable between the job's hosts has errors from 2,000 s to 2,400 s, and the store ends at 20,000 s."""
    folder = tmp_path_factory.mktemp("store")
    return make_store(folder / "fabric.db", {"fabric": Tree(8).save(folder)}, quiet(200), errors(40, 500), quiet(1760))


def examined(verdict, what="nccl_runs"):
    return verdict["coverage"]["examined"].get(what, 0)


def said(verdict):
    return "\n".join(verdict["coverage"]["warnings"])


BAD_HOURS = {"start": START + 1900, "end": START + 2500, "nodes": "node[0001-0008]"}


@pytest.mark.parametrize("version", [20.11, 23.02, 24.05, 25.11])
@pytest.mark.parametrize("source", ["current", "accounted"])
def test_a_job_gives_its_output_hosts_and_times(slurm, store, version, source):
    slurm.know(**{source: [slurm.job(**BAD_HOURS)]}, version=version)
    output = slurm.write("slurm-12.out")
    odd = {"TZ": "NZST-12", "SLURM_TIME_FORMAT": "relative", "SACCT_FORMAT": "JobName"}
    verdict = slurm.check(FABSCOPE_STORE=store, **odd)
    by_hand = check(output, store, "--nodelist", "node[0001-0008]", "--since", at(1900), "--until", at(2501))
    assert blamed(verdict) == blamed(by_hand) == [("link-errors", CABLE)]
    assert verdict["coverage"]["examined"] == by_hand["coverage"]["examined"] and examined(verdict) == 1


def test_a_wrapper_that_drops_the_time_format_gives_local_times(slurm, store):
    slurm.know([slurm.job(**BAD_HOURS)])
    wrapper = slurm.bin / "scontrol"
    wrapper.write_text(wrapper.read_text().replace("exec", "unset SLURM_TIME_FORMAT; exec"))
    assert blamed(slurm.check(store, TZ="NZST-12")) == [("link-errors", CABLE)]


def test_the_users_hosts_and_times_stand(slurm, store):
    slurm.know([slurm.job(nodes="node[0001-0008]")])
    slurm.write("slurm-12.out")
    assert slurm.check(store)["status"] == "ok"
    assert blamed(slurm.check(store, "--until", at(2500))) == [("link-errors", CABLE)]
    assert examined(slurm.check(store, "--nodelist", "node0001"), "job_hosts") == 1
    assert "later than the job's end" in slurm.refusal(store, "--since", at(2000))
    assert "earlier than the job's start" in slurm.refusal(store, "--until", at(50))


def test_a_running_job_is_judged_up_to_now(slurm, store):
    slurm.know([slurm.job(state="RUNNING", nodes="node[0001-0008]")])
    assert blamed(slurm.check(store)) == [("link-errors", CABLE)]


def test_the_recorders_store_is_used_only_where_it_can_help(slurm, store, tmp_path):
    slurm.know([slurm.job()])
    slurm.write("slurm-12.out")
    assert examined(slurm.check(FABSCOPE_STORE=store), "sweeps") > 0
    alone = slurm.check()
    assert alone["status"] == "ok" and examined(alone, "sweeps") == 0 and "store" not in said(alone)

    (tmp_path / "given").mkdir()
    shutil.copy(store, tmp_path / "given")
    with_own = slurm.check(tmp_path / "given", FABSCOPE_STORE=store)
    assert examined(with_own, "sweeps") == examined(slurm.check(store), "sweeps")

    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "damaged").write_bytes(store.read_bytes()[:200])
    slurm.know([slurm.job(start=START - 9000, end=START - 8000)])
    for useless in (store, tmp_path / "missing", tmp_path / "pipe", tmp_path / "damaged"):
        verdict = slurm.check(FABSCOPE_STORE=useless)
        assert verdict["status"] == "ok" and "the recorder's store is not used" in said(verdict)
    assert slurm.check(store)["status"] == "unknown"


def test_the_jobs_times_do_not_get_in_the_way_of_other_input(slurm, store, tmp_path):
    slurm.know([slurm.job(batch=False)])
    assert slurm.check(*Tree(8).save(tmp_path))["status"] == "ok"

    slurm.know([slurm.job(batch=False, **BAD_HOURS)])
    (tmp_path / "nodes").write_text("node[0001-0008] idle none\n")
    acting = slurm.run(store, "--format", "scontrol", "--sinfo", tmp_path / "nodes")
    assert acting.stdout == "" and "does not cover the present" in acting.stderr


@pytest.mark.parametrize("more", [[], ["--since", at(200)]])
def test_with_nothing_to_read_the_live_fabric_is_not_asked(slurm, more):
    slurm.know([slurm.job(batch=False)])
    assert slurm.refusal(*more).splitlines() == [
        "fabscope: warning: job 12: it has no batch script, so Slurm knows of no output file",
        "fabscope: the input holds nothing to check",
    ]


@pytest.mark.parametrize("source", ["current", "accounted"])
@pytest.mark.parametrize(
    "pattern, own, others",
    [
        ("%x-%u-%j.out", ["train-ann-19.out"], ["train-ann-12.out"]),
        ("logs/%A_%3a.%5j", ["logs/12_007.00019"], ["logs/12_7.19"]),
        ("%%-%J.%s.%n.%2t", ["%-19.batch.0.00", "%-19.0.0.1.03"], ["%-190.batch.0.00", "%-19.batch.0.x"]),
        ("%N/out", ["node0001/out", "node0008/out"], ["node0002/out", "notes/out"]),
        ("%j-%N.out", ["19-own-name.out"], ["119-own-name.out"]),
        ("[ab]*-%t", ["[ab]*-0"], ["a-0"]),
    ],
)
def test_patterns(slurm, source, pattern, own, others):
    slurm.know(**{source: [slurm.job(id="12_7", number=19, out=pattern)]}, version=24.05)
    slurm.write(*own)
    slurm.write(*others, runs=10)
    for name in ("12_7", "19"):
        verdict = slurm.check(job=name)
        assert (verdict["status"], examined(verdict)) == ("ok", len(own))


def test_files_from_other_times(slurm):
    slurm.know([slurm.job(out="rank%t.out")])
    os.utime(slurm.write("rank0.out"), (START + 900, START + 900))
    os.utime(slurm.write("rank1.out"), (START - 900, START - 900))
    verdict = slurm.check()
    assert examined(verdict) == 1 and "another job's" not in said(verdict)
    slurm.write("rank0.out")
    assert "rank0.out: it was written after the job ended" in said(slurm.check())


def test_the_jobs_number_in_its_working_directory_is_chance(tmp_path):
    (tmp_path / "run-12").mkdir()
    slurm = Cluster(tmp_path / "run-12")
    slurm.know([slurm.job(out="%N/out")])
    slurm.write("node0001/out", "notes/out")
    verdict = slurm.check()
    assert examined(verdict) == 1 and "it was written after the job ended" in said(verdict)


def test_an_empty_or_discarded_standard_error_is_no_gap(slurm, tmp_path):
    slurm.write("slurm-12.out")
    (tmp_path / "empty").touch()
    for error in ("empty", "/dev/null"):
        slurm.know([slurm.job(err=error)])
        assert slurm.check()["status"] == "ok"


@pytest.mark.parametrize(
    "error, words",
    [("gone", "No such file"), ("gone-%t", "no file from"), ("pipe", "is not opened"), ("bin", "is not opened")],
)
def test_output_that_cannot_be_read_is_a_gap(slurm, tmp_path, error, words):
    os.mkfifo(tmp_path / "pipe")
    slurm.know([slurm.job(err=error)])
    slurm.write("slurm-12.out")
    verdict = slurm.check()
    assert (verdict["status"], examined(verdict)) == ("unknown", 1)
    assert words in slurm.run().stderr


def test_the_user_may_name_the_output(slurm, store, tmp_path):
    slurm.know([slurm.job()])
    copy = slurm.write("copied/slurm-12.out")
    assert slurm.check(copy)["status"] == "ok"
    slurm.write("slurm-12.out")
    assert "twice" not in slurm.run(f"{tmp_path}/./slurm-12.out").stderr

    slurm.know(accounted=[slurm.job(id="13", number=13, out="train.log")], version=23.02)
    unnamed = slurm.run(store, job="13")
    assert unnamed.returncode == 3 and "slurm-13.out" in unnamed.stderr and "give the file as a PATH" in unnamed.stderr
    assert slurm.check(store, slurm.write("train.log"), job="13")["status"] == "ok"


@pytest.mark.parametrize("source", ["current", "accounted"])
def test_a_heterogeneous_job(slurm, source):
    parts = [slurm.job(id="12+0", nodes="node0001"), slurm.job(id="12+1", number=13, nodes="node[0007-0008]")]
    slurm.know(**{source: parts})
    slurm.write("slurm-12.out")
    for name, hosts in {"12": 3, "12+0": 1, "12+1": 2, "13": 2}.items():
        verdict = slurm.check(job=name)
        assert (examined(verdict, "job_hosts"), examined(verdict)) == (hosts, 1)


def test_a_requeued_job(slurm, store):
    slurm.write("out")
    first = slurm.job(state="NODE_FAIL", **BAD_HOURS)
    waiting = slurm.job(state="PENDING", restarts=1, start=START + 9000, end=0, nodes="", out="out")
    slurm.know([waiting], [first, waiting])
    verdict = slurm.check(store)
    assert blamed(verdict) == [("link-errors", CABLE)] and examined(verdict) == 1
    slurm.know([waiting])
    assert "was requeued and has not started again" in slurm.refusal()

    second = slurm.job(restarts=1, start=START + 12000, end=START + 13000, out="out")
    for current in ([second], []):
        slurm.know(current, [first, second], version=24.05)
        result = slurm.run(store)
        assert result.returncode == 3
        assert f"--nodelist 'node[0001-0008]' --since {at(1900)} --until {at(2500)}" in result.stderr
    for earlier in (first | {"state": "PREEMPTED"}, first | {"user": "bob"}):
        slurm.know([second], [earlier, second])
        verdict = slurm.check(store)
        assert verdict["status"] == "ok" and "only its last run is checked" in said(verdict)


def test_a_completing_job_has_all_its_hosts_only_in_sacct(slurm):
    slurm.write("slurm-12.out")
    completing = slurm.job(state="COMPLETING", nodes="node0008")
    slurm.know([completing], [slurm.job()])
    verdict = slurm.check()
    assert (verdict["status"], examined(verdict, "job_hosts")) == ("ok", 2)
    slurm.know([completing])
    assert slurm.check()["status"] == "unknown"


@pytest.mark.parametrize("source", ["current", "accounted"])
@pytest.mark.parametrize("field", ["name", "comment"])
@pytest.mark.parametrize("text", ["a StdOut={}", "a\n   StdOut={}", "a|{}|\n12|12|", "$(touch {}.ran)\n\nJobId=12 "])
def test_a_users_text_redirects_nothing(slurm, source, field, text):
    decoy = slurm.write("decoy", runs=10)
    slurm.write("slurm-12.out")
    slurm.know(**{source: [slurm.job(**{field: text.format(decoy)})]}, version=24.05)
    verdict = slurm.check()
    assert (verdict["status"], examined(verdict)) == ("ok", 1)
    assert not decoy.with_suffix(".ran").exists()


@pytest.mark.parametrize("source", ["current", "accounted"])
@pytest.mark.parametrize("name", ["two\nlines", "a%tb", "with space"])
def test_a_name_in_the_path_is_no_pattern(slurm, source, name):
    slurm.know(**{source: [slurm.job(name=name, out="%x.%n")]}, version=24.05)
    slurm.write(f"{name}.0")
    slurm.write("two", "a0b.0", "with", runs=10)
    assert examined(slurm.check()) == 1


@pytest.mark.parametrize(
    "changes",
    [
        {"comment": "a\n   StdErr=/decoy\n   StdIn=/dev/null\n   StdOut=/decoy"},
        {"comment": "a\n   NodeList=node0002"},
        {"name": "a\n   UserId=bob(1)"},
        {"name": "decoy\n   Power=", "err": "%x"},
        {"name": "a\n   b", "err": "%x", "comment": "a\n   StdErr=/decoy\n   StdIn=/dev/null\n   StdOut=/decoy"},
    ],
)
def test_an_exact_imitation_is_left_to_sacct(slurm, changes):
    job = slurm.job(**changes)
    slurm.write("slurm-12.out")
    slurm.know([job])
    assert "imitate its line" in slurm.refusal()
    slurm.know([job], [job])
    assert slurm.check()["status"] == "ok"


@pytest.mark.parametrize("name", ["", "0", "-1", "--all", "12,13", "12.0", "12_", "12_1+1", "12;id", "4294967295"])
def test_a_bad_id_reaches_no_command(slurm, tmp_path, name):
    slurm.command("scontrol", f"touch {tmp_path}/ran")
    result = run("check", f"--job={name}", env=slurm.env)
    assert result.returncode == 3 and "--job" in result.stderr and not (tmp_path / "ran").exists()


def test_jobs_that_cannot_be_checked(slurm, tmp_path):
    slurm.know(accounted=[])
    assert "Slurm knows no job 12" in slurm.refusal()
    assert "it takes one job" in slurm.refusal("--job", "13")
    slurm.know()
    assert "scontrol does not know it, and sacct failed: Slurm accounting storage is disabled" in slurm.refusal()
    for source in ("current", "accounted"):
        slurm.know(**{source: [slurm.job(state="PENDING", nodes="")]})
        assert "job 12 is pending" in slurm.refusal()
        slurm.know(**{source: [slurm.job(state="CANCELLED", nodes="")]})
        assert "never started" in slurm.refusal()
        slurm.know(**{source: [slurm.job(id="12_1", number=13), slurm.job(id="12_2")]})
        assert "is an array; name one of its elements, such as 12_1" in slurm.refusal()
    shutil.rmtree(slurm.bin)
    assert "scontrol is not in PATH, and sacct is not in PATH" in slurm.refusal("--html", tmp_path / "page.html")


def is_gone(pid_file):
    try:
        return Path(f"/proc/{int(pid_file.read_text())}/stat").read_text().split()[2] == "Z"
    except (FileNotFoundError, ProcessLookupError):
        return True


def test_commands_that_hang_or_never_stop_printing(slurm, tmp_path):
    slurm.command("scontrol", f"sleep 60 & echo $! >{tmp_path}/pid; wait")
    slurm.command("sacct", "head -c 40000000 /dev/zero")
    started = time.monotonic()
    assert "scontrol did not answer in 3.00 s, and sacct printed more than" in slurm.refusal("--slurm-timeout", "3")
    assert time.monotonic() - started < 15
    wait_until(lambda: is_gone(tmp_path / "pid"), "the end of what scontrol started")


def test_ctrl_c_ends_the_wait(slurm, tmp_path):
    slurm.command("scontrol", f"echo $$ >{tmp_path}/new; mv {tmp_path}/new {tmp_path}/pid; exec sleep 60")
    with subprocess.Popen([FABSCOPE, "check", "--job", "12"], env=slurm.env, stderr=subprocess.PIPE) as process:
        wait_until((tmp_path / "pid").exists, "scontrol")
        process.send_signal(signal.SIGINT)
        assert b"scontrol was interrupted" in process.stderr.read()
    assert process.returncode == 3 and is_gone(tmp_path / "pid")


def test_sacct_answers_when_scontrol_cannot(slurm):
    slurm.know(accounted=[slurm.job()])
    slurm.write("slurm-12.out")
    for script in ("echo 'Unable to contact slurm controller' >&2; exit 1", "echo nonsense"):
        slurm.command("scontrol", script)
        assert slurm.check()["status"] == "ok"
