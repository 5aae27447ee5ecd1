"""The cache and the error messages, as a user with parts in files of their own meets them."""

import os
import subprocess
import sys
from typing import NamedTuple

import numpy as np
import pytest

import mpp
from energies import area
from energies.algebra import unary
from energies.compiled import inlined
from mpp.core.errors import InputError
from mpp.sampler.measure import measure

DISC = mpp.Objects([[0, 0, 2, 2, 0, 0]], (mpp.Circle.form,))
TERM = """
from typing import NamedTuple
from energies.algebra import unary
import helper

@unary
class Mine(NamedTuple):
    value: float
    def unary(self, shape):
        return helper.scaled(self.value)
"""
HELPER = """
from mpp.core.compiling import inlined
FACTOR = {factor}

@inlined
def scaled(value):
    return FACTOR {operator} value
"""
SCRIPT = """
import mpp, mine
from mpp.sampler.measure import measure
print(measure(mine.Mine(5.0), mpp.Objects([[0, 0, 2, 2, 0, 0]], (mpp.Circle.form,)))[0])
"""


def run_user_script(folder, factor, operator, before="", after=""):
    (folder / "mine.py").write_text(TERM)
    (folder / "helper.py").write_text(HELPER.format(factor=factor, operator=operator))
    environment = os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache")}
    command = [sys.executable, "-B", "-c", before + SCRIPT + after]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return float(done.stdout), "Compiling, once" in done.stderr


def test_an_edit_two_files_away_is_never_served_stale(tmp_path):
    assert run_user_script(tmp_path, 2, "*") == (10, True)
    assert run_user_script(tmp_path, 2, "*") == (10, False)
    assert run_user_script(tmp_path, 3, "*") == (15, True)
    assert run_user_script(tmp_path, 3, "+") == (8, True)


def test_it_runs_where_no_folder_is_writable(tmp_path):
    refuse = "import tempfile; tempfile.TemporaryFile = lambda dir: open('/no/such/file')\n"
    assert run_user_script(tmp_path, 2, "*", before=refuse) == (10, True)
    assert not list(tmp_path.rglob("*.nbi"))


def test_a_damaged_cache_is_compiled_again_and_mended(tmp_path):
    run_user_script(tmp_path, 2, "*")
    for suffix, share in ("nbi", 0), ("nbi", 0.5), ("nbc", 0.5):
        for path in tmp_path.rglob(f"*.{suffix}"):
            os.truncate(path, int(share * path.stat().st_size))
        assert run_user_script(tmp_path, 2, "*") == (10, True)
    # Loading needs neither the compiler nor the linear algebra that it imports.
    lean = "import sys; assert 'scipy.linalg' not in sys.modules"
    assert run_user_script(tmp_path, 2, "*", after=lean) == (10, False)


def test_it_runs_on_a_full_disk(tmp_path):
    full = "import os; os.replace = lambda *_: open('/no/such/file')\n"
    assert run_user_script(tmp_path, 2, "*", before=full) == (10, True)


def test_a_switched_off_numba_is_named_in_one_line(tmp_path):
    command = [sys.executable, "-c", "from mpp.cli import main; main()", "simulate"]
    command += ["--preset", "packing", "-o", tmp_path]
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    [line] = done.stderr.splitlines()
    assert done.returncode == 1
    assert "NUMBA_DISABLE_JIT" in line


@inlined
def affine(value, slope=2.0, offset=1.0):
    return slope * value + offset


@unary
class Talkative(NamedTuple):
    limit: float

    def unary(self, shape):
        def doubled(value):
            return affine(value, offset=0.0)

        radius = shape.a
        if radius > self.limit:
            raise OverflowError("too large")
        print(radius)
        return affine(doubled(radius))


def test_a_term_may_print_raise_and_call_with_keywords(capsys):
    assert measure(Talkative(3.0), DISC) == [9]
    assert capsys.readouterr().out == "2.0\n"
    with pytest.raises(OverflowError, match="too large"):
        measure(Talkative(1.0), DISC)


@unary
class Fields(NamedTuple):
    numbers: tuple
    column: np.ndarray

    def unary(self, shape):
        flag, count, single, point = self.numbers
        return flag + count + single + point.imag + self.column[1]


def test_every_kind_of_field_reaches_the_compiled_term():
    column = np.arange(6.0).reshape(3, 2)[:, 1]
    term = Fields((True, np.int16(-20), np.float32(0.5), 7 + 300j), column)
    assert measure(term, DISC) == [284.5]


def test_a_class_defined_again_is_compiled_again():
    for power in (1, 2):

        @unary
        class Radius(NamedTuple):
            unused: int = 0

            def unary(self, shape):
                return shape.a**power  # noqa: B023

        assert measure(Radius(), DISC) == [2**power]


@unary
class Misspelt(NamedTuple):
    unused: int = 0

    def unary(self, shape):
        return shape.aera()


@unary
class Wordy(NamedTuple):
    unused: int = 0

    def unary(self, shape):
        return shape.x + "px"


@pytest.mark.parametrize(("term", "cause"), [(Misspelt(), "aera"), (Wordy(), "add")])
def test_a_mistake_names_its_method_in_one_line(term, cause):
    with pytest.raises(InputError) as caught:
        measure(1 + 2 * term - area(), DISC)
    message = str(caught.value)
    assert message.startswith(f"{type(term).__name__}.unary (")
    assert cause in message
    assert len(message) < 300
    assert "\n" not in message


def test_a_missing_method_is_named():
    with pytest.raises(InputError, match=r"Empty needs the method unary\(self, shape\)"):

        @unary
        class Empty(NamedTuple):
            unused: int = 0
