"""The critic's questions about one field: its value, a rival value, or its absence."""

from dataclasses import dataclass, field
from typing import Any

from strands.models import Model

from shared.critic import ask_critic
from shared.extraction.evidence import PARSED_KINDS, Evidence, Passage
from shared.extraction.fields import FieldSpec
from shared.extraction.retrieval import list_terms
from shared.parsing.amounts import has_currency_sign
from shared.parsing.text import Mention, collapse_whitespace
from shared.token_meter import Call

RIVAL_SCORE_RATIO = 0.85


@dataclass
class Attempt:
    """One round. `mentions` is None until code has verified the actor's answer."""

    value: Any = None
    mentions: list[Mention[Any]] | None = None
    verified_items: list[Mention[Any]] = field(default_factory=list)  # even if others failed
    accepted: list[Mention[Any]] = field(default_factory=list)  # by the critic
    issue: str = ""
    calls: list[Call] = field(default_factory=list)
    is_final: bool = False  # no repair can resolve the issue
    is_rejected: bool = False  # the critic said that the value is not this field's
    is_amended: bool = False
    is_stated: bool = False  # the critic found a value where the actor found none
    has_model_error: bool = False


@dataclass(frozen=True)
class FieldCritic:
    """Each judgement writes its issue and its model calls into the attempt."""

    spec: FieldSpec
    evidence: Evidence
    ranked: list[Passage]
    critic: Model

    async def judge_value(self, attempt: Attempt, earlier: list[Attempt]) -> None:
        spec, mentions = self.spec, attempt.mentions or []
        words = "; ".join(map(self._get_words, mentions))
        if problem := next((each.problem for each in mentions if each.problem), ""):
            attempt.issue, attempt.is_final = f'In "{words}", {problem}.', True
            return
        accepted = [*each.accepted for each in earlier if spec.is_list]
        if any(self._get_words(each).lower() not in words.lower() for each in accepted):
            attempt.issue = "It leaves out an item that the critic accepted."
            return
        question = spec.get_question and spec.get_question(self.evidence.text, mentions[0])
        attempt.accepted = [each for each in mentions if await self._is_value(attempt, each)]
        if rejected := [each for each in mentions if each not in attempt.accepted]:
            claims = (f'"{self._get_words(m)}" is not {self._get_subject(m)}' for m in rejected)
            attempt.issue = attempt.issue or f"The critic says {', and '.join(claims)}."
            attempt.is_rejected = not attempt.has_model_error
        elif question and not await self._ask_question(
            attempt, self._format_context(mentions[0]), question
        ):
            attempt.issue = attempt.issue or f"The critic answers No to: {question}"
            attempt.is_final = True
        elif not (rival := self._find_rival(mentions[0])):
            return
        elif any(each.mentions == [rival] for each in earlier):
            # Actor and critic disagree about two equally good passages, and either may be wrong.
            attempt.issue = f'"{words}" conflicts with the rejected "{self._get_words(rival)}".'
            attempt.is_final = True
        elif await self._is_value(attempt, rival):
            is_amended = self.evidence.is_amendment(rival)
            reason = (
                "is changed by an amendment" if is_amended else "conflicts with another passage"
            )
            attempt.issue, attempt.is_final = f'"{words}" {reason}.', not is_amended
            attempt.is_amended = is_amended

    async def judge_absence(
        self, attempt: Attempt, text: str, earlier: list[Attempt], has_unread: bool
    ) -> None:
        """An absence is a claim too. `has_unread` says whether further passages remain."""
        subject = self.spec.subject
        if any(each.mentions or (self.spec.is_list and each.value) for each in earlier):
            attempt.issue, attempt.is_final = "The actor found no other value.", True
        elif await self._ask_question(attempt, text, f"Does the text state {subject}?"):
            attempt.issue = f"The critic says that the text states {subject}."
            attempt.mentions, attempt.is_stated = None, True
        elif stated := [a.issue for a in earlier if a.is_stated]:
            attempt.issue, attempt.is_final = attempt.issue or stated[0], True
        elif not (attempt.issue or earlier) and has_unread:
            attempt.issue = "The first passages do not state it, and others are unread."
        elif not (attempt.issue or self.spec.is_optional):
            attempt.issue, attempt.is_final = "It is required, and no passage states it.", True

    def _find_rival(self, mention: Mention[Any]) -> Mention[Any] | None:
        """Another value that an amendment gives, or whose passage matches the field as well."""
        evidence, text = self.evidence, self.evidence.text
        if self.spec.is_list or self.spec.kinds[0] not in PARSED_KINDS:
            return None
        own = next(each for each in self.ranked if each.mention == mention)
        for passage in self.ranked:
            rival = passage.mention
            if (
                not rival
                or rival.value == mention.value
                or type(rival.value) is not type(mention.value)
                or has_currency_sign(text, mention) > has_currency_sign(text, rival)
            ):
                continue
            if evidence.is_amendment(mention) and rival.start < mention.start:
                continue
            # The actor has already preferred its value to one in the same passage.
            min_ratio = 1 / RIVAL_SCORE_RATIO if passage.is_covered([own]) else RIVAL_SCORE_RATIO
            is_close = passage.score >= min_ratio * own.score
            if is_close or (evidence.is_amendment(rival) and self._is_about(passage, mention)):
                return rival
        return None

    def _is_about(self, passage: Passage, mention: Mention[Any]) -> bool:
        """An amendment names the field or its old value. Its own signing date changes nothing."""
        text = self.evidence.get_text(passage)
        query = self.spec.query_terms
        return self.evidence.get_text(mention) in text or not query.isdisjoint(list_terms(text))

    async def _is_value(self, attempt: Attempt, mention: Mention[Any]) -> bool:
        question, expected = f'Is "{self._get_words(mention)}" {self._get_subject(mention)}?', True
        if self.spec.kinds == ("sentence",):
            question = f"Is this text about {self.spec.description}?"
        elif isinstance(mention.value, bool):  # the critic answers the field's own question
            question, expected = f"Is this true? {self.spec.description}", mention.value
        answer = await self._ask_question(attempt, self._format_context(mention), question)
        return answer == expected and not attempt.has_model_error

    async def _ask_question(self, attempt: Attempt, text: str, question: str) -> bool:
        """A critic that gives no verdict ends the loop with an issue, whatever was asked."""
        verdict = await ask_critic(self.critic, f"Text:\n{text}\n\n{question}")
        attempt.calls += verdict.calls
        if verdict.answer is None:
            attempt.issue = verdict.feedback
            attempt.is_final = attempt.has_model_error = True
        return bool(verdict.answer)

    def _get_subject(self, mention: Mention[Any]) -> str:
        subject = self.spec.subject_by_type.get(type(mention.value), self.spec.subject)
        return f"one of {subject}" if self.spec.is_list else subject

    def _get_words(self, mention: Mention[Any]) -> str:
        if self.spec.choices:
            return str(mention.value)
        return collapse_whitespace(self.evidence.get_text(mention))

    def _format_context(self, mention: Mention[Any]) -> str:
        return self.evidence.format_passages([self.evidence.get_context(mention)])
