import io
import json
from contextvars import copy_context
from datetime import date

import pytest
from PIL import Image

from shared import FLIGHT_SCHEMA, clock, extract_contract, models, validate_entry
from shared.classroom import bar_chart, charts, setup_check, start, views
from shared.classroom.guardrails.travel import Outcome, show_savings
from shared.classroom.reflection import contract_views
from shared.duffel_tools import get_fares
from shared.models.base import create_tool_use
from shared.models.replay import Recording
from shared.token_meter import Call, TokenMeter
from tests.scripted import ScriptedModel, create_flight, format_future_date, reply_approvingly

HOSTILE = r"<script>alert(1)</script> $x$ $\nonsense{$ =1+1"


@pytest.fixture
def shown(monkeypatch):
    bundles = []
    monkeypatch.setattr("IPython.display.display", lambda bundle, **_: bundles.append(bundle))
    return bundles


def test_text_stays_text_in_every_view(shown, tmp_path):
    path = tmp_path / "$x$.txt"
    path.write_text(f"The total is {HOSTILE} $5.00. The total is $6.00 {HOSTILE}", "utf-8")
    result = extract_contract(
        path, actor=ScriptedModel(reply_approvingly), critic=ScriptedModel(f"Perhaps {HOSTILE}")
    )
    blocks = [{"text": HOSTILE}, create_tool_use(HOSTILE, {HOSTILE: HOSTILE})]
    views.show_banner(HOSTILE)
    views.table(HOSTILE, [{HOSTILE: HOSTILE}], HOSTILE)
    views.show_conversation([{"role": "assistant", "content": blocks}])
    contract_views.show_round(HOSTILE, HOSTILE, HOSTILE, False)
    contract_views.show_fields(result)
    contract_views.show_evidence(result)
    contract_views.show_review_queue([result])
    assert len(shown) == 7
    for bundle in shown:
        assert "$x$" in bundle["text/plain"]
        assert "<script" not in bundle["text/html"]
        assert "$x$" not in bundle["text/html"]


def test_a_chart_does_not_read_a_label_as_a_formula():
    png = charts.draw_bars(HOSTILE, {HOSTILE: {HOSTILE: 1}}, HOSTILE)
    assert Image.open(io.BytesIO(png)).format == "PNG"


def test_a_step_with_no_gain_is_reported(shown, capsys):
    def create_outcome(arm, tokens):
        return Outcome(arm, [{}], 0, TokenMeter([Call("agent", "m", tokens, 0, 0)]), [])

    show_savings(
        create_outcome("a", 100),
        create_outcome("b", 120),
        create_outcome("c", 90),
        create_outcome("d", 90),
    )
    assert [line.split(" on ")[0] for line in capsys.readouterr().out.splitlines()] == [
        "Stopping the write did not help (+20 tokens)",
        "Leaving out the rejected call saved 30 tokens per recall",
        "Trimming did not help (+0 tokens)",
    ]


def test_use_recording_labels_the_run_and_restores_the_live_model(shown, monkeypatch):
    monkeypatch.setenv("MODEL_PROVIDER", "openai")
    lab, day = start("01-memory-guardrails"), clock.today()
    with lab.use_recording():
        assert models.get_models().label.endswith("recorded run")
    assert "recorded" in shown[-1]["text/plain"]
    assert (models.get_models().label, lab.today) == ("gpt-4o-mini, live run", day)


def test_the_setup_check_reports_every_part_and_names_each_fix(monkeypatch, capsys):
    monkeypatch.setenv("MODEL_PROVIDER", "openai")
    monkeypatch.setenv("DUFFEL_API_KEY", "duffel_live_dummy")
    assert setup_check.main() == 1
    lines = capsys.readouterr().out.splitlines()
    assert [line.split()[0] for line in lines[:7]] == ["ok"] * 5 + ["FAILED"] * 2
    assert "OPENAI_BASE_URL" in lines[5]
    assert "duffel_test_" in lines[6]


def test_a_view_changes_neither_the_date_nor_the_models(shown, monkeypatch, tmp_path):
    Recording.create(tmp_path / "old.jsonl", ScriptedModel(""), ScriptedModel(""))
    header = json.loads((tmp_path / "old.jsonl").read_text()) | {"day": format_future_date(-10)}
    (tmp_path / "old.jsonl").write_text(json.dumps(header) + "\n")
    monkeypatch.setattr(models, "RECORDINGS", tmp_path)
    views.table("Title", [{"a": 1}])
    bar_chart("Title", {"a": {"b": 1}})
    assert models.get_models().provider == "replay"
    assert not validate_entry(create_flight(departure_date=format_future_date(-1)), FLIGHT_SCHEMA)[
        0
    ]
    assert (clock.today(), models.get_active_label()) == (date.today(), "")


def test_a_lab_sets_defaults_only_in_its_own_context(shown, fares):
    context = copy_context()
    lab = context.run(start, "01-memory-guardrails")
    assert context.run(models.get_models) is lab.models
    assert context.run(clock.today) == lab.models.recording_date
    assert context.run(get_fares) is not fares
    assert (models.get_active_label(), clock.today(), get_fares()) == ("", date.today(), fares)
