"""An OpenAI-compatible endpoint on loopback that replays recorded answers.

A request is known by the digest of its messages. If FOLDER has no `DIGEST.json.answer` for it, the
messages are written to `DIGEST.json`, for a model that sees nothing else to answer.
"""

import hashlib
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer


class Replay(HTTPServer):
    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.folder, self.unanswered = folder, 0
        self.settings = {"base_url": f"http://127.0.0.1:{self.server_port}", "name": "replay"}
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def answer(self, messages):
        text = json.dumps(messages, indent=1, ensure_ascii=False)
        request = self.folder / f"{hashlib.sha256(text.encode()).hexdigest()[:16]}.json"
        if (answer := request.with_suffix(".json.answer")).exists():
            return answer.read_text(encoding="utf-8")
        self.unanswered += 1
        self.folder.mkdir(parents=True, exist_ok=True)
        request.write_text(text, encoding="utf-8")
        # An empty list lets the job go on, so that one run records every request.
        return json.dumps({re.findall(r'^\{"(\w+)"', messages[0]["content"], re.M)[-1]: []})


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        message = {"role": "assistant", "content": self.server.answer(request["messages"])}
        body = json.dumps({"choices": [{"message": message}]}).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format, *args):
        pass
