"""The lab of tests/lab, as its root sees it from inside."""
import os
import shutil
import subprocess
from pathlib import Path

NODES = 3
STATE = Path("/run/lab")
ADDRESSES = {
    "login": ("10.77.0.1", "fd77::1"),
    **{f"n{i}": (f"10.77.0.{10 + i}", f"fd77::1:{i}") for i in range(1, NODES + 1)},
}


def sh(*words: str | Path, stdin: str = "", check: bool = True) -> str:
    """Output passes through a file, since a daemon would keep a pipe open."""
    with open(os.memfd_create("output"), "w+") as output:
        status = subprocess.run(words, input=stdin, text=True, stdout=output, stderr=output).returncode
        output.seek(0)
        text = output.read()
    if check and status != 0:
        raise RuntimeError(f"{words} failed with status {status}: {text}")
    return text


def kill(node: str, program: str, spared: frozenset[str] = frozenset()) -> None:
    sh("kill", "-KILL", *set(sh("pids", node, program).split()) - spared, check=False)


class Files:
    """Edits files as people do: by turns in place, and by renaming a new one over the old."""

    def __init__(self) -> None:
        self.added: dict[tuple[Path, str], str] = {}
        self.edited: set[Path] = set()

    def write(self, path: Path, text: str) -> None:
        self.edited ^= {path}
        if path in self.edited or not path.exists():
            path.write_text(text)
            return
        new, old = path.with_name(f".{path.name}.new"), path.stat()
        new.write_text(text)
        shutil.copymode(path, new)
        os.chown(new, old.st_uid, old.st_gid)
        new.rename(path)

    def add(self, path: Path, topic: str, *lines: str) -> None:
        """Appends lines, in place of those that were added for this topic before."""
        text = path.read_text() if path.exists() else ""
        before, _, after = text.rpartition(self.added.get((path, topic)) or "\0")
        self.added[path, topic] = "".join(f"{line}\n" for line in lines)
        self.write(path, before + after + self.added[path, topic])
