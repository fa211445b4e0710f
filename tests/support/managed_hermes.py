"""A Hermes whose environment the real `hermes pm` builds.

The checkout is made from the installed wheel. pm downloads its Python and uv from a loopback
server, which hands out this machine's own.
"""

import hashlib
import io
import json
import os
import shutil
import sys
import tarfile
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from environments import SITE, UV, hermes_distribution, run

PROJECT = """
[build-system]
requires = ["setuptools"]
build-backend = "setuptools.build_meta"
[project]
name = "hermes-agent"
version = "{version}"
requires-python = "=={python}.*"
dependencies = {dependencies}
[tool.setuptools]
py-modules = {modules}
[tool.setuptools.packages.find]
include = {packages}
"""


class ManagedHermes:
    def __init__(self, folder, home, monkeypatch):
        self.home, self.checkout = home, folder / "hermes-agent"
        (user := folder / "user").mkdir()
        cache = run(UV, "cache", "dir").strip()
        (home / "cache").mkdir()
        (home / "cache/uv").symlink_to(cache)
        monkeypatch.setenv("UV_CACHE_DIR", cache)
        monkeypatch.setenv("HOME", str(user))
        monkeypatch.setenv("PATH", str(user / "bin"), prepend=os.pathsep)
        self._write_checkout()
        (tools := folder / "downloads").mkdir()
        handler = partial(SimpleHTTPRequestHandler, directory=tools)
        with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
            threading.Thread(target=server.serve_forever, daemon=True).start()
            self._pin_tools(tools, f"http://127.0.0.1:{server.server_port}")
            try:
                run(sys.executable, "-m", "pm.cli", "install", "venv", cwd=self.checkout)
            finally:
                server.shutdown()
        publish = "from hermes_cli._launchers import *; ensure_install_launchers(Path.cwd(), %r)"
        run(sys.executable, "-c", publish % str(user / "bin"), cwd=self.checkout)

    @property
    def python(self):
        (facts,) = self.home.glob("installs/*/facts.json")
        return Path(json.loads(facts.read_text())["packages"]["venv"]["environment"], "bin/python")

    def update(self):
        """A changed lock file makes pm build a new environment. The old ones are deleted."""
        before = list(self.home.glob("installs/*/environments/*"))
        with (self.checkout / "uv.lock").open("a") as lock:
            lock.write("\n")
        run("hermes", "pm", "install", "venv")
        for environment in before:
            shutil.rmtree(environment)
        assert self.python.exists()

    def _write_checkout(self):
        hermes = hermes_distribution()
        names = hermes.read_text("top_level.txt").split()
        packages = [name for name in names if (SITE / name).is_dir()]
        for name in packages:
            shutil.copytree(SITE / name, self.checkout / name)
        for name in (modules := sorted(set(names) - set(packages))):
            shutil.copy2(SITE / f"{name}.py", self.checkout)
        project = PROJECT.format(
            version=hermes.version,
            python=f"{sys.version_info.major}.{sys.version_info.minor}",
            dependencies=json.dumps([line for line in hermes.requires if "extra ==" not in line]),
            modules=json.dumps(modules),
            packages=json.dumps([f"{name}{end}" for name in packages for end in ("", ".*")]),
        )
        (self.checkout / "pyproject.toml").write_text(project)
        run(UV, "lock", "--python", sys.executable, cwd=self.checkout)

    def _pin_tools(self, folder, url):
        path = self.checkout / "pm/lock.json"
        lock = json.loads(path.read_text())
        programs = {"uv": ("uv", UV), "python": ("bin/python3", os.path.realpath(sys.executable))}
        lock["packages"] = {name: lock["packages"][name] for name in programs}
        for name, (place, program) in programs.items():
            script = f'#!/bin/sh\nexec "{program}" "$@"\n'.encode()
            member = tarfile.TarInfo(f"release/{place}")
            member.size, member.mode = len(script), 0o755
            with tarfile.open(archive := folder / f"{name}.tar.gz", "w:gz") as file:
                file.addfile(member, io.BytesIO(script))
            digest = hashlib.sha256(archive.read_bytes()).hexdigest()
            for artifact in lock["packages"][name]["artifacts"].values():
                artifact |= {"url": f"{url}/{archive.name}", "sha256": digest}
        path.write_text(json.dumps(lock))
        mirror = {"origin": url, "prefix": "upstream/sha256/"}
        (self.checkout / "pm/artifact-mirror.json").write_text(json.dumps(mirror))
