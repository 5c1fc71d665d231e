"""python -m benchmarks.waiting: the time to each notebook's outputs, and the longest gap."""

import time
from itertools import pairwise
from pathlib import Path
from typing import Any, override

import nbformat
from nbclient import NotebookClient

from benchmarks.common import ROOT, print_table

# A comm_msg moves a widget, such as the download's bar.
OUTPUT_MESSAGE_TYPES = (
    "execute_input execute_result stream display_data update_display_data comm_msg"
)


class TimingClient(NotebookClient):
    """Records the time and the text of each output."""

    outputs: list[tuple[float, str]]

    @override
    def process_message(self, msg: dict[str, Any], cell: Any, cell_index: int) -> Any:
        if msg["msg_type"] in OUTPUT_MESSAGE_TYPES.split():
            self.outputs.append((time.perf_counter(), str(msg["content"].get("data", ""))))
        return super().process_message(msg, cell, cell_index)


def time_notebook(path: Path) -> dict[str, str]:
    client = TimingClient(nbformat.read(path, 4))  # type: ignore[no-untyped-call]
    client.outputs, started = [], time.perf_counter()
    client.execute(cwd=path.parent)

    def get_first_time(*substrings: str) -> str:
        times = (
            when
            for when, text in client.outputs
            if all(substring in text for substring in substrings)
        )
        return next((f"{when - started:.0f}" for when in times), "")

    return {
        "Notebook": f"{path.parent.name[:2]} {path.stem.lstrip('0123456789-')}",
        "Set-up": get_first_time("Model: "),
        "First result": get_first_time("<b"),
        "First chart": get_first_time("image/png", " run'"),  # a diagram names no run
        "All": f"{client.outputs[-1][0] - started:.0f}",
        "Longest gap": f"{max(b[0] - a[0] for a, b in pairwise(client.outputs)):.1f}",
    }


if __name__ == "__main__":
    notebooks = [*sorted(ROOT.glob("[0-9]*/[0-9]*.ipynb")), *sorted(ROOT.glob("[0-9]*/going*"))]
    print_table("Seconds from Run All", [time_notebook(path) for path in notebooks])
