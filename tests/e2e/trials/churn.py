"""churn.py FIRST LAST: for each seed, a random tree is copied while it is written, renamed and truncated. No
source loses a byte, and status 0 means a true copy. Runs in the lab.

Each change is also made to a twin, which no copy knows of. The twin says what the source should hold."""
import ctypes
import json
import os
import random
import signal
import subprocess
import time
from pathlib import Path

import trees

AT_FDCWD, RENAME_EXCHANGE = -100, 2
PRIVATE = Path("/tmp/churn")


def exchange(first: Path, second: Path) -> None:
    assert ctypes.CDLL(None).renameat2(AT_FDCWD, bytes(first), AT_FDCWD, bytes(second), RENAME_EXCHANGE) == 0


class Area:
    """A directory `top`, in a root that also takes what is moved out of it. Equal seeds give equal changes."""

    def __init__(self, root: Path, top: str, seed: int):
        self.root, self.top, self.rng, self.serial = root, root / top, random.Random(seed), 0
        root.mkdir()
        self.fill(self.top)
        # As a job would: if a file is replaced, even by its equal, what is written later goes astray.
        self.logs = [path.open("ab", buffering=0) for path in self.writable_files()]

    def fill(self, top: Path) -> None:
        top.mkdir()
        trees.grow(top / "tree", self.rng, ["c", "/no/such"], depth=2)
        trees.write_file(top / "file", self.rng)

    def writable_files(self) -> list[Path]:
        files = [path for path in sorted(self.top.rglob("*")) if path.is_file() and not path.is_symlink()]
        return [file for file in files if os.access(file, os.W_OK)]

    def new_name(self, directory: Path) -> Path:
        self.serial += 1
        return directory / f"new{self.serial}"

    def change(self) -> None:
        """Each change is one step, as seen from `top`."""
        files, spare = self.writable_files(), self.new_name(self.root)
        file = self.rng.choice([*files, self.top / "file"])
        match self.rng.choice(["write", "append", "truncate", "save", "save", "rename", "swap tree", "swap top"]):
            case "write":
                with file.open("r+b") as opened:
                    opened.write(self.rng.randbytes(1))
            case "append":
                with file.open("ab") as opened:
                    opened.write(self.rng.randbytes(1))
            case "truncate":
                os.truncate(file, self.rng.randint(0, file.stat().st_size))
            case "save":
                trees.write_file(spare, self.rng)
                spare.rename(file)
            case "rename":
                path = self.rng.choice(sorted((self.top / "tree").rglob("*")))
                path.rename(self.new_name(path.parent))
            case "swap tree":
                trees.grow(spare, self.rng, [], depth=2)
                exchange(spare, self.top / "tree")
            case "swap top":
                self.fill(spare)
                exchange(spare, self.top)

    def close(self) -> None:
        for log in self.logs:
            with log:
                log.write(b"the end")


def expect_true_copy(copy: Path, sources: list[str], history: list[dict]) -> None:
    """Each entry is one that the source had at some time, and none is missing that it had all along."""
    got = trees.contents(copy)
    for name, entry in got.items():
        assert any(state.get(name) == entry for state in history), f"{copy}/{name} was never {trees.brief(entry)}"
    for name in set.intersection(*map(set, history)):
        assert name in got or name.split("/")[0] not in sources, f"{copy}/{name} is missing"


def agent_of(host: str) -> int:
    tree = json.loads(subprocess.check_output(["hproxy", "status", "--json"]))
    return next(member["pid"] for member in tree["hosts"] if member["host"] == host)


def trial(rng: random.Random) -> str:
    work = rng.choice([Path.cwd(), PRIVATE]) / "work"
    is_gather = work.parent != PRIVATE and rng.random() < 0.3
    views = [root / work.relative_to("/") for root in roots]
    trees.remove(work, *views)
    work.mkdir()
    seed = rng.randrange(2**32)
    area, twin = Area(work / "area", "n2", seed), Area(work / "twin", "n2", seed)
    sources = rng.choice([["file"], ["tree"], ["file", "tree"]])
    paths = [area.top / name for name in sources]

    # At the sources' own path, which is the same directory on the shared home, and another one in /tmp.
    place = rng.choice(["area", "area", "elsewhere"])
    copies = [view / place / "n2" for view in views]
    for copy in copies:
        copy.mkdir(parents=True, exist_ok=True)
    # The lab's hosts have one clock, so directories with one inode number could also get equal times.
    for directory in [area.top / "tree", area.top, area.root, work, work.parent]:
        trees.backdate(directory, rng)
    if is_gather:
        command = ["--gather", "n1,n2", *paths, work / place]
        copies = [work / place / "n1", work / place / "n2"]
    else:
        command = ["n1,n2", *paths, f"{work / place}/n2/."]

    history = [trees.contents(twin.top)]
    changes = rng.choice([0, 1, 1, 2, 5])
    for _ in range(changes):
        twin.change()
        history.append(trees.contents(twin.top))
    late = agent_of("n2") if rng.random() < 0.5 else None
    if late:
        os.kill(late, signal.SIGSTOP)
    with subprocess.Popen(["hproxy", "copy", *rng.choice([[], ["-p"]]), *command], stderr=subprocess.PIPE) as call:
        for _ in range(changes):
            time.sleep(rng.choice([0.002, 0.02]) * rng.random())  # So that a change meets any stage of the copy.
            area.change()
        if late:
            os.kill(late, signal.SIGCONT)
        errors = call.stderr.read().decode()

    assert call.returncode == 0 or changes > 0, f"nothing changed, and yet: {errors}"
    for copy in copies if call.returncode == 0 else []:
        expect_true_copy(copy, sources, history)
    area.close()
    twin.close()
    trees.remove(area.root / "n1")
    trees.expect_equal(
        f"after {command}",
        {name: entry._replace(modified=0) for name, entry in trees.snapshot(twin.root).items()},
        {name: entry._replace(modified=0) for name, entry in trees.snapshot(area.root).items()},
    )
    return "copied" if call.returncode == 0 else "stopped"


PRIVATE.mkdir()
with trees.root_of("n1") as n1, trees.root_of("n2") as n2:
    roots = [n1, n2]
    trees.run_seeds(trial, {"copied", "stopped"})
