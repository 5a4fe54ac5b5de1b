"""What holds for any dump and any pack, tried on seeded ones. $CUDCORE_SEEDS asks for more."""

import os
from random import Random

import pytest

from support.fuzz_seeds import shrunk_sample
from support.random_dumps import random_dump
from support.tools import confined, run, sweep

SEEDS = sweep(range(int(os.environ.get("CUDCORE_SEEDS", 12))), quick=4)
EXTREMES = [0, 1, 0x7F, 0x80, 0xFF, 0xFFFF, 2**31 - 1, 2**31, 2**32 - 1, 2**63, 2**64 - 1]


def mutated(rng, data):
    """Changes a few places, with a liking for the header and the table at the ends."""
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 2, 8])):
        near = min(len(data) - 1, int(rng.expovariate(1 / rng.choice([40, 4000]))))
        at = rng.choice([near, len(data) - 1 - near, rng.randrange(len(data))])
        width = rng.choice([1, 4, 8])
        extreme = (rng.choice(EXTREMES) % 256**width).to_bytes(width, "little")
        start = rng.randrange(len(data))
        data[at:at + width] = rng.choice([extreme, extreme, rng.randbytes(width),
                                          data[start:start + width].ljust(width)])
    return bytes(data[:rng.randrange(1, len(data))] if rng.random() < 0.15 else data)


def unpacked(path):
    return run("pack", "-d", path, "-o", "-").stdout


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("spoilt", [False, True])
def test_any_dump_comes_back_from_a_pack_an_archive_and_a_split(seed, spoilt, tmp_path):
    rng, data, dump = Random(seed), random_dump(seed), tmp_path / "dump"
    if spoilt:
        data = data[:64] + mutated(rng, data[64:])
    dump.write_bytes(data)
    run("pack", dump, f"-{rng.choice([1, 3, 9])}")
    run("pack", "--archive", tmp_path, "--name", "piped", "-", input=data)
    swap = rng.choice([2, 4, 8])
    split = run("split", dump, "-o", tmp_path / "split", "--swap", swap, status=None)
    assert split.returncode == 0 or spoilt and split.returncode == 2
    for form in "dump.cudpack", "piped.cudref", "split":
        assert unpacked(tmp_path / form) == data


@pytest.mark.parametrize("seed", SEEDS)
def test_no_mutated_dump_harms_a_tool(seed, tmp_path):
    rng, whole, dump = Random(seed), tmp_path / "whole", tmp_path / "dump"
    names = ["scatter-light", "calls-debug", "fault-assert", "hang-stuck"]
    whole.write_bytes(shrunk_sample(names[seed % len(names)]))
    for _ in range(3):
        dump.write_bytes(mutated(rng, whole.read_bytes()))
        confined("json", dump)
        confined("json", "--summary", dump)
        confined("json", "--table", rng.choice(["frames", "params", "stacks"]), dump)
        confined("triage", dump, whole)
        confined("diff", whole, dump)
        confined("mem", dump, rng.choice(["param:0", "shared:0", "const:0:0x210"]))
        confined("strip", dump, "--drop", "global,idle-modules", "-fo", tmp_path / "stripped")
        confined("split", "--list", dump)
        if confined("pack", "-f", dump).returncode == 0:
            assert unpacked(tmp_path / "dump.cudpack") == dump.read_bytes()


@pytest.mark.parametrize("seed", SEEDS)
def test_any_change_to_a_pack_or_an_archive_is_detected_or_harmless(seed, tmp_path):
    rng, data = Random(seed), random_dump(seed)
    pack, member = tmp_path / "pack", tmp_path / "a/dump.cudref"
    run("pack", "-", "-o", pack, input=data)
    run("pack", "--archive", member.parent, "--name", "dump", "-", input=data)
    for path in [pack] * 6 + [member] * 2 + sorted(tmp_path.glob("a/store/*/*")) * 2:
        original, operand = path.read_bytes(), pack if path == pack else member
        path.chmod(0o600)
        path.write_bytes(mutated(rng, original))
        result = confined("pack", "-d", operand, "-o", "-")
        assert result.returncode == 2 or result.stdout == data
        assert result.returncode == 0 or confined("pack", "-t", operand).returncode == 2
        confined("json", "--summary", operand)
        path.write_bytes(original)
