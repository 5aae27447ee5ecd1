"""The cache and the error messages, as a user with parts in files of their own meets them."""

import os
import subprocess
import sys
from typing import NamedTuple

import pytest

import mpp
from energies import area
from energies.algebra import unary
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


def run_user_script(folder, factor, operator, before=""):
    (folder / "mine.py").write_text(TERM)
    (folder / "helper.py").write_text(HELPER.format(factor=factor, operator=operator))
    environment = os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache")}
    command = [sys.executable, "-B", "-c", before + SCRIPT]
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
