"""A history is a site, and the calls and changes that happen there. It is written one step a line:

    site kerberos
    login-lifetime 4
    ssh moving umask=077 tickets=a
    change moving n2
    launch moving cgroup=b

Each step stands alone, so what remains of a history when some are taken out is a history too.
"""
from dataclasses import dataclass

Traits = tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class Call:
    """The way is `ssh` for hproxy's ssh form, `run` or `launch`; or `kill`, for a command that dies of a signal;
    or `linger`, for one that starts at once and runs on unchecked. Equal traits mean the same caller."""

    way: str
    host: str
    traits: Traits

    def __str__(self) -> str:
        return " ".join([self.way, self.host, *map("=".join, self.traits)])


@dataclass(frozen=True)
class Change:
    name: str
    value: str

    def __str__(self) -> str:
        return f"change {self.name} {self.value}"


Step = Call | Change


@dataclass(frozen=True)
class History:
    site: str
    lifetime: int | None  # None leaves hproxy's default.
    steps: tuple[Step, ...]

    def __str__(self) -> str:
        lines = [f"site {self.site}", f"login-lifetime {self.lifetime or 'default'}", *self.steps]
        return "".join(f"{line}\n" for line in lines)


def parse_step(verb: str, subject: str, *rest: str) -> Step:
    if verb == "change":
        return Change(subject, *rest)
    return Call(verb, subject, tuple((name, value) for name, _, value in (word.partition("=") for word in rest)))


def parse(text: str) -> History:
    (_, site), (_, lifetime), *steps = filter(None, (line.partition("#")[0].split() for line in text.splitlines()))
    return History(site, None if lifetime == "default" else int(lifetime), tuple(parse_step(*words) for words in steps))
