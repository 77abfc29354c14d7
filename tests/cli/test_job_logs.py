"""The first cause of a job's end, among its knock-ons, however the log was saved."""

import gzip
import os
import random

import pytest
from log_model import Job, moment
from tool import ROOT, check, run

UTC = {**os.environ, "TZ": "UTC"}


def answer(*paths):
    """The one job's outcome and network, and its first cause's kind and hosts."""
    verdict = check(*paths, env=UTC)
    (job,) = verdict["jobs"]
    cause = next((each for each in verdict["findings"] if each["id"] == job["finding"]), {"kind": None, "hosts": []})
    assert [each["id"] for each in verdict["findings"] if each["severity"] != "info" and each is not cause] == []
    return verdict["status"], job["outcome"], job["network"], cause["kind"], sorted(cause["hosts"])


def network(kind, *hosts):
    return "critical", "failed", "yes", kind, list(hosts)


def program(*hosts):
    return "ok", "failed", "no", "job-fault", list(hosts)


def slow(*hosts):
    return "warning", "unknown", "yes", "host-config", list(hosts)


UNKNOWN = ("unknown", "failed", "unknown", None, [])
RUNNING = ("ok", "unknown", "no", None, [])
FINISHED = ("ok", "finished", "no", None, [])
OOM = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB."
NCCL_ERROR = "torch.distributed.DistBackendError: NCCL error in: x.hpp:317, remote process exited"
PORT_ERROR = "NET/IB : mlx5_1:1 Got async error event: port error"
PORT_ACTIVE = "NET/IB : mlx5_1:1 Got async error event: port active"


def started(**options):
    return Job().start(**options).steps(3)


def around(host, job):
    """Both neighbours miss gpu3."""
    return job.times_out("gpu2", host).times_out("gpu4", host)


def cut_off():
    job = around("gpu3", started()).times_out("gpu3", "gpu2").times_out("gpu3", "gpu4")
    return job.raises(2, NCCL_ERROR).sees_closed("gpu1", "gpu2").exits("gpu2")


def out_of_memory():
    return around("gpu3", started().raises(5, OOM)).raises(2, NCCL_ERROR).watchdog([0, 1]).exits("gpu2")


