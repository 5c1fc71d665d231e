import json
from datetime import date
from decimal import Decimal
from pathlib import Path

import pytest
from babel.dates import format_date
from babel.numbers import format_currency
from hypothesis import given
from hypothesis import strategies as st

from shared import check_contract
from shared.schemas import Contract
from tests.test_validator import ANYTHING

CASES = (Path(__file__).parents[1] / "data" / "spellings.jsonl").read_text("utf-8").splitlines()
DAYS = st.dates(date(1990, 1, 1), date(2060, 1, 1))


@pytest.mark.parametrize("case", [json.loads(line) for line in CASES])
def test_labelled_spellings(case):
    assert (check_contract(case["draft"], case["source"]) == []) == case["supported"]


@pytest.mark.parametrize(
    ("source", "field", "right", "wrong"),
    [
        ("Signed on 2 May 2026. The term starts on Sept. 1st, 2026.", "start_date", "2026-09-01", None),
        ("Effective Date: 01-Mar-26", "start_date", "2026-03-01", "2026-01-03"),
        ("made this twenty-first day of June, 2026", "start_date", "2026-06-21", "2026-06-01"),
        ("It begins on 03/01/26 and ends on 03/31/26.", "start_date", "2026-03-01", "2026-01-03"),
        ("It begins on 03/01/26 and ends on 31/03/26.", "start_date", "2026-01-03", "2026-03-01"),
        ("El contrato entra en vigor el 03/01/2026.", "start_date", "2026-01-03", "2026-03-01"),
        ("It begins on 1 May 2026 and runs for one year.", "end_date", "2027-04-30", "2027-05-02"),
        ("It begins on 31 August 2026. The term is six months.", "end_date", "2027-02-28", None),
        ("It begins on 1 May 2026. Either party may end it on 90 days' notice.", "end_date", None, "2026-08-30"),
        ("This Agreement expires on May 1, 2027. It may be extended to May 1, 2028.", "end_date", "2027-05-01", "2029-05-01"),
        ("Subtotal: $900.00\nTax: $90.00\nTotal: $990.00", "total_amount", 990, 99),
        ("The total price is $1.5 million.", "total_amount", 1_500_000, 1.5),
        ("Total: 48500", "total_amount", 48500, 500),
        ("The total fee is USD 48,500, due in 30 days.", "total_amount", 48500, 4850),
        ("The fee is $5,000.", "total_amount", 5000, None),
        ("The total fee is $4,000 per month.", "total_amount", None, 4000),
        ("Client will be charged $34,000.", "total_amount", 34000, None),
        ("The total is 1.250,00 €.", "currency", "EUR", "USD"),
        ("The total is $1,250. Amounts are in Canadian dollars.", "currency", "CAD", "USD"),
        ("between Alder Ltd and Peña S.L.", "parties", ["ALDER LTD", "Pena S.L."], []),
        ("between Alderman Ltd and Birch Ltd", "parties", ["Alderman Ltd", "Birch Ltd"], ["Alder", "Birch Ltd"]),
        ("Pay in 30\ndays.", "key_clauses", [{"kind": "payment", "quote": "Pay in 30 days."}], ["Pay in 60 days."]),
    ],
)  # fmt: skip
def test_the_right_value_passes_and_the_wrong_one_is_named(source, field, right, wrong):
    assert check_contract({field: right}, source) == []
    assert check_contract({field: wrong}, source)[0].startswith(f"{field}: ")


@pytest.mark.parametrize("value", ["2026-03-01", "2026-01-03"])
def test_an_unsettled_day_and_month_goes_to_review(value):
    assert "not settled" in check_contract({"start_date": value}, "It begins on 03/01/26.")[0]


@pytest.mark.parametrize(
    "draft",
    [
        {"start_date": "2025-01-02"},
        {"end_date": None},
        {"total_amount": 1},
        {"currency": "EUR"},
        {"parties": ["Oak"]},
    ],
)
def test_no_issue_names_the_answer(draft):
    source = "Between Alder and Birch. It begins on 9 May 2031 and ends on 8 May 2032. The total is $777."
    (issue,) = check_contract(draft, source)
    assert not any(answer in issue for answer in ("2031", "2032", "777", "USD", "Alder"))


@given(
    DAYS,
    DAYS,
    st.sampled_from(["en_US", "en_GB", "es_ES"]),
    st.sampled_from(["medium", "long", "full"]),
)
def test_a_spelled_date_supports_itself_and_no_other(day, other, locale, length):
    source = f"This Agreement begins on {format_date(day, length, locale)}."
    assert check_contract({"start_date": str(day)}, source) == []
    assert bool(check_contract({"start_date": str(other)}, source)) == (other != day)


@given(
    st.integers(100, 10**10),
    st.sampled_from(["en_US", "es_ES", "es_MX", "fr_FR"]),
    st.sampled_from(["USD", "EUR"]),
)
def test_a_written_amount_supports_itself_and_no_other(cents, locale, currency):
    amount = Decimal(cents) / 100
    source = f"The total is {format_currency(amount, currency, locale=locale)}."
    assert check_contract({"total_amount": amount}, source) == []
    assert check_contract({"total_amount": amount * 10}, source)


@given(
    st.dictionaries(st.sampled_from(list(Contract.model_fields)), ANYTHING) | ANYTHING, st.text()
)
def test_never_raises(draft, source):
    assert all(isinstance(issue, str) for issue in check_contract(draft, source))
