import json
from dataclasses import dataclass, field

import pytest

import memhub
import state_db
from memhub_bridge import relay
from toys import Keeps

OWNERS = {"owners": ["telegram:42"]}


class MemoryFile:
    """A memory file, as an editor sees it."""

    def __init__(self, path):
        path.parent.mkdir(exist_ok=True)
        self.path = path

    def save(self, *entries):
        self.path.write_bytes("\n§\n".join(entries).encode())

    @property
    def entries(self):
        return self.path.read_bytes().decode().split("\n§\n")


@pytest.fixture
def memory(home):
    return MemoryFile(home / "memories" / "MEMORY.md")


@pytest.fixture
def user(home):
    return MemoryFile(home / "memories" / "USER.md")


@pytest.fixture
def configure(home):
    return lambda **memory: (home / "config.yaml").write_text(json.dumps({"memory": memory}))


@pytest.fixture
def call(make_hub):
    """Call a tool as `memhub call` does."""
    hub = make_hub("bridge", door="cli")
    return lambda tool, **arguments: json.loads(hub.call(tool, arguments))


@pytest.fixture(autouse=True)
def no_settling(monkeypatch):
    monkeypatch.setattr(relay, "SETTLE_S", 0)


@dataclass
class Replaying(memhub.Agent):
    """An agent that keeps its prompt and every block, as Hermes 0.19 does."""

    prompt: str | None = None
    blocks: list = field(default_factory=list)

    def system_prompt(self):
        return self.prompt

    def injected(self):
        return self.blocks


class Chat:
    """A started conversation with the bridge and a plugin that keeps the writes it is given."""

    def __init__(self, make_hub, prompt=None, blocks=(), wants_existing=False, **session):
        self.agent = Replaying(prompt, list(blocks))
        self.keeper = Keeps()
        self.keeper.wants_existing = wants_existing
        self.hub = make_hub("bridge", self.keeper, agent=self.agent, **session)
        self.hub.tools()  # Waits for the start, as Hermes does.
        assert self.hub.flush()

    def turn(self):
        recall = self.hub.prefetch("next")
        assert recall.outcomes["bridge"].status != "failed", recall.outcomes["bridge"].detail
        self.agent.blocks.append(recall.text)
        self.hub.event(memhub.Event("queue_prefetch", {"query": "next"}))
        assert self.hub.flush()
        return recall.text

    @property
    def writes(self):
        assert self.hub.flush()
        return [(w.action, w.target, w.content, w.old_text) for w in self.keeper.got]


@pytest.fixture
def chat(make_hub):
    return lambda **options: Chat(make_hub, **options)


@pytest.fixture
def chats(request, home):
    state_db.unpack(home, getattr(request, "param", "0.19"))
    (home / "config.yaml").write_text("timezone: Asia/Tokyo")
    chats = state_db.Chats(home)
    chats.run("DELETE FROM messages WHERE content LIKE 'filler%'")
    return chats


@pytest.fixture
def start(make_hub, home):
    """A conversation that begins with the index up to date."""

    def start(settings=OWNERS, **session):
        hub = make_hub("bridge", settings=settings, **session)
        hub.plugins["bridge"].instance.memhub_index(lambda *_: None)
        return hub

    return start
