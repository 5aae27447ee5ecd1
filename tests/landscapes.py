"""Synthetic towns, woods and cratered ground, with their true objects."""

import numpy as np
import shapely
from scipy import ndimage
from shapely.affinity import rotate


def hills(shape, rng, slope):
    """Ground that is equally rough at every scale, with this root mean square slope."""
    ground = np.zeros(shape)
    for sigma in (1, 2, 4, 8, 16, 32):
        layer = ndimage.gaussian_filter(rng.standard_normal(shape), sigma)
        ground += layer / np.gradient(layer)[0].std()
    return ground * slope / np.gradient(ground)[0].std()


def scattered(shape, radii, rng, spacing):
    """Rows (x, y, radius) of discs whose centres are `spacing` times their summed radii apart."""
    discs = np.empty((0, 3))
    for radius in np.sort(radii)[::-1]:
        for x, y in rng.uniform(0, shape[::-1], (50, 2)):
            gaps = np.hypot(discs[:, 0] - x, discs[:, 1] - y) / (discs[:, 2] + radius)
            if (gaps > spacing).all():
                discs = np.vstack([discs, (x, y, radius)])
                break
    return discs


def outlines(discs):
    return shapely.buffer(shapely.points(discs[:, :2]), discs[:, 2])


def sunlight(heights, azimuth, elevation):
    """Lambert shading with cast shadows. Angles are in degrees, the azimuth from +x towards +y."""
    x, y = np.cos(np.radians(azimuth)), np.sin(np.radians(azimuth))
    rise = np.tan(np.radians(elevation))
    down, across = np.gradient(heights)
    facing = (rise - across * x - down * y) / np.sqrt((1 + across**2 + down**2) * (1 + rise**2))
    lit = np.ones(heights.shape, bool)
    for step in range(1, 40, 2):
        ahead = ndimage.shift(heights, (-step * y, -step * x), order=1, mode="nearest")
        lit &= ahead < heights + step * rise
    return facing.clip(0) * lit


def cratered(shape=(400, 400), count=80, azimuth=0, elevation=30, slope=0.05, noise=0.02, seed=0):
    """Shaded relief, and its craters (x, y, radius): 6 to 80 px wide, fresh to worn."""
    rng = np.random.default_rng(seed)
    craters = scattered(shape, 3 / rng.uniform((3 / 40) ** 1.3, 1, count) ** (1 / 1.3), rng, 0.8)
    heights, (down, across) = hills(shape, rng, slope), np.indices(shape)
    for x, y, radius in craters:
        out = np.hypot(across - x, down - y) / radius
        profile = np.where(out < 1, out**2 - 0.8, 0.2 / np.maximum(out, 1) ** 3)
        heights += rng.uniform(0.12, 0.4) * radius * profile
    picture = ndimage.gaussian_filter(sunlight(heights, azimuth, elevation), 0.5)
    return picture + noise * rng.standard_normal(shape), craters


def canopy(shape=(200, 200), count=40, radius=8, spacing=0.9, seed=0):
    """Heights in pixels of rounded crowns, and the crowns (x, y, radius)."""
    rng = np.random.default_rng(seed)
    crowns = scattered(shape, radius * rng.uniform(0.7, 1.4, count), rng, spacing)
    heights, (down, across) = np.zeros(shape), np.indices(shape)
    for x, y, size in crowns:
        out = np.hypot(across - x, down - y) / size
        dome = size * (rng.uniform(0.5, 1.5) + 1.2 * (1 - out**2))
        heights = np.maximum(heights, dome * (out < 1))
    return heights + (heights > 0) * rng.normal(0, radius / 20, shape), crowns


