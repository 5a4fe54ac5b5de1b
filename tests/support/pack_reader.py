"""A second reader of packs and archives, after doc/internals/pack-format.md."""

import ctypes
import ctypes.util
import itertools
import struct
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from support.code_decoder import decode_code, decode_tables

ZSTD = ctypes.CDLL(ctypes.util.find_library("zstd"))
XXHASH = ctypes.CDLL(ctypes.util.find_library("xxhash"))
CATEGORIES = ["", "code", "memory", "state"]
CODECS = ["plain", "numbers", "rows", "headers", "names", "tables", "code", "differences"]
BLOCK = 65536
PAGE = 4096
PARITY_BLOCK = 1024
# Bytes in a number, whether it is rotated, and whether it is a difference.
CLASSES = [(1, 0, 0), (2, 0, 0), (2, 1, 0), (4, 1, 0), (4, 0, 1), (8, 0, 0), (8, 0, 1)]
HEADER_FIELDS = "name link info size address offset type flags align entsize".split()
HEADER_ORDER = "name type flags address offset size link info align entsize".split()


class Hash128(ctypes.Structure):
    _fields_ = [("low", ctypes.c_uint64), ("high", ctypes.c_uint64)]


XXHASH.XXH3_64bits.restype, XXHASH.XXH3_128bits.restype = ctypes.c_uint64, Hash128


def checksum(data: bytes) -> bytes:
    return struct.pack("<Q", XXHASH.XXH3_64bits(data, ctypes.c_size_t(len(data))))


def hash128(data: bytes) -> bytes:
    value = XXHASH.XXH3_128bits(data, ctypes.c_size_t(len(data)))
    return struct.pack("<QQ", value.low, value.high)


class Cursor:
    def __init__(self, data: bytes) -> None:
        self.data, self.at = data, 0

    def __bool__(self) -> bool:
        return self.at < len(self.data)

    def take(self, size: int) -> bytes:
        self.at += size
        assert self.at <= len(self.data)
        return self.data[self.at - size:self.at]

    def uint(self, size: int) -> int:
        return int.from_bytes(self.take(size), "little")

    def varint(self, signed: bool = False) -> int:
        value, bits, byte = 0, 0, 0x80
        while byte & 0x80:
            byte = self.uint(1)
            value, bits = value | (byte & 0x7F) << bits, bits + 7
        return value - (1 << bits) if signed and byte & 0x40 else value

    def part(self) -> bytes:
        size = self.varint()
        stored = self.take(self.uint(4) if size else 0)
        if len(stored) == size:
            return stored
        plain = ctypes.create_string_buffer(size)
        sizes = ctypes.c_size_t(size), ctypes.c_size_t(len(stored))
        assert ZSTD.ZSTD_decompress(plain, sizes[0], stored, sizes[1]) == size
        return plain.raw


def column_sums(data: bytes, columns: int) -> bytes:
    row = min(len(data), columns * PARITY_BLOCK)
    rows = np.frombuffer(data + bytes(-len(data) % row), "u1").reshape(-1, row)
    return bytes(np.bitwise_xor.reduce(rows).tobytes())


def parity_of(data: bytes, columns: int, file_id: bytes) -> bytes:
    """The whole parity file."""
    header = struct.pack("<8sQQ", b"\x89CUDPAR\n", len(data), columns)
    header += checksum(header + file_id)
    sums = (checksum(data[at:at + PARITY_BLOCK])[:4] for at in range(0, len(data), PARITY_BLOCK))
    return header + column_sums(data, columns) + b"".join(sums) + header


def mend(data: bytes, parity: bytes, file_id: bytes) -> bytes:
    header = next(end for end in (parity[:32], parity[-32:])
                  if checksum(end[:24] + file_id) == end[24:])
    size, columns = struct.unpack_from("<QQ", header, 8)
    out, row = bytearray(data[:size].ljust(size, b"\0")), min(size, columns * PARITY_BLOCK)
    errors = (np.frombuffer(column_sums(bytes(out), columns), "u1") ^
              np.frombuffer(parity, "u1", row, 32))
    for number, at in enumerate(range(0, size, PARITY_BLOCK)):
        block = bytes(out[at:at + PARITY_BLOCK])
        if checksum(block)[:4] != parity[32 + row + 4 * number:][:4]:
            mended = np.frombuffer(block, "u1") ^ errors[at % row:][:len(block)]
            out[at:at + len(block)] = mended.tobytes()
    return bytes(out)


