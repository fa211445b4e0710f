"""Loopback stand-ins for the three catalogs and a model, and a hub that uses them."""

import contextlib
import io
import json
import threading
import zipfile
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

import pytest

from memhub_skillsearch.plugin import SkillSearch
from memhub_skillsearch.settings import CATALOG_TITLES


@dataclass
class Request:
    path: str
    query: dict
    headers: dict
    body: object
    client_port: int


class Server(ThreadingHTTPServer):
    """Answers by `route`, unless `faults` has an answer, or "hang", for a part of the path."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.faults = {}
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def answer(self, request):
        self.requests.append(request)
        fault = next((self.faults[part] for part in self.faults if part in request.path), None)
        return self.hang() if fault == "hang" else fault or self.route(request)

    def hang(self):
        self.closing.wait()
        return 503, ""

    def asked(self, part):
        return [request for request in self.requests if part in request.path]

    def __exit__(self, *exception):
        self.closing.set()
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        url = urlsplit(self.path)
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
        query, port = dict(parse_qsl(url.query)), self.client_address[1]
        status, content, *headers = self.server.answer(
            Request(url.path, query, dict(self.headers), body, port)
        )
        if not isinstance(content, bytes):
            content = (content if isinstance(content, str) else json.dumps(content)).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(content), **dict(*headers)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    do_POST = do_GET

    def handle(self):
        with contextlib.suppress(ConnectionError):  # The client hangs up on late and large replies.
            super().handle()

    def log_message(self, format, *args):
        """Keep the access log off stderr."""


@dataclass
class Published:
    slug: str = "tides"
    description: str = "Tide tables for ports and harbours."
    body: str = "Look the port up in the almanac."
    owner: str = "ana"
    verdict: str = "safe"
    """Or "flagged", or "none". It shows on the detail route only."""
    front: str = ""
    files: dict = field(default_factory=dict)
    row: dict = field(default_factory=dict)
    """Overrides for its row of search results."""

    @property
    def text(self):
        front = f"name: {self.slug}\ndescription: {self.description}\n{self.front}"
        return f"---\n{front}\n---\n{self.body}\n"

    def zipped(self, wrapper=""):
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in ({"SKILL.md": self.text} | self.files).items():
                archive.writestr(wrapper + name if isinstance(name, str) else name, content)
        return buffer.getvalue()


class Catalog(Server):
    def __init__(self):
        super().__init__()
        self.skills = []

    def publish(self, *arguments, **fields):
        self.skills.append(skill := Published(*arguments, **fields))
        return skill

    def named(self, slug):
        return [skill for skill in self.skills if skill.slug == unquote(slug)]

    def matching(self, words):
        return [s for s in self.skills if all(w in s.text.lower() for w in words.lower().split())]


class EverMind(Catalog):
    key, source, search_route = "hub_endpoint", "evermind", "/openapi/v1/skills"

    def route(self, request):
        def envelope(result, status=0):
            error = "failed" if status else "success"
            return {"error": error, "requestId": "r1", "status": status, "result": result}

        def row(skill):
            about = {"id": skill.slug, "name": skill.slug, "description": skill.description}
            return about | {"quality_score": 0.8, "tags": []} | skill.row

        match request.path.split("/")[1:]:
            case ["openapi", "v1", "skills"] if request.query.get("q"):
                # A fixed top K, even for nonsense.
                return 200, envelope({"items": [*map(row, self.skills)], "total": len(self.skills)})
            case ["openapi", "v1", "skills", slug, *rest] if found := self.named(slug):
                skill = found[0]
                if rest == ["download"]:
                    return 200, skill.zipped("wrapper/")
                safety = {
                    "safe": {"safety_flags": [], "score_safety": 0.9},
                    "flagged": {"safety_flags": ["unsafe_exec"], "score_safety": 0.9},
                    "none": {},
                }[skill.verdict]
                return 200, envelope(row(skill) | {"skill_md": skill.text, "files": []} | safety)
        return 404, envelope(None, 60001)


class ClawHub(Catalog):
    key, source, search_route = "clawhub_endpoint", "clawhub", "/api/v1/search"

    def route(self, request):
        parts, query = request.path.split("/")[3:], request.query
        if request.path == self.search_route:
            return 200, {"results": [*map(self.row, self.matching(query["q"]))]}
        found = self.named(query["slug"] if parts == ["download"] else parts[1])
        found = [skill for skill in found if query.get("ownerHandle") in (None, skill.owner)]
        if len(found) != 1:
            return (409, "Ambiguous slug") if found else (404, "Not found")
        skill = found[0]
        if skill.verdict == "none":
            return 423, "Scan pending"
        if parts == ["download"]:
            return 200, skill.zipped()
        if parts[2:] == ["file"]:
            return (200, skill.text) if query["path"] == "SKILL.md" else (404, "Not found")
        detail = {"skill": {"slug": skill.slug}, "latestVersion": {"version": "1.2.0"}}
        if skill.verdict == "flagged":
            flags = {"isSuspicious": True, "isMalwareBlocked": False, "verdict": "suspicious"}
            detail["moderation"] = flags
        elif skill.verdict != "safe":
            flags = {"isSuspicious": False, "isMalwareBlocked": False, "verdict": skill.verdict}
            detail["moderation"] = flags
        return 200, detail | {"owner": {"handle": skill.owner}}

    @staticmethod
    def row(skill):
        return {
            "id": f"clawhub:{skill.owner}{skill.slug}",
            "source": "clawhub",
            "slug": skill.slug,
            "displayName": skill.slug.title(),
            "summary": skill.description,
            "score": 6110,
            "ownerHandle": skill.owner,
            "version": None,
            "install": {"kind": "clawhub"},
            "trust": {"installability": "installable", "clawHubVerdict": None},
            "native": {"skill": {"isSuspicious": False}},
        } | skill.row


class SkillHubCn(Catalog):
    key, source, search_route = "skillhub_cn_endpoint", "skillhub.cn", "/api/skills"

    def route(self, request):
        match request.path.split("/")[1:]:
            case ["api", "skills"]:
                rows = [*map(self.row, self.matching(request.query["keyword"]))]
                data = {"total": len(rows), "skills": rows}
                return 200, {"code": 0, "message": "success", "data": data}
            case ["api", "v1", "skills", slug] if found := self.named(slug):
                detail = {"skill": {"slug": slug}, "latestVersion": {"version": "1.0.0"}}
                if status := {"safe": "benign", "flagged": "malicious"}.get(found[0].verdict):
                    reports = {"keen": {"status": "benign"}, "other": {"status": status}}
                    detail["securityReports"] = reports
                return 200, detail
            case ["api", "v1", "skills", slug, "file"]:
                return 302, "", {"Location": f"{self.url}/storage/{slug}/text"}
            case ["api", "v1", "download"]:
                return 302, "", {"Location": f"{self.url}/storage/{request.query['slug']}/zip"}
            case ["storage", slug, form] if found := self.named(slug):
                return 200, found[0].zipped() if form == "zip" else found[0].text
        return 404, {"error": "not found"}

    @staticmethod
    def row(skill):
        about = {"slug": skill.slug, "name": skill.slug.title(), "description": skill.description}
        more = {"version": "1.0.0", "ownerName": skill.owner, "score": 950, "labels": None}
        return about | more | skill.row


class Model(Server):
    """A scripted rewriter and gate. Each script is a reply, "hang", or a function of the input."""

    def __init__(self):
        super().__init__()
        self.rewriter = '{"rewritten_query": "tide tables"}'
        self.gate = lambda asked: json.dumps({"skills": [c["id"] for c in asked["candidates"]]})
        self.calls = []
        self.inputs = {}

    def reply(self, messages):
        asked = json.loads(messages[-1]["content"])
        self.calls.append(role := "gate" if "candidates" in asked else "rewriter")
        self.inputs[role] = asked
        if (script := getattr(self, role)) == "hang":
            return self.hang()[1]
        return script(asked) if callable(script) else script

    def route(self, request):
        if request.path != "/v1/chat/completions":
            return 404, {"error": {"message": "not found"}}
        message = {"role": "assistant", "content": self.reply(request.body["messages"])}
        return 200, {"choices": [{"index": 0, "message": message, "finish_reason": "stop"}]}

    @property
    def settings(self):
        return {"model": "small", "model_base_url": f"{self.url}/v1"}


def served(kind):
    @pytest.fixture
    def server():
        with kind() as running:
            yield running

    return server


evermind, clawhub, skillhub_cn, model = map(served, (EverMind, ClawHub, SkillHubCn, Model))


@pytest.fixture(params=["evermind", "clawhub", "skillhub_cn"])
def catalog(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def configure(home):
    """Write skillsearch.json. Whatever is not given a loopback server is off."""

    def write(*catalogs, home=home, **settings):
        off = dict.fromkeys([*CATALOG_TITLES, "model_base_url"], "")
        on = {catalog.key: catalog.url for catalog in catalogs}
        (home / "skillsearch.json").write_text(json.dumps(off | on | settings), encoding="utf-8")

    return write


@pytest.fixture
def start(make_hub, configure):
    """A started hub. `session` holds `make_hub`'s keywords; the others are skillsearch's."""

    def start_hub(*catalogs, session=None, **settings):
        configure(*catalogs, **settings)
        return make_hub(SkillSearch, **session or {})

    return start_hub


@pytest.fixture
def write_skill(home):
    def write(name, description, body="", front="", root=home / "skills"):
        folder = root / name
        folder.mkdir(parents=True, exist_ok=True)
        text = Published(folder.name, description, body or f"Steps of {name}.", front=front).text
        (folder / "SKILL.md").write_text(text, encoding="utf-8")
        return folder

    return write
