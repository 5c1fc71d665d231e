"""A notebook's set-up: its models, date, fares, token meter and scratch directory."""

import logging
import tempfile
import uuid
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from datetime import date
from functools import cache
from pathlib import Path

from strands import Agent
from strands.models import Model
from strands.types.exceptions import EventLoopException, MaxTokensReachedException

from shared import clock
from shared.classroom.progress import set_timer_enabled, show_progress
from shared.classroom.views import show_banner, show_conversation, table
from shared.duffel_tools import create_fares, use_fares
from shared.errors import LabError, LocalModelError
from shared.flights.fares import FareSearch
from shared.memory import history
from shared.models import Models, build_models, load_replay_models, use_models
from shared.models.completion import complete
from shared.settings import Settings, load_settings
from shared.token_meter import TokenMeter

MAX_TURNS = 6  # for one message, in every arm, to limit an unguarded agent's cost


class _SilentMeter(TokenMeter):
    def _ipython_display_(self) -> None:
        """Suppresses the repr, so that a cell that ends in `chat` shows only the conversation."""


@dataclass
class Lab:
    notebook: str
    models: Models
    directory: Path
    duffel_token: str | None = field(repr=False)
    meter: TokenMeter = field(default_factory=TokenMeter)

    @property
    def actor(self) -> Model:
        return self.models.actor

    @property
    def critic(self) -> Model:
        return self.models.critic

    @property
    def is_replay(self) -> bool:
        return self.models.provider == "replay"

    @property
    def today(self) -> date:
        return self.models.recording_date or date.today()

    def activate(self) -> ExitStack:
        """Make this lab's models, date and fares the defaults of the current context.

        Used in a `with` statement, the result restores the previous defaults.
        """
        scope = ExitStack()
        scope.enter_context(use_models(self.models))
        scope.enter_context(clock.pin(self.models.recording_date))
        scope.enter_context(use_fares(create_fares(self.duffel_token)))
        return scope

    def create_session_id(self) -> str:
        """A session id with an empty memory, so that a cell can be run twice."""
        return uuid.uuid4().hex

    def reset_fares(self) -> FareSearch:
        """Give the tools a fare search with an empty cache and no searches counted."""
        fares = create_fares(self.duffel_token)
        use_fares(fares)
        return fares

    def chat(self, agent: Agent, text: str, run: str) -> TokenMeter:
        """Send one message, show the exchange, and return what it cost."""
        cost = TokenMeter()
        cost.watch(agent, run)
        try:
            agent(text, limits={"turns": MAX_TURNS})
        except MaxTokensReachedException:
            fix = "Ask for less, or set another ACTOR_MODEL."
            show_banner(f"The model's reply was truncated at its token limit. {fix}", "orange")
        except EventLoopException as error:
            if isinstance(error.original_exception, LabError):
                raise error.original_exception from None
            raise
        show_conversation(history.split_turns(agent.messages)[-1])
        self.meter.add(cost.calls, run)
        return _SilentMeter(list(cost.calls))

    def ask(self, instructions: str, text: str, run: str, role: str = "actor") -> str:
        """Send `text` to the model of `role`, with no tools and no history."""
        reply = complete(
            self.critic if role == "critic" else self.actor, instructions, text, role=role
        )
        self.meter.add([reply.call], run)
        return reply.text

    @contextmanager
    def use_recording(self) -> Iterator[None]:
        """Use the notebook's recording inside the `with` block. Its calls are not metered."""
        live = self.models, self.meter, self.duffel_token
        self.models = load_replay_models(self.notebook)
        self.meter, self.duffel_token = TokenMeter(), None
        try:
            with self.activate():
                label = self.models.label
                show_banner(f"Your model made no mistake, so this is a recorded one: {label}")
                yield
        finally:
            self.models, self.meter, self.duffel_token = live

    def bill(self) -> None:
        """Show what each run and role has cost so far."""
        groups = self.meter.group_by_run_and_role() | {("all", ""): self.meter}
        rows = [
            {
                "run": run,
                "role": role,
                "calls": len(meter.calls),
                "tokens": meter.tokens,
                "seconds": round(meter.seconds),
                "list price": "none" if (price := meter.dollars()) is None else f"${price:.4f}",
            }
            for (run, role), meter in groups.items()
        ]
        table("What this notebook cost", rows)


def start(notebook: str, fares: bool = True) -> Lab:
    """Build and activate a `Lab`. `notebook` names its recording. It rereads .env."""
    settings = load_settings()
    # The conversation view shows a tool's failure, and Strands would log its traceback too.
    logging.getLogger("strands").setLevel(logging.CRITICAL)
    warnings.filterwarnings("ignore", "context_window_limit")  # the lessons trim by message count
    if settings.overridden:
        show_banner(f"Your shell overrides .env for: {', '.join(settings.overridden)}.", "orange")
    try:
        with show_progress("Starting the model…" if settings.provider == "local" else ""):
            models = build_models(settings, notebook)
    except LocalModelError as error:
        if settings.get("MODEL_PROVIDER"):
            raise
        show_banner(f"Playing a recording, as the local model is not available. {error}", "orange")
        models = load_replay_models(notebook)

    set_timer_enabled(models.provider != "replay")
    token = select_duffel_token(settings, models.provider)
    directory = Path(tempfile.mkdtemp(dir=_get_scratch_directory().name))
    lab = Lab(notebook, models, directory, token)
    lab.activate()
    lines = [f"Model: {models.label}"]
    if fares:
        source = "Duffel's sandbox" if token else "samples from a fake Duffel server"
        lines += [f"Fares: {source}", f"Today: {lab.today}"]
    show_banner("\n".join(lines))
    return lab


def select_duffel_token(settings: Settings, provider: str) -> str | None:
    """None selects sample fares, which a recording needs because its prompts quote them."""
    uses_recording = provider == "replay" or settings.get("LAB_RECORD_TO")
    return None if uses_recording else settings.get("DUFFEL_API_KEY")


@cache
def _get_scratch_directory() -> tempfile.TemporaryDirectory[str]:
    """One for each kernel, so that learners on one machine never share a memory."""
    return tempfile.TemporaryDirectory(prefix="reliable-agents-lab-")
