"""A command as a model: the prompt on its standard input, and the reply on its standard output."""

import asyncio
import os
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractAsyncContextManager, nullcontext
from datetime import UTC, datetime
from pathlib import Path

from notb.children.command import Completed, run_command
from notb.children.scratch import Scratch
from notb.errors import NotbError
from notb.files import decode
from notb.generate.agents import agent_command
from notb.generate.attempt import RequestError, storable
from notb.generate.panel import KEY_VARIABLES, Model, Price
from notb.store.replies import Reply

_LAST_WORDS = 200
"""Characters of a failed command's output that are shown."""


class CommandLink:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._program, *arguments = model.command or agent_command(model.served_name)
        self._command = [_find(self._program, model), *arguments]

    def opened(self) -> AbstractAsyncContextManager[object]:
        return nullcontext()

    async def send(
        self, prompt: str, *, request: str, key: str, max_tokens: int | None, timeout: float
    ) -> Reply:
        """A command has no limit on tokens, and reports no usage."""
        abandoned = threading.Event()
        with ThreadPoolExecutor(1) as thread:  # asyncio's shared threads may be fewer than --concurrency
            try:
                done = await asyncio.wrap_future(thread.submit(self._run, prompt, timeout, abandoned))
            finally:
                abandoned.set()
        text = decode(done.stdout)
        if done.status != 0 or not text.strip():
            # An agent waits out rate limits by itself, so another attempt would only fail the same way.
            raise RequestError(self._explain(done), unhealthy=True, maybe_billed=True)
        return Reply(
            request=request,
            key=key,
            model=self._model.name,
            time=datetime.now(UTC).isoformat(timespec="seconds"),
            stop="stop",
            cost=0.0 if self._model.price == Price(0, 0) else None,
            text=text,
        )

    def _run(self, prompt: str, timeout: float, abandoned: threading.Event) -> Completed:
        stdin = storable(prompt).encode()
        try:
            with Scratch() as folder:
                env = os.environ | {"PWD": str(folder)}
                return run_command(
                    self._command, folder, env=env, stdin=stdin, wall_seconds=timeout, cancel=abandoned
                )
        except OSError as error:
            raise RequestError(f"{self._program} could not start: {error.strerror}", hopeless=True) from None

    def _explain(self, done: Completed) -> str:
        if done.status is None:
            return f"{self._program} wrote without end" if done.stopped == "output" else "timed out"
        if done.status < 0:
            what = f"was ended by signal {-done.status}"
        else:
            what = f"exited with {done.status}" if done.status else "printed no reply"
        said = " ".join(_without_keys(decode(done.stderr.strip() or done.stdout)).split())[-_LAST_WORDS:]
        return f"{self._program} {what}: {said}" if said else f"{self._program} {what}"


def _find(program: str, model: Model) -> str:
    """Its whole path, since it runs in another folder."""
    is_path = "/" in program
    place = str(Path(model.home, os.path.expanduser(program)).absolute()) if is_path else program  # noqa: PTH111
    if found := shutil.which(place):
        return str(Path(found).absolute())
    why = "is no executable file" if is_path else "is not on the PATH"
    raise NotbError(f"{model.name} needs the program {place!r}, which {why}.", "environment")


def _without_keys(text: str) -> str:
    for variables in KEY_VARIABLES.values():
        for variable in variables:
            if key := os.environ.get(variable, "").strip():
                text = text.replace(key, "[key]")
    return text
