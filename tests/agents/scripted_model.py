"""A model on loopback that speaks the streaming APIs of Anthropic, OpenAI and Google."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

REPLY = "Noted, and done."


def anthropic(tokens):
    usage = {"input_tokens": tokens, "output_tokens": 5}
    message = {"id": "msg_1", "type": "message", "role": "assistant", "model": "scripted"}
    return [
        {"type": "message_start", "message": message | {"content": [], "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": REPLY}},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": usage},
        {"type": "message_stop"},
    ]


def openai(tokens):
    content = [{"type": "output_text", "text": REPLY}]
    usage = {"input_tokens": tokens, "output_tokens": 5, "total_tokens": tokens + 5}
    item = {"type": "message", "role": "assistant", "content": content}
    return [
        {"type": "response.created", "response": {"id": "resp_1"}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": "resp_1", "usage": usage}},
    ]


def google(tokens):
    content = {"role": "model", "parts": [{"text": REPLY}]}
    usage = {"promptTokenCount": tokens, "candidatesTokenCount": 5}
    return [{"candidates": [{"content": content, "finishReason": "STOP"}], "usageMetadata": usage}]


STREAMS = {"/v1/messages": anthropic, "/v1/responses": openai, ":streamGenerateContent": google}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        path, tokens = self.path.partition("?")[0], len(body) // 4
        if path.endswith(":generateContent"):
            return self.answer("application/json", json.dumps(google(tokens)[0]))
        events = next((make(tokens) for end, make in STREAMS.items() if path.endswith(end)), None)
        if not events:
            return self.send_error(404)
        self.server.requests.append(json.loads(body))
        lines = (
            (f"event: {event['type']}\n" if "type" in event else "") + f"data: {json.dumps(event)}"
            for event in events
        )
        self.answer("text/event-stream", "".join(f"{line}\n\n" for line in lines))

    def answer(self, kind, text):
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *arguments):
        pass


class ScriptedModel(ThreadingHTTPServer):
    """Gives every request the same reply, and keeps the requests."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.requests = []
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()
