"""The part of `memhub install` that runs under Hermes's interpreter."""

from dataclasses import replace
from pathlib import Path
from textwrap import wrap

from memhub.api.errors import MemhubError
from memhub.api.hub_settings import settings_file
from memhub.api.jsonfile import update_json
from memhub.cli import hubs, interview, status
from memhub.cli.indexing import fetch_embedding_model, index_running
from memhub.cli.output import Page, echo
from memhub.compat.allow_lists import allowed_people
from memhub.hermes import slot
from memhub.hermes.install.interpreter import Interpreter
from memhub.hermes.install.record import InstallRecord
from memhub.hermes.install.switching import switch_to_memhub
from memhub.hub import Hub
from memhub.hub.plugins import discovery
from memhub.hub.records import Records
from memhub.manage import maintenance
from memhub.manage.first_recall import sample_recall
from memhub.search import model_problem

_SAMPLE_LINES = 6


def activate(home: Path, target: Interpreter, ask: bool) -> None:
    """Ask the set-up questions, switch Hermes to memhub, and show that it works."""
    home.mkdir(parents=True, exist_ok=True)
    hub = hubs.load(home)
    record = InstallRecord.load(home)
    is_in_use = slot.current_provider(home) == slot.NAME and any(Records(home).newest_first())
    inherited = hub.settings.plugins.get(record.previous_provider)
    if inherited and inherited.private and not record.inherits_privately:
        # An earlier release wrote `"private": false` by default. Reset it once, so that from now on
        # that value is the person's choice.
        update_json(settings_file(home), {"plugins": {record.previous_provider: {"private": True}}})
    record = replace(record, inherits_privately=True)
    if (provider := slot.current_provider(home)) != slot.NAME:
        record = replace(record, previous_provider=provider)
        if provider:
            _inherit(hub, provider)
    # Hermes is switched over last, so that no turn runs with unconfirmed defaults.
    fetch_embedding_model(hub)
    interview.set_up_unanswered(hub, ask)
    _offer_owners(hub, ask)
    switch_to_memhub(home, target.recorded_in(record))
    # Keywords take seconds and serve the very first turn. Embeddings can take an hour.
    index_running(Hub(home, overrides={"embedding_model": ""}), "indexed by keyword")
    echo()
    status.show(Page(), status.report(Hub(home)))
    if is_in_use:
        echo("\nInstalled. Start a new Hermes session, or restart the gateway.")
    else:
        _show_first_recall(home)
        _show_next_steps(hub)


def _show_first_recall(home: Path) -> None:
    """Show that memory works, by asking about one of the documents that were just indexed."""
    page = Page()
    if found := sample_recall(home):
        page.quote(f'\nMemory works. For the message "{found[0]}", Hermes is given:\n', "bold")
        lines = [part for line in found[1].splitlines() for part in wrap(line, 96)]
        page.quote("\n".join(f"  {line}" for line in lines[:_SAMPLE_LINES]))


def _show_next_steps(hub: Hub) -> None:
    steps = [
        "Start a new Hermes session, or restart the gateway.",
        "Ask Hermes to remember something, and ask about it in another session.",
        "`memhub why` shows what was recalled for your last message.",
        "`memhub setup` changes your answers, and `memhub --help` lists the rest.",
    ]
    if hub.settings.embedding_model and not model_problem(hub.settings.embedding_model):
        steps.append("Embeddings are made in the background. `memhub index` makes them now.")
    page = Page()
    page.line("\nmemhub is now Hermes's memory provider. What to try next:", "bold")
    page.line("\n".join(f"- {step}" for step in steps))


def _inherit(hub: Hub, provider: str) -> None:
    """Keep Hermes's earlier provider running, as a plugin of memhub's."""
    if provider in discovery.installed():
        echo(f"memhub's own {provider} plugin takes over from the provider of that name.")
    elif provider in hub.plugins or provider in maintenance.could_enable(hub):
        update_json(settings_file(hub.home), {"plugins": {provider: {"enabled": True}}})
        echo(f"{provider} goes on working, inside memhub.")
        if provider not in hub.plugins or hub.plugins[provider].private:
            echo(
                "It now serves only you: at the terminal, and in the direct chats of your ids in "
                '"owners". To let it serve everyone, set its "private" to false in memhub.json.'
            )
    elif any(plugin.implements("memhub_resolve") for plugin in hub.plugins.values()):
        echo(f"config.yaml named the provider {provider}, but it is not installed.")
    else:
        raise MemhubError(
            f"Installing memhub would switch {provider} off, as no enabled plugin can run Hermes "
            "providers. Install memhub with the `plugins` extra, or clear `memory.provider` first."
        )


def _offer_owners(hub: Hub, ask: bool) -> None:
    if "owners" in hub.settings.model_fields_set or not (people := allowed_people(hub.home)):
        return
    echo("\nOn chat platforms, private memory is for owners only, in direct messages.")
    if not ask:
        names = ", ".join(f'"{person}"' for person in people)
        echo(f'The gateway lets in {names}. List those who are you under "owners" in')
        echo(f"{settings_file(hub.home)}.")
        return
    owners = [p for p in people if interview.confirm(f"Is {p} an owner?")]
    update_json(settings_file(hub.home), {"owners": _grouped(owners) if owners[1:] else owners})


def _grouped(owners: list[str]) -> dict[str, list[str]]:
    """Ask which of the owners' ids belong to the person at the terminal."""
    echo("Owners share the notes, but each one's chats stay their own.")
    own = [p for p in owners if interview.confirm(f"Is {p} you?", p == owners[0])]
    return {"me": own} | {other: [other] for other in owners if other not in own}
