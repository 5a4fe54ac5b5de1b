"""The commands of doc/recipe-diff.md."""

import re

import numpy
import pytest

from support.needs import TORCH_PYTHON
from support.python_jobs import awkward_tmp_path  # noqa: F401
from support.python_jobs import job_environment
from support.recipes import follow, lay_out
from support.tools import ROOT

# Trains on the CPU, where Tuesday's data spoil one gradient. Its dump holds the tensors' bytes.
TRAINING = """
import ctypes, sys, torch
from support import fake_driver
from support.dump_builder import Region, build

torch.manual_seed(0)
model = torch.nn.Sequential(torch.nn.Embedding(10, 4), torch.nn.Linear(4, 8)).bfloat16()
optimizer = torch.optim.Adam(model.parameters())
tokens = torch.arange(10)
model(tokens).sum().backward()
if sys.argv[2] == "tuesday":
    model[1].weight.grad[5, 3] = float("nan")
optimizer.step()

memory = [Region(t.data_ptr(), ctypes.string_at(t.data_ptr(), t.numel() * t.element_size()))
          for t in [tokens] + [t for p in model.parameters()
                               for t in (p, p.grad, *optimizer.state[p].values())]]
fake_driver.fault(build(regions=sorted(memory, key=lambda region: region.address)))
"""


@pytest.mark.needs("pytorch")
@pytest.mark.slow
def test_from_a_job_to_the_first_bad_tensor(tmp_path):
    (start,) = re.findall(r"```python\n(.*?)```", (ROOT / "doc/recipe-diff.md").read_text(), re.S)
    (tmp_path / "train.py").write_text(start.replace("()", "(device='cpu')") + TRAINING)
    printed = follow("recipe-diff.md", tmp_path, section="From a PyTorch job",
                     python=TORCH_PYTHON, PYTHONPATH=job_environment()["PYTHONPATH"],
                     PYTHONDONTWRITEBYTECODE="1")
    assert printed.startswith("monday failed\ntuesday failed\n")
    changed = re.findall(r"^buffer +(\S+) \(bf16\[8,4\]\): 1 of 32 changed, 1 new NaN at \[5,3\]",
                         printed, re.M)
    assert set(changed) == {"1.weight", "1.weight.grad", "1.weight.exp_avg", "1.weight.exp_avg_sq"}
    assert "4 of 16 buffers changed" in printed
    assert "1.weight[5, 3] of (8, 4) is nan, and was " in printed
    good, bad = numpy.load(tmp_path / "good.npy"), numpy.load(tmp_path / "bad.npy")
    assert numpy.argwhere(good != bad).tolist() == [[5, 3]]


def test_diffing(sample, tmp_path):
    lay_out(sample, tmp_path, monday="scatter-run1", tuesday="scatter-run2",
            wednesday="scatter-changed")
    printed = follow("recipe-diff.md", tmp_path, section="Without names")
    assert "param:1+400" in printed and "[100] (128,) float32" in printed
    values = numpy.load(tmp_path / "values.npy")
    assert values[101] == 2.5 and values[99] == 49.5
