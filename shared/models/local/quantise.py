"""Quantise a model to Q4K, a range of layers at a time.

The engine holds all of its input in memory. Each range is therefore given to it as a shallower
model, and the results are renumbered. Every tensor is quantised alone, so the weights are the same.
"""

import json
import math
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Mapping
from itertools import batched
from pathlib import Path
from typing import Any

from shared.models.local.engine import WORKER_COMMAND, read_last_line
from shared.models.local.safetensors import Tensor, read_header, write_tensors

MAX_PART_BYTES = 3_000_000_000
LAYER_INDEX = re.compile(r"(?<=^model\.layers\.)\d+")
INDEX_FILE = "model.safetensors.index.json"


def quantise_model(files: Mapping[str, Path], scratch: Path) -> Path:
    """`files` are the model's files by name. Returns the result's directory, inside `scratch`."""
    weights = [path for name, path in files.items() if name.endswith(".safetensors")]
    tensors = {name: each for path in weights for name, each in read_header(path)[0].items()}
    if not tensors or "config.json" not in files:
        raise ValueError("config.json or the safetensors files are missing")
    config = json.loads(files["config.json"].read_bytes())
    parts = _split_layers(tensors)
    for number, layers in enumerate(parts):
        source, target = scratch / "source", scratch / str(number)
        source.mkdir()
        target.mkdir()
        for name in files:
            if name.endswith((".json", ".jinja")):
                shutil.copyfile(files[name], source / name)
        _write_part(source, tensors, config, layers)
        _run_worker(source, target, f"Quantising the model, once: part {number + 1}/{len(parts)}")
        shutil.rmtree(source)
    if len(parts) > 1:
        _merge_parts(scratch, parts)
        shutil.copyfile(files["config.json"], scratch / "0" / "config.json")
    return scratch / "0"


def _split_layers(tensors: Mapping[str, Tensor]) -> list[tuple[int, ...]]:
    """The layer indices of each part. Layers that differ in structure cannot be renumbered."""
    layers: defaultdict[int, set[object]] = defaultdict(set)
    size = 0
    for name, tensor in tensors.items():
        if match := LAYER_INDEX.search(name):
            layers[int(match[0])].add((name[match.end() :], tensor.shape))
            size += tensor.size
    if not layers or any(layer != layers[0] for layer in layers.values()):
        return [tuple(sorted(layers))]
    part_length = math.ceil(len(layers) / math.ceil(size / MAX_PART_BYTES))
    return list(batched(sorted(layers), part_length, strict=False))


def _renumber_layers(tensors: Mapping[str, Tensor], indices: dict[int, int]) -> dict[str, Tensor]:
    """Drops each layer that `indices` does not map. Tensors outside the layers are kept."""
    return {
        LAYER_INDEX.sub(lambda old: str(indices[int(old[0])]), name): tensor
        for name, tensor in tensors.items()
        if not (match := LAYER_INDEX.search(name)) or int(match[0]) in indices
    }


def _write_part(
    directory: Path, tensors: Mapping[str, Tensor], config: dict[str, Any], layers: tuple[int, ...]
) -> None:
    if layers:
        per_layer = {
            key: [value[index] for index in layers]
            for key, value in config.items()
            if isinstance(value, list) and len(value) == config["num_hidden_layers"]
        }
        config = config | per_layer | {"num_hidden_layers": len(layers)}
    (directory / "config.json").write_text(json.dumps(config), "utf-8")
    part = _renumber_layers(tensors, {old: new for new, old in enumerate(layers)})
    # One tensor per file: the engine keeps a file in memory until it has converted all of it.
    file_names = {
        name: f"model-{number:05}-of-{len(part):05}.safetensors"
        for number, name in enumerate(part, 1)
    }
    for name, tensor in part.items():
        write_tensors(directory / file_names[name], {name: tensor}, {})
    index = {"metadata": {}, "weight_map": file_names}
    (directory / INDEX_FILE).write_text(json.dumps(index), "utf-8")


def _run_worker(source: Path, target: Path, label: str) -> None:
    command, started = [*WORKER_COMMAND, "quantise", str(source), str(target)], time.monotonic()
    with (
        tempfile.TemporaryFile() as log,
        subprocess.Popen(command, stdout=log, stderr=log) as process,
    ):
        try:
            while process.poll() is None:
                elapsed = time.monotonic() - started
                print(f"\r{label}, {elapsed:.0f} s", end="", file=sys.stderr, flush=True)
                time.sleep(1)
        finally:
            process.kill()
            print(file=sys.stderr)
        if process.returncode:
            raise ValueError(read_last_line(log))


def _merge_parts(scratch: Path, parts: list[tuple[int, ...]]) -> None:
    """Merges every part into the directory of the first."""
    for name in ("model-0.uqff", "residual.safetensors"):
        merged: dict[str, Tensor] = {}
        for number, layers in enumerate(parts):
            tensors, metadata = read_header(scratch / str(number) / name)
            merged |= _renumber_layers(tensors, dict(enumerate(layers)))
        write_tensors(scratch / name, merged, metadata)
        (scratch / name).replace(scratch / "0" / name)
    (scratch / "0" / "uqff_report.json").unlink(missing_ok=True)  # it describes one part only
