"""What ordinary housekeeping does to an archive: mv, rm, links, expiry by age, and mirrors."""

import contextlib
import itertools
import os
import shutil
import subprocess
import tempfile
import threading
import time
from pathlib import Path
from random import Random

import pytest

from support.archives import Archive, night
from support.pack_inputs import PAGE, dump_of, files_in, module, noise, unpacked, write
from support.pack_reader import Reader
from support.tools import command, lines, run

DUMPS = {"monday/a": night(1), "tuesday/b": night(2)}
NOBODY = 65534


@pytest.fixture
def archive(tmp_path):
    made = Archive(tmp_path)
    for name, data in DUMPS.items():
        made.add(name, data)
    return made


@contextlib.contextmanager
def meanwhile(step):
    """Calls `step` again and again, on another thread."""
    done = threading.Event()

    def repeat():
        while not done.is_set():
            step()

    thread = threading.Thread(target=repeat)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


@pytest.mark.parametrize("tending", ["--gc", "--compact"])
def test_a_dump_that_is_away_for_less_than_a_week_loses_nothing(archive, tmp_path, tending):
    before = files_in(archive.path)
    away = (archive.path / "tuesday").rename(tmp_path / "away")
    assert b"kB is waiting" in run("pack", tending, archive.path).stderr
    assert b"kB more is waiting" in run("pack", "-l", archive.path).stdout
    archive.age(6.9)
    assert b"deleted 1" not in run("pack", tending, archive.path).stderr
    away.rename(archive.path / "tuesday")
    assert archive.contents() == DUMPS and archive.is_sound()
    archive.age(1)
    assert b"waiting" not in run("pack", tending, archive.path).stderr
    assert files_in(archive.path) == before


@pytest.mark.parametrize("now", [[], ["--now"]])
def test_the_wait_counts_from_the_freeing_and_then_ends(archive, now):
    archive.age(100)
    shutil.rmtree(archive.path / "tuesday")
    for _ in range(2):
        run("pack", "--gc", archive.path)
    assert len(archive.store_files("waiting")) == 2
    archive.age(0 if now else 7.1)
    assert b"kB that had been waiting" in run("pack", "--gc", *now, archive.path).stderr
    assert not archive.store_files("waiting") and len(archive.store_files("parity")) == 2


def test_no_new_dump_rests_on_a_waiting_file(archive):
    shutil.rmtree(archive.path / "monday")
    shutil.rmtree(archive.path / "tuesday")
    run("pack", "--gc", archive.path)
    archive.add("c", night(3))
    shutil.rmtree(archive.path / "store/waiting")
    assert archive.read("c") == night(3)


@pytest.mark.parametrize("moved", ["tuesday", "tuesday/b.cudref"])
@pytest.mark.parametrize("tending", ["--gc", "--compact"])
def test_a_dump_that_is_linked_back_in_keeps_its_data(archive, tmp_path, moved, tending):
    (archive.path / moved).symlink_to((archive.path / moved).rename(tmp_path / "elsewhere"))
    (archive.path / "loop").symlink_to(tmp_path)
    (archive.path / "dangling").symlink_to("nothing")
    shutil.rmtree(archive.path / "monday")
    run("pack", tending, "--now", archive.path)
    assert archive.read("tuesday/b") == night(2) and archive.is_sound()
    assert unpacked(Path("tuesday/b.cudref"), cwd=archive.path) == night(2)
    archive.store_files("memory")[1].unlink()
    assert archive.damaged() == ["tuesday/b"]


@pytest.mark.parametrize("trouble", ["unmounted", "damaged"])
def test_a_link_whose_dumps_cannot_be_read_keeps_their_data(archive, tmp_path, trouble):
    (tmp_path / "disk").mkdir()
    (archive.path / "tuesday").symlink_to((archive.path / "tuesday").rename(tmp_path / "disk/b"))
    saved = (tmp_path / "disk").rename(tmp_path / "saved")
    if trouble == "damaged":
        member = shutil.copytree(saved, tmp_path / "disk") / "b/b.cudref"
        write(member, member.read_bytes()[:-1])
    for words in ["--gc", "--now"], ["--compact", "--now"], ["-t"]:
        assert b"archive/tuesday" in run("pack", *words, archive.path, status=2).stderr
    shutil.copytree(saved, tmp_path / "disk", dirs_exist_ok=True)
    assert archive.read("tuesday/b") == night(2) and archive.is_sound()


