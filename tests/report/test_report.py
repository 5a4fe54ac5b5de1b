"""What people read of cudcore-triage: variants, folding, parameters, sizes and colour."""

import os
import pty
import re
import struct
import subprocess

import pytest

from support.cubins import cubin, faulting_warp
from support.dump_builder import CODE, Block, Device, Lane, Module, Region, Warp, build
from support.histories import lacking_an_arrival
from support.random_dumps import cubin as cubin_named
from support.tools import CORPUS, TESTDATA, command, lines, run, validate

HEAP = 0x7f2000000000
MARKDOWN_SIZE = 60000


def text(*arguments, **options):
    report = run("triage", *arguments, **options).stdout.decode()
    assert max(map(len, report.splitlines())) <= 160
    return report


def markdown(*arguments, **options):
    return run("triage", "--format", "markdown", *arguments, **options).stdout.decode()


def entries(*arguments, **options):
    found = lines("triage", "--json", *arguments, **options)
    validate("triage", *found)
    return found


def fact(report, label):
    """The lines of the first fact with this label."""
    found = re.search(rf"(?m)^    {label} +(.*(\n {{15}}.*)*)", report)
    return [line.strip() for line in found[1].splitlines()] if found else []


def variants(entry):
    return [[os.path.basename(path) for path in variant["dumps"]] for variant in entry["variants"]]


def label(dump, path, **labels):
    options = [word for pair in labels.items() for word in ("--label", "%s=%s" % pair)]
    run("pack", "-", "-o", path, *options, input=dump)


def crash_in(symbol):
    warp = Warp(lanes=[Lane(exception=14)], error_pc=CODE + 0x20)
    return build([Device(contexts=[[Module(cubin_named(symbol, CODE))]],
                         sms=[[Block(warps=[warp])]])])


