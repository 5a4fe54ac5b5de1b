"""What cudcore_torch.write_buffers says of real PyTorch's tensors."""

import json
import re

import pytest

from support.python_jobs import by_name, read_buffers, run_job

pytestmark = pytest.mark.needs("pytorch")

START = """
    import collections, gc, json, weakref
    import torch
    from torch import nn
    import cudcore_torch

    def write(name):
        cudcore_torch.write_buffers(name, device="cpu")
"""
TRAINING = """
    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.up, self.norm, self.down = nn.Linear(4, 8), nn.BatchNorm1d(8), nn.Linear(8, 4)
            self.tied = nn.Linear(4, 8, bias=False)
            self.tied.weight = self.up.weight
            self.up.cache = torch.ones(3)

        def forward(self, x, stop=None):
            hidden = self.norm(self.up(x))
            if stop:
                write(stop)
            return self.down(hidden)

    def train():
        model, scale = Net(), nn.Parameter(torch.ones(1))
        optimizer = torch.optim.Adam([*model.parameters(), scale])
        batch = {"tokens": torch.ones(2, 4), id(model): torch.ones(7)}
        (model(batch["tokens"]) * scale).sum().backward()
        optimizer.step()
        write("between")
        model(batch["tokens"], "within")
        print(json.dumps({name: t.data_ptr() for name, t in model.state_dict().items()}))
        teacher = Net()
        write("two-models")
        del teacher

    train()
"""
KINDS = """
    class Hostile:
        def __getattr__(self, name):
            print("ran", name)
        __class__ = property(lambda self: print("ran __class__"))

    class Logged(torch.Tensor):
        @classmethod
        def __torch_function__(cls, function, types, args=(), kwargs=None):
            print("ran", function)

    class Wrapper(torch.Tensor):
        __slots__ = ["inner"]
        __torch_function__ = torch._C._disabled_torch_function_impl

        @classmethod
        def __torch_dispatch__(cls, function, types, args=(), kwargs=None):
            print("ran", function)

    from torch._subclasses.fake_tensor import FakeTensorMode
    with FakeTensorMode():
        fake = torch.empty(5)
    meta, empty, lazy = torch.empty(5, device="meta"), torch.ones(0, 3), nn.LazyLinear(3)
    hostile, dead = Hostile(), weakref.proxy(Hostile())
    logged = torch.ones(6).as_subclass(Logged)
    wrapper = torch.Tensor._make_wrapper_subclass(Wrapper, (9,))
    wrapper.inner = torch.ones(9)
    table = torch.ones(6, 10, dtype=torch.bfloat16)
    view, expanded, alias = table[1:, 2:8:2].t(), table[0].expand(3, 10), table.detach()
    scalar, mask, waves = torch.tensor(1), torch.ones(3).bool(), torch.ones(3, dtype=torch.cfloat)
    coo, csr = torch.eye(3).to_sparse(), torch.eye(3).to_sparse_csr()
    nested = torch.nested.nested_tensor([torch.ones(2), torch.ones(3)])
    short, gone, deep = torch.ones(8), torch.ones(8)[2:], torch.ones([1] * 17)
    short.storage().resize_(2)
    gone.storage().resize_(0)
    pair = collections.namedtuple("Pair", "key value")(torch.ones(1), [torch.ones(2)])
    odd = {"a\\n\\udc80": torch.ones(1)}
    hidden = {torch.ones(11)}
    write("kinds")
    cudcore_torch.write_buffers("cuda")

    from torch.utils._python_dispatch import TorchDispatchMode
    class Operators(TorchDispatchMode):
        def __torch_dispatch__(self, function, types, args=(), kwargs=None):
            on_host = "indices", "values", "detach", "device"  # views, and a fake tensor's device
            if not function.__name__.split(".")[0].endswith(on_host):
                print("ran", function)
            return function(*args, **kwargs or {})
    with Operators():
        write("watched")

    def recurse(depth):
        x = torch.ones(depth)
        return recurse(depth + 1) if depth < 2 else write("recursion")
    recurse(1)

    torch.library_model = nn.ParameterDict({"in_library": nn.Parameter(torch.ones(13))})
    write("thawed")
    gc.freeze()
    gc.disable()
    write("frozen")
    gc.unfreeze()
    watched = weakref.ref(scalar)
    write("last")
    del scalar
    print("freed" if watched() is None else "kept")
"""


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    """One job does it all, as importing PyTorch takes seconds. Gives its folder and its output."""
    folder = tmp_path_factory.mktemp("job")
    return folder, run_job(folder, START, TRAINING, "gc.collect()", KINDS).stdout.splitlines()


