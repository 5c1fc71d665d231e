"""Run an exercise's check, which calls no model and says what is still wrong."""

from collections.abc import Callable, Iterator
from typing import Any

from shared.classroom.guardrails.exercises import (
    check_hook,
    check_loyalty,
    check_policy,
    check_seats,
)
from shared.classroom.reflection.exercises import (
    check_invoice,
    check_order,
    check_own_schema,
    check_verdict,
)
from shared.classroom.views import show_banner


def check_exercise(name: str, answer: Any) -> None:
    if answer is None:
        show_banner("Not done yet. Write your answer above, and run the cell again.", "grey")
    elif failures := list_failures(name, answer):
        show_banner(
            "Not there yet:\n" + "\n".join(f"• {failure}" for failure in failures), "orange"
        )
    else:
        show_banner("Solved.", "green")


def list_failures(name: str, answer: Any) -> list[str]:
    failures = []
    try:
        for failure in CHECKS[name](answer):
            failures.append(failure)
    except Exception as error:
        failures.append(f"Your code raised {type(error).__name__}: {error}")
    return failures


CHECKS: dict[str, Callable[[Any], Iterator[str]]] = {
    "seats": check_seats,
    "hook": check_hook,
    "policy": check_policy,
    "loyalty": check_loyalty,
    "order": check_order,
    "verdict": check_verdict,
    "invoice": check_invoice,
    "schema": check_own_schema,
}
