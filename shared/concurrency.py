"""Call async code from sync code, and sync code from async code."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable
from typing import Any

from anyio.from_thread import start_blocking_portal


def run_sync[T](function: Callable[[], Awaitable[T]]) -> T:
    """Runs in another thread, as Jupyter's has an event loop already. Ctrl-C cancels it."""
    with start_blocking_portal() as portal:
        return portal.call(function)


async def call_off_loop(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Awaits an async `function`. Any other runs in a worker thread, because it may block."""
    result = await asyncio.to_thread(function, *args, **kwargs)
    return await result if inspect.isawaitable(result) else result
