"""A loopback server that plays scripted HTTP replies, and the providers' wire formats."""

import binascii
import json
import struct
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

INPUT_TOKENS, OUTPUT_TOKENS = 123, 45


@dataclass
class HttpReply:
    body: object = b""
    status: int = 200
    headers: dict = field(default_factory=dict)
    delay_seconds: float = 0
    byte_delay_seconds: float = 0  # seconds between bytes


class Server(ThreadingHTTPServer):
    """Plays `replies` in turn, and repeats the last. One may be a function of the request."""

    tls_context = None

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url, self.replies, self.requests = f"http://127.0.0.1:{self.server_port}", [], []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def get_request(self):
        connection, address = super().get_request()
        if self.tls_context:
            connection = self.tls_context.wrap_socket(connection, server_side=True)
        return connection, address

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """A client that has timed out is no longer listening."""


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"  # keeps connections open, as real servers do
    disable_nagle_algorithm = True

    def do_POST(self):
        request = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append(json.loads(request or "{}"))
        self.server.last_headers, replies = self.headers, self.server.replies
        reply = replies.pop(0) if len(replies) > 1 else replies[0]
        reply = reply(self.server.requests[-1]) if callable(reply) else reply
        if has_empty_tools(self.server.requests[-1]) and self.path != "/api/chat":
            reply = HttpReply({"error": {"message": "`tools` must not be an empty array"}}, 400)
        time.sleep(reply.delay_seconds)
        body = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        self.send_response(reply.status)
        for name, value in ({"Content-Type": "application/json"} | reply.headers).items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        for piece in [bytes([byte]) for byte in body] if reply.byte_delay_seconds else [body]:
            self.wfile.write(piece)
            time.sleep(reply.byte_delay_seconds)

    do_GET = do_POST

    def log_message(self, *_):
        pass


def has_empty_tools(request):
    """vLLM rejects this. Ollama's own client always sends it to /api/chat, which accepts it."""
    return not request.get("tools") and bool(request.keys() & {"tools", "tool_choice"})


def encode_events(*chunks):
    lines = [f"event: {c.get('type', 'message')}\n" + f"data: {json.dumps(c)}\n\n" for c in chunks]
    return HttpReply("".join(lines).encode(), headers={"Content-Type": "text/event-stream"})


def build_openai_reply(text="", call=None, truncated=False):
    delta = {"role": "assistant", "content": text}
    if call:
        function = {"name": call[0], "arguments": json.dumps(call[1])}
        delta["tool_calls"] = [
            {"index": 0, "id": create_id(), "type": "function", "function": function}
        ]
    stop = "length" if truncated else "tool_calls" if call else "stop"
    usage = {
        "prompt_tokens": INPUT_TOKENS,
        "completion_tokens": OUTPUT_TOKENS,
        "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
    }
    return encode_events(
        {"choices": [{"index": 0, "delta": delta}]},
        {"choices": [{"index": 0, "delta": {}, "finish_reason": stop}]},
        {"choices": [], "usage": usage},
    )


def build_anthropic_reply(text="", call=None, truncated=False):
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": text}
    if call:
        block = {"type": "tool_use", "id": create_id(), "name": call[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call[1])}
    stop = "max_tokens" if truncated else "tool_use" if call else "end_turn"
    # Part of the prompt is cached, which Anthropic counts beside input_tokens.
    usage = {"input_tokens": INPUT_TOKENS - 23, "cache_read_input_tokens": 23, "output_tokens": 0}
    message = {"id": "m", "type": "message", "role": "assistant", "content": [], "usage": usage}
    return encode_events(
        {"type": "message_start", "message": message | {"model": "m"}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {
            "type": "message_delta",
            "delta": {"stop_reason": stop},
            "usage": {"output_tokens": OUTPUT_TOKENS},
        },
        {"type": "message_stop"},
    )


def build_ollama_reply(text="", call=None, truncated=False):
    message = {"role": "assistant", "content": text}
    if call and not truncated:  # Ollama sends only a call that it could parse
        message["tool_calls"] = [{"function": {"name": call[0], "arguments": call[1]}}]
    counts = {
        "prompt_eval_count": INPUT_TOKENS,
        "eval_count": OUTPUT_TOKENS,
        "total_duration": 10**9,
    }
    done = {"message": {"role": "assistant", "content": ""}, "done": True}
    done |= counts | {"done_reason": "length" if truncated else "stop"}
    lines = [{"message": message, "done": False}, done]
    return HttpReply("".join(f"{json.dumps(line)}\n" for line in lines).encode())


def build_bedrock_reply(text="", call=None, truncated=False):
    """ConverseStream, in AWS's binary event-stream framing."""
    index = {"contentBlockIndex": 0}
    content = [("contentBlockDelta", index | {"delta": {"text": text}})]
    if call:
        content = [
            (
                "contentBlockStart",
                index | {"start": {"toolUse": {"toolUseId": create_id(), "name": call[0]}}},
            ),
            ("contentBlockDelta", index | {"delta": {"toolUse": {"input": json.dumps(call[1])}}}),
        ]
    usage = {
        "inputTokens": INPUT_TOKENS,
        "outputTokens": OUTPUT_TOKENS,
        "totalTokens": INPUT_TOKENS + OUTPUT_TOKENS,
    }
    frames = [
        ("messageStart", {"role": "assistant"}),
        *content,
        ("contentBlockStop", index),
        (
            "messageStop",
            {"stopReason": "max_tokens" if truncated else "tool_use" if call else "end_turn"},
        ),
        ("metadata", {"usage": usage, "metrics": {"latencyMs": 1000}}),
    ]
    kind = {"Content-Type": "application/vnd.amazon.eventstream"}
    return HttpReply(b"".join(encode_aws_frame(*frame) for frame in frames), headers=kind)


def encode_aws_frame(kind, payload):
    headers = b"".join(
        bytes([len(name)])
        + name.encode()
        + b"\x07"
        + struct.pack(">H", len(value))
        + value.encode()
        for name, value in {":message-type": "event", ":event-type": kind}.items()
    )
    body = json.dumps(payload).encode()
    prelude = struct.pack(">II", len(headers) + len(body) + 16, len(headers))
    frame = prelude + struct.pack(">I", binascii.crc32(prelude)) + headers + body
    return frame + struct.pack(">I", binascii.crc32(frame))


def create_id():
    return f"call_{time.perf_counter_ns()}"


REPLY_BUILDERS = {
    "openai": build_openai_reply,
    "anthropic": build_anthropic_reply,
    "ollama": build_ollama_reply,
    "bedrock": build_bedrock_reply,
}
