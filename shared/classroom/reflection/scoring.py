"""Score extracted fields against labels."""

from dataclasses import dataclass
from datetime import date
from decimal import Decimal, InvalidOperation
from itertools import permutations
from typing import Any

from rapidfuzz import fuzz, utils

SCORED_FIELDS = ("start_date", "end_date", "total_amount", "parties")


@dataclass(frozen=True)
class FieldScore:
    field: str
    value: Any
    label: Any
    right: bool
    approved: bool
    origin: str = ""  # the label of the run that produced the value


def score_fields(
    values: dict[str, Any], approved: set[str], label: dict[str, Any], end_slack_days: int
) -> list[FieldScore]:
    """Every key of `label` is scored, and a field that is missing is wrong."""
    return [
        FieldScore(
            field,
            values.get(field),
            label[field],
            field in values and is_right(field, values[field], label[field], end_slack_days),
            field in approved,
        )
        for field in label
    ]


def is_right(field: str, value: Any, label: Any, end_slack_days: int = 0) -> bool:
    if value is None or label is None:
        return value is label
    try:
        if field == "total_amount":
            return Decimal(str(value)) == Decimal(label)
        if field in ("currency", "jurisdiction"):
            return bool(value.lower() in label.lower() or label.lower() in value.lower())
        if field == "parties":
            few_names = isinstance(value, list) and len(value) <= 3
            pairings = permutations(value, len(label)) if few_names else ()
            return any(all(map(is_same_name, names, label, strict=True)) for names in pairings)
        days_apart = abs((date.fromisoformat(value) - date.fromisoformat(label)).days)
    except AttributeError, InvalidOperation, TypeError, ValueError:
        return False
    return days_apart <= (end_slack_days if field == "end_date" else 0)


def is_same_name(first: str, second: str) -> bool:
    a, b = utils.default_process(first), utils.default_process(second)
    return fuzz.token_set_ratio(a, b) >= 85 and max(len(a), len(b)) <= 2 * min(len(a), len(b))
