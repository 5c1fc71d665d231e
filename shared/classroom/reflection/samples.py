"""Lesson 2's contracts. They are fictional, model-written and model-labelled."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from shared.classroom.reflection.ablation import get_outcome
from shared.classroom.reflection.scoring import SCORED_FIELDS, FieldScore, score_fields
from shared.extraction.documents import load_document
from shared.extraction.evidence import Evidence, find_mentions
from shared.extraction.results import Extraction
from shared.models import get_active_label
from shared.parsing.replies import find_json_values
from shared.token_meter import TokenMeter

SAMPLE_DIRECTORY = Path(__file__).with_name("contracts")


@dataclass(frozen=True)
class Sample:
    name: str
    trap: str
    path: Path = field(repr=False)
    text: str = field(repr=False)
    label: dict[str, Any] = field(repr=False)

    def score_draft(
        self, draft: object, approved: bool | set[str] = True, origin: str = ""
    ) -> list[FieldScore]:
        """A draft with no verdict is delivered as good. One that is no JSON object is all wrong."""
        values = draft if isinstance(draft, dict) else parse_json_object(str(draft))
        fields = approved if isinstance(approved, set) else set(SCORED_FIELDS if approved else ())
        # A term may be counted with or without its anniversary.
        scores = score_fields(values, fields, self.label, end_slack_days=1)
        return [replace(each, origin=origin or get_active_label()) for each in scores]

    def find_passage(self, value: object) -> tuple[str, str]:
        """The text of the date or amount `value`, and its sentence. Empty if it is not found."""
        evidence = Evidence(self.text)
        mentions = find_mentions(self.text, "date" if isinstance(value, str) else "number")
        for mention in (m for m in mentions if value in (m.value, str(m.value))):
            return evidence.get_text(mention), evidence.format_passages(
                [evidence.get_context(mention)]
            )
        return "", ""

    def score_extraction(self, result: Extraction, arm: str = "+ critic") -> list[FieldScore]:
        """The end result or, with an earlier `arm`, what that stage would have delivered."""
        outcome = get_outcome(result, arm)
        return self.score_draft(outcome.values, outcome.approved, TokenMeter(result.calls).label)


def load_sample_contracts() -> list[Sample]:
    labels = map(json.loads, (SAMPLE_DIRECTORY / "labels.jsonl").read_text("utf-8").splitlines())
    samples = []
    for label in labels:
        path = SAMPLE_DIRECTORY / label["file"]
        text = "\n".join(line.strip() for line in load_document(path).text.splitlines())
        scored = {name: label[name] for name in SCORED_FIELDS}
        samples.append(Sample(path.stem, label["trap"], path, text, scored))
    return samples


def parse_json_object(text: str) -> dict[str, Any]:
    """Ignores prose or a code fence around the JSON. Empty if there is no object."""
    return next((each for each in find_json_values(text) if isinstance(each, dict)), {})


def count_fixed_fields(
    first: Mapping[str, list[FieldScore]], second: Mapping[str, list[FieldScore]]
) -> tuple[int, int]:
    """Of the fields that were wrong at first, how many are right now, and how many there were."""
    pairs = [*zip(first[name], row, strict=True) for name, row in second.items()]
    outcomes = [after.right for before, after in pairs if not before.right]
    return sum(outcomes), len(outcomes)
