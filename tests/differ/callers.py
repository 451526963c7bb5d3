"""Callers. Each is a shell that has taken on some traits, and stays for the whole history, as a terminal would."""
import ctypes
import os
import pwd
import resource
import select
import shlex
import signal
import socket
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from history import Traits
from lab import ADDRESSES, STATE, sh
from sites import SECOND_PORT, Directory, Kerberos, SecondFactor, Site

PATIENCE = 60
UNACCEPTED = "UNACCEPTED"  # A variable that sshd's AcceptEnv omits.

# The values stay clear of what would harm ssh itself, or a sanitizer.
TRAITS = {
    "from": "n3",
    "namespace": "mount uts net user",
    "cgroup": "a b",
    "keyring": "a b",
    "group": "61300",
    "privileges": "no-new",
    "hard": "nofile:512 nofile:900 core:0 cpu:600 stack:16777216",
    "soft": f"nofile:200 nofile:2000 core:4096 cpu:100 stack:4194304 stack:-1 memlock:65536 fsize:100000000 as:{2**47}",
    "umask": "077 002",
    "nice": "5 10",
    "class": "batch idle",
    "cpu": "first last",
    "io": "idle",
    "oom": "500",
    "personality": "no-randomize",
    "slack": "1000000",
    "core-filter": "0x7f",
    "huge-pages": "off",
    "signals": "ignored blocked",
    "directory": "a b",
    "job": "1 2",
    "variable": f"LC_COLOUR:red LC_COLOUR:blue LANG:C PRIVATE:1 TARGET:n2 TMPDIR:/dev/shm {UNACCEPTED}:1",
    "agent": "a b",
    "tickets": "a b",
    "option": f"-p{SECOND_PORT} -lbob -Jn2 -4 -k -Fconfig -oSetEnv=LC_SET=3 -oSendEnv={UNACCEPTED} -oHostName=n2",
    "key": "a b here",
}

NEW_MOUNTS, NEW_UTS, NEW_USER, NEW_NET = 0x20000, 0x4000000, 0x10000000, 0x40000000
PR_SET_DUMPABLE, PR_SET_NO_NEW_PRIVS, PR_SET_THP_DISABLE, ADDR_NO_RANDOMIZE = 4, 38, 41, 0x40000
libc = ctypes.CDLL(None, use_errno=True)


def traits_at(site: type[Site]) -> dict[str, list[str]]:
    left_out = {"tickets": site is not Kerberos, "agent": site is Kerberos, "from": site is SecondFactor}
    traits = {name: values.split() for name, values in TRAITS.items() if not left_out.get(name)}
    if site is Directory:  # Only a new login can tell what a jump host finds in the directory.
        traits["option"].remove("-Jn2")
    return traits


def check(result: int) -> None:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def enter_node(node: str) -> None:
    for namespace in [os.open(STATE / "ns" / node / kind, os.O_RDONLY) for kind in ("net", "uts", "mnt")]:
        check(libc.setns(namespace, 0))


def enter_container(kind: str) -> None:
    match kind:
        case "mount":  # Here the name `moving` always leads to n2.
            check(libc.unshare(NEW_MOUNTS))
            hosts = STATE / f"hosts.{os.getpid()}"
            hosts.write_text(Path("/etc/hosts").read_text().replace("moving", "moved") + f"{ADDRESSES['n2'][0]} moving\n")
            sh("mount", "--bind", hosts, "/etc/hosts")
        case "uts":  # The name resembles another machine's.
            check(libc.unshare(NEW_UTS))
            socket.sethostname("n1.elsewhere")
        case "net":
            check(libc.unshare(NEW_NET))


def enter_user_namespace() -> None:
    uid, gid = os.getuid(), os.getgid()
    check(libc.unshare(NEW_USER))
    for name, text in ("setgroups", "deny"), ("uid_map", f"{uid} {uid} 1"), ("gid_map", f"{gid} {gid} 1"):
        Path("/proc/self", name).write_text(text)


def set_limit(value: str, hard: bool) -> None:
    name, number = value.split(":")
    which = getattr(resource, f"RLIMIT_{name.upper()}")
    old_soft, old_hard = resource.getrlimit(which)
    soft, top = (old_soft, int(number)) if hard else (int(number), old_hard)
    resource.setrlimit(which, (min(soft, top, key=lambda limit: limit % 2**64), top))


def set_signals(how: str) -> None:
    numbers = signal.SIGHUP, signal.SIGINT, signal.SIGPIPE, signal.SIGUSR1
    if how == "blocked":
        signal.pthread_sigmask(signal.SIG_BLOCK, numbers)
    else:
        for number in numbers:
            signal.signal(number, signal.SIG_IGN)


