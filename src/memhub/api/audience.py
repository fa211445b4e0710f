"""Who a piece of data belongs to. `Session.may_see` decides who gets it."""

from dataclasses import dataclass
from typing import Any, Literal, Self


@dataclass(frozen=True)
class Audience:
    """Who may be shown something, described by where it came from.

    It holds ids and not owners' names, so a stored audience stays right when `owners` changes.

    | `kind` | It came from | It may reach |
    |---|---|---|
    | `local` | A chat on this machine | The first owner in private, and connected agents |
    | `direct` | A direct chat with `ids` | That person in private, if they are an owner |
    | `personal` | Any of the first owner's chats | The first owner in private |
    | `group` | A group's chat or a scheduled job | An owner in private, and only on request |

    An agent that is listed in `trusted_agents` sees whatever the first owner sees.
    """

    kind: Literal["local", "direct", "personal", "group"]
    ids: tuple[str, ...] = ()
    """One person's ids, as "platform:user_id". They narrow `group` to that person."""

    def to_json(self) -> dict[str, Any]:
        """Return a value that can be stored as JSON or YAML."""
        return {"kind": self.kind, "ids": list(self.ids)} if self.ids else {"kind": self.kind}

    @classmethod
    def from_json(cls, value: object) -> Self:
        """Read what `to_json` returned. Anything else gives an audience that reaches nobody."""
        match value:
            case {"kind": "local" | "direct" | "personal" | "group" as kind, **rest}:
                if isinstance(ids := rest.get("ids", []), list):
                    return cls(kind, tuple(map(str, ids)))
        return cls("direct")
