"""Parameters by their true types, the elements that they point to, and their roles in libraries."""

import json
import re
import subprocess

import pytest

from support.cubins import cubin, summarise
from support.dump_builder import Region, build
from support.launch_dumps import BUFFER, launch
from support.planted_dumps import Circumstances, compiled, dump_of, error_pcs
from support.planted_mistakes import FREED, PLANTED
from support.tools import ROOT, TESTDATA, WILD, lines, run

# Which argument each program of the corpus spoils. The other dumps' kernels have no rule.
ROLES = {"adam-freed": "grad", "add-freed": "input 2", "cutlass-async": "B", "cutlass-tma": "B",
         "efficient-short": "k", "flash-short": "k", "graph-freed": "input 2",
         "layernorm-freed": "weight", "output-freed": "output", "storage-resized": "input 2",
         "sum-short": "input"}


@pytest.fixture(scope="module")
def mistake(tmp_path_factory):
    folder = tmp_path_factory.mktemp("parameters")
    subprocess.run(["tar", "-xf", TESTDATA / "mistakes.tar.zst", "-C", folder], check=True)
    return lambda name: folder / "mistakes" / f"{name}.cudref"


def summary(path):
    return lines("json", "--summary", path)[0]


def values(*arguments):
    return lines("mem", *arguments, "--json")[0]


@pytest.mark.parametrize("name, types", [
    ("advect", ["Field", "const long long *", "float *"]),
    ("vector-misaligned", ["const float *", "float4 *", "int"]),
    ("int32-overflow.light", ["pointer", "pointer", "32-bit integer", "pointer", "pointer"]),
    ("descriptor-short", [None, *["32-bit integer"] * 2, *["64-bit integer"] * 2,
                          *["pointer"] * 3])])
def test_types_come_from_the_symbol_or_the_ptx(mistake, name, types):
    assert [param["type"] for param in summary(mistake(name))["params"]] == types


def test_a_stride_is_no_float_and_tritons_pointers_are_marked(mistake):
    report = run("triage", mistake("int32-overflow.light")).stdout.decode()
    assert "param:2 = 1073741824" in report and "guessed" not in report
    assert re.findall(r"(\S+) \(added by Triton\)", report) == ["param:3", "param:4"]


def test_without_a_type_the_kernels_use_of_a_word_decides(mistake):
    dump = run("pack", "-d", mistake("int32-overflow.light"), "-o", "-").stdout
    report = run("triage", "-", input=dump.replace(b"_ptx_txt", b"_renamed")).stdout.decode()
    assert "param:2 = 1073741824" in report and "(values without a type are guessed)" in report


@pytest.mark.parametrize("name, element", [("advect", "param:1[19]"),
                                           ("advect-debug", "param:rows[19]")])
def test_an_element_is_a_location_with_its_type(mistake, name, element):
    assert summary(mistake(name))["cause"]["inputs"][0]["element"] == element
    assert values(mistake(name), element, "--count", 1) == [17179869184]
    assert values(mistake(name), element[:-4], "--count", 20)[19] == 17179869184
    assert values(mistake(name), element, "--type", "u32", "--count", 2) == [0, 4]
    assert len(run("mem", mistake(name), element, "--format", "raw", "--count", 3).stdout) == 3


def test_a_pointer_of_unknown_type_has_no_elements(mistake):
    dump = mistake("paged-table")
    assert summary(dump)["cause"]["inputs"][0]["element"] is None
    assert b"size of an element is unknown" in run("mem", dump, "param:2[43]", status=2).stderr
    assert values(dump, "param:2[43]", "--type", "i32", "--count", 1) == [0x7f7f7f7f]
    wraps = run("mem", dump, f"param:2[{2**62 + 43}]", "--type", "i32", status=2)
    assert b"outside the address space" in wraps.stderr
    assert b"members need a -G build" in run("mem", dump, "param:2->next", status=2).stderr


def test_an_element_of_a_member(mistake):
    dump = mistake("advect-debug")
    assert (values(dump, "param:field.cells[70]", "--count", 2) ==
            values(dump, "param:0@0+280", "--type", "f32", "--count", 2))
    for path, message in [("[x]", b"no index"), ("[1]->y", b"is no pointer"), ("->y", b"has no")]:
        assert message in run("mem", dump, "param:rows" + path, status=2).stderr


def test_members_are_followed_through_pointers(tmp_path):
    planted = PLANTED["mistakes"]["walk"]
    at = error_pcs(compiled("mistakes", "sm_80-debug"), planted)[-1]
    (tmp_path / "dump").write_bytes(dump_of(planted, "sm_80-debug", at, Circumstances()))
    elements = [given["element"] for given in summary(tmp_path / "dump")["cause"]["inputs"]]
    assert elements == ["param:nodes[36].next->next", "param:nodes[36].next"]
    assert int(values(tmp_path / "dump", elements[0], "--count", 1)[0], 16) == FREED
    run("mem", tmp_path / "dump", elements[0] + "->value", status=1)


def test_every_rule_names_its_source():
    for rule in json.loads((ROOT / "schemas" / "roles.json").read_text())["rules"]:
        assert rule["source"] and ("params" in rule) != ({"param", "at"} <= set(rule))


@pytest.mark.parametrize("lists, size, tensors, role", [
    ("18TensorListMetadataILi2", 24200, 448, "input 2"),
    ("32FusedOptimizerTensorListMetadataILi4", 25544, 252, "grad"),
    ("32FusedOptimizerTensorListMetadataILi5", 25208, 210, "grad")])
def test_roles_in_parameters_of_more_than_4_kib(lists, size, tensors, role):
    code, kernel = cubin("roles-sm_90"), f"multi_tensor_apply_kernelINS0_{lists}"
    words = [BUFFER] * (size // 8 + 2)
    words[tensors + 200] = 0
    device = launch(code, kernel, words, code.matching(kernel, "LDG")[0], blocks=201,
                    block=(200, 0, 0))
    base = summarise([device])["cause"]["base"]
    assert (base["location"], base["role"]) == (f"param:0@{8 * (tensors + 200)}", role)
    # Only the first slot of a list is sure to be filled.
    report = run("triage", "-", input=build([device], [Region(BUFFER, bytes(64))])).stdout.decode()
    shown = {int(at) for at in re.findall(r"param:0@(\d+) (?:\([\w ]+\) )?= 0x", report)}
    assert {0, 8 * tensors} <= shown and all(at % (8 * tensors) == 0 for at in shown)


@pytest.mark.needs("corpus")
def test_no_role_of_the_corpus_is_wrong():
    roles = {found["dump"].split("/")[-1]: found["cause"]["base"]["role"]
             for found in lines("json", "--summary", WILD, status=None)
             if found["cause"] and found["cause"]["base"]}
    assert set(ROLES) <= {name.split(".")[0] for name in roles}
    assert roles == {name: ROLES.get(name.split(".")[0]) for name in roles}
