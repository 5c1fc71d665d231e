"""Grounding checks: a booking must match the request and the fare."""

import re
from collections.abc import Callable, Iterable
from datetime import date
from typing import Any

from shared.duffel_tools import TRIP, get_fares
from shared.flights.itinerary import find_route_claims
from shared.flights.mentions import Claim, find_cabin_claims, find_date_claims
from shared.memory.user_words import Unconfirmed

DECLINED = re.compile(r"(?i)(?:\bnot|n['’]t|\bno(?: l[oa])?) (?:book|reserv)")


def follows_from_request(entry: dict[str, Any], said: str) -> list[str]:
    """The airports, the date and the cabin must be in `said`, with no value that competes."""
    if DECLINED.search(said.rpartition("\n")[2]):
        return [Unconfirmed("the user said not to book")]
    ungrounded = [
        field for field, is_grounded in judge_trip(entry, said).items() if not is_grounded
    ]
    return [
        Unconfirmed(f"{field} {entry[field]} does not follow from the request")
        for field in ungrounded
    ]


def judge_trip(entry: dict[str, Any], said: str) -> dict[str, bool]:
    """For each field of the trip, whether `said` supports the value in `entry`."""
    lines, confirmed = said.splitlines(), getattr(said, "confirmed", ())
    origin, destination, day = (
        entry["origin"],
        entry["destination"],
        date.fromisoformat(entry["departure_date"]),
    )

    def is_grounded_in(value: Any, claims: Iterable[list[Claim]]) -> bool:
        return _is_settled(value, list(claims), confirmed.__contains__)

    def judge_route(first: str, second: str) -> list[bool]:
        return list(
            map(
                is_grounded_in,
                (first, second),
                find_route_claims(lines, first, second),
                strict=True,
            )
        )

    outbound, inbound = zip(*map(find_date_claims, lines or [""]), strict=True)
    # The inbound leg of a round trip has the origin and destination swapped.
    is_return = (
        any(outbound) and is_grounded_in(day, inbound) and all(judge_route(destination, origin))
    )
    has_origin, has_destination = judge_route(origin, destination)
    return {
        "origin": is_return or has_origin,
        "destination": is_return or has_destination,
        "departure_date": is_return or is_grounded_in(day, outbound if any(outbound) else inbound),
        "cabin_class": is_grounded_in(entry["cabin_class"], map(find_cabin_claims, lines)),
    }


def _is_settled(value: Any, claims: list[list[Claim]], is_read_back: Callable[[int], bool]) -> bool:
    """Some claim supports `value`, and none conflicts. A read-back overrides all before it."""
    is_supported = False
    for index in reversed(range(len(claims))):
        # An impossible value, such as 30 February, competes only until it is replaced.
        current = [each for each in claims[index] if not (each.is_invalid and is_supported)]
        if not all(each.allows(value) for each in current):
            return False
        is_supported_here = any(value in each.values for each in current)
        if is_supported_here and is_read_back(index):
            return True
        is_supported |= is_supported_here
    return is_supported


def fare_matches_duffel(entry: dict[str, Any], said: str) -> list[str]:
    """Put this last: it spends a search, which `book_flight` then gets from the cache."""
    fare = get_fares().find_cheapest_fare(*(entry[field] for field in TRIP))
    errors = []
    if entry.get("price") not in (None, float(fare.amount)):
        errors.append(f"price must be the fare, {fare.amount}, not {entry['price']:.2f}")
    if entry.get("currency") not in (None, fare.currency):
        errors.append(f"currency must be the fare's, {fare.currency}, not {entry['currency']}")
    return errors
