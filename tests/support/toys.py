"""Small plugins for the host's tests."""

import threading

import memhub


class Says:
    """Offers the same items for every message."""

    def __init__(self, *items):
        self.items = items

    @memhub.hookimpl
    def memhub_prefetch(self):
        return self.items


class Keeps:
    """Remembers all that it is handed, in order."""

    def __init__(self):
        self.got = []
        self.sessions = []
        self._changed = threading.Condition()

    def keep(self, value, session):
        with self._changed:
            self.got.append(value)
            self.sessions.append(session)
            self._changed.notify_all()

    def wait_for(self, count):
        with self._changed:
            assert self._changed.wait_for(lambda: len(self.got) >= count, timeout=30), self.got
        return self.got

    @property
    def asked(self):
        return [each.user for each in self.got if isinstance(each, memhub.Turn)]

    @memhub.hookimpl
    def memhub_turn(self, turn, session):
        self.keep(turn, session)

    @memhub.hookimpl
    def memhub_write(self, write, session):
        self.keep(write, session)


def install(folder, name, source):
    """Make `source` a real distribution in `folder`, whose class `Plugin` is an entry point."""
    info = folder / f"{name}-1.0.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(f"[memhub]\n{name} = toy_{name}:Plugin\n")
    (folder / f"toy_{name}.py").write_text(source)
