"""Reads a run of the probe as facts. A fact's name is a topic, such as `umask`, or TOPIC/DETAIL."""
import re

from callers import Result

Facts = dict[str, str]

# What differs even between two runs by ssh.
ACCIDENTS = re.compile(r"(?<=pipe:)\[\d+\]|(?<=socket:)\[\d+\]|(?<=/proc/)\d+|(?<=/tmp/krb5cc_\d{5}_)\w+")
CLIENT_PORT = re.compile(r"(?m)^(variables/SSH_(?:CLIENT|CONNECTION)\t\S+) (\d+)")
TICKET = re.compile(r"(?m)^(?:Default principal: (.*)|\S+ \S+  (\S+ \S+)  krbtgt/.*)$")


def has_run(facts: Facts) -> bool:
    return facts["admission"] == "admitted"


def is_by_agent(facts: Facts) -> bool:
    return "variables/HPROXY_PARENT" in facts


def read(result: Result) -> Facts:
    if result.status is None:
        return {"admission": "no answer"}
    if not re.search(r"(?m)^host\t", result.stdout):
        return {"admission": "refused" if result.status else "status 0, but the probe has not run"}

    probed, _, klist = ACCIDENTS.sub("", result.stdout).partition("Ticket cache:")
    facts = {
        "admission": "admitted",
        "status": str(result.status),
        "stderr": ACCIDENTS.sub("", result.stderr),
        "tickets": " ".join(principal or end for principal, end in TICKET.findall(klist)),
        "client port": " ".join(port for _, port in CLIENT_PORT.findall(probed)),
    }
    for line in CLIENT_PORT.sub(r"\1", probed).splitlines():
        name, value = line.split("\t", 1) if "\t" in line else ("stdout", line)
        facts[name] = f"{facts[name]}, {value}" if name in facts else value
    return facts
