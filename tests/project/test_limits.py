"""Past a limit there is a quick refusal, and below it the work stays in proportion."""

import re
import resource
import struct
import subprocess

import pytest

from support.dump_builder import (CODE, HEADER, TYPES, Block, Device, Lane, Module, Region, Section,
                                  Warp, assemble, build, build_sections, disassemble, find,
                                  patch_header)
from support.random_dumps import cubin
from support.tools import ROOT, confined, lines, run


def crash(module=None, **lane):
    warp = Warp(lanes=[Lane(exception=14, **lane)], error_pc=CODE)
    return Device(contexts=[[module or Module()]], sms=[[Block(warps=[warp])]])


def test_every_limit_is_documented():
    names = re.findall(r"#define (\w+)", (ROOT / "lib/base/limits.h").read_text())
    page = (ROOT / "doc/limits.md").read_text()
    assert names and [name for name in names if f"`{name}`" not in page] == []


def test_too_many_sections():
    dump = patch_header(build(), 0, size=2**25 + 1)
    result = confined("json", "-", input=dump[:60] + bytes(2) + dump[62:])
    assert result.returncode == 2 and b"the limit is 33554432" in result.stderr


@pytest.mark.parametrize("depth, status", [(65536, "ok"), (65537, "damaged")])
def test_call_depth(depth, status):
    dump = build([crash(returns=[CODE + 0x20] * depth)])
    (summary,) = lines("json", "--summary", "-", input=dump, status=None)
    assert summary["status"] == status
    assert len(summary["frames"]) == (depth if status == "ok" else 1)


def test_a_symbol_that_demangles_to_terabytes_stays_mangled():
    pairs = "".join(f"S_IS{n}_S{n}_E" for n in "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ")
    symbol = f"_Z1fI1AIiiE{pairs.replace('S_I', 'S0_I')}Evv"
    result = confined("json", "--summary", "-", input=build([crash(Module(cubin(symbol, CODE)))]))
    assert f'"kernel":"{symbol}"'.encode() in result.stdout


@pytest.mark.parametrize("symbol", [
    "_Z1fI" + "P" * 16000 + "iEvv",
    "_Z1fI" + "1aI" * 4000 + "i" + "E" * 4000 + "Evv",
    "_ZZ1fIiEv" + "1aI" + ("1aI" + "RT_1aIiE" * 40 + "E") * 40 + "EE1x",
], ids=["pointers", "templates", "references"])
@pytest.mark.parametrize("stack", [512 << 10, 8 << 20])
def test_no_symbol_overflows_the_stack(symbol, stack):
    def limit_stack():
        resource.setrlimit(resource.RLIMIT_STACK, (stack, stack))

    dump = build([crash(Module(cubin(symbol, CODE)))])
    (summary,) = lines("json", "--summary", "-", input=dump, preexec_fn=limit_stack)
    assert summary["kernel"] == symbol


def test_variables_past_the_limit_are_not_passed_over_in_silence():
    symbols = struct.pack("<IBBHQQ", 1, 0x11, 0, 1, 0x10000, 4) * 2100
    image = assemble([Section(), Section(".nv.global", 1, bytes(4)),
                      Section(".symtab", 2, bytes(24) + symbols, link=3, entsize=24),
                      Section(".strtab", TYPES["strtab"], b"\0" + b"v" * 16000 + b"\0"),
                      Section(".shstrtab", TYPES["strtab"])])
    dump = build([crash(Module(image))], [Region(0x10000, bytes(4))])
    assert b"limit of 32 MiB" in run("mem", "-", "--where", "0x10000", input=dump, status=2).stderr


def test_many_sections_that_claim_the_same_bytes(tmp_path):
    sections = build_sections(regions=[Region(0x10000, b"\1" * (4 << 20))])
    extra = [Section("", TYPES["global"], address=(n + 1) << 32) for n in range(20000)]
    dump = bytearray(assemble(sections[:-1] + extra + sections[-1:]))
    for index in range(len(sections) - 1, len(sections) - 1 + len(extra)):
        at = struct.unpack_from("<Q", dump, 40)[0] + HEADER.size * index
        struct.pack_into("<QQ", dump, at + 24, 64, 4 << 20)
    path = tmp_path / "dump"
    path.write_bytes(dump)
    assert b"many others claim" in confined("split", path, "-o", tmp_path / "split").stderr
    assert sum(file.stat().st_size for file in tmp_path.glob("split/**/*.bin")) <= 3 * len(dump)
    confined("diff", path, path)
    confined("strip", path, "--drop", "local", "-o", tmp_path / "stripped")
    assert confined("pack", path).returncode == 0


@pytest.mark.slow
def test_a_stream_that_runs_on_and_on():
    def zstd(data):
        return subprocess.run(["zstd"], input=data, stdout=subprocess.PIPE, check=True).stdout

    result = confined("json", "-", input=zstd(build()) + zstd(bytes(16 << 20)) * 65536)
    assert result.returncode == 2 and b"runs past its limit" in result.stderr


def test_a_cut_dump_full_of_device_rows():
    sections = disassemble(build())
    row = sections[find(sections, "devtbl")[0]].data
    dump = build(regions=[Region(0x10000, (row + b"\xff" * 8) * 5000 + row * 5000 + bytes(999))])
    assert b"truncated" in confined("json", "-", input=dump[:dump.rindex(row)]).stderr
