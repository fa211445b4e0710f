"""Asking a person for a plugin's settings."""

import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import typer

from memhub.api.errors import MemhubError
from memhub.api.values import Question
from memhub.cli.output import echo
from memhub.hub import Hub
from memhub.hub.plugins.plugin import Plugin
from memhub.manage import maintenance
from memhub.manage.escaping import escaped
from memhub.manage.learn import consent


def set_up_unanswered(hub: Hub, ask: bool) -> None:
    """Ask each question that the settings leave open, or save its default if `ask` is false."""
    for plugin in hub.plugins.values():
        try:
            if not ask:
                maintenance.take_defaults(hub, plugin)
            elif questions := maintenance.open_questions(hub, plugin):
                set_up(hub, plugin, questions)
        except MemhubError as error:
            echo(f"{error} Run `memhub setup {plugin.name}` later.", err=True)
    if ask:
        ask_about_learning(hub.home, again=False)


def ask_about_learning(home: Path, *, again: bool) -> None:
    """Ask whether to learn in the background, if there is a model. `again` repeats the question."""
    hub = Hub(home)  # The answers before this one may have turned a plugin on.
    if (question := consent.question(hub)) and (again or not question.answered):
        echo()
        consent.answer(hub, bool(ask(question)))


def set_up(hub: Hub, plugin: Plugin, questions: Sequence[Question]) -> None:
    """Ask the questions, and offer to ask again if the plugin rejects the answers."""
    echo(f"\nSetting up {plugin.name}")
    while True:
        answers = {question.key: ask(question) for question in questions}
        try:
            maintenance.set_up(hub, plugin, answers)
            return
        except MemhubError as error:
            if not (questions and sys.stdin.isatty() and confirm(f"{error}\nTry again?", True)):
                raise


def confirm(prompt: str, default: bool = False) -> bool:
    """Ask a yes-or-no question of memhub's own."""
    return bool(ask(Question("", prompt, default)))


def ask(question: Question) -> str | bool:
    """Return the person's answer, or the default if nobody is there to answer."""
    prompt, default = escaped(question.prompt), question.default
    if sys.stdin.isatty():
        with suppress(ImportError):  # Windows has none, and its console edits lines itself.
            import readline  # noqa: F401  Importing it gives `input` line editing.
    try:
        if isinstance(default, bool):
            return typer.confirm(prompt, default)
        shown = bool(default) and not question.secret
        hidden = question.secret and sys.stdin.isatty()
        return str(typer.prompt(prompt, default, hide_input=hidden, show_default=shown)).strip()
    except typer.Abort:
        if sys.stdin.isatty():
            raise
        echo()
        return default
