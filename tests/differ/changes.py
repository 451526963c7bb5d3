"""What can change at a site, and how long hproxy may take to notice."""
import enum
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lab import ADDRESSES, STATE, kill, sh
from sites import SECOND_PORT, SERVERS, Certificates, Directory, HostBased, Kerberos, SecondFactor, Site


class Noticed(enum.Enum):
    AT_ONCE = enum.auto()
    SOON = enum.auto()  # Within 2 s.
    BY_A_NEW_LOGIN = enum.auto()  # Within login-lifetime.


@dataclass(frozen=True)
class Kind:
    apply: Callable[[Any, str], None]
    values: list[str]  # The first is how a site begins.
    refusing: list[str]  # Those that keep most callers out, which a history soon undoes.
    noticed: Noticed
    sites: Callable[[type[Site]], bool]
    host: str | None  # The name that it concerns, if only one.


KINDS: dict[str, Kind] = {}


def change(values: str, refusing: str = "", noticed: Noticed = Noticed.SOON, host: str | None = None,
           only: type[Site] = Site, never: tuple[type[Site], ...] = ()) -> Callable[[Callable[[Any, str], None]], None]:
    """Adds a function to KINDS, under its own name."""
    def add(apply: Callable[[Any, str], None]) -> None:
        KINDS[apply.__name__.replace("_", "-")] = Kind(
            apply, f"{values} {refusing}".split(), refusing.split(), noticed,
            lambda site: issubclass(site, only) and site not in never, host)
    return add


SLOW = Noticed.BY_A_NEW_LOGIN
WITHOUT_KEYS = (Kerberos, HostBased, Certificates)

# Names and ssh's configuration


@change("n1 n2 login", refusing="nowhere", host="moving")
def moving(site: Site, node: str) -> None:
    site.files.add(Path("/etc/hosts"), "moving", *([f"{ADDRESSES[node][0]} moving"] if node in ADDRESSES else []))


@change("n1 n2 login", host="roaming", only=Directory)
def roaming(site: Directory, node: str) -> None:
    site.replace("cn=roaming", "ipHostNumber", ADDRESSES[node][0])


ALIASES = {
    **{name: f"HostName {name}" for name in ("n1", "n2", "login", "moving")},
    "second-sshd": f"HostName n1\nPort {SECOND_PORT}",
    "other-user": "HostName n1\nUser bob",
    "jump": "HostName moving\nProxyJump n2",
    "usual-proxy": "HostName moving\nProxyCommand ssh -W %h:%p n2",
    "proxy-by-file": "HostName n1\nProxyCommand ssh -W $(cat ~/node):22 n2",
    "proxy-by-variable": "HostName n1\nProxyCommand ssh -W $(printenv TARGET || echo n1):22 n2",
    "match-by-file": 'Match originalhost alias exec "grep -q n2 ~/node"\nHostName n2\nHost alias\nHostName n1',
    "match-by-variable": 'Match originalhost alias exec "test x$TARGET = xn2"\nHostName n2\nHost alias\nHostName n1',
}


@change(" ".join(ALIASES), host="alias")
def alias(site: Site, meaning: str) -> None:
    site.files.write(site.ssh / "alias", f"Host alias\n{ALIASES[meaning]}\n")


@change("n1 n2", host="alias")
def node_file(site: Site, node: str) -> None:
    site.files.write(site.home / "node", f"{node}\n")


@change(f"none SetEnv=LC_SET=1 SetEnv=LC_SET=2 Port={SECOND_PORT} IdentitiesOnly=yes IdentityAgent=none "
        "GSSAPIDelegateCredentials=no Compression=yes", refusing="NoSuchKeyword=1 PreferredAuthentications=password")
def ssh_option(site: Site, line: str) -> None:
    site.files.add(site.ssh / "options", "option", *([] if line == "none" else [line]))


# Hosts' keys


