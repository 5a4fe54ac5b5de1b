"""cudcore-diff with buffers files. numpy is the judge of what changed."""

import shutil
import struct

import numpy as np
import pytest

from support.buffer_files import BASE, beside, dump_of, line_of, views_of, write_buffers
from support.diff_inputs import diff, text
from support.dump_builder import Region, build
from support.tools import lines, run

MOVED = BASE + (64 << 20)


def of_aspect(found, aspect):
    return [line for line in found if line["aspect"] == aspect]


def first(mask):
    return list(np.unravel_index(np.argmax(mask), mask.shape)) if mask.any() else None


def pair(folder, a, b, views):
    """Two dumps of these memories, at different addresses. `views` makes each one's buffers."""
    return dump_of(folder / "a", a, views(a)), dump_of(folder / "b", b, views(b), MOVED)


def thirds(memory):
    return dict(zip("xyz", memory.reshape(3, 40, 50)))


@pytest.fixture
def memory():
    return np.random.default_rng(1).normal(size=6000).astype("f4")


@pytest.mark.parametrize("options", [["-T1"], ["-T4", "--rtol", "0.1", "--atol", "0.001"]])
def test_views_agree_with_numpy(tmp_path, options):
    rng = np.random.default_rng(2)
    a = rng.normal(size=1_200_000).astype("f4")
    b = a + (rng.random(a.size) < 0.01) * rng.normal(size=a.size).astype("f4")
    b[[700_003, 1_199_000, 12_011]] = np.nan, np.nan, np.inf
    found = diff(*pair(tmp_path, a, b, views_of), "--summary", *options)
    assert found == of_aspect(found, "buffer")
    found = {line["name"]: line for line in found}
    tolerance = (0.1, 0.001) if "--rtol" in options else (0, 0)
    for (name, left), right in zip(views_of(a).items(), views_of(b).values()):
        changed = ~np.isclose(left, right, *tolerance)
        assert (name in found) == changed.any()
        if changed.any():
            line, finite = found[name], changed & np.isfinite(right)
            assert (line["shape"], line["changed"]) == (list(left.shape), changed.sum())
            assert (line["first_index"], line["first_nan"]) == (first(changed),
                                                                first(np.isnan(right)))
            assert (line["new_nans"], line["new_infinities"]) == (np.isnan(right).sum(),
                                                                  np.isinf(right).sum())
            assert line["largest_difference"] == abs(left - right)[finite].max()


def test_runs_are_named_by_their_element(tmp_path, memory):
    changed = memory.copy()
    thirds(changed)["y"][5, 3:5] = 7
    run_line, buffer_line = diff(*pair(tmp_path, memory, changed, thirds))
    assert (run_line["name"], run_line["type"], run_line["b"]) == ("y[5,3]", "f32", [7, 7])
    assert (buffer_line["name"], buffer_line["changed"], buffer_line["map"]) == ("y", 2, None)


def test_the_map_says_where(tmp_path, memory):
    changed = memory.copy()
    thirds(changed)["z"][38:, 47:] = np.inf
    (line,) = of_aspect(diff(*pair(tmp_path, memory, changed, thirds), "--summary", "-a"), "buffer")
    expected = np.zeros((20, 25), int)
    expected[19, 23:] = 2, 4
    assert line["map"] == {"cell_height": 2, "cell_width": 2, "changed_by_cell": expected.tolist(),
                           "not_finite_by_cell": expected.tolist()}


def test_text_leads_with_the_worst(tmp_path, memory):
    changed = memory.copy()
    changed[[0, 2000, 4053]] += np.array([1, 100, np.nan], "f4")
    rows = text(*pair(tmp_path, memory, changed, thirds)).splitlines()
    assert [row.split()[1] for row in rows[:3]] == ["z", "y", "x"]
    assert "z (f32[40,50]): 1 of 2000 changed, 1 new NaN at [1,3]" in rows[0]
    assert rows[3] == "buffers  3 of 3 buffers changed"


def test_buffers_pair_wherever_and_however_they_lie(tmp_path, memory):
    x, y, z = thirds(memory).values()
    other = np.concatenate([z.T.ravel(), x.ravel(), y.ravel()])
    views = {"x": other[2000:4000].reshape(40, 50), "z": other[:2000].reshape(50, 40).T,
             "y": other[4000:].reshape(40, 50)}
    dumps = dump_of(tmp_path / "a", memory, thirds(memory)), dump_of(tmp_path / "b", other, views)
    assert text(*dumps, status=0).startswith("buffers  same: 3 buffers\n")


