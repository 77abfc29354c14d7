"""The output of a host's tools, laid out as their sources print it."""

import json

GUID = 0x0002C90300A00000


def ibstat(number=0, guid=None, state="Active", physical="LinkUp", rate=400, layer="InfiniBand", model="MT4129",
           card=None, manager=1, firmware="28.40.1000"):
    guid = guid or GUID + 16 * number
    return (
        f"CA 'mlx5_{number}'\n\tCA type: {model}\n\tNumber of ports: 1\n\tFirmware version: {firmware}\n"
        f"\tHardware version: 0\n\tNode GUID: {guid:#018x}\n\tSystem image GUID: {card or guid:#018x}\n\tPort 1:\n"
        f"\t\tState: {state}\n\t\tPhysical state: {physical}\n\t\tRate: {rate}\n\t\tBase lid: {10 + number}\n"
        f"\t\tLMC: 0\n\t\tSM lid: {manager}\n\t\tCapability mask: 0xa751e848\n\t\tPort GUID: {guid:#018x}\n"
        f"\t\tLink layer: {layer}\n"
    )


DOWN = {"state": "Down", "physical": "Polling", "rate": 10}


def rails(host=0, down=(), count=4):
    return "".join(ibstat(n, GUID + 256 * host + 16 * n, **(DOWN if n in down else {})) for n in range(count))


def groups(guid):
    return ":".join(f"{guid:016x}"[at:at + 4] for at in range(0, 16, 4))


def ibstatus(number=0, is_up=True, rate="400 Gb/sec (4X NDR)", guid=None):
    state, physical = ("4: ACTIVE", "5: LinkUp") if is_up else ("1: DOWN", "2: Polling")
    return (
        f"Infiniband device 'mlx5_{number}' port 1 status:\n"
        f"\tdefault gid:\t fe80:0000:0000:0000:{groups(guid or GUID + 16 * number)}\n\tbase lid:\t {10 + number:#x}\n"
        f"\tsm lid:\t\t 0x1\n\tstate:\t\t {state}\n\tphys state:\t {physical}\n\trate:\t\t {rate}\n"
        "\tlink_layer:\t InfiniBand\n\n"
    )


def ibv_devinfo(number=0, verbose=False, width="4X (2)", layer="InfiniBand", mtu="4096 (5)"):
    guid = groups(GUID + 16 * number)
    device = "\tmax_mr_size:\t\t\t0xffffffffffffffff\n\tdevice_cap_flags:\t\t0x21361c36\n\t\t\t\t\tBAD_PKEY_CNTR\n"
    port = (
        f"\t\t\tmax_msg_sz:\t\t0x40000000\n\t\t\tactive_width:\t\t{width}\n\t\t\tactive_speed:\t\t100.0 Gbps (128)\n"
        f"\t\t\tphys_state:\t\tLINK_UP (5)\n\t\t\tGID[  0]:\t\tfe80:0000:0000:0000:{guid}\n"
    )
    return (
        f"hca_id:\tmlx5_{number}\n\ttransport:\t\t\tInfiniBand (0)\n\tfw_ver:\t\t\t\t28.40.1000\n"
        f"\tnode_guid:\t\t\t{guid}\n\tsys_image_guid:\t\t\t{guid}\n\tvendor_id:\t\t\t0x02c9\n"
        f"\tvendor_part_id:\t\t\t4129\n\tboard_id:\t\t\tMT_0000000838\n\tphys_port_cnt:\t\t\t1\n{device * verbose}"
        f"\t\tport:\t1\n\t\t\tstate:\t\t\tPORT_ACTIVE (4)\n\t\t\tmax_mtu:\t\t4096 (5)\n\t\t\tactive_mtu:\t\t{mtu}\n"
        f"\t\t\tsm_lid:\t\t\t1\n\t\t\tport_lid:\t\t{10 + number}\n\t\t\tlink_layer:\t\t{layer}\n{port * verbose}\n"
    )


