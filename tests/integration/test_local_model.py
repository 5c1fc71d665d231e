"""Preparing a real model. The smallest one is enough to test the plumbing."""

import asyncio
import os
import subprocess
import sys
import time

import psutil
import pytest
from pydantic import BaseModel

from shared.models.base import PromptTooLongError
from shared.models.completion import complete, complete_async
from shared.models.local import quantise, weights
from shared.models.local.model import LocalModel
from shared.models.local.safetensors import read_header
from shared.settings import Settings

TINY = "HuggingFaceTB/SmolLM2-135M-Instruct"
ASK = (
    "from shared.models import get_models; from shared.models.completion import complete;"
    "print(complete(get_models().actor, 'Be brief.', 'Say hello.').call.output_tokens)"
)


def test_an_interrupted_first_run_and_then_two_at_once(tmp_path):
    cache = tmp_path / "caché de modelos"
    settings = {"MODEL_PROVIDER": "local", "ACTOR_MODEL": TINY, "LAB_CACHE": str(cache)}

    def start_process(code):
        command = [sys.executable, "-c", code]
        return subprocess.Popen(command, env=os.environ | settings, stdout=subprocess.PIPE)

    with start_process(ASK) as first:
        while not list(cache.glob("*.partial-*/source")) and first.poll() is None:
            time.sleep(0.05)
        for process in [psutil.Process(first.pid), *psutil.Process(first.pid).children()]:
            process.kill()
    assert [
        directory.name
        for directory in cache.iterdir()
        if directory.is_dir()
        and ".partial" not in directory.name
        and directory.suffix != ".download"
    ] == []

    for process in [start_process(ASK), start_process(ASK)]:
        assert int(process.communicate()[0]) > 0  # and the engine logs nothing to standard output
    (directory,) = [path for path in cache.iterdir() if path.is_dir()]
    assert list(directory.glob("*.uqff"))


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    return Settings({}, {"LAB_CACHE": str(tmp_path_factory.mktemp("cache"))})


def test_quantising_in_parts_gives_the_same_weights(settings, tmp_path, monkeypatch):
    def read_weights(settings):
        weights.prepare_model(TINY, settings)
        directory, contents = weights.get_model_directory(TINY, settings), {}
        for path in [*directory.glob("*.uqff"), *directory.glob("*.safetensors")]:
            data = path.read_bytes()
            for name, tensor in read_header(path)[0].items():
                contents[name] = hash(data[tensor.offset : tensor.offset + tensor.size])
        return contents

    expected = read_weights(Settings({}, {"LAB_CACHE": str(tmp_path)}))
    monkeypatch.setattr(quantise, "MAX_PART_BYTES", 80_000_000)
    assert read_weights(settings) == expected != {}


def test_token_counts_include_the_cached_prefix(settings):
    model, prompt = LocalModel(TINY, settings), "Count these words. " * 20
    model.update_config(max_tokens=5)
    first, second = (complete(model, "", prompt + word).call for word in ("one", "two"))
    assert first.input_tokens == second.input_tokens > 80


def test_a_schema_and_the_context_limit_are_enforced(settings):
    class Answer(BaseModel):
        is_blue: bool

    model = LocalModel(TINY, settings)
    reply = complete(model, "", "Is the sky blue?", Answer)
    assert isinstance(Answer.model_validate_json(reply.text).is_blue, bool)
    with pytest.raises(PromptTooLongError, match="8,192"):
        complete(model, "", "word " * 9000)


def test_the_model_works_after_a_cancelled_request(settings):
    model = LocalModel(TINY, settings)
    with pytest.raises(TimeoutError):
        asyncio.run(asyncio.wait_for(complete_async(model, "", "word " * 7000), 1))
    model.update_config(max_tokens=5)
    assert complete(model, "", "Say hello.").text
