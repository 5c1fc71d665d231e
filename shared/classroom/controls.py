"""Connect widget controls to a callback. A model runs only at the click of a button.

Jupyter may call a widget from another thread, so each callback is given the models, date and
fares of the cell that created it.
"""

import math
import time
from collections.abc import Callable
from contextvars import Context, copy_context
from typing import Any

import ipywidgets as ui
from IPython.utils.capture import capture_output

from shared.classroom.views import display_bundle, show_banner
from shared.errors import LabError

DEBOUNCE_SECONDS = 0.4
LAB_VARIABLES = ("active_models", "active_fares", "pinned_date")
WIDE = {"layout": {"width": "95%"}, "style": {"description_width": "initial"}}


def render_on_change(purpose: str, controls: list[Any], render: Callable[[], None]) -> None:
    output, context = ui.Output(), copy_context()

    def render_output(_: object = None) -> None:
        # Set as state: capturing into an Output during a cell needs a front end to reply.
        with capture_output() as captured:
            _run_with_defaults(context, render)
        output.outputs = [
            {"output_type": "display_data", "data": each.data, "metadata": {}}
            for each in captured.outputs
        ]

    for control in controls:
        control.observe(render_output, "value")
    render_output()
    _show_widget(purpose, [*controls, output])


def run_on_click(purpose: str, controls: list[Any], label: str, action: Callable[[], None]) -> None:
    button, output = ui.Button(description=label, button_style="primary"), ui.Output()
    context = copy_context()

    finished_at = -math.inf

    def handle_click(_: object) -> None:
        nonlocal finished_at
        # The second click of a double click waits in the kernel's queue until the first has run.
        if button.disabled or time.monotonic() - finished_at < DEBOUNCE_SECONDS:
            return
        button.disabled, button.description, button.icon = True, "Working…", "spinner spin"
        try:
            with output:
                output.clear_output()
                try:
                    _run_with_defaults(context, action)
                except LabError as error:
                    show_banner(str(error), "orange")
        finally:
            finished_at = time.monotonic()
            button.disabled, button.description, button.icon = False, label, ""

    button.on_click(handle_click)
    _show_widget(purpose, [*controls, button, output])


def _run_with_defaults(cell_context: Context, callback: Callable[[], None]) -> None:
    """Takes only the lab's variables. ipykernel's would send the output to the cell instead."""
    context = copy_context()
    for variable, value in cell_context.items():
        if variable.name in LAB_VARIABLES:
            context.run(variable.set, value)
    context.run(callback)


def _show_widget(purpose: str, parts: list[Any]) -> None:
    """`purpose` is the fallback text for a front end with no widgets, such as GitHub."""
    bundle = ui.VBox(parts)._repr_mimebundle_()
    display_bundle(bundle | {"text/plain": f"[Run the notebook in JupyterLab to {purpose}.]"})
