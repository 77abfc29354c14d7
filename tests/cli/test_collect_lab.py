"""`collect` in Soft-RoCE guests, beside real lldpds in network namespaces, and under a real srun."""

import json
import subprocess
from datetime import datetime

import pytest

from collected import listed, port_of, snapshots_in, unread_in
from host_model import Host
from tool import FABSCOPE, ROOT, check

pytestmark = pytest.mark.lab

GUESTS = ("gpu1", "gpu2", "gpu3")

# Each guest changes only itself, so the tests can put any of their snapshots together.
EVERY_GUEST = f"""
    set -e; PATH=$PATH:/usr/sbin
    collect() {{ {FABSCOPE} collect >$HOSTNAME.$1; }}
    until grep -q ACTIVE /sys/class/infiniband/rxe0/ports/1/state; do sleep 0.1; done
    ip link set eth0 mtu 9000
    collect healthy
    # The user may be unable to reach the checkout by its path.
    setpriv --reuid 65534 --regid 65534 --clear-groups /proc/self/fd/3 collect 3<{FABSCOPE} >$HOSTNAME.user
"""
OTHER_GUESTS = """
    ports=/sys/class/infiniband/rxe0/ports
    if [ $HOSTNAME = gpu2 ]; then
        ip link set eth0 mtu 1500
    else
        ip address del 192.0.2.3/24 dev eth0
        while grep -q ffff:c000 $ports/1/gids/1; do sleep 0.1; done
        ip address add 2001:db8:1::3/64 dev eth0 nodad
        until grep -q ^2001 $ports/1/gids/1; do sleep 0.1; done
        ip address add 192.0.2.3/24 dev eth0
        until grep -q ffff:c000 $ports/1/gids/3; do sleep 0.1; done
    fi
    collect changed
    touch $RDMA_VM_SHARED/$HOSTNAME; sleep 300
"""
FIRST_GUEST = """
    for _ in $(seq 12); do ip link set eth0 down; ip link set eth0 up; done
    ip address replace 2001:db8::1/64 dev eth0
    until grep -q ACTIVE /sys/class/infiniband/rxe0/ports/1/state; do sleep 0.1; done
    collect flapped

    ip -batch - <<END
        link add team type bond mode 802.3ad
        link add member type veth peer name other
        link set member master team
        link add link team name team.7 type vlan id 7
        address add 198.51.100.1/25 dev team
        address add 198.51.100.129/26 dev team.7 label team.7:a
        address add 2001:db8:7::1/80 dev team.7
END
    rdma link add bonded0 type rxe netdev team
    mount -t configfs none /sys/kernel/config
    mkdir /sys/kernel/config/rdma_cm/rxe0
    echo 106 >/sys/kernel/config/rdma_cm/rxe0/ports/1/default_roce_tos
    echo 'infiniband forged0: set down' >/dev/kmsg
    collect settings
    ls /sys/kernel/config/rdma_cm >configfs
    ip -json address >ip.json; dmesg --time-format iso >dmesg
    until [ -e $RDMA_VM_SHARED/gpu2 ] && [ -e $RDMA_VM_SHARED/gpu3 ]; do sleep 0.2; done
"""


@pytest.fixture(scope="module")
def guests(tmp_path_factory):
    folder = tmp_path_factory.mktemp("guests")
    command = [ROOT / "lab" / "rdma-vm", "--timeout", "400", "--hosts", ",".join(GUESTS)]
    command += ["--peer", EVERY_GUEST + OTHER_GUESTS, "bash", "-c", EVERY_GUEST + FIRST_GUEST]
    subprocess.run(command, cwd=folder, check=True)
    return folder


def snapshot(path):
    [only] = snapshots_in(path.read_text())
    return only


def check_together(folder, *names):
    return check("-", stdin=b"".join((folder / name).read_bytes() for name in names))


def faults(verdict):
    return [finding["id"] for finding in verdict["findings"] if finding["severity"] != "info"]


