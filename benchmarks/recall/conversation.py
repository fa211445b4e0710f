"""About twenty turns in real Hermes, on a vault of real notes and Hermes's own skills.

    python -m recall.conversation DATA [--baseline PYTHON] [--keep DIR]

DATA is described in recall/data.py. The turns are drawn from its messages, with a fixed seed, and
the model is scripted. --baseline names the Python of an environment with Hermes and another memhub.
"""

import argparse
import random
import subprocess
import sys
import tempfile
from pathlib import Path

import memhub
from recall.data import Case, data_sets

sys.path.insert(0, str(Path(__file__).parents[2] / "tests/support"))
from scripted_hermes import ANSWER, HermesChat

ACTIVATE = (
    "import sys, pathlib; from memhub.hermes import slot; home = pathlib.Path(sys.argv[1]);"
    " slot.write_shim(home); slot.set_provider(home, 'memhub')"
)


def script(notes, skills):
    """Each turn's case and scripted answer: questions, follow-ups, requests and small talk."""
    chance = random.Random(0)

    def draw(data_set, count, *kinds):
        return chance.sample([case for case in data_set.cases if case.kind in kinds], count)

    cases = draw(notes, 5, "direct", "paraphrase", "task", "typo") + draw(notes, 3, "followup")
    cases += draw(skills, 3, "named", "unnamed") + draw(skills, 4, "ack", "chat")
    cases += draw(notes, 2, "everyday")
    for case in chance.sample(cases, len(cases)):
        yield from ((Case(turn.user, "opening"), turn.assistant) for turn in case.earlier)
        yield case, ANSWER


def converse(home, python, notes, skills):
    for folder, data_set in (("vault", notes), ("skills", skills)):
        for path, text in data_set.files.items():
            if not (home / folder / path).exists():
                memhub.write_text(home / folder / path, text)
    catalogs = ("hub_endpoint", "clawhub_endpoint", "skillhub_cn_endpoint")
    memhub.update_json(home / "skillsearch.json", dict.fromkeys(catalogs, ""))
    memhub.update_json(home / "mindpouch/config.json", {"vault": "vault"})
    (home / "state.db").unlink(missing_ok=True)
    subprocess.run([python, "-P", "-c", ACTIVATE, home], check=True)
    subprocess.run([python, "-P", "-m", "memhub", "--home", home, "index"], check=True)
    blocks, answered = [], []
    with HermesChat(home, python=python, toolsets=("memory", "terminal", "skills")) as chat:
        for case, answer in script(notes, skills):
            blocks.append(chat.say(case.query, answer=answer).context)
            if case.gold:  # The model still has every earlier block.
                answered.append(case.credit("\n".join(blocks)))
            outcome = f"answered: {bool(answered[-1])}" if case.gold else ""
            print(f"  {case.kind:11}{len(blocks[-1]):7,}  {case.query[:50]!r} {outcome}")
    injected = sum(map(len, blocks))
    print(
        f"{len(blocks)} turns, {sum(answered):.0f} of {len(answered)} answered, {injected:,} chars"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--vault", default="til")
    parser.add_argument("--baseline")
    parser.add_argument("--keep", type=Path, help="keep the homes here between runs")
    options = parser.parse_args()
    sets = {each.name: each for each in data_sets(options.data)}
    with tempfile.TemporaryDirectory() as scratch:
        work = (options.keep or Path(scratch)).absolute()
        for name, python in (("this", sys.executable), ("baseline", options.baseline)):
            if python:
                print(name)
                converse(work / name, python, sets[options.vault], sets["everyday"])


if __name__ == "__main__":
    main()
