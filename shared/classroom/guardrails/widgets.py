"""Lesson 1's widgets."""

from collections.abc import Callable
from contextvars import copy_context
from dataclasses import replace
from datetime import timedelta

import ipywidgets as ui
from IPython.utils.capture import capture_output
from strands import Agent

from shared.classroom.controls import WIDE, render_on_change, run_on_click
from shared.classroom.guardrails.travel import Outcome
from shared.classroom.lab import Lab
from shared.classroom.views import format_cell, show_banner, table
from shared.duffel_tools import format_booking
from shared.errors import LabError
from shared.models.providers import DEFAULT_MODELS
from shared.models.replay import RecordingModel
from shared.schemas import FLIGHT_SCHEMA
from shared.token_meter import TokenMeter
from shared.validator import validate_entry


def show_booking_checker(lab: Lab) -> None:
    day = str(lab.today + timedelta(30))
    defaults = {
        "origin": "JFK",
        "destination": "LAX",
        "departure_date": day,
        "cabin_class": "ultra",
    }
    boxes = {
        name: ui.Text(value, description=name, style={"description_width": "9em"})
        for name, value in defaults.items()
    }

    def show_verdict() -> None:
        entry = {name: box.value for name, box in boxes.items()}
        valid, errors = validate_entry(entry, FLIGHT_SCHEMA)
        # The verdict names its input, because it stays on screen after the kernel has stopped.
        lines = [f"{'Valid' if valid else 'Invalid'}: {format_cell(entry)}", *errors]
        show_banner("\n".join(lines), "green" if valid else "orange")

    render_on_change("edit a booking and see the verdict", [*boxes.values()], show_verdict)


def show_agent_comparison(
    lab: Lab, create_agent: Callable[..., Agent], guardrail: object, suggestions: list[str]
) -> None:
    """In replay only `suggestions` can be sent, so they are sent once when a recording is made."""
    control = ui.Dropdown if lab.is_replay else ui.Combobox
    box = control(value=suggestions[0], options=suggestions, description="Your request", **WIDE)

    def send_request(text: str, lab: Lab = lab) -> None:
        if not text.strip():
            raise LabError("Type a request first.")
        for arm, hooks in {"no guard": [], "guardrail": [guardrail]}.items():
            lab.reset_fares()
            agent = create_agent(lab.create_session_id(), hooks=hooks)
            cost = lab.chat(agent, text, run="your own requests")
            rows = [{"booking": format_booking(each)} for each in agent.state.get("bookings") or []]
            table(f"Memory with {arm}", rows, cost.label)

    for text in suggestions if isinstance(lab.actor, RecordingModel) else ():
        with capture_output():
            copy_context().run(send_request, text, replace(lab, meter=TokenMeter()))
    purpose = "send your own request to both agents"
    run_on_click(purpose, [box], "Send to both", lambda: send_request(box.value))


def show_recall_cost(poisoned: Outcome, clean: Outcome) -> None:
    slider = ui.IntSlider(1000, min=0, max=100_000, step=1000, description="Recalls", **WIDE)
    model = DEFAULT_MODELS["anthropic"][0]

    def show_estimate() -> None:
        rows = [
            {
                "memory": each.arm,
                "tokens": each.recall.tokens * slider.value,
                f"price on {model}": f"${(each.recall.dollars(model) or 0) * slider.value:,.2f}",
            }
            for each in (poisoned, clean)
        ]
        table(f"An estimate: this run's recall, {slider.value:,} times", rows, clean.recall.label)

    render_on_change("see what a poisoned memory costs over time", [slider], show_estimate)
