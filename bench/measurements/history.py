"""What a history of ten years adds to a night's triage, and how large its file is."""

import datetime
import json
import random
import shutil
import subprocess
from pathlib import Path

from context import Context, tool
from measure import Command, heading, row

NAME = "sample/scatter-light"
BUGS, NIGHTS, DUMPS_A_NIGHT = 40, 3652, 8
REMEMBERED_NIGHTS = 20000 // (BUGS * DUMPS_A_NIGHT) + 1


def add_ten_years(file: Path) -> None:
    """Makes 40 bugs of the file's one, each with 8 dumps in every night."""
    record = json.loads(file.read_text())
    last = datetime.date.fromisoformat(record["nights"][0])
    nights = [str(last - datetime.timedelta(days)) for days in reversed(range(NIGHTS))]
    ids = random.Random(0)
    with open(file, "w") as out:
        for number in range(BUGS):
            traits = {**record["traits"], "file": f"{number}.cu"} if number else record["traits"]
            counted = [night + "".join(f" {ids.getrandbits(48):012x}" for _ in range(DUMPS_A_NIGHT))
                       for night in nights[-REMEMBERED_NIGHTS:]]
            line = {**record, "bug": f"{number:08x}", "traits": traits, "nights": nights,
                    "counts": [DUMPS_A_NIGHT] * NIGHTS, "counted": counted}
            print(json.dumps(line, separators=(",", ":")), file=out)


def measure(context: Context) -> None:
    heading("Triage with ten years of 40 bugs a night, beside one night of one")
    if not context.wants(NAME):
        return
    young, old = context.scratch / "young.jsonl", context.scratch / "old.jsonl"
    triage = tool("triage", context.dump(NAME))
    subprocess.run([*triage, "--known", young, "--update"], stdout=subprocess.DEVNULL)
    add_ten_years(shutil.copy(young, old))
    for options in map(str.split, ["", "--update", "--update --format=html"]):
        ours, peer = context.time(*(Command([*triage, "--known", file, *options])
                                    for file in (old, young)))
        row(" ".join(["seconds added to --known", *options]), ours, peer,
            ours.seconds - peer.seconds, 0.2)
    row("MB of the file", old.stat().st_size, young.stat().st_size, old.stat().st_size / 1e6, 5)
