"""Asking a person for a plugin's settings."""

import sys
from collections.abc import Sequence

import typer

from memhub._errors import MemhubError
from memhub._values import Question
from memhub.hub import Hub
from memhub.hub.admin import maintenance
from memhub.hub.plugins.plugin import Plugin


def set_up(hub: Hub, plugin: Plugin, questions: Sequence[Question]) -> None:
    typer.echo(f"\nSetting up {plugin.name}")
    while True:
        answers = {question.key: ask(question) for question in questions}
        try:
            maintenance.set_up(hub, plugin, answers)
            return
        except MemhubError as error:
            if not (questions and sys.stdin.isatty() and ask(_again(error))):
                raise


def _again(error: MemhubError) -> Question:
    return Question("again", f"{error}\nTry again?", default=True)


def ask(question: Question) -> str | bool:
    prompt, default = question.prompt, question.default
    try:
        if isinstance(default, bool):
            return typer.confirm(prompt, default)
        shown = bool(default) and not question.secret
        hidden = question.secret and sys.stdin.isatty()
        return str(typer.prompt(prompt, default, hide_input=hidden, show_default=shown)).strip()
    except typer.Abort:
        if sys.stdin.isatty():
            raise
        typer.echo()
        return default  # Nobody is there to answer.