def layout(buffer):
    return [buffer.get(key) for key in ("type", "shape", "strides", "size")]


def test_a_model_has_the_names_of_its_state_dict(job):
    folder, printed = job
    buffers, addresses = by_name(folder / "between"), json.loads(printed[0])
    del addresses["tied.weight"]
    assert {name: int(buffers[name]["address"], 16) for name in addresses} == addresses
    assert "tied.weight" not in buffers
    for name in "up.weight", "up.weight.grad", "up.weight.exp_avg", "up.weight.exp_avg_sq":
        assert layout(buffers[name]) == ["f32", [8, 4], [4, 1], 128]
    assert layout(buffers["norm.num_batches_tracked"]) == ["i64", [], [], 8]


def test_other_tensors_go_by_their_variables(job):
    assert by_name(job[0] / "between").keys() >= {
        "train.batch.tokens", "train.batch.1", "train.model.up.cache", "train.scale",
        "train.scale.grad", "train.scale.exp_avg"}
    assert by_name(job[0] / "kinds").keys() >= {"pair.key", "pair.value.0", "odd.a??"}
    recursion = by_name(job[0] / "recursion")
    assert [recursion[name]["shape"] for name in ("recurse.x", "recurse.x#2")] == [[1], [2]]


def test_names_do_not_depend_on_where_the_job_stopped(job):
    between, within = by_name(job[0] / "between"), by_name(job[0] / "within")
    assert within.pop("forward.hidden")["shape"] == [2, 8]
    assert within == between


@pytest.mark.slow
def test_two_runs_give_the_same_names(job, tmp_path):
    run_job(tmp_path, START, TRAINING, PYTHONHASHSEED="7")
    first, second = ({name: layout(buffer) for name, buffer in by_name(folder / "within").items()}
                     for folder in (job[0], tmp_path))
    assert first == second


def test_models_whose_names_clash(job):
    buffers = by_name(job[0] / "two-models")
    assert buffers.keys() >= {"train.model.up.weight.exp_avg", "train.teacher.up.weight"}
    assert "up.weight" not in buffers


def test_views_and_types(job):
    buffers = by_name(job[0] / "kinds")
    assert int(buffers["view"]["address"], 16) == int(buffers["table"]["address"], 16) + 24
    assert layout(buffers["view"]) == ["bf16", [3, 5], [2, 10], 90]
    assert layout(buffers["expanded"]) == ["bf16", [3, 10], [0, 1], 20]
    assert layout(buffers["mask"]) == ["u8", [3], [1], 3]
    assert layout(buffers["waves"]) == ["f32", [3, 2], [2, 1], 24]
    assert layout(buffers["short"]) == [None, None, None, 8]
    assert layout(buffers["deep"]) == [None, None, None, 4]


def test_tensors_that_are_not_plain(job):
    buffers = by_name(job[0] / "kinds")
    shapes = {"logged": [6], "wrapper.inner": [9], "nested": [5], "coo.indices": [2, 3],
              "coo.values": [3], "csr.crow_indices": [4], "csr.values": [3]}
    assert {name: buffers[name]["shape"] for name in shapes} == shapes
    assert not buffers.keys() & {"fake", "meta", "empty", "weight", "wrapper", "gone", "alias"}
    assert [b["name"] for b in read_buffers(job[0] / "kinds") if b.get("shape") == [11]] == [None]
    assert read_buffers(job[0] / "cuda") == []


