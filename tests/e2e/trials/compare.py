"""compare.py FIRST LAST: for each seed, hproxy copy does to a random tree what cp and scp do. Runs in the lab."""
import os
import random
import subprocess
from pathlib import Path

import trees


def succeeds(*command: str | Path) -> bool:
    return subprocess.run(command, stderr=subprocess.DEVNULL).returncode == 0


def make_destination(root: Path, seed: int, with_links: bool) -> None:
    """The same one for each program. A link in it leads to a file beside the tree, or nowhere."""
    rng = random.Random(seed)
    root.mkdir(parents=True)
    trees.grow(root / "there", rng, [])
    if rng.random() < 0.6:
        trees.grow(root / "there/tree", rng, [])
    for number, path in enumerate(sorted(root.rglob("*"))):
        if path.is_dir():
            path.chmod(path.stat().st_mode & 0o777)  # cp -p fails to clear a sticky bit.
            continue
        mode = path.stat().st_mode
        path.chmod(0o600)
        path.write_text(f"old {number}")  # Never the source's: hproxy accepts a read-only file that is.
        path.chmod(mode | rng.choice([0, 0o200, 0o200]))
        if with_links and rng.random() < 0.15:
            path.rename(root / str(number))
            path.symlink_to(os.path.relpath(root / rng.choice([str(number)] * 9 + ["nowhere"]), path.parent))


def outcome(root: Path, sources: Path, preserves: bool, for_scp: bool) -> dict:
    """Times count only where they are the source's. scp keeps whole seconds, and has its own way with the modes
    of directories: it sets them whatever the umask, even for those that exist."""
    unit = 10**9 if for_scp else 1
    times = {entry.modified // unit for entry in trees.snapshot(sources).values()} if preserves else set()
    return {
        name: entry._replace(
            modified=entry.modified // unit if entry.modified // unit in times else 0,
            mode=0 if for_scp and entry.kind == "d" else entry.mode,
        )
        for name, entry in trees.snapshot(root).items()
    }


def make_sources(root: Path, rng: random.Random, with_links: bool) -> list[str]:
    root.mkdir(parents=True)
    trees.grow(root / "tree", rng, ["c", "../a", "/no/such"] if with_links else [])
    trees.write_file(root / "file", rng)
    (root / "link").symlink_to("file")
    for name in ["tree", "file", "link"]:
        trees.backdate(root / name, rng)
    names = rng.choice([["tree"], ["tree"], ["tree/."], ["file"], ["link"], ["file", "tree"]])
    return [f"{root}/{name}" for name in names]


def trial(rng: random.Random) -> str:
    work = Path.cwd() / "work"
    roots = {name: work / name for name in ["cp", "scp", "shared", "gathered"]} | {"private": n1 / "tmp/work"}
    trees.remove(work, roots["private"])
    with_links = rng.random() < 0.6  # There scp differs from cp, and so does a gather, which follows none.
    sources = make_sources(work / "from", rng, with_links)
    destination = rng.choice(["there", "there", "there/", "new", "there/c", "there/a"])
    flags = rng.choice([[], ["-p"]])
    seed = rng.randrange(2**32)
    for root in roots.values():
        make_destination(root, seed, with_links)

    def expect_alike(peer: str, ours: str) -> None:
        outcomes = [outcome(roots[name], work / "from", bool(flags), peer == "scp") for name in [peer, ours]]
        trees.expect_equal(f"{ours} beside {peer}", *outcomes)

    worked = succeeds("cp", "-rH", *flags, *sources, f"{work}/cp/{destination}")
    results = {
        "shared": succeeds("hproxy", "copy", *flags, "n1,n2,n3", *sources, f"{work}/shared/{destination}"),
        "private": succeeds("hproxy", "copy", *flags, "n1", *sources, f"/tmp/work/{destination}"),
    }
    if not with_links and (work / "gathered" / destination).is_dir():
        results["gathered"] = gather(work / "gathered" / destination, flags, sources)
    for name, result in results.items():
        assert result == worked, f"{name}: cp {'worked' if worked else 'failed'} with {flags} {sources} {destination}"
        if worked:
            expect_alike("cp", name)
    if not worked:
        return "refused as by cp"
    if with_links:
        return "as cp"
    assert succeeds("scp", "-qr", *flags, *sources, f"n1:{work}/scp/{destination}"), "scp failed"
    expect_alike("scp", "private")
    return "as cp and scp"


def gather(directory: Path, flags: list[str], sources: list[str]) -> bool:
    """Gathers into a directory, which bears a host's name meanwhile."""
    for_host = directory.rename(directory.with_name("n2"))
    result = succeeds("hproxy", "copy", "--gather", *flags, "n2", *sources, directory.parent)
    for_host.rename(directory)
    return result


with trees.root_of("n1") as n1:
    trees.run_seeds(trial, {"refused as by cp", "as cp", "as cp and scp"})
