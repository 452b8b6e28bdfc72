"""A web server on loopback that fails when it is told to."""

import hashlib
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Handler(BaseHTTPRequestHandler):
    """Serves `files` by name.

    A GET first gets the next of `refusals`, each a status and its Retry-After. Replies of over a
    kilobyte are cut after the numbers of bytes in `cuts`.
    """

    def do_HEAD(self):
        self.reply([])

    def do_GET(self):
        body, cuts = self.reply(self.server.refusals), self.server.cuts
        self.wfile.write(body[: cuts.pop(0)] if cuts and len(body) > 1000 else body)

    def reply(self, refusals):
        name = self.path.rpartition("/")[2]
        self.server.requests.append((self.command, name, self.headers["Range"]))
        if refusals:
            status, wait = refusals.pop(0)
            return self.send(status, {"Retry-After": wait} if wait else {})
        if name not in self.server.files:
            return self.send(404, {})
        content = self.server.files[name]
        return self.send_file(content, {"ETag": f'"{hashlib.md5(content).hexdigest()}"'})

    def send_file(self, content, headers):
        asked, size = self.headers["Range"], len(content)
        unchanged = self.headers["If-Range"] in (headers.get("ETag"), None)
        if not (self.server.ranges and asked and unchanged):
            return self.send(200, headers, content)
        start = int(asked.removeprefix("bytes=").rstrip("-"))
        if start >= size:
            return self.send(416, {"Content-Range": f"bytes */{size}"})
        extent = {"Content-Range": f"bytes {start}-{size - 1}/{size}"}
        return self.send(206, headers | extent, content[start:])

    def send(self, status, headers, body=b""):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        return body

    def log_message(self, *_):
        pass


@contextmanager
def serving(monkeypatch, files, handler=Handler):
    """Nobody sleeps meanwhile: `waits` lists the seconds."""
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.files, server.url = files, f"http://127.0.0.1:{server.server_port}"
        server.requests, server.refusals, server.cuts, server.waits = [], [], [], []
        server.ranges = True
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr("time.sleep", server.waits.append)
        threading.Thread(target=server.serve_forever, args=[0.005], daemon=True).start()
        yield server
        server.shutdown()
