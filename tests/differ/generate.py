"""Makes a history from a seed.

Each history keeps to a few hosts, callers and kinds of change, so that a call is often made again after a change
that concerns it. Changes mostly come singly, since one that is noticed would hide one that is not.
"""
import random
from collections.abc import Iterator
from itertools import islice

from callers import traits_at
from changes import KINDS, Noticed
from history import Call, Change, History, Step, Traits
from sites import SITES, Site

WAYS = {"ssh": 12, "run": 3, "launch": 4, "kill": 1}
# Changes that matter only together.
PARTNERS = {"alias": ["node-file", "moving"], "node-file": ["alias"], "ssh-agent": ["authorized-keys", "usual-key"]}


def make_caller(rng: random.Random, traits: dict[str, list[str]]) -> Traits:
    chosen = rng.sample(list(traits), rng.choice([0, 1, 1, 2, 3, 5]))
    chosen += rng.choice([[], [], ["tickets", "agent"], ["variable"], ["option"]])  # These choose the login.
    caller = {name: rng.choice(values) for name, values in traits.items() if name in chosen}
    if caller.get("option") == "-Fconfig" or caller.get("key") == "here":
        caller.setdefault("directory", rng.choice(traits["directory"]))
    return tuple(caller.items())


def choose_changes(rng: random.Random, site: type[Site], has_short_logins: bool) -> list[str]:
    possible = [name for name, kind in KINDS.items()
                if kind.sites(site) and (has_short_logins or kind.noticed != Noticed.BY_A_NEW_LOGIN)]
    # Names move most often, and each site is there for the changes that only it has.
    weights = [4 if KINDS[name].host in ("alias", "moving") or not KINDS[name].sites(Site) else 1 for name in possible]
    chosen = rng.choices(possible, weights, k=4)
    return chosen + [partner for name in chosen for partner in PARTNERS.get(name, []) if partner in possible]


def make_steps(rng: random.Random, site: type[Site], has_short_logins: bool) -> Iterator[Step]:
    changes, traits = choose_changes(rng, site, has_short_logins), traits_at(site)
    if "moving" in changes:  # With its own /etc/hosts, a caller cannot see that a jump host's has changed.
        traits["namespace"] = [kind for kind in traits["namespace"] if kind != "mount"]
    hosts = [host for name in changes if (host := KINDS[name].host)] + ["n1", rng.choice(site.hosts)]
    hosts += [host for host in ["login"] if host in site.hosts]
    callers = [make_caller(rng, traits) for _ in range(3)]
    values: dict[str, str] = {}

    def maybe_linger() -> Iterator[Call]:
        """Such a call crosses a change, or comes before hproxy must have noticed it."""
        if rng.random() < 0.2:
            yield Call("linger", rng.choice(hosts), rng.choice(callers))

    while True:
        if rng.random() < 0.3:
            callers[rng.randrange(len(callers))] = make_caller(rng, traits)
        for way in rng.choices(list(WAYS), list(WAYS.values()), k=rng.randint(4, 10)):
            yield Call(way, rng.choice(hosts), rng.choice(callers))

        yield from maybe_linger()
        refusing = [name for name, value in values.items() if value in KINDS[name].refusing]
        for name in refusing or rng.choices(changes, k=rng.choice([1, 1, 1, 2])):
            kind = KINDS[name]
            others = [value for value in kind.values if value != values.get(name, kind.values[0])]
            values[name] = kind.values[0] if refusing else rng.choice(others)
            yield Change(name, values[name])
        yield from maybe_linger()


def make_history(site: str, seed: str, length: int) -> History:
    rng = random.Random(seed)
    lifetime = rng.choice([3, 4, 5]) if rng.random() < 1 / 3 else None
    return History(site, lifetime, tuple(islice(make_steps(rng, SITES[site], lifetime is not None), length)))