def mlxlink_sections(state="Active", opcode=0, advice="No issue was observed", minutes=2880, downs=0, recoveries=0,
                     serial="SN0001"):
    is_up = state == "Active"
    counters = {
        "Time Since Last Clear [Min]": f"{minutes:.1f}",
        "Symbol Errors": "0",
        "Symbol BER": "15E-255",
        "Effective Physical Errors": "0",
        "Effective Physical BER": "15E-255",
        "Raw Physical Errors Per Lane": ["10", "20", "30", "40"],
        "Link Down Counter": str(downs),
        "Link Error Recovery Counter": str(recoveries),
        "Raw Physical BER": "2E-9",
    }
    return {
        "Operational Info": {
            "State": state,
            "Physical state": "LinkUp" if is_up else "ETH_AN_FSM_ENABLE",
            "Speed": "IB-NDR" if is_up else "N/A",
            "Width": "4x" if is_up else "N/A",
            "FEC": "Standard_RS-FEC - (544,514)" if is_up else "N/A",
        },
        "Supported Info": {"Enabled Link Speed": "0x000000e0 (NDR,HDR,EDR)"},
        "Troubleshooting Info": {"Status Opcode": str(opcode), "Group Opcode": "N/A", "Recommendation": advice},
        "Tool Information": {"Firmware Version": "28.40.1000"},
        "Module Info": {
            "Identifier": "OSFP",
            "Cable Technology": "850 nm VCSEL",
            "Cable Type": "Optical Module (separated)",
            "Vendor Name": "Example",
            "Vendor Part Number": "EX-400",
            "Vendor Serial Number": serial,
            "Digital Diagnostic Monitoring": "Yes",
            "Temperature [C]": "51 [-10..80]",
            "Voltage [mV]": "3270.5 [2970..3630]",
            "Bias Current [mA]": "8.1,8.2,8.3,8.4 [6.5..9.5]",
            "Rx Power Current [dBm]": "0.5,-0.25,1.125,0.75 [-8.2..5]",
            "Tx Power Current [dBm]": "1.1,1.2,1.3,1.4 [-6.1..5]",
        },
        "Physical Counters and BER Info": counters if is_up else dict.fromkeys(counters, "N/A"),
        "Histogram of FEC Errors": {"Header": ["Range", "Occurrences"], "Bin 0": ["[0]", "900000000000"],
                                    "Bin 1": ["[1]", "4000"], "Bin 2": ["[2:3]", "2"]},
    }


def mlxlink(**options):
    text = ""
    for title, fields in mlxlink_sections(**options).items():
        text += f"\n{title}\n{'-' * len(title)}\n"
        for key, value in fields.items():
            text += f"{key:32}: {(',' if 'Lane' in key else '   ').join(value) if isinstance(value, list) else value}\n"
    return text


def mlxlink_json(indent=4, **options):
    output = {
        title: {key: {"values": value} if isinstance(value, list) else value for key, value in fields.items()}
        for title, fields in mlxlink_sections(**options).items()
    }
    document = {"result": {"output": output}, "status": {"code": 0, "message": "success"}}
    return json.dumps(document, indent=indent, sort_keys=True) + "\n"


def ethtool_statistics(crc=0, downs=0, frames=10**10, **others):
    counters = {"rx_packets": frames, "rx0_packets": 7, "rx_packets_phy": frames, "rx_crc_errors_phy": crc,
                "link_down_events_phy": downs, **others}
    return "NIC statistics:\n" + "".join(f"     {name}: {count}\n" for name, count in counters.items())


def ethtool_module(kind="QSFP"):
    identifier = {"SFP": "0x03 (SFP)", "QSFP": "0x11 (QSFP28)", "CMIS": "0x19 (OSFP 8X Pluggable Transceiver)"}[kind]
    lines = [("Identifier", identifier), ("Laser wavelength", "850nm"), ("Vendor name", "Example"),
             ("Vendor PN", "EX-100"), ("Vendor SN", "SN0002"),
             ("Module temperature", "41.50 degrees C / 106.70 degrees F"), ("Module voltage", "3.2900 V"),
             ("Alarm/warning flags implemented", "Yes"), ("Module temperature high alarm", "Off")]
    light, dark = "0.7943 mW / -1.00 dBm", "0.0000 mW / -inf dBm"
    if kind == "SFP":
        lines += [("Laser bias current", "7.000 mA"), ("Laser output power", light),
                  ("Receiver signal average optical power", light)]
    for lane in range(1, {"SFP": 1, "QSFP": 5, "CMIS": 9}[kind]):
        lines += [(f"Laser tx bias current (Channel {lane})", "7.000 mA" if lane < 5 else "0.000 mA"),
                  (f"Transmit avg optical power (Channel {lane})", light if lane < 5 else dark),
                  (f"Rcvr signal avg optical power{' ' * (kind == 'CMIS')}(Channel {lane})",
                   light if lane < 5 else dark)]
    lines += [("Module temperature high alarm threshold", "75.00 degrees C / 167.00 degrees F"),
              ("Module temperature low alarm threshold", "-5.00 degrees C / 23.00 degrees F"),
              ("Laser rx power high alarm threshold", "2.5119 mW / 4.00 dBm"),
              ("Laser rx power low alarm threshold", "0.0501 mW / -13.00 dBm"),
              ("Laser rx power low warning threshold", "0.1000 mW / -10.00 dBm")]
    return "".join(f"\t{key:42}: {value}\n" for key, value in lines)