def add_crowd(archive, count):
    """Members that make a walk take a while."""
    (archive.path / "m").mkdir()
    for number in range(count):
        os.link(archive.path / "monday/a.cudref", archive.path / f"m/{number}.cudref")


@pytest.mark.parametrize("crowd", [100, pytest.param(4000, marks=pytest.mark.slow)])
@pytest.mark.parametrize("tending", ["--gc", "--compact"])
def test_mv_beside_now_loses_nothing(archive, tending, crowd):
    add_crowd(archive, crowd)
    places = [archive.path / "tuesday/b.cudref", archive.path / "a/b.cudref"]
    places[1].parent.mkdir()

    def move():
        places[0].rename(places[1])
        places.reverse()
        time.sleep(0.001)

    with meanwhile(move):
        run("pack", tending, "--now", archive.path)
    assert unpacked(places[0]) == night(2)


@pytest.mark.parametrize("words", ["--gc --now", "--compact --now", "-t", "-l", "--repair"])
def test_rm_beside_a_tool_is_no_trouble(archive, words):
    folders = [archive.path / f"night{number}" for number in range(150)]
    for folder in folders:
        shutil.copytree(archive.path / "tuesday", folder)
    shutil.rmtree(archive.path / "monday")
    Random(0).shuffle(folders)

    def remove():
        if folders:
            shutil.rmtree(folders.pop())
        time.sleep(0.001)

    with meanwhile(remove):
        run("pack", *words.split(), archive.path)
    assert archive.read("tuesday/b") == night(2)


def expire(archive):
    subprocess.run(["find", archive.path, "-type", "f", "-mtime", "+90", "-delete"], check=True)


@pytest.mark.parametrize("piped", [False, True])
def test_expiry_by_age_spares_what_a_new_dump_rests_on(archive, piped):
    archive.age(100)
    archive.pipe(night(3), "--name", "new") if piped else archive.add("new", night(3))
    assert len(archive.store_files("code")) == 1
    expire(archive)
    assert archive.contents() == {"new": night(3)} and archive.is_sound()


@pytest.mark.parametrize("tending", ["--gc", "--repair"])
def test_housekeeping_makes_files_as_young_as_their_dumps(archive, tending):
    archive.age(100)
    (archive.path / "tuesday/b.cudref").touch()
    run("pack", tending, archive.path)
    expire(archive)
    assert archive.contents() == {"tuesday/b": night(2)}


@pytest.fixture
def common():
    """A folder that another user can reach, and the packer in it."""
    if os.geteuid():
        pytest.skip("only root can act as another user")
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        os.chmod(folder, 0o777)
        shutil.copy(command("pack")[0], folder)
        yield Path(folder)


def pack_as_nobody(common, *words):
    return subprocess.run([common / "cudcore-pack", *words], user=NOBODY, group=NOBODY,
                          extra_groups=[], capture_output=True)


@pytest.mark.parametrize("mode, code_files", [(0o777, 1), (0o1777, 2)])
def test_expiry_by_age_spares_the_new_dump_of_another_user(common, mode, code_files):
    archive = Archive(common)
    archive.path.mkdir()
    archive.path.chmod(mode)
    archive.add("old", night(1), umask=0o022)
    archive.age(100)
    new = write(common / "new", night(2))
    assert pack_as_nobody(common, "--archive", archive.path, new).returncode == 0
    assert len(archive.store_files("code")) == code_files
    expire(archive)
    assert archive.contents() == {"new": night(2)}


def test_rm_by_another_user_spares_a_dump_that_may_still_grow(common):
    path, words = common / "dump", ["--archive", common / "archive", "--rm", common / "dump"]
    with open(path, "wb", buffering=0) as driver:
        driver.write(night(1)[:30_000])
        result = pack_as_nobody(common, *words)
        assert result.returncode == 2 and b"may still be writing" in result.stderr
        assert not list(common.glob("archive/*.cudref"))
        driver.write(night(1)[30_000:])
    assert pack_as_nobody(common, *words).returncode == 0 and not path.exists()
    os.utime(write(path, night(2)[:30_000]), (0, time.time() - 11 * 60))
    assert pack_as_nobody(common, *words, "--name", "cut").returncode == 0 and not path.exists()


