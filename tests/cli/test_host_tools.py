"""`check` on what a host's tools printed, and on sosreports."""

import json
import random
import tarfile

import pytest
from host_tools import (DOWN, GUID, ethtool_module, ethtool_statistics, ibstat, ibstatus, ibv_devinfo, lspci, mlxlink,
                        mlxlink_amber,
                        mlxlink_json, perfquery, rails, samples)
from tool import check, findings, run


@pytest.fixture
def folder(tmp_path):
    def write(files):
        top = tmp_path / "files"
        for name, text in files.items():
            (top / name).parent.mkdir(parents=True, exist_ok=True)
            (top / name).write_text(text)
        return top

    return write


def of_text(text, *options):
    return check("-", *options, stdin=text.encode())


def ids(verdict):
    return sorted(finding["id"] for finding in verdict["findings"] if finding["severity"] != "info")


def ports(verdict):
    return verdict["coverage"]["examined"]["local_ports"]


def prefixed(host, text):
    return "".join(f"{host}: {line}\n" for line in text.splitlines())


@pytest.mark.parametrize("name", samples())
def test_a_file_is_read_however_it_was_saved(name, folder):
    text = samples()[name]
    plain = of_text(text)
    assert plain["status"] != "unknown"
    forms = [text.replace("\n", "\r\n"), text.expandtabs(), f"Notes on the host\n\n$ sudo the-tool\n{text}$ \n",
             "".join(f"\x1b[32m{line}\x1b[0m\n" for line in text.splitlines())]
    for form in forms + [prefixed("gpu07", text)] * (name != "session"):
        verdict = of_text(form)
        assert (verdict["status"], findings(verdict)) == (plain["status"], findings(plain))
        assert verdict["coverage"]["examined"] == plain["coverage"]["examined"]
    assert check(folder({"any name": text}))["coverage"]["examined"] == plain["coverage"]["examined"]


@pytest.mark.parametrize(
    "text, end",
    [(ibstat(), "\tPort 1"), (ibstat(), "\t\tRate"), (ibstatus(), "\trate"), (ibv_devinfo(), "\t\tport:"),
     (ibv_devinfo(verbose=True), "\t\t\tactive_width"), (mlxlink(), "Supported"), (mlxlink(), "Rx Power"),
     (mlxlink(), "Link Down"), (mlxlink_json(), '"Supported'), (ethtool_statistics(), " 0\n"),
     (mlxlink_json(), '"Operational'),
     (ethtool_module(), "\tLaser rx power low"), (lspci(), "\tKernel driver in use: mlx5"), (perfquery(), "PortXmit")],
    ids=lambda text: text.split()[0],
)
def test_a_cut_file_has_its_line_named(text, end):
    cut = text[:text.index(end)]
    verdict = of_text(cut)
    assert verdict["status"] == "unknown" and not verdict["findings"]
    assert f"line {len(cut.rstrip().splitlines())}: " in json.dumps(verdict["coverage"])


def test_a_masked_value_is_named_and_the_rest_is_read():
    text = rails(down=[2]).replace(f"Node GUID: {GUID:#018x}", "Node GUID: 0xsecret")
    verdict = of_text(text)
    assert ids(verdict) == ["port-down/host/mlx5_2:1"]
    assert "line 6: 'Node GUID'" in json.dumps(verdict) and "secret" not in json.dumps(verdict)


@pytest.mark.parametrize("text", [rails(), ibstatus(0) + ibstatus(1), ibv_devinfo(0) + ibv_devinfo(1)], ids=range(3))
@pytest.mark.parametrize("name", ["mlx5_0", "mlx5_1"])
def test_an_adapter_without_its_first_line_is_not_passed_over(text, name):
    verdict = of_text("".join(line for line in text.splitlines(True) if name not in line))
    assert verdict["status"] == "unknown" and "names the adapter is missing" in json.dumps(verdict)


def test_damage_never_crashes():
    chance = random.Random(1)
    for text in samples().values():
        for _ in range(6):
            at = chance.randrange(len(text))
            damaged = text[:at] + chance.choice(["", "\n", ":", "9" * 30, "[", "'"]) + text[at + chance.randrange(40):]
            assert run("check", "-", stdin=damaged.encode()).returncode in range(4)


