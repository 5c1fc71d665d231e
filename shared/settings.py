"""The only reader of the environment and of .env."""

import os
import re
from dataclasses import dataclass, field
from io import StringIO
from pathlib import Path

from dotenv import dotenv_values
from dotenv.parser import parse_stream
from platformdirs import user_cache_path, user_log_path

from shared.errors import LabError

APP_NAME = "reliable-agents-lab"
PROVIDERS = ("local", "openai", "anthropic", "bedrock", "ollama", "replay")
PLACEHOLDER = re.compile(r"<.*>|.*\.\.\.|your[-_ ].*", re.IGNORECASE)
# Every backslash but one that escapes a quote inside a value.
LITERAL_BACKSLASH = re.compile(r"""\\(?!["'](?![ \t]*(?:#.*)?$))""", re.MULTILINE)


@dataclass(frozen=True)
class Settings:
    # Kept out of the repr, because both hold keys.
    file: dict[str, str] = field(repr=False)
    shell: dict[str, str] = field(repr=False)

    def get(self, name: str) -> str | None:
        return self.shell.get(name) or self.file.get(name)

    @property
    def overridden(self) -> list[str]:
        """The names in .env that an environment variable overrides."""
        return [name for name, value in self.file.items() if self.get(name) != value]

    @property
    def provider(self) -> str:
        if chosen := self.get("MODEL_PROVIDER"):
            if chosen.lower() not in PROVIDERS:
                raise LabError(f"MODEL_PROVIDER must be one of {', '.join(PROVIDERS)}, or unset.")
            return chosen.lower()
        # A key that is only in the shell must not spend money or upload a document unasked.
        if "OPENAI_API_KEY" in self.file:
            return "openai"
        return "anthropic" if "ANTHROPIC_API_KEY" in self.file else "local"

    @property
    def cache_directory(self) -> Path:
        return Path(self.get("LAB_CACHE") or user_cache_path(APP_NAME)).expanduser()

    @property
    def audit_file(self) -> Path:
        default = user_log_path(APP_NAME) / "rejections.jsonl"
        return Path(self.get("LAB_AUDIT_FILE") or default).expanduser()


def load_settings() -> Settings:
    """Not cached, so that an edit to .env needs no restart."""
    file = {} if os.environ.get("PYTHON_DOTENV_DISABLED") else _read_env_file(_find_env_file())
    return Settings(_drop_blank_values(file), _drop_blank_values(dict(os.environ)))


def _find_env_file() -> Path:
    """The nearest .env inside this project. One above its root is ignored."""
    current = Path.cwd()
    directories = [current, *current.parents]
    root = next((f for f in directories if (f / "pyproject.toml").exists()), current)
    files = [directory / ".env" for directory in directories[: directories.index(root) + 1]]
    return next((file for file in files if file.is_file()), files[0])


def _read_env_file(path: Path) -> dict[str, str | None]:
    try:
        text = path.read_text("utf-8-sig") if path.is_file() else ""
    except UnicodeDecodeError:
        text = None
    except OSError as error:
        raise LabError(f"{path} cannot be read: {error.strerror}. Fix or remove it.") from None
    if text is None or "\0" in text:
        raise LabError(f"{path} is not UTF-8 (PowerShell writes UTF-16). Save it again as UTF-8.")
    # Inside quotes, python-dotenv would read the \n of C:\new as a newline. The file holds no NUL.
    text = LITERAL_BACKSLASH.sub("\0", text)
    # python-dotenv would skip such a line, and the lesson would run on another model.
    if bad := next((line for line in parse_stream(StringIO(text)) if line.error), None):
        raise LabError(f"{path}, line {bad.original.line}, is not NAME=value. Correct it.")
    values = dotenv_values(stream=StringIO(text))
    return {name: value and value.replace("\0", "\\") for name, value in values.items()}


def _drop_blank_values(values: dict[str, str | None]) -> dict[str, str]:
    trimmed = {name.upper(): (value or "").strip() for name, value in values.items()}
    return {k: v for k, v in trimmed.items() if v and not PLACEHOLDER.fullmatch(v)}
