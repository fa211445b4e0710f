"""A route for each operation. Hermes mounts them under /api/plugins/memhub/, behind its sign-in."""

import json
from collections.abc import Callable, Mapping
from typing import Any

from fastapi import APIRouter, Request, Response

from memhub.api.commands import qualify_hints
from memhub.api.errors import MemhubError
from memhub.compat.profiles import profile_home
from memhub.dashboard import operations, profiles

router = APIRouter()


def _answer(name: str, profile: str, arguments: Mapping[str, Any]) -> Response:
    try:
        own, home = profile_home(""), profile_home(profile)
    except MemhubError as error:
        return _response({"error": str(error)}, 404)
    if home.resolve() == own.resolve():
        result = operations.run(home, name, arguments)
    else:
        result = profiles.run_apart(home, own, name, arguments)
    return _response(qualify_hints(result, home), 400 if "error" in result else 200)


def _response(result: operations.Json, status: int) -> Response:
    # As ASCII: a file name or a message can hold a lone surrogate, which UTF-8 cannot.
    return Response(json.dumps(result), status, {"Cache-Control": "no-store"}, "application/json")


def _get(name: str) -> Callable[..., Response]:
    def endpoint(request: Request) -> Response:
        arguments = dict(request.query_params)
        return _answer(name, arguments.pop("profile", ""), arguments)

    return endpoint


def _post(name: str) -> Callable[..., Response]:
    def endpoint(arguments: dict[str, Any], profile: str = "") -> Response:
        return _answer(name, profile, arguments)

    return endpoint


for name in (each.__name__ for each in operations.READS):
    router.add_api_route(f"/{name}", _get(name), methods=["GET"], name=name)
for name in (each.__name__ for each in operations.POSTS):
    router.add_api_route(f"/{name}", _post(name), methods=["POST"], name=name)
