"""A script written against a release keeps working: a later one may add, but not rename or remove.

testdata/release* holds what each release's own tools gave. A failure here is never mended there.
"""

import json
import re

import pytest

from support import interface
from support.interface import RELEASES, frozen_statuses


def frozen(release, name):
    return json.loads((release.folder / f"{name}.json").read_text())


def each_frozen(name, is_slow=lambda number, key: False):
    """Parametrizes a test over the members of that file in every release."""
    return pytest.mark.parametrize("release, name, then", [
        pytest.param(release, key, value, id=f"{number}-{key}",
                     marks=[pytest.mark.slow] if is_slow(number, key) else [])
        for number, release in RELEASES.items() for key, value in frozen(release, name).items()])


def without_null(types):
    return set(types) - {"null"}


@each_frozen("options")
def test_options_stay(release, name, then):
    today = interface.options(name)
    long_forms = [option.split(", ")[-1] for option in today]
    assert [option for option in then if option not in today + long_forms] == []


@pytest.mark.parametrize("number, status, line", [
    (number, *pair) for number, release in RELEASES.items() for pair in frozen_statuses(release)])
def test_exit_statuses_stay(number, status, line):
    result = interface.shell(RELEASES[number], line)
    assert result.returncode == int(status), result.stderr


@each_frozen("options")
def test_every_option_is_in_a_command_line_that_works(release, name, then):
    working = [line for any_release in RELEASES.values()
               for status, line in frozen_statuses(any_release) if status != "2"]
    commands = re.findall(rf"cudcore-{name} ([^|&;]*)", ";".join(working))
    words = set(re.split("[ =]", " ".join(commands)))
    assert [option for option in then if words.isdisjoint(option.rstrip("=").split(", "))] == []


@each_frozen("outputs", is_slow=lambda number, key: number == "1.0" or key in ("diff", "mem-where"))
def test_keys_stay_and_keep_their_types(release, name, then):
    today = interface.output_shape(release, name)
    for path, types in then.items():
        assert path in today
        if without_null(types):  # else it was always null, and may have been filled in
            assert without_null(today[path]) == without_null(types), path


@each_frozen("schemas")
def test_schemas_keep_their_keys_types_and_values(release, name, then):
    today = interface.schema_shape(name)
    for path, allowed in then.items():
        assert without_null(allowed) <= set(today.get(path, [])) and path in today, path
        added = without_null(today[path]) - set(allowed)
        assert all(value.startswith("=") for value in added), path


@pytest.mark.parametrize("release", RELEASES.values(), ids=RELEASES)
def test_signatures_sites_and_families_stay(release):
    today = interface.signatures(release)
    for dump, values in frozen(release, "signatures").items():
        assert [then or now for then, now in zip(values, today[dump])] == today[dump], dump
