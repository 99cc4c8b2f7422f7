"""A model hub on loopback that serves folders, as a mirror does: file by file, with a plain 404."""

import hashlib
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from huggingface_hub import constants

from memthru.recall import embedders


class Hub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Files)
        self.models, self.asked = {}, []
        self.open = threading.Event()
        """Clear it, and every answer waits."""
        self.open.set()


class _Files(BaseHTTPRequestHandler):
    def do_GET(self):
        name, _, rest = self.path.lstrip("/").partition("/resolve/")
        revision, _, file = rest.partition("/")
        self.server.asked.append((name, file))
        self.server.open.wait()
        found = name in self.server.models and (self.server.models[name] / file).is_file()
        content = (self.server.models[name] / file).read_bytes() if found else b""
        self.send_response(200 if found else 404)
        if found:
            self.send_header("X-Repo-Commit", "a" * 40 if revision == "main" else revision)
            self.send_header("ETag", f'"{hashlib.sha256(content).hexdigest()}"')
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(content)

    do_HEAD = do_GET

    def log_message(self, *arguments):
        pass


@contextmanager
def local_hub(cache, monkeypatch):
    """The hub's client uses this hub, and a cache that holds only the English embedder."""
    english = embedders.on_disk("english") or embedders.download("english")
    repository = Path(english).parent.parent
    (cache / "hub").mkdir(parents=True)
    (cache / "hub" / repository.name).symlink_to(repository)
    with Hub() as hub:
        url = f"http://127.0.0.1:{hub.server_port}"
        for name, value in {
            "ENDPOINT": url,
            "HUGGINGFACE_CO_URL_TEMPLATE": url + "/{repo_id}/resolve/{revision}/{filename}",
            "HF_HUB_CACHE": str(cache / "hub"),
            "HF_ASSETS_CACHE": str(cache / "assets"),
            "HF_HUB_OFFLINE": False,
        }.items():
            monkeypatch.setattr(constants, name, value)
        threading.Thread(target=hub.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield hub
        finally:
            hub.open.set()
            hub.shutdown()
