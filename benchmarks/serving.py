"""Loads `bgru-caru serve` and two peers with wrk, or holds it under load while versions change."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import psutil
from absl import app, flags

from bgru_caru.datasets import load_dataset
from bgru_caru.runtime.versions import find_version
from bgru_caru.server.workers import usable_cores

MODEL_DIR = flags.DEFINE_string("model_dir", None, "An export of a model of MR.", required=True)
SECONDS = flags.DEFINE_integer("seconds", 5, "How long each load lasts.")
ROUNDS = flags.DEFINE_integer("rounds", 3, "The servers take so many turns at each load.")
CLIENTS = flags.DEFINE_list("clients", ["1", "16", "64"], "The clients in each load.")
PEERS = flags.DEFINE_list("peers", ["tf_idf", "minilm"], "Who else is run.")
SOAK = flags.DEFINE_integer("soak", 0, "Send so many requests to our server alone, in a soak.")
CHANGES = flags.DEFINE_integer("changes", 10, "The changes of version in a soak.")

OURS, SOAK_CLIENTS = "bgru-caru", 64
UVICORN = ("uvicorn", "--factory", "--log-level=error", "--loop=uvloop", "--http=httptools")
PATH = "/v1/models/model:predict"
# Each request has the next text. wrk counts a status of 400 or more as an error.
SCRIPT = """
local requests, last = {}, 0
function init(arguments)
  for body in io.lines(arguments[1]) do
    requests[#requests + 1] = wrk.format("POST", nil, {["Content-Type"] = "application/json"}, body)
  end
end
function request()
  last = last % #requests + 1
  return requests[last]
end
function done(summary, latency)
  local errors = summary.errors
  print(summary.requests, errors.connect + errors.read + errors.write + errors.status,
    errors.timeout, summary.duration, latency:percentile(50), latency:percentile(99))
end
"""


class Load(NamedTuple):
    """The times are in microseconds."""

    requests: float
    failed: float
    late: float  # answered, but after the timeout
    duration: float
    median: float
    p99: float

    @property
    def rate(self) -> float:
        return 1e6 * self.requests / self.duration


class Server:
    def __init__(self, roots: list[psutil.Process], url: str, folder: Path) -> None:
        self._roots, self.url, self._folder = roots, url, folder

    def start_load(self, clients: int, seconds: int) -> subprocess.Popen[str]:
        options = ["-t1", f"-c{clients}", f"-d{seconds}s", "--timeout=30s", "-s", "load.lua"]
        command = ["wrk", *options, self.url + PATH, "--", "bodies.jsonl"]
        return subprocess.Popen(command, cwd=self._folder, stdout=subprocess.PIPE, text=True)

    def measure(self, clients: int) -> tuple[Load, float]:
        """Also returns the cores that it kept busy."""
        before = self._cpu_seconds()
        load = finish(self.start_load(clients, SECONDS.value))
        return load, 1e6 * (self._cpu_seconds() - before) / load.duration

    def metric(self, name: str) -> float:
        with urllib.request.urlopen(f"{self.url}/metrics") as reply:
            return float(re.findall(rf"(?m)^bgru_caru_{name} (.*)", reply.read().decode())[0])

    def megabytes(self) -> float:
        return sum(each.memory_info().rss for each in self._processes()) / 1e6

    def _cpu_seconds(self) -> float:
        return sum(sum(each.cpu_times()[:2]) for each in self._processes())

    def _processes(self) -> list[psutil.Process]:
        return [each for root in self._roots for each in (root, *root.children())]


def finish(wrk: subprocess.Popen[str]) -> Load:
    return Load(*map(float, wrk.communicate()[0].splitlines()[-1].split()))


@contextmanager
def running(name: str, folder: Path) -> Iterator[Server]:
    with ExitStack() as stack:

        def start(*arguments: str, **options: Any) -> subprocess.Popen[str]:
            command = [sys.executable, "-m", *arguments]
            process = stack.enter_context(subprocess.Popen(command, text=True, **options))
            stack.callback(process.terminate)
            return process

        if name == OURS:
            given = f"--model_dir={folder / 'model'}", "--port=0", "--json"
            processes = [start("bgru_caru", "serve", *given, stdout=subprocess.PIPE)]
            assert processes[0].stdout
            url = json.loads(processes[0].stdout.readline())["url"]
        else:
            # Uvicorn's own workers share a socket, from which one may take all of the clients.
            port, processes = 0, []
            environment = os.environ | {"OMP_NUM_THREADS": "1", "PEERS_FOLDER": str(folder)}
            for _ in range(usable_cores()):
                with socket.create_server(("127.0.0.1", port), reuse_port=True) as own:
                    own.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    port, fd = own.getsockname()[1], own.fileno()
                    peer = f"benchmarks.serving_peers:{name}", f"--fd={fd}"
                    processes.append(start(*UVICORN, *peer, pass_fds=[fd], env=environment))
            url, headers = f"http://127.0.0.1:{port}", {"Content-Type": "application/json"}
            first = urllib.request.Request(url + PATH, b'{"instances": ["Hello"]}', headers)
            for _ in range(10 * len(processes)):  # Until every worker has started.
                urllib.request.urlopen(first).close()
        yield Server([psutil.Process(each.pid) for each in processes], url, folder)


def race(folder: Path) -> None:
    """The servers take turns, so that a change in the machine's speed falls on all alike."""
    with ExitStack() as stack:
        names = [OURS, *PEERS.value]
        servers = {name: stack.enter_context(running(name, folder)) for name in names}
        print("1 client, on a server that has met none of the words yet")
        report({OURS: [servers[OURS].measure(1)]})
        for clients in map(int, CLIENTS.value):
            results: dict[str, list[tuple[Load, float]]] = {name: [] for name in names}
            for _ in range(ROUNDS.value):
                for name, server in servers.items():
                    results[name].append(server.measure(clients))
            print(f"{clients} client{'s' * (clients > 1)}")
            report(results)


def report(results: dict[str, list[tuple[Load, float]]]) -> None:
    """Each figure is the median of the rounds."""
    medians = {
        name: np.median([(load.rate, load.median, load.p99, cores) for load, cores in own], axis=0)
        for name, own in results.items()
    }
    best = max((own[0] for name, own in medians.items() if name != OURS), default=None)
    for name, (rate, median, p99, cores) in medians.items():
        failed = sum(load.failed + load.late for load, _ in results[name])
        print(
            f"  {name:<10}{rate:>8,.0f} requests/s{f'{rate / best:>6.2f}×' if best else ''}"
            f"  median {median / 1e3:.2f} ms  p99 {p99 / 1e3:.2f} ms  {cores:.1f} cores"
            f"  {failed:.0f} failed",
            flush=True,
        )


def soak(folder: Path) -> None:
    """Two versions in three are new, and the third comes back because a newer one is withdrawn."""
    versions, export = [1], folder / "model"
    with running(OURS, folder) as server:
        wrk = server.start_load(SOAK_CLIENTS, 86_400)
        try:
            for step in range(1, CHANGES.value + 2):
                due = SOAK.value * step / (CHANGES.value + 1) + SOAK_CLIENTS
                while (sent := server.metric("texts_total")) < due:
                    time.sleep(0.25)
                while server.metric("model_version") != versions[-1]:
                    time.sleep(0.25)
                memory = f"{server.megabytes():,.0f} MB"
                print(f"{sent:>11,.0f} requests  version {versions[-1]:>2}  {memory}", flush=True)
                if step > CHANGES.value:
                    break
                if step % 3:
                    shutil.copytree(export / "1", folder / "new", copy_function=os.link)
                    (folder / "new").rename(export / str(step + 1))
                    versions.append(step + 1)
                else:
                    (export / str(versions.pop())).rename(folder / f"withdrawn-{step}")
        finally:
            wrk.send_signal(signal.SIGINT)
            load = finish(wrk)
    print(f"{load.requests:,.0f} requests, {load.failed:,.0f} failed, {load.late:,.0f} over 30 s")


def main(_: Sequence[str]) -> None:
    if not shutil.which("wrk"):
        raise app.UsageError("wrk isn't on the PATH. Debian has it: apt-get install wrk.")
    rows = load_dataset("mr").train
    rows = rows.take(np.random.default_rng(0).permutation(len(rows)))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        shutil.copytree(find_version(Path(MODEL_DIR.value)), folder / "model" / "1")
        (folder / "load.lua").write_text(SCRIPT)
        bodies = (json.dumps({"instances": [text]}) for text in rows.texts)
        (folder / "bodies.jsonl").write_text("\n".join(bodies))
        if SOAK.value:
            soak(folder)
            return
        if PEERS.value:
            from benchmarks import serving_peers

            serving_peers.fit(rows.texts, list(map(str, rows.labels)), folder)
        race(folder)


if __name__ == "__main__":
    app.run(main)
