"""The contract between the hub and its plugins.

A plugin is a plain class, named by an entry point in the group `memhub`. Every hub builds its own
instance, and one process may run many hubs, for different people and profiles.

The constructor does no I/O. It may take `settings`, annotated with a `memhub.Settings` class, and
`host`, a `memhub.Host`. A class that sets `private = True` serves only the home's owner, unless
the hub's settings say otherwise. One that sets `budget_chars` takes no more of a block than that.

Every hook is optional and takes only the arguments it needs. Unless its docstring says otherwise,
a hook runs on a thread of its own, under the plugin's deadline, and a failure costs only that
plugin's part.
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
    """Say why the plugin cannot serve as it is set up, such as a missing key.

    Asked once, after construction, so it must be cheap. The plugin is then off and is owed no
    writes. Only its set-up hooks and `memhub_check` are still called.
    """


@hookspec
def memhub_check(session: Session) -> Iterable[Problem] | None:
    """Report to `memhub status`. Cheap, with no network; the plugin may not have been started."""


@hookspec
def memhub_tools() -> Iterable[Tool | Callable[..., Any]] | None:
    """List tools: typed functions with docstrings, or `Tool` objects.

    Asked before `memhub_start` and again after it. Hermes fixes its routing before the start, so
    there a tool that appears later is reached through `memhub_tool`.
    """


@hookspec
def memhub_prompts() -> Iterable[Prompt] | None:
    """List prompts for MCP clients."""


# During a conversation


@hookspec
def memhub_start(session: Session) -> None:
    """Get ready for a conversation.

    The hooks below wait for it. If it is late it goes on in the background and the plugin joins
    when it is ready. If it fails the plugin sits this conversation out, and its writes wait.
    """


@hookspec
def memhub_system_prompt(session: Session) -> str | None:
    """Add to the system prompt. Keep the text stable: it sits in the prompt cache."""


@hookspec
def memhub_prefetch(
    query: str,
    session: Session,
    deadline: Deadline,
    explain: Explain,
    earlier: Sequence[Turn],
    muted: Callable[[str], bool],
) -> Iterable[Item | str] | str | None:
    """Offer context for the coming turn, best first.

    Runs beside other plugins, and possibly beside your own writes. A line passed to `explain` is
    shown by `memhub why` and `--explain`, never to the model. `earlier` holds the conversation's
    last few exchanges, oldest first. The hub drops the items of a source that is `muted`, so ask
    only to keep one from taking another's place or being mentioned by it.
    """


@hookspec
def memhub_rank(
    query: str, earlier: Sequence[Turn], items: Sequence[Item], session: Session, deadline: Deadline
) -> Iterable[float | None] | None:
    """Score every plugin's candidates anew: one score for each item, or None to keep its own.

    Runs after the prefetches, in the time that they left. A late or failing ranker changes nothing.
    """


@hookspec
def memhub_write(write: Write, session: Session) -> None:
    """Take a change to MEMORY.md or USER.md.

    Writes and turns come in order, at least once, on the plugin's own write queue and with no
    deadline. Raise to be handed the same one again later.
    """


@hookspec
def memhub_turn(turn: Turn, session: Session) -> None:
    """Take a completed turn. Delivered like `memhub_write`."""


@hookspec
def memhub_event(event: Event, session: Session) -> None:
    """Hear what happens to the conversation. `Event` lists the kinds.

    `turn_start` comes just before that turn's prefetch. The others come on the write queue, after
    the writes that went before them, at most once.
    """


@hookspec
def memhub_compress(messages: Sequence[Message], session: Session) -> str | None:
    """Say what Hermes's summary should keep of the messages that it is about to drop."""


@hookspec
def memhub_stop() -> None:
    """Finish, once the write queue has drained. A gateway may drop a hub without calling this."""


# For a plugin that watches the memory files


@hookspec
def memhub_witness(write: Write, withheld: bool, session: Session) -> None:
    """Note that Hermes itself has reported this write, so as never to publish it again.

    Called whatever the rules say, even if the plugin was not started. It is for bookkeeping:
    nothing that is learnt here may be recalled or passed on. `withheld` says that it is a guest's,
    or that a rule kept it from a plugin that takes writes.
    """


@hookspec
def memhub_existing() -> Iterable[Write] | None:
    """List the entries that the memory files hold now, as additions. Raise if you cannot tell.

    They go, once per home and from an owner's session, to each plugin whose class sets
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
    """List what set-up should ask."""


@hookspec
def memhub_setup(answers: Mapping[str, str | bool]) -> None:
    """Store the answers to those questions that were asked.

    Runs on the caller's thread with no deadline. Raise `MemhubError` to refuse an answer.
    """


@hookspec
def memhub_index(progress: Callable[[str, int, int], None]) -> None:
    """Do all slow preparation now, calling `progress(what, done, total)` along the way.

    Runs on the caller's thread with no deadline, in a plugin that has not been started.
    """


@hookspec
def memhub_learn(learning: Learning) -> Iterable[LearningTask] | None:
    """List the requests that the person's model should answer, and change nothing yet.

    Runs in the learning job with no deadline, in a plugin that has not been started, and also for
    a dry run. The background job hands chats only to a plugin whose `learns_from_chats` is true.
    """


@hookspec
def memhub_sources() -> Iterable[Source] | None:
    """List your documents, hidden ones too, for `memhub why` and `mute`. Asked without a start."""


@hookspec
def memhub_review() -> Iterable[Review] | None:
    """List what waits for the owner's decision, for `memhub review` and the dashboard.

    It and the entries' functions run on the caller's thread, with no deadline and no start.
    """


@hookspec
def memhub_backup_paths() -> Iterable[Path] | None:
    """List what `hermes backup` should save from outside the home. Asked without a start."""


# For a plugin that supplies plugins


@hookspec(firstresult=True)
def memhub_resolve(name: str) -> object | None:
    """Build the plugin for a name that is enabled in the settings but has no entry point."""


@hookspec
def memhub_resolvable() -> Iterable[str] | None:
    """List the names that `memhub_resolve` would answer, for `memhub status` and `enable`."""
