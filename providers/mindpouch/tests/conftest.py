import json
import shutil
import sysconfig

import pytest

import memhub


class Pouch:
    """A vault, and a real hub that serves it."""

    def __init__(self, home, make_hub):
        self.home, self._make_hub = home, make_hub
        self.vault = home.parent / "Mes notes é"
        self.vault.mkdir()
        self.index = home / "memhub/mindpouch/index.db"
        self.config = {"vault": str(self.vault)}
        self.hub = None

    def write(self, notes):
        for path, text in notes.items():
            (self.vault / path).parent.mkdir(parents=True, exist_ok=True)
            (self.vault / path).write_bytes(text if isinstance(text, bytes) else text.encode())

    def start(self, notes=None, *, hub=None, session=None, **config):
        self.write(notes or {})
        self.config |= config
        memhub.write_text(self.home / "mindpouch/config.json", json.dumps(self.config))
        self.hub = self._make_hub("mindpouch", settings=hub, **session or {})
        return self

    @property
    def plugin(self):
        return self.hub.plugins["mindpouch"].instance

    def recall(self, message):
        recall = self.hub.prefetch(message)
        assert recall.outcomes["mindpouch"].status in ("ok", "silent"), recall.outcomes
        return recall.text

    def sections(self, message):
        parts = f"\n{self.recall(message)}".split("\n## [mindpouch")[1:]
        return dict(part.partition("] ")[2].split("\n", 1) for part in parts)

    def tool(self, name, **arguments):
        return json.loads(self.hub.call(f"mindpouch_{name}", arguments))

    def mirror(self, action, content="", old_text="", target="memory"):
        self.hub.write(memhub.Write(action, target, content, old_text))
        assert self.hub.flush(60)

    def problems(self):
        return "\n".join(map(str, self.plugin.memhub_check()))

    def files(self, folder=""):
        return sorted((self.vault / folder).rglob("*.md"))

    def snapshot(self):
        return {file: (file.read_bytes(), file.stat().st_mtime_ns) for file in self.files()}


@pytest.fixture
def command():
    return shutil.which("mindpouch", path=sysconfig.get_path("scripts"))


@pytest.fixture
def pouch(home, make_hub):
    return Pouch(home, make_hub)


@pytest.fixture(params=["in process", "subprocess"])
def either(request, pouch, command, monkeypatch):
    """A pouch on each transport."""
    if request.param == "subprocess":
        pouch.config["cli_path"] = command
        # The background `index` call would race with a test that deletes the index.
        pouch.config["auto_index"] = False
        monkeypatch.setenv("MEMHUB_DEADLINE_S", "60")
    return pouch
