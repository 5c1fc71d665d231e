from datetime import date
from decimal import Decimal

import pytest
from babel.numbers import format_currency
from hypothesis import given
from hypothesis import strategies as st
from unicode_rbnf import RbnfEngine

from shared.parsing.amounts import find_amounts, is_rate, list_currencies, resolve_currency
from shared.parsing.dates import find_dates
from shared.parsing.durations import Duration, find_durations
from shared.parsing.text import find_quote, split_sentences

SPELLERS = [RbnfEngine.for_language(language) for language in ("en", "es")]


@pytest.mark.parametrize(
    ("text", "amount", "currency"),
    [
        ("$1.5M", 1_500_000, "USD"),
        ("$1.125 million", 1_125_000, "USD"),
        ("£48k", 48_000, "GBP"),
        ("CHF 48'000.50", "48000.50", "CHF"),
        ("INR 12,50,000", 1_250_000, "INR"),
        ("INR 2 crore", 20_000_000, "INR"),
        ("48 500 PLN", 48_500, "PLN"),
        ("12\u202f480,00 €", 12_480, "EUR"),
        ("HK$48,000", 48_000, "HKD"),
        ("R$48.000,00", 48_000, "BRL"),
        ("$48,000 (CAD)", 48_000, "CAD"),
        ("$48,000, in Singapore dollars", 48_000, "SGD"),
        ("forty-eight thousand dollars", 48_000, "USD"),
        ("1,5 millones de euros", 1_500_000, "EUR"),
        ("dos mil millones de euros", 2_000_000_000, "EUR"),
        ("$12,480²", 12_480, "USD"),
        ("increased to\n$500", 500, "USD"),
        ("-$500", -500, "USD"),
        ("$5 WITH ALL TAXES", 5, "USD"),
        ("el precio del contrato es $5,000.00", 5000, None),
    ],
)
def test_an_amount_and_its_currency(text, amount, currency):
    (mention,) = find_amounts(text)
    assert (mention.value, resolve_currency(text, mention)) == (Decimal(amount), currency)


@pytest.mark.parametrize("text", ["$1.5Q", "$1,23,4", "1.2.3", "A123", "12:30", "3/4", "$.50"])
def test_text_that_is_partly_understood_is_not_a_number(text):
    assert list(find_amounts(text)) == []


@given(
    st.integers(100, 10**10),
    st.sampled_from(["en_US", "en_IN", "es_ES", "es_MX", "fr_FR", "de_CH"]),
    st.sampled_from(sorted(list_currencies())),
)
def test_any_currency_in_any_grouping(cents, locale, currency):
    amount = Decimal(cents) / 100
    text = format_currency(amount, currency, "¤¤ #,##0.00", locale, currency_digits=False)
    (mention,) = find_amounts(text)
    assert (mention.value, resolve_currency(text, mention)) == (amount, currency)


@given(st.integers(1, 10**9 - 1), st.sampled_from(SPELLERS))
def test_a_number_in_words(number, speller):
    assert [each.value for each in find_amounts(speller.format_number(number).text)] == [number]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("$4,000 monthly", True),
        ("$4,000 per quarter", True),
        ("520 € al mes", True),
        ("The total monthly rent is $1,500.", True),
        ("£26,400, invoiced annually", False),
    ],
)
def test_a_periodic_fee_is_a_rate(text, expected):
    assert is_rate(text, next(find_amounts(text))) == expected


@pytest.mark.parametrize(
    ("text", "months", "days"),
    [
        ("two years and six months", 30, 0),
        ("1.5 years", 18, 0),
        ("two and a half years", 30, 0),
        ("un año y medio", 18, 0),
        ("thirty-six (36) months", 36, 0),
        ("one hundred twenty days", 0, 120),
        ("dieciocho (18)\nmeses", 18, 0),
        ("the third anniversary", 36, 0),
        ("a 5-year term", 60, 0),
    ],
)
def test_a_duration(text, months, days):
    (mention,) = find_durations(text)
    assert (mention.value, mention.problem) == (Duration(months, days), "")
    assert Duration.parse_iso(mention.value.format_iso()) == mention.value


@pytest.mark.parametrize("text", ["two (3) years", "ten business days", "1.5 months"])
def test_a_duration_with_no_exact_length_has_a_problem(text):
    (mention,) = find_durations(text)
    assert mention.problem


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("el 1.º de marzo de 2027", [date(2027, 3, 1)]),
        ("del 1 de marzo al 30 de noviembre de 2027", [date(2027, 3, 1), date(2027, 11, 30)]),
        ("1 December to 3 January 2027", [date(2027, 1, 3)]),
        ("this 3rd day of April, 2025", [date(2025, 4, 3)]),
    ],
)
def test_a_date(text, expected):
    assert [*mention.readings for mention in find_dates(text)] == expected
    assert find_durations(text) == []


def test_a_quote_is_found_whatever_its_typography():
    text = "between O’Neill Oﬃce  Supply,\nInc. and Peña"
    span = find_quote(text, "O'NEILL office supply Inc.")
    assert text[span.start : span.end] == "O’Neill Oﬃce  Supply,\nInc."
    assert find_quote(text, "Pena")
    assert not find_quote(text, "Supp")


@given(st.text("aA.1 \n\t\f:", max_size=2000))
def test_sentences_cover_every_word_once(text):
    joined = "".join(text[span.start : span.end] for span in split_sentences(text))
    assert "".join(joined.split()) == "".join(text.split())


@pytest.mark.parametrize("abbreviation", ["i.e.", "e.g.", "Inc.", "No."])
def test_an_abbreviation_does_not_end_a_sentence(abbreviation):
    text = f"The effective date is the day of the installation, {abbreviation} May 9, 2026."
    assert len(list(split_sentences(text))) == 1