SCENES = {
    "cut off, and says so too": (cut_off, network("peer-silent", "gpu3")),
    "cut off, and silent": (lambda: around("gpu3", started()).cancelled(), network("peer-silent", "gpu3")),
    "a victim is accused in turn": (
        lambda: around("gpu3", started()).times_out("gpu1", "gpu2"),
        network("peer-silent", "gpu3"),
    ),
    "a victim is accused one time-out later": (
        lambda: started().times_out("gpu2", "gpu3", at=100).times_out("gpu1", "gpu2", at=134),
        network("peer-silent", "gpu2", "gpu3"),
    ),
    "in the middle of two at once": (
        lambda: started().times_out("gpu2", "gpu3", at=100).times_out("gpu1", "gpu2", at=101),
        network("peer-silent", "gpu2"),
    ),
    "all miss the victim that gave up first": (
        lambda: started()
        .times_out("gpu1", "gpu3", at=100)
        .times_out("gpu2", "gpu1", at=140)
        .times_out("gpu4", "gpu1", at=140),
        network("peer-silent", "gpu1", "gpu3"),
    ),
    "cut off, and a victim is accused in turn": (
        lambda: cut_off().times_out("gpu1", "gpu2"),
        network("peer-silent", "gpu3"),
    ),
    "two hosts cut off": (
        lambda: around("gpu3", Job([f"gpu{n}" for n in range(1, 8)]).start())
        .times_out("gpu5", "gpu6")
        .times_out("gpu7", "gpu6"),
        network("peer-silent", "gpu3", "gpu6"),
    ),
    "cut off after another host's caught error": (
        lambda: around("gpu3", started().raises(0, "OSError: bad sample").steps(5)),
        network("peer-silent", "gpu3"),
    ),
    "cut off after its own caught error": (
        lambda: around("gpu3", started().raises(4, OOM).steps(200)).times_out("gpu3", "gpu2"),
        network("peer-silent", "gpu3"),
    ),
    "cut off from the launcher too": (
        lambda: started().warn(4, PORT_ERROR).say("srun: error: Node failure on gpu3"),
        network("port-down", "gpu3"),
    ),
    "exited first": (lambda: around("gpu3", started().exits("gpu3")), program("gpu3")),
    "time-outs after the time limit": (lambda: around("gpu3", started().cancelled()), UNKNOWN),
    "time-outs after all have shut down": (
        lambda: around("gpu3", started().info(2, "- Destroy COMPLETE").info(6, "- Destroy COMPLETE")),
        FINISHED,
    ),
    "a hang after a caught error": (lambda: started().raises(2, OOM).steps(5).watchdog(range(8)), UNKNOWN),
    "a hang after someone's caught error": (lambda: started().say(OOM).steps(5).watchdog(range(8)), UNKNOWN),
    "a kernel gives up waiting": (
        lambda: started().raises(2, "CUDA error: unspecified launch failure").say("DeepEP dispatch forwarder timeout"),
        UNKNOWN,
    ),
    "an error that only the launcher places": (
        lambda: started().say("Fortran runtime error: End of file").exits("gpu3").sees_closed("gpu2", "gpu3"),
        program("gpu3"),
    ),
    "an error that is not known": (lambda: started().warn(2, "NET/IB : some later wording"), UNKNOWN),
    "a warning that is not known": (lambda: started().warn(2, "NET/IB : some later wording").steps(9), RUNNING),
    "two pairs": (lambda: started().times_out("gpu1", "gpu2").times_out("gpu3", "gpu4"), network("peer-silent")),
    "its port went down": (
        lambda: around("gpu3", started().warn(4, PORT_ERROR)).raises(4, "ValueError: nan").exits("gpu2"),
        network("port-down", "gpu3"),
    ),
    "its port went down, and all hang": (
        lambda: started().warn(4, PORT_ERROR).watchdog(range(8)),
        network("port-down", "gpu3"),
    ),
    "denied its own memory": (
        lambda: started().times_out("gpu2", "gpu3").times_out("gpu3", "gpu2", status=4),
        network("host-config", "gpu3"),
    ),
    "only flushes": (lambda: started().times_out("gpu2", "gpu3", status=5).exits("gpu2"), UNKNOWN),
    "out of memory": (out_of_memory, program("gpu3")),
    "out of memory, printed late": (lambda: around("gpu3", started()).raises(5, OOM), program("gpu3")),
    "a victim then runs out of memory": (
        lambda: around("gpu3", started()).raises(2, OOM),
        network("peer-silent", "gpu3"),
    ),
    "a victim then crashes": (
        lambda: around("gpu3", started()).exits("gpu2", "Segmentation fault"),
        network("peer-silent", "gpu3"),
    ),
    "killed": (lambda: around("gpu3", started()).exits("gpu2", "Aborted").exits("gpu3", "Killed"), program("gpu3")),
    "killed by the launcher": (lambda: started().watchdog(range(8)).exits("gpu3", "Killed"), UNKNOWN),
    "killed for memory": (lambda: around("gpu3", started()).exits("gpu3", "Out Of Memory"), program("gpu3")),
    "ended without a word": (
        lambda: started().sees_closed("gpu2", "gpu3").sees_closed("gpu1", "gpu2").exits("gpu2"),
        program("gpu3"),
    ),
    "its host failed": (
        lambda: around("gpu3", started()).say("srun: error: Node failure on gpu3").cancelled(" DUE TO NODE FAILURE"),
        program("gpu3"),
    ),
    "a flap long before an exception": (
        lambda: started().warn(0, PORT_ERROR).warn(0, PORT_ACTIVE).steps(50).raises(5, "KeyError: 'a'"),
        program("gpu3"),
    ),
    "cancelled": (lambda: started().cancelled("").sees_closed("gpu2", "gpu3"), program()),
    "cancelled after a hang": (lambda: started().watchdog(range(8)).cancelled(""), UNKNOWN),
    "time limit": (lambda: started().cancelled(), UNKNOWN),
    "a caught exception before the time limit": (
        lambda: started().say("OSError: retrying").steps(200).cancelled(),
        UNKNOWN,
    ),
    "another collective": (
        lambda: started().watchdog([0, 1, 2, 3, 4, 6, 7]).watchdog([5], kind="BROADCAST"),
        program("gpu3"),
    ),
    "never entered": (
        lambda: started().watchdog([0, 1]).progress(0, 9, 6).progress(5, 6, 6).exits("gpu1", "Aborted"),
        program("gpu3"),
    ),
    "all entered": (lambda: started().watchdog([0, 1]).progress(0, 9, 6).progress(5, 8, 6).exits("gpu1"), UNKNOWN),
    "all but one time out": (lambda: started().watchdog([0, 1, 2, 3, 4, 6, 7]), program("gpu3")),
    "all but one, and the launcher kills": (
        lambda: started().watchdog([0, 1, 2, 3, 4, 6, 7]).say("Sending process 4005 closing signal SIGTERM"),
        UNKNOWN,
    ),
    "sockets on one host": (lambda: started(on_sockets=["gpu3"]), slow("gpu3")),
    "sockets beside IPoIB": (lambda: Job(["a1", "a2"]).start(on_sockets=["a1", "a2"]), slow("a1", "a2")),
    "sockets on Ethernet": (lambda: Job(["a1", "a2"]).start(on_sockets=["a1", "a2"], interface="eth0"), RUNNING),
    "sockets by choice": (
        lambda: Job(["a1", "a2"]).info(0, "NCCL_IB_DISABLE set by environment to 1.").start(on_sockets=["a1", "a2"]),
        RUNNING,
    ),
    "sockets within one host": (lambda: Job(["a1"]).start(on_sockets=["a1"]), RUNNING),
    "an adapter missing": (lambda: started(adapters={"gpu3": [0, 1, 3]}), slow("gpu3")),
    "an adapter more": (lambda: started(adapters={"gpu3": range(5)}), RUNNING),
    "GPUDirect off on one host": (lambda: started(without_gpudirect=["gpu3"]), slow("gpu3")),
    "GPUDirect off everywhere": (lambda: started(without_gpudirect=Job().hosts), RUNNING),
    "a caught exception": (lambda: started().say("OSError: retrying").steps(20), RUNNING),
    "an ignored exception": (lambda: started().say("Exception ignored in: <a>").say("OSError: closed"), RUNNING),
    "a smaller batch fits": (lambda: started().say(OOM).steps(3).finishes(), FINISHED),
    "an untidy end": (lambda: started().finishes().sees_closed("gpu2", "gpu3").raises(2, NCCL_ERROR), FINISHED),
}


