"""Fare searches through Duffel's client. Nothing here ever creates an order."""

import time
from dataclasses import dataclass, field
from datetime import UTC, datetime
from decimal import Decimal
from email.utils import parsedate_to_datetime
from typing import Any

import requests
from duffel_api.http_client import ApiError, HttpClient
from pydantic import BaseModel, Field

from shared.errors import FareError, LabError
from shared.settings import load_settings

DUFFEL_URL = "https://api.duffel.com"
TIMEOUT_SECONDS = 30
CACHE_SECONDS = 600  # offers expire, so an old fare is searched again
MAX_RETRY_DELAY_SECONDS = 5
CA_BUNDLE_HINT = "Set REQUESTS_CA_BUNDLE to the file of your network's CA certificates."


class CabinRefusedError(FareError):
    """Duffel does not know the cabin."""


class Fare(BaseModel):
    amount: Decimal = Field(validation_alias="total_amount", gt=0)
    currency: str = Field(validation_alias="total_currency")


@dataclass(frozen=True)
class Search:
    origin: str
    destination: str
    departure_date: str
    cabin_class: str | None


@dataclass
class FareSearch:
    """Finds the cheapest offer. `searches` lists the requests that were really sent."""

    token: str = field(repr=False)
    url: str = DUFFEL_URL
    searches: list[Search] = field(default_factory=list)
    _cache: dict[Search, tuple[float, Fare]] = field(default_factory=dict, repr=False)

    def __post_init__(self) -> None:
        if not self.token.startswith("duffel_test_"):
            raise LabError(
                "DUFFEL_API_KEY is not a test token. Use one that starts with duffel_test_, "
                "or remove it to get sample fares."
            )

    def find_cheapest_fare(
        self, origin: str, destination: str, day: str, cabin: str | None
    ) -> Fare:
        search = Search(origin, destination, day, cabin)
        expires, fare = self._cache.get(search, (0.0, None))
        if fare is None or time.monotonic() > expires:
            fare = find_cheapest_offer(self._send_request(search), cabin)
            self._cache[search] = (time.monotonic() + CACHE_SECONDS, fare)
        return fare

    def _send_request(self, search: Search, retry: bool = True) -> Any:
        # The client's own offer builder cannot parse version 2, and version 1 is switched off.
        client = HttpClient(self.token, self.url, api_version="v2", timeout=TIMEOUT_SECONDS)
        # The client calls Session.send, which does not read these settings as requests.post does.
        settings = load_settings()
        bundle = settings.get("REQUESTS_CA_BUNDLE") or settings.get("CURL_CA_BUNDLE")
        client.http_session.verify = bundle or True
        leg = {key: getattr(search, key) for key in ("origin", "destination", "departure_date")}
        cabin = {} if search.cabin_class is None else {"cabin_class": search.cabin_class}
        self.searches.append(search)
        try:
            return client.do_post(
                "/air/offer_requests",
                query_params={"return_offers": "true", "supplier_timeout": 15000},
                body={"data": {"slices": [leg], "passengers": [{"type": "adult"}], **cabin}},
            )
        except ApiError as error:
            delay = _get_retry_delay(error)
            if retry and delay is not None and delay <= MAX_RETRY_DELAY_SECONDS:
                time.sleep(delay)
                return self._send_request(search, retry=False)
            raise _convert_error(error, delay) from None
        except requests.Timeout:
            raise FareError(f"Duffel did not answer in {TIMEOUT_SECONDS} s. Try again.") from None
        except requests.exceptions.SSLError:
            raise FareError(f"Duffel's certificate is not trusted. {CA_BUNDLE_HINT}") from None
        except requests.ConnectionError:
            raise FareError(
                "Duffel cannot be reached. Check the network, or remove DUFFEL_API_KEY."
            ) from None
        except Exception as error:  # the client raises a bare Exception for an HTML page
            if type(error) is OSError:  # requests found no file at `bundle`
                raise FareError(f"{error}. {CA_BUNDLE_HINT}") from None
            raise FareError("Duffel sent an error page. Try again later.") from None
        finally:
            client.http_session.close()


def find_cheapest_offer(reply: Any, cabin: str | None) -> Fare:
    """Offers come in no order, and some are in another cabin than the one asked for."""
    try:
        offers = [o for o in reply["data"]["offers"] if cabin is None or _list_cabins(o) == {cabin}]
        fares = [Fare.model_validate(offer) for offer in offers]
    except KeyError, TypeError, ValueError:
        raise FareError("Duffel's reply cannot be read. Try again later.") from None
    if not fares:
        raise FareError("Duffel has no offer for that flight. Try another day, route or cabin.")
    return min(fares, key=lambda fare: fare.amount)


def _list_cabins(offer: Any) -> set[str]:
    segments = [*leg["segments"] for leg in offer["slices"]]
    return {seat["cabin_class"] for segment in segments for seat in segment["passengers"]}


def _get_retry_delay(error: Any) -> float | None:
    """The seconds before a retry, or None if `error` is not transient."""
    if error.meta.get("status") != 429:
        return 1 if error.meta.get("status") in (503, 504) else None
    try:
        reset = parsedate_to_datetime(error.headers["ratelimit-reset"])  # a date, not seconds
        return max(0.0, (reset - datetime.now(UTC)).total_seconds())
    except KeyError, TypeError, ValueError:
        return 60


def _convert_error(error: Any, delay: float | None) -> FareError:
    match error.meta.get("status"):
        case 401 | 403:
            return FareError("Duffel refused the token. Check DUFFEL_API_KEY in .env.")
        case 422 if "cabin_class" in str(error.errors):
            return CabinRefusedError("Duffel has no such cabin. Choose another.")
        case 422:
            return FareError(f"Duffel refused the search ({error.message}). Correct the request.")
        case 429:
            return FareError(
                f"Duffel's rate limit is reached. Wait {delay:.0f} s, and use a token of your own."
            )
        case status:
            return FareError(f"Duffel failed with status {status}. Try again later.")
