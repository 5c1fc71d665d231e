import tomllib

import pytest

from shared.duffel_tools import use_fares
from shared.memory import history
from shared.models import Models, use_models
from tests.docs_samples import ROOT, STORES, load_samples
from tests.scripted import ScriptedModel, build_call, reply_approvingly


def test_requirements_and_pyproject_agree():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    extras = project["optional-dependencies"]
    lines = (ROOT / "requirements.txt").read_text("utf-8").splitlines()
    listed = [line for line in lines if line and not line.startswith("#")]
    assert listed == [*project["dependencies"], *extras["notebooks"], *extras["test"], "-e ."]


# An expression over each sample's variables and printed `output`, which must be true.
EXPECTED = {
    "README: Take it home": """
        [b["destination"] for b in agent.state.get("bookings")] == ["LAX"] and result.approved""",
    "models-and-stores: Local files": "session.session_id == 'trip'",
    "reference: get_models": "output == 'scripted, live run\\n'",
    "reference: validate_entry": "not valid and 'ultra' in ' '.join(errors)",
    "reference: MemoryGuardrailHook": "len(guardrail.checks['book_flight']) == 2",
    "reference: Checks": "guardrail.checks == {'refund': [check_owner]}",
    "reference: GuardedStore": "store.name == 'notes' and store.audit_trail() == []",
    "reference: remember and set_aside_invalid": "report and not agent.state.get('bookings')",
    "reference: with_reflection": "result.approved and output == 'A short draft.\\n'",
    "reference: check_contract": "check_contract({'total_amount': 1}, 'Total: 1.250,00 €')",
    "reference: extract_contract and python -m shared.extract": "output == '32400.00\\n'",
    "reference: extract_fields": "output == '32400.0\\n'",
    "reference: load_document": "'Oakhaven' in document.text and document.unread_pages == []",
    "reference: TokenMeter": "(len(spent.calls), spent.tokens) == (1, 110)",
}


def build_reply(messages, schema):
    return (
        build_call()
        if "Book a flight" in history.get_text(messages[-1])
        else reply_approvingly(messages, schema)
    )


@pytest.mark.parametrize("name", [name for name in load_samples() if name not in STORES[1:]])
def test_each_sample_in_the_docs_runs_as_pasted(name, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    model, variables = ScriptedModel(build_reply), {}
    with use_models(Models(model, model, "scripted")), use_fares(None):
        exec(load_samples()[name], variables)
    assert eval(EXPECTED[name].strip(), variables | {"output": capsys.readouterr().out})
