"""cudcore-split --kernel."""

import random
import subprocess

import pytest

from support.dump_builder import CODE, Device, Grid, Module, build, disassemble, find
from support.random_dumps import cubin
from support.tools import confined, run, sweep


def kernel(dump):
    return run("split", "-", "--kernel", "-o", "-", input=dump)


def light(dump):
    return run("strip", "-", "--drop", "elfimg", "-o", "-", input=dump).stdout


def image(dump, kind):
    sections = disassemble(dump)
    (index,) = find(sections, kind)
    return sections[index].data


def test_the_cubin_is_the_one_that_was_built(sample, tmp_path):
    out = tmp_path / "k.cubin"
    assert run("split", sample("calls-debug"), "--kernel", "-o", out).stderr == b""
    assert out.read_bytes() == image(sample("calls-debug").read_bytes(), "elfimg")
    run("split", sample("scatter-run1"), "--kernel", "-o", out, status=2)
    run("split", sample("scatter-run1"), "--kernel", "-o", out, "-f")
    assert out.read_bytes() == image(sample("scatter-run1").read_bytes(), "elfimg")


def test_the_kernels_module_is_chosen():
    modules = [Module(cubin(f"k{n}", CODE + (n - 1) * 0x100000), b"built %d" % n) for n in range(3)]
    result = kernel(build([Device(contexts=[modules], grids=[Grid(module=1)])]))
    assert result.stdout == b"built 1" and b"nothing faulted" in result.stderr


def test_a_light_dump_gives_the_cubin_at_address_0(sample):
    dump = sample("scatter-run1").read_bytes()
    result = kernel(light(dump))
    assert b"only as loaded" in result.stderr
    assert result.stdout == image(dump, "elfimg") != image(dump, "relfimg")


@pytest.mark.needs("nvdisasm")
@pytest.mark.parametrize("name", sweep(["calls-debug", "calls-opt", "fault-assert"], 1))
def test_nvdisasm_lists_the_same_code_from_a_light_dump(sample, tmp_path, name):
    def listing(dump):
        (tmp_path / "k").write_bytes(kernel(dump).stdout)
        return subprocess.check_output(["nvdisasm", "-c", "-gi", tmp_path / "k"])

    dump = sample(name).read_bytes()
    assert listing(light(dump)) == listing(dump) != b""


@pytest.mark.parametrize("seed", sweep(range(40), 4))
def test_a_damaged_cubin_is_written_or_refused(sample, seed):
    dump = bytearray(light(sample("calls-debug").read_bytes()))
    loaded = image(bytes(dump), "relfimg")
    end, generator = dump.index(loaded) + len(loaded), random.Random(seed)
    for _ in range(30):
        dump[end - generator.randrange(1, 3000)] = generator.choice([0, 2, 4, 9, 0xff])
    result = confined("split", "-", "--kernel", "-o", "-", input=bytes(dump))
    assert len(result.stdout) == (0 if result.returncode else len(loaded))


@pytest.mark.parametrize("device, cause", [
    (Device(grids=[], sms=[]), b"no kernel was running"),
    (Device(contexts=[[Module(b"no ELF file")]]), b"none of the dump's cubins holds the kernel"),
])
def test_a_refusal_gives_its_reason(tmp_path, device, cause):
    result = run("split", "-", "--kernel", "-o", tmp_path / "k", input=build([device]), status=2)
    assert cause in result.stderr and not (tmp_path / "k").exists()


def test_a_cut_dump_gives_the_cubin_if_it_arrived(sample):
    dump = sample("scatter-run1").read_bytes()
    late, early = (run("split", "-", "--kernel", "-o", "-", input=dump[:size], status=2)
                   for size in (-100, len(dump) // 2))
    assert late.stdout == image(dump, "elfimg") and b"truncated" in late.stderr
    assert early.stdout == b"" and b"cannot be found: truncated" in early.stderr


@pytest.mark.parametrize("options", [[], ["--list"], ["-o", "k", "--only", "cubins"]])
def test_usage(options):
    assert b"--help" in run("split", "x", "--kernel", *options, status=2).stderr
