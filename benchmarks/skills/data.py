"""The public skill benchmark's files, and a hub over a folder of skills with the catalogs off."""

import gzip
import json
from contextlib import contextmanager

from memhub import Session
from memhub.hub import Hub
from memhub_skillsearch.plugin import SkillSearch
from memhub_skillsearch.settings import CATALOG_TITLES

EMBEDDING_MODEL = "Xenova/all-MiniLM-L6-v2"


def read_skills(data):
    with gzip.open(data / "skills.jsonl.gz", "rt", encoding="utf-8") as lines:
        return {skill["id"]: skill["text"] for skill in map(json.loads, lines)}


def read_queries(data, split):
    with (data / f"{split}.jsonl").open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def write_skills(home, skills):
    for name, text in skills.items():
        (folder := home / "skills" / name).mkdir(parents=True)
        (folder / "SKILL.md").write_bytes(text.encode())


@contextmanager
def indexed_hub(home, embedding_model):
    (home / "memhub.json").write_text(json.dumps({"embedding_model": embedding_model}))
    (home / "skillsearch.json").write_text(json.dumps(dict.fromkeys(CATALOG_TITLES, "")))
    hub = Hub(home, sources={"skillsearch": SkillSearch})
    hub.plugins["skillsearch"].instance.memhub_index(lambda what, done, total: None)
    hub.start(Session(home))
    try:
        yield hub
    finally:
        hub.stop()
