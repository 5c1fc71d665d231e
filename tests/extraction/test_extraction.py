import csv
import json
import re
import unicodedata
from datetime import date, datetime, timedelta
from decimal import Decimal
from enum import Enum

import pytest
from fpdf import FPDF
from PIL import Image
from pydantic import BaseModel, Field, create_model

from shared import extract_contract, extract_fields, models
from shared.classroom.reflection.scoring import is_right
from shared.errors import SchemaError
from shared.extract import main
from shared.extraction import documents
from tests.oracle import SAMPLES, create_oracle
from tests.scripted import ScriptedModel, reply_approvingly


def extract_sample(path, name):
    return extract_contract(
        path, actor=ScriptedModel(create_oracle(name)), critic=ScriptedModel(create_oracle(name))
    )


def get_values(result):
    return {name: field.value for name, field in result.fields.items() if name != "key_clauses"}


def save_text(tmp_path, text, encoding="utf-8"):
    (tmp_path / "a.txt").write_bytes(text.encode(encoding))
    return tmp_path / "a.txt"


def script_answers(*answers):
    return ScriptedModel(
        *(lambda _, schema, a=a: dict.fromkeys(schema.model_fields, a) for a in answers)
    )


@pytest.fixture
def extract_one(tmp_path):
    """Extracts the field `name` of a contract, or one of the type `annotation`."""

    def extract_field(text, actor, critic=None, name="total_amount", annotation=None):
        options = {"actor": actor, "critic": critic or ScriptedModel(reply_approvingly)}
        path = save_text(tmp_path, text)
        if annotation:
            schema = create_model("Schema", **{name: annotation})
            return extract_fields(path, schema, **options).fields[name]
        return extract_contract(path, fields=[name], **options).fields[name]

    return extract_field


@pytest.fixture
def command(capsys, monkeypatch, tmp_path_factory):
    monkeypatch.setenv("LAB_CACHE", str(tmp_path_factory.mktemp("cache")))

    def run_command(*arguments, model=None):
        model = model or ScriptedModel(create_oracle("lease"))
        with models.use_models(models.Models(model, model, "scripted")):
            status = main([str(argument) for argument in arguments])
        output, run_command.stderr = capsys.readouterr()
        return status, [json.loads(line) for line in output.splitlines()]

    return run_command


@pytest.mark.parametrize("sample", SAMPLES.values(), ids=SAMPLES)
def test_each_sample_is_right_and_each_quote_is_on_its_page(sample):
    result = extract_sample(sample.path, sample.name)
    assert all(score.right and score.approved for score in sample.score_extraction(result))
    pages = [" ".join(page.split()) for page in result.source.split("\f")]
    quoted = [vars(field) for field in result.fields.values() if field.quote]
    for each in quoted + result.fields["key_clauses"].value:
        assert " ".join(each["quote"].split()) in pages[each["page"] - 1]


class Colour(Enum):
    RED = "red"
    BLUE = "blue"


@pytest.mark.parametrize(
    ("annotation", "answer", "expected"),
    [
        (str, "o'neill office", "O’Neill Office"),
        (date | None, "1 March 2027", "2027-03-01"),
        (timedelta, "two years and six months", "P2Y6M"),
        (int, "12 desks", 12),
        (float, "$1.5M", 1_500_000.0),
        (Decimal, "$1.5M", "1500000.00"),
        (list[str], ["desks", "O'Neill Office", "desks"], ["O’Neill Office", "desks"]),
        (list[date] | None, ["March 1, 2027"], ["2027-03-01"]),
        (Colour, {"quote": "in red", "value": "red"}, "red"),
        (bool, {"quote": "in red", "value": True}, True),
    ],
)
def test_each_type_is_copied_verified_and_parsed(extract_one, annotation, answer, expected):
    text = "O’Neill Oﬃce lends 12 desks in red from 1 March 2027, for two years and six months, at $1.5M."
    field = extract_one(text, script_answers(answer), name="value", annotation=annotation)
    assert (field.value, field.issues, field.page) == (expected, [], 1)


