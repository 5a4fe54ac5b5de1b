"""Looks into the job's objects without running any of its code.

A lazy or proxy object could answer even isinstance() or getattr() by using the GPU.
"""

import gc
import itertools
import re
import sys
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from types import ModuleType
from typing import Any

MOST_ITEMS = 10_000  # of one list or dict
UUID = re.compile(r"[-_]?[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}")

# CUDA's words for each error that a kernel's fault gives, and what its libraries make of them.
GPU_FAULT = re.compile(r"illegal (memory access|instruction)|misaligned address|device-side assert|"
                       r"launch failure|invalid program counter|hardware stack error|"
                       r"not supported on global/shared address space|"
                       r"tensor memory not completely freed|Invalid access of peer GPU memory|"
                       r"CU(BLAS|DNN|FFT|SOLVER|SPARSE)_\w*(EXEC\w*_FAILED|INTERNAL_ERROR)")


def is_a(value: object, kind: Any) -> bool:
    return issubclass(type(value), kind)


def attributes(value: object) -> dict[str, Any]:
    found: dict[str, Any] = {}
    with suppress(Exception):
        found.update(object.__getattribute__(value, "__dict__"))
    for name in vars(type(value)).get("__slots__", ()):
        with suppress(Exception):
            found[name] = object.__getattribute__(value, name)
    return found


def stable_key(key: object, position: int) -> object:
    """A key that is the same in every run, as an id() or the UUID in FSDP2's keys is not."""
    if type(key) is str:
        return UUID.sub("", key) or position if len(key) >= 32 else key
    return key if type(key) is int and key < 1 << 24 else position


def members(value: Any) -> list[tuple[Any, Any]]:
    """What an object holds: its items, or its submodules and attributes."""
    if is_a(value, dict):
        items = enumerate(list(itertools.islice(dict.items(value), MOST_ITEMS)))
        return [(stable_key(key, position), item) for position, (key, item) in items]
    for kind in list, tuple, deque:
        if is_a(value, kind):
            keys = vars(type(value)).get("_fields", range(MOST_ITEMS))
            return list(zip(keys, getattr(kind, "__iter__")(value)))
    if is_a(value, (type, ModuleType)):
        return []
    found = attributes(value)
    submodules = found.pop("_modules") if is_a(found.get("_modules"), dict) else {}
    return members(submodules) + members(found)


def all_objects(roots: Iterable[Any]) -> list[Any]:
    """Every object that can hold others. `roots` are those that only running functions hold."""
    found = gc.get_objects()
    if not gc.get_freeze_count():
        return found
    # gc.get_objects() leaves out what gc.freeze() took, so that is found by following references.
    # Thawing it would be quicker, but freezing again would also keep the job's garbage for ever.
    known = dict(zip(map(id, found), found))
    layer = [sys.modules, *roots, *gc.get_referents(*found)]
    while layer:
        new = {id(value): value for value in filter(gc.is_tracked, layer) if id(value) not in known}
        known.update(new)
        layer = gc.get_referents(*new.values())
    found = list(known.values())
    known.clear()  # It holds the variable that holds it, and that cycle would keep everything.
    return found


def instances(objects: list[Any], kinds: Any) -> list[Any]:
    wanted = {kind for kind in set(map(type, objects)) if issubclass(kind, kinds)}
    return [value for value in objects if type(value) in wanted] if wanted else []


def gpu_faults() -> list[RuntimeError]:
    """The exceptions that report a GPU fault, and that something still refers to."""
    return [error for error in instances(gc.get_objects(), RuntimeError)
            if any(type(text) is str and GPU_FAULT.search(text) for text in error.args)]
