"""A buffers file of another run is not believed, even where its addresses fit."""

import json
import struct

import pytest

from support.dump_builder import Region, build
from support.rank_dumps import BUILDERS_TIME
from support.tools import run

POOL, RANDOM, UNDER_A_DEBUGGER = 0x302000000, 0x7f2000000000, 0x7fffc0000000
UNCONFIRMED = "nothing in the dump shows it to be of this run"


def make(path, address=POOL, week=0):
    dump = build(regions=[Region(address, bytes(4096))])
    path.write_bytes(dump.replace(struct.pack("<I", BUILDERS_TIME),
                                  struct.pack("<I", BUILDERS_TIME + week * 7 * 86400)))
    return path


def describe(path, address=POOL, **more):
    path.write_text(json.dumps({**more, "name": "w", "address": address, "size": 64}) + "\n")
    return path


def outcome(dump, *options):
    """Whether the file was used, and what was said about it."""
    result = run("json", "--table", "buffers", dump, *options, status=None)
    return b'"name":"w"' in result.stdout, result.stderr.decode()


def test_random_addresses_confirm_a_file(tmp_path):
    describe(tmp_path / "job.buffers.jsonl", RANDOM)
    assert outcome(make(tmp_path / "job.nvcudmp", RANDOM)) == (True, "")
    used, said = outcome(make(tmp_path / "job.2.nvcudmp", RANDOM))
    assert used and "job.buffers.jsonl is used: its name is not quite this dump's" in said


@pytest.mark.parametrize("address", [POOL, UNDER_A_DEBUGGER])
def test_addresses_that_repeat_confirm_nothing(tmp_path, address):
    file = describe(tmp_path / "job.buffers.jsonl", address)
    used, said = outcome(make(tmp_path / "job.nvcudmp", address))
    assert used and UNCONFIRMED in said
    other = make(tmp_path / "job.2.nvcudmp", address, week=1)
    used, said = outcome(other)
    assert not used and "may be from another run" in said
    assert b"buffers not used" in run("triage", other).stderr
    assert outcome(other, "--buffers", file)[0]


def test_a_tie_confirms_one_dump_and_refuses_the_next(tmp_path):
    file = describe(tmp_path / "job.buffers.jsonl", cudcore_dump={"time": BUILDERS_TIME})
    assert outcome(make(tmp_path / "job.nvcudmp")) == (True, "")
    used, said = outcome(make(tmp_path / "job.nvcudmp", week=1))
    assert not used and "written for another dump" in said
    assert outcome(tmp_path / "job.nvcudmp", "--buffers", file)[0]


@pytest.mark.parametrize("address", [POOL, RANDOM])
def test_the_packer_ties_its_copy(tmp_path, address):
    describe(tmp_path / "a.buffers.jsonl", address)
    pack = tmp_path / "job.cudpack"
    run("pack", make(tmp_path / "a", address), "-o", pack)
    used, said = outcome(pack)
    assert used and (UNCONFIRMED in said) == (address == POOL)
    run("pack", "-f", make(tmp_path / "b", address, week=1), "-o", pack)
    assert not outcome(pack)[0]


def test_the_packer_does_not_take_another_runs_file_along(tmp_path):
    describe(tmp_path / "job.buffers.jsonl")
    result = run("pack", "--rm", make(tmp_path / "job.2.nvcudmp"), "--archive", tmp_path / "a")
    assert b"saved without a buffers file" in result.stderr
    assert list(tmp_path.rglob("*.jsonl")) == [tmp_path / "job.buffers.jsonl"]


def test_a_bad_tie_is_named(tmp_path):
    describe(tmp_path / "job.buffers.jsonl", cudcore_dump={"time": "noon"})
    assert 'line 1: "cudcore_dump" must be' in outcome(make(tmp_path / "job"))[1]
