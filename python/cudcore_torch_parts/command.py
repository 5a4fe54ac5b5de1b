"""`python3 cudcore_torch.py SNAPSHOT.pickle`."""

import json
import pickle
import signal
import sys
from typing import NoReturn

from cudcore_torch_parts.snapshot import snapshot_buffers


class DataUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> NoReturn:
        raise ValueError(f"it refers to the Python code {f'{module}.{name}'!r}, which was not run")


def main() -> None:
    import argparse  # A job that only imports this file does not pay for it.
    parser = argparse.ArgumentParser(description="Prints a buffers file for cudcore.")
    parser.add_argument("snapshot", help="a file written by torch.cuda.memory._dump_snapshot()")
    path = parser.parse_args().snapshot
    try:
        with open(path, "rb") as file:
            if not file.peek(1).startswith(pickle.PROTO):
                raise ValueError("it is not a pickle")
            buffers = snapshot_buffers(DataUnpickler(file).load())
    except OSError as error:
        parser.exit(2, f"{parser.prog}: {path}: {error.strerror}\n")
    except Exception as error:
        reason = {EOFError: "it is cut short", ValueError: error, pickle.UnpicklingError: error
                  }.get(type(error), "it holds other data")
        parser.exit(2, f"{parser.prog}: {path}: not a PyTorch memory snapshot: {reason}\n")
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    sys.stdout.writelines(json.dumps(buffer) + "\n" for buffer in buffers)
