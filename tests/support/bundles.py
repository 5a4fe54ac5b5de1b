"""Makes tar, zip and lz4 data."""

import io
import stat
import subprocess
import tarfile
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple, Union


def files_below(folder: Path) -> dict[str, bytes]:
    """What a tar or zip file of the folder would hold."""
    return {str(path.relative_to(folder)): path.read_bytes()
            for path in sorted(folder.rglob("*")) if path.is_file()}


class Link(NamedTuple):
    target: str
    kind: bytes = tarfile.SYMTYPE


def tar(members: Mapping[str, Union[bytes, Link]]) -> bytes:
    """A name that ends in a slash is a folder."""
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w") as bundle:
        for name, data in members.items():
            header = tarfile.TarInfo(name)
            if isinstance(data, Link):
                header.linkname, header.type, data = data.target, data.kind, b""
            elif name.endswith("/"):
                header.type = tarfile.DIRTYPE
            header.size = len(data)
            bundle.addfile(header, io.BytesIO(data))
    return out.getvalue()


def zip_of(members: Mapping[str, Union[bytes, Link]]) -> bytes:
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as bundle:
        for name, data in members.items():
            if isinstance(data, Link):
                header = zipfile.ZipInfo(name)
                header.external_attr = (stat.S_IFLNK | 0o777) << 16
                bundle.writestr(header, data.target)
            else:
                bundle.writestr(name, data)
    return out.getvalue()


def lz4(data: bytes) -> bytes:
    return subprocess.check_output(["lz4", "-q"], input=data)
