"""Keyed prompts in, replies out: concurrent, retried, within a budget, and never paid for twice.

Each answer is a Reply or a Failure:

    with connect(folder) as client:
        answers = client.ask([Request("judge/adder/1", parse_model("openai:NAME"), prompt), ...])
"""

import asyncio
import hashlib
import logging
import math
import random
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import AsyncExitStack, contextmanager, suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from notb.errors import NotbError
from notb.generate.budget import Budget
from notb.generate.panel import Config, Model
from notb.generate.store import Reply, Store, opened

FIRST_WAIT = 1.0
LONGEST_WAIT = 120.0
GIVE_UP_AFTER = 3
"""Requests in a row to one model that ran out of retries."""
BUDGETED_TOKENS = 32_000
"""The limit on a reply under a budget, unless the user sets one."""
FRAMING_TOKENS = 200
"""Room for what a provider puts around the prompt."""


class Request(Struct, frozen=True):
    key: str
    """Tells apart requests that are otherwise the same, such as the samples of one prompt."""
    model: Model
    prompt: str

    @property
    def digest(self) -> str:
        parts = (self.key, self.prompt, self.model.name, self.model.temperature, self.model.thinking)
        return hashlib.sha256(msgspec.json.encode(parts)).hexdigest()


class Failure(Struct, frozen=True):
    """No reply came. Failures are not saved, so a rerun asks again."""

    reason: str


Answer = Reply | Failure
Listener = Callable[[Request, Answer], None]


class Client:
    def __init__(self, store: Store, config: Config) -> None:
        self.store = store
        self.config = config
        self.received = 0
        """Replies that were not already saved."""
        self.given_up: dict[str, str] = {}
        spent = sum(r.cost if r.cost is not None else r.cost_bound or 0 for r in store.replies)
        self.money = math.inf if config.max_cost is None else config.max_cost - spent

    def ask(self, requests: Sequence[Request], on_answer: Listener = lambda *_: None) -> list[Answer]:
        """The answers, in order. A missing key or price is a NotbError before anything is sent."""
        answers: dict[Request, Answer] = {}

        def record(request: Request, answer: Answer) -> None:
            answers[request] = answer
            on_answer(request, answer)

        for request in requests:
            if reply := self.saved(request):
                record(request, reply)
        if missing := [request for request in dict.fromkeys(requests) if request not in answers]:
            asyncio.run(_Sending(self, missing, record).run())
        return [answers[request] for request in requests]

    def saved(self, request: Request) -> Reply | None:
        """A reply that a token limit cut off stands only until that limit is raised."""
        reply = self.store.get(request.digest)
        limit = self.max_tokens(request.model) or math.inf
        if reply and reply.stop == "length":
            reached = reply.max_tokens or (reply.output_tokens if limit < math.inf else None) or math.inf
            return None if limit > reached else reply
        return reply

    def max_tokens(self, model: Model) -> int | None:
        default = None if self.config.max_cost is None else BUDGETED_TOKENS
        return model.max_tokens or self.config.max_tokens or default

    def bound(self, request: Request) -> float:
        """The most that a request can cost. No token is shorter than a byte."""
        if self.config.max_cost is None:
            return 0
        from notb.generate.provider import cost

        input_tokens = len(request.prompt.encode()) + FRAMING_TOKENS
        bound = cost(request.model, input_tokens, self.max_tokens(request.model) or 0)
        if bound is None:
            raise NotbError(
                f"--max-cost needs the price of {request.model.name}, which is not known. Give it in "
                "notb.toml, in dollars for a million tokens: price = { input = 0, output = 0 }"
            )
        return bound


@contextmanager
def connect(folder: Path, config: Config | None = None) -> Iterator[Client]:
    """A client that saves to `folder`/replies.jsonl, and holds that folder's lock."""
    with opened(folder) as store:
        yield Client(store, config or Config())


