"""Normalise text, split it into sentences, and locate a quote in it."""

import re
from array import array
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, pairwise
from unicodedata import normalize

MAX_SENTENCE_LENGTH = 600
MAX_MATCH_COUNT = 10
AMOUNT_ROW = r"[^\n]{1,200}(?<=    )\S{1,20}[.,]\d\d ?[^\s\d]{0,3}\n"  # aligned with spaces
SENTENCE_BREAK = re.compile(
    # A full stop, unless it ends an initial or an abbreviation such as "Inc.", "No." or "i.e."
    r"(?<!\b[a-z]\.[a-z])"
    r"(?<!\b[A-Z])(?<!\b[A-Z][a-z])(?<!\b(?i:inc|ltd))(?<!\b(?i:corp))(?<!\b(?i:co))"
    r"\.[\"”]?\s+(?=[\"“(]?[A-ZÁÉ]|\d+\.)"
    r"|\f|(?<=[.;:])\s*\n\s*\n"
    r"|^[^\n\t]*\t[^\n]*\n|\n(?=[^\n\t]*\t)"  # a form's row
    rf"|^{AMOUNT_ROW}|\n(?={AMOUNT_ROW})"
    r"|\n(?=[A-Z][\w /-]{0,24}: )",  # a line that starts with a label
    re.MULTILINE,
)
HEADING = re.compile(r"\s*[\d.]*\s*(?:(?:[^\W\d]+[,;]? ){0,4}[^\W\d]+)?\.\s+")


@dataclass(frozen=True, order=True)
class Span:
    start: int
    end: int


@dataclass(frozen=True, order=True)
class Mention[T](Span):
    """A value and where it is written. `problem` says why it cannot be trusted."""

    value: T
    problem: str = ""


def normalize_typography(text: str) -> str:
    """Undo the typesetting that hides a word from a search, such as the ligature in "effect".

    Not NFKC throughout, which would read a footnote's ² as one more digit of an amount.
    """
    text = re.sub(r"[\ufb00-\ufb06\uff01-\uff5e]", lambda m: normalize("NFKC", m[0]), text)
    text = re.sub(r"[\u200b-\u200f\u2060\ufeff]|(?<=[^\W\d])\xad(?=[^\W\d])", "", text)
    text = re.sub(r"[\xad\u2010\u2011]", "-", text)
    text = re.sub(r"(?<=[a-z]{2})(?<!ty)- ?\n\s*(?=[a-z]{2})", "", text)  # "twenty-" keeps its own
    # Between digits, a no-break space is a thousands separator.
    return normalize("NFC", re.sub(r"(?<!\d)[\xa0\u202f]|[\xa0\u202f](?!\d{3}\b)", " ", text))


def collapse_whitespace(text: str) -> str:
    return " ".join(re.sub(r"[-_=.]{4,}", " ", text).split())


def remove_accents(text: str) -> str:
    return re.sub(r"[\u0300-\u036f]", "", normalize("NFKD", text))


def fold_text(text: str) -> str:
    return remove_accents(text).casefold()


def is_spanish(text: str) -> bool:
    def count_words(pattern: str) -> int:
        return len(re.findall(rf"\b(?:{pattern})\b", text[:5000], re.IGNORECASE))

    spanish_count = count_words("el|del|que|por|con|una|hasta|desde|entre")
    return spanish_count > count_words("the|of|and|to|on|for|is")


def find_quote(text: str, quote: str, whole_words: bool = True) -> Span | None:
    """The verbatim match, or else the first that differs only in case, accents or punctuation."""
    spans = list(islice(_find_matches(text, quote, whole_words), MAX_MATCH_COUNT))
    verbatim = (each for each in spans if text[each.start : each.end].split() == quote.split())
    return next(verbatim, next(iter(spans), None))


def _find_matches(text: str, quote: str, whole_words: bool) -> Iterator[Span]:
    folded = {c: fold_text(c) if c.isalnum() else "" for c in {*text, *quote}}
    indices = array("L", (index for index, c in enumerate(text) for _ in folded[c]))
    haystack, needle = ("".join(map(folded.__getitem__, each)) for each in (text, quote))
    offset = -1
    while needle and (offset := haystack.find(needle, offset + 1)) >= 0:
        start, end = indices[offset], indices[offset + len(needle) - 1] + 1
        splits_word = text[start - 1 : start].isalnum() or text[end : end + 1].isalnum()
        if not (whole_words and splits_word):
            closing = re.search(r"\W*$", quote.strip())
            has_closing = closing and text.startswith(closing[0], end)  # the stop of "Inc."
            yield Span(start, end + (len(closing[0]) if closing and has_closing else 0))


def split_sentences(text: str) -> Iterator[Span]:
    """A heading stays with its sentence, and a very long sentence is split at a space."""
    start = 0
    for _, end in pairwise([0, *(m.end() for m in SENTENCE_BREAK.finditer(text)), len(text)]):
        if end < len(text) and HEADING.fullmatch(text, start, end):
            continue
        while end - start > MAX_SENTENCE_LENGTH:
            limit = start + MAX_SENTENCE_LENGTH * 2 // 3
            cut = max(text.rfind(", ", start, limit) + 2, text.rfind("\n", start, limit) + 1)
            cut = cut if cut > start + 200 else max(text.find(" ", limit, limit + 50), limit)
            yield Span(start, cut)
            start = cut
        if text[start:end].strip():
            yield Span(start, end)
        start = end
