"""The local model's download and preparation, with no model and no network."""

import errno
import hashlib
import os
import subprocess
import sys
from types import SimpleNamespace

import huggingface_hub
import psutil
import pytest
from httpx2 import Response

from shared.classroom import setup_check, start
from shared.errors import LocalModelError
from shared.models.local import download, resources, weights
from shared.settings import Settings
from tests.servers import HttpReply

pytest.importorskip("mistralrs", reason="it has no build for this platform")


@pytest.fixture
def prepare(tmp_path):
    (tmp_path / "model").mkdir()
    (tmp_path / "model" / "model.safetensors").write_bytes(b"not weights")
    settings = Settings({}, {"LAB_CACHE": str(tmp_path / "cache")})
    yield lambda: weights.prepare_model(str(tmp_path / "model"), settings)
    assert not [path for path in tmp_path.glob("cache/*") if path.is_dir()]


def test_damaged_weights(prepare):
    with pytest.raises(LocalModelError, match=r"Quantising .* failed"):
        prepare()


def test_too_little_memory(prepare, monkeypatch):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=2, available=1))
    monkeypatch.setattr(psutil, "swap_memory", lambda: SimpleNamespace(free=0))
    with pytest.raises(LocalModelError, match="Close other programs"):
        prepare()


def test_too_little_disk(prepare, monkeypatch):
    monkeypatch.setattr(resources.shutil, "disk_usage", lambda _: SimpleNamespace(free=1))
    with pytest.raises(LocalModelError, match="GB of disk"):
        prepare()


def test_a_full_disk(prepare, monkeypatch):
    def raise_disk_full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(weights, "quantise_model", raise_disk_full)
    with pytest.raises(LocalModelError, match="No space left"):
        prepare()


@pytest.mark.parametrize(
    ("provider", "shown"), [("", "recorded run"), ("local", "cannot be downloaded")]
)
def test_with_no_network_only_an_unset_provider_falls_back(provider, shown, tmp_path):
    offline = {"HF_HUB_OFFLINE": "1", "HF_ENDPOINT": "http://127.0.0.1:9", "HF_HOME": str(tmp_path)}
    settings = offline | {
        "MODEL_PROVIDER": provider,
        "LAB_CACHE": str(tmp_path),
        "HF_HUB_CACHE": str(tmp_path),
    }
    code = "from shared.classroom import start; start('01-memory-guardrails')"
    run = subprocess.run(
        [sys.executable, "-c", code], env=os.environ | settings, capture_output=True
    )
    assert shown.encode() in run.stdout + run.stderr
    assert (run.returncode == 0) == (b"Playing a recording" in run.stdout) == (not provider)


WEIGHTS = bytes(range(256)) * 100_000  # more than two of the hub client's chunks


def list_files(size=None, sha256=None):
    size = size or len(WEIGHTS)
    return [download.RemoteFile("org/model", "0" * 40, "model.safetensors", size, sha256)]


@pytest.fixture
def hub(server, monkeypatch):
    """Serves `WEIGHTS`, from the offset in a Range header."""

    def build_reply(_):
        offset = int(server.last_headers.get("Range", "bytes=0-")[6:-1])
        return HttpReply(WEIGHTS[offset:], 206 if offset else 200)

    server.replies = [build_reply]
    monkeypatch.setattr(huggingface_hub, "hf_hub_url", lambda *_, **__: server.url)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", False)
    return server


def test_an_interrupted_download_resumes(hub, tmp_path, monkeypatch):
    def yield_one_chunk(response, chunk_size):
        yield next(iter_bytes(response, chunk_size))
        raise KeyboardInterrupt

    files, iter_bytes = list_files(sha256=hashlib.sha256(WEIGHTS).hexdigest()), Response.iter_bytes
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Response, "iter_bytes", yield_one_chunk)
        download.download_files(files, tmp_path, "dummy")
    received = len(WEIGHTS) - files[0].count_missing_bytes(tmp_path)
    assert 0 < received < len(WEIGHTS)
    paths = download.download_files(files, tmp_path, "dummy")
    assert hub.last_headers["Range"] == f"bytes={received}-"
    assert paths["model.safetensors"].read_bytes() == WEIGHTS


def test_a_corrupt_download_is_discarded(hub, tmp_path):
    files = list_files(sha256="0")
    with pytest.raises(LocalModelError, match="checksum"):
        download.download_files(files, tmp_path, "dummy")
    assert files[0].count_missing_bytes(tmp_path) == len(WEIGHTS)


@pytest.mark.parametrize("resource", ["memory", "disk"])
def test_a_small_machine_gets_replay_before_any_download(
    resource, hub, tmp_path, monkeypatch, capsys
):
    monkeypatch.delenv("MODEL_PROVIDER")
    monkeypatch.setenv("LAB_CACHE", str(tmp_path))
    monkeypatch.setattr(weights, "list_remote_files", lambda *_: list_files(6_150_000_000))
    memory, disk = (6e9, 99e9) if resource == "memory" else (99e9, 9e9)
    monkeypatch.setattr(resources, "get_usable_memory", lambda: memory)
    monkeypatch.setattr(resources.shutil, "disk_usage", lambda _: SimpleNamespace(free=disk))
    with pytest.raises(LocalModelError, match=f"GB of {resource}"):
        getattr(setup_check, f"check_{resource}")()
    assert start("01-memory-guardrails").models.provider == "replay"
    assert f"ACTOR_MODEL={resources.SMALLER_MODEL_ID}" in capsys.readouterr().out
    assert not hub.requests


def test_a_container_limit_caps_the_usable_memory(tmp_path, monkeypatch):
    (tmp_path / "memory.max").write_text("1000\n")
    monkeypatch.setattr(resources, "CGROUP_MEMORY_LIMIT", tmp_path / "memory.max")
    assert resources.get_usable_memory() == 1000
