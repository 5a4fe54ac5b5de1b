"""What all the parts use."""

import os
import re
from contextlib import suppress
from typing import Any, Union

Buffer = dict[str, Any]  # one line of a buffers file
Path = Union[str, "os.PathLike[str]"]

LIBRARY_FILE = re.compile(r"/(site|dist)-packages/|/lib(64)?/python3[^/]*/|/bin/py\.?test$|"
                          r"/torchinductor_|^<(frozen|eval_with_key)")


def say(message: str) -> None:
    with suppress(OSError):
        os.write(2, os.fsencode(f"cudcore_torch: {message}\n"))
