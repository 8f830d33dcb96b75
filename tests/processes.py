"""Commands in processes of their own, to be interrupted."""

import subprocess
import sys
import time

import psutil


def start(*arguments, **options):
    command = [sys.executable, "-m", "notb", *map(str, arguments)]
    return psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value


def alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def solvers(process):
    try:
        return [child for child in process.children(recursive=True) if child.name() == "yosys-abc"]
    except psutil.NoSuchProcess:
        return []
