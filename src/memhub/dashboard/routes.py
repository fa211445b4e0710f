"""A route for each operation. Hermes mounts them under /api/plugins/memhub/, behind its sign-in."""

import json
from collections.abc import Mapping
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
        result = profiles.run_in_profile(home, own, name, arguments)
    return _response(qualify_hints(result, home), 400 if "error" in result else 200)


def _response(result: operations.Json, status: int) -> Response:
    # The JSON is ASCII, because a file name can hold a lone surrogate, which UTF-8 cannot encode.
    return Response(json.dumps(result), status, {"Cache-Control": "no-store"}, "application/json")


def _get(request: Request, profile: str = "") -> Response:
    arguments = {key: value for key, value in request.query_params.items() if key != "profile"}
    return _answer(request.scope["route"].name, profile, arguments)


def _post(request: Request, arguments: dict[str, Any], profile: str = "") -> Response:
    return _answer(request.scope["route"].name, profile, arguments)


for name in (each.__name__ for each in operations.READS):
    router.add_api_route(f"/{name}", _get, methods=["GET"], name=name)
for name in (each.__name__ for each in operations.POSTS):
    router.add_api_route(f"/{name}", _post, methods=["POST"], name=name)