def test_a_manual_that_quotes_a_tool_is_not_evidence(folder):
    prose = "To see the state of the adapters on a machine, run the tool and read what it prints below.\n" * 5
    verdict = check(folder({"README": prose + ibstat(**DOWN) + prose, "ibstat.txt": rails(host=1)}))
    assert verdict["status"] == "ok" and verdict["coverage"]["examined"]["unknown_files"] == 1


@pytest.mark.parametrize(
    "text, expected",
    [
        (rails(), []),
        (rails(down=[1]), ["critical port-down"]),
        (ibstat(state="Initializing", manager=0), ["critical subnet-manager"]),
        (rails() + "ibpanic: [7] main: stat of IB device 'mlx5_4' failed: No such file\n", ["critical no-response"]),
        (rails() + ibstat(4, rate=200), ["warning link-degraded"]),
        (rails() + ibstat(4, rate=56, manager=9), ["info link-degraded"]),
        (ibstat(rate=10), ["warning link-degraded"]),
        (ibstat(rate=10, layer="Ethernet"), []),
        ("".join(ibstat(2 * n) + ibstat(2 * n + 1, GUID + 32 * n + 1, card=GUID + 32 * n, **DOWN) for n in range(4)),
         ["info port-down"]),
        (rails() + "".join(ibstat(n, model="MT4126", **(DOWN if n == 4 else {})) for n in range(4, 9)), []),
        (ibstatus(0) + ibstatus(1) + ibstatus(2, is_up=False), ["warning port-down"]),
        (ibstatus(0) + ibstatus(1, is_up=False, guid=GUID + 1), ["info port-down"]),
        (ibv_devinfo(0, True) + ibv_devinfo(1, True) + ibv_devinfo(2, True, width="2X (16)"),
         ["warning link-degraded"]),
        (ibv_devinfo(0, layer="Ethernet") + ibv_devinfo(1, layer="Ethernet", mtu="1024 (3)"), ["info host-config"]),
        (mlxlink(), []),
        (mlxlink(state="Polling", opcode=57, advice="signal not detected"), ["critical port-down"]),
        (mlxlink_json(indent=None, state="Polling", opcode=57), ["critical port-down"]),
        (ethtool_module("CMIS"), []),
        (lspci(), []),
        (lspci(card=(32, 8)), ["warning host-config"]),
        (lspci(uplink=(8, 16)), ["warning host-config"]),
        (lspci(card=(16, 16), slot=(16, 16)), ["info host-config"]),
        (lspci().replace("[15b3:1021]", "[15b3:1021] (rev ff)"), ["critical no-response"]),
        (ethtool_statistics(downs=2, rx_errors=1), ["info link-errors"]),
        (ethtool_statistics(crc=700), ["info link-errors"]),
        (ethtool_statistics(crc=800), ["warning link-errors"]),
        (ethtool_statistics(crc=99, frames=1000), ["info link-errors"]),
        (ethtool_statistics(**{"port.rx_crc_errors": 10**6}), ["warning link-errors"]),
        (ethtool_statistics(**{"rx_crc_errors.nic": 10**6}), ["warning link-errors"]),
        (mlxlink(downs=4), ["info link-errors"]),
        (mlxlink(downs=5), ["warning link-flapping"]),
        (mlxlink(recoveries=9), ["info link-errors"]),
        (mlxlink(recoveries=10), ["warning link-errors"]),
    ],
    ids=lambda value: "" if isinstance(value, str) else " ".join(value),
)
def test_findings(text, expected):
    verdict = of_text(text)
    assert findings(verdict) == expected and verdict["status"] != "unknown"


def test_the_narrow_bridge_is_named():
    assert "at the bridge 0000:16:00.0" in of_text(lspci(uplink=(8, 16)))["findings"][0]["summary"]


def test_lspci_without_root_is_not_checked():
    verdict = of_text(lspci(is_root=False))
    assert verdict["status"] == "unknown" and "only to root" in json.dumps(verdict["coverage"]["skipped"])
    assert of_text(ibstat() + lspci(is_root=False))["status"] == "ok"


