"""Random histories of a results folder, with kills at any step of its writing."""

import itertools
import shutil
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pytest
from folders import assert_derived, command, contents, detect, rows, save

import mpp
from mpp.runs.folder import Folder


class Killed(BaseException):
    pass


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@contextmanager
def killed_after(changes):
    """So many changes reach the disk, and then none does, not even to tidy up."""
    done = itertools.count()

    def mortal(change):
        def until_killed(*arguments, **options):
            if next(done) >= changes:
                raise Killed
            return change(*arguments, **options)

        return until_killed

    with pytest.MonkeyPatch.context() as patch:
        for name in ("replace", "rename", "unlink"):
            patch.setattr(Path, name, mortal(getattr(Path, name)))
        with suppress(Killed):
            yield
        for thread in threading.enumerate():
            thread.join(60) if thread.name.startswith("mpp") else None


class History:
    """What a user does, and what they may expect to find afterwards."""

    def __init__(self, seed):
        self.random, self.numbers = np.random.default_rng(seed), itertools.count()
        self.images, self.foreign, self.edits = Path("in"), {}, {}
        self.grow(), self.grow(), self.detect()

    def pick(self, items):
        items = sorted(items)
        return items[self.random.integers(len(items))] if items else None

    def results(self):
        for path in sorted(Path("out").glob("[!.]*.mpp.json")):
            if path not in self.foreign:
                yield path, mpp.load(path)

    def edits_now(self):
        edited = (result for _, result in self.results() if result.pool)
        return {result.origin.checksum: len(result.pool.edits) for result in edited}

    def detect(self):
        images = self.pick([self.images] * 9 + list(self.images.iterdir()))
        detect(f"{images} {self.pick(['', '', '--seed 1', '--format csv,labels'])}", None)

    def edit(self):
        if found := {path: result for path, result in self.results() if len(result)}:
            table = found[path := self.pick(found)].table
            command(f"edit {path} --forbid {table.x[0]},{table.y[0]}")
            key = found[path].origin.checksum
            self.edits[key] = self.edits.get(key, 0) + 1

    def grow(self):
        number = next(self.numbers)
        save(self.images / f"{number}.tif", self.random.integers(2, 6), number)

    def rename(self):
        one, other = (self.pick(self.images.iterdir()) for _ in range(2))
        new = f"n{next(self.numbers)}"
        if self.random.random() < 0.3:
            self.images = self.images.rename(new)
            return
        moved = one.rename(self.images / f"{new}.tif")
        if one != other and self.random.random() < 0.5:  # They swap their names.
            other.rename(one), moved.rename(other)

    def break_image(self):
        path = self.pick(self.images.iterdir())
        path.write_bytes(path.read_bytes()[: self.pick([9, 100_000])])

    def break_result(self):
        if path := self.pick(path for path, result in self.results() if not result.pool):
            self._change(path, path.read_bytes()[:-9])

    def annotate(self):
        if path := self.pick(set(Path("out").glob("[0-9n]*.csv")) - self.foreign.keys()):
            self._change(path, path.read_bytes() + b"my note\n")

    def tidy(self):
        """Moves away what mpp complains of."""
        for path in self.foreign:
            path.unlink()
        self.foreign = {}

    def kill(self):
        editing = self.random.random() < 0.4
        with killed_after(self.random.integers(25 if editing else 120)):
            self.edit() if editing else self.detect()
        now = self.edits_now()
        assert all(now[key] >= count for key, count in self.edits.items())
        self.edits = now
        Folder(Path("out")).refresh()  # As whoever comes next does.

    def _change(self, path, text):
        path.write_bytes(text)
        self.foreign[path] = text
        Folder(Path("out")).refresh()


@pytest.mark.parametrize("seed", range(3))
def test_after_any_history_the_tables_are_true_and_nothing_is_lost(seed):
    history, steps = History(seed), []
    actions = {"detect": 5, "edit": 3, "rename": 3, "kill": 5, "grow": 1, "tidy": 2}
    actions |= {"break_image": 1, "break_result": 1, "annotate": 1}
    for _ in range(30):
        steps.append(history.pick(name for name, times in actions.items() for _ in range(times)))
        getattr(history, steps[-1])()
        if steps[-1] == "tidy":
            Folder(Path("out")).refresh()
        assert_derived(foreign=history.foreign)
        assert history.edits_now() == history.edits, steps
        assert {path: path.read_bytes() for path in history.foreign} == history.foreign, steps
    history.tidy(), detect(str(history.images), None)
    assert {path.name for path in history.images.iterdir()} <= {row["file"] for row in rows()}
    searched = [result.origin.checksum for _, result in history.results()]
    assert len(searched) == len(set(searched))


@pytest.mark.parametrize("over_earlier_results", [False, True])
def test_a_killed_batch_leaves_no_wrong_row_and_ends_as_an_undisturbed_one(over_earlier_results):
    line = "in --diameter auto --format csv,labels"
    save("in/a.tif", 2), save("in/b.tif", 3), Path("start").mkdir()
    Path("in/c.tif").write_text("no image")
    if over_earlier_results:
        detect("in --polarity dark -o start", 1)
    shutil.copytree("start", "calm"), detect(f"{line} -o calm", 1)
    for changes in range(2, 120, 19):
        shutil.rmtree("out", ignore_errors=True), shutil.copytree("start", "out")
        with killed_after(changes):
            detect(line, 1)
        for row in rows() if Path("out/summary.csv").exists() else ():
            assert row["error"] or int(row["count"]) == len(
                mpp.load(f"out/{row['result']}.mpp.json")
            )
        detect(line, 1)
        assert contents() == contents("calm"), changes


def test_a_killed_link_ends_as_an_undisturbed_one():
    save("in/t1.tif", 2), save("in/t2.tif", 3), detect("in -o start")
    shutil.copytree("start", "calm"), command("link calm --over z")
    for changes in range(10, 90, 7):  # The choice itself is saved by then.
        shutil.rmtree("out", ignore_errors=True), shutil.copytree("start", "out")
        with killed_after(changes):
            command("link out --over z")
        Folder(Path("out")).refresh()  # As whoever comes next does.
        assert_derived()
        assert contents() == contents("calm"), changes
