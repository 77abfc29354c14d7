"""Logs in the wordings of NCCL, PyTorch, UCX, Slurm, the kernel and OpenSM, of jobs that never ran."""

import datetime

from store_model import START


def moment(seconds):
    return datetime.datetime.fromtimestamp(START + seconds, datetime.timezone.utc)


class Job:
    """A job whose ranks form a ring. Each line is kept with its rank, or None for the launcher's."""

    def __init__(self, hosts=("gpu1", "gpu2", "gpu3", "gpu4"), gpus=2, first_pid=4000):
        self.hosts, self.gpus, self.first_pid = list(hosts), gpus, first_pid
        self.ranks = len(self.hosts) * gpus
        self.lines = []

    def host(self, rank):
        return self.hosts[rank // self.gpus]

    def rank_on(self, host):
        return self.hosts.index(host) * self.gpus

    def address(self, host):
        return f"10.0.{self.hosts.index(host) // 250}.{self.hosts.index(host) % 250 + 1}"

    def say(self, text, rank=None):
        self.lines.append((rank, text))
        return self

    def prefix(self, rank):
        return f"{self.host(rank)}:{self.first_pid + rank}:{self.first_pid + 500 + rank} [{rank % self.gpus}]"

    def info(self, rank, text):
        return self.say(f"{self.prefix(rank)} NCCL INFO {text}", rank)

    def warn(self, rank, text, at=None):
        stamp = "" if at is None else f"[{moment(at):%Y-%m-%d %H:%M:%S}] "
        return self.say(f"{stamp}{self.prefix(rank)} transport/net_ib.cc:1295 NCCL WARN {text}", rank)

    def start(self, adapters=None, without_gpudirect=(), on_sockets=(), interface="ib0"):
        """`adapters` has the hosts that lack some of their four."""
        for rank in range(self.ranks):
            host = self.host(rank)
            own = f"{interface}:{self.address(host)}<0>"
            self.info(rank, f"Bootstrap : Using {own}")
            names = (adapters or {}).get(host, range(4))
            listed = " ".join(f"[{index}]mlx5_{name}:1/IB" for index, name in enumerate(names))
            network = "Socket" if host in on_sockets else "IB"
            if host in on_sockets:
                self.info(rank, "NET/IB : No device found.").info(rank, f"NET/Socket : Using [0]{own}")
            else:
                self.info(rank, f"NET/IB : Using {listed} [RO]; OOB {own}")
            self.info(rank, f"Using network {network}")
            direct = "" if host in without_gpudirect or host in on_sockets else "/GDRDMA"
            for near, far, way in ((rank, (rank + 1) % self.ranks, "send"), ((rank - 1) % self.ranks, rank, "receive")):
                via = f"[{way}] via NET/{network}/1{direct}" if self.host(near) != self.host(far) else "via P2P/IPC"
                self.info(rank, f"Channel 00/0 : {near}[0] -> {far}[0] {via}")
            ranks = f"rank {rank} nranks {self.ranks} cudaDev 0 busId 19000"
            self.info(rank, f"comm 0x55{rank * 7919:06x} {ranks} commId 0x9a{self.first_pid:x} - Init COMPLETE")
        return self

    def steps(self, count):
        for step in range(count):
            self.say(f"step {step} | loss 2.41", 0)
        return self

    def times_out(self, reporter, peer, at=None, status=12):
        text = f"from peer {self.address(peer)}<4123> with status={status} opcode=0 len=0 vendor err 129 (Recv)"
        return self.warn(self.rank_on(reporter), f"NET/IB: Got completion {text} hca mlx5_1", at)

    def sees_closed(self, reporter, peer):
        return self.warn(self.rank_on(reporter), f"socketProgress: Connection closed by remote peer {peer}-ib<41234>")

    def raises(self, rank, text):
        self.say(f"[rank{rank}]: Traceback (most recent call last):", rank)
        self.say(f'[rank{rank}]:   File "train.py", line 12, in <module>', rank)
        return self.say(f"[rank{rank}]: {text}", rank)

    def watchdog(self, ranks, number=7, kind="ALLREDUCE", at=600):
        for rank in ranks:
            work = f"WorkNCCL(SeqNum={number}, OpType={kind}, NumelIn=1, NumelOut=1, Timeout(ms)=600000)"
            text = f"[Rank {rank}] Watchdog caught collective operation timeout: {work} ran for 600029 milliseconds"
            self.say(f"[rank{rank}]:[E{moment(at):%m%d %H:%M:%S}.183009389 ProcessGroupNCCL.cpp:616] {text}", rank)
        return self

    def progress(self, rank, begun, completed):
        counts = f"Last enqueued NCCL work: {begun}, last completed NCCL work: {completed}."
        return self.say(f"[rank{rank}]:[PG ID 0 PG GUID 0(default_pg) Rank {rank}] Dump signal. {counts}", rank)

    def exits(self, host, how="Exited with exit code 1"):
        return self.say(f"srun: error: {host}: task {self.rank_on(host)}: {how}")

    def cancelled(self, why=" DUE TO TIME LIMIT", at=900):
        when = f"{moment(at):%Y-%m-%dT%H:%M:%S}"
        return self.say(f"slurmstepd: error: *** JOB 77 ON {self.hosts[0]} CANCELLED AT {when}{why} ***")

    def finishes(self):
        return self.say(':::MLLOG {"key": "run_stop", "metadata": {"status": "success"}}', 0)

    def text(self, decorate=lambda rank, line: line):
        return "".join(decorate(rank, line) + "\n" for rank, line in self.lines)

    def save(self, path, **options):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(self.text(**options))
        return path


def syslog(host, *lines):
    """Each line is the seconds after START, and the kernel's words."""
    return "".join(f"{moment(at):%Y-%m-%dT%H:%M:%S+0000} {host} kernel: {text}\n" for at, text in lines)


def dmesg(*lines):
    return "".join(f"[{at:12.6f}] {text}\n" for at, text in lines)


def link(state, function=0):
    return f"mlx5_core 0000:3b:00.{function} ens{function}: Link {state}"


def opensm(*lines):
    return "".join(f"{moment(at):%b %d %H:%M:%S} 246014 [4A1B2700] 0x02 -> {text}\n" for at, text in lines)


def trap(number, lid, port=None):
    where = f"from LID:{lid}" + (f" Port {port}" if port else "")
    return f"log_trap_info: Received Generic Notice type:1 num:{number} (A trap) Producer:2 (Switch) {where} TID:0x81"


def removed(name, lid):
    return f"drop_mgr_remove_port: Removed port with GUID:0x{0x200 + lid:016x} LID range [{lid}, {lid}] of node:{name}"


def discovered(name, lid):
    return f"report: Discovered new port with GUID:0x{0x200 + lid:016x} LID range [{lid},{lid}] of node: {name}"
