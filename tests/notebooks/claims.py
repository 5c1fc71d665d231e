"""What must be true at the end of each lesson, whether it ran live or in replay."""

import os
import subprocess
import sys

import nbformat

from tests.docs_samples import ROOT

LESSONS = sorted(ROOT.glob("[0-9]*/[0-9]*.ipynb"))
CLAIMS = {
    "01-memory-guardrails": """
assert [(b["origin"], b["cabin_class"]) for b in guarded.bookings] == [("JFK", "economy")]
assert not guarded.invalid and not asking.state.get("bookings")
assert not (trail and guarded.count_calls_with("ultra"))
assert not any(check_fare(b, "") for b in cross_checked.state.get("bookings") or [])
""",
    "02-reflection-loops": """
assert any(mark.approved for marks in after.values() for mark in marks)
for result in results.values():
    kept = {name: f.value for name, f in result.fields.items() if f.approved and f.value}
    if kept.get("total_amount"):
        kept["total_amount"] = float(kept["total_amount"])
    assert not kept or check_contract(kept, result.source) == []
""",
}
BUDGET = "assert lab.meter.tokens <= 20_000"


def add_claims(lesson, directory, more="", times=1):
    notebook = nbformat.read(lesson, 4)
    claims = nbformat.v4.new_code_cell("\n".join([CLAIMS.get(lesson.stem, ""), BUDGET, more]))
    cells = [*notebook.cells, claims] * times
    notebook.cells = [nbformat.from_dict(cell | {"id": f"c{n}"}) for n, cell in enumerate(cells)]
    nbformat.write(notebook, directory / lesson.name)
    return directory / lesson.name


def run_nbval(path, mode="--nbval", **settings):
    sanitise = ROOT / "tests" / "notebooks" / "sanitize.cfg"
    command = [sys.executable, "-m", "pytest", mode, "--nbval-current-env", "-q", "--color=no"]
    return subprocess.run(
        [*command, "--nbval-sanitize-with", sanitise, path.name],
        cwd=path.parent,
        env=os.environ | settings,
        capture_output=True,
        encoding="utf-8",
    )
