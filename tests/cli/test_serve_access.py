"""Whom the servers take tests from, and the rights that they keep. All traffic stays in namespaces or a guest."""

import contextlib
import os
import pwd
import signal
import subprocess
from pathlib import Path

import pytest
from links import DROP_IN, FakeFabric, Server, process_status, results_of
from tool import FABSCOPE, ROOT, run, wait_until

pytestmark = pytest.mark.lab

QUICK = ["tcp_lat", "udp_lat", "--count", "3", "--warm-up", "0"]
SERVERS = {4: "203.0.113.1", 6: "2001:db8:a::1"}
NEAR = """203.0.113.126 10.0.0.1 10.255.255.254 172.16.0.1 172.31.255.254 192.168.0.1 192.168.255.254 169.254.3.4
    2001:db8:a:0:ffff::2 fc00::1 fdff::1""".split()
# The last three are IPv6 addresses that merely contain 10.0.0.1.
FAR = """203.0.113.128 9.255.255.254 11.0.0.1 172.15.255.254 172.32.0.1 192.167.255.254 192.169.0.1 100.64.0.1
    2001:db8:a:1::2 fbff::1 fe00::1 2002:a00:1::1 64:ff9b::a00:1 2001:db8::ffff:a00:1""".split()
CAP_IPC_LOCK = 1 << 14
WITHOUT_SUDO = {name: value for name, value in os.environ.items() if name != "SUDO_USER"}


