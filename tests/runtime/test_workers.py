import contextlib
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from notb import NotbError
from notb.runtime.jobs import Failure, Job
from notb.runtime.workers import Workers


@pytest.fixture(scope="module")
def workers():
    with contextlib.closing(Workers(1, megabytes=200)) as workers:
        yield workers


def test_a_job_that_waits_uses_up_neither_its_limit_nor_the_clock(workers):
    before = workers.clock()
    assert workers.map([Job(time.sleep, 0.8).within(0.3)]) == [None]
    assert workers.clock() - before < 0.3


def test_a_job_that_passes_a_limit_costs_only_itself(workers):
    endless = Job(exec, "while True: pass").within(0.2)
    greedy = Job(exec, "import time; data = b'x' * (300 << 20); time.sleep(600)")
    before = workers.clock()
    assert workers.map([endless, greedy, Job(abs, -1)]) == [Failure("time"), Failure("memory"), 1]
    assert workers.clock() - before >= 0.2


def test_the_time_of_a_job_s_solver_counts(workers):
    solver = [sys.executable, "-S", "-c", "while True: pass"]
    assert workers.map([Job(subprocess.run, solver).within(0.2)]) == [Failure("time")]


def test_a_worker_outlives_the_thread_that_started_it():
    with contextlib.closing(Workers(1)) as workers:
        with ThreadPoolExecutor(1) as thread:
            first = thread.submit(workers.map, [Job(os.getpid)]).result()
        assert workers.map([Job(time.sleep, 0.1), Job(os.getpid)])[1:] == first


def test_an_error_keeps_its_kind_on_its_way_from_a_worker(workers):
    code = "from notb import NotbError; raise NotbError('no', 'busy', ['why'])"
    with pytest.raises(NotbError) as raised:
        workers.map([Job(exec, code)])
    assert (raised.value.kind, str(raised.value)) == ("busy", "no\n  why")


def test_the_parent_loads_no_compiler(examples):
    code = "import notb, sys; print(notb.triage(sys.argv[1]).decision, 'pyslang' in sys.modules)"
    run = subprocess.run([sys.executable, "-c", code, examples / "arbiter"], capture_output=True, text=True)
    assert run.stdout == "accept False\n"
