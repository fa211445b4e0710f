"""How often the hub's block holds the right skill, and how often it holds one for no reason.

python -m skills.quality DATA [--split dev] [--subsets 3]

DATA holds skills.jsonl.gz and the split's queries. No language model is used.
"""

import argparse
import random
import tempfile
from collections import defaultdict
from pathlib import Path

from memhub import search
from skills.chat import SKILLS, UNRELATED
from skills.data import (
    EMBEDDING_MODEL,
    indexed_hub,
    injected,
    read_queries,
    read_skills,
    write_skills,
)

SMALL = 20
MODES = {"keywords": "", "embeddings": EMBEDDING_MODEL}


def score(results, title, skills, queries):
    """Add each query's outcome to `results[row][mode]`."""
    with tempfile.TemporaryDirectory() as folder:
        write_skills(home := Path(folder), skills)
        for mode, model in MODES.items():
            with indexed_hub(home, model) as hub:
                for query in queries:
                    got, gold = injected(hub, query["query"]), set(query["gold"])
                    if gold & skills.keys():
                        row, outcome = "right skill", bool(gold.intersection(got))
                    else:
                        row = "injects, its skill absent" if gold else "injects, none needed"
                        outcome = bool(got)
                    results[f"{title}: {row}"][mode].append(outcome)
                    if len(skills) > 5 * SMALL:
                        results[f"{title}: {row} ({query['set']})"][mode].append(outcome)


def small_folders(skills, queries, seed):
    """Folders of 20: the skills of a few tasks, and random others. Every query is asked once.

    As many tasks again are asked of a folder that lacks their skills.
    """
    chance = random.Random(seed)
    tasks = [query for query in queries if query["gold"]]
    idle = [query for query in queries if not query["gold"]]
    chance.shuffle(tasks)
    count = -(-len(tasks) // 3)
    for number in range(count):
        own = tasks[number::count]
        gold = sorted({name for task in own for name in task["gold"]})
        others = chance.sample(sorted(skills.keys() - gold), max(0, SMALL - len(gold)))
        folder = {name: skills[name] for name in gold + others}
        foreign = [task for task in tasks if folder.keys().isdisjoint(task["gold"])]
        yield folder, own + chance.sample(foreign, len(own)) + idle[number::count]


def chat_folder():
    skills = {
        name: f'---\nname: {name}\ndescription: "{description}"\n---\n{body}\n'
        for name, (description, body, _) in SKILLS.items()
    }
    queries = [{"query": text, "gold": [name]} for name in SKILLS for text in SKILLS[name][2]]
    return skills, queries + [{"query": text, "gold": []} for text in UNRELATED]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", default="dev")
    parser.add_argument("--subsets", type=int, default=3, help="seeds for the small folders")
    arguments = parser.parse_args()
    search.fetch_model(EMBEDDING_MODEL)
    skills, queries = read_skills(arguments.data), read_queries(arguments.data, arguments.split)
    results = defaultdict(lambda: defaultdict(list))
    score(results, f"{len(skills):,} skills", skills, queries)
    for seed in range(arguments.subsets):
        for folder, asked in small_folders(skills, queries, seed):
            score(results, f"{SMALL} skills", folder, asked)
    score(results, "chat", *chat_folder())
    print(f"{'':52}{'n':>5}" + "".join(f"{mode:>12}" for mode in MODES))
    for row, modes in sorted(results.items()):
        rates = "".join(f"{sum(each) / len(each):>12.1%}" for each in modes.values())
        print(f"{row:52}{len(modes['keywords']):>5}{rates}")


if __name__ == "__main__":
    main()
