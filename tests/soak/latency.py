"""How soon, with default settings, a fault is reported and streams flow again."""
import os
import random
import signal
import statistics
import subprocess
import threading
import time

from cluster import HOSTS, argument, settle, sh, wait_until

TICKS = "exec 9<> <(:); while :; do echo tick; read -t 0.01 -u 9; done"


class Job:
    """`hproxy run` of a ticking command, with the time at which each line arrived."""

    def __init__(self, *hosts):
        self.lines = []
        self.call = subprocess.Popen(["hproxy", "run", ",".join(hosts), TICKS], text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        threading.Thread(target=lambda: [self.lines.append((time.monotonic(), line)) for line in self.call.stdout]).start()
        for host in hosts:
            self.first(f"{host}: tick", after=0)

    def first(self, text, after):
        times = lambda: [at for at, line in self.lines if at > after and text in line]
        wait_until(times, f"a line with '{text}'")
        return times()[0]


def trial(do, undo, report):
    """Hits a relay. Returns the time until it is named, and from then until its child's output flows."""
    agents = settle()
    child = next(host for host in HOSTS if agents[host]["depth"] == 2)
    relay = agents[child]["parent"]
    job = Job(relay, child)
    time.sleep(random.random())  # Anywhere between two heartbeats.
    began = time.monotonic()
    do(relay, agents[relay]["pid"])
    named = job.first(report.format(relay), after=began)
    flowing = job.first(f"{child}: tick", after=named)
    undo(relay)
    job.call.kill()
    sh("hproxy", "down", "--force")
    return named - began, flowing - named


TRIALS = [
    ("a killed agent", 100, lambda host, pid: os.kill(pid, signal.SIGKILL), lambda host: None, "agent on {} lost"),
    ("a host cut off", 4000, lambda host, pid: sh("cut-link", host), lambda host: sh("mend", host), "{} is suspect"),
    ("a stopped agent", 4000, lambda host, pid: os.kill(pid, signal.SIGSTOP), lambda host: sh("thaw", host), "{} is stalled"),
]
for name, target, *how in TRIALS:
    results = zip(*(trial(*how) for _ in range(argument(1, 10))))
    for what, limit, times in zip((f"{name} is named", "  then its child's output flows"), (target, 1000), results):
        print(f"{what:32} median {1000 * statistics.median(times):7.1f} ms, worst {1000 * max(times):7.1f} ms   "
              f"target {limit} ms: {'met' if 1000 * max(times) <= limit else 'MISSED'}", flush=True)
