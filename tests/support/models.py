"""Scripted stand-ins for the model behind a reader or reviewer: a function, and a chat endpoint on loopback."""

import json
import re
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace


def claim(quote, form, **fields):
    return {"quote": quote, "form": form, **fields}


def answer(*passages):
    """The model's answer, from each passage's claims."""
    return json.dumps(dict(enumerate(passages, 1)), ensure_ascii=False)


def accusation(quote, kind, *lines, **fields):
    """A reviewer's finding. A line is its number or, for a `Critic`, some words of it."""
    return {"quote": quote, "why": "The record says otherwise.", "kind": kind, "lines": lines, "sure": True} | fields


def findings(*accusations):
    return json.dumps({"findings": accusations}, ensure_ascii=False)


class Critic:
    """A reviewer's model that always makes these accusations, and keeps its prompts."""

    def __init__(self, *accusations):
        self.accusations, self.prompts = accusations, []

    def __call__(self, prompt):
        self.prompts.append(prompt)
        return findings(*(one | {"lines": list(map(self._number, one["lines"]))} for one in self.accusations))

    @property
    def record(self):
        """The evidence and the reply in the last prompt."""
        return self.prompts[-1].partition("\nRECORD\n")[2]

    def _number(self, line):
        return line if isinstance(line, int) else int(re.search(rf"^(\d+)\. .*{re.escape(line)}", self.record, re.M)[1])


def completion(content, finish_reason="stop", *, tokens=(900, 40), **fields):
    choice = {
        "index": 0,
        "message": {"role": "assistant", "content": content, **fields},
        "finish_reason": finish_reason,
    }
    usage = {"prompt_tokens": tokens[0], "completion_tokens": tokens[1], "total_tokens": sum(tokens)}
    identity = {"id": "1", "object": "chat.completion", "created": 1, "model": "scripted"}
    return json.dumps({**identity, "choices": [choice], "usage": usage}).encode()


@contextmanager
def chat_endpoint():
    """Yields the server's `url`, its `requests`, and the `status`, `body` and `pause` between bytes to answer with.

    The pairs of a status and a body in `first` are used up before those.
    """
    script = SimpleNamespace(requests=[], first=[], status=200, body=b"", pause=0)
    closing = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            script.requests.append(SimpleNamespace(path=self.path, headers=self.headers, body=body))
            status, answer = script.first.pop(0) if script.first else (script.status, script.body)
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Retry-After-Ms", "1")
            self.send_header("Location", "/elsewhere")
            self.end_headers()
            with suppress(ConnectionError):
                for part in [bytes([byte]) for byte in answer] if script.pause else [answer]:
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
