"""Find amounts of money and their currencies. The names and symbols come from Unicode's CLDR."""

import re
from collections.abc import Iterable, Iterator
from decimal import Decimal
from functools import cache

from babel import Locale
from babel.core import get_global
from babel.numbers import get_currency_name, get_territory_currencies

from shared.parsing.numbers import find_numbers
from shared.parsing.text import Mention, Span, collapse_whitespace, fold_text, is_spanish

# CLDR's English and Spanish data lack these, or give the bare word no currency.
EXTRA_SIGNS = {"S$": "SGD", "SG$": "SGD", "C$": "CAD", "AU$": "AUD", "U.S.$": "USD", "M.N": "MXN"}
EXTRA_NAMES = {"pounds": "GBP", "sterling": "GBP", "yen": "JPY", "rupees": "INR"}
SHARED_SIGN = r"\$|(?i:d[oó]ll?ar(?:e?s)?|pesos?)\b"  # many currencies use these
PERIOD = r"(?:month|year|annum|quarter|week|day|hour|mes|año|trimestre|semana|día|hora)"
PERIODIC = r"(?:(?:month|year|quarter|week|dai|hour)ly|annual(?:ly)?|(?:mensu|anu|trimestr)al\w*)"
RATE_AFTER = re.compile(rf"(?i)\W{{0,2}}(?:(?:per|each|an?|/|al|por|cada) ?{PERIOD}|{PERIODIC})\b")
RATE_BEFORE = re.compile(rf"(?i)\b{PERIODIC}(?::? [^\W\d]+){{0,3}}:? ?\S{{0,3}}$")


@cache
def list_currencies() -> frozenset[str]:
    """The ISO 4217 codes of the currencies that are legal tender today."""
    territories = get_global("territory_currencies")
    return frozenset([*get_territory_currencies(territory) for territory in territories])


def find_amounts(text: str) -> Iterator[Mention[Decimal]]:
    """Every number that is fully understood, with its sign and currency sign inside the span."""
    sign_before, sign_after = _compile_signs()
    for number in find_numbers(text):
        start, end, value = number.start, number.end, number.value
        before = sign_before.search(text, max(0, start - 12), start)
        after = sign_after.match(text, end)
        start, end = before.start() if before else start, after.end() if after else end
        # Part of a date, a time, an identifier or an unknown suffix.
        if re.search(r"(?:[\w/]|\d[:-]|(?<!\w)\.)\Z", text[max(0, start - 2) : start]):
            continue
        if re.match(r"[^\W²³¹]|[/:-]\d", text[end : end + 2]):
            continue
        if (
            re.search(r"(?<!\S)[-−]\Z", text[max(0, start - 2) : start])
            or "-" in (before or [""])[0]
        ):
            start, value = start - (text[start - 1 : start] in "-−" and start > 0), -value
        yield Mention(start, end, value)


def has_currency_sign(text: str, amount: Span) -> bool:
    written = text[amount.start : amount.end]
    return bool(re.search(SHARED_SIGN, written) or find_currencies(written))


def is_rate(text: str, amount: Span) -> bool:
    """Whether the amount is charged per period."""
    before = collapse_whitespace(text[max(0, amount.start - 60) : amount.start])
    after = collapse_whitespace(text[amount.end : amount.end + 40])
    return bool(RATE_AFTER.match(after) or RATE_BEFORE.search(before))


def resolve_currency(text: str, amount: Span) -> str | None:
    """None if `text` does not settle it. A bare $ in English text that names no other is USD."""
    written = text[amount.start : amount.end]
    following = re.match(r" ?\([^)]*\)|[^\d.,;\n]*", text[amount.end : amount.end + 80])
    for scope in (written + (following[0] if following else ""), written):
        if len(codes := find_currencies(scope)) == 1:
            return codes.pop()
    has_sign = re.search(SHARED_SIGN, written)
    named = find_currencies(text)
    if has_sign:
        named = {code for code in named if re.search(SHARED_SIGN, get_currency_name(code, 1, "en"))}
    if named:
        return named.pop() if len(named) == 1 else None
    return "USD" if has_sign and not is_spanish(text) and "peso" not in text.lower() else None


def find_currencies(text: str) -> set[str]:
    sign_pattern, name_pattern = _compile_currencies()
    signs = {_list_signs()[before or after] for before, after in sign_pattern.findall(text)}
    names = name_pattern.findall(collapse_whitespace(fold_text(text)))
    return signs | {_list_names()[name] for name in names}


@cache
def _compile_currencies() -> tuple[re.Pattern[str], re.Pattern[str]]:
    # A code needs a number or "in" beside it, because ALL, TOP and others are words too.
    sign = _join_alternatives(_list_signs())
    before_number = rf"(?<![A-Za-z])({sign}) ?\$?\d"
    after_number = rf"(?:\d ?\(?|\b[ie]n )({sign})(?![A-Za-z]| [A-Z]{{2}})"
    name = _join_alternatives(_list_names())
    return re.compile(f"{before_number}|{after_number}"), re.compile(rf"\b(?:{name})\b")


def _join_alternatives(words: Iterable[str]) -> str:
    return "|".join(map(re.escape, sorted(words, key=len, reverse=True)))


@cache
def _list_signs() -> dict[str, str]:
    symbols = {
        symbol: code
        for language in ("es", "en")
        for code, symbol in Locale(language).currency_symbols.items()
        if code in list_currencies() and symbol != "$"
    }
    return symbols | EXTRA_SIGNS | {code: code for code in list_currencies()}


@cache
def _list_names() -> dict[str, str]:
    names = {
        fold_text(get_currency_name(code, count, language)): code
        for code in sorted(list_currencies())
        for language in ("en", "es")
        for count in (1, 2)
    }
    # One word, such as "real" or "sol", is too often something else.
    names = {name: code for name, code in names.items() if " " in name or code == "EUR"}
    names |= {"u.s. dollars": "USD", "united states dollars": "USD"}
    funds = {n.replace("dollars", "funds"): c for n, c in names.items() if n.endswith(" dollars")}
    return names | funds | EXTRA_NAMES


@cache
def _compile_signs() -> tuple[re.Pattern[str], re.Pattern[str]]:
    signs = _join_alternatives(_list_signs())
    names = "|".join(["euros?", *EXTRA_NAMES])
    return (
        re.compile(rf"(?:(?<![A-Za-z])(?:{signs}) ?\$?|[A-Z]{{0,2}}\$)[ \n]{{0,3}}-?\Z"),
        re.compile(rf"(?: de)?\s?(?:{signs}|{SHARED_SIGN}|(?i:{names}))(?![A-Za-z]| ?[\d$])"),
    )
