"""Turns a snapshot of PyTorch's allocator, with its history, into buffers."""

import bisect
import itertools
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Optional

from cudcore_torch_parts.common import LIBRARY_FILE, Buffer

Stack = tuple[tuple[str, int], ...]  # files and lines


@dataclass
class Allocation:
    address: int
    size: int
    allocated: Stack
    number: Optional[int] = None  # its place in the history, from 1
    freed: Optional[Stack] = None
    reused: bool = False  # another line of the job allocated this address earlier
    in_graph_pool: bool = False  # the job has freed it, but a graph may still use it


def call_stack(record: dict[str, Any]) -> Stack:
    """The user's Python frames, outermost first. In an installed program, all but PyTorch's."""
    frames = [(frame["filename"], frame["line"]) for frame in reversed(record.get("frames", []))
              if re.search(r"\.py$|^<.*>$", frame["filename"])]
    return tuple([frame for frame in frames if not LIBRARY_FILE.search(frame[0])]
                 or [frame for frame in frames if "/torch/" not in frame[0]])


def is_within(address: int, ranges: list[tuple[int, int]]) -> bool:
    """`ranges` are sorted starts and ends, which do not overlap."""
    place = bisect.bisect(ranges, (address + 1, 0))
    return place > 0 and address < ranges[place - 1][1]


def replay_history(snapshot: Any) -> tuple[list[Allocation], dict[int, Allocation]]:
    """The allocations that were freed, oldest first; and by address, those that were not."""
    pools = sorted((segment["address"], segment["address"] + segment["total_size"])
                   for segment in snapshot["segments"] if any(segment.get("segment_pool_id", ())))
    freed: list[Allocation] = []
    pooled: list[Allocation] = []
    live: dict[int, Allocation] = {}
    stacks_at: dict[int, set[Stack]] = {}
    for number, event in enumerate(itertools.chain(*snapshot.get("device_traces", [])), 1):
        action, address, size = event["action"], event.get("addr"), event.get("size")
        if action == "alloc":
            stack, stacks = call_stack(event), stacks_at.setdefault(address, set())
            stacks.add(stack)
            live[address] = Allocation(address, size, stack, number, reused=len(stacks) > 1)
        elif action in ("free_requested", "free"):
            block = live.pop(address, None) or Allocation(address, size, ())
            block.freed, block.in_graph_pool = call_stack(event), is_within(address, pools)
            freed.append(block)
            if block.in_graph_pool:
                pooled.append(block)
        elif action in ("segment_free", "segment_unmap"):
            # The memory went back to the driver, so the pool that is there now came later.
            for block in pooled:
                block.in_graph_pool &= not address <= block.address < address + size
    return freed, live


def blocks_in_use(snapshot: Any, history: dict[int, Allocation]) -> Iterator[Allocation]:
    for segment in snapshot["segments"]:
        address = segment["address"]
        for block in segment["blocks"]:
            record = (block.get("history") or [block])[0]
            if block["state"] == "active_allocated":
                size = block.get("requested_size") or record.get("real_size") or block["size"]
                known = history.get(address) or Allocation(address, size, ())
                yield Allocation(address, size, call_stack(record) or known.allocated, known.number,
                                 reused=known.reused)
            address += block["size"]


def last_owners(allocations: list[Allocation]) -> list[Allocation]:
    """By address, those of the allocations whose place no later one took."""
    owners: list[Allocation] = []
    taken: list[tuple[int, int]] = []
    for block in reversed(allocations):
        place = bisect.bisect(taken, (block.address + block.size, 0))
        if block.size > 0 and not (place and taken[place - 1][1] > block.address):
            taken.insert(place, (block.address, block.address + block.size))
            owners.insert(place, block)
    return owners


def describe_stack(event: str, stack: Stack, main_depth: int) -> Buffer:
    """`main_depth` is the place of the job's main file in every stack."""
    sites = [(file, f"{os.path.basename(file)}:{line}") for file, line in stack]
    main = [site for file, site in sites if file == sites[main_depth][0]]
    unknown = "an unrecorded line" if event == "freed" else None
    return {f"{event}_at": main[-1] if main else unknown,
            f"{event}_stack": [site for _, site in reversed(sites)]}


def snapshot_buffers(snapshot: Any) -> list[Buffer]:
    """A line for each block in use, and for each freed one whose place nothing took later."""
    if snapshot and isinstance(snapshot, list):  # PyTorch 1.13 has only the segments.
        snapshot = {"segments": snapshot}
    freed, live = replay_history(snapshot)
    found = [*freed, *blocks_in_use(snapshot, live)]
    # The job's main file is the last one that all call stacks have in common.
    stacks = {stack for block in found for stack in (block.allocated, block.freed) if stack}
    shared = len(os.path.commonprefix([[file for file, _ in stack] for stack in stacks]))
    main_depth = max(shared - 1, 0)
    # Under context="alloc", each release is recorded with the frames of its allocation.
    pairs = {(block.allocated, block.freed) for block in freed if block.allocated}
    releases_unknown = len(pairs) > 1 and all(first == last for first, last in pairs)
    buffers = []
    for block in last_owners(found):
        buffer: Buffer = {"address": f"{block.address:#018x}", "size": int(block.size)}
        # Each replay of a graph gives a block of its pool to all of its owners in turn.
        stack = () if block.in_graph_pool and block.reused else block.allocated
        buffer.update(describe_stack("allocated", stack, main_depth))
        if block.in_graph_pool:
            buffer["graph_pool"] = True
        elif block.freed is not None:
            stack = () if releases_unknown else block.freed
            buffer.update(describe_stack("freed", stack, main_depth))
        # The CPU runs ahead of the GPU, so a running kernel may have been given an earlier owner.
        if block.number and not block.reused:
            buffer["allocation"] = block.number
        buffers.append(buffer)
    return buffers


def merge_history(tensors: list[Buffer], blocks: list[Buffer]) -> list[Buffer]:
    """Gives each tensor the history of its block, and adds the blocks that are no whole tensor."""
    live = [block for block in blocks if "freed_at" not in block]
    starts = [int(block["address"], 16) for block in live]
    merged = []
    for tensor in tensors:
        address = int(tensor["address"], 16)
        place = bisect.bisect(starts, address) - 1
        inside = place >= 0 and address < starts[place] + live[place]["size"]
        merged.append({**tensor, **live[place], **tensor} if inside else tensor)
    whole = {(tensor["address"], tensor["size"]) for tensor in tensors}
    return merged + [block for block in blocks if (block["address"], block["size"]) not in whole]
