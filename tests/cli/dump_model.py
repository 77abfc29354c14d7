"""A `Tree` as OpenSM, iblinkinfo and ibqueryerrors print one. test_dumps_lab.py holds these to the real tools."""

LANES = {"SDR": "2.5", "DDR": "5.0", "QDR": "10.0", "FDR": "14.0625", "EDR": "25.78125", "HDR": "53.125"}
LANES.update(NDR="106.25", XDR="212.5")
ROUNDED = {"SDR": 2.5, "DDR": 5, "QDR": 10, "FDR10": "FDR10", "FDR": 14, "EDR": 25, "HDR": 50, "NDR": 100, "XDR": 200}


def rate(tree, node, port):
    """The lanes, and their speed."""
    peer, peer_port = node.peers[port]
    return (tree.rates.get((node.name, port)) or tree.rates.get((peer.name, peer_port)) or "4xHDR").split("x")


def port_guid(node, port):
    return node.guid + port * node.is_host


def subnet_list(tree, of_opensm=True):
    def end(node, port, digits):
        return (
            f"{{ {'CA' if node.is_host else 'SW'} Ports:{node.ports:02X} SystemGUID:{node.guid:016x} "
            f"NodeGUID:{node.guid:016x} PortGUID:{port_guid(node, port):016x} VenID:{0x2C9:0{digits}X} DevID:101B "
            f"Rev:000000A1 {{{node.description}}} LID:{node.lid:04X} PN:{port:02X} }}"
        )

    return "".join(
        f"{end(node, port, 6 if of_opensm else 8)} {end(*far, 8)} PHY={lanes}x LOG=ACT SPD={ROUNDED[speed]}\n"
        for node in tree.nodes.values()
        for port, far in sorted(node.peers.items())
        if of_opensm or node.guid > far[0].guid
        for lanes, speed in [rate(tree, node, port)]
    )


def fdbs(tree):
    lines = []
    for name, table in tree.routes.items():
        lines += [f"dump_ucast_routes: Switch {tree.nodes[name].guid:#018x}", "LID    : Port : Hops : Optimal"]
        for lid in range(1, max(node.lid for node in tree.nodes.values()) + 1):
            lines.append(f"0x{lid:04X} : " + (f"{table[lid]:03}  : 02   : yes" if lid in table else "UNREACHABLE"))
    return "\n".join(lines) + "\n"


def link(tree, node, port, with_guid, remarks=None):
    """From the port's number on. `remarks` are by node and port."""
    if port not in node.peers:
        return f'{port:4}[  ] ==(                Down/ Polling)==>             [  ] "" ( )'
    peer, peer_port = node.peers[port]
    lanes, speed = rate(tree, node, port)
    speed = "10.0 Gbps (FDR10)" if speed == "FDR10" else f"{LANES[speed]} Gbps"
    guid = f"{port_guid(peer, peer_port):#018x} " if with_guid else ""
    remark = (remarks or {}).get((node.name, port)) or (remarks or {}).get((peer.name, peer_port), " ")
    return (
        f"{port:4}[  ] ==({lanes:>2}X {speed:>18} Active/  LinkUp)==>  "
        f'{guid}{peer.lid:6} {peer_port:4}[  ] "{peer.description}" ({remark})'
    )


def iblinkinfo(tree, one_line=False, only="", remarks=None):
    lines = []
    for node in reversed(tree.nodes.values()):
        heading = f"CA: {node.description}:" if node.is_host else f"Switch: {node.guid:#018x} {node.description}:"
        if not heading.startswith(only):
            continue
        lines += [] if one_line else [heading]
        for port in sorted(node.peers) if node.is_host else range(1, node.ports + 1):
            guid = f"{port_guid(node, port):#018x} "
            start = f'{guid}"{node.description:>30}" ' if one_line else "      " + guid * node.is_host
            lines.append(f"{start}{node.lid:6} {link(tree, node, port, one_line, remarks)}")
    return "\n".join(lines) + "\n"


def ibqueryerrors(tree, errors, links=False, hosts=(True, False), thresholds="", suppressed="", failures=0):
    """`errors` has the counters of a node's port by their names. `hosts` is (True,) for --ca."""
    lines = []
    asked = [node for node in reversed(tree.nodes.values()) if node.is_host in hosts]
    for node in asked:
        ports = {port: errors[node.name, port] for port in range(node.ports + 1) if (node.name, port) in errors}
        if not ports:
            continue
        lines.append(f"Errors for {'' if node.is_host else f'{node.guid:#x} '}\"{node.description}\"")
        if not node.is_host:
            ports = {"ALL": next(iter(ports.values())), **ports}
        for port, counters in ports.items():
            counts = "".join(f" [{name} == {value}]" for name, value in counters.items())
            lines.append(f"   GUID {port_guid(node, 0 if port == 'ALL' else port):#x} port {port}:{counts}")
            if links and port != "ALL":
                lines.append(f"       Link info: {node.lid:6}{link(tree, node, port, True)}")
    listed = [name for name, _ in errors if tree.nodes[name].is_host in hosts]
    ports = sum(node.ports for node in asked)
    lines += [
        "",
        f"## Summary: {len(asked)} nodes checked, {len(set(listed))} bad nodes found",
        f"##          {ports} ports checked, {len(listed)} ports have errors beyond threshold",
        f"## Thresholds: {thresholds}",
        *[f"##          {failures} PMA query failures"] * (failures > 0),
        f"## Suppressed:{suppressed}",
    ]
    return "\n".join(lines) + "\n"
