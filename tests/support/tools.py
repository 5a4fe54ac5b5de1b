"""Runs the tools, and finds the dumps that tests read."""

import functools
import json
import os
import re
import resource
import subprocess
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Optional, Union

import jsonschema
import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("CUDCORE_BUILD", ROOT / "build"))
TESTDATA = ROOT / "testdata"
CORPUS = Path(os.environ.get("CUDCORE_CORPUS", ROOT.parent / "shared" / "corpus"))
WILD = CORPUS / "wild"
# The corpus's dumps that are not cut short. Without it, one name stays to be skipped.
WHOLE_DUMPS = (list(json.loads((CORPUS / "expected.json").read_text()))
               if (CORPUS / "expected.json").exists() else ["busy-light"])
SAMPLES = sorted(path.name.split(".")[0] for path in TESTDATA.glob("*.nvcudmp.zst"))
SANITIZED = "-fsanitize" in (BUILD / "Makefile").read_text().split("\nCFLAGS =")[1].split("\n")[0]

# What a CI system, a launcher or a user may have set, and what changes how dumps are captured.
CAPTURE_VARIABLES = re.compile(
    r"CUDA_|CUDCORE_(RUN|CRASHED|COMMAND)$|PYTEST_|PYTHON(?!HOME|USERBASE)|(LOCAL_)?RANK$|"
    r"WORLD_SIZE$|SLURM_|TORCHELASTIC_|PET_|OMPI_|PMIX?_|GITHUB_|CI_|BUILD(KITE)?_|CIRCLE_|"
    r"GIT_COMMIT$")

Argument = Union[str, bytes, int, Path]


def sweep(values: Iterable[Any], quick: int) -> list[Any]:
    """Values for parametrize, of which `make check` tries only the first `quick`."""
    return [value if n < quick else pytest.param(value, marks=pytest.mark.slow)
            for n, value in enumerate(values)]


def neutral_environment() -> dict[str, str]:
    kept = {name: value for name, value in os.environ.items() if not CAPTURE_VARIABLES.match(name)}
    return {**kept, "PYTHONDONTWRITEBYTECODE": "1"}


def command(tool: str, *arguments: Argument) -> list[Union[str, bytes, Path]]:
    """The command line of `cudcore-TOOL`."""
    words = [str(word) if isinstance(word, int) else word for word in arguments]
    return [BUILD / "bin" / f"cudcore-{tool}", *words]


def run(
    tool: str, *arguments: Argument, status: Optional[int] = 0, **options: Any
) -> "subprocess.CompletedProcess[bytes]":
    """Runs a tool and checks its exit status. `options` go to subprocess.run."""
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "timeout": 600, **options}
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    result = subprocess.run(command(tool, *arguments), **options)
    assert status is None or result.returncode == status, (result.returncode, result.stderr)
    return result


def confined(
    tool: str, *arguments: Argument, **options: Any
) -> "subprocess.CompletedProcess[bytes]":
    """Runs a tool as under `ulimit -v 4000000; ulimit -t 5`, and expects no signal."""
    def set_limits() -> None:
        resource.setrlimit(resource.RLIMIT_CPU, (5, 5))
        if not SANITIZED:
            resource.setrlimit(resource.RLIMIT_AS, (4_000_000 << 10, 4_000_000 << 10))

    result = run(tool, *arguments, status=None, preexec_fn=set_limits, **options)
    assert result.returncode in (0, 1, 2) and b"Sanitizer" not in result.stderr, result
    assert result.returncode != 2 or result.stderr or result.stdout
    return result


def lines(tool: str, *arguments: Argument, **options: Any) -> list[Any]:
    """A tool's JSON Lines."""
    return [json.loads(line) for line in run(tool, *arguments, **options).stdout.splitlines()]


def table(name: str, *arguments: Argument, **options: Any) -> list[Any]:
    return lines("json", "--table", name, *arguments, **options)


def forbid_other_keys(schema: Any) -> Any:
    """The published schemas allow new keys. Ours must not slip in undescribed."""
    if isinstance(schema, list):
        return [forbid_other_keys(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    strict = {key: forbid_other_keys(value) for key, value in schema.items()}
    if "properties" in schema and "type" in schema:
        strict["additionalProperties"] = False
    return strict


@functools.cache
def validator(name: str) -> Any:
    schema = json.loads(run("json", "--schema", name).stdout)
    dialect = getattr(jsonschema, "Draft202012Validator", jsonschema.Draft7Validator)
    dialect.check_schema(schema)
    return dialect(forbid_other_keys(schema))


def validate(name: str, *documents: Any) -> None:
    """Checks documents against `cudcore-json --schema NAME`."""
    for document in documents:
        validator(name).validate(document)