def test_a_frozen_heap(job):
    frozen, thawed = (sorted(map(str, read_buffers(job[0] / name)))
                      for name in ("frozen", "thawed"))
    assert frozen == thawed and "in_library" in by_name(job[0] / "frozen")
    assert [b["name"] for b in read_buffers(job[0] / "frozen") if b.get("shape") == [11]] == [None]


def test_no_operator_or_code_of_the_job_runs_and_no_tensor_is_kept(job):
    assert job[1][1:] == ["freed"]


SHARDED = """
    import torch.distributed as dist
    from torch.distributed.algorithms._checkpoint.checkpoint_wrapper import checkpoint_wrapper
    from torch.distributed.device_mesh import init_device_mesh
    from torch.distributed.fsdp import fully_shard

    class Block(nn.Module):
        def __init__(self):
            super().__init__()
            self.up, self.table = nn.Linear(4, 4), [torch.ones(3)]

        def forward(self, x):
            if stop:
                write(stop)
            return self.up(x)

    dist.init_process_group("gloo", store=dist.HashStore(), rank=0, world_size=1)
    model, stop = nn.Sequential(checkpoint_wrapper(Block())), None
    for module in model[0], model:
        fully_shard(module, mesh=init_device_mesh("cpu", (1,)))
    optimizer = torch.optim.Adam(model.parameters())
    model(torch.ones(2, 4)).sum().backward()
    optimizer.step()
    write("between")
    print(json.dumps({name: t._local_tensor.data_ptr() for name, t in model.state_dict().items()}))
    stop = "within"
    model(torch.ones(2, 4))
"""


@pytest.mark.slow
@pytest.mark.needs("pytorch2")
def test_a_sharded_and_checkpointed_model(tmp_path):
    addresses = json.loads(run_job(tmp_path, START, SHARDED).stdout.splitlines()[-1])
    between, within = by_name(tmp_path / "between"), by_name(tmp_path / "within")
    assert list(addresses) == ["0.up.weight", "0.up.bias"]
    for name, address in addresses.items():
        assert int(between[f"{name}._local_tensor"]["address"], 16) == address
    assert between.keys() >= {"0.up.weight.exp_avg._local_tensor", "model.0.table.0"}
    assert {name: within.get(name) for name in between} == between
    assert within["0.up.weight.unsharded"]["shape"] == [4, 4]
    assert not [name for name in within if re.search(r"[0-9a-f]{8}-|_wrapped_module", name)]


@pytest.mark.slow
def test_recorded_memory_history_is_merged(tmp_path):
    run_job(tmp_path, START, """
        table = torch.ones(8)
        row, start = table[4:], table.data_ptr()
        def event(action, address, line):
            return {"action": action, "addr": address, "size": 32,
                    "frames": [{"filename": "/job/train.py", "line": line}]}
        blocks = [{"state": "active_allocated", "size": 32}]
        torch.cuda.memory._snapshot = lambda: {
            "segments": [{"address": start, "blocks": blocks}],
            "device_traces": [[event("alloc", 64, 3), event("alloc", start, 4),
                               event("free_requested", 64, 5)]]}
        torch._C._cuda_isHistoryEnabled = lambda: True
        write("before-cuda")
        torch.cuda._initialized = True
        write("merged")
    """)
    assert "allocated_at" not in (tmp_path / "before-cuda").read_text()
    assert [(b.get("name"), b["size"], b["allocated_at"], b.get("freed_at"), b["allocation"])
            for b in read_buffers(tmp_path / "merged")] == [
        ("table", 32, "train.py:4", None, 2), ("row", 16, "train.py:4", None, 2),
        (None, 32, "train.py:3", "train.py:5", 1)]
