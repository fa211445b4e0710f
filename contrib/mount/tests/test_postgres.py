"""Two homes that share memory through PostgreSQL, set up as docs/mount.md says."""

import json
import os
import re
import shutil
import socket
import subprocess
import tempfile
import threading
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from scripted_hermes import HermesChat

pytestmark = [pytest.mark.postgres, pytest.mark.hermes]

FROM_CONDA_FORGE = ("postgresql=18", "pgvector=0.8")
DIMENSIONS = 768


def installed_programs():
    """The folder of a PostgreSQL that is on PATH and has pgvector."""
    if not shutil.which("pg_config"):
        return None
    asked = subprocess.check_output(["pg_config", "--bindir", "--sharedir"], text=True)
    programs, shared = map(Path, asked.splitlines())
    is_complete = (programs / "initdb").exists() and (shared / "extension/vector.control").exists()
    return programs if is_complete else None


def fetched_programs(prefix):
    if not shutil.which("micromamba"):
        pytest.fail("Put PostgreSQL with pgvector on PATH, or micromamba to fetch them.")
    create = ["micromamba", "create", "--yes", "--quiet", "--prefix", prefix]
    channel = ["--override-channels", "--channel", "conda-forge"]
    subprocess.run([*create, *channel, *FROM_CONDA_FORGE], check=True, umask=0o022)
    return prefix / "bin"


@pytest.fixture(scope="module")
def server():
    """The `host=... port=...` of a running server."""
    # PostgreSQL refuses to run as root, and another user cannot enter pytest's own folders.
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory(prefix="memhub-postgres-") as name:
        folder = Path(name)
        programs = installed_programs() or fetched_programs(folder / "programs")
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [programs / program, "--pgdata", folder / "data", *arguments]
            subprocess.run(command, check=True, user=user, cwd=folder)

        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        (folder / "password").write_text("admin-password")
        (folder / "password").chmod(0o644)
        login = ["--username=postgres", "--pwfile=password", "--auth=scram-sha-256"]
        run("initdb", *login, "--encoding=UTF8", "--locale=C", "--no-sync")
        options = f"-h 127.0.0.1 -p {port} -c unix_socket_directories=''"
        run("pg_ctl", "start", "--wait", "--log=server.log", "-o", options)
        try:
            yield f"host=127.0.0.1 port={port}"
        finally:
            run("pg_ctl", "stop", "--wait", "--mode=fast")


@pytest.fixture
def dsn(server, run):
    import psycopg

    admin = f"{server} user=postgres password=admin-password"
    with psycopg.connect(admin, autocommit=True) as connection:
        connection.execute("CREATE ROLE hermes LOGIN PASSWORD 'hermes-password'")
        connection.execute("CREATE DATABASE hermes_memory")
    with psycopg.connect(f"{admin} dbname=hermes_memory") as connection:
        connection.execute("CREATE EXTENSION vector")
    run("hermes-pgvector", "migrate", "--admin-dsn", f"{admin} dbname=hermes_memory")
    return f"{server} dbname=hermes_memory user=hermes password=hermes-password"


class Embeddings(BaseHTTPRequestHandler):
    """OpenAI's /v1/embeddings, with word counts for vectors."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path != "/v1/embeddings":
            self.send_error(404)
            return
        vector = [0.0] * DIMENSIONS
        for word in re.findall(r"\w+", request["input"].lower()):
            vector[zlib.crc32(word.encode()) % DIMENSIONS] += 1
        data = [{"object": "embedding", "index": 0, "embedding": vector}]
        body = json.dumps({"object": "list", "model": request["model"], "data": data}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format, *args):
        """Keep the access log off stderr."""


@pytest.fixture
def embed_url():
    with ThreadingHTTPServer(("127.0.0.1", 0), Embeddings) as service:
        threading.Thread(target=service.serve_forever, args=(0.05,), daemon=True).start()
        yield f"http://127.0.0.1:{service.server_port}"
        service.shutdown()


def notes_in(vault):
    return "\n".join(note.read_text(encoding="utf-8") for note in vault.rglob("*.md"))


def test_two_homes_share_memory_but_not_their_vaults(tmp_path, dsn, embed_url, furnish, part_of):
    import psycopg

    laptop, desk = tmp_path / "laptop", tmp_path / "desk"
    vaults = {}
    for home in (laptop, desk):
        home.mkdir()
        config = f"plugins:\n  pgvector:\n    dsn: {dsn}\n    embed_url: {embed_url}\n"
        (home / "config.yaml").write_text(config)
        vaults[home] = furnish(home, "pgvector")
    (vaults[laptop] / "Staging.md").write_text("The staging database is in rack twelve.")
    database, kiln = "The staging database is named zephyrine.", "The kiln fires at cone six."

    def remember(fact):
        return "memory", {"action": "add", "target": "memory", "content": fact}

    with HermesChat(laptop) as chat:
        chat.say("Note it.", remember(database))
    with HermesChat(desk) as chat:
        chat.say("Note it.", remember(kiln))
        context = chat.say("What is the staging database named?").context
    assert database in part_of(context, "pgvector")
    assert "rack twelve" not in context

    with HermesChat(laptop) as chat:
        assert kiln in part_of(chat.say("The kiln fires at what cone?").context, "pgvector")
        context = chat.say("Which rack is the staging database in?").context
        assert "rack twelve" in part_of(context, "mindpouch")
        assert database in notes_in(vaults[laptop])
        chat.say(
            "Drop it.", ("memory", {"action": "remove", "target": "memory", "old_text": "zeph"})
        )
    with HermesChat(desk) as chat:
        assert database not in chat.say("What is the staging database named?").context

    assert kiln in notes_in(vaults[desk])
    assert kiln not in notes_in(vaults[laptop])
    assert database not in notes_in(vaults[desk])
    with psycopg.connect(dsn) as connection:
        rows = connection.execute("SELECT content, vector_dims(embedding) FROM memory_entries")
        assert rows.fetchall() == [(kiln, DIMENSIONS)]
