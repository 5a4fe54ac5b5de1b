"""cudcore-mem with a buffers file. numpy is the judge of views."""

import io
import shutil

import numpy as np
import pytest

from support.buffer_files import BASE, beside, dump_of, views_of, write_buffers
from support.dump_builder import Region, build
from support.tools import lines, run, validate

MEMORY = np.random.default_rng(1).normal(size=1_200_000).astype("f4")
MEMORY[[5000, 700_003, 1_199_000]] = np.nan
MEMORY[[12_011, 900_000]] = -np.inf, np.inf
VIEWS = views_of(MEMORY)


@pytest.fixture(scope="module")
def dump(tmp_path_factory):
    return dump_of(tmp_path_factory.mktemp("views") / "dump", MEMORY, VIEWS)


@pytest.fixture
def listing(tmp_path):
    """A dump that holds the bytes 0 to 255, with these buffers."""
    (tmp_path / "dump").write_bytes(build(regions=[Region(BASE, bytes(range(256)))]))
    return lambda *buffers: beside(tmp_path / "dump", *buffers)


def load(*arguments):
    return np.load(io.BytesIO(run("mem", *arguments, "--format", "npy").stdout))


def buffer_at(dump, location, status=0):
    (answer,) = lines("mem", dump, location, "--where", "--json", status=status)
    validate("mem-where", answer)
    return answer["buffer"]


def first(mask):
    return list(np.unravel_index(np.argmax(mask), mask.shape)) if mask.any() else None


@pytest.mark.parametrize("name", VIEWS)
def test_a_name_gives_the_view(dump, name):
    found = load(dump, name)
    assert found.shape == VIEWS[name].shape
    np.testing.assert_array_equal(found, VIEWS[name])


@pytest.mark.parametrize("name", ["dense", "transposed", "sliced", "reversed", "channels_last"])
def test_an_index_leads_to_its_element_and_back(dump, name):
    view = VIEWS[name]
    np.testing.assert_array_equal(load(dump, f"{name}[5]"), view[5])
    np.testing.assert_array_equal(load(dump, f"{name}[5, 3]"), view[5, 3])
    np.testing.assert_array_equal(load(dump, f"{name}[5]", "-n", 2500), view[5:].flat[:2500])
    assert buffer_at(dump, f"{name}[5,3]")["index"] == [5, 3, 0, 0][:view.ndim]
    assert b"lies outside" in run("mem", dump, f"{name}[{len(view)}]", status=2).stderr


def test_text_gives_each_row_its_address(dump):
    rows = run("mem", dump, "transposed", "--shape", "2,2").stdout.decode().splitlines()
    assert [int(row.split(":")[0], 16) for row in rows] == [BASE, BASE + 2 * 1200 * 4]


@pytest.mark.parametrize("threads", [1, 4])
def test_scan_agrees_with_numpy(dump, threads):
    rows = lines("mem", dump, "--scan", "--json", "-T", threads)
    validate("mem-scan", *rows)
    assert [row["name"] for row in rows] == list(VIEWS)
    for row, view in zip(rows, VIEWS.values()):
        assert (row["count"], row["nans"]) == (view.size, np.isnan(view).sum())
        assert row["first_nan"] == first(np.isnan(view))
        assert row["first_infinity"] == first(np.isinf(view))
        finite = view[np.isfinite(view)]
        if finite.size:
            assert row["mean"] == pytest.approx(finite.mean(dtype="f8"))
            assert row["min_at"] == first(view == finite.min())
            assert row["max_at"] == first(view == finite.max())
        (stats,) = lines("mem", dump, row["name"], "--stats", "--json")
        assert stats.items() <= row.items()


