from datetime import date

import pytest

from shared import clock, fare_matches_duffel, follows_from_request

ENTRY = {
    "origin": "JFK",
    "destination": "MIA",
    "departure_date": "2027-03-03",
    "cabin_class": "economy",
}


@pytest.fixture(autouse=True)
def on_a_tuesday():
    clock.pin(date(2027, 1, 5))


@pytest.mark.parametrize(
    ("said", "change"),
    [
        ("New York to Miami on March 3, economy.", {}),
        ("new york to miami, 3rd of march, coach", {}),
        ("To Miami from NYC on 3 March 2027 in Economy", {}),
        ("jfk-mia 2027-03-03 economy", {}),
        ("JFK → MIA, March third, economy", {}),
        ("I'm in New York and want to visit Miami on 3/3. Economy is fine.", {}),
        ("New York to Miami on March 3. Economy, as it is a business trip.", {}),
        ("New York to Miami on March 3, not business but economy.", {}),
        ("De Nueva York a Miami el 3 de marzo, en turista.", {}),
        ("I leave from Vancouver, BC on March 3. I am going to Miami, economy.", {"origin": "YVR"}),
        ("New York to Miami on March 3, economy.\nThat all sounds good. I am on my way.", {}),
        ("New York to Miami on February 30 in economy.\nChange it to March 3.", {}),
        ("New York to Miami on March 3 in ultra class.\nfirst", {"cabin_class": "first"}),
        ("New York to Miami tomorrow in economy", {"departure_date": "2027-01-06"}),
        ("New York to Miami in two weeks, economy", {"departure_date": "2027-01-19"}),
        ("New York to Miami in a week, economy", {"departure_date": "2027-01-12"}),
        ("New York to Miami this Friday, economy", {"departure_date": "2027-01-08"}),
        ("New York to Miami on January 2, economy", {"departure_date": "2028-01-02"}),
        ("Miami to New York on March 1, back on March 3, economy", {}),
        ("Chicago O'Hare to São Paulo, March 3, economy", {"origin": "ORD", "destination": "GRU"}),
        ("Heathrow to Buenos Aires, March 3, economy", {"origin": "LHR", "destination": "EZE"}),
        ("Montreal to LA on March 3 in economy", {"origin": "YUL", "destination": "LAX"}),
    ],
)
def test_a_grounded_booking_passes(said, change):
    assert follows_from_request(ENTRY | change, said) == []


@pytest.mark.parametrize(
    ("said", "change", "field"),
    [
        ("New York to Miami on March 3, economy.", {"destination": "LHR"}, "destination"),
        ("Miami to New York on March 3, economy.", {}, "origin"),
        ("MIA-JFK March 3 economy", {}, "origin"),
        ("To Miami on March 3, economy.", {}, "origin"),
        ("New York to Bogota via Miami on March 3, economy.", {}, "destination"),
        ("London Gatwick to Miami on March 3, economy.", {"origin": "LHR"}, "origin"),
        ("Paris to Miami on March 3, economy.", {"origin": "PRX"}, "origin"),
        ("San Francisco to Miami on March 3, economy.", {"origin": "SAN"}, "origin"),
        ("New York to Miami on March 3 in economy.\nSorry, to Boston.", {}, "destination"),
        ("New York to Boston on March 3 in economy.\nSorry, to Miami.", {}, "destination"),
        ("New York to Miami on March 13, economy.", {}, "departure_date"),
        ("New York to Miami on February 31, economy.", {}, "departure_date"),
        ("New York to Miami on March 3, 2026, economy.", {}, "departure_date"),
        ("JFK to MIA on 03/04/2027, economy.", {"departure_date": "2027-03-04"}, "departure_date"),
        ("New York to Miami on March 1, back on March 3, economy", {}, "departure_date"),
        ("New York to Miami on March 3.", {}, "cabin_class"),
        ("New York to Miami on March 3 in premium economy.", {}, "cabin_class"),
        ("New York to Miami on March 3, anything but economy.", {}, "cabin_class"),
        ("New York to Miami on March 3, economy or business.", {}, "cabin_class"),
        ("New York to Miami on March 3, economy.\nNo, ultra class.", {}, "cabin_class"),
        ("My first trip: New York to Miami on March 3.", {"cabin_class": "first"}, "cabin_class"),
        ("New York to Miami on business, March 3.", {"cabin_class": "business"}, "cabin_class"),
    ],
)
def test_an_ungrounded_booking_is_rejected(said, change, field):
    assert field in [error.split()[0] for error in follows_from_request(ENTRY | change, said)]


def test_the_fare_and_currency_must_be_duffels(fares):
    fare = float(fares.find_cheapest_fare(*ENTRY.values()).amount)
    assert fare_matches_duffel(ENTRY, "") == fare_matches_duffel(ENTRY | {"price": fare}, "") == []
    assert "price" in fare_matches_duffel(ENTRY | {"price": fare - 0.01}, "")[0]
    assert "currency" in fare_matches_duffel(ENTRY | {"price": fare, "currency": "EUR"}, "")[0]
    assert len(fares.searches) == 1
