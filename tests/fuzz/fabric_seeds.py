"""Starting inputs for the targets that read what describes a fabric or a host."""

import random
from pathlib import Path

import dump_model
from fabric_model import Tree
from physical_model import Star, module, port_readings
from site_model import dragonfly, rails

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
PLANS = [
    'Rack 1\nSwitch;Switch Port;Host;HCA;Speed\nleaf01;1;node0001.org;mlx5_0;100G\n;2;node0002;;"HDR100"\nTotal;2\n',
    "#StartDevice,StartPort,EndDevice,EndPort\na,a ibp1s0,x,Port 1\nx,Port 2/1,big,Blade 01_Port 1/2\n",
    'System\tPort\tPeer Node\tPeer Port\tNote\nr1\tswp1\tr2\tEth1/7\t"a\nb"\n# fabscope: incomplete: cut\n',
]


def fabric_files():
    tree = Tree(4, 4)
    names = '0x0002c90200000050 "edge"\n'
    yield f"{tree.topology()}\f{tree.tables()}\f{names}\v{tree.plan()}".encode()
    yield f"{tree.port_list()}\v{tree.topology()}".encode()
    snapshot = (EXAMPLES / "faulty.fabric").read_bytes().splitlines(keepends=True)
    yield b"".join(snapshot[:2] + snapshot[-4:])
    yield b"".join(snapshot[:1] + [b'{"gap":"cut"}\n'] + snapshot[1:3]) + b"\v" + b"".join(snapshot[:5])
    ill = port_readings(module=module(celsius=[85], rx_dbm=[-40, -12, 0, None]), bit_error_rates={"raw": 1e-4})
    ill |= {"fec_histogram": [[0, 0, 10**9], [14, 15, 500]], "status": {"code": 15}, "last_down_reason": {"code": 2}}
    yield Star([({"physical": ill, "fec": {"code": "rs-544"}}, {"physical": ill})]).text().encode()
    for plan in PLANS:
        yield plan.encode()
        yield f"{tree.topology()}\v{plan}".encode()
    yield b"SwitchName=a Level=0 Nodes=n[1-2]\nSwitchName=b Nodes=n[2-300]\nSwitchName=c Nodes=n1,m Switches=a,\\\nb\n"
    yield b'Include none.conf\nBlockName=a Nodes="n[1-2]"\nBlockName=b Nodes=n3\nBlockSizes=2\n'
    for site in (dragonfly(3, 3), rails(2, 2, 2, 2)):
        yield site.topology().encode()
    errors = {("leaf01", 1): {"SymbolErrorCounter": 65535}, ("node0003", 1): {"PortRcvErrors": "7 (7.000)"}}
    yield f"{dump_model.subnet_list(tree)}\f{dump_model.fdbs(tree)}".encode()
    yield f"{dump_model.ibqueryerrors(tree, errors, links=True)}\f{dump_model.ibqueryerrors(tree, errors)}".encode()
    yield f"{dump_model.iblinkinfo(tree, only='Switch')}\f{dump_model.ibqueryerrors(tree, errors)}".encode()
    yield f"{dump_model.iblinkinfo(tree)}\v{dump_model.iblinkinfo(tree, one_line=True)}".encode()


def ibdiagnet_files():
    files = [path.read_bytes() for path in sorted((EXAMPLES.parent / "tests" / "samples" / "ibdiagnet").iterdir())]
    yield from files
    yield b"\f".join(files)
    yield files[0].replace(b"2026-11-02", b"2026-10-02") + b"\f" + files[1]


SEEDS = {
    "ibdiagnet_files": ibdiagnet_files,
    "fabric_files": fabric_files,
    "name_map": lambda: [b'# ours\n0x0002c90200000010 "leaf 1" # top\n', b"GUID;Name\r\n0002:c902:0000:0010;a;b\r\n"],
    "small_texts": lambda: [
        b"bit_error_rate = 1e-13\n",
        b'link-errors/0x1:2,2027-01-31,"ticket, 7"\n',
        b"fabscope host state 1\ntime\t2026-12-25T10:00:00.5Z\nmlx5_0:1\tlink_downed\t3\n",
        b"Jan 31, 2027 2:05:09 PM +01:00",
        b"2.5 Gb/sec (1X SDR)",
        b"fe80::1",
        b"1.5KiB",
        b"\x18" + bytes(93) + b"\x18\0",
    ],
    "subnet_replies": lambda: (random.Random(seed).randbytes(90) for seed in range(20)),
}