def test_link_downs_that_the_rails_share_are_no_fault():
    def host(*counts):
        return of_text("".join(f"$ mlxlink -d mlx5_{n} -c\n{mlxlink(downs=c)}" for n, c in enumerate(counts)))

    assert findings(host(30, 31, 30, 32)) == ["info link-errors"]
    assert ids(host(30, 90, 30, 32)) == ["link-flapping/host/mlx5_1:1"]


def test_expect_and_device_apply():
    assert of_text(rails(), "--expect", "4x400G")["status"] == "ok"
    assert of_text(rails(), "--expect", "8x400G")["status"] == "critical"
    assert of_text(mlxlink(), "--expect", "8x400G")["status"] == "unknown"
    assert of_text(rails(down=[1]), "--device", "mlx5_0")["status"] == "ok"


HOSTS = {"gpu01": rails(1), "gpu02": rails(2, down=[3]), "gpu03": rails(3)}


@pytest.mark.parametrize(
    "files",
    [
        {f"{host}.txt": text for host, text in HOSTS.items()},
        {f"ibstat_{host}.out": text for host, text in HOSTS.items()},
        {f"{host}/ibstat.txt": text for host, text in HOSTS.items()},
        {"all": "".join(sorted((prefixed(*item) for item in HOSTS.items())))},
        {"all": "".join(map("".join, zip(*(prefixed(*item).splitlines(True) for item in HOSTS.items()))))},
        {"all": "".join(f"---------------\n{host}\n---------------\n{text}" for host, text in HOSTS.items())},
        {"all": "".join(f"=== {host} ===\n{text}" for host, text in HOSTS.items())},
        {"all": "".join(f"[root@{host} ~]# ibstat\n{text}" for host, text in HOSTS.items())},
        {"all": "".join(f"me@login:~$ ssh {host} ibstat\n{text}" for host, text in HOSTS.items())},
    ],
    ids="files prefixed-files folders pdsh interleaved dshbak headings prompts ssh".split(),
)
def test_many_hosts_stay_apart(files, folder):
    verdict = check(folder(files))
    assert ids(verdict) == ["port-down/gpu02/mlx5_3:1"] and ports(verdict) == 12


def test_hosts_without_names_stay_apart(folder):
    assert ports(of_text("".join(HOSTS.values()))) == 12
    down = "$ mlxlink -d mlx5_0\n" + mlxlink(state="Polling")
    verdict = check(folder({"left.txt": down, "right.txt": down, "well.txt": "$ mlxlink -d mlx5_0\n" + mlxlink()}))
    assert len(set(ids(verdict))) == 2 and ports(verdict) == 3


def test_a_host_that_pdsh_could_not_ask_is_named():
    verdict = of_text("gpu02: bash: ibstat: command not found\n" + prefixed("gpu01", rails()))
    assert verdict["status"] == "unknown" and "gpu02 gave no output" in json.dumps(verdict)


def test_the_files_of_one_host_join(folder):
    files = {
        "ibstat.txt": rails(),
        "ibstatus.txt": "".join(ibstatus(n) for n in range(4)),
        "elsewhere/devices.txt": "".join(ibv_devinfo(n) for n in range(4)),
        "ibdev2netdev.txt": "0000:18:00.0 mlx5_2 (MT4129 - EX) Card fw 28.40.1000 port 1 (ACTIVE) ==> ib2 (Up)\n",
        "lspci-vvv.txt": lspci(card=(32, 8)),
        "mlxlink_mlx5_1.json": mlxlink_json(downs=40),
        "ethtool_-m_ib2": ethtool_module(),
    }
    verdict = check(folder(files))
    assert ids(verdict) == ["host-config/host/mlx5_2:1/pcie", "link-flapping/host/mlx5_1:1"]
    assert ports(verdict) == 4 == verdict["coverage"]["examined"]["local_adapters"]


