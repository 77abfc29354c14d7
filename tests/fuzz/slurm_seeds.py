"""Starting inputs for the target of slurm_targets.h."""

from fake_slurm import record

JOB = {"name": "train", "user": "ann", "state": "NODE_FAIL", "exit": "0:9", "start": 1797897600, "end": 1797901200}
JOB |= {"nodes": "gpu[01-04]", "failed": "gpu03", "restarts": 1, "batch": True, "directory": "/home/ann"}
JOB |= {"out": "%x/%J-%N.%3t.out", "err": "a\\%j", "comment": "two\nlines"}


def seeds():
    for ids in (["12"], ["12_7"], ["12+0", "12+1"]):
        jobs = [JOB | {"id": each, "number": 12 + index} for index, each in enumerate(ids)]
        for version in (22.05, 25.11):
            yield "".join(record(job, jobs, version) for job in jobs).encode()
    yield b"12_7|19|CANCELLED by 5|0:15|100|200|gpu[1-2]|ann|a\nb|/w||%A_%4a.%s.%%|/dev/null|\n"
    yield b"12_[3-9%2]|12|PENDING|0:0|Unknown|Unknown|None assigned|ann|a|/w||||\n"
    yield b"a\n   UserId=b(2)\n   NodeList=c\0d\n   StdErr=/e\n   StdIn=/f\n   StdOut=/g\n\nJobId=12 JobName=h"


SEEDS = {"slurm_job": seeds}