def test_changes_outside_the_buffers_and_in_their_gaps_are_seen(tmp_path, memory):
    changed = memory.copy()
    changed[[1, 5000]] = 9
    dumps = pair(tmp_path, memory, changed, lambda m: {"even": m[:100:2], "rest": m[100:4000]})
    assert [line["address_a"] for line in diff(*dumps)] == [f"0x{BASE + at:016x}"
                                                            for at in (4, 20000)]


@pytest.mark.parametrize("names", ["sliced", "column", "sliced column expanded"])
def test_a_change_in_a_view_with_gaps_counts_once(tmp_path, names):
    def views(memory):
        return {name: views_of(memory)[name][::-1] for name in names.split()}

    before, in_views = np.zeros(1_200_000, "i4"), np.zeros(1_200_000, bool)
    for name in names.split():
        in_views[views(np.arange(before.size))[name]] = True
    dumps = pair(tmp_path, before, before + 1, views)
    found = diff(*dumps, "--summary", "--type", "i32")
    assert {line["name"]: line["changed"] for line in of_aspect(found, "buffer")} == {
        name: view.size for name, view in views(before).items()}
    assert [line["changed"] for line in found if line["aspect"] != "buffer"] == [(~in_views).sum()]
    dumps = pair(tmp_path, before, before + in_views, views)
    assert {line["aspect"] for line in diff(*dumps, "--summary")} == {"buffer"}


def test_buffers_that_cannot_be_compared(tmp_path, memory):
    pool = {"name": "pool", "address": "0x302000000", "size": 8}
    a, b = pair(tmp_path, memory, memory, thirds)
    beside(a, pool, line_of("gone", memory[:2], memory), line_of("w", memory[:6], memory),
           {**line_of("freed", memory, memory), "freed_at": "a.py:1"})
    beside(b, pool, line_of("w", memory[:6].reshape(2, 3), memory, MOVED))
    assert [list(line.values())[-3:] for line in diff(a, b)] == [
        ["gone", "f32[2]", None], ["w", "f32[6]", "f32[2,3]"],
        ["not_compared", "buffers", "1 buffer that A or B lacks"]]


def test_pointers_in_a_buffer_are_noise(tmp_path):
    for name, base, value in ("a", BASE, 1), ("b", MOVED, 2):
        (tmp_path / name).write_bytes(
            build(regions=[Region(base, struct.pack("<2Q", base + 8, value))]))
        beside(tmp_path / name, {"name": "table", "address": base, "size": 16})
    (line,) = diff(tmp_path / "a", tmp_path / "b", "--summary")
    assert (line["type"], line["changed"], line["first_index"]) == ("x8", 1, [8])
    assert line["new_nans"] is line["largest_difference"] is None


def test_a_file_from_another_run_is_not_believed(sample, tmp_path):
    a, b = (shutil.copy(sample(f"scatter-run{n}"), tmp_path / str(n)) for n in (1, 2))
    before, values = text(a, b, status=0), {"name": "v", "address": "0x7f99dbe00400", "size": 512}
    result = run("diff", beside(a, values), beside(b, values))
    assert result.stdout.decode() == before and b"is from another run" in result.stderr
    run("diff", a, b, "--buffers", f"{a}.buffers.jsonl", status=2)


def test_a_nan_in_a_weight_of_a_pytorch_job(corpus, tmp_path):
    files = [write_buffers(tmp_path / str(base), *(
        {"name": name, "address": base + at, "size": 2 * count, "type": "torch.bfloat16",
         "shape": [count // 128, 128]}
        for name, at, count in [("0.weight", 0, 128000), ("in_proj_weight", 0x46A00, 49152),
                                ("in_proj_bias", 0x5EA00, 384)]))
        for base in (0x7F9A73E00000, 0x7F4DD3E00000)]
    night1, copy = corpus("torch-night1"), shutil.copy(corpus("torch-night1"), tmp_path / "copy")
    (section,) = [row for row in lines("json", "--table", "sections", copy)
                  if row["address"] == "0x00007f9a73e00000"]
    with open(copy, "r+b") as file:
        file.seek(section["offset"] + 2 * (5 * 128 + 3))
        file.write(b"\xc0\x7f")
    (line,) = diff(night1, copy, "--summary", "--buffers", files[0])
    assert (line["name"], line["first_index"], line["new_nans"]) == ("0.weight", [5, 3], 1)
    found = diff(night1, corpus("torch-night2"), "--summary", *(f"--buffers={f}" for f in files))
    assert len(of_aspect(found, "buffer")) == 3
    assert not any(line.get("new_nans") for line in found)
