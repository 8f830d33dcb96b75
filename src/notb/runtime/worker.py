"""The main loop of a worker process."""

import gc
import os
import resource
import sys
from multiprocessing.connection import Connection

from notb.children import die_with
from notb.errors import NotbError, Refusal


def serve(descriptor: int, parent: int, megabytes: int) -> None:
    die_with(parent)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if megabytes and sys.platform == "linux":
        # The parent watches resident memory. This stops an allocation too sudden for it to see.
        hard = resource.getrlimit(resource.RLIMIT_AS)[1]
        soft = (2 * megabytes + 1024) << 20
        resource.setrlimit(resource.RLIMIT_AS, (soft if hard < 0 else min(soft, hard), hard))
    sys.setrecursionlimit(1_000_000)
    gc.set_threshold(100_000, 50, 100)  # jobs make many small objects, and few cycles
    with Connection(descriptor) as pipe:
        while True:
            modules = len(sys.modules)
            job = pipe.recv()
            if len(sys.modules) > modules:
                gc.freeze()  # so that no collection walks the new modules again
            os.ftruncate(1, 0)
            pipe.send(None)  # the job's time starts now
            try:
                pipe.send(job.run())
            except (Refusal, NotbError, OSError) as error:
                pipe.send(error)


if __name__ == "__main__":
    serve(*map(int, sys.argv[1:]))
