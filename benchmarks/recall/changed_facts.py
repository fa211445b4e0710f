"""Facts that change and questions about days, on a year of an invented person's notes and chats.

    python -m recall.changed_facts [--model NAME] [--questions held_out] [--keep DIR]

Needs Hermes. year.json has the facts. Every day also gets routine lines, a third of which mention
a fact's subject without stating it. A fact's question is right if the state that was asked for
stands under the block's first label. A day's is right if the block holds that day's event.
"""

import argparse
import json
import random
import re
import tempfile
from collections import defaultdict
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from unittest.mock import patch

import memhub
from chats import data as chats_data
from memhub import search
from memhub.hub import Hub
from memhub_bridge.plugin import Bridge
from memhub_mindpouch.plugin import Mindpouch

YEAR = json.loads(Path(__file__).with_name("year.json").read_bytes())
NOW = datetime.fromisoformat(f"{YEAR['today']}T12:00").replace(tzinfo=UTC)


def write_year(home):
    chance, lines, chats = random.Random(0), defaultdict(list), {}

    def mention():
        return chance.choice(YEAR["mentions"])[:-1] + chance.choice(YEAR["endings"])

    def chat(day, text, answer):
        start = datetime.fromisoformat(f"{day}T18:00").replace(tzinfo=UTC).timestamp()
        chats[f"chat_{len(chats)}"] = (start, [("user", text), ("assistant", answer)])

    for day, where, text, _ in (state for states in YEAR["facts"].values() for state in states):
        chat(day, text, "Noted.") if where == "chat" else lines[day].append(text)
    for day, text in YEAR["events"].items():
        lines[day].append(text)
    first = date(NOW.year, 1, 1)
    for day in (str(first + timedelta(n)) for n in range((NOW.date() - first).days)):
        texts = [*lines[day], *chance.sample(YEAR["filler"], 2), mention()]
        memhub.write_text(
            home / f"vault/Daily/{day}.md", "\n\n".join(chance.sample(texts, len(texts)))
        )
        if chance.random() < 0.3:
            chat(day, mention(), "I see. Is there anything I can do?")
    chats_data.write(home, chats)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--model", default="")
    parser.add_argument("--questions", default="held_out", choices=["development", "held_out"])
    parser.add_argument("--keep", type=Path, help="keep the home here between runs")
    options = parser.parse_args()
    search.fetch_model(options.model)
    outcomes = defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch, patch("memhub.Host.now", lambda _: NOW):
        write_year(home := (options.keep or Path(scratch)).absolute())
        memhub.update_json(home / "memhub.json", {"embedding_model": options.model})
        memhub.update_json(home / "mindpouch/config.json", {"vault": "vault"})
        hub = Hub(home, sources={"bridge": Bridge, "mindpouch": Mindpouch})
        for plugin in hub.plugins.values():
            plugin.instance.memhub_index(lambda *_: None)
        hub.start(memhub.Session(home, "benchmark"))
        current = {states[-1][3] for states in YEAR["facts"].values()}
        for question, words in YEAR[options.questions]:
            block = hub.prefetch(question).text
            is_day = any(re.search(words, event) for event in YEAR["events"].values())
            passages = re.search(r"^(?:(?:> |User: |Assistant: ).*\n*)+", block, re.MULTILINE)
            leading = " ".join(passages[0].split()) if passages else ""
            is_right = bool(re.search(words, block) if is_day else words in leading)
            kind = "day" if is_day else "current fact" if words in current else "past fact"
            outcomes[kind].append(is_right)
            if not is_right:
                print(f"Missed {question!r}: {leading or 'nothing'}")
        hub.stop()
    for kind, values in outcomes.items():
        print(f"{kind:14}{sum(values) / len(values):6.0%} of {len(values)}")


if __name__ == "__main__":
    main()
