"""What learning gets right, with the product's own requests and the hub's real output.

    python -m learning.quality life [--answers FOLDER]
    python -m learning.quality vault VAULT.json --answers FOLDER
    python -m learning.quality chat CHAT.json --everyday VAULT.json --answers FOLDER

`life` and `chat` need Hermes. The answers are replayed from FOLDER, as `replay.py` describes. With
`--base-url URL --name MODEL`, a real model answers instead.
"""

import argparse
import json
import os
import re
import sqlite3
import tempfile
from collections import defaultdict
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from statistics import mean

import memhub
from chats import data as chats_data
from learning.replay import Replay
from memhub import search
from memhub.hub import Hub
from memhub.manage.learn import job
from memhub_bridge.plugin import Bridge
from memhub_mindpouch.plugin import Mindpouch

HERE = Path(__file__).parent
QUOTED_LETTERS = 80


class Home:
    """A new home with a vault, in which learning and recall are run."""

    def __init__(self, folder, options, **plugins):
        self.path, self.vault = Path(folder), Path(folder, "vault")
        self.vault.mkdir()
        self.plugins = {"mindpouch": Mindpouch, **plugins}
        self.replay = None if options.base_url else Replay(options.answers)
        model = {"base_url": options.base_url, "name": options.name}
        settings = {"budget_chars": 4000, "model": self.replay.settings if self.replay else model}
        memhub.update_json(self.path / "memhub.json", settings)
        memhub.update_json(self.path / "mindpouch/config.json", {"vault": "vault"})

    def learn(self):
        report = job.learn(Hub(self.path, sources=self.plugins))
        print(report)
        if self.replay and self.replay.unanswered:
            raise SystemExit(f"{self.replay.unanswered} requests in {self.replay.folder} wait.")

    def blocks(self, messages):
        """Return the block for each message, as the first of a conversation."""
        hub = Hub(self.path, sources=self.plugins)
        for plugin in hub.plugins.values():
            plugin.instance.memhub_index(lambda *_: None)
        hub.start(memhub.Session(self.path, "benchmark"))
        blocks = [hub.prefetch(message).text for message in messages]
        hub.stop()
        return blocks

    def learned(self):
        return [search.parse_page(memhub.read_text(file)) for file in self.vault.rglob("*.md")]


def letters(text):
    return re.sub(r"[\W_]+", "", text.casefold())


def noon(day):
    return datetime.fromisoformat(f"{day}T12:00").replace(tzinfo=UTC).timestamp()


def as_chat(day, messages):
    return noon(day), [(message["role"], message["content"]) for message in messages]


def life(home, data):
    """Score what is learned of an invented life. A fact matches a label if the quotes overlap."""
    chats = {each["id"]: as_chat(each["date"], each["messages"]) for each in data["conversations"]}
    chats_data.write(home.path, chats)
    guests = [(each["id"],) for each in data["conversations"] if each["who"] == "guest"]
    with closing(sqlite3.connect(home.path / "state.db")) as db, db:
        who = "source = 'telegram', user_id = '99', chat_id = '99', chat_type = 'dm'"
        db.executemany(f"UPDATE sessions SET {who} WHERE id = ?", guests)
    home.learn()
    notes = home.learned()

    def span(chat, quote):
        typed = letters(" ".join(text for role, text in chats[chat][1] if role == "user"))
        start = typed.find(letters(quote))
        return set(range(start, start + len(letters(quote)))) if start >= 0 else set()

    def matching(label):
        wanted = span(chat := label["conversation"], label["quote"])
        spans = ((n, span(chat, n.text("quote"))) for n in notes if n.text("chat") == chat)
        return [note for note, own in spans if 2 * len(own & wanted) > min(len(own), len(wanted))]

    facts = {each["id"]: matching(each) for each in data["facts"]}
    labelled = [note for found in facts.values() for note in found]
    trapped = [note for trap in data["traps"] for note in matching(trap)]
    leading = []
    queries = [change["query"] for change in data["changes"]]
    for change, block in zip(data["changes"], home.blocks(queries), strict=True):
        # A later change may have replaced the new fact in its turn.
        current = change["new"]
        while later := [each["new"] for each in data["changes"] if each["old"] == current]:
            current = later[0]
        new, old = (
            min(
                (block.find(n.text("id")) for n in facts[id] if n.text("id") in block), default=None
            )
            for id in (current, change["old"])
        )
        leading.append(new is not None and (old is None or new < old))
        if not leading[-1]:
            print("Does not lead:", change, repr(block))
    for fact in data["facts"]:
        if not facts[fact["id"]]:
            print("Missed:", fact["text"])
    for note in notes:
        if note in trapped or note not in labelled:
            print(
                "Trap:" if note in trapped else "Unlabelled:", note.text("chat"), note.body.strip()
            )
    print(f"Lasting facts learned: {sum(map(bool, facts.values()))} of {len(facts)}")
    print(f"Learned facts that match a label: {sum(n in labelled for n in notes)} of {len(notes)}")
    print(f"Changes in which the current fact leads: {sum(leading)} of {len(leading)}")
    print(f"Traps learned: {len(trapped)} of {len(data['traps'])}")


