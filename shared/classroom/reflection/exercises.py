"""The cases for lesson 2's exercises. Each check yields the failures of an answer."""

from collections.abc import Iterator
from typing import Any

from shared.classroom.failures import compare_errors
from shared.parsing.durations import Duration


def check_order(check: Any) -> Iterator[str]:
    for start, end, expected in [
        ("2026-03-01", "2027-02-28", True),
        ("2026-03-01", "2026-03-01", True),
        ("2026-03-01", "2026-02-28", False),
        ("2026-03-01", None, True),
        ("2026-03-01", "2025-12-31", False),
        (None, "2026-03-01", True),
    ]:
        errors = check({"start_date": start, "end_date": end})
        yield from compare_errors(errors, expected, "end_date", f"A contract from {start} to {end}")


def check_verdict(approves: Any) -> Iterator[str]:
    for reply, expected in [
        ('{"approved": true, "feedback": "", "issues": []}', True),
        ('{"approved": false, "feedback": "No.", "issues": []}', False),
        ('{"approved": true, "feedback": "", "issues": ["The total is wrong."]}', False),
        ('{"approved": "false", "feedback": "", "issues": []}', False),
        ('{"approved": true, "feedb', False),
        ('{"approved": true}', False),
        ("Looks good to me!", False),
        ("[]", False),
    ]:
        if approves(reply) is not expected:
            yield f"The reply {reply} must give {expected}."


def check_invoice(check: Any) -> Iterator[str]:
    cases: list[tuple[list[float], float | None, bool]] = [
        ([100, 250], 350, True),
        ([0.1, 0.2], 0.3, True),
        ([100, 250], 300, False),
        ([100, 250], 350.01, False),
        ([100, 250], 349.99, False),
        ([100, 250], None, False),
        ([], 50, False),
    ]
    for lines, total, expected in cases:
        errors = check({"lines": lines, "total": total})
        yield from compare_errors(
            errors, expected, "total", f"Lines of {lines} with a total of {total}"
        )
        if errors and lines and not expected and str(sum(lines)) not in str(errors):
            yield f"For a total of {total}, the issue must carry the lines' sum, {sum(lines)}."


def check_own_schema(result: Any) -> Iterator[str]:
    fields = result.fields
    if len(fields) < 2:
        yield "The schema must have at least two fields."
    if not any(
        isinstance(getattr(m, "value", None), Duration) for f in fields.values() for m in f.mentions
    ):
        yield "No field holds the time that rent may be late. Use timedelta, and describe it."
    if not any(
        isinstance(field.value, str) and "vermont" in field.value.lower()
        for field in fields.values()
    ):
        yield "No field holds the lease's governing law. Use the type str, and describe it."
