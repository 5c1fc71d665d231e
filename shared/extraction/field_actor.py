"""Ask the actor to copy one field's value, and verify its answer in code."""

import json
from dataclasses import dataclass
from datetime import date
from typing import Annotated, Any, Literal

from pydantic import BaseModel, create_model
from pydantic import Field as PydanticField
from strands.models import Model

from shared.critic import describe_error
from shared.drafts import parse_draft
from shared.errors import NotRecordedError
from shared.extraction.evidence import PARSED_KINDS, Evidence, Passage, find_mentions, format_value
from shared.extraction.field_critic import Attempt
from shared.extraction.fields import FieldSpec
from shared.models.completion import complete_async
from shared.parsing.text import Mention, Span, find_quote

ACTOR_PROMPT = "Answer with words copied from the text, or null if it has none. Never calculate."
DATE_WEIGHT = 1.5


@dataclass(frozen=True)
class FieldActor:
    spec: FieldSpec
    evidence: Evidence
    ranked: list[Passage]
    actor: Model

    async def draft_answer(
        self, text: str, passages: list[Span], attempts: list[Attempt]
    ) -> Attempt:
        spec, schema = self.spec, _build_answer_schema(self.spec)
        feedback = [f"Rejected: {a.issue}" for a in attempts if a.mentions != []]
        options = [f"Options: {json.dumps(spec.choices)}"] if spec.choices else []
        prompt = "\n".join(
            [
                f"Text:\n{text}\n",
                *feedback,
                f"What {'are' if spec.is_list else 'is'} {spec.subject}?",
                *options,
            ]
        )
        try:
            reply = await complete_async(self.actor, ACTOR_PROMPT, prompt, schema)
        except Exception as error:
            if isinstance(error, NotRecordedError) or not attempts:
                raise
            issue = f"The repair failed: {describe_error(error)}"
            return Attempt(issue=issue, is_final=True, has_model_error=True)
        draft, attempt = parse_draft(reply, schema, {}), Attempt(calls=[reply.call])
        if draft.issues:
            attempt.issue = draft.issues[0]
            return attempt
        answers = [each for each in draft.value.values() if each]
        if len(answers) > 1:
            answers.sort(key=lambda each: -self._score_answer(each, passages, attempts))
        answer = next(iter(answers), None)
        items = [item for item in (answer if spec.is_list else [answer]) or [] if item]
        if spec.choices:
            items = [item for item in items if item["value"] is not None]
        elif spec.kinds[0] in PARSED_KINDS:
            # Prose such as "none is given" claims that the value is absent.
            items = [item for item in items if _has_value(item, spec) or find_quote(text, item)]
        else:  # a model may list a form's label beside its value
            items = [item for item in items if not spec.is_label(item)] or items
        located = [self._verify_item(item, passages) for item in items]
        values = [
            item if isinstance(each, str) else format_value(each.value, spec.value_type)
            for item, each in zip(items, located, strict=True)
        ]
        attempt.issue = " ".join(each for each in located if isinstance(each, str))
        mentions = [each for each in located if not isinstance(each, str)]
        # Beside proper names, lower-case words such as "its affiliates" are only a description.
        names = [each for each in mentions if not (spec.is_name and each.value.islower())]
        if names and (common := [f'"{each.value}"' for each in mentions if each not in names]):
            attempt.issue = f"{attempt.issue} Not a proper name: {', '.join(common)}.".strip()
        attempt.verified_items = names if spec.is_list else []
        if not attempt.issue:
            if spec.kinds == ("text",):
                mentions = self.evidence.merge_fragments(mentions)
            attempt.mentions = list({each.value: each for each in mentions}.values())
            values = [format_value(each.value, spec.value_type) for each in attempt.mentions]
        attempt.value = values if spec.is_list else next(iter(values), None)
        return attempt

    def _score_answer(self, words: str, passages: list[Span], attempts: list[Attempt]) -> float:
        """Chooses between a date and a duration. A date needs no arithmetic, so it counts more."""
        mention = self._verify_item(words, passages)
        if isinstance(mention, str) or any(each.mentions == [mention] for each in attempts):
            return 0
        score = next(each.score for each in self.ranked if each.mention == mention)
        return score * (DATE_WEIGHT if isinstance(mention.value, date) else 1)

    def _verify_item(self, item: Any, passages: list[Span]) -> Mention[Any] | str:
        spec, words = self.spec, item["quote"] if self.spec.choices else item
        mention = self.evidence.locate_answer(spec, words, passages)
        if isinstance(mention, str):
            return mention
        if spec.check and (problem := spec.check(self.evidence.text, mention)):
            return f'"{words}" {problem}.'
        return Mention(mention.start, mention.end, item["value"]) if spec.choices else mention


def _has_value(words: str, spec: FieldSpec) -> bool:
    return any(map(str.isdigit, words)) or any(find_mentions(words, kind) for kind in spec.kinds)


def _build_answer_schema(spec: FieldSpec) -> type[BaseModel]:
    """The JSON keys steer a small model, which otherwise copies the whole sentence."""
    # A sentence is found from its first words. The limit steers decoding, and rejects nothing.
    max_length = 200 if spec.kinds == ("text",) else 60
    item: Any = Annotated[str, PydanticField(json_schema_extra={"maxLength": max_length})]
    if spec.choices:
        value: Any = Literal[*spec.choices]
        item = create_model("Choice", quote=item, value=value | None)
    if spec.is_list:  # a small model that may write an empty list often does
        item = Annotated[list[item], PydanticField(json_schema_extra={"minItems": 1})]
    keys = [
        {"text": spec.name, "date": "date", "duration": "duration"}.get(kind, "answer")
        for kind in spec.kinds
    ]
    fields: dict[str, Any] = dict.fromkeys(
        keys, item if spec.choices and not spec.is_list else item | None
    )
    return create_model("Answer", **fields)
