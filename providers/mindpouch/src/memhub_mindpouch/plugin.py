"""Mindpouch's hooks. They reach the vault only through a transport's `call`."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from itertools import filterfalse
from pathlib import Path
from typing import Any

import memhub
from memhub_mindpouch import labels, obsidian, reviews, task_list
from memhub_mindpouch.own_vault import move_captured, start_own_vault
from memhub_mindpouch.settings import (
    NAME,
    SET_UP,
    MindpouchSettings,
    config_file,
    save_settings,
    save_vault,
)
from memhub_mindpouch.tools import Tools
from memhub_mindpouch.transport import InProcess, Result, Subprocess, Transport, Viewer

# How long a report waits for a first index.
_REPORT_WAIT_S = 2.0


class Mindpouch:
    """Recalls labelled passages from a Markdown vault, and saves what the agent captures."""

    private = True
    wants_existing = True

    def __init__(self, settings: MindpouchSettings, host: memhub.Host) -> None:
        self.settings, self.host = settings, host
        self.budget_chars = settings.recall_chars
        self.learns_from_chats = settings.auto_capture
        self._prompt = ""
        self._reconciled: object = [{}, {}]

    @cached_property
    def transport(self) -> Transport:
        return _transport(self.settings, self.host)

    @memhub.hookimpl
    def memhub_unavailable(self) -> memhub.Problem | None:
        # Another engine's config file may name its vault in a way of its own.
        has_config = isinstance(self.transport, Subprocess) and config_file(self.host.home).exists()
        if self.settings.vault or has_config:
            return None
        return memhub.Problem("No vault is set.", SET_UP, "note")

    @memhub.hookimpl
    def memhub_check(self) -> Iterator[memhub.Problem]:
        if self.memhub_unavailable():
            return
        try:
            for problem in self._report("doctor").get("problems", ()):
                yield memhub.Problem(problem["message"], problem["cure"], problem["level"])
        except memhub.MemhubError as error:
            yield memhub.Problem(str(error))

    @memhub.hookimpl
    def memhub_tools(self) -> list[Callable[..., Result]]:
        return Tools(self.host, self._call_for_tool).all()

    @memhub.hookimpl
    def memhub_start(self, session: memhub.Session) -> None:
        if session.door == "cli":
            self.transport = self._one_shot()

    @memhub.hookimpl
    def memhub_system_prompt(self) -> str:
        if not self._prompt:
            counts = self._report("status", brief=True)
            so_far = "" if counts.get("indexed", True) else " indexed so far"
            self._prompt = (
                f"# Mindpouch\nThe user's vault has {_count(counts, 'notes')}{so_far}, "
                f"{_count(counts, 'relationships')} and {_count(counts, 'openProposals')}. "
                f"{labels.HOW_TO_READ}"
            )
        return self._prompt

    @memhub.hookimpl
    def memhub_prefetch(
        self,
        query: str,
        session: memhub.Session,
        deadline: memhub.Deadline,
        explain: Callable[[str], None],
        earlier: Sequence[memhub.Turn],
        muted: Callable[[str], bool],
    ) -> list[memhub.Item]:
        settings = self.settings
        params: dict[str, Any] = {
            "query": query,
            "max_questions": settings.inject_questions_max if settings.inject_questions else 0,
            "earlier": earlier,
        }
        if isinstance(self.transport, InProcess):
            # The hub fits them into `budget_chars`, once it has dropped what the model has seen.
            params |= {"muted": muted, "fitted": False}
        recall = self.transport.call("recall", params, 0.85 * deadline.remaining, Viewer(session))
        for line in recall.get("explanation", ()):
            explain(line)
        lists = [task_list.without(each, muted) for each in recall.get("taskLists", ())]
        found = labels.items(self._without_hidden(recall) | {"taskLists": lists})
        if not settings.inject_questions_alone:
            found = [replace(i, aside=i.aside or i.section == labels.QUESTIONS) for i in found]
        return found

    @memhub.hookimpl
    def memhub_write(self, write: memhub.Write, session: memhub.Session) -> None:
        if session.agent_context == "primary":
            change = {"action": write.action, "store": write.target}
            self.transport.call("mirror", change | {"entry": write.content, "old": write.old_text})

    @memhub.hookimpl
    def memhub_event(self, event: memhub.Event, session: memhub.Session) -> None:
        """Mirror any memory entries that were missed. Each recall checks for removed ones."""
        may_write = session.owner and (session.access, session.agent_context) == ("full", "primary")
        if event.kind not in ("start", "queue_prefetch") or not may_write:
            return
        entries = [self.host.memory_entries(target) or {} for target in ("memory", "user")]
        if isinstance(self.transport, InProcess):
            if any(entries):
                self.transport.call("reconcile", {})
        elif entries != self._reconciled:  # A process for every turn would cost too much.
            self._reconciled = entries
            with suppress(memhub.MemhubError):  # Another engine may lack the operation.
                self.transport.call("reconcile", {})

    @memhub.hookimpl
    def memhub_find(self, phrase: memhub.Phrase, session: memhub.Session) -> list[memhub.Trace]:
        # Private and excluded notes are listed only at the terminal, where no model or chat sees
        # them.
        hidden = (session.door, session.platform) == ("cli", "cli")
        found = self._one_shot().call("find", {"query": phrase.text, "hidden": hidden}, None)
        return [
            memhub.Trace(**trace | {"audience": labels.audience_of(trace)})
            for trace in found["traces"]
        ]

    @memhub.hookimpl
    def memhub_forget(
        self, phrase: memhub.Phrase, action: memhub.ForgetAction, traces: Sequence[memhub.Trace]
    ) -> None:
        """Delete the chosen files. The hub hides and restores a text without any note changing."""
        if action == "erase":
            digests = [trace.digest for trace in traces]
            self._one_shot().call("erase", {"query": phrase.text, "digests": digests}, None)
        elif action == "retract" and isinstance(self.transport, InProcess):
            self._one_shot().call("remove_cues", {"query": phrase.text}, None)

    @memhub.hookimpl
    def memhub_hidden(self, sources: Collection[str], session: memhub.Session) -> list[str]:
        found = self.transport.call("hidden", {"paths": list(sources)}, 1, Viewer(session))
        return list(found["paths"])

    @memhub.hookimpl
    def memhub_questions(self) -> list[memhub.Question]:
        vault = self._vault()
        prompt = "Folder of your Markdown notes or Obsidian vault"
        # No listed vault is the default, or `memhub install --yes` would index it without asking.
        if offer := obsidian.offer():
            prompt = f"{offer}Its number, or another folder of notes"
        prompt += "" if vault else " (Enter gives Mindpouch a vault of its own)"
        return [memhub.Question("vault", prompt, vault, answered=not self.memhub_unavailable())]

    @memhub.hookimpl
    def memhub_setup(self, answers: Mapping[str, str | bool]) -> None:
        if "learns_from_chats" in answers:
            save_settings(self.host.home, {"auto_capture": answers["learns_from_chats"]})
        vault = str(answers.get("vault") or "").strip()
        if "vault" not in answers or not (vault or self.memhub_unavailable()):
            return
        if not vault:
            start_own_vault(self.host)
        elif vault != self._vault():
            save_vault(self.host.home, obsidian.chosen(vault))
        self.settings, _ = memhub.load_settings(MindpouchSettings, self.host.home, NAME)
        self.transport = _transport(self.settings, self.host)
        self.transport.call("index", {"keywords_only": True}, None)

    @memhub.hookimpl
    def memhub_index(self, progress: Callable[[str, int, int], None]) -> None:
        reporting = {"progress": progress} if isinstance(self.transport, InProcess) else {}
        self.transport.call("index", reporting, None)

    @memhub.hookimpl
    def memhub_learn(self, learning: memhub.Learning) -> Iterator[memhub.LearningTask]:
        # Another engine has an index and files of its own, into which nothing is learned.
        if isinstance(self.transport, InProcess):
            one_shot = not learning.background
            yield from InProcess(self.settings, self.host, one_shot).learning_tasks(learning)

    @memhub.hookimpl
    def memhub_sources(self) -> Iterator[memhub.Source]:
        for each in self._report("sources").get("sources", ()):
            about = {
                key: each[key] for key in ("title", "aliases", "state", "detail") if key in each
            }
            yield memhub.Source(
                each["path"], path=Path(each["file"]), audience=labels.audience_of(each), **about
            )

    @memhub.hookimpl
    def memhub_read(self, source: str, section: str, session: memhub.Session) -> list[memhub.Item]:
        params = {"note": source, "section": section}
        found = self.transport.call("passages", params, _REPORT_WAIT_S, Viewer(session))
        return list(map(labels.passage, self._without_hidden(found)["blocks"]))

    @memhub.hookimpl
    def memhub_review(self) -> Iterator[memhub.Review]:
        call = partial(self.transport.call, timeout=20)
        yield from reviews.entries(call)
        yield from reviews.decided_entries(call)

    @memhub.hookimpl
    def memhub_backup_paths(self) -> list[Path]:
        """Return the captured files and the config, but not the person's own notes."""
        paths = [Path(self._vault(), self.settings.capture_dir), config_file(self.host.home)]
        return [path for path in paths if path.exists() and self.host.home not in path.parents]

    def _call_for_tool(self, session: memhub.Session, op: str, params: dict[str, Any]) -> Result:
        viewer = Viewer(session, on_request=True)
        return self._without_hidden(self.transport.call(op, params, 20, viewer))

    def _without_hidden(self, result: Result) -> Result:
        """Drop the hidden passages that the hub cannot recognise once they are rendered.

        Those are the passages of a hidden note, and any where a hidden phrase begins in the heading
        and ends in the text.
        """
        forgotten = self.host.forgotten()

        def is_hidden(passage: Result) -> bool:
            text = passage.get("snippet") or passage.get("text", "")
            named = [f"{passage.get(key, '')}: {text}" for key in ("title", "heading")]
            is_split = forgotten.redact(text) == text and named != [*map(forgotten.redact, named)]
            return is_split or forgotten.hides(NAME, passage.get("path", ""))

        if not forgotten.phrases:
            return result
        if "text" in result and is_hidden(result):
            raise memhub.MemhubError("The user has asked for this to be forgotten.")
        lists = {"blocks", "results"}.intersection(result)
        return result | {key: list(filterfalse(is_hidden, result[key])) for key in lists}

    def _one_shot(self) -> Transport:
        """Return a transport that waits for the index, and leaves nothing to a thread."""
        return _transport(self.settings, self.host, one_shot=True)

    def _vault(self) -> str:
        return str(self.host.path(self.settings.vault)) if self.settings.vault else ""

    def _report(self, op: str, **in_process: bool) -> Result:
        """Run an operation that only reports, without waiting long for a first index."""
        if isinstance(self.transport, InProcess):
            return self.transport.call(op, in_process, _REPORT_WAIT_S)
        return self.transport.call(op, {})


def _transport(settings: MindpouchSettings, host: memhub.Host, one_shot: bool = False) -> Transport:
    """Return a transport, after moving what was captured before the vault was named."""
    move_captured(settings, host)
    kind = Subprocess if settings.cli_path or settings.mindpouch_repo else InProcess
    return kind(settings, host, one_shot)


def _count(counts: Result, key: str) -> str:
    """Return a count from `status` with its noun, such as "1 open proposal"."""
    number, noun = counts.get(key, 0), key.replace("openP", "open p")
    return f"{number} {noun[:-1] if number == 1 else noun}"
