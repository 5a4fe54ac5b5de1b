"""Each folder of lib/ includes only itself and those above it."""

import re

import pytest
from support.tools import ROOT

LIB = ROOT / "lib"
ORDER = re.findall(r"^include lib/(\w+)/local\.am$", (LIB / "local.am").read_text(), re.M)


def test_every_folder_has_a_place_in_the_order():
    assert sorted(ORDER) == sorted(path.name for path in LIB.iterdir() if path.is_dir())


def test_no_folder_includes_one_below_it():
    upward = [(str(path.relative_to(LIB)), used)
              for place, folder in enumerate(ORDER)
              for path in (LIB / folder).rglob("*.[ch]")
              for used in re.findall(r'^#include "(\w+)/', path.read_text(), re.M)
              if used not in ORDER[:place + 1]]
    assert upward == []


@pytest.mark.parametrize("name", ["pack", "analysis"])
def test_no_inner_folder_includes_one_below_it(name):
    listed = re.findall(rf"lib/{name}/(\w+)/", (LIB / name / "local.am").read_text())
    order = list(dict.fromkeys(listed))
    assert sorted(order) == sorted(path.name for path in (LIB / name).iterdir() if path.is_dir())
    upward = [(path.name, used)
              for place, folder in enumerate(order)
              for path in (LIB / name / folder).glob("*.[ch]")
              for used in re.findall(rf'^#include "{name}/(\w+)/', path.read_text(), re.M)
              if used not in order[:place + 1]]
    assert upward == []
