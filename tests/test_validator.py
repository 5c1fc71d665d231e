import json
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel, field_validator

from shared import FLIGHT_SCHEMA, validate_entry
from shared.validator import dump_entry, parse_entry
from tests.scripted import create_flight, format_future_date

CASES = (Path(__file__).parent / "data" / "bookings.jsonl").read_text("utf-8").splitlines()
ANYTHING = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.binary() | st.dates(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text() | st.integers(), inner),
    max_leaves=5,
)
PLAUSIBLE = st.sampled_from(["jfk", " NYC ", "Premium-Economy", "FIRST", "eur", 99, 412.5, None])


def get_canonical_entry(data, schema):
    entry, errors = parse_entry(data, schema)
    return entry and {k: v for k, v in dump_entry(entry).items() if v is not None}, errors


@pytest.mark.parametrize("line", CASES, ids=lambda line: json.loads(line)["why"])
def test_labelled_bookings(line):
    case = json.loads(line.replace("<in 30 days>", format_future_date(30)))
    valid, errors = validate_entry(case["entry"], FLIGHT_SCHEMA)
    assert valid == case["valid"] == (not errors)
    assert case.get("error_names", "") in " ".join(errors)


@pytest.mark.parametrize(
    "change",
    [
        {"price": True},
        {"price": "412"},
        {"price": float("nan")},
        {"price": 0},
        {"price": 10**5000},
        {"currency": "dollars"},
        {"currency": "ZZZ"},
        {"departure_date": 1_900_000_000},
        {"departure_date": format_future_date(30).replace("-", "")},
        {"departure_date": f"{format_future_date(30)}T00:00"},
        {"departure_date": format_future_date(-1)},
        {"departure_date": format_future_date(366)},
        {"origin": "NYC", "destination": "JFK"},
        {"origin": "ſfo"},
        {"cabin_class": "coach"},
    ],
    ids=lambda change: next(iter(change)),
)
def test_rejections_name_their_field(change):
    valid, errors = validate_entry(create_flight(**change), FLIGHT_SCHEMA)
    assert not valid
    assert next(iter(change)) in errors[0]


def test_today_and_a_fare_in_yen_are_valid():
    entry = create_flight(departure_date=format_future_date(0), price=180_000, currency="JPY")
    assert validate_entry(entry, FLIGHT_SCHEMA) == (True, [])


def test_spellings_with_one_meaning_become_canonical():
    entry, _ = get_canonical_entry(
        create_flight(origin="jfk", cabin_class="Premium Economy"), FLIGHT_SCHEMA
    )
    assert entry == create_flight(cabin_class="premium_economy")


def test_a_validator_that_raises_has_not_passed():
    class Broken(BaseModel):
        name: str

        @field_validator("name")
        @classmethod
        def raise_error(cls, name):
            raise RuntimeError

    assert validate_entry({"name": "x"}, Broken)[0] is False


@given(ANYTHING)
def test_never_raises(data):
    valid, errors = validate_entry(data, FLIGHT_SCHEMA)
    assert not valid
    assert errors


@given(st.sampled_from(list(FLIGHT_SCHEMA.model_fields)), PLAUSIBLE | ANYTHING)
def test_what_is_accepted_is_accepted_after_storage(field, value):
    entry, errors = get_canonical_entry(create_flight(**{field: value}), FLIGHT_SCHEMA)
    assert bool(errors) == (entry is None)
    if entry:
        assert get_canonical_entry(json.loads(json.dumps(entry)), FLIGHT_SCHEMA) == (entry, [])


def test_loads_neither_strands_nor_matplotlib():
    code = (
        "import sys; from shared import FLIGHT_SCHEMA, validate_entry;"
        "validate_entry({}, FLIGHT_SCHEMA); print({'strands', 'matplotlib'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
