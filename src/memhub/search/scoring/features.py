"""The numbers that the weights apply to. They are the same for every kind of document.

Ranking features order the candidates. Gate features say whether the best of them helps at all.
Follow-up features say whether the message goes on with the exchange before it.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from memhub.search.scoring.candidates import Candidate, Candidates
from memhub.search.text import speech
from memhub.search.text.message import Message

Features = dict[str, float]

_NEARNESS = {-1: 0.8, 1: 0.6, -2: 0.5, 2: 0.4}
"""What a term is worth when it stands so many entries further on in the document."""
_LEADING = 5
_BEYOND_CHANCE = 0.15
_TIME = re.compile(
    r"\b(?:yesterday|tomorrow|tonight|ago|last|next|since|week|weekend|month|years?|\w{2,6}day"
    r"|\d{4}|\d\d?:\d\d)\b",
    re.IGNORECASE,
)


def rank_features(found: Candidates) -> list[Features]:
    """The features of each candidate, in the order of `found.by_id`."""
    weights, candidates = found.query.weights, found.by_id.values()
    most = max(each.keywords for each in candidates) or 1
    total = sum(weights.values()) or 1
    length = math.log1p(len(weights))
    by_document: dict[str, list[Candidate]] = defaultdict(list)
    for each in candidates:
        by_document[each.row.path].append(each)
    of_document = {
        path: {
            # A long message has many words to go by, and a blurred meaning.
            "keywords_by_length": max(each.keywords for each in entries) / most * length,
            "document_meaning": max(each.meaning for each in entries),
            "document_coverage": sum(map(weights.__getitem__, _terms_in(entries))) / total,
        }
        for path, entries in by_document.items()
    }
    asks_when = speech.asks_when(found.query.text)

    def features(each: Candidate) -> Features:
        near = dict.fromkeys(each.found, 1.0)
        for step, share in _NEARNESS.items():
            if other := each.neighbours.get(step):
                near = dict.fromkeys(other.found, share) | near
        before = each.neighbours.get(-1)
        return of_document[each.row.path] | {
            "meaning": each.meaning,
            "keywords": each.keywords / most,
            "coverage": sum(weights[stem] * share for stem, share in near.items()) / total,
            # Only a whole document's opening is embedded, so words must speak for the rest.
            "whole_keywords": each.has_body * each.keywords / most,
            "phrases": math.log1p(each.phrases),
            "title": each.title_share,
            "lead": each.lead_matches,
            "previous_meaning": (before or each).meaning,
            "date": found.query.nearness(each.row.date),
            "says_when": asks_when and bool(_TIME.search(each.row.text)),
            "opening": not before,
            "only_asks": each.row.text.endswith("?"),
        }

    return list(map(features, candidates))


def gate_features(found: Candidates, ranked: Sequence[Candidate], message: Message) -> Features:
    query, best, leading = found.query, ranked[0], ranked[:_LEADING]
    terms, text = query.terms, query.text
    in_document = _terms_in(each for each in ranked if each.row.path == best.row.path)
    missing = terms.keys() - in_document

    def specificity(stems: Iterable[str]) -> float:
        return sum(terms[stem].specificity for stem in stems)

    def held(each: Candidate) -> float:
        near = (other.found for step, other in each.neighbours.items() if abs(step) == 1)
        return (specificity(each.found) + specificity(each.found.union(*near))) / 2

    most_held = max(map(held, leading))
    corrected = sum(bool(terms[stem].correction) for stem in best.found)
    is_question = speech.is_question(text)
    is_remark = message.refers_back and not query.context and len(terms) <= 3
    is_complete = best.found == terms.keys() and not is_remark
    is_related = bool(best.found) or best.meaning > (found.background or 0) + _BEYOND_CHANCE
    # A whole document, such as a skill, serves a request. A passage answers a question.
    is_whole = best.has_body
    features = {
        "bias": 1.0,
        "size": math.log(min(query.size, 20_000) + 10),
        # A word that every entry has weighs nothing in BM25, yet may be what the message is about.
        "keywords": math.log1p(max(1.5 * most_held, *(each.keywords for each in leading))),
        "phrases": math.log1p(max(each.phrases for each in leading)),
        "complete": is_complete * (1 if best.in_headings == best.found else min(1, most_held)),
        "lead": any(each.lead_matches for each in leading[:3]),
        "typos": min(0.5, corrected / (len(terms) or 1)),
        "absent": math.log1p(specificity(stem for stem in terms if not terms[stem].entries)),
        "missing": specificity(missing) / (specificity(terms) + 0.1),
        "missing_name": any(terms[stem].is_name for stem in missing),
        "one_word_for_task": len(best.found) <= 1 < len(terms) and not (is_whole or is_question),
        "about_self": is_related and not is_whole and speech.asks_about_self(text),
        "about_assistant": speech.is_about_assistant(text),
        "remark": is_remark,
        "whole": is_whole,
        "whole_sparse": is_whole * math.log((1 + len(terms)) / (1 + len(best.found))),
        # Among a few documents, every word of a long task looks rare, and one of them has some.
        "long_task_in_few": is_whole * math.log1p(len(terms)) * 100 / (100 + query.size),
        "whole_for_statement": is_whole and speech.is_statement(text),
        "whole_for_question": is_whole and is_question,
    }
    if found.background is None:
        return features
    return features | {
        "meaning": best.meaning,
        "background": found.background,
        # A long message is close to nothing by chance, and a short one to anything with its word.
        "meaning_by_length": (max(each.meaning for each in leading) - 0.4) * math.log1p(len(terms)),
    }


def follow_up_features(
    found: Candidates, ranked: Sequence[Candidate], message: Message
) -> Features:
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


def _terms_in(candidates: Iterable[Candidate]) -> set[str]:
    return {stem for each in candidates for stem in (*each.found, *each.in_body)}
