"""A server on loopback that speaks the Anthropic, OpenAI (Responses and Chat) and Gemini protocols.

    with Provider(lambda call: Say("hello")) as server:
        model = server.model("anthropic:claude-haiku-4-5")  # text for --model, with the server's address

A script gets each Call, and returns a Say, a Fail, a Raw or a plain string. Put KEYS in the environment.
"""

import json
import re
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEYS = {
    f"{name}_API_KEY": f"secret-{name.lower()}-0123456789"
    for name in ("ANTHROPIC", "OPENAI", "GOOGLE", "DEEPSEEK", "OPENROUTER")
}


@dataclass
class Call:
    protocol: str
    model: str
    prompt: str
    body: dict
    key: str | None
    number: int = 0
    """How many calls to this model came before."""


@dataclass
class Say:
    text: str
    stop: str = "stop"
    """stop, length or refusal. Chat and Gemini take any word of their own too."""
    model: str | None = None
    tokens: tuple[int, int] | None = (100, 200)
    extra_usage: dict = field(default_factory=dict)


@dataclass
class Fail:
    status: int
    message: str = "try later"
    retry_after: str | None = None
    code: str | None = None


@dataclass
class Raw:
    """A body of the test's own. With None, the connection is dropped."""

    body: bytes | None
    content_type: str = "application/json"


def anthropic_message(say, model):
    used, written = say.tokens or (0, 0)
    return {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": [{"type": "text", "text": say.text}] if say.text else [],
        "stop_reason": {"stop": "end_turn", "length": "max_tokens", "refusal": "refusal"}[say.stop],
        "stop_sequence": None,
        "usage": {"input_tokens": used, "output_tokens": written},
    }


def anthropic_events(message):
    usage = message["usage"]
    start = message | {"content": [], "stop_reason": None, "usage": usage | {"output_tokens": 1}}
    events = [{"type": "message_start", "message": start}]
    for index, block in enumerate(message["content"]):
        events += [
            {"type": "content_block_start", "index": index, "content_block": block | {"text": ""}},
            {"type": "ping"},
            {"type": "content_block_delta", "index": index, "delta": block | {"type": "text_delta"}},
            {"type": "content_block_stop", "index": index},
        ]
    delta = {"stop_reason": message["stop_reason"], "stop_sequence": None}
    events += [
        {"type": "message_delta", "delta": delta, "usage": {"output_tokens": usage["output_tokens"]}},
        {"type": "message_stop"},
    ]
    return [f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode() for event in events]


def openai_response(say, model):
    part = {"type": "output_text", "text": say.text, "annotations": []}
    if say.stop == "refusal":
        part = {"type": "refusal", "refusal": say.text}
    status = "incomplete" if say.stop == "length" else "completed"
    message = {"type": "message", "id": "msg_1", "status": status, "role": "assistant", "content": [part]}
    return {
        "id": "resp_1",
        "object": "response",
        "created_at": 1790000000,
        "status": status,
        "error": None,
        "incomplete_details": {"reason": "max_output_tokens"} if say.stop == "length" else None,
        "model": model,
        "output": [{"type": "reasoning", "id": "rs_1", "summary": []}] + [message] * bool(say.text),
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": say.tokens
        and {
            "input_tokens": say.tokens[0],
            "input_tokens_details": {"cached_tokens": 0},
            "output_tokens": say.tokens[1],
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": sum(say.tokens),
        },
    }


def chat_completion(say, model):
    message = {"role": "assistant", "content": say.text}
    stop = "content_filter" if say.stop == "refusal" else say.stop
    body = {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 1790000000,
        "model": model,
        "provider": "Loopback",  # OpenRouter's addition, as is native_finish_reason
        "choices": [{"index": 0, "message": message, "finish_reason": stop, "native_finish_reason": stop}],
    }
    if say.tokens:
        counts = {"prompt_tokens": say.tokens[0], "completion_tokens": say.tokens[1]}
        body["usage"] = counts | {"total_tokens": sum(say.tokens)} | say.extra_usage
    return body


