"""The project's own parsers, for the fuzzer and its tests. Each returns the texts it made."""

import memhub
from memhub import mask_secrets, search
from memhub.hub.plugins.dispatch import MAX_ITEMS
from memhub.hub.recall.duplicates import normalised
from memhub_bridge import entries
from memhub_mount.splitting import split


def passages(text):
    return [passage.text for passage in search.passages(text)]


def frontmatter(text):
    page = search.parse_page(f"---\n{text}\n---\nBody.")
    return [*page.values(), search.parse_page(text).body]


def provider(text):
    items = split(text)
    made = [part for item in items for part in (item.text, item.label, item.section, item.key)]
    return [*made, normalised(memhub.render("provider", items[:MAX_ITEMS]))]


def memory(text):
    found = memhub.MemoryFile.parse(text)
    assert memhub.MemoryFile.parse(memhub.MemoryFile.join(found)) == found
    return [*found, *(entries.objection(entry, memhub.Agent()) or "" for entry in found)]


def masking(text):
    return [mask_secrets(text)]


PARSERS = {each.__name__: each for each in (passages, frontmatter, provider, memory, masking)}


def pumped(parts, size):
    """Join the parts, with every second one repeated to about `size` characters."""
    return "".join(
        part * (size // len(part)) if place % 2 and part else part
        for place, part in enumerate(parts)
    )