def compare(home, questions, everyday, credit):
    """Print recall by kind, silence and characters, before learning and after it."""
    for title in ("Without learning", "With learning"):
        if title == "With learning":
            home.learn()
        blocks = home.blocks([each["query"] for each in questions] + everyday)
        answers, others = blocks[: len(questions)], blocks[len(questions) :]
        scores = defaultdict(list)
        for question, block in zip(questions, answers, strict=True):
            scores[question["kind"]].append(100 * credit(question, letters(block)))
        print(
            f"{title}: recall {mean(each for kind in scores.values() for each in kind):.1f}",
            {kind: round(mean(each)) for kind, each in scores.items()},
            f"silence {100 * mean(not block for block in others):.1f}",
            f"characters {mean([len(block) for block in answers if block] or [0]):.0f}",
            flush=True,
        )


def everyday_of(vault):
    return [each["query"] for each in vault["offtopic"] if each["kind"] == "everyday"]


def vault(home, data):
    for path, text in data["notes"].items():
        memhub.write_text(home.vault / path, text)
        os.utime(home.vault / path, (noon("2026-01-01"),) * 2)  # The requests must not vary.

    def credit(question, block):
        def first(texts):
            return min((block.find(t) for t in map(letters, texts) if t in block), default=None)

        new = first(each["text"] for each in question["evidence"])
        stale = first(filter(None, [question.get("stale")]))
        return new is not None and (stale is None or new < stale)

    compare(home, data["questions"], everyday_of(data), credit)


def chat(home, data, everyday):
    sessions = data["sessions"]
    chats = {f"s{n}": as_chat(each["date"], each["messages"]) for n, each in enumerate(sessions)}
    chats_data.write(home.path, chats)
    texts = {m["id"]: letters(m["content"]) for each in sessions for m in each["messages"]}

    def credit(question, block):
        def is_given(text):
            starts = range(max(len(text) - QUOTED_LETTERS, 0) + 1)
            return any(text[start : start + QUOTED_LETTERS] in block for start in starts)

        return mean(is_given(texts[id]) for id in question["evidence"])

    compare(home, data["questions"], everyday, credit)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("what", choices=["life", "vault", "chat"])
    parser.add_argument("data", type=Path, nargs="?", default=HERE / "life.json")
    parser.add_argument("--answers", type=Path, default=HERE / "life-answers")
    parser.add_argument("--everyday", type=Path)
    parser.add_argument("--base-url")
    parser.add_argument("--name")
    options = parser.parse_args()
    data = json.loads(options.data.read_bytes())
    with tempfile.TemporaryDirectory() as folder:
        if options.what == "chat":
            everyday = everyday_of(json.loads(options.everyday.read_bytes()))
            chat(Home(folder, options, bridge=Bridge), data, everyday)
        else:
            {"life": life, "vault": vault}[options.what](Home(folder, options), data)


if __name__ == "__main__":
    main()
