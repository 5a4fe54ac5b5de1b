"""cudcore-diff."""

import functools
import gzip
import struct

import numpy as np
import pytest

from support.cubins import cubin
from support.diff_inputs import BASE, STEP, diff, edited, placed, poke, text, written
from support.dump_builder import Block, Device, Grid, Lane, Module, Warp
from support.dump_builder import build, find
from support.histories import lacking_an_arrival
from support.launch_dumps import launch
from support.tools import SAMPLES, TESTDATA, lines, run
from support.truths import extracted

NAN = "nan"


def changes(found):
    return [(line["name"], line["a"], line["b"]) for line in found]


@pytest.fixture
def files(tmp_path):
    return functools.partial(written, tmp_path)


def test_two_runs_of_one_crash_are_the_same(sample):
    a, b = sample("scatter-run1"), sample("scatter-run2")
    assert diff(a, b, status=0) == []
    report = text(a, b, status=0)
    assert report.endswith("result   same\n") and "holds constant bank 0" not in report
    assert report.startswith("crash    same: illegal address in scatter\n")
    assert "holds constant bank 0" in text(a, b, "--all", status=0)
    noise = diff(a, b, "--all", status=0)
    assert sum(line["count"] for line in noise if line["aspect"] == "memory") == 13
    assert all(line["noise"] for line in noise if line["aspect"] != "driver_region")
    assert "[noise: relocation]" in text(a, b, "--all", status=0)


@pytest.mark.parametrize("name", SAMPLES)
def test_a_dump_equals_its_other_form(sample, name):
    found = diff(sample(name), TESTDATA / f"{name}.nvcudmp.zst", "--all", status=0)
    assert {line["aspect"] for line in found} <= {"driver_region", "not_compared"}


@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize("options", [[], ["--type", "f32"]])
def test_four_changed_floats(sample, files, shuffled, options):
    def shuffle(sections):
        sections[1:6] = [sections[n] for n in (4, 2, 5, 1, 3)] if shuffled else sections[1:6]

    a = sample("scatter-run1")
    (b,) = files(edited(sample("scatter-changed").read_bytes(), shuffle))
    assert changes(diff(a, b, *options)) == [
        ("param:1+400", [50, 50.5], [NAN, 2.5]), ("param:0+400", [100, 101], [NAN, 5])]
    report = text(a, b, *options)
    assert "changed in 2 runs, largest difference 96, 2 new NaNs" in report
    assert "param:1+400 (2 f32): 50, 50.5 -> nan, 2.5" in report
    assert text(a, b, "-q") == ""


def test_a_pack_against_a_split_folder(sample, tmp_path):
    run("pack", sample("scatter-run1"), "-o", tmp_path / "pack")
    run("split", sample("scatter-changed"), "-o", tmp_path / "split", "--swap", 4)
    assert diff(tmp_path / "pack", tmp_path / "split") == diff(
        sample("scatter-run1"), sample("scatter-changed"))


def test_standard_input(sample):
    data = gzip.compress(sample("scatter-run2").read_bytes(), 1)
    run("diff", sample("scatter-run1"), "-", input=data)
    assert b"only one" in run("diff", "-", "-", status=2).stderr


@pytest.mark.parametrize("count, size", [(12, 4096), (3, (2 << 20) + 24), (1200, 256)])
def test_regions_are_paired_by_contents(files, count, size):
    random = np.random.default_rng(2)
    before = random.integers(0, 255, (count, size), dtype="u1")
    after = before.copy()
    changed = range(0, count, 2)
    after[changed, -1] += 1
    slots = random.permutation(count)
    found = diff(*files(placed(before), placed(after, slots)), "--type", "u8")
    assert [(int(x["address_a"], 16), int(x["address_b"], 16), x["count"]) for x in found] == [
        (BASE + n * STEP + size - 1, BASE + slots[n] * STEP + size - 1, 1) for n in changed]


