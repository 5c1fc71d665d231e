"""python -m benchmarks.local_model: the time and peak memory of live Run Alls in one kernel."""

import argparse
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import nbformat
import psutil
from nbclient import NotebookClient

from benchmarks.common import ROOT, print_table

LESSON = ROOT / "01-memory-guardrails" / "01-memory-guardrails.ipynb"


def time_runs(path: Path, run_count: int) -> list[float]:
    notebook = nbformat.read(path, 4)  # type: ignore[no-untyped-call]
    client, durations = NotebookClient(notebook), []
    started = time.perf_counter()
    with client.setup_kernel(cwd=path.parent, env=os.environ | {"MODEL_PROVIDER": "local"}):
        for _ in range(run_count):
            for index, cell in enumerate(notebook.cells):
                client.execute_cell(cell, index)
            durations.append(-started + (started := time.perf_counter()))
    return durations


def sum_child_rss() -> int:
    total = 0
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            total += process.memory_info().rss
    return total


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("notebook", nargs="?", type=Path, default=LESSON)
    parser.add_argument("--runs", type=int, default=2)
    parser.add_argument("--busy", action="store_true", help="keep one other core busy")
    options = parser.parse_args()
    command = [sys.executable, "-c", "while True: pass" if options.busy else ""]
    with subprocess.Popen(command) as load, ThreadPoolExecutor(1) as pool:
        try:
            runs, peak = pool.submit(time_runs, options.notebook, options.runs), 0
            while not runs.done():
                peak = max(peak, sum_child_rss())
                time.sleep(0.1)
        finally:
            load.kill()
    row = {f"Run All {number}, s": round(each) for number, each in enumerate(runs.result(), 1)}
    print_table(options.notebook.name, [row | {"Peak RSS, GB": f"{peak / 1e9:.2f}"}])


if __name__ == "__main__":
    main()
