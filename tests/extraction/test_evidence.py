from dataclasses import replace
from datetime import date

import pytest
from pydantic import BaseModel, Field, create_model

from shared import extract_contract, extract_fields
from shared.extraction.contract import ContractTerms, is_unlikely_end
from shared.extraction.evidence import Evidence
from shared.extraction.fields import describe_schema
from shared.parsing.text import Span
from tests.scripted import ScriptedModel, reply_approvingly


class Deal(BaseModel):
    effective_date: date = Field(description="The date on which it takes effect")
    parties: list[str]


EFFECTIVE_DATE, PARTIES = describe_schema(Deal)


@pytest.mark.parametrize(
    "text",
    [
        "This deal is dated May 9, 2026, effective as of March 1, 2026, and binds both.",
        "Trade Date: 9 May 2026 Effective Date 1 March 2026",
        'It is made on March 1, 2026 (the "Effective Date"). Fees run from the Effective Date '
        "through May 9, 2026.",
    ],
)
def test_a_date_is_ranked_by_its_own_label(text):
    assert Evidence(text).rank_passages(EFFECTIVE_DATE)[0].mention.value == date(2026, 3, 1)


def test_a_notice_period_is_ranked_below_a_term():
    text = "Either may terminate the term on thirty days' notice. The term is two years."
    spec = replace(
        describe_schema(ContractTerms)[1],
        kinds=("date", "duration"),
        is_unlikely=lambda value: is_unlikely_end(value, "2026-03-01"),
    )
    assert str(Evidence(text).rank_passages(spec)[0].mention.value) == "2 years"


@pytest.mark.parametrize(
    ("text", "words", "expected"),
    [
        ("ACMECORP LICENCE between Acme Corp and Bo", "Acme Corp", "Acme Corp"),
        ('Acme Tools Inc. ("Acme") and Bo', "Acme Tools Inc.", "Acme Tools Inc."),
        ('Acme, a company ("Acme"), and Bo', "Acme", "Acme"),
        ('Acme Tools Inc. ("Acme") and Bo', "Acme", None),
        ('ACME TOOLS INC. (the "Acme") and Bo', "Acme", None),
    ],
)
def test_a_name_is_located_verbatim_and_is_not_its_short_form(text, words, expected):
    result = Evidence(text).locate_answer(PARTIES, words, [Span(0, len(text))])
    assert result.value == expected if expected else "only a defined term" in result


def test_a_rejected_answer_gives_way_to_the_other_in_the_same_reply(tmp_path):
    path = tmp_path / "a.txt"
    filler = "Records are kept for every site. " * 30
    path.write_text(
        f"It is effective on March 1, 2026. {filler}The term shall continue until May 31, 2027, "
        "and the initial term may be extended by two years."
    )
    answers = {"date": "May 31, 2027", "duration": "two years"}
    for critic, expected in [
        (ScriptedModel("Yes", "Yes", "No"), "2027-05-31"),
        (ScriptedModel("Yes", "No", reply_approvingly), "2028-03-01"),
    ]:
        actor = ScriptedModel({"date": "March 1, 2026"}, answers)
        result = extract_contract(path, actor=actor, critic=critic, fields=["end_date"])
        assert result.fields["end_date"].value == expected


class Names(BaseModel):
    parties: list[str] = Field(description="The full names of the parties")


@pytest.mark.parametrize(
    ("drafts", "verdicts", "expected", "is_approved"),
    [
        ([["Ada Ltd. (formerly Cy Ltd.)", "Bo Inc."]], ["Yes"], ["Ada Ltd.", "Bo Inc."], True),
        ([["Bo Inc.", "its affiliates"]], ["Yes"], ["Bo Inc."], False),
        ([["Bo Inc.", "Dee Corp."]], ["Yes"], ["Bo Inc."], False),
        (
            [["Ada Ltd.", "Cy Ltd.", "Bo Inc."], ["Bo Inc."]],
            ["Yes", "No", "Yes"],
            ["Bo Inc."],
            False,
        ),
    ],
)
def test_a_list_of_names_is_approved_only_whole(tmp_path, drafts, verdicts, expected, is_approved):
    path = tmp_path / "a.txt"
    path.write_text("It is between Ada Ltd. (formerly Cy Ltd.) and Bo Inc. with its affiliates.")
    actor = ScriptedModel(*({"parties": draft} for draft in drafts))
    result = extract_fields(path, Names, actor=actor, critic=ScriptedModel(*verdicts))
    field = result.fields["parties"]
    assert (field.value, field.approved) == (expected, is_approved)


INVOICE = (
    "Returns are accepted within a month. " * 20
    + "\nItem          Amount\nGloves        £260.00\nVAT at 20%     £52.00\nTotal         £312.00\n"
)


def test_each_row_of_a_table_that_is_aligned_with_spaces_is_a_passage():
    evidence = Evidence(INVOICE)
    assert evidence.format_passages(evidence.sentences[-2:-1]) == "VAT at 20% £52.00"


def test_an_absence_is_not_approved_while_weak_passages_are_unread(tmp_path):
    def copy_vat(messages, schema):
        return {"answer": "£52.00" if "VAT" in messages[0]["content"][0]["text"] else None}

    path = tmp_path / "a.txt"
    path.write_text(f"The amount of tax is below £900.00 a year. {INVOICE}", "utf-8")
    schema = create_model("Invoice", tax=(float | None, Field(description="The amount of tax")))
    actor, critic = ScriptedModel(copy_vat), ScriptedModel(reply_approvingly)
    assert extract_fields(path, schema, actor=actor, critic=critic).fields["tax"].value == 52


def test_a_superseded_value_is_not_approved_after_the_critic_rejects_its_amendment(tmp_path):
    path = tmp_path / "a.txt"
    text = (
        "Records are kept. " * 9 + "The total fee is $48,000.\n\nAMENDMENT\n\nThe fee is $60,000."
    )
    path.write_text(text)
    actor = ScriptedModel({"answer": "$60,000"}, {"answer": "$48,000"})
    critic = ScriptedModel("No", "Yes", "No")
    result = extract_contract(path, actor=actor, critic=critic, fields=["total_amount"])
    assert 'conflicts with the rejected "$60,000"' in result.fields["total_amount"].issues[0]