def test_mlxlink_does_not_hide_that_no_manager_runs(folder):
    files = {"ibstat.txt": ibstat(state="Initializing"), "mlxlink.txt": mlxlink()}
    verdict = check(folder(files))
    assert findings(verdict) == ["critical subnet-manager"] and ports(verdict) == 1


def test_the_later_reading_stands(folder):
    top = folder({"fixed/before.txt": rails(down=[1]), "fixed/after.txt": rails(),
                  "lost/before.txt": rails(), "lost/after.txt": rails(count=3),
                  "unordered/a.txt": rails(down=[1]), "unordered/b.txt": rails()})
    assert check(top / "fixed")["status"] == "ok" and ports(check(top / "fixed")) == 4
    assert "mlx5_3:1 no longer exists" in check(top / "lost")["findings"][0]["summary"]
    assert check(top / "unordered")["status"] == "unknown"
    assert check(top / "unordered/a.txt", top / "unordered/b.txt")["status"] == "ok"


def test_two_readings_give_increases(folder):
    def counters(first, second):
        return check(folder({"e/gpu07-eth0-2027-01-29T1400.txt": ethtool_statistics(crc=first, frames=10**13),
                             "e/gpu07-eth0-2027-01-29T1410.txt": ethtool_statistics(crc=second, frames=10**13)}) / "e")

    assert counters(90000, 90000)["status"] == "ok"
    rising = counters(0, 90000)
    assert ids(rising) == ["link-errors/gpu07/eth0:1"] and ports(rising) == 1
    assert "increased by 90,000 in 10.0 min" in json.dumps(rising)
    verdict = of_text(mlxlink(minutes=100000, downs=1) + mlxlink(minutes=100010, downs=5))
    assert findings(verdict) == ["warning link-flapping"] and ports(verdict) == 1


def fabric_of(guids):
    switch = "".join(f'[{n + 1}]\t"H-{guid:016x}"[1]({guid:x})\t\t# "gpu0{n + 1} mlx5_0" lid {n + 2} 4xNDR\n'
                     for n, guid in enumerate(guids))
    hosts = "".join(f'\ncaguid={guid:#x}\nCa\t1 "H-{guid:016x}"\t\t# "gpu0{n + 1} mlx5_0"\n[1]({guid:x})\t'
                    f'"S-00000000000000a0"[{n + 1}]\t\t# lid {n + 2} lmc 0 "leaf1" lid 1 4xNDR\n'
                    for n, guid in enumerate(guids))
    return f'switchguid=0xa0(a0)\nSwitch\t8 "S-00000000000000a0"\t\t# "leaf1" base port 0 lid 1 lmc 0\n{switch}{hosts}'


def test_a_down_port_and_its_missing_cable_are_one_finding(folder):
    guids = [GUID + 256 * n for n in range(4)]
    top = folder({"before": fabric_of(guids), "now/fabric": fabric_of(guids[:3]), "now/node9.txt": rails(3, [0], 1)})
    verdict = check(top / "now", "--baseline", top / "before")
    [finding] = [finding for finding in verdict["findings"] if finding["severity"] != "info"]
    assert finding["hosts"] == ["gpu04"] and "leaf1" in json.dumps(finding) and "Polling" in json.dumps(finding)


