"""The plugin that supplies Hermes's memory providers to the hub.

Every hub loads it, and most mount nothing, so the other modules are imported on first use.
"""

import memhub


class Mount:
    def __init__(self, host: memhub.Host) -> None:
        self._host = host

    @memhub.hookimpl
    def memhub_resolvable(self) -> list[str]:
        from memhub_mount.finding import names

        return names(self._host.home)

    @memhub.hookimpl
    def memhub_resolve(self, name: str) -> object | None:
        from memhub_mount.finding import find

        if (source := find(name, self._host.home)) is None:
            return None

        from memhub_mount.adapter import Mounted
        from memhub_mount.loading import load

        return Mounted(*load(source, self._host.home), self._host)
