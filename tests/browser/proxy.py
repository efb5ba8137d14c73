"""A proxy on loopback that ends TLS and serves the dashboard under a path, and that a test can make misbehave."""

import contextlib
import http.client
import http.server
import ssl
import subprocess
import threading

from support.environment import tool
from support.farm import PATIENCE

PREFIX = "/farms/harrow"


class Proxy(http.server.ThreadingHTTPServer):
    def __init__(self, folder, target):
        super().__init__(("127.0.0.1", 0), Handler)
        self.target = target
        self.url = f"https://127.0.0.1:{self.server_port}{PREFIX}/"
        # By a request's last word, such as ListJobs: "hold", or the status to answer with in a page of markup.
        self.faults = {}
        self.spoiled = []
        self.is_closing = threading.Event()
        key, certificate = folder / "proxy.key", folder / "proxy.crt"
        request = ["req", "-x509", "-nodes", "-subj", "/CN=proxy", "-newkey", "ec", "-pkeyopt", "group:P-256"]
        subprocess.run([tool("openssl"), *request, "-keyout", key, "-out", certificate], check=True)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate, key)
        self.socket = context.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.is_closing.set()
        self.shutdown()
        self.server_close()


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        # The browser hangs up on what it has stopped waiting for.
        with contextlib.suppress(OSError):
            super().handle()

    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        name = self.path.rsplit("/", 1)[1]
        fault = self.server.faults.get(name) if self.path.startswith(f"{PREFIX}/") else 404
        if fault:
            self.server.spoiled.append(name)
        if fault == "hold":
            self.server.is_closing.wait(PATIENCE)
        elif fault:
            self.answer(fault, [("Content-Type", "text/html")], b"<h1>Oops</h1>")
        else:
            with contextlib.closing(http.client.HTTPConnection(self.server.target, timeout=PATIENCE)) as far:
                far.request(self.command, self.path.removeprefix(PREFIX), body, dict(self.headers))
                response = far.getresponse()
                self.answer(response.status, response.getheaders(), response.read())

    do_GET = do_POST = relay  # noqa: N815

    def answer(self, status, headers, body):
        self.send_response_only(status)
        for name, value in headers:
            if name not in ("Content-Length", "Connection"):
                self.send_header(name, value)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)
