"""Each page's commands and examples run, in a folder that holds the files that they name."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import landscapes
import numpy as np
import pyogrio.raw
import pytest
import rasterio
import scenes
import shapely
import skimage.io
import tifffile

import mpp

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
CENTRES = [*scenes.SIX, (120, 45), (300, 212)]
CELLS = scenes.discs(CENTRES, (260, 360))
NEEDS_MORE = re.compile(r"--scheduler|^mpp review|^mpp show (?!.* -o )")  # A cluster, or a display.


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()
    lines = [line for line in lines if line.startswith("mpp ") and not NEEDS_MORE.search(line)]
    return [line.replace("mpp fit", "mpp fit --preset blobs") for line in lines]  # No teaching.


def write_micrographs(folder):
    def write(name, pixels, axes="YX", size=0.4):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        channels = {"Channel": {"Name": ["DAPI", "GFP"]}} if "C" in axes else {}
        metadata = {"axes": axes, "PhysicalSizeX": size, "PhysicalSizeY": size} | channels
        tifffile.imwrite(folder / name, pixels, ome=True, metadata=metadata)

    both, inside = np.stack([CELLS, CELLS // 3]), CELLS > 550
    for name in ("cells", "plate/control/A1", "plate/treated/A1"):
        write(f"{name}.tif", both, "CYX")
    write("stack.ome.tif", np.stack([both] * 3), "ZCYX")
    write("sem/a.tif", CELLS, size=0.004)
    write("cells_Probabilities.tif", np.stack([~inside, inside]).astype("f4"), "CYX")
    write("maps/a.tif", inside.astype("f4"))
    for name in ("a", "b", "c", "d", "train/a", "train/b", "all/d", "images/a"):
        write(f"{name}.tif", CELLS)
    for name in ("a", "b", "c", "cells"):
        write(f"labels/{name}.labels.tif", inside.astype("u1"))


def write_maps(folder):
    def write(name, bands, pixel):
        place = {"crs": "EPSG:32631", "transform": rasterio.Affine(pixel, 0, 5e5, 0, -pixel, 54e5)}
        size = *bands.shape[:0:-1], len(bands)
        with rasterio.open(folder / name, "w", "GTiff", *size, dtype=bands.dtype, **place) as file:
            file.write(bands)

    def write_layer(name, polygons):
        wkb = shapely.to_wkb(shapely.transform(polygons, lambda xy: (5e5, 54e5) + xy * (1, -1)))
        pyogrio.raw.write(folder / name, wkb, [], [], geometry_type="Polygon", crs="EPSG:32631")

    surface, plans, _ = landscapes.town()
    write("dsm.tif", surface[None].astype("f4"), 1)
    write("town.tif", np.ones((1, *surface.shape), "u1"), 1)
    write_layer("town.gpkg", [shapely.box(0, 0, 200, 100)])
    write_layer("cadastre.gpkg", plans)
    shutil.copy(folder / "dsm.tif", folder / "ZTerrain_c3.tif")
    wood, _ = landscapes.woodland((60, 110, 50), (190, 170, 130), 40)
    for name in ("ortho.tif", "crop.tif"):
        write(name, np.moveaxis(wood, -1, 0), 0.16)
    moon, _ = landscapes.cratered((150, 150), 10)
    skimage.io.imsave(folder / "moon.png", (255 * moon.clip(0, 1)).astype("u1"))


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    write_micrographs(folder)
    write_maps(folder)
    (folder / "strauss.toml").write_text(blocks(ROOT / "docs/model-files.md", "toml")[0])
    return folder


@pytest.mark.parametrize(
    "page", [p for p in PAGES if commands(p) or blocks(p, "python")], ids=lambda page: page.name
)
def test_a_page_runs(page, files, tmp_path):
    shutil.copytree(files, tmp_path, dirs_exist_ok=True)
    programs = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": programs, "MPLBACKEND": "agg"}
    program = "\n".join(["import mpp", *blocks(page, "python")])
    for command in [*(["sh", "-c", line] for line in commands(page)), ["python", "-c", program]]:
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, f"{command[-1]}\n{done.stderr}"
        assert "Warning" not in done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_api_page_names_every_export():
    text = (ROOT / "docs/api.md").read_text("utf-8")
    assert [name for name in mpp.__all__ if not re.search(rf"[`.]{name}\b", text)] == []
