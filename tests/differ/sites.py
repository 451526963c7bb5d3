"""The sites: each is one of the lab's, with what callers and changes need added to it.

The name `moving` is in /etc/hosts, `alias` in ssh's configuration, and `roaming` in the directory. Changes move them.
"""
import shutil
from pathlib import Path

from lab import ADDRESSES, NODES, STATE, Files, sh

SERVERS = ("n1", "n2")
SECOND_PORT = 2222


class Site:
    """Logins by users' keys."""

    name = "keys"
    node, user, account = "login", "alice", "alice"  # Who calls from where, and whom they log in as.
    hosts: tuple[str, ...] = ("n1", "n2", "n3", "n1-ipv6", "moving", "alias", "login", "localhost", "10.77.0.1")

    def __init__(self) -> None:
        self.files = Files()
        self.home, self.account_home = Path("/home", self.user), Path("/home", self.account)
        self.ssh, self.sshd_options = self.home / ".ssh", dict[str, list[str]]()

    def start(self) -> None:
        self.start_services()
        self.make_home()
        # The default key exchange takes four times as long. These lines must come before any Match.
        config = STATE / "sshd_config"
        config.write_text("KexAlgorithms curve25519-sha256\nGSSAPIStrictAcceptorCheck no\n" + config.read_text())
        for node in ADDRESSES:
            self.start_sshds(node)
        self.files.add(Path("/etc/hosts"), "moving", f"{ADDRESSES['n1'][0]} moving")
        self.start_user()

    def start_services(self) -> None:
        if self.name != Site.name:
            sh(f"start-{self.name}")

    def start_user(self) -> None:
        for name in "a", "b":
            self.as_user("ssh-agent", "-a", self.home / f"agent-{name}")
            self.as_user(f"SSH_AUTH_SOCK={self.home}/agent-{name}", "ssh-add", self.ssh / f"key-{name}")

    def make_home(self) -> None:
        self.home.chmod(0o755)  # A launch as another user runs in it.
        self.ssh.mkdir(exist_ok=True)
        config, shared = self.ssh / "config", "Include alias options\nBatchMode yes\n"
        config.write_text(shared + (config.read_text() if config.exists() else ""))
        (self.ssh / "alias").write_text("Host alias\nHostName n1\n")
        (self.ssh / "options").touch()
        (self.home / "node").write_text("n1\n")
        (self.home / "streams").mkdir()
        (self.account_home / ".bashrc").touch()
        for name, node in zip("ab", SERVERS):
            sh("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", self.ssh / f"key-{name}")
            (self.home / name).mkdir()
            (self.home / name / "config").write_text(f"Host alias\nHostName {node}\nMatch all\nInclude {config}\n")
            shutil.copy(self.ssh / f"key-{name}", self.home / name / "key")
        self.authorize("all")
        sh("chown", "-R", f"--reference={self.home}", self.home)

    def authorize(self, keys: str, options: str = "") -> None:
        """Lets the user's usual key, the keys a and b, or all of them into the account and into bob's."""
        pattern = {"all": "*.pub", "usual": "id_ed25519.pub", "none": "-"}.get(keys, f"key-{keys}.pub")
        text = "".join(f"{options} {key.read_text()}" for key in sorted(self.ssh.glob(pattern)))
        for home in {self.account_home, Path("/home/bob")}:
            self.files.write(home / ".ssh/authorized_keys", text)

    def start_sshds(self, node: str) -> None:
        """A server has a second sshd, whose logins differ from the first's."""
        sh("start-sshd", node, *(word for options in self.sshd_options.values() for word in options))
        if node in SERVERS and not sh("on", node, "ss", "-Hltn", "sport", str(SECOND_PORT)):
            sh("on", node, "in-cgroup", "second-sshd", "nice", "-n", "3", "/usr/sbin/sshd", "-f", STATE / "sshd_config",
               "-p", str(SECOND_PORT), "-o", f"PidFile {STATE}/sshd/{node}-second.pid", "-o", "SetEnv SSHD=second")

    def as_user(self, *words: str | Path, stdin: str = "", check: bool = True) -> str:
        return sh("on", self.node, "as-user", self.user, *words, stdin=stdin, check=check)


class Kerberos(Site):
    name = "kerberos"

    def start_user(self) -> None:
        for host in "moving", "n1-ipv6", "localhost", "10.77.0.1":
            sh("kadmin.local", stdin=f"addprinc -randkey host/{host}\nktadd host/{host}\n")
        (self.home / ".k5login").write_text("alice@LAB\nbob@LAB\n")
        for cache in "usual", "a", "b":
            self.kinit(cache, "alice", "8h")

    def cache(self, name: str) -> str:
        return f"/tmp/krb5cc_{self.home.stat().st_uid}" if name == "usual" else f"{self.home}/tickets-{name}"

    def kinit(self, cache: str, principal: str, life: str) -> None:
        self.as_user("kinit", "-c", self.cache(cache), "-l", life, principal, stdin=f"{principal}\n")


class HostBased(Site):
    name = "host-based"

    def authorize(self, keys: str, options: str = "") -> None:
        """No user's key counts here."""


class Certificates(Site):
    name = "certificates"

    def authorize(self, keys: str, options: str = "") -> None:
        """Only the usual key has a certificate, and no other counts."""


class SecondFactor(Site):
    """bob calls from his laptop, through a ControlMaster for which he has typed a password."""

    name = "second-factor"
    node, user = f"n{NODES}", "bob"
    hosts = ("n1", "n2", "moving", "alias", "cluster")

    def start_services(self) -> None:
        sh("start-second-factor", "-m")
        self.files.add(self.ssh / "config", "names", "Host moving alias", "ProxyJump cluster")

    def start_user(self) -> None:
        super().start_user()
        self.open_master()

    def open_master(self) -> None:
        self.as_user("SSH_ASKPASS=next-password", "SSH_ASKPASS_REQUIRE=force",
                     "ssh", "-o", "BatchMode=no", "cluster", "true", check=False)  # The site may refuse him now.


class Directory(Site):
    name = "directory"
    user = account = "dave.long@ad.example"
    hosts = (*Site.hosts, "n1-ib", "roaming")

    def start_user(self) -> None:
        super().start_user()
        self.edit("cn=roaming", "changetype: add", "cn: roaming", "objectClass: device", "objectClass: ipHost",
                  f"ipHostNumber: {ADDRESSES['n1'][0]}")

    def edit(self, entry: str, *lines: str) -> None:
        sh("ldapmodify", "-x", "-H", "ldap://login", stdin="\n".join([f"dn: {entry},dc=lab", *lines, ""]))

    def replace(self, entry: str, attribute: str, value: str) -> None:
        self.edit(entry, f"replace: {attribute}", f"{attribute}: {value}")


SITES = {site.name: site for site in (Site, Kerberos, HostBased, Certificates, SecondFactor, Directory)}
