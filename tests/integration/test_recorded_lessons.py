"""Each lesson in replay, run twice and with its claims asserted."""

import re

import pytest

from tests.notebooks.claims import LESSONS, add_claims, run_nbval

IN_THE_RECORDING = {
    "01-memory-guardrails": """
assert trail and len(unguarded.invalid) == 1 and unguarded.searches > guarded.searches
assert guarded.recall.tokens < plain.recall.tokens < unguarded.recall.tokens
""",
    "02-reflection-loops": """
from shared.classroom.reflection.contract_views import count_right_fields, count_wrong_approved
assert count_right_fields(after) > count_right_fields(before)
assert count_wrong_approved(after) < count_wrong_approved(before)
assert lab.meter.tokens <= 15_000
weak, strong = map(count_wrong_approved, scores.values())
assert strong < weak
""",
}


@pytest.mark.parametrize("lesson", LESSONS, ids=lambda lesson: lesson.stem)
def test_run_all_twice_in_one_kernel_gives_the_same_outputs_and_keeps_its_claims(lesson, tmp_path):
    run = run_nbval(add_claims(lesson, tmp_path, IN_THE_RECORDING.get(lesson.stem, ""), times=2))
    assert run.returncode == 0, run.stdout


def test_a_changed_number_behind_a_chart_fails(tmp_path):
    text = LESSONS[0].read_text("utf-8")
    changed = re.sub(r"(Fare searches spent: no guard )\d", r"\g<1>9", text)
    assert changed != text
    (tmp_path / "changed.ipynb").write_text(changed, "utf-8")
    assert "1 failed" in run_nbval(tmp_path / "changed.ipynb").stdout
