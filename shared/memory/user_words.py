"""What the user has said: their own messages, and each read-back that they accepted."""

import hashlib
import re
from collections.abc import Container, Iterable
from decimal import Decimal
from typing import Any, Self

from strands.types.content import Message, Messages

from shared import clock
from shared.memory import history
from shared.parsing.amounts import find_amounts
from shared.parsing.dates import find_dates
from shared.parsing.text import find_quote, fold_text

AGREEMENT = re.compile(
    r"\b(?:y(?:es|ep|up|eah?)|ok(?:ay)?|sure|correct\w*|right|confirm\w*|exact\w*|perfect\w*|good"
    r"|great|fine|works|wonderful|go ahead|si|vale|claro|de acuerdo|adelante)\b"
)
RESERVATION = re.compile(
    r"\b(?:no|nope|not|never|but|except|instead|actually|wait|wrong|change|cancel|pero|espera)\b"
    r"|n['’]t\b|\?"
)


class Said(str):
    """One line for each message. `confirmed` has the index of each line that is a read-back."""

    confirmed: frozenset[int]

    def __new__(cls, lines: Iterable[str] = (), confirmed: Iterable[int] = ()) -> Self:
        said = super().__new__(cls, lines if isinstance(lines, str) else "\n".join(lines))
        said.confirmed = frozenset(confirmed)
        return said


class Unconfirmed(str):
    """A check's error for a value that may be right, which the user's confirmation can settle."""


def mark_user_text(message: Message, is_from_user: bool) -> None:
    """Digests, because a plugin may later add a block to the user's own message."""
    texts = [block["text"] for block in message["content"] if "text" in block]
    if texts and message["role"] == "user":
        digests = [*map(_hash_text, texts)] if is_from_user else []
        history.set_marker(message, history.USER_BLOCKS_KEY, digests)


def get_user_text(message: Message) -> str:
    """A message with no marker comes from `Agent(messages=…)` or an older session, and counts."""
    digests = history.get_marker(message, history.USER_BLOCKS_KEY)
    if message["role"] != "user" or (digests is None and history.is_direct_call(message)):
        return ""
    texts = [block["text"] for block in message["content"] if "text" in block]
    own = [text for text in texts if digests is None or _hash_text(text) in digests]
    return " ".join(" ".join(own).split())


def collect_said(messages: Messages, write_tools: Container[str]) -> Said:
    """Since the last write: a cabin that was named for one booking says nothing about the next."""
    turns = history.split_turns(messages)
    outcomes = [history.get_outcome(turn, write_tools) for turn in turns[:-1]]
    first = max((index + 1 for index, each in enumerate(outcomes) if each == "saved"), default=0)
    # Trimming keeps the first message, and may have removed a write that followed it.
    gaps = [index for index, turn in enumerate(turns) if history.has_trimming_gap(turn)]
    first = max([first, *(min(index + 1, len(turns) - 1) for index in gaps)])
    lines: list[str] = []
    confirmed = []
    for index in range(first, len(turns)):
        text, question = get_user_text(turns[index][0]), turns[index - 1][-1]
        read_back = " ".join(history.get_text(question).split())
        # "Great, thanks" after a write accepts its report, and asks for nothing.
        is_question = index > first or read_back.endswith("?")
        if index and question["role"] == "assistant" and is_question and is_agreement(text):
            confirmed.append(len(lines))
            lines.append(read_back)
        lines += [text] if text else []
    return Said(lines, confirmed)


def is_agreement(reply: str) -> bool:
    """Judged on the first sentence, since "Yes. Is it refundable?" still agrees."""
    sentence = re.split(r"(?<=[.!;])\s|, (?=wh|how|can\b|is\b|do)", fold_text(reply), maxsplit=1)[0]
    opening = " ".join(sentence.split()[:6])
    return bool(AGREEMENT.search(opening)) and not RESERVATION.search(sentence)


def is_mentioned(value: Any, said: str) -> bool:
    """Whether `said` holds a JSON value, in any spelling that code can parse."""
    match value:
        case list():
            return all(is_mentioned(each, said) for each in value)
        case dict():
            return all(is_mentioned(each, said) for each in value.values() if each is not None)
        case int() | float() if not isinstance(value, bool):
            return any(each.value == Decimal(str(value)) for each in find_amounts(said))
        case str() if re.fullmatch(r"\d{4}-\d\d-\d\d", value):
            mentions = find_dates(said, coming_after=clock.today())
            return any([*map(str, each.readings)] == [value] for each in mentions)
    return find_quote(said, str(value)) is not None


def _hash_text(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]
