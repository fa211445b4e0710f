"""The recall benchmarks' data sets in one shape, and a hub over each.

DATA has these folders. Each is optional.

| Folder | Holds |
|---|---|
| `notes` | A JSON file for each vault: `notes` by path, `questions` with `evidence`, `offtopic` |
| `personal` | More vaults like those in `recall/personal`, and any `NAME-bad-cues.json` |
| `vault` | LoCoMo as `conv-*.json`, in the same way, and one `offtopic.json` |
| `skills`, `everyday` | `skills.jsonl.gz`, and messages with their `gold` skills in `SPLIT.jsonl` |
| `everyday` | Also `facts.json`: one-line `facts`, and `questions` with their `fact` |
"""

import gzip
import json
import random
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import mean

import memhub
from memhub import search
from memhub.hub import Hub
from memhub_mindpouch.plugin import Mindpouch
from memhub_skillsearch.plugin import SkillSearch
from memhub_skillsearch.settings import CATALOG_TITLES

MODEL = "Xenova/all-MiniLM-L6-v2"
VAULT_BUDGET = 4000
PERSONAL = Path(__file__).with_name("personal")


@dataclass(frozen=True)
class Case:
    query: str
    kind: str
    gold: tuple[str, ...] = ()
    """Evidence texts or skill folders. With none, the right answer is silence."""
    earlier: tuple[memhub.Turn, ...] = ()
    needs_all: bool = False
    """Each evidence text counts for its share, where otherwise any one is enough."""
    stale: str = ""
    """An outdated text, which must not come before the evidence."""

    def credit(self, text):
        """How much of the evidence a text holds, by letters and digits alone."""
        forms = [_letters(text), _letters(re.sub(r"\]\([^)]*\)", "", text))]
        if self.stale:
            forms = [form.partition(_letters(self.stale))[0] for form in forms]
        held = [any(_letters(each) in form for form in forms) for each in self.gold]
        return mean(held) if self.needs_all else float(any(held))


@dataclass(frozen=True)
class DataSet:
    name: str
    source: str
    """Sets with one source are left out together."""
    plugin: str
    files: dict[str, str]
    cases: list[Case] = field(repr=False)
    family: str = ""
    """The sets that are reported as one."""

    def hub(self, work, model):
        """An indexed hub that is not started. A home that is already there is used again."""
        home = work / self.name
        folder = "vault" if self.plugin == "mindpouch" else "skills"
        for path, text in self.files.items():
            if not (file := home / folder / path).exists():
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(text.encode())
        budget = {"budget_chars": VAULT_BUDGET} if self.plugin == "mindpouch" else {}
        memhub.write_text(home / "memhub.json", json.dumps({"embedding_model": model} | budget))
        memhub.update_json(home / "mindpouch/config.json", {"vault": "vault"})
        memhub.update_json(home / "skillsearch.json", dict.fromkeys(CATALOG_TITLES, ""))
        kind = Mindpouch if self.plugin == "mindpouch" else SkillSearch
        hub = Hub(home, sources={self.plugin: kind})
        hub.plugins[self.plugin].instance.memhub_index(lambda *_: None)
        return hub


def fold_of(data_set, case):
    """What is left out of the fit when this case is scored.

    That is its whole source, but for three that have no peer. LoCoMo, the only data with speakers
    and dates, goes by conversation; the long tasks by the project that wrote them; and the everyday
    messages by halves.
    """
    lot = zlib.crc32(case.query.encode())
    projects = ("task", "dotnet", "marketing")
    if data_set.source == "skills":
        return case.kind if case.kind in projects else projects[lot % 3]
    if data_set.source == "everyday":
        return f"everyday {lot % 2}"
    return data_set.name if data_set.source == "locomo" else data_set.source


