"""As much of the Hugging Face hub as a download needs, on loopback."""

import hashlib
import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from huggingface_hub import constants

COMMIT = "1" * 40
SILENCE = "silence"


class MockHub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.folders = {}
        self.failures = {}  # By repository, or by "repository/file": a status, or SILENCE.
        self.asked = []
        self.downloaded = []
        self.closing = threading.Event()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, path = self.server, self.path.partition("?")[0]
        if listing := re.fullmatch(r"/api/models/([^/]+/[^/]+)", path):
            hub.asked.append(listing[1])
            if not self._fails(listing[1], known=listing[1] in hub.folders):
                folder = hub.folders[listing[1]]
                files = [{"rfilename": str(x.relative_to(folder))} for x in folder.rglob("*.*")]
                self._send(200, json.dumps({"id": "", "sha": COMMIT, "siblings": files}).encode())
        elif not (file := re.fullmatch(rf"/(.+)/resolve/{COMMIT}/(.+)", path)):
            self._send(404)
        elif not self._fails(f"{file[1]}/{file[2]}", known=True):
            if self.command == "GET":
                hub.downloaded.append(file[2])
            self._send(200, (hub.folders[file[1]] / file[2]).read_bytes())

    do_HEAD = do_GET

    def _fails(self, name, known):
        failure = self.server.failures.get(name, None if known else 404)
        if failure == SILENCE:
            self.server.closing.wait()
        elif failure:
            self._send(failure)
        return bool(failure)

    def _send(self, status, body=b""):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", f'"{hashlib.sha1(body).hexdigest()}"')
        self.send_header("X-Repo-Commit", COMMIT)
        if status == 401:  # The real hub's answer about a repository that does not exist.
            self.send_header("X-Error-Code", "RepoNotFound")
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@contextmanager
def serving(monkeypatch, cache):
    """Points this process, and any that it starts, at an empty hub and an empty cache."""
    with MockHub() as hub:
        address = f"http://127.0.0.1:{hub.server_port}"
        monkeypatch.setenv("HF_ENDPOINT", address)
        monkeypatch.setenv("HF_HOME", str(cache))
        monkeypatch.setenv("HF_HUB_CACHE", str(cache))
        monkeypatch.setenv("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1")
        monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        files = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, address)
        assert files.startswith(address)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", files)
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(cache))
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        threading.Thread(target=hub.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield hub
        finally:
            hub.closing.set()
            hub.shutdown()