def woodland(leaves, ground, azimuth, radius=12, seed=0):
    """A colour photograph of `canopy`, with shade lit by a blue sky, and the crowns."""
    heights, crowns = canopy((300, 300), 25, radius, 1.1, seed)
    colour = np.where(heights[..., None] > 0, leaves, ground)
    light = sunlight(heights, azimuth, 55)[..., None] * (0.9, 0.85, 0.7) + (0.2, 0.25, 0.4)
    noise = np.random.default_rng(seed).normal(0, 4, colour.shape)
    return (colour * light + noise).clip(0, 255).astype(np.uint8), crowns


def town(pixel=1.0, slope=0.15, noise=0.03, seed=0):
    """A wooded hillside 200 m wide: its surface model, footprints in metres, and their heights."""
    rng = np.random.default_rng(seed)
    y, x = (np.indices((round(200 / pixel),) * 2) + 0.5) * pixel
    ground = 800 + slope * (x + 25 * np.sin(y / 25) * np.cos(x / 40))
    box = shapely.box
    ell, yard = (
        box(70, 20, 95, 29) | box(70, 20, 79, 45),
        box(120, 20, 160, 60) - box(132, 32, 148, 48),
    )
    plans = [box(20, 20, 36, 30), ell, yard, box(20, 120, 80, 165), box(120, 130, 130, 146)]
    plans = [rotate(plan, turn) for plan, turn in zip(plans, (30, 65, 0, 15, 45), strict=True)]
    surface, heights = ground.copy(), []
    for plan, storeys in zip(plans, (1, 1, 4, 2, 1), strict=True):
        under = shapely.contains_xy(plan, x, y)
        pitch = np.minimum(0.5 * pixel * ndimage.distance_transform_edt(under), 2)
        surface[under] = ground[under].max() + 3 * storeys + pitch[under]
        heights.append((surface - ground)[under].mean())
    for centre in range(20, 200, 25):
        out = np.hypot(x - centre, y - 90) / rng.uniform(3, 9)
        surface += (out < 1) * (12 - 6 * out**2 + rng.normal(0, 0.6, x.shape))
    return surface + rng.normal(0, noise, x.shape), np.array(plans), np.array(heights)


def terrace(heights, width=6, angle=0, pixel=0.5, slope=0.0):
    """Gabled houses in a row, with these eaves: the surface, and their plans in metres."""
    y, x = (np.indices((round(70 / pixel),) * 2) + 0.5) * pixel
    turned = (x - 35 + 1j * (y - 35)) * np.exp(-1j * np.radians(angle))
    surface = 40 + slope * turned.real + np.random.default_rng(0).normal(0, 0.03, x.shape)
    starts = width * (np.arange(len(heights)) - len(heights) / 2)
    for start, eaves in zip(starts, heights, strict=True):
        under = (abs(turned.real - start - width / 2) <= width / 2) & (abs(turned.imag) < 5)
        level = 40 + slope * (start + width / 2) + eaves
        surface[under] = level + 0.6 * (5 - abs(turned.imag[under]))
    plans = shapely.box(35 + starts, 30, 35 + starts + width, 40)
    return surface, np.array([rotate(plan, angle, (35, 35)) for plan in plans])


def scan(path, x, y, z, classes=1, crs=None, version="1.4"):
    """Write points as LAS or LAZ. `crs` is WKT, or GeoTIFF's keys as a dict."""
    import laspy

    header = laspy.LasHeader(point_format=6 if version == "1.4" else 1, version=version)
    header.scales, header.offsets = [0.001] * 3, [np.floor(np.median(v)) for v in (x, y, z)]
    if isinstance(crs, dict):
        keys = [(1, 1, 0, len(crs)), *((key, 0, 1, value) for key, value in crs.items())]
        header.vlrs.append(laspy.VLR("LASF_Projection", 34735, "", np.array(keys, "<u2").tobytes()))
    elif crs:
        header.vlrs.append(laspy.VLR("LASF_Projection", 2112, "", crs.encode() + b"\0"))
    points = laspy.LasData(header)
    points.x, points.y, points.z = x, y, z
    points.classification = np.broadcast_to(classes, len(x))
    points.write(path)
    return path