def data_sets(data, split="dev") -> Iterator[DataSet]:
    offtopic = [Case(each["query"], "offtopic") for each in _json(data / "vault/offtopic.json", [])]
    files = [*PERSONAL.glob("*.json"), *data.glob("personal/*.json")]
    vaults = sorted(
        (file for file in files if "-cues" not in file.stem), key=lambda file: file.stem
    )
    everyday = []
    for file in sorted(data.glob("notes/*.json")):
        whole, *small = _notes(file, [case for case in offtopic if len(case.query) < 100])
        everyday += [case for case in whole.cases if case.kind == "everyday"]
        yield from (whole, *small)
        if vaults:
            # Somebody else's notes cannot answer a question about a person's own life.
            asked = [c for file in vaults[:2] for c in _vault(file, "").cases if c.kind == "lookup"]
            cases = [Case(case.query, "stranger") for case in asked]
            yield replace(whole, cases=cases, family="notes, asked about a stranger")
    tasks = [Case(q["query"], "task") for q in _lines(data / f"everyday/{split}.jsonl")]
    for number, file in enumerate(vaults):
        short = [case for case in offtopic if len(case.query) < 100]
        yield from _personal(file, short[number % 2 :: 2] + tasks[number::5])
    yield from _locomo(sorted(data.glob("vault/conv-*.json")), offtopic)
    for name in ("everyday", "skills"):
        if (data / name / "skills.jsonl.gz").exists():
            yield from _skills(data / name, split)
    yield from _shared_words()
    if facts := _json(data / "everyday/facts.json", None):
        yield from _facts(facts, offtopic, [*offtopic, *everyday])


def _vault(file, family):
    vault = _json(file, None)
    questions = [
        Case(
            q["query"],
            q["kind"],
            tuple(each["text"] for each in q["evidence"]),
            _earlier(q),
            stale=q.get("stale", ""),
        )
        for q in vault["questions"]
    ]
    kinds = {"followup": "moved on"}
    idle = [
        Case(q["query"], kinds.get(q["kind"], q["kind"]), (), _earlier(q))
        for q in vault["offtopic"]
    ]
    return DataSet(file.stem, file.stem, "mindpouch", vault["notes"], questions + idle, family)


def _personal(file, short):
    """Yield a vault without cues, with its cues, with half of them, and with bad ones."""
    plain = _vault(file, "personal")
    plain = replace(plain, cases=plain.cases + short)
    yield plain
    good = _json(file.with_stem(f"{file.stem}-cues"), {})
    paths = sorted(good)
    kinds = {
        "cues": good,
        "some cues": {path: good[path] for path in paths[::2]},
        "bad cues": _json(file.with_stem(f"{file.stem}-bad-cues"), {}),
        "misplaced cues": dict(zip(paths, map(good.get, paths[7:] + paths[:7]), strict=True)),
    }
    for kind, cues in kinds.items():
        files = {path: _with_cues(text, cues.get(path)) for path, text in plain.files.items()}
        if cues:
            name = f"{plain.name}-{kind.replace(' ', '-')}"
            yield replace(plain, name=name, files=files, family=f"personal with {kind}")


def _with_cues(text, cues):
    if not cues:
        return text
    line = f"cues: {json.dumps(cues, ensure_ascii=False)}\n"
    return f"---\n{line}{text[4:]}" if text.startswith("---\n") else f"---\n{line}---\n{text}"


def _notes(file, short):
    vault, whole = _json(file, None), _vault(file, "notes")
    questions = [case for case in whole.cases if case.gold]
    idle = [case for case in whole.cases if not case.gold]
    yield whole
    needed = [{each["note"] for each in q["evidence"]} for q in vault["questions"]]
    for small in _small(whole, dict(zip(questions, needed, strict=True)), 10, size=10, own=5):
        more = [case for case in idle if case.kind == "everyday"] + short[::2]
        yield replace(small, cases=list(dict.fromkeys(small.cases + more)))


def _locomo(files, offtopic):
    notes, named = {}, []
    for file in files:
        vault = _json(file, None)
        cases = [
            Case(q[key], kind, tuple(q["evidence"]), needs_all=True)
            for key, kind in (("query", "named"), ("query_first_person", "first person"))
            for q in vault["questions"]
            if q.get(key)
        ]
        yield DataSet(file.stem, "locomo", "mindpouch", vault["notes"], cases + offtopic, "locomo")
        notes |= {f"{file.stem}/{path}": text for path, text in vault["notes"].items()}
        # In a merged vault "I" could be any of ten people.
        named += [case for case in cases if case.kind == "named"]
    if files:
        yield DataSet("merged", "locomo", "mindpouch", notes, named + offtopic, "locomo, merged")


