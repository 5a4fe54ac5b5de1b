"""The buffers file: how it is found, read and checked against its dump."""

import json
import re
import resource
import shutil
import struct
import subprocess
import sys

import pytest

from support.buffer_files import BASE, beside, write_buffers
from support.dump_builder import CODE, Device, Grid, Region, build
from support.tools import CORPUS, ROOT, SANITIZED, TESTDATA, lines, run, table, validate

VALUES = {"name": "values", "address": "0x7f99dbe00400", "size": 512, "type": "f32"}
LIGHT_VALUES = {**VALUES, "address": "0x7f771fe00400"}


@pytest.fixture
def dump(tmp_path):
    path = tmp_path / "crash.nvcudmp"
    path.write_bytes(build(regions=[Region(BASE, bytes(range(256)))]))
    return path


def refusal(dump, file):
    return run("json", "--table", "buffers", dump, "--buffers", file, status=2).stderr.decode()


def test_table(dump):
    full = {"name": "w", "address": f"0x{BASE:016x}", "size": 48, "type": "f32", "shape": [3, 4],
            "strides": [1, 3], "allocated_at": "a.py:1", "freed_at": "a.py:2"}
    rows = table("buffers", beside(dump, full, {"address": BASE + 200, "size": 57.0, "new": {}}))
    validate("buffers", *rows)
    common = {"dump": str(dump), "status": "ok"}
    assert rows == [{**common, **full, "captured": True},
                    {**common, **dict.fromkeys(full), "address": f"0x{BASE + 200:016x}",
                     "size": 57, "captured": False}]


def test_a_dump_without_a_file_has_no_rows(dump):
    assert table("buffers", dump) == []


def test_a_snapshot_that_was_not_converted(dump, tmp_path):
    (tmp_path / "job.pickle").write_bytes(b"\x80\x04}.")
    assert "job.pickle: convert a PyTorch snapshot first" in refusal(dump, tmp_path / "job.pickle")


def test_spellings_of_types(dump):
    spellings = {"torch.bfloat16": "bf16", "float32": "f32", "bool": "u8", "np.int64": "i64",
                 "torch.float8_e4m3fn": "e4m3", "x16": "x16", "torch.complex64": "torch.complex64"}
    beside(dump, *({"name": name, "address": BASE, "size": 8, "type": name} for name in spellings))
    assert {row["name"]: row["type"] for row in table("buffers", dump)} == spellings
    assert run("mem", dump, "torch.complex64", "--format", "raw").stdout == bytes(range(8))


@pytest.mark.parametrize("text, cause", [
    ('{"size": 1}', '"address" is missing'),
    ('{"address": "7f00", "size": 1}', '"address" must be'),
    ('{"address": 1, "size": -1}', '"size" must be'),
    ('{"address": 1, "size": 1.5}', '"size" must be'),
    ('{"address": 1, "size": 1', "invalid JSON"),
    ('[{"address": 1, "size": 1}]', "each line must be a JSON object"),
    ('{"address": 1, "size": 1, "name": 5}', '"name" must be a string'),
    ('{"address": 1, "size": 1, "shape": "2,3"}', '"shape" must be'),
    ('{"address": 1, "size": 1, "shape": %s}' % ([1] * 17), '"shape" has more than 16'),
    ('{"address": 1, "size": 1, "shape": [1], "strides": [1, 1]}', '"strides" must be'),
    ('{"address": 1, "size": 8, "type": "f32", "shape": [3]}', '"size" is 8 bytes, but'),
    ('{"address": 1, "size": 1, "shape": [4294967296, 4294967296]}', '"shape" and "strides" are'),
    ('{"address": "0xffffffffffffffff", "size": 2}', "the buffer reaches outside"),
    pytest.param('{"name": "%s"}' % ("n" * (3 << 20)), "longer than the limit", id="long"),
])
def test_a_bad_line_is_named(dump, tmp_path, text, cause):
    good = json.dumps({"address": BASE, "size": 1})
    (tmp_path / "list").write_text(f"{good}\n\n{text}\n{good}\n")
    assert f"list: line 3: {cause}" in refusal(dump, tmp_path / "list")


def test_a_long_file_saved_on_windows(dump, tmp_path):
    names = [f"größe😀{n}" for n in range(4000)]
    text = "".join(f'{{"name": "{name}", "address": {BASE}, "size": 1}}\r\n' for name in names)
    (tmp_path / "crash.buffers.jsonl").write_bytes(text.encode("utf-8-sig"))
    assert [row["name"] for row in table("buffers", dump)] == names


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "utf-32", "latin-1"])
def test_a_file_that_is_not_utf8_is_told_so(dump, tmp_path, encoding):
    text = f'{{"name": "größe", "address": {BASE}, "size": 1}}\n'
    (tmp_path / "list").write_bytes(text.encode(encoding))
    assert "list: line 1: not UTF-8" in refusal(dump, tmp_path / "list")


