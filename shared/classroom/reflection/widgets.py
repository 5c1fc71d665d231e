"""Lesson 2's widgets."""

import json
from collections.abc import Callable, Mapping
from typing import Any

import ipywidgets as ui

from shared.classroom.controls import WIDE, render_on_change, run_on_click
from shared.classroom.lab import Lab
from shared.classroom.reflection.contract_views import show_evidence, show_fields, show_review_queue
from shared.classroom.reflection.upload import FileUpload
from shared.classroom.views import format_cell, show_turns
from shared.errors import LabError
from shared.extraction.contract import extract_contract
from shared.reflection import Round


def show_round_stepper(loops: Mapping[str, list[Round]]) -> None:
    dropdown = ui.Dropdown(options=list(loops), description="Loop")
    step = ui.IntSlider(1, min=1, max=max(map(len, loops.values())), description="Round")

    def show_step() -> None:
        rounds = loops[dropdown.value]
        number = min(step.value, len(rounds))
        current, previous = _get_fields(rounds[number - 1]), _get_fields(rounds[max(0, number - 2)])
        turns = [
            (name, format_cell(value), "grey")
            if previous.get(name) == value
            else (
                name,
                f"{format_cell(value)} (changed from {format_cell(previous.get(name))})",
                "blue",
            )
            for name, value in current.items()
        ]
        issues = rounds[number - 1].issues
        verdict = "\n".join(issues) or "approved"
        show_turns(
            [*turns, (f"Round {number} of {len(rounds)}", verdict, "orange" if issues else "green")]
        )

    render_on_change("step through the rounds", [dropdown, step], show_step)


def show_criteria_switches(
    criteria: list[str], judge_fields: Callable[[list[str]], object]
) -> None:
    boxes = [ui.Checkbox(True, description=text, indent=False, **WIDE) for text in criteria]

    def judge_selected() -> None:
        if not (selected := [text for text, box in zip(criteria, boxes, strict=True) if box.value]):
            raise LabError("Switch on at least one criterion.")
        judge_fields(selected)

    run_on_click("switch criteria on and off", boxes, "Ask the critic", judge_selected)


def show_contract_upload(lab: Lab, fields: list[str]) -> None:
    upload = FileUpload()

    def extract_upload() -> None:
        path = upload.save_file(lab.directory)
        print(f"File: {path.name}")
        result = extract_contract(
            path, fields=fields, on_field=lambda name: print(f"Reading {name}…")
        )
        lab.meter.add(result.calls, "your own contracts")
        show_fields(result)
        show_review_queue([result])
        show_evidence(result)

    run_on_click("upload a contract", [upload], "Extract", extract_upload)


def _get_fields(each: Round) -> dict[str, Any]:
    return each.draft if isinstance(each.draft, dict) else {"draft": json.dumps(each.draft)}