@pytest.mark.parametrize("run", ["healthy", "user"])
def test_healthy_guests_are_ok(guests, run):
    verdict = check_together(guests, *(f"{name}.{run}" for name in GUESTS))
    assert (verdict["status"], verdict["coverage"]["examined"]["local_ports"]) == ("ok", 3)


def test_a_user_is_told_what_needs_root(guests):
    root, user = snapshot(guests / "gpu2.healthy"), snapshot(guests / "gpu2.user")
    assert unread_in(root).keys() == {"neighbours"}
    assert "CAP_NET_ADMIN" in unread_in(user)["modules"] and "CAP_SYSLOG" in unread_in(user)["kernel-log"]
    for each in root, user:
        assert listed(port_of(each, "rxe0"), "addresses") == ["192.0.2.2/24", "2001:db8::2/64"]


@pytest.mark.parametrize("odd, topic", [("gpu2", "mtu"), ("gpu3", "gid-index")])
def test_only_the_odd_guest_is_named(guests, odd, topic):
    verdict = check_together(guests, *(f"{name}.{'changed' if name == odd else 'healthy'}" for name in GUESTS))
    assert faults(verdict) == [f"host-config/{odd}/rxe0:1/{topic}"]


def test_two_snapshots_give_increases(guests):
    assert faults(check_together(guests, "gpu1.healthy", "gpu1.user")) == []
    assert faults(check_together(guests, "gpu1.user", "gpu1.flapped")) == ["link-flapping/gpu1/rxe0:1"]


def test_settings_are_those_that_ip_shows(guests):
    host = snapshot(guests / "gpu1.settings")
    shown = [
        f"{address['local']}/{address['prefixlen']}"
        for link in json.loads((guests / "ip.json").read_text())
        for address in link["addr_info"]
        if link["ifname"].startswith("team") and address["scope"] == "global"
    ]
    bonded = port_of(host, "bonded0")
    assert len(shown) == 3 and sorted(listed(bonded, "addresses")) == sorted(shown)
    assert bonded["bond_mode"] == "802.3ad"
    assert port_of(host, "rxe0")["qos"] == {"cm_traffic_class": 106}
    assert (guests / "configfs").read_text().split() == ["rxe0"]


def test_the_kernel_log_is_dmesgs_lines_about_adapters(guests):
    def dated(lines):
        return [(datetime.fromisoformat(line[:32]).timestamp(), line[33:]) for line in lines]

    ours = dated(listed(snapshot(guests / "gpu1.settings"), "kernel_log"))
    shown = (guests / "dmesg").read_text().splitlines()
    assert any("forged0" in line for line in shown)
    theirs = dated(line for line in shown if ": set " in line and "infiniband" in line and "forged0" not in line)
    assert len(ours) > 12 and [text for _, text in ours] == [text for _, text in theirs]
    assert [time for time, _ in ours] == pytest.approx([time for time, _ in theirs], abs=2, rel=0)


