"""The numbers that the fitted weights apply to, with one function for each stage."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from memhub.search.scoring.candidates import Candidate, Candidates, Line
from memhub.search.scoring.cues import CueMatch
from memhub.search.scoring.query import Query
from memhub.search.text import speech
from memhub.search.text.languages import specificity
from memhub.search.text.message import Message

Features = dict[str, float]
Cues = Mapping[str, CueMatch]

_NO_CUE = CueMatch("", 0.0, 0.0, frozenset())
_NEARNESS = {-1: 0.8, 1: 0.6, -2: 0.5, 2: 0.4}
"""What a term is worth when it stands so many entries further on in the document."""
_LEADING = 5
BEYOND_UNRELATED = 0.15
_CUE_MEANING = 0.15
"""The meaning that a document has at least if one of its cues stands out at all."""
_TIME = re.compile(
    r"\b(?:yesterday|tomorrow|tonight|ago|last|next|since|week|weekend|month|years?|\w{2,6}day"
    r"|\d{4}|\d\d?:\d\d)\b",
    re.IGNORECASE,
)


def rank_features(found: Candidates, candidates: Sequence[Candidate], cues: Cues) -> list[Features]:
    """Return the features that order these candidates."""
    query = found.query
    weights = query.weights
    most = max(each.keywords for each in candidates) or 1
    total = sum(weights.values()) or 1
    length = math.log1p(len(weights))
    by_document: dict[str, list[Candidate]] = defaultdict(list)
    for each in candidates:
        by_document[each.row.path].append(each)
    of_document = {
        path: {
            # A long message has many words to go by, and a blurred meaning.
            "document_keywords": max(each.keywords for each in entries) / most * length,
            "document_meaning": max(each.meaning for each in entries),
            "cue_meaning": cues.get(path, _NO_CUE).meaning,
            "cue_keywords": cues.get(path, _NO_CUE).keywords,
        }
        for path, entries in by_document.items()
    }
    asks_when = speech.asks_when(query.text)

    def features(each: Candidate) -> Features:
        near = dict.fromkeys([*each.found, *each.in_body], 1.0)
        for step, share in _NEARNESS.items():
            if other := each.neighbours.get(step):
                near = dict.fromkeys(other.found, share) | near
        return of_document[each.row.path] | {
            "meaning": each.best_meaning,
            "keywords": each.keywords / most,
            "coverage": sum(weights[stem] * share for stem, share in near.items()) / total,
            "named": (each.row.path in query.named) + bool(each.found & query.name_terms),
            "phrases": math.log1p(each.phrases),
            "title": each.title_share,
            "lead": each.lead_matches,
            "date": query.nearness(each.row.date),
            "says_when": asks_when and bool(_TIME.search(each.row.text)),
            "length": math.log(len(each.row.text) + 50),
            "open": _is_open(each.row.text),
            "dated": bool(each.row.date),
        }

    return list(map(features, candidates))


def line_features(query: Query, each: Candidate, line: Line) -> Features:
    """Return the features that order the lines of one candidate."""
    has = {query.forms.get(term) for term in line.terms.split()} - each.in_headings
    weight = sum(value for stem, value in query.weights.items() if stem in has)
    return {
        "meaning": line.meaning,
        "keywords": math.sqrt(weight / (sum(query.weights.values()) or 1)),
        "length": math.log(len(line.text) + 10),
        "open": _is_open(line.text),
    }


def update_features(query: Query, each: Candidate, line: Line, older: Line) -> Features:
    """Return the features that say whether a line of this candidate replaces an older line."""
    shared = set(line.terms.split()).intersection(older.terms.split())
    return line_features(query, each, line) | {
        "bias": 1.0,
        "overlap": math.log1p(sum(specificity(term, query.language) for term in shared)),
        "same_kind": bool(speech.kinds_of_value(line.text) & speech.kinds_of_value(older.text)),
        "change": speech.states_change(line.text),
    }


def gate_features(
    found: Candidates, ranked: Sequence[Candidate], share: float, message: Message, cues: Cues
) -> Features:
    """Return the features that say whether the first of these candidates helps at all.

    `share` is the share of the probability that the ranking gives to its document.
    """
    query, best, leading = found.query, ranked[0], ranked[:_LEADING]
    terms, text = query.terms, query.text
    cue = cues.get(best.row.path, _NO_CUE)

    def total(stems: Iterable[str]) -> float:
        return sum(terms[stem].specificity for stem in stems)

    def held(each: Candidate) -> float:
        near = (other.found for step, other in each.neighbours.items() if abs(step) == 1)
        return (total(each.found) + total(each.found.union(*near))) / 2

    in_document = _terms_in(each for each in ranked if each.row.path == best.row.path) | cue.found
    most_held = max(total(cue.found), *map(held, leading))
    is_question = speech.is_question(text)
    is_own = speech.asks_about_self(text)
    is_one_word = len(best.found | cue.found) <= 1 < len(terms) and not (is_question or is_own)
    smallness = 100 / (100 + query.size)
    is_remark = message.refers_back and not (query.context or query.named) and len(terms) <= 3
    is_complete = best.found | cue.found == terms.keys() and not is_remark
    is_related = bool(best.found) or best.meaning > (found.background or 0) + BEYOND_UNRELATED
    personal = speech.personal_signs(text) + (is_related and is_own)
    features = {
        "bias": 1.0,
        "coverage": math.log1p(most_held),
        "phrases": math.log1p(max(each.phrases for each in leading)),
        "remark": is_remark,
        "complete": is_complete * (1 if best.in_headings == best.found else min(1, most_held)),
        "absent": math.log1p(total(s for s in terms.keys() - cue.found if not terms[s].entries)),
        "lead": any(each.lead_matches for each in leading[:3]),
        "named": bool(query.named),
        # A document has many cues, and each is another try at a match by accident.
        "cued": cue is not _NO_CUE,
        "missing_name": any(terms[stem].is_name for stem in terms.keys() - in_document),
        # Among a handful of documents, the best has a large share whatever the message.
        "share": share * min(1.0, (query.size + 10) / 30),
        # Among a few documents, every word of a long task looks rare, and one of them has some.
        "long_in_few": math.log1p(len(terms)) * smallness,
        "personal": personal * (1 - is_one_word * smallness + is_question),
        "about_assistant": speech.is_about_assistant(text),
        "question": is_question,
        "statement": speech.is_statement(text),
        "one_word": is_one_word * smallness,
        "size": math.log(min(query.size, 20_000) + 10),
    }
    if found.background is None:
        return features
    by_cue = cue.meaning and cue.meaning + _CUE_MEANING
    return features | {
        "meaning": max(by_cue, *(each.best_meaning for each in leading)),
        "cue_meaning": cue.meaning,
        "background": found.background,
        "personal_match": found.personal_match,
    }


def follow_up_features(
    found: Candidates, ranked: Sequence[Candidate], message: Message
) -> Features:
    """Return the features that say whether the message continues the exchange before it."""
    own = {stem: term.specificity for stem, term in found.query.terms.items() if term.is_own}
    in_document = _terms_in(each for each in ranked if each.row.path == ranked[0].row.path)
    return {
        "bias": 1.0,
        "missing": math.log1p(sum(own[stem] for stem in own.keys() - in_document)),
        "continues": message.continues,
        "refers_back": message.refers_back,
        "acknowledges": message.acknowledges,
        "question": speech.is_question(message.text),
    }


def terms_by_line(query: Query, each: Candidate, lines: Sequence[Line]) -> dict[Line, set[str]]:
    """Return the query's terms that each line has, counting those in the headings above it."""
    if len(lines) == 1:
        return {lines[0]: each.found}
    forms = query.forms
    own = {line: {forms[term] for term in line.terms.split() if term in forms} for line in lines}
    above = each.in_headings | each.found.difference(*own.values())
    return {line: stems | above for line, stems in own.items()}


def _terms_in(candidates: Iterable[Candidate]) -> set[str]:
    return {stem for each in candidates for stem in (*each.found, *each.in_body)}


def _is_open(text: str) -> bool:
    """Return True for a question or a to-do item, neither of which states a fact."""
    return text.endswith("?") or text.startswith("- [ ]")
