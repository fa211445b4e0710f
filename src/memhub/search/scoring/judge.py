"""Scoring a few texts that are in no collection, such as another provider's results."""

from collections.abc import Sequence
from datetime import date

from memhub.api.values import Turn
from memhub.search.models.embedding import load_model
from memhub.search.scoring.candidates import FIELDS
from memhub.search.scoring.ranking import Ranking
from memhub.search.scoring.scorer import Match, searches
from memhub.search.store import calibration, embedder
from memhub.search.store.documents import Document, Entry
from memhub.search.store.reader import Reader
from memhub.search.store.schema import in_memory
from memhub.search.store.writer import Writer
from memhub.search.text.languages import detect_language
from memhub.search.text.message import read_message


def judge(
    entries: Sequence[Entry],
    query: str,
    earlier: Sequence[Turn] = (),
    *,
    model: str = "",
    prior: float = 0.0,
    today: date | None = None,
) -> list[Match]:
    """Score each entry on its own, in the order given. `prior` is log-odds to add to each.

    `model` is `Host.embedding_model`, and `today` the date of `Host.now()`. Each entry takes some
    milliseconds to embed.
    """
    message = read_message(query, earlier)
    with in_memory(len(FIELDS)) as db:
        language = detect_language(entry.meaning or entry.text for entry in entries)
        db.execute("UPDATE totals SET language = ?", (language,))
        documents = {str(number): (1, Document([each])) for number, each in enumerate(entries)}
        Writer(db, list(FIELDS)).store(documents)
        reader = Reader(db, FIELDS, model)
        if loaded := load_model(reader.model):
            embedder.embed_entries(db, loaded, lambda _, texts: map(loaded.embed_once, texts))
            calibration.calibrate(db, loaded)
        rows = reader.rows(range(1, len(entries) + 1))
        best = {
            id: Match(row, 0.0, "it has none of the message's key words")
            for id, row in rows.items()
        }
        for found in searches(reader, message, today or date.today(), also=rows):
            judged = Ranking(found, message, lambda _: prior)
            for each in found.by_id.values():
                if (score := judged.probability([each])) >= best[each.row.id].score:
                    best[each.row.id] = Match(each.row, score, judged.basis(each), each.cosine)
    return list(best.values())
