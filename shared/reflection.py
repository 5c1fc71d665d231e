"""The reflection loop: an actor drafts, code and a critic judge, and the actor repairs."""

import asyncio
import json
import logging
from collections.abc import Awaitable, Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel
from strands.models import Model

from shared.concurrency import call_off_loop, run_sync
from shared.critic import Verdict, ask_critic, describe_error
from shared.drafts import Draft, parse_draft, plan_repair
from shared.errors import NotRecordedError
from shared.extraction.retrieval import SentenceIndex, limit_length
from shared.models import get_models
from shared.models.completion import complete_async
from shared.token_meter import Call, TokenMeter, get_model_id

MAX_EVIDENCE_LENGTH = 1500  # characters of the source for one criterion, plus the draft's length

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Issue:
    """A fault in one field. If a round has only these, the other fields are not drafted again."""

    field: str
    message: str

    def __str__(self) -> str:
        return f"{self.field}: {self.message}"


# Gets the draft (JSON data when there is a schema, or else text) and returns its issues.
type Issues = Sequence[str | Issue]
type Check = Callable[[Any], Issues | Awaitable[Issues]]


@dataclass(frozen=True)
class Round:
    draft: Any
    issues: list[str]
    calls: list[Call]

    @property
    def approved(self) -> bool:
        return not self.issues

    @property
    def tokens(self) -> int:
        return TokenMeter(self.calls).tokens


@dataclass(frozen=True)
class Reflection:
    rounds: list[Round]

    @property
    def output(self) -> Any:
        """Always a draft, never feedback. Read `approved` before you trust it."""
        return self.rounds[-1].draft

    @property
    def approved(self) -> bool:
        return self.rounds[-1].approved

    @property
    def issues(self) -> list[str]:
        return self.rounds[-1].issues

    @property
    def iterations(self) -> int:
        return len(self.rounds)

    @property
    def calls(self) -> list[Call]:
        return [*each.calls for each in self.rounds]

    @property
    def tokens(self) -> int:
        return TokenMeter(self.calls).tokens


async def with_reflection_async(
    actor_prompt: str,
    input: str,
    criteria: Sequence[str],
    max_iterations: int = 3,
    *,
    actor: Model | None = None,
    critic: Model | None = None,
    checks: Sequence[Check] = (),
    schema: type[BaseModel] | None = None,
) -> Reflection:
    """Draft from `input`, and repair until the `checks` and then the critic find no fault."""
    criteria = [criteria] if isinstance(criteria, str) else list(criteria)
    if max_iterations < 1:
        raise ValueError("max_iterations must be 1 or more.")
    if not (criteria or checks or schema):
        raise ValueError("At least one of `criteria`, `checks` or `schema` is required.")
    if not actor or (criteria and not critic):
        models = await asyncio.to_thread(get_models)  # it may load the local model
        actor, critic = actor or models.actor, critic or models.critic
    critic = critic or actor

    reply = await complete_async(actor, actor_prompt, input, schema)
    draft, calls = parse_draft(reply, schema, {}), [reply.call]
    rounds: list[Round] = []
    while True:
        issues: Issues = draft.issues
        is_final = bool(rounds) and draft.value == rounds[-1].draft
        if is_final:  # judging the same draft again would only reward a critic's inconsistency
            issues = list(dict.fromkeys(rounds[-1].issues + draft.issues))
        issues = issues or [*await _run_check(check, draft.value) for check in checks]
        if not issues:
            verdicts = await _judge_criteria(critic, criteria, input, draft.value)
            calls += [*verdict.calls for verdict in verdicts]
            issues = list(filter(None, map(_format_issue, criteria, verdicts, strict=True)))
            is_final = any(v.answer is None for v in verdicts)  # no repair can fix a critic
        rounds.append(Round(draft.value, [str(issue) for issue in issues], calls))
        log_round(rounds, actor, critic, input)
        if is_final or not issues or len(rounds) == max_iterations:
            return Reflection(rounds)
        draft, calls = await _repair_draft(actor, actor_prompt, input, schema, draft, issues)