def holes_in(unpacked: bytes) -> list[tuple[int, int]]:
    """The offset and size of each hole in a dump that was unpacked from a damaged archive."""
    count, magic = struct.unpack("<Q8s", unpacked[-16:])
    assert magic == b"\x89CUDLOST"
    entries = struct.iter_unpack("<QQ", unpacked[-16 - 16 * count:-16])
    return [(offset, size) for offset, size in entries]


@dataclass(frozen=True)
class Frame:
    path: Path
    offset: int
    stored_size: int
    size: int
    checksum: bytes


@dataclass
class Piece:
    key: bytes
    data: bytes
    hint: int


class Reader:
    """`dump` has the bytes, `frames` what was read, and `seen` the features that were met."""

    def __init__(self, path: Path, archive: Path = Path(), part: slice = slice(None)) -> None:
        self.part = part
        self.seen: set[str] = set()
        self.frames: dict[Frame, bytes] = {}
        self.mended: dict[Path, bytes] = {}
        self.depths: dict[Frame, int] = {}
        self.archive = archive
        self.files: list[Path] = [path]
        _, role, self.directory = self.container(path)
        index = Cursor(self.directory)
        if role == 2:
            assert index.take(16).hex() + "\n" == (archive / "store/id").read_text()
            self.files += [self.store_file(index) for _ in range(index.varint())]
        segments = [(index.varint(), self.frame(index)) for _ in range(index.varint())]
        self.labels: dict[str, str] = {}
        self.original, self.pages, self.has_parity = b"", b"", False
        self.page_keys = bytearray()
        while index:
            kind, record = index.varint(), index.take(index.varint())
            if kind == 1:
                words = record.decode(errors="replace").split("\0")
                self.labels = dict(zip(words[::2], words[1::2]))
            elif kind == 2:
                self.original = record
            elif kind == 3:
                self.pages = record
            elif kind == 5 and not all(map(self.contents, self.files)):
                offset, size = struct.unpack("<QQ", record)
                earlier = Reader(path, archive, slice(offset, offset + size))
                self.dump: bytes = earlier.dump
                self.files[1:], self.seen = earlier.files[1:], earlier.seen | {"earlier form"}
                return
            self.has_parity |= kind == 4
        self.segment_count = len(segments)
        self.dump = b"".join(self.segment(Cursor(self.load(frame))) for _, frame in segments)
        assert len(self.dump) == sum(size for size, _ in segments)
        assert self.pages in (b"", hash128(bytes(self.page_keys)))

    def contents(self, path: Path) -> bytes:
        """The bytes of a file; for a store file, wherever it lies and as its parity mends it."""
        if path == self.files[0]:
            return path.read_bytes()[self.part]
        if path not in self.mended:
            name, store = f"{path.name}.{path.parent.name}", self.archive / "store"
            places = [place for place in (path, store / "waiting" / name) if place.exists()]
            data = places[0].read_bytes() if places else b""
            parity = store / "parity" / name
            self.mended[path] = (mend(data, parity.read_bytes(), bytes.fromhex(path.name))
                                 if parity.exists() else data)
            self.seen |= {"waiting"} if places and places[0] != path else set()
            if self.mended[path] != data:
                self.seen.add("mended" if data else "second copy")
        return self.mended[path]

    def container(self, path: Path) -> tuple[int, int, bytes]:
        """The version, the role and the index."""
        whole = self.contents(path)
        magic, version, role = struct.unpack_from("<8sHH", whole)
        assert magic == b"\x89CUDPAK\n" and version in (1, 2)
        assert checksum(whole[:12] + whole[-32:-8]) == whole[-8:]
        return version, role, self.load(Frame(path, *struct.unpack("<QII8s8x", whole[-32:])))

    def catalog(self, path: Path) -> dict[Frame, tuple[list[Piece], set[int]]]:
        """The pieces and the anchors of each frame in a store file that the dump needs."""
        version, role, data = self.container(path)
        assert role == 3
        index, entries = Cursor(data), {}
        while index:
            frame, listed = self.frame(index, [path]), self.frame(index, [path])
            anchors = {index.uint(8) for _ in range(index.varint())}
            entries[frame] = self.pieces(Cursor(self.load(listed)), version, frame), anchors
        return entries

    def pieces(self, source: Cursor, version: int, frame: Frame) -> list[Piece]:
        keys, data = [source.take(16) for _ in range(source.varint())], Cursor(self.load(frame))
        contents = [data.take(source.varint()) for _ in keys]
        hints = itertools.accumulate(source.varint(signed=True) if version > 1 else 0 for _ in keys)
        pieces = [Piece(key, each, hint % 2**64) for key, each, hint in zip(keys, contents, hints)]
        assert not source
        return pieces

    def store_file(self, source: Cursor) -> Path:
        category = CATEGORIES[source.uint(1)]
        self.seen.add(f"category {category}")
        return self.archive / "store" / category / source.take(16).hex()

    def frame(self, source: Cursor, files: Sequence[Path] = ()) -> Frame:
        path = (files or self.files)[source.varint()]
        return Frame(path, source.varint(), source.varint(), source.varint(), source.take(8))

    def load(self, frame: Frame) -> bytes:
        if frame not in self.frames:
            stored = Cursor(self.contents(frame.path)[frame.offset:][:frame.stored_size])
            assert checksum(stored.data) == frame.checksum
            depth = self.depths[frame] = max(stored.data[0] - 128, 0)
            history = self.history(stored, depth) if depth else b""
            self.frames[frame] = self.decode(stored, frame.size, history)
            assert not stored and len(self.frames[frame]) == frame.size
        return self.frames[frame]

    def history(self, source: Cursor, depth: int) -> bytes:
        source.take(1)
        bases = [self.frame(source, [self.store_file(source)]) for _ in range(source.varint())]
        decoded, out = [self.load(base) for base in bases], bytearray()
        assert all(base.path in self.files and self.depths[base] < depth <= 2 for base in bases)
        self.seen |= {f"depth {depth}", "several bases" if len(bases) > 1 else "one base"}
        for _ in range(source.varint()):
            size, number = source.varint(), source.varint()
            self.seen.add(f"span of {'a base' if number else 'zeros'}")
            out += decoded[number - 1][source.varint():][:size] if number else bytes(size)
        return bytes(out)

    def decode(self, source: Cursor, size: int, history: bytes) -> bytes:
        name = CODECS[source.uint(1)]
        self.seen.add(f"codec {name}")
        if name == "code":
            if history:
                self.seen.add(f"method {source.data[source.at]} after a history")
            return decode_code(source, size, history, self.seen)
        if name == "differences":
            return self.differences(source, size, history)
        if name == "tables":
            return decode_tables(source, size, self.seen)
        return bytes(getattr(self, name)(source, size))

    def segment(self, source: Cursor) -> bytes:
        table, ops = Cursor(source.take(source.varint())), Cursor(source.take(source.varint()))
        frames, out, current, offset = [], bytearray(), 0, 0
        while table:
            frames.append(self.frame(table))
        while ops:
            size, kind = divmod(ops.varint(), 4)
            self.seen.add(f"operation {kind}")
            if kind == 2:
                current, offset = ops.varint(), ops.varint()
            if kind >= 2 and not size:
                self.seen.add(f"operation {kind} with an addend")
                word = Cursor(self.load(frames[current])[offset:offset + 4]).uint(size := 4)
                out += struct.pack("<I", (word + source.uint(4)) % 2**32)
            elif kind >= 2:
                copied = self.load(frames[current])[offset:offset + size]
                out += copied
                if frames[current].path.parent.name == "memory":
                    for at in range(0, size, PAGE):
                        self.page_keys += hash128(copied[at:at + PAGE])
            else:
                out += source.take(size) if kind else bytes(size)
            offset += size if kind else 0
        return bytes(out)

    def plain(self, source: Cursor, size: int) -> bytes:
        return source.part()

    def numbers(self, source: Cursor, size: int) -> bytes:
        classes = source.take(-(-size // BLOCK))
        planes = {c: [Cursor(source.part()) for _ in range(CLASSES[c][0])]
                  for c in sorted(set(classes))}
        out = bytearray()
        for c in classes:
            self.seen.add(f"class {c}")
            width, rotated, delta = CLASSES[c]
            count = min(BLOCK, size - len(out)) // width
            columns = [np.frombuffer(plane.take(count), "u1") for plane in planes[c]]
            values = np.stack(columns, axis=1).view(f"<u{width}").ravel()
            if rotated:
                values = values >> 1 | values << 8 * width - 1
            out += (values.cumsum(dtype=values.dtype) if delta else values).tobytes()
        return bytes(out)

    def differences(self, source: Cursor, size: int, history: bytes) -> bytes:
        modes, out = source.part(), bytearray()
        assert len(modes) == min(size, len(history)) // PAGE
        alone = Cursor(self.numbers(source, size - PAGE * sum(modes)))
        planes = [np.frombuffer(source.part(), "u1") for _ in range(2)]
        steps = Cursor(np.stack(planes, axis=1).tobytes())
        for mode in modes:
            self.seen.add(f"page {mode}")
            if mode:
                step = np.frombuffer(steps.take(PAGE), "<u2")
                old = np.frombuffer(history, "<u2", PAGE // 2, len(out))
                out += (old + (step >> 1 ^ -(step & 1))).tobytes()
            else:
                out += alone.take(PAGE)
        return bytes(out) + alone.take(size - len(out))

    def rows(self, source: Cursor, size: int) -> bytes:
        shape = Cursor(source.part())
        sizes = [(shape.varint(), shape.varint()) for _ in range(shape.varint())]
        groups = [Cursor(self.numbers(source, sizes[0][1]))]
        modes, regular = Cursor(source.part()), Cursor(source.part())
        loose = Cursor(self.numbers(source, source.varint()))
        for stride, total in sizes[1:]:
            table = np.zeros((total // stride, stride // 4), "<u4")
            for column in table.T:
                mode = modes.uint(1)
                self.seen.add(f"column {mode}")
                words = (loose if mode == 2 else regular).take(4 * len(column) if mode else 4)
                values = np.frombuffer(words, "<u4")
                column[:] = values.cumsum(dtype="<u4") if mode == 1 else values
            groups.append(Cursor(table.tobytes()))
        out = bytearray()
        while shape:
            out += groups[shape.uint(1)].take(shape.varint())
        return bytes(out)

    def headers(self, source: Cursor, size: int) -> bytes:
        records, out, name, end = Cursor(source.part()), bytearray(), 0, 0
        slots = [dict.fromkeys(HEADER_FIELDS, 0) for _ in range(32)]
        for _ in range(size // 64):
            slot, mask = slots[records.uint(1)], records.varint()
            for bit, field in enumerate(HEADER_FIELDS):
                slot[field] += records.varint(signed=True) if mask >> bit & 1 else 0
            header = {**slot, "name": slot["name"] + name, "offset": slot["offset"] + end}
            for field, width in zip(HEADER_ORDER, [4, 4, 8, 8, 8, 8, 4, 4, 8, 8]):
                header[field] %= 1 << 8 * width
                out += header[field].to_bytes(width, "little")
            name, end = header["name"], header["offset"] + header["size"]
            slot["info"] += 1
        return bytes(out) + records.take(size % 64)

    def names(self, source: Cursor, size: int) -> bytes:
        records, names = Cursor(source.part()), [b""] * 8
        while records:
            back, start, middle, end = records.take(4)
            ending = names[-1][len(names[-1]) - end:]
            names.append(names[-1 - back][:start] + records.take(middle) + ending)
        return b"".join(names)
