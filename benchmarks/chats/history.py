"""The bridge's search and listing beside Hermes's own `SessionDB`, on 100,000 messages.

    python -m chats.history FOLDER

Needs Hermes 0.19. The first run builds FOLDER/state.db, which takes minutes.

`SessionDB` keeps its connection, and is given the filters of Hermes's own search tool. The bridge
opens the database for each call. It is timed twice: as a method, like `SessionDB`, and through the
hub, which checks the arguments, starts a thread and writes JSON.
"""

import argparse
import os
import statistics
import time
from functools import partial
from pathlib import Path

from chats import history_data

SEARCHES = {
    "rare word": "term4000",
    "middling word": "term100",
    "common word": "deploy",
    "two words": "docker term500",
    "CJK, 5 characters": "数据库迁移",
    "CJK, 2 characters": "東京",
    "word in one message": "needle",
    "absent CJK, 2 characters": "熊猫",
    "absent word": "zeppelin",
}
HIDDEN = ["subagent", "tool"]


def medians(calls, rounds):
    """Milliseconds for each call. They take turns, so that a busy machine slows them alike."""
    times = [[] for _ in calls]
    for _ in range(rounds + 1):
        for call, taken in zip(calls, times, strict=True):
            began = time.perf_counter()
            call()
            taken.append((time.perf_counter() - began) * 1000)
    return [statistics.median(taken[1:]) for taken in times]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rounds", type=int, default=41)
    arguments = parser.parse_args()
    home = arguments.folder.absolute()
    home.mkdir(parents=True, exist_ok=True)
    os.environ["HERMES_HOME"] = str(home)
    if not (home / "state.db").exists():
        history_data.build(home / "state.db")

    from hermes_state import SessionDB

    from memhub import Host, Session
    from memhub.hub import Hub
    from memhub_bridge.plugin import Bridge

    db = SessionDB(db_path=home / "state.db")
    bridge = Bridge(Host.load(home, "bridge"))
    hub = Hub(home, sources={"bridge": bridge})
    hub.start(Session(home), read_only=True)

    def compare(name, theirs, tool, **given):
        ours = partial(getattr(bridge, tool), hub.conversation.session, **given)
        rows = f"{len(theirs())}/{len(ours()['results' if given else 'sessions'])}"
        calls = (theirs, ours, partial(hub.call, tool, given))
        baseline, direct, routed = medians(calls, arguments.rounds)
        ratios = f"{direct / baseline:8.2f}{routed / baseline:13.2f}"
        print(f"{name:30}{rows:>6}{baseline:11.2f}{direct:11.2f}{ratios}")

    print(f"{'':30}{'rows':>6}{'Hermes ms':>11}{'bridge ms':>11}{'ratio':>8}{'through hub':>13}")
    filters = {"role_filter": ["user", "assistant"], "exclude_sources": HIDDEN, "limit": 20}
    for name, query in SEARCHES.items():
        compare(name, partial(db.search_messages, query, **filters), "session_search", query=query)
    listing = partial(db.list_sessions_rich, exclude_sources=HIDDEN, limit=10)
    by_activity = partial(listing, order_by_last_active=True)
    compare("listing", by_activity, "recent_sessions")
    compare("listing, Hermes by start time", listing, "recent_sessions")
    hub.stop()
    db.close()


if __name__ == "__main__":
    main()
