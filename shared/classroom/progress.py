"""Show the elapsed time under a long-running cell."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from IPython.core.getipython import get_ipython

from shared.classroom.views import display_bundle, escape_html


class _ElapsedTimer:
    def __init__(self) -> None:
        self.enabled = False
        self.done = threading.Event()
        self.thread: threading.Thread | None = None

    def start_timer(self, _: object = None) -> None:
        self.stop_timer()
        if self.enabled:
            self.done.clear()
            self.thread = threading.Thread(target=self._update_display, daemon=True)
            self.thread.start()

    def stop_timer(self, _: object = None) -> None:
        self.done.set()
        if self.thread:
            self.thread.join()

    def _update_display(self) -> None:
        started, line = time.monotonic(), None
        while not self.done.wait(2):
            text = {"text/plain": f"Working… {time.monotonic() - started:.0f} s"}
            if line:
                line.update(text, raw=True)
            else:
                line = display_bundle(text, display_id=True)
        if line:
            line.update({}, raw=True)


@cache
def _get_timer() -> _ElapsedTimer:
    timer = _ElapsedTimer()
    if shell := get_ipython():
        shell.events.register("pre_run_cell", timer.start_timer)
        shell.events.register("post_run_cell", timer.stop_timer)
    return timer


@contextmanager
def show_progress(text: str) -> Iterator[None]:
    """An indeterminate progress bar, which the browser animates even if the kernel is blocked."""
    bundle = {"text/plain": text, "text/html": f"<progress></progress> {escape_html(text)}"}
    line = display_bundle(bundle, display_id=True) if text else None
    try:
        yield
    finally:
        if line:
            line.update({}, raw=True)


def set_timer_enabled(enabled: bool) -> None:
    _get_timer().enabled = enabled
