"""`query` on made-up replies, and on InfiniBand under the real subnet manager."""

import json
import os
import re
import struct

import ib_lab
import pytest
from fake_executive import Executive, reply, serving
from tool import BUILD, run, validate

GID = bytes.fromhex("fe800000000000000011750101000002")


def query(*arguments, status=0, **options):
    result = run("query", "--json", *arguments, **options)
    assert result.returncode == status, result.stderr
    return validate(json.loads(result.stdout), "query")


def decoded(kind, *records):
    with Executive(serving(*records)) as executive:
        return query(kind, *executive.fe)["records"]


def test_a_full_link_down_log_comes_oldest_first():
    ring = [(105, 49), (106, 49), (107, 35), (100, 39), (101, 2), (102, 3), (103, 1), (104, 0)]
    record = bytes(250) + b"".join(struct.pack(">6xBBQ", 36, reason, time) for time, reason in ring)
    log = decoded("port", record)[0]["link_down_log"]
    assert [entry["time"] for entry in log] == [f"1970-01-01T00:01:4{second}Z" for second in range(8)]
    assert log[0] == {"time": log[0]["time"], "reason": "bounced by the manager", "neighbor_reason": "neighbor unknown"}
    assert [entry["reason"] for entry in log[3:6]] == ["0x1", None, "disconnected"]


def test_a_quarantined_node_gives_its_reasons_and_claims():
    record = struct.pack(">IB3xQQ64s44xI64sQQ", 4, 7, 0xA, 0xB, b"impostor", 0x45, b"node7", 0xC, 0xD)
    (node,) = decoded("quarantine", record)
    assert node["reasons"] == ["spoofed GUID or type", "unexpected description", "MTU too small"]
    assert (node["trusted_lid"], node["trusted_port"], node["node_guid"]) == (4, 7, "0x000000000000000b")
    assert (node["claimed"]["description"], node["expected"]["description"]) == ("impostor", "node7")


def test_a_service_in_omni_paths_own_format():
    record = struct.pack(">QIH2x16sI4x16s64s16B8H4I2Q", 0x11, 0x10002, 0xFFFF, GID, 60, b"k" * 16, b"pm", *range(30))
    assert decoded("opa-service", record) == [
        {
            "service_id": "0x0000000000000011",
            "name": "pm",
            "gid": "fe80::11:7501:100:2",
            "lid": 0x10002,
            "pkey": 0xFFFF,
            "lease_seconds": 60,
            "key": "6b" * 16,
            "data8": list(range(16)),
            "data16": list(range(16, 24)),
            "data32": [24, 25, 26, 27],
            "data64": ["0x000000000000001c", "0x000000000000001d"],
        }
    ]


def test_a_multicast_member_in_omni_paths_own_format():
    mgid = bytes.fromhex("ff12401b8001000000000000ffffffff")
    numbers = (0xB1B, 0x87, 3, 0x8001, 0x8C, 0x82, 17 << 27 | 9, 0x25, 0x80, 0xF0000001)
    assert decoded("opa-mcmember", struct.pack(">16s16sI2xBBHBBIBB2xI", mgid, GID, *numbers)) == [
        {
            "mgid": "ff12:401b:8001::ffff:ffff",
            "mlid": 0xF0000001,
            "port_gid": "fe80::11:7501:100:2",
            "join_state": ["full", "send-only"],
            "pkey": 0x8001,
            "qkey": 0xB1B,
            "sl": 17,
            "mtu_bytes": 10240,
            "bits_per_second": 50_000_000_000,
            "packet_life_ns": 16384,
            "hop_limit": 9,
            "traffic_class": 3,
            "scope": 2,
            "proxy_join": True,
        }
    ]


@pytest.mark.parametrize(
    "changes, meters",
    [({0: 0x11, 18: 3, 19: 0xA0}, 3), ({0: 0x11, 18: 50, 2: 0x0C}, None), ({0: 0x18, 74: 15, 75: 0x23}, 1.5)],
)
def test_a_cables_halves_are_joined_in_either_order(changes, meters):
    page = bytearray(128)
    for offset, value in changes.items():
        page[offset] = value
    serial = 68 if page[0] == 0x11 else 38
    page[serial : serial + 16] = b"SN 42".ljust(16)
    halves = [struct.pack(">IBBH", 7, 1, 126, (128 + at) << 4 | 4) + page[at : at + 64] for at in (64, 0)]
    (cable,) = decoded("cable", *halves)
    assert (cable["lid"], cable["serial_number"], cable["length_meters"]) == (7, "SN 42", meters)


