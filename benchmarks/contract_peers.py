"""Other ways to extract fields, with the same model and constrained output."""

import calendar
import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from typing import Annotated, Any, Self

import instructor
from instructor.core import InstructorRetryException
from openai.types.chat import ChatCompletion
from pydantic import BaseModel, Field, model_validator
from rapidfuzz import fuzz, utils
from strands.models import Model
from strands.types.content import Messages

from shared.classroom.reflection.ablation import Outcome
from shared.models.completion import complete
from shared.token_meter import Call

ROUNDS = 3
DOCUMENT_TOKENS = 6_800  # the context of 8,192, less the prompt, two repairs and a reply
SYSTEM = "You extract fields from contracts, and reply in JSON."

type IsoDate = Annotated[str, Field(pattern=r"^(19|20)[0-9]{2}-(0[1-9]|1[0-2])-[0-3][0-9]$")]


# Each set has a schema and a prompt of its own, which tell the peers more about the documents
# than ours is told.
class Order(BaseModel):
    start_date: IsoDate
    end_date: IsoDate
    total_amount: float
    parties: list[str] = Field(min_length=1, max_length=3)


class Agreement(BaseModel):
    start_date: IsoDate
    end_date: IsoDate | None
    parties: list[str] = Field(min_length=2, max_length=3)


class Nda(BaseModel):
    effective_date: IsoDate | None
    jurisdiction: str | None
    parties: list[str] = Field(min_length=1, max_length=3)


NDA_FIELDS = """Extract these fields from the agreement above, as JSON.
- effective_date: the date on which it takes effect, as YYYY-MM-DD, or null
- jurisdiction: the state or country whose law governs, or null
- parties: the full names of the parties"""
ORDER_FIELDS = """Extract these fields from the advertising order above, as JSON. \
Its dates are month/day/year.
- start_date: the first day of the flight, as YYYY-MM-DD
- end_date: the last day of the flight, as YYYY-MM-DD
- total_amount: the gross total
- parties: the name of the advertiser"""
AGREEMENT_FIELDS = """Extract these fields from the contract above, as JSON.
- start_date: its effective date, as YYYY-MM-DD
- end_date: the day its first term ends, as YYYY-MM-DD. If only a length is given, add it to the \
start date. If it runs until it is terminated, use null.
- parties: the full names of the two contracting parties"""
SETS: dict[str, tuple[str, type[BaseModel]]] = {
    "orders": (ORDER_FIELDS, Order),
    "commercial": (AGREEMENT_FIELDS, Agreement),
    "nda": (NDA_FIELDS, Nda),
}


@dataclass(frozen=True)
class Task:
    text: str
    fields: str
    schema: type[BaseModel]

    @property
    def prompt(self) -> str:
        return f"<contract>\n{self.text}\n</contract>\n\n{self.fields}"


def compact_text(source: str) -> str:
    return re.sub(r"\s*\n\s*", "\n", re.sub(r"[^\S\n]+", " ", source)).strip()


def truncate_text(text: str, count_tokens: Callable[[str], int]) -> str:
    while (tokens := count_tokens(text)) > DOCUMENT_TOKENS:
        text = text[: len(text) * DOCUMENT_TOKENS // tokens - 1]
    return text


def run_one_pass(model: Model, task: Task) -> Outcome:
    reply = complete(model, SYSTEM, task.prompt, task.schema)
    return _build_outcome(reply.text, True, [reply.call])


def run_instructor(model: Model, task: Task) -> Outcome:
    replies = []

    class Checked(task.schema):  # type: ignore[name-defined, misc]
        @model_validator(mode="after")
        def validate_support(self) -> Self:
            if faults := _list_errors(self.model_dump(), task.text):
                raise ValueError(" ".join(faults))
            return self

    def create_completion(messages: list[dict[str, str]], **options: Any) -> ChatCompletion:
        system = "\n".join(m["content"] for m in messages if m["role"] == "system")
        turns = [(m["role"], m["content"]) for m in messages if m["role"] != "system"]
        replies.append(complete(model, system, _build_messages(turns), task.schema))
        message = {"role": "assistant", "content": replies[-1].text}
        choice = {"index": 0, "finish_reason": "stop", "message": message}
        return ChatCompletion.model_validate(
            {"id": "", "created": 0, "model": "", "object": "chat.completion", "choices": [choice]}
        )

    patched: Any = instructor.patch(create=create_completion, mode=instructor.Mode.JSON_SCHEMA)
    opening = [{"role": "system", "content": SYSTEM}, {"role": "user", "content": task.prompt}]
    try:
        patched(response_model=Checked, messages=opening, max_retries=ROUNDS - 1)
        approved = True
    except InstructorRetryException:
        approved = False
    return _build_outcome(replies[-1].text, approved, [reply.call for reply in replies])


def _list_errors(draft: dict[str, Any], text: str) -> list[str]:
    """The validators that a careful developer would write: real values, found in the source."""
    if not draft:
        return ["The reply is not JSON."]
    try:
        days = draft.get("start_date") or draft.get("effective_date"), draft.get("end_date")
        start, end = (date.fromisoformat(day) if day else None for day in days)
    except ValueError:
        return ["A date is not a real day."]
    faults = []
    if start and not _has_date(start, text):
        faults.append(f"The date {start} is not in the contract.")
    if start and end and end < start:
        faults.append("end_date is before start_date.")
    numbers = {float(n.replace(",", "")) for n in re.findall(r"\d[\d,]*(?:\.\d+)?", text)}
    if "total_amount" in draft and draft["total_amount"] not in numbers:
        faults.append(f"total_amount {draft['total_amount']} is not in the contract.")
    for name in draft["parties"] or ["(none)"]:
        if fuzz.partial_ratio(name, text, processor=utils.default_process) < 90:
            faults.append(f"The party {name} is not in the contract.")
    return faults


def _has_date(day: date, text: str) -> bool:
    d, m, y = f"0?{day.day}", f"0?{day.month}", f"(?:{day.year // 100})?{day:%y}"
    month, gap = f"{calendar.month_abbr[day.month]}[a-z]*", r"(?:st|nd|rd|th|day|of|\W)*"
    spellings = [f"{m}[/.-]{d}[/.-]{y}", f"{d}[/.-]{m}[/.-]{y}", day.isoformat()]
    spellings += [gap.join([month, d, y]), gap.join([d, month, y])]
    return bool(re.search(rf"(?<!\d)(?:{'|'.join(spellings)})(?!\d)", text, re.IGNORECASE))


def _build_messages(turns: list[tuple[str, str]]) -> Messages:
    return [
        {"role": "user" if role == "user" else "assistant", "content": [{"text": text}]}
        for role, text in turns
    ]


def _parse_reply(text: str) -> dict[str, Any]:
    try:
        return dict(json.loads(text))
    except ValueError:
        return {}


def _build_outcome(text: str, approved: bool, calls: list[Call]) -> Outcome:
    values = _parse_reply(text)
    return Outcome(values, set(values) if approved else set(), calls)
