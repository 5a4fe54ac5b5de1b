"""`python3 cudcore_torch.py SNAPSHOT.pickle`, which needs no PyTorch."""

import json
import os
import pickle

import pytest

from support.python_jobs import SCRIPT, run_python
from support.tools import ROOT

TORCH = "/venv/lib/python3.12/site-packages/torch/nn/functional.py:9"


def frames(*sites):
    return [{"filename": site.split(":")[0], "line": int(site.split(":")[1]), "name": "f"}
            for site in sites]


def event(action, address, size, *sites):
    return {"action": action, "addr": address, "size": size, "frames": frames(*sites)}


def convert(folder, snapshot):
    (folder / "snapshot.pickle").write_bytes(pickle.dumps(snapshot))
    printed = run_python(folder, "-S", str(SCRIPT), "snapshot.pickle").stdout
    return [json.loads(line) for line in printed.splitlines()]


def sites(folder, *events, blocks=()):
    snapshot = {"device_traces": [[], list(events)],
                "segments": [{"address": 0x1000, "blocks": list(blocks)}]}
    return [(int(line["address"], 16), line["size"], line["allocated_at"], line.get("freed_at"))
            for line in convert(folder, snapshot)]


def test_blocks_in_use_and_freed(tmp_path):
    stack = ["??:0", "CUDACachingAllocator.cpp:0", TORCH, "/job/model.py:5", "/job/train.py:18"]
    blocks = [{"state": "inactive", "size": 512},
              {"state": "active_allocated", "size": 512, "requested_size": 12,
               "frames": frames(*stack)}]
    trace = [event("alloc", 0x1000, 100, "/job/train.py:3"),
             event("free_requested", 0x1000, 100, TORCH, "/job/train.py:4"),
             event("free_completed", 0x1000, 100, "/job/train.py:9")]
    snapshot = {"segments": [{"address": 0x1000, "blocks": blocks}], "device_traces": [trace]}
    assert convert(tmp_path, snapshot) == [
        {"address": "0x0000000000001000", "size": 100,
         "allocated_at": "train.py:3", "allocated_stack": ["train.py:3"],
         "freed_at": "train.py:4", "freed_stack": ["train.py:4"], "allocation": 1},
        {"address": "0x0000000000001200", "size": 12,
         "allocated_at": "train.py:18", "allocated_stack": ["model.py:5", "train.py:18"]}]


def test_a_launcher_is_not_the_main_file(tmp_path):
    assert sites(tmp_path, event("alloc", 16, 8, "util.py:7", "app.py:3", "launch.py:1"),
                 event("free_requested", 16, 8, "app.py:4", "launch.py:1")
                 ) == [(16, 8, "app.py:3", "app.py:4")]


def test_an_installed_program_has_sites_too(tmp_path):
    app = "/venv/lib/python3.12/site-packages/app/run.py"
    assert sites(tmp_path, event("alloc", 16, 8, TORCH, f"{app}:3"),
                 event("free_requested", 16, 8, f"{app}:4")) == [(16, 8, "run.py:3", "run.py:4")]


def test_the_last_owner_of_an_address_counts(tmp_path):
    lives = [(0x1000, 64), (0x2000, 64), (0x2020, 64), (0x2060, 8)]
    trace = [event(action, *life, f"a.py:{10 * n + line}") for n, life in enumerate(lives)
             for line, action in enumerate(["alloc", "free_requested"])]
    assert sites(tmp_path, *trace, blocks=[{"state": "active_allocated", "size": 512}]) == [
        (0x1000, 512, None, None), (0x2020, 64, "a.py:20", "a.py:21"),
        (0x2060, 8, "a.py:30", "a.py:31")]


def pooled(folder, *events):
    segment = {"address": 0x1000, "total_size": 0x1000, "segment_pool_id": (1, 0), "blocks": []}
    return [(line["allocated_at"], line.get("freed_at"), line.get("graph_pool"),
             line.get("allocation"))
            for line in convert(folder, {"segments": [segment], "device_traces": [list(events)]})]


def life(address, line):
    return (event("alloc", address, 64, f"a.py:{line}"),
            event("free_requested", address, 64, f"a.py:{line + 1}"))


def test_a_block_in_a_graphs_pool_is_not_freed(tmp_path):
    assert pooled(tmp_path, *life(0x1000, 10), *life(0x2000, 20)) == [
        ("a.py:10", None, True, 1), ("a.py:20", "a.py:21", None, 3)]


def test_a_block_that_a_graph_uses_twice_has_no_one_owner(tmp_path):
    assert pooled(tmp_path, *life(0x1000, 10), *life(0x1000, 20)) == [(None, None, True, None)]


def test_a_block_that_went_back_to_the_driver_before_the_pool_came_is_freed(tmp_path):
    assert pooled(tmp_path, *life(0x1000, 10), event("segment_free", 0x1000, 0x1000),
                  event("segment_alloc", 0x1000, 0x1000)) == [("a.py:10", "a.py:11", None, 1)]


def test_the_source_tree_runs_as_the_installed_file_does(tmp_path):
    lines = convert(tmp_path, {"segments": [], "device_traces": [list(life(16, 1))]})
    source = run_python(tmp_path, str(ROOT / "python/cudcore_torch.py"), "snapshot.pickle")
    assert [json.loads(source.stdout)] == lines


def test_lines_that_were_not_recorded(tmp_path):
    assert sites(tmp_path, event("free_requested", 16, 8)) == [(16, 8, None, "an unrecorded line")]
    repeats = [event(action, 16 * n, 8, f"a.py:{n}") for n in (1, 2)
               for action in ("alloc", "free_requested")]
    assert sites(tmp_path, *repeats) == [(16, 8, "a.py:1", "an unrecorded line"),
                                         (32, 8, "a.py:2", "an unrecorded line")]


def test_the_format_of_pytorch_1_13(tmp_path):
    history = [{"addr": 0x1000, "real_size": 12, "frames": frames("a.py:1")}]
    blocks = [{"state": "active_allocated", "size": 512, "history": history}]
    (line,) = convert(tmp_path, [{"address": 0x1000, "blocks": blocks}])
    assert (line["size"], line["allocated_at"]) == (12, "a.py:1")


class Code:
    def __reduce__(self):
        return os.mkdir, ("ran",)


@pytest.mark.parametrize("content, reason", [
    (pickle.dumps({"segments": [Code()]}), "Python code 'posix.mkdir', which was not run"),
    (pickle.dumps({"segments": []})[:-1], "truncated"),
    (pickle.dumps({"segments": []}, 2)[:-1], "it is cut short"),
    (pickle.dumps({"weights": [1]}), "it holds other data"),
    (pickle.dumps([1, 2]), "it holds other data"),
    (pickle.dumps([]), "it holds other data"),
    (b"PK\3\4", "it is not a pickle"),
    (b"", "it is not a pickle"),
    (None, "No such file or directory"),
])
def test_other_files(tmp_path, content, reason):
    if content is not None:
        (tmp_path / "file").write_bytes(content)
    result = run_python(tmp_path, str(SCRIPT), "file", status=2)
    assert result.stderr.startswith("cudcore_torch.py: file: ") and not result.stdout
    assert result.stderr.endswith(f"{reason}\n") and not (tmp_path / "ran").exists()
