"""python -m benchmarks.classroom: 30 learners run lesson 1 at once, in replay, on one machine."""

import json
import os
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import nbformat
from nbclient import NotebookClient

from benchmarks.common import ROOT

LEARNERS = 30
LESSON = ROOT / "01-memory-guardrails" / "01-memory-guardrails.ipynb"
REPORT = """import json
print(json.dumps([fares.url, str(lab.directory), guarded.bookings, len(trail)]))"""


def run_learner(_: int) -> Any:
    notebook = nbformat.read(LESSON, 4)  # type: ignore[no-untyped-call]
    notebook.cells.append(nbformat.v4.new_code_cell(REPORT))  # type: ignore[no-untyped-call]
    settings = {"MODEL_PROVIDER": "replay", "PYTHON_DOTENV_DISABLED": "1"}
    NotebookClient(notebook, startup_timeout=600).execute(
        cwd=LESSON.parent, env=os.environ | settings
    )
    return json.loads(notebook.cells[-1].outputs[0].text)


if __name__ == "__main__":
    started = time.perf_counter()
    with ThreadPoolExecutor(LEARNERS) as pool:
        ports, directories, memories, trails = zip(
            *pool.map(run_learner, range(LEARNERS)), strict=True
        )
    print(f"{LEARNERS} learners finished in {time.perf_counter() - started:.0f} s")
    print(f"{len(set(ports))} fare ports, {len(set(directories))} memory directories")
    print(f"Bookings in each guarded memory: {set(map(len, memories))}, audit lines: {set(trails)}")
