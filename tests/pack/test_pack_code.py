"""How packs and archives store code: apart from its tables, after its siblings, and relocated."""

import subprocess

import pytest

from support.archives import Archive
from support.dump_builder import Module
from support.memory_bound import run_within_bound
from support.pack_inputs import MIB, dump_of, flipped, noise, unpacked, write
from support.pack_reader import Reader
from support.template_code import instances
from support.tools import run
from support.training_dumps import gemm, kernels


@pytest.fixture
def archive(tmp_path):
    return Archive(tmp_path)


def pack(tmp_path, dump, *options):
    run("pack", "-f", write(tmp_path / "dump", dump), *options)
    assert unpacked(tmp_path / "dump.cudpack") == dump
    return tmp_path / "dump.cudpack"


def features(archive, name):
    return Reader(archive.path / f"{name}.cudref", archive.path).seen


def test_code_is_smaller_than_with_zstd_and_smaller_still_with_best(tmp_path):
    dump = dump_of(modules=(gemm(0, count=40),))
    theirs = len(subprocess.check_output(["zstd", "-3"], input=dump))
    fast = pack(tmp_path, dump).stat().st_size
    best = pack(tmp_path, dump, "--best").stat().st_size
    assert best < 0.9 * fast and fast < 0.7 * theirs
    assert len(run("pack", "--best", "-", "-o", "-", input=dump).stdout) < 0.9 * fast


def test_little_code_stays_in_one_plain_frame(tmp_path):
    assert "codec code" not in Reader(pack(tmp_path, dump_of(modules=(gemm(0),)))).seen


def test_symbols_are_read_without_the_code(tmp_path):
    module = gemm(0, count=40)
    reader = Reader(pack(tmp_path, dump_of(modules=(module,))))
    code = instances(1)[:64]
    (tables,) = [data for data in reader.frames.values() if b".symtab\0.rela" in data]
    assert code in module.relocated and code not in tables


@pytest.mark.parametrize("options", [[], ["--best"]])
def test_the_bytes_do_not_depend_on_the_threads(tmp_path, options):
    modules = [kernels(f"k{n}", instances(8, seed=n) + bytes(MIB // 2)) for n in range(6)]
    dump = dump_of(modules=tuple(modules))
    assert len({pack(tmp_path, dump, "-T", n, *options).read_bytes() for n in (1, 5)}) == 1


def test_a_cubin_of_several_frames(archive):
    code = instances(20) * 150
    for number in range(2):
        dump = dump_of(modules=(kernels("large", code + b"odd", number),))
        added = archive.add(str(number), dump)
        assert archive.read(str(number)) == dump
    assert len(code) > 8 * MIB and added < 3000


def test_a_new_kernel_is_coded_after_its_siblings(archive):
    archive.add("old", dump_of(modules=(gemm(0, count=30),)))
    code = instances(32)[-3200:]
    dumps = {name: dump_of(modules=(kernels(name, code, symbols=9),))
             for name in ("gemm_bf16_tile_64x64", "softmax_forward")}
    sibling, stranger = (archive.add(name, dump) for name, dump in dumps.items())
    assert sibling < stranger - 400
    (archive.path / "old.cudref").unlink()
    archive.gc()
    assert {name: archive.read(name) for name in dumps} == dumps


def test_a_module_that_was_built_again_is_coded_after_its_former_self(archive):
    code = instances(62)
    old, new = (dump_of(modules=(kernels("k", code[at:][:96_000]),)) for at in (0, 1600))
    first = archive.add("old", old)
    assert archive.add("new", new) < first / 3
    assert archive.read("new") == new


def test_moved_addresses_cost_almost_nothing(archive):
    def module(number):
        return kernels("k", instances(21), number, symbols=2000)

    archive.add("full", dump_of(modules=(module(0),)))
    unmoved, light = (dump_of(modules=(Module(module(n).relocated),)) for n in range(2))
    assert archive.add("light", light) < archive.add("unmoved", unmoved) + 200
    assert archive.read("light") == light
    assert "operation 3 with an addend" in features(archive, "light")


def test_copies_that_only_look_like_twins(archive):
    first, second = (kernels("k", noise(80_000, seed)) for seed in range(2))
    dump = dump_of(modules=(Module(first.relocated, second.unrelocated), second, first))
    archive.add("a", dump)
    assert archive.read("a") == dump


def test_a_damaged_sibling_is_passed_over(archive):
    archive.add("old", dump_of(modules=(gemm(0, count=30),)))
    (store,) = archive.store_files("code")
    archive.drop_parity()
    write(store, flipped(store.read_bytes(), store.stat().st_size // 2))
    archive.add("new", dump := dump_of(modules=(gemm(31),)))
    assert archive.read("new") == dump and archive.damaged() == ["old"]


@pytest.mark.slow
def test_the_best_method_stays_within_the_memory_bound(tmp_path):
    modules = [Module(kernels(f"k{n}", instances(2, seed=n) * 300).relocated) for n in range(20)]
    dump = write(tmp_path / "dump", dump_of(modules=tuple(modules)))
    run_within_bound(tmp_path, "pack", "-T", 64, "--best", dump, "-o", tmp_path / "pack")
    run_within_bound(tmp_path, "pack", "-T", 64, "-t", tmp_path / "pack")