class _Sending:
    """One set of requests, on one event loop."""

    def __init__(self, client: Client, requests: list[Request], record: Listener) -> None:
        from notb.generate.provider import Connection

        self._client = client
        self._record = record
        self._bounds = {request: client.bound(request) for request in requests}
        models = dict.fromkeys(request.model for request in requests)
        self._connections = {model: Connection(model) for model in models}
        self._limits: dict[tuple[str, str | None], int] = {}
        for model in sorted(models, key=lambda model: -(model.concurrency or math.inf)):
            self._limits[model.provider, model.base_url] = model.concurrency or client.config.concurrency
        self._slots = {server: asyncio.Semaphore(limit) for server, limit in self._limits.items()}
        self._budget = Budget(client.money)
        self._failures: Counter[str] = Counter()
        self._stopping = asyncio.Event()
        self._under_way = 0

    async def run(self) -> None:
        async with AsyncExitStack() as stack:
            for connection in self._connections.values():
                await stack.enter_async_context(connection.api)
            with self._client.store.receiving(min(sum(self._limits.values()), len(self._bounds))):
                try:
                    await self._send_all()
                except ExceptionGroup as group:
                    raise group.exceptions[0] from None
        self._client.money = self._budget.left

    async def _send_all(self) -> None:
        """asyncio turns the first Ctrl-C into a cancellation. Requests under way are paid for, so wait."""
        sending = asyncio.create_task(self._start_all())
        try:
            await asyncio.shield(sending)
        except asyncio.CancelledError:
            self._stopping.set()
            if self._under_way and not sending.cancelling():
                logging.getLogger(__name__).warning(
                    "\nWaiting for the replies under way (%d), to save them. Ctrl-C again abandons them.",
                    self._under_way,
                )
            await sending
            raise

    async def _start_all(self) -> None:
        """Money is set aside in the order of the requests, so a fast provider cannot take it all."""
        async with asyncio.TaskGroup() as tasks:
            for request, bound in self._bounds.items():
                if await self._budget.hold(bound):
                    tasks.create_task(self._answer(request, bound))
                else:
                    self._record(request, Failure("not asked, to stay within --max-cost"))

    async def _answer(self, request: Request, bound: float) -> None:
        async with self._slots[request.model.provider, request.model.base_url]:
            answer, unspent = await self._attempts(request, bound)
            if isinstance(answer, Reply):
                self._client.store.add(answer)
                self._client.received += 1
        self._budget.release(unspent)
        self._record(request, answer)

    async def _attempts(self, request: Request, bound: float) -> tuple[Answer, float]:
        """The answer, and what is left of the money that was set aside."""
        from notb.generate.provider import RequestError

        client, name = self._client, request.model.name
        attempt = 0
        while not (client.store.error or self._stopping.is_set() or name in client.given_up):
            try:
                reply = await self._send(request, bound)
            except RequestError as error:
                paid_for = not error.maybe_billed or self._budget.take(bound)
                if not (error.transient and paid_for and attempt < client.config.retries):
                    self._failures[name] += error.transient
                    if error.hopeless or self._failures[name] >= GIVE_UP_AFTER:
                        client.given_up[name] = str(error)
                    return Failure(str(error)), bound if paid_for else 0
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._stopping.wait(), _wait(attempt, error.retry_after))
                attempt += 1
            else:
                self._failures[name] = 0
                return reply, 0 if reply.cost is None else bound - reply.cost
        return Failure(client.given_up.get(name, "not asked, since sampling was stopped")), bound

    async def _send(self, request: Request, bound: float) -> Reply:
        self._under_way += 1
        try:
            reply = await self._connections[request.model].send(
                request.prompt,
                request=request.digest,
                key=request.key,
                max_tokens=self._client.max_tokens(request.model),
                timeout=self._client.config.request_timeout,
            )
        finally:
            self._under_way -= 1
        reply.cost_bound = bound or None
        return reply


def _wait(attempt: int, retry_after: float) -> float:
    backoff = FIRST_WAIT * 2.0 ** min(attempt, 10) * random.uniform(1, 1.5)
    return min(max(backoff, retry_after), LONGEST_WAIT)
