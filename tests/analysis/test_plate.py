"""Layouts as people type them, and wells as instruments name them."""

import pytest

from mpp import InputError
from mpp.analysis.plate import read_plate, wells_of
from mpp.result.origin import Origin


def image(path, title=""):
    *_, folder, name = path.split("/")
    return Origin(name, 1, 1, (), folder, f"/data/{path}", title=title)


def conditions(tmp_path, text, *paths):
    (tmp_path / "plate.csv").write_text(text, "utf-8")
    plate = read_plate(tmp_path / "plate.csv")
    return [plate.conditions(image(path), "stem") for path in paths]


@pytest.mark.parametrize(
    "name",
    [
        "x/B3.tif",
        "x/b03_d1.tif",
        "x/exp_B03_s1_w2.TIF",
        "x/MFGTMP_150101_B03f01d1.TIF",
        "x/r02c03f01p01-ch1sk1.tiff",
        "x/B - 03(fld 1 wv DAPI).tif",
        "x/WellB03_Seq0001.nd2",
        "x/P1_B03.tif",
        "B03/f1.tif",
    ],
)
def test_the_well_is_told_from_fields_and_channels(name):
    assert wells_of(image(name)) == ["B03"]


def test_a_series_names_its_well():
    assert wells_of(image("x/plate.zarr", "B/3/0")) == ["B03"] and not wells_of(image("x/a.tif"))


@pytest.mark.parametrize(
    "text",
    [
        "well,condition\nA01,DMSO\nB10,drug\n",
        "\ufeffPlate, 3 May\n\nWell ; condition ; Notes\n a1 ; DMSO ; fine\n;;\nB10;drug;\nC1;;\n",
        "condition\twells\treplicate\nDMSO\tA1-A6\t1\ndrug\tB9, B10\t2\n",
        "row,column,condition\nA,1,DMSO\n2,10,drug\n",
        "file,condition\nA01_d0.tif,DMSO\nrun\\b10_d0,drug\n",
        "sample,condition\nA01,DMSO\nB10,drug\n",
        "Plate 1\n,,1,2,3,4,5,6,7,8,9,10,,\n,A,DMSO\n,b,,,,,,,,,,drug,,\n",
    ],
)
def test_layouts_of_any_form_agree(tmp_path, text):
    found = conditions(tmp_path, text, "run/A01_d0.tif", "run/B10_d0.tif", "run/B01_d1.tif")
    assert found == [{"condition": "DMSO"}, {"condition": "drug"}, None]


def test_a_channel_is_no_well_and_a_number_no_part_of_another(tmp_path):
    assert conditions(tmp_path, "well,c\nD1,x\nF1,y\n", "run/A01_f01_d1.tif") == [None]
    assert conditions(tmp_path, "file,c\nwt_1,x\n", "run/wt_10.tif") == [None]


def test_spellings_of_a_number_are_one_condition_and_those_of_a_word_are_mentioned(
    tmp_path, caplog
):
    found = conditions(tmp_path, "well;c;dose\nA1;Aa;0.5\nA2;aa;0,50\n", "run/A2.tif")
    assert found == [{"c": "aa", "dose": "0.5"}] and "'Aa' and 'aa' count as two" in caplog.text


@pytest.mark.parametrize("column", ["plate", "folder"])
def test_plates_that_share_wells_are_told_apart(tmp_path, column):
    text = f"{column},well,drug,dose\nplate1,A1,x,1\nplate2,A1,y,10\n"
    found = conditions(tmp_path, text, "plate2/A1.tif", "plate1/A1.tif")
    assert found == [{"drug": "y", "dose": "10"}, {"drug": "x", "dose": "1"}]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("well,c\nA1,x\nA01,y\n", "gives A1.tif both 'x' and 'y'"),
        ("well,c\nA1,x\nfirst,y\n", "line 3: 'first' is no well"),
        ("well\nA1\n", "names no condition"),
        ("what,c\nA1,x\n", "no header with the columns well, file or folder"),
        (",1,2\nA,x,y\n,1,2\nA,3,4\n", "line 3: each row of a plate"),
    ],
)
def test_a_bad_layout_is_explained(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        conditions(tmp_path, text, "run/A1.tif")
