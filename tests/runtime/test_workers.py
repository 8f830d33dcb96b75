import contextlib
import os
import subprocess
import sys
import threading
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


def test_threads_that_each_hold_a_worker_can_run_jobs_to_make_their_next_job():
    both_hold_one, give_up = threading.Barrier(2), threading.Event()

    def call(handle):
        def jobs():
            yield Job(abs, -1)
            both_hold_one.wait()
            yield Job(abs, *handle.map([Job(int, "-2")]))

        return dict(handle.run(jobs()))

    with contextlib.closing(Workers(2)) as workers, ThreadPoolExecutor(2) as threads:
        calls = [threads.submit(call, workers.for_call(give_up.is_set)) for _ in range(2)]
        try:
            assert [each.result(120) for each in calls] == [{0: 1, 1: 2}] * 2
        finally:
            give_up.set()


def test_an_error_keeps_its_kind_on_its_way_from_a_worker(workers):
    code = "from notb import NotbError; raise NotbError('no', 'busy', ['why'])"
    with pytest.raises(NotbError) as raised:
        workers.map([Job(exec, code)])
    assert (raised.value.kind, str(raised.value)) == ("busy", "no\n  why")


def test_the_parent_loads_no_compiler_and_no_solver(examples):
    slow = "{'pyslang', 'bitwuzla', 'wasmtime', 'rich'} & set(sys.modules)"
    code = f"import notb, sys; print(notb.triage(sys.argv[1]).decision, *{slow})"
    run = subprocess.run([sys.executable, "-c", code, examples / "arbiter"], capture_output=True, text=True)
    assert run.stdout == "accept\n"
