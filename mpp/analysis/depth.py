"""Sections into bodies. A chain of sections is cut where it wanes, and loses its faint ends."""

import numpy as np
from scipy.spatial import KDTree

from mpp.analysis.matching import Spots, chains, predecessors

WAIST = 0.9  # Of the lesser of the two bodies: a chain whose light falls to this is cut.
FAINT = (
    0.6  # Of its greatest contrast. A flat blurred surface lies at a half, and a round one above.
)
SLACK = 10  # For every so many planes of a usual body, one more in a row may be wrong.
THIN = 3  # A lone section is a body, unless those of its width have so many.


def bodies(spots: Spots, intensities: np.ndarray) -> np.ndarray:
    """For each section a number that those of its body share, or −1 if it belongs to none.

    intensities  the mean, least and greatest of each section, as rows
    """
    numbers = _bodies(spots, intensities, 0)
    sizes = np.bincount(numbers[numbers >= 0])
    slack = int(np.median(np.repeat(sizes, sizes))) // SLACK if sizes.any() else 0
    return _bodies(spots, intensities, slack) if slack else numbers


def _bodies(spots: Spots, intensities: np.ndarray, slack: int) -> np.ndarray:
    previous = predecessors(spots, missed=1 + 2 * slack)
    chain, sound = chains(previous), ~_is_merged(spots, previous)
    contrast = _contrast(intensities, spots.radii, chain)[sound]
    chain = _with_fragments(spots, chain)[sound]
    spots = Spots(*(values[sound] for values in spots))
    # A slab is all that a chain has in one plane.
    slabs, slab = np.unique(chain * (spots.planes.max() + 1) + spots.planes, return_inverse=True)
    areas = np.bincount(slab, spots.radii**2)
    light = np.bincount(slab, spots.radii**2 * contrast)
    starts = np.diff(slabs // (spots.planes.max() + 1), prepend=-1) > 0
    body = np.cumsum(starts | _waists(_evened(light, starts, slack), starts)) - 1
    body[_is_faint_end(light / areas, body)] = -1
    numbers = np.full(len(sound), -1)
    numbers[sound] = _without_strays(body[slab], spots)
    return numbers


def _contrast(intensities: np.ndarray, radii: np.ndarray, chain: np.ndarray) -> np.ndarray:
    """How far each section stands out. Objects are bright if their wider sections are brighter."""
    if np.isnan(intensities).all():
        return np.ones(len(radii))
    means, lows, highs = np.where(
        np.isnan(intensities), np.nanmedian(intensities, 1)[:, None], intensities
    )
    wider = radii - (np.bincount(chain, radii) / np.bincount(chain).clip(1))[chain]
    bright = wider @ means >= 0
    contrast = means - np.quantile(lows, 0.02) if bright else np.quantile(highs, 0.98) - means
    return contrast.clip(0.01 * contrast.max()) if contrast.max() > 0 else np.ones(len(radii))


def _is_merged(spots: Spots, previous: np.ndarray) -> np.ndarray:
    """Which sections lie where another chain skips their plane: they are of two bodies at once."""
    after = np.flatnonzero((previous >= 0) & (spots.planes - spots.planes[previous] > 1))
    middles = (spots.centres[after] + spots.centres[previous[after]]) / 2
    holders = _holders(spots, np.arange(len(previous)), middles, spots.planes[after] - 1)
    return np.isin(np.arange(len(previous)), holders)


def _holders(spots: Spots, among: np.ndarray, points: np.ndarray, planes: np.ndarray) -> np.ndarray:
    """For each point, the nearest section `among` some in its plane if that holds it, or −1."""
    apart = 2 * spots.radii.max()
    tree = KDTree(np.column_stack([spots.centres, apart * spots.planes])[among])
    distances, near = tree.query(np.column_stack([points, apart * planes]))
    return np.where(distances < spots.radii[among[near]], among[near], -1)


def _with_fragments(spots: Spots, chain: np.ndarray) -> np.ndarray:
    """A section that the search split leaves a piece over or under a section of a longer chain."""
    sizes = np.bincount(chain)[chain]
    pieces, long = np.flatnonzero(sizes <= 2), np.flatnonzero(sizes > 2)
    joined = np.arange(len(chain))
    for way in (-1, 1) if len(long) else ():
        hosts = _holders(spots, long, spots.centres[pieces], spots.planes[pieces] + way)
        joined[chain[pieces[hosts >= 0]]] = chain[hosts[hosts >= 0]]
    return joined[chain]


def _evened(light: np.ndarray, starts: np.ndarray, reach: int) -> np.ndarray:
    """The running median within each chain, so that one poor outline makes no waist."""
    firsts, chain = np.flatnonzero(starts), np.cumsum(starts) - 1
    lasts = np.append(firsts[1:], len(light)) - 1
    around = np.arange(len(light)) + np.arange(-reach, reach + 1)[:, None]
    return np.median(light[around.clip(firsts[chain], lasts[chain])], axis=0)


def _waists(light: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Which slabs begin a new body. The cut lies between a valley's least and the next least."""
    cuts, values, peak, least = np.zeros(len(light), bool), light.tolist(), 0.0, 0
    for k, (value, start) in enumerate(zip(values, starts.tolist(), strict=True)):
        cut = not start and values[least] <= WAIST * min(peak, value)
        if cut:
            cuts[least + (values[least - 1] > values[least + 1])] = True
        if start or cut or value > peak:
            peak, least = value, k
        elif value < values[least]:
            least = k
    return cuts


def _is_faint_end(contrast: np.ndarray, body: np.ndarray) -> np.ndarray:
    starts, slabs = np.flatnonzero(np.diff(body, prepend=-1)), np.arange(len(body))
    clear = contrast >= FAINT * np.maximum.reduceat(contrast, starts)[body]
    first = np.minimum.reduceat(np.where(clear, slabs, len(body)), starts)
    last = np.maximum.reduceat(np.where(clear, slabs, -1), starts)
    return (slabs < first[body]) | (slabs > last[body])


def _without_strays(body: np.ndarray, spots: Spots) -> np.ndarray:
    """Less the lone sections, within the stack, that are far too wide to be all of a body."""
    sizes, widest = np.bincount(body + 1), np.zeros(body.max() + 2)
    np.maximum.at(widest, body + 1, spots.radii)
    usual = np.median((sizes / widest.clip(1e-9))[body[body >= 0] + 1])
    inner = (spots.planes > 0) & (spots.planes < spots.planes.max())
    return np.where((sizes[body + 1] == 1) & inner & (usual * spots.radii >= THIN), -1, body)