@change("known", refusing="unknown wrong revoked listed")
def known_hosts(site: Site, state: str) -> None:
    path = Path("/etc/ssh/ssh_known_hosts") if type(site) in (HostBased, Certificates) else site.ssh / "known_hosts"
    key = (STATE / "host_key.pub").read_text()
    known = f"@cert-authority * {(STATE / 'certificates/host-ca.pub').read_text()}" \
        if isinstance(site, Certificates) else f"* {key}"
    texts = {"unknown": "", "wrong": f"* {(site.ssh / 'key-a.pub').read_text()}", "revoked": f"{known}@revoked * {key}"}
    site.files.write(path, texts.get(state, known))
    site.files.add(site.ssh / "options", "revoked", *([f"RevokedHostKeys {STATE}/host_key.pub"] * (state == "listed")))


@change("usual", refusing="new", noticed=SLOW, host="n1")
def host_key(site: Site, key: str) -> None:
    path = STATE / "new_host_key"
    if not path.exists():
        sh("ssh-keygen", "-q", "-t", "ecdsa", "-N", "", "-f", path)
    site.sshd_options["key"] = ["-h", str(path), "-o", "HostKeyAlgorithms ecdsa-sha2-nistp256"] * (key == "new")
    site.start_sshds("n1")


# The user's credentials


@change("present", refusing="missing", never=(Kerberos, HostBased))
def usual_key(site: Site, state: str) -> None:
    present, missing = site.ssh / "id_ed25519", site.ssh / "put-away"
    old, new = (missing, present) if state == "present" else (present, missing)
    if old.exists():
        old.rename(new)


@change("loaded empty", never=WITHOUT_KEYS)
def ssh_agent(site: Site, state: str) -> None:
    site.as_user(f"SSH_AUTH_SOCK={site.home}/agent-a", "ssh-add", site.ssh / "key-a" if state == "loaded" else "-D")


@change("valid", refusing="expired for-bob", only=Certificates)
def certificate(site: Certificates, state: str) -> None:
    sh("certify", site.user, *{"valid": [], "expired": ["-V", "-2h:-1h"], "for-bob": ["-n", "bob"]}[state])


@change("usual:alice:8h usual:alice:2h usual:bob:8h a:alice:2h a:bob:2h a:none", refusing="usual:none", only=Kerberos)
def tickets(site: Kerberos, value: str) -> None:
    match value.split(":"):
        case cache, "none":
            site.as_user("kdestroy", "-c", site.cache(cache))
        case cache, principal, life:
            site.kinit(cache, principal, life)


@change("open", refusing="closed", only=SecondFactor)
def master(site: SecondFactor, state: str) -> None:
    kill(site.node, "ssh")
    if state == "open":
        site.open_master()


# The account


@change("all usual a", refusing="none forced from-elsewhere", never=WITHOUT_KEYS)
def authorized_keys(site: Site, keys: str) -> None:
    options = {"forced": 'command="exit 3"', "from-elsewhere": 'from="192.0.2.1"'}.get(keys)
    site.authorize("all" if options else keys, options or "")


@change("/bin/bash /bin/dash /bin/zsh", refusing="/usr/sbin/nologin", never=(Directory,))
def shell(site: Site, path: str) -> None:
    passwd = Path("/etc/passwd")
    site.files.write(passwd, re.sub(rf"(?m)^({site.account}:.*:).*", rf"\1{path}", passwd.read_text()))


@change("none 61200 61201")
def group(site: Site, gid: str) -> None:
    site.files.add(Path("/etc/group"), "project", *([] if gid == "none" else [f"project:x:{gid}:{site.account}"]))


@change("none", refusing="/etc/nologin /run/nologin")
def nologin(site: Site, chosen: str) -> None:
    for path in "/etc/nologin", "/run/nologin":
        Path(path).unlink(missing_ok=True)
    if chosen != "none":
        Path(chosen).write_text("The system is going down.\n")


@change("none soft:nofile:700 hard:nofile:3000 soft:stack:4096 hard:core:0 -:priority:4")
def limits(site: Site, limit: str) -> None:
    path = "limits.d/lab.conf" if limit.startswith("hard") else "limits.conf"
    for name in "limits.conf", "limits.d/lab.conf":
        lines = [f"* {limit.replace(':', ' ')}"] * (name == path and limit != "none")
        if lines or site.files.added.get((Path("/etc/security", name), "limit")):
            site.files.add(Path("/etc/security", name), "limit", *lines)


@change("none SITE=1 SITE=2 LC_COLOUR=site")
def environment(site: Site, line: str) -> None:
    site.files.add(Path("/etc/environment"), "variable", *([] if line == "none" else [line]))


