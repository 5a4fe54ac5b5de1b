"""Where each tensor lies. All of this is known on the host."""

import re
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from typing import Any, Optional

from cudcore_torch_parts.common import Buffer
from cudcore_torch_parts.names import Named, live_tensors
from cudcore_torch_parts.objects import attributes, is_a

MOST_DIMENSIONS = 16  # that cudcore reads
TYPES = {
    "float64": "f64", "float32": "f32", "float16": "f16", "bfloat16": "bf16", "bool": "u8",
    "float8_e5m2": "e5m2", "float8_e4m3fn": "e4m3", "qint8": "i8", "quint8": "u8", "qint32": "i32",
    "complex128": "f64", "complex64": "f32", "complex32": "f16",
    **{f"{kind}{bits}": f"{kind[0]}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)},
}
BY_ROW, BY_COLUMN = "crow_indices col_indices values", "ccol_indices row_indices values"
SPARSE = dict(coo="_indices _values", csr=BY_ROW, bsr=BY_ROW, csc=BY_COLUMN, bsc=BY_COLUMN)


def dense_buffer(torch: Any, tensor: Any, device: str) -> Optional[Buffer]:
    base = torch.Tensor
    storage = (getattr(base, "untyped_storage", None) or base._storage)(tensor)
    is_lazy_clone = getattr(torch._C, "_is_cow_tensor", lambda _: False)
    if storage.device.type != device or is_lazy_clone(tensor):  # Its data_ptr() would copy it.
        return None
    dtype, width = base.dtype.__get__(tensor), base.element_size(tensor)
    kind = TYPES.get(str(dtype).removeprefix("torch."), f"x{8 * width}")
    if base.is_nested.__get__(tensor):
        offset, shape, strides = 0, [storage.nbytes() // width], [1]
    else:
        offset = base.storage_offset(tensor) * width
        shape, strides = list(base.size(tensor)), list(base.stride(tensor))
    size = (1 + sum((length - 1) * stride for length, stride in zip(shape, strides))) * width
    if dtype.is_complex:
        shape, strides = shape + [2], [2 * stride for stride in strides] + [1]
    left = storage.nbytes() - offset  # The storage may have been resized under the tensor.
    if 0 in shape or left <= 0 or not storage.data_ptr():
        return None
    whole = size <= left and len(shape) <= MOST_DIMENSIONS
    layout = {"type": kind, "shape": shape, "strides": strides} if whole else {}
    return {"address": f"{storage.data_ptr() + offset:#018x}", "size": min(size, left), **layout}


def tensor_buffers(torch: Any, name: str, tensor: Any, device: str, seen: dict[int, Any]
                   ) -> Iterator[tuple[str, Buffer]]:
    """Sparse tensors, and subclasses such as DTensor, keep their data in other tensors."""
    if id(tensor) in seen or not is_a(tensor, torch.Tensor):
        return
    seen[id(tensor)] = tensor
    parts: list[Named] = []
    with suppress(Exception):  # Many kinds have no storage, and each refuses in its own way.
        if type(tensor).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__:
            parts = list(attributes(tensor).items())
        elif (layout := str(tensor.layout).removeprefix("torch.sparse_")) in SPARSE:
            parts = [(part.lstrip("_"), getattr(torch.Tensor, part)(tensor))
                     for part in SPARSE[layout].split()]
        if buffer := dense_buffer(torch, tensor, device):
            yield name, buffer
    for key, part in parts:
        yield from tensor_buffers(torch, name and f"{name}.{key}", part, device, seen)


def live_buffers(torch: Any, device: str) -> list[Buffer]:
    buffers: dict[str, Buffer] = {}
    seen: dict[int, Any] = {}
    uses: Counter[str] = Counter()
    with torch._C.DisableTorchFunction():
        with ExitStack() as afterwards:
            afterwards.callback(sys.setswitchinterval, sys.getswitchinterval())
            sys.setswitchinterval(5)  # The job's other threads stand still meanwhile.
            tensors = list(live_tensors(torch))
        for path, tensor in tensors:
            for name, buffer in tensor_buffers(torch, path, tensor, device, seen):
                if str(buffer) not in buffers:
                    name = re.sub(r"[\0-\x1f\x7f\ud800-\udfff]", "?", name)
                    uses[name] += 1
                    name += f"#{uses[name]}" if name and uses[name] > 1 else ""
                    buffers[str(buffer)] = {"name": name or None, **buffer}
    return list(buffers.values())