@pytest.mark.parametrize("name", SCENES)
def test_the_first_cause(name, tmp_path):
    scene, expected = SCENES[name]
    assert answer(scene().save(tmp_path / "job.log")) == expected


FORMS = {
    "srun": lambda rank, line: line if rank is None else f"{rank:3}: {line}",
    "mpirun": lambda rank, line: f"[1,{rank or 0}]<stdout>:{line}",
    "mpich": lambda rank, line: f"[{rank or 0}] {line}",
    "torchrun": lambda rank, line: f"[default{(rank or 0) % 2}]:{line}",
    "kubectl": lambda rank, line: f"[pod/{Job().host(rank or 0)}/main] {moment(0):%Y-%m-%dT%H:%M:%S}.123456789Z {line}",
    "ray": lambda rank, line: f"\x1b[36m(W pid={4000 + (rank or 0)}, ip=10.0.0.{(rank or 0) // 2 + 1})\x1b[0m {line}",
    "colours": lambda rank, line: f"\x1b[1;31m{line}\x1b[0m".replace("NCCL WARN", "\x1b[33mNCCL WARN\x1b[0m"),
    "crlf": lambda rank, line: line + "\r",
    "progress bar": lambda rank, line: f" 11%|#  | 11/99 [00:01<00:09]\r 12%|#  | 12/99 [00:01<00:09, 9it/s]{line}",
    "a long progress bar": lambda rank, line: "=" * 9000 + " " + line,
    "run into another line": lambda rank, line: f"gpu1:4000:4500 [0] NCCL INFO T {line}" if "WARN" in line else line,
    "glued to a figure": lambda rank, line: f"loss=2.31{line}" if "WARN" in line else line,
    "a logger's own prefix": lambda rank, line: f"[launch.py:3250:main] {line}" if "NCCL " not in line else line,
    "domains": lambda rank, line: line.replace("error: gpu2", "error: gpu2.site.example"),
}


