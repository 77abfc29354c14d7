"""A fat tree that can be rewired and misrouted, and printed as the real tools print one."""

import collections
import runpy
from pathlib import Path

FAT_TREE = runpy.run_path(str(Path(__file__).resolve().parents[2] / "lab" / "fat-tree"))


class Tree:
    def __init__(self, hosts=32, radix=8, levels=2):
        self.nodes = {node.name: node for node in FAT_TREE["build"](hosts, radix, levels)}
        # By switch and port; every other link is 4xHDR.
        self.rates = {}
        self.route()

    def unlink(self, name, port):
        peer, peer_port = self.nodes[name].peers.pop(port)
        del peer.peers[peer_port]
        return peer.name, peer_port

    def link(self, name, port, other, other_port):
        FAT_TREE["connect"](self.nodes[name], port, self.nodes[other], other_port)

    def remove(self, *names):
        for name in names:
            for port in list(self.nodes[name].peers):
                self.unlink(name, port)
            del self.nodes[name]

    def route(self):
        """By the fewest hops, taking turns among equal ports."""
        self.routes = {name: {} for name, node in self.nodes.items() if not node.is_host}
        used = collections.Counter()
        for target in self.nodes.values():
            distance, queue = {target.name: 0}, [target]
            for node in queue:
                for peer, _ in node.peers.values():
                    if peer.name not in distance and not peer.is_host:
                        distance[peer.name] = distance[node.name] + 1
                        queue.append(peer)
            for name in distance.keys() & self.routes.keys():
                peers = self.nodes[name].peers
                nearer = [port for port in sorted(peers) if distance.get(peers[port][0].name) == distance[name] - 1]
                port = min(nearer, key=lambda port: used[name, port], default=0)
                self.routes[name][target.lid] = port
                used[name, port] += 1

    def topology(self):
        return "".join(
            f"{line}\n" for node in self.nodes.values() for line in FAT_TREE["record"](node, "4xHDR", self.rates)
        )

    def tables(self):
        lines = []
        for name, table in self.routes.items():
            node = self.nodes[name]
            lines.append(
                f"Unicast lids [0x0-{max(table):#x}] of switch Lid {node.lid} guid {node.guid:#018x} ({name}):"
            )
            lines += ["  Lid  Out   Destination", "       Port     Info "]
            lines += [f"{lid:#06x} {port:03} " for lid, port in sorted(table.items())]
            lines.append(f"{len(table)} valid lids dumped ")
        return "\n".join(lines) + "\n"

    def port_list(self):
        def end(node, port):
            return f"{'CA' if node.is_host else 'SW'} {node.lid:5} {port:2} {node.guid + node.is_host:#018x}"

        return "".join(
            f"{end(node, port)} 4x HDR - {end(peer, peer_port)} ( '{node.description}' - '{peer.description}' )\n"
            for node in self.nodes.values()
            for port, (peer, peer_port) in node.peers.items()
        )

    def cables(self):
        return [
            (node.name, port, peer.name, peer_port)
            for node in self.nodes.values()
            for port, (peer, peer_port) in sorted(node.peers.items())
            if node.lid < peer.lid
        ]

    def plan(self):
        return "Node A,Port A,Node B,Port B\n" + "".join(",".join(map(str, cable)) + "\n" for cable in self.cables())

    def save(self, folder, name="fabric"):
        """Gives the two files."""
        (folder / f"{name}.txt").write_text(self.topology())
        (folder / f"{name}.routes").write_text(self.tables())
        return folder / f"{name}.txt", folder / f"{name}.routes"


def cables_of(finding):
    """Each as "leaf01:5 spine01:1", with an adapter called by its host and the ends in order."""
    return sorted(
        " ".join(sorted(f"{end['host'] or end['name']}:{end['port']}" for end in cable["ends"]))
        for cable in finding["cables"]
    )


def blamed(verdict):
    """What counts, as (kind, cable...)."""
    return sorted((each["kind"], *cables_of(each)) for each in verdict["findings"] if each["severity"] != "info")
