"""The hub's own settings, in memhub.json."""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, SecretStr

from memhub.api.audience import Audience
from memhub.api.errors import SettingsError
from memhub.api.jsonfile import read_settings
from memhub.api.service_settings import ApiKey, BaseUrl
from memhub.api.session import Access, Session
from memhub.api.settings import Settings, load_settings, nearest
from memhub.api.values import Problem
from memhub.compat.config_file import read_hermes_config

# Hermes's plugins can add platforms, so only a near miss of one of these counts as a mistake.
_PLATFORMS = (
    "acp api_server bluebubbles claude-code claude-desktop cli codex cron cursor desktop dingtalk "
    "discord email feishu hermes vscode "
    "gemini google_chat homeassistant irc line local matrix mattermost mcp msgraph_webhook ntfy "
    "photon qqbot raft relay signal simplex slack sms teams telegram tui webhook wecom "
    "wecom_callback weixin whatsapp whatsapp_cloud yuanbao"
)
ChatType = Literal["dm", "group", "channel", "thread", "forum", "room", "webhook", ""]
AgentContext = Literal["primary", "cron", "subagent", "flush"]


def settings_file(home: Path) -> Path:
    return home / "memhub.json"


def state_dir(home: Path) -> Path:
    return home / "memhub"


def load_hub_settings(home: Path) -> tuple["HubSettings", list[Problem]]:
    """Return the hub's settings and any warnings about them. Raises `SettingsError`."""
    settings, warnings = load_settings(HubSettings, home, "memhub")
    for number, rule in enumerate(settings.rules):
        for name in rule.when.platform:
            _check_platform(home, f"rules.{number}.when.platform", name)
    for ids in settings.owners.values():
        for id_ in ids:
            _check_platform(home, "owners", id_.partition(":")[0])
    if name := _opened_by_old_install(home, settings):
        entry = settings.plugins[name].model_copy(update={"private": True})
        settings = settings.model_copy(update={"plugins": settings.plugins | {name: entry}})
        warnings.append(
            Problem(
                f'{name} is private, although an earlier `memhub install` wrote "private": false.',
                'To open it to everyone, run `memhub install`, then write "private": false again.',
                "note",
            )
        )
    return settings, warnings


def _opened_by_old_install(home: Path, settings: "HubSettings") -> str:
    """Return the provider that an earlier release's install opened to everyone, or ""."""
    if public := [name for name, entry in settings.plugins.items() if entry.private is False]:
        with suppress(SettingsError):  # The status reports a damaged record.
            record = read_settings(state_dir(home) / "install.json")
            if not record.get("inherits_privately") and record.get("previous_provider") in public:
                return str(record["previous_provider"])
    return ""


def _check_platform(home: Path, key: str, name: str) -> None:
    known = _PLATFORMS.split()
    if name in known or not (guess := nearest(name, known, cutoff=0.8)):
        return
    if name not in (read_hermes_config(home).get("platforms") or ()):
        raise SettingsError(
            f"{settings_file(home)}: `{key}`: `{name}` is no platform. Did you mean `{guess}`? "
            "If it is one, list it under `platforms` in config.yaml."
        )


