"""Run a developer's check, which may be async or block, and which fails closed."""

import inspect
import logging
from collections.abc import Awaitable, Callable
from typing import Any

from shared.concurrency import call_off_loop
from shared.errors import LabError

type Check = Callable[..., list[str] | Awaitable[list[str]]]

UNDECIDED = "it could not be checked"

logger = logging.getLogger(__name__)


async def run_check(check: Check, *arguments: Any, **context: Any) -> list[str]:
    """Each item of `context` is passed if the check has a parameter of that name."""
    name = getattr(check, "__name__", "a check")
    try:
        parameters = inspect.signature(check).parameters
        requested = {key: value for key, value in context.items() if key in parameters}
        errors = await call_off_loop(check, *arguments, **requested)
    except LabError as error:
        return [str(error)]
    except Exception:
        logger.exception("The check %s raised", name)
        return [UNDECIDED]
    if isinstance(errors, list | tuple):
        return [error if isinstance(error, str) else str(error) for error in errors]
    if errors and isinstance(errors, str):
        return [errors]
    logger.error("The check %s must return a list of errors, not %s", name, type(errors).__name__)
    return [UNDECIDED]
