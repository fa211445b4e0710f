"""Tools: a typed function with a docstring, or a raw schema with a handler."""

import inspect
import json
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property, lru_cache
from typing import Annotated, Any, TypeVar, get_args, get_type_hints

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model
from pydantic_core import to_jsonable_python

from memhub.api.errors import MemhubError, ToolError
from memhub.api.schema import flat, without_noise
from memhub.api.session import Door, Session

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

    return Tool(name or function.__name__, signature.description, signature, handler, **options)


def to_json(value: object) -> str:
    try:
        return json.dumps(value, ensure_ascii=False, allow_nan=False, default=to_jsonable_python)
    except ValueError:  # JSON has no NaN.
        return json.dumps(to_jsonable_python(value, inf_nan_mode="null"), ensure_ascii=False)


class _Signature(Mapping[str, Any]):
    """A tool function's arguments. As a mapping, it is their JSON schema.

    The schema is built on first use, because pydantic takes a millisecond for each function and
    most tools are never listed or called in a conversation.
    """

    def __init__(self, function: Callable[..., Any], bound: bool) -> None:
        self._name = name = function.__name__
        self.description = inspect.getdoc(function) or ""
        if not self.description:
            raise MemhubError(f"The tool {name} has no docstring. Add one: the model reads it.")
        if inspect.iscoroutinefunction(function):
            raise MemhubError(f"The tool {name} is async. Make it a plain function.")
        hints = get_type_hints(function, include_extras=True)
        parameters = dict(list(inspect.signature(function).parameters.items())[bound:])
        self.takes_session = parameters.pop("session", None) is not None
        self._fields: dict[str, Any] = {}
        for key, parameter in parameters.items():
            by_name = parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
            if key not in hints or not by_name:
                raise MemhubError(
                    f"Give the parameter `{key}` of the tool {name} a name and a type."
                )
            default = ... if parameter.default is parameter.empty else parameter.default
            self._fields[key] = (hints[key], default)

    @cached_property
    def _model(self) -> type[BaseModel]:
        # Aliases let a parameter be called `json`, `copy` or `schema`, as pydantic's fields cannot.
        fields: dict[str, Any] = {
            f"argument_{key}": (Annotated[hint, Field(alias=key)], default)
            for key, (hint, default) in self._fields.items()
        }
        config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)
        return create_model(self._name, __config__=config, **fields)

    @cached_property
    def _schema(self) -> dict[str, Any]:
        try:
            schema = without_noise(flat(self._model.model_json_schema()))
        except Exception as error:
            raise ToolError(f"The tool {self._name} has a type that JSON lacks: {error}") from None
        del schema["additionalProperties"]
        return schema

    def __getitem__(self, key: str) -> Any:
        return self._schema[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._schema)

    def __len__(self) -> int:
        return len(self._schema)

    def check(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """Return the arguments converted to their types. Raises `ToolError` if they do not fit."""
        # Models often send null for an argument that they mean to leave out.
        required = self.get("required", ())
        given = {k: v for k, v in arguments.items() if v is not None or k in required}
        try:
            checked = self._model.model_validate(given)
        except ValidationError as error:
            errors = [f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()]
            takes = ", ".join(self._fields) or "none"
            raise ToolError(f"{'; '.join(errors)}. This tool's arguments: {takes}.") from None
        return {key: getattr(checked, f"argument_{key}") for key in self._fields}


# A gateway builds a hub for each conversation, with the same functions each time.
_signature_of = lru_cache(maxsize=512)(_Signature)
