"""Finding a message that recalls something, to show after installing."""

from pathlib import Path

from memhub.hub import Hub
from memhub.manage.hubs import started
from memhub.manage.sources import catalog

_TRIES_PER_PLUGIN = 3


def sample_recall(home: Path) -> tuple[str, str] | None:
    """Return a question about an indexed document and its block, or None if nothing is found."""
    keywords_only = {"embedding_model": ""}  # The embeddings have not been made yet.
    listing = Hub(home, overrides=keywords_only)
    sources, _ = catalog(listing)
    # The person's own documents make a better example than public ones.
    for name in sorted(sources, key=lambda name: not listing.plugins[name].private):
        titles = [s.title or Path(s.name).stem for s in sources[name] if s.state == "indexed"]
        if not titles:
            continue
        titles.sort(key=lambda title: not title[:1].isalpha())  # A daily note's title is a date.
        # Only this plugin is asked, so that no title is sent to another plugin's service.
        with started(Hub(home, overrides=keywords_only), read_only=True, only=[name]) as hub:
            for title in titles[:_TRIES_PER_PLUGIN]:
                message = f"What do I know about {title}?"
                if block := hub.prefetch(message).text:
                    return message, block
    return None
