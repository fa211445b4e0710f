"""Reading requirements: the versions that Hermes pins, and the libraries that a bundle needs."""

import re
from collections.abc import Collection, Iterable, Iterator
from importlib.metadata import Distribution

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from memhub.api.errors import MemhubError
from memhub.hermes.install.interpreter import Interpreter

_EXTRA = r'extra == "([^"]+)"'


def pins(target: Interpreter) -> list[str]:
    """Return constraints that keep every version that Hermes or one of its extras pins."""
    installed = {canonicalize_name(name): version for name, version in target.installed.items()}
    pinned = {
        canonicalize_name(requirement.name): specifier.version
        for requirement in map(Requirement, target.hermes_requires)
        for specifier in requirement.specifier
        if specifier.operator == "=="
    }
    return [f"{name}=={installed.get(name, version)}" for name, version in pinned.items()]


def third_party(distributions: Iterable[Distribution], extras: Collection[str]) -> list[str]:
    """Return what these distributions need from a registry, given memhub's chosen extras.

    Markers are kept, because the Python may be another one after Hermes's next update.
    """
    bundled = {canonicalize_name(each.name): each for each in distributions}
    queue = [(name, "") for name in bundled]
    queue += [(canonicalize_name("memhub"), extra) for extra in extras]
    libraries = set()
    for owner, extra in queue:
        for needed in _requirements(bundled[owner], extra):
            name = canonicalize_name(needed.name)
            if name in bundled:
                if not needed.specifier.contains(bundled[name].version, prereleases=True):
                    raise MemhubError(
                        f"{owner} needs {needed}, but this is {name} {bundled[name].version}. "
                        "Install a version of it that fits."
                    )
                queue += [(name, each) for each in needed.extras if (name, each) not in queue]
            elif needed.url or name.partition("-")[0] == "memhub":
                # memhub is on no registry, so a package of that name there would be someone else's.
                raise MemhubError(
                    f"{owner} needs {needed.name}, which cannot come from a registry. "
                    "Give its folder, wheel or URL to `memhub install` too."
                )
            elif name != "hermes-agent":
                libraries.add(str(needed))
    return sorted(libraries)


def _requirements(distribution: Distribution, extra: str) -> Iterator[Requirement]:
    """Yield the requirements of one extra, without their `extra` marker. "" means no extra."""

    def as_constant(match: re.Match[str]) -> str:
        is_chosen = canonicalize_name(match[1]) == canonicalize_name(extra)
        return 'python_version >= "3"' if is_chosen else 'python_version < "3"'

    for line in map(str, map(Requirement, distribution.requires or ())):
        if canonicalize_name(extra) in map(canonicalize_name, re.findall(_EXTRA, line) or [""]):
            # Build backends put the extra last. Anywhere else, a constant takes its place.
            if " or extra" not in line:
                line = re.sub(rf"( ?;| and) {_EXTRA}$", "", line)
            yield Requirement(re.sub(_EXTRA, as_constant, line))
