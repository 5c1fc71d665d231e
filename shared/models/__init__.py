"""Choose the actor and the critic."""

from contextvars import ContextVar, Token
from dataclasses import dataclass
from datetime import date

from strands.models import Model

from shared.models.providers import DEFAULT_MODELS, build_model
from shared.models.replay import RECORDINGS, Recording, RecordingModel, ReplayModel
from shared.settings import Settings, load_settings
from shared.token_meter import format_label, get_model_id


@dataclass(frozen=True)
class Models:
    actor: Model
    critic: Model
    provider: str
    recording_date: date | None = None  # of the recording that is being played or made

    @property
    def label(self) -> str:
        """The origin that every chart and table states."""
        return format_label(map(get_model_id, (self.actor, self.critic)), self.provider == "replay")


_active_models: ContextVar[Models | None] = ContextVar("active_models", default=None)


def use_models(models: Models | None) -> Token[Models | None]:
    """Set the default models in the current context, or only inside a `with` block."""
    return _active_models.set(models)


def get_models() -> Models:
    """The models of the notebook's `Lab`, or else those that the settings name."""
    return _active_models.get() or build_models(load_settings())


def get_active_label() -> str:
    """Empty when no models are in use. It never builds one, so a view has no side effect."""
    models = _active_models.get()
    return models.label if models else ""


def build_models(settings: Settings, recording_name: str = "*") -> Models:
    provider = settings.provider
    if provider == "replay":
        return load_replay_models(recording_name)

    actor, critic = (build_model(provider, each, settings) for each in get_model_ids(settings))
    if path := settings.get("LAB_RECORD_TO"):
        recording = Recording.create(path, actor, critic)
        actor, critic = RecordingModel(actor, recording), RecordingModel(critic, recording)
        return Models(actor, critic, provider, recording.day)
    return Models(actor, critic, provider)


def get_model_ids(settings: Settings) -> tuple[str, str]:
    """The ids of the actor and the critic, for any provider but replay."""
    default_actor, default_critic = DEFAULT_MODELS[settings.provider]
    actor_id = settings.get("ACTOR_MODEL") or default_actor
    return actor_id, settings.get("CRITIC_MODEL") or default_critic or actor_id


def load_replay_models(recording_name: str) -> Models:
    recording = Recording.load(*sorted(RECORDINGS.glob(f"{recording_name}.jsonl")))
    actor, critic = ReplayModel(recording, "actor"), ReplayModel(recording, "critic")
    return Models(actor, critic, "replay", recording.day)
