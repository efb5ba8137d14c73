"""What a fixture leaves out: the authority's key, and the secrets of its tokens. Each test makes its own."""

import base64
import hashlib
import ssl
import subprocess

from support.environment import tool

FILES = {"coordinator/authority.pem", "coordinator/admin.token", "lab-1/credential"}


def digest(text):
    return hashlib.sha256(text.encode()).hexdigest()


def made_up_secret(name, role):
    """A fixture has the digest of this in place of that of the token's real secret."""
    return digest(f"{name} {role}")


def make_authority(path):
    """Writes a key and a certificate as the first release did, and returns the certificate as tokens carry it."""
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", "-"]
    extensions = ["basicConstraints=critical,CA:TRUE", "keyUsage=critical,keyCertSign", "subjectKeyIdentifier=hash"]
    certificate = ["-x509", "-subj", "/CN=Harrow", *(word for one in extensions for word in ("-addext", one))]
    command = [tool("openssl"), "req", "-config", "/dev/null", *key, *certificate]
    pem = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    path.write_text(pem)
    return base64.b64encode(ssl.PEM_cert_to_DER_cert(pem[pem.index(ssl.PEM_HEADER) :])).decode()


def token(address, authority, name, role):
    return f"harrow1~{address}~{authority}~{made_up_secret(name, role)}"
