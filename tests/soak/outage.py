"""With default settings, jobs outlive an outage of the whole network, and still end when one node crashes."""
import subprocess
import time

from cluster import HOME, HOSTS, argument, check, settle, sh, wait_until

outage = argument(1, 320)
ISOLATED_AFTER = 300
RANK = ["sh", "-c", "echo begun; until [ -e ~/stop ]; do sleep 0.5; done; echo ended"]


def begin(name, ranks, *words):
    with open(HOME / f"{name}.out", "w") as out, open(HOME / f"{name}.err", "w") as err:
        call = subprocess.Popen(words, cwd=HOME, stdin=subprocess.DEVNULL, stdout=out, stderr=err)
    wait_until(lambda: said(name, "out").count("begun") == ranks, f"the ranks of {name}")
    return name, ranks, call


def said(name, stream):
    return (HOME / f"{name}.{stream}").read_text()


def begin_parallel_jobs(hosts):
    (HOME / "stop").unlink(missing_ok=True)
    names, count = ",".join(hosts), len(hosts)
    return [
        begin("mpich", count, "mpi-job", "mpich4", "hproxy", names, str(count), *RANK),
        begin("openmpi", count, "mpi-job", "openmpi4", "hproxy", names, str(count), *RANK),
        begin("launch", count, "hproxy", "launch", "--hosts", names, "--ppn", "1", *RANK),
    ]


def outlive_the_network():
    jobs = begin_parallel_jobs(HOSTS) + [
        begin("run", len(HOSTS), "hproxy", "run", "--exec", ",".join(HOSTS), *RANK),
        begin("ssh-form", 1, "hproxy", HOSTS[0], RANK[-1]),
    ]
    for host in HOSTS:
        sh("cut-link", host)
    time.sleep(outage)
    for host in HOSTS:  # One by one, so that the first are witnesses against the last.
        sh("mend", host)
        time.sleep(2)
    (HOME / "stop").touch()
    for name, ranks, call in jobs:
        wait_until(lambda: call.poll() is not None, f"the end of {name}", 200)
        check(call.returncode == 0 and said(name, "out").count("ended") == ranks, f"{name} failed: {said(name, 'err')}")
    print(f"{len(jobs)} jobs outlived {outage} s without a network", flush=True)


def end_for_a_crash():
    jobs, victim = begin_parallel_jobs(HOSTS[:4]), HOSTS[1]
    sh("crash", victim)
    crashed_at = time.monotonic()
    for name, _, call in jobs:
        wait_until(lambda: call.poll() is not None, f"the end of {name}", ISOLATED_AFTER + 60)
        check(call.returncode != 0 and f"agent on {victim} lost" in said(name, "err"), f"{name} said: {said(name, 'err')}")
        print(f"{name} ended within {time.monotonic() - crashed_at:.0f} s of the crash, and named {victim}", flush=True)


settle()
outlive_the_network()
end_for_a_crash()
