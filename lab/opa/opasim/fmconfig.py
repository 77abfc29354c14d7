"""Derive the fabric manager's configuration from the one that its package ships."""

import json
import os
from pathlib import Path
from xml.etree import ElementTree

from .fabric import Fabric

MIN_SUBNET_SIZE = 64

SETTINGS = {
    "Common/Shared/CoreDumpLimit": "0",
    "Common/Shared/SslSecurityEnable": "0",
    "Common/Fe/Start": "1",
    # These two add their record types to the SA.
    "Common/Sm/CongestionControl/Enable": "1",
    "Common/Sm/AdaptiveRouting/Enable": "1",
    # A test may unlink one cable as often as it likes.
    "Common/Sm/LongTermPortQuarantine/Enable": "0",
    "Common/Pm/SweepInterval": "2",
    "Common/Pm/ImageUpdateInterval": "1",  # must be less than the sweep interval
    # Otherwise small changes to these counters on a switch go unread.
    "Common/Pm/Resolution/LocalLinkIntegrity": "0",
    "Common/Pm/Resolution/LinkErrorRecovery": "0",
    # On a busy machine the model is slower than hardware. In milliseconds.
    "Common/Sm/MinRespTimeout": "250",
    "Common/Sm/RespTimeout": "500",
    "Common/Pm/MinRespTimeout": "250",
    "Common/Pm/RespTimeout": "500",
}


MANAGER_TLS = {
    "Enable": "1",
    "FmCertificate": "manager.pem",
    "FmPrivateKey": "manager.key",
    "FmCaCertificate": "ca.pem",
    "FmDHParameters": "dh.pem",
}
CLIENT_TLS = {
    "FFCertificate": "client.pem",
    "FFPrivateKey": "client.key",
    "FFCaCertificate": "ca.pem",
    "FFCertChainDepth": "1",
    "FFDHParameters": "dh.pem",
    "FFCaCRLEnabled": "0",
    "FFCaCRL": "crl.pem",
}


def _write_client_settings(tls_directory: str, path: Path) -> None:
    root = ElementTree.Element("SslSecurityParameters")
    for name, value in ({"Enabled": "1" if tls_directory else "0", "Dir": tls_directory} | CLIENT_TLS).items():
        ElementTree.SubElement(root, f"SslSecurity{name}").text = value or "/"
    ElementTree.ElementTree(root).write(path)


def write(template: Path, fabric: Fabric, directory: Path) -> None:
    """Write DIRECTORY/opafm.xml, which keeps the FM's own files there too, and its clients' opamgt_tls.xml."""
    tree = ElementTree.parse(template)
    settings = SETTINGS | {
        # This sizes the FM's memory, and its SA replies, whose largest needs the slack.
        "Common/Shared/SubnetSize": str(max(MIN_SUBNET_SIZE, 2 * len(fabric.nodes))),
        "Common/Shared/CoreDumpDir": str(directory),
        "Fm/Shared/LogFile": str(directory / "fm.log"),
        "Fm/Pm/ShortTermHistory/StorageLocation": str(directory / "history"),
    }
    tls_directory = os.environ.get("OPA_SIM_TLS_DIR", "")
    _write_client_settings(tls_directory, directory / "opamgt_tls.xml")
    if tls_directory:
        tls = MANAGER_TLS | {"Dir": tls_directory}
        settings |= {f"Common/Shared/SslSecurity{name}": value for name, value in tls.items()}
    settings |= json.loads(os.environ.get("OPA_SIM_FM_SETTINGS", "{}"))
    for path, value in settings.items():
        element = tree.getroot()
        for tag in path.split("/"):  # of several Fm instances, this finds the first
            child = element.find(tag)
            element = ElementTree.SubElement(element, tag) if child is None else child
        element.text = value
    tree.write(directory / "opafm.xml", encoding="utf-8", xml_declaration=True)
