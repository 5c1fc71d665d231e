import pytest

from shared.classroom.reflection import findings
from shared.classroom.reflection.samples import load_sample_contracts
from shared.classroom.reflection.scoring import SCORED_FIELDS
from shared.models import Models, use_models
from shared.token_meter import Call
from tests.scripted import ScriptedModel

LEASE = load_sample_contracts()[0]


def create_scores(right, approved=True):
    draft = {name: LEASE.label[name] for name in SCORED_FIELDS[:right]}
    return {"lease": LEASE.score_draft(draft, approved)}


@pytest.mark.parametrize(
    ("name", "last", "finding"),
    [
        (
            "strong",
            create_scores(2),
            "strong: did not help, against first (-1 right, +1 wrong delivered).",
        ),
        ("+ more", create_scores(2), "more: helped, against weak (+1 right, -1 wrong delivered)."),
        (
            "held",
            create_scores(2, False),
            "held: had mixed effects, against first (-1 right, -1 wrong",
        ),
    ],
)
def test_an_arm_is_judged_against_the_one_that_it_builds_on(capsys, name, last, finding):
    findings.compare_arms(
        "Does it help?", {"first": create_scores(3), "weak": create_scores(1), name: last}
    )
    assert capsys.readouterr().out.splitlines()[-1].startswith(finding)


def test_a_chart_names_the_model_that_made_its_results(monkeypatch):
    bundles, model = [], ScriptedModel("")
    monkeypatch.setattr("IPython.display.display", lambda bundle, **_: bundles.append(bundle))
    with use_models(Models(model, model, "replay")):
        scores = create_scores(2)
    with use_models(Models(model, model, "local")):
        findings.compare_arms("Does it help?", {"first": scores})
        findings.show_cost_charts({"run": [Call("actor", "old", 7, 0, 0)]})
    labels = [bundle["text/plain"].splitlines()[-1] for bundle in bundles]
    assert labels == ["scripted, recorded run", "old, live run", "old, live run"]


def test_a_refusal_with_no_draft_is_not_delivered():
    assert not any(score.approved or score.right for score in LEASE.score_draft(None, False))
