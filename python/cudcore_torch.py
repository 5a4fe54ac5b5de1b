"""Names the tensors in a PyTorch job's GPU core dumps. cudcore's doc/pytorch.md is the manual.

    cudcore-run python3 train.py                        loads this file into the job by itself
    import cudcore_torch; cudcore_torch.install()       does the same from within the job
    python3 cudcore_torch.py SNAPSHOT.pickle            prints the buffers of a memory snapshot

In cudcore's source tree the code is in cudcore_torch_parts/. The file that is installed holds all
of it, and can be copied alone.
"""

from cudcore_torch_parts.command import main
from cudcore_torch_parts.install import attach, install, wait
from cudcore_torch_parts.listing import write_buffers

__all__ = ["attach", "install", "wait", "write_buffers"]

if __name__ == "__main__":
    main()
