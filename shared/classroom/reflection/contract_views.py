"""Lesson 2's views: scores, rounds, highlighted evidence and the queue for review."""

import logging
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import Any

from shared.classroom.reflection.scoring import FieldScore
from shared.classroom.views import (
    BACKGROUNDS,
    escape_html,
    format_cell,
    join_labels,
    show_html,
    show_turns,
    table,
)
from shared.extraction.results import Extraction
from shared.reflection import Round
from shared.token_meter import TokenMeter

type Scores = Mapping[str, list[FieldScore]]

EVENT_FIELDS = "iteration approved model_actor model_critic input_length output_length".split()
CONTEXT_LENGTH = 400  # characters kept on each side of a highlight


def count_right_fields(scores: Scores) -> int:
    return sum(score.right for row in scores.values() for score in row)


def count_wrong_approved(scores: Scores) -> int:
    return sum(score.approved and not score.right for row in scores.values() for score in row)


def get_origin(*arms: Scores) -> str:
    return join_labels(each.origin for scores in arms for row in scores.values() for each in row)


def show_scores(title: str, scores: Scores) -> None:
    rows = [
        {"contract": name} | {score.field: _format_score(score) for score in row}
        for name, row in scores.items()
    ]
    fields = sum(map(len, scores.values()))
    table(
        f"{title}: {count_right_fields(scores)} of {fields} fields right", rows, get_origin(scores)
    )


def show_round(label: str, draft: Any, verdict: Any, approved: bool) -> None:
    colour = "green" if approved else "orange"
    show_turns(
        [
            (label, " ".join(format_cell(draft).split()), "grey"),
            ("Verdict", format_cell(verdict), colour),
        ]
    )


def show_rounds(name: str, rounds: list[Round]) -> None:
    for number, each in enumerate(rounds, 1):
        verdict = "\n".join(each.issues) or "approved"
        show_round(f"{name}, round {number}", each.draft, verdict, each.approved)


def show_fields(result: Extraction) -> None:
    rows = [
        {
            "field": name,
            "value": "\n".join(f"{c['kind']}: {c['quote']}" for c in f.value)
            if name == "key_clauses" and f.value
            else f.value,
            "verdict": "✓ approved" if f.approved else "✗ needs review",
            "page": f.page or "",
            "evidence": ""
            if name == "key_clauses"
            else f.working or " ".join((f.quote or "").split()),
        }
        for name, f in result.fields.items()
    ]
    table(Path(result.file).name, rows, TokenMeter(result.calls).label)


def show_evidence(result: Extraction) -> None:
    """The source with each field's passage marked. Long unmarked spans are elided."""
    spans = [(name, *span) for name, field in result.fields.items() for span in field.spans]
    boundaries = sorted({0, len(result.source), *(edge for _, *edges in spans for edge in edges)})
    markup, plain = [], []
    for start, end in pairwise(boundaries):
        text = re.sub(r"\t+", " ", result.source[start:end]).replace("\f", "\n· · ·\n")
        inside = [name for name, first, last in spans if first <= start and end <= last]
        ending = [name for name, _, last in spans if last == end and name != "key_clauses"]
        if not inside and len(text) > 3 * CONTEXT_LENGTH:
            text = f"{text[:CONTEXT_LENGTH]} […] {text[-CONTEXT_LENGTH:]}"
        colour = "grey" if set(inside) == {"key_clauses"} else "green"
        style = f"background:{BACKGROUNDS[colour]};color:inherit;text-decoration:underline"
        markup.append(
            f'<mark style="{style}">{escape_html(text)}</mark>' if inside else escape_html(text)
        )
        markup += [f"<sup><b> {name} </b></sup>" for name in ending]
        plain += [text, *(f" [{name}]" for name in ending)]
    show_html(f'<div style="white-space:pre-wrap">{"".join(markup)}</div>', "".join(plain))


def show_review_queue(results: Collection[Extraction]) -> None:
    rows = [
        {
            "contract": Path(result.file).name,
            "field": name,
            "draft": [c["kind"] for c in field.value]
            if name == "key_clauses" and field.value
            else field.value,
            "why": "\n".join(field.issues),
            "page": field.page,
        }
        for result in results
        for name, field in result.fields.items()
        if not field.approved
    ]
    table("Waiting for a person", rows, TokenMeter([*each.calls for each in results]).label)


@contextmanager
def collect_round_events() -> Iterator[list[dict[str, Any]]]:
    """Collect the reflection_iteration events, as a log service would."""
    events: list[dict[str, Any]] = []

    class Collector(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            events.append({name: getattr(record, name) for name in EVENT_FIELDS})

    logger, collector = logging.getLogger("shared.reflection"), Collector()
    level = logger.level
    logger.setLevel(logging.INFO)
    logger.addHandler(collector)
    try:
        yield events
    finally:
        logger.removeHandler(collector)
        logger.setLevel(level)


def _format_score(score: FieldScore) -> str:
    value = f"{score.value}" if isinstance(score.value, int | float) else format_cell(score.value)
    text = f"✓ {value}" if score.right else f"✗ {value}\n(label: {format_cell(score.label)})"
    return text if score.approved else f"{text}\nheld for review"
