"""The rig's certificate authority, and HTTPS servers that it vouches for."""

import atexit
import datetime
import functools
import ipaddress
import ssl
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

_PEM = serialization.Encoding.PEM
_CA_NAME = x509.Name.from_rfc4514_string("CN=slicefleet live rig")
_CA_KEY = ec.generate_private_key(ec.SECP256R1())


@functools.cache
def ca_file() -> Path:
    """What SSL_CERT_FILE names inside the rig."""
    signs = x509.KeyUsage(True, False, False, False, False, True, True, False, False)
    certificate = (
        _certificate(_CA_NAME, _CA_KEY)
        .add_extension(x509.BasicConstraints(ca=True, path_length=None), critical=True)
        .add_extension(signs, critical=True)
        .sign(_CA_KEY, hashes.SHA256())
    )
    return _write(certificate.public_bytes(_PEM))


@functools.cache
def issue(address: str) -> tuple[Path, Path]:
    """A certificate file and a key file for a server at `address`."""
    key = ec.generate_private_key(ec.SECP256R1())
    names = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address(address))])
    certificate = (
        _certificate(x509.Name.from_rfc4514_string(f"CN={address}"), key)
        .add_extension(names, critical=False)
        .sign(_CA_KEY, hashes.SHA256())
    )
    plain = serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
    return _write(certificate.public_bytes(_PEM)), _write(key.private_bytes(_PEM, *plain))


class Handler(BaseHTTPRequestHandler):
    """A quiet HTTP/1.1 handler."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_: object) -> None:
        pass

    def reply(self, status: int, body: bytes, content_type: str = "application/json") -> None:
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


class Server(ThreadingHTTPServer):
    """Serves HTTPS, or plain HTTP, on a free loopback port, from a thread, until `stop`."""

    request_queue_size = 512
    poll_seconds = 0.2
    """`stop` takes up to this long."""

    def __init__(self, handler: type[Handler], *, secure: bool = True) -> None:
        super().__init__(("127.0.0.1", 0), handler)
        if secure:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*issue("127.0.0.1"))
            self.socket = context.wrap_socket(
                self.socket, server_side=True, do_handshake_on_connect=False
            )
        self.url = f"{'https' if secure else 'http'}://127.0.0.1:{self.server_port}/"
        threading.Thread(target=self.serve_forever, args=(self.poll_seconds,), daemon=True).start()

    def handle_error(self, *_: object) -> None:
        """Clients hang up when tests kill them. Handlers report their own faults."""

    def stop(self) -> None:
        self.shutdown()
        self.server_close()


def _certificate(name: x509.Name, key: ec.EllipticCurvePrivateKey) -> x509.CertificateBuilder:
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    issuer = x509.AuthorityKeyIdentifier.from_issuer_public_key(_CA_KEY.public_key())
    return (
        x509.CertificateBuilder(
            _CA_NAME, name, key.public_key(), x509.random_serial_number(), now - day, now + day
        )
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
        .add_extension(issuer, critical=False)
    )


def _write(pem: bytes) -> Path:
    with tempfile.NamedTemporaryFile(suffix=".pem", delete=False) as file:
        file.write(pem)
    atexit.register(Path(file.name).unlink, missing_ok=True)
    return Path(file.name)
