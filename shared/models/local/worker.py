"""The engine's subprocess: `worker.py serve DIRECTORY` or `worker.py quantise SOURCE TARGET`.

`serve` reads one JSON request per line, and writes one JSON response per line.
"""

import ctypes
import json
import mmap
import os
import signal
import sys
import time
from functools import lru_cache
from pathlib import Path
from typing import Any

import psutil
lazy import mistralrs

MAX_CONTEXT_TOKENS = 8192  # a longer prompt takes many minutes and gigabytes on a CPU


def quantise_model(source: Path, target: Path) -> None:
    os.environ["MISTRALRS_NO_MMAP"] = "1"
    plain = mistralrs.Which.Plain(
        model_id=str(source),
        write_uqff=str(target / "model.uqff"),
        dtype=mistralrs.ModelDType.F16,  # the default dtype doubles the peak memory
    )
    mistralrs.Runner(plain, in_situ_quant="Q4K", prefix_cache_n=0, max_seqs=1)  # type: ignore[arg-type]


def serve_requests(directory: Path) -> None:
    responses = os.fdopen(os.dup(1), "w", encoding="utf-8")
    os.dup2(2, 1)  # the engine logs to standard output

    def send_response(**fields: Any) -> None:
        rss = psutil.Process().memory_info().rss
        print(json.dumps(fields | {"rss": rss}), file=responses, flush=True)

    files = sorted(file.name for file in directory.glob("*.uqff"))
    plain = mistralrs.Which.Plain(model_id=str(directory), from_uqff=files)
    runner = mistralrs.Runner(plain, prefix_cache_n=2, max_seqs=1)  # type: ignore[arg-type]
    context_limit = min(runner.max_sequence_length() or MAX_CONTEXT_TOKENS, MAX_CONTEXT_TOKENS)

    # The engine's prefix cache misses on a prompt that it holds in full, and reads it all again.
    # Decoding is greedy, so the reply to an identical request is the stored one, with its cost.
    @lru_cache(maxsize=64)
    def answer_request(line: str) -> dict[str, Any]:
        return run_completion(runner, json.loads(line), context_limit)

    send_response(context_limit=context_limit)
    release_mapped_weights()
    for line in sys.stdin:
        started = time.process_time()
        try:
            response = answer_request(line)
        except ValueError as error:
            response = {"error": str(error)}
        send_response(**response, cpu_seconds=time.process_time() - started)


def release_mapped_weights() -> None:
    """The engine keeps the file mapped after it has copied the weights. The cache needs the RAM."""
    if sys.platform == "linux":
        for mapping in psutil.Process().memory_maps(grouped=False):
            if mapping.path.endswith(".uqff") and "w" not in mapping.perms:
                start, end = (int(address, 16) for address in mapping.addr.split("-"))
                region = ctypes.c_void_p(start), ctypes.c_size_t(end - start)
                ctypes.CDLL(None).madvise(*region, mmap.MADV_DONTNEED)


def run_completion(runner: Any, request: dict[str, Any], context_limit: int) -> dict[str, Any]:
    """Returns only `input_tokens` when `max_tokens` is 0 or the request exceeds the context."""
    bos_token = request.pop("bos_token")
    if runner.tokenize_text("", True, False):  # the tokenizer adds BOS, as the template did
        request["prompt"] = request["prompt"].removeprefix(bos_token)
    input_tokens = len(runner.tokenize_text(request["prompt"], True, False))
    if not 0 < request["max_tokens"] <= context_limit - input_tokens:
        return {"input_tokens": input_tokens}
    started = time.perf_counter()
    response = runner.send_completion_request(
        mistralrs.CompletionRequest(model="default", temperature=0, **request)
    )
    return {
        "text": response.choices[0].text,
        "truncated": response.choices[0].finish_reason == "length",
        "input_tokens": input_tokens,
        "seconds": time.perf_counter() - started,
        "output_tokens": response.usage.completion_tokens,
    }


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Python's handler waits for native code to return
    os.environ.setdefault("RUST_LOG", "error")
    command = {"serve": serve_requests, "quantise": quantise_model}[sys.argv[1]]
    command(*map(Path, sys.argv[2:]))  # type: ignore[operator]