def with_reflection(
    actor_prompt: str,
    input: str,
    criteria: Sequence[str],
    max_iterations: int = 3,
    *,
    actor: Model | None = None,
    critic: Model | None = None,
    checks: Sequence[Check] = (),
    schema: type[BaseModel] | None = None,
) -> Reflection:
    """`with_reflection_async`, for code that is not async."""
    options: dict[str, Any] = {"actor": actor, "critic": critic, "checks": checks, "schema": schema}
    return run_sync(
        lambda: with_reflection_async(actor_prompt, input, criteria, max_iterations, **options)
    )


async def _run_check(check: Check, draft: Any) -> Issues:
    """A check that raises, or returns no list, has not passed."""
    try:
        result = await call_off_loop(check, deepcopy(draft))
        result = [result] if result and isinstance(result, str | Issue) else result
        return [each if isinstance(each, Issue) else str(each) for each in result]
    except Exception as error:
        return [f"A check could not decide: {type(error).__name__}: {error}"]


async def _judge_criteria(
    critic: Model, criteria: list[str], source: str, draft: Any
) -> list[Verdict]:
    """One question for each criterion, with only the part of a long source that bears on it."""
    text = _format_draft(draft)
    max_length = MAX_EVIDENCE_LENGTH + len(text)
    is_long = criteria and len(source) > max_length
    index = await asyncio.to_thread(SentenceIndex, source) if is_long else None

    async def judge_criterion(criterion: str) -> Verdict:
        evidence = source
        if index:
            # The criterion's own passages must not be crowded out by those of the draft.
            rankings = [await asyncio.to_thread(index.rank_sentences, q) for q in (criterion, text)]
            alternating = dict.fromkeys([*pair for pair in zip(*rankings, strict=True)])
            evidence = index.format_passages(limit_length(alternating, max_length))
        question = f"Is this true of the draft? {criterion}"
        return await ask_critic(critic, f"Source:\n{evidence}\n\nDraft:\n{text}\n\n{question}")

    return await asyncio.gather(*map(judge_criterion, criteria))


def _format_issue(criterion: str, verdict: Verdict) -> str:
    status = "not judged" if verdict.answer is None else "not met"
    return "" if verdict.answer else f"Criterion {status}: {criterion} {verdict.feedback}".strip()


async def _repair_draft(
    actor: Model,
    actor_prompt: str,
    input: str,
    schema: type[BaseModel] | None,
    draft: Draft,
    issues: Issues,
) -> tuple[Draft, list[Call]]:
    """A repair that fails or cannot be parsed never replaces a draft that could be."""
    requested = schema
    kept: dict[str, Any] = {}
    fields = [issue.field for issue in issues if isinstance(issue, Issue)]
    if schema and isinstance(draft.raw, dict) and len(fields) == len(issues):
        requested, kept = plan_repair(schema, draft.raw, set(fields))
    previous = _format_draft(draft.value if draft.raw is None else draft.raw)
    feedback = "\n".join(map(str, issues))
    prompt = f"{input}\n\nYour draft was rejected:\n{previous}\n\n{feedback}\nCorrect it."
    try:
        reply = await complete_async(actor, actor_prompt, prompt, requested)
    except NotRecordedError:
        raise
    except Exception as error:
        return Draft(draft.value, [f"The repair failed: {describe_error(error)}"], draft.raw), []
    repaired = parse_draft(reply, schema, kept)
    if repaired.issues and not draft.issues:
        repaired = Draft(draft.value, repaired.issues, draft.raw)
    return repaired, [reply.call]


def log_round(rounds: list[Round], actor: Model, critic: Model, input: str) -> None:
    event = {
        "iteration": len(rounds),
        "approved": rounds[-1].approved,
        "model_actor": get_model_id(actor),
        "model_critic": get_model_id(critic),
        "input_length": len(input),
        "output_length": len(_format_draft(rounds[-1].draft)),
    }
    logger.info("reflection_iteration", extra=event)


def _format_draft(draft: Any) -> str:
    return draft if isinstance(draft, str) else json.dumps(draft, ensure_ascii=False)
