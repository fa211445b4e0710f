"""The names by which a message can refer to a document: titles, aliases and relations."""

import re
from collections.abc import Iterable, Sequence

from memhub.search.text.folding import split_words
from memhub.search.text.languages import is_common, is_rare

KEY_PREFIX = "called:"

_MOST_NAMES = 30
_MOST_WORDS = 4
_MOST_RELATION_WORDS = 3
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
    therapist, accountant, bestie, babysitter nanny, dog hund,
    cat katze kater, motherinlaw muminlaw schwiegermutter, fatherinlaw schwiegervater
"""
_RELATIONS = {
    word: group.split()[0] for group in _RELATION_GROUPS.split(",") for word in group.split()
}
POSSESSIVE = re.compile(r"my|our|(?:mein|unser)(?:e[mnrs]?)?|mi[aeos]?|nostr[aeio]|mon|notre|mijn")
_ARTICLE = re.compile(r"an?|the|d(?:as|e[mnr]|ie)|ein(?:e[mnr]?)?|[ai]m|zu[mr]|il|el|l[ae]|un[ae]?")
_MODIFIERS = ("my", "big", "little", "older", "younger", "elder", "eldest", "youngest", "new")
_PHRASES = [
    (re.compile(pattern, re.IGNORECASE), word)
    for pattern, word in (
        (r"(?<=\w)[- ]in[- ]law", "inlaw"),
        (r"\bex[- ]?(?:husband|wife|partner|mann|frau)\b", "ex"),
        (r"\bnext door\b", "neighbour"),
        (r"\bbest(?: friend| mate|e[rn]? freund(?:in)?)\b", "bestie"),
    )
]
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
            if not 0 < len(words) <= _MOST_WORDS or words[0].isdigit():
                continue
            key = _key_of(words)
            is_ordinary = is_common(key) if number else not is_rare(key)
            is_ordinary |= len(key) == 1
            is_plain = len(words) > 1 or key in _RELATIONS or not is_ordinary
            keys.add(KEY_PREFIX + (key if is_plain else key.capitalize()))
    return keys


def keys_in(message: str) -> dict[str, str]:
    """Return each key that the message could be using as a name, with the words that it used."""
    words = _words(message)[:_MOST_MESSAGE_WORDS]
    marked = set(split_words(" ".join(_MARKED.findall(message[:1000]))))
    keys = {}
    for start, word in enumerate(words):
        for end in range(start + 2, min(start + _MOST_WORDS, len(words)) + 1):
            keys[_key_of(words[start:end])] = " ".join(words[start:end])
        has_article = start and _ARTICLE.fullmatch(words[start - 1])
        # German has no apostrophe in "Annas", and people leave it out in English too.
        for form in (word, word.removesuffix("s")) if len(word) > 3 else (word,):
            if form in _RELATIONS or not has_article:
                keys[_key_of([form])] = word
        if word in marked and not has_article:
            keys[word.capitalize()] = word
    return {KEY_PREFIX + key: said for key, said in keys.items()}


def single_words(keys: Iterable[str]) -> str:
    """Return the keys' names that are one lower-case word, joined by spaces.

    Only those are safe to search for in any text.
    """
    names = (key.removeprefix(KEY_PREFIX) for key in keys)
    return " ".join(name for name in names if name.isalpha() and name.islower())


def stated_relations(opening: str) -> list[str]:
    """Return the relations that a note's first line states, as in "Our daughter. Born in May"."""
    return [phrase for phrase in _PHRASE_END.split(opening[:80])[:2] if is_relation(phrase)]


def is_relation(phrase: str) -> bool:
    """Return True for a phrase such as "sister", "my accountant" or "our singer"."""
    words = _words(phrase)
    if not 0 < len(words) <= _MOST_RELATION_WORDS or re.search(r"['’]s\b", phrase):
        return False
    return _key_of(words) in _RELATIONS or (len(words) > 1 and words[0] == "my")


def _key_of(words: Sequence[str]) -> str:
    """Return the index key for a name. "my dad", "our father" and "Dad" get the same key."""
    bare = [word for word in words[:-1] if word not in _MODIFIERS]
    if not bare and words[-1] in _RELATIONS:
        return _RELATIONS[words[-1]]
    return " ".join(_RELATIONS.get(word, word) for word in words)


def _words(text: str) -> list[str]:
    """Return the folded words, with each relation as one word, and "our" or "mein" as "my"."""
    text = text[:1000]
    for pattern, word in _PHRASES:
        text = pattern.sub(word, text)
    return ["my" if POSSESSIVE.fullmatch(word) else word for word in split_words(text)]
