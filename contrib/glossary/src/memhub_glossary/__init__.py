"""Your team's terms, recalled when a message uses them."""

import re
from collections.abc import Callable, Iterator

import memhub


class GlossarySettings(memhub.Settings):
    terms: dict[str, str] = {}


class Glossary:
    def __init__(self, settings: GlossarySettings) -> None:
        self.terms = settings.terms

    @memhub.hookimpl
    def memhub_unavailable(self) -> memhub.Problem | None:
        if not self.terms:
            return memhub.Problem("It has no terms.", 'List them under "terms" in glossary.json.')
        return None

    @memhub.hookimpl
    def memhub_prefetch(self, query: str) -> Iterator[memhub.Item]:
        for term, meaning in self.terms.items():
            if re.search(rf"(?<!\w){re.escape(term)}(?!\w)", query, re.IGNORECASE):
                yield memhub.Item(f"{term}: {meaning}", section="Team terms")

    @memhub.hookimpl
    def memhub_tools(self) -> list[Callable[..., object]]:
        return [self.glossary_define]

    @memhub.tool(read_only=True)
    def glossary_define(self, term: str) -> dict[str, str]:
        """Look up what a term means in this team."""
        for known, meaning in self.terms.items():
            if known.casefold() == term.casefold():
                return {known: meaning}
        raise memhub.ToolError(f"No entry for {term!r}. The terms: {', '.join(self.terms)}.")
