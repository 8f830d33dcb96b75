"""Cleaning up after a process that is killed outright, and so can run no code of its own."""

import subprocess


class Watcher:
    """Runs a shell script, with `argument` as $1, if this process ends before it calls `dismiss`.

    The shell waits on a pipe that only we hold. However we end, the system closes that pipe.
    """

    def __init__(self, script: str, argument: str) -> None:
        self._shell = subprocess.Popen(
            ["/bin/sh", "-c", f"read -r _; {script}", "notb-watcher", argument],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd="/",
            env={},
            start_new_session=True,
        )

    def dismiss(self) -> None:
        with self._shell:
            self._shell.kill()
