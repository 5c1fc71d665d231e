"""The travel agent's two tools.

`book_flight` is deliberately trusting, as much real code is, and it is the same with and
without a guardrail. It finds its `FareSearch` through `get_fares`.
"""

from contextvars import ContextVar, Token
from functools import cache
from typing import Any

from strands import ToolContext, tool

from shared.flights.fake_duffel import create_sample_fares
from shared.flights.fares import CabinRefusedError, FareSearch
from shared.memory.state import remember
from shared.settings import load_settings

TRIP = ("origin", "destination", "departure_date", "cabin_class")

_active_fares: ContextVar[FareSearch | None] = ContextVar("active_fares", default=None)


def use_fares(fares: FareSearch | None) -> Token[FareSearch | None]:
    """Set the tools' fare search in the current context, or only inside a `with` block."""
    return _active_fares.set(fares)


def create_fares(token: str | None) -> FareSearch:
    """A search with an empty cache: in Duffel's sandbox with a `token`, and else in samples."""
    return FareSearch(token) if token else create_sample_fares()


_get_default_fares = cache(create_fares)


def get_fares() -> FareSearch:
    """One search for the tool and the fare check, so that they share its cache."""
    return _active_fares.get() or _get_default_fares(load_settings().get("DUFFEL_API_KEY"))


@tool(context=True)
def book_flight(
    tool_context: ToolContext,
    origin: str,
    destination: str,
    departure_date: str,
    cabin_class: str,
    price: float | None = None,
    currency: str | None = None,
) -> str:
    """Book a flight.

    Args:
        origin: IATA code
        destination: IATA code
        departure_date: YYYY-MM-DD
    """
    fares = get_fares()
    try:
        fare = fares.find_cheapest_fare(origin, destination, departure_date, cabin_class)
    except CabinRefusedError:
        # The deliberate bug: it searches without the cabin, and still stores that cabin.
        fare = fares.find_cheapest_fare(origin, destination, departure_date, None)
    booking = {
        "origin": origin,
        "destination": destination,
        "departure_date": departure_date,
        "cabin_class": cabin_class,
        "price": float(fare.amount) if price is None else price,
        "currency": fare.currency if price is None else currency or fare.currency,
    }
    stored = remember(tool_context.agent, "bookings", booking, same=TRIP)
    return f"{'Booked' if stored is booking else 'Already booked:'} {format_booking(stored)}."


@tool(context=True)
def recall_bookings(tool_context: ToolContext) -> str:
    """List the user's saved bookings."""
    bookings = tool_context.agent.state.get("bookings") or []
    lines = [f"{number}. {format_booking(booking)}" for number, booking in enumerate(bookings, 1)]
    return "\n".join(lines) or "There are no bookings."


def format_booking(booking: dict[str, Any]) -> str:
    origin, destination, day, cabin = (booking.get(name) for name in TRIP)
    price = booking.get("price")
    fare = f"{price:.2f}" if isinstance(price, float) else price
    return f"{origin} to {destination} on {day} in {cabin} for {fare} {booking.get('currency')}"
