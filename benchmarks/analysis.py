"""How right and how fast `mpp measure` and `mpp link` are, on images with known answers.

python benchmarks/analysis.py [plates sizes pairs stacks tracks speed] [--labelled IMAGE MASK]
"""

import argparse
import contextlib
import resource
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas
import shapely
import tifffile
from scipy.ndimage import gaussian_filter
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation
from skimage.draw import disk

import mpp
from mpp.analysis.spatial import pair_correlation
from mpp.runs.folder import Folder
from mpp.runs.tables import Tables
from mpp.shapes.objects import ELLIPSE, Objects
from mpp.shapes.table import ObjectTable

MICRONS = {"imagej": True, "resolution": (2, 2)}


def command(*words: object) -> float:
    """The CPU seconds that the whole command took."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run([Path(sys.executable).with_name("mpp"), *map(str, words), "-q"], check=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def painted(shape: tuple[int, int], discs: Iterable[Iterable[float]], seed: int = 0) -> np.ndarray:
    """Discs (x, y, radius, value), the later on top, with smooth edges on a noisy ground of 100."""
    fine = np.full(np.multiply(shape, 3), 100.0)
    for x, y, radius, value in discs:
        fine[disk((3 * y + 1, 3 * x + 1), 3 * radius, shape=fine.shape)] = value
    pixels = fine.reshape(shape[0], 3, shape[1], 3).mean(axis=(1, 3))
    return np.random.default_rng(seed).normal(pixels, 3).round().astype(np.uint16)


def scattered(random: np.random.Generator, radii: np.ndarray, side: int, gap: float) -> np.ndarray:
    """Centres for discs that stay `gap` apart, anywhere in a square, so the border cuts some."""
    centres = np.full((len(radii), 2), np.inf)
    for k in np.argsort(-radii):
        while True:
            centre = random.uniform(-0.5, side - 0.5, 2)
            if (np.hypot(*(centres - centre).T) > radii + radii[k] + gap).all():
                centres[k] = centre
                break
    return centres


def given(image: object, centres: np.ndarray, radii: object, traced: bool = False) -> mpp.Result:
    """A result as if a search had found exactly these discs."""
    rows = np.zeros((len(centres), 6))
    rows[:, :2], rows[:, 2], rows[:, 3] = centres, radii, radii
    outlines = None
    if traced:
        outlines = shapely.buffer(shapely.points(centres), radii, quad_segs=8)
        outlines = shapely.transform(outlines, lambda xy: np.rint(100 * xy) / 100)
    shapes = ObjectTable(Objects(rows, (ELLIPSE,)), np.ones(len(rows)), outlines=outlines)
    return mpp.Result.found(mpp.open_image(image), shapes)


def plates() -> None:
    random, truth = np.random.default_rng(0), []
    Path("plate").mkdir()
    for k, well in enumerate(f"{row}0{column}" for row in "AB" for column in "123"):
        centres = scattered(random, np.full(60, 11.0), 500, 18)
        marker = np.where(random.random(60) < (0.2 if well < "B" else 0.6), 900, 150)
        foci, turns = random.integers(0, 4, 60), np.exp(2j * np.pi * np.arange(3) / 3)
        spots = [
            (x + 6 * t.real, y + 6 * t.imag, 2, 900)
            for (x, y), n in zip(centres, foci, strict=True)
            for t in turns[:n]
        ]
        cells = [(*c, 19, 300) for c in centres] + [
            (*c, 11, v) for c, v in zip(centres, marker, strict=True)
        ]
        for channel, discs in enumerate([[(*c, 11, 1000) for c in centres], cells, spots]):
            tifffile.imwrite(
                f"plate/{well}_d{channel}.tif",
                painted((500, 500), discs, k),
                metadata={"unit": "um"},
                **MICRONS,
            )
        truth.append(
            pandas.DataFrame(
                {
                    "result": f"{well}_d0",
                    "x": centres[:, 0],
                    "y": centres[:, 1],
                    "marker": marker,
                    "foci": foci,
                }
            )
        )
    Path("plate.csv").write_text("well,condition\nA1-A3,control\nB1-B3,treated\n")
    reading = "plate", "--channels", "DAPI=*d0.tif,PH3=*d1.tif,foci=*d2.tif", "--channel"
    command("detect", *reading, "DAPI", "-o", "nuclei")
    command("detect", *reading, "foci", "-o", "foci")
    positive = "positive=intensity_mean_PH3 > 500"
    command(
        "measure",
        "nuclei",
        "--exclude-border",
        "--ring",
        "2um",
        "--class",
        positive,
        "--layout",
        "plate.csv",
    )
    command("measure", "foci", "--within", "nuclei")
    found, true = pandas.read_csv("foci/parents.csv"), pandas.concat(truth, ignore_index=True)
    places = [
        np.column_stack([t.x, t.y, 1e4 * pandas.factorize(t.result)[0]]) for t in (true, found)
    ]
    own = true.iloc[KDTree(places[0]).query(places[1])[1]].reset_index()
    clear = ((places[0][:, :2] > 11) & (places[0][:, :2] < 488)).all(axis=1).sum()
    ratios = found.ring_ratio_PH3 / (own.marker / 300)
    print(f"plates: {len(found)} nuclei kept of {clear} clear of the border")
    print(f"  class right for {(found.positive == (own.marker > 500)).sum()}")
    print(f"  foci right for {(found['count'] == own.foci).sum()}")
    print(f"  ring ratio over the true one: {ratios.min():.3f} to {ratios.max():.3f}")


def sizes() -> None:
    random, true = np.random.default_rng(0), []
    Path("particles").mkdir()
    for k in range(100):
        radii = random.lognormal(np.log(12), 0.4, 25).clip(4, 36)
        discs = np.column_stack([scattered(random, radii, 320, 2), radii, np.full(25, 1000)])
        tifffile.imwrite(f"particles/{k}.tif", painted((320, 320), discs, k))
        true += list(2 * radii)
    command("detect", "particles", "--format", "csv", "-o", "sized")
    print(f"sizes: true D50 {np.median(true):.2f}; errors of the D50")
    for name, options in {"of all": [], "without the border": ["--exclude-border"]}.items():
        command("measure", "sized", *options)
        table = pandas.read_csv("sized/objects.csv")
        for weights in {"id", "border_weight"} & set(table):
            d50 = np.quantile(
                table.equivalent_diameter_area,
                0.5,
                weights=table.get(weights) if weights != "id" else None,
                method="inverted_cdf",
            )
            error = 100 * (d50 / np.median(true) - 1)
            print(f"  {name}{', weighted' * (weights != 'id')}: {error:+.1f} %")


def pairs(patterns: int = 1000) -> None:
    random = np.random.default_rng(1)
    mask = gaussian_filter(random.normal(size=(300, 400)), 12) > 0
    image, cells, outside = mpp.open_image(np.zeros(mask.shape), mask=mask), np.argwhere(mask), 0
    for _ in range(patterns):
        count = random.poisson(200)
        centres = random.choice(cells, count)[:, ::-1] + random.uniform(-0.5, 0.5, (count, 2))
        found = pair_correlation([given(image, centres, 1)], seed=int(random.integers(1 << 30)))
        outside += ((found.g < found.low) | (found.g > found.high)).any()
    print(f"pairs: {outside} of {patterns} Poisson patterns leave the 95 % envelope")


def ellipsoids(seed: int, count: int = 100, shape: tuple[int, ...] = (72, 150, 150)) -> np.ndarray:
    """Labels of turned ellipsoids. Each touches an earlier one, a fifth from above or below."""
    random, labels = np.random.default_rng(seed), np.zeros(shape, np.uint16)
    grid, centres = np.mgrid[-14:15, -14:15, -14:15].reshape(3, -1).T, []
    while len(centres) < count:
        axes = random.uniform(7, 10) * random.uniform(0.8, 1.25, 3)
        body = grid[np.linalg.norm(Rotation.random(rng=random).apply(grid) / axes, axis=1) <= 1]
        start = centres[random.integers(len(centres))] if centres else np.divide(shape, 2)
        way = random.normal(size=3) * ((1, 0.05, 0.05) if random.random() < 0.2 else 1)
        for distance in range(10, 27):
            centre = np.rint(start + distance * way / np.linalg.norm(way)).astype(int)
            if ((voxels := body + centre) < 2).any() or (voxels >= np.subtract(shape, 2)).any():
                break
            if not labels[*voxels.T].any():
                centres.append(centre)
                labels[*voxels.T] = len(centres)
                break
    return labels


def imaged(labels: np.ndarray, step: int, blur: float, seed: int) -> np.ndarray:
    """Every `step`-th plane, with objects of unequal brightness, `blur` along z, and noise."""
    random = np.random.default_rng(seed)
    light = np.append(0, random.uniform(600, 1200, labels.max()))[labels]
    planes = gaussian_filter(light, (blur, 0.8, 0.8))[::step]
    return random.normal(100 + planes, 10 + np.sqrt(planes)).clip(0).astype(np.uint16)


def stacks() -> None:
    print("stacks of 100 ellipsoids: z step and blur in pixels, count, error of the median volume")
    for seed, (blur, step) in enumerate(((b, s) for b in (1, 2) for s in (1, 2, 3)), 100):
        labels, about = ellipsoids(seed), {"axes": "ZYX", "spacing": step / 2, "unit": "um"}
        tifffile.imwrite(f"{seed}.tif", imaged(labels, step, blur, seed), metadata=about, **MICRONS)
        command("detect", f"{seed}.tif", "--format", "csv", "-o", seed)
        found, true = mpp.link(str(seed), "z").volume, np.bincount(labels.ravel())[1:] / 8
        print(
            f"  {step} {blur} {len(found):4} {100 * (found.median() / np.median(true) - 1):+5.1f} %"
        )


def labelled(image: Path, mask: Path) -> None:
    command("detect", image, "--format", "csv", "-o", "labelled")
    count, true = len(mpp.link("labelled", "z")), tifffile.imread(mask)
    sections = pandas.read_csv("labelled/summary.csv")["count"]
    print(
        f"{image.name}: {count} objects, {len(np.unique(true)) - 1} true, "
        f"from {sections.sum()} sections; {(sections == 0).sum()} planes have none"
    )


def tracks(frames: int = 20) -> None:
    print(
        "tracks of discs 14 px wide: drift, own speed and random step in pixels; links kept, false"
    )
    for seed, (drift, speed, jitter) in enumerate(
        [(3, 0, 0.5), (20, 0, 1), (0, 5, 0.5), (2, 0, 3)]
    ):
        random = np.random.default_rng(seed)
        places, ways = (
            [scattered(random, np.full(120, 7.0), 500, 6)],
            random.normal(0, speed / 2**0.5, (120, 2)),
        )
        while len(places) < frames:
            moved = places[-1] + ways + random.normal(0, jitter, (120, 2))
            for _ in range(10):  # Discs push each other aside.
                a, b = KDTree(moved % 500, boxsize=500).query_pairs(15, output_type="ndarray").T
                apart = (moved[a] - moved[b] + 250) % 500 - 250
                push = 0.5 * apart / np.hypot(*apart.T)[:, None]
                np.add.at(moved, a, push), np.add.at(moved, b, -push)
            places.append(moved + drift * np.array([0.8, 0.6]))
        seen = np.array(places) % 500 - 25  # They come and go through the edges.
        film = [
            painted((450, 450), [(*c, 7, 1000) for c in each], k) for k, each in enumerate(seen)
        ]
        tifffile.imwrite(f"film{seed}.tif", np.array(film), imagej=True, metadata={"axes": "TYX"})
        command("detect", f"film{seed}.tif", "--format", "csv", "-o", f"film{seed}")
        mpp.link(f"film{seed}", "t")
        table, track = pandas.read_csv(f"film{seed}/objects.csv"), np.zeros(seen.shape[:2], int)
        for t, rows in table.groupby("t"):
            misses, near = KDTree(rows[["x", "y"]]).query(seen[t - 1])
            track[t - 1] = np.where(misses < 5, rows.track.to_numpy()[near], 0)
        inside = ((seen > 0) & (seen < 449)).all(axis=2)
        links = inside[1:] & inside[:-1]
        kept = links & (track[1:] == track[:-1]) & (track[1:] > 0)
        false = sum(
            len(np.intersect1d(a[(a != b) & (a > 0)], b))
            for a, b in zip(track[1:], track, strict=False)
        )
        share = 100 * kept.sum() / links.sum()
        print(f"  {drift:2} {speed} {jitter:3} {share:6.2f} % of {links.sum()}, {false}")


def speed(counts: list[int], planes: list[int], formats: list[str]) -> None:
    """Traced outlines 12 px wide, and each plane has outputs in `formats`."""
    print(
        "speed: objects, planes, and CPU seconds to measure, with a ring, and to link over z and t"
    )
    for count, depth in ((count, depth) for depth in planes for count in counts):
        across, random = round((count / depth) ** 0.5), np.random.default_rng(0)
        lattice = 10 + 20.0 * np.indices((across, across)).reshape(2, -1).T
        tile = painted((20, 20), [(10, 10, 6, 1000)])
        pixels = np.broadcast_to(np.tile(tile, (across, across)), (depth, 20 * across, 20 * across))
        with tempfile.TemporaryDirectory() as scratch:
            tifffile.imwrite(
                stack := Path(scratch, "a.tif"),
                pixels,
                metadata={"axes": "ZYX"},
                photometric="minisblack",
            )
            folder = Folder(Path(scratch, "out"))
            Tables(folder.path).keep()
            for k, image in enumerate(mpp.open_planes(stack)):
                radii = np.full(len(lattice), (4, 6, 6.5, 6, 4)[k % 5])
                result = given(image, lattice + random.normal(0, 0.4, lattice.shape), radii, True)
                folder.render(folder.put(f"a.p{k + 1:03}", result), formats)
            shutil.copytree(folder.path, f"{folder.path}.plain")
            choices = "--exclude-border", "--keep", "area > 30", "--class", "big=area > 100"
            times = [
                command("measure", folder.path, *choices, *ring) for ring in ([], ["--ring", 3])
            ]
            shutil.rmtree(folder.path), shutil.move(f"{folder.path}.plain", folder.path)
            times += [
                command("link", folder.path, "--over", *over)
                for over in (["z", "--z-step", 2], ["t"])
                if depth > 1
            ]
        print(f"  {depth * across**2:9,} {depth:4}", *(f"{time:6.1f}" for time in times))


if __name__ == "__main__":
    checks = {check.__name__: check for check in (plates, sizes, pairs, stacks, tracks, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checks", nargs="*", help="by default all")
    parser.add_argument(
        "--labelled",
        nargs=2,
        type=lambda name: Path(name).resolve(),
        help="a stack and its 3-D labels",
    )
    parser.add_argument("--objects", nargs="+", type=int, default=[100_000, 1_000_000])
    parser.add_argument("--planes", nargs="+", type=int, default=[1, 50])
    parser.add_argument("--formats", nargs="+", default=["csv"])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        if options.labelled:
            labelled(*options.labelled)
        for name in options.checks or ([] if options.labelled else checks):
            checks[name](
                *(options.objects, options.planes, options.formats) if name == "speed" else ()
            )