def test_no_rewritten_reference_has_the_size_and_time_of_an_earlier_one(archive):
    member, seen = archive.path / "tuesday/b.cudref", set()
    changes = [["--archive", archive.path, "--label", f"n={n}", member] for n in range(3)]
    shutil.rmtree(archive.path / "monday")
    time_before = member.stat().st_mtime_ns
    for words in [["--gc", archive.path], *changes, ["--compact", archive.path], *changes]:
        run("pack", *words)
        assert member.stat().st_size not in seen and member.stat().st_mtime_ns == time_before
        seen.add(member.stat().st_size)
    size = member.stat().st_size
    archive.add("tuesday/b", night(3), "-f")
    assert member.stat().st_size % 256 == (size + 1) % 256


def rsync(source, target):
    subprocess.run(["rsync", "-a", "--delete", f"{source}/", target], check=True)


@pytest.fixture
def wasteful(archive):
    """Its dumps lie on both sides of store/, and --compact will give them new code and memory."""
    for member in archive.path.glob("*/*.cudref"):
        member.unlink()
    archive.gc()
    archive.add("old", dump_of(noise(8 * PAGE), noise(40 * PAGE, 7),
                               modules=(module(20_000), module(90_000, 7))))
    for name, data in DUMPS.items():
        archive.add(name, data, "--label", f"name={name}")
    (archive.path / "old.cudref").unlink()
    return archive


def mirror_around_compact(archive, parent, pause):
    """Copies one folder after the other, like rsync, with --compact before the folder `pause`."""
    mirror = Archive(parent)
    shutil.copytree(archive.path, mirror.path)
    folders = sorted(str(path.relative_to(archive.path)) for pattern in ("*day", "store/*")
                     for path in archive.path.glob(pattern) if path.is_dir())
    for folder in folders:
        if folder == pause:
            assert b"rewrote 2 dumps" in run("pack", "--compact", archive.path).stderr
        rsync(archive.path / folder, mirror.path / folder)
    return mirror


@pytest.mark.needs("rsync")
@pytest.mark.parametrize("pause", ["monday", "store/code", "store/memory", "store/parity",
                                   "store/waiting", "tuesday"])
def test_compact_during_a_copy_breaks_no_dump_in_the_mirror(wasteful, tmp_path, pause):
    mirror = mirror_around_compact(wasteful, tmp_path / "mirror", pause)
    assert mirror.contents() == DUMPS
    rsync(wasteful.path, mirror.path)
    assert mirror.contents() == DUMPS and mirror.is_sound()


@pytest.mark.needs("rsync")
@pytest.mark.parametrize("words", ["--gc --now", "--compact --now", "--compact", "--repair"])
def test_such_a_mirror_can_take_the_place_of_its_archive(wasteful, tmp_path, words):
    mirror = mirror_around_compact(wasteful, tmp_path / "mirror", "tuesday")
    member = mirror.path / "tuesday/b.cudref"
    run("pack", "--archive", mirror.path, "--label", "a=b", member)
    reader = Reader(member, mirror.path)
    assert reader.dump == night(2) and "earlier form" in reader.seen
    run("pack", *words.split(), mirror.path)
    assert mirror.contents() == DUMPS
    mirror.repair()
    assert b"warning" not in mirror.gc() and mirror.is_sound() and mirror.contents() == DUMPS
    assert lines("pack", "-l", "--json", member)[0]["labels"] == {"a": "b", "name": "tuesday/b"}


def test_an_earlier_form_goes_with_the_files_that_it_needs(wasteful):
    member = wasteful.path / "tuesday/b.cudref"
    old = member.read_bytes()
    run("pack", "--compact", wasteful.path)
    wasteful.age(6.9)
    run("pack", "--gc", wasteful.path)
    assert old in member.read_bytes()
    wasteful.age(0.2)
    time_before = member.stat().st_mtime_ns
    run("pack", "--gc", wasteful.path)
    assert old not in member.read_bytes() and member.stat().st_mtime_ns == time_before
    assert wasteful.contents() == DUMPS and wasteful.is_sound()


