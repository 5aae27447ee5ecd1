"""Statistical checks of the chain against known laws. The long benchmark runs them too."""

import laws
import numpy as np
from scipy import stats
from scipy.spatial import KDTree

import mpp
from energies import area
from energies.births import BirthMap
from mpp.sampler.moves import MOVES


class Triangle(mpp.Shape):
    def corners(self):
        return [(1, 0), (-0.5, 0.9), (-0.5, -0.9)]


SHAPES = {
    "circle": mpp.Circle(radius=(0.5, 2)),
    "ellipse": mpp.Ellipse(diameter=(1, 4), aspect=3),
    "rectangle": mpp.Rectangle(length=(1, 5), width=(0.6, 3)),
    "triangle": Triangle(length=(1, 4), width=(1, 4)),
}
ALL = tuple(SHAPES)
_INAPPLICABLE = {("rotate", "circle"), ("corner", "circle"), ("corner", "ellipse")}
CASES = [
    (move, (shape,))
    for move in MOVES
    for shape in ALL[:3]
    if move != "retype" and (move, shape) not in _INAPPLICABLE
] + [(move, ALL) for move in ("retype", "split", "corner", "beside")]


def free_process(shapes, mean, area_each=8):
    """A process of zero energy, dense enough for objects to have neighbours."""
    side = round(np.sqrt(area_each * mean * len(shapes)))
    return mpp.Process([SHAPES[name] for name in shapes], (side, side + 1), mpp.Poisson(mean))


def only(process, **weights):
    """These moves alone. Guided births follow a lopsided map."""
    rng = np.random.default_rng(0)
    rows, columns = int(process.window.bottom + 1), int(process.window.right + 1)
    weight, a, angle = rng.uniform([[[0]], [[0.8]], [[0]]], 1.8, (3, rows, columns))
    maps = [BirthMap(weight**3, a, 1.0, angle), BirthMap(weight[::2, ::2], cell=2.0)]
    return mpp.default_kernels(process, maps, dict.fromkeys(MOVES, 0) | weights)


def counts_pvalue(process, kernels, draws=2000, thinning=300, seed=0, acceptance=None):
    """Chi-square of each shape's count in a long thinned chain, against its law."""
    sampler = mpp.Sampler(process, kernels, acceptance or mpp.Metropolis(), seed)
    configuration, counts = mpp.Configuration(process), []
    for _ in range(draws):
        sampler(configuration, 1.0, thinning)
        counts.append(configuration.store.counts.copy())
    pvalues = [
        count_pvalue(*pair) for pair in zip(np.transpose(counts), process.counts, strict=True)
    ]
    return min(pvalues) * len(pvalues)


def count_pvalue(counts, law):
    return laws.pvalue(counts, [law.pdf(n) for n in range(60)])


def invariance_pvalue(process, kernels, sweeps=100, seed=0):
    """Runs the kernels alone on a large exact sample, and compares it with a fresh one."""
    configuration = mpp.Configuration(process, process.draw([seed, 1]))
    sampler = mpp.Sampler(process, kernels, seed=seed)
    sampler(configuration, 1.0, sweeps * len(configuration))
    assert sampler.tally[:, 1].sum() > len(configuration), "the chain hardly moved"
    moved, fresh, pvalues = configuration.objects, process.draw([seed, 2]), []
    for kind, law in enumerate(process.counts):
        ours, theirs = (_features(objects[objects.kind == kind]) for objects in (moved, fresh))
        pvalues.append(2 * stats.norm.sf(abs(len(ours[0]) - law.mean) / np.sqrt(law.mean)))
        pvalues += [stats.ks_2samp(*pair).pvalue for pair in zip(ours, theirs, strict=True)]
    return min(pvalues) * len(pvalues)


def _features(objects):
    centres = objects.rows[:, :2]
    # A sparse subset, as two neighbours share their distance.
    nearest = KDTree(centres).query(centres[::8], k=[2])[0].ravel()
    return *objects.rows.T[:5], objects.a / objects.b, objects.x % 1, nearest


def tempered_pvalue(temperature, acceptance, draws=2000, seed=0):
    """Count and radii under U1 = area - 4, against the thinned Poisson process that it gives."""
    circle, mean = SHAPES["circle"], 4
    process = mpp.Process(circle, (6, 6), mpp.Poisson(mean), unary=area() - 4)
    sampler = mpp.Sampler(process, acceptance=acceptance, seed=seed)
    configuration, samples = mpp.Configuration(process), []
    for _ in range(draws):
        sampler(configuration, temperature, 1000)
        samples.append(configuration.objects.a)
    radii = np.linspace(*circle.a, 2001)
    factors = np.exp((4 - np.pi * radii**2) / temperature)
    shares = np.cumsum(factors) / factors.sum()
    return 2 * min(
        count_pvalue(list(map(len, samples)), mpp.Poisson(mean * factors.mean())),
        stats.kstest(np.concatenate(samples), lambda r: np.interp(r, radii, shares)).pvalue,
    )


def gibbs_pvalue(term, weight, distance, acceptance, draws=3000, seed=0):
    """Count and close pairs of the chain at T = 1, against rejection sampling of the reference."""
    binary = weight * term(distance)
    process = mpp.Process(SHAPES["circle"], (6, 6), mpp.Poisson(4), binary=binary)
    cost, rng = binary.bounds()[1], np.random.default_rng(seed)

    def close_pairs(centres):
        gaps = np.linalg.norm(centres[:, None] - centres, axis=2)
        return int(np.triu(gaps < distance, 1).sum())

    exact = []
    while len(exact) < draws:
        centres = rng.uniform(0, 6, (rng.poisson(4), 2))
        pairs = close_pairs(centres)
        if not pairs or rng.uniform() < np.exp(-cost * pairs):
            exact.append((len(centres), pairs))
    sampler = mpp.Sampler(process, acceptance=acceptance, seed=seed)
    configuration, chain = mpp.Configuration(process), []
    for _ in range(draws):
        sampler(configuration, 1.0, 1000)
        chain.append((len(configuration), close_pairs(configuration.objects.rows[:, :2])))
    states = [np.minimum(sample, (6, 2)) @ (3, 1) for sample in (exact, chain)]
    table = np.array([np.bincount(state, minlength=21) for state in states])
    return stats.chi2_contingency(table[:, table.sum(axis=0) >= 10]).pvalue
