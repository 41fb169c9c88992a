"""Self-signed certificates for 127.0.0.1."""

import subprocess

CONFIG = """
[ca]
default_ca = own
[own]
database = {name}.index
serial = {name}.serial
new_certs_dir = .
policy = anything
copy_extensions = copy
[anything]
commonName = supplied
"""


def write_certificate(folder, name, start="20200101000000Z", end="20990101000000Z"):
    """NAME.crt and NAME.key. Only `openssl ca` takes dates, before OpenSSL 3.4."""
    (folder / f"{name}.cnf").write_text(CONFIG.format(name=name))
    (folder / f"{name}.index").write_text("")
    request = "req -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -addext subjectAltName=IP:127.0.0.1"
    signing = f"ca -batch -selfsign -notext -create_serial -md sha256 -startdate {start} -enddate {end}"
    for command in (
        f"{request} -subj /CN={name} -keyout {name}.key -out {name}.csr",
        f"{signing} -config {name}.cnf -keyfile {name}.key -in {name}.csr -out {name}.crt",
    ):
        subprocess.run(["openssl", *command.split()], cwd=folder, check=True, capture_output=True)
