"""Ask a critic one question, and read its verdict. It fails closed."""

import re
from contextlib import suppress
from dataclasses import dataclass

from pydantic import BaseModel, StrictBool, ValidationError
from strands.models import Model

from shared.errors import LabError, NotRecordedError
from shared.models.completion import complete_async
from shared.parsing.replies import find_json_values
from shared.token_meter import Call

SYSTEM_PROMPT = "Answer only Yes or No."


class JsonVerdict(BaseModel):
    approved: StrictBool
    feedback: str
    issues: list[str]


@dataclass(frozen=True)
class Verdict:
    answer: bool | None  # None if the critic failed or gave no verdict
    feedback: str = ""
    calls: tuple[Call, ...] = ()


async def ask_critic(critic: Model, prompt: str) -> Verdict:
    try:
        reply = await complete_async(critic, SYSTEM_PROMPT, prompt, None, "critic", ("Yes", "No"))
    except NotRecordedError:
        raise
    except Exception as error:
        return Verdict(None, f"The critic gave no verdict: {describe_error(error)}")
    answer, feedback = parse_verdict(reply.text if reply.complete else "")
    return Verdict(answer, feedback, (reply.call,))


def parse_verdict(reply: str) -> tuple[bool | None, str]:
    """Only a bare Yes, or one JSON verdict that approves and lists no issue, is an approval."""
    if re.fullmatch(r"""(?i)[\s*"'`]*yes[\s*"'`.!]*""", reply):
        return True, ""
    if refusal := re.match(r"(?is)\W*no\b\W*(.*)", reply):
        return False, refusal[1]
    match list(find_json_values(reply)):
        case [[value]] | [value]:
            with suppress(ValidationError):
                verdict = JsonVerdict.model_validate(value)
                if verdict.approved and not verdict.issues:
                    return True, ""
                return False, " ".join([*verdict.issues, verdict.feedback]).strip()
    return None, "The critic's reply was truncated or is not a verdict."


def describe_error(error: Exception) -> str:
    # Another library's message can quote a key.
    return str(error) if isinstance(error, LabError) else type(error).__name__
