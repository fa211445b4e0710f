"""Installing as users do: from outside the checkout, into real virtual environments."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import toys
from main_job import check_main_job
from scripted_hermes import HermesChat
from toys import run_memhub

pytestmark = [pytest.mark.install, pytest.mark.timeout(900)]

ROOT = Path(__file__).parents[2]
PLUGINS = ["providers/bridge", "providers/mindpouch", "providers/skillsearch", "contrib/mount"]
UV = shutil.which("uv")


def run(*command, **options):
    # Installers need their registry, so they run without the guard that memhub runs under.
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    options["env"] = environment | options.get("env", {})
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def venv(folder, *requirements):
    run(UV, "venv", "--python", sys.executable, folder, cwd=folder.parent)
    python = folder / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
    run(UV, "pip", "install", "--python", python, *requirements, cwd=folder.parent)
    return python


def versions(python):
    listed = json.loads(run(UV, "pip", "list", "--python", python, "--format", "json"))
    assert not any("editable_project_location" in each for each in listed)
    return {each["name"]: each["version"] for each in listed}


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A git repository of the working tree, with its wheels in dist/."""
    folder = tmp_path_factory.mktemp("source") / "memhub"
    for name in run("git", "ls-files", "-co", "--exclude-standard", cwd=ROOT).splitlines():
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    run("git", "init", cwd=folder)
    run("git", "add", ".", cwd=folder)
    run("git", "-c", "user.name=t", "-c", "user.email=t@example.org", "commit", "-m.", cwd=folder)
    run(UV, "build", "--all-packages", cwd=folder)
    return folder


@pytest.fixture
def hermes(tmp_path, home, monkeypatch):
    """Hermes in a venv with no pip, and the example home."""
    monkeypatch.setenv("MEMHUB_EMBEDDING_MODEL", "")
    toys.example_home(home)
    return venv(tmp_path / "hermes", "hermes-agent[mcp]==0.19.0")


def wheels(source):
    return [wheel for wheel in (source / "dist").glob("*.whl") if "glossary" not in wheel.name]


def from_git(source):
    url = f"git+{source.as_uri()}"
    plugins = [f"memhub-{Path(each).name} @ {url}#subdirectory={each}" for each in PLUGINS]
    return [f"memhub @ {url}", *plugins]


@pytest.mark.parametrize("origin", [wheels, from_git])
@pytest.mark.parametrize("installer", ["uv", "pip"])
def test_the_main_job_runs_after_installing(tmp_path, home, source, hermes, origin, installer):
    pins, environment = versions(hermes), {}
    if installer == "uv":
        python = venv(tmp_path / "own", *origin(source))
    else:
        python = venv(tmp_path / "own", "pip")
        run(python, "-m", "pip", "install", *origin(source), cwd=tmp_path)
        folders = os.environ["PATH"].split(os.pathsep)
        without_uv = [each for each in folders if not shutil.which("uv", path=each)]
        environment = {"PATH": os.pathsep.join(without_uv), "UV": "uv"}
    run(python, "-m", "memhub", "install", "--python", hermes, "--yes", cwd=home, env=environment)
    assert pins.items() <= versions(hermes).items()
    check_main_job(home, python=hermes)
    assert json.loads(run_memhub("status", "--json", python=python).stdout)["hermes"] == "0.19.0"


def test_a_newcomers_path_from_a_clone(tmp_path, home, source, hermes):
    clone = tmp_path / "my clone"
    run("git", "clone", source, clone)
    on_path = {"PATH": f"{hermes.parent}{os.pathsep}{os.environ['PATH']}"}

    def memhub(*arguments):
        return run(
            UV, "run", "--python", sys.executable, "memhub", *arguments, cwd=clone, env=on_path
        )

    tried = memhub("--home", "examples/home", "prefetch", "How do I deploy the staging site?")
    assert "## [mindpouch]" in tried
    assert run("git", "status", "--porcelain", cwd=clone) == ""
    pins = versions(hermes)
    memhub("install", "--yes")
    memhub("new", "recipes", "--dir", plugin := tmp_path / "recipes")
    assert "3 passed" in run(UV, "run", "--python", sys.executable, "pytest", cwd=plugin)
    # Repeating the install upgrades, though the version number is the same.
    (clone / "src/memhub/upgraded.py").touch()
    memhub("install", plugin, "--yes")
    assert pins.items() <= versions(hermes).items()
    shutil.rmtree(clone)
    run(hermes, "-c", "import memhub.upgraded")
    with HermesChat(home, python=hermes) as chat:
        assert "installed and answering" in chat.say("Is the recipes plugin working?").context


def test_when_memhub_vanishes_everything_says_how_to_get_it_back(tmp_path, home, source, hermes):
    shutil.copytree(source / "dist", tmp_path / "dist")
    python = venv(tmp_path / "own", *wheels(tmp_path))
    shutil.rmtree(tmp_path / "dist")  # With its wheels gone, memhub installs its own files.
    install = (python, "-m", "memhub", "install", "--python", hermes, "--yes")
    run(*install, cwd=home)
    run(UV, "pip", "uninstall", "--python", hermes, "memhub")
    assert "To get it back, run" in run_memhub("status", python=python, check=False).stderr
    for command in (["memory", "status"], ["memhub", "status"]):
        said = subprocess.run(
            [hermes.with_name("hermes"), *command], capture_output=True, text=True
        )
        assert "To get it back, run" in said.stderr
    with HermesChat(home, python=hermes) as chat:
        assert chat.say("How do I deploy the staging site?").context == ""
    run(*install, cwd=home)
    check_main_job(home, python=hermes)


@pytest.mark.parametrize("name", ["", "bridge", "mindpouch", "skillsearch", "mount", "glossary"])
def test_the_host_runs_alone_and_with_each_plugin_alone(tmp_path, home, source, name):
    toys.example_home(home)
    (home / "glossary.json").write_text('{"terms": {"staging": "the rehearsal copy"}}')
    chosen = [*(source / "dist").glob("memhub-*.whl"), *(source / "dist").glob(f"*_{name}-*.whl")]
    python = venv(tmp_path / "own", *chosen)
    plugins = json.loads(run_memhub("status", "--json", python=python).stdout)["plugins"]
    assert {key: each["state"] for key, each in plugins.items()} == ({name: "on"} if name else {})
    block = run_memhub("prefetch", "How do I deploy the staging site?", python=python).stdout
    assert bool(block) is (name in ("mindpouch", "skillsearch", "glossary"))
    package = f"memhub_{name}" if name else "memhub"
    assert list((tmp_path / "own").rglob(f"{package}/py.typed"))
