"""The one model that learning uses. No other is tried when it fails."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from urllib.parse import urlsplit

from memhub.api.errors import MemhubError
from memhub.api.values import Message
from memhub.compat.config import effective_config, section
from memhub.compat.models import complete_auxiliary
from memhub.hub import Hub
from memhub.manage.installed_hermes import InstalledHermes
from memhub.web import Endpoint, Refused

# A local model on a laptop's processor needs minutes for one answer.
_TIMEOUT_S = 600


@dataclass(frozen=True)
class LearningModel:
    name: str
    """The model and who runs it, in words for the person."""
    complete: Callable[[Sequence[Message]], tuple[str, int]]
    """Return the answer, and the tokens that the server reports or 0. Raises `MemhubError`."""


def model_of(hub: Hub) -> LearningModel | None:
    """Return the model that `model` in memhub.json names, or else Hermes's, if it has one."""
    if own := hub.settings.model:
        endpoint = Endpoint(hub.home, own.base_url, own.api_key.get_secret_value())
        complete = partial(endpoint.complete, timeout=_TIMEOUT_S, model=own.name)
        return LearningModel(f"{own.name} at {urlsplit(own.base_url).netloc}", complete)
    if not InstalledHermes(hub.home).auxiliary_model():
        return None
    config = effective_config(hub.home)
    side, main = section(config, "auxiliary", "memhub"), section(config, "model")
    name = side.get("model") or main.get("default") or main.get("model") or config["model"]
    route = side if side.get("base_url") or side.get("provider", "auto") != "auto" else main
    host = urlsplit(str(route.get("base_url") or "")).hostname or route.get("provider")
    return LearningModel(f"Hermes's model {name}" + f" at {host}" * bool(host), _ask_hermes)


def _ask_hermes(messages: Sequence[Message]) -> tuple[str, int]:
    try:
        return complete_auxiliary(messages, timeout=_TIMEOUT_S)
    except MemhubError:
        raise
    except Exception as error:
        if status := getattr(response := getattr(error, "response", None), "status_code", None):
            raise Refused(status, getattr(response, "headers", {})) from error
        # The message of a client's error may quote its key.
        raise MemhubError(type(error).__name__) from error