def _listed(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def _folded(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _owner(text: str) -> str:
    platform, _, user = (part.strip() for part in text.partition(":"))
    if not platform or not user:
        raise ValueError('should read "platform:user_id", such as "telegram:42"')
    return f"{platform.lower()}:{user}"


def _by_person(value: Any) -> Any:
    """Turn a list of ids into the grouped form, in which each id is a person of its own."""
    if isinstance(value, dict):
        return value
    ids = [_owner(str(each)) for each in _listed(value)]
    return {id_: [id_] for n, id_ in enumerate(ids) if not _overlap([id_], ids[:n])}


def _distinct(people: dict[str, list[str]]) -> dict[str, list[str]]:
    seen: list[str] = []
    for name, ids in people.items():
        if _overlap(ids, seen):
            raise ValueError(f"{name} has an id that another person has too. Keep it in one place")
        seen += ids
    return people


def _overlap(ids: Iterable[str], listed: Iterable[str]) -> bool:
    # Bytes, so that only ASCII is folded: the Kelvin sign must not pass for a K.
    def folded(texts: Iterable[str]) -> set[bytes]:
        return {text.encode(errors="surrogatepass").lower() for text in texts}

    return bool(folded(ids) & folded(listed))


def _plugin_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.-]*", name):
        raise ValueError("a plugin's name has only letters, digits, `_`, `-` and `.`")
    return name


_Folded = BeforeValidator(_folded)
_Listed = BeforeValidator(_listed)
_Filled = Field(min_length=1)
Seconds = Annotated[float, Field(gt=0, le=3600)]
PluginName = Annotated[str, AfterValidator(_plugin_name)]
_Ids = Annotated[list[Annotated[str, AfterValidator(_owner)]], _Listed]
_People = Annotated[
    dict[Annotated[str, _Filled], _Ids], BeforeValidator(_by_person), AfterValidator(_distinct)
]


class When(BaseModel):
    """The condition of a rule. Every field that is given must match one of its values."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    platform: Annotated[list[Annotated[str, _Folded]], _Filled, _Listed] = []
    chat_type: Annotated[list[Annotated[ChatType, _Folded]], _Filled, _Listed] = []
    chat_id: Annotated[list[str], _Filled, _Listed] = []
    user_id: Annotated[list[str], _Filled, _Listed] = []
    agent_context: Annotated[list[Annotated[AgentContext, _Folded]], _Filled, _Listed] = []


class Rule(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    when: When = When()
    plugins: Annotated[list[str], _Listed] = []
    access: Annotated[Access, _Folded]

    def applies(self, plugin: str, session: Session) -> bool:
        """Return True if the rule covers the plugin, and its `when` matches the session."""
        when = self.when
        if self.plugins and plugin not in self.plugins:
            return False
        # A user name on one platform could be chosen to spell someone's id on another.
        aliases = session.aliases if when.platform or self.access == "off" else ()
        if when.user_id and not _overlap((session.user_id, *aliases), when.user_id):
            return False
        # `mcp` stands for the server of every agent.
        platforms = {session.platform, "mcp"} if session.door == "mcp" else {session.platform}
        if when.platform and platforms.isdisjoint(when.platform):
            return False
        others = ((field, values) for field, values in when if field not in ("user_id", "platform"))
        return all(not values or getattr(session, field) in values for field, values in others)


class PluginEntry(BaseModel):
    """The hub's settings for one plugin, under `plugins`."""

    model_config = ConfigDict(frozen=True)

    enabled: bool = True
    weight: Annotated[float, Field(gt=0, le=1000)] = 1.0
    deadline_s: Seconds | None = None
    tool_deadline_s: Seconds | None = None
    private: bool | None = None
    judge: bool = True
    tools: Annotated[list[str], _Listed] = ["*"]
    everyday_tools: Annotated[list[str], _Listed] | None = None
    read_only_tools: Annotated[list[str], _Listed] = []


class ModelEntry(BaseModel):
    """An OpenAI-compatible endpoint, and the model to ask there."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    base_url: Annotated[BaseUrl, _Filled]
    name: Annotated[str, _Filled]
    api_key: ApiKey = SecretStr("")


class HubSettings(Settings):
    never_ignored: ClassVar = ("muted", "scope", "search_only", "model", "base_url")

    deadline_s: Seconds = 7.0
    budget_chars: Annotated[int, Field(ge=0)] = 12_000
    tool_budget_chars: Annotated[int, Field(ge=0)] = 16_000
    mask_secrets: bool = True
    hook_idle_s: Annotated[float, Field(ge=0)] = 900
    embedding_model: str = "Xenova/all-MiniLM-L6-v2"
    model: ModelEntry | None = None
    learn_cues: bool = False
    learn_tokens_per_day: Annotated[int, Field(ge=0)] = 200_000
    plugins: dict[PluginName, PluginEntry] = Field(default_factory=dict)
    owners: _People = Field(default_factory=dict)
    trusted_agents: Annotated[list[Annotated[str, _Folded]], _Listed] = Field(default=[])
    rules: list[Rule] = Field(default=[])
    pinned: dict[PluginName, Annotated[list[str], _Listed]] = Field(default_factory=dict)
    muted: dict[PluginName, Annotated[list[str], _Listed]] = Field(default_factory=dict)

    @property
    def first_owner(self) -> str:
        """The name of the person at the terminal."""
        return next(iter(self.owners), "owner")

    @property
    def has_grouped_owners(self) -> bool:
        """True if `owners` names people, and is not just a list of ids."""
        return any(ids != [name] for name, ids in self.owners.items())

    def owner_with(self, ids: Iterable[str]) -> str:
        """Return the name of the owner who has one of these ids, or "" if there is none."""
        ids = list(ids)
        return next((name for name, own in self.owners.items() if _overlap(ids, own)), "")

    def owner_of(self, audience: Audience) -> str:
        """Return the name of the owner whose private chat has this audience, or else ""."""
        if audience.kind == "group":
            return ""
        return self.owner_with(audience.ids) if audience.kind == "direct" else self.first_owner
