"""A real Dask scheduler and worker processes on loopback, started as the manual says."""

import json
import subprocess
import sys
import time

from distributed import Client


class Cluster:
    def __init__(self, folder):
        self.folder = folder
        self.workers = []
        address_file = folder / "scheduler.json"
        self.scheduler = self._start("scheduler", "--port", "0", "--scheduler-file", address_file)
        deadline = time.monotonic() + 120
        while not (address_file.exists() and address_file.read_text().rstrip().endswith("}")):
            assert self.scheduler.poll() is None and time.monotonic() < deadline
            time.sleep(0.05)
        self.address = json.loads(address_file.read_text())["address"]
        self.client = Client(self.address, set_as_default=False)

    def _start(self, *arguments):
        local = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
        command = [sys.executable, "-m", "dask", *map(str, arguments), *local]
        return subprocess.Popen(
            command, cwd=self.folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )

    def fill(self, count=2):
        """Start workers until `count` are alive."""
        self.workers = [worker for worker in self.workers if worker.poll() is None]
        while len(self.workers) < count:
            self.workers.append(self._start("worker", self.address, "--nthreads", "1", "--no-nanny"))
        self.client.wait_for_workers(count, timeout=120)

    def kill_a_worker(self):
        self.workers[0].kill()
        self.workers.pop(0).wait()

    def close(self):
        self.client.close()
        for process in (*self.workers, self.scheduler):
            process.kill()
            process.wait()
