"""A PyTorch job that replays a CUDA graph after one of its inputs was freed."""

import importlib
import sys
from typing import Any

torch: Any = importlib.import_module("torch")  # Its own annotations differ between releases.


def note_next_line(what: str) -> None:
    print("site", what, f"stale_graph.py:{sys._getframe(1).f_lineno + 1}", flush=True)


def main() -> None:
    torch.cuda.memory._record_memory_history()
    cache, scale = (torch.ones(1 << 23, device="cuda") for _ in range(2))
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        note_next_line("allocated")
        out = scale * cache
    print("buffer cache", hex(cache.data_ptr()), flush=True)
    print("buffer out", hex(out.data_ptr()), flush=True)
    note_next_line("freed")
    del cache
    torch.cuda.empty_cache()
    graph.replay()
    torch.cuda.synchronize()


if __name__ == "__main__":
    main()
