"""Copy tensors between safetensors files without decoding them or holding them in memory."""

import json
import struct
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

CHUNK_BYTES = 1 << 24


@dataclass(frozen=True)
class Tensor:
    path: Path
    offset: int
    size: int
    dtype: str
    shape: tuple[int, ...]


def read_header(path: Path) -> tuple[dict[str, Tensor], dict[str, str]]:
    """Returns the file's tensors by name, and its metadata."""
    with path.open("rb") as file:
        header_size = int.from_bytes(file.read(8), "little")
        if header_size > path.stat().st_size:
            raise ValueError(f"{path.name} is not a safetensors file")
        header = json.loads(file.read(header_size))
    metadata, tensors = header.pop("__metadata__", {}), {}
    for name, spec in header.items():
        start, end = spec["data_offsets"]
        offset = 8 + header_size + start
        tensors[name] = Tensor(path, offset, end - start, spec["dtype"], tuple(spec["shape"]))
    return tensors, metadata


def write_tensors(path: Path, tensors: Mapping[str, Tensor], metadata: dict[str, str]) -> None:
    header: dict[str, object] = {"__metadata__": metadata}
    start = 0
    for name, tensor in tensors.items():
        offsets = [start, start := start + tensor.size]
        header[name] = {"dtype": tensor.dtype, "shape": tensor.shape, "data_offsets": offsets}
    encoded = json.dumps(header).encode()
    encoded += b" " * (-len(encoded) % 8)
    with path.open("wb") as output:
        output.write(struct.pack("<Q", len(encoded)) + encoded)
        for tensor in tensors.values():
            with tensor.path.open("rb") as source:
                source.seek(tensor.offset)
                for remaining in range(tensor.size, 0, -CHUNK_BYTES):
                    output.write(source.read(min(remaining, CHUNK_BYTES)))
