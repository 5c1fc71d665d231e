"""What one message says about a flight's cabin and date, in English or Spanish."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

from babel.dates import get_day_names
from dateutil.relativedelta import relativedelta

from shared import clock
from shared.parsing.dates import find_dates
from shared.parsing.durations import find_durations
from shared.parsing.text import fold_text

NEGATION_PREFIX = re.compile(
    r"(?:\b(?:not|no|never|instead of|rather than|anything but|except|avoid|afford|via)|n['’]t)"
    r"(?: (?:in|on|to|from|the|want|fly|book|do|quiero|en|el))* $",
    re.IGNORECASE,
)
# "First" and "business" are ordinary words, so each needs the position of a cabin.
CABIN_END = r"(?= ?[.,!?;)]| (?:on|from|for|please|then|instead|is fine|seat|ticket)|$)"
CABIN_WORDS = {
    "premium_economy": r"premium[\s_-]+(?:economy|coach)|(?:turista|economica) premium",
    "economy": r"(?:economy|coach|main cabin|turista|economica)(?![\s-]+(?:plus|comfort|extra))",
    "business": rf"business[\s-](?:class|cabin)|(?<!on )(?<!for )business{CABIN_END}|ejecutiva",
    "first": r"(?:first|1st)[\s-](?:class|cabin)|primera clase|en primera"
    rf"|(?:^|(?<=[,:=] )|(?<=in )|(?<=it )|(?<=fly )|(?<=to )|(?<=class )|(?<=en ))"
    rf"first{CABIN_END}",
    "unknown": r"(?!(?:same|the|that|any|which|cabin|seat\w*)\b)\w+ class",
}
CABIN = re.compile("|".join(rf"\b(?P<{name}>{words})\b" for name, words in CABIN_WORDS.items()))
WEEKDAYS = {
    fold_text(name): index
    for locale in ("en", "es")
    for index, name in get_day_names(locale=locale).items()
}
DAY_OFFSETS = {"day after tomorrow": 2, "tomorrow": 1, "today": 0, "tonight": 0}
DAY_OFFSETS |= {"pasado manana": 2, "manana": 1, "hoy": 0}
RELATIVE_DAY = re.compile(
    rf"(?<!\bla )\b(?P<near>{'|'.join(DAY_OFFSETS)})\b|\b(?P<weekday>{'|'.join(WEEKDAYS)})\b"
    r"|\b(?:(?P<ordinal>\d\d?)(?:st|nd|rd|th)\b(?![\s-]class)|el (?:dia )?(?P<number>\d\d?)\b)"
)
RETURN_PREFIX = re.compile(r"\b(?:return\w*|back|until|vuelta|regreso)\b[^,.;]{0,40}$")


@dataclass(frozen=True)
class Claim:
    """`values` are what the words mean. `is_compatible` accepts others that they do not exclude."""

    values: Collection[Any] = ()
    is_compatible: Callable[[Any], bool] = lambda value: False
    is_invalid: bool = False

    def allows(self, value: Any) -> bool:
        return value in self.values or self.is_compatible(value)


def create_claim(values: Collection[Any], text_before: str, **options: Any) -> Claim:
    """After a negation, the claim excludes `values` and allows any other."""
    if NEGATION_PREFIX.search(text_before[-60:]):
        return Claim((), lambda value: value not in values)
    return Claim(values, **options)


def find_cabin_claims(line: str) -> list[Claim]:
    text = fold_text(line)
    mentions = list(CABIN.finditer(text))
    if valid := [each for each in mentions if each.lastgroup != "unknown"]:
        return [create_claim({each.lastgroup}, text[: each.start()][-60:]) for each in valid]
    return [Claim(is_invalid=True) for _ in mentions]


def find_date_claims(line: str) -> tuple[list[Claim], list[Claim]]:
    """The claims about the outbound date, and those about the inbound date."""
    text, today = re.sub(r"\ba (?=week|month)", "1 ", fold_text(line)), clock.today()
    found: list[tuple[int, set[date], dict[str, Any]]] = []
    for mention in find_dates(text, coming_after=today):
        coming = {day for day in mention.readings if day >= today}
        is_single = len(coming) == 1  # 03/04 would need a guess
        found.append((mention.start, coming if is_single else set(), {"is_invalid": not is_single}))
        text = f"{text[: mention.start]:#<{mention.end}}{text[mention.end :]}"
    offsets = find_durations(text)
    for each in offsets:
        if text[: each.start].endswith(("in ", "dentro de ")) or text[each.end :].startswith(
            " from now"
        ):
            found.append((each.start, {each.value.add_to(today)}, {}))
    for match in RELATIVE_DAY.finditer(text):
        days, is_compatible = _resolve_relative_day(match, today)
        for each in offsets:
            if text[each.end : match.start()] == " from ":  # "a week from Monday"
                days = set(map(each.value.add_to, days))
        found.append((match.start(), days, {"is_compatible": is_compatible}))
    outbound: list[Claim] = []
    inbound: list[Claim] = []
    for start, days, options in found:
        before = text[max(0, start - 60) : start]
        (inbound if RETURN_PREFIX.search(before) else outbound).append(
            create_claim(days, before, **options)
        )
    return outbound, inbound


def _resolve_relative_day(
    match: re.Match[str], today: date
) -> tuple[set[date], Callable[[date], bool]]:
    """The dates that `match` means alone, and a predicate for the dates that it allows."""
    if match["near"]:
        return {today + timedelta(DAY_OFFSETS[match["near"]])}, lambda day: False
    if match["weekday"]:
        index = WEEKDAYS[match["weekday"]]
        coming = today + timedelta((index - today.weekday() - 1) % 7 + 1)
        next_week = today + timedelta(7 - today.weekday() + index)
        if "next week" in match.string or "proxima semana" in match.string:
            coming = next_week
        # "Next Friday" on a Tuesday has two readings, so alone it settles neither.
        is_ambiguous = match.string[: match.start()].endswith("next ") and coming != next_week
        return set() if is_ambiguous else {coming}, lambda day: day.weekday() == index
    number = int(match["ordinal"] or match["number"])
    months = int(number < today.day or "next month" in match.string)
    nearest = today + relativedelta(months=months, day=max(1, number))
    return {nearest} if nearest.day == number else set(), lambda day: day.day == number
