"""The dumps that are measured, by name. Each is made or unpacked when it is first asked for.

    synthetic-*         made by tests/support/large_dumps.py
    sample/NAME         a small real dump of testdata/
    NAME, wild/NAME     a real dump of the full corpus
    synthetic-dense-N   torch-night1 of the corpus, grown by N GiB of varied copies of real memory
"""

import os
import subprocess
import sys
from pathlib import Path

from measure import Word

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("CUDCORE_BUILD", ROOT / "build"))
CORPUS = Path(os.environ.get("CUDCORE_CORPUS", ROOT.parent / "shared" / "corpus"))
DENSE = "synthetic-dense-"


def needs_corpus(name: str) -> bool:
    return name.startswith(DENSE) or not name.startswith(("synthetic-", "sample/"))


def has_corpus() -> bool:
    return (CORPUS / "unpack").exists()


def unpacked_corpus(folder: Path) -> Path:
    unpacked = Path(os.environ.get("CUDCORE_CORPUS_UNPACKED") or folder / "corpus")
    subprocess.run(["sh", CORPUS / "unpack", unpacked], check=True)
    return unpacked


def maker(name: str, folder: Path) -> list[Word]:
    """The command that writes a dump, but for its last word: the file."""
    if name.startswith(DENSE):
        mebibytes = str(int(name.removeprefix(DENSE)) << 10)
        return [sys.executable, CORPUS / "make-dense", unpacked_corpus(folder), mebibytes]
    if name.startswith("sample/"):
        return ["zstd", "-qd", ROOT / "testdata" / f"{Path(name).name}.nvcudmp.zst", "-o"]
    if name.startswith("wild/"):
        return [BUILD / "bin/cudcore-pack", "-qd", CORPUS / f"{name}.cudref", "-o"]
    return ["env", f"PYTHONPATH={ROOT}/tests", sys.executable, "-Bm", "support.large_dumps", name]


def plain_dump(name: str, folder: Path) -> Path:
    """The dump as a plain file. What has to be made goes into `folder`."""
    if not name.startswith(("synthetic-", "sample/", "wild/")):
        return unpacked_corpus(folder) / f"{name}.nvcudmp"
    path = folder / f"{name.replace('/', '-')}.nvcudmp"
    if not path.exists():
        subprocess.run([*maker(name, folder), path], check=True)
    return path
