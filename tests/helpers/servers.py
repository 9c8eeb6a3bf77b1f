"""Real S3 and web servers on 127.0.0.1, with faults on demand. They start only where loopback is alone."""

import itertools
import logging
import os
import socket
import struct
import threading
import time
from pathlib import Path
from typing import NamedTuple

from werkzeug.serving import make_server

KEYS = {"aws_access_key_id": "dummy-id", "aws_secret_access_key": "dummy-secret"}


class Exchange(NamedTuple):
    method: str
    path: str
    #: The bytes of the reply's body.
    sent: int
    authorization: str


class Server:
    """Serves a WSGI application. Each request waits for `delay` seconds, and meets the next of `faults`.

    A fault is None, an HTTP status, "reset" before the reply, "cut" in the middle of it, or "stall".
    """

    def __init__(self, application, ssl_context=None):
        assert not [name for _, name in socket.if_nameindex() if name.startswith(("eth", "en", "wl"))]
        logging.getLogger("werkzeug").setLevel(logging.CRITICAL)
        self._application = application
        self.behave()
        self._server = make_server("127.0.0.1", 0, self._serve, threaded=True, ssl_context=ssl_context)
        self._server.socket.listen(1024)
        self.address = f"{'https' if ssl_context else 'http'}://127.0.0.1:{self._server.port}"
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()

    def behave(self):
        self.delay, self.faults, self.log = 0, itertools.repeat(None), []

    def stop(self):
        self._server.shutdown()
        self._server.server_close()

    def sent(self, suffix=""):
        return sum(exchange.sent for exchange in self.log if exchange.path.endswith(suffix))

    def _serve(self, request, start_response):
        fault = next(self.faults, None)
        time.sleep(60 if fault == "stall" else self.delay)
        if isinstance(fault, int):
            start_response(f"{fault} Injected", [("Content-Length", "0")])
            return []
        if fault == "reset":
            _reset(request["werkzeug.socket"])
        body = b"".join(self._application(request, start_response))
        method, path = request["REQUEST_METHOD"], request["PATH_INFO"]
        self.log.append(Exchange(method, path, len(body), request.get("HTTP_AUTHORIZATION", "")))
        return _cut(body, request["werkzeug.socket"]) if fault == "cut" else [body]


def _reset(connection):
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    connection.shutdown(socket.SHUT_RDWR)
    raise ConnectionResetError


def _cut(body, connection):
    yield body[: len(body) // 2]
    _reset(connection)


class S3(Server):
    def __init__(self):
        from moto.server import DomainDispatcherApplication, create_backend_app

        super().__init__(DomainDispatcherApplication(create_backend_app))
        self.options = {"endpoint_url": self.address, "region": "us-east-1", **KEYS}
        self.client = self.client_of("s3")
        self.client.create_bucket(Bucket="data")
        self._folders = itertools.count()

    def client_of(self, service):
        import boto3

        return boto3.client(service, endpoint_url=self.address, region_name="us-east-1", **KEYS)

    def variables(self):
        return {name.upper(): value for name, value in KEYS.items()} | {"AWS_ENDPOINT_URL": self.address}

    def upload(self, folder, path=None):
        """Copies a folder into the bucket, and gives the address of `path` within it."""
        prefix = f"set-{next(self._folders)}"
        for file in Path(folder).rglob("*"):
            if file.is_file():
                self.client.put_object(
                    Bucket="data", Key=f"{prefix}/{file.relative_to(folder)}", Body=file.read_bytes()
                )
        self.log.clear()
        return f"s3://data/{prefix}/{os.path.relpath(path or folder, folder)}".removesuffix("/.")


def web_server(root, ssl_context=None):
    import flask

    application = flask.Flask("files")
    application.add_url_rule("/<path:name>", view_func=lambda name: flask.send_from_directory(root, name))
    return Server(application, ssl_context)


def certificate(folder):
    """Writes a certificate for 127.0.0.1 that is its own authority, and gives its file and that of its key."""
    import datetime
    import ipaddress

    from cryptography import x509
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec

    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name, day = x509.Name.from_rfc4514_string("CN=loopback"), datetime.timedelta(1)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    host = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    pem = serialization.Encoding.PEM
    (folder / "cert.pem").write_bytes(builder.add_extension(host, False).sign(key, hashes.SHA256()).public_bytes(pem))
    (folder / "key.pem").write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    return str(folder / "cert.pem"), str(folder / "key.pem")