def sosreport(date="Fri Jan 29 14:05:09 UTC 2027", symbols=60000, crc=0):
    roce = 0xB83FD20300112230
    adapter = "sys/class/infiniband/mlx5_0"
    files = {
        "version.txt": "sosreport: 4.7.0\n",
        "sos_commands/host/hostname": "gpu07.example.org\n",
        "sos_commands/host/uptime": " 14:05:09 up 2 days,  3:04,  1 user,  load average: 0.1, 0.1, 0.1\n",
        "sos_commands/date/date": date + "\n",
        "sos_commands/infiniband/ibstat": rails(count=2) + ibstat(2, roce, layer="Ethernet", rate=100, model="MT4125"),
        "sos_commands/infiniband/ibv_devinfo_-v": ibv_devinfo(0, True) + ibv_devinfo(1, True),
        "sos_commands/infiniband/ibhosts": 'Ca\t: 0x0002c90300a00000 ports 1 "gpu07 mlx5_0"\n',
        "sos_commands/infiniband/perfquery_-C_mlx5_1_-P_1": perfquery(11, symbols),
        "sos_commands/infiniband/iblinkinfo_-C_mlx5_0_-P_1": "ibwarn: [7] mad_rpc_open_port: can't open UMAD port\n",
        "sos_commands/networking/ip_-d_address": "2: data0: <BROADCAST,UP> mtu 9000 qdisc mq state UP\n"
                                                 "    link/ether b8:3f:d2:11:22:30 brd ff:ff:ff:ff:ff:ff\n",
        "sos_commands/networking/ethtool_-S_data0": ethtool_statistics(crc=crc, frames=10**14),
        "sos_commands/networking/ethtool_-S_eno1": "NIC statistics:\n  rx_packets: 9000\n  rx_crc_errors: 5000\n",
        "sos_commands/mellanox_firmware/mstlink_-d_0000:31:00.1": mlxlink(state="Polling"),
        "sos_commands/pci/lspci_-nnvv": lspci(),
        "etc/slurm/topology.conf": "SwitchName=leaf1 Nodes=gpu[01-08]\n",
        "var/tmp/old-ibstat": rails(5, down=[0]),
        "var/log/messages.gz": "\x1f",
        f"{adapter}/node_guid": "0002:c903:00a0:0000\n",
        f"{adapter}/ports/1/state": "4: ACTIVE\n",
        "sys/class/infiniband/mlx5_1/node_guid": "0002:c903:00a0:0010\n",
    }
    return files


def under(top, files):
    return {f"{top}/{name}": text for name, text in files.items()}


@pytest.mark.parametrize("form", ["directory", "parent", "archive", "archive of its inside"])
def test_a_sosreport_is_one_host(form, folder, tmp_path):
    top = folder(under("report", sosreport()))
    path = {"directory": top / "report", "parent": top}.get(form, tmp_path / "report.tar.xz")
    if "archive" in form:
        with tarfile.open(path, "w:xz") as archive:
            archive.add(top / "report", "report" if form == "archive" else ".")
    verdict = check(path)
    assert ids(verdict) == ["link-errors/gpu07/mlx5_1:1"] and "in 2.13 days" in json.dumps(verdict)
    assert ports(verdict) == 3 == verdict["coverage"]["examined"]["local_adapters"]


def test_a_fabric_in_a_sosreport_counts(folder):
    files = {**sosreport(symbols=0), "sos_commands/infiniband/ibnetdiscover": fabric_of([GUID + 4096, GUID + 8192])}
    assert check(folder(files))["coverage"]["examined"]["switches"] == 1


def test_two_sosreports_of_one_host_give_increases(folder):
    later = sosreport("Fri Jan 29 14:35:09 UTC 2027", symbols=0, crc=5000)
    verdict = check(folder({**under("b", sosreport(symbols=0)), **under("a", later)}))
    assert ids(verdict) == ["link-errors/gpu07/mlx5_2:1"] and ports(verdict) == 3
    assert "increased by 5,000 in 30.0 min" in json.dumps(verdict)


def test_mlxlinks_amber_table_says_why_a_link_last_went_down(tmp_path):
    def verdict_on(**cells):
        (tmp_path / "amber.csv").write_text(mlxlink_amber(cells))
        return check(tmp_path)

    sound = verdict_on()
    assert (sound["status"], sound["findings"], sound["coverage"]["examined"]["bit_error_rates"]) == ("ok", [], 1)
    assert verdict_on(local_reason_opcode="Down_by_management_command")["findings"] == []
    assert findings(verdict_on(local_reason_opcode="Hi_BER")) == ["info link-wear"]
    flapping = verdict_on(local_reason_opcode="Alignment_loss", Link_Down="40")
    assert findings(flapping) == ["warning link-flapping"] and "lost its lock" in json.dumps(flapping)
    assert findings(verdict_on(Symbol_BER="3E-11", Effective_BER="3E-11")) == ["warning link-errors"]
    cut = run("check", "-", stdin=mlxlink_amber({}, {}).encode()[:-60])
    assert cut.returncode == 3 and "line 3" in cut.stderr
