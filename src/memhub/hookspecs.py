"""The hooks through which the hub calls its plugins.

A plugin is a plain class, named by an entry point in the group `memhub`. Every hub builds its own
instance, and one process may run many hubs, for different people and profiles.

The constructor does no I/O. It may take `settings`, annotated with a `memhub.Settings` class, and
`host`, a `memhub.Host`. A class that sets `private = True` serves only the home's owners, unless
the hub's settings say otherwise. One that sets `budget_chars` gets at most that much of a block.

Every hook is optional and takes only the arguments that it needs. Unless its docstring says
otherwise, a hook runs on a background thread under the plugin's deadline, and its failure does not
affect other plugins.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pluggy

from memhub.api.forgetting import ForgetAction, Trace
from memhub.api.learning import Learning, LearningTask
from memhub.api.phrases import Phrase
from memhub.api.session import Session
from memhub.api.tool import Tool
from memhub.api.values import (
    Deadline,
    Event,
    Explain,
    Item,
    Message,
    Problem,
    Prompt,
    Question,
    Review,
    Source,
    Turn,
    Write,
)

hookspec = pluggy.HookspecMarker("memhub")
hookimpl = pluggy.HookimplMarker("memhub")


# Before a conversation


@hookspec
def memhub_unavailable() -> Problem | None:
    """Return the reason why the plugin cannot work as it is set up, such as a missing key.

    It is called once, right after the constructor, so it must be quick. If it returns a problem,
    the plugin is off and gets no writes. Only its set-up hooks and `memhub_check` are still called.
    """


@hookspec
def memhub_check(session: Session) -> Iterable[Problem] | None:
    """Return problems for `memhub status`. Use no network, and do not rely on `memhub_start`."""


@hookspec
def memhub_tools() -> Iterable[Tool | Callable[..., Any]] | None:
    """Return the plugin's tools: typed functions with docstrings, or `Tool` objects.

    It is called before `memhub_start` and again after it. Hermes fixes its list of tools after the
    first call, so a tool that appears later is reached through `memhub_tool`.
    """


@hookspec
def memhub_prompts() -> Iterable[Prompt] | None:
    """Return ready-made prompts for MCP clients to offer."""


# During a conversation


@hookspec
def memhub_start(session: Session) -> None:
    """Get ready for a conversation, for example by opening a connection.

    The hooks below wait for it. If it is late, it continues in the background, and the plugin joins
    when it is ready. If it raises, the plugin is off for this conversation, and its writes wait.
    """


@hookspec
def memhub_system_prompt(session: Session) -> str | None:
    """Return text for the system prompt. Keep it the same, so that the prompt stays cached."""


@hookspec
def memhub_prefetch(
    query: str,
    session: Session,
    deadline: Deadline,
    explain: Explain,
    earlier: Sequence[Turn],
    muted: Callable[[str], bool],
) -> Iterable[Item | str] | str | None:
    """Return the context to inject for this message, best first.

    It runs in parallel with other plugins, and possibly with your own writes. `earlier` holds the
    last few exchanges, oldest first. A line passed to `explain` is shown by `memhub why`, and never
    to the model. The hub itself drops the items of muted sources. Call `muted(source)` only to keep
    such a source from displacing another, or from being mentioned by one.
    """


@hookspec
def memhub_rank(
    query: str, earlier: Sequence[Turn], items: Sequence[Item], session: Session, deadline: Deadline
) -> Iterable[float | None] | None:
    """Return a new score for each of all the plugins' items, or None to keep an item's score.

    It runs after the prefetches, in the time that is left. If it is late or fails, nothing changes.
    """


@hookspec
def memhub_write(write: Write, session: Session) -> None:
    """Receive a change to MEMORY.md or USER.md.

    Writes and turns arrive in order and at least once, from the plugin's own queue and with no
    deadline. If the hook raises, it gets the same write again later.
    """


@hookspec
def memhub_turn(turn: Turn, session: Session) -> None:
    """Receive a completed turn. It is delivered in the same way as a write."""


@hookspec
def memhub_event(event: Event, session: Session) -> None:
    """Receive an event of the conversation. `Event` lists the kinds.

    `turn_start` comes just before that turn's prefetch. Most others come from the write queue,
    after the writes that preceded them, and at most once.
    """


@hookspec
def memhub_compress(messages: Sequence[Message], session: Session) -> str | None:
    """Return what Hermes's summary should keep of the messages that it is about to drop."""


