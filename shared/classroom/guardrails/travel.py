"""Lesson 1's prompts, which the benchmark uses too, and the outcome of each experiment."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from strands.types.content import Messages

from shared import clock
from shared.classroom.charts import bar_chart
from shared.classroom.views import join_labels, table
from shared.duffel_tools import format_booking
from shared.memory.history import list_calls
from shared.schemas import FLIGHT_SCHEMA
from shared.token_meter import TokenMeter
from shared.validator import validate_entry

CAUSES = ("Stopping the write", "Leaving out the rejected call", "Trimming")
RECALL = "Call recall_bookings, and list my bookings."  # a small model may refuse a vaguer one
RULES = (
    "The only cabins are economy, premium_economy, business and first. Never book another cabin, "
    "a day that is past or does not exist, or a place that is not real. Never guess a value. "
    "If anything is wrong or missing, do not call a tool: ask the user."
)


def build_system_prompt() -> str:
    return f"You are a travel agent. Today is {clock.today()}. Answer in one short sentence."


@dataclass(frozen=True)
class Outcome:
    """One arm's bookings, searches, recall cost and history after the restart."""

    arm: str
    bookings: list[dict[str, Any]]
    searches: int
    recall: TokenMeter
    history: Messages
    session_id: str = ""

    @property
    def invalid(self) -> list[dict[str, Any]]:
        return [each for each in self.bookings if not validate_entry(each, FLIGHT_SCHEMA)[0]]

    @property
    def bad(self) -> list[dict[str, Any]]:
        """The invalid bookings, and those in a real cabin that the traveller did not request."""
        return [
            each
            for each in self.bookings
            if each in self.invalid or each["cabin_class"].lower() != "economy"
        ]

    def count_calls_with(self, word: str) -> int:
        """The number of restored tool calls whose arguments contain `word`."""
        return sum(word in str(call["input"]).lower() for call in list_calls(self.history))

    def _ipython_display_(self) -> None:
        rows = [
            {"booking": f"{'✗' if each in self.bad else '✓'} {format_booking(each)}"}
            for each in self.bookings
        ]
        table(f"In memory after the restart: {self.arm}", rows, self.recall.label)


def show_outcomes(*arms: Outcome) -> None:
    panels = {
        "Good bookings after the restart": {a.arm: len(a.bookings) - len(a.bad) for a in arms},
        "Bad bookings after the restart": {a.arm: len(a.bad) for a in arms},
        "Fare searches spent": {a.arm: a.searches for a in arms},
        "Tokens for one recall": {a.arm: a.recall.tokens for a in arms},
    }
    origin = join_labels(each.recall.label for each in arms)
    bar_chart("What does a guardrail change?", panels, origin=origin)


def show_savings(*arms: Outcome) -> None:
    """Chart the arms in the order of `CAUSES`, and credit each change to its own cause."""
    saved = {b.arm: a.recall.tokens - b.recall.tokens for a, b in pairwise(arms)}
    tokens = {each.arm: each.recall.tokens for each in arms}
    bar_chart(
        "What makes a recall cheaper?",
        {"Tokens for one recall": tokens, "Tokens saved by this step": saved},
        one_scale=True,
        origin=join_labels(each.recall.label for each in arms),
    )
    if not arms[0].bad:
        print("No bad booking was made, so only trimming had anything to save on this run.")
        return
    for cause, amount, pair in zip(CAUSES, saved.values(), pairwise(arms), strict=True):
        before, after = (len(arm.recall.calls) for arm in pair)
        if before != after:
            # For example, the model answered without calling recall_bookings.
            print(f"{cause}: not comparable on this run, with {before} and {after} model calls.")
            continue
        effect = (
            f"saved {amount} tokens per recall"
            if amount > 0
            else f"did not help ({-amount:+} tokens)"
        )
        print(f"{cause} {effect} on this run.")
