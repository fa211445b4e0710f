"""Where Hermes keeps its profiles."""

from pathlib import Path

from memhub.api.errors import MemhubError
from memhub.api.host import default_home
from memhub.compat.features import active_home, find


def profile_home(name: str) -> Path:
    """The home of the profile that Hermes names so. With no name, the one that it is serving."""
    if name in ("", "current"):
        return active_home() or default_home()
    try:
        find("hermes_cli.profiles", "validate_profile_name")(name)
    except ValueError as error:
        raise MemhubError(str(error)) from None
    if not (home := Path(find("hermes_cli.profiles", "get_profile_dir")(name))).is_dir():
        raise MemhubError(f"There is no profile `{name}`. `hermes profile list` lists them.")
    return home
