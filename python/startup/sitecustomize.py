"""Loads cudcore_torch into a process when it imports PyTorch.

cudcore-run puts this folder first on PYTHONPATH, so every Python process below it runs this file at
its start. It must therefore import nothing that Python has not loaded anyway, and even Python 2
must be able to run it, which is why its types are in comments.
"""

import os
import sys

FOLDER = os.path.dirname(__file__)


def load_cudcore_torch():  # type: () -> None
    import importlib.util
    path = os.path.join(os.path.dirname(os.path.realpath(FOLDER)), "cudcore_torch.py")
    spec = importlib.util.spec_from_file_location("cudcore_torch", path)
    if "cudcore_torch" not in sys.modules and spec and spec.loader:
        module = sys.modules["cudcore_torch"] = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(module)
        except BaseException:
            del sys.modules["cudcore_torch"]
            raise
    # The job may have imported a copy of its own, which it then installs itself.
    getattr(sys.modules["cudcore_torch"], "attach", lambda: None)()


class TorchImportHook:
    """Finds no module, but is asked about each one that is imported."""

    done = False

    def find_spec(self, name, path=None, target=None):  # type: (str, object, object) -> None
        if self.done or name.partition(".")[0] != "torch":
            return
        # Many libraries only ask importlib.util.find_spec() whether PyTorch is installed.
        asker = sys._getframe(1).f_back
        if not asker or asker.f_globals.get("__name__") != "importlib.util":
            self.load()

    def load(self):  # type: () -> None
        self.done = True
        try:
            load_cudcore_torch()
        except Exception as error:
            sys.stderr.write("cudcore-run: tensors will have no names: %r\n" % error)


def run_hidden_sitecustomize():  # type: () -> None
    """Runs the sitecustomize that Python would find without us, and leaves it in our place."""
    sys.path[:] = [folder for folder in sys.path if folder != FOLDER]
    ours = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ImportError as error:
        if str(error).replace("'", "") != "No module named sitecustomize":
            raise
    finally:
        sys.modules.setdefault("sitecustomize", ours)


if sys.version_info >= (3, 9):
    if "torch" in sys.modules:  # A .pth file has imported it.
        TorchImportHook().load()
    else:
        sys.meta_path.insert(0, TorchImportHook())
run_hidden_sitecustomize()