@pytest.mark.parametrize("count", [6, 700])
def test_regions_are_paired_when_every_value_has_drifted(files, count):
    weights = np.random.default_rng(3).normal(size=(count, 1024)).astype("<f4")
    found = diff(*files(placed(weights), placed(weights * np.float32(1.001), range(count)[::-1])))
    assert [(int(x["address_b"], 16), x["type"], x["count"]) for x in found] == [
        (BASE + (count - 1 - n) * STEP, "f32", 1024) for n in range(count)]


def test_one_of_a_crowd_of_empty_regions_is_written_to(files):
    empty = [bytes(64)] * 600
    found = diff(*files(placed(empty), placed(empty[:9] + [b"\1" + bytes(63)] + empty[10:])))
    assert [line["count"] for line in found] == [1]


def test_pointers_are_rebased_region_by_region(files):
    def dump(slots, offset):
        first, second, empty = (BASE + n * STEP for n in slots[:3])
        pointers = struct.pack("<5Q", first + 8, second + offset, second + 64, empty, first + 4096)
        return placed([b"a" * 64, b"b" * 64, bytes(64), bytes(64), pointers], slots)

    a, b, c = files(dump([0, 1, 2, 3, 4], 16),
                    dump([9, 5, 30, 20, 7], 16), dump([9, 5, 2, 3, 7], 24))
    assert diff(a, b, status=0) == []
    (line,) = diff(a, c, "--type", "x64")
    assert (int(line["address_a"], 16), line["count"]) == (BASE + 4 * STEP + 8, 1)


def test_lone_regions_and_ragged_ends(files):
    found = diff(*files(placed([b"abcde", bytes(32)]), placed([b"abcdE"])), "--type", "f32")
    assert [line["aspect"] for line in found] == ["regions", "memory"]
    assert (found[0]["value_b"], found[1]["type"], found[1]["b"]) == (None, "x8", ["0x45"])


def test_a_million_changes_stay_readable(files):
    values = np.zeros((20, 100_000), "<u2")
    a = placed(values)
    values[:, ::2] = 0x3F80
    report = text(*files(a, placed(values)), "--type", "bf16")
    assert "1000000 values changed in 20 regions" in report and "and 10 more" in report
    assert len(report.splitlines()) < 35


def test_a_run_goes_on_across_chunks(files):
    changed = (bytes(4) + b"\1" * (2 << 20)).ljust(3 << 20, b"\0")
    a, b = files(placed([bytes(3 << 20)]), placed([changed]))
    for threads in 1, 4:
        (line,) = diff(a, b, "--type", "u32", "-T", threads)
        assert (line["count"], line["b"]) == (1 << 19, [0x01010101] * 8)


def test_the_drivers_regions_and_why(files):
    def dump(fill, banks):
        launch = struct.pack("<24x2Q", 0x7F1000000000, 0x7F2000000000)
        contents = [fill * 512, bytes(256) + launch + fill * 8, b"\x20\xf4\xca\xef" + fill * 4]
        return placed(contents, devices=[Device(grids=[Grid(banks=banks)])])

    own = [(BASE, 256, 0)]
    found = diff(*files(dump(b"1", own), dump(b"2", own)), "--all", status=0)
    assert [line["reason"] for line in found if line["aspect"] == "driver_region"] == [
        "holds constant bank 0", "holds a copy of a launch's bank 0",
        "holds the records of printf and assert"]
    mixed = own + [(BASE + 256, 256, 3)]
    found = diff(*files(dump(b"1", mixed), dump(b"2", mixed)), "--type", "u8")
    assert [(x["address_a"], x["count"]) for x in found if "count" in x] == [
        (f"{BASE + 256:#018x}", 256)]


@pytest.mark.parametrize("arch, offset, is_drivers", [
    ((9, 0), 0x20, True), ((9, 0), 0x2F8, False), ((10, 0), 0x2F8, True), ((12, 0), 0x2F8, True),
    ((10, 0), 0x20, False)])
@pytest.mark.parametrize("start", [512, (1 << 20) - 256])
def test_a_copy_of_bank_0_is_known_by_its_architecture(files, arch, offset, is_drivers, start):
    def dump(fill):
        windows = struct.pack("<2Q", 0x7F1000000000, 0x7F2000000000)
        return placed([bytes(start + offset - 8) + windows + fill], devices=[Device(arch=arch)])

    found = diff(*files(dump(b"1"), dump(b"2")), status=0 if is_drivers else 1)
    assert len([line for line in found if line["aspect"] == "memory"]) == (not is_drivers)