@pytest.mark.parametrize(
    "annotation", [dict[str, int], BaseModel, list[list[str]], int | str, datetime, list]
)
def test_a_type_that_is_not_flat_is_refused(extract_one, annotation):
    with pytest.raises(SchemaError, match="The field value has the type"):
        extract_one("Text.", ScriptedModel(""), name="value", annotation=annotation)


def test_the_schemas_own_constraints_hold_a_field(extract_one):
    field = extract_one(
        "It has 12 seats.", script_answers("12"), name="seats", annotation=(int, Field(le=9))
    )
    assert (field.value, field.approved) == (12, False)


@pytest.mark.parametrize(
    ("text", "answer", "issue"),
    [
        ("The total is $1.5M.", "$1.5", "not in the text"),
        ("The total is $148,500.", "$48,500", "not in the text"),
        ("The total fee is $4,000 monthly.", "$4,000", "periodic"),
        ("The total is $100. The total is $200.", "$100", "conflicts"),
        ("The fee is $100 and the deposit $20.", "$100 and the deposit $20", "several values"),
    ],
)
def test_the_critic_cannot_override_a_code_check(extract_one, text, answer, issue):
    assert issue in extract_one(text, script_answers(answer)).issues[0]


def test_the_critic_rejects_a_verified_value_and_does_not_name_the_answer(extract_one):
    actor = script_answers("$1,000,000", "$60,000")
    text = "Client shall pay Consultant $60,000. Consultant shall carry insurance of $1,000,000."
    field = extract_one(text, actor, ScriptedModel("No", "Yes", "No"))
    assert (field.value, field.approved, len(field.rounds)) == ("60000.00", True, 2)
    assert "60" not in field.rounds[0].issues[0]


def test_an_amendment_wins(extract_one):
    text = f"{'Both sides agree. ' * 8}The total fee is $48,000.\n\nAMENDMENT\n\nThe fee is now $60,000."
    field = extract_one(text, script_answers("$48,000", "$60,000"))
    assert (field.value, field.approved) == ("60000.00", True)


@pytest.mark.parametrize(
    ("verdicts", "approved"),
    [(["No"], True), (["Yes"], False), (["Yes", "No"], False), (["Hm"], False)],
)
def test_an_absence_is_judged_too(extract_one, verdicts, approved):
    field = extract_one(
        "Client will be charged $34,000.", script_answers(None), ScriptedModel(*verdicts)
    )
    assert (field.value, field.approved) == (None, approved)


@pytest.mark.parametrize("role", ["actor", "critic"])
def test_a_model_that_answers_nonsense_gets_nothing_approved(role):
    roles = dict.fromkeys(["actor", "critic"], ScriptedModel(create_oracle("lease"))) | {
        role: ScriptedModel("Sure!")
    }
    result = extract_contract(SAMPLES["lease"].path, **roles)
    assert not any(field.approved for field in result.fields.values())


def test_code_adds_the_term_to_an_approved_start(extract_one):
    text = "It begins on 1 May 2026. It runs for two years from its start."
    answers = "1 May 2026", "two years"
    end = extract_one(text, script_answers(*answers), name="end_date")
    assert (end.working, end.approved) == ("2026-05-01 + 2 years = 2028-05-01", True)
    for verdicts in (["Hm", "Yes"], ["Yes", "Yes", "No"]):  # the start, and the term's anchor
        assert not extract_one(
            text, script_answers(*answers), ScriptedModel(*verdicts), "end_date"
        ).approved


def test_an_ambiguous_date_or_currency_goes_to_review(extract_one):
    start = extract_one("It begins on 03/04/2026.", script_answers("03/04/2026"), name="start_date")
    assert "not settled" in start.issues[0]
    currency = extract_one(
        "El total del contrato es $5,000.00.", ScriptedModel(reply_approvingly), name="currency"
    )
    assert (currency.value, currency.approved) == (None, False)


