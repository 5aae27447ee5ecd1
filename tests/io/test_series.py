"""Data sets of several series, pages or files."""

import uuid

import numpy as np
import pytest
import tifffile
from PIL import Image as Picture
from samples import geotiff, tiff

from mpp.core.errors import InputError
from mpp.io.image import open_image, open_planes
from mpp.io.listing import find_inputs
from mpp.result.origin import Origin

STACK = np.random.default_rng(0).integers(1, 255, (3, 20, 30), np.uint8)
GEO_TAGS = [(33550, "d", 3, (2, 2, 0)), (33922, "d", 6, (0, 0, 0, 5e5, 4e6, 0))]
OME = '<OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" UUID="{}">{}</OME>'


def planes_of(path, **reading):
    return [image.read()[0][0].tolist() for image in open_planes(path, **reading)]


def test_each_series_has_its_own_size_scale_and_names(tmp_path, caplog):
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as file:
        for pixels, size, names in [
            (STACK[:2], 1, "AB"),
            (STACK[1:], 2, "BA"),
            (STACK[:2, :9], 3, "CD"),
        ]:
            about = {"axes": "CYX", "PhysicalSizeX": size, "Channel": {"Name": list(names)}}
            file.write(pixels, metadata=about)
    images = open_planes(tmp_path / "a.ome.tif", project="max")
    assert [
        (i.position["series"], i.height, i.scale.pixel[0], "".join(i.channels)) for i in images
    ] == [
        (1, 20, 1, "AB"),
        (2, 20, 2, "BA"),
        (3, 9, 3, "CD"),
    ]
    assert Origin.of(images[2]).open().channels == ("C", "D")
    assert planes_of(tmp_path / "a.ome.tif", channel="B") == [STACK[1].tolist()] * 2
    assert "lack of a channel B: series 3" in caplog.text
    assert open_image(tmp_path / "a.ome.tif", channel="D", plane=3).height == 9


@pytest.mark.parametrize("metadata", [None, {}])
def test_pages_of_another_size_or_scale_are_series_and_previews_are_not(tmp_path, metadata):
    with tifffile.TiffWriter(tmp_path / "a.tif") as file:
        for per_cm in (1e4, 1e4, 2e4):
            file.write(STACK[0], resolution=(per_cm, per_cm), resolutionunit=3, metadata=metadata)
        file.write(STACK[0, :10, :15], metadata=metadata)
        file.write(STACK[0, :13, :13], subfiletype=1, metadata=metadata)
    found = [
        (i.position["series"], i.height, i.scale.size) for i in open_planes(tmp_path / "a.tif")
    ]
    assert found == [(1, 20, pytest.approx(1))] * 2 + [(2, 20, pytest.approx(0.5)), (3, 10, 1)]


def test_a_slide_is_its_finest_level(tmp_path):
    slide = np.zeros((128, 128, 3), np.uint8)
    with tifffile.TiffWriter(tmp_path / "a.svs") as file:
        file.write(slide, tile=(32, 32), description="Aperio Image Library", metadata=None)
        file.write(slide[:50, :50], metadata=None)
        file.write(slide[:64, :64], tile=(32, 32), metadata=None)
        file.write(slide[:70], subfiletype=1, metadata=None)
    assert open_image(*find_inputs([tmp_path])).height == 128


def test_pages_that_the_metadata_leave_out_are_named(tmp_path, caplog):
    tiff(tmp_path / "a.tif", STACK[:2], imagej=True, metadata={"axes": "ZYX"})
    tiff(tmp_path / "a.tif", STACK[2], append="force", metadata=None)
    assert len(open_planes(tmp_path / "a.tif")) == 2
    assert "omit them: 1 page" in caplog.text


@pytest.mark.parametrize("name", ["a.stk", "a.qptiff", "a.raw", "a", "a.png", "a.img"])
def test_a_tiff_is_known_by_its_content(tmp_path, name):
    path = tiff(tmp_path / name, STACK, photometric="minisblack", metadata=None)
    assert planes_of(path) == STACK.tolist()


def test_so_is_a_png(tmp_path):
    Picture.fromarray(STACK[0]).save(tmp_path / "a.tif", "PNG")
    assert planes_of(tmp_path / "a.tif") == STACK[:1].tolist()