def test_a_variable_is_never_hidden_in_a_region_of_the_drivers(sample, files):
    def give_region_to_driver(marker):
        def edit(sections):
            (banks,) = (sections[n] for n in find(sections, "cbankstbl"))
            poke(banks, 2 * 16 + 12, struct.pack("<I", 7))
            poke(sections[3], 0x100, struct.pack("<II", marker, 0))
            poke(sections[3], 0x800, struct.pack("<I", marker))

        return edited(sample("calls-debug").read_bytes(), edit)

    found = diff(*files(give_region_to_driver(1), give_region_to_driver(2)), "--type", "u32")
    assert changes(found) == [("solver::marker+0", [1], [2])]


def test_parameters(sample, files):
    def with_bytes(offset, data):
        return edited(sample("scatter-run2").read_bytes(),
                      lambda s: poke(s[find(s, "param")[0]], offset, data))

    count, pointer = files(with_bytes(24, b"\x7f"), with_bytes(8, b"\x04"))
    assert [(x["aspect"], x["item"]) for x in diff(sample("scatter-run1"), count)] == [
        ("params", "param:3")]
    assert "(region+0x400) -> 0x00007f95e3e00404 (region+0x404)" in text(
        sample("scatter-run1"), pointer)


def test_parameters_of_unknown_layout(files):
    def dump(*words):
        return build([Device(grids=[Grid(param=struct.pack("<QI", *words))])])

    (line,) = diff(*files(dump(BASE, 1), dump(BASE + STEP, 2)))
    assert (line["item"], int(line["value_b"], 16)) == ("parameter block, word at 8", 2)


def test_modules_are_a_multiset(files):
    def dump(*images):
        return build([Device(contexts=[[Module(image, image) for image in images]])])

    a, b, c = files(dump(b"x", b"y", b"y"), dump(b"y", b"x", b"y"), dump(b"x", b"x", b"y"))
    assert "modules  same: 3 modules" in text(a, b, status=0)
    found = [line for line in diff(a, c) if line["aspect"] == "modules"]
    assert sorted(line["value_a"] is None for line in found) == [False, True]


def test_threads_go_by_index_not_by_placement(files):
    def block(n, register=0):
        return Block(index=(n, 0, 0), warps=[Warp(lanes=[Lane(registers=[n, register])])])

    a, b = files(build([Device(sms=[[block(0), block(1), block(2)]])]),
                 build([Device(sms=[[block(1, 5), block(0)]])]))
    found = [x for x in diff(a, b, "--all", status=0) if x["aspect"] == "threads"]
    assert [(x["item"], x["noise"]) for x in found] == [
        ("block (2,0,0)", "scheduling"), ("block (1,0,0) thread (0,0,0)", "scratch"),
        ("block (2,0,0) thread (0,0,0)", "scheduling")]


def test_device_and_launch(files):
    other = Device(3, "Other\033GPU", grids=[Grid(grid_dim=(2, 1, 1))])
    a, b = files(build(), build([other], driver=400))
    assert [(x["item"], x["value_b"]) for x in diff(a, b) if "noise" in x] == [
        ("name", "Other\033GPU"), ("grid_dim", "(2,1,1)")]
    assert "name: Built GPU -> Other\\x1bGPU" in text(a, b)


def test_a_stripped_dump_against_its_original(sample, tmp_path):
    run("strip", sample("calls-opt"), "--drop", "idle-modules,elfimg,local", "-o", tmp_path / "out")
    found = diff(sample("calls-opt"), tmp_path / "out", status=0)
    assert [(line["aspect"], line["item"]) for line in found] == [("not_compared", "modules")]


def test_light_against_full(sample):
    pair = sample("scatter-light"), sample("scatter-run1")
    assert diff(*pair, status=0) == [{"aspect": "not_compared", "item": "memory",
                                      "reason": "A was written without global memory"}]
    assert text(*pair[::-1], status=0).endswith("as far as compared; not compared: memory\n")


