"""The real Claude Code, Codex and Gemini clients, each with a scratch home and a scripted model on loopback."""

import json
import os
import subprocess
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path


@dataclass
class Step:
    """One answer of the model: some text, and then any shell commands."""

    text: str
    commands: tuple[str, ...] = ()


def _anthropic(step, number):
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": "mock", "content": []}
    yield {"type": "message_start", "message": {**message, "usage": usage}}
    blocks = [({"type": "text", "text": ""}, {"type": "text_delta", "text": step.text})]
    for index, command in enumerate(step.commands):
        block = {"type": "tool_use", "id": f"toolu_{number}_{index}", "name": "Bash", "input": {}}
        blocks.append((block, {"type": "input_json_delta", "partial_json": json.dumps({"command": command})}))
    for index, (block, delta) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    reason = "tool_use" if step.commands else "end_turn"
    yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}
    yield {"type": "message_stop"}


def _openai(step, number):
    yield {"type": "response.created", "response": {"id": f"resp_{number}"}}
    content = [{"type": "output_text", "text": step.text}]
    items = [{"type": "message", "role": "assistant", "id": f"msg_{number}", "content": content}]
    for index, command in enumerate(step.commands):
        call = {"type": "function_call", "call_id": f"call_{number}_{index}", "name": "exec_command"}
        items.append({**call, "arguments": json.dumps({"cmd": command})})
    yield from ({"type": "response.output_item.done", "item": item} for item in items)
    yield {"type": "response.completed", "response": {"id": f"resp_{number}"}}


def _google(step, number):
    calls = [{"functionCall": {"name": "run_shell_command", "args": {"command": line}}} for line in step.commands]
    yield {
        "candidates": [{"content": {"role": "model", "parts": [{"text": step.text}, *calls]}, "finishReason": "STOP"}]
    }


_STREAMS = {"/v1/messages": _anthropic, "/v1/responses": _openai, ":streamGenerateContent": _google}


class Model(HTTPServer):
    """Answers with each step in turn, and keeps the text of every request."""

    def __init__(self, steps):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.steps, self.requests = list(steps), []
        self.url = f"http://127.0.0.1:{self.server_port}"


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body, model = self.rfile.read(int(self.headers["Content-Length"])).decode(), self.server
        stream = next((make for path, make in _STREAMS.items() if self.path.partition("?")[0].endswith(path)), None)
        if not (stream and model.steps):
            self.send_error(400)
            return
        model.requests.append(body)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in stream(model.steps.pop(0), len(model.requests)):
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

    def log_message(self, *arguments):
        pass


def _claude(programs, home, project, url):
    off = dict.fromkeys(("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_TELEMETRY", "DISABLE_AUTOUPDATER"), "1")
    options = ["--permission-mode", "default", "--allowedTools", "Bash", "--output-format", "stream-json", "--verbose"]
    program = ["node", programs / "@anthropic-ai/claude-code/cli-wrapper.cjs"]
    return [*program, *options, "-p"], {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": "dummy", **off}


def _codex(programs, home, project, url):
    (home / ".codex").mkdir(exist_ok=True)
    (home / ".codex/config.toml").write_text(
        'model = "mock"\nmodel_provider = "mock"\ncheck_for_update_on_startup = false\nanalytics.enabled = false\n'
        f'[model_providers.mock]\nname = "mock"\nbase_url = "{url}/v1"\nenv_key = "MOCK_KEY"\n'
        f'[projects."{project}"]\ntrust_level = "trusted"\n'
    )
    options = ["exec", "-s", "workspace-write", "--dangerously-bypass-hook-trust"]
    return [programs / ".bin/codex", *options], {"MOCK_KEY": "dummy"}


def _gemini(programs, home, project, url):
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": False},
        "telemetry": {"enabled": False},
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    }
    (home / ".gemini").mkdir(exist_ok=True)
    (home / ".gemini/settings.json").write_text(json.dumps(settings))
    (home / ".gemini/trustedFolders.json").write_text(json.dumps({str(project): "TRUST_FOLDER"}))
    command = [programs / ".bin/gemini", "--yolo", "-m", "gemini-2.5-flash", "-p"]
    return command, {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": "dummy"}


CLIENTS = {"claude-code": _claude, "codex": _codex, "gemini": _gemini}


def converse(client, project, home, prompt, steps):
    """Run a client until it stops. Return the model, and all that the client printed."""
    with Model(steps) as model:
        threading.Thread(target=model.serve_forever, daemon=True).start()
        try:
            command, variables = CLIENTS[client](Path(os.environ["CODING_CLIENTS"]), home, project, model.url)
            done = subprocess.run(
                [*command, prompt],
                cwd=project,
                env={"PATH": os.environ["PATH"], "HOME": str(home), **variables},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                timeout=120,
            )
        finally:
            model.shutdown()
    assert done.returncode == 0, done.stdout
    return model, done.stdout
