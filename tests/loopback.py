"""A real Dask scheduler and workers, each a process that is bound to 127.0.0.1."""

import json
import os
import subprocess
import sys

from waiting import wait_for

HOST = "127.0.0.1"
# Even with no dashboard, Dask serves HTTP, by default on every interface.
PRIVATE = ["--host", HOST, "--no-dashboard", "--dashboard-address", f"{HOST}:0"]

# Loaded by each process. It records where sockets are aimed, and stops any that would leave the loopback.
WATCHER = f"""
import os, sys

def watch(event, arguments):
    if event in ("socket.connect", "socket.bind", "socket.sendto") and isinstance(arguments[1], tuple):
        with open(os.environ["SOCKET_LOG"], "a") as log:
            print(event, *arguments[1][:2], file=log)
        if arguments[1][0] != "{HOST}":
            raise OSError("only the loopback is allowed")

sys.addaudithook(watch)
"""


def watched(folder, log):
    """Environment variables under which a Python process records its sockets in `log`."""
    (folder / "sitecustomize.py").write_text(WATCHER)
    path = os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")]))
    return {"PYTHONPATH": path, "SOCKET_LOG": str(log)}


class Loopback:
    """Runs in `folder`, which is not the folder of its clients."""

    def __init__(self, folder):
        self.folder, self.workers, self._started = folder, [], 0
        self._env = os.environ | watched(folder, folder / "sockets") | {"OMP_NUM_THREADS": "1"}

    def __enter__(self):
        self.scheduler = self._dask("scheduler", "--port", "0", "--scheduler-file", "scheduler.json")
        file = self.folder / "scheduler.json"
        try:
            wait_for(lambda: file.exists() and file.read_text().endswith("\n}"))
        except BaseException:
            self.__exit__()
            raise
        self.address = json.loads(file.read_text())["address"]
        return self

    def __exit__(self, *_):
        self.keep_workers(0)
        end(self.scheduler)
        assert {line.split()[1] for line in (self.folder / "sockets").read_text().splitlines()} == {HOST}

    def keep_workers(self, count, threads=2):
        """Kill or start workers until there are `count`."""
        while len(self.workers) > count:
            end(self.workers.pop(0))
        while len(self.workers) < count:
            options = ["--no-nanny", "--nthreads", str(threads), "--local-directory", str(self.folder)]
            self.workers.append(self._dask("worker", self.address, *options))
        wait_for(lambda: all("Registered to" in worker.log.read_text() for worker in self.workers))

    def _dask(self, *arguments):
        self._started += 1
        log = self.folder / f"{self._started}.log"
        with log.open("w") as file:
            command = [sys.executable, "-m", "dask", *arguments, *PRIVATE]
            process = subprocess.Popen(command, cwd=self.folder, env=self._env, stdout=file, stderr=file)
        process.log = log
        return process


def end(process):
    process.kill()
    process.wait()