def test_the_file_is_found_beside_every_form(tmp_path):
    dump = shutil.copy(TESTDATA / "scatter-run1.nvcudmp.zst", tmp_path / "a.b.nvcudmp.zst")
    run("pack", dump, "-o", tmp_path / "a.b.cudpack")
    run("split", dump, "-o", tmp_path / "a.b.split")
    run("pack", dump, "--archive", tmp_path / "archive")
    (reference,) = (tmp_path / "archive").glob("*.cudref")
    write_buffers(tmp_path / "a.buffers.jsonl", {**VALUES, "name": "of another dump"})
    for folder in tmp_path, reference.parent:
        write_buffers(folder / "a.b.buffers.jsonl", VALUES)
    forms = dump, tmp_path / "a.b.cudpack", f"{tmp_path}/a.b.split/", reference
    assert [row["name"] for row in table("buffers", *forms)] == ["values"] * 4


def test_a_file_from_another_run_is_refused(sample, tmp_path):
    files = {"scatter-run1": write_buffers(tmp_path / "full", VALUES),
             "scatter-light": write_buffers(tmp_path / "light", LIGHT_VALUES)}
    for name, file in files.items():
        (row,) = table("buffers", sample(name), "--buffers", file)
        assert row["captured"] == (name == "scatter-run1")
        for other in {*files, "scatter-run2"} - {name}:
            assert f"{file} is from another run" in refusal(sample(other), file)


@pytest.mark.parametrize("buffer", [
    {"address": "0x7f7700000000", "size": 4096, "freed_at": "a.py:1"},
    {"address": "0x302000000", "size": 4096},
], ids=["freed", "pool"])
def test_a_file_that_no_parameter_points_into_is_taken(sample, tmp_path, buffer):
    file = write_buffers(tmp_path / "list", buffer)
    command = "json", "--table", "buffers", sample("scatter-light"), "--buffers", file
    result = run(*command)
    assert result.stdout.count(b"\n") == 1 and b"nothing in the dump shows it" in result.stderr
    write_buffers(file, buffer, LIGHT_VALUES)
    assert not run(*command).stderr


def test_a_run_that_overlaps_this_one_is_refused(tmp_path):
    dump, starts = tmp_path / "dump", [BASE + 4096 * n for n in range(3)]
    dump.write_bytes(build([Device(grids=[Grid(param=struct.pack("<Q", BASE + 64))])],
                           [Region(start, bytes(256)) for start in starts]))
    shifted = write_buffers(tmp_path / "a", *({"address": at + 32, "size": 256} for at in starts))
    assert "3 of its buffers run off the end" in refusal(dump, shifted)
    close_by = write_buffers(tmp_path / "c", {"address": BASE + (2 << 20), "size": 256})
    assert "none of them lies in" in refusal(dump, close_by)
    over_code = write_buffers(tmp_path / "b", {"address": CODE - 8, "size": 64})
    assert "lies over a kernel's code" in refusal(dump, over_code)


@pytest.mark.parametrize("buffer", [LIGHT_VALUES, {"name": "values"}], ids=["foreign", "bad"])
def test_an_unasked_file_that_is_of_no_use_changes_nothing(sample, tmp_path, buffer):
    dump = shutil.copy(sample("scatter-run1"), tmp_path / "crash")
    commands = [("mem", dump, "param:1", "--where"), ("json", "--summary", dump), ("triage", dump)]
    before = [run(*command).stdout for command in commands]
    beside(dump, buffer)
    for command, expected in zip(commands, before):
        result = run(*command)
        assert result.stdout == expected
        assert b"note: buffers not used" in result.stderr


@pytest.mark.slow
def test_a_million_buffers_stay_within_the_memory_bound(dump, tmp_path):
    def limit_memory():
        if not SANITIZED:
            resource.setrlimit(resource.RLIMIT_DATA, (256 << 20, 256 << 20))

    with open(tmp_path / "crash.buffers.jsonl", "w") as file:
        file.writelines(
            f'{{"name": "layers.{n}.self_attn.weight", "address": {BASE + n % 200}, "size": 4, '
            f'"type": "uint8", "shape": [2, 2], "strides": [2, 1], "freed_at": null, '
            f'"allocated_at": "site-packages/torch/nn/modules/linear.py:{n % 500}"}}\n'
            for n in range(1_000_000))
    assert lines("mem", dump, "layers.999999.self_attn.weight[1]", "--json", "-T1",
                 preexec_fn=limit_memory) == [[201, 202]]


