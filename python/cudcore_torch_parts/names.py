"""Finds the job's tensors, and what the job calls them."""

import gc
import sys
import threading
import traceback
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from types import FrameType
from typing import Any

from cudcore_torch_parts.common import LIBRARY_FILE
from cudcore_torch_parts.objects import all_objects, attributes, gpu_faults, instances
from cudcore_torch_parts.objects import is_a, members

Named = tuple[str, Any]

MOST_DEPTH = 8  # of a name such as train.batch.labels

# Activation checkpointing and FSDP wrap a module in one of these, and state_dict() hides them.
WRAPPERS = "_checkpoint_wrapped_module", "_fsdp_wrapped_module"

# Where FSDP2 defines FSDPParam, in PyTorch 2.6 and later, and before that.
FSDP_MODULES = ("torch.distributed.fsdp._fully_shard._fsdp_param",
                "torch.distributed._composable.fsdp._fsdp_param")


def frames_of_job(walk: Iterable[tuple[FrameType, int]]) -> list[FrameType]:
    """Leaves ours out. A variable that held its own frame would keep the job's tensors alive."""
    return [frame for frame, _ in walk
            if not str(frame.f_globals.get("__name__")).startswith("cudcore_torch")]


def job_frames() -> list[FrameType]:
    """The running functions, from the main thread's outermost; then those that a fault has left."""
    stacks = {thread: frames_of_job(traceback.walk_stack(top))
              for thread, top in sys._current_frames().items()}
    threads = sorted(stacks, key=lambda thread: thread != threading.main_thread().ident)
    return [*(frame for thread in threads for frame in reversed(stacks[thread])),
            *(frame for error in gpu_faults()
              for frame in frames_of_job(traceback.walk_tb(error.__traceback__)))]


def scopes(frames: list[FrameType]) -> Iterator[list[Named]]:
    """Variables, scope by scope. First come those that depend least on where the job stopped."""
    for name, module in sorted(sys.modules.items(), key=lambda m: (m[0] != "__main__", m[0])):
        variables = attributes(module)
        file = variables.get("__file__")
        if name == "__main__" or type(file) is str and not LIBRARY_FILE.search(file):
            prefix = "" if name == "__main__" else f"{name}."
            yield [(f"{prefix}{key}", value) for key, value in variables.items()]
    for frame in sorted(frames, key=lambda f: bool(LIBRARY_FILE.search(f.f_code.co_filename))):
        prefix = "" if frame.f_code.co_name == "<module>" else f"{frame.f_code.co_name}."
        yield [(f"{prefix}{key}", value) for key, value in frame.f_locals.items()]


def join_name(name: str, key: object) -> str:
    return name if key in WRAPPERS else f"{name}.{key}" if name else str(key)


def reachable(frames: list[FrameType]) -> Iterator[Named]:
    """Each object that a variable leads to, with the shortest path from the first such scope."""
    seen: dict[int, Any] = {}
    for scope in scopes(frames):
        queue = deque((name, value, 1) for name, value in scope)
        while queue:
            name, value, depth = queue.popleft()
            if id(value) not in seen:
                seen[id(value)] = value
                yield name, value
                queue.extend((join_name(name, key), item, depth + 1) for key, item in members(value)
                             if depth < MOST_DEPTH and gc.is_tracked(item))


def registered(module: Any, name: str, seen: set[int]) -> Iterator[Named]:
    """Like named_parameters() and named_buffers(), which a subclass may override."""
    if module is not None and id(module) not in seen:
        seen.add(id(module))
        state = attributes(module)
        for key, tensor in members(state.get("_parameters")) + members(state.get("_buffers")):
            if tensor is not None:
                yield join_name(name, key), tensor
        for key, child in members(state.get("_modules")):
            yield from registered(child, join_name(name, key), seen)


def module_tensors(modules: list[Named]) -> Iterator[Named]:
    """Names as in state_dict(). Models whose names clash get their variable's name in front."""
    children = {id(c) for _, m in modules for _, c in members(attributes(m).get("_modules"))}
    models = [(variable, dict(registered(module, "", set())))
              for variable, module in modules if id(module) not in children]
    uses = {(bool(variable), name, id(tensor))
            for variable, tensors in models for name, tensor in tensors.items()}
    among_held = Counter(name for held, name, _ in uses if held)
    among_all = Counter(name for _, name, _ in uses)
    for variable, tensors in models:
        if all((among_held if variable else among_all)[name] == 1 for name in tensors):
            yield from tensors.items()
        elif variable:
            yield from ((f"{variable}.{name}", tensor) for name, tensor in tensors.items())


def fsdp_copies(objects: list[Any]) -> Iterator[tuple[Any, str, Any]]:
    """Each shard of FSDP2, with a name for each copy that takes its place while a layer runs."""
    kinds = tuple(attributes(sys.modules.get(name)).get("FSDPParam", ()) for name in FSDP_MODULES)
    for state in map(attributes, instances(objects, kinds)):
        for name, key in ("unsharded", "_unsharded_param"), ("resharded",
                                                             "_sharded_post_forward_param"):
            if state.get(key) is not None:
                yield state.get("sharded_param"), name, state[key]


def with_companions(torch: Any, name: str, tensor: Any, companions: dict[int, list[Named]]
                    ) -> Iterator[Named]:
    """A tensor, and those that are named after it: its gradient, optimizer state and copies."""
    yield name, tensor
    if is_a(tensor, torch.Tensor):
        if torch.Tensor.is_leaf.__get__(tensor):
            yield name and f"{name}.grad", torch.Tensor.grad.__get__(tensor)
        for key, part in companions.pop(id(tensor), []):
            yield from with_companions(torch, name and f"{name}.{key}", part, companions)


def live_tensors(torch: Any) -> Iterator[Named]:
    """Every tensor and optimizer state, under its best name first, or under "" if it has none."""
    frames = job_frames()
    found = {id(named[1]): named for named in reachable(frames)}
    objects = all_objects(value for _, value in found.values())
    kinds = torch.Tensor, torch.nn.Module, torch.optim.Optimizer
    for value in instances(objects, kinds):
        found.setdefault(id(value), ("", value))
    tensors, modules, optimizers = ([named for named in found.values() if is_a(named[1], kind)]
                                    for kind in kinds)
    companions = {id(parameter): members(state) for _, optimizer in optimizers
                  for parameter, state in dict.items(attributes(optimizer).get("state", {}))}
    shards = {}
    for shard, key, copy in fsdp_copies(objects):
        shards[id(copy)] = shard
        companions.setdefault(id(shard), []).append((key, copy))
    # A parameter's name goes to its shard, whichever of the two the module holds at this moment.
    parameters = [(name, shards.get(id(tensor), tensor))
                  for name, tensor in module_tensors(modules)]
    for name, tensor in parameters + tensors:
        yield from with_companions(torch, name, tensor, companions)
