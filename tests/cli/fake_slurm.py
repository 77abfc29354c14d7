"""scontrol and sacct as each release prints them, written from Slurm's source. They tell of the jobs in a JSON file.

Usage: fake_slurm.py FILE COMMAND ARGUMENT...
"""

import json
import os
import sys
import time

FIELDS = {"JobID": "id", "JobIDRaw": "number", "State": "state", "ExitCode": "exit", "Start": "start", "End": "end"}
FIELDS |= {"NodeList": "nodes", "User": "user", "JobName": "name", "WorkDir": "directory"}


def moment(seconds):
    form = os.environ.get("SLURM_TIME_FORMAT", "%FT%T")
    return time.strftime(form, time.localtime(seconds)) if seconds else "Unknown"


def is_asked(job, asked):
    return asked in (job["id"], str(job["number"]), job["id"].replace("+", "_").split("_")[0])


def paths(job, version):
    """Old releases fill in a few symbols, and those only without a width."""
    first, _, element = job["id"].partition("_")
    out = job["out"] or ("slurm-%A_%a.out" if element else "slurm-%j.out")
    for path in (job["err"] or ("" if version >= 25.11 else out), out):
        for symbol, value in {"A": first, "a": element, "j": job["number"], "u": job["user"], "x": job["name"]}.items():
            path = path.replace("%" + symbol, str(value))
        yield path and os.path.join(job["directory"], path)


def record(job, jobs, version):
    ids, lines = f"JobId={job['number']} ", []
    if "_" in job["id"]:
        ids += "ArrayJobId={} ArrayTaskId={} ".format(*job["id"].split("_"))
    if "+" in job["id"]:
        first, offset = job["id"].split("+")
        ids += f"HetJobId={first} HetJobOffset={offset} "
        lines.append(f"HetJobIdSet={first}-{max(each['number'] for each in jobs)}")
    failed = f"FailedNode={job['failed']} " if job["failed"] and version >= 23.02 else ""
    lines += [
        f"UserId={job['user']}(1000) GroupId=staff(50) MCS_label=N/A",
        f"JobState={job['state']} Reason=None {failed}Dependency=(null)",
        f"Requeue=1 Restarts={job['restarts']} BatchFlag={job['batch']:d} Reboot=0 ExitCode={job['exit']}",
        f"StartTime={moment(job['start'])} EndTime={moment(job['end'])} Deadline=N/A",
        "ReqNodeList=(null) ExcNodeList=login1",
        f"NodeList={job['nodes']}",
        "Command=(null)",
        f"WorkDir={job['directory']}",
    ]
    lines += [f"Comment={job['comment']} "] if job["comment"] else []
    lines += ["StdErr={}\n   StdIn=/dev/null\n   StdOut={}".format(*paths(job, version))] if job["batch"] else []
    return "\n   ".join([f"{ids}JobName={job['name']}", *lines, "Power=" if version < 24.05 else ""]) + "\n\n"


def scontrol(state, show, what, asked):
    assert (show, what) == ("show", "job")
    jobs = [job for job in state["current"] if is_asked(job, asked)]
    if not jobs:
        sys.exit("slurm_load_jobs error: Invalid job id specified")
    print("".join(record(job, state["current"], state["version"]) for job in jobs), end="")


def sacct(state, *arguments):
    fields = FIELDS | ({"FailedNode": "failed"} if state["version"] >= 23.02 else {})
    fields |= {"StdOut": "out", "StdErr": "err"} if state["version"] >= 24.05 else {}
    if arguments == ("--helpformat",):
        return print(*(name.ljust(19) for name in fields))
    if state["accounted"] is None:
        sys.exit("Slurm accounting storage is disabled")
    options = dict(argument.partition("=")[::2] for argument in arguments)
    assert set(options) == set("--jobs --allocations --duplicates --noheader --parsable --delimiter --format".split())
    for name in set(options["--format"].split(",")) - set(fields):
        sys.exit(f'sacct: error: Invalid field requested: "{name}"')
    for job in state["accounted"]:
        if is_asked(job, options["--jobs"]):
            job |= {"start": moment(job["start"]), "end": moment(job["end"]), "nodes": job["nodes"] or "None assigned"}
            print("".join(f"{job[fields[name]]}{options['--delimiter']}" for name in options["--format"].split(",")))


if __name__ == "__main__":
    with open(sys.argv[1]) as file:
        {"scontrol": scontrol, "sacct": sacct}[sys.argv[2]](json.load(file), *sys.argv[3:])
