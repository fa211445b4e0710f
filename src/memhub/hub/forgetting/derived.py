"""What a reply is given, and whether that may still reach a later session."""

from collections.abc import Collection
from itertools import groupby
from operator import attrgetter

from memhub.api.audience import Audience
from memhub.api.forgotten import Forgotten
from memhub.api.given import Given
from memhub.hub.conversation import Conversation
from memhub.hub.recall.merge import NAMED, SEEN
from memhub.hub.recall.mutes import Mutes
from memhub.hub.recall.pins import is_pinned
from memhub.hub.recall.prefetch import Recall


def given_by(recall: Recall, conversation: Conversation) -> set[Given]:
    """Return what private plugins quoted for this message, now or earlier in the conversation."""
    private = {plugin.name for plugin in conversation.plugins if plugin.private}
    return {
        Given(name, result.item.source, result.item.audience)
        for name in private.intersection(recall.outcomes)
        for result in recall.outcomes[name].results
        if (result.included and result.reason != NAMED)
        or (result.reason == SEEN and not is_pinned(result.item))
    }


def hidden(conversation: Conversation, mutes: Mutes, given: Collection[Given]) -> set[Given]:
    """Return the sources that are now hidden, muted, forgotten, gone or not for this session."""
    session, forgotten = conversation.session, Forgotten.read(conversation.session.home)
    plugins = {plugin.name: plugin for plugin in conversation.plugins}
    found = {each for each in given if not session.may_see(each.audience)}
    for name, group in groupby(sorted(given, key=attrgetter("plugin")), attrgetter("plugin")):
        things, plugin = list(group), plugins.get(name)
        if plugin and not plugin.private:
            continue
        sources = {each.source for each in things} - {""}
        if not plugin or plugin.state != "on":
            # The plugin is not running, so whose its sources are, or which are hidden, is unknown.
            is_first_owner = session.may_see(Audience("personal"))
            gone = (sources if plugin else set()) if is_first_owner else {*sources, ""}
        elif plugin.verdict.access == "off":
            gone = {*sources, ""}
        else:
            gone = {s for s in sources if mutes.of(name)(s) or forgotten.hides(name, s)}
            if plugin.implements("memhub_hidden") and sources - gone:
                arguments = {"sources": sources - gone, "session": conversation.session_for(plugin)}
                answer = conversation.dispatcher.begin_hook(
                    plugin, "memhub_hidden", **arguments
                ).answer()
                gone.update(sources if answer.problem else answer.value)
        found.update(each for each in things if each.source in gone)
    return found
