"""Recall from long chats with an assistant, on the hub's real output.

    python -m chats.beam DATA WORK [--model NAME] [--leave-out]

Needs Hermes. DATA holds BEAM's conversations in chats/, and in notes/ the everyday messages on
which silence is measured. WORK keeps the homes and the embeddings between runs.

Each conversation gets a home of its own, and each question a new chat with a budget of 4,000
characters. A message counts as given if the block holds 80 of its letters and digits in a row, or
all of a shorter one.

With --leave-out, the bridge's thresholds are chosen anew for each conversation, from the other
seven: those with the best recall among the ones that stay silent and short enough.
"""

import argparse
import json
from collections import defaultdict
from datetime import UTC, datetime
from itertools import product
from pathlib import Path
from statistics import mean

import memhub
from chats import data as chats_data
from chats.quality import indexed, report
from memhub.search import fetch_model
from memhub_bridge import chat_passages
from memhub_bridge.plugin import Bridge
from recall import data as recall_data
from recall.cache import cache_embeddings

BUDGET = 4000
RUN = 80
THRESHOLDS = {
    "_LONG_REPLY_LOG_ODDS": (-1.0, -1.5),
    "_LEAST_SHARE": (0.15, 0.3),
    "_LEAST_PREFERENCE_COSINE": (0.4, 0.5),
}
LEAST_SILENCE, MOST_CHARS = 92, 3000


def squeezed(text):
    return "".join(filter(str.isalnum, text.casefold()))


def is_given(message, block):
    message, block = squeezed(message), squeezed(block)
    starts = range(max(1, len(message) - RUN + 1))
    return any(message[start : start + RUN] in block for start in starts)


def everyday_messages(data):
    vaults = (json.loads(file.read_bytes()) for file in sorted(data.glob("notes/*.json")))
    cases = (case for vault in vaults for case in vault["offtopic"])
    return list(dict.fromkeys(case["query"] for case in cases if case["kind"] == "everyday"))


def started(file, work, model):
    """Return a started hub whose home holds this conversation, a chat for each session."""
    chats = {}
    for number, session in enumerate(json.loads(file.read_bytes())["sessions"]):
        start = datetime.fromisoformat(f"{session['date']}T09:00").replace(tzinfo=UTC)
        said = [(each["role"], each["content"]) for each in session["messages"]]
        chats[f"{start:%Y%m%d_%H%M%S}_{number:06x}"] = (start.timestamp(), said)
    chats_data.write(home := work / file.stem, chats)
    settings = {"embedding_model": model, "budget_chars": BUDGET}
    memhub.write_text(home / "memhub.json", json.dumps(settings))
    hub = indexed(home, bridge=Bridge)
    hub.start(memhub.Session(home, "benchmark"))
    return hub


def block(hub, message):
    hub.switch("benchmark", {"reset": True})
    recall = hub.prefetch(message)
    assert recall.outcomes["bridge"].status in ("ok", "silent"), recall.outcomes
    return recall.text


def measure(hub, file, everyday, figures):
    conversation = json.loads(file.read_bytes())
    texts = {m["id"]: m["content"] for each in conversation["sessions"] for m in each["messages"]}
    for question in conversation["questions"]:
        text = block(hub, question["query"])
        given = [is_given(texts[id_], text) for id_ in question["evidence"]]
        for name in ("recall", f"recall, {question['kind']}"):
            figures[name].append(100 * sum(given) / len(given))
        figures["characters in an answer"].append(len(text))
    figures["silence"] += [100 * (not block(hub, message)) for message in everyday]


def pooled(results):
    figures = defaultdict(list)
    for name, values in (pair for each in results for pair in each.items()):
        figures[name] += values
    return figures


def left_out(results):
    """Yield each conversation's figures under the thresholds that did best on the others."""

    def merit(choice, without):
        others = pooled(each for file, each in results[choice].items() if file != without)
        is_quiet = mean(others["silence"]) >= LEAST_SILENCE
        is_short = mean(others["characters in an answer"]) <= MOST_CHARS
        return is_quiet and is_short, mean(others["recall"])

    for file in next(iter(results.values())):
        choice = max(results, key=lambda choice: merit(choice, file))
        print(file.stem, *choice)
        yield results[choice][file]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--model", default=recall_data.MODEL, help="empty for keywords only")
    parser.add_argument("--leave-out", action="store_true")
    options = parser.parse_args()
    work = options.work.absolute()
    work.mkdir(parents=True, exist_ok=True)
    fetch_model(options.model)
    cache_embeddings(work / "embeddings.db")
    everyday, results = everyday_messages(options.data), defaultdict(dict)
    shipped = tuple(getattr(chat_passages, name) for name in THRESHOLDS)
    for file in sorted(options.data.glob("chats/*.json")):
        hub = started(file, work, options.model)
        for choice in product(*THRESHOLDS.values()) if options.leave_out else [shipped]:
            vars(chat_passages).update(zip(THRESHOLDS, choice, strict=True))
            measure(hub, file, everyday, results[choice].setdefault(file, defaultdict(list)))
        hub.stop()
    report("With the bridge's own thresholds", pooled(results[shipped].values()))
    if options.leave_out:
        report("With thresholds from the other conversations", pooled(left_out(results)))


if __name__ == "__main__":
    main()
