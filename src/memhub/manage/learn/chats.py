"""What the owners typed in Hermes and a plugin has not yet learned from."""

import re
import zlib
from collections.abc import Callable, Collection, Iterator
from datetime import UTC, datetime, timedelta

from memhub.api.host import Host
from memhub.api.learning import TypedChat
from memhub.api.masking import mask_secrets
from memhub.history import Day, OwnChats
from memhub.manage.learn.ledger import Ledger
from memhub.search import is_small_talk, own_words
from memhub.search.text.wrappers import without_notes

_REQUEST_CHARS = 8000
_EARLIER_CHARS = 300

# Code, quoted lines, and a letter, an email or an attached file from its first line on, since
# nothing marks its end. The model is told to leave out any other pasted text.
_PASTED = re.compile(
    r'(```|""")[\s\S]*?(?:\1|\Z)|^[ \t]*>.*(?:\n[ \t]*>.*)*'
    r"|^[ \t-]*(?:(?:From|Subject): |Dear [^\n]{1,40},$|On [^\n]{5,120} wrote:$"
    r"|(?:Begin f|F)orwarded message|Original Message|\[Content of [^\n]+\]:)[\s\S]*",
    re.MULTILINE,
)


def unread_chats(
    host: Host,
    ledger: Ledger,
    since: datetime | None,
    active: Collection[str],
    may_send: Callable[[str], bool],
) -> Iterator[TypedChat]:
    """Yield the unread messages from `since` on, oldest first, a request's worth at a time."""
    chats, plugin = OwnChats(host, {}), host.state_dir.name
    since = since or datetime.fromtimestamp(0, UTC)
    for day_id, day in reversed(chats.days().items()):
        day_key = f"day {day_id} {day.stamp}"
        is_recent = day.started and day.started > since - timedelta(days=2)
        is_allowed = day.origin.access == "full" and day.session_id not in active
        if not (is_recent and is_allowed) or ledger.is_done(plugin, day_key):
            continue
        typed = [
            (message.time, text)
            for message in chats.speech(day_id)
            if message.role == "user" and message.time and message.time >= since
            if may_send(message.text) and (text := _typed(message.text))
        ]
        unread = list(_unread(host, ledger, day, typed))
        if not unread and day.started and day.started >= since:
            ledger.mark_done(plugin, [day_key])  # Its messages need not be fetched again.
        yield from unread


def message_keys(chat_id: str, time: datetime, text: str) -> tuple[str, str]:
    """Return two keys, either of which shows that a message was read.

    Hermes may change its id and time when it rewrites a chat, and forgetting may shorten its text.
    """
    return f"message {chat_id} {zlib.crc32(text.encode()):x}", f"time {chat_id} {time.timestamp()}"


def _typed(message: str) -> str:
    # `own_words` comes last, because it drops a long text's middle, where a pasted part may begin.
    return own_words(_PASTED.sub("[pasted text]", without_notes(mask_secrets(message))))


def _unread(
    host: Host, ledger: Ledger, day: Day, typed: list[tuple[datetime, str]]
) -> Iterator[TypedChat]:
    origin, zone = day.origin, host.now().tzinfo
    groups: list[list[int]] = []
    room = 0
    for number, (time, text) in enumerate(typed):
        keys = message_keys(origin.chat_id, time, text)
        if not any(ledger.is_done(host.state_dir.name, key) for key in keys):
            if len(text) > room:
                groups.append([])
                room = _REQUEST_CHARS
            groups[-1].append(number)
            room -= len(text)
    for group in groups:
        messages = [typed[number][1] for number in group]
        # The first message may have set up a game or a role that the later ones continue.
        before = [text[:_EARLIER_CHARS] for _, text in typed[: group[0]]]
        earlier = [*before[:1], *before[1:][-2:]]
        times = [typed[number][0].astimezone(zone) for number in group]
        if not all(map(is_small_talk, messages)):
            yield TypedChat(
                origin.chat_id, origin.platform, origin.audience, messages, times, earlier
            )
