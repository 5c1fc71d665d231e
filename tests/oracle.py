"""A scripted actor and critic that know the sample contracts' labels, and make no mistake."""

import re
from datetime import date

from shared.classroom.reflection.samples import load_sample_contracts
from shared.classroom.reflection.scoring import is_right
from shared.extraction.evidence import find_mentions, format_value
from shared.parsing.text import find_quote

SAMPLES = {sample.name: sample for sample in load_sample_contracts()}
FIELD_BY_WORDS = {"start date": "start_date", "end date": "end_date", "the term": "end_date"}
FIELD_BY_WORDS |= {"takes effect": "start_date", "total": "total_amount", "parties": "parties"}


def find_right_words(text, field, label):
    if field == "parties":
        return [name for name in label[field] if find_quote(text, name)] or None
    for kind in ["number"] if field == "total_amount" else ["date", "duration"]:
        for mention in find_mentions(text, kind):
            value = mention.value
            if kind == "duration":
                value = value.add_to(date.fromisoformat(label["start_date"]))
            if is_right(field, format_value(value, str), label[field], 1):
                return text[mention.start : mention.end]
    return None


def answer_prompt(prompt, keys, label):
    """`keys` are the JSON keys that the actor must use, and are empty for the critic."""
    text, _, question = prompt.removeprefix("Text:\n").rpartition("\n")
    field = next((name for words, name in FIELD_BY_WORDS.items() if words in question), None)
    if keys:
        other = text.splitlines()[0][:20] if "sentence" in question else None
        return dict.fromkeys(keys, find_right_words(text, field, label) if field else other)
    quoted = re.match(r'Is "(.*)"', question)
    is_wrong = field and quoted and not find_right_words(quoted[1], field, label)
    return "No" if is_wrong or question.startswith("Does") else "Yes"


def create_oracle(name):
    def build_reply(messages, schema):
        keys = schema.model_fields if schema else ()
        return answer_prompt(messages[-1]["content"][0]["text"], keys, SAMPLES[name].label)

    return build_reply