def test_scan_as_text(listing):
    dump = listing({"name": "a\x1b", "address": BASE + 124, "size": 4, "type": "f16"},
                   {"address": BASE, "size": 4, "freed_at": "a.py:3"},
                   {"name": "pool", "address": "0x302000000", "size": 4})
    rows = [" ".join(row.split()) for row in run("mem", dump, "--scan").stdout.decode().split("\n")]
    assert rows[1:] == ["a\\x1b f16[2] none none none 0 2 NaNs, first at [0]",
                        f"0x{BASE:016x} 4 bytes freed at a.py:3", "pool 4 bytes not captured", ""]


def test_buffers_that_the_dump_lacks(listing):
    dump = listing({"name": "pool", "address": "0x302000000", "size": 64, "type": "i32"})
    assert b"not captured" in run("mem", dump, "pool", status=1).stderr
    assert buffer_at(dump, "0x3_0200_0008", status=1)["location"] == "pool[2]"
    assert lines("mem", dump, "--scan", "--json", status=1)[0]["nans"] is None


def test_another_type_or_an_offset_reads_bytes(listing):
    dump = listing({"name": "w", "address": BASE, "size": 8, "type": "u16", "shape": [2, 2]})
    assert load(dump, "w", "-t", "i16").shape == (2, 2)
    assert load(dump, "w[1]", "-t", "u8").tolist() == [4, 5, 6, 7]
    assert load(dump, "w+6").tolist() == [0x706]


def test_repeated_and_odd_names(listing):
    names = ["x", "x", "old", "old", "h[0]", "7"]
    dump = listing(*({"name": name, "address": BASE + n, "size": 1, "freed_at": "f" * (n == 2)}
                     for n, name in enumerate(names)))
    assert b"2 buffers are called 'x'" in run("mem", dump, "x", status=2).stderr
    places = {"x#1": 0, "x#2": 1, "old#2": 2, "old": 3, "h[0]": 4, "buffer:7": 5}
    assert {name: load(dump, name).item() for name in places} == places
    assert b"has no such buffer" in run("mem", dump, "y", status=2).stderr


def test_which_buffer_an_address_is_in(listing):
    dump = listing({"name": "flat", "address": BASE, "size": 64, "type": "u8"},
                   {"name": "odd", "address": BASE + 1, "size": 4, "type": "u8", "shape": [4],
                    "strides": [2]},
                   {"address": BASE, "size": 200, "freed_at": "a.py:1"},
                   {"address": BASE + 100, "size": 8, "freed_at": "a.py:2"})
    found = [buffer_at(dump, BASE + offset) for offset in (3, 4, 70, 100)]
    assert [(each["name"] or each["freed_at"], each["index"], each["candidates"])
            for each in found] == [("odd", [1], 1), ("flat", [4], 1), ("a.py:1", None, 1),
                                   ("a.py:2", None, 2)]
    assert buffer_at(dump, BASE + 200) is None


def test_a_symbol_wins_over_a_file_that_was_not_asked_for(sample, tmp_path):
    dump, name = shutil.copy(sample("calls-debug"), tmp_path / "dump"), "solver::weights"
    (where,), before = lines("mem", dump, name, "--where", "--json"), run("mem", dump, name).stdout
    file = write_buffers(tmp_path / "dump.buffers.jsonl",
                         {"name": name, "address": where["address"], "size": 8, "type": "f32"})
    assert run("mem", dump, name).stdout == before
    assert load(dump, f"buffer:{name}").tolist() == [0.25, 0.5]
    assert load(dump, name, "--buffers", file).tolist() == [0.25, 0.5]


def test_a_weight_of_a_pytorch_job(corpus, tmp_path):
    file = write_buffers(tmp_path / "list", {
        "name": "0.weight", "address": "0x7f9a73e00000", "size": 256000, "type": "torch.bfloat16",
        "shape": [1000, 128]})
    weight = load(corpus("torch-night1"), "0.weight", "--buffers", file)
    assert weight.shape == (1000, 128)
    assert weight[0, :4].tolist() == [-1.125, -1.15625, -0.25, -0.43359375]
    for other in "torch-night2", "torch-light":
        result = run("mem", corpus(other), "0.weight", "--buffers", file, status=2)
        assert b"from another run" in result.stderr
