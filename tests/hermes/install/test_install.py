"""Installing into Hermes's environment as users do: from outside the checkout."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest

import toys
from environments import (
    UV,
    borrow_bytecode,
    copy_of_the_project,
    hermes_distribution,
    hermes_requirement,
    run,
    venv,
    versions,
)
from main_job import QUESTION, check_main_job
from scripted_hermes import HermesChat
from toys import run_memhub

pytestmark = [pytest.mark.install, pytest.mark.timeout(900)]

PLUGINS = ["providers/bridge", "providers/mindpouch", "providers/skillsearch", "contrib/mount"]


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A git repository of the working tree, with its wheels in dist/."""
    folder = copy_of_the_project(tmp_path_factory.mktemp("source") / "memhub")
    run(UV, "build", "--all-packages", cwd=folder)
    return folder


@pytest.fixture
def hermes(tmp_path, home, monkeypatch):
    """Hermes in a venv with no pip, and the example home."""
    monkeypatch.setenv("MEMHUB_EMBEDDING_MODEL", "")
    toys.example_home(home)
    return venv(tmp_path / "hermes", hermes_requirement())


def wheels(source):
    return [wheel for wheel in (source / "dist").glob("*.whl") if "glossary" not in wheel.name]


def from_git(source):
    url = f"git+{source.as_uri()}"
    plugins = [f"memhub-{Path(each).name} @ {url}#subdirectory={each}" for each in PLUGINS]
    return [f"memhub @ {url}", *plugins]


def test_the_main_job_runs_after_installing_from_git_with_uv(tmp_path, home, source, hermes):
    pins = versions(hermes)
    python = venv(tmp_path / "own", f"memhub[plugins] @ git+{source.as_uri()}")
    run(python, "-m", "memhub", "install", "--python", hermes, "--yes")
    assert pins.items() <= versions(hermes).items()
    check_main_job(home, python=hermes)
    status = json.loads(run_memhub("status", "--json", python=python).stdout)
    assert status["hermes"] == hermes_distribution().version


def test_pip_installs_without_uv_and_a_vanished_memhub_comes_back(tmp_path, home, source, hermes):
    pins = versions(hermes)
    shutil.copytree(source / "dist", tmp_path / "dist")
    # pip is slow, so uv brings the libraries, and only one plugin is built from git.
    python = venv(tmp_path / "own", "pip", *wheels(tmp_path))
    libraries = set(versions(python)) - set(pins) - {"pip", "pluggy"}
    run(UV, "pip", "install", "--python", hermes, *(n for n in libraries if "memhub" not in n))
    run(UV, "pip", "uninstall", "--python", python, "memhub-bridge")
    run(python, "-m", "pip", "install", from_git(source)[1])
    folders = os.environ["PATH"].split(os.pathsep)
    without_uv = [each for each in folders if not shutil.which("uv", path=each)]
    install = (python, "-m", "memhub", "install", "--python", hermes, "--yes")
    assert "Memory works" in run(*install, env={"PATH": os.pathsep.join(without_uv), "UV": "uv"})
    assert pins.items() <= versions(hermes).items()

    run(UV, "pip", "uninstall", "--python", hermes, "memhub")
    assert "To get it back, run" in run_memhub("status", python=python, check=False).stderr
    assert "To get it back, run" in run(hermes.with_name("hermes"), "memory", "status")
    assert "To get it back, run" in run(hermes.with_name("hermes"), "memhub", "why", check=False)
    shutil.rmtree(tmp_path / "dist")  # With its wheels gone, memhub installs its own files.
    run(*install)
    check_main_job(home, python=hermes)


def test_a_newcomers_path_from_a_clone(tmp_path, home, source, hermes):
    clone = tmp_path / "my clone"
    run("git", "clone", source, clone)
    environment = {"PATH": f"{hermes.parent}{os.pathsep}{os.environ['PATH']}"}

    def memhub(*arguments):
        command = (UV, "run", "--python", sys.executable, "memhub", *arguments)
        return run(*command, cwd=clone, env=environment)

    run(UV, "sync", "--python", sys.executable, cwd=clone)
    borrow_bytecode(clone / ".venv")
    assert "## [mindpouch]" in memhub("--home", "examples/home", "prefetch", QUESTION)
    assert run("git", "status", "--porcelain", cwd=clone) == ""
    # The same command finds a wheel for every library on an Intel Mac and on Alpine.
    for platform in ("x86_64-apple-darwin", "x86_64-unknown-linux-musl"):
        dry_run = ("--frozen", "--dry-run", "--no-build", "--no-install-workspace")
        run(
            UV,
            "sync",
            *dry_run,
            "--python",
            sys.executable,
            "--python-platform",
            platform,
            cwd=clone,
        )

    # Indexing fetches the libraries for embeddings, which the first command did without.
    assert not list(clone.glob(".venv/**/site-packages/onnxruntime"))
    environment |= {"MEMHUB_EMBEDDING_MODEL": "some/model", "HF_HUB_OFFLINE": "1"}
    memhub("index")
    assert list(clone.glob(".venv/**/site-packages/onnxruntime"))

    # Where onnxruntime has no wheel, installing succeeds.
    pins = versions(hermes)
    (no_wheel := tmp_path / "overrides.txt").write_text("onnxruntime==0.0.0")
    environment["UV_OVERRIDE"] = str(no_wheel)
    assert "keywords only" in memhub("install", "--yes")
    assert "onnxruntime" not in versions(hermes)

    # Repeating the install upgrades, though the version number is the same.
    memhub("new", "recipes", "--dir", plugin := tmp_path / "recipes")
    assert "3 passed" in run(UV, "run", "--python", sys.executable, "pytest", cwd=plugin)
    (clone / "src/memhub/upgraded.py").touch()
    del environment["UV_OVERRIDE"]
    memhub("install", plugin, "--yes")
    assert pins.items() <= versions(hermes).items()
    assert "onnxruntime" in versions(hermes)

    # After an update, Hermes's own command brings back memhub and the plugin from the clone.
    run(UV, "pip", "uninstall", "--python", hermes, "memhub", "memhub-recipes")
    run(hermes.with_name("hermes"), "memhub", "install", "--yes")
    shutil.rmtree(clone)
    run(hermes, "-c", "import memhub.upgraded")
    with HermesChat(home, python=hermes) as chat:
        assert "installed and answering" in chat.say("Is the recipes plugin working?").context


def test_the_host_runs_alone_and_with_each_plugin_alone(tmp_path, home, source):
    toys.example_home(home)
    (home / "glossary.json").write_text('{"terms": {"staging": "the rehearsal copy"}}')
    (host,) = (source / "dist").glob("memhub-*.whl")
    python = venv(tmp_path / "own", host)
    for name in ["", "bridge", "mindpouch", "skillsearch", "mount", "glossary"]:
        plugin = (source / "dist").glob(f"*_{name}-*.whl")
        run(UV, "pip", "install", "--exact", "--python", python, host, *plugin)
        plugins = json.loads(run_memhub("status", "--json", python=python).stdout)["plugins"]
        states = {key: each["state"] for key, each in plugins.items()}
        assert states == ({name: "on"} if name else {})
        block = run_memhub("prefetch", QUESTION, python=python).stdout
        assert bool(block) is (name in ("mindpouch", "skillsearch", "glossary")), name
        package = f"memhub_{name}" if name else "memhub"
        assert list((tmp_path / "own").rglob(f"{package}/py.typed"))
