"""Both lessons under nbval with the live local model, and their claims asserted at the end."""

import os
import subprocess
import sys

import pytest

from tests.docs_samples import load_samples
from tests.notebooks.claims import LESSONS, add_claims, run_nbval


@pytest.mark.parametrize("lesson", LESSONS, ids=lambda lesson: lesson.stem)
def test_live(lesson, tmp_path):
    live = 'assert type(lab.actor).__name__ == "LocalModel"'
    if lesson == LESSONS[0]:
        live += '\nassert not guarded.count_calls_with("ultra")'
    run = run_nbval(add_claims(lesson, tmp_path, live), "--nbval-lax", MODEL_PROVIDER="local")
    assert run.returncode == 0, run.stdout


def test_the_readme_sample_books_a_flight(tmp_path):
    check = '\nassert agent.state.get("bookings")[0]["destination"] == "LAX" and result.output'
    command = [sys.executable, "-c", load_samples()["README: Take it home"] + check]
    settings = os.environ | {"MODEL_PROVIDER": "local"}
    assert subprocess.run(command, cwd=tmp_path, env=settings).returncode == 0
