"""Find the origins and destinations that a message names."""

import re
from dataclasses import dataclass, replace

from shared.flights.airports import (
    build_airport_word_index,
    build_city_index,
    get_airports,
    is_country,
    is_major_city,
    is_major_code,
)
from shared.flights.mentions import NEGATION_PREFIX, Claim
from shared.parsing.dates import MONTHS
from shared.parsing.text import is_spanish, remove_accents

ROLES = {
    "origin": re.compile(
        r"\b(?:from|out of|leav\w+|(?:depart|origin)\w*(?:(?: \w+)? is)?|desde|de):? (?:the )?$",
        re.IGNORECASE,
    ),
    "destination": re.compile(
        r"(?:\b(?:to|into|destination(?:(?: \w+)? is)?|(?:arriv|land)\w* (?:in|at)|visit\w*"
        r"|(?:head\w*|bound) for|hacia)|>|→):? ?(?:the )?$",
        re.IGNORECASE,
    ),
}
# Common words that are also an airport's code or name.
STOP_WORDS = {*MONTHS, *"the for and fly get see buy pay you our one two any day use but".split()}
STOP_WORDS |= {*"can not out via new usd eur gbp friday business economy book change".split()}
MAX_NAME_WORDS = 4


@dataclass(frozen=True)
class Place:
    start: int
    end: int
    codes: frozenset[str]
    role: str | None  # "origin", "destination", "refused", or None when nothing marks it
    is_certain: bool  # False for what may be an ordinary word


def find_route_claims(
    lines: list[str], origin: str, destination: str
) -> tuple[list[list[Claim]], list[list[Claim]]]:
    """Each line's claims about the origin, and about the destination."""
    claims: dict[str, list[list[Claim]]] = {"origin": [], "destination": []}
    is_named = dict.fromkeys(claims, False)
    for line in lines:
        places = _find_places(line)
        for role, other_code in {"origin": destination, "destination": origin}.items():
            found = [_create_claim(p, role, other_code, is_named[role]) for p in places]
            has_marked = any(place.role == role and place.is_certain for place in places)
            claims[role].append(
                [
                    claim
                    for place, claim in zip(places, found, strict=True)
                    if claim and (place.role or not has_marked)
                ]
            )
            is_named[role] |= has_marked
    return claims["origin"], claims["destination"]


def _create_claim(place: Place, role: str, other_code: str, is_named: bool) -> Claim | None:
    if place.role == "refused":
        return Claim((), lambda code: code not in place.codes)
    if place.role not in (role, None) or (not place.role and other_code in place.codes):
        return None
    # A place with no role competes only as a later correction, as in "I meant Dallas".
    competes = place.is_certain and bool(place.role or is_named)
    return Claim(place.codes, lambda code: not competes)


def _find_places(line: str) -> list[Place]:
    text = re.sub(r"(?<=\bO)['’]", "", remove_accents(line), flags=re.IGNORECASE)  # O'Hare
    tokens = list(re.finditer(r"[A-Za-z0-9]+", text))
    spanish = is_spanish(text)
    places: list[Place] = []
    position = 0
    while position < len(tokens):
        length, codes = _match_longest_name(
            [t[0] for t in tokens[position : position + MAX_NAME_WORDS]]
        )
        start, end = tokens[position].start(), tokens[position + length - 1].end()
        position += length
        if not codes or re.match(r"(?i) air(?:lines?|ways)\b", text[end : end + 9]):
            continue
        if places and start - places[-1].end <= 3 and (both := places[-1].codes & codes):
            places[-1] = replace(places[-1], end=end, codes=both)  # "London Gatwick" is one place
        elif not (places and text[places[-1].end : start] == ", " and _is_region(text[start:end])):
            before, name = text[max(0, start - 40) : start], text[start:end]
            role = _find_role(before, text[end : end + 6])
            role = role or ("destination" if spanish and before.lower().endswith(" a ") else None)
            is_word = name.islower() and not text.islower()
            is_major = is_major_city(name) or (name.upper() in codes and is_major_code(name))
            is_certain = name.isupper() or (is_major and not is_word)
            if role or is_major or not is_word:
                is_certain |= bool(role and name.istitle())
                places.append(Place(start, end, codes, role, is_certain))
    return _mark_pairs(places, text)


def _mark_pairs(places: list[Place], text: str) -> list[Place]:
    """In "Boston to Denver" and "BOS-MIA", the first place is the origin."""
    for index in range(len(places) - 1):
        first, second = places[index : index + 2]
        link = text[first.end : second.start]
        is_joined = re.fullmatch(r"\)? ?[-–/]? ?", link) and not (first.role or second.role)
        leads = second.role == "destination" and re.fullmatch(r"[^.;?!]{0,10}(?:to|>|→|a) ?", link)
        if not first.role and (is_joined or leads):
            places[index] = replace(first, role="origin")
            places[index + 1] = replace(second, role="destination")
    return places


def _match_longest_name(tokens: list[str]) -> tuple[int, frozenset[str]]:
    cities = build_city_index()
    for length in range(len(tokens), 1, -1):
        if codes := cities.get(" ".join(tokens[:length]).lower()):
            return length, codes
    word, code = tokens[0].lower(), tokens[0].upper()
    if word in STOP_WORDS and not (tokens[0].isupper() and word not in ("usd", "eur", "gbp")):
        return 1, frozenset()
    as_code = (
        get_airports(code) | {code}
        if get_airports(code) and not tokens[0].istitle()
        else frozenset()
    )
    as_name = cities.get(word) or build_airport_word_index().get(word, frozenset())
    return 1, as_code | as_name


def _is_region(name: str) -> bool:
    """What follows the comma in "Seattle, WA" or "Paris, France"."""
    return len(name) == 2 or is_country(name)


def _find_role(before: str, after: str) -> str | None:
    if NEGATION_PREFIX.search(before):
        return "refused"
    marked = next((role for role, words in ROLES.items() if words.search(before)), None)
    return marked or ("origin" if re.match(r"\)? ?(?:->|→)", after) else None)