def _skills(folder, split):
    with gzip.open(folder / "skills.jsonl.gz", "rt", encoding="utf-8") as lines:
        skills = {f"{each['id']}/SKILL.md": each["text"] for each in map(json.loads, lines)}
    cases = [
        Case(q["query"], q["set"], tuple(q["gold"]), _earlier(q))
        for q in _lines(folder / f"{split}.jsonl")
    ]
    whole = DataSet(folder.name, folder.name, "skillsearch", skills, cases, folder.name)
    yield whole
    if folder.name == "everyday":
        # Any edit takes the shipped cues from a skill.
        edited = {path: f"{text}\n.\n" for path, text in skills.items()}
        yield replace(whole, name="everyday-edited", files=edited, family="everyday without cues")
    needed = {case: {f"{name}/SKILL.md" for name in case.gold} for case in cases if case.gold}
    chance = random.Random(0)
    for small in _small(whole, needed, -(-len(needed) // 3), size=20, own=3):
        yield small
        foreign = [case for case in needed if small.files.keys().isdisjoint(needed[case])]
        cases = [
            Case(case.query, "absent") for case in chance.sample(foreign, 4) if not case.earlier
        ]
        yield replace(small, cases=cases, family=f"{whole.family}, with the skill absent")


def _facts(facts, offtopic, everyday):
    """A vault of one-line notes about a person."""
    paths = {fact: f"{number}.md" for number, fact in enumerate(facts["facts"], 100)}
    needed = {
        Case(q["query"], "fact", (q["fact"],)): {paths[q["fact"]]} for q in facts["questions"]
    }
    notes = {path: fact for fact, path in paths.items()}
    whole = DataSet("facts", "facts", "mindpouch", notes, [*needed, *offtopic], "facts")
    yield whole
    yield from _small(whole, needed, 20, size=3, own=3)
    # In a small vault, what misleads is a note that shares a word with the message by chance.
    for number, case in enumerate(everyday):
        said = set(search.terms(case.query))
        sharing = [path for path, fact in notes.items() if said & set(search.terms(fact))]
        if sharing:
            files = {path: notes[path] for path in sharing[:2]}
            family = "facts, sharing a word"
            yield replace(whole, name=f"chance-{number}", files=files, cases=[case], family=family)


def _shared_words():
    """Vaults of four short notes, and short messages that share a word with one by chance."""
    lines = Path(__file__).with_name("shared_words.tsv").read_text(encoding="utf-8").splitlines()
    rows = [line.split("\t") for line in lines[1:]]
    for number in range(len(rows) // 4):
        notes, cases = {}, []
        for title, text, question, *others in rows[4 * number : 4 * number + 4]:
            notes[f"{title}.md"] = text
            cases += [Case(question, "fact", (text,)), *(Case(each, "chance") for each in others)]
        source = f"shared words {number % 2}"
        yield DataSet(
            f"shared-{number}", source, "mindpouch", notes, cases, "shared words, 4 notes"
        )


def _small(whole, needed, count, size, own):
    """Small folders, each with what a few questions need. Every message is asked of one."""
    chance = random.Random(0)
    questions = chance.sample(list(needed), len(needed))
    idle = [case for case in whole.cases if not case.gold]
    for number in range(count):
        asked = questions[number::count][:own]
        paths = sorted(set().union(*(needed[case] for case in asked)))
        paths += chance.sample(sorted(whole.files.keys() - paths), max(0, size - len(paths)))
        yield replace(
            whole,
            name=f"{whole.name}-{number}",
            files={path: whole.files[path] for path in paths},
            cases=asked + idle[number::count],
            family=f"{whole.family}, {size} at a time",
        )


def _earlier(question):
    history = question.get("history", [])
    if history and "role" in history[0]:
        said = [each["content"] for each in history]
        return tuple(map(memhub.Turn, said[::2], said[1::2]))
    return tuple(memhub.Turn(each["user"], each["assistant"]) for each in history)


def _json(file, default):
    return json.loads(file.read_bytes()) if file.exists() else default


def _lines(file):
    return list(map(json.loads, file.read_bytes().splitlines())) if file.exists() else []


def _letters(text):
    return re.sub(r"[\W_]+", "", text.casefold())