def test_every_page_of_a_map_is_read_and_placed(tmp_path):
    options = {"photometric": "minisblack", "metadata": None}
    tiff(tmp_path / "a.tif", STACK, extratags=[(*tag, True) for tag in GEO_TAGS], **options)
    tiff(tmp_path / "b.tif", STACK, **options)
    first, *others = map(Picture.fromarray, STACK)
    first.save(tmp_path / "c.png", save_all=True, append_images=others)
    for name in ("b.tfw", "c.pgw"):
        (tmp_path / name).write_text("2\n0\n0\n-2\n500001\n3999999\n")
    for name in ("a.tif", "b.tif", "c.png"):
        assert planes_of(tmp_path / name) == STACK.tolist()
        assert open_image(tmp_path / name, plane=3).scale.transform == (2, 0, 5e5, 0, -2, 4e6)
        assert planes_of(tmp_path / name, project="max") == [STACK.max(axis=0).tolist()]


def spread(folder, companion=False, series=False):
    """A file for each time point of one series, or else for each of three series."""
    ids = [uuid.UUID(int=k + 1).urn for k in range(4)]
    data = [
        f'<TiffData FirstT="{0 if series else t}" IFD="0" PlaneCount="1">'
        f'<UUID FileName="t{t}.ome.tif">{ids[t]}</UUID></TiffData>'
        for t in range(3)
    ]
    images = "".join(
        f'<Image ID="Image:{k}"><Pixels DimensionOrder="XYCZT" Type="uint8" SizeX="30" SizeY="20" '
        f'SizeC="1" SizeZ="1" SizeT="{1 if series else 3}" PhysicalSizeX="{k + 2}">{part}'
        "</Pixels></Image>"
        for k, part in enumerate(data if series else ["".join(data)])
    )
    if companion:
        (folder / "t.companion.ome").write_text(OME.format(ids[3], images))
        images = f'<BinaryOnly MetadataFile="t.companion.ome" UUID="{ids[3]}"/>'
    return [
        tiff(
            folder / f"t{t}.ome.tif",
            STACK[t],
            description=OME.format(ids[t], images),
            metadata=None,
        )
        for t in range(3)
    ]


@pytest.mark.parametrize("companion", [False, True])
def test_a_data_set_in_several_files_is_counted_once(tmp_path, companion):
    files = spread(tmp_path, companion)
    assert find_inputs([tmp_path]) == find_inputs(files) == files[:1]
    assert planes_of(files[1]) == STACK.tolist()
    origin = Origin.of(open_image(files[0], plane=2))
    assert (origin.position, origin.scale.size, origin.files) == ({"T": 2}, 2, files)
    files[2].unlink()
    assert find_inputs([tmp_path]) == files[:1]
    with pytest.raises(InputError, match="planes are missing"):
        open_planes(files[0])


def test_one_well_of_a_plate_keeps_its_own_scale(tmp_path):
    files = spread(tmp_path, series=True)
    assert find_inputs([tmp_path]) == files[:1]
    assert [image.scale.size for image in open_planes(files[0])] == pytest.approx([2, 3, 4])
    files[0].unlink(), files[2].unlink()
    assert open_image(files[1]).scale.size == pytest.approx(3)


def test_ome_metadata_that_name_no_page_still_give_the_scale(tmp_path):
    sizes = 'SizeX="30" SizeY="20" SizeC="1" SizeZ="1" SizeT="1" PhysicalSizeX="2"'
    text = OME.format("", f'<Image><Pixels DimensionOrder="XYCZT" {sizes}/></Image>')
    path = tiff(tmp_path / "a.tif", STACK[0], description=text, metadata=None)
    assert open_image(path).scale.size == pytest.approx(2)


@pytest.mark.parametrize(("width", "expected"), [(60, ["z.vrt"]), (10, ["a.tif", "z.vrt"])])
def test_a_mosaic_stands_for_its_tiles_and_a_crop_does_not(tmp_path, width, expected):
    geotiff(tmp_path / "a.tif", STACK[0])
    (tmp_path / "z.vrt").write_text(
        f'<VRTDataset rasterXSize="{width}" rasterYSize="20"><VRTRasterBand dataType="Byte">'
        '<SimpleSource><SourceFilename relativeToVRT="1">a.tif</SourceFilename></SimpleSource>'
        "</VRTRasterBand></VRTDataset>"
    )
    assert [path.name for path in find_inputs([tmp_path])] == expected


def test_only_true_outputs_are_left_out_in_silence(tmp_path, caplog):
    others = ["a.labels.png", "b.labels.tif", "b.overlay.tif"]
    for name in ["a.tif", "a.mpp.json", "a.labels.tif", "a.overlay.png", *others]:
        (tmp_path / name).touch()
    assert find_inputs([tmp_path]) == [tmp_path / "a.tif"]
    [warning] = caplog.messages
    assert [path.name for path in sorted(tmp_path.iterdir()) if path.name in warning] == others
    assert [path.name for path in find_inputs(sorted(tmp_path.glob("a.*.*[gf]")))] == others[:1]