@pytest.mark.parametrize("form", FORMS)
def test_prefixes_and_decoration_change_nothing(form, tmp_path):
    assert answer(cut_off().save(tmp_path / "a.log", decorate=FORMS[form])) == network("peer-silent", "gpu3")
    assert answer(out_of_memory().save(tmp_path / "b.log", decorate=FORMS[form])) == program("gpu3")


@pytest.mark.parametrize(
    "name_of",
    [
        lambda job, rank: f"rank{rank}.log",
        lambda job, rank: f"attempt_0/{rank}/stderr.log",
        lambda job, rank: f"{job.host(rank)}.out",
        lambda job, rank: f"nccl.{job.host(rank)}.{job.first_pid + rank}.txt",
    ],
)
def test_a_file_for_each_rank_or_host_is_one_job(name_of, tmp_path):
    job = cut_off()
    for rank, line in job.lines:
        path = tmp_path / name_of(job, rank or 0)
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a") as file:
            print(line, file=file)
    assert answer(tmp_path) == network("peer-silent", "gpu3")


def test_output_and_errors_are_one_job_even_if_one_is_empty(tmp_path):
    lines = out_of_memory().lines
    (tmp_path / "a.out").write_text("".join(line + "\n" for _, line in lines if "NCCL INFO" in line))
    (tmp_path / "a.err.gz").write_bytes(gzip.compress("".join(x + "\n" for _, x in lines if "INFO" not in x).encode()))
    assert answer(tmp_path / "a.out", tmp_path / "a.err.gz") == program("gpu3")
    (tmp_path / "b.err").touch()
    assert answer(started().save(tmp_path / "b.out"), tmp_path / "b.err") == RUNNING
    assert check(tmp_path / "b.err")["status"] == "unknown"


def test_several_jobs_and_runs_are_judged_apart(tmp_path):
    again = Job(first_pid=7000).start().steps(3).finishes()
    (tmp_path / "slurm-1.out").write_text(out_of_memory().text() + again.text())
    cut_off().save(tmp_path / "slurm-2.out")
    cut_off().save(tmp_path / "slurm-3.out")
    verdict = check(tmp_path)
    assert [(job["run"], job["outcome"], job["finding"]) for job in verdict["jobs"]] == [
        (1, "failed", "job-fault/gpu3/gpu-memory"),
        (2, "finished", None),
        (None, "failed", "peer-silent/gpu3"),
        (None, "failed", "peer-silent/gpu3"),
    ]
    assert len(verdict["findings"]) == 2


@pytest.mark.parametrize("seed", range(5))
def test_the_order_of_the_accusations_does_not_matter(seed, tmp_path):
    chance = random.Random(seed)
    job = Job([f"n{number:03}" for number in range(60)], gpus=1).start()
    culprit, *others = chance.sample(job.hosts, 9)
    edges = [(other, culprit) for other in others] + [(culprit, other) for other in others[: chance.randrange(4)]]
    for reporter, peer in chance.sample(edges, len(edges)):
        job.times_out(reporter, peer)
    assert answer(job.exits(others[0]).save(tmp_path / "job.log")) == network("peer-silent", culprit)


@pytest.mark.parametrize("seed", range(5))
def test_time_outs_all_over_the_fabric_blame_no_host(seed, tmp_path):
    chance = random.Random(seed)
    job = Job([f"n{number:03}" for number in range(40)], gpus=1).start()
    for reporter in job.hosts:
        for peer in chance.sample([host for host in job.hosts if host != reporter], 4):
            job.times_out(reporter, peer)
    assert answer(job.save(tmp_path / "job.log")) == network("peer-silent")


def test_a_name_that_lost_a_letter_is_no_host(tmp_path):
    job = started().say("pu3:4004:4504 [0] NCCL INFO Channel 01/0 : 3[0] -> 4[0] [receive] via NET/IB/1")
    verdict = check(job.save(tmp_path / "job.log"))
    assert (verdict["status"], verdict["jobs"][0]["hosts"]) == ("ok", job.hosts)


