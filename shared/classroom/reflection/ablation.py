"""What an extraction would have delivered with fewer stages, read from its own rounds."""

from dataclasses import dataclass
from typing import Any

from shared.extraction.results import Extraction, Field
from shared.token_meter import Call

ARMS = ("one pass", "+ code checks", "+ critic")


@dataclass(frozen=True)
class Outcome:
    values: dict[str, Any]
    approved: set[str]
    calls: list[Call]


def get_outcome(result: Extraction, arm: str) -> Outcome:
    """The arms are identical up to the point where each stops, so one run gives all three."""
    outcome = Outcome({}, set(), [])
    for name, field in result.fields.items():
        value, is_approved, calls = _stop_early(field, name, arm)
        outcome.values[name] = value
        outcome.approved.update([name] if is_approved else [])
        outcome.calls.extend(calls)
    return outcome


def _stop_early(field: Field, name: str, arm: str) -> tuple[Any, bool, list[Call]]:
    calls: list[Call] = []
    for each in field.rounds if arm != "+ critic" else ():
        calls += [call for call in each.calls if call.role == "actor"]
        passed_code_checks = any(call.role == "critic" for call in each.calls)
        if arm == "one pass" or passed_code_checks:
            return each.draft[name], True, calls
    return field.value, field.approved, [*each.calls for each in field.rounds]
