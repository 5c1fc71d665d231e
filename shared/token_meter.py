"""Tokens, calls, seconds and list price, by role and by run."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any, Self
from urllib.parse import urlsplit

from strands import Agent
from strands.hooks import AfterModelCallEvent, BeforeModelCallEvent
from strands.models import Model
from strands.types.event_loop import Usage
lazy import genai_prices

from shared import clock


def get_model_id(model: Model) -> str:
    config = model.get_config()
    return str((isinstance(config, dict) and config.get("model_id")) or type(model).__name__)


def format_label(model_ids: Iterable[str], is_recorded: bool) -> str:
    names = " + ".join(dict.fromkeys(model_ids))
    return names and f"{names}, {'recorded' if is_recorded else 'live'} run"


def measure_seconds(latency_ms: int, started: float) -> float:
    """The reported latency, as in replay, or else the time since `started`, as for OpenAI."""
    return latency_ms / 1000 or time.perf_counter() - started


def get_class_names(model: Model) -> set[str]:
    """Identifies a provider by name, so that no provider's package is imported to rule it out."""
    return {each.__name__ for each in type(model).__mro__}


def is_self_hosted(model: Any) -> bool:
    """Whether the model runs on the user's own machine or server, where it has no list price."""
    while hasattr(model, "wrapped"):
        model = model.wrapped
    if get_class_names(model) & {"OllamaModel", "LlamaCppModel"}:
        return True
    client = getattr(model, "client", None)
    url = getattr(model, "client_args", {}).get("base_url") or getattr(client, "base_url", None)
    if url:
        return urlsplit(str(url)).hostname not in ("api.openai.com", "api.anthropic.com")
    config = model.get_config()
    return isinstance(config, dict) and bool(config.get("self_hosted"))


@dataclass(frozen=True)
class Call:
    """One request to a model."""

    role: str
    model: str
    input_tokens: int
    output_tokens: int
    seconds: float
    run: str = ""
    self_hosted: bool = False
    is_recorded: bool = False

    @classmethod
    def from_usage(cls, role: str, model: Model, usage: Usage, seconds: float) -> Self:
        input_tokens, output_tokens = usage["inputTokens"], usage["outputTokens"]
        # Some providers count cached tokens inside inputTokens and others beside it.
        if input_tokens + output_tokens != usage["totalTokens"]:
            input_tokens += usage.get("cacheReadInputTokens", 0)
            input_tokens += usage.get("cacheWriteInputTokens", 0)
        name, self_hosted = get_model_id(model), is_self_hosted(model)
        is_recorded = "ReplayModel" in get_class_names(model)
        return cls(role, name, input_tokens, output_tokens, seconds, "", self_hosted, is_recorded)

    def dollars(self, priced_as: str | None = None) -> float | None:
        """The list price before any cache discount, or None for a model that has none."""
        if self.self_hosted and not priced_as:
            return None
        usage = genai_prices.Usage(input_tokens=self.input_tokens, output_tokens=self.output_tokens)
        day = datetime.combine(clock.today(), datetime.min.time(), UTC)
        name = priced_as or self.model
        provider = "aws" if "anthropic." in name else None
        try:
            price = genai_prices.calc_price(
                usage, name, provider_id=provider, genai_request_timestamp=day
            )
        except LookupError:
            return None
        return float(price.total_price)


@dataclass
class TokenMeter:
    """A list of calls, with their total tokens, seconds and price."""

    calls: list[Call] = field(default_factory=list)

    def watch(self, agent: Agent, run: str, role: str = "agent") -> Agent:
        """Count each model call that this agent makes from now on."""
        started = 0.0

        def start_timer(event: BeforeModelCallEvent) -> None:
            nonlocal started
            started = time.perf_counter()

        def record_call(event: AfterModelCallEvent) -> None:
            # Each reply carries its own usage. The agent's total is cumulative over its life.
            metadata = event.stop_response.message.get("metadata") if event.stop_response else None
            if metadata:
                seconds = measure_seconds(metadata["metrics"]["latencyMs"], started)
                self.add([Call.from_usage(role, agent.model, metadata["usage"], seconds)], run)

        agent.add_hook(start_timer, BeforeModelCallEvent)
        agent.add_hook(record_call, AfterModelCallEvent)
        return agent

    def add(self, calls: Iterable[Call], run: str) -> None:
        self.calls += [replace(call, run=run) for call in calls]

    def only(self, *, run: str | None = None, role: str | None = None) -> TokenMeter:
        return TokenMeter(
            [c for c in self.calls if run in (None, c.run) and role in (None, c.role)]
        )

    def group_by_run_and_role(self) -> dict[tuple[str, str], TokenMeter]:
        groups = dict.fromkeys((call.run, call.role) for call in self.calls)
        return {(run, role): self.only(run=run, role=role) for run, role in groups}

    @property
    def tokens(self) -> int:
        return sum(call.input_tokens + call.output_tokens for call in self.calls)

    @property
    def label(self) -> str:
        """The models that made these calls, and whether they ran live."""
        return format_label([c.model for c in self.calls], any(c.is_recorded for c in self.calls))

    @property
    def seconds(self) -> float:
        return sum(call.seconds for call in self.calls)

    def dollars(self, priced_as: str | None = None) -> float | None:
        """The list price, or what the same tokens would cost on the model `priced_as`."""
        prices = [call.dollars(priced_as) for call in self.calls]
        return None if None in prices else sum(price or 0.0 for price in prices)
