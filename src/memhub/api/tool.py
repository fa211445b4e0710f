"""Tools: a typed function with a docstring, or a raw schema with a handler."""

import inspect
import json
from collections.abc import Callable, Collection, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any, TypeVar, get_args, get_type_hints

from memhub.api.errors import MemhubError, ToolError
from memhub.api.schema import flat, without_noise
from memhub.api.session import Door, Session

if TYPE_CHECKING:
    from pydantic import BaseModel

FunctionT = TypeVar("FunctionT", bound=Callable[..., Any])

_ALL_DOORS: tuple[Door, ...] = get_args(Door)


@dataclass(frozen=True)
class Tool:
    """A tool with a ready-made JSON schema. Most plugins return a typed function instead."""

    name: str
    description: str
    parameters: Mapping[str, Any]
    handler: Callable[[dict[str, Any], Session], Any]
    """Takes the unchecked arguments and the session. A string result is passed on as it is."""
    _: KW_ONLY
    read_only: bool = False
    doors: Collection[Door] = _ALL_DOORS
    everyday: bool = True


def tool(
    *,
    name: str = "",
    read_only: bool = False,
    doors: Collection[Door] = _ALL_DOORS,
    everyday: bool = True,
) -> Callable[[FunctionT], FunctionT]:
    """Set options on a function that `memhub_tools` returns.

    A `read_only` tool stays available under `read` access. `doors` lists the front ends that offer
    it. In Hermes, a tool that is not `everyday` is reached through `memhub_tool`, so that its
    schema is not sent with every request.
    """
    if unknown := set(doors) - set(_ALL_DOORS):
        raise ValueError(f"doors must be a list of {_ALL_DOORS}, not {sorted(unknown)}")

    def mark(function: FunctionT) -> FunctionT:
        options = {"read_only": read_only, "doors": tuple(doors), "everyday": everyday}
        function.__dict__["_memhub_tool"] = (name, options)
        return function

    return mark


def as_tool(function: Tool | Callable[..., Any]) -> Tool:
    """Return the `Tool` for a typed function. The hub fills a parameter named `session`."""
    if isinstance(function, Tool):
        return replace(function, parameters=flat(function.parameters))
    if not (inspect.isfunction(function) or inspect.ismethod(function)):
        raise MemhubError(f"{function!r} is no tool. Return functions or memhub.Tool objects.")
    name, options = getattr(function, "_memhub_tool", ("", {}))
    bound = inspect.ismethod(function)
    signature = _signature_of(getattr(function, "__func__", function), bound)

    def handler(arguments: dict[str, Any], session: Session) -> str:
        checked = signature.check(arguments)
        if signature.takes_session:
            checked["session"] = session
        return to_json(function(**checked))

    return Tool(
        name or function.__name__, signature.description, signature.schema, handler, **options
    )


def to_json(value: object) -> str:
    from pydantic_core import to_jsonable_python

    try:
        return json.dumps(value, ensure_ascii=False, allow_nan=False, default=to_jsonable_python)
    except ValueError:  # JSON has no NaN.
        return json.dumps(to_jsonable_python(value, inf_nan_mode="null"), ensure_ascii=False)


@dataclass(frozen=True)
class _Signature:
    """A tool function's description and arguments, read from its docstring and type hints."""

    description: str
    model: "type[BaseModel]"
    schema: dict[str, Any]
    takes_session: bool

    def check(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """Return the arguments converted to their types. Raises `ToolError` if they do not fit."""
        from pydantic import ValidationError

        # Models often send null for an argument that they mean to leave out.
        required = self.schema.get("required", ())
        given = {k: v for k, v in arguments.items() if v is not None or k in required}
        try:
            checked = self.model.model_validate(given)
        except ValidationError as error:
            faults = [f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()]
            takes = ", ".join(self.schema["properties"]) or "none"
            raise ToolError(f"{'; '.join(faults)}. This tool's arguments: {takes}.") from None
        fields = self.model.model_fields
        return {str(field.alias): getattr(checked, key) for key, field in fields.items()}


# A gateway builds a hub per conversation, and pydantic needs a millisecond per function.
@lru_cache(maxsize=512)
def _signature_of(function: Callable[..., Any], bound: bool) -> _Signature:
    from typing import Annotated

    from pydantic import ConfigDict, Field, create_model

    name = function.__name__
    if not (description := inspect.getdoc(function)):
        raise MemhubError(f"The tool {name} has no docstring. Add one: the model reads it.")
    if inspect.iscoroutinefunction(function):
        raise MemhubError(f"The tool {name} is async. Make it a plain function.")
    hints = get_type_hints(function, include_extras=True)
    parameters = dict(list(inspect.signature(function).parameters.items())[bound:])
    takes_session = parameters.pop("session", None) is not None
    fields: dict[str, Any] = {}
    for key, parameter in parameters.items():
        by_name = parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
        if key not in hints or not by_name:
            raise MemhubError(f"Give the parameter `{key}` of the tool {name} a name and a type.")
        default = ... if parameter.default is parameter.empty else parameter.default
        # Aliases let a parameter be called `json`, `copy` or `schema`, as pydantic's fields cannot.
        fields[f"argument_{key}"] = (Annotated[hints[key], Field(alias=key)], default)
    config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)
    model = create_model(name, __config__=config, **fields)
    schema = without_noise(flat(model.model_json_schema()))
    del schema["additionalProperties"]
    return _Signature(description, model, schema, takes_session)
