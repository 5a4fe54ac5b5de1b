"""How cudcore-diff pairs regions that are nearly empty and point to each other."""

import struct

import numpy as np
import pytest

from support.diff_inputs import BASE, STEP, diff, placed, text, written

COUNT = 300
NEXT, VALUE = 8, 24


def chain(seed, ids=True, ring=True, size=4096, values=None, links=None):
    """A dump of shuffled nodes, each a region with an id, a pointer and a value; and its slots."""
    slots = np.random.default_rng(seed).permutation(COUNT)
    nodes = []
    for n in range(COUNT):
        following = (links or {}).get(n, (n + 1) % COUNT)
        pointer = BASE + int(slots[following]) * STEP if following or ring else 0
        node = struct.pack("<2Q8xQ", n + 1 if ids else 0, pointer, (values or {}).get(n, 0))
        nodes.append(node.ljust(size, b"\0"))
    return placed(nodes, slots), slots


def pairs(found):
    return sorted((int(x["address_a"], 16), int(x["address_b"], 16), x["pairing_guessed"])
                  for x in found if x["aspect"] == "memory")


def expected(slots_a, slots_b, nodes, offset):
    return sorted((BASE + slots_a[n] * STEP + offset, BASE + slots_b[n] * STEP + offset, False)
                  for n in nodes)


@pytest.mark.parametrize("ids, ring, size", [
    (True, True, 4096), (True, False, 4096), (False, True, 4096), (False, False, 4096),
    (True, True, 1 << 16)])
def test_shuffled_nodes_are_the_same(tmp_path, ids, ring, size):
    (a, _), (b, _) = (chain(seed, ids, ring, size) for seed in (1, 2))
    assert pairs(diff(*written(tmp_path, a, b), status=0)) == []


@pytest.mark.parametrize("changed", [[150], range(COUNT)])
def test_nodes_whose_values_changed_are_paired_by_id(tmp_path, changed):
    (a, slots_a), (b, slots_b) = chain(1), chain(2, values={n: 7 for n in changed})
    dumps = written(tmp_path, a, b)
    assert pairs(diff(*dumps)) == expected(slots_a, slots_b, changed, VALUE)
    assert "paired by guess" not in text(*dumps)


def test_a_pointer_that_leads_to_another_node_is_a_change(tmp_path):
    (a, slots_a), (b, slots_b) = chain(1), chain(2, links={10: 200})
    found = diff(*written(tmp_path, a, b), "--type", "x64")
    assert pairs(found) == expected(slots_a, slots_b, [10], NEXT)


def test_nodes_without_ids_are_paired_by_the_pointers_between_them(tmp_path):
    a, slots_a = chain(1, ids=False, ring=False, values={0: 1})
    b, slots_b = chain(2, ids=False, ring=False, values={0: 1, 150: 7})
    assert pairs(diff(*written(tmp_path, a, b))) == expected(slots_a, slots_b, [150], VALUE)


def test_a_guess_is_called_one(tmp_path):
    (a, _), (b, slots) = chain(1, ids=False), chain(2, ids=False, values={150: 7})
    dumps = written(tmp_path, a, b)
    ((_, address, guessed),) = pairs(diff(*dumps))
    assert (address, guessed) == (BASE + slots[150] * STEP + VALUE, True)
    assert f"paired by guess with {address - VALUE:#018x}" in text(*dumps)


def test_regions_that_are_clearly_most_alike_are_no_guess(tmp_path):
    weights = np.random.default_rng(3).normal(size=(6, 1024)).astype("<f4")
    after = placed(weights * np.float32(1.001), range(6)[::-1])
    found = diff(*written(tmp_path, placed(weights), after))
    assert pairs(found) == expected(range(6), range(6)[::-1], range(6), 0)
