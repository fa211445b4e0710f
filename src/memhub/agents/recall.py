"""Recalling for the JSON object that an agent gives its prompt hook."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from memhub.agents.protocols import PROTOCOLS
from memhub.agents.transcripts import (
    EARLIER_TURNS,
    Transcript,
    framed,
    is_run_by_hermes,
    read_transcript,
    typed_part,
)
from memhub.api.errors import MemhubError
from memhub.api.session import Session
from memhub.api.values import Turn
from memhub.hub import Hub
from memhub.manage import hook_log
from memhub.manage.installed_hermes import InstalledHermes


class HookedAgent(InstalledHermes):
    """The agent that called the hook."""

    def __init__(self, home: Path, transcript: Transcript) -> None:
        super().__init__(home)
        self._transcript = transcript

    def injected(self) -> Sequence[str]:
        return self._transcript.blocks

    def earlier(self) -> Sequence[Turn]:
        return self._transcript.earlier


def answer(hub: Hub, agent: str, text: str) -> tuple[str, list[str]]:
    """Start the hub and recall. Return the text to inject, which may be empty, and warnings."""
    protocol, fields = PROTOCOLS[agent], _parse(text)
    if fields.get("hook_event_name", protocol.event) != protocol.event:
        raise MemhubError(f"`memhub hook {agent}` is for the event {protocol.event} only.")
    prompt, session_id = typed_part(fields["prompt"]), str(fields.get("session_id") or "")
    path = str(fields.get("transcript_path") or "")
    # Skip a Codex that Hermes runs: a guest may be writing, and only the memhub in Hermes can tell.
    if not prompt or is_run_by_hermes(path):
        return "", []
    transcript = read_transcript(agent, path)
    log = hook_log.HookLog(hub.home, json.dumps([agent, session_id, path]))
    needs_log = bool(session_id) and not transcript.shows_recall
    known = HookedAgent(hub.home, _completed(transcript, log) if needs_log else transcript)
    if protocol.limit:
        budget = min(hub.settings.budget_chars, protocol.limit - len(framed("")))
        hub.settings = hub.settings.model_copy(update={"budget_chars": budget})
    # It starts read-only, so that no prompt waits for writes that other sessions left.
    hub.start(Session(hub.home, session_id, platform=agent, agent=known), read_only=True)
    recall = hub.prefetch(prompt, fits=lambda block: protocol.fits(framed(block)))
    if recall.refusal:
        raise MemhubError(recall.refusal)
    warnings = [
        f"{name}: {outcome.detail}"
        for name, outcome in recall.outcomes.items()
        if outcome.status in ("late", "failed", "skipped")
    ]
    try:
        if needs_log:
            unrecorded = "" if transcript.earlier else hub.records.mask(prompt)
            log.append(hook_log.Entry(unrecorded, recall.text, transcript.compaction))
        else:
            log.delete()
    except OSError as error:
        warnings.append(f"{error}. Until that is fixed, a passage may be recalled twice.")
    return framed(recall.text) if recall.text else "", warnings


def _parse(text: str) -> dict[str, Any]:
    try:
        fields = json.loads(text)
    except (ValueError, RecursionError):
        fields = None
    if not isinstance(fields, dict) or not isinstance(fields.get("prompt"), str):
        raise MemhubError('The hook reads one JSON object, such as {"prompt": "the message"}.')
    # JavaScript may send half of a surrogate pair, which UTF-8 cannot encode.
    return fields | {"prompt": fields["prompt"].encode(errors="replace").decode()}


def _completed(transcript: Transcript, log: hook_log.HookLog) -> Transcript:
    """Return the transcript, with what it lacks taken from the hook's own log."""
    entries = log.read()
    blocks = [entry.block for entry in entries if entry.compaction == transcript.compaction]
    asked = [Turn(entry.prompt, "") for entry in entries if entry.prompt]
    return replace(transcript, blocks=blocks, earlier=transcript.earlier or asked[-EARLIER_TURNS:])