def pci_function(address, title, best, now, driver, bus=None, is_root=True):
    text = f"{address} {title}\n\tControl: I/O- Mem+ BusMaster+\n"
    if bus:
        text += f"\tBus: primary={address[:2]}, secondary={bus[0]}, subordinate={bus[1]}, sec-latency=0\n"
    if is_root:
        text += (
            "\tCapabilities: [60] Express (v2) Endpoint, MSI 00\n\t\tDevCap:\tMaxPayload 512 bytes, PhantFunc 0\n"
            f"\t\tLnkCap:\tPort #0, Speed {best[0]}GT/s, Width x{best[1]}, ASPM not supported\n"
            f"\t\tLnkSta:\tSpeed {now[0]}GT/s{' (downgraded)' * (now[0] < best[0])}, Width x{now[1]}\n"
        )
    else:
        text += "\tCapabilities: <access denied>\n"
    return text + f"\tKernel driver in use: {driver}\n\tKernel modules: {driver}\n\n"


FULL = (32, 16)


def lspci(card=FULL, slot=FULL, uplink=FULL, is_root=True):
    """A root port, a PCIe switch, and under it an adapter and a disk that is slower than its slot."""
    bridge = "PCI bridge [0604]: Example Switch [1000:c030] (rev b0)"
    return "".join(
        pci_function(*arguments, is_root=is_root)
        for arguments in [
            ("15:01.0", bridge, FULL, uplink, "pcieport", ("16", "19")),
            ("16:00.0", bridge, FULL, uplink, "pcieport", ("17", "19")),
            ("17:00.0", bridge, slot, card, "pcieport", ("18", "18")),
            ("17:01.0", bridge, FULL, (16, 4), "pcieport", ("19", "19")),
            ("18:00.0", "Infiniband controller [0207]: Mellanox Technologies MT2910 Family [ConnectX-7] [15b3:1021]",
             FULL, card, "mlx5_core"),
            ("19:00.0", "Non-Volatile memory controller [0108]: Example Disk [144d:a80a]", FULL, (16, 4), "nvme"),
        ]
    )


def perfquery(lid=10, symbols=0, downs=0):
    counters = {"PortSelect": 1, "SymbolErrorCounter": symbols, "LinkErrorRecoveryCounter": 0,
                "LinkDownedCounter": downs, "PortRcvErrors": 0, "PortXmitData": 2**32 - 1, "PortXmitPkts": 900,
                "PortRcvPkts": 900, "PortXmitWait": 0}
    lines = "".join(f"{name + ':':.<33}{count}\n" for name, count in counters.items())
    return f"# Port counters: Lid {lid} port 1 (CapMask: 0x5A00)\n{lines}"


def mlxlink_amber(*ports):
    """Each port is the cells in which it differs from a sound one."""
    sound = {
        "amBer_Version": "5.75", "Device_Description": "mlx5_0", "Node_GUID": f"{GUID:#x}", "Port_Number": "1(1)",
        "Device_FW_Version": "28.40.1000", "Phy_Manager_State": "Active", "Protocol": "InfiniBand",
        "Ethernet_Protocol_Active": "N/A", "Link_Speed_Active": "NDR", "Link_Width_Active": "4x", "Link_Down": "0",
        "Active_FEC": "Standard_RS-FEC - (544_514)", "Time_since_last_clear_[Min]": "900.5", "Raw_BER": "4E-9",
        "Effective_BER": "15E-255", "Symbol_BER": "15E-255", "Advanced_Status_Opcode": "0",
        "Status_Message": "No issue was observed", "local_reason_opcode": "No_link_down_indication",
    }
    return "".join(",".join(row) + "\n" for row in [sound, *({**sound, **port}.values() for port in ports)])


def samples():
    return {
        "ibstat": rails(down=[1]),
        "ibstatus": ibstatus(0) + ibstatus(1),
        "ibv_devinfo": ibv_devinfo(0) + ibv_devinfo(1),
        "ibv_devinfo -v": ibv_devinfo(0, verbose=True),
        "mlxlink": mlxlink(downs=40),
        "mlxlink --json": mlxlink_json(downs=40),
        "mlxlink --amber_collect": mlxlink_amber({"Link_Down": "40"}),
        "ethtool -S": ethtool_statistics(crc=10**6),
        "ethtool -m SFP": ethtool_module("SFP"),
        "ethtool -m QSFP": ethtool_module("QSFP"),
        "ethtool -m CMIS": ethtool_module("CMIS"),
        "lspci": lspci(card=(32, 8)),
        "perfquery": perfquery(symbols=5),
        "session": "[root@gpu07 ~]# date\nFri Jan 29 14:05:09 UTC 2027\n[root@gpu07 ~]# ibdev2netdev\n"
                   f"mlx5_0 port 1 ==> eth0 (Up)\n[root@gpu07 ~]# ethtool -S eth0\n{ethtool_statistics()}"
                   f"[root@gpu07 ~]# ibstat\n{ibstat()}",
    }
