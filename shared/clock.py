"""Today's date. A notebook in replay pins the date of its recording, so its flights stay valid."""

from contextvars import ContextVar, Token
from datetime import date

_pinned_date: ContextVar[date | None] = ContextVar("pinned_date", default=None)


def today() -> date:
    return _pinned_date.get() or date.today()


def pin(day: date | None) -> Token[date | None]:
    """Use `day` as today in the current context, or only inside a `with` block.

    None selects the system date.
    """
    return _pinned_date.set(day)
