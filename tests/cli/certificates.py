"""Throwaway keys for a Fabric Executive on loopback and its client."""

import subprocess


def make_certificates(folder):
    """ca.pem signs manager.pem (for 127.0.0.1) and client.pem, but not stranger.pem. crl.pem revokes the manager."""

    def openssl(words):
        subprocess.run(["openssl", *words.split()], cwd=folder, check=True, capture_output=True)

    def issue(name, more=""):
        key = f"-newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -keyout {name}.key"
        openssl(f"req -x509 {key} -out {name}.pem -days 2 -subj /CN={name} {more}")

    signed = "-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE"
    loopback = "-addext subjectAltName=IP:127.0.0.1,DNS:manager"
    issue("ca")
    issue("manager", f"{signed} {loopback}")
    issue("client", signed)
    issue("stranger", loopback)
    openssl("genpkey -genparam -algorithm DH -pkeyopt group:ffdhe2048 -out dh.pem")
    (folder / "index").touch()
    (folder / "ca.cnf").write_text("[ca]\ndefault_ca=own\n[own]\ndatabase=index\ndefault_md=sha256\n")
    for step in ("-revoke manager.pem", "-gencrl -crldays 2 -out crl.pem"):
        openssl(f"ca -config ca.cnf -cert ca.pem -keyfile ca.key {step}")
    return folder


def tls_arguments(folder):
    return ["--tls-ca", folder / "ca.pem", "--tls-cert", folder / "client.pem", "--tls-key", folder / "client.key"]
