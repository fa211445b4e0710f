"""Write the list of English words, commonest first, that the scorer ships.

    python -m recall.word_list

The words are the lower-case ones in the vocabulary of bert-base-cased, which is ordered by their
frequency in books and Wikipedia. Each rank is averaged with the word's rank in the vocabulary of
the multilingual embedding model, which was counted on web pages. Both have the Apache 2.0 licence.
"""

import json
import re
import textwrap
from pathlib import Path

from huggingface_hub import hf_hub_download

from memhub.search.models.files import MULTILINGUAL_MODEL, TOKENIZER
from memhub.search.text import languages

HEADER = """\
# English words, commonest first. benchmarks/recall/word_list.py ranks them from the vocabularies of
# google-bert/bert-base-cased and paraphrase-multilingual-MiniLM-L12-v2 (both Apache 2.0).
"""


def main():
    vocabulary = Path(hf_hub_download("google-bert/bert-base-cased", "vocab.txt")).read_text(
        "utf-8"
    )
    words = [word for word in vocabulary.split() if re.fullmatch("[a-z]{2,}", word)]
    tokenizer = json.loads(Path(hf_hub_download(MULTILINGUAL_MODEL, TOKENIZER)).read_bytes())
    log_odds = dict(tokenizer["model"]["vocab"])
    on_the_web = sorted(words, key=lambda word: -log_odds.get(f"▁{word}", -100))
    ranks = {word: rank for rank, word in enumerate(words, 1)}
    # On the web, "die" and "van" are common because other languages have them too.
    products = {
        word: ranks[word] * max(rank, ranks[word] / 4) for rank, word in enumerate(on_the_web, 1)
    }
    text = textwrap.fill(" ".join(sorted(words, key=products.get)), 100)
    Path(languages.__file__).with_name("english_words.txt").write_text(f"{HEADER}{text}\n")


if __name__ == "__main__":
    main()
