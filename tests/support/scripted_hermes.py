"""Real Hermes turns against a scripted model on loopback.

    activate(home)
    with HermesChat(home) as chat:
        turn = chat.say("remember tea", ("memory", {"action": "add", ...}))
        assert "..." in turn.context

Hermes runs in a child process, so a test can change files between turns, or kill it.
"""

import json
import os
import subprocess
import sys
import threading
import uuid
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import warm_python

ANSWER = "Scripted answer."
# None of Hermes's own modules, which read the home as they are imported.
_HERMESS_LIBRARIES = ("openai.resources", "requests", "rich.console", "rich.markdown", "asyncio")


def activate(home):
    """Put memhub in the slot, as `memhub install` does, but with no set-up."""
    from memhub.hermes import slot

    slot.write_shim(home)
    slot.set_provider(home, "memhub")


@dataclass
class ScriptedTurn:
    """One user message, and what the model was sent because of it."""

    calls: tuple = ()
    answer: str = ANSWER
    requests: list = field(default_factory=list)
    aux_requests: list = field(default_factory=list)

    def _sent(self, role):
        return [each["content"] for each in self.requests[0]["messages"] if each["role"] == role]

    @property
    def system_prompt(self):
        return "\n\n".join(self._sent("system"))

    @property
    def context(self):
        """What stood inside <memory-context> in this turn's message."""
        fenced = self._sent("user")[-1].partition("<memory-context>")[2]
        return fenced.partition("</memory-context>")[0].partition("]\n\n")[2].strip()

    @property
    def schemas(self):
        return {tool["function"]["name"]: tool for tool in self.requests[0].get("tools", [])}

    @property
    def tool_results(self):
        return [request["messages"][-1]["content"] for request in self.requests[1:]]

    def reply(self, request):
        step = len(self.requests)
        self.requests.append(request)
        if step >= len(self.calls):
            return {"role": "assistant", "content": self.answer}
        name, arguments = self.calls[step]
        call = {"index": 0, "id": f"call_{uuid.uuid4().hex}", "type": "function"}
        call["function"] = {"name": name, "arguments": json.dumps(arguments)}
        return {"role": "assistant", "content": None, "tool_calls": [call]}


class ScriptedModel(ThreadingHTTPServer):
    """An OpenAI-compatible endpoint. `aux(request)` gives a side call's text or HTTP status."""

    def __init__(self, aux=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.turn = ScriptedTurn()
        self.aux = aux or (lambda request: "Scripted side answer.")
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def reply(self, request):
        # The agent loop streams; side calls neither stream nor offer tools.
        if request.get("stream") or request.get("tools"):
            return self.turn.reply(request)
        self.turn.aux_requests.append(request)
        return {"role": "assistant", "content": self.aux(request)}

    def close(self):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.path != "/v1/chat/completions":
            self.send_error(404)
            return
        request = json.loads(body)
        message = self.server.reply(request)
        if isinstance(status := message["content"], int):
            self.send_error(status)
            return
        stream = bool(request.get("stream"))
        choice = {
            "index": 0,
            "delta" if stream else "message": message,
            "finish_reason": "tool_calls" if "tool_calls" in message else "stop",
        }
        payload = json.dumps({"id": "s", "created": 0, "model": "scripted", "choices": [choice]})
        data = (f"data: {payload}\n\ndata: [DONE]\n\n" if stream else payload).encode()
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream" if stream else "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, format, *args):
        """Keep the access log off stderr."""


def offline_environment(home, url):
    """Point Hermes at the scripted model, and switch off all that dials out or adds model calls."""
    model = {"provider": "custom", "default": "scripted", "base_url": url, "api_key": "unused"}
    config = {
        "model": model | {"context_length": 256_000},
        "model_catalog": {"enabled": False},
        "security": {"tirith_enabled": False, "allow_lazy_installs": False},
        "agent": {"environment_probe": False},
        "auxiliary": {"title_generation": {"enabled": False}},
        "memory": {"nudge_interval": 0},
        "skills": {"creation_nudge_interval": 0},
        "curator": {"enabled": False},
    }
    overlay = home / "scripted-overlay"
    overlay.mkdir(exist_ok=True)
    (overlay / "config.yaml").write_text(json.dumps(config), encoding="utf-8")
    return os.environ | {"HERMES_HOME": str(home), "HERMES_MANAGED_DIR": str(overlay)}


class HermesChat:
    """One agent. Keywords go to `AIAgent`: platform, user_id, chat_type, session_id (to resume)."""

    def __init__(self, home, *, python=sys.executable, toolsets=("memory",), aux=None, **agent):
        self.model = ScriptedModel(aux)
        options = {"platform": "cli", "enabled_toolsets": list(toolsets)} | agent
        driver = Path(__file__).with_name("hermes_driver.py")
        self.process = warm_python.start(
            [python, "-P", driver, self.model.url, json.dumps(options)],
            _HERMESS_LIBRARIES,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=home,
            env=offline_environment(home, self.model.url),
        )
        self.session_id = self._receive()

    def say(self, text, *calls, answer=ANSWER, **keywords):
        """Run a turn in which the model makes these `(tool, arguments)` calls, then answers."""
        self.model.turn = ScriptedTurn(calls, answer)
        self._send("say", text, **keywords)
        return self.model.turn

    def run(self, code, **names):
        """Run Python in Hermes's process, with `agent` and `database`. Returns its `result`."""
        self.model.turn = ScriptedTurn()
        return self._send("run", code, **names)

    def undo(self):
        """Drop the last turn without telling the provider, as the gateway does."""
        self._send("undo", "")

    def _send(self, command, text, **keywords):
        print(json.dumps([command, text, keywords]), file=self.process.stdin, flush=True)
        return self._receive()

    def _receive(self):
        line = self.process.stdout.readline()
        assert line, f"Hermes exited with status {self.process.wait()}"
        return json.loads(line)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        """End the session and shut the provider down, as the CLI does."""
        try:
            self.process.communicate(timeout=90)
        finally:
            self.process.kill()
            self.model.close()
