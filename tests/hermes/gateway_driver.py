"""Sends messages through Hermes's real gateway, CLI and TUI server, and prints the replies."""

import asyncio
import json
import os
import sys


async def through_gateway(messages):
    from gateway.config import GatewayConfig, Platform
    from gateway.platforms.base import MessageEvent
    from gateway.run import GatewayRunner
    from gateway.session import SessionSource
    from hermes_cli.plugins import discover_plugins

    discover_plugins()
    runner = GatewayRunner(GatewayConfig())
    replies = {}
    # In one task, so that each message inherits the context of the one before it.
    for name, (text, sender) in messages.items():
        internal, profile = sender.pop("internal", False), sender.pop("profile", None)
        source = SessionSource(**sender | {"platform": Platform(sender["platform"])})
        source.profile = profile
        event = MessageEvent(text=text, source=source, internal=internal)
        replies[name] = await runner._handle_message(event)
    return replies


def locally(text):
    import cli
    from hermes_cli.plugins import get_plugin_command_handler

    printed = []
    cli._cprint = printed.append
    cli.HermesCLI().process_command(f"/memhub {text}")
    unknown = get_plugin_command_handler("memhub")(text)
    replies = {"cli": "\n".join(printed), "unknown caller": unknown}
    try:
        from tui_gateway import server
    except NameError:  # Hermes 0.22's needs Python 3.14.
        return replies
    request = {"id": 1, "method": "command.dispatch", "params": {"name": "memhub", "arg": text}}
    return replies | {"tui": server.handle_request(request)["result"]["output"]}


if __name__ == "__main__":
    with os.fdopen(os.dup(1), "w") as out:
        os.dup2(2, 1)
        json.dump(asyncio.run(through_gateway(json.load(sys.stdin))) | locally("mute"), out)
    os._exit(0)  # Hermes's own threads would hold up the exit.
