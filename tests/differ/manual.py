"""Judges a call by the table in the manual, which lists the differences that are meant."""
from collections.abc import Callable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from callers import UNACCEPTED
from facts import Facts, has_run, is_by_agent

PAGE = Path(__file__).parents[2] / "docs/differences.md"


@dataclass(frozen=True)
class Situation:
    way: str
    to_own_host: bool
    in_job: bool
    sends_unaccepted: bool
    has_ssh_rc: bool


# What the table's first column may say.
WHEN: dict[str, Callable[[Situation], bool]] = {
    "Always": lambda _: True,
    "The command dies of a signal": lambda call: call.way == "kill",
    "The caller is killed": lambda _: False,  # The probe cannot see that; tests/e2e/clean-up.sh does.
    "`SendEnv` names a variable that sshd's `AcceptEnv` omits": lambda call: call.sends_unaccepted,
    "There is a `~/.ssh/rc`": lambda call: call.has_ssh_rc,
    "In a batch job": lambda call: call.in_job,
    "In a batch job, on the caller's own host": lambda call: call.in_job and call.to_own_host,
    "Under `launch`": lambda call: call.way == "launch",
    "On the caller's own host": lambda call: call.to_own_host,
}


@dataclass(frozen=True)
class Row:
    holds: Callable[[Situation], bool]
    patterns: list[str]
    with_hproxy: str

    def covers(self, fact: str) -> bool:
        return any(fnmatchcase(fact, pattern) or fact.startswith(f"{pattern}/") for pattern in self.patterns)

    def allows(self, value: str | None, sshs: str | None, callers: str | None) -> bool:
        if self.with_hproxy.startswith("The caller's or the login's"):
            return value in (callers, sshs)
        return value == callers or not self.with_hproxy.startswith("The caller's")


def pattern_for(words: str) -> str:
    if words == "that variable":
        return f"variables/{UNACCEPTED}"
    return f"variables/{words.strip('`')}" if words.startswith("`") else words


def read_rows() -> list[Row]:
    section = PAGE.read_text().partition("## The differences")[2].partition("##")[0]
    table = [line.strip("|").split("|") for line in section.splitlines() if line.startswith("|")]
    return [Row(WHEN[when.strip()], [pattern_for(words) for words in what.strip().split(", ")], with_hproxy.strip())
            for when, what, _, with_hproxy in table[2:]]


ROWS = read_rows()


def within_hard_limits(callers: Facts, ours: Facts) -> Facts:
    return callers | {name: str(min(int(value), int(ours[name.replace("soft", "hard")])))
                      for name, value in callers.items() if name.startswith("soft limits/")}


def judge(situation: Situation, sshs: Facts, ours: Facts, callers: Facts) -> dict[str, str]:
    """Describes each fact that is neither as under ssh, nor as the first row for it says."""
    # A call that hproxy refuses, or hands to ssh, has no excuse but that each login has its own port.
    rows = [row for row in ROWS if (row.holds(situation) if is_by_agent(ours) else row.covers("client port"))]
    names = ["admission"]
    if has_run(sshs) and has_run(ours):
        names, callers = sorted(sshs | ours), within_hard_limits(callers, ours)

    faults = {}
    for name in names:
        value, row = ours.get(name), next((row for row in rows if row.covers(name)), None)
        if not (row.allows(value, sshs.get(name), callers.get(name)) if row else value == sshs.get(name)):
            faults[name] = f"ssh {sshs.get(name)!r}, hproxy {value!r}, the caller {callers.get(name)!r}"
    return faults
