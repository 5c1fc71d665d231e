"""Find numbers in digits or in words, with any digit grouping and scale word."""

import re
from collections.abc import Iterator
from decimal import Decimal
from functools import cache, lru_cache

from unicode_rbnf import FormatPurpose, RbnfEngine

from shared.parsing.text import Mention, fold_text

SCALES = {
    **dict.fromkeys(["hundred"], 100),
    **dict.fromkeys(["thousand", "mil", "k"], 10**3),
    **dict.fromkeys(["lakh", "lakhs"], 10**5),
    **dict.fromkeys(["million", "millions", "millon", "millones", "m", "mm", "mn"], 10**6),
    **dict.fromkeys(["crore", "crores"], 10**7),
    **dict.fromkeys(["billion", "billions", "b", "bn"], 10**9),
    **dict.fromkeys(["trillion", "billon", "billones"], 10**12),
}
TOKEN = re.compile(
    # A plain space is a separator only between groups of exactly three digits.
    r"(?<![\d/])(?:\d{1,3}(?: \d{3})+(?:[.,]\d\d?)?(?![\d/]|[.,]\d)"
    r"|\d+(?:[.,'’\xa0\u202f]\d+)*+)|[^\W\d_²³¹]+"
)
GROUPED = re.compile(
    r"(?P<whole>\d+|[1-9]\d{0,2}(?P<group>\D)(?:\d{2,3}(?P=group))*\d{3})"
    r"(?:(?!(?P=group))[.,](?P<fraction>\d+))?"
)


def parse_digits(text: str) -> Decimal | None:
    """ "1,250" and "1.250" are both thousands. None if the grouping is not a valid one."""
    if re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", text):
        return Decimal(re.sub(r"\D", "", text))
    if len(text) > 30 or not (match := GROUPED.fullmatch(text)):
        return None
    return Decimal(re.sub(r"\D", "", match["whole"]) + f".{match['fraction'] or ''}")


def parse_number_word(words: str) -> int | None:
    """A cardinal or an ordinal up to 100, or a Spanish multiple of 100."""
    return _list_number_words().get(_normalize_words(words))


def find_numbers(text: str) -> Iterator[Mention[Decimal]]:
    """Each mention covers the whole number: "1.5 million" is never also read as 1.5."""
    tokens = [m for m in TOKEN.finditer(text) if _is_number_token(m[0])]
    index = 0
    while index < len(tokens):
        first, total, group = tokens[index], Decimal(0), None
        end, last_scale = first.start(), 0
        for token in map(tokens.__getitem__, range(index, len(tokens))):
            gap, word = text[end : token.start()].lower(), fold_text(token[0])
            if token is not first and not re.fullmatch(r"[\s-]*|\s+(?:and|y)\s+", gap):
                break
            if scale := SCALES.get(word):
                is_suffix = len(word) <= 2  # "48k", "1.5M"
                if is_suffix and (group is None or token is first or not first[0][0].isdigit()):
                    break
                if (gap.strip(" \n-")) or (is_suffix and gap and token[0] == "m"):
                    break
                if scale == 100:
                    group = (group or 1) * Decimal(100)
                elif scale > last_scale > 0:  # "dos mil millones"
                    total, group, last_scale = (total + (group or 0)) * scale, None, scale
                else:
                    total, group, last_scale = total + (group or 1) * scale, None, scale
            elif word[0].isdigit():
                if token is not first:
                    break
                group = _parse_coefficient(token, text)
                if group is None:
                    break
            else:
                value = parse_number_word(word) or 0
                # "twenty one" and "hundred and five" continue a number. "two three" does not.
                fits = group is None or (group % 10 ** len(str(value)) == 0 and group >= 20)
                if not fits or (token is not first and first[0][0].isdigit()):
                    break
                group = (group or 0) + Decimal(value)
            end, index = token.end(), index + 1
        if end == first.start():
            index += 1
        else:
            yield Mention(first.start(), end, total + (group or 0))


def _parse_coefficient(token: re.Match[str], text: str) -> Decimal | None:
    """Before an English scale word, the point in "1.125 million" is a decimal point."""
    has_scale = re.match(
        r"(?i) ?(?:[mb]illion|[kmb]|bn|mm)\b", text[token.end() : token.end() + 10]
    )
    if has_scale and re.fullmatch(r"\d{1,3}\.\d{3}", token[0]):
        return Decimal(token[0])
    return parse_digits(token[0])


@lru_cache(maxsize=10_000)
def _is_number_token(token: str) -> bool:
    return token[0].isdigit() or fold_text(token) in SCALES or parse_number_word(token) is not None


@cache
def _list_number_words() -> dict[str, int]:
    return {
        _normalize_words(words): number
        for language, extra in {"en": (), "es": range(200, 1000, 100)}.items()
        for engine in [RbnfEngine.for_language(language)]
        for number in [*range(101), *extra]
        for purpose in (FormatPurpose.CARDINAL, FormatPurpose.ORDINAL)
        for words in engine.format_number(number, purpose).text_by_ruleset.values()
    } | {"ciento": 100}


def _normalize_words(words: str) -> str:
    return re.sub(r"[\s-]", "", fold_text(words))