def pin(cpu: str) -> None:
    os.sched_setaffinity(0, [(min if cpu == "first" else max)(os.sched_getaffinity(0))])


# What a new process does, in this order and still as root, for each trait that it has.
TAKE_ON: dict[str, Callable[[str], object]] = {
    "namespace": enter_container,
    "cgroup": lambda name: sh("sh", "-c", 'mkdir -p $0 && echo $PPID >$0/cgroup.procs', STATE / "cgroup" / name),
    "keyring": lambda name: check(ctypes.CDLL("libkeyutils.so.1").keyctl_join_session_keyring(name.encode())),
    "io": lambda name: sh("ionice", "--class", name, "--pid", str(os.getpid())),
    "oom": Path("/proc/self/oom_score_adj").write_text,
    "slack": Path("/proc/self/timerslack_ns").write_text,
    "core-filter": Path("/proc/self/coredump_filter").write_text,
    "huge-pages": lambda _: check(libc.prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0)),
    "personality": lambda _: check(libc.personality(ADDR_NO_RANDOMIZE)),
    "privileges": lambda _: check(libc.prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)),
    "hard": lambda value: set_limit(value, hard=True),
    "soft": lambda value: set_limit(value, hard=False),
    "umask": lambda value: os.umask(int(value, 8)),
    "nice": lambda value: os.nice(int(value)),
    "class": lambda name: os.sched_setscheduler(0, getattr(os, f"SCHED_{name.upper()}"), os.sched_param(0)),
    "cpu": pin,
    "signals": set_signals,
}


@dataclass(frozen=True)
class Result:
    status: int | None  # None if it did not end.
    stdout: str
    stderr: str


class Caller:
    def __init__(self, site: Site, traits: Traits) -> None:
        self.site, self.traits = site, dict(traits)
        self.node = self.traits.get("from", site.node)
        self.options = self.choose_options()
        self.shell = subprocess.Popen(["bash"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0,
                                      env=self.choose_variables(), preexec_fn=self.become, start_new_session=True)

    def choose_options(self) -> list[str]:
        options = [self.traits["option"]] if "option" in self.traits else []
        if key := self.traits.get("key"):
            options += ["-i", "key" if key == "here" else f"{self.site.ssh}/key-{key}"]
        return options

    def choose_variables(self) -> dict[str, str]:
        variables = dict(line.split("=", 1) for line in self.site.as_user("env").splitlines())
        for trait, name, form in (("job", "PBS_JOBID", "{}.lab"), ("agent", "SSH_AUTH_SOCK", "{home}/agent-{}"),
                                  ("tickets", "KRB5CCNAME", "FILE:{home}/tickets-{}")):
            if trait in self.traits:
                variables[name] = form.format(self.traits[trait], home=self.site.home)
        if "variable" in self.traits:
            name, value = self.traits["variable"].split(":")
            variables[name] = value
        return variables

    def become(self) -> None:
        enter_node(self.node)
        os.chdir(self.site.home / self.traits.get("directory", ""))
        user = pwd.getpwnam(self.site.user)
        os.initgroups(user.pw_name, user.pw_gid)
        for name, take_on in TAKE_ON.items():
            if name in self.traits:
                take_on(self.traits[name])
        os.setgid(int(self.traits.get("group", user.pw_gid)))
        os.setuid(user.pw_uid)
        if self.traits.get("namespace") == "user":
            check(libc.prctl(PR_SET_DUMPABLE, 1, 0, 0, 0))  # Or its maps would be root's.
            enter_user_namespace()

    def is_alive(self) -> bool:
        return self.shell.poll() is None

    def type(self, line: str) -> None:
        assert self.shell.stdin
        self.shell.stdin.write(f"{line}\n".encode())

    def start(self, *words: str) -> None:
        self.type(f"{shlex.join(words)} </dev/null &>/dev/null & disown")

    def run(self, *words: str) -> Result:
        assert self.shell.stdout
        stdout, stderr = self.site.home / "streams/out", self.site.home / "streams/err"
        for path in stdout, stderr:
            path.unlink(missing_ok=True)
        # The variable _ would name the program, and the shell would comment on a death by signal.
        self.type(f"{{ env -u _ {shlex.join(words)} </dev/null >{stdout} 2>{stderr}; }} 2>/dev/null; echo $?")
        ended = select.select([self.shell.stdout], [], [], PATIENCE)[0]
        return Result(int(self.shell.stdout.readline()) if ended else None, stdout.read_text(), stderr.read_text())
