"""The summary's library, short name, module and family."""

import pytest

from support.cubins import summarise
from support.dump_builder import CODE, Block, Device, Lane, Module, Warp
from support.random_dumps import cubin
from support.tools import WILD, lines, table


def crash_in(symbol, exception=14):
    warp = Warp(lanes=[Lane(exception=exception)], error_pc=CODE + 0x20)
    module = Module(cubin(symbol, CODE))
    return summarise([Device(contexts=[[module]], sms=[[Block(warps=[warp])]])])


@pytest.mark.parametrize("symbol, library", [
    ("_ZN2at6native4fillIfEEvPT_", "pytorch"),
    ("ncclDevKernel_AllReduce_Sum_f32_RING_LL", "nccl"),
    ("sm90_xmma_gemm_f16f16_execute_kernel__5x_cublas", "cublas"),
    ("sm90_xmma_fprop_implicit_gemm_execute_kernel__5x_cudnn", "cudnn"),
    ("_ZN7cutlass6KernelINS_4GemmEEEvv", "cutlass"),
    ("_ZN7cutlass6KernelI18cutlass_80_sgemm_nEEvv", None),  # cuBLAS and cuDNN both have these
    ("triton_poi_fused_add_3", "triton"),
    ("_ZN4that6native4fillIfEEvPT_", None),
    ("my_gemm", None),
])
def test_the_library_is_named_by_the_kernel(symbol, library):
    assert crash_in(symbol)["library"] == library


@pytest.mark.parametrize("a, b", [
    (["_Z4fillIfEvPT_"], ["_Z4fillIdEvPT_"]),
    (["_ZN3cub17CUB_300001_SM_9004scanEv"], ["_ZN3cub18CUB_200800_SM_10004scanEv"]),
    (["triton_poi_fused_add_3"], ["triton_poi_fused_add_12"]),
    (["fill", 14], ["fill", 30]),
])
def test_one_family_has_several_signatures(a, b):
    a, b = crash_in(*a), crash_in(*b)
    assert a["family"] == b["family"] and a["signature"] != b["signature"]


@pytest.mark.parametrize("a, b", [
    (["step_1"], ["step_2"]),
    (["_ZN1a4fillEv"], ["_ZN1b4fillEv"]),
    (["fill", 14], ["fill", 6]),
])
def test_other_kernels_and_exceptions_are_other_families(a, b):
    assert crash_in(*a)["family"] != crash_in(*b)["family"]


def test_the_family_of_a_known_crash_is_fixed(sample):
    debug, optimised = lines("json", "--summary", sample("calls-debug"), sample("calls-opt"))
    assert debug["family"] == optimised["family"] == "f1-8d8f74662f43f3b0"


def test_the_module_is_the_grids(sample):
    (summary,) = lines("json", "--summary", sample("scatter-run1"))
    (grid,) = table("grids", sample("scatter-run1"))
    assert summary["module"] == grid["module"]


@pytest.mark.needs("corpus")
def test_the_libraries_of_the_wild_dumps():
    """Model-labelled, from the programs that crashed."""
    expected = {
        "pytorch": "adam add cumsum efficient expandable flash graph index layernorm output "
                   "sampling storage sum",
        "triton": "descriptor expert inductor int32 paged pipelined slot",
        "cublas": "matmul sgemm", "cudnn": "conv", "cufft": "fft", "cusparse": "sparse",
        "cutlass": "cutlass", "cub": "thrust",
        None: "advect built host list managed null stall vector",
    }
    by_word = {word: name for name, words in expected.items() for word in words.split()}
    dumps = sorted(path for path in WILD.glob("*.cudref") if path.stem != "fft-freed")
    for path, summary in zip(dumps, lines("json", "--summary", *dumps)):
        assert summary["library"] == by_word[path.name.replace(".", "-").split("-")[0]], path
        assert len(summary["kernel_short"]) <= 60