@pytest.fixture(scope="module")
def mistake(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    subprocess.run(["tar", "-xf", TESTDATA / "mistakes.tar.zst", "-C", folder], check=True)
    return lambda name: folder / "mistakes" / f"{name}.cudref"


def test_the_most_informative_dump_is_shown(sample, tmp_path):
    (tmp_path / "a-cut").write_bytes(sample("scatter-run1").read_bytes()[:-100])
    (tmp_path / "b-light").symlink_to(sample("scatter-light"))
    (tmp_path / "c-bare").symlink_to(sample("scatter-bare"))
    (tmp_path / "d-full").symlink_to(sample("scatter-run2"))
    (entry,) = entries(tmp_path)
    (variant,) = entry["variants"]
    assert (variant["count"], variant["summary"]["dump"]) == (4, str(tmp_path / "d-full"))
    assert entry["summary"]["dump"] == entry["dumps"][0] == str(tmp_path / "a-cut")
    assert fact(text(tmp_path), "shown")[0].endswith("d-full")


@pytest.mark.parametrize("names", [("advect", "advect.light", "advect-debug"),
                                   ("null-call", "null-call.light")])
def test_other_builds_and_light_dumps_are_no_variants(mistake, names):
    (entry,) = entries(*map(mistake, names))
    assert [variant["count"] for variant in entry["variants"]] == [len(names)]


def test_a_dump_that_fits_several_variants_joins_none(sample, tmp_path):
    other = tmp_path / "other"
    other.write_bytes(lacking_an_arrival(sample("stall-bytes")))
    (entry,) = entries(*map(sample, ["stall-bytes-light", "stall-bytes"]), other)
    other.unlink()
    assert [variant["undecided"] for variant in entry["variants"]] == [False, False, True]
    (entry,) = entries(*map(sample, ["stall-bytes-light", "stall-bytes"]))
    assert len(entry["variants"]) == 1
    for name in "train.py", "eval.py", "":
        label(crash_in("gather"), tmp_path / (name or "unlabelled"), command=name)
    (entry,) = entries(tmp_path)
    assert variants(entry) == [["eval.py"], ["train.py"], ["unlabelled"]]


def test_only_the_telling_words_of_a_large_struct_are_shown():
    code = cubin()
    host_stack, message = 0x7ffd12345678, b"the index is out of range"
    words = struct.pack("<4Q", 3, host_stack, HEAP + 256, 0) + message
    param = struct.pack("<Q", HEAP) + words.ljust(8192, b"\0")
    device = code.device("large", [faulting_warp(code.matching("large", "STG")[0], [0])], param)
    dump = build([device], [Region(HEAP, bytes(4096))])
    shown = fact(text("-", input=dump), "parameters")
    assert ", ".join(shown) == (
        "int *param:0 = 0x00007f2000000000, param:1@16 = 0x00007f2000000100, "
        'param:1@32 = "the index is out of range", int param:2 = 0')
    assert f"{host_stack:x}" in text("-", "--full", input=dump)


def test_parameters_are_shown_for_what_they_are(mistake):
    members, numbers, rows, _, remark = fact(text(mistake("advect")), "parameters")
    assert (members, rows) == ("param:0@0 = 0x00007f978fe00000",
                               "const long long *param:1 = 0x00007f978fe08000")
    assert numbers.startswith("param:0@8 = 64, param:0@12 = 48, param:0@16 = 0.25, ")
    assert remark == "(values without a type are guessed)"
    assert fact(text(mistake("host-pointer")), "parameters") == [
        "const float *param:0 = 0x000055f1e4bca640, in no memory that the dump holds",
        "float *param:1 = 0x00007f7157e04000"]
    assert fact(text(mistake("advect-debug")), "parameters")[0].startswith(
        "Field field = {cells = 0x00007f8687e00000, width = 64")


def test_without_memory_the_hosts_leftovers_are_not_shown_as_pointers():
    code = cubin()
    param = struct.pack("<5Q", HEAP, 0x7ffd78b7cc00, 0x400000000100, HEAP + 256, 0)
    device = code.device("large", [faulting_warp(code.matching("large", "STG")[0], [0])],
                         param.ljust(8200, b"\0"))
    shown = " ".join(fact(text("-", input=build([device], [], 580, 0xe)), "parameters"))
    assert re.findall(r"param:1@\d+", shown) == ["param:1@16"]


def test_variables_are_shown_for_a_single_dump(sample):
    one, other = sample("calls-debug"), sample("cluster")
    assert fact(text(one), "locals")[0] == "in solver::load: p = 0x0000000000001000, i = 5"
    assert not fact(text(one, other), "locals") and fact(text(one, other, "--full"), "locals")


def test_notes_are_in_the_report():
    code = cubin("kernels-debug")
    image = bytearray(code.image)
    image[code.extent(".debug_info").start + 4] = 5
    warp = faulting_warp(code.matching("typed", r"ST\.E")[0], [0])
    dump = build([code.device("typed", [warp], image=image)])
    (note,) = entries("-", input=dump)[0]["notes"]
    assert "DWARF 5 is not supported" in note
    assert " ".join(fact(text("-", input=dump), "note")) == note


def test_full_holds_for_a_job_too(tmp_path):
    for rank in range(5):
        label(crash_in("_ZN2at6native4fillIfEEvPT_"), tmp_path / f"rank{rank}", rank=rank)
    assert "rank4" not in text("--job", tmp_path)
    report = text("--job", "--full", tmp_path)
    assert "rank4" in report and fact(report, "kernel") == ["at::native::fill<float>"]


def test_long_names_and_labels_are_cut_or_wrapped(tmp_path):
    name = "k" + "é\x1b" * 300
    label(crash_in(name), tmp_path / ("p" * 200), test="t\x01" * 100)
    assert len(text(tmp_path).splitlines()) < 30
    assert "".join(fact(text(tmp_path, "--full"), "kernel")) == name.replace("\x1b", "\\x1b")
    assert len(text(tmp_path, "--brief").splitlines()) == 3


def test_markdown_keeps_its_size(tmp_path):
    for number in range(150):
        (tmp_path / f"{number:03}").write_bytes(crash_in(f"k{number}|" + "_" * 55))
        (tmp_path / f"{number:03}.nvcudmp").touch()
    report = markdown(tmp_path, status=2)
    shown = report.count("<details>")
    assert MARKDOWN_SIZE * 0.9 < len(report.encode()) <= MARKDOWN_SIZE
    assert shown == report.count("</details>") and f"no room for: {150 - shown}." in report
    assert markdown(tmp_path, "--full", status=2).count("<details>") == 150
    assert "<details>" not in markdown(tmp_path, "--brief", status=2)


def test_markdown_keeps_its_size_with_many_jobs(tmp_path):
    for number in range(64):
        label(crash_in(f"k{number}|" + "_" * 55), tmp_path / ("_" * 200 + str(number)),
              job="_" * 99 + str(number % 8), rank=number, host="_" * 99)
    report = markdown(tmp_path)
    assert len(report.encode()) <= MARKDOWN_SIZE and "no room for more of the jobs" in report


@pytest.mark.parametrize("environment, coloured", [
    ({}, True), ({"NO_COLOR": ""}, True), ({"NO_COLOR": "1"}, False), ({"TERM": "dumb"}, False)])
def test_colour_on_a_terminal(sample, environment, coloured):
    reader, writer = pty.openpty()
    variables = {key: value for key, value in os.environ.items() if key != "NO_COLOR"}
    with open(reader, "rb", buffering=0) as screen:
        with open(writer, "wb") as terminal:
            subprocess.run(command("triage", sample("scatter-run1")), stdout=terminal, check=True,
                           env={**variables, "TERM": "xterm", **environment})
        shown = b""
        while b"    dump " not in shown:
            shown += screen.read(4096)
    assert (b"\x1b[" in shown) == coloured
    plain = re.sub(r"\x1b\[[\d;]*m|\r", "", shown.decode())
    assert text(sample("scatter-run1")).startswith(plain.partition("    dump ")[0])


@pytest.mark.needs("corpus")
def test_the_wild_archive_reads_well():
    wild = CORPUS / "wild"
    report = text(wild)
    assert ".light" not in "".join(re.findall(r"(?m)^    shown .*", report))
    assert 'param:1@0 = "probability tensor contains either' in report
    # The report names its dumps, so its size must not depend on where the corpus lies.
    assert "no room" not in markdown("wild", cwd=CORPUS)
    cutlass = text(wild / "cutlass-tma.cudref")
    assert len(cutlass.splitlines()) <= 40
    assert fact(cutlass, "stack")[1] == "... 10 frames in library code"
    assert len(fact(cutlass, "parameters")) <= 6


@pytest.mark.needs("corpus")
def test_any_one_report_fits_forty_lines():
    options = "--source", CORPUS / "src", "--source", TESTDATA / "src"
    heights = {dump.name: len(text(dump, *options, status=None).splitlines())
               for dump in (CORPUS / "wild").glob("*.cudref") if ".light" not in dump.name}
    assert {name: height for name, height in heights.items() if height > 40} == {}


def test_lanes_and_tensor_maps_are_in_the_text(mistake):
    assert fact(text(mistake("advect")), "lanes") == [
        "19 (bad): 0x83978fe0004c; 0-18, 20-31 (good): 0x7f978fe00000 to 0x7f978fe0007c"]
    assert fact(text(mistake("host-pointer")), "lanes")[0].endswith(", 4 apart")
    every_lane = " ".join(fact(text(mistake("advect"), "--full"), "lanes"))
    assert re.findall(r"(\d+): 0x", every_lane) == [str(lane) for lane in range(32)]
    assert fact(text(mistake("descriptor-short")), "tensor map") == [
        "dims (64,512), strides in bytes (2,128), box (64,64); the innermost comes first"]


@pytest.mark.needs("nvdisasm")
def test_full_gives_each_steps_instructions_and_a_command_for_the_kernel(mistake, tmp_path):
    report = text(mistake("advect-debug"), "--full")
    (line,) = fact(report, "code")
    script = line.replace("cudcore-split DUMP", '"$0" "$1"')
    listing = subprocess.run(["sh", "-c", script, *command("split", mistake("advect-debug"))],
                             cwd=tmp_path, check=True, text=True, capture_output=True).stdout
    assert len(re.findall(r"(?m)^\.text\.", listing)) == 2
    instructions = re.findall(r"(?m)^ +\+0x(\w+)  (\S+)", report)
    assert len(instructions) > 6
    assert all(re.search(rf"/\*{offset}\*/ +{re.escape(name)} ", listing)
               for offset, name in instructions)


def test_a_brief_reason_names_the_table_of_indexes_and_not_what_they_index(mistake):
    assert "- bad index from param:2\n" in text("--brief", mistake("paged-table.light"))
