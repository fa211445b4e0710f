import json

import pytest

import memhub
from memhub import search

MODEL = "Xenova/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


def needs(*models):
    if problem := next(filter(None, map(search.model_problem, models)), None):
        pytest.skip(str(problem))
    return models[0]


@pytest.fixture(params=["keywords", "embeddings"])
def model(request):
    return needs(MODEL) if request.param == "embeddings" else ""


@pytest.fixture
def english():
    return needs(MODEL)


@pytest.fixture
def multilingual():
    """The default setting, with both of its models at hand."""
    return needs(MODEL, MULTILINGUAL)


@pytest.fixture
def serve(home, make_hub):
    """An indexed hub with one plugin, over these files of its folder."""

    def serve(files, model="", plugin="mindpouch", config=None, **session):
        folder = home / {"mindpouch": "vault", "skillsearch": "skills"}[plugin]
        for path, text in files.items():
            memhub.write_text(folder / path, text)
        settings = {"vault": "vault", **(config or {})}
        memhub.write_text(home / "mindpouch/config.json", json.dumps(settings))
        catalogs = ("hub_endpoint", "clawhub_endpoint", "skillhub_cn_endpoint")
        memhub.update_json(home / "skillsearch.json", dict.fromkeys(catalogs, ""))
        hub = make_hub(plugin, settings={"embedding_model": model, "deadline_s": 60}, **session)
        hub.plugins[plugin].instance.memhub_index(lambda *_: None)
        return hub

    return serve
