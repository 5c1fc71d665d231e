"""Find dates in English or Spanish text."""

import re
from dataclasses import dataclass
from datetime import date

from babel.dates import get_month_names

from shared.parsing.numbers import parse_number_word
from shared.parsing.text import Span, is_spanish

MONTHS = {
    name.lower(): number
    for locale in ("en", "es")
    for width in ("wide", "abbreviated")
    for number, name in get_month_names(width, locale=locale).items()
} | {"setiembre": 9}
# Gaps may be wide, because a text file's lines may be padded with spaces.
_MONTH = rf"(?P<month>{'|'.join(sorted(MONTHS, key=len, reverse=True))})(?![a-z])\.?"
_ORDINAL = r"(?:(?:twenty|thirty)[\s-])?(?:first|second|third|[a-z]{3,9}th)|primero"
_DAY = rf"(?P<day>\d\d?(?!\d)|{_ORDINAL})\s?(?:st|nd|rd|th|\.?[º°]|\.?ero)?\)?"
_YEAR = (
    r"(?:\s{0,300}+[,-]?\s{0,300}+(?:del?\s+|of\s+)?(?P<year>(?:19|20)\d\d|(?<=-)\d\d)(?![\d:]))?"
)
_OF = r"[\s-]{0,300}+(?:(?:day|días?)\s+)?(?:of\s+|del\s+mes\s+de\s+|de\s+)?"
SPELLED = [
    re.compile(rf"\b{_DAY}{_OF}{_MONTH}{_YEAR}", re.IGNORECASE),
    re.compile(rf"\b{_MONTH}\s{{0,300}}+(?:the\s+)?{_DAY}{_YEAR}", re.IGNORECASE),
]
ISO = re.compile(r"(?<![\d/])(\d{4})([-/.])(\d\d?)\2(\d\d?)(?!\d)")
NUMERIC = re.compile(r"(?<![\d/.])(\d\d?)([-/.])(\d\d?)\2((?:19|20)\d\d|(?<!\.)\d\d)(?![\d/])")
NO_YEAR = re.compile(r"(?<![\d/])(\d\d?)(/)(\d\d?)(?![\d/])()")
RANGE_WORD = re.compile(r"\s*(?:-|–|to|through|until|al|hasta el)\s*")


@dataclass(frozen=True)
class DateMention(Span):
    readings: tuple[date, ...]  # none for 30 February, and two for an ambiguous 03/04/26


def find_dates(text: str, coming_after: date | None = None) -> list[DateMention]:
    """In the order of the text. A date with no year counts only when `coming_after` is given."""
    found = [
        DateMention(*m.span(), _build_date(m[1], int(m[3]), int(m[4]), None))
        for m in ISO.finditer(text)
    ]
    for m in [*pattern.finditer(text) for pattern in SPELLED]:
        day = int(m["day"]) if m["day"].isdecimal() else parse_number_word(m["day"])
        month, year = MONTHS.get(m["month"].lower()), m["year"]
        if day and month and not year and not coming_after:
            year = _get_range_year(text, m.end(), month)
        if day and month and (year or coming_after):
            found.append(DateMention(*m.span(), _build_date(year, month, day, coming_after)))
    found += _find_numeric_dates(text, {*mention.readings for mention in found}, coming_after)

    kept: list[DateMention] = []
    for mention in sorted(found, key=lambda mention: (mention.start, -mention.end)):
        if not kept or mention.start >= kept[-1].end:
            kept.append(mention)
        elif mention.end - mention.start > kept[-1].end - kept[-1].start:
            kept[-1] = mention  # in "at 9 March 3, 2027" the longer reading is the date
    return kept


def _get_range_year(text: str, position: int, month: int) -> str | None:
    """In "1 March to 30 November 2027", the first date takes its year from the second."""
    if link := RANGE_WORD.match(text, position):
        for end in filter(None, (pattern.match(text, link.end()) for pattern in SPELLED)):
            if end["year"] and MONTHS.get(end["month"].lower(), 0) >= month:
                return end["year"]
    return None


def _find_numeric_dates(
    text: str, spelled: set[date], coming_after: date | None
) -> list[DateMention]:
    """The text settles the order by a number over 12, the same day in words, or its language."""
    matches = [*NUMERIC.finditer(text), *(NO_YEAR.finditer(text) if coming_after else ())]
    month_first = [_build_date(m[4], int(m[1]), int(m[3]), coming_after) for m in matches]
    day_first = [_build_date(m[4], int(m[3]), int(m[1]), coming_after) for m in matches]

    def is_implied(order: list[tuple[date, ...]], other: list[tuple[date, ...]]) -> bool:
        pairs = zip(order, other, strict=True)
        return any(a and (not b or (a[0] in spelled and b[0] not in spelled)) for a, b in pairs)

    by_month = is_implied(month_first, day_first)
    by_day = is_implied(day_first, month_first) or (bool(matches) and is_spanish(text))
    mentions = []
    for m, a, b in zip(matches, month_first, day_first, strict=True):
        settled = () if by_month == by_day else a if by_month else b
        mentions.append(DateMention(m.start(), m.end(), settled or tuple(dict.fromkeys(a + b))))
    return mentions


def _build_date(year: str | None, month: int, day: int, after: date | None) -> tuple[date, ...]:
    if year:
        # Two digits are read as strptime reads them: 69 is 1969, and 68 is 2068.
        number = int(year) + (0 if len(year) == 4 else 2000 if int(year) < 69 else 1900)
    elif after:
        number = after.year + ((month, day) < (after.month, after.day))
    try:
        return (date(number, month, day),)
    except ValueError:
        return ()
