"""configure refuses a libdwarf that the code cannot use, rather than leave it to the compiler."""

import re
import subprocess

import pytest

from support.tools import BUILD, ROOT

pytestmark = pytest.mark.slow

REAL = "#include_next <libdwarf.h>\n"


def setting(name):
    return re.search(f"^{name} = ?(.*)$", (BUILD / "Makefile").read_text(), re.MULTILINE)[1]


def configure(folder, header):
    """Runs it with this build's libdwarf, behind a header of our own."""
    for name in "configure", "build-aux", "lib":
        (folder / name).symlink_to(ROOT / name)
    (folder / "include").mkdir()
    (folder / "include/libdwarf.h").write_text(header)
    return subprocess.run(
        ["./configure", "--quiet", "--no-create", f"LIBDWARF_LIBS={setting('LIBDWARF_LIBS')}",
         f"LIBDWARF_CFLAGS=-I{folder}/include {setting('LIBDWARF_CFLAGS')}"],
        cwd=folder, capture_output=True, text=True)


def test_the_real_library_is_accepted(tmp_path):
    result = configure(tmp_path, REAL)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("header", [
    pytest.param("#define dwarf_dealloc_die absent\n" + REAL, id="a call is missing"),
    pytest.param(REAL + "#define Dwarf_Half int\n#define Dwarf_Unsigned int\n",
                 id="callbacks have other types"),
])
def test_an_unusable_library_is_refused(tmp_path, header):
    result = configure(tmp_path, header)
    assert result.returncode == 1
    assert "this libdwarf cannot be used" in result.stderr and "0.7.0" in result.stderr
