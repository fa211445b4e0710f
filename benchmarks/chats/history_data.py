"""A synthetic history of 100,000 messages, written through Hermes's own `SessionDB`."""

import itertools
import json
import random
from pathlib import Path

SESSIONS, MESSAGES = 1000, 100
SOURCES = ("cli", "cli", "tui", "desktop", "cron")
TURN = ("user", "assistant", "user", "call", "tool", "assistant")
CJK = ("数据库迁移已经完成", "東京で会議があります", "배포 일정을 확인했습니다")
# Zipf-distributed: "deploy" is in most messages, "term4000" in very few.
WORDS = ["deploy", "config", "docker", "backup", "cache", "review", "latency"]
WORDS += [f"term{number}" for number in range(5000)]
WEIGHTS = list(itertools.accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))
IMAGE = {"type": "image_url", "image_url": {"url": "data:image/png;base64," + "QUJD" * 64}}


def build(path: Path) -> None:
    from hermes_state import SessionDB

    rng = random.Random(0)
    unfinished = path.with_name("unfinished.db")
    unfinished.unlink(missing_ok=True)
    db = SessionDB(db_path=unfinished)
    for number in range(SESSIONS):
        add_session(db, rng, number)
    db.append_message("bulk_000000", "user", "Only this message has a needle in it.")
    db.close()
    unfinished.rename(path)


def add_session(db, rng: random.Random, number: int) -> None:
    session = f"bulk_{number:06d}"
    db.create_session(session, SOURCES[number % len(SOURCES)], model="test-model")
    db.set_session_title(session, f"Synthetic chat {number}")
    for index, kind in enumerate(itertools.islice(itertools.cycle(TURN), MESSAGES)):
        call_id = f"call_{number}_{index // len(TURN)}"
        if kind == "call":
            function = {"name": "terminal", "arguments": json.dumps({"command": prose(rng, 2, 6)})}
            call = {"id": call_id, "type": "function", "function": function}
            db.append_message(session, "assistant", None, tool_calls=[call])
        elif kind == "tool":
            output = json.dumps({"output": prose(rng, 30, 150)}, ensure_ascii=False)
            db.append_message(session, "tool", output, tool_name="terminal", tool_call_id=call_id)
        elif kind == "user":
            text = prose(rng, 5, 30)
            parts = [{"type": "text", "text": text}, IMAGE]
            db.append_message(session, "user", parts if rng.random() < 0.02 else text)
        else:
            db.append_message(session, "assistant", prose(rng, 15, 80))
    db.end_session(session, "cli_close")


def prose(rng: random.Random, fewest: int, most: int) -> str:
    """One text in twenty ends in Chinese, Japanese or Korean."""
    words = rng.choices(WORDS, cum_weights=WEIGHTS, k=rng.randint(fewest, most))
    if rng.random() < 0.05:
        words.append(rng.choice(CJK))
    return " ".join(words)
