"""The lab and hproxy's tree, as the trials see them."""
import json
import os
import subprocess
import sys
import time
from pathlib import Path

HOSTS = [f"n{i}" for i in range(1, int(os.environ["LAB_NODES"]) + 1)]
HOME = Path.home()
os.environ["HPROXY_FANOUT"] = "3"


def argument(position, default):
    return int(sys.argv[position]) if len(sys.argv) > position else default


def sh(*words, check=True):
    return subprocess.run(words, check=check, text=True, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE).stdout


def check(condition, complaint):
    if not condition:
        events = subprocess.run(["timeout", "10", "hproxy", "status", "-v"], text=True, capture_output=True)
        print(f"{events.stdout}{events.stderr[-20000:]}\nFAILED: {complaint}", flush=True)
        os._exit(1)  # Without waiting for threads, which may hang. The lab ends their processes.


def wait_until(condition, what, patience=60):
    deadline = time.monotonic() + patience
    while not condition():
        check(time.monotonic() < deadline, f"waited in vain for {what}")
        time.sleep(0.02)


def status():
    return json.loads(sh("hproxy", "status", "--json"))


def tree():
    return {host["host"]: host for host in status()["hosts"]}


def settle():
    sh("hproxy", "up", ",".join(HOSTS))
    wait_until(lambda: all(host["state"] == "up" and host["transport"] == "tcp" for host in tree().values()), "the tree")
    return tree()


def is_gone(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    except OSError:
        return True


def check_nothing_is_left():
    sh("hproxy", "down")
    wait_until(lambda: not sh("pgrep", "^hproxy", check=False), "every process of hproxy's to end")
    for node in ["login", *HOSTS]:
        reports = sh("on", node, "sanitizer-findings")
        check(not reports, f"a sanitizer's report on {node}:\n{reports}")
