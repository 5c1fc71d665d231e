"""Ollama silently drops the start of a prompt that exceeds its context, on every protocol."""

import asyncio
import json
import re

lazy import ollama

from shared.models.base import PromptTooLongError

MIN_CONTEXT_TOKENS = 2048  # no server is asked about a prompt that fits in this


def estimate_max_tokens(request: object) -> int:
    """An upper estimate of the token count of `request`."""
    pieces = re.findall(r"[A-Za-z]{1,4}|\S", json.dumps(request, ensure_ascii=False, default=str))
    return sum(1 if piece.isascii() else len(piece.encode()) for piece in pieces)


async def raise_if_truncated(url: str, model_id: str, tokens: int) -> None:
    """Call this after the reply: a server reports the context length only of a loaded model."""
    if tokens > MIN_CONTEXT_TOKENS:
        fix = "Send less text, or start Ollama with a larger OLLAMA_CONTEXT_LENGTH."
        raise_if_over(await asyncio.to_thread(_get_context_length, url, model_id), tokens, fix)


def _get_context_length(url: str, model_id: str) -> int | None:
    """None for a server that is not Ollama."""
    # The header keeps the client from sending OLLAMA_API_KEY to some other server.
    address, headers = url.rstrip("/").removesuffix("/v1"), {"Authorization": "none"}
    try:
        with ollama.Client(address, timeout=10, headers=headers) as client:
            running = {(m.name or "").lower(): m.context_length for m in client.ps().models}
    except Exception:
        return None
    return running.get(model_id.lower()) or running.get(f"{model_id.lower()}:latest")


def raise_if_over(limit: int | None, tokens: int, fix: str = "Send less text.") -> None:
    if limit and tokens > limit:
        raise PromptTooLongError(
            f"The prompt may not fit in {limit:,} tokens, and Ollama would cut it. {fix}"
        )
