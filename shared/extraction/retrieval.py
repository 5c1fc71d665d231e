"""Rank a text's sentences for a query by inverse term frequency, to keep prompts short."""

import math
import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable

from shared.parsing.text import Span, collapse_whitespace, fold_text, split_sentences

STOP_WORDS = frozenset(
    "a an and any are as at be by for from if in is it its of on or that the this to was what "
    "when which who whose with de del el en la las los por que un una y".split()
)
DATE_RANGE = re.compile(r"(\d+/\d+/\d+)\s?[-–]\s?(\d+/\d+/\d+)")
AVERAGE_TERM_COUNT = 20
WINDOW_TERM_COUNT = 6  # query terms this close together are likely to be one phrase


def list_terms(text: str) -> list[str]:
    """Five letters of each word are a stem that serves both English and Spanish."""
    words = re.findall(r"[^\W_]+", fold_text(text))
    return [word.removesuffix("s")[:5] for word in words if word not in STOP_WORDS]


class SentenceIndex:
    def __init__(self, text: str) -> None:
        self.text = text
        self.sentences = list(split_sentences(text)) or [Span(0, len(text))]
        self._starts = [sentence.start for sentence in self.sentences]
        self._frequencies = Counter([*set(list_terms(self.get_text(s))) for s in self.sentences])

    def get_text(self, span: Span) -> str:
        return self.text[span.start : span.end]

    def get_sentence(self, position: int) -> Span:
        return self.sentences[max(0, bisect_right(self._starts, position) - 1)]

    def score_span(self, span: Span, query: set[str]) -> float:
        terms = list_terms(self.get_text(span))
        hits = [(index, term) for index, term in enumerate(terms) if term in query]
        windows = ({t for i, t in hits if 0 <= i - first < WINDOW_TERM_COUNT} for first, _ in hits)
        proximity = max(map(self._sum_weights, windows), default=0)
        length_factor = 0.8 + 0.2 * len(terms) / AVERAGE_TERM_COUNT
        return (self._sum_weights(query.intersection(terms)) / length_factor + proximity) / 2

    def _sum_weights(self, terms: set[str]) -> float:
        # The constant keeps a common term useful in a text of a few sentences.
        count = len(self.sentences)
        return math.fsum(math.log(2 + count / (self._frequencies[term] + 1)) for term in terms)

    def rank_sentences(self, query: str) -> list[Span]:
        """The best first. Equal scores keep the order of the text."""
        terms = set(list_terms(query))
        return sorted(self.sentences, key=lambda span: -self.score_span(span, terms))

    def format_passages(self, spans: Iterable[Span]) -> str:
        """In the order of the text, one to a line, with overlapping spans merged."""
        merged: list[Span] = []
        for span in sorted(spans, key=lambda span: span.start):
            if merged and span.start < merged[-1].end:
                span = Span(merged[-1].start, max(span.end, merged.pop().end))
            merged.append(span)
        return "\n".join(_format_cells(self.get_text(span).strip()) for span in merged)


def _format_cells(text: str) -> str:
    """Spells out a form's shorthand: a label beside a number, and a range of dates."""
    text = DATE_RANGE.sub(r"from \1 to \2", text)
    text = re.sub(r"(?<=[^\W\d])\t(?=\W?\d)", ": ", text)
    return collapse_whitespace(re.sub(r"(?<!:)\t+", " | ", text))


def limit_length(spans: Iterable[Span], max_length: int) -> list[Span]:
    """The leading spans that fit in `max_length` characters, and at least one."""
    selected: list[Span] = []
    for span in spans:
        max_length -= span.end - span.start
        if selected and max_length < 0:
            break
        selected.append(span)
    return selected
