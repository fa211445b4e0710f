"""Hold one conversation with a real agent, and print what its model received.

`test_real_agents.py` runs this in a scratch home, with loopback as the only network. The agent runs
in tmux, where its first-run questions get the answers that its user would give.
"""

import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path

from scripted_model import REPLY, ScriptedModel

HOME = Path.home()
TMUX = ("tmux", "-S", str(HOME / "tmux"))
# What the screen shows, in order, and the keys that answer it.
QUESTIONS = {
    "claude-code": {
        "Choose the text style": ["Enter"],
        "Press Enter to continue": ["Enter"],
        "Yes, I trust this folder": ["Down", "Enter"],
    },
    "codex": {"1 hook is new": ["Down", "Enter"]},
    "gemini": {"Do you trust the files in this folder?": ["Enter"]},
}
READY = r"Type your message|Ask Codex to|\? for shortcuts"


def write(name, text):
    (HOME / name).parent.mkdir(exist_ok=True)
    (HOME / name).write_text(text)


def claude_code(url):
    os.environ.update(
        ANTHROPIC_BASE_URL=url,
        ANTHROPIC_AUTH_TOKEN="scripted",
        CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC="1",
        CLAUDE_CODE_TMPDIR=os.environ["TMPDIR"],
    )
    write(".claude/settings.json", '{"permissions": {"defaultMode": "default"}}\n')
    return ["claude"]


def codex(url):
    write(
        ".codex/config.toml",
        'model = "scripted"\nmodel_provider = "scripted"\ncheck_for_update_on_startup = false\n'
        "analytics.enabled = false\nfeatures.plugins = false\n"
        f'[model_providers.scripted]\nname = "scripted"\nbase_url = "{url}/v1"\n',
    )
    return ["codex"]


def gemini(url):
    os.environ.update(GOOGLE_GEMINI_BASE_URL=url, GEMINI_API_KEY="scripted")
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": False},
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    }
    write(".gemini/settings.json", json.dumps(settings))
    return ["gemini", "--model", "gemini-2.5-flash"]


def memhub(*arguments):
    subprocess.run([sys.executable, "-P", "-m", "memhub", *arguments], check=True, stdout=2)


def tmux(*arguments):
    return subprocess.run([*TMUX, *arguments], capture_output=True, text=True).stdout


def settled_screen(condition):
    """Wait until the screen meets the condition and has stopped changing."""
    give_up, screens = time.monotonic() + 60, []
    while time.monotonic() < give_up:
        screens = [*screens[-4:], tmux("capture-pane", "-p")]
        if screens.count(screens[-1]) == 5 and condition(screens[-1]):
            return screens[-1]
        time.sleep(0.25)
    sys.exit(f"The agent is stuck at:\n{screens[-1]}")


def answer_first_run_questions(agent):
    for question, keys in QUESTIONS[agent].items():
        settled_screen(lambda screen, question=question: question in screen)
        for key in keys:
            tmux("send-keys", key)
            time.sleep(0.3)
    settled_screen(lambda screen: re.search(READY, screen))


def say(model, text):
    """The request that carried this message; None for a slash command."""
    before = len(model.requests)

    def carriers():
        # A request without tools asks for a title or a summary.
        return [r for r in model.requests[before:] if r.get("tools") and text in json.dumps(r)]

    tmux("send-keys", "-l", text)
    settled_screen(lambda screen: text[:8] in screen)
    tmux("send-keys", "Enter")
    is_command = text.startswith("/")
    settled_screen(lambda screen: is_command or (carriers() and REPLY in screen))
    return None if is_command else carriers()[0]


def main(agent, *messages):
    model = ScriptedModel()
    command = {"claude-code": claude_code, "codex": codex, "gemini": gemini}[agent](model.url)
    memhub("connect", agent, "--yes")
    tmux("new-session", "-d", "-x", "140", "-y", "50", *command)
    answer_first_run_questions(agent)
    print(json.dumps([say(model, message) for message in messages]))
    tmux("kill-server")
    memhub("disconnect", agent)


if __name__ == "__main__":
    main(*sys.argv[1:])
