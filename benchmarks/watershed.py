"""What a user would write instead of `mpp detect`: a threshold and a watershed in scikit-image.

python benchmarks/watershed.py IMAGE RADIUS FOLDER
"""

import sys
from pathlib import Path

import numpy as np
import pandas
from scipy import ndimage
from skimage import feature, filters, io, measure, segmentation, util

COLUMNS = ("label", "centroid", "area", "perimeter", "axis_major_length", "intensity_mean")


def segment(image: np.ndarray, radius: int) -> np.ndarray:
    smooth = filters.gaussian(image, 1)
    inside = smooth > filters.threshold_otsu(smooth)
    depth = ndimage.distance_transform_edt(inside)
    markers = np.zeros(image.shape, np.int32)
    peaks = feature.peak_local_max(depth, radius, exclude_border=False)
    markers[*peaks.T] = np.arange(len(peaks)) + 1
    return segmentation.watershed(-depth, markers, mask=inside)


def table(labels: np.ndarray, image: np.ndarray) -> pandas.DataFrame:
    return pandas.DataFrame(measure.regionprops_table(labels, image, COLUMNS))


def overlay(labels: np.ndarray, image: np.ndarray, path: Path) -> None:
    io.imsave(path, util.img_as_ubyte(segmentation.mark_boundaries(image / image.max(), labels)))


if __name__ == "__main__":
    picture, folder = io.imread(sys.argv[1]), Path(sys.argv[3])
    found = segment(picture, int(sys.argv[2]))
    table(found, picture).to_csv(folder / "watershed.csv")
    overlay(found, picture, folder / "watershed.png")