def test_ras_counts_that_stand_still_are_a_hang(tmp_path):
    def reports(*counts):
        job = started()
        for count in counts:
            job.say("Communicators... (0.00s)").say(f"  7 ranks have launched up to operation {count}")
            job.say(f"  Rank 5 has launched up to operation {count - 1} -- GPU 1 managed by process 1 on node 10.0.0.3")
        return answer(job.save(tmp_path / "job.log"))

    assert (reports(70), reports(70, 90), reports(70, 70)) == (RUNNING, RUNNING, program("gpu3"))


def test_evidence_has_its_line_and_nothing_else_of_the_log(tmp_path):
    job = started().say("export HF_TOKEN=hf_notinthereport").say("bar\rbar\r", 0)
    job.say("key=alsonotinthereport\r[rank5]: OSError: \x1b]0;title\x07<b>https://ann:hunter22@a/b?token=s3cr3t11&c", 5)
    path = job.exits("gpu3").save(tmp_path / "job.log")
    seen = check(path)["findings"][0]["evidence"][0]
    assert seen["source"] == str(path) and b"OSError" in path.read_bytes().split(b"\n")[seen["values"]["line"] - 1]
    text = run("check", path, "--html", tmp_path / "page.html").stdout
    assert f"job.log: line {seen['values']['line']}: " in text and "\x1b" not in text
    for shown in (text, (tmp_path / "page.html").read_text(), run("check", "--json", path).stdout):
        assert "OSError" in shown and not any(secret in shown for secret in ("inthereport", "hunter22", "s3cr3t11"))
    page = (tmp_path / "page.html").read_text()
    assert "<b>https" not in page and "The job failed, and it was not the network" in page


def test_only_a_culprit_that_was_alive_is_drained_and_not_for_an_old_log(tmp_path):
    def drained(job):
        return run("check", job.save(tmp_path / "job.log"), "--format", "drain").stdout.split()

    assert drained(cut_off()) == ["gpu3"]
    assert drained(around("gpu3", started().warn(4, PORT_ERROR))) == ["gpu3"]
    assert drained(around("gpu3", started())) == drained(out_of_memory()) == []
    assert drained(started().times_out("gpu2", "gpu3").times_out("gpu3", "gpu2")) == []
    again = Job(first_pid=7000).start().finishes()
    assert drained(cut_off().say(again.text())) == []
    assert drained(around("gpu3", started().warn(4, PORT_ERROR, at=-10**7))) == []


def test_a_failure_far_into_a_log_or_after_nccl_tests_is_found(tmp_path):
    (tmp_path / "late.log").write_text(("step 1 | loss 2.41 " * 10 + "\n") * 200_000 + out_of_memory().text())
    assert answer(tmp_path / "late.log") == program("gpu3")
    sample = min((ROOT / "tests" / "samples" / "nccl-tests").glob("*"))
    tested = sample.read_text()
    (tmp_path / "tested.log").write_text(tested + "step\n" * 100_000 + cut_off().text())
    verdict = check(tmp_path / "tested.log")
    assert verdict["coverage"]["examined"]["nccl_runs"] == check(sample)["coverage"]["examined"]["nccl_runs"]
    assert verdict["jobs"][-1]["finding"] == "peer-silent/gpu3"


def test_a_cut_compressed_log_is_never_ok(tmp_path):
    chance = random.Random(1)
    text = started().text() + "".join(f"loss {chance.random()}\n" for _ in range(50_000))
    (tmp_path / "job.log.gz").write_bytes(gzip.compress(text.encode())[:-1000])
    assert check(tmp_path / "job.log.gz")["status"] == "unknown"


def test_past_the_limit_the_rest_is_counted(tmp_path):
    lines = (f"[rank{rank}]: ValueError: bad\n" for rank in range(100_010))
    (tmp_path / "job.log").write_text("".join(lines))
    result = run("check", tmp_path / "job.log")
    assert result.returncode == 3
    assert "line 100001: the limit of 100,000" in result.stderr and "10 lines" in result.stderr
