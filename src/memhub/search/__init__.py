"""A toolkit for plugins that search a folder of Markdown. `docs/search.md` is its manual.

Importing it is cheap: YAML, markdown-it, numpy and onnxruntime load when first needed.
"""

from memhub.search._frontmatter import Page, parse_page
from memhub.search._index import Document, Entry, Index
from memhub.search._markdown import Passage, passages
from memhub.search._model import fetch_model, model_problem
from memhub.search._reader import Reader, Row
from memhub.search._scan import Scan, scan, stamp
from memhub.search._schema import IndexDamaged
from memhub.search._terms import fold, is_small_talk, terms, words
from memhub.search._vectors import Likeness

__all__ = [
    "Document",
    "Entry",
    "Index",
    "IndexDamaged",
    "Likeness",
    "Page",
    "Passage",
    "Reader",
    "Row",
    "Scan",
    "fetch_model",
    "fold",
    "is_small_talk",
    "model_problem",
    "parse_page",
    "passages",
    "scan",
    "stamp",
    "terms",
    "words",
]
