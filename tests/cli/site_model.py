"""Fabrics of any shape, printed as ibnetdiscover prints them, and what tests of such files share."""

import itertools
import json

from tool import run, validate


def written(folder, text, name="file"):
    (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder / name


def topo(*arguments, **options):
    return validate(json.loads(run("topo", "--json", *arguments, **options).stdout), "topo")


def census(listing):
    """Hosts, adapters, switches and cables."""
    adapters = [node for node in listing["nodes"] if node["type"] == "adapter"]
    switches = [node for node in listing["nodes"] if node["type"] == "switch"]
    return len({node["host"] for node in adapters}), len(adapters), len(switches), len(listing["cables"])


def caveats(verdict):
    return " | ".join(each["reason"] for each in verdict["coverage"]["skipped"])


class Site:
    """A name with a blank in it is an adapter's description, and any other is a switch's."""

    def __init__(self):
        self.peers = {}

    def cable(self, one, other, rate="4xHDR"):
        near, far = self.peers.setdefault(one, []), self.peers.setdefault(other, [])
        near.append((other, len(far) + 1, rate))
        far.append((one, len(near), rate))
        return self

    def join(self, lower, upper):
        for one, other in itertools.product(lower, upper):
            self.cable(one, other)
        return self

    def hosts(self):
        return sorted({name.split()[0] for name in self.peers if " " in name})

    def topology(self, off=()):
        """Without the nodes, and the ports such as "leaf[3]", that `off` names."""
        ids = {name: f"{'H' if ' ' in name else 'S'}-{0x1000 + 16 * n:016x}" for n, name in enumerate(self.peers)}
        lids, lines = itertools.count(1), []
        for name, peers in self.peers.items():
            if " " in name:
                head = f'Ca\t{len(peers)} "{ids[name]}"\t# "{name}"'
            else:
                head = f'Switch\t{len(peers)} "{ids[name]}"\t# "{name}" enhanced port 0 lid {next(lids)} lmc 0'
            cables = []
            for port, (peer, peer_port, rate) in enumerate(peers, 1):
                own = f"lid {next(lids)} lmc 0 " if " " in name else ""
                if not {name, peer, f"{name}[{port}]", f"{peer}[{peer_port}]"}.intersection(off):
                    cables.append(f'[{port}]\t"{ids[peer]}"[{peer_port}]\t# {own}"{peer}" lid 0 {rate}')
            lines += [head, *cables] if cables else []
        return "\n".join(lines) + "\n"


def rails(count=8, units=2, size=16, spines=4):
    """Each unit of hosts has one leaf for each rail."""
    site = Site()
    for unit, rail in itertools.product(range(units), range(count)):
        leaf = f"leaf{unit}r{rail}"
        site.join([f"gpu{unit * size + n:02} mlx5_{rail}" for n in range(size)], [leaf])
        site.join([leaf], [f"spine{n}" for n in range(spines)])
    return site


def dual_ports():
    site = Site()
    for n in range(16):
        site.join([f"node{n:02} mlx5_0"], [f"leaf{n // 8}a", f"leaf{n // 8}b"])
    return site.join(["leaf0a", "leaf0b", "leaf1a", "leaf1b"], ["spine0", "spine1"])


def storage_leaf():
    """Every host has a second adapter, on one switch for all."""
    site = Site()
    for n in range(6):
        site.cable(f"node{n} mlx5_0", f"leaf{n // 3}").cable(f"node{n} mlx5_1", "a-storage")
    return site.join(["leaf0", "leaf1", "a-storage"], ["spine"])


def torus(side=4):
    site = Site()
    for x, y in itertools.product(range(side), repeat=2):
        site.join([f"sw{x}{y}"], [f"sw{(x + 1) % side}{y}", f"sw{x}{(y + 1) % side}"])
        site.join([f"node{x}{y}{n} mlx5_0" for n in range(3)], [f"sw{x}{y}"])
    return site


def dragonfly(groups=4, size=4):
    site = Site()
    for group in range(groups):
        for one, other in itertools.combinations(range(size), 2):
            site.cable(f"g{group}s{one}", f"g{group}s{other}")
        for each in range(size):
            site.join([f"node{group}{each}{n} mlx5_0" for n in range(3)], [f"g{group}s{each}"])
    for one, other in itertools.combinations(range(groups), 2):
        site.cable(f"g{one}s{other}", f"g{other}s{one}")
    return site


def dragonfly_plus(groups=3):
    site = Site()
    for group in range(groups):
        for leaf in range(3):
            site.join([f"node{group}{leaf}{n} mlx5_0" for n in range(4)], [f"g{group}leaf{leaf}"])
            site.join([f"g{group}leaf{leaf}"], [f"g{group}spine0", f"g{group}spine1"])
    for (one, other), spine in itertools.product(itertools.combinations(range(groups), 2), range(2)):
        site.cable(f"g{one}spine{spine}", f"g{other}spine{spine}")
    return site