def test_an_unread_page_sends_every_field_to_review(tmp_path):
    pdf = FPDF()
    pdf.add_page()
    pdf.set_font("helvetica")
    pdf.text(10, 10, "The total is $5.00.")
    pdf.add_page()
    pdf.image(Image.new("L", (20, 28)), w=180)
    pdf.output(tmp_path / "a.pdf")
    result = extract_contract(
        tmp_path / "a.pdf",
        actor=ScriptedModel(reply_approvingly),
        critic=ScriptedModel(reply_approvingly),
    )
    assert result.fields["total_amount"].value == "5.00"
    assert "Unread pages" in result.fields["total_amount"].issues[0]
    assert not any(field.approved for field in result.fields.values())


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("line_end", ["\r\n", "\r", "\n\n"])
def test_text_as_people_save_it(tmp_path, encoding, line_end):
    sample = SAMPLES["mantenimiento"]
    path = save_text(tmp_path, sample.text.replace("\n", line_end), encoding)
    assert get_values(extract_sample(path, sample.name)) == get_values(
        extract_sample(sample.path, sample.name)
    )


TYPESETTING = {
    "no-break spaces": lambda text: text.replace(" ", "\xa0"),
    "two spaces": lambda text: text.replace(" ", "  "),
    "zero-width spaces": lambda text: text.replace(" ", " \u200b"),
    "separate accents": lambda text: unicodedata.normalize("NFD", text),
    "ligatures": lambda text: text.replace("ff", "\ufb00").replace("fi", "\ufb01"),
    "soft hyphens": lambda text: re.sub(r"([a-z]{3})(?=[a-z]{3})", "\\1\xad", text),
    "words split at line ends": lambda text: text.replace("ffect", "f-\nfect"),
    "no-break hyphens": lambda text: text.replace("-", "\u2011"),
}


@pytest.mark.parametrize("typeset", TYPESETTING.values(), ids=TYPESETTING)
@pytest.mark.parametrize("name", ["catering", "mantenimiento", "referral"])
def test_typesetting_changes_no_value(tmp_path, name, typeset):
    sample = SAMPLES[name]
    row = sample.score_extraction(extract_sample(save_text(tmp_path, typeset(sample.text)), name))
    assert all(score.right and score.approved for score in row)


def test_a_long_contract_costs_no_more(tmp_path):
    def count_characters(pages):
        model, filler = (
            ScriptedModel(create_oracle("software")),
            "\fSite 9 was seen on May 4, 2025, and holds $70.00.",
        )
        extract_contract(
            save_text(tmp_path, SAMPLES["software"].text + filler * pages),
            actor=model,
            critic=model,
        )
        return sum(map(len, model.requests))

    assert count_characters(500) < 1.1 * count_characters(5)


def test_an_invalid_file_names_its_cause_and_the_batch_continues(tmp_path, command, monkeypatch):
    locked, scan = FPDF(), FPDF()
    locked.set_encryption("owner", "user")
    for name, pdf in {"encrypted": locked, "scanned": scan}.items():
        pdf.add_page()
        pdf.image(Image.new("L", (20, 28)), w=190)
        pdf.output(tmp_path / f"{name}.pdf")
    (tmp_path / "empty.pdf").touch()
    (tmp_path / "damaged.pdf").write_bytes(SAMPLES["lease"].path.read_bytes()[:500])
    (tmp_path / "large.txt").write_text("x" * 200_001)
    (tmp_path / "z.PDF").write_bytes(SAMPLES["lease"].path.read_bytes())
    monkeypatch.setattr(documents, "MAX_BYTES", 200_000)

    status, results = command(tmp_path, tmp_path / "missing.txt")
    *bad, good, missing = results
    assert (status, good["status"], missing["status"]) == (1, "approved", "error")
    for result, cause in zip(
        bad, ["damaged", "empty", "encrypted", "large", "scanned"], strict=True
    ):
        assert cause in result["error"]
    assert good["fields"]["total_amount"]["value"] == "32400.00"
    assert all(
        {"value", "approved", "quote", "page", "issues"} <= f.keys()
        for f in good["fields"].values()
    )


