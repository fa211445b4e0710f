"""The names by which a message can refer to a document: titles, aliases and relations."""

import re
from collections.abc import Iterable, Sequence

from memhub.search.text.folding import split_words
from memhub.search.text.languages import is_common, is_rare

KEY_PREFIX = "called:"

_MOST_NAMES = 30
_MOST_WORDS = 4
_MOST_MESSAGE_WORDS = 120
# Each group is one relation, under its first word.
_RELATION_GROUPS = """
    dad father daddy papa vater vati padre pere, mum mom mam mother mummy mommy mama mamma maman
    mutter mutti madre mere, grandma gran granny nan nana grandmother oma nonna abuela, grandpa
    grandad granddad grandfather opa nonno abuelo, wife ehefrau moglie esposa, husband hubby ehemann
    marito marido mari, partner partnerin, girlfriend, boyfriend, ex, son sohn figlio hijo fils,
    daughter tochter figlia hija, brother bro bruder fratello hermano frere, sister sis schwester
    sorella hermana soeur, aunt auntie tante zia tia, uncle onkel zio tio oncle, cousin cousine,
    niece nichte, nephew neffe, grandson enkel, granddaughter enkelin, boss manager supervisor
    chefin jefe jefa, landlord landlady vermieter vermieterin, neighbour neighbor nachbar nachbarin,
    flatmate roommate housemate, doctor gp hausarzt hausarztin, dentist zahnarzt zahnarztin,
    therapist, accountant, babysitter nanny, dog hund, cat katze kater
"""
_RELATIONS = {
    word: group.split()[0] for group in _RELATION_GROUPS.split(",") for word in group.split()
}
POSSESSIVE = re.compile(r"my|our|(?:mein|unser)(?:e[mnrs]?)?|mi[aeos]?|nostr[aeio]|mon|notre|mijn")
_ARTICLE = re.compile(r"an?|the|d(?:as|e[mnr]|ie)|ein(?:e[mnr]?)?|[ai]m|zu[mr]|il|el|l[ae]|un[ae]?")
_IN_LAW = re.compile(r"(?<=\w)[- ]in[- ]law", re.IGNORECASE)
_FULL_NAME = re.compile(r"(\w+)(?: [\w'’-]+){1,2}")
_MARKED = re.compile(r"(?<=[\w,] )[^\W\d_a-z]\w+|\b\w+(?=['’]s\b)")
_PHRASE_END = re.compile(r"[.,;:!(\n]| (?:since|seit|at|from|and|und|[-–—]) ")


def name_keys(names: Sequence[str]) -> set[str]:
    """Return the index keys for a document's names, of which the first is its title.

    The key of a name that is also an ordinary word has a capital, so "I hope so" does not find
    Hope. An alias was chosen on purpose, so only the commonest words count as ordinary there.
    """
    keys = set()
    for number, name in enumerate(names[:_MOST_NAMES]):
        spellings = [_words(name)]
        if not number and name.istitle() and (full := _FULL_NAME.fullmatch(name)):
            spellings.append(split_words(full[1]))
        for words in spellings:
            words = words[1:] if words[1:] and POSSESSIVE.fullmatch(words[0]) else words
            if not 0 < len(words) <= _MOST_WORDS or words[0].isdigit():
                continue
            key = " ".join(_RELATIONS.get(word, word) for word in words)
            is_ordinary = is_common(key) if number else not is_rare(key)
            is_plain = len(words) > 1 or key in _RELATIONS or not is_ordinary
            keys.add(KEY_PREFIX + (key if is_plain else key.capitalize()))
    return keys


def keys_in(message: str) -> dict[str, str]:
    """Return each key that the message could be using as a name, with the words that it used."""
    words = _words(message)[:_MOST_MESSAGE_WORDS]
    marked = set(split_words(" ".join(_MARKED.findall(message[:1000])))) - {"it", "what", "that"}
    keys = {}
    for start, word in enumerate(words):
        for end in range(start + 2, min(start + _MOST_WORDS, len(words)) + 1):
            key = " ".join(_RELATIONS.get(each, each) for each in words[start:end])
            keys[KEY_PREFIX + key] = " ".join(words[start:end])
        if word in _RELATIONS:
            keys[KEY_PREFIX + _RELATIONS[word]] = word
        elif not (start and _ARTICLE.fullmatch(words[start - 1])):
            keys[KEY_PREFIX + word] = word
            if word in marked:
                keys[KEY_PREFIX + word.capitalize()] = word
    return keys


def single_words(keys: Iterable[str]) -> str:
    """Return the names of these keys that any text can be searched for, with spaces between."""
    names = (key.removeprefix(KEY_PREFIX) for key in keys)
    return " ".join(name for name in names if name.isalpha() and name.islower())


def stated_relations(opening: str) -> list[str]:
    """Return the relations that a note's first line states, as in "Our daughter. Born in May"."""
    found = []
    for phrase in _PHRASE_END.split(opening[:80])[:2]:
        words = _words(phrase)
        is_someone_elses = re.search(r"['’]s\b|\]\]", phrase)
        if 0 < len(words) <= 3 and words[-1] in _RELATIONS and not is_someone_elses:
            is_stated = len(words) == 1 or POSSESSIVE.fullmatch(words[0]) or is_common(words[0])
            found += words[-1:] if is_stated else []
    return found


def is_relation(word: str) -> bool:
    """Return True for a word such as "sister" or "landlord"."""
    return " ".join(split_words(word)) in _RELATIONS


def _words(text: str) -> list[str]:
    # A mother-in-law is not the mother.
    return split_words(_IN_LAW.sub("inlaw", text[:1000]))
