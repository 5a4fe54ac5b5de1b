"""Observes what scripts rely on: options, exit statuses, JSON keys, schemas and signatures.

test_released_interface.py compares this with what each release gave. As a program, this records
that in testdata/:

    CUDCORE_BUILD=a/build/of/1.1 PYTHONPATH=tests python3 -m support.interface 1.1
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from support.tools import BUILD, TESTDATA, lines, run

SAMPLES = """calls-debug calls-opt cluster fault-assert fault-misaligned fault-recurse fault-shared
    fault-trap hang-idle hang-stuck scatter-bare scatter-changed scatter-light scatter-run1
    scatter-run2""".split()
TOOLS = "diff json mem pack split strip triage".split()
TABLES = """backtraces blocks constbanks contexts devices frames grids lanes modules params regions
    sections sms stacks warps""".split()
SCHEMAS = [*TABLES, *"""diff mem mem-stats mem-where pack-list split-manifest split-sections summary
    tree triage""".split()]
TYPE_NAMES = {type(None): "null", bool: "boolean", int: "number", float: "number", str: "string",
              list: "array", dict: "object"}

# Shell commands that between them fill every key of each kind of JSON.
EACH = "for dump in *.dump; do {}; done"
OUTPUTS = {
    "tree": EACH.format("cudcore-json $dump"),
    "summary": "cudcore-json --summary *.dump text",
    **{table: f"cudcore-json --table {table} *.dump" for table in TABLES},
    "triage": "cudcore-triage --json *.dump; cudcore-triage --json --known known.jsonl *.dump",
    "diff": EACH.format("cudcore-diff --json --all scatter-run1.dump $dump"),
    "mem": "for t in u32 x32 f32; do cudcore-mem --json scatter-run1.dump param:1 -t $t; done",
    "mem-stats": "cudcore-mem --json scatter-run1.dump param:1 --type f32 --count 8 --stats",
    "mem-where": EACH.format(
        "for place in param:0 param:1 shared:0 const:0:0"
        " $(cudcore-json --summary $dump | jq -r .pc)"
        " $(cudcore-json --table regions $dump | jq -r .address | tail -n 3);"
        " do cudcore-mem --json --where $dump $place; done"),
    "pack-list": "cudcore-pack -l --json *.dump split frozen/*.cudpack frozen/archive",
    "split-manifest": "cudcore-split calls-opt.dump -o out --swap 4; jq -c . out/manifest.json",
    "split-sections": "cudcore-split calls-opt.dump -o out --swap 4; cat out/sections.jsonl",
}

ADDED_TABLES = ["buffers", "locals", "waits"]
WITH_BUFFERS = "--buffers scatter.buffers scatter-run1.dump"
ADDED_OUTPUTS = {
    "buffers": f"cudcore-json --table buffers {WITH_BUFFERS}",
    "locals": "cudcore-json --table locals calls-debug.dump",
    "waits": "cudcore-json --table waits *.dump",
    "summary-with-buffers": f"cudcore-json --summary {WITH_BUFFERS}",
    "mem-scan": f"cudcore-mem --json --scan {WITH_BUFFERS}",
    "job": "cudcore-triage --job --json ranks; cudcore-triage --job --json *.dump",
    "diff-summary": "cudcore-diff --json --summary scatter-run1.dump scatter-changed.dump",
}


@dataclass(frozen=True)
class Release:
    folder: Path  # of what was recorded
    samples: list[str]
    outputs: dict[str, str]
    schemas: list[str]
    archives: list[str]  # of more dumps, whose identities are recorded too
    identities: list[str]  # keys of the summary whose values must stay


RELEASES = {
    "1.0": Release(TESTDATA / "release1", SAMPLES, OUTPUTS, SCHEMAS, ["trials"],
                   ["signature", "site"]),
    "1.1": Release(TESTDATA / "release1.1",
                   SAMPLES + [f"stall-{kind}" for kind in "arrivals bytes grid named peer".split()],
                   OUTPUTS | ADDED_OUTPUTS, [*SCHEMAS, *ADDED_TABLES, "job", "mem-scan"],
                   ["trials", "mistakes"], ["signature", "site", "family"]),
}

Shape = dict[str, list[str]]  # for each path into a document, such as ".frames[].line", its types


def extract(archive: Path, folder: str) -> None:
    subprocess.run(["tar", "-C", folder, "--zstd", "-xf", archive], check=True)


def shell(release: Release, line: str) -> "subprocess.CompletedProcess[bytes]":
    """Runs a command line in a new folder that holds the samples and what the release stored."""
    with tempfile.TemporaryDirectory() as folder:
        for name in release.samples:
            shutil.copy(TESTDATA / f"{name}.nvcudmp.zst", Path(folder, f"{name}.dump"))
        shutil.copy(TESTDATA / "frozen/cut.cudpack", Path(folder, "cut.dump"))
        Path(folder, "text").write_text("This is no dump.\n" * 10)
        Path(folder, "frozen").symlink_to(TESTDATA / "frozen")
        extract(release.folder / "stored.tar.zst", folder)
        path = f"{(BUILD / 'bin').resolve()}:{os.environ['PATH']}"
        return subprocess.run(line, shell=True, cwd=folder, env={**os.environ, "PATH": path},
                              stdin=subprocess.DEVNULL, capture_output=True, timeout=600)


def options(tool: str) -> list[str]:
    """Each spelling in --help, such as "-o, --output=" or "--json". A "=" takes a value."""
    text = run(tool, "--help").stdout.decode()
    return re.findall(r"^ {2,6}((?:-\w, )?--[\w-]+=?)", text, re.MULTILINE)


def shape(pairs: Iterable[tuple[str, str]]) -> Shape:
    found = defaultdict(set)
    for path, kind in pairs:
        found[path].add(kind)
    return {path: sorted(found[path]) for path in sorted(found)}


def value_types(value: Any, path: str = "") -> Iterator[tuple[str, str]]:
    yield path, TYPE_NAMES[type(value)]
    if isinstance(value, dict):
        for key, item in value.items():
            yield from value_types(item, f"{path}.{key}")
    elif isinstance(value, list):
        for item in value:
            yield from value_types(item, f"{path}[]")


def output_shape(release: Release, name: str) -> Shape:
    documents = map(json.loads, shell(release, release.outputs[name]).stdout.splitlines())
    return shape(pair for document in documents for pair in value_types(document))


def schema_types(definitions: Any, schema: Any, path: str = "") -> Iterator[tuple[str, str]]:
    """The types that a schema allows, and each value of an enumeration after a "="."""
    if "$ref" in schema:
        unused = dict(definitions)  # a definition that refers to itself is followed once
        yield from schema_types(unused, unused.pop(schema["$ref"].split("/")[-1], {}), path)
    types = schema.get("type", [])
    yield from ((path, kind) for kind in ([types] if isinstance(types, str) else types))
    for value in [schema["const"]] if "const" in schema else schema.get("enum", []):
        yield path, "null" if value is None else f"={value}"
    for choice in [*schema.get("oneOf", []), *schema.get("anyOf", [])]:
        yield from schema_types(definitions, choice, path)
    for key, item in schema.get("properties", {}).items():
        yield from schema_types(definitions, item, f"{path}.{key}")
    if "items" in schema:
        yield from schema_types(definitions, schema["items"], f"{path}[]")


def schema_shape(name: str) -> Shape:
    schema = json.loads(run("json", "--schema", name).stdout)
    return shape(schema_types(schema.get("$defs", {}), schema))


def signatures(release: Release) -> dict[str, list[Any]]:
    """The signature, the site and so on of each sample, and of each dump in the archives."""
    summaries = lines("json", "--summary", *(f"{name}.nvcudmp.zst" for name in release.samples),
                      cwd=TESTDATA)
    for archive in release.archives:
        with tempfile.TemporaryDirectory() as folder:
            extract(TESTDATA / f"{archive}.tar.zst", folder)
            dumps = sorted(path.relative_to(folder) for path in Path(folder).rglob("*.cudref"))
            summaries += lines("json", "--summary", *dumps, cwd=folder)
    return {summary["dump"]: [summary[key] for key in release.identities] for summary in summaries}


def frozen_statuses(release: Release) -> list[tuple[str, str]]:
    """The lines of statuses.txt: an exit status, and the command line that gave it."""
    text = (release.folder / "statuses.txt").read_text()
    return re.findall(r"^(\S+) (.*)$", text, re.MULTILINE)


def write_json(path: Path, value: Any) -> None:
    """Indented, but with each list on one line."""
    text = json.dumps(value, indent=1)
    text = re.sub(r"(?<=: )\[[^\]]*\]", lambda match: json.dumps(json.loads(match[0])), text)
    path.write_text(text + "\n")


def freeze(release: Release) -> None:
    folder = release.folder
    write_json(folder / "options.json", {tool: options(tool) for tool in TOOLS})
    write_json(folder / "outputs.json",
               {name: output_shape(release, name) for name in release.outputs})
    write_json(folder / "schemas.json", {name: schema_shape(name) for name in release.schemas})
    write_json(folder / "signatures.json", signatures(release))
    (folder / "statuses.txt").write_text("".join(
        f"{shell(release, line).returncode} {line}\n" for _, line in frozen_statuses(release)))


if __name__ == "__main__":
    if "CUDCORE_BUILD" not in os.environ or sys.argv[-1] not in RELEASES:
        sys.exit("name a release, and a build of it in CUDCORE_BUILD")
    freeze(RELEASES[sys.argv[-1]])
