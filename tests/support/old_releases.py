"""The tools of earlier releases, built once from the project's history under $XDG_CACHE_HOME."""

import fcntl
import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
COMMITS = {"1.0": "c9a1180", "1.1": "0ba5695"}


def history_has(commit: str) -> bool:
    """If git cannot read the checkout at all, that is an error and not a missing commit."""
    found = subprocess.run(["git", "rev-parse", "-q", "--verify", commit + "^{commit}"], cwd=ROOT,
                           stdout=subprocess.DEVNULL)
    if found.returncode != 1:
        found.check_returncode()
    return found.returncode == 0


def available() -> bool:
    """False in a release tarball or a shallow clone."""
    return (ROOT / ".git").exists() and all(map(history_has, COMMITS.values()))


def build(commit: str, folder: Path) -> None:
    source = subprocess.check_output(["git", "archive", commit], cwd=ROOT)
    subprocess.run(["tar", "-xC", folder], input=source, check=True)
    # The variables of the make that runs the tests are not meant for this one.
    subprocess.run("autoreconf -i && ./configure -q CFLAGS=-O2 && make -s -j2", shell=True,
                   cwd=folder, env={"PATH": os.environ["PATH"]}, check=True,
                   stdout=subprocess.DEVNULL)


def tools_of(release: str) -> Path:
    """The folder that holds the tools of a release, such as "1.0"."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    folder = cache / "cudcore" / COMMITS[release]
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "complete").exists():
            build(COMMITS[release], folder)
            (folder / "complete").touch()
    return folder / "bin"
