"""A toolkit for plugins that search a folder of Markdown. `docs/search.md` is its manual.

Importing it is cheap: YAML, markdown-it, numpy and onnxruntime load when first needed.
"""

from memhub.search.formats.frontmatter import Page, parse_page
from memhub.search.formats.markdown import Passage, passages
from memhub.search.models.embedding import fetch_model, model_problem
from memhub.search.store.index import Document, Entry, Index
from memhub.search.store.reader import Reader, Row
from memhub.search.store.scan import Scan, scan, stamp
from memhub.search.store.schema import IndexDamaged
from memhub.search.store.vectors import Likeness
from memhub.search.text.tokenizer import fold, is_small_talk, terms, words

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
