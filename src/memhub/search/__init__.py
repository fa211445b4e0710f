"""A toolkit for plugins that search documents. `docs/search.md` is its manual.

Importing it is cheap: YAML, markdown-it, numpy and onnxruntime load when first needed.
"""

from memhub.search.collection import Collection
from memhub.search.formats.entries import entry_for, names_of
from memhub.search.formats.frontmatter import Page, parse_page
from memhub.search.formats.markdown import Passage, passages
from memhub.search.learned_cues import LearnedCues
from memhub.search.models.download import fetch_model
from memhub.search.models.files import model_problem
from memhub.search.scoring.judge import judge
from memhub.search.scoring.scorer import Match, score
from memhub.search.store.documents import Document, Entry, text_digest
from memhub.search.store.folder import Folder
from memhub.search.store.reader import Reader, Row
from memhub.search.store.scan import Scan, scan, stamp
from memhub.search.store.schema import IndexDamaged
from memhub.search.store.vectors import Similarity
from memhub.search.text.dates import DateRange, find_dates
from memhub.search.text.folding import fold
from memhub.search.text.languages import is_common
from memhub.search.text.message import own_words
from memhub.search.text.small_talk import is_small_talk
from memhub.search.text.tokenizer import terms, words

__all__ = [
    "Collection",
    "DateRange",
    "Document",
    "Entry",
    "Folder",
    "IndexDamaged",
    "LearnedCues",
    "Match",
    "Page",
    "Passage",
    "Reader",
    "Row",
    "Scan",
    "Similarity",
    "entry_for",
    "fetch_model",
    "find_dates",
    "fold",
    "is_common",
    "is_small_talk",
    "judge",
    "model_problem",
    "names_of",
    "own_words",
    "parse_page",
    "passages",
    "scan",
    "score",
    "stamp",
    "terms",
    "text_digest",
    "words",
]
