"""Random trees for the trials of hproxy copy, and the lab's hosts as those trials see them."""
import contextlib
import os
import random
import stat
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

NAMES = ["a", "b", "c", "d e", "-f"]  # Few, so that two trees often meet.
FILE_MODES = [0o644, 0o644, 0o644, 0o600, 0o755, 0o777, 0o666, 0o444]
DIRECTORY_MODES = [0o755, 0o755, 0o700, 0o777, 0o1777]


class Entry(NamedTuple):
    kind: str  # As ls shows it.
    content: bytes  # Or where a link leads.
    mode: int
    modified: int


def describe(path: Path) -> Entry:
    facts = path.lstat()
    kind = stat.filemode(facts.st_mode)[0]
    content = path.read_bytes() if kind == "-" else os.readlink(bytes(path)) if kind == "l" else b""
    return Entry(kind, content, stat.S_IMODE(facts.st_mode), facts.st_mtime_ns)


def snapshot(root: Path) -> dict[str, Entry]:
    return {str(path.relative_to(root)): describe(path) for path in sorted(root.rglob("*"))}


def contents(root: Path) -> dict[str, tuple[str, bytes]]:
    return {name: (entry.kind, entry.content) for name, entry in snapshot(root).items()}


def write_file(path: Path, rng: random.Random) -> None:
    with path.open("wb") as file:
        for _ in range(rng.choice([0, 1, 1, 1, 3])):
            file.seek(rng.choice([0, 0, 0, 20000]), os.SEEK_CUR)
            file.write(rng.randbytes(rng.choice([1, 100, 5000, 150000])))


def backdate(path: Path, rng: random.Random) -> None:
    time = rng.randrange(10**18)
    os.utime(path, ns=(time, time), follow_symlinks=False)


def grow(root: Path, rng: random.Random, links: list[str], depth: int = 3) -> None:
    """Fills a new directory. Each link leads to one of `links`."""
    root.mkdir()
    for name in rng.sample(NAMES, rng.randint(1, len(NAMES))):
        path = root / name
        # A name is mostly of one kind, or most copies onto a tree would fail.
        is_directory = depth > 0 and (name in "ab") != (rng.random() < 0.03)
        if is_directory:
            grow(path, rng, links, depth - 1)
            path.chmod(rng.choice(DIRECTORY_MODES))
        elif links and rng.random() < 0.15:
            path.symlink_to(rng.choice(links))
        else:
            write_file(path, rng)
            path.chmod(rng.choice(FILE_MODES))
        backdate(path, rng)


def remove(*paths: Path) -> None:
    subprocess.run(["rm", "-rf", *paths], check=True)


@contextlib.contextmanager
def root_of(host: str) -> Iterator[Path]:
    """A path here that leads to that host's root directory."""
    command = ["hproxy", host, "echo $$; exec cat"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as shell:
        yield Path(f"/proc/{int(shell.stdout.readline())}/root")


def expect_equal(what: str, wanted: dict, got: dict) -> None:
    for name in sorted(wanted.keys() | got.keys()):
        right, found = wanted.get(name), got.get(name)
        assert found == right, f"{what}, {name}: wanted {brief(right)}, got {brief(found)}"


def brief(entry: tuple | None) -> tuple | None:
    return entry and tuple(f"{len(part)} bytes: {part[:12]!r}" if isinstance(part, bytes) else part for part in entry)


def run_seeds(trial: Callable[[random.Random], str], outcomes: set[str]) -> None:
    """Runs the seeds FIRST to LAST of the command line. Each of the outcomes must come up."""
    counts = dict.fromkeys(sorted(outcomes), 0)
    for seed in range(int(sys.argv[1]), int(sys.argv[2]) + 1):
        try:
            counts[trial(random.Random(seed))] += 1
        except Exception as failure:
            failure.add_note(f"with seed {seed}")
            raise
    print(counts)
    assert all(counts.values()), "an outcome never came up"