@change("none 1 2")
def pam_environment(site: Site, value: str) -> None:
    site.files.write(site.account_home / ".pam_environment", "" if value == "none" else f"OWN={value}\n")


RC_LINES = {"none": "", "variable": "export RC=1", "longer-path": "PATH=/opt/bin:$PATH", "appending": "export RC=x$RC",
            "directory": "cd /tmp", "talking": "echo hello; echo there >&2"}


@change(" ".join(RC_LINES))
def bashrc(site: Site, kind: str) -> None:
    site.files.write(site.account_home / ".bashrc", f"{RC_LINES[kind]}\n")


@change("none talking", never=(HostBased,))
def ssh_rc(site: Site, kind: str) -> None:
    path = site.account_home / ".ssh/rc"
    path.unlink(missing_ok=True)
    if kind != "none":
        path.write_text("echo welcome >&2\n")


# What only sshd, PAM or the directory knows

PAM_LINES = {"none": "", "umask": "session optional pam_umask.so umask=027", "deny": "account required pam_deny.so"}


@change("none umask", refusing="deny", noticed=SLOW)
def pam(site: Site, kind: str) -> None:
    site.files.add(Path("/etc/pam.d/sshd"), "rule", f"{PAM_LINES[kind]} # lab")


@change("never", refusing="past", noticed=SLOW, never=(Directory,))
def expiry(site: Site, when: str) -> None:
    shadow, day = Path("/etc/shadow"), "1" if when == "past" else ""
    site.files.write(shadow, re.sub(rf"(?m)^({site.account}:.*:)\d*:$", rf"\g<1>{day}:", shadow.read_text()))


@change("SetEnv=SSHD=1 SetEnv=SSHD=2", refusing="DenyUsers=*", noticed=SLOW, host="n1")
def sshd_option(site: Site, option: str) -> None:
    site.sshd_options["option"] = ["-o", option]
    site.start_sshds("n1")


@change("none", refusing="usual", noticed=SLOW, only=Certificates)
def revoked(site: Certificates, key: str) -> None:
    site.files.write(STATE / "certificates/revoked", (site.ssh / "id_ed25519.pub").read_text() * (key == "usual"))


@change("both alice", refusing="bob", noticed=SLOW, only=Kerberos)
def k5login(site: Kerberos, who: str) -> None:
    site.files.write(site.home / ".k5login", "alice@LAB\nbob@LAB\n" if who == "both" else f"{who}@LAB\n")


@change("all login", refusing="n3", noticed=SLOW, only=HostBased)
def trusted_hosts(site: HostBased, who: str) -> None:
    nodes = ADDRESSES if who == "all" else [who]
    site.files.write(Path("/etc/ssh/shosts.equiv"), "".join(f"{node}\n{node}-ipv6\n" for node in nodes))


@change("loginShell:/bin/bash loginShell:/bin/dash", refusing="loginShell:/usr/sbin/nologin", noticed=SLOW,
        only=Directory)
def directory_account(site: Directory, value: str) -> None:
    site.replace(f"uid={site.account}", *value.split(":"))


@change("outside member", noticed=SLOW, only=Directory)
def directory_group(site: Directory, state: str) -> None:
    site.replace("cn=physics", "memberUid", site.account if state == "member" else "carol")


# Events


@change(" ".join(SERVERS))
def reboot(site: Site, node: str) -> None:
    sh("crash", node)
    sh("reboot-node", node)
    site.start_sshds(node)


@change(" ".join(SERVERS))
def kill_sessions(site: Site, node: str) -> None:
    kill(node, "sshd", spared=frozenset(path.read_text().strip() for path in STATE.glob("sshd/*.pid")))


@change(" ".join(ADDRESSES))
def kill_agents(site: Site, node: str) -> None:
    kill(node, "hproxy-agent")


@change("a b", noticed=Noticed.AT_ONCE)
def kill_cgroup(site: Site, name: str) -> None:
    if (STATE / "cgroup" / name).exists():
        sh("kill-cgroup", name)


@change("gently by-force", noticed=Noticed.AT_ONCE)
def down(site: Site, how: str) -> None:
    site.as_user("hproxy", "down", *["--force"] * (how == "by-force"), check=False)
