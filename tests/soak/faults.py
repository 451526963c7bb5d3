"""Random faults under mixed work. No command may run twice, lose or repeat a byte, pass a failure off as
success, be killed while healthy, or leave a process behind."""
import collections
import os
import random
import re
import signal
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from cluster import HOME, HOSTS, argument, check, check_nothing_is_left, settle, sh, status, wait_until

FAULTS_PER_ROUND = 7
LINES_PER_STEP = 200
SECONDS_PER_ROUND = 180
count, seed = argument(1, 500), argument(2, 1)
rng = random.Random(seed)

STREAM = f"""echo "$HOSTNAME" >>ran; exec 9<> <(:); (setsid sleep 86399 >/dev/null 2>&1 & echo $! >/tmp/sleeper)
for ((i = 0; ; i++)); do printf '%s\\n' $i.{{1..{LINES_PER_STEP}}}; [ -e stop ] && break; read -t 0.03 -u 9; done
kill $(</tmp/sleeper); echo end $i"""

GATHER = """set -e; touch "gathers.$HPROXY_RANK"
for ((i = 0; ; i++)); do
    all=$(hproxy oob gather "$i$([ ! -e stop ] || echo ' stop')")
    [ "$HPROXY_RANK" != 0 ] || echo ${all// stop}
    [[ $all != *stop* ]] || break
    sleep 0.1
done"""

# The real program comes after the faults: its ranks would spin for as long as a peer is cut off.
MPI_RANK = 'touch "waits.$PMI_RANK"; until [ -e stop ]; do sleep 0.1; done; exec /var/cache/mpis/hello.mpich4'


def pause(pid, seconds):
    os.kill(pid, signal.SIGSTOP)
    time.sleep(seconds)
    os.kill(pid, signal.SIGCONT)


def between(do, undo, host, seconds):
    sh(do, host)
    time.sleep(seconds)
    sh(undo, host)


def kill_named(host, name):
    for pid in sh("pids", host, name).split():
        os.kill(int(pid), signal.SIGKILL)


# Each takes a host, its agent's pid and a duration. The first two cost that host its commands.
FAULTS = {
    "kill agent": lambda host, pid, seconds: os.kill(pid, signal.SIGKILL),
    "crash": lambda host, pid, seconds: between("crash", "reboot-node", host, seconds),
    "stop agent": lambda host, pid, seconds: pause(pid, seconds),
    "freeze": lambda host, pid, seconds: between("freeze", "thaw", host, seconds),
    "cut": lambda host, pid, seconds: between("cut-link", "mend", host, seconds),
    "reset links": lambda host, pid, seconds: sh("on", host, "ss", "-Kt", "state", "established", "sport != 22"),
    "kill session": lambda host, pid, seconds: kill_named(host, "hproxy-session"),
}
FATAL = list(FAULTS)[:2]


def inject(delay, kind, host, pid, seconds):
    time.sleep(delay)
    FAULTS[kind](host, pid, seconds)


def plan(agents, how_many):
    faults = [(rng.uniform(0, 1.5), rng.choice(list(FAULTS)), host, agents[host]["pid"], rng.uniform(0.2, 4.5))
              for host in rng.sample(HOSTS, how_many)]
    if rng.random() < 0.2:
        faults[0] = (faults[0][0], "stop agent", "login", status()["pid"], faults[0][4])
    return faults


def echo_stdin(host, data_seed, ending):
    """Feeds random bytes through cat until the round ends. Returns the status, stderr and both sides."""
    with open(HOME / f"echo.{host}", "w+b") as echoed:
        call = subprocess.Popen(["hproxy", host, "cat"], stdin=subprocess.PIPE, stdout=echoed, stderr=subprocess.PIPE, bufsize=0)
        data, sent = random.Random(data_seed), bytearray()
        try:
            while not ending.wait(0.02):
                sent += (block := data.randbytes(4000))
                call.stdin.write(block)
        except BrokenPipeError:
            pass
        errors = call.communicate()[1].decode()
        echoed.seek(0)
        return call.returncode, errors, sent, echoed.read()


def run_after(delay, *words):
    time.sleep(delay)
    return subprocess.run(words, cwd=HOME, stdin=subprocess.DEVNULL, text=True, capture_output=True)


def check_streams(job_status, output, errors, doomed):
    lines = collections.defaultdict(list)
    for line in output.splitlines():
        host, _, text = line.partition(": ")
        lines[host].append(text)
    for host in HOSTS:
        got = lines[host]
        steps = len(got) // LINES_PER_STEP
        wanted = [f"{step}.{line}" for step in range(steps + 1) for line in range(1, LINES_PER_STEP + 1)]
        if host in doomed:
            check(got[:-1] == wanted[: len(got[:-1])], f"the output of {host} has a gap or a repeat")
            check(re.search(rf"agent on {host} lost.*\[started\]", errors), f"{host} is not reported: {errors}")
        else:
            check(got == wanted[: steps * LINES_PER_STEP] + [f"end {steps - 1}"], f"the output of {host} is not whole: {errors}")
    check(job_status == (255 if doomed else 0), f"the job's status is {job_status}: {errors}")


def check_echo(host, result, doomed):
    code, errors, sent, echoed = result
    check(code == (255 if host in doomed else 0), f"cat on {host} has status {code}: {errors}")
    check(echoed == (sent[: len(echoed)] if host in doomed else sent), f"stdin came back wrong from {host}")