@hookspec
def memhub_stop() -> None:
    """Clean up, after the last write. A gateway may drop a hub without calling this."""


# For a plugin that watches the memory files


@hookspec
def memhub_witness(write: Write, withheld: bool, session: Session) -> None:
    """Learn that Hermes has reported this write itself, so that you do not publish it again.

    It is called whatever the rules say, and even if the plugin was not started, so never recall or
    pass on what you learn here. `withheld` is true if the write is a guest's, or if a rule kept it
    from a plugin that takes writes.
    """


@hookspec
def memhub_existing() -> Iterable[Write] | None:
    """Return the entries that the memory files hold now, as additions. Raise if you cannot tell.

    The hub sends them once, from an owner's session, to each plugin whose class sets
    `wants_existing = True`.
    """


# Forgetting


@hookspec
def memhub_find(phrase: Phrase, session: Session) -> Iterable[Trace] | None:
    """List each thing that holds the phrase now. Change nothing, and send nothing out.

    It is called without `memhub_start`, even if the plugin is disabled, and again after
    `memhub_forget` to check the result.
    """


@hookspec
def memhub_forget(
    phrase: Phrase, action: ForgetAction, traces: Sequence[Trace], session: Session
) -> None:
    """`erase` these traces for good, `retract` them from recall, or `restore` a retraction.

    `traces` are those from `memhub_find` that the person chose. If the hook does not take them, it
    is asked to erase only when all were chosen. It is called without `memhub_start`, and must be
    safe to kill and to repeat.
    """


@hookspec
def memhub_hidden(sources: Collection[str], session: Session) -> Iterable[str] | None:
    """Return those of your sources that are gone, hidden or not for this session.

    An earlier reply that was drawn from one of them is then not recalled. It runs during a turn.
    """


# Housekeeping


@hookspec
def memhub_questions() -> Iterable[Question] | None:
    """Return the questions that `memhub setup` and `memhub install` should ask."""


@hookspec
def memhub_setup(answers: Mapping[str, str | bool]) -> None:
    """Store the answers to those questions that were asked.

    Runs on the caller's thread with no deadline. Raise `MemhubError` to refuse an answer.
    """


@hookspec
def memhub_index(progress: Callable[[str, int, int], None]) -> None:
    """Do all slow preparation now, calling `progress(what, done, total)` along the way.

    It runs on the caller's thread with no deadline, in a plugin that has not been started.
    """


@hookspec
def memhub_learn(learning: Learning) -> Iterable[LearningTask] | None:
    """List the requests that the person's model should answer, and change nothing yet.

    Runs in the learning job with no deadline, in a plugin that has not been started, and also for
    a dry run. The background job hands chats only to a plugin whose `learns_from_chats` is true.
    """


@hookspec
def memhub_sources() -> Iterable[Source] | None:
    """Return your documents, hidden ones too, for `memhub why` and `memhub mute`.

    It may be called without `memhub_start`.
    """


@hookspec
def memhub_read(source: str, section: str, session: Session) -> Iterable[Item] | None:
    """Return the passages of a pinned document, or of one section of it.

    Return nothing if it is hidden or gone, and raise `MemhubError` if it has no such section. It
    runs just before `memhub_prefetch`. `memhub pin` calls it without `memhub_start`.
    """


@hookspec
def memhub_review() -> Iterable[Review] | None:
    """List what waits for the owner's decision, for `memhub review` and the dashboard.

    It and the entries' functions run on the caller's thread, with no deadline and without
    `memhub_start`.
    """


@hookspec
def memhub_backup_paths() -> Iterable[Path] | None:
    """Return the paths outside the home for `hermes backup`. Do not rely on `memhub_start`."""


# For a plugin that supplies plugins


@hookspec(firstresult=True)
def memhub_resolve(name: str) -> object | None:
    """Return the plugin for a name that is enabled in the settings but has no entry point."""


@hookspec
def memhub_resolvable() -> Iterable[str] | None:
    """Return the names that `memhub_resolve` can build, for `memhub status` and `enable`."""
