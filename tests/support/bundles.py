"""Makes tar, zip and lz4 data."""

import io
import subprocess
import tarfile
import zipfile
from pathlib import Path


def files_below(folder: Path) -> dict[str, bytes]:
    """What a tar or zip file of the folder would hold."""
    return {str(path.relative_to(folder)): path.read_bytes()
            for path in sorted(folder.rglob("*")) if path.is_file()}


def tar(members: dict[str, bytes]) -> bytes:
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w") as bundle:
        for name, data in members.items():
            header = tarfile.TarInfo(name)
            header.size = len(data)
            bundle.addfile(header, io.BytesIO(data))
    return out.getvalue()


def zip_of(members: dict[str, bytes]) -> bytes:
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as bundle:
        for name, data in members.items():
            bundle.writestr(name, data)
    return out.getvalue()


def lz4(data: bytes) -> bytes:
    return subprocess.check_output(["lz4", "-q"], input=data)
