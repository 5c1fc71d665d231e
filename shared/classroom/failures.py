"""Describe how an exercise's answer differs from what is expected."""

from collections.abc import Iterator


def compare_errors(errors: object, expected: bool, field: str, case: str) -> Iterator[str]:
    if not isinstance(errors, list):
        yield f"{case}: return a list, which is empty if there is no error."
    elif (not errors) != expected:
        yield f"{case} must be {format_expectation(expected)}."
    elif errors and field not in str(errors):
        yield f"{case}: the message must name the field, {field}."


def format_expectation(expected: bool) -> str:
    return "accepted" if expected else "rejected"