@contextlib.contextmanager
def running(*command):
    """Gives the process once it has written a line."""
    with subprocess.Popen(list(map(str, command)), stdin=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            process.first_line = process.stderr.readline()
            yield process
        finally:
            process.kill()


class Namespace:
    def __init__(self, holder):
        self.pid = holder.pid
        self.prefix = ["nsenter", "--net", "--target", str(holder.pid)]

    def run(self, *command, **options):
        return subprocess.run([*self.prefix, *command], capture_output=True, text=True, timeout=60, **options)

    def ip(self, *lines):
        done = self.run("ip", "-batch", "-", input="\n".join(lines))
        assert done.returncode == 0, done.stderr


class TwoHosts:
    """The client has every address of NEAR and FAR, and is the server's router."""

    def __init__(self, server, client):
        self.server, self.client = server, client
        server.ip(f"link add eth0 type veth peer name eth0 netns {client.pid}")
        client.ip(
            "link set eth0 up",
            "addr add 203.0.113.2/25 dev eth0",
            "addr add 2001:db8:a::2/64 dev eth0 nodad",
            *(f"addr add {address} dev eth0" + " nodad" * (":" in address) for address in NEAR + FAR),
        )
        server.ip(
            "link set lo up",
            "link set eth0 up",
            f"addr add {SERVERS[4]}/25 dev eth0",
            f"addr add {SERVERS[6]}/64 dev eth0 nodad",
            "route add default via 203.0.113.2",
            "route add ::/0 via 2001:db8:a::2",
        )

    @contextlib.contextmanager
    def serving(self, *arguments):
        with subprocess.Popen([*self.server.prefix, FABSCOPE, *arguments], stderr=subprocess.DEVNULL) as process:
            try:
                wait_until(lambda: ":4D35 " in Path(f"/proc/{self.server.pid}/net/tcp6").read_text(), "its port")
                assert self.server.run(FABSCOPE, "bench", "localhost", "conf", "--wait-server", "60").stdout
                yield
            finally:
                process.kill()

    def target_from(self, source):
        target = SERVERS[6 if ":" in source else 4]
        self.client.ip(f"route replace {target} dev eth0 src {source}")
        return target

    def failure_from(self, source):
        done = self.client.run(FABSCOPE, "bench", self.target_from(source), *QUICK, "--json")
        results = results_of(done.stdout)
        assert results[0]["client"]["address"] == source
        return results[0]["failure"] or results[-1]["failure"]


@pytest.fixture
def hosts():
    holder = ["unshare", "--net", "sh", "-c", "echo >&2; read -r _"]
    with running(*holder) as server, running(*holder) as client:
        yield TwoHosts(Namespace(server), Namespace(client))


@pytest.mark.parametrize("command", ["serve", "qperf"])
def test_by_default_only_private_ranges_and_its_own_subnets_are_served(hosts, command):
    with hosts.serving(command):
        for source in NEAR:
            assert hosts.failure_from(source) is None, source
        for source in FAR:
            failure = hosts.failure_from(source)
            assert failure["kind"] == "refused" and f"--allow default,{source}" in failure["cause"]
        for loopback in "127.0.0.1", "::1":
            assert hosts.server.run(FABSCOPE, "bench", loopback, *QUICK).returncode == 0
        assert hosts.client.run("qperf", hosts.target_from("11.0.0.1"), "conf").returncode == 1
        assert hosts.client.run("qperf", hosts.target_from("10.0.0.1"), "conf").returncode == 0

        hosts.server.ip("addr add 11.0.0.2/24 dev eth0")
        assert hosts.failure_from("11.0.0.1") is None, "a subnet that came up after the server"


@pytest.mark.parametrize("command", ["serve", "qperf"])
@pytest.mark.parametrize(
    "allowed, served",
    [
        ("default,11.0.0.0/8", ["10.0.0.1", "11.0.0.1"]),
        ("11.0.0.1,fbff::/16", ["11.0.0.1", "fbff::1"]),
        ("any", ["10.0.0.1", "11.0.0.1", "fbff::1"]),
    ],
)
def test_allow_replaces_the_default_unless_it_names_it(hosts, command, allowed, served):
    with hosts.serving(command, "--allow", allowed):
        assert [each for each in ("10.0.0.1", "11.0.0.1", "fbff::1") if not hosts.failure_from(each)] == served


@pytest.mark.parametrize("program", [None, DROP_IN], ids=["serve", "qperf"])
@pytest.mark.parametrize(
    "options, sudo, user", [([], None, "nobody"), ([], "daemon", "daemon"), (["--user", "bin"], "daemon", "bin")]
)
def test_a_server_gives_up_root(program, options, sudo, user):
    with Server(*options, program=program, env=WITHOUT_SUDO | ({"SUDO_USER": sudo} if sudo else {})) as server:
        server.bench(*QUICK)
        status, account = process_status(server.process.pid), pwd.getpwnam(user)
        assert (status["Uid"], status["Gid"]) == ([str(account.pw_uid)] * 4, [str(account.pw_gid)] * 4)
        assert int(status["CapPrm"][0], 16) & ~CAP_IPC_LOCK == 0 and status["NoNewPrivs"] == ["1"]
        assert "0" not in status["Groups"]


def test_an_unknown_user_stops_the_server():
    done = run("serve", "--bind", "127.0.0.1", "--port", 0, "--user", "no such user")
    assert done.returncode == 1 and "there is no user" in done.stderr


def test_it_listens_on_a_privileged_port_and_lets_no_client_choose_one(hosts):
    with running(*hosts.server.prefix, FABSCOPE, "serve", "--port", 700):
        bench = [FABSCOPE, "bench", "127.0.0.1", "--port", "700", *QUICK]
        assert hosts.server.run(*bench).returncode == 0
        assert "Permission denied" in hosts.server.run(*bench, "--data-port", "701").stdout


def test_it_may_lock_memory_where_the_limit_cannot_be_lifted(tmp_path):
    """As in a container that was given CAP_IPC_LOCK for RDMA."""
    confined = ["prlimit", "--memlock=65536", "setpriv", "--bounding-set", "-sys_resource", *DROP_IN]
    with Server(program=confined, env=FakeFabric(tmp_path).host(1)) as server:
        server.bench("conf")
        status = process_status(server.process.pid)
        assert int(status["CapEff"][0], 16) == CAP_IPC_LOCK and "0" not in status["Uid"]


def test_a_parent_death_signal_outlasts_the_change_of_user():
    script = 'setpriv --pdeathsig KILL "$0" serve --bind 127.0.0.1 --port 0 & read -r _'
    with running("sh", "-c", script, FABSCOPE) as shell:
        assert "listening" in shell.first_line
        (server,) = map(int, Path(f"/proc/{shell.pid}/task/{shell.pid}/children").read_text().split())
        handle = os.pidfd_open(server)
        try:
            shell.kill()
            wait_until(lambda: process_status(server).get("State", ["Z"])[0] == "Z", "the server to end")
        finally:
            with contextlib.suppress(ProcessLookupError):
                signal.pidfd_send_signal(handle, signal.SIGKILL)
            os.close(handle)


# Speaks for a client at 192.0.2.1, and sends from another address of the guest too.
RDS_STRANGER = """
import socket, struct
control = socket.create_connection(("192.0.2.1", 19765), timeout=60)
control.settimeout(None)
take = lambda size: control.recv(size, socket.MSG_WAITALL)
port = lambda: struct.unpack("<I", take(4))[0]
control.sendall(struct.pack("<4H16I128x", 0, 4, 11, 2, 0, 0, 0, 0, 10, *[0] * 8, 3, 30, 0))
meeting = socket.create_connection(("192.0.2.1", port()))
control.sendall(take(1025))
server = ("192.0.2.1", port())
senders = [socket.socket(socket.AF_RDS, socket.SOCK_SEQPACKET) for _ in range(2)]
senders[0].bind(("192.0.2.1", 0))
senders[1].bind(("127.0.0.1", 0))
control.sendall(struct.pack("<I", senders[0].getsockname()[1]))
control.sendall(take(len("synchronization before test")))
for sender in senders[:1] * 3 + senders[1:] * 5:
    sender.sendto(bytes(10), server)
print(*struct.unpack_from("<2Q", take(256), 180))
"""
GUEST = f"""
ulimit -l 64
try() {{
    name=$1; shift
    "$@" {FABSCOPE} serve 2>$name.log & server=$!
    {FABSCOPE} bench main conf --wait-server 200 >/dev/null
    {FABSCOPE} bench main rc_bw --size 256KiB --count 4 --cm --timeout 30 --json >$name.json
    cp /proc/$server/status $name.status
    [ $name != open ] || /usr/bin/python3 stranger.py >stranger.out
    kill $server; wait $server
}}
try open
chgrp 4321 /dev/infiniband/*; chmod 660 /dev/infiniband/*
try group setpriv --bounding-set -sys_resource
chmod 600 /dev/infiniband/*
try closed
"""


def test_rdma_works_without_root_on_soft_roce(tmp_path):
    """Though the limit on locked memory is low, and whatever the modes of the device files."""
    (tmp_path / "stranger.py").write_text(RDS_STRANGER)
    command = [ROOT / "lab" / "rdma-vm", "--timeout", "600", "bash", "-c", GUEST]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    rights = {}
    for name in "open", "group", "closed":
        (result,) = results_of((tmp_path / f"{name}.json").read_text())
        assert result["status"] == "ok", result["failure"]
        assert {each["name"]: each["meaning"] for each in result["client"]["counters"]}["ack_deferred"] is None
        status = process_status(path=tmp_path / f"{name}.status")
        rights[name] = (status["Uid"][0], set(status["Groups"]), int(status["CapEff"][0], 16))
    assert rights["open"] == ("65534", set(), 0) and rights["closed"] == ("0", set(), 0)
    assert rights["group"] == ("65534", {"4321"}, CAP_IPC_LOCK)
    assert "only root can open /dev/infiniband/" in (tmp_path / "closed.log").read_text()
    assert (tmp_path / "stranger.out").read_text() == "30 3\n", "RDS counts only the client's datagrams"
