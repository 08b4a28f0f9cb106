"""An HTTP server on the loopback interface that keeps what is posted to it, and a way to run a script against it."""

import os
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


@contextmanager
def receiver(status=200):
    """Yields the server's `host:port`, and the list of (path, body) that it fills."""
    posts = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            posts.append((self.path, self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(status)
            self.send_header("Content-Length", "0")
            self.end_headers()

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}", posts
        finally:
            server.shutdown()


def otlp_spans(posts):
    from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

    requests = [ExportTraceServiceRequest.FromString(body) for path, body in posts if "/v1/traces" in path]
    return [span for r in requests for spans in r.resource_spans for scope in spans.scope_spans for span in scope.spans]


def run_script(folder, script):
    """Run a script in a process of its own, for what can be set only once. It starts with a `newsroom`."""
    prelude = "from pathlib import Path\nfrom support.newsroom import *\nnewsroom = Newsroom(Path.cwd())\n"
    (folder / "script.py").write_text(prelude + script)
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1]), "NO_PROXY": "127.0.0.1"}
    done = subprocess.run(
        [sys.executable, "script.py"], cwd=folder, env=environment, capture_output=True, text=True, timeout=120
    )
    assert done.returncode == 0, done.stderr
    return done
