"""An on-disk cache of embeddings, so that repeated benchmark runs embed each text once."""

import sqlite3
import threading

import numpy as np

from memhub.search.models.embedding import Model


def cache_embeddings(file):
    """Make every model in this process keep its vectors in `file`."""
    file.parent.mkdir(parents=True, exist_ok=True)
    db = sqlite3.connect(file, timeout=60, isolation_level=None, check_same_thread=False)
    db.executescript(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF;"
        "CREATE TABLE IF NOT EXISTS vectors(model, text, vector, PRIMARY KEY (model, text))"
    )
    embed, lock = Model.embed, threading.Lock()

    def cached(model, text):
        key = (model.name, text.encode(errors="replace"))
        with lock:
            query = "SELECT vector FROM vectors WHERE model = ? AND text = ?"
            if found := db.execute(query, key).fetchone():
                return np.frombuffer(found[0], np.float32)
            vector = embed(model, text)
            db.execute("INSERT OR IGNORE INTO vectors VALUES (?, ?, ?)", (*key, vector.tobytes()))
        return vector

    Model.embed = cached
