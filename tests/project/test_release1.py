"""A script written against release 1 keeps working: a release may add, but not rename or remove.

testdata/release1 holds what release 1's own tools gave. A failure here is never mended there.
"""

import json
import re

import pytest

from support import interface
from support.interface import FROZEN, frozen_statuses


def frozen(name):
    return json.loads((FROZEN / f"{name}.json").read_text())


def without_null(types):
    return set(types) - {"null"}


@pytest.mark.parametrize("tool, options", frozen("options").items(), ids=frozen("options"))
def test_options_stay(tool, options):
    today = interface.options(tool)
    long_forms = [option.split(", ")[-1] for option in today]
    assert [option for option in options if option not in today + long_forms] == []


@pytest.mark.parametrize("status, line", frozen_statuses())
def test_exit_statuses_stay(status, line):
    result = interface.shell(line)
    assert result.returncode == int(status), result.stderr


@pytest.mark.parametrize("tool, options", frozen("options").items(), ids=frozen("options"))
def test_every_option_is_in_a_command_line_that_works(tool, options):
    working = [line for status, line in frozen_statuses() if status != "2"]
    commands = re.findall(rf"cudcore-{tool} ([^|&;]*)", ";".join(working))
    words = set(re.split("[ =]", " ".join(commands)))
    assert [option for option in options if words.isdisjoint(option.rstrip("=").split(", "))] == []


@pytest.mark.parametrize("name", frozen("outputs"))
def test_keys_stay_and_keep_their_types(name):
    today = interface.output_shape(name)
    for path, types in frozen("outputs")[name].items():
        assert path in today
        if without_null(types):  # else it was always null, and may have been filled in
            assert without_null(today[path]) == without_null(types), path


@pytest.mark.parametrize("name", frozen("schemas"))
def test_schemas_keep_their_keys_types_and_values(name):
    today = interface.schema_shape(name)
    for path, allowed in frozen("schemas")[name].items():
        assert without_null(allowed) <= set(today.get(path, [])) and path in today, path
        added = without_null(today[path]) - set(allowed)
        assert all(value.startswith("=") for value in added), path


def test_signatures_and_sites_stay():
    today = interface.signatures()
    for dump, (signature, site) in frozen("signatures").items():
        assert today[dump][0] == signature, dump
        assert site is None or today[dump][1] == site, dump
