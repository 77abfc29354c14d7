"""Servers on loopback for the link tests, and the output of their clients."""

import contextlib
import json
import os
import re
import socket
import struct
import subprocess
import tempfile
import threading
import uuid

from tool import BUILD, FABSCOPE, PATIENCE, run, validate, wait_until

HOST = "127.0.0.1"
SERVE = [FABSCOPE, "serve", "--bind", HOST, "--port"]
DROP_IN = [FABSCOPE, "qperf"]
STOCK = ["qperf"]

SOCKET_TESTS = ["tcp_bw", "tcp_lat", "udp_bw", "udp_lat"]
RC_TESTS = """rc_bi_bw rc_bw rc_compare_swap_mr rc_fetch_add_mr rc_lat rc_rdma_read_bw rc_rdma_read_lat rc_rdma_write_bw
    rc_rdma_write_lat rc_rdma_write_poll_lat ver_rc_compare_swap ver_rc_fetch_add""".split()
UC_TESTS = "uc_bi_bw uc_bw uc_lat uc_rdma_write_bw uc_rdma_write_lat uc_rdma_write_poll_lat".split()
UD_TESTS = ["ud_bi_bw", "ud_bw", "ud_lat"]
XRC_TESTS = ["xrc_bi_bw", "xrc_bw", "xrc_lat"]

# A datagram counts as lost after a tenth of the time-out, so this costs nothing unless one is.
LOSE_NOTHING = ["--timeout", 30]


@contextlib.contextmanager
def reserved_port():
    """Nothing listens there, and the kernel gives it to nobody. A server that sets SO_REUSEADDR can still bind it."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind((HOST, 0))
        yield holder.getsockname()[1]


def is_listening(port):
    tables = "".join(
        open(f"/proc/net/{name}").read() for name in ("tcp", "tcp6") if os.path.exists(f"/proc/net/{name}")
    )
    return re.search(rf":{port:04X} 0+:0000 0A", tables)


def process_status(pid=None, path=None):
    """The words of each line of /proc/PID/status, or of a copy of it. Empty if the process has gone."""
    with contextlib.suppress(FileNotFoundError, ProcessLookupError), open(path or f"/proc/{pid}/status") as lines:
        return {name: words.split() for name, words in (line.split(":", 1) for line in lines)}
    return {}


class Server(contextlib.AbstractContextManager):
    """`fabscope serve` with these options, or else the qperf that `program` names."""

    def __init__(self, *options, program=None, env=None):
        self.output = tempfile.TemporaryFile()
        with reserved_port() as self.port:
            command = [*(SERVE if program is None else [*program, "-lp"]), self.port, *options]
            self.process = subprocess.Popen(list(map(str, command)), stdout=self.output, stderr=self.output, env=env)
            wait_until(lambda: is_listening(self.port) or self.process.poll() is not None, "the server to listen")
        assert self.process.poll() is None, self.log

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    @property
    def log(self):
        return os.pread(self.output.fileno(), 1 << 20, 0).decode(errors="replace")

    def command(self, *arguments):
        return list(map(str, [FABSCOPE, "bench", HOST, "--port", self.port, *arguments]))

    def text(self, *arguments, **options):
        return run(*self.command(*arguments)[1:], **options)

    def bench(self, *arguments, status=0, **options):
        """The results, validated."""
        done = self.text("--json", *arguments, **options)
        assert done.returncode == status, done.stderr + done.stdout
        return results_of(done.stdout)

    def qperf(self, program, *arguments, env=None):
        command = list(map(str, [*program, HOST, "-lp", self.port, *arguments]))
        return subprocess.run(command, capture_output=True, text=True, timeout=60, env=env)


@contextlib.contextmanager
def older_server():
    """Gives a port at which one client is greeted as by a fabscope that knows neither GPUs nor rails."""

    def greet():
        with listener.accept()[0] as client:
            client.settimeout(PATIENCE)
            name = struct.pack("<BI", 1, 3) + b"old"
            client.sendall(b"\xff\x66\x73\x01" + struct.pack("<BI", 3, len(name)) + name)
            while client.recv(4096):
                pass

    with socket.create_server((HOST, 0)) as listener:
        listener.settimeout(PATIENCE)
        thread = threading.Thread(target=greet)
        thread.start()
        yield listener.getsockname()[1]
        thread.join(PATIENCE)


def first_progress(client):
    """Of `bench --progress`, once its test runs. It may first have to wait for the server to end an earlier one."""
    for line in client.stderr:
        if "waiting for the server" not in line:
            assert " s of " in line, line
            return line
    raise AssertionError("the test never began")


def results_of(text):
    return validate(json.loads(text), "bench")["results"]


def figures_of(text):
    """The numbers that `qperf -uu` printed for one test."""
    return {name: float(value) for name, value in re.findall(r"^    (\w+) +=  +([\d.]+) ", text, re.M)}


def check_qperf_figures(test, text):
    """For `qperf -uu -vvs -un`: traffic flowed, and the two ends' counts fit each other and the headline."""
    assert text.startswith(f"{test}:\n") and "warning" not in text, text
    figures = figures_of(text)
    sent, received = (sum(figures.get(f"{end}_{way}_msgs", 0) for end in ("loc", "rem")) for way in ("send", "recv"))
    # qperf counts a send when it is posted, with up to 1,024 at once, and one more mark than it saw.
    assert 0 < received <= sent + 2050, text
    headline = "latency" if test.endswith("_lat") else "msg_rate" if "_bw" not in test else "bw"
    assert figures.get(headline, figures.get("recv_bw")) > 0, text
    if test.endswith("_lat"):
        assert abs(sent - received) <= 4, text


class FakeFabric:
    """Environments in which programs find tests/fake_verbs in place of an adapter."""

    def __init__(self, folder):
        self.name, self.folder = uuid.uuid4().hex, folder

    def host(self, lid, **settings):
        settings = {"fabric": self.name, "lid": lid, "log": self.folder / f"{self.name}-{lid}", **settings}
        library = BUILD / "lib" / "libfake_verbs.so"
        assert library.exists(), "build the target test_helpers"
        fake = {f"FAKE_VERBS_{name.upper()}": str(value) for name, value in settings.items()}
        return {**os.environ, "LD_PRELOAD": str(library), **fake}

    def queue_pairs(self, lid):
        """Those that the host has destroyed, as they were set up and used."""
        log = self.folder / f"{self.name}-{lid}"
        text = wait_until(lambda: log.exists() and log.read_text(), "a queue pair to be destroyed")
        return [json.loads(line) for line in text.splitlines()]