def check_late(host, call, runs, doomed):
    allowed = {1} if call.returncode == 0 else {0} if "[not started]" in call.stderr else {0, 1}
    check(call.returncode == 0 or host in doomed, f"a launch on healthy {host} failed: {call.stderr}")
    check(runs in allowed, f"a launch on {host} ran {runs} times: {call.stderr}")


def check_copy(call, versions, doomed):
    """Each host has the new file whole, unless it was struck down. Then it may have an older one, or none."""
    check(call.returncode == 0 or doomed and call.returncode == 255, f"the copy failed: {call.stderr}")
    for host in HOSTS:
        found = sh("on", host, "sh", "-c", "[ ! -e /tmp/copied ] || cksum </tmp/copied")
        allowed = ["", *versions] if host in doomed else versions[-1:]
        check(found in allowed, f"the copy on {host} is not whole: {call.stderr}")


def check_gathers(call, hosts, doomed):
    rounds = call.stdout.splitlines()
    check(call.returncode == (255 if doomed & set(hosts) else 0), f"launch has status {call.returncode}: {call.stderr}")
    check(rounds == [" ".join([str(i)] * len(hosts)) for i in range(len(rounds))], f"a gather was wrong: {rounds}")
    check(rounds or call.returncode != 0, "no gather was passed")


def check_mpi(call, hosts, faults):
    struck = {kind for _, kind, host, _, _ in faults if host in hosts}
    if struck & set(FATAL):
        check(call.returncode != 0, "mpirun succeeded without a rank")
    elif "reset links" not in struck:  # That ends Hydra's own connections too.
        check(call.returncode == 0 and len(call.stdout.splitlines()) == len(hosts), f"mpirun failed: {call}")


def all_exist(name, how_many):
    return len(list(HOME.glob(f"{name}.*"))) == how_many


def play_round(faults_wanted, versions):
    ran, stop, ending = HOME / "ran", HOME / "stop", threading.Event()
    ranks, mpi_hosts = rng.sample(HOSTS, 3), rng.sample(HOSTS, 2)
    signal.alarm(SECONDS_PER_ROUND)
    for mark in [*HOME.glob("gathers.*"), *HOME.glob("waits.*")]:
        mark.unlink()
    (HOME / "copied").write_bytes(rng.randbytes(rng.randrange(8_000_000)))
    versions.append(sh("sh", "-c", "cksum <~/copied"))
    ran.write_text("")
    stop.unlink(missing_ok=True)
    faults = plan(settle(), faults_wanted)
    doomed = {host for _, kind, host, _, _ in faults if kind in FATAL}
    print(", ".join(f"{kind} {host}" for _, kind, host, _, _ in faults), flush=True)
    with ThreadPoolExecutor(64) as pool:
        try:
            job = pool.submit(run_after, 0, "hproxy", "run", ",".join(HOSTS), STREAM)
            launch = pool.submit(run_after, 0, "hproxy", "launch", "--hosts", ",".join(ranks), "--ppn", "1", "bash", "-c", GATHER)
            mpi = pool.submit(run_after, 0, "mpi-job", "mpich4", "hproxy", ",".join(mpi_hosts), "2", "sh", "-c", MPI_RANK)
            wait_until(lambda: all_exist("gathers", len(ranks)) and all_exist("waits", len(mpi_hosts)), "the ranks")
            echoes = {host: pool.submit(echo_stdin, host, rng.random(), ending) for host in rng.sample(HOSTS, 3)}
            wait_until(lambda: len(ran.read_text().split()) == len(HOSTS) and
                       all((HOME / f"echo.{host}").exists() and (HOME / f"echo.{host}").stat().st_size for host in echoes), "the jobs")
            wait_until(lambda: sum(host["commands"] for host in status()["hosts"]) == len([*HOSTS, *echoes, *ranks, *mpi_hosts]), "the origin")
            late = {host: pool.submit(run_after, rng.uniform(0, 3), "hproxy", host, f"echo late.{host} >>ran") for host in HOSTS}
            copy = pool.submit(run_after, rng.uniform(0, 1.5), "hproxy", "copy", ",".join(HOSTS), "copied", "/tmp")
            for injection in [pool.submit(inject, *fault) for fault in faults]:
                injection.result()
        finally:
            stop.touch()
            ending.set()
    check_streams(job.result().returncode, job.result().stdout, job.result().stderr, doomed)
    runs = collections.Counter(ran.read_text().split())
    check(all(runs[host] == 1 for host in HOSTS), f"a command ran twice: {runs}")
    for host, echo in echoes.items():
        check_echo(host, echo.result(), doomed)
        (HOME / f"echo.{host}").unlink()
    for host, call in late.items():
        check_late(host, call.result(), runs[f"late.{host}"], doomed)
    check_copy(copy.result(), versions, doomed)
    check_gathers(launch.result(), ranks, doomed)
    check_mpi(mpi.result(), mpi_hosts, faults)
    wait_until(lambda: not sh("pgrep", "-f", "^sleep 86399|hello.mpich4|oob gather|hydra_pmi_proxy", check=False),
               "the commands' descendants to end")


signal.signal(signal.SIGALRM, lambda *_: check(False, f"a round has lasted {SECONDS_PER_ROUND} s"))
copied = []
for done in range(0, count, FAULTS_PER_ROUND):
    play_round(min(FAULTS_PER_ROUND, count - done), copied)
check_nothing_is_left()
print(f"{count} faults from seed {seed}: every check passed")