def test_different_programs(sample):
    report = text(sample("scatter-run1"), sample("calls-opt"))
    assert "kernel: scatter -> solver::step" in report
    assert "crash    illegal address in scatter -> illegal address in solver::step\n" in report
    assert "not compared: these are different programs" in report
    assert len(report.splitlines()) < 15


def test_trouble(sample, files, tmp_path):
    whole = sample("scatter-run1")
    (cut,) = files(whole.read_bytes()[:-100])
    assert b"truncated" in run("diff", whole, cut, status=2).stderr
    assert run("diff", tmp_path / "a", tmp_path / "b", status=2).stderr.count(b"\n") == 2
    assert b"two dumps" in run("diff", whole, status=2).stderr


def test_one_more_training_step(corpus):
    report = text(corpus("torch-night1"), corpus("torch-night2"))
    assert "crash    same" in report and "modules  same: 44 modules" in report
    assert "changed in 5 regions" in report and report.count("bf16? values") == 5
    assert len(report.splitlines()) <= 25
    # The padding after this parameter holds garbage.
    assert "param:3" not in report


def test_only_paired_regions_count_as_the_same_memory(files):
    a, b = files(placed([b"\1" * 4000, b"\2" * 9000]), placed([b"\1" * 4000, b"\3" * 100]))
    assert "memory   same: 4.0 kB\n" in text(a, b)


def test_callers_that_a_fault_on_the_sm_alone_lacks_are_no_difference(sample, files):
    def let_the_warp_exit(sections):
        (warps,) = find(sections, "wptbl")
        sections[warps].data = b""
        del sections[warps + 1:find(sections, "pred")[-1] + 1]

    (alone,) = files(edited(sample("calls-opt").read_bytes(), let_the_warp_exit))
    assert lines("json", "--summary", alone)[0]["warp"] is None
    assert diff(sample("calls-opt"), alone, status=0) == []


def test_the_first_thread_to_use_a_bad_pointer_is_noise(files):
    def dump(warp):
        at = cubin().matching("fetch", "LDG")[0]
        return build([launch(cubin(), "fetch", [BASE, 0, BASE], at, threads=64, warp=warp)])

    found = diff(*files(dump(0), dump(1)), "--all", status=0)
    assert [(x["item"], x["noise"]) for x in found if x["aspect"] == "crash"] == [
        ("thread", "scheduling"), ("address", "scheduling")]


def test_another_bad_lane_in_a_dump_without_memory_is_noise(tmp_path):
    folder = extracted("decoys", tmp_path)
    dumps = [folder / "penalty.cudref", folder / "penalty.light.cudref"]
    for pair in dumps, dumps[::-1]:
        found = diff(*pair, "--all", status=0)
        assert [(x["item"], x["noise"]) for x in found if x["aspect"] == "crash"] == [
            ("thread", "scheduling"), ("address", "scheduling")]


def test_hangs_differ_if_an_mbarrier_lacks_something_else(sample, files):
    hangs = files(sample("stall-bytes").read_bytes(), lacking_an_arrival(sample("stall-bytes")))
    found = lines("diff", "--json", *hangs, status=1)
    (line,) = (line for line in found if line["aspect"] == "waits")
    assert line["item"] == "mbarrier in wait_for_phase:18 < pipeline:46"
    assert line["value_a"].endswith("1024 bytes outstanding")
    assert line["value_b"].endswith("1 of 1 arrival outstanding")


def test_threads_that_only_wait_for_their_warp_are_noise(files):
    def hang(*scopes):
        warps = [Warp(0), Warp(1)]
        warps[0].barrier_scope, warps[1].barrier_scope = scopes
        return build([Device(sms=[[Block(warps=warps)]])], driver=590)

    found = lines("diff", "--json", "--all", *files(hang(3, 3), hang(3, 1)))
    assert any(line["item"].startswith("warp_sync") and line["noise"] == "scheduling"
               for line in found if line["aspect"] == "waits")
    run("diff", *files(hang(0, 0), hang(1, 1)), status=1)