def gemini_response(say, model):
    content = {"role": "model"} | ({"parts": [{"text": say.text}]} if say.text else {})
    stop = {"stop": "STOP", "length": "MAX_TOKENS", "refusal": "SAFETY"}.get(say.stop, say.stop)
    body = {"candidates": [{"content": content, "finishReason": stop, "index": 0}], "modelVersion": model}
    if say.tokens:
        counts = {"promptTokenCount": say.tokens[0], "candidatesTokenCount": say.tokens[1] // 2}
        counts["thoughtsTokenCount"] = say.tokens[1] - counts["candidatesTokenCount"]
        body["usageMetadata"] = counts | {"totalTokenCount": sum(say.tokens)}
    return body


REPLIES = {
    "anthropic": anthropic_message,
    "responses": openai_response,
    "chat": chat_completion,
    "gemini": gemini_response,
}


def error_body(protocol, fail):
    if protocol == "anthropic":
        kinds = {400: "invalid_request", 401: "authentication", 404: "not_found", 429: "rate_limit"}
        kind = (kinds | {529: "overloaded"}).get(fail.status, "api")
        return {"type": "error", "error": {"type": f"{kind}_error", "message": fail.message}}
    if protocol == "gemini":
        kinds = {400: "INVALID_ARGUMENT", 401: "UNAUTHENTICATED", 404: "NOT_FOUND", 429: "RESOURCE_EXHAUSTED"}
        status = (kinds | {503: "UNAVAILABLE"}).get(fail.status, "INTERNAL")
        return {"error": {"code": fail.status, "message": fail.message, "status": status}}
    kind = "server_error" if fail.status >= 500 else "invalid_request_error"
    return {"error": {"message": fail.message, "type": fail.code or kind, "param": None, "code": fail.code}}


def read_call(path, headers, body):
    if gemini := re.fullmatch(r"/v1beta/models/(.+):generateContent", path):
        (turn,) = body["contents"]
        return Call("gemini", gemini[1], turn["parts"][0]["text"], body, headers["x-goog-api-key"])
    protocol = {"/v1/messages": "anthropic", "/v1/responses": "responses", "/v1/chat/completions": "chat"}[
        path
    ]
    (turn,) = body["input" if protocol == "responses" else "messages"]
    prompt = turn["content"] if isinstance(turn["content"], str) else turn["content"][0]["text"]
    key = headers["x-api-key"] or headers["authorization"].split()[-1]
    return Call(protocol, body["model"], prompt, body, key)


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        call = read_call(self.path.partition("?")[0], self.headers, body)
        action = self.server.act(call)
        with suppress(ConnectionError):  # the client timed out, or was killed
            self.answer(call, Say(action) if isinstance(action, str) else action)

    def answer(self, call, action):
        if isinstance(action, Fail):
            body = json.dumps(error_body(call.protocol, action)).encode()
            self.send(action.status, body, retry_after=action.retry_after)
        elif isinstance(action, Say):
            reply = REPLIES[call.protocol](action, action.model or call.model)
            if call.protocol == "anthropic" and call.body.get("stream"):
                self.send(200, b"".join(anthropic_events(reply)), "text/event-stream")
            else:
                self.send(200, json.dumps(reply).encode())
        elif action.body is not None:
            self.send(200, action.body, action.content_type)

    def send(self, status, body, content_type="application/json", retry_after=None):
        self.send_response(status)
        self.send_header("content-type", content_type)
        self.send_header("content-length", str(len(body)))
        if retry_after:
            self.send_header("retry-after", retry_after)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass


class Provider(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, script):
        super().__init__(("127.0.0.1", 0), Handler)
        self.script = script
        self.calls = []
        self.most_at_once = 0
        self.released = threading.Event()
        """A script waits for this to play a server that hangs. It is set on exit."""
        self._active = 0
        self._lock = threading.Lock()

    def url(self, name):
        root = f"http://127.0.0.1:{self.server_port}"
        return root if name.partition(":")[0].endswith(("anthropic", "google")) else f"{root}/v1"

    def model(self, name):
        return f"{name}@{self.url(name)}"

    def act(self, call):
        with self._lock:
            call.number = sum(earlier.model == call.model for earlier in self.calls)
            self.calls.append(call)
            self._active += 1
            self.most_at_once = max(self.most_at_once, self._active)
        try:
            return self.script(call)
        finally:
            with self._lock:
                self._active -= 1

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.released.set()
        self.shutdown()
        self.server_close()
