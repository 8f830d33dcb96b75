"""CPU time and memory of a process with all its descendants."""

import contextlib
import subprocess
import tempfile
import time

import psutil


def cpu_seconds():
    """Of this process, and of its descendants, living or not."""
    total, own = 0.0, psutil.Process()
    for process in [own, *own.children(recursive=True)]:
        with contextlib.suppress(psutil.Error):
            total += sum(process.cpu_times()[:4])
    return total


def watched(command, stderr=None, check=True):
    """Runs a command. Gives its output, and the most megabytes that its processes held together."""
    with tempfile.TemporaryFile("w+") as output:
        root, peak = psutil.Popen(list(map(str, command)), stdout=output, stderr=stderr), 0
        while root.poll() is None:
            with contextlib.suppress(psutil.Error):
                family = [root, *root.children(recursive=True)]
                peak = max(peak, sum(process.memory_info().rss for process in family))
            time.sleep(0.1)
        if check and root.returncode:
            raise subprocess.CalledProcessError(root.returncode, command)
        output.seek(0)
        return output.read(), peak / (1 << 20)
