"""Starting inputs for link_targets.h."""

import struct


def tagged(tag, *members):
    """Members are numbers, bytes or tuples of members, and take the tags 1, 2, 3; None leaves one out."""
    (value,) = members if len(members) == 1 else (members,)
    if isinstance(value, tuple):
        value = b"".join(tagged(inner, member) for inner, member in enumerate(value, 1) if member is not None)
    elif isinstance(value, int):
        value = struct.pack("<Q", value)
    return struct.pack("<BI", tag, len(value)) + value


def records():
    for test in range(36):
        request = struct.pack("<4H16I64s64s", 0, 4, 11, test, 0, 0, 0, 0, 64, 2048, *[0] * 7, 2, 5, 0, b"a:1", b"10")
        yield request + struct.pack("<3I30Q4x", 2, 100, 9, *range(9), *range(200, 209), *range(12))


def frames():
    second, port = 10**9, (b"mlx5_0", 1, 1, 4096, 0, (bytes(16), 3, 2))
    side = (b"mlx5_0", 1, 3, 104, 0, 0, 0, 0, b"", 0, 1, 1, 5 * second)
    traffic = (4096, 4, 0, second)
    end = (b"node7", b"0.1.0", port, b"eth0", 10**11, traffic, traffic, 0, 8, 2, (second,) * 9, (b"a", b"b", 1, b"c"))
    for test in 8, 13, 19, 29, 31:
        plan = tagged(2, test, 64, 1024, second, 0, 0, second, 2, 64, 0, 0, 1, 0, 0, 0, 1, side, side)
        yield plan + tagged(5, port, 0) + tagged(6, b"") + tagged(7, 4, 0) + tagged(8, end, (0, second, 4096))
    gpu_side = (*side, (b"cuda", 1, 1), b"mlx5_0", 0)
    plan = tagged(2, 13, 64, 1024, second, 0, 0, second, 1, 64, 0, 0, 1, 0, 0, 0, 1, gpu_side, gpu_side, None, 7)
    gpu_end = (*end, (1, b"H100", b"0000:1b:00.0", 0, 1), (1, 1, 0), traffic)
    yield plan + tagged(5, port, 0) + tagged(7, 4, 0) + tagged(8, gpu_end, (0, second, 4096))
    yield tagged(9, 4, b"step", b"cause", b"advice")


def identities():
    for names in (b"mlx5_0", b"mlx5_1", b"mlx5_3"), (b"ib0", b"ib1"):
        yield tagged(1, b"node7") + tagged(129, 1) + b"".join(tagged(130, name, 1, 1) for name in names)


def first_requests():
    stock = next(records())
    return [stock, stock[:4] + struct.pack("<H", 0xFAB5) + stock[6:200] + next(frames())]


SEEDS = {
    "first_request": first_requests,
    "qperf_records": records,
    "bench_frames": frames,
    "server_identity": identities,
    "qperf_arguments": lambda: (
        line.replace(" ", "\0").encode()
        for line in ("-oo msg_size:1:64K:*2 -vvu -t 1.5m -lcp1", "--rem_id mlx5_0:2 -lsr 4xQDR -u -m 1kib -n 5 -e 4")
    ),
    "key_files": lambda: [b"0xfeedfacecafe\r\n", b"# M_Key\nm_key 0x0000000000000012\nm_key_lease_period 0\n", b"7"],
    "bench_values": lambda: [
        *b"64,1KiB:1MiB 90Gb/s 95% p99=5us 192.0.2.0/24 2001:db8::/32 default,::1 any cuda:3".split(),
        b"model name\t: Intel(R) Xeon(TM) CPU  E5\ncpu MHz\t: 2100.5\n",
    ],
}
