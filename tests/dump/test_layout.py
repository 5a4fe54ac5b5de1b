"""--layout."""

import json

import pytest

from support.dump_builder import build
from support.tools import ROOT, run, table


def built_in():
    return json.loads((ROOT / "schemas/layout.json").read_text())


def layout_with(tmp_path, field, encoding="utf-8", newline="\n", table="lntbl"):
    layout = built_in()
    layout["tables"][table]["fields"].append(field)
    with open(tmp_path / "layout.json", "w", encoding=encoding, newline=newline) as out:
        out.write(json.dumps(layout, indent=2) + "\n\n")
    return tmp_path / "layout.json"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_field_added_to_the_layout_shows(tmp_path, encoding):
    layout = layout_with(tmp_path, {"name": "novel", "offset": 64, "type": "i16"}, encoding, "\r\n")
    lane = table("lanes", "--layout", layout, "-", input=build(driver=999))[0]
    assert (lane["novel"], lane["extra"]) == (0xEEEE - 0x10000, "ee" * 14)
    assert table("lanes", "--layout", layout, "-", input=build())[0]["novel"] is None
    schema = json.loads(run("json", "--layout", layout, "--schema", "lanes").stdout)
    assert "novel" in schema["required"]


@pytest.mark.parametrize("field, cause", [
    ({"name": "x", "offset": 600, "type": "u32"}, b'"offset" must'),
    ({"name": "x", "offset": 0, "type": "float"}, b'"type" must'),
    ({"name": 'a"b', "offset": 0, "type": "u32"}, b'"name" must'),
    ({"name": "pc", "offset": 0, "type": "u32"}, b"used twice"),
    ({"name": "x", "offset": 0, "type": "u32", "enum": "none"}, b'"enum" needs'),
])
def test_a_bad_layout_is_explained(sample, tmp_path, field, cause):
    result = run("json", "--layout", layout_with(tmp_path, field), sample("hang-idle"), status=2)
    assert cause in result.stderr and b"table lntbl" in result.stderr and not result.stdout


def test_a_syntax_error_in_a_layout_names_its_line(sample, tmp_path):
    (tmp_path / "layout").write_text('\n{\n"layout": 1,\noops}')
    result = run("json", "--layout", tmp_path / "layout", sample("hang-idle"), status=2)
    assert b"line 4" in result.stderr


def layout_retyped(tmp_path, table, name, type):
    layout = built_in()
    (field,) = (f for f in layout["tables"][table]["fields"] if f["name"] == name)
    field["type"] = type
    (tmp_path / "layout.json").write_text(json.dumps(layout))
    return tmp_path / "layout.json"


@pytest.mark.parametrize("name, field, type, needed", [
    ("meta", "flags", "triple", "u8 to u64"),
    ("lntbl", "pc", "string", "address"),
    ("lntbl", "thread", "u32", "triple"),
    ("devtbl", "name", "u64", "string"),
])
def test_a_field_that_the_tools_rely_on_keeps_its_type(tmp_path, name, field, type, needed):
    layout = layout_retyped(tmp_path, name, field, type)
    result = run("strip", "--layout", layout, "-", "--drop", "local", "-o", "-", input=build(),
                 status=2)
    assert f'"{field}" to have the type {needed}'.encode() in result.stderr and not result.stdout


def test_an_integer_may_change_its_width(tmp_path):
    layout = layout_retyped(tmp_path, "smtbl", "sm", "u64")
    assert [row["sm"] for row in table("sms", "--layout", layout, "-", input=build())] == [0, 1]


@pytest.mark.parametrize("name, flat, nested", [
    ("devtbl", "devices", "device"), ("ctxtbl", "contexts", "context"), ("modtbl", "modules", None),
    ("gridtbl", "grids", "grid"), ("cbankstbl", "constbanks", None), ("smtbl", "sms", "sm"),
    ("ctatbl", "blocks", "block"), ("wptbl", "warps", "warp"), ("lntbl", "lanes", "lane"),
    ("bt", "backtraces", None),
])
def test_no_field_may_repeat_a_key_of_its_rows(tmp_path, name, flat, nested):
    keys = set(json.loads(run("json", "--schema", flat).stdout)["properties"])
    if nested:
        keys |= set(json.loads(run("json", "--schema", "tree").stdout)["$defs"][nested]["required"])
    for key in keys - {field["name"] for field in built_in()["tables"][name]["fields"]}:
        layout = layout_with(tmp_path, {"name": key, "offset": 0, "type": "u8"}, table=name)
        result = run("json", "--layout", layout, "-", input=build(), status=2)
        assert f"({key}): the tools give these rows a key".encode() in result.stderr