class Fleet:
    """Random housekeeping, which knows the dumps that must be there."""

    def __init__(self, folder, seed, locks):
        self.locks, self.mirrored = locks, set()
        self.archive, self.mirror = Archive(folder), folder / "mirror"
        self.rng, self.numbers, self.kept = Random(seed), itertools.count(), {}
        self.weights = bytearray(noise(24 * PAGE))
        self.running = []

    def start(self, *words):
        self.running.append(subprocess.Popen(command("pack", "-q", *words), stderr=subprocess.PIPE))

    def new_name(self):
        return f"{self.rng.choice('amz')}/{next(self.numbers)}"

    def new_dump(self):
        at = self.rng.randrange(16) * PAGE
        self.weights[at:at + 8 * PAGE] = self.rng.randbytes(8 * PAGE)
        return dump_of(bytes(self.weights))

    def add(self):
        name, data = self.new_name(), self.new_dump()
        run("pack", "--archive", self.archive.path, "--name", name, write(self.archive.inbox, data))
        self.kept[name] = data

    def move(self):
        old, new = self.rng.choice(sorted(self.kept)), self.new_name()
        (self.archive.path / new).parent.mkdir(exist_ok=True)
        (self.archive.path / f"{old}.cudref").rename(self.archive.path / f"{new}.cudref")
        self.kept[new] = self.kept.pop(old)

    def remove(self):
        if len(self.kept) > 3:
            name = self.rng.choice(sorted(self.kept))
            (self.archive.path / f"{name}.cudref").unlink()
            del self.kept[name]

    def compact(self):
        self.start("--compact", *["--now"] * (self.locks and self.rng.random() < 0.5),
                   self.archive.path)

    def add_and_kill(self):
        name = f"killed/{next(self.numbers)}"
        dump = write(self.mirror.with_name(name.replace("/", "")), self.new_dump())
        self.start("--archive", self.archive.path, "--name", name, dump)
        time.sleep(self.rng.random() / 50)
        self.running[-1].kill()

    def kill(self):
        time.sleep(self.rng.random() / 20)
        if self.running:
            self.rng.choice(self.running[-3:]).kill()

    def copy(self):
        """rsync exits with 24 if a file vanishes. Only a dump that is new to the mirror suffers."""
        lock = ["flock", "-s", self.archive.path / "store/lock"] * self.locks
        status = subprocess.run([*lock, "rsync", "-a", "--delete", f"{self.archive.path}/",
                                 self.mirror]).returncode
        assert status in (0, 24)
        if not status:
            self.mirrored |= set(self.kept.values())
        for name, data in self.kept.items():
            if self.locks or data in self.mirrored:
                assert unpacked(self.mirror / f"{name}.cudref") == data, name

    def check(self, folder):
        for name, data in self.kept.items():
            assert unpacked(folder / f"{name}.cudref") == data, name


@pytest.mark.slow
@pytest.mark.needs("rsync")
@pytest.mark.parametrize("seed", range(int(os.environ.get("CUDCORE_SEEDS", 2))))
@pytest.mark.parametrize("locks", [False, True])
def test_no_kept_dump_is_lost_on_either_side_of_a_mirror(tmp_path, seed, locks):
    fleet = Fleet(tmp_path, seed, locks)
    steps = {fleet.add: 5, fleet.move: 4, fleet.remove: 4, fleet.compact: 3, fleet.kill: 1,
             fleet.add_and_kill: 1, fleet.copy: 2}
    for step in [fleet.add] * 4 + fleet.rng.choices(list(steps), list(steps.values()), k=60):
        step()
    for process in fleet.running:
        _, messages = process.communicate()
        assert process.returncode in (0, -9), messages
    fleet.copy()
    for folder in fleet.archive.path, fleet.mirror:
        fleet.check(folder)
        assert not run("pack", "-t", folder).stderr