def summary_with(dump, tmp_path, *buffers):
    file = write_buffers(tmp_path / "list", *buffers)
    (summary,) = lines("json", "--summary", dump, "--buffers", file)
    validate("summary", summary)
    return summary


INDEX = {"name": "index", "address": "0x7f99dbe00600", "size": 1024, "type": "int64",
         "shape": [16, 8]}
OUT = {"name": "out", "address": "0x7f99dbe00a00", "size": 512, "type": "float32"}


def test_a_cause_names_its_buffers(sample, tmp_path):
    dump = sample("scatter-run1")
    summary = summary_with(dump, tmp_path, VALUES, INDEX, OUT)
    cause = summary["cause"]
    assert cause["base"]["buffer"]["name"] == "out"
    assert cause["inputs"][0]["buffer"]["index"] == [8, 5]
    assert "stores to out + 4 × (index[8,5] = 68719476736)" in cause["text"]
    assert [(each["location"], each["buffer"]["name"]) for each in summary["param_buffers"]] == [
        ("param:0", "out"), ("param:1", "values"), ("param:2", "index")]
    report = run("triage", dump, "--buffers", tmp_path / "list").stdout.decode()
    assert cause["text"] in report and ", points to index (i64[16,8])" in report


def test_a_value_is_not_called_an_element_of_another_type(sample, tmp_path):
    summary = summary_with(sample("scatter-run1"), tmp_path, {**INDEX, "type": "f64"})
    assert "68719476736, a value read from index[8,5]" in summary["cause"]["text"]


def test_a_loaded_pointer_is_placed_in_its_buffer(corpus, tmp_path):
    nodes = {"name": "nodes", "address": "0x7fa48fe08000", "size": 2048, "type": "u64",
             "shape": [128, 2]}
    cause = summary_with(CORPUS / "wild/list.cudref", tmp_path, nodes)["cause"]
    assert "nodes[37,1]" in cause["text"] and "0x7fa48fe08258" not in cause["text"]
    assert cause["base"]["location"] == "0x7fa48fe08258"


def test_an_address_that_several_buffers_held_in_turn(sample, tmp_path):
    first, second = ({**OUT, "name": None, "allocated_at": f"a.py:{n}", "freed_at": f"a.py:{n + 1}"}
                     for n in (1, 5))
    texts = [summary_with(sample("scatter-run1"), tmp_path, *buffers)["cause"]["text"]
             for buffers in ([first], [first, second])]
    assert texts[0].endswith("points into a buffer allocated at a.py:1 and freed at a.py:2")
    assert "points into one of 2 freed buffers" in texts[1]


def test_triage_reports_the_crash_whatever_the_file(sample, tmp_path):
    dump, file = sample("scatter-run1"), write_buffers(tmp_path / "list", LIGHT_VALUES)
    result = run("triage", dump, "--buffers", file, status=2)
    assert result.stdout == run("triage", dump).stdout and b"another run" in result.stderr


@pytest.mark.parametrize("threads", ["-T1", "-T2"])
@pytest.mark.parametrize("text", [json.dumps(LIGHT_VALUES), "{", None],
                         ids=["foreign", "bad", "missing"])
def test_a_bad_file_does_not_make_a_dump_unreadable(sample, tmp_path, text, threads):
    whole, cut, file = sample("scatter-run1"), tmp_path / "cut", tmp_path / "list"
    cut.write_bytes(whole.read_bytes()[:-100])
    if text:
        file.write_text(text)
    plain = run("json", "--summary", whole, cut, status=2)
    result = run("json", "--summary", whole, cut, "--buffers", file, threads, status=2)
    assert result.stdout == plain.stdout and plain.stderr in result.stderr
    assert result.stderr.count(b"buffers not used: ") == 2 and bytes(file) in result.stderr
    run("json", "--summary", whole, "--buffers", file, status=2)


def test_a_snapshot_names_the_lines_that_allocated_and_freed(corpus, tmp_path):
    stem = CORPUS / "wild" / "graph-freed.light"
    with open(tmp_path / "list", "w") as file:
        subprocess.run([sys.executable, "-B", ROOT / "python/cudcore_torch.py", f"{stem}.pickle"],
                       stdout=file, check=True)
    (summary,) = lines("json", "--summary", f"{stem}.cudref", "--buffers", file.name)
    assert re.search(r"lies in a buffer allocated at .*libraries.py:118.* and freed at "
                     r".*libraries.py:126", summary["cause"]["text"])
