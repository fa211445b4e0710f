"""Asking the model that Hermes is configured with, and no other."""

from collections.abc import Mapping, Sequence
from typing import Any

from memhub.api.errors import MemhubError

_TASK = "memhub"


def call_auxiliary(
    messages: Sequence[Mapping[str, Any]], *, timeout: float, model: str = ""
) -> str:
    """Return the answer of Hermes's model, as a `memhub.Model` does."""
    return complete_auxiliary(messages, timeout=timeout, model=model)[0]


def complete_auxiliary(
    messages: Sequence[Mapping[str, Any]], *, timeout: float, model: str = ""
) -> tuple[str, int]:
    """Ask `auxiliary.memhub`'s model, else the main one.

    Hermes's `call_llm` is not used: when a provider fails, it sends the message on to any other
    for which it finds a key.
    """
    from agent import auxiliary_client as hermes

    provider, named, *access = hermes._resolve_task_provider_model(_TASK, None, model or None)
    if provider == "auto":
        provider, main_model, *access = _main_route(hermes)
        named = named or main_model
    base_url, api_key, api_mode = access
    client, named = hermes.resolve_provider_client(
        provider, named, explicit_base_url=base_url, explicit_api_key=api_key, api_mode=api_mode
    )
    if client is None:
        raise MemhubError(f"Hermes has no client for `{provider}`; set `auxiliary.{_TASK}`")
    # Hermes 0.13 leaves the SDK's retries on, which ignore a long Retry-After and the timeout.
    getattr(client, "_real_client", client).max_retries = 0
    request = hermes._build_call_kwargs(
        provider,
        named,
        list(messages),
        timeout=timeout,
        extra_body=hermes._get_task_extra_body(_TASK),
        base_url=str(getattr(client, "base_url", "")),
    )
    reply = client.chat.completions.create(**request)
    tokens = getattr(getattr(reply, "usage", None), "total_tokens", 0)
    return reply.choices[0].message.content or "", tokens or 0


def _main_route(hermes: Any) -> tuple[Any, ...]:
    """Return the running agent's provider, model, URL, key and protocol, else config.yaml's."""
    live = hermes._normalize_main_runtime(None)
    # If no provider is configured, Hermes picks one that it has a key for, as for its main model.
    provider = live.get("provider") or hermes._read_main_provider() or "auto"
    model = live.get("model") or hermes._read_main_model() or None
    if provider.startswith("custom:") and live.get("base_url"):
        provider = "custom"
    return provider, model, *map(live.get, ("base_url", "api_key", "api_mode"))
