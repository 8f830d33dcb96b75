"""`notb mcp` in a process of its own, through the SDK's client."""

import os
import sys
from contextlib import contextmanager
from functools import partial

import psutil
import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters


class Served:
    def __init__(self, portal, client, folder):
        self.portal, self.client, self.folder = portal, client, folder

    @property
    def process(self):
        (process,) = [child for child in psutil.Process().children() if str(self.folder) in child.cmdline()]
        return process

    def start(self, tool, on_progress=None, **arguments):
        call = partial(self.client.call_tool, tool, arguments, progress_callback=on_progress)
        return self.portal.start_task_soon(call)

    def call(self, tool, is_error=False, **arguments):
        result = self.start(tool, **arguments).result(300)
        (content,) = result.content
        assert result.is_error == is_error, content.text
        return content.text

    def error(self, tool, **arguments):
        return self.call(tool, is_error=True, **arguments)


@pytest.fixture(scope="session")
def serving():
    @contextmanager
    def serve(folder, *flags, env=None):
        arguments = ["-m", "notb", "mcp", str(folder), "-j1", "--no-cache", *map(str, flags)]
        server = StdioServerParameters(command=sys.executable, args=arguments, env=os.environ | (env or {}))
        with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(server)) as client:
            yield Served(portal, client, folder)

    return serve
