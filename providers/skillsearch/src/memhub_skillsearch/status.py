"""The lines that `memhub status` shows for skillsearch."""

from collections.abc import Iterator
from dataclasses import replace

import memhub
from memhub import MemhubError, Problem
from memhub.web import Endpoint
from memhub_skillsearch.settings import CATALOG_TITLES, FILE_NAME
from memhub_skillsearch.sources import Sources

MOST_FILES_NAMED = 10
INDEX_WAIT_S = 3.0


def problems(sources: Sources, agent: memhub.Agent) -> Iterator[Problem]:
    try:
        yield from _local(sources)
    except MemhubError as error:
        yield Problem(str(error))
    yield from _catalogs(sources, agent)


def _local(sources: Sources) -> Iterator[Problem]:
    library = sources.library
    library.collection.refresh(INDEX_WAIT_S)
    with library.collection.index.open() as reader:
        size, faults = reader.size, reader.problems()
    places = [f"{root}{'' if root.exists() else ' (missing)'}" for root in library.roots]
    search = library.collection.status()
    found = f"Local skills: {size:,}, in {', '.join(places) or 'no folder'}."
    yield replace(search, message=f"{found} {search.message}")
    for path, fault in list(faults.items())[:MOST_FILES_NAMED]:
        quote = "Put quotes around any value that holds a colon." if "valid YAML" in fault else ""
        yield Problem(f"{path}: {fault}", quote, "warning")
    if (more := len(faults) - MOST_FILES_NAMED) > 0:
        yield Problem(f"{more:,} more have problems.", "Fix these to see them.", "warning")


def _catalogs(sources: Sources, agent: memhub.Agent) -> Iterator[Problem]:
    settings = sources.settings
    file = sources.host.home / FILE_NAME
    on = ", ".join(f"{CATALOG_TITLES[key]} ({url})" for key, url in settings.endpoints.items())
    setup = "Change that with `memhub setup skillsearch`."
    yield Problem(f"Catalogs on: {on}." if on else "The catalogs are off.", setup, "note")
    if sources.lacks_gate(agent):
        effect = "the catalogs are not asked" if on else "local skills go in without it"
        fix = f'Give Hermes a model, or set `model` or `"gate": false` in {file}.'
        yield Problem(f"There is no model for the gate, so {effect}.", fix, "warning")
    elif on and not settings.gate_is_on:
        unjudged = "The gate is off, so no model judges a catalog's skill before it goes in."
        yield Problem(unjudged, level="note")
    at_endpoint = isinstance(sources.rewriter.client(agent), Endpoint)
    if at_endpoint and not (
        settings.model_api_key or "model_base_url" in settings.model_fields_set
    ):
        keyless = f"`model` is called at {settings.model_base_url} without a key."
        yield Problem(keyless, f"Set `model_api_key` or `model_base_url` in {file}.", "warning")
