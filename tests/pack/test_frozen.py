"""What each version of the pack format stored still opens, also in the second reader."""

import hashlib

import pytest

from support.pack_inputs import unpacked
from support.pack_reader import Reader, holes_in
from support.tools import CORPUS, TESTDATA, lines, run

VERSION1, VERSION2 = TESTDATA / "frozen", TESTDATA / "frozen/version2"
PARITY, EARLIER = TESTDATA / "frozen/parity", TESTDATA / "frozen/earlier"


def digests_in(folder):
    words = (folder / "SHA256SUMS").read_text().split()
    return dict(zip(words[1::2], words[::2]))


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def features_in(folder):
    seen = set()
    for name, digest in digests_in(folder).items():
        reader = Reader(folder / name, folder / "archive")
        assert sha256(reader.dump) == digest
        assert all(reader.catalog(path) for path in reader.files[1:])
        seen |= reader.seen
    return seen


def numbered(**counts):
    return {f"{what} {n}" for what, count in counts.items() for n in range(count)}


@pytest.mark.parametrize("folder", [VERSION1, VERSION2], ids=["1", "2"])
def test_frozen_files_open(folder):
    digests = digests_in(folder)
    assert {name: sha256(unpacked(folder / name)) for name in digests} == digests
    run("pack", "-t", folder / "archive")


def test_those_of_version_1_use_every_feature():
    assert features_in(VERSION1) == {
        *(f"codec {name}" for name in ["plain", "numbers", "rows", "headers", "names"]),
        *(f"category {name}" for name in ["code", "memory", "state"]),
        *numbered(**{"class": 7}, column=3, operation=4),
    }


@pytest.mark.slow
def test_those_of_version_2_use_every_new_feature():
    assert features_in(VERSION2) >= {
        "codec tables", "codec code", "codec differences", "long run", "relearning",
        "distance of three bytes", "opcode without a number", "several bases",
        "span of zeros", "span of a base", "depth 1", "depth 2",
        *(f"counter bits {bits}" for bits in (16, 18, 22)),
        *(f"method {method} after a history" for method in (1, 2)),
        *(f"operation {kind} with an addend" for kind in (2, 3)),
        *numbered(sort=5, method=3, move=16, family=8, likeness=4, page=2),
    }


def test_parity_a_second_copy_and_a_waiting_file_serve_both_readers():
    digests = digests_in(PARITY)
    assert {name: sha256(unpacked(PARITY / name)) for name in digests} == digests
    assert features_in(PARITY) >= {"mended", "second copy", "waiting"}
    labelled = Reader(PARITY / "archive/labelled.cudref", PARITY / "archive")
    assert labelled.labels == {"night": "1"} and labelled.pages and labelled.has_parity


def test_an_earlier_form_serves_both_readers():
    ((name, digest),) = digests_in(EARLIER).items()
    assert sha256(unpacked(EARLIER / name)) == digest and "earlier form" in features_in(EARLIER)


def test_a_dump_that_was_unpacked_with_holes_stays_marked():
    marked = PARITY / "holes.nvcudmp.zst"
    assert holes_in(unpacked(marked)) == [(64 + 8 * 4096, 2 * 4096)]
    (summary,) = lines("json", "--summary", marked, status=2)
    assert summary["status"] == "damaged" and "8.2 kB of it are lost" in summary["error"]


@pytest.mark.needs("corpus")
def test_the_archive_that_release1_made_of_the_corpus_opens_whole():
    members = CORPUS.glob("wild/*.cudref")
    assert ({f"{path.stem}.nvcudmp": sha256(unpacked(path)) for path in members} ==
            digests_in(CORPUS / "wild"))
