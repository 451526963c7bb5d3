"""Plays the history on stdin, as root in a fresh lab, up to its first fault. Prints the outcome as JSON."""
import json
import sys
import time
from collections import Counter
from pathlib import Path

import facts
import history
import manual
from callers import UNACCEPTED, Caller, Result
from changes import KINDS, Noticed
from history import Call, Change, History, Traits
from lab import ADDRESSES, STATE, sh
from sites import SITES, Kerberos

ALLOWANCE = 2
PROBE = STATE / "bin/probe"


class Player:
    def __init__(self, played: History) -> None:
        self.site, self.lifetime = SITES[played.site](), played.lifetime
        self.callers: dict[Traits, Caller] = {}
        self.answers: dict[tuple[Caller, tuple[str, ...]], Result] = {}
        self.settled = 0.0  # When hproxy must have noticed every change so far.
        self.counts = Counter[str]()
        self.said = ""

        sh("cc", "-o", PROBE, Path(__file__).with_name("probe.c"))
        if self.lifetime:
            Path("/etc/hproxy.conf").write_text(f"login-lifetime = {self.lifetime}\n")
        self.site.start()

    def change(self, step: Change) -> None:
        kind = KINDS[step.name]
        allowance = {Noticed.AT_ONCE: 0, Noticed.SOON: ALLOWANCE, Noticed.BY_A_NEW_LOGIN: self.lifetime}[kind.noticed]
        assert allowance is not None, f"'{step}' needs a short login-lifetime"
        kind.apply(self.site, step.value)
        self.settled = max(self.settled, time.monotonic() + allowance)
        self.answers.clear()
        self.counts["changes"] += 1

    def caller_with(self, traits: Traits) -> Caller:
        if traits not in self.callers or not self.callers[traits].is_alive():
            self.callers[traits] = Caller(self.site, traits)
        return self.callers[traits]

    def ask(self, caller: Caller, *words: str) -> Result:
        """Runs a command, unless this caller has done so since the site last changed."""
        if (caller, words) not in self.answers:
            self.answers[caller, words] = caller.run(*words)
            self.counts["calls of ssh"] += words[0] == "ssh" and "-G" not in words
        return self.answers[caller, words]

    def is_own_host(self, caller: Caller, step: Call) -> bool:
        """A launch there needs no configuration of ssh's, and is not diverted by one."""
        return self.leads_home(caller, step.host) or step.way == "launch" and self.leads_home(caller, "-Fnone", step.host)

    def leads_home(self, caller: Caller, *words: str) -> bool:
        answer = self.ask(caller, "ssh", "-G", *caller.options, *words)
        meaning = dict(line.partition(" ")[::2] for line in answer.stdout.splitlines())
        if (meaning.get("user"), meaning.get("port")) != (self.site.user, "22") or \
                meaning.keys() & {"proxyjump", "proxycommand"}:
            return False
        found = self.ask(caller, "getent", "ahosts", meaning["hostname"]).stdout.split()
        return any(address in found for address in ("127.0.0.1", *ADDRESSES[caller.node]))

    def call(self, step: Call) -> dict[str, str]:
        caller = self.caller_with(step.traits)
        if step.way == "linger":
            caller.start("hproxy", *caller.options, step.host, "sleep", "600")
            self.counts["calls left running"] += 1
            return {}

        probe = [str(PROBE), *(["--die"] if step.way == "kill" else ["klist"] * isinstance(self.site, Kerberos))]
        by_shell = [step.host, "exec", *probe]  # Shells differ in whether they would fork.
        form = {"run": ["run", *by_shell],
                "launch": ["launch", "-n", "1", "--bind-to", "none", "--hosts", step.host, *probe]}
        time.sleep(max(self.settled - time.monotonic(), 0))
        result = caller.run("hproxy", *caller.options, *form.get(step.way, by_shell))
        answer = self.ask(caller, "ssh", *caller.options, *by_shell)
        ours, self.said = facts.read(result), f"ssh said: {answer.stderr!r}\nhproxy said: {result.stderr!r}"
        self.counts["calls compared"] += 1
        self.counts["by an agent" if facts.is_by_agent(ours) else "by ssh" if facts.has_run(ours) else "refused"] += 1

        situation = manual.Situation(
            step.way, to_own_host=self.is_own_host(caller, step), in_job="job" in caller.traits,
            sends_unaccepted=f"-oSendEnv={UNACCEPTED}" in caller.options,
            has_ssh_rc=(self.site.account_home / ".ssh/rc").exists())
        return manual.judge(situation, facts.read(answer), ours, facts.read(self.ask(caller, *probe)))


def main() -> None:
    played = history.parse(sys.stdin.read())
    player, faults, steps = Player(played), {}, 0
    for step in played.steps:
        steps += 1
        if isinstance(step, Change):
            player.change(step)
        elif faults := player.call(step):
            break
    if reports := "".join(sh("on", node, "sanitizer-findings") for node in ADDRESSES):
        faults["sanitizers"] = reports
    json.dump({"steps": steps, "faults": faults, "said": player.said, "counts": player.counts}, sys.stdout)


main()