def test_the_table_holds_no_formula_and_overwrites_nothing(tmp_path, command, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "=1+1.txt").write_text(SAMPLES["lease"].text, "utf-8")
    assert command("=1+1.txt", "--csv", "out.csv")[0] == 0
    (row,) = csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines(keepends=True))
    assert (row["file"], row["total_amount"], row["currency"]) == ("'=1+1.txt", "32400.00", "USD")
    assert command("=1+1.txt", "--csv", "out.csv") == (2, [])


@pytest.mark.parametrize(
    ("field", "value", "label", "right"),
    [
        ("start_date", "2026-03-02", "2026-03-01", False),
        ("end_date", "2026-03-02", "2026-03-01", True),
        ("end_date", None, "2026-03-01", False),
        ("total_amount", 325, "325.00", True),
        ("parties", ["B Ltd", "ACME, INC."], ["Acme Inc", "B Ltd"], True),
        ("parties", ["Acme Inc"], ["Acme Inc", "Acme Inc."], False),
        ("parties", ["Acme Inc", "b", "c", "d"], ["Acme Inc"], False),
        ("parties", ["Acme Inc of a very long description"], ["Acme Inc"], False),
    ],
)
def test_scoring(field, value, label, right):
    assert is_right(field, value, label, end_slack_days=1) == right


def test_resume_reuses_only_a_finished_result_of_the_same_content_and_schema(tmp_path, command):
    path, schemas = save_text(tmp_path, "The total is $5.00."), tmp_path / "schemas.py"
    schemas.write_text("from pydantic import BaseModel\nclass Deal(BaseModel):\n    total: float\n")

    def count_requests(*options, step=reply_approvingly):
        model = ScriptedModel(step)
        _, (result,) = command(tmp_path, "--schema", f"{schemas}:Deal", *options, model=model)
        assert result["fields"]["total"]["value"] == 5
        return len(model.requests)

    count_requests(
        step=lambda messages, schema: reply_approvingly(messages, schema) if schema else "Hm"
    )
    assert count_requests("--resume") > 0  # the critic's failure was not saved
    assert f"Skipped {schemas}" in command.stderr
    assert count_requests("--resume") == 0
    assert count_requests() > 0
    path.write_text("The total is now $5.00.")
    assert count_requests("--resume") > 0
    schemas.write_text(schemas.read_text().replace("float", "int"))
    assert count_requests("--resume") > 0
    assert command(path, "--schema", f"{schemas}:Missing") == (2, [])


def test_an_amendments_signing_date_changes_no_field(extract_one):
    text = f"{'Both sides agree. ' * 8}It begins on 1 May 2026.\n\nAMENDMENT\nSigned on 5 October 2026."
    field = extract_one(text, script_answers("1 May 2026", "5 October 2026"), name="start_date")
    assert (field.value, field.approved) == ("2026-05-01", True)


FORM = "Order\t1\tRev\t2\tPage\t1\tOf\t1\nClient\t{}\nPeriod\t3/1/2020 - 3/31/2020\n" + "x " * 400


def test_a_date_does_not_match_another_with_the_same_last_digits(extract_one):
    field = extract_one(FORM.format("Ada"), script_answers("3/31/2020"), name="x", annotation=date)
    assert field.value == "2020-03-31"


@pytest.mark.parametrize(
    ("cell", "answer", "expected"),
    [
        ("Lee for Mayor", ["Lee", "Mayor"], ["Lee for Mayor"]),
        ("Lee for Mayor", ["Lee for Mayor", "Client"], ["Lee for Mayor"]),
        ("Lee/Mayor (12)", ["Mayor (12)", "Lee/Mayor"], ["Lee/Mayor (12)"]),
        ("Alder and Birch", ["Alder", "Birch"], ["Alder", "Birch"]),
        ("Alder, Birch", ["Alder", "Birch"], ["Alder", "Birch"]),
    ],
)
def test_a_form_value_is_split_only_at_a_list_separator(extract_one, cell, answer, expected):
    field = extract_one(FORM.format(cell), script_answers(answer), name="parties")
    assert (field.value, field.approved) == (expected, True)


def test_an_empty_list_is_not_approved_after_invented_items(extract_one):
    field = extract_one(FORM.format("Ada"), script_answers(["Zed"], None), name="parties")
    assert not field.approved
