"""Launches in bursts, across renewals: none may fail or run twice, and agents must not grow or multiply."""
import os
import random
import signal
import time
from pathlib import Path

from cluster import HOME, HOSTS, argument, check, check_nothing_is_left, is_gone, sh, status, tree, wait_until

BURST = 256
ALIASES = 32  # Each needs a login of its own, and sshd drops those beyond 10 at once.
SPARED = HOSTS[0]
count, rng = argument(1, 100_000), random.Random(argument(2, 1))
os.environ["HPROXY_LOGIN_LIFETIME"] = "20"


def burst(first, stampede):
    numbers = range(first, min(first + BURST, count))
    ran, output = HOME / "ran", HOME / "output"
    ran.write_text("")
    output.write_text("")
    streams = [(os.POSIX_SPAWN_OPEN, fd, str(output), os.O_WRONLY | os.O_APPEND, 0) for fd in (1, 2)]
    pids = []
    for number in numbers:
        host = [f"-oHostKeyAlias=alias{number % ALIASES}", HOSTS[-1]] if stampede else [rng.choice(HOSTS)]
        words = ["hproxy", "-n", *host, f"echo {number} >>ran; echo {number}"]
        pids.append(os.posix_spawnp("hproxy", words, os.environ, file_actions=streams))
    failed = sum(os.waitpid(pid, 0)[1] != 0 for pid in pids)
    printed, wanted = output.read_text().splitlines(), sorted(map(str, numbers))
    check(failed == 0, f"{failed} launches failed: {[line for line in printed if not line.isdigit()]}")
    check(sorted(printed) == wanted, f"the output of burst {first // BURST} is wrong: {printed}")
    check(sorted(ran.read_text().split()) == wanted, f"burst {first // BURST} did not run each command once")


def stop_some_agents(origin_too):
    agents = {host: agent["pid"] for host, agent in tree().items() if host != SPARED}
    victims = rng.sample(sorted(agents), min(len(agents), rng.randint(1, 4)))
    pids = [agents[host] for host in victims]
    way = rng.choice(["down", "kill", "term"] + ["down all", "kill origin"] * origin_too)
    if way.startswith("down"):
        sh("hproxy", "down", *([",".join(victims)] if way == "down" else []))
        return
    if way == "kill origin":
        pids = [status()["pid"]]
    for pid in pids:
        os.kill(pid, signal.SIGTERM if way == "term" else signal.SIGKILL)
    wait_until(lambda: all(map(is_gone, pids)), "the agents to end")
    if way == "kill":  # A start that crosses the news of a kill has, rightly, an unknown outcome.
        wait_until(lambda: not any(agent["pid"] in pids for agent in tree().values()), "the origin to learn of it")


def footprint(pid):
    pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    return {"descriptors": len(os.listdir(f"/proc/{pid}/fd")), "kB resident": pages * os.sysconf("SC_PAGESIZE") // 1024}


def census():
    return {f"{name}s": len(sh("pgrep", "-x", f"hproxy-{name}", check=False).split()) for name in ("agent", "session")}


bursts, stops, samples, began = -(-count // BURST), 0, {}, time.monotonic()
for index in range(bursts):
    lasting = index >= bursts // 3  # From here on, the origin and one node keep their agents.
    burst(index * BURST, stampede=index % 16 == 0)
    if lasting and index % 16 != 0:
        for name, pid in ("origin", status()["pid"]), (SPARED, tree()[SPARED]["pid"]):
            samples.setdefault(name, []).append(footprint(pid))
        samples.setdefault("the cluster", []).append(census())
    if rng.random() < 1 / 3:
        stop_some_agents(origin_too=not lasting)
        stops += 1

drops = sh("grep", "-c", "MaxStartups", f"/run/lab/sshd/{HOSTS[-1]}.log", check=False).strip()
print(f"{count} launches in {time.monotonic() - began:.0f} s, none failed or ran twice; agents were stopped {stops} times, "
      f"and sshd logged MaxStartups {drops} times")
renewals = int(sh("grep", "-c", "^Accepted", f"/run/lab/sshd/{SPARED}.log"))
print(f"{SPARED} was logged in to {renewals} times")
for name, series in samples.items():
    half = len(series) // 2
    for what in series[0]:
        slack = 1024 if what == "kB resident" else 8
        early, late = (max(sample[what] for sample in part) for part in (series[:half], series[half:]))
        print(f"{name}: at most {early} {what} in the first half of its life, and {late} in the second")
        check(late <= early + slack, f"{name} grows")
check_nothing_is_left()
