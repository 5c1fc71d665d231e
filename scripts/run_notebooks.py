"""Run notebooks without a browser. With --record, also refresh their recordings and outputs."""

import argparse
import base64
import os
import re
import sys
from pathlib import Path
from typing import Any

import nbformat
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError

from shared.models.replay import RECORDINGS
from shared.settings import load_settings

ROOT = Path(__file__).parent.parent
RUNS = ROOT / ".runs"
WIDGET = "application/vnd.jupyter.widget-view+json"


def execute_notebook(path: Path, environment: dict[str, str]) -> Any:
    notebook = nbformat.read(path, as_version=4)  # type: ignore[no-untyped-call]

    def print_outputs(cell: Any, **_: Any) -> None:
        for output in cell.outputs:
            if text := output.get("text") or output.get("data", {}).get("text/plain"):
                print(text.rstrip(), end="\n\n", flush=True)

    client = NotebookClient(notebook, record_timing=False, on_cell_executed=print_outputs)
    client.execute(cwd=path.parent, env=os.environ | environment)
    notebook.metadata.pop("widgets", None)  # it stops GitHub from showing the notebook
    for cell in (cell for cell in notebook.cells if cell.cell_type == "code"):
        cell.outputs = [output for output in cell.outputs if not _is_progress(output)]
    return notebook


def record_notebook(path: Path) -> None:
    """The old recording and outputs stay until the new run has succeeded."""
    setup = re.search(r'start\(\\"([\w-]+)\\"', path.read_text("utf-8"))
    name = setup[1] if setup else path.stem  # a notebook with no set-up calls no model
    new_recording = RUNS / f"{name}.recording"
    new_recording.unlink(missing_ok=True)
    provider = load_settings().get("MODEL_PROVIDER") or "local"
    if provider.lower() == "replay":
        sys.exit("A recording must come from a real model. Unset MODEL_PROVIDER=replay.")
    notebook = execute_notebook(
        path, {"LAB_RECORD_TO": str(new_recording), "MODEL_PROVIDER": provider}
    )
    if setup:
        new_recording.replace(RECORDINGS / f"{name}.jsonl")
    nbformat.write(notebook, path)  # type: ignore[no-untyped-call]
    for cell in notebook.cells:
        if "readme-chart" in cell.metadata.get("tags", []):
            image = next(
                o.data["image/png"] for o in cell.outputs if "image/png" in o.get("data", {})
            )
            (ROOT / "docs" / "chart.png").write_bytes(base64.b64decode(image))


def _is_progress(output: Any) -> bool:
    data = output.get("data")
    download_bar = data and WIDGET in data and not data["text/plain"].startswith("[Run")
    return bool(output.get("name") == "stderr" or data == {} or download_bar)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("notebooks", nargs="*", type=Path)
    parser.add_argument("--record", action="store_true")
    options = parser.parse_args()
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    RUNS.mkdir(exist_ok=True)
    pattern = "[0-9]*/*.ipynb" if options.record else "[0-9]*/[0-9]*.ipynb"
    for path in options.notebooks or sorted(ROOT.glob(pattern)):
        print(f"=== {path.parent.name}/{path.name}\n", flush=True)
        try:
            if options.record:
                record_notebook(path)
            else:
                nbformat.write(execute_notebook(path, {}), RUNS / path.name)  # type: ignore[no-untyped-call]
                print(f"Saved with its charts as {RUNS / path.name}\n")
        except CellExecutionError as error:
            sys.exit(f"{path.name} stopped. {error.ename}: {error.evalue}")


if __name__ == "__main__":
    main()
