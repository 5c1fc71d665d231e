"""Read a model's reply as models write it: with think tags, code fences and prose around JSON."""

import json
import re
from collections.abc import Iterator
from typing import Any

THINKING = re.compile(r"(?is)<(think|thinking)>.*?(?:</\1>|\Z)")
UNOPENED_THINKING = re.compile(r"(?is)\A.*</think(?:ing)?>")  # the template wrote the opening tag


def remove_thinking(reply: str) -> str:
    text = UNOPENED_THINKING.sub("", THINKING.sub("", reply))
    return text if text == reply else text.strip()


def find_json_values(reply: str) -> Iterator[Any]:
    """Each top-level JSON object or list, in order. If there are code fences, only theirs."""
    try:
        yield json.loads(reply)
        return
    except ValueError, RecursionError:
        text = "\n".join(re.findall(r"(?s)```(?:json)?(.*?)```", reply)) or reply
    position, opening = 0, re.compile(r'\[|\{\s*["}]')
    while match := opening.search(text, position):
        try:
            value, position = json.JSONDecoder().raw_decode(text, match.start())
        except json.JSONDecodeError as error:
            position = max(error.pos, match.end())  # a part of broken JSON is not a value
        except ValueError, RecursionError:
            return
        else:
            yield value
