"""A home that learns from a model on loopback. All chats and notes in these tests are invented."""

import json
import re
import sqlite3
import threading
import time
from collections import deque
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import memhub
import state_db
from memhub import search
from memhub.hub import Hub
from memhub.hub.plugins import discovery
from memhub.manage import forget
from memhub.manage.hubs import terminal_session
from memhub.manage.learn import job


class Model(ThreadingHTTPServer):
    """Follows the chat completions API. It gives the `replies` in turn, and then `answer`s.

    A reply is a message's content, an HTTP status, `(status, headers)`, or a function that returns
    one of those.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests, self.keys, self.replies = [], [], deque()
        self.facts = {}
        """What else to say about the fact in each quotation: its `fact` and its `cues`."""
        self.changes = []
        """The text of a new note, the relation, and the text of the earlier note."""
        self.cues = {}
        """The cues for a quotation. A document that has none of them gets one by its first word."""
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    @property
    def sent(self):
        return "\n".join(request["messages"][1]["content"] for request in self.requests)

    def answer(self, request):
        data = json.loads(request["messages"][1]["content"])
        if "documents" in data:
            return json.dumps({"cues": [self._cues(**each) for each in data["documents"]]})
        if "messages" in data:
            facts = [
                {"message": each["message"], "quote": quote, "fact": f"{quote}.", **more}
                for each in data["messages"]
                for quote, more in self.facts.items()
                if quote in each["text"]
            ]
            return json.dumps({"facts": facts})
        changes = [
            {"new": new["note"], "relation": relation, "earlier": earlier["note"]}
            for new_text, relation, earlier_text in self.changes
            for new in data["notes"]
            for earlier in data["notes"][: new["note"] - 1]
            if new.get("new") and new_text in new["text"] and earlier_text in earlier["text"]
        ]
        return json.dumps({"changes": changes})

    def _cues(self, document, text):
        quote = next((each for each in self.cues if each in text), re.findall(r"\w\w+", text)[0])
        messages = self.cues.get(quote, [f"remind me about {quote} number {document}"])
        return {"document": document, "quote": quote, "messages": messages}

    def close(self):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        model = self.server
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path != "/v1/chat/completions":
            return self.send_error(404)
        model.requests.append(request)
        model.keys.append(self.headers.get("Authorization"))
        reply = model.replies.popleft() if model.replies else model.answer
        reply = reply(request) if callable(reply) else reply
        if not isinstance(reply, int | tuple):
            choice = {"index": 0, "message": {"role": "assistant", "content": reply}}
            status, headers, body = 200, {}, {"choices": [choice], "usage": {"total_tokens": 1000}}
        else:
            status, headers = reply if isinstance(reply, tuple) else (reply, {})
            body = {"error": {"message": "Scripted failure.", "type": "server_error"}}
        data = json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(data), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, format, *args):
        """Keep the access log off stderr."""


class Learner:
    """A home with a vault, a history and `model` set."""

    def __init__(self, home, model):
        self.home, self.model, self.vault = home, model, home / "vault"
        self.sources = {"mindpouch": discovery.installed()["mindpouch"]}
        self.vault.mkdir()
        self.set(embedding_model="", model={"base_url": model.url, "name": "m", "api_key": "k-1"})
        self.set_vault(vault="vault")

    def set(self, **settings):
        memhub.update_json(self.home / "memhub.json", settings)

    def set_vault(self, **settings):
        memhub.update_json(self.home / "mindpouch/config.json", settings)

    def write(self, notes):
        for path, text in notes.items():
            (self.vault / path).parent.mkdir(parents=True, exist_ok=True)
            (self.vault / path).write_text(text, encoding="utf-8")

    def chat(self, id, *messages, days_ago=0, source="cli", **who):
        """Store a chat. A message is the user's text, or a role and a text."""
        if not (self.home / "state.db").exists():
            state_db.create_empty(self.home)
        with closing(sqlite3.connect(self.home / "state.db")) as db, db:
            start = time.time() - days_ago * 86_400
            row = {"id": id, "source": source, "started_at": start, **who}
            marks = ", ".join("?" * len(row))
            insert = f"INSERT OR IGNORE INTO sessions ({', '.join(row)}) VALUES ({marks})"
            db.execute(insert, list(row.values()))
            db.executemany(
                "INSERT INTO messages (session_id, role, content, timestamp) VALUES (?, ?, ?, ?)",
                [(id, *(("user", m) if isinstance(m, str) else m), start) for m in messages],
            )

    def says(self, id, quote, days_ago=0, **more):
        """Store a chat with one fact, which the model then reports."""
        who = {key: more.pop(key) for key in list(more) if key not in ("fact", "cues")}
        self.model.facts[quote] = more
        self.chat(id, f"By the way, {quote}. Draft a note to Sam.", days_ago=days_ago, **who)

    def hub(self, door="cli"):
        return Hub(self.home, door=door, sources=self.sources)

    def learn(self, **options):
        return job.learn(self.hub(), **options)

    def background(self, active=()):
        return job.learn_in_background(self.hub(), active, lambda: False)

    def recall(self, message, door="cli", **who):
        hub = self.hub(door)
        hub.start(memhub.Session(self.home, "asking", **who))
        try:
            return hub.prefetch(message).text
        finally:
            hub.stop()

    def forget(self, text):
        hub, session = self.hub(), terminal_session(self.home)
        forget.apply(hub, session, text, [each.id for each in forget.plan(hub, session, text)])

    def facts(self):
        """Return the page of each learned note, by its text."""
        pages = map(search.parse_page, map(memhub.read_text, self.vault.glob("Mindpouch/*/*.md")))
        return {page.body.strip(): page for page in pages}

    def cues(self, plugin="mindpouch"):
        files = self.home.glob(f"memhub/{plugin}/cues/*.json")
        return sorted(cue for file in files for cue in json.loads(file.read_bytes())["cues"])