@pytest.mark.parametrize(
    "arguments, words",
    [
        ("", "name a type"),
        ("nonsense", "no type of record"),
        ("link --name x", "--name does not apply to link, which takes --node, --lid, --port"),
        ("port --port 256", "too large"),
        ("node --node a --lid 1", "not both"),
        ("node --fields colour", "no field 'colour'; it has lid, description"),
        ("path", "needs --from"),
        ("trace --from 1", "needs --to"),
        ("pa-counters --node 1", "needs --node and --port"),
        ("pa-focus --focus all", "not one of utilization"),
        ("node --back 1", "not of one image"),
        ("pa-image --at someday", "give a time such as"),
        ("node --device mlx5_0", "not both"),
        ("node --tls-cert a.pem", "needs --tls-ca"),
    ],
)
def test_bad_usage_is_explained_and_nothing_is_asked(arguments, words):
    with Executive(serving()) as executive:
        result = run("query", *arguments.split(), *executive.fe)
    assert (result.returncode, result.stdout, executive.requests) == (2, "", []) and words in result.stderr


@pytest.mark.parametrize("host", ["node1", "node1.example.org"])
def test_an_ambiguous_name_lists_the_choices(host):
    names = [f"{host} hfi1_{port}".encode() for port in (0, 1)]
    nodes = [struct.pack(">I20xQ20x64s", lid, 0xA0 + lid, name) for lid, name in enumerate(names, 1)]
    with Executive(serving(*nodes)) as executive:
        result = run("query", "port", "--node", "node1", *executive.fe)
    assert result.returncode == 1 and f"0x00000000000000a1 ({host} hfi1_0), 0x00000000000000a2" in result.stderr


