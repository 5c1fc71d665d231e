"""Download a model's files from Hugging Face, and resume a download that was interrupted.

`hf_hub_download` discards a partial file, so this uses the library's lower-level `http_get`.
"""

import hashlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

lazy import huggingface_hub
lazy from huggingface_hub.file_download import http_get
lazy from huggingface_hub.utils._headers import build_hf_headers
lazy from huggingface_hub.utils.tqdm import disable_progress_bars

from shared.errors import LocalModelError
from shared.models.local.resources import OTHER_PROVIDER_HINT

FILE_PATTERNS = ("*.json", "*.txt", "*.jinja", "model*.safetensors")
METADATA_TIMEOUT_SECONDS = 30


@dataclass(frozen=True)
class RemoteFile:
    model_id: str
    revision: str
    name: str
    size: int
    sha256: str | None

    def find_copy(self, directory: Path) -> Path | None:
        """A complete copy, in `directory` or in Hugging Face's own cache."""
        if (path := self.get_path(directory)).exists():
            return path
        cached = huggingface_hub.try_to_load_from_cache(
            self.model_id, self.name, revision=self.revision
        )
        return Path(cached) if isinstance(cached, str) else None

    def get_path(self, directory: Path, suffix: str = "") -> Path:
        return directory / self.revision / f"{self.name}{suffix}"

    def count_missing_bytes(self, directory: Path) -> int:
        if self.find_copy(directory):
            return 0
        partial = self.get_path(directory, ".incomplete")
        return self.size - (partial.stat().st_size if partial.exists() else 0)


def list_remote_files(model_id: str, token: str | None) -> list[RemoteFile]:
    with _wrap_hub_errors(model_id):
        info = huggingface_hub.model_info(
            model_id, files_metadata=True, timeout=METADATA_TIMEOUT_SECONDS, token=token
        )
    return [
        RemoteFile(
            model_id,
            info.sha or "main",
            file.rfilename,
            file.size or 0,
            file.lfs.sha256 if file.lfs else None,
        )
        for file in info.siblings or ()
        if any(map(PurePosixPath(file.rfilename).full_match, FILE_PATTERNS))
    ]


def download_files(files: list[RemoteFile], directory: Path, token: str | None) -> dict[str, Path]:
    """Returns the local path of each file, by name."""
    if size := sum(file.count_missing_bytes(directory) for file in files):
        print(f"Downloading {files[0].model_id}: {size / 1e9:.1f} GB, once", file=sys.stderr)
    return {
        file.name: file.find_copy(directory) or _download_file(file, directory, token)
        for file in files
    }


def _download_file(file: RemoteFile, directory: Path, token: str | None) -> Path:
    partial = file.get_path(directory, ".incomplete")
    partial.parent.mkdir(parents=True, exist_ok=True)
    # Only the weights take long enough to need a progress bar.
    progress = nullcontext() if file.name.endswith(".safetensors") else disable_progress_bars()
    with _wrap_hub_errors(file.model_id), progress, partial.open("a+b") as output:
        http_get(
            huggingface_hub.hf_hub_url(file.model_id, file.name, revision=file.revision),
            output,
            resume_size=output.tell(),
            headers=build_hf_headers(token=token) | {"Accept-Encoding": "identity"},
            expected_size=file.size,
            displayed_filename=file.name,
        )
        output.seek(0)
        is_intact = (
            not file.sha256 or hashlib.file_digest(output, "sha256").hexdigest() == file.sha256
        )
    if not is_intact:
        partial.unlink()
        raise LocalModelError(f"The download of {file.name} has a wrong checksum. Run again.")
    return partial.replace(file.get_path(directory))


@contextmanager
def _wrap_hub_errors(model_id: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the hub's client raises many unrelated types
        reason = str(error).strip().partition("\n")[0]
        raise LocalModelError(
            f"{model_id} cannot be downloaded ({reason}). Check the network, the free disk space "
            f"and ACTOR_MODEL, and run again to resume, {OTHER_PROVIDER_HINT}."
        ) from None