# Namespaces have no RDMA devices, so each host gets a made-up /sys whose interfaces are its real ones.
RAILS = f"""
    set -e
    peers={ROOT}/build/peers/usr
    export PATH=$PWD/bin:$PATH:/usr/sbin LD_LIBRARY_PATH=$(echo $peers/lib/*-linux-gnu)
    mount -t tmpfs tmpfs /run
    mkdir bin
    printf '#!/bin/sh\\nexec %s -u /run/$NODE.socket "$@"\\n' $peers/sbin/lldpcli >bin/lldpcli; chmod +x bin/lldpcli
    echo '_lldpd:x:900:900::/:/bin/false' >/run/passwd; mount --bind /run/passwd /etc/passwd
    echo '_lldpd:x:900:' >/run/group; mount --bind /run/group /etc/group
    hosts='gpu1 gpu2 gpu3 gpu4 gpu5'
    for node in leaf1 leaf2 $hosts; do ip netns add $node; done
    for host in $hosts; do
        for rail in 1 2; do
            leaf=leaf$rail port=swp${{host#gpu}}
            if [ $host = gpu5 ]; then leaf=leaf$((3 - rail)); fi
            ip link add en${{rail}}f0p1 netns $host type veth peer name $port netns $leaf
            ip -n $host link set en${{rail}}f0p1 up; ip -n $leaf link set $port up
        done
    done
    collect() {{
        NODE=$1 nsenter --net=/run/netns/$1 unshare --mount \\
            sh -c 'mount --bind $0/sys /sys && exec {FABSCOPE} collect --name $0' $1
    }}
    collect gpu1 >stopped
    for node in leaf1 leaf2 $hosts; do
        printf 'configure %s\\n' "system hostname $node" 'lldp tx-interval 1' 'lldp tx-hold 100' >$node.conf
        if [ $node = leaf1 ]; then echo 'configure lldp portidsubtype ifname' >>$node.conf; fi
        ip netns exec $node $peers/sbin/lldpd -d -u /run/$node.socket -L $peers/sbin/lldpcli -O $node.conf 2>$node.log &
    done
    for host in $hosts; do
        until [ "$(NODE=$host lldpcli -f keyvalue show neighbors 2>&1 | grep -c chassis.name=leaf)" = 2 ]; do
            sleep 0.2
        done
        collect $host >$host.jsonl
    done
"""


def test_rails_on_the_wrong_leaf_by_real_lldp(tmp_path):
    hosts = [f"gpu{number}" for number in range(1, 6)]
    for number, name in enumerate(hosts, 1):
        for rail, adapter in enumerate(Host(tmp_path / name).rails(2, ethernet=True, packets=1000), 1):
            adapter.port.address = f"::ffff:10.0.{rail}.{number}"
            adapter.port.set_gids(True)
            (adapter.folder / "node_guid").write_text(f"0200:0000:{number:04}:{rail:04}")
            (adapter.folder / "sys_image_guid").write_text(f"0200:0000:{number:04}:{rail:04}")
    lab = ["timeout", "--signal=KILL", "90", "unshare", "--net", "--mount", "--pid", "--fork", "--kill-child"]
    subprocess.run([*lab, "--mount-proc", "bash", "-c", RAILS], cwd=tmp_path, check=True)

    assert unread_in(snapshot(tmp_path / "stopped"))["neighbours"] == "lldpd is not running"
    second = snapshot(tmp_path / "gpu2.jsonl")
    for adapter, leaf in ("mlx5_0", "leaf1"), ("mlx5_1", "leaf2"):
        assert listed(port_of(second, adapter), "neighbours") == [{"system": leaf, "port": "swp2"}]

    def miswired(names):
        verdict = check_together(tmp_path, *(f"{name}.jsonl" for name in names))
        return [finding for finding in verdict["findings"] if finding["kind"] == "link-miswired"]

    assert miswired(hosts[:4]) == []
    assert {host for finding in miswired(hosts) for host in finding["hosts"]} == {"gpu5"}


def test_the_output_of_sruns_tasks_can_interleave(tmp_path):
    Host(tmp_path).rails(8, packets=1000)
    task = f'exec {FABSCOPE} collect --sysfs sys --name "$SLURMD_NODENAME-$SLURM_LOCALID"'
    script = f"srun -N 4 -n 16 sh -c '{task}' >plain && srun --label -N 4 -n 16 sh -c '{task}' >labelled"
    subprocess.run([ROOT / "lab" / "slurm", "sh", "-c", script], cwd=tmp_path, check=True)
    assert [len(each["adapters"]) for each in snapshots_in((tmp_path / "plain").read_text())] == [8] * 16
    for name in "plain", "labelled":
        assert check(tmp_path / name)["coverage"]["examined"]["local_ports"] == 8 * 16
