"""The schemas of a flight booking and of a contract."""

import re
from datetime import date, timedelta
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    model_validator,
)

from shared import clock
from shared.flights.airports import get_airports
lazy from shared.flights.grounding import judge_trip
lazy from shared.parsing.amounts import list_currencies

Cabin = Literal["economy", "premium_economy", "business", "first"]
MAX_DAYS_AHEAD = 365  # airlines sell about a year of flights
MAX_PRICE = 50_000  # in dollars or a currency of like size
# Currencies with many units to the dollar, and the factor by which `MAX_PRICE` is raised.
PRICE_LIMIT_FACTORS = {
    **dict.fromkeys("ARS CLP COP CRC HUF IDR ISK JPY KRW KZT LKR NGN PKR PYG VND".split(), 20_000),
    **dict.fromkeys("CZK EGP INR KES MXN PHP RUB THB TRY TWD UAH ZAR".split(), 100),
    **dict.fromkeys("AED BRL CNY DKK HKD ILS MYR NOK PLN QAR RON SAR SEK".split(), 10),
}


def _validate_airport(code: str) -> str:
    if not (code.isascii() and get_airports(code.strip().upper())):
        raise ValueError("must be a real airport or city code, such as JFK or NYC")
    return code.strip().upper()


def _normalize_cabin(value: object) -> object:
    """Letter case, spaces and hyphens have one meaning. "Y" or "coach" would need a guess."""
    return re.sub(r"[\s-]+", "_", value.strip().lower()) if isinstance(value, str) else value


def _parse_iso_date(value: object) -> date:
    # By default, Pydantic also accepts a timestamp or a time of day.
    if type(value) is date:
        return value
    if not (isinstance(value, str) and re.fullmatch(r"\d{4}-\d\d-\d\d", value.strip())):
        raise ValueError("must be a date written as YYYY-MM-DD")
    try:
        return date.fromisoformat(value.strip())
    except ValueError:
        raise ValueError("must be a day that exists, written as YYYY-MM-DD") from None


def _validate_departure(day: date, info: ValidationInfo) -> date:
    today = (info.context or {}).get("today") or clock.today()
    last = today + timedelta(MAX_DAYS_AHEAD)
    if not today <= day <= last:
        raise ValueError(f"must be between {today} and {last}")
    return day


def _validate_currency(code: str) -> str:
    if not (code.isascii() and code.strip().upper() in list_currencies()):
        raise ValueError("must be a currency code, such as USD or EUR")
    return code.strip().upper()


AirportCode = Annotated[str, Field(strict=True), AfterValidator(_validate_airport)]
IsoDate = Annotated[date, BeforeValidator(_parse_iso_date)]
Number = Annotated[float, Field(strict=True, allow_inf_nan=False)]
Currency = Annotated[str, Field(strict=True), AfterValidator(_validate_currency)]


class FlightBooking(BaseModel):
    model_config = ConfigDict(extra="forbid")

    origin: AirportCode
    destination: AirportCode
    departure_date: Annotated[IsoDate, AfterValidator(_validate_departure)]
    cabin_class: Annotated[Cabin, BeforeValidator(_normalize_cabin)]
    price: Annotated[Number, Field(ge=1)] | None = None
    currency: Currency | None = None

    @model_validator(mode="after")
    def _validate_fields(self) -> Self:
        if get_airports(self.origin) & get_airports(self.destination):
            raise ValueError("origin and destination must be different places")
        limit = MAX_PRICE * PRICE_LIMIT_FACTORS.get(self.currency or "", 1)
        if self.price and self.price > limit:
            raise ValueError(f"price must be at most {limit:,}")
        return self

    @classmethod
    def judge_grounding(cls, entry: dict[str, Any], said: str) -> dict[str, bool]:
        """For a retry: the user may have said "Boston" for BOS, or "tomorrow" for a date."""
        return judge_trip(entry, said)


FLIGHT_SCHEMA = FlightBooking

ClauseKind = Literal["term", "termination", "payment", "liability", "governing law"]


class KeyClause(BaseModel):
    kind: ClauseKind
    quote: str


class Contract(BaseModel):
    """None means that the document does not state the field."""

    model_config = ConfigDict(extra="forbid")

    start_date: IsoDate | None = None
    end_date: IsoDate | None = None
    total_amount: Number | None = None
    currency: Currency | None = None
    parties: list[str] | None = None
    key_clauses: list[KeyClause | str] | None = None
