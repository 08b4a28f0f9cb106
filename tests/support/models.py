"""Scripted stand-ins for the model behind a ModelReader: a function, and a chat endpoint on the loopback interface."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace


def claim(quote, form, **fields):
    return {"quote": quote, "form": form, **fields}


def answer(*passages):
    """The model's answer, from each passage's claims."""
    return json.dumps(dict(enumerate(passages, 1)), ensure_ascii=False)


def completion(content, finish_reason="stop"):
    choice = {"index": 0, "message": {"role": "assistant", "content": content}, "finish_reason": finish_reason}
    return json.dumps({"object": "chat.completion", "choices": [choice]}).encode()


@contextmanager
def chat_endpoint():
    """Yields the server's `url`, its `requests`, and the `status`, `body` and `pause` between bytes to answer with."""
    script = SimpleNamespace(requests=[], status=200, body=b"", pause=0)
    closing = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            script.requests.append(SimpleNamespace(path=self.path, headers=self.headers, body=body))
            self.send_response(script.status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()
            with suppress(ConnectionError):
                for part in [bytes([byte]) for byte in script.body] if script.pause else [script.body]:
                    closing.wait(script.pause)
                    self.wfile.write(part)

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        script.url = f"http://127.0.0.1:{server.server_port}/v1"
        try:
            yield script
        finally:
            closing.set()
            server.shutdown()
