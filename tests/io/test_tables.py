import numpy as np
import pytest

from mpp.core.errors import InputError
from mpp.io.atomic import atomic, discard_drafts, prepare_folder
from mpp.io.tables import read_csv, write_csv


def table_of(tmp_path, text):
    (tmp_path / "a.csv").write_text(text, encoding="utf-8", newline="")
    return read_csv(tmp_path / "a.csv", ("left", "top"), ("x", "y"))


@pytest.mark.parametrize(
    "text",
    [
        "x,y\n1.5,2\n30,-4\n",
        "\ufeffX, Y\r\n1.5, 2\r\n\r\n30, -4\r\n,\r\n",
        "Counted by eye; June, 2026\n\ny;x;note\n2;1,5;a, b\n-4;30\n",
        " \tX\tY\n1\t1,5\t2\n2\t30\t−4",
        '"x","y",\n"1,5","2",\n30,-4,\n',
        "# x y\n1.5  2\n30 -4\n",
    ],
)
def test_tables_as_people_save_them(tmp_path, text):
    table = table_of(tmp_path, text)
    assert (table.numbers("x").tolist(), table.numbers("y").tolist()) == ([1.5, 30], [2, -4])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,2\n", "no header with the columns left,top or x,y"),
        ("x,y\n1,2\n1,5,2,5\n", "line 3: there are more cells"),
        ('x,y\n"1,234",2\n', "line 2: x is '1,234'"),
        ("x;y\n1,5;2\n1.234;2\n", "line 3: x is '1.234'"),
        ("x;y\n1.200;2,5\n", "line 2: x is '1.200'"),
        ("x,y\n\n,2\n", "line 3: x is ''"),
        ("x,y\nnan,2\n", "line 2"),
        ("x,X,y\n1,2,3\n", "two columns named 'x'"),
    ],
)
def test_what_is_unclear_is_named(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        table_of(tmp_path, text).numbers("x")


def test_text_stays_text_and_numbers_stay_numbers(tmp_path):
    names = np.array(["=1+1", "-a,b", "é"], object)
    write_csv(tmp_path / "a.csv", {"@name": names, "x": np.array([-1.5, np.nan, 5399920.25])})
    written = (tmp_path / "a.csv").read_text(encoding="utf-8")
    assert written == "'@name,x\n'=1+1,-1.5\n\"'-a,b\",\né,5399920.25\n"


def test_a_failed_write_keeps_the_old_file_and_leaves_nothing(tmp_path):
    (tmp_path / "a.csv").write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic(tmp_path / "a.csv") as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_write_that_is_abandoned_leaves_nothing(tmp_path):
    writing = atomic(tmp_path / "a.csv")
    writing.__enter__().write_text("half")
    discard_drafts()
    assert list(tmp_path.iterdir()) == []


def test_a_folder_that_takes_no_files_is_refused(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="Cannot write"):
        prepare_folder(tmp_path / "file" / "out")
