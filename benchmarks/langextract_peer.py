"""LangExtract on the local model. It returns spans, which our own parsers convert to values."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import date
from decimal import Decimal
from typing import Annotated, Any

import langextract
from langextract.core.base_model import BaseLanguageModel
from langextract.core.data import ExampleData, Extraction
from langextract.core.types import ScoredOutput
from langextract.prompt_validation import PromptValidationLevel
from pydantic import BaseModel, Field, create_model
from strands.models import Model

from shared.classroom.reflection.ablation import Outcome
from shared.extraction.evidence import find_mentions, format_value
from shared.models.completion import complete
from shared.token_meter import Call

CHUNK_CHARACTERS = 4000  # its default of 1,000 repeats the prompt four times as often
INSTRUCTION = (
    "Extract these from the text, in its exact words. Leave out any that the text does not state."
)
# For each set: the description of each class, and one made-up example with its spans.
TASKS: dict[str, tuple[dict[str, str], str, list[tuple[str, str]]]] = {
    "orders": (
        {
            "start_date": "the first day of the flight",
            "end_date": "the last day of the flight",
            "total_amount": "the gross total",
            "party": "the name of the advertiser",
        },
        "Print Date 01/02/19 Advertiser Friends of Lee Agency Oak Media Flight 01/14/19 - "
        "01/20/19 Gross Total $2,400.00 Net Total $2,040.00",
        [
            ("party", "Friends of Lee"),
            ("start_date", "01/14/19"),
            ("end_date", "01/20/19"),
            ("total_amount", "$2,400.00"),
        ],
    ),
    "commercial": (
        {
            "start_date": "the contract's effective date",
            "end_date": "the day its first term ends, or else the length of that term",
            "party": "the full name of each of the two contracting parties",
        },
        'This Agreement is made on May 3, 2011 by Alder Inc. ("Seller") and Birch LLC ("Buyer"). '
        "Its initial term is two (2) years. Invoices are due in 30 days.",
        [
            ("start_date", "May 3, 2011"),
            ("party", "Alder Inc."),
            ("party", "Birch LLC"),
            ("end_date", "two (2) years"),
        ],
    ),
    "nda": (
        {
            "effective_date": "the date on which the agreement takes effect",
            "jurisdiction": "the state or country whose law governs",
            "party": "the full name of each party",
        },
        "This Agreement is made on May 3, 2011 by Alder Inc., a Texas corporation, and Birch LLC. "
        "It is governed by the laws of Ohio.",
        [
            ("effective_date", "May 3, 2011"),
            ("party", "Alder Inc."),
            ("party", "Birch LLC"),
            ("jurisdiction", "Ohio"),
        ],
    ),
}
EMPTY_EXAMPLE = ExampleData("The Recipient shall return all papers within ten days.", [])


class ConstrainedModel(BaseLanguageModel):
    """Gives LangExtract a Strands model, with the constrained decoding that the other arms have."""

    def __init__(self, model: Model, classes: Sequence[str]) -> None:
        super().__init__()
        self.model = model
        self.calls: list[Call] = []
        span = Annotated[str, Field(max_length=100)]
        item: Any = None
        for name in classes:
            fields: dict[str, Any] = {name: span}
            variant = create_model(name, **fields)
            item = item | variant if item else variant
        self.reply_schema: type[BaseModel] = create_model(
            "Reply", extractions=Annotated[list[item], Field(max_length=6)]
        )

    def infer(self, batch_prompts: Sequence[str], **_: Any) -> Iterator[Sequence[ScoredOutput]]:
        for prompt in batch_prompts:
            reply = complete(self.model, "", prompt, self.reply_schema)
            self.calls.append(reply.call)
            yield [ScoredOutput(1.0, reply.text)]


def run_langextract(model: Model, set_name: str, text: str) -> Outcome:
    """Only spans that it aligned to the source count. It has no verdict, so all are delivered."""
    classes, example, spans = TASKS[set_name]
    constrained = ConstrainedModel(model, list(classes))
    document: Any = langextract.extract(
        text,
        "\n".join([INSTRUCTION, *(f"- {name}: {about}" for name, about in classes.items())]),
        [ExampleData(example, [Extraction(*span) for span in spans]), EMPTY_EXAMPLE],
        model=constrained,
        max_char_buffer=CHUNK_CHARACTERS,
        fence_output=False,
        use_schema_constraints=False,
        prompt_validation_level=PromptValidationLevel.OFF,  # it raises on EMPTY_EXAMPLE
        show_progress=False,
    )
    found = defaultdict(list)
    for each in document.extractions:
        if each.char_interval:
            found[each.extraction_class].append(each.extraction_text)
    values = _merge_spans(found, list(classes), text, party_count=1 if set_name == "orders" else 2)
    return Outcome(values, set(values), constrained.calls)


def _merge_spans(
    found: dict[str, list[str]], classes: list[str], text: str, party_count: int
) -> dict[str, Any]:
    """The first names, and for any other class the most frequent value, or the first of equals."""
    values: dict[str, Any] = {"parties": list(dict.fromkeys(found["party"]))[:party_count]}
    dates = {text[m.start : m.end]: m.value for m in find_mentions(text, "date")}
    for name in classes[:-1]:
        parsed: list[Any] = []
        for span in found[name]:
            if name == "jurisdiction":
                parsed.append(span)
            elif name == "total_amount":
                parsed += [each.value for each in find_mentions(span, "number")[:1]]
            elif mentions := find_mentions(span, "date"):
                mention = mentions[-1 if name == "end_date" else 0]
                parsed.append(dates.get(span[mention.start : mention.end], mention.value))
            elif name == "end_date" and (start := values["start_date"]):
                terms = find_mentions(span, "duration")[:1]
                parsed += [term.value.add_to(date.fromisoformat(start)) for term in terms]
        values[name] = (
            format_value(Counter(parsed).most_common(1)[0][0], Decimal) if parsed else None
        )
    return values
