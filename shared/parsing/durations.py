"""Find lengths of time, such as "two years and six months" or "dieciocho (18) meses"."""

import re
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Self

from dateutil.relativedelta import relativedelta

from shared.parsing.numbers import find_numbers
from shared.parsing.text import Mention, fold_text

# The months and the days in each unit.
UNITS = {
    **dict.fromkeys(["year", "ano", "anniversary"], (12, 0)),
    **dict.fromkeys(["month", "mes"], (1, 0)),
    **dict.fromkeys(["week", "semana"], (0, 7)),
    **dict.fromkeys(["day", "dia"], (0, 1)),
}
UNIT = re.compile(
    r"(?P<half>[\s-]+and[\s-]+(?:a|one)[\s-]half)?(?:st|nd|rd|th)?\)?[\s-]{0,9}"
    r"(?:(?P<working>business|working)\s+|(?:full|calendar|consecutive|contract)\s+)?"
    r"(?:year\s+(?=anniv))?(?P<unit>year|año|anniversary|month|mes|week|semana|day|d[ií]a)(?:e?s)?\b"
    r"(?P<late_half>\s+(?:and a half|y medi[oa]))?(?P<late_working>\s+h[aá]biles)?",
    re.IGNORECASE,
)


@dataclass(frozen=True, order=True)
class Duration:
    months: int = 0
    days: int = 0

    def add_to(self, day: date) -> date:
        try:
            return day + relativedelta(months=self.months, days=self.days)
        except OverflowError, ValueError:
            return date.max

    @classmethod
    def parse_iso(cls, text: str) -> Self | None:
        if not (match := re.fullmatch(r"P(?=\d)(?:(\d+)Y)?(?:(\d+)M)?(?:(\d+)D)?", text)):
            return None
        years, months, days = (int(count or 0) for count in match.groups())
        return cls(12 * years + months, days)

    def format_iso(self) -> str:
        return "P" + "".join(f"{count}{unit[0].upper()}" for count, unit in self._list_parts())

    def __str__(self) -> str:
        return " and ".join(f"{n} {unit}{'s' * (n != 1)}" for n, unit in self._list_parts())

    def _list_parts(self) -> list[tuple[int, str]]:
        parts = zip((*divmod(self.months, 12), self.days), ("year", "month", "day"), strict=True)
        return [part for part in parts if part[0]] or [(0, "day")]


def find_durations(text: str) -> list[Mention[Duration]]:
    mentions: list[Mention[Duration]] = []
    previous = None
    for number in find_numbers(text):
        start, problem, words, previous = number.start, "", previous, number
        unit = UNIT.match(text, number.end)
        is_day_of_month = unit and re.match(
            r"(?i)\s+of\s+(?!the|this|a\b)", text[unit.end() : unit.end() + 12]
        )
        if not unit or number.value > 3000 or (is_day_of_month and unit[0].lower().endswith("day")):
            continue
        if words and re.fullmatch(r"[\s-]*\(|/", text[words.end : start]):  # "two (2) years"
            start = words.start
            problem = "its two numbers differ" if words.value != number.value else ""
        count = number.value + (Decimal("0.5") if unit["half"] or unit["late_half"] else 0)
        months, days = (count * each for each in UNITS[fold_text(unit["unit"])])
        if unit["working"] or unit["late_working"] or months % 1 or days % 1:
            problem = "it is not a whole number of calendar days or months"
        duration = Duration(int(months), int(days))
        last = mentions[-1] if mentions else None
        is_continuation = last and re.fullmatch(r",?\s+(?:and\s+|y\s+)?", text[last.end : start])
        if last and is_continuation and duration < last.value and duration.months < 12:
            duration = Duration(last.value.months + int(months), last.value.days + int(days))
            start, problem = mentions.pop().start, problem or last.problem
        mentions.append(Mention(start, unit.end(), duration, problem))
    return mentions