def joined_nodes(count):
    """NodeRecords as Linux delivers them: the first segment's headers, then the data of all."""
    records = [struct.pack(">H14xQ20x64s", lid, lid, b"n%d" % lid) for lid in range(1, count + 1)]
    mad = bytearray(reply(bytes([1, 3, 2, 0x12]) + bytes(12) + b"\0\x11" + bytes(6), records))
    data = len(mad) - 56
    segments = -(-data // 200)
    mad[24:36] = struct.pack(">BBBxII", 1, 1, 7 if segments == 1 else 3, 1, data + 20 * segments)
    return bytes(mad)


def with_fake_sa(tmp_path, mad):
    (tmp_path / "reply").write_bytes(mad)
    return {**os.environ, "LD_PRELOAD": str(BUILD / "lib" / "fake_sa.so"), "FAKE_SA_REPLY": str(tmp_path / "reply")}


@pytest.mark.parametrize("count", [1, 2, 25, 12_000])
def test_a_table_of_many_mads_is_read_whole(tmp_path, count):
    document = query("desc", env=with_fake_sa(tmp_path, joined_nodes(count)))
    assert document["fabric"] == "infiniband" and document["complete"]
    assert document["records"] == [{"description": f"n{lid}"} for lid in range(1, count + 1)]


def test_a_port_of_several_planes_sends_each_class_through_its_own_device(tmp_path):
    env = {**with_fake_sa(tmp_path, joined_nodes(25)), "FAKE_SA_PLANES": "1"}
    assert len(query("desc", env=env)["records"]) == 25
    directed_reply = struct.pack(">4BH10xH46x", 1, 0x81, 1, 0x81, 0x8000, 0x11)
    node_info = struct.pack(">4B8xQQ8xB", 1, 1, 1, 1, 0xABC, 0xABD, 1)
    with_fake_sa(tmp_path, (directed_reply + node_info).ljust(256, b"\0"))
    found = run("topo", "--json", "--device", "mlx5_0", "--timeout", "1ms", "--retries", 0, env=env).stdout
    assert "0x0000000000000abc" in found


@pytest.mark.parametrize("kept, whole", [(256, 1), (56 + 25 * 112, 25), (56 + 30 * 112 + 5, 30), (56, 0)])
def test_a_table_that_lost_its_end_is_reported_with_what_came(tmp_path, kept, whole):
    env = with_fake_sa(tmp_path, joined_nodes(50)[:kept])
    document = query("node", status=1, env=env)
    assert not document["complete"] and len(document["records"]) == whole
    assert f"cut short after {whole} record" in run("query", "node", env=env).stderr


@pytest.fixture(scope="module")
def infiniband(tmp_path_factory):
    with ib_lab.fabric(tmp_path_factory.mktemp("ib"), ib_lab.fat_tree(40), opensm="-Q") as fabric:
        yield fabric


def saquery_values(text):
    """Its "name.....value" lines."""
    return {
        name.strip().rstrip(":"): value.strip() for name, value in re.findall(r"^\s*([^.\n]+)\.{2,}(.*)$", text, re.M)
    }


# Our arguments, saquery's, and our name for each of its fields.
SAME_AS_SAQUERY = {
    "node --node 41": (
        "NR 41",
        dict(
            lid="lid",
            port_count="num_ports",
            node_guid="node_guid",
            port_guid="port_guid",
            system_guid="sys_guid",
            partition_cap="partition_cap",
            vendor_id="vendor_id",
            description="NodeDescription",
        ),
    ),
    "port --node 41 --port 2": (
        "PIR 41/2",
        dict(
            lid="EndPortLid",
            port="PortNum",
            local_port="LocalPort",
            capability_mask="CapMask",
            vl_arbitration_high_cap="VLArbHighCap",
            hoq_life="HoqLife",
            lmc="LMC",
        ),
    ),
    "link --node 41 --port 20": (
        "LR 41/20",
        dict(from_lid="FromLID", from_port="FromPort", to_lid="ToLID", to_port="ToPort"),
    ),
    "path --from 2 --to 39": (
        "--src-to-dst 2:39",
        dict(
            source_lid="slid", destination_lid="dlid", pkey="pkey", sl="sl", source_gid="sgid", destination_gid="dgid"
        ),
    ),
    "switch --node 41": (
        "SWIR 41",
        dict(
            linear_fdb_cap="LinearFDBCap",
            linear_fdb_top="LinearFDBTop",
            multicast_fdb_cap="MulticastFDBCap",
            partition_enforcement_cap="PartitionEnforcementCap",
        ),
    ),
    "sm": ("SMIR", dict(lid="LID", port_guid="GUID", priority="Priority")),
    "multicast": ("MCMR", dict(mgid="MGID", mlid="mlid", qkey="qkey", pkey="pkey", scope="Scope")),
    "classportinfo": (
        "-c",
        dict(class_version="Class version", capability_mask="Capability mask", capability_mask2="Capability mask 2"),
    ),
}


def number_or_text(value):
    try:
        return int(str(value), 0)
    except ValueError:
        return value


@pytest.mark.lab
@pytest.mark.parametrize("arguments", SAME_AS_SAQUERY)
def test_infiniband_records_equal_saquerys(infiniband, arguments):
    theirs, names = SAME_AS_SAQUERY[arguments]
    expected = saquery_values(infiniband.peer("saquery", *theirs.split()))
    (record,) = query(*arguments.split(), **infiniband.client)["records"]
    assert {name: number_or_text(record[name]) for name in names} == {
        name: number_or_text(expected[theirs]) for name, theirs in names.items()
    }


@pytest.mark.lab
def test_infiniband_tables_equal_saquerys(infiniband):
    def ours(arguments):
        return query(*arguments.split(), **infiniband.client)["records"][0]

    routes = re.findall(r"^\s+(\d+)\t(\d+)$", infiniband.peer("saquery", "LFTR", "41/0"), re.M)
    assert ours("lft --node 41 --block 0")["ports"] == [int(port) for _, port in routes]
    keys = re.findall(r"0x[0-9a-f]{4}\b", infiniband.peer("saquery", "--smkey", "1", "PKTR", "2/1/0"))
    for option, variable, text in (["--sm-key-file", "-"], "", b"1"), ([], "1", b""):
        client = infiniband.client | {"env": infiniband.client["env"] | {"FABSCOPE_SM_KEY": variable}, "stdin": text}
        (table,) = query(*"pkey --node 2 --port 1 --block 0".split(), *option, **client)["records"]
        assert table["pkeys"] == [int(key, 16) for key in keys]
    lanes = infiniband.peer("saquery", "SL2VL", "41/1/2").split("VL:")[-1]
    assert ours("sl2vl --node 41 --input-port 1 --port 2")["vls"] == [int(vl) for vl in re.findall(r"\d+", lanes)]
    text = infiniband.peer("saquery", "VLAR", "41/1/1")
    vls, weights = [re.findall(r"\d+", "".join(re.findall(rf"{row}\s*:(.*)", text))) for row in ("VL", "Weight")]
    entries = [{"vl": int(vl), "weight": int(weight)} for vl, weight in zip(vls, weights) if int(weight)]
    assert entries and ours("vlarb --node 41 --port 1 --block 1")["entries"] == entries


@pytest.mark.lab
@pytest.mark.parametrize("kind, whole", [("node", 1), ("port", 2), ("path", 2), ("link", 21)])
def test_the_simulators_short_tables_are_reported(infiniband, kind, whole):
    document = query(kind, status=1, **infiniband.client)
    assert not document["complete"] and len(document["records"]) == whole


@pytest.mark.lab
def test_infiniband_as_text(infiniband):
    def text(*arguments):
        return run("query", *arguments, **infiniband.client)

    assert (
        text("lid", "--node", "node0003 mlx5_0").stdout == text("lid", "--node", "0x0002c90300000031").stdout == "3\n"
    )
    assert text("link", "--node", "lid:2").stdout.split() == "from_lid from_port to_lid to_port 2 1 41 2".split()
    assert re.search(r"^extended_speed_active +HDR$", text("port", "--node", "2", "-v").stdout, re.M)
    assert query("service", **infiniband.client)["records"] == []
    assert "InfiniBand has no pa-image records" in text("pa-image").stderr
    assert "invalid request" in text("pkey", "--node", "2").stderr
