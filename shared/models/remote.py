"""A model behind a server: retries, timeouts, and checks that each reply is complete."""

import asyncio
import re
import sys
from collections.abc import AsyncGenerator, AsyncIterable, Callable, Sequence
from typing import Any, override

from strands.models import Model
from strands.types.content import Messages
from strands.types.exceptions import ContextWindowOverflowException
from strands.types.streaming import StreamEvent
from strands.types.tools import ToolSpec

from shared.models import provider_errors as errors
from shared.models.base import PromptTooLongError, WrapperModel, summarise_events
from shared.models.completion import stream_reply
from shared.models.ollama_context import estimate_max_tokens, raise_if_over, raise_if_truncated

READ_TIMEOUT_SECONDS = 120
REPLY_TIMEOUT_SECONDS = 300
RETRY_DELAYS = (5, 20)
MAX_REASONING_TOKENS = 16_384  # a reasoning model's limit includes its hidden reasoning


class RemoteModel(WrapperModel):
    """Wraps one of Strands' providers.

    `url` is the user's own server, which may be Ollama on any protocol. `secrets` are removed
    from error messages.
    """

    def __init__(
        self, wrapped: Model, provider: str, url: str | None, secrets: Sequence[str] = ()
    ) -> None:
        super().__init__(wrapped)
        self.provider, self.url, self._secrets = provider, url, secrets

    @override
    async def stream(
        self,
        messages: Messages,
        tool_specs: list[ToolSpec] | None = None,
        system_prompt: str | None = None,
        **kwargs: Any,
    ) -> AsyncGenerator[StreamEvent]:
        request, model_id = (messages, tool_specs, system_prompt), self.config["model_id"]
        schema = kwargs.get("structured_output_model")
        prompt_tokens = estimate_max_tokens([request, schema and schema.model_json_schema()])
        if self.provider == "ollama":
            context_limit = self.config["options"]["num_ctx"]
            raise_if_over(context_limit, prompt_tokens + self.config["max_tokens"])
        events = await self._collect_events(lambda: stream_reply(self.wrapped, *request, **kwargs))
        if (cancel := kwargs.get("cancel_signal")) and cancel.is_set():
            return
        summary = summarise_events(events)
        # Strands would take a stream that ends early for a complete reply.
        if not (summary.stop_reason and summary.usage.get("totalTokens")):
            raise errors.IncompleteReplyError.create(self.provider, model_id)
        if self.url:
            await raise_if_truncated(
                self.url, model_id, prompt_tokens + summary.usage["outputTokens"]
            )
        for event in events:
            yield event

    async def _collect_events(
        self, send_request: Callable[[], AsyncIterable[StreamEvent]]
    ) -> list[StreamEvent]:
        delays, model_id = iter(RETRY_DELAYS), self.config["model_id"]
        while True:
            params = self.config.get("params") or {}
            try:
                async with asyncio.timeout(REPLY_TIMEOUT_SECONDS):
                    return [event async for event in send_request()]
            except ContextWindowOverflowException:
                message = f"The prompt is too long for {model_id}. Send less text."
                raise PromptTooLongError(message) from None
            except Exception as error:
                if self.provider == "openai" and (new := _replace_rejected(params, error)):
                    self.update_config(params=new)
                    continue
                cause = errors.classify_error(error)
                is_transient = cause in (errors.RateLimitError, errors.OverloadedError)
                if not is_transient or (delay := next(delays, None)) is None:
                    detail = self._describe_error(error, cause)
                    # Not chained, because a provider's own message can quote the key.
                    raise cause.create(self.provider, model_id, detail) from None
                reason = "Rate limit" if cause is errors.RateLimitError else "Overload"
                print(f"{reason} at {self.provider}: trying again in {delay} s", file=sys.stderr)
                await asyncio.sleep(delay)

    def _describe_error(self, error: Exception, cause: type[errors.ProviderError]) -> str:
        if type(error) is TimeoutError:
            return f"did not finish in {REPLY_TIMEOUT_SECONDS} s"
        if cause is errors.ProviderTimeoutError:
            return f"did not answer in {READ_TIMEOUT_SECONDS} s"
        # Any word of 24 characters or more may be a key too.
        return re.sub("|".join([r"\S{24,}", *map(re.escape, self._secrets)]), "…", str(error))[:200]


def _replace_rejected(params: dict[str, Any], error: Exception) -> dict[str, Any] | None:
    """`params` without the one that `error` rejects, or None if it rejects none of them.

    OpenAI's reasoning models reject both, and some compatible servers accept only `max_tokens`.
    """
    if getattr(error, "status_code", None) != 400 or "support" not in str(error).lower():
        return None
    if "max_tokens" in params and "max_tokens" in str(error):
        kept = {name: value for name, value in params.items() if name != "max_tokens"}
        return kept | {"max_completion_tokens": MAX_REASONING_TOKENS}
    if "temperature" in params and "temperature" in str(error):
        return {name: value for name, value in params.items() if name != "temperature"}
    return None
